//! The element-wise methods.

use super::op::Op;
use super::{Expr, Old, Operand};
use crate::array::cpu::loops::elementwise;
use crate::array::cpu::math::{self, through};
use crate::array::numeric::{Float, Number, Numeric, Ordered, cast};
use crate::array::rounding::odd_mul_add;
use crate::array::{ArrayView, ArrayViewMut, RocArray};
use crate::{Complex, Element, RocFn};

macro_rules! comparisons {
    ($($name:ident $sign:tt $bound:ident;)*) => {$(
        #[doc = concat!("`self ", stringify!($sign), " other` for each element.")]
        fn $name(self, other: impl Operand<'a, T>) -> Expr<'a, bool>
        where
            T: $bound,
        {
            let op = elementwise!(stringify!($name), |x: T, y: T| -> bool { x $sign y });
            Expr::apply(op, &[&self.into_expr().graph, &other.into_expr().graph])
        }
    )*};
}

/// Methods of floats, with the functions that compute them in `f32` and in `f64` on the CPU.
macro_rules! functions {
    (@std $($name:ident($($other:ident)*))*) => {
        functions!($(
            #[doc = concat!("[`f32::", stringify!($name), "`] of each element.")]
            $name($($other)*) f32::$name, f64::$name;
        )*);
    };
    ($($(#[$doc:meta])* $name:ident($($other:ident)*) $single:expr, $double:expr;)*) => {$(
        $(#[$doc])*
        fn $name(self $(, $other: impl Operand<'a, T>)*) -> Expr<'a, T>
        where
            T: Float,
        {
            let op = elementwise!(stringify!($name), |x: T $(, $other: T)*| -> T {
                through!(T, $single, $double, x $(, $other)*)
            });
            Expr::apply(op, &[&self.into_expr().graph $(, &$other.into_expr().graph)*])
        }
    )*};
}

macro_rules! zips {
    ($($(#[$doc:meta])* $name:ident($($other:ident: $t:ident),*);)*) => {$(
        $(#[$doc])*
        fn $name<$($t: Element,)* Out: Element>(
            self,
            $($other: impl Operand<'a, $t>,)*
            function: RocFn<(T, $($t,)*), Out>,
        ) -> Expr<'a, Out> {
            let op = Op::user(stringify!($name), function.erased);
            Expr::apply(op, &[&self.into_expr().graph $(, &$other.into_expr().graph)*])
        }
    )*};
}

macro_rules! predicates {
    ($($name:ident)*) => {$(
        #[doc = concat!("[`f32::", stringify!($name), "`] of each element.")]
        #[allow(clippy::wrong_self_convention, reason = "`Self` is a reference")]
        fn $name(self) -> Expr<'a, bool>
        where
            T: Float,
        {
            let op = elementwise!(stringify!($name), |x: T| -> bool { cast::<T, f64>(x).$name() });
            Expr::apply(op, &[&self.into_expr().graph])
        }
    )*};
}

/// The element-wise methods of arrays, views and expressions. Each gives a lazy [`Expr`], and
/// broadcasts its operands by NumPy's rules.
///
/// ```
/// # use rocarray::prelude::*;
/// let x = RocArray::from(&[-4.0f32, 0.0, 9.0]);
/// assert_eq!(x.abs().sqrt().cast::<u8>().to_vec()?, [2, 0, 3]);
/// assert_eq!((x.ge(0.0) & x.lt(5.0)).to_vec()?, [false, true, false]);
/// assert_eq!(x.clamp(-1.0, 1.0).powi(3).to_vec()?, [-1.0, 0.0, 1.0]);
/// # Ok::<(), rocarray::Error>(())
/// ```
pub trait ArrayOps<'a, T: Element>: Operand<'a, T> + Sized {
    /// Converts each element as `as` does, with one rounding. Whatever is not zero becomes `true`,
    /// and a complex number that becomes real loses its imaginary part.
    fn cast<U: Numeric>(self) -> Expr<'a, U>
    where
        T: Numeric,
    {
        self.into_expr().convert()
    }

    zips! {
        /// Your own function of each element. It becomes part of the expression's kernel.
        ///
        /// ```
        /// # use rocarray::prelude::*;
        /// let x = RocArray::from(&[6u32, 7]);
        /// let next = x.map(roc_fn!(|n: u32| if n % 2 == 0 { n / 2 } else { 3 * n + 1 }));
        /// assert_eq!(next.sum()?, 25);
        /// # Ok::<(), rocarray::Error>(())
        /// ```
        map();
        /// Your own function of each pair of elements. A function captures nothing, so this is also
        /// how it takes a scalar.
        ///
        /// ```
        /// # use rocarray::prelude::*;
        /// let leaky = roc_fn!(|x: f32, slope: f32| if x < 0.0 { x * slope } else { x });
        /// assert_eq!(RocArray::from(&[-4.0, 4.0]).zip(0.25, leaky).to_vec()?, [-1.0, 4.0]);
        /// # Ok::<(), rocarray::Error>(())
        /// ```
        zip(second: B);
        /// Like [`zip`](Self::zip), with three operands.
        zip3(second: B, third: C);
        /// Like [`zip`](Self::zip), with four operands.
        zip4(second: B, third: C, fourth: D);
    }

    comparisons! {
        eq == Numeric; ne != Numeric; lt < Ordered; le <= Ordered; gt > Ordered; ge >= Ordered;
    }

    /// The smaller of each pair of elements, or NaN if either is.
    fn minimum(self, other: impl Operand<'a, T>) -> Expr<'a, T>
    where
        T: Ordered,
    {
        let op = elementwise!("minimum", |x: T, y: T| -> T { math::minimum(x, y) });
        Expr::apply(op, &[&self.into_expr().graph, &other.into_expr().graph])
    }

    /// The larger of each pair of elements, or NaN if either is.
    fn maximum(self, other: impl Operand<'a, T>) -> Expr<'a, T>
    where
        T: Ordered,
    {
        let op = elementwise!("maximum", |x: T, y: T| -> T { math::maximum(x, y) });
        Expr::apply(op, &[&self.into_expr().graph, &other.into_expr().graph])
    }

    /// `self.maximum(low).minimum(high)`.
    fn clamp(self, low: impl Operand<'a, T>, high: impl Operand<'a, T>) -> Expr<'a, T>
    where
        T: Ordered,
    {
        self.maximum(low).minimum(high)
    }

    /// The magnitude of each element. The least signed integer stays as it is.
    fn abs(self) -> Expr<'a, T>
    where
        T: Number + Ordered,
    {
        Expr::apply(elementwise!("abs", |x: T| -> T { math::abs(x) }), &[&self.into_expr().graph])
    }

    functions!(@std
        sqrt() cbrt() recip() signum() floor() ceil() round() round_ties_even() trunc() fract()
        exp2() exp_m1() ln() ln_1p() log2() log10() sin() cos() tan() asin() acos() atan()
        sinh() cosh() tanh()
        powf(exponent) atan2(other) hypot(other) copysign(sign));

    functions! {
        /// [`f32::exp`] of each element.
        exp() math::exp, f64::exp;
        /// The error function of each element.
        erf() libm::erff, libm::erf;
        /// The inverse hyperbolic sine of each element.
        asinh() libm::asinhf, libm::asinh;
        /// The inverse hyperbolic cosine of each element, which is NaN below 1.
        acosh() |x| libm::acoshf(math::at_least_one(x)), |x| libm::acosh(math::at_least_one(x));
        /// The inverse hyperbolic tangent of each element.
        atanh() libm::atanhf, libm::atanh;
        /// `self * factor + addend` for each element, rounded once.
        mul_add(factor addend)
            if size_of::<T>() == 2 { odd_mul_add } else { f32::mul_add }, f64::mul_add;
    }

    predicates!(is_nan is_finite is_infinite);

    /// Each element to an integer power.
    fn powi(self, exponent: impl Operand<'a, i32>) -> Expr<'a, T>
    where
        T: Float,
    {
        let op = elementwise!("powi", |x: T, n: i32| -> T { math::powi(x, n) });
        Expr::apply(op, &[&self.into_expr().graph, &exponent.into_expr().graph])
    }
}

impl<'a, T: Element> ArrayOps<'a, T> for &'a RocArray<T> {}
impl<'a, T: Element> ArrayOps<'a, T> for &'a ArrayViewMut<'_, T> {}
impl<'a, T: Element> ArrayOps<'a, T> for &ArrayView<'a, T> {}
impl<'a, T: Element> ArrayOps<'a, T> for &Old<'a, T> {}
impl<'a, T: Element> ArrayOps<'a, T> for &Expr<'a, T> {}

/// The element-wise methods of complex arrays, views and expressions.
///
/// ```
/// # use rocarray::{prelude::*, Complex};
/// let z = RocArray::from(&[Complex::new(3.0f32, 4.0)]);
/// assert_eq!((z.re() + z.conj().im()).to_vec()?, [-1.0]);
/// assert_eq!(z.norm_sqr().to_vec()?, [25.0]);
/// # Ok::<(), rocarray::Error>(())
/// ```
pub trait ComplexOps<'a, P: Float>: ArrayOps<'a, Complex<P>>
where
    Complex<P>: Number,
{
    /// The real part of each element.
    fn re(self) -> Expr<'a, P> {
        self.cast()
    }

    /// The imaginary part of each element.
    fn im(self) -> Expr<'a, P> {
        Expr::apply(elementwise!("im", |z: Complex<P>| -> P { z.im }), &[&self.into_expr().graph])
    }

    /// The conjugate of each element.
    fn conj(self) -> Expr<'a, Complex<P>> {
        let op = elementwise!("conj", |z: Complex<P>| -> Complex<P> {
            Complex::new(z.re, P::negated(z.im))
        });
        Expr::apply(op, &[&self.into_expr().graph])
    }

    /// The squared magnitude of each element.
    fn norm_sqr(self) -> Expr<'a, P> {
        let z = self.into_expr();
        let (re, im) = (z.re(), z.im());
        &re * &re + &im * &im
    }
}

impl<'a, P: Float, A: ArrayOps<'a, Complex<P>>> ComplexOps<'a, P> for A where Complex<P>: Number {}

/// `then` where `condition` holds, and `otherwise` elsewhere. Both are computed everywhere, as the
/// arguments of any function are, so this does not guard an integer division.
///
/// ```
/// # use rocarray::prelude::*;
/// let x = RocArray::from(&[-2i32, 0, 4]);
/// assert_eq!((12 / select(x.ne(0), &x, 1)).to_vec()?, [-6, 12, 3]);
/// # Ok::<(), rocarray::Error>(())
/// ```
pub fn select<'a, T: Element>(
    condition: impl Operand<'a, bool>,
    then: impl Operand<'a, T>,
    otherwise: impl Operand<'a, T>,
) -> Expr<'a, T> {
    let op = elementwise!("select", |first: bool, x: T, y: T| -> T { if first { x } else { y } });
    let (then, otherwise) = (then.into_expr(), otherwise.into_expr());
    Expr::apply(op, &[&condition.into_expr().graph, &then.graph, &otherwise.graph])
}
