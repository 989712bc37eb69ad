//! The methods that build an expression from any operand.

use super::arrange;
use super::lazy::{Expr, Old, Operand};
use super::node::{captured, here};
use crate::array::bytes::words_of;
use crate::array::layout::Layout;
use crate::array::loops::blocks::elementwise;
use crate::array::loops::forms;
use crate::array::loops::math::{self, through};
use crate::array::loops::op::Op;
use crate::array::numeric::{Float, Number, Numeric, Ordered};
use crate::array::owned::RocArray;
use crate::array::rounding::odd_mul_add;
use crate::array::slice::SliceItem;
use crate::array::view::{ArrayView, ArrayViewMut};
use crate::base::operation::Operation;
use crate::fusion::MOST_OPERANDS;
use crate::{Complex, Element, RocFn};
use rocarray_macros::operations;
use smallvec::SmallVec;
use std::mem::MaybeUninit;

/// Defines a method of float arrays from the table's columns `math_method` and `cpu`.
macro_rules! math_methods {
    ($(
        $variant:ident $name:ident ($doc:literal $(, $other:ident)*) ($single:expr, $double:expr)
    )*) => {$(
        #[doc = $doc]
        #[track_caller]
        fn $name(self $(, $other: impl Operand<'a, T>)*) -> Expr<'a, T>
        where
            T: Float,
        {
            let op = elementwise!(Operation::$variant, |x: T $(, $other: T)*| -> T {
                through!(T, $single, $double, x $(, $other)*)
            });
            Expr::apply(op, &[&self.into_expr().built $(, &$other.into_expr().built)*])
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
        #[track_caller]
        fn $name(self $(, $other: impl Operand<'a, $t>)*) -> Expr<'a, $out>
        where
            T: $($bound)*,
        {
            let op = forms::$name::<T>();
            Expr::apply(op, &[&self.into_expr().built $(, &$other.into_expr().built)*])
        }
    )*};
}

macro_rules! zips {
    ($($(#[$doc:meta])* $name:ident($($other:ident: $t:ident),*);)*) => {$(
        $(#[$doc])*
        #[track_caller]
        fn $name<$($t: Element,)* Out: Element>(
            self,
            $($other: impl Operand<'a, $t>,)*
            function: RocFn<(T, $($t,)*), Out>,
        ) -> Expr<'a, Out> {
            let operands = [&self.into_expr().built $(, &$other.into_expr().built)*];
            let captured = captured(&function.captured());
            let operands: SmallVec<[_; MOST_OPERANDS]> = operands.into_iter().chain(&captured).collect();
            match here(Op::of_user(stringify!($name), function.erased)) {
                Ok(op) => Expr::apply(op, &operands),
                Err(error) => Expr::new(Err(error.into())),
            }
        }
    )*};
}

/// The methods of arrays, views and expressions that give a lazy [`Expr`]. The element-wise ones
/// broadcast their operands by NumPy's rules.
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
    /// The elements that [`s!`](crate::s) selects. A bad slice is reported by the call that runs the
    /// expression, so this needs no `?`.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let x = RocArray::from(&[1, 4, 9, 16]);
    /// assert_eq!((x.at(s![1..]) - x.at(s![..-1])).to_vec()?, [3, 5, 7]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn at(self, items: impl AsRef<[SliceItem]>) -> Expr<'a, T> {
        self.into_expr().slice(items)
    }

    /// A diagonal of the last two axes, which become one. A positive `offset` is above the main
    /// diagonal, and one beyond the matrix selects nothing.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let m = RocArray::from(&[1i32, 2, 3, 4, 5, 6]).reshape([2, 3])?;
    /// assert_eq!((m.diagonal(0).sum()?, m.diagonal(1).to_vec()?), (6, vec![2, 6]));
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn diagonal(self, offset: isize) -> Expr<'a, T> {
        Expr::new(arrange::view(&self.into_expr().built, &|layout| layout.diagonal(offset)))
    }

    /// The elements on and above a [`diagonal`](Self::diagonal), and zeros below it.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let m = RocArray::from(&[1, 2, 3, 4]).reshape([2, 2])?;
    /// assert_eq!(m.triu(0).to_vec()?, [1, 2, 0, 4]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn triu(self, offset: isize) -> Expr<'a, T> {
        Expr::new(arrange::band(
            "triu",
            &self.into_expr().built,
            offset,
            isize::MAX,
            &arrange::zero::<T>(&[]),
        ))
    }

    /// The elements on and below a [`diagonal`](Self::diagonal), and zeros above it.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let m = RocArray::from(&[1, 2, 3, 4]).reshape([2, 2])?;
    /// assert_eq!(m.tril(-1).to_vec()?, [0, 0, 3, 0]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn tril(self, offset: isize) -> Expr<'a, T> {
        Expr::new(arrange::band(
            "tril",
            &self.into_expr().built,
            isize::MIN,
            offset,
            &arrange::zero::<T>(&[]),
        ))
    }

    /// Each run of `len` neighbours on `axis`, along a new last axis. `axis` then counts the runs.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let x = RocArray::from(&[1.0f32, 3.0, 5.0, 9.0]);
    /// assert_eq!(x.windows(0, 2).mean_axis(1).to_vec()?, [2.0, 4.0, 7.0]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn windows(self, axis: usize, len: usize) -> Expr<'a, T> {
        let windows = |layout: &Layout| layout.windows(axis, len, size_of::<T>());
        Expr::new(arrange::view(&self.into_expr().built, &windows))
    }

    /// The elements moved `shift` positions on along `axis`. Those that leave one end come in at the
    /// other.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// assert_eq!(RocArray::from(&[1, 2, 3]).roll(0, 1).to_vec()?, [3, 1, 2]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn roll(self, axis: usize, shift: isize) -> Expr<'a, T> {
        Expr::new(arrange::roll(&self.into_expr().built, axis, shift))
    }

    /// The elements with so many positions of `value` before and after them on `axis`.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// assert_eq!(RocArray::from(&[1, 2]).pad(0, 1, 2, 9).to_vec()?, [9, 1, 2, 9, 9]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn pad(self, axis: usize, before: usize, after: usize, value: T) -> Expr<'a, T> {
        Expr::new(arrange::pad(&self.into_expr().built, axis, before, after, words_of(&value)))
    }

    /// Converts each element as `as` does, with one rounding. Whatever is not zero becomes `true`,
    /// and a complex number that becomes real loses its imaginary part.
    #[track_caller]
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
        /// Your own function of each pair of elements.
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
    #[track_caller]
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
    #[track_caller]
    fn re(self) -> Expr<'a, P> {
        self.cast()
    }

    /// The imaginary part of each element.
    #[track_caller]
    fn im(self) -> Expr<'a, P> {
        Expr::apply(forms::im::<P>(), &[&self.into_expr().built])
    }

    /// The conjugate of each element.
    #[track_caller]
    fn conj(self) -> Expr<'a, Complex<P>> {
        Expr::apply(forms::conj::<P>(), &[&self.into_expr().built])
    }

    /// The squared magnitude of each element.
    #[track_caller]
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
#[track_caller]
pub fn select<'a, T: Element>(
    condition: impl Operand<'a, bool>,
    then: impl Operand<'a, T>,
    otherwise: impl Operand<'a, T>,
) -> Expr<'a, T> {
    let op = if T::__IS_CONVERTED {
        // Beyond the ends of a padded operand, a function's results are zeros, which may be no `T`.
        elementwise!(Operation::Select, |first: bool,
                                         x: MaybeUninit<T>,
                                         y: MaybeUninit<T>|
         -> MaybeUninit<T> { if first { x } else { y } })
    } else {
        forms::select::<T>()
    };
    let (then, otherwise) = (then.into_expr(), otherwise.into_expr());
    Expr::apply(op, &[&condition.into_expr().built, &then.built, &otherwise.built])
}
