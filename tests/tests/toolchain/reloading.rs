//! Programs that are loaded again and again.

use rocarray::prelude::*;
use rocarray::source::{Kernel, Program};
use rocarray_tests::{Child, has, require};

use crate::launches::launch;

const COUNTERS: &str = "
__constant__ int step = 1;
__device__ int zeros[1000], *pointer = zeros + 1;
static __device__ int hidden = 10;
__global__ void count(long long* out) {
    static int calls;
    out[0] = (calls += step) + (hidden += 100) + (*pointer++ += 1000) + (pointer - zeros) * 10000;
    out[1] = (long long)zeros;
}";

/// The kernel's result, and the address that tells its loaded copy.
fn count(kernel: &Kernel) -> [i64; 2] {
    let mut out = RocArray::<i64>::zeros(2).unwrap();
    launch(kernel.call().arg(&mut out), 1).unwrap();
    out.to_vec().unwrap().try_into().unwrap()
}

#[test]
fn a_dropped_modules_code_is_reused_with_fresh_variables() {
    require!("gpu");
    let program = Program::new("counters.hip", COUNTERS);
    let [_, first] = count(&program.kernel("count").unwrap());
    for _ in 0..5 {
        let kernel = program.kernel("count").unwrap();
        assert_eq!([count(&kernel), count(&kernel)], [[21111, first], [31212, first]]);
        kernel.module().set_global("step", &[5]).unwrap();
    }

    // A graph keeps the variables that it uses.
    let mut out = RocArray::<i64>::zeros(2).unwrap();
    let graph =
        Graph::capture(|| launch(program.kernel("count")?.call().arg(&mut out), 1)).unwrap();
    graph.launch().unwrap();
    assert_eq!(count(&program.kernel("count").unwrap())[0], 21111);
    graph.launch().unwrap();
    assert_eq!(out.to_vec().unwrap(), [31212, first]);
}

#[test]
fn code_that_is_compiled_again_is_not_loaded_again() {
    if !has("gpu") {
        return;
    }
    let body = || {
        let program = Program::new("counters.hip", COUNTERS);
        let mut copies: Vec<_> = (0..5).map(|_| count(&program.kernel("count").unwrap())).collect();
        copies.sort();
        copies.dedup();
        assert_eq!(copies.len(), 1, "{copies:?}");
    };
    Child::of(body).map(|child| child.env("ROCARRAY_CACHE_LIMIT", "0").passes());
}

#[test]
fn copies_beyond_those_kept_for_reuse_are_unloaded() {
    if !has("gpu") {
        return;
    }
    rocarray_tests::alone(|| {
        const BYTES: usize = 4 << 20;
        let text = format!("__device__ char ballast[{BYTES}];\n{COUNTERS}");
        let (program, device) = (Program::new("ballast.hip", &text), Device::current().unwrap());
        let kernels: Vec<_> = (0..80).map(|_| program.kernel("count").unwrap()).collect();
        assert_eq!(count(&kernels[0])[0], 21111);
        device.pool().trim();
        let before = device.free_memory().unwrap();
        drop(kernels);
        let reused = program.kernel("count").unwrap();
        device.pool().trim();
        assert!(device.free_memory().unwrap() >= before + 12 * BYTES);
        assert_eq!(count(&reused)[0], 21111);
    });
}
