//! The reductions.

use super::lazy::{Expr, Operand};
use super::methods::ArrayOps;
use super::node::{self, Along};
use crate::array::axes::{Axes, Reduced, position};
use crate::array::bytes::words_of;
use crate::array::dims::Dims;
use crate::array::loops::moments::{Mean, Norm, Variance};
use crate::array::loops::op::Op;
use crate::array::loops::product::FloatProduct;
use crate::array::loops::reducers::{Arg, Extreme, Fold, Product, Sum, reduction};
use crate::array::numeric::{Floating, Measurable, Number, Numeric, Ordered, cast, is_complex};
use crate::base::element::Scalar;
use crate::fusion::Ty;
use crate::{Element, Result, RocFn};

/// A variance or a norm along an axis.
type Spread<T> = <<T as Measurable>::Magnitude as Ordered>::Mean;
/// The same of a whole array.
type TotalSpread<T> = <<T as Measurable>::Magnitude as Ordered>::TotalMean;

/// A reduction of real `T`s, or the join of those of the two parts of complex ones. Closures would
/// hide the user's line from errors.
macro_rules! by_parts {
    ($x:ident, |$part:ident| $reduce:expr, |$re:ident, $im:ident| $join:expr) => {
        if const { is_complex::<T>() } {
            let [$part, other] = $x.parts();
            let ($re, $part) = ($reduce, other);
            let $im = $reduce;
            $join
        } else {
            let $part = $x.convert::<T::Magnitude>();
            $reduce.convert()
        }
    };
}

