//! The families of element types that expressions compute with.

use super::rounding::{odd_of_f64, odd_of_i64, odd_of_u64};
use crate::{Complex, Element, bf16, f16};

/// `bool`, an integer, a float or a [`Complex`]: what can be compared for equality, cast and summed.
///
/// ```
/// # use rocarray::{prelude::*, Numeric};
/// fn total<T: Numeric>(x: &RocArray<T>) -> rocarray::Result<T::Total> {
///     x.sum()
/// }
/// assert_eq!(total(&RocArray::from(&[200u8, 100]))?, 300u64);
/// # Ok::<(), rocarray::Error>(())
/// ```
pub trait Numeric: Element + PartialEq + sealed::Convert {
    /// A sum or product along an axis: `i64` or `u64` for integers and `bool`, else the type itself.
    type Sum: Number;
    /// A sum or product of a whole array, and the type that every sum accumulates in: `f32` for
    /// `f16` and `bf16`, else [`Self::Sum`].
    type Total: Number;
}

/// `bool`, an integer or a float: a [`Numeric`] type that has an order.
///
/// ```
/// # use rocarray::{prelude::*, Ordered};
/// fn range<T: Ordered>(x: &RocArray<T>) -> rocarray::Result<(T, T)> {
///     Ok((x.min()?, x.max()?))
/// }
/// assert_eq!(range(&RocArray::from(&[3, 1, 2]))?, (1, 3));
/// # Ok::<(), rocarray::Error>(())
/// ```
pub trait Ordered: Numeric + PartialOrd {
    /// A mean, variance or norm along an axis: `f64` for integers and `bool`, else the type itself.
    type Mean: Float;
    /// A mean, variance or norm of a whole array: `f32` for `f16` and `bf16`, else [`Self::Mean`].
    type TotalMean: Float;
    /// The type that holds every value exactly and that the hardware compares.
    #[doc(hidden)]
    type Compared: Ordered;
}

/// An integer, a float or a [`Complex`]: a [`Numeric`] type that has `+`, `-`, `*` and `/`.
///
/// ```
/// # use rocarray::{prelude::*, Number};
/// fn squares<T: Number>(x: &RocArray<T>) -> rocarray::Result<Vec<T>> {
///     (x * x).to_vec()
/// }
/// assert_eq!(squares(&RocArray::from(&[2, 3]))?, [4, 9]);
/// # Ok::<(), rocarray::Error>(())
/// ```
pub trait Number: Numeric + sealed::Arithmetic {}

/// `bool` or an integer: a type that has `&`, `|`, `^` and `!`.
///
/// ```
/// # use rocarray::{prelude::*, Bitwise};
/// fn flipped<T: Bitwise>(x: &RocArray<T>) -> rocarray::Result<Vec<T>> {
///     (!x).to_vec()
/// }
/// assert_eq!(flipped(&RocArray::from(&[true]))?, [false]);
/// # Ok::<(), rocarray::Error>(())
/// ```
pub trait Bitwise: Ordered + sealed::Logic {}

/// An integer of up to 64 bits.
///
/// ```
/// # use rocarray::{prelude::*, Integer};
/// fn shifted<T: Integer>(x: &RocArray<T>, by: T) -> rocarray::Result<Vec<T>> {
///     (x << by).to_vec()
/// }
/// assert_eq!(shifted(&RocArray::from(&[1u8]), 3)?, [8]);
/// # Ok::<(), rocarray::Error>(())
/// ```
pub trait Integer: Number + Bitwise {}

/// `f16`, `bf16`, `f32` or `f64`.
///
/// ```
/// # use rocarray::{prelude::*, Float};
/// fn roots<T: Float>(x: &RocArray<T>) -> rocarray::Result<Vec<T>> {
///     x.sqrt().to_vec()
/// }
/// assert_eq!(roots(&RocArray::from(&[9.0f32]))?, [3.0]);
/// # Ok::<(), rocarray::Error>(())
/// ```
pub trait Float:
    Number
    + Numeric<Sum = Self>
    + Ordered<Mean = Self>
    + Floating<Part = Self>
    + Measurable<TotalAverage = <Self as Ordered>::TotalMean>
{
}

/// A [`Float`] or a [`Complex`]: what has `exp`, `sqrt` and the other elementary functions.
///
/// ```
/// # use rocarray::{prelude::*, Floating};
/// fn gain<T: Floating>(x: &RocArray<T>) -> rocarray::Result<Vec<T::Part>> {
///     x.exp().abs().to_vec()
/// }
/// assert_eq!(gain(&RocArray::from(&[0.0f32]))?, gain(&RocArray::from(&[Complex::new(0.0f32, 0.0)]))?);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is neither a float nor a complex number",
    note = "convert the elements first, as in `x.cast::<f64>()`"
)]
pub trait Floating:
    Number + Numeric<Sum = Self> + Measurable<Magnitude = <Self as Floating>::Part, Average = Self>
{
    /// The type of its real part, which is the type itself for a float.
    type Part: Float;
}

