//! Complex division that overflows and underflows only where its result does. The prelude's `numerics.h` has
//! the same method.

use super::blocks::vectorised;
use crate::Complex;
use crate::runtime::FaultSink;
use num_traits::{AsPrimitive, Float};

/// The schoolbook formula, and then a second look at any operands that it is not safe for.
///
/// # Safety
/// That of a [`BlockFn`](crate::fusion::BlockFn) of two `Complex<P>`s.
pub(crate) unsafe fn divide<P>(
    inputs: &[*const u8],
    out: *mut u8,
    len: usize,
    _: u64,
    _: &FaultSink,
) where
    P: Float + AsPrimitive<f64>,
    f64: AsPrimitive<P>,
{
    let [xs, ys] = [inputs[0], inputs[1]].map(<*const u8>::cast::<Complex<P>>);
    let out = out.cast::<Complex<P>>();
    vectorised(
        #[inline(always)]
        move || {
            let mut all_moderate = true;
            for i in 0..len {
                // SAFETY: the caller passes `len` elements in each.
                let (x, y) = unsafe { (*xs.add(i), *ys.add(i)) };
                all_moderate &= are_moderate(x, y);
                // SAFETY: as above.
                unsafe { *out.add(i) = x / y };
            }
            for i in 0..if all_moderate { 0 } else { len } {
                // SAFETY: as above. The output overlaps no input, so the operands are as they were.
                let (x, y) = unsafe { (*xs.add(i), *ys.add(i)) };
                if !are_moderate(x, y) {
                    let [x, y] = [x, y].map(|z| Complex::<f64>::new(z.re.as_(), z.im.as_()));
                    let z = extreme_quotient(x, y);
                    // SAFETY: as above.
                    unsafe { *out.add(i) = Complex::new(z.re.as_(), z.im.as_()) };
                }
            }
        },
    );
}

/// Whether `y` is not zero, and no product of two parts can overflow or lose digits.
#[inline(always)]
fn are_moderate<P: Float + 'static>(x: Complex<P>, y: Complex<P>) -> bool
where
    f64: AsPrimitive<P>,
{
    let high: P = if size_of::<P>() == 8 { 1e140 } else { 1e15 }.as_();
    let fits = |part: P| (part.abs() < high) & ((part.abs() > high.recip()) | part.is_zero());
    fits(x.re) & fits(x.im) & fits(y.re) & fits(y.im) & !(y.re.is_zero() & y.im.is_zero())
}

/// The number `self.0 * 2^self.1`.
#[derive(Clone, Copy)]
struct Wide(f64, i32);

impl Wide {
    /// Below every exponent of a product, so that a zero never sets the scale of a sum.
    const OF_ZERO: i32 = -10_000;

    fn of(x: f64) -> Self {
        let (fraction, exponent) = libm::frexp(x);
        Self(fraction, if x == 0.0 { Self::OF_ZERO } else { exponent })
    }

    /// `a * b + c * d`.
    fn products(a: Self, b: Self, c: Self, d: Self) -> Self {
        let (first, second) = (a.1 + b.1, c.1 + d.1);
        let top = first.max(second);
        Self(libm::ldexp(a.0 * b.0, first - top) + libm::ldexp(c.0 * d.0, second - top), top)
    }
}

/// The schoolbook formula, with each exponent kept apart. As in C, a division by zero gives an
/// infinity, and a finite number over an infinity gives zero.
fn extreme_quotient(x: Complex<f64>, y: Complex<f64>) -> Complex<f64> {
    if y.re == 0.0 && y.im == 0.0 {
        return x * f64::INFINITY;
    }
    let is_infinite = y.re.is_infinite() || y.im.is_infinite();
    let direction = |part: f64| f64::from(part.is_infinite()).copysign(part);
    let y = if is_infinite { Complex::new(direction(y.re), direction(y.im)) } else { y };
    let [a, minus_a, b, c, d] = [x.re, -x.re, x.im, y.re, y.im].map(Wide::of);
    let square = Wide::products(c, c, d, d);
    let part = |top: Wide| match is_infinite {
        true => top.0 * 0.0,
        false => libm::ldexp(top.0 / square.0, top.1 - square.1),
    };
    Complex::new(part(Wide::products(a, c, b, d)), part(Wide::products(b, c, minus_a, d)))
}
