//! `rocarray bundle`, and programs that run from what it makes.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use rocarray::prelude::*;
use rocarray::{Bundle, Result};
use rocarray_tests::{Child, TempDir, require};

use crate::machine::{Ran, rocarray};

#[roc_kernel]
fn smooth(from: View<f32, 2>, to: ViewMut<f32, 2>) {
    let id = global_id();
    to[[id.y, id.x]] = 0.5 * (from[[id.y, id.x]] + from[[id.y, id.x + 1]]);
}

#[roc_kernel]
fn count_odd(x: &[u32], total: &mut [u32]) {
    let odd = x.get(global_id().x).is_some_and(|x| x % 2 == 1);
    let count = barrier_count(odd);
    if local_id().x == 0 {
        atomic_add(&mut total[0], count as u32);
    }
}

fn kernels(side: usize, group: usize) -> Result<()> {
    let (from, mut to) =
        (RocArray::<f32>::from(&vec![2.0; side * (side + 1)]), RocArray::zeros([side, side])?);
    smooth(&from.reshape([side, side + 1])?, &mut to).launch([side, side])?;
    assert_eq!(to.to_vec()?, vec![2.0; side * side]);
    let (x, mut total) = (RocArray::from(&(0..1000).collect::<Vec<u32>>()), RocArray::zeros(1)?);
    count_odd(&x, &mut total).launch(Grid::covering(1000).of(group))?;
    assert_eq!(total.to_vec()?, [500]);
    Ok(())
}

/// Each step is reached only if the ones before it gave the right values.
fn solver(side: usize, group: usize) -> Result<()> {
    kernels(side, group)?;
    let shuffled = RocArray::from(&(0..200).map(|i| i * 7 % 200).collect::<Vec<u32>>());
    assert_eq!(shuffled.sorted()?.get(199)?, 199);
    let rows = RocArray::from(&vec![1.0f32; 3 * (side + 2)]).reshape([3, side + 2])?;
    // The large problem has one line in the place of several.
    let lines = if side > 100 { 1..2 } else { 0..3 };
    let inner = (rows.at(s![lines.clone(), 1..-1]) * 2.0).to_vec()?;
    assert_eq!(inner, vec![2.0; lines.len() * side]);
    let ramp = RocArray::from(&(0..2 * side * side).map(|i| (i % 2) as f32).collect::<Vec<_>>());
    let mut u = ramp.map(roc_fn!(|x: f32| 64.0 * x)).eval()?;
    let mut blocks = 0;
    while blocks < 10 && (u.get(side)? - 32.0).abs() > 0.0 {
        rocarray::fuse(|| {
            (0..8).try_for_each(|_| {
                u.update_at(s![1..-1], |u| {
                    0.25 * (u.at(s![..-2]) + u.at(s![2..])) + 0.5 * u.at(s![1..-1])
                })
            })
        })?;
        blocks += 1;
    }
    assert_eq!(blocks, 1);
    Ok(())
}

/// Does what `BUNDLE_TEST` says.
fn program() {
    let result = match &*env::var("BUNDLE_TEST").unwrap() {
        "solver" => solver(20, 128),
        "other sizes" => solver(600, 64),
        "unrehearsed" => (&RocArray::from(&[1.0f64; 4])).sin().eval().map(drop),
        "in memory" => {
            let bundle =
                Bundle::from_bytes(&fs::read(env::var_os("BUNDLE_FILE").unwrap()).unwrap());
            // SAFETY: the test made it with `rocarray bundle`.
            unsafe { bundle.unwrap().install() };
            solver(20, 128)
        }
        _ => kernels(2, 64),
    };
    result.unwrap();
}

fn child(task: &str) -> Child {
    Child::of(|| ()).expect("this is the parent").env("BUNDLE_TEST", task)
}

fn make(file: &Path, targets: &str, child: Child) -> Ran {
    let child = Command::from(child);
    let mut command = rocarray();
    command.arg("bundle").arg("--output").arg(file).args(["--target", targets]);
    command.envs(child.get_envs().map(|(name, value)| (name, value.unwrap())));
    Ran::of(command.arg(child.get_program()).args(child.get_args()))
}

