//! The public methods.

use super::Order::{Ascending, Descending};
use super::{argsort, quantile, sorted, top};
use crate::algorithms::readable::{Readable, watched};
use crate::{Axes, Element, Ordered, Result, RocArray};

/// Sorting along any axis, the greatest and least elements, medians and quantiles, for arrays, views
/// and expressions.
///
/// All have the order of [`sorted`](crate::Algorithms::sorted): -0.0 equals 0.0, and NaN is greater
/// than any number. In either direction, equal elements keep their order.
///
/// ```
/// # use rocarray::prelude::*;
/// let x = RocArray::from(&[3.0f32, -8.0, 2.0]);
/// assert_eq!(x.abs().median()?, 3.0);
/// # Ok::<(), rocarray::Error>(())
/// ```
pub trait Ranks<T: Element>: Readable<T> {
    /// The elements in rising order along `axis`.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let m = RocArray::from(&[3, 9, 3, 8, 1, 7]).reshape([2, 3])?;
    /// assert_eq!(m.sorted_axis(0)?.to_vec()?, [3, 1, 3, 8, 9, 7]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn sorted_axis(&self, axis: usize) -> Result<RocArray<T>>
    where
        T: Ordered,
    {
        sorted("sorted_axis", &self.readable(), axis, Ascending)
    }

    /// The elements in falling order along `axis`.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let m = RocArray::from(&[3, 9, 3, 8, 1, 7]).reshape([2, 3])?;
    /// assert_eq!(m.sorted_descending(LAST)?.to_vec()?, [9, 3, 3, 8, 7, 1]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn sorted_descending(&self, axis: usize) -> Result<RocArray<T>>
    where
        T: Ordered,
    {
        sorted("sorted_descending", &self.readable(), axis, Descending)
    }

    /// The position along `axis` that each element of [`sorted_axis`](Self::sorted_axis) comes from.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let m = RocArray::from(&[3, 9, 3, 8, 1, 7]).reshape([2, 3])?;
    /// assert_eq!(m.argsort_axis(0)?.to_vec()?, [0, 1, 0, 1, 0, 1]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn argsort_axis(&self, axis: usize) -> Result<RocArray<usize>>
    where
        T: Ordered,
    {
        argsort("argsort_axis", &self.readable(), axis, Ascending)
    }

    /// The same for [`sorted_descending`](Self::sorted_descending).
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let m = RocArray::from(&[3, 9, 3, 8, 1, 7]).reshape([2, 3])?;
    /// assert_eq!(m.argsort_descending(LAST)?.to_vec()?, [1, 0, 2, 0, 2, 1]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn argsort_descending(&self, axis: usize) -> Result<RocArray<usize>>
    where
        T: Ordered,
    {
        argsort("argsort_descending", &self.readable(), axis, Descending)
    }

    /// The `k` greatest elements along `axis` in falling order, and their positions. It is an error
    /// if the axis has fewer.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let m = RocArray::from(&[3, 9, 3, 8, 1, 7]).reshape([2, 3])?;
    /// let (values, positions) = m.top_k(LAST, 2)?;
    /// assert_eq!((values.to_vec()?, positions.to_vec()?), (vec![9, 3, 8, 7], vec![1, 0, 0, 2]));
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn top_k(&self, axis: usize, k: usize) -> Result<(RocArray<T>, RocArray<usize>)>
    where
        T: Ordered,
    {
        top::first("top_k", &self.readable(), (axis, k), Descending)
    }

    /// As [`top_k`](Self::top_k), for the least elements in rising order.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let m = RocArray::from(&[3, 9, 3, 8, 1, 7]).reshape([2, 3])?;
    /// let (values, positions) = m.bottom_k(LAST, 1)?;
    /// assert_eq!((values.to_vec()?, positions.to_vec()?), (vec![3, 1], vec![0, 1]));
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn bottom_k(&self, axis: usize, k: usize) -> Result<(RocArray<T>, RocArray<usize>)>
    where
        T: Ordered,
    {
        top::first("bottom_k", &self.readable(), (axis, k), Ascending)
    }