/// Writes the three forms of each reduction. `$result` is cast to the type of the form.
macro_rules! reductions {
    ($(
        $(#[$doc:meta])*
        $name:ident $all:ident $axis:ident: $bound:ident -> $whole:ty, $partial:ty,
        |$x:ident, $along:ident| $result:expr;
    )*) => {$(
        $(#[$doc])*
        #[track_caller]
        fn $name(self) -> Result<$whole>
        where
            T: $bound,
        {
            self.$all().item()
        }

        #[doc = concat!("[`", stringify!($name), "`](Self::", stringify!($name), ") as a lazy value of rank 0.")]
        #[track_caller]
        fn $all(self) -> Expr<'a, $whole>
        where
            T: $bound,
        {
            let ($x, $along) = (self.into_expr(), &Along { name: stringify!($name), axes: None });
            $result.convert()
        }

        #[doc = concat!("[`", stringify!($name), "`](Self::", stringify!($name), ") along one or more axes, which the lazy result lacks.")]
        #[track_caller]
        fn $axis(self, axes: impl Axes) -> Expr<'a, $partial>
        where
            T: $bound,
        {
            let Reduced { axes, keeps } = axes.into_axes();
            let ($x, $along) = (self.into_expr(), &Along { name: stringify!($axis), axes: Some(axes) });
            $result.convert().with_axes_back($along, keeps)
        }
    )*};
}

/// The reductions of arrays, views and expressions. Most have three forms:
///
/// | Form | Reduces | Gives |
/// |---|---|---|
/// | `x.sum()` | Every element | A host value, after a wait |
/// | `x.sum_all()` | Every element | An [`Expr`] of rank 0, which broadcasts |
/// | `x.sum_axis(1)`, `x.sum_axis([0, 2])` | Those axes | An [`Expr`] without them |
/// | `x.sum_axis(keepdims(LAST))` | The same | An [`Expr`] in which they have length 1 |
///
/// The result has the same bits on every run on one device, and rounding error grows as in pairwise
/// summation.
///
/// ```
/// # use rocarray::prelude::*;
/// let m = RocArray::from(&[1.0f32, 2.0, 3.0, 6.0]).reshape([2, 2])?;
/// assert_eq!((m.sum()?, m.argmax()?, m.gt(1.5).count()?), (12.0, 3, 3));
/// assert_eq!(m.mean_axis(0).to_vec()?, [2.0, 4.0]);
/// assert_eq!((&m - m.min_all()).to_vec()?, [0.0, 1.0, 2.0, 5.0]);
/// assert_eq!(m.dot(m.t())?, 49.0);
/// # Ok::<(), rocarray::Error>(())
/// ```
pub trait Reductions<'a, T: Element>: ArrayOps<'a, T> {
    reductions! {
        /// The sum, which is 0 for no elements. Integers wrap at 64 bits.
        sum sum_all sum_axis: Numeric -> T::Total, T::Sum,
        |x, along| sum::<T::Total>(x.convert(), along);

        /// The product, which is 1 for no elements. Integers wrap at 64 bits. Floats overflow or
        /// underflow only if the result does.
        product product_all product_axis: Numeric -> T::Total, T::Sum,
        |x, along| match Ty::of::<T::Total>().is_integer() {
            true => fold::<Product<T::Total>>(x.convert(), along, Some(cast(1u8))),
            false => fold::<FloatProduct<T::Total>>(x.convert(), along, Some(cast(1u8))),
        };

        /// The least element, or NaN if there is one. Having no elements is an error.
        min min_all min_axis: Ordered -> T, T,
        |x, along| fold::<Extreme<T::Compared, false>>(x.convert(), along, None);

        /// The greatest element, or NaN if there is one. Having no elements is an error.
        max max_all max_axis: Ordered -> T, T,
        |x, along| fold::<Extreme<T::Compared, true>>(x.convert(), along, None);

        /// The first row-major position of [`min`](Self::min).
        argmin argmin_all argmin_axis: Ordered -> usize, usize,
        |x, along| fold::<Arg<T::Compared, false>>(x.convert(), along, None);

        /// The first row-major position of [`max`](Self::max).
        argmax argmax_all argmax_axis: Ordered -> usize, usize,
        |x, along| fold::<Arg<T::Compared, true>>(x.convert(), along, None);

        /// The mean. Having no elements is an error.
        mean mean_all mean_axis: Measurable -> T::TotalAverage, T::Average,
        |x, along| by_parts!(x, |part| mean(part, along), |re, im| Expr::<T::TotalAverage>::of_parts(re, im));

        /// The mean squared distance from the mean: it divides by n. Having no elements is an error.
        variance variance_all variance_axis: Measurable -> TotalSpread<T>, Spread<T>,
        |x, along| variance(x, along);

        /// The root of [`variance`](Self::variance).
        std std_all std_axis: Measurable -> TotalSpread<T>, Spread<T>,
        |x, along| variance(x, along).sqrt();

        /// [`variance`](Self::variance) over n - 1, as NumPy's `ddof=1`. It is NaN for one element.
        sample_variance sample_variance_all sample_variance_axis: Measurable -> TotalSpread<T>, Spread<T>,
        |x, along| sample_variance(x, along);

        /// The root of [`sample_variance`](Self::sample_variance).
        sample_std sample_std_all sample_std_axis: Measurable -> TotalSpread<T>, Spread<T>,
        |x, along| sample_variance(x, along).sqrt();

        /// The root of the sum of squared magnitudes. It overflows or underflows only if the result does.
        norm norm_all norm_axis: Measurable -> TotalSpread<T>, Spread<T>,
        |x, along| by_parts!(x, |part| norm(part, along), |re, im| re.hypot(im));

        /// Whether any element is true, or not zero.
        any any_all any_axis: Numeric -> bool, bool,
        |x, along| fold::<Extreme<bool, true>>(x.convert(), along, Some(false));

        /// Whether every element is true, or not zero.
        all all_all all_axis: Numeric -> bool, bool,
        |x, along| fold::<Extreme<bool, false>>(x.convert(), along, Some(true));

        /// How many elements are true, or not zero.
        count count_all count_axis: Numeric -> usize, usize,
        |x, along| sum::<usize>(x.convert::<bool>().convert(), along);
    }

    /// Combines the elements with your own operator, in any order and grouping. So it must be
    /// associative and commutative, and leave a value as it is when the other is `identity`.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let x = RocArray::from(&[1u8, 4, 5]);
    /// assert_eq!(x.reduce(0, roc_fn!(|a: u8, b: u8| a | b))?, 5);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn reduce(self, identity: T, operator: RocFn<(T, T), T>) -> Result<T> {
        self.reduce_all(identity, operator).item()
    }

    /// [`reduce`](Self::reduce) as a lazy value of rank 0.
    #[track_caller]
    fn reduce_all(self, identity: T, operator: RocFn<(T, T), T>) -> Expr<'a, T> {
        by_user(self.into_expr(), &Along { name: "reduce", axes: None }, identity, operator)
    }

    /// [`reduce`](Self::reduce) along one or more axes, which the lazy result lacks.
    #[track_caller]
    fn reduce_axis(self, axes: impl Axes, identity: T, operator: RocFn<(T, T), T>) -> Expr<'a, T> {
        let Reduced { axes, keeps } = axes.into_axes();
        let along = &Along { name: "reduce_axis", axes: Some(axes) };
        by_user(self.into_expr(), along, identity, operator).with_axes_back(along, keeps)
    }

    /// The sum of the products of two operands of the same shape, of any rank. Nothing is
    /// conjugated.
    #[track_caller]
    fn dot(self, other: impl Operand<'a, T>) -> Result<T::Total>
    where
        T: Numeric,
    {
        self.dot_all(other).item()
    }

    /// [`dot`](Self::dot) as a lazy value of rank 0.
    #[track_caller]
    fn dot_all(self, other: impl Operand<'a, T>) -> Expr<'a, T::Total>
    where
        T: Numeric,
    {
        let (x, y) = (self.into_expr(), other.into_expr());
        let x = Expr::<T>::new(node::same_shape("dot", &x.built, &y.built));
        sum(x.convert::<T::Total>() * y.convert::<T::Total>(), &Along { name: "dot", axes: None })
    }

    /// Whether the two have one shape and equal elements, as NumPy's `array_equal`. It waits.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let x = RocArray::from(&[1.0f32, 2.0]);
    /// assert!(x.all_equal(x.abs())? && !x.all_equal(1.0)?);
    /// assert!(x.all_close(x.sqrt().powi(2), 1e-6, 0.0)?);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn all_equal(self, other: impl Operand<'a, T>) -> Result<bool>
    where
        T: Numeric,
    {
        let (x, y) = (self.into_expr(), other.into_expr());
        Ok(x.shape()? == y.shape()? && x.eq(y).all()?)
    }

    /// Whether [`is_close`](ArrayOps::is_close) holds everywhere, as NumPy's `allclose`. It waits.
    #[track_caller]
    fn all_close(self, other: impl Operand<'a, T>, relative: f64, absolute: f64) -> Result<bool>
    where
        T: Floating,
    {
        self.is_close(other, relative, absolute).all()
    }
}

impl<'a, T: Element, A: ArrayOps<'a, T>> Reductions<'a, T> for A {}

impl<T: Element> Expr<'_, T> {
    /// If the reduction `along` that gave this `keeps` its axes, puts them back with length 1.
    #[track_caller]
    fn with_axes_back(mut self, along: &Along, keeps: bool) -> Self {
        if let (true, Some(axes), Ok(shape)) = (keeps, &along.axes, self.shape()) {
            let mut axes: Dims =
                axes.iter().map(|&axis| position(axis, shape.len() + axes.len())).collect();
            axes.sort_unstable();
            for axis in axes {
                self = self.insert_axis(axis);
            }
        }
        self
    }
}

#[track_caller]
fn mean<'a, T: Ordered>(x: Expr<'a, T>, along: &Along) -> Expr<'a, T::TotalMean> {
    if sums_need_scaling::<T>() {
        return fold::<Mean<T::TotalMean>>(x.convert(), along, None);
    }
    let count = cast::<usize, T::TotalMean>(along.count(&x.built));
    fold::<Sum<T::TotalMean>>(x.convert(), along, None) / count
}

