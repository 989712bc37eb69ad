//! Scans, sorting, ranks, sets, histograms and indexing by arrays.

use crate::harness::*;
use rocarray::{Number, Ordered};

fn scans<T: Sample + Ordered>() -> Result<()>
where
    T::Sum: Sample,
{
    let mut inputs = Inputs::new(1);
    let (x, e) = (inputs.whole::<T>([3, 40]), inputs.extreme::<T>([30, 7]));
    let np = numpy!(x, e);
    np.equal(x.cumsum(LAST), "np.cumsum(x, -1)");
    np.equal(x.cumprod(0), "np.cumprod(x, 0)");
    np.equal(e.cummax(0), "np.maximum.accumulate(e)");
    np.equal(scattered(&e).view().cummin(0), "np.minimum.accumulate(e)");
    np.equal(x.slice(s![.., ..0])?.cumsum(1), "np.cumsum(x[:, :0], 1)");
    Ok(())
}
for_types!(scans: i16, f32);

fn complex_scans<T: Sample + Number>() -> Result<()>
where
    T::Sum: Sample,
{
    let x = Inputs::new(2).ordinary::<T>([1, 9000]);
    let np = numpy!(x);
    let z = np.array::<T>("x / abs(x)");
    bind!(np, z);
    np.near(x.cumsum(1), "np.cumsum(wide(x), 1)", 16);
    np.near(z.cumprod(1), "np.cumprod(wide(z), 1)", 400);
    // The products of runs leave the range, and the results do not.
    let far = np.array::<T>(
        "np.array([2.0**-100] + [2j**.5 * 2.0**90] * 2 + [2.0**-90] * 2 + [0])[:, None] * [1, 1j]",
    );
    bind!(np, far);
    np.within(far.cumprod(0), "np.cumprod(wide(far), 0)", "8 * eps * abs(want)");
    Ok(())
}
for_types!(complex_scans: c32, c64);

#[test]
fn scans_with_an_operator() -> Result<()> {
    let x = Inputs::new(3).ordinary::<i32>([2, 2500, 3]);
    let np = numpy!(x);
    np.run("latest = np.frompyfunc(lambda a, b: b if b > 90 else a, 2, 1)");
    let latest = roc_fn!(|a: i32, b: i32| if b > 90 { b } else { a });
    for axis in 0..3 {
        let code = format!("latest.accumulate(x, {axis}, object).astype(int)");
        np.exact(x.accumulate(axis, latest), &code);
    }
    np.exact(x.at(s![..0]).accumulate(1, latest), "x[:0]");
    Ok(())
}

const RECURRENCE: &str = "
def recurrence(a, b, axis):
    a, b = (np.moveaxis(x, axis, 0) for x in np.broadcast_arrays(a, b))
    y, last = np.empty_like(b), 0
    for i in range(len(b)):
        y[i] = last = a[i] * last + b[i]
    return np.moveaxis(y, 0, axis)";

fn recurrences<T: Sample + Number>() -> Result<()> {
    let mut inputs = Inputs::new(4);
    let (a, b) = (inputs.between::<T>([2, 9001], -0.7..0.7), inputs.ordinary::<T>([2, 9001]));
    let np = numpy!(a, b);
    np.run(RECURRENCE);
    np.near(b.linear_recurrence(LAST, &a), "recurrence(wide(a), wide(b), 1)", 4);
    let columns = b.at(s![.., 1..]).reshape([INFER, 3]);
    let code = "recurrence(wide(a[0, 0]), wide(b[:, 1:]).reshape(-1, 3), 0)";
    np.near(columns.linear_recurrence(0, a.get([0, 0])?), code, 4);
    np.exact(b.at(s![..0]).linear_recurrence(1, a.at(s![0])), "b[:0]");
    Ok(())
}
#[test]
fn large_sets_with_colliding_and_repeated_keys() -> Result<()> {
    let np = numpy!();
    let [x, set] = np.arrays::<i64, 2>(
        "keys = np.random.default_rng(1).integers(-3000, 3000, 9000) << 40
x, set = np.append(keys[:3000], [-2**63, 0]), np.append(keys[3000:], -2**63)
x, set",
    );
    np.exact(x.isin(&set), "np.isin(x, set)");
    np.exact(x.isin(set.at(s![..-1])), "np.isin(x, set[:-1])");
    Ok(())
}