    /// The middle element, or the mean of the middle two: the [`quantile`](Self::quantile) of 0.5.
    /// This waits for the result.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let x = RocArray::from(&[4.0f32, 1.0, 2.0, 9.0]);
    /// assert_eq!(x.median()?, 3.0);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn median(&self) -> Result<T::TotalMean>
    where
        T: Ordered,
    {
        let (watch, x) = watched("median", self.expr())?;
        watch.gives(quantile::one("median", &x, None, 0.5))?.item()
    }

    /// The [`median`](Self::median) along one or more axes.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let m = RocArray::from(&[3, 9, 3, 8, 1, 7]).reshape([2, 3])?;
    /// assert_eq!(m.median_axis(1)?.to_vec()?, [3.0, 7.0]);
    /// assert_eq!(m.median_axis(keepdims(0))?.shape(), [1, 3]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn median_axis(&self, axes: impl Axes) -> Result<RocArray<T::Mean>>
    where
        T: Ordered,
    {
        let (watch, x) = watched("median_axis", self.expr())?;
        watch.gives(quantile::one("median_axis", &x, Some(axes.into_axes()), 0.5))
    }

    /// The value at position `q * (len - 1)` of the sorted elements, with linear interpolation between
    /// neighbours, as in NumPy. It is NaN if any element is. It is an error if there are no elements,
    /// or `q` is not from 0 to 1. This waits for the result.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let x = RocArray::from(&[4.0f32, 1.0, 2.0, 9.0]);
    /// assert_eq!(x.quantile(0.25)?, 1.75);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn quantile(&self, q: f64) -> Result<T::TotalMean>
    where
        T: Ordered,
    {
        let (watch, x) = watched("quantile", self.expr())?;
        watch.gives(quantile::one("quantile", &x, None, q))?.item()
    }

    /// The [`quantile`](Self::quantile) along one or more axes.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let m = RocArray::from(&[3, 9, 3, 8, 1, 7]).reshape([2, 3])?;
    /// assert_eq!(m.quantile_axis(1, 0.75)?.to_vec()?, [6.0, 7.5]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn quantile_axis(&self, axes: impl Axes, q: f64) -> Result<RocArray<T::Mean>>
    where
        T: Ordered,
    {
        let (watch, x) = watched("quantile_axis", self.expr())?;
        watch.gives(quantile::one("quantile_axis", &x, Some(axes.into_axes()), q))
    }

    /// The [`quantile`](Self::quantile) for each of `q`. They are found together, and stay on the device.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let x = RocArray::from(&[4.0f32, 1.0, 2.0, 9.0]);
    /// assert_eq!(x.quantiles(&[0.0, 0.5, 1.0])?.to_vec()?, [1.0, 3.0, 9.0]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn quantiles(&self, q: &[f64]) -> Result<RocArray<T::TotalMean>>
    where
        T: Ordered,
    {
        let (watch, x) = watched("quantiles", self.expr())?;
        watch.gives(quantile::several("quantiles", &x, None, q))
    }

    /// [`quantiles`](Self::quantiles) along one or more axes. The result's first axis is that of `q`.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let m = RocArray::from(&[3, 9, 3, 8, 1, 7]).reshape([2, 3])?;
    /// assert_eq!(m.quantiles_axis(1, &[0.0, 1.0])?.to_vec()?, [3.0, 1.0, 9.0, 8.0]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn quantiles_axis(&self, axes: impl Axes, q: &[f64]) -> Result<RocArray<T::Mean>>
    where
        T: Ordered,
    {
        let (watch, x) = watched("quantiles_axis", self.expr())?;
        watch.gives(quantile::several("quantiles_axis", &x, Some(axes.into_axes()), q))
    }
}
