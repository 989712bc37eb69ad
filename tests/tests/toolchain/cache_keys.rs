//! What the cache's keys depend on, and what they do not.
#![cfg(unix)]

use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::time::SystemTime;
use std::{env, fs};

use rocarray::prelude::*;
use rocarray::source::Program;
use rocarray::{Error, Launch, Result, fuse, system};
use rocarray_tests::{Child, TempDir, require};

use crate::cache::{any_target, program, with_empty_cache};
use crate::compilations::{self, during};
use crate::{target, targets};

#[path = "moved.rs"]
mod first;

/// The same code at another path, and on other lines.
mod second {
    use super::*;

    #[derive(Clone, Copy, DeviceStruct)]
    pub struct Shift {
        by: usize,
    }

    #[roc_kernel]
    pub fn shifted<T: Element>(_tag: T, shift: Shift, x: &mut [f32]) {
        // A new comment.
        x[global_id().x + shift.by] = 1.0;
    }
    pub const LINE: u32 = line!() - 2;

    pub fn launch(by: usize, x: &mut RocArray<f32>) -> Launch<'_> {
        shifted(Shift { by }, Shift { by }, x)
    }

    pub fn statements(x: &mut RocArray<f32>) -> Result<()> {
        x.update(|x| x.map(roc_fn!(|x: f32| x * x)))?;

        fuse(|| (0..8).try_for_each(|_| x.update(|x| x + 1.0)))
    }
}

#[test]
fn generated_code_names_no_file_or_line() {
    let mut x = Device::cpu().scope(|| RocArray::zeros(4)).unwrap();
    let one = first::launch(0, &mut x).source(4, &target("gfx90a")).unwrap();
    assert!(one == second::launch(0, &mut x).source(4, &target("gfx90a")).unwrap());
    assert!(!one.contains("moved.rs") && !one.contains("toolchain"));
}

#[test]
fn moved_code_is_not_compiled_again_and_fails_at_its_new_line() {
    require!("gpu");
    let body = || {
        compilations::watch(|| {});
        let mut x = RocArray::from(&[0.0; 4]);
        assert_eq!(during(|| first::launch(0, &mut x).launch(4).unwrap()), 1);
        assert_eq!(during(|| first::statements(&mut x).unwrap()), 2);
        assert_eq!(during(|| second::statements(&mut x).unwrap()), 0);
        assert_eq!(x.to_vec().unwrap(), [89.0; 4]);
        assert_eq!(during(|| second::launch(1, &mut x).launch(4).unwrap()), 0);
        let Err(Error::Faults(faults)) = synchronize() else { panic!("no fault") };
        assert_eq!((faults[0].file(), faults[0].line()), (file!(), second::LINE));
    };
    with_empty_cache(body, |child, _| child);
}

#[test]
fn compiling_for_a_targets_name_spares_the_launch() {
    require!("gpu");
    let body = || {
        compilations::watch(|| {});
        let name = target(any_target().unwrap().architecture());
        // The large launch gets proved code.
        for len in [4, 1 << 18] {
            let mut on_login_node = Device::cpu().scope(|| RocArray::zeros(len)).unwrap();
            first::launch(0, &mut on_login_node).compile(len, &name).unwrap();
            let mut x = RocArray::from(vec![0.0; len]);
            assert_eq!(during(|| first::launch(0, &mut x).launch(len).unwrap()), 0);
            assert_eq!(x.to_vec().unwrap()[len - 1], 1.0);
        }
        program(64).compile(&name).unwrap();
        assert_eq!(during(|| drop(program(64).load().unwrap())), 0);
    };
    with_empty_cache(body, |child, _| child);
}

#[test]
fn a_compiler_is_known_by_its_contents() {
    let body = || {
        compilations::watch(|| {});
        let target = target(&env::var("TARGET").unwrap());
        program(64).compile(&target).unwrap();
        println!("with {}", system::compiler(&target).unwrap().path.display());
    };
    for target in targets() {
        let (cache, root) = (TempDir::new(), TempDir::new());
        let library = system::compiler(&target).unwrap().path;
        let child = || Some(Child::of(body)?.env("TARGET", target.to_string()));
        let count = |child: Child, compiler: &Path| {
            let outcome = child.env("ROCARRAY_CACHE_DIR", cache.path()).passes();
            assert!(outcome.stdout.contains(compiler.to_str().unwrap()), "{outcome:?}");
            compilations::of(&outcome).len()
        };
        let Some(usual) = child() else { return };
        assert_eq!(count(usual, &library), 1);

        // Another installation, with a copy of the compiler and links to everything else.
        let copy = root.path().canonicalize().unwrap().join(library.file_name().unwrap());
        fs::copy(&library, &copy).unwrap();
        for file in fs::read_dir(library.parent().unwrap()).unwrap().map(Result::unwrap) {
            let is_compiler = file.path().canonicalize().is_ok_and(|real| real == library);
            let to = if is_compiler { copy.clone() } else { file.path() };
            let _ = symlink(to, root.path().join(file.file_name()));
        }
        let variable = if target.is_amd() { "ROCM_PATH" } else { "CUDA_PATH" };
        let with_copy = || count(child().unwrap().env(variable, root.path()), &copy);
        assert_eq!(with_copy(), 0);
        let mut file = fs::File::options().append(true).open(&copy).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        assert_eq!(with_copy(), 0);
        file.write_all(b"another")
            .and_then(|()| file.set_modified(SystemTime::UNIX_EPOCH))
            .unwrap();
        assert_eq!(with_copy(), 1);
    }
}

#[test]
fn a_source_kernel_hits_from_another_folder_and_names_its_header_there() {
    const MAIN: &str = "#include \"half.h\"\n__global__ void k(float* x) { half_of(x); }\n";
    const HEADER: &str = "#warning look\n__device__ void half_of(float* x) {
        assert(*x > 1);
        *x *= 0.375f;
    }\n";
    let body = || {
        compilations::watch(|| {});
        let own = any_target().unwrap();
        let checkout = |main: &str| {
            let folder = TempDir::new();
            let [file, header] = ["k.hip", "half.h"].map(|name| folder.path().join(name));
            fs::write(&file, main).and_then(|()| fs::write(&header, HEADER)).unwrap();
            let program = Program::from_file(file).unwrap();
            let count = during(|| drop(program.compile(&own).unwrap()));
            (count, program, header.display().to_string(), folder)
        };
        assert_eq!(checkout(MAIN).0, 1);
        let (count, program, header, _folder) = checkout(MAIN);
        let code = program.compile(&own).unwrap();
        assert!(count == 0 && code.log().contains(&header), "{count} {}", code.log());
        let lines = code.disassemble("k").unwrap().instructions.into_iter().flat_map(|i| i.source);
        assert!(
            Vec::from_iter(lines).iter().any(|at| at.file == header && at.text == "*x *= 0.375f;")
        );
        if !Device::current().unwrap().is_cpu() {
            let mut x = RocArray::from(&[0.0f32]);
            let failed =
                crate::launches::launch(program.kernel("k").unwrap().call().arg(&mut x), 1);
            let Err(Error::Faults(faults)) = failed.and_then(|()| synchronize()) else {
                panic!("no fault")
            };
            assert_eq!((faults[0].file(), faults[0].line()), (&*header, 3));
        }
        // Code that can see its paths is keyed on them.
        let curious = format!("{MAIN}// __FILE__");
        assert_eq!([checkout(&curious).0, checkout(&curious).0], [1, 1]);
    };
    with_empty_cache(body, |child, _| child);
}
