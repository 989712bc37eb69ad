//! The element-wise functions.

use crate::harness::*;
use rocarray::prelude::*;
use rocarray::{
    Bitwise, DeviceFloat, Float, Floating, Integer, Measurable, Number, Ordered, Result,
};

/// Every extreme value, then ordinary ones, then some near zero.
fn points<T: Sample>() -> Result<RocArray<T>> {
    let mut inputs = Inputs::new(1);
    let parts = [specials::<T>(), inputs.ordinary(200), inputs.between(50, -1e-3..1e-3)];
    RocArray::concatenate(0, &parts)
}

/// A column and a row, which broadcast to every pair of extreme values, and to ordinary pairs.
fn pairs<T: Sample>() -> Result<(RocArray<T>, RocArray<T>)> {
    let mut inputs = Inputs::new(2);
    let mut side =
        || RocArray::concatenate(0, &[inputs.extreme::<T>(30), inputs.whole(8), specials()]);
    let (x, y) = (side()?, side()?);
    let len = x.len().min(80);
    Ok((x.at(s![..len]).reshape([INFER, 1]).eval()?, y.at(s![..len]).eval()?))
}

/// Checks methods of `$x` against the functions of Python that are named beside them.
macro_rules! functions {
    ($np:ident, $x:ident, $ulps:literal: $($method:ident $function:literal),*) => {
        $($np.ulps($x.$method(), concat!($function, "(wide(x))"), $ulps);)*
    };
}

/// C leaves the signs open where a complex result stems from NaN, or from the sine of an infinity.
const FREE_SIGNS: &str = "
if np.iscomplexobj(x):
    free = np.isnan(want) | np.isnan(x) | ~np.isfinite(x.imag) & (want == 0)
    for part, own in (want.real, ours.real), (want.imag, ours.imag):
        part[free] = np.copysign(part, own)[free]
want";

fn elementary_functions<T: Sample + Floating>() -> Result<()> {
    let x = points::<T>()?;
    let np = numpy!(x);
    functions!(np, x, 6: sqrt "np.sqrt", ln "np.log", log2 "np.log2", log10 "np.log10", tan "np.tan",
        acos "np.acos", tanh "np.tanh", asinh "np.asinh",
        acosh "np.acosh", atanh "np.atanh");
    let with_free_signs = [
        (x.exp(), "np.exp"),
        (x.sin(), "np.sin"),
        (x.cos(), "np.cos"),
        (x.sinh(), "np.sinh"),
        (x.cosh(), "np.cosh"),
        (x.asin(), "np.asin"),
        (x.atan(), "np.atan"),
    ];
    for (ours, function) in with_free_signs {
        let ours = ours.eval()?;
        bind!(np, ours);
        np.ulps(&ours, &format!("want = {function}(wide(x))\n{FREE_SIGNS}"), 6);
    }
    np.exact(x.round_ties_even(), "np.round(x)");
    np.exact(
        (x.is_nan(), x.is_infinite(), x.is_finite()),
        "np.isnan(x), np.isinf(x), np.isfinite(x)",
    );
    Ok(())
}
for_types!(elementary_functions: f32, f64, c32, c64);

fn real_functions<T: Sample + Float>() -> Result<()> {
    let x = points::<T>()?;
    let np = numpy!(x);
    functions!(np, x, 4: exp2 "np.exp2", exp_m1 "np.expm1", ln_1p "np.log1p", cbrt "np.cbrt",
        recip "np.reciprocal", rsqrt "1 / np.sqrt", erf "scipy.special.erf", to_degrees "np.degrees",
        to_radians "np.radians");
    functions!(np, x, 0: floor "np.floor", ceil "np.ceil", trunc "np.trunc", abs "np.abs");
    np.equal(x.sign(), "np.sign(x)");
    np.exact(x.is_sign_negative(), "np.signbit(x)");
    np.ulps(x.powi(2), "np.square(wide(x))", 1);
    let x = Inputs::new(3).between::<T>(200, 0.01..8.0);
    bind!(np, x);
    // SciPy's `erfc` is itself dozens of units off.
    functions!(np, x, 16: erfc "import math; np.vectorize(math.erfc)", gamma "scipy.special.gamma");
    np.near(x.ln_gamma(), "scipy.special.gammaln(wide(x))", 4);
    Ok(())
}
for_types!(real_functions: f16, f32, f64);