/// An [`Ordered`] type or a [`Complex`]: what has a magnitude and a mean.
///
/// ```
/// # use rocarray::{prelude::*, Measurable};
/// fn parts<T: Measurable>(x: &RocArray<T>) -> rocarray::Result<[T::Magnitude; 2]> {
///     Ok([x.re().item()?, x.im().item()?])
/// }
/// assert_eq!(parts(&RocArray::from(&[7u8]))?, [7, 0]);
/// # Ok::<(), rocarray::Error>(())
/// ```
// Its types come from one impl for all real types, so rustc knows `abs` to keep the type of a
// literal before it knows which that is.
pub trait Measurable: Numeric {
    /// A part or a magnitude: the type itself, unless it is complex.
    type Magnitude: Ordered;
    /// A mean along an axis: [`Ordered::Mean`], or the complex type itself.
    type Average: Number;
    /// A mean of a whole array: [`Ordered::TotalMean`], or the complex type itself.
    type TotalAverage: Number;
    #[doc(hidden)]
    fn __im(z: Self) -> Self::Magnitude;
    #[doc(hidden)]
    fn __conj(z: Self) -> Self;
}

impl<T: Ordered> Measurable for T {
    type Magnitude = T;
    type Average = T::Mean;
    type TotalAverage = T::TotalMean;
    #[inline(always)]
    fn __im(_: T) -> T {
        T::of_u64(0)
    }
    #[inline(always)]
    fn __conj(x: T) -> T {
        x
    }
}

impl<P: Float> Measurable for Complex<P>
where
    Self: Number,
{
    type Magnitude = P;
    type Average = Self;
    type TotalAverage = Self;
    #[inline(always)]
    fn __im(z: Self) -> P {
        z.im
    }
    #[inline(always)]
    fn __conj(z: Self) -> Self {
        Self::new(z.re, P::negated(z.im))
    }
}

pub(crate) const fn is_complex<T: Numeric>() -> bool {
    T::SCALAR.is_none()
}

/// What the CPU back end computes with. The names stay clear of those in `std` and `num-traits`.
pub(crate) mod sealed {
    use std::ops::{BitAnd, BitOr, BitXor, Not};

    pub trait Convert: Sized {
        fn of_i64(x: i64) -> Self;
        fn of_u64(x: u64) -> Self;
        fn of_f32(x: f32) -> Self;
        fn of_f64(x: f64) -> Self;
        #[inline(always)]
        fn of_parts<P: Convert>(re: P, _im: P) -> Self {
            P::convert(re)
        }
        /// `as`, through the widest type of the same kind.
        fn convert<U: Convert>(x: Self) -> U;
    }

    pub trait Arithmetic: Sized {
        fn plus(x: Self, y: Self) -> Self;
        fn minus(x: Self, y: Self) -> Self;
        fn times(x: Self, y: Self) -> Self;
        fn negated(x: Self) -> Self;
        fn quotient(x: Self, y: Self) -> Option<Self>;
        fn remainder(x: Self, y: Self) -> Option<Self>;
    }

    /// `f32` or `f64`: a part of a complex element.
    pub trait Part: super::Float + num_traits::Float + num_traits::FloatConst {}

    pub trait Logic:
        Sized
        + BitAnd<Output = Self>
        + BitOr<Output = Self>
        + BitXor<Output = Self>
        + Not<Output = Self>
    {
    }
}
use sealed::{Arithmetic, Convert, Logic, Part};

/// Rust's `as`, extended to every [`Numeric`] type. It rounds once.
#[inline(always)]
pub(crate) fn cast<T: Numeric, U: Numeric>(x: T) -> U {
    T::convert(x)
}

macro_rules! conversions {
    (|$x:ident| $body:expr) => {
        conversions!(|$x| of_i64: i64 = $body, of_u64: u64 = $body, of_f32: f32 = $body,
            of_f64: f64 = $body);
    };
    (|$x:ident| $($name:ident: $from:ty = $body:expr),*) => {$(
        #[inline(always)]
        fn $name($x: $from) -> Self {
            $body
        }
    )*};
}

macro_rules! families {
    ($t:ty: $sum:ty, $total:ty $(; $mean:ty, $total_mean:ty, $compared:ty)?) => {
        impl Numeric for $t {
            type Sum = $sum;
            type Total = $total;
        }
        $(impl Ordered for $t {
            type Mean = $mean;
            type TotalMean = $total_mean;
            type Compared = $compared;
        })?
    };
}

