//! Compilers, the kernel cache, source kernels, inspection and tuning.

mod abi;
mod assertions;
mod cache;
mod cache_keys;
mod cache_sharing;
mod compilations;
mod compile_errors;
mod files;
mod headers;
mod inspect;
mod launches;
mod layers;
mod line_tables;
mod machine_code;
mod matrix_cores;
mod programs;
mod reloading;
mod temporary;
mod tuning;

use std::sync::Arc;

use rocarray::source::Program;
use rocarray::{CodeObject, Target};
use rocarray_tests::has;

const SCALE: &str = "\
__global__ void scale(float* x, float by, int len) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < len) x[i] *= by;
}
";

fn target(name: &str) -> Target {
    Target::new(name).unwrap()
}

/// One target of each vendor whose compiler is installed.
fn targets() -> Vec<Target> {
    let installed =
        [("hiprtc", "gfx90a"), ("nvrtc", "sm_90")].into_iter().filter(|(need, _)| has(need));
    installed.map(|(_, name)| target(name)).collect()
}

fn scale_for(name: &str) -> Arc<CodeObject> {
    Program::new("scale.hip", SCALE).compile(&target(name)).unwrap()
}
