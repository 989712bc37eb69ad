//! Everyday array operations on 2^26 elements. `examples/peers.py` times the same ones in other
//! libraries, in the same way, and holds their goals. The name `operations` runs them all.

use rayon::prelude::*;
use rocarray::prelude::*;
use rocarray::random::Rng;

use crate::arrays::wall_time;
use crate::harness::{Bench, Goal, Result, fuse_if, verify};

macro_rules! workloads {
    ($($name:ident $about:literal)*) => {
        pub const WORKLOADS: &[$crate::harness::Workload] = &[$($crate::harness::Workload {
            name: stringify!($name),
            about: $about,
            needs_gpu: false,
            run: |bench| $crate::operations::run(bench, stringify!($name), $name),
        }),*];
    };
}

pub(crate) use workloads;

workloads! {
    argsort "the sorting order of 2^26 f32"
    sort_rows_256 "a sort of each row of a 2^18 x 256 matrix"
    unique "the distinct values of 2^26 i64 below 1000"
    gather "x[i] for 2^26 random positions"
    gather_fused "the sum of x[i] * y + 1, for 2^26 positions below 1000"
    scatter_add_few "2^26 f32 added into 1000 bins"
    masked "x[y > 0.5], 2^26 f32"
    histogram "2^26 f32 counted in 1000 bins"
    cumsum_fused "the running sum of x * y, 2^26 f32"
    nchw_to_nhwc "a permuted copy of a 64 x 256 x 64 x 64 array"
    every_other "x[::2] + x[1::2], 2^26 f32"
    concatenate_last "two 2^24 x 4 matrices side by side"
    from_bytes "an upload of 2^26 f32 from bytes that are not aligned"
    layer_norm "each row of a 2^16 x 1024 matrix, normalised"
    softmax_long "the softmax of each row of a 512 x 2^17 matrix"
    min_max_sum "three reductions of 2^26 f32"
    nearest_centre "the nearest of 64 centres to each of 2^20 points in 16 dimensions"
    small_matmuls "2^22 products of 4 x 4 matrices"
    linear_relu_f16 "relu(a w + b) for 16384 x 512 by 512 x 4096 f16"
}

/// The operations of several statements, which run in `fuse`.
pub const BLOCKS: [&str; 3] = ["gather_fused", "min_max_sum", "linear_relu_f16"];

pub const BINS: usize = 1000;

/// What a workload starts from.
pub struct Setup<'b> {
    pub bench: &'b Bench,
    pub rng: Rng,
    /// The length of `x` and `y`, which are uniform in `0..1`.
    pub n: usize,
    pub x: RocArray<f32>,
    pub y: RocArray<f32>,
}

/// Runs a workload, which checks its result and gives its seconds a call.
pub fn run(bench: &mut Bench, name: &str, workload: fn(Setup) -> Result<f64>) -> Result {
    if bench.skip_full_size_on_cpu() {
        return Ok(());
    }
    let (mut rng, n) = (Rng::new(1), bench.size(1 << 26, 1 << 12));
    let (x, y) = (rng.uniform(n)?, rng.uniform(n)?);
    let seconds = workload(Setup { bench, rng, n, x, y })?;
    bench.figure(name, seconds * 1e6, "us", Goal::None);
    Ok(())
}

impl Setup<'_> {
    /// Checks the result of one call, and gives the median seconds a call.
    pub fn time<R>(
        &self,
        call: impl Fn() -> rocarray::Result<R>,
        check: impl FnOnce(R) -> Result,
    ) -> Result<f64> {
        check(call()?)?;
        wall_time(self.bench, 5, &mut || Ok(call().map(drop)?))
    }

    /// The same for a call of several statements, which runs in `fuse`.
    fn time_block<R>(
        &self,
        call: impl Fn() -> rocarray::Result<R>,
        check: impl FnOnce(R) -> Result,
    ) -> Result<f64> {
        self.time(|| fuse_if(self.bench.options.fuse, &call), check)
    }

    /// `n` positions below `bound`.
    pub fn positions(&mut self, bound: usize) -> Result<RocArray<i64>> {
        Ok(self.rng.integers(0..bound as i64, self.n)?)
    }

    pub fn rows(&self, len: usize) -> rocarray::Result<ArrayView<'_, f32>> {
        self.x.view().reshape([self.n / len, len])
    }
}

