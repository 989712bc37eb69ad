//! The Rust lines that code carries for a vendor's profiler or debugger.
#![cfg(unix)]

use std::collections::BTreeSet;
use std::fs;

use rocarray::inspect::CodeFile;
use rocarray::prelude::*;
use rocarray::{Result, cache, fuse};
use rocarray_tests::{Child, require};

use crate::cache::{any_target, with_empty_cache};
use crate::target;

#[roc_kernel]
fn scale(x: &mut [f32]) {
    x[global_id().x] *= 0.375;
}
const SCALE: u32 = line!() - 2;

/// Runs `body`, and checks that the instructions of the one kernel that it compiles have the lines of
/// this file that it gives, and no others.
#[track_caller]
fn check(body: impl FnOnce() -> Result<Vec<u32>>) {
    cache::clear().unwrap();
    let expected = BTreeSet::from_iter(body().unwrap());
    assert_eq!(cache::usage().entries, 1);
    let entry = fs::read_dir(cache::folder().unwrap().join("kernels")).unwrap().next().unwrap();
    let entry = fs::read(entry.unwrap().path()).unwrap();
    let start = entry.windows(4).position(|bytes| bytes == b"\x7fELF").unwrap();
    let file = CodeFile::from_bytes(entry[start..].into()).unwrap();
    let code = file.code_for(&any_target().unwrap()).unwrap();
    let listing = code.disassemble(&code.kernels().unwrap()[0].name).unwrap();
    let lines = listing.instructions.iter().flat_map(|instruction| &instruction.source);
    let found = lines.filter(|at| at.file.ends_with(file!())).map(|at| at.line).collect();
    assert_eq!(expected, found, "{listing}");
}

/// Gives the line that a statement is on.
macro_rules! at {
    ($statement:expr) => {{
        $statement?;
        line!()
    }};
}

#[test]
fn kernels_expressions_and_blocks_carry_their_lines() {
    require!("gpu");
    let body = || {
        let [mut x, mut y] = [1 << 16; 2].map(|len| RocArray::from(vec![1.0f32; len]));
        check(|| scale(&mut x).launch(1).map(|()| vec![SCALE]));
        // Equal statements on two lines are two kernels.
        check(|| Ok(vec![at!(x.update(|x| x * 3.0))]));
        check(|| Ok(vec![at!(x.update(|x| x * 3.0))]));
        let (square, own) = (roc_fn!(|x: f32| x * x), line!());
        check(|| Ok(vec![own, at!(y.assign(x.map(square)))]));
        // A group, a loop and a series.
        check(|| {
            fuse(|| {
                let first = at!(x.update(|x| x.sqrt()));
                Ok(vec![first, at!(y.assign(&x * 5.0))])
            })
        });
        let step = |x: &mut RocArray<f32>| {
            let first = at!(x.update(|x| x.sqrt()));
            Ok(vec![first, at!(x.update(|x| x + 2.0))])
        };
        check(|| fuse(|| (0..8).try_fold(Vec::new(), |_, _| step(&mut x))));
        let [mut a, mut b] = [3, 5].map(|len| RocArray::from(vec![1.0f32; len]));
        let mut pair = || {
            let first = at!(a.assign(b.sum_all()));
            Ok(vec![first, at!(b.assign(a.sum_all()))])
        };
        check(|| fuse(|| (0..16).try_fold(Vec::new(), |_, _| pair())));
    };
    with_empty_cache(body, |child, _| child.env("ROCARRAY_LINE_TABLES", "1"));
}

#[test]
fn the_tools_are_recognised_and_a_variable_overrules_them() {
    let body = || {
        let mut x = Device::cpu().scope(|| RocArray::zeros(1)).unwrap();
        let text = scale(&mut x).source(1, &target("gfx90a")).unwrap();
        println!("lines: {}", text.contains(&format!("#line {SCALE} \"{}\"", file!())));
    };
    let cases: [(&[(&str, &str)], bool); 7] = [
        (&[], false),
        (&[("ROCARRAY_LINE_TABLES", "1")], true),
        (&[("ROCP_TOOL_LIBRARIES", "librocprofiler-sdk-tool.so")], true),
        (&[("ROCP_TOOL_LIB", "librocprof-tool.so")], true),
        (&[("NV_COMPUTE_PROFILER_PERFWORKS_DIR", "target")], true),
        (&[("NV_SANITIZER_INJECTION_PORT_BASE", "49152")], true),
        (&[("NSYS_PROFILING_SESSION_ID", "1"), ("ROCARRAY_LINE_TABLES", "0")], false),
    ];
    for (variables, expected) in cases {
        let Some(child) = Child::of(body) else { return };
        let child = variables.iter().fold(child, |child, (name, value)| child.env(name, value));
        assert!(child.passes().stdout.contains(&format!("lines: {expected}")), "{variables:?}");
    }
}
