//! What the hand-written tests share.

use rocarray::prelude::*;
use rocarray::{Result, fuse};
use rocarray_tests::{Child, Random};

pub type Grid = RocArray<f32>;

/// Multiples of 1/64 in `0..4`. They are made on the host, so that they need no kernel.
pub fn noise(shape: &[usize], seed: u64) -> Grid {
    let random = &mut Random(seed);
    let values: Vec<_> =
        (0..shape.iter().product()).map(|_| random.below(256) as f32 / 64.0).collect();
    RocArray::from(values).reshape(shape).unwrap()
}

/// Checks that a program's results have the same bits with and without `fuse`.
#[track_caller]
pub fn same_bits(mut program: impl FnMut() -> Result<Vec<Grid>>) {
    let bits = |arrays: Vec<Grid>| -> Vec<Vec<u32>> {
        arrays.iter().map(|x| x.to_vec().unwrap().into_iter().map(f32::to_bits).collect()).collect()
    };
    let (fused, plain) = (bits(fuse(&mut program).unwrap()), bits(program().unwrap()));
    assert_eq!(fused.len(), plain.len());
    for (number, (fused, plain)) in fused.iter().zip(&plain).enumerate() {
        let first = fused.iter().zip(plain).position(|(a, b)| a != b);
        assert_eq!((first, fused.len()), (None, plain.len()), "in result {number}");
    }
}

/// Runs `body` in a process of its own. On a GPU, what `ROCARRAY_EXPLAIN` prints must then have `jobs`
/// as the starts of its jobs' lines, in order. It gives that text.
#[track_caller]
pub fn explained(jobs: &[&str], body: impl FnOnce()) -> Option<String> {
    let text = Child::of(body)?.env("ROCARRAY_EXPLAIN", "1").passes().stderr;
    if Device::current().unwrap().is_cpu() {
        return None;
    }
    let found: Vec<_> =
        text.lines().filter(|line| line.contains(": reads ")).map(str::trim).collect();
    let agrees = found.len() == jobs.len()
        && found.iter().zip(jobs).all(|(line, job)| line.starts_with(job));
    assert!(agrees, "expected {jobs:#?}, and found {found:#?}\n{text}");
    Some(text)
}