/// Checks 17 positions below `len`, from the first to the last.
pub fn sample(len: usize, check: impl FnMut(usize) -> Result) -> Result {
    (0..=16).map(|k| k * (len - 1) / 16).try_for_each(check)
}

pub fn close(got: impl Into<f64>, expected: f64, error: f64) -> Result {
    let got = got.into();
    verify((got - expected).abs() <= error, &format!("{got}, not {expected}"))
}

/// Checks a sample of the rows of `result` against a function of the same rows of `input`.
pub fn check_rows(
    input: &ArrayView<f32>,
    result: &RocArray<f32>,
    error: f64,
    expected: impl Fn(Vec<f64>) -> Vec<f64>,
) -> Result {
    verify(result.shape()[0] == input.shape()[0], "the number of rows")?;
    sample(input.shape()[0], |row| {
        let expected =
            expected(input.slice(s![row])?.to_vec()?.into_iter().map(f64::from).collect());
        let got = result.slice(s![row])?.to_vec()?;
        let is_close = |(&got, expected): (&f32, &f64)| (f64::from(got) - expected).abs() <= error;
        let is_right = got.len() == expected.len() && got.iter().zip(&expected).all(is_close);
        verify(is_right, &format!("row {row}"))
    })
}

/// The sum of the weights in each bin, for `len` pairs of a bin and a weight.
pub fn bin_sums(len: usize, pair: impl Fn(usize) -> (usize, f64) + Sync + Send) -> Vec<f64> {
    let zeros = || vec![0.0; BINS];
    let parts = (0..len).into_par_iter().map(pair).fold(zeros, |mut sums, (bin, weight)| {
        sums[bin] += weight;
        sums
    });
    parts.reduce(zeros, |a, b| a.iter().zip(b).map(|(a, b)| a + b).collect())
}

fn argsort(on: Setup) -> Result<f64> {
    on.time(
        || on.x.argsort(),
        |order| {
            // Pairs that rise strictly make the order sorted, stable and free of repeats.
            let (x, order) = (on.x.to_vec()?, order.to_vec()?);
            let rises = |pair: &[usize]| (x.get(pair[0]), pair[0]) < (x.get(pair[1]), pair[1]);
            let is_whole = order.len() == on.n && order[0] < on.n;
            verify(is_whole && order.par_windows(2).all(rises), "the order")
        },
    )
}

fn sort_rows_256(on: Setup) -> Result<f64> {
    let rows = on.rows(256)?;
    let sorted = |mut row: Vec<f64>| {
        row.sort_by(f64::total_cmp);
        row
    };
    on.time(|| rows.sorted(), |result| check_rows(&rows, &result, 0.0, sorted))
}

fn unique(mut on: Setup) -> Result<f64> {
    let few = on.positions(BINS)?;
    let host = few.to_vec()?;
    let counts = bin_sums(on.n, |k| (host[k] as usize, 1.0));
    let present = (0..BINS as i64).filter(|&value| counts[value as usize] > 0.0);
    on.time(|| few.unique(), |values| verify(present.eq(values.to_vec()?), "the values"))
}

fn gather(mut on: Setup) -> Result<f64> {
    let anywhere = on.positions(on.n)?;
    on.time(
        || on.x.gather(&anywhere),
        |got| {
            sample(on.n, |k| close(got.get(k)?, on.x.get(anywhere.get(k)? as usize)?.into(), 0.0))
        },
    )
}

fn gather_fused(mut on: Setup) -> Result<f64> {
    let few = on.positions(BINS)?;
    let (x, y, host) = (on.x.slice(s![..BINS])?.to_vec()?, on.y.to_vec()?, few.to_vec()?);
    let terms = host.par_iter().zip(&y).map(|(&i, y)| f64::from(x[i as usize] * y + 1.0));
    let sum: f64 = terms.sum();
    on.time_block(|| (&on.x.gather(&few)? * &on.y + 1.0).sum(), |got| close(got, sum, 1e-5 * sum))
}

