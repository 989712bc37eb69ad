//! Each way in which a GPU deals out a large pass, against the CPU.
//!
//! `ROCARRAY_SPECIALISE` gives small arrays the kernels of large ones. The elements are small whole
//! numbers, so most results are exact on both sides.

use rocarray::prelude::*;
use rocarray::{Float, Numeric, Result, SliceItem};
use rocarray_tests::{Child, Random, require};

/// Runs `body` with every pass taken for a large one. Its plans must have each of `phrases`.
#[track_caller]
fn specialised(phrases: &[&str], body: fn() -> Result<()>) {
    require!("gpu");
    let Some(child) = Child::of(|| body().unwrap()) else { return };
    let plans = child.env("ROCARRAY_SPECIALISE", "1").env("ROCARRAY_EXPLAIN", "1").passes().stderr;
    for phrase in phrases {
        assert!(plans.contains(phrase), "no plan has `{phrase}`:\n{plans}");
    }
}

/// Numbers from 1 to 4, on the GPU and on the CPU.
fn numbers<T: Numeric>(shape: &[usize]) -> Result<[RocArray<T>; 2]> {
    let random = &mut Random(shape[0] as u64);
    let host: Vec<_> = (0..shape.iter().product()).map(|_| 1 + random.below(4) as u8).collect();
    let own = RocArray::from(&host).reshape(shape)?.cast::<T>().eval()?;
    Ok([own.to_device(&Device::cpu())?, own])
}

/// Compares what `make` gives for an array of this shape on the two devices.
#[track_caller]
fn agree<T: Numeric, U: Numeric>(
    shape: &[usize],
    make: impl Fn(&RocArray<T>) -> Result<RocArray<U>>,
) -> Result<()> {
    let read = |x: &RocArray<T>| make(x)?.to_device(&Device::cpu())?.cast::<f64>().to_vec();
    let [cpu, gpu] = numbers::<T>(shape)?;
    let (expected, got) = (read(&cpu)?, read(&gpu)?);
    let tolerance = if size_of::<U>() == 2 { 1e-2 } else { 1e-5 };
    let is_close = |a: f64, b: f64| {
        (a - b).abs() <= tolerance * b.abs().max(1e-3) || a == b || (a.is_nan() && b.is_nan())
    };
    let wrong = got.iter().zip(&expected).position(|(&a, &b)| !is_close(a, b));
    assert_eq!(
        (got.len(), wrong.map(|k| (k, got[k], expected[k]))),
        (expected.len(), None),
        "{shape:?}"
    );
    Ok(())
}

fn softmax<'a, T: Float + Numeric<Sum = T>>(x: &Expr<'a, T>, axis: usize) -> Result<RocArray<T>> {
    let e = (x - x.max_axis(axis).insert_axis(axis)).exp();
    (&e / e.sum_axis(axis).insert_axis(axis)).eval()
}

const ALL: [SliceItem; 0] = [];

#[test]
fn maps_move_vectors_and_windows() {
    specialised(&["map", "vectors", "windows", "steps of", "wrapped at", "inside"], || {
        agree::<f32, _>(&[37, 52], |x| {
            (x.at(s![.., ..;-1]) * x.at(s![0]) + x.at(s![.., ..1])).eval()
        })?;
        agree::<f32, _>(&[301, 7, 5], |x| {
            (x.at(s![.., 1.., 1..]) - x.at(s![0, 1.., ..-1])).eval()
        })?;
        agree::<f16, _>(&[9, 67], |x| (x.at(s![.., 3..]) + x.at(s![.., ..64;-1])).eval())?;
        agree::<i32, _>(&[30, 24], |x| x.roll(1, 4).pad(1, 8, 4, 9).tril(5).eval())?;
        agree::<u8, _>(&[300, 7], |x| {
            RocArray::concatenate(1, &[x.slice(s![.., ..3])?, x.slice(s![.., 6..])?])
        })
    });
}

#[test]
fn stencils_share_lines_and_blocks() {
    specialised(&["lines", "4 steps of 1 on i1, 4 steps of 1 on i0"], || {
        let cross = |x: &RocArray<f32>| {
            (x.at(s![2.., 1..-1]) + x.at(s![1..-1, ..-2]) * x.at(s![1..-1, 2..])).eval()
        };
        agree(&[133, 519], cross)?;
        agree::<f16, _>(&[2101], |x| (x.at(s![..-3]) - x.at(s![3..]) + x.at(s![1..-2;-1])).eval())?;
        agree::<f64, _>(&[27, 29, 9], |x| {
            (x.at(s![2.., 1..-1, 1..-1]) + x.at(s![..-2, 2.., ..-2]) - x.at(s![1..-1, ..-2, 2..]))
                .eval()
        })
    });
}

#[test]
fn boxes_transpose_short_axes_and_tiny_rows() {
    specialised(&["boxes of [64, 64]", "boxes of [512, 7]"], || {
        agree::<f32, _>(&[132, 68], |x| x.t().to_owned())?;
        agree::<f32, _>(&[291, 70], |x| (x.t() + x.view().reshape([70, 291])?).eval())?;
        agree::<i16, _>(&[3, 75, 5, 40], |x| x.permute([3, 0, 2, 1])?.to_owned())?;
        agree::<f32, _>(&[900, 7], |x| softmax(&x.at(ALL), 1))?;
        agree::<f32, _>(&[11, 50, 40], |x| x.permute([2, 1, 0])?.variance_axis(2).eval())
    });
}