for_types!(recurrences: f16, f32, f64, c32, c64);

#[test]
fn recurrences_at_the_limits() -> Result<()> {
    let n = Inputs::new(5).extreme::<i16>([2, 300]);
    let np = numpy!(n);
    np.run(RECURRENCE);
    np.exact(n.linear_recurrence(1, n.at(s![0])), "recurrence(n[0], n, 1)");
    // Powers of the coefficient overflow long before the first term, and underflow after it.
    let [a, b] = np.arrays::<f32, 2>(
        "i = np.arange(2000)
a, b = np.where((i < 1800) | (i >= 1900), 4, 0.25), (i == 1799) * 2.0**120
a, b",
    );
    np.equal(b.linear_recurrence(0, &a), "recurrence(a, b, 0)");
    let a = RocArray::from(&[2.0f32, 2.0, f32::NAN, 0.0]);
    np.exact(a.at(s![..1]).linear_recurrence(0, &a), "np.array([2, 6, np.nan, np.nan])");
    Ok(())
}

const DESCENDING: &str = "
def descending(x, axis):
    return x.shape[axis] - 1 - np.flip(np.argsort(np.flip(x, axis), axis, 'stable'), axis)
def first(x, order, axis, k):
    order = np.take(order, np.arange(k), axis)
    return np.take_along_axis(x, order, axis), order";

fn sorts<T: Sample + Ordered>() -> Result<()> {
    let x = Inputs::new(6).extreme::<T>([4, 30, 5]);
    let (np, strided) = (numpy!(x), scattered(&x));
    np.run(DESCENDING);
    np.exact(x.sorted(), "np.sort(x, kind='stable')");
    np.exact(x.argsort(), "np.argsort(x, kind='stable')");
    np.exact(x.sorted_by_key(&x), "[np.sort(x, kind='stable')] * 2");
    for axis in 0..3 {
        np.run(&format!(
            "axis = {axis}; up, down = np.argsort(x, axis, 'stable'), descending(x, axis)"
        ));
        np.exact(x.sorted_axis(axis), "np.take_along_axis(x, up, axis)");
        np.exact(x.sorted_descending(axis), "np.take_along_axis(x, down, axis)");
        np.exact(strided.view().argsort_axis(axis), "up");
        np.exact(x.argsort_descending(axis), "down");
        for k in [0, 4] {
            np.exact(x.top_k(axis, k), &format!("first(x, down, axis, {k})"));
            np.exact(x.bottom_k(axis, k), &format!("first(x, up, axis, {k})"));
        }
    }
    np.exact(x.at(s![..0]).top_k(1, 2), "x[:0, :2], np.zeros((0, 2, 5), int)");
    np.exact(x.at(s![..0]).sorted_descending(0), "x[:0]");
    Ok(())
}
for_types!(sorts: bool, i64, f32);

fn top_of_long_rows<T: Sample + Ordered>() -> Result<()> {
    let mut inputs = Inputs::new(7);
    let (ordinary, extreme) = (inputs.ordinary::<T>([10, 4099]), inputs.extreme::<T>([10, 4099]));
    let np = numpy!(ordinary, extreme);
    // Ordered rows have their best elements in one block, or in the part that fills none.
    let x =
        np.array::<T>("np.vstack([ordinary, extreme, np.sort(ordinary[:1]), ordinary[:1] * 0])");
    bind!(np, x);
    np.run(DESCENDING);
    for k in [1, 20] {
        np.exact(x.top_k(LAST, k), &format!("first(x, descending(x, 1), 1, {k})"));
        np.exact(x.bottom_k(1, k), &format!("first(x, np.argsort(x, 1, 'stable'), 1, {k})"));
    }
    Ok(())
}
for_types!(top_of_long_rows: i8, f32);