fn scatter_add_few(mut on: Setup) -> Result<f64> {
    let few = on.positions(BINS)?;
    let (x, host) = (on.x.to_vec()?, few.to_vec()?);
    let sums = bin_sums(on.n, |k| (host[k] as usize, x[k].into()));
    let scatter = || {
        let mut bins = RocArray::<f32>::zeros(BINS)?;
        bins.scatter_add(&few, &on.x).map(|()| bins)
    };
    on.time(scatter, |bins| {
        bins.to_vec()?.into_iter().zip(sums).try_for_each(|(got, sum)| close(got, sum, 1e-4 * sum))
    })
}

fn masked(on: Setup) -> Result<f64> {
    let (x, y) = (on.x.to_vec()?, on.y.to_vec()?);
    let kept: Vec<_> = x.par_iter().zip(&y).filter(|(_, y)| **y > 0.5).map(|(&x, _)| x).collect();
    on.time(|| on.x.masked(on.y.gt(0.5)), |got| verify(got.to_vec()? == kept, "the elements"))
}

fn histogram(on: Setup) -> Result<f64> {
    let (x, width) = (on.x.to_vec()?, 1.0 / BINS as f64);
    let counts = bin_sums(on.n, |k| {
        let nearest_edge = (f64::from(x[k]) / width).round();
        (nearest_edge as usize - usize::from(x[k] < (nearest_edge * width) as f32), 1.0)
    });
    on.time(
        || on.x.histogram(BINS, 0.0..=1.0),
        |got| verify(got.to_vec()?.iter().map(|&count| count as f64).eq(counts), "the counts"),
    )
}

fn cumsum_fused(on: Setup) -> Result<f64> {
    let (x, y) = (on.x.to_vec()?, on.y.to_vec()?);
    on.time(
        || (&on.x * &on.y).cumsum(0),
        |got| {
            let (mut next, mut sum) = (0, 0.0);
            sample(on.n, |last| {
                sum += (next..=last).into_par_iter().map(|k| f64::from(x[k] * y[k])).sum::<f64>();
                next = last + 1;
                close(got.get(last)?, sum, 1e-5 * sum)
            })
        },
    )
}

fn nchw_to_nhwc(on: Setup) -> Result<f64> {
    let shape @ [_, channels, height, width] = on.bench.size([64, 256, 64, 64], [2, 32, 8, 8]);
    let nchw = on.x.view().reshape(shape)?;
    on.time(
        || nchw.permute([0, 2, 3, 1])?.to_owned(),
        |got| {
            sample(on.n, |k| {
                let n = k / (channels * height * width);
                let (c, h, w) = (k % 251 % channels, k % 61 % height, k % 59 % width);
                close(got.get([n, h, w, c])?, nchw.get([n, c, h, w])?.into(), 0.0)
            })
        },
    )
}

fn every_other(on: Setup) -> Result<f64> {
    let x = &on.x;
    on.time(
        || (x.slice(s![..;2])? + x.slice(s![1..;2])?).eval(),
        |got| {
            sample(on.n / 2, |k| {
                close(got.get(k)?, (x.get(2 * k)? + x.get(2 * k + 1)?).into(), 0.0)
            })
        },
    )
}

fn concatenate_last(on: Setup) -> Result<f64> {
    let rows = on.rows(4)?;
    on.time(
        || RocArray::concatenate(1, &[rows.view(), rows.view()]),
        |result| check_rows(&rows, &result, 0.0, |row| row.repeat(2)),
    )
}

fn from_bytes(on: Setup) -> Result<f64> {
    let bytes = [&[0], &on.x.view().reinterpret::<u8>()?.to_vec()?[..]].concat();
    on.time(
        || RocArray::<f32>::from_bytes(&bytes[1..]),
        |got| verify(got.eq(&on.x).all()?, "the uploaded elements"),
    )
}

