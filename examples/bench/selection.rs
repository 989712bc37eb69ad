//! Ranks, sets, recurrences and several index arrays, on 2^26 elements. They are set up and timed as
//! the [everyday operations](crate::operations) are, and `examples/peers.py` has the same ones.

use rayon::prelude::*;
use rocarray::prelude::*;

use crate::harness::{Result, verify};
use crate::operations::{BINS, Setup, bin_sums, check_rows, close, sample, workloads};

workloads! {
    accumulate "the last value above 0.9 so far, by a user's operator, in 2^26 f32"
    linear_recurrence "y[i] = a[i] y[i-1] + b[i] for 2^26 f32"
    cumprod_complex "the running product of 2^26 complex f32"
    top_k "the 100 greatest of 2^26 f32, and their positions"
    top_k_rows "the 50 greatest of each row of a 1024 x 2^16 matrix"
    median "the median of 2^26 f32"
    quantiles_rows "three quantiles of each row of a 1024 x 2^16 matrix"
    sort_columns "a sort of each column of a 1024 x 2^16 matrix"
    argsort_descending "the falling order of 2^26 f32"
    histogram_weighted "2^26 f32 with weights, in 1000 bins"
    isin "which of 2^26 i64 below 1000 are among 500 others"
    unique_inverse "the distinct values of 2^26 i64 below 1000, and the inverse"
    repeat_by "2^25 f32, each repeated 0 to 4 times"
    nonzero_by_axis "the rows and columns of half of an 8192 x 8192 mask"
    gather_nd "m[i, j] for 2^26 random positions in a 1000 x 1000 matrix"
    scatter_nd "m[i, j] = x for the same"
    scatter_add_nd "add.at(m, (i, j), x) for the same"
}

/// `x` as a matrix of 1024 rows, or fewer at the quick size.
fn long_rows<'s>(on: &'s Setup) -> rocarray::Result<ArrayView<'s, f32>> {
    on.rows(on.bench.size(1 << 16, 1 << 9))
}

fn ascending(mut values: Vec<f64>) -> Vec<f64> {
    values.sort_by(f64::total_cmp);
    values
}

/// Checks a sample of `result` against a loop that carries one value along it.
fn check_loop(result: &RocArray<f32>, error: f64, step: impl Fn(f32, usize) -> f32) -> Result {
    let mut value = 0.0;
    let expected = Vec::from_iter((0..result.len()).map(|i| {
        value = step(value, i);
        value
    }));
    sample(result.len(), |i| close(result.get(i)?, expected[i].into(), error))
}

fn accumulate(on: Setup) -> Result<f64> {
    let (x, latest) = (on.x.to_vec()?, roc_fn!(|a: f32, b: f32| if b > 0.9 { b } else { a }));
    let step = |old, i| if i == 0 || x[i] > 0.9 { x[i] } else { old };
    on.time(|| on.x.accumulate(0, latest), |result| check_loop(&result, 0.0, step))
}

fn linear_recurrence(on: Setup) -> Result<f64> {
    let (a, b) = (on.x.to_vec()?, on.y.to_vec()?);
    on.time(
        || on.y.linear_recurrence(0, &on.x),
        |result| check_loop(&result, 1e-5, |y, i| a[i] * y + b[i]),
    )
}

fn cumprod_complex(on: Setup) -> Result<f64> {
    let z = on.x.map(roc_fn!(|angle: f32| Complex::<f32>::cis(angle))).eval()?;
    on.time(
        || z.cumprod(0),
        |products| {
            // Far along, rounding has moved the products, so each is compared with the one before.
            sample(on.n - 1, |i| {
                let (before, after) = (products.get(i)?, products.get(i + 1)?);
                close((after / before - z.get(i + 1)?).norm(), 0.0, 1e-5)
            })
        },
    )
}

fn top_of(on: &Setup, rows: &ArrayView<f32>, k: usize) -> Result<f64> {
    on.time(
        || rows.top_k(LAST, k),
        |(values, positions)| {
            verify(rows.gather_along(LAST, &positions)?.eq(&values).all()?, "the positions")?;
            let (falls, last) =
                (values.at(s![.., ..-1]).ge(values.at(s![.., 1..])), values.at(s![.., -1..]));
            verify(
                falls.all()? && rows.gt(&last).count()? == values.gt(&last).count()?,
                "the values",
            )
        },
    )
}

fn top_k(on: Setup) -> Result<f64> {
    top_of(&on, &on.rows(on.n)?, 100)
}

fn top_k_rows(on: Setup) -> Result<f64> {
    top_of(&on, &long_rows(&on)?, 50)
}

fn quantile_of(sorted: &[f64], q: f64) -> f64 {
    let place = q * (sorted.len() - 1) as f64;
    let (low, high) = (sorted[place as usize], sorted[place.ceil() as usize]);
    low + (high - low) * place.fract()
}

fn median(on: Setup) -> Result<f64> {
    on.time(
        || on.x.median_axis(0),
        |m| verify(on.x.lt(&m).count()?.max(on.x.gt(&m).count()?) <= on.n / 2, "the median"),
    )
}

