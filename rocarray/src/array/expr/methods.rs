//! The element-wise methods.

use super::op::Op;
use super::{Expr, Old, Operand};
use crate::array::cpu::forms;
use crate::array::cpu::loops::elementwise;
use crate::array::cpu::math::{self, through};
use crate::array::numeric::{Float, Number, Numeric, Ordered};
use crate::array::rounding::odd_mul_add;
use crate::array::{ArrayView, ArrayViewMut, RocArray};
use crate::base::operation::Operation;
use crate::{Complex, Element, RocFn};
use rocarray_macros::operations;

/// Defines a method of float arrays from the table's columns `math_method` and `cpu`.
macro_rules! math_methods {
    ($(
        $variant:ident $name:ident ($doc:literal $(, $other:ident)*) ($single:expr, $double:expr)
    )*) => {$(
        #[doc = $doc]
        fn $name(self $(, $other: impl Operand<'a, T>)*) -> Expr<'a, T>
        where
            T: Float,
        {
            let op = elementwise!(Operation::$variant, |x: T $(, $other: T)*| -> T {
                through!(T, $single, $double, x $(, $other)*)
            });
            Expr::apply(op, &[&self.into_expr().graph $(, &$other.into_expr().graph)*])
        }
    )*};
}

/// Defines a method from the table's column `array_method`, with the signature in `element`.
macro_rules! array_methods {
    ($(
        $variant:ident $name:ident ($doc:literal)
        ([T: $($bound:tt)*] ($x:ident: T $(, $other:ident: $t:ty)*) -> $out:ty $body:block)
    )*) => {$(
        #[doc = $doc]
        #[allow(clippy::wrong_self_convention, reason = "`Self` is a reference")]
        fn $name(self $(, $other: impl Operand<'a, $t>)*) -> Expr<'a, $out>
        where
            T: $($bound)*,
        {
            let op = forms::$name::<T>();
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
            let operands = [&self.into_expr().graph $(, &$other.into_expr().graph)*];
            Expr::apply(Op::of_user(function.erased, operands.len() as u8), &operands)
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

    operations!(array_methods, array_method, element);

    /// `self.maximum(low).minimum(high)`.
    fn clamp(self, low: impl Operand<'a, T>, high: impl Operand<'a, T>) -> Expr<'a, T>
    where
        T: Ordered,
    {
        self.maximum(low).minimum(high)
    }

    operations!(math_methods, math_method, cpu);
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
        Expr::apply(forms::im::<P>(), &[&self.into_expr().graph])
    }

    /// The conjugate of each element.
    fn conj(self) -> Expr<'a, Complex<P>> {
        Expr::apply(forms::conj::<P>(), &[&self.into_expr().graph])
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
    let op = forms::select::<T>();
    let (then, otherwise) = (then.into_expr(), otherwise.into_expr());
    Expr::apply(op, &[&condition.into_expr().graph, &then.graph, &otherwise.graph])
}
