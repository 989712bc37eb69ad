//! The methods that build an expression from any operand.

mod complex;
mod composed;

pub use complex::ComplexOps;

use super::arrange;
use super::complex::complex_function;
use super::lazy::{Expr, Old, Operand};
use super::node::{captured, here};
use crate::array::bytes::words_of;
use crate::array::complex_functions as functions;
use crate::array::dims::IntoDims;
use crate::array::layout::Layout;
use crate::array::loops::blocks::elementwise;
use crate::array::loops::forms;
use crate::array::loops::math::{self, through};
use crate::array::loops::op::Op;
use crate::array::numeric::{
    Float, Floating, Integer, Measurable, Number, Numeric, Ordered, cast, is_complex,
};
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

/// Defines a method of float and complex arrays from the table's columns `floating_method` and `cpu`.
macro_rules! floating_methods {
    ($($variant:ident $name:ident ($doc:literal) ($single:expr, $double:expr))*) => {$(
        #[doc = $doc]
        /// It takes complex numbers too.
        #[track_caller]
        fn $name(self) -> Expr<'a, T>
        where
            T: Floating,
        {
            let operands = &[&self.into_expr().built];
            if const { is_complex::<T>() } {
                return complex_function!(T, stringify!($name), operands, |z: Complex<P>| -> Complex<P> {
                    let [re, im] = functions::$name(z.re, z.im);
                    Complex::new(re, im)
                });
            }
            let op = elementwise!(Operation::$variant, |x: T| -> T { through!(T, $single, $double, x) });
            Expr::apply(op, operands)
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

    /// The same for one axis, as NumPy's `x[..., 1:]` is for the last.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let m = RocArray::from(&[1, 2, 3, 4, 5, 6]).reshape([2, 3])?;
    /// assert_eq!(m.at_axis(LAST, 1..).to_vec()?, [2, 3, 5, 6]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn at_axis(self, axis: usize, item: impl Into<SliceItem>) -> Expr<'a, T> {
        let item = item.into();
        Expr::new(arrange::view(&self.into_expr().built, &|layout| {
            layout.slice_axis("at_axis", axis, item)
        }))
    }

    /// Each element less the one before it along `axis`, which gets shorter by one.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// assert_eq!(RocArray::from(&[1, 4, 9]).diff(0).to_vec()?, [3, 5]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn diff(self, axis: usize) -> Expr<'a, T>
    where
        T: Number,
    {
        let x = self.into_expr();
        let neighbours = |is_later| move |layout: &Layout| layout.neighbours(axis, is_later);
        Expr::<T>::new(arrange::view(&x.built, &neighbours(true)))
            - Expr::<T>::new(arrange::view(&x.built, &neighbours(false)))
    }

    /// Each element `count` times in a row along `axis`.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// assert_eq!(RocArray::from(&[1, 2]).repeat(0, 2).to_vec()?, [1, 1, 2, 2]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn repeat(self, axis: usize, count: usize) -> Expr<'a, T> {
        Expr::new(arrange::repeat(&self.into_expr().built, axis, count))
    }

    /// The whole of it so many times along each axis. As in NumPy, the shorter of the shape and
    /// `counts` gets ones in front.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// assert_eq!(RocArray::from(&[1, 2]).tile(2).to_vec()?, [1, 2, 1, 2]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn tile(self, counts: impl IntoDims) -> Expr<'a, T> {
        Expr::new(arrange::tile(&self.into_expr().built, &counts.into_dims()))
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
    operations!(floating_methods, floating_method, cpu);

    /// The magnitude of each element, which is real. The least signed integer stays as it is.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// assert_eq!(RocArray::from(&[Complex::new(3.0f32, -4.0)]).abs().to_vec()?, [5.0]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn abs(self) -> Expr<'a, T::Magnitude>
    where
        T: Number + Measurable,
    {
        match const { is_complex::<T>() } {
            true => composed::modulus(self.into_expr()),
            false => Expr::apply(forms::abs::<T>(), &[&self.into_expr().built]),
        }
    }

    /// -1, 0 or 1 for each element, as in NumPy. NaN stays NaN, and a complex `z` gives `z / |z|`.
    /// [`signum`](Self::signum) is Rust's, which gives a zero the sign 1 or -1.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// assert_eq!(RocArray::from(&[-7, 0, 3]).sign().to_vec()?, [-1, 0, 1]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn sign(self) -> Expr<'a, T>
    where
        T: Number + Measurable,
    {
        let x = self.into_expr();
        composed::sign(x.clone()).watched("sign", &[&x.built])
    }

    /// One over each element.
    #[track_caller]
    fn recip(self) -> Expr<'a, T>
    where
        T: Floating,
    {
        Operand::<T>::into_expr(cast::<u8, T>(1)) / self
    }

    /// Each element to an integer power.
    #[track_caller]
    fn powi(self, exponent: impl Operand<'a, i32>) -> Expr<'a, T>
    where
        T: Floating,
    {
        let operands = &[&self.into_expr().built, &exponent.into_expr().built];
        if const { is_complex::<T>() } {
            return complex_function!(T, "powi", operands, |z: Complex<P>, n: i32| -> Complex<P> {
                let [re, im] = functions::powi(z.re, z.im, n);
                Complex::new(re, im)
            });
        }
        Expr::apply(forms::powi::<T>(), operands)
    }

    /// Each element to a real power. For a complex one, see [`powc`](ComplexOps::powc).
    #[track_caller]
    fn powf(self, exponent: impl Operand<'a, T::Magnitude>) -> Expr<'a, T>
    where
        T: Floating,
    {
        power(self.into_expr(), exponent.into_expr().convert())
    }

    /// The quotient rounded down, as NumPy's `//`. `/` on integers rounds towards zero, and fails
    /// where this does.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let x = RocArray::from(&[-7, 7]);
    /// assert_eq!((x.div_floor(2).to_vec()?, x.rem_floor(2).to_vec()?), (vec![-4, 3], vec![1, 1]));
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn div_floor(self, divisor: impl Operand<'a, T>) -> Expr<'a, T>
    where
        T: Number + Ordered,
    {
        let (x, y) = (self.into_expr(), divisor.into_expr());
        composed::div_floor(x.clone(), y.clone()).watched("div_floor", &[&x.built, &y.built])
    }

    /// What [`div_floor`](Self::div_floor) leaves, as NumPy's `%`. It has the divisor's sign.
    #[track_caller]
    fn rem_floor(self, divisor: impl Operand<'a, T>) -> Expr<'a, T>
    where
        T: Number + Ordered,
    {
        let (x, y) = (self.into_expr(), divisor.into_expr());
        composed::rem_floor(x.clone(), y.clone()).watched("rem_floor", &[&x.built, &y.built])
    }

    /// `ln(exp(self) + exp(other))`, with no overflow on the way.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// assert_eq!(RocArray::from(&[1000.0f32]).ln_add_exp(0.0).to_vec()?, [1000.0]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn ln_add_exp(self, other: impl Operand<'a, T>) -> Expr<'a, T>
    where
        T: Float,
    {
        let (x, y) = (self.into_expr(), other.into_expr());
        composed::ln_add_exp(x.clone(), y.clone()).watched("ln_add_exp", &[&x.built, &y.built])
    }

    /// Whether `|self - other| <= absolute + relative * |other|`, as NumPy's `isclose`. An infinity
    /// is close only to itself, and NaN to nothing.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let x = RocArray::from(&[1.0, 1.1, f64::NAN]);
    /// assert_eq!(x.is_close(1.01, 0.05, 0.0).to_vec()?, [true, false, false]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[allow(clippy::wrong_self_convention, reason = "`Self` is a reference")]
    #[track_caller]
    fn is_close(self, other: impl Operand<'a, T>, relative: f64, absolute: f64) -> Expr<'a, bool>
    where
        T: Floating,
    {
        let (x, y) = (self.into_expr(), other.into_expr());
        composed::is_close(x.clone(), y.clone(), relative, absolute)
            .watched("is_close", &[&x.built, &y.built])
    }

    /// The real part of each element.
    #[track_caller]
    fn re(self) -> Expr<'a, T::Magnitude>
    where
        T: Measurable,
    {
        self.cast()
    }

    /// The imaginary part of each element, which is 0 for a real one.
    #[track_caller]
    fn im(self) -> Expr<'a, T::Magnitude>
    where
        T: Measurable,
    {
        if const { is_complex::<T>() } {
            return Expr::apply(forms::im::<T>(), &[&self.into_expr().built]);
        }
        select(true, cast::<u8, T::Magnitude>(0), self.re())
    }

    /// The conjugate of each element. A real one stays as it is.
    #[track_caller]
    fn conj(self) -> Expr<'a, T>
    where
        T: Measurable,
    {
        match const { is_complex::<T>() } {
            true => Expr::apply(forms::conj::<T>(), &[&self.into_expr().built]),
            false => self.into_expr(),
        }
    }

    /// Each element as a complex number, so that it can stand beside those.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let k = RocArray::from(&[2.0f32]);
    /// assert_eq!((k.to_complex() * Complex::I).to_vec()?, [Complex::new(0.0, 2.0)]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[allow(clippy::wrong_self_convention, reason = "`Self` is a reference")]
    #[track_caller]
    fn to_complex(self) -> Expr<'a, Complex<T>>
    where
        T: Float,
        Complex<T>: Number,
    {
        self.cast()
    }
}

impl<'a, T: Element> ArrayOps<'a, T> for &'a RocArray<T> {}
impl<'a, T: Element> ArrayOps<'a, T> for &'a ArrayViewMut<'_, T> {}
impl<'a, T: Element> ArrayOps<'a, T> for &ArrayView<'a, T> {}
impl<'a, T: Element> ArrayOps<'a, T> for &Old<'a, T> {}
impl<'a, T: Element> ArrayOps<'a, T> for &Expr<'a, T> {}

#[track_caller]
fn power<'a, T: Floating>(base: Expr<'a, T>, exponent: Expr<'a, T>) -> Expr<'a, T> {
    let operands = &[&base.built, &exponent.built];
    if const { is_complex::<T>() } {
        return complex_function!(T, "powf", operands, |z: Complex<P>,
                                                       w: Complex<P>|
         -> Complex<P> {
            let [re, im] = functions::power(z.re, z.im, w.re, w.im);
            Complex::new(re, im)
        });
    }
    Expr::apply(forms::powf::<T>(), operands)
}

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