fn quantiles_rows(on: Setup) -> Result<f64> {
    let (rows, q) = (long_rows(&on)?, [0.25, 0.5, 0.75]);
    let expected = |row| {
        let sorted = ascending(row);
        q.map(|q| quantile_of(&sorted, q)).to_vec()
    };
    on.time(
        || rows.quantiles_axis(1, &q),
        |found| check_rows(&rows, &found.t().to_owned()?, 6e-8, expected),
    )
}

fn sort_columns(on: Setup) -> Result<f64> {
    let m = long_rows(&on)?;
    on.time(|| m.sorted_axis(0), |found| check_rows(&m.t(), &found.t().to_owned()?, 0.0, ascending))
}

fn argsort_descending(on: Setup) -> Result<f64> {
    on.time(
        || on.x.argsort_descending(0),
        |order| {
            // Pairs that rise strictly make the order falling, stable and free of repeats.
            let (x, order) = (on.x.to_vec()?, order.to_vec()?);
            let rises = |pair: &[usize]| (-x[pair[0]], pair[0]) < (-x[pair[1]], pair[1]);
            verify(order.len() == on.n && order.par_windows(2).all(rises), "the order")
        },
    )
}

fn histogram_weighted(on: Setup) -> Result<f64> {
    let (x, y) = (on.x.to_vec()?, on.y.to_vec()?);
    let edges = Vec::from_iter((1..BINS).map(|edge| (edge as f64 / BINS as f64) as f32));
    let sums = bin_sums(on.n, |k| (edges.partition_point(|&edge| edge <= x[k]), y[k].into()));
    on.time(
        || on.x.histogram_weighted(BINS, 0.0..=1.0, &on.y),
        |found| sample(BINS, |bin| close(found.get(bin)?, sums[bin], 1e-6 * sums[bin])),
    )
}

fn isin(mut on: Setup) -> Result<f64> {
    let (few, others) = (on.positions(BINS)?, on.positions(BINS)?);
    let set = others.slice(s![..500])?;
    let mut table = RocArray::<bool>::zeros(BINS)?;
    table.scatter(&set, true)?;
    on.time(|| few.isin(&set), |found| verify(found.eq(&table.gather(&few)?).all()?, "the members"))
}

fn unique_inverse(mut on: Setup) -> Result<f64> {
    let few = on.positions(BINS)?;
    on.time(
        || few.unique_inverse(),
        |(values, inverse)| {
            let rises = values.at(s![..-1]).lt(values.at(s![1..])).all()?;
            verify(rises && values.gather(&inverse)?.eq(&few).all()?, "the values and the inverse")
        },
    )
}

fn repeat_by(mut on: Setup) -> Result<f64> {
    let counts = on.positions(5)?;
    let (x, counts) = (on.x.slice(s![..on.n / 2])?, counts.slice(s![..on.n / 2])?);
    let pairs = x.to_vec()?.into_iter().zip(counts.to_vec()?);
    let copies = pairs.flat_map(|(x, count)| std::iter::repeat_n(x, count as usize));
    on.time(|| x.repeat_by(0, &counts), |found| verify(copies.eq(found.to_vec()?), "the copies"))
}

fn nonzero_by_axis(on: Setup) -> Result<f64> {
    let side = on.n.isqrt();
    let mask = on.rows(side)?.gt(0.5).eval()?;
    on.time(
        || mask.nonzero_by_axis(),
        |found| {
            let is_flat = (&found[0] * side + &found[1]).eq(&mask.nonzero()?).all()?;
            verify(is_flat && found[1].max()? < side, "the positions")
        },
    )
}

/// Rows and columns of a square of [`BINS`], and the same as flat positions.
fn points(on: &mut Setup) -> Result<[RocArray<i64>; 3]> {
    let (i, j) = (on.positions(BINS)?, on.positions(BINS)?);
    let flat = (&i * BINS as i64 + &j).eval()?;
    Ok([i, j, flat])
}

fn gather_nd(mut on: Setup) -> Result<f64> {
    let ([i, j, flat], m) = (points(&mut on)?, on.rng.uniform::<f32>([BINS, BINS])?);
    let expected = m.view().reshape(INFER)?.gather(&flat)?;
    on.time(|| m.gather_nd([&i, &j]), |found| verify(found.eq(&expected).all()?, "the elements"))
}

fn scatter_nd(mut on: Setup) -> Result<f64> {
    let [i, j, flat] = points(&mut on)?;
    // Every writer of a position has the same value.
    let values = flat.cast::<f32>().eval()?;
    let scatter = || {
        let mut m = RocArray::zeros([BINS, BINS])?;
        m.scatter_nd([&i, &j], &values).map(|()| m)
    };
    on.time(scatter, |m| {
        verify(m.reshape(INFER)?.gather(&flat)?.eq(&values).all()?, "the elements")
    })
}

fn scatter_add_nd(mut on: Setup) -> Result<f64> {
    let ([i, j, flat], mut expected) = (points(&mut on)?, RocArray::zeros(BINS * BINS)?);
    expected.scatter_add(&flat, &on.x)?;
    let scatter = || {
        let mut m = RocArray::zeros([BINS, BINS])?;
        m.scatter_add_nd([&i, &j], &on.x).map(|()| m)
    };
    on.time(scatter, |m| close((m.reshape(INFER)? - &expected).abs().max()?, 0.0, 1e-3))
}
