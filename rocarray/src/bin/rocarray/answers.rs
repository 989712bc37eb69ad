//! Kernels with known answers, by which `doctor` finds a compiler or a GPU that computes wrongly.
//!
//! Each check compares with plain Rust on the host. They keep to few element types, because every
//! type of a scan or a sort adds to the time that this command takes to build.

use std::fmt::Debug;

use rocarray::prelude::*;

use crate::{Failure, Outcome};

/// Runs on the current device, and fails with a description of what is wrong.
type Check = fn() -> Outcome;

/// Each check, with what it covers.
pub const CHECKS: [(&str, Check); 6] = [
    ("wave operations", waves),
    ("barriers", barriers),
    ("atomics", atomics),
    ("math functions", math),
    ("scans", scans),
    ("sorting", sorting),
];

/// Two groups of this size end in a partial wave, whether waves have 32 lanes or 64.
const GROUP: usize = 144;

/// Numbers in no order, which use all 32 bits.
fn scrambled(len: usize) -> Vec<u32> {
    let scramble = |i: u32| (i.wrapping_mul(0x9e37_79b9) ^ (i << 7)).wrapping_mul(0x85eb_ca6b);
    (1..=len as u32).map(scramble).map(|x| x ^ (x >> 15)).collect()
}

/// As [`scrambled`], but small enough that no sum overflows.
fn small(len: usize) -> Vec<u32> {
    scrambled(len).into_iter().map(|x| x % 1000).collect()
}

/// Fails at the first element that differs.
fn compare<T: PartialEq + Debug>(what: &str, found: &[T], expected: &[T]) -> Outcome {
    let problem = match found.iter().zip(expected).position(|(a, b)| a != b) {
        Some(i) => format!("{what} gave {:?} for {:?} at index {i}", found[i], expected[i]),
        None if found.len() == expected.len() => return Ok(()),
        None => format!("{what} gave {} elements for {}", found.len(), expected.len()),
    };
    Err(Failure::Error(problem))
}

/// Compares one column of a kernel's output for each name. `expected` gives a work-item's row.
fn compare_columns<const N: usize>(
    names: [&str; N],
    found: &[[u64; N]],
    expected: impl Fn(usize) -> [u64; N],
) -> Outcome {
    let expected: Vec<_> = (0..found.len()).map(expected).collect();
    names.iter().enumerate().try_for_each(|(at, name)| {
        let column = |rows: &[[u64; N]]| rows.iter().map(|row| row[at]).collect::<Vec<_>>();
        compare(name, &column(found), &column(&expected))
    })
}

/// A result that only a branch uses tempts a compiler to move the operation into that branch, where
/// the other lanes no longer take part.
#[roc_kernel]
fn beside_branches(values: &[u32], out: &mut [[u64; 8]]) {
    let (value, lane, out) = (values[global_id().x], lane_id(), &mut out[global_id().x]);
    let sum = wave_sum(value);
    if lane == 0 {
        out[0] = sum as u64;
    }
    let largest = wave_max(value);
    if value % 2 == 1 {
        out[1] = largest as u64;
    }
    let prefix = wave_prefix_sum(value);
    if lane % 3 == 0 {
        out[2] = prefix as u64;
    }
    let far = wave_shuffle_xor(value, 16);
    if lane < 16 {
        out[3] = far as u64;
    }
    out[4] = lane as u64 + 3 * wave_shuffle_xor(value, 2) as u64;
    if value % 3 != 0 {
        out[5] = wave_sum(value) as u64;
        out[6] = wave_ballot(value % 2 == 0);
    }
    for _ in 0..value % 4 {
        out[7] += wave_min(value) as u64;
    }
}