macro_rules! arithmetic {
    ([$($generics:tt)*] $t:ty, |$x:ident, $y:ident| $($name:ident = $body:expr),*; $neg:expr; $div:expr, $rem:expr) => {
        impl<$($generics)*> Number for $t where Self: Element {}
        impl<$($generics)*> Arithmetic for $t {
            $(#[inline(always)]
            fn $name($x: Self, $y: Self) -> Self {
                $body
            })*
            #[inline(always)]
            fn negated($x: Self) -> Self {
                $neg
            }
            #[inline(always)]
            fn quotient($x: Self, $y: Self) -> Option<Self> {
                $div
            }
            #[inline(always)]
            fn remainder($x: Self, $y: Self) -> Option<Self> {
                $rem
            }
        }
    };
    ([$($generics:tt)*] $t:ty) => {
        arithmetic!([$($generics)*] $t, |x, y| plus = x + y, minus = x - y, times = x * y; -x; Some(x / y), Some(x % y));
    };
}

macro_rules! integers {
    ($wide:ty, $of_wide:ident: $($t:ty),*) => {$(
        families!($t: $wide, $wide; f64, f64, $t);
        impl Integer for $t {}
        impl Bitwise for $t {}
        impl Logic for $t {}
        impl Convert for $t {
            conversions!(|x| x as Self);
            #[inline(always)]
            fn convert<U: Convert>(x: Self) -> U {
                U::$of_wide(x as $wide)
            }
        }
        arithmetic!([] $t, |x, y|
            plus = x.wrapping_add(y), minus = x.wrapping_sub(y), times = x.wrapping_mul(y);
            x.wrapping_neg();
            x.checked_div(y), x.checked_rem(y));
    )*};
}

integers!(i64, of_i64: i8, i16, i32, i64, isize);
integers!(u64, of_u64: u8, u16, u32, u64, usize);

families!(bool: u64, u64; f64, f64, bool);
impl Bitwise for bool {}
impl Logic for bool {}
impl Convert for bool {
    conversions!(|x| of_i64: i64 = x != 0, of_u64: u64 = x != 0, of_f32: f32 = x != 0.0,
        of_f64: f64 = x != 0.0);
    #[inline(always)]
    fn of_parts<P: Convert>(re: P, im: P) -> Self {
        P::convert::<Self>(re) | P::convert::<Self>(im)
    }
    #[inline(always)]
    fn convert<U: Convert>(x: Self) -> U {
        U::of_u64(u64::from(x))
    }
}

macro_rules! floats {
    ($($t:ty: $wide:ty, $of_wide:ident, { $($conversions:tt)* })*) => {$(
        families!($t: $t, $wide; $t, $wide, $wide);
        arithmetic!([] $t);
        impl Float for $t {}
        impl Floating for $t {
            type Part = $t;
        }
        impl Convert for $t {
            conversions!($($conversions)*);
            #[inline(always)]
            fn convert<U: Convert>(x: Self) -> U {
                U::$of_wide(<$wide>::from(x))
            }
        }
    )*};
}

floats! {
    f16: f32, of_f32, {
        // An integer that `f16` can hold is exact in `f32`.
        |x| of_i64: i64 = Self::from_f32(x as f32), of_u64: u64 = Self::from_f32(x as f32),
            of_f32: f32 = Self::from_f32(x), of_f64: f64 = Self::from_f32(odd_of_f64(x))
    }
    bf16: f32, of_f32, {
        |x| of_i64: i64 = Self::from_f32(odd_of_i64(x)), of_u64: u64 = Self::from_f32(odd_of_u64(x)),
            of_f32: f32 = Self::from_f32(x), of_f64: f64 = Self::from_f32(odd_of_f64(x))
    }
    f32: f32, of_f32, { |x| x as Self }
    f64: f64, of_f64, { |x| x as Self }
}

impl Part for f32 {}
impl Part for f64 {}

// These are generic, so that code that is generic over the part has them too.
impl<P: Part> Numeric for Complex<P>
where
    Self: Element,
{
    type Sum = Self;
    type Total = Self;
}

arithmetic!([P: Part] Complex<P>);

impl<P: Part> Floating for Complex<P>
where
    Self: Element,
{
    type Part = P;
}

impl<P: Part> Convert for Complex<P> {
    conversions!(|x| Self::new(cast(x), P::zero()));
    #[inline(always)]
    fn of_parts<Q: Convert>(re: Q, im: Q) -> Self {
        Self::new(Q::convert(re), Q::convert(im))
    }
    #[inline(always)]
    fn convert<U: Convert>(z: Self) -> U {
        U::of_parts(z.re, z.im)
    }
}