#[test]
fn teams_along_rows_take_their_ends() {
    specialised(&["one batch", "batches of", "and the ends", "merges"], || {
        agree::<f32, _>(&[7, 1001], |x| softmax(&x.at(s![.., 2..]), 1))?;
        agree::<f16, _>(&[21, 147], |x| {
            (x.at(s![.., 1..]) * x.at(s![.., ..-1])).argmax_axis(1).eval()
        })?;
        agree::<f32, _>(&[70_001], |x| x.at(s![1..;-1]).variance_all().eval())?;
        agree::<f64, _>(&[90, 3, 44], |x| x.sum_axis([0, 2]).eval())?;
        agree::<i32, _>(&[50, 36], |x| (x.max_axis(1) - x.min_axis(1)).eval())
    });
}

#[test]
fn a_short_reduction_runs_inside_a_long_row() {
    specialised(&["and the ends"], || {
        agree::<f32, _>(&[2, 7, 512], |x| x.max_axis(0).sum_axis(1).eval())?;
        // Here the short axis moves the row to another place in its vectors.
        agree::<f32, _>(&[5, 3, 301], |x| x.max_axis(1).sum_axis(1).eval())?;
        agree::<f32, _>(&[3, 2, 1024], |x| softmax(&x.min_axis(0), 1))
    });
}

#[test]
fn teams_across_rows_take_any_count() {
    specialised(&["columns", "merges", "2 steps of 1", "x 4"], || {
        agree::<f32, _>(&[300, 131], |x| x.argmin_axis(0).eval())?;
        agree::<f32, _>(&[300, 131], |x| {
            let mut y = x.at(s![0]).eval()?;
            y += x.sum_axis(0);
            Ok(y)
        })?;
        agree::<f32, _>(&[3, 45, 72], |x| softmax(&x.at(ALL), 1))?;
        agree::<f32, _>(&[64, 35], |x| (x * x.view().reshape([35, 64])?.t()).sum_axis(0).eval())?;
        agree::<f32, _>(&[64, 35], |x| (x * x.view().reshape([35, 64])?.t()).sum_axis(1).eval())?;
        agree::<f64, _>(&[300, 7, 120], |x| (x * x.at(s![.., ..1])).sum_axis(0).eval())?;
        agree::<f32, _>(&[200, 16], |x| {
            let d = x.insert_axis(1)? - x.at(s![..40]);
            (&d * &d).sum_axis(2).argmax_axis(1).eval()
        })
    });
}

/// The sum of a long softmax is found beside the maximum, by rescaling.
#[test]
fn a_long_softmax_has_the_same_infinities_and_nans() {
    specialised(&["ExpSum"], || {
        let marked = |x: &RocArray<f32>| -> Result<RocArray<f32>> {
            let mut x = (x * 30.0).eval()?;
            x.assign_at(s![0, ..-70], f32::NEG_INFINITY)?;
            x.assign_at(s![1], f32::NEG_INFINITY)?;
            x.set([2, 999], f32::INFINITY)?;
            x.set([3, 999], f32::NAN)?;
            Ok(x)
        };
        agree(&[5, 33_001], |x| softmax(&marked(x)?.at(ALL), 1))?;
        agree(&[5, 1100], |x| softmax(&marked(x)?.t().to_owned()?.at(ALL), 0))
    });
}

#[test]
fn a_scan_computes_what_it_reads() {
    specialised(&["formula"], || {
        agree::<f32, _>(&[9001], |x| (x * x + 1.0).cumsum(0))?;
        agree::<f32, _>(&[40, 200], |x| (x.at(s![.., 4..]) * x.at(s![0, ..-4])).cumsum(1))
    });
}

/// NVIDIA's shorter sequences, at every value of the type.
#[test]
fn half_precision_agrees_with_the_cpu_at_every_value() -> Result<()> {
    fn check<T: Float>(all: &[T]) -> Result<()> {
        let results = |x: &RocArray<T>| -> Result<Vec<Vec<f64>>> {
            let y = x.roll(0, 12_345);
            let exact = (x.sqrt() * &y + x).maximum(&y).minimum(x - &y);
            [exact, x.sqrt(), x.tanh(), x.exp()]
                .iter()
                .map(|e| e.eval()?.to_device(&Device::cpu())?.cast::<f64>().to_vec())
                .collect()
        };
        let x = RocArray::from(all);
        let (got, expected) = (results(&x)?, results(&x.to_device(&Device::cpu())?)?);
        let steps = RocArray::from(all).to_device(&Device::cpu())?.cast::<f64>().to_vec()?;
        let (least, step) = (steps[1], steps[0x3c01] / steps[0x3c00] - 1.0);
        for (number, (got, expected)) in got.iter().zip(&expected).enumerate() {
            let slack = |b: f64| if number < 2 { 0.0 } else { (b.abs() * step).max(least) };
            for (bits, (&a, &b)) in got.iter().zip(expected).enumerate() {
                let is_same = a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan());
                assert!(
                    is_same || (a != b && (a - b).abs() <= slack(b)),
                    "{number} at {bits:#x}: {a} and {b}"
                );
            }
        }
        Ok(())
    }
    if rocarray_tests::has("hardware") {
        check(&Vec::from_iter((0..=u16::MAX).map(f16::from_bits)))?;
        check(&Vec::from_iter((0..=u16::MAX).map(bf16::from_bits)))?;
    }
    Ok(())
}
