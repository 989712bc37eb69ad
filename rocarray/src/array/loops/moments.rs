//! The mean, the variance and the norm, which overflow or underflow only where their result does.
//!
//! Each sums a block in the plain way first. If that sum is near an end of the type's range, the
//! block is summed again, scaled by a power of two. Scaled and plain sums are kept apart until the
//! end, as in Blue's algorithm for the norm. The prelude's `reducers.h` has the same method.

use super::math::{abs, maximum, minimum, through};
use super::reducers::{Fold, in_lanes};
use crate::array::numeric::{Float, cast};
use crate::fusion::Reduction;
use std::marker::PhantomData;

/// A sum can have 2 to this power of terms.
const HEADROOM: i32 = 48;

pub(crate) struct Mean<T>(PhantomData<T>);
pub(crate) struct Variance<T>(PhantomData<T>);
pub(crate) struct Norm<T>(PhantomData<T>);

/// 2 to the power `single` if `T` is `f32`, and to the power `double` if it is `f64`.
#[inline(always)]
fn power<T: Float>(single: i32, double: i32) -> T {
    let exponent = if size_of::<T>() == 8 { double } else { single };
    T::of_f64(f64::from_bits(((1023 + exponent) as u64) << 52))
}

/// Whether `2^HEADROOM` terms as large as `x` add up without overflow. False for NaN.
#[inline(always)]
fn has_headroom<T: Float>(x: T) -> bool {
    abs(x) < power(128 - HEADROOM, 1024 - HEADROOM)
}

#[inline(always)]
fn greatest<T: Float>() -> T {
    T::of_f64(if size_of::<T>() == 8 { f64::MAX } else { f32::MAX as f64 })
}

#[inline(always)]
fn is_finite<T: Float>(x: T) -> bool {
    abs(x) <= greatest()
}

#[inline(always)]
fn zero<T: Float>() -> T {
    T::of_f32(0.0)
}

#[inline(always)]
fn square<T: Float>(x: T) -> T {
    T::times(x, x)
}

#[inline(always)]
fn ratio<T: Float>(x: T, y: T) -> T {
    T::quotient(x, y).unwrap_or(x)
}

/// A term of a large sum.
#[inline(always)]
fn shrunk<T: Float>(x: T) -> T {
    T::times(x, power(-HEADROOM, -HEADROOM))
}

/// A factor of a term of a large sum, where the term has two.
#[inline(always)]
fn half_shrunk<T: Float>(x: T) -> T {
    T::times(x, power(-HEADROOM / 2, -HEADROOM / 2))
}

/// A plain sum and a large one, together over `count`.
#[inline(always)]
fn average<T: Float>(plain: T, large: T, count: T) -> T {
    let (sum, scale) = match large == zero() {
        true => (plain, power(0, 0)),
        false => (T::plus(large, shrunk(plain)), power(HEADROOM, HEADROOM)),
    };
    T::times(ratio(sum, count), scale)
}

/// The plain sum and the large one.
impl<T: Float> Fold for Mean<T> {
    type In = T;
    type Acc = [T; 2];
    type Out = T;
    const REDUCTION: Reduction = Reduction::Mean;
    const PLANES: usize = 2;

    #[inline(always)]
    fn lift(x: T, _: usize) -> [T; 2] {
        let (plain, large) = if has_headroom(x) { (x, zero()) } else { (zero(), x) };
        [plain, shrunk(large)]
    }

    #[inline(always)]
    fn combine(x: [T; 2], y: [T; 2]) -> [T; 2] {
        [T::plus(x[0], y[0]), T::plus(x[1], y[1])]
    }

    #[inline(always)]
    fn finish([plain, large]: [T; 2], count: usize) -> T {
        let mean = average(plain, large, cast(count));
        // Rounding can carry the mean of finite values just past the greatest one.
        let finite = minimum(maximum(mean, T::negated(greatest())), greatest());
        if is_finite(large) { finite } else { mean }
    }

    #[inline(always)]
    fn fold(xs: &[T], _: usize) -> [T; 2] {
        let sum = in_lanes(xs, |x| x, T::plus);
        if has_headroom(sum) { [sum, zero()] } else { [zero(), in_lanes(xs, shrunk, T::plus)] }
    }
}

/// The count, the mean, and the plain and the large sum of squared distances from it.
///
/// Where the mean overflows, so does the variance. Any finite value then stands in for the mean, so
/// that the result is infinite. It is NaN only if an element is not finite.
impl<T: Float> Fold for Variance<T> {
    type In = T;
    type Acc = [T; 4];
    type Out = T;
    const REDUCTION: Reduction = Reduction::Variance;
    const PLANES: usize = 4;

