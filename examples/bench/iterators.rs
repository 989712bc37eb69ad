//! Iterator chains against their loops, both in the kernel language.
//!
//! The rows of neighbouring work-items overlap, so they stay in the cache and instructions are the limit.

use rocarray::prelude::*;

use crate::harness::{Bench, Goal, Result, Workload, verify};

pub const WORKLOADS: &[Workload] = &[Workload {
    name: "iterators",
    about: "iterator chains against loops, on 2^22 rows of 256",
    needs_gpu: true,
    run: chains,
}];

type Launch = fn(&RocArray<f32>, usize, &mut RocArray<f32>) -> rocarray::Result<()>;

/// Launches a kernel that reduces two rows of `width` numbers for each work-item.
macro_rules! on_rows {
    (|$a:pat_param, $b:pat_param| $body:expr) => {{
        #[roc_kernel]
        fn reduce_rows(data: &[f32], width: usize, out: &mut [f32]) {
            let i = global_id().x;
            let ($a, $b) = (&data[i..][..width], &data[i + width..][..width]);
            out[i] = $body;
        }
        |data, width, out| {
            let len = out.len();
            reduce_rows(data, width, out).launch(len)
        }
    }};
}

#[allow(clippy::needless_range_loop, reason = "the loops are the baselines")]
const PAIRS: &[(&str, [Launch; 2])] = &[
    (
        "zip, map, filter, sum",
        [
            on_rows!(|a, b| a.iter().zip(b).map(|(x, y)| x * y).filter(|&p| p > 0.25).sum()),
            on_rows!(|a, b| {
                let mut sum = 0.0;
                for k in 0..a.len() {
                    let product = a[k] * b[k];
                    if product > 0.25 {
                        sum += product;
                    }
                }
                sum
            }),
        ],
    ),
    (
        "windows, fold",
        [
            on_rows!(|a, _| a.windows(3).fold(0.0, |top, w| (w[0] - 2.0 * w[1] + w[2]).max(top))),
            on_rows!(|a, _| {
                let mut top = 0.0;
                for k in 0..a.len() - 2 {
                    top = (a[k] - 2.0 * a[k + 1] + a[k + 2]).max(top);
                }
                top
            }),
        ],
    ),
    (
        "flat_map, sum",
        [
            on_rows!(|a, b| a.iter().flat_map(|x| b[..4].iter().map(move |y| (x - y).abs())).sum()),
            on_rows!(|a, b| {
                let mut sum = 0.0;
                for k in 0..a.len() {
                    for j in 0..4 {
                        sum += (a[k] - b[j]).abs();
                    }
                }
                sum
            }),
        ],
    ),
    (
        "enumerate, min_by",
        [
            on_rows!(|a, _| {
                let least = a.iter().copied().enumerate().min_by(|x, y| x.1.total_cmp(&y.1));
                least.map_or(0, |(at, _)| at) as f32
            }),
            on_rows!(|a, _| {
                let (mut at, mut least) = (0, a[0]);
                for k in 1..a.len() {
                    if a[k].total_cmp(&least).is_lt() {
                        (at, least) = (k, a[k]);
                    }
                }
                at as f32
            }),
        ],
    ),
    (
        "map, reduce",
        [
            on_rows!(|a, _| a
                .iter()
                .map(|x| (x - 0.5).abs())
                .reduce(|x, y| x.max(y))
                .unwrap_or(0.0)),
            on_rows!(|a, _| {
                let mut top = (a[0] - 0.5).abs();
                for k in 1..a.len() {
                    top = top.max((a[k] - 0.5).abs());
                }
                top
            }),
        ],
    ),
    (
        "position",
        [
            on_rows!(|a, _| a.iter().position(|&x| x > 0.998).unwrap_or(a.len()) as f32),
            on_rows!(|a, _| {
                let mut at = a.len();
                for k in 0..a.len() {
                    if a[k] > 0.998 {
                        at = k;
                        break;
                    }
                }
                at as f32
            }),
        ],
    ),
    (
        "chunks_exact, a sort of 9",
        [
            on_rows!(|a, _| {
                let medians = a.chunks_exact(9).map(|chunk| {
                    let mut keys: [u32; 9] = std::array::from_fn(|k| chunk[k].to_bits());
                    keys.sort_unstable();
                    f32::from_bits(keys[4])
                });
                medians.sum()
            }),
            on_rows!(|a, _| {
                let mut sum = 0.0;
                for chunk in 0..a.len() / 9 {
                    let mut keys = [0; 9];
                    for k in 0..9 {
                        keys[k] = a[9 * chunk + k].to_bits();
                    }
                    for end in 1..9 {
                        for k in (0..end).rev() {
                            if keys[k] <= keys[k + 1] {
                                break;
                            }
                            keys.swap(k, k + 1);
                        }
                    }
                    sum += f32::from_bits(keys[4]);
                }
                sum
            }),
        ],
    ),
];

fn chains(bench: &mut Bench) -> Result {
    let (len, width) = bench.size((1 << 22, 256), (64, 18));
    let scatter =
        |i: u64| ((i * i).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as f32 / 16_777_216.0;
    let data = RocArray::from_slice(&Vec::from_iter((0..(len + 2 * width) as u64).map(scatter)))?;
    for (name, [chain, by_hand]) in PAIRS {
        let (mut a, mut b) = (RocArray::full(len, f32::NAN)?, RocArray::full(len, f32::NAN)?);
        let [ours, theirs] = bench.device_times(
            20,
            [&mut || Ok(chain(&data, width, &mut a)?), &mut || Ok(by_hand(&data, width, &mut b)?)],
        )?;
        verify(a.to_vec()? == b.to_vec()?, name)?;
        bench.ratio(name, ours, "a loop", theirs, Goal::AtMost(1.0));
    }
    Ok(())
}
