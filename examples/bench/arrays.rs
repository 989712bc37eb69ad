//! Array expressions and reductions. `examples/peers.py` times the same workloads in other
//! libraries, in the same way: wall time, with each call allocating its result on the device.

use std::time::Instant;

use num_traits::AsPrimitive;
use rayon::prelude::*;
use rocarray::prelude::*;
use rocarray::{Float, Numeric};

use crate::harness::{Bench, Goal, Job, Result, Workload, verify};

#[derive(Clone, Copy, PartialEq)]
pub enum Op {
    Copy,
    Add,
    Fused,
    BroadcastRow,
    Transpose,
    Stencil,
    Sum,
    Dot,
    Argmax,
    SumAxis0,
    SumAxis1,
    SumNarrow,
    SoftmaxRows,
    SmallAdd,
}

macro_rules! workloads {
    ($($name:literal $op:ident $about:literal)*) => {
        const NAMES: &[(Op, &str)] = &[$((Op::$op, $name)),*];

        pub const WORKLOADS: &[Workload] = &[
            $(Workload { name: $name, about: $about, needs_gpu: true, run: |bench| plain(bench, Op::$op, $name) },)*
            Workload {
                name: "array_shapes",
                about: "odd lengths, unaligned slices, f16 and f64, against aligned f32",
                needs_gpu: true,
                run: shapes,
            },
        ];
    };
}

workloads! {
    "array_copy" Copy "the driver's copy of 2^28 f32, which shows the speed of memory"
    "add" Add "a + b, 2^28 f32"
    "fused" Fused "sqrt(a * a + b * b) * 0.5 + exp(-c), 2^28 f32"
    "broadcast_row" BroadcastRow "a 16384^2 matrix plus a row"
    "transpose" Transpose "a transposed copy of a 16384^2 matrix"
    "stencil" Stencil "the mean of four shifted views of a 16384^2 matrix"
    "sum" Sum "the sum of 2^28 f32"
    "dot" Dot "the sum of a * b, 2^28 f32"
    "argmax" Argmax "the position of the greatest of 2^28 f32"
    "sum_axis0" SumAxis0 "the column sums of a 16384^2 matrix"
    "sum_axis1" SumAxis1 "the row sums of a 16384^2 matrix"
    "sum_narrow" SumNarrow "the row sums of a 2^25 x 8 matrix"
    "softmax_rows" SoftmaxRows "the softmax of each row of a 16384^2 matrix"
    "small_add" SmallAdd "x + x, 1024 f32"
}

fn plain(bench: &mut Bench, op: Op, name: &str) -> Result {
    let side = bench.size(1 << 14, 1 << 6);
    let shape = if op == Op::SmallAdd { [1, 1024] } else { [side, side] };
    let seconds = Inputs::<f32>::new(shape, 0)?.time(bench, op)?;
    bench.figure(name, seconds * 1e6, "us", Goal::None);
    Ok(())
}

/// Each variant moves the same bytes as the aligned `f32` matrix, to within a row and a column.
fn shapes(bench: &mut Bench) -> Result {
    use Op::*;
    const OPS: [Op; 9] =
        [Add, BroadcastRow, Transpose, Stencil, Sum, Argmax, SumAxis0, SumAxis1, SoftmaxRows];
    fn times<T: Sample>(bench: &Bench, shape: [usize; 2], skip: usize) -> Result<Vec<f64>> {
        let inputs = Inputs::<T>::new(shape, skip)?;
        OPS.iter().map(|&op| inputs.time(bench, op)).collect()
    }
    let side = bench.size(1 << 14, 1 << 6);
    let aligned = times::<f32>(bench, [side, side], 0)?;
    let variants = [
        ("odd lengths", times::<f32>(bench, [side + 1, side - 1], 0)?),
        ("unaligned", times::<f32>(bench, [side, side], 1)?),
        ("f16", times::<f16>(bench, [2 * side, side], 0)?),
        ("f64", times::<f64>(bench, [side, side / 2], 0)?),
    ];
    for (index, op) in OPS.iter().enumerate() {
        let name = NAMES.iter().find(|entry| entry.0 == *op).ok_or("an operation has no name")?.1;
        for (variant, times) in &variants {
            let name = format!("{name}, {variant}");
            bench.ratio(&name, times[index], "aligned f32", aligned[index], Goal::AtMost(1.1));
        }
    }
    Ok(())
}

pub trait Sample: Float + num_traits::Float + AsPrimitive<f64> {}
impl<T: Float + num_traits::Float + AsPrimitive<f64>> Sample for T {}

/// Element `index` of input `which`: uniform in `0..1`.
pub fn element<T: Sample>(which: usize, index: usize) -> f64 {
    let hash = ((index + (which << 30)) as u32).wrapping_mul(2_654_435_761);
    let bits = (hash ^ (hash >> 15)).wrapping_mul(2_246_822_519) >> 8;
    T::from(bits as f32 / 16_777_216.0).map_or(f64::NAN, T::as_)
}

/// [`element`] for each index below `len`, computed on the current device.
pub fn input<T: Sample>(which: usize, len: usize) -> Result<RocArray<T>> {
    let first = (which << 30) as u32;
    let index = RocArray::arange(first, first + len as u32, 1)?;
    let hash = &index * 2_654_435_761;
    let bits = ((&hash ^ (&hash >> 15)) * 2_246_822_519) >> 8;
    Ok((bits.cast::<f32>() / 16_777_216.0).cast::<T>().eval()?)
}

/// Three matrices, each starting `skip` elements into its array.
struct Inputs<T> {
    arrays: [RocArray<T>; 3],
    shape: [usize; 2],
    skip: usize,
}

