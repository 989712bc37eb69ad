//! The reductions.

use crate::harness::*;
use rocarray::{Floating, Measurable, Ordered, Result};

fn moments<T: Sample + Measurable>() -> Result<()>
where
    T::Average: Sample,
    <T::Magnitude as Ordered>::Mean: Sample,
{
    let mut inputs = Inputs::new(1);
    let x = inputs.ordinary::<T>([5, 6, 70]);
    let np = numpy!(x);
    let (memory, axes) = (scattered(&x), keepdims([LAST, 0]));
    np.run("a, axes = wide(x), dict(axis=(-1, 0), keepdims=True)");
    np.within(
        memory.view().mean_axis(axes.clone()),
        "np.mean(a, **axes)",
        "8 * eps * abs(a).max()",
    );
    np.near(x.variance_axis(axes.clone()), "np.var(a, **axes)", 8);
    np.near(x.std_axis(-1), "np.std(a, -1)", 8);
    np.near(x.sample_variance_axis(1), "np.var(a, 1, correction=1)", 8);
    np.near(x.sample_std_axis(keepdims(-1)), "np.std(a, -1, correction=1, keepdims=True)", 8);
    np.near(x.norm_axis(LAST - 1), "np.linalg.norm(a, axis=-2)", 8);
    np.exact(x.at(s![..1]).sample_std_axis(0), "np.std(a[:1], 0, correction=1)");
    np.fails(x.std_axis(LAST - 3), "np.std(a, -4)");
    np.fails(x.std_axis([2, LAST]), "np.std(a, (2, -1))");
    Ok(())
}
for_types!(moments: i16, f32, c64);

fn sums_and_truths<T: Sample>() -> Result<()>
where
    T::Sum: Sample,
{
    let x = Inputs::new(2).whole::<T>([9, 4, 11]);
    let np = numpy!(x);
    np.equal(x.sum_axis(keepdims(LAST)), "np.sum(x, -1, keepdims=True)");
    np.equal(x.product_axis(1), "np.prod(x, 1)");
    np.equal(x.at(s![..0]).sum_axis(0), "np.sum(x[:0], 0)");
    np.exact((x.any_axis(1), x.all_axis(1)), "np.any(x, 1), np.all(x, 1)");
    np.exact(x.count_axis([0, LAST]), "np.count_nonzero(x, (0, -1))");
    Ok(())
}
for_types!(sums_and_truths: bool, i8, c32);

fn extremes<T: Sample + Ordered>() -> Result<()> {
    let x = Inputs::new(3).extreme::<T>([60, 6]);
    let np = numpy!(x);
    np.equal(
        (x.min_axis(LAST), x.max_axis(keepdims(1))),
        "np.min(x, -1), np.max(x, 1, keepdims=True)",
    );
    np.exact(
        (x.argmin_axis(LAST), x.argmax_axis(keepdims(1))),
        "np.argmin(x, -1), np.argmax(x, 1, keepdims=True)",
    );
    np.fails(x.at(s![..0]).max_axis(0), "np.max(x[:0], 0)");
    Ok(())
}
for_types!(extremes: u64, f32);

fn whole_arrays_at_the_ends_of_their_range<T: Sample + Floating>() -> Result<()>
where
    T::TotalAverage: Sample,
    <T::Part as Ordered>::TotalMean: Sample,
{
    for size in [1e-30, 1e37] {
        let x = Inputs::new(4).between::<T>(100, size..2.0 * size);
        let np = numpy!(x);
        np.ulps(x.mean(), "np.mean(wide(x))", 8);
        np.ulps(x.norm(), "np.linalg.norm(wide(x))", 8);
    }
    Ok(())
}
for_types!(whole_arrays_at_the_ends_of_their_range: f32, c32);