fn functions_of_two_floats<T: Sample + Float>() -> Result<()> {
    let (x, y) = pairs::<T>()?;
    let np = numpy!(x, y);
    np.run("a, b = wide(x), wide(y)");
    np.ulps(x.atan2(&y), "np.atan2(a, b)", 6);
    np.ulps(x.hypot(&y), "np.hypot(a, b)", 4);
    np.ulps(x.powf(&y), "np.pow(a, b)", 8);
    np.exact(x.copysign(&y), "np.copysign(x, y)");
    np.exact(&x / &y, "np.divide(x, y)");
    np.exact(x.rem_floor(&y), "np.remainder(x, y)");
    np.exact(x.div_floor(&y), "np.floor_divide(x, y)");
    np.within(x.ln_add_exp(&y), "np.logaddexp(a, b)", "4 * eps * (abs(want) + 1)");
    let own = if size_of::<T>() == 2 { "np.float16" } else { "x.dtype" };
    np.equal(x.next_after(&y), &format!("wide(np.nextafter(x.astype({own}), y.astype({own})))"));
    np.exact(x.is_close(&y, 0.25, 0.125), "np.isclose(x, y, 0.25, 0.125)");
    Ok(())
}
for_types!(functions_of_two_floats: f16, f32, f64);

fn arithmetic_and_order<T: Sample + Number + Ordered>() -> Result<()> {
    let (x, y) = pairs::<T>()?;
    let np = numpy!(x, y);
    let results = Expr::stack(0, (&x + &y, &x - &y, &x * &y, (-&x).broadcast([y.len(); 2])));
    np.exact(results, "np.stack([np.add(x, y), np.subtract(x, y), np.multiply(x, y), np.broadcast_to(np.negative(x), (len(y),) * 2)])");
    let tests = Expr::stack(0, (x.eq(&y), x.ne(&y), x.lt(&y), x.le(&y), x.gt(&y), x.ge(&y)));
    np.exact(tests, "np.stack([np.equal(x, y), np.not_equal(x, y), np.less(x, y), np.less_equal(x, y), np.greater(x, y), np.greater_equal(x, y)])");
    let picks = Expr::stack(
        0,
        (x.minimum(&y), x.maximum(&y), x.clamp(&y, y.abs()), select(x.lt(&y), &y, &x)),
    );
    np.equal(picks, "np.stack([np.minimum(x, y), np.maximum(x, y), np.clip(x, y, np.abs(y)), np.where(x < y, y, x)])");
    np.equal(
        Expr::stack(0, (&x, x.sign(), x.re(), x.im(), x.conj())),
        "np.stack([np.positive(x), np.sign(x), np.real(x), np.imag(x), np.conj(x)])",
    );
    Ok(())
}
for_types!(arithmetic_and_order: i8, u32, i64, f32);

fn integer_division<T: Sample + Integer>() -> Result<()> {
    let (x, y) = pairs::<T>()?;
    let np = numpy!(x, y);
    // These divisors are faults.
    let y = np.array::<T>("y = y[(y != 0) & (y != -1)]; y");
    np.exact(x.div_floor(&y), "np.floor_divide(x, y)");
    np.exact(x.rem_floor(&y), "np.remainder(x, y)");
    let n = RocArray::arange(0u32, 70, 1)?;
    np.exact(x.pow(&n), "np.pow(x, np.arange(70).astype(x.dtype))");
    let by = np.array::<T>("by = np.arange(8 * x.itemsize).astype(x.dtype); by");
    np.exact(
        Expr::stack(0, (&x << &by, &x >> &by)),
        "np.stack([np.bitwise_left_shift(x, by), np.bitwise_right_shift(x, by)])",
    );
    Ok(())
}
for_types!(integer_division: i8, u16, i64);