fn quantiles<T: Sample + Ordered>() -> Result<()>
where
    T::Mean: Sample,
    T::TotalMean: Sample,
{
    let mut inputs = Inputs::new(8);
    let (x, long) = (inputs.ordinary::<T>([4, 7, 6]), inputs.ordinary::<T>([2, 9200]));
    let q = [0.3, 0.0, 1.0, 0.99];
    let np = numpy!(x, long, q);
    np.near(x.median(), "np.median(wide(x))", 1);
    np.near(x.at(s![0, 0, 0]).quantile(0.7), "wide(x[0, 0, 0])", 0);
    np.near(x.median_axis(1), "np.median(wide(x), 1)", 0);
    np.near(
        x.quantile_axis(keepdims([LAST, 0]), 0.1),
        "np.quantile(wide(x), .1, (2, 0), keepdims=True)",
        1,
    );
    np.near(scattered(&x).view().quantiles_axis(0, &q), "np.quantile(wide(x), q, 0)", 1);
    np.near(x.at(s![..0]).quantiles_axis(1, &q), "np.zeros((4, 0, 6))", 0);
    np.near(x.quantiles(&[]), "np.zeros(0)", 0);
    np.near(long.quantiles(&q), "np.quantile(wide(long), q)", 1);
    np.near(long.median_axis(1), "np.median(wide(long), 1)", 1);
    np.fails(x.quantile(1.5), "np.quantile(x, 1.5)");
    Ok(())
}
for_types!(quantiles: u8, f16, f32, f64);

#[test]
fn quantiles_at_the_limits() -> Result<()> {
    let (inf, max) = (f64::INFINITY, f64::MAX);
    let pairs = [[inf, inf], [1.0, inf], [-inf, inf], [max, max], [-max, max], [f64::NAN, 1.0]];
    let pairs = RocArray::from(pairs.as_flattened()).reshape([INFER, 2])?;
    let np = numpy!(pairs);
    // NumPy subtracts or adds the neighbours, and so gives NaN or overflows for most of these.
    np.run("inf, nan, big = np.inf, np.nan, np.finfo(float).max");
    let expected = "np.array([[inf, 1, -inf, big, -big, nan], [inf, inf, nan, big, 0, nan]])";
    np.equal(pairs.quantiles_axis(1, &[0.0, 0.5]), expected);
    let long = np.array::<f64>("np.repeat(pairs, 3000, 1)");
    np.equal(long.quantiles_axis(1, &[0.0, 0.5]), expected);
    Ok(())
}

fn sets<T: Sample + Ordered>() -> Result<()> {
    let mut inputs = Inputs::new(9);
    let (x, set) = (inputs.extreme::<T>([9, 30]), inputs.extreme::<T>([4, 10]));
    let np = numpy!(x, set);
    np.run("values, indices, inverse, counts = np.unique(x, True, True, True)");
    np.equal(x.unique(), "values");
    np.equal(x.unique_counts(), "values, counts");
    np.equal(scattered(&x).view().unique_inverse(), "values, inverse");
    for (part, name) in [(x.view(), "x"), (x.slice(s![..0])?, "x[:0]")] {
        let all = part.unique_all()?;
        let code = format!("np.unique({name}, True, True, True)");
        np.equal((all.values, all.indices, all.inverse, all.counts), &code);
        np.exact(part.isin(&set), &format!("np.isin({name}, set)"));
        np.exact(set.isin(&part), &format!("np.isin(set, {name})"));
        np.exact(part.nonzero(), &format!("np.flatnonzero({name})"));
        np.exact(part.nonzero_by_axis(), &format!("np.nonzero({name})"));
    }
    np.exact(x.view().reshape([9, 5, 6])?.nonzero_by_axis(), "np.nonzero(x.reshape(9, 5, 6))");
    np.fails(x.at(s![0, 0]).nonzero_by_axis(), "np.nonzero(x[0, 0])");
    np.exact(x.unique()?.searchsorted(&set), "np.searchsorted(values, set)");
    np.exact(x.unique()?.searchsorted_right(&set), "np.searchsorted(values, set, 'right')");
    Ok(())
}
for_types!(sets: i64, f32);

#[test]
fn histograms() -> Result<()> {
    let mut inputs = Inputs::new(10);
    let (x, n) = (inputs.extreme::<f32>([40, 900]), inputs.ordinary::<i16>([40, 900]));
    let w = inputs.ordinary::<f32>([40, 900]);
    let np = numpy!(x, n, w);
    np.exact(x.histogram(12, -3.0..=3.0), "np.histogram(x, 12, (-3, 3))[0]");
    let code = "np.histogram(x, 12, (-3, 3), weights=wide(w))[0]";
    np.near(x.histogram_weighted(12, -3.0..=3.0, &w), code, 1);
    let code = "np.histogram(x[0], 5, (0, 1), weights=n[0].astype(int))[0]";
    np.exact(x.at(s![0]).histogram_weighted(5, 0.0..=1.0, n.at(s![0])), code);
    np.exact(x.at(s![..0]).histogram_weighted(2, 0.0..=1.0, w.at(s![..0])), "np.zeros(2)");
    // In `f32`, the ones would add nothing.
    let heavy = np.array::<f32>("np.r_[2**24, np.ones(100)]");
    np.exact((&heavy * 0.0).histogram_weighted(1, 0.0..=1.0, &heavy), "np.array([2.0**24 + 100])");
    Ok(())
}