#[track_caller]
fn norm<'a, T: Ordered>(x: Expr<'a, T>, along: &Along) -> Expr<'a, T::TotalMean> {
    let x = x.convert::<T::TotalMean>();
    match sums_need_scaling::<T>() {
        true => fold::<Norm<T::TotalMean>>(x, along, Some(cast(0u8))),
        false => sum(&x * &x, along).sqrt(),
    }
}

#[track_caller]
fn variance<'a, T: Measurable>(x: Expr<'a, T>, along: &Along) -> Expr<'a, TotalSpread<T>> {
    by_parts!(x, |part| fold::<Variance<TotalSpread<T>>>(part.convert(), along, None), |re, im| re
        + im)
}

#[track_caller]
fn sample_variance<'a, T: Measurable>(x: Expr<'a, T>, along: &Along) -> Expr<'a, TotalSpread<T>> {
    let count = along.count(&x.built) as f64;
    variance(x, along) * cast::<f64, TotalSpread<T>>(count / (count - 1.0))
}

/// Whether a sum of `T`s or of their squares can leave the range of the float that it accumulates
/// in. Those of integers and `f16` cannot, and a plain sum lets them use wider vectors.
const fn sums_need_scaling<T: Element>() -> bool {
    matches!(T::SCALAR, Some(Scalar::Bf16 | Scalar::F32 | Scalar::F64))
}

#[track_caller]
fn fold<'a, F: Fold>(
    x: Expr<'a, F::In>,
    along: &Along,
    of_nothing: Option<F::Out>,
) -> Expr<'a, F::Out> {
    let of_nothing = of_nothing.as_ref().map(words_of);
    Expr::new(node::reduce(along, reduction::<F>(), Ty::of::<F::Out>(), &x.built, of_nothing, None))
}

#[track_caller]
fn by_user<'a, T: Element>(
    x: Expr<'a, T>,
    along: &Along,
    identity: T,
    operator: RocFn<(T, T), T>,
) -> Expr<'a, T> {
    Expr::new(match node::here(Op::reduction_by(along.name, operator.erased)) {
        Ok(op) => node::reduce(
            along,
            op,
            Ty::of::<T>(),
            &x.built,
            Some(words_of(&identity)),
            node::captured(&operator.captured()),
        ),
        Err(error) => Err(error.into()),
    })
}

#[track_caller]
fn sum<'a, T: Number>(x: Expr<'a, T>, along: &Along) -> Expr<'a, T> {
    fold::<Sum<T>>(x, along, Some(cast(0u8)))
}