fn waves() -> Outcome {
    let (values, mut out) = (small(2 * GROUP), RocArray::zeros(2 * GROUP)?);
    beside_branches(&RocArray::from_slice(&values)?, &mut out).launch(Grid::groups(2).of(GROUP))?;
    let size = Device::current()?.limits().wave_size;
    let names = [
        "`wave_sum` before a branch",
        "`wave_max` before a branch",
        "`wave_prefix_sum` before a branch",
        "`wave_shuffle_xor` before a branch",
        "`wave_shuffle_xor` in a product",
        "`wave_sum` in a branch",
        "`wave_ballot` in a branch",
        "`wave_min` in a loop",
    ];
    compare_columns(names, &out.to_vec()?, |i| {
        let (value, lane) = (u64::from(values[i]), i % GROUP % size);
        let end = (i - lane + size).min((i / GROUP + 1) * GROUP);
        let wave: Vec<u64> = values[i - lane..end].iter().map(|&value| value.into()).collect();
        let only = |taken: bool, result: u64| if taken { result } else { 0 };
        let partner = |bits: usize| wave.get(lane ^ bits).copied().unwrap_or(value);
        let branching = || wave.iter().enumerate().filter(|(_, value)| *value % 3 != 0);
        let ballot = branching().map(|(lane, value)| only(value % 2 == 0, 1 << lane)).sum();
        let least = |round| wave.iter().filter(|value| *value % 4 > round).min();
        [
            only(lane == 0, wave.iter().sum()),
            only(value % 2 == 1, wave.iter().copied().fold(0, u64::max)),
            only(lane % 3 == 0, wave[..=lane].iter().sum()),
            only(lane < 16, partner(16)),
            lane as u64 + 3 * partner(2),
            only(value % 3 != 0, branching().map(|(_, value)| value).sum()),
            only(value % 3 != 0, ballot),
            (0..value % 4).filter_map(least).sum(),
        ]
    })
}

#[roc_kernel]
fn across_waves(values: &[u32], out: &mut [[u64; 3]]) {
    let (tile, i, value) = (shared::<[u32; GROUP]>(), local_id().x, values[global_id().x]);
    tile[i] = value;
    barrier();
    let mirrored = tile[GROUP - 1 - i];
    let odd = barrier_count(value % 2 == 1);
    let mut width = GROUP.next_power_of_two() / 2;
    while width > 0 {
        if i < width && i + width < GROUP {
            tile[i] += tile[i + width];
        }
        barrier();
        width /= 2;
    }
    out[global_id().x] = [mirrored as u64, odd as u64, tile[0] as u64];
}

fn barriers() -> Outcome {
    let (values, mut out) = (small(2 * GROUP), RocArray::zeros(2 * GROUP)?);
    across_waves(&RocArray::from_slice(&values)?, &mut out).launch(Grid::groups(2).of(GROUP))?;
    let names = ["a read after `barrier`", "`barrier_count`", "a sum with `barrier` in a loop"];
    compare_columns(names, &out.to_vec()?, |i| {
        let group = &values[i - i % GROUP..][..GROUP];
        let odd = group.iter().map(|value| value % 2).sum();
        [group[GROUP - 1 - i % GROUP], odd, group.iter().sum()].map(u64::from)
    })
}

#[roc_kernel]
fn contend(
    values: &[u32],
    narrow: &mut [u32],
    wide: &mut [u64],
    floats: &mut [f32],
    doubles: &mut [f64],
) {
    let (value, in_group) = (values[global_id().x], shared::<u32>());
    if local_id().x == 0 {
        *in_group = 0;
    }
    barrier();
    atomic_add(in_group, value);
    atomic_add(&mut narrow[0], value);
    atomic_max(&mut narrow[1], value);
    atomic_add(&mut wide[0], (value as u64) << 24);
    atomic_add(&mut floats[0], value as f32);
    atomic_add(&mut doubles[0], value as f64);
    let mut old = atomic_load(&narrow[2]);
    // Every round has a winner, so the bound is reached only if the exchange is broken.
    for _ in 0..=global_size().x {
        let seen = atomic_compare_exchange(&mut narrow[2], old, old + value);
        if seen == old {
            break;
        }
        old = seen;
    }
    barrier();
    if local_id().x == 0 {
        atomic_xor(&mut narrow[3], *in_group);
    }
}