    #[inline(always)]
    fn lift(x: T, _: usize) -> [T; 4] {
        [power(0, 0), x, zero(), T::minus(x, x)]
    }

    /// The update of Chan, Golub and LeVeque.
    #[inline(always)]
    fn combine([m, x, p, large_p]: [T; 4], [n, y, q, large_q]: [T; 4]) -> [T; 4] {
        let (count, gap) = (T::plus(m, n), T::minus(y, x));
        let shift = T::times(gap, ratio(n, count));
        let (mean, weighted) = (T::plus(x, shift), T::times(shift, m));
        let term = T::times(weighted, gap);
        let (term, large_gap) = if has_headroom(term) { (term, zero()) } else { (zero(), gap) };
        let large_term = T::times(half_shrunk(weighted), half_shrunk(large_gap));
        [
            count,
            if is_finite(mean) { mean } else { x },
            T::plus(T::plus(p, q), term),
            T::plus(T::plus(large_p, large_q), large_term),
        ]
    }

    #[inline(always)]
    fn finish([count, _, plain, large]: [T; 4], _: usize) -> T {
        average(plain, large, count)
    }

    #[inline(always)]
    fn fold(xs: &[T], _: usize) -> [T; 4] {
        // Counted from one of them, equal elements have exactly their own value as their mean.
        let (count, first) = (cast(xs.len()), xs[0]);
        let mean = T::plus(first, ratio(in_lanes(xs, |x| T::minus(x, first), T::plus), count));
        let squares = in_lanes(xs, |x| square(T::minus(x, mean)), T::plus);
        if has_headroom(squares) {
            return [count, mean, squares, zero()];
        }
        let mean = if is_finite(mean) { mean } else { first };
        let term = |x| T::plus(square(half_shrunk(T::minus(x, mean))), T::minus(x, x));
        [count, mean, zero(), in_lanes(xs, term, T::plus)]
    }
}

impl<T: Float> Norm<T> {
    /// The factor for elements whose squares are too small.
    #[inline(always)]
    fn up() -> T {
        power(88, 600)
    }

    /// The factor for elements whose squares are too large.
    #[inline(always)]
    fn down() -> T {
        power(-88, -600)
    }
}

/// The small, the plain and the large sum of squares.
impl<T: Float> Fold for Norm<T> {
    type In = T;
    type Acc = [T; 3];
    type Out = T;
    const REDUCTION: Reduction = Reduction::Norm;
    const PLANES: usize = 3;

    #[inline(always)]
    fn lift(x: T, _: usize) -> [T; 3] {
        // With no branch and no underflow, both of which are slow in a vectorised loop.
        let (is_small, is_plain) = (abs(x) < power(-46, -450), abs(x) < power(40, 488));
        let factor = if is_plain { power(0, 0) } else { Self::down() };
        let term = square(T::times(x, if is_small { Self::up() } else { factor }));
        let only_if = |belongs| if belongs { term } else { zero() };
        [only_if(is_small), only_if(is_plain & !is_small), only_if(!is_plain)]
    }

    #[inline(always)]
    fn combine(x: [T; 3], y: [T; 3]) -> [T; 3] {
        [T::plus(x[0], y[0]), T::plus(x[1], y[1]), T::plus(x[2], y[2])]
    }

    #[inline(always)]
    fn finish([small, plain, large]: [T; 3], _: usize) -> T {
        let (high, low, scale) = match (large == zero(), plain == zero()) {
            (false, _) => (large, plain, Self::up()),
            (true, false) => (plain, small, power(0, 0)),
            (true, true) => (small, zero(), Self::down()),
        };
        let sum = T::plus(high, T::times(T::times(low, Self::down()), Self::down()));
        T::times(through!(T, f32::sqrt, f64::sqrt, sum), scale)
    }

    #[inline(always)]
    fn fold(xs: &[T], _: usize) -> [T; 3] {
        let plain = in_lanes(xs, square, T::plus);
        let scaled = |factor| in_lanes(xs, |x| square(T::times(x, factor)), T::plus);
        match (plain < power(-92, -900), has_headroom(plain)) {
            (true, _) => [scaled(Self::up()), zero(), zero()],
            (false, true) => [zero(), plain, zero()],
            (false, false) => [zero(), zero(), scaled(Self::down())],
        }
    }
}