fn logic<T: Sample + Bitwise>() -> Result<()> {
    let (x, y) = pairs::<T>()?;
    let np = numpy!(x, y);
    let bits = Expr::stack(0, (&x & &y, &x | &y, !(&x ^ &y)));
    np.exact(bits, "np.stack([np.bitwise_and(x, y), np.bitwise_or(x, y), np.bitwise_invert(np.bitwise_xor(x, y))])");
    let (p, q) = (x.cast::<bool>(), y.cast::<bool>());
    let truths = Expr::stack(0, (&p & &q, &p | &q, !(&p ^ &q)));
    np.exact(truths, "np.stack([np.logical_and(x, y), np.logical_or(x, y), np.logical_not(np.logical_xor(x, y))])");
    Ok(())
}
for_types!(logic: bool, i32);

fn parts_of_complex_numbers<P: Sample + DeviceFloat>() -> Result<()>
where
    Complex<P>: Sample + Floating<Part = P> + Measurable<Magnitude = P>,
{
    let x = points::<Complex<P>>()?;
    let np = numpy!(x);
    np.exact((x.re(), x.im(), x.conj()), "np.real(x), np.imag(x), np.conj(x)");
    np.exact(Expr::complex(x.re(), x.im()), "x");
    np.ulps((x.abs(), x.arg()), "np.abs(wide(x)), np.angle(wide(x))", 4);
    // NumPy's modulus overflows or loses digits where both parts are extreme.
    let fair = np.array::<Complex<P>>(
        "fair = x[np.isinf(x) | ~(abs(x) > 1e300) & ~(abs(x) < 1e-300)]; fair",
    );
    np.near(fair.sign(), "np.sign(wide(fair))", 4);

    // NumPy's own formulas for the rest lose digits, or give NaN, at the extremes.
    let mut inputs = Inputs::new(4);
    let (x, w, r) = (
        inputs.ordinary::<Complex<P>>(200),
        inputs.ordinary::<Complex<P>>(200),
        inputs.ordinary::<P>(200),
    );
    let small = inputs.between::<Complex<P>>(200, -1e-6..1e-6);
    let n = inputs.whole::<i32>(200);
    bind!(np, x, w, r, small, n);
    functions!(np, x, 8: exp2 "np.exp2", exp_m1 "scipy.special.expm1", ln_1p "scipy.special.log1p",
        recip "np.reciprocal", sign "np.sign");
    np.ulps(small.exp_m1(), "scipy.special.expm1(wide(small))", 4);
    np.ulps(small.ln_1p(), "scipy.special.log1p(wide(small))", 4);
    np.ulps(
        (x.scale(&r), x.unscale(&r), &x + r.to_complex()),
        "wide(x) * r, wide(x) / r, x + r",
        2,
    );
    np.ulps(x.powi(&n), "wide(x) ** n", 16);
    np.ulps((x.powf(&r), x.powc(&w)), "wide(x) ** r, wide(x) ** w", 64);
    np.exact(x.is_close(&w, 0.5, 0.5), "np.isclose(x, w, 0.5, 0.5)");
    let zero = RocArray::<Complex<P>>::zeros(3)?;
    np.equal(
        zero.powf(&RocArray::from([0.0, 0.5, 2.0].map(P::of))),
        "np.zeros(3, complex) ** [0, 0.5, 2]",
    );
    np.equal(zero.sign(), "np.sign(np.zeros(3, complex))");
    Ok(())
}
for_types!(parts_of_complex_numbers: f32, f64);

#[test]
fn conversions_and_comparisons_of_whole_arrays() -> Result<()> {
    let x = Inputs::new(5).between::<f32>([3, 7], -100.0..100.0);
    let np = numpy!(x);
    np.exact((x.cast::<i8>(), x.cast::<f64>()), "np.astype(x, np.int8), np.astype(x, np.float64)");
    let near = &x * 1.001;
    np.exact(x.all_close(&near, 1e-2, 0.0), "np.allclose(x, x * 1.001, 1e-2, 0)");
    np.exact(x.all_close(&near, 1e-4, 0.0), "np.allclose(x, x * 1.001, 1e-4, 0)");
    np.exact(x.all_equal(scattered(&x).view()), "np.array_equal(x, x)");
    np.exact(x.all_equal(&near), "np.array_equal(x, x * 1.001)");
    np.exact(x.all_equal(x.insert_axis(0)?), "np.array_equal(x, x[None])");
    Ok(())
}