impl<T: Sample> Inputs<T> {
    fn new(shape: [usize; 2], skip: usize) -> Result<Self> {
        let array = |which| input(which, shape[0] * shape[1] + skip);
        Ok(Self { arrays: [array(0)?, array(1)?, array(2)?], shape, skip })
    }

    fn time(&self, bench: &Bench, op: Op) -> Result<f64> {
        let ([rows, cols], skip) = (self.shape, self.skip);
        let flat = |which: usize| self.arrays[which].slice(s![skip..]);
        let (a, b, c) = (&flat(0)?, &flat(1)?, &flat(2)?);
        let (m, row) = (&a.reshape([rows, cols])?, &b.slice(s![..cols])?);
        let [half, quarter] = [0.5, 0.25].map(|x| T::from(x).unwrap_or(T::nan()));

        let [x, y, z] = [0, 1, 2].map(|which| move |k: usize| element::<T>(which, k + skip));
        let line = |start: usize, len: usize| (start..start + len).map(x);
        let all = || (0..rows * cols).into_par_iter();
        let tolerance = (16.0 * T::epsilon().as_()).max(1e-12);
        let timer = Timer { bench, calls: if op == Op::SmallAdd { 2000 } else { 10 }, tolerance };
        match op {
            Op::Copy => timer.run(&|| a.to_owned(), &x),
            Op::Add => timer.run(&|| (a + b).eval(), &|k| x(k) + y(k)),
            Op::SmallAdd => timer.run(&|| (a + a).eval(), &|k| x(k) + x(k)),
            Op::Fused => timer.run(&|| ((a * a + b * b).sqrt() * half + (-c).exp()).eval(), &|k| {
                x(k).hypot(y(k)) * 0.5 + (-z(k)).exp()
            }),
            Op::BroadcastRow => timer.run(&|| (m + row).eval(), &|k| x(k) + y(k % cols)),
            Op::Transpose => timer.run(&|| m.t().to_owned(), &|k| x(k % rows * cols + k / rows)),
            Op::Stencil => {
                let stencil = || {
                    let vertical = m.slice(s![..-2, 1..-1])? + m.slice(s![2.., 1..-1])?;
                    ((vertical + m.slice(s![1..-1, ..-2])? + m.slice(s![1..-1, 2..])?) * quarter)
                        .eval()
                };
                timer.run(&stencil, &|k| {
                    let at = (k / (cols - 2) + 1) * cols + k % (cols - 2) + 1;
                    (x(at - cols) + x(at + cols) + x(at - 1) + x(at + 1)) / 4.0
                })
            }
            Op::Sum => timer.run(&|| a.sum_all().eval(), &|_| all().map(x).sum()),
            Op::Dot => {
                timer.run(&|| (a * b).sum_all().eval(), &|_| all().map(|k| x(k) * y(k)).sum())
            }
            Op::Argmax => Timer { tolerance: 0.0, ..timer }.run(&|| a.argmax_all().eval(), &|_| {
                all().min_by_key(|&k| (!x(k).to_bits(), k)).map_or(f64::NAN, |k| k as f64)
            }),
            Op::SumAxis0 => {
                timer.run(&|| m.sum_axis(0).eval(), &|k| (0..rows).map(|i| x(i * cols + k)).sum())
            }
            Op::SumAxis1 => timer.run(&|| m.sum_axis(1).eval(), &|k| line(k * cols, cols).sum()),
            Op::SumNarrow => {
                let narrow = a.reshape([rows * cols / 8, 8])?;
                timer.run(&|| narrow.sum_axis(1).eval(), &|k| line(k * 8, 8).sum())
            }
            Op::SoftmaxRows => {
                let softmax = || {
                    let e = (m - m.max_axis(1).insert_axis(1)).exp();
                    (&e / e.sum_axis(1).insert_axis(1)).eval()
                };
                timer.run(&softmax, &|k| {
                    x(k).exp() / line(k - k % cols, cols).map(f64::exp).sum::<f64>()
                })
            }
        }
    }
}

struct Timer<'b> {
    bench: &'b Bench,
    calls: usize,
    /// The relative error that a result may have.
    tolerance: f64,
}

impl Timer<'_> {
    /// Checks 33 elements from the first to the last, and gives the median seconds a call.
    fn run<U: Numeric>(
        &self,
        call: &dyn Fn() -> rocarray::Result<RocArray<U>>,
        expected: &dyn Fn(usize) -> f64,
    ) -> Result<f64> {
        let result = call()?;
        let (len, samples) = (result.len(), result.len().min(33));
        let result = result.reshape(len)?;
        for k in (0..samples).map(|sample| sample * (len - 1) / (samples - 1).max(1)) {
            let (got, expected) = (result.slice(s![k])?.cast::<f64>().item()?, expected(k));
            let is_close = (got - expected).abs() <= self.tolerance * expected.abs();
            verify(is_close, &format!("element {k} is {got}, not {expected}"))?;
        }
        drop(result);
        wall_time(self.bench, self.calls, &mut || Ok(call().map(drop)?))
    }
}

/// The median seconds a call, over batches of `calls` calls that end in a wait.
pub fn wall_time(bench: &Bench, calls: usize, job: Job) -> Result<f64> {
    let calls = bench.size(calls, 1);
    let [seconds] = bench.medians(9, [job], |job| {
        let start = Instant::now();
        (0..calls).try_for_each(|_| job())?;
        synchronize()?;
        Ok(start.elapsed().as_secs_f64() / calls as f64)
    })?;
    Ok(seconds)
}
