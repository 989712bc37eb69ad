//! One small program for each mechanism, against the CPU back end. They are the first to run on a
//! new card, and are small enough for an instruction emulator.

use std::fmt::Debug;

use rocarray::Result;
use rocarray::prelude::*;
use rocarray_tests::{Random, has};

use crate::{check_saxpy, saxpy};

fn agrees_with_the_cpu<T: PartialEq + Debug>(program: impl Fn() -> Result<T>) -> Result<T> {
    let wide = Device::current()?.limits().wave_size == 64;
    let expected = if wide { Device::cpu_wave64() } else { Device::cpu() }.scope(&program)?;
    assert_eq!(program()?, expected);
    Ok(expected)
}

pub fn numbers(count: usize) -> Result<RocArray<u32>> {
    let mut random = Random(6);
    RocArray::from_slice(&(0..count).map(|_| random.bits() as u32 >> 12).collect::<Vec<_>>())
}

/// What the report of the one pending fault says.
fn report() -> (String, String, u32, usize, u64) {
    let error = synchronize().unwrap_err();
    let [fault] = error.faults() else { panic!("{error}") };
    let (kernel, reason) = (fault.kernel().into(), fault.reason().into());
    (kernel, reason, fault.line(), fault.global_id().x, fault.failed_items())
}

#[test]
fn saxpy_is_right() -> Result<()> {
    check_saxpy()
}

#[test]
fn a_fault_is_reported() -> Result<()> {
    let (.., reason, _, item, count) = agrees_with_the_cpu(|| {
        let (x, mut y) = (RocArray::zeros(300)?, RocArray::zeros(301)?);
        saxpy(2.0, &x, &mut y).launch(301)?;
        Ok(report())
    })?;
    assert_eq!(reason, "index out of bounds: the len is 300 but the index is 300");
    assert_eq!((item, count), (300, 1));
    check_saxpy()
}

#[roc_kernel]
fn mirror(x: &[u32], failing: usize, out: &mut [u32]) {
    let mut tile = shared::<[u32; 192]>();
    let i = local_id().x;
    assert!(global_id().x != failing, "work-item {} gives up", global_id().x);
    tile[i] = x[global_id().x];
    barrier();
    out[global_id().x] = tile[191 - i];
}

#[test]
fn a_fault_beside_a_barrier_hangs_nobody() -> Result<()> {
    let ((_, reason, ..), _) = agrees_with_the_cpu(|| {
        let (x, mut out) = (numbers(384)?, RocArray::zeros(384)?);
        mirror(&x, 261, &mut out).launch(Grid::groups(2).of(192))?;
        let report = report();
        mirror(&x, 384, &mut out).launch(Grid::groups(2).of(192))?;
        Ok((report, out.to_vec()?))
    })?;
    assert_eq!(reason, "work-item 261 gives up");
    Ok(())
}

#[roc_kernel]
fn across_waves(x: &[u32], sums: &mut [u32], moved: &mut [u32]) {
    let i = global_id().x;
    let value = x[i];
    sums[i] = wave_sum(value);
    moved[i] = wave_shuffle_xor(value, 1)
        + 3 * wave_shuffle_xor(value, 2)
        + 5 * wave_shuffle_xor(value, 4)
        + 7 * wave_shuffle_xor(value, 8)
        + 11 * wave_shuffle_xor(value, 16)
        + 13 * wave_shuffle_down(value, 3);
    if value.is_multiple_of(3) {
        moved[i] ^= wave_sum(value);
    }
}

#[test]
fn waves_reduce_and_shuffle() -> Result<()> {
    compare(|| {
        let (mut sums, mut moved) = (RocArray::zeros(256)?, RocArray::zeros(256)?);
        across_waves(&numbers(256)?, &mut sums, &mut moved).launch(Grid::groups(2).of(128))?;
        Ok((sums.to_vec()?, moved.to_vec()?))
    })
}

#[roc_kernel]
fn tally(x: &[u32], bins: &mut [u32], tickets: &mut [u32], wide: &mut [u64], real: &mut [f32]) {
    let value = x[global_id().x];
    atomic_add(&mut bins[value as usize % 7], 1);
    atomic_max(&mut bins[7], value);
    tickets[atomic_add(&mut bins[8], 1) as usize] = 1;
    atomic_add(&mut wide[0], u64::from(value) << 20);
    atomic_add(&mut real[0], (value % 64) as f32);
    atomic_max(&mut real[1], value as f32);
}

#[test]
fn atomics_lose_no_update() -> Result<()> {
    compare(|| {
        let (mut bins, mut tickets) = (RocArray::zeros(9)?, RocArray::zeros(300)?);
        let (mut wide, mut real) = (RocArray::zeros(1)?, RocArray::zeros(2)?);
        tally(&numbers(300)?, &mut bins, &mut tickets, &mut wide, &mut real).launch(300)?;
        Ok((bins.to_vec()?, tickets.to_vec()?, wide.to_vec()?, real.to_vec()?))
    })
}

#[test]
fn a_fused_expression_is_right() -> Result<()> {
    compare(|| {
        // Every value is a small integer, so contraction and the order of a sum change nothing.
        let x = (&numbers(37 * 60)? % 16).cast::<f32>().eval()?.reshape([37, 60])?;
        let fused = (&x * &x + 2.0 * &x.slice(s![3, ..])?).eval()?;
        let columns = fused.sum_axis(0).eval()?.to_vec()?;
        Ok((
            fused.to_vec()?,
            fused.sum()?,
            fused.argmax()?,
            columns,
            (&fused.t() - 1.0).eval()?.to_vec()?,
        ))
    })
}

#[test]
fn a_scan_is_right() -> Result<()> {
    compare(|| numbers(20_011)?.cumsum(0)?.to_vec())
}

#[test]
fn a_sort_is_right() -> Result<()> {
    compare(|| Ok([numbers(5003)?.sorted()?.to_vec()?, numbers(30_011)?.sorted()?.to_vec()?]))
}

/// For a program with no other check than the comparison.
pub fn compare<T: PartialEq + Debug>(program: impl Fn() -> Result<T>) -> Result<()> {
    if has("gpu") { agrees_with_the_cpu(program).map(drop) } else { Ok(()) }
}