#[test]
fn repeats() -> Result<()> {
    let mut inputs = Inputs::new(11);
    let (x, mut counts) = (inputs.extreme::<f32>([3, 700]), inputs.between::<u8>(700, 0.0..4.0));
    counts.assign_at(s![100..500], 0)?;
    counts.set(600, 255)?;
    let np = numpy!(x, counts);
    np.exact(x.repeat_by(LAST, &counts), "np.repeat(x, counts, -1)");
    np.exact(x.t().repeat_by(0, &counts), "np.repeat(x.T, counts, 0)");
    np.exact(x.repeat_by(0, 2u8), "np.repeat(x, 2, 0)");
    np.exact(x.repeat_by(0, counts.at(s![100..103])), "x[:0]");
    np.exact(x.at(s![..0]).repeat_by(0, counts.at(s![..0])), "x[:0]");
    Ok(())
}

#[test]
fn one_array_of_indices() -> Result<()> {
    let mut inputs = Inputs::new(12);
    let (x, v) = (inputs.whole::<f32>([6, 5]), inputs.whole::<f32>([6, 5]));
    let (i, order) = (inputs.between::<u32>([6, 3], 0.0..5.0), RocArray::from(&[4u32, 0, 5]));
    let np = numpy!(x, v, i, order);
    np.exact(x.gather(&i), "x[i]");
    np.exact(x.gather_axis(LAST, &i), "np.take(x, i, -1)");
    np.exact(x.gather_along(1, &i), "np.take_along_axis(x, i, 1)");
    np.exact(x.gather_along(1, i.at(s![..1])), "np.take_along_axis(x, i[:1], 1)");
    np.exact(x.at(s![..1]).gather_along(1, &i), "np.take_along_axis(x[:1], i, 1)");
    np.exact(x.masked(v.gt(0.0)), "x[v > 0]");
    let mut y = x.clone();
    y.scatter(&order, v.at(s![..3]) * 2.0)?;
    y.scatter_add(i.at(s![.., 0]), &v)?;
    np.equal(y, "x[order] = v[:3] * 2; np.add.at(x, i[:, 0], v); x");
    Ok(())
}

#[test]
fn several_arrays_of_indices() -> Result<()> {
    let mut inputs = Inputs::new(13);
    let (x, z) = (inputs.whole::<f32>([6, 5, 4]), inputs.whole::<c32>([6, 5]));
    let (i, j) = (inputs.between::<i64>([7, 1], 0.0..6.0), inputs.between::<i64>(9, 0.0..4.0));
    let v = inputs.whole::<f32>([7, 9]);
    let np = numpy!(x, z, i, j, v);
    np.exact(x.gather_nd([&i, &j]), "x[i, j]");
    np.exact(scattered(&x).view().gather_nd([&i, &j, &j]), "x[i, j, j]");
    np.exact(z.gather_nd([5i64.into_expr(), &j + 1]), "z[5, j + 1]");
    np.exact(z.gather_nd([2i64, 3]), "z[2, 3]");
    np.exact(z.gather_nd([i.view(), j.slice(s![..0])?]), "z[i, j[:0]]");
    np.exact(x.gather_nd(&x.nonzero_by_axis()?), "x[np.nonzero(x)]");

    let (mut y, mut w) = (x.clone(), z.clone());
    y.scatter_add_nd([&i, &j, &j], &v)?;
    y.scatter_nd([&j, &j], x.at(s![0, 0]))?;
    y.t_mut().scatter_add_nd([&j, &j], 1.0)?;
    np.equal(
        y,
        "y = x.copy(); np.add.at(y, (i, j, j), v); y[j, j] = x[0, 0]; np.add.at(y.T, (j, j), 1); y",
    );
    w.scatter_nd([&i, &j], Complex::new(7.0, 8.0))?;
    np.exact(w, "z[i, j] = 7 + 8j; z");
    Ok(())
}