#[test]
fn a_program_runs_from_its_bundle_and_compiles_nothing() {
    let Some(_) = Child::of(program) else { return };
    require!("gpu", "cxx");
    let (folder, device) = (TempDir::new(), Device::current().unwrap());
    let (file, target) = (folder.path().join("solver.bundle"), device.target().unwrap());
    let made = make(&file, target.architecture(), child("solver"));
    assert!(made.stdout.ends_with(&format!("kernels for {}\n", target.architecture())), "{made:?}");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);

    let cache = folder.path().join("cache");
    let strictly =
        |task| child(task).env("ROCARRAY_BUNDLE_ONLY", "1").env("ROCARRAY_CACHE_DIR", &cache);
    assert_eq!(strictly("solver").env("ROCARRAY_BUNDLE", &file).passes().stderr, "");
    strictly("in memory").env("BUNDLE_FILE", &file).passes();
    let warning = strictly("other sizes").env("ROCARRAY_BUNDLE", &file).passes().stderr;
    assert_eq!(warning.matches("slower, general kernels").count(), 1, "{warning}");
    strictly("solver")
        .env("ROCARRAY_BUNDLE", &file)
        .env("NVTX_INJECTION64_PATH", "profiler")
        .env("ROCARRAY_PROFILE", "1")
        .passes();
    let missed = strictly("unrehearsed").env("ROCARRAY_BUNDLE", &file).run().stderr;
    assert!(
        missed.contains("kernel `array_sin_map` for ") && missed.contains("not in the bundle"),
        "{missed}"
    );
    assert!(missed.contains("value: rocarray/tests/command/bundles.rs:"), "{missed}");
    assert!(!cache.exists());
    child("unrehearsed").env("ROCARRAY_BUNDLE", &file).passes();

    let mut bytes = fs::read(&file).unwrap();
    bytes[5000] ^= 1;
    fs::write(&file, bytes).unwrap();
    let refused = child("solver").env("ROCARRAY_BUNDLE", &file).run().stderr;
    assert!(refused.contains("solver.bundle: this kernel bundle is damaged"), "{refused}");
}

#[test]
fn a_bundle_for_other_gpus_is_named_and_not_used() {
    let Some(_) = Child::of(program) else { return };
    require!("hiprtc", "nvrtc", "cxx");
    let folder = TempDir::new();
    let file = folder.path().join("other.bundle");
    make(&file, "sm_75,gfx906", child("small"));
    let listing = Ran::of(rocarray().arg("inspect").arg(&file)).stdout;
    let names = "  count_odd, 2 forms\n  smooth, 2 forms\n";
    assert_eq!(listing, format!("gfx906:\n{names}sm_75:\n{names}"));

    require!("gpu");
    let warning = child("small").env("ROCARRAY_BUNDLE", &file).passes().stderr;
    assert_eq!(warning.matches("it is for gfx906, sm_75\n").count(), 1, "{warning}");
    let error =
        child("small").env("ROCARRAY_BUNDLE", &file).env("ROCARRAY_BUNDLE_ONLY", "1").run().stderr;
    assert!(error.contains("not in the bundle, which is for gfx906, sm_75"), "{error}");
}

#[test]
fn a_failure_leaves_the_output_as_it_was() {
    let folder = TempDir::new();
    let file = folder.path().join("out");
    let bundle = |arguments: &[&str]| {
        Ran::of(rocarray().args(["bundle", "-o"]).arg(&file).args(arguments)).stderr
    };
    for (arguments, cause) in [
        (&["--target", "gfx90a", "false"][..], "\"false\" ended with exit status: 1"),
        (&["--target", "gfx90a", "--", "true", "--target"], "\"true\" used no kernel for gfx90a"),
        (&["true"], "name one with `--target`"),
        (&["--target", "gfx90a", "./no such program"], "./no such program: No such file"),
        (&["--target", "mi250x", "true"], "is not a GPU target"),
        (&["--target", "gfx90a"], "expected a program"),
    ] {
        let message = bundle(arguments);
        assert!(message.contains(cause), "{message}");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    }
    fs::write(&file, "precious").unwrap();
    assert!(bundle(&["--target", "gfx90a", "true"]).contains("so it is not replaced"));
    assert_eq!(fs::read_to_string(&file).unwrap(), "precious");
}