fn layer_norm(on: Setup) -> Result<f64> {
    let rows = on.rows(1024)?;
    let normalise = || {
        let centred = &rows - rows.mean_axis(1).insert_axis(1);
        (&centred / ((&centred * &centred).mean_axis(1).insert_axis(1) + 1e-5).sqrt()).eval()
    };
    let expected = |row: Vec<f64>| {
        let mean = row.iter().sum::<f64>() / 1024.0;
        let variance = row.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / 1024.0;
        row.iter().map(|x| (x - mean) / (variance + 1e-5).sqrt()).collect()
    };
    on.time(normalise, |result| check_rows(&rows, &result, 1e-5, expected))
}

fn softmax_long(on: Setup) -> Result<f64> {
    let len = on.bench.size(1 << 17, 1 << 11);
    let rows = on.rows(len)?;
    let softmax = || {
        let e = (&rows - rows.max_axis(1).insert_axis(1)).exp();
        (&e / e.sum_axis(1).insert_axis(1)).eval()
    };
    let expected = |row: Vec<f64>| {
        let sum: f64 = row.iter().map(|x| x.exp()).sum();
        row.iter().map(|x| x.exp() / sum).collect()
    };
    on.time(softmax, |result| check_rows(&rows, &result, 1e-5 / len as f64, expected))
}

fn min_max_sum(on: Setup) -> Result<f64> {
    let (x, host) = (&on.x, on.x.to_vec()?);
    let all = || host.par_iter().map(|&x| f64::from(x));
    on.time_block(
        || Ok([x.min_all().eval()?, x.max_all().eval()?, x.sum_all().eval()?]),
        |[min, max, sum]| {
            close(min.item()?, all().reduce(|| f64::MAX, f64::min), 0.0)?;
            close(max.item()?, all().reduce(|| f64::MIN, f64::max), 0.0)?;
            close(sum.item()?, all().sum(), 1e-5 * on.n as f64)
        },
    )
}

fn nearest_centre(mut on: Setup) -> Result<f64> {
    let count = on.n / 64;
    let (points, centres) = (on.rng.uniform::<f32>([count, 16])?, on.rng.uniform::<f32>([64, 16])?);
    let nearest = || {
        let d = points.insert_axis(1)? - &centres;
        (&d * &d).sum_axis(2).argmin_axis(1).eval()
    };
    let host = centres.to_vec()?;
    on.time(nearest, |got| {
        sample(count, |k| {
            let point = points.slice(s![k])?.to_vec()?;
            let distance = |centre: &[f32]| -> f64 {
                centre.iter().zip(&point).map(|(c, p)| f64::from(c - p).powi(2)).sum()
            };
            let chosen = host.chunks(16).nth(got.get(k)?).map_or(f64::NAN, distance);
            close(chosen, host.chunks(16).map(distance).fold(f64::MAX, f64::min), 1e-5)
        })
    })
}

fn small_matmuls(on: Setup) -> Result<f64> {
    let batch = on.x.view().reshape([on.n / 16, 4, 4])?;
    let square = |m: Vec<f64>| {
        (0..16).map(|at| (0..4).map(|k| m[at / 4 * 4 + k] * m[k * 4 + at % 4]).sum()).collect()
    };
    on.time(|| batch.matmul(&batch), |result| check_rows(&batch, &result, 1e-5, square))
}

fn linear_relu_f16(mut on: Setup) -> Result<f64> {
    let [rows, inner, columns] = on.bench.size([16384, 512, 4096], [32, 16, 24]);
    let (a, w) = (on.rng.normal::<f16>([rows, inner])?, on.rng.normal::<f16>([inner, columns])?);
    let bias = on.rng.normal::<f16>(columns)?;
    on.time_block(
        || (&a.matmul(&w)? + &bias).maximum(f16::ZERO).eval(),
        |got| {
            sample(rows, |row| {
                let column = row * 7 % columns;
                let (a, w) = (a.slice(s![row])?.to_vec()?, w.slice(s![.., column])?.to_vec()?);
                let dot: f64 = a.iter().zip(w).map(|(a, w)| a.to_f64() * w.to_f64()).sum();
                let expected = (dot + bias.get(column)?.to_f64()).max(0.0);
                close(got.get([row, column])?, expected, 2e-3 * (dot.abs() + 5.0))
            })
        },
    )
}