fn atomics() -> Outcome {
    let values = small(2 * GROUP);
    let (mut narrow, mut wide) = (RocArray::zeros(4)?, RocArray::zeros(1)?);
    let (mut floats, mut doubles) = (RocArray::zeros(1)?, RocArray::zeros(1)?);
    contend(&RocArray::from_slice(&values)?, &mut narrow, &mut wide, &mut floats, &mut doubles)
        .launch(Grid::groups(2).of(GROUP))?;
    let [first, second] = [0, GROUP].map(|start| values[start..][..GROUP].iter().sum::<u32>());
    let (sum, largest, narrow) =
        (first + second, values.into_iter().fold(0, u32::max), narrow.to_vec()?);
    compare("`atomic_add` of u32", &narrow[..1], &[sum])?;
    compare("`atomic_max`", &narrow[1..2], &[largest])?;
    compare("`atomic_compare_exchange`", &narrow[2..3], &[sum])?;
    compare("`atomic_add` in shared memory, then `atomic_xor`,", &narrow[3..], &[first ^ second])?;
    compare("`atomic_add` of u64", &wide.to_vec()?, &[u64::from(sum) << 24])?;
    // The sum is below 2^24, so it is exact in any order.
    compare("`atomic_add` of f32", &floats.to_vec()?, &[sum as f32])?;
    compare("`atomic_add` of f64", &doubles.to_vec()?, &[sum.into()])
}

/// The length spans several groups, which pass their totals to one another.
fn scans() -> Outcome {
    let values: Vec<_> = small(20_001).into_iter().map(|value| value % 4 * value).collect();
    let array = RocArray::from_slice(&values)?;
    let running = |total: &mut u64, &value| {
        *total += u64::from(value);
        Some(*total)
    };
    let sums: Vec<_> = values.iter().scan(0, running).collect();
    compare("`cumsum`", &array.cumsum(0)?.to_vec()?, &sums)?;
    let places: Vec<_> = (0..values.len()).filter(|&i| values[i] != 0).collect();
    compare("`nonzero`", &array.nonzero()?.to_vec()?, &places)
}

/// One group sorts a short array, and a radix sort a long one.
fn sorting() -> Outcome {
    [1000, 8192].into_iter().try_for_each(|len| {
        let mut keys = scrambled(len);
        let found = RocArray::from_slice(&keys)?.sorted()?.to_vec()?;
        keys.sort_unstable();
        compare(&format!("`sorted` of {len} keys"), &found, &keys)
    })
}

/// The error that the manual allows in the functions that are not exact.
const MAX_ULPS: u64 = 16;

/// Declares `FUNCTIONS`, with each name and its allowed error, and `evaluate`, which applies each to
/// an `f64` and to an `f32`. That is a device function, so the host runs the same text.
macro_rules! functions {
    ($($name:ident: $ulps:expr),*) => {
        const FUNCTIONS: &[(&str, u64)] = &[$((stringify!($name), $ulps)),*];

        #[roc_device]
        fn evaluate(x: f64) -> [[f64; 2]; FUNCTIONS.len()] {
            [$([x.$name(), (x as f32).$name() as f64]),*]
        }
    };
}

functions! {
    sqrt: 0, recip: 0, round: 0, floor: 0, exp: MAX_ULPS, ln: MAX_ULPS, sin: MAX_ULPS, cos: MAX_ULPS,
    tan: MAX_ULPS, atan: MAX_ULPS, sinh: MAX_ULPS, tanh: MAX_ULPS, cbrt: MAX_ULPS
}

/// An array expression is compiled with products and sums fused, which can reach the math library.
fn math() -> Outcome {
    let inputs = [-0.0, 1.2e-5, -0.3, 0.5, 1.0, 2.5, -7.7, 19.1, 48.4, f64::INFINITY];
    let results = RocArray::from_slice(&inputs)?.map(roc_fn!(|x: f64| evaluate(x))).to_vec()?;
    for (x, found) in inputs.into_iter().zip(results) {
        for ((&(name, ulps), found), expected) in FUNCTIONS.iter().zip(found).zip(evaluate(x)) {
            // An f32 that is held in an f64 leaves the last 29 bits unused.
            for (at, (width, unused)) in [("f64", 0), ("f32", 29)].into_iter().enumerate() {
                let (found, expected) = (found[at], expected[at]);
                let error = found.to_bits().abs_diff(expected.to_bits()) >> unused;
                if error > ulps && !(found.is_nan() && expected.is_nan()) {
                    let problem =
                        format!("{width} `{name}` of {x:?} gave {found:?} for {expected:?}");
                    return Err(Failure::Error(problem));
                }
            }
        }
    }
    Ok(())
}
