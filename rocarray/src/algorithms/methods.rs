//! The public methods.

use std::ops::RangeInclusive;

use super::readable::{Readable, reading, watched};
use super::scan::{self, MAX, MIN, PRODUCT, SUM};
use super::{Unique, compact, histogram, indexing, repeat, search, sort, unique};
use crate::Operands;
use crate::prelude::*;
use crate::{Integer, Number, Numeric, Ordered, Result, RocFn};

/// Scans, sorting, gathering, selection and counting, for arrays, views and expressions.
///
/// Each method makes a new array on the same device, and gives the same bits on every run. It only
/// queues work, unless the result's length depends on the values.
///
/// ```
/// # use rocarray::prelude::*;
/// let x = RocArray::from(&[3i32, -1, 2, -5]);
/// assert_eq!(x.masked(x.gt(0))?.sorted()?.cumsum(0)?.to_vec()?, [2, 5]);
/// # Ok::<(), rocarray::Error>(())
/// ```
pub trait Algorithms<T: Element>: Readable<T> {
    /// The running sums along `axis`. Integers give `i64` or `u64`, which wrap. Rounding error grows
    /// as in pairwise summation, and `f16` and `bf16` accumulate in `f32`.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let m = RocArray::from(&[100u8, 200, 3, 4]).reshape([2, 2])?;
    /// assert_eq!(m.cumsum(1)?.to_vec()?, [100u64, 300, 3, 7]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn cumsum(&self, axis: usize) -> Result<RocArray<T::Sum>>
    where
        T: Numeric,
    {
        let (watch, x) = watched("cumsum", self.expr())?;
        watch.gives(scan::accumulate::<T, SUM>("cumsum", &x, axis))
    }

    /// The running products along `axis`, with the types of [`cumsum`](Self::cumsum). A real or complex
    /// result overflows or underflows only if that product does.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// assert_eq!(RocArray::from(&[1i32, 2, -3]).cumprod(0)?.to_vec()?, [1, 2, -6]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn cumprod(&self, axis: usize) -> Result<RocArray<T::Sum>>
    where
        T: Numeric,
    {
        let (watch, x) = watched("cumprod", self.expr())?;
        watch.gives(scan::accumulate::<T, PRODUCT>("cumprod", &x, axis))
    }

    /// The least element so far along `axis`. From a NaN on, it is NaN.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// assert_eq!(RocArray::from(&[3, 4, 1, 2]).cummin(0)?.to_vec()?, [3, 3, 1, 1]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn cummin(&self, axis: usize) -> Result<RocArray<T>>
    where
        T: Ordered,
    {
        scan::extremes::<T, MIN>("cummin", &self.readable(), axis)
    }

    /// The greatest element so far along `axis`. From a NaN on, it is NaN.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// assert_eq!(RocArray::from(&[3, 1, 4, 2]).cummax(0)?.to_vec()?, [3, 3, 4, 4]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn cummax(&self, axis: usize) -> Result<RocArray<T>>
    where
        T: Ordered,
    {
        scan::extremes::<T, MAX>("cummax", &self.readable(), axis)
    }

    /// The running results of `operator` along `axis`, as NumPy's `ufunc.accumulate` gives. The
    /// operator must be associative, and need not be commutative: it gets the results of two
    /// neighbouring runs of elements, the earlier one first.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let readings = RocArray::from(&[None, Some(3), None, None, Some(5)]);
    /// let latest = roc_fn!(|old: Option<i32>, new: Option<i32>| new.or(old));
    /// let filled = readings.accumulate(0, latest)?;
    /// assert_eq!(filled.to_vec()?, [None, Some(3), Some(3), Some(3), Some(5)]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn accumulate(&self, axis: usize, operator: RocFn<(T, T), T>) -> Result<RocArray<T>> {
        scan::by_operator("accumulate", &self.readable(), axis, operator)
    }

    /// Solves `y[i] = a[i] * y[i - 1] + b[i]` along `axis`, from `y[-1] = 0`, where `b` is this array.
    /// The two broadcast together, so `a` can be a scalar. Integers wrap, and `f16` and `bf16`
    /// accumulate in `f32`.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let rewards = RocArray::from(&[8.0f32, 0.0, 1.0]);
    /// assert_eq!(rewards.linear_recurrence(0, 0.5)?.to_vec()?, [8.0, 4.0, 3.0]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn linear_recurrence<'e>(&self, axis: usize, a: impl Operand<'e, T>) -> Result<RocArray<T>>
    where
        T: Number,
    {
        let (mut watch, b) = watched("linear_recurrence", self.expr())?;
        let a = reading(watch.operand(a.into_expr())?);
        watch.gives(scan::linear_recurrence(&a, &b, axis))
    }

    /// The elements in rising order along the last axis. The sort is stable, -0.0 equals 0.0, NaN
    /// comes last, and every element keeps its bits.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let m = RocArray::from(&[3, 1, 2, 9, 8, 7]).reshape([2, 3])?;
    /// assert_eq!(m.sorted()?.to_vec()?, [1, 2, 3, 7, 8, 9]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn sorted(&self) -> Result<RocArray<T>>
    where
        T: Ordered,
    {
        sort::sorted(&self.readable())
    }

    /// For each element of [`sorted`](Self::sorted), the position along the last axis that it comes
    /// from.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let x = RocArray::from(&[0.5, f32::NAN, 0.0, -0.0]);
    /// assert_eq!(x.argsort()?.to_vec()?, [2, 3, 0, 1]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn argsort(&self) -> Result<RocArray<usize>>
    where
        T: Ordered,
    {
        sort::argsort(&self.readable())
    }

    /// Sorts `keys`, which have this array's shape, and moves the elements with them. Gives the
    /// keys, and then the elements.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let masses = RocArray::from(&[0.5, 1.5, 2.5]);
    /// let (cells, masses) = masses.sorted_by_key(&RocArray::from(&[7u32, 2, 7]))?;
    /// assert_eq!((cells.to_vec()?, masses.to_vec()?), (vec![2, 7, 7], vec![1.5, 0.5, 2.5]));
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn sorted_by_key<'e, K: Ordered>(
        &self,
        keys: impl Operand<'e, K>,
    ) -> Result<(RocArray<K>, RocArray<T>)> {
        sort::by_key(&reading(keys), &self.readable())
    }

    /// The elements or rows that `indices` names along axis 0, as NumPy's `x[indices]` gives. An
    /// index that is negative or too large is a fault.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let x = RocArray::from(&[10, 20, 30]);
    /// assert_eq!(x.gather(&RocArray::from(&[2u32, 0, 2]))?.to_vec()?, [30, 10, 30]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn gather<'e, I: Integer>(&self, indices: impl Operand<'e, I>) -> Result<RocArray<T>> {
        indexing::gather_axis("gather", &self.readable(), 0, &reading(indices))
    }

    /// As [`gather`](Self::gather) along any axis, whose place the axes of `indices` take in the
    /// result. It is NumPy's `take`.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let m = RocArray::from(&[1, 2, 3, 4, 5, 6]).reshape([2, 3])?;
    /// assert_eq!(m.gather_axis(1, &RocArray::from(&[2u32, 0]))?.to_vec()?, [3, 1, 6, 4]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn gather_axis<'e, I: Integer>(
        &self,
        axis: usize,
        indices: impl Operand<'e, I>,
    ) -> Result<RocArray<T>> {
        indexing::gather_axis("gather_axis", &self.readable(), axis, &reading(indices))
    }

    /// Gathers from each lane along `axis` with indices of its own, as NumPy's `take_along_axis`
    /// does. The other axes of the two shapes broadcast.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let m = RocArray::from(&[3, 1, 2, 9, 8, 7]).reshape([2, 3])?;
    /// let least_two = m.gather_along(1, m.argsort()?.slice(s![.., ..2])?)?;
    /// assert_eq!(least_two.to_vec()?, [1, 2, 7, 8]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn gather_along<'e, I: Integer>(
        &self,
        axis: usize,
        indices: impl Operand<'e, I>,
    ) -> Result<RocArray<T>> {
        indexing::gather_along(&self.readable(), axis, &reading(indices))
    }

    /// The elements or rows that one array of indices for each of the leading axes names, as NumPy's
    /// `x[i, j]` gives. The arrays broadcast together, and their shape takes the place of those axes.
    /// An index that is negative or too large for its own axis is a fault.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let m = RocArray::from(&[1, 2, 3, 4, 5, 6]).reshape([2, 3])?;
    /// let (i, j) = (RocArray::from(&[1u32, 0]), RocArray::from(&[0u32, 2]));
    /// assert_eq!(m.gather_nd([&i, &j])?.to_vec()?, [4, 3]);
    /// assert_eq!(m.gather_nd([i.insert_axis(1)?, j.view()])?.to_vec()?, [4, 6, 1, 3]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn gather_nd<'e, I: Integer>(&self, indices: impl Operands<'e, I>) -> Result<RocArray<T>> {
        let indices = indices.into_exprs();
        indexing::gather_nd(&self.readable(), &indices)
    }

    /// Repeats each position along `axis` as often as its element of `counts` says, as NumPy's
    /// `repeat` does. A negative count is an error. This waits for the sum of the counts.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let x = RocArray::from(&[10, 20, 30]);
    /// assert_eq!(x.repeat_by(0, &RocArray::from(&[2u32, 0, 1]))?.to_vec()?, [10, 10, 30]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn repeat_by<'e, I: Integer>(
        &self,
        axis: usize,
        counts: impl Operand<'e, I>,
    ) -> Result<RocArray<T>> {
        repeat::by_counts(&self.readable(), axis, &reading(counts))
    }

    /// The elements where `mask` is true, in row-major order, as NumPy's `x[mask]` gives. A mask with
    /// the shape of only the leading axes selects whole rows. This waits for the count.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let m = RocArray::from(&[1, 2, 3, 4]).reshape([2, 2])?;
    /// assert_eq!(m.masked(m.gt(1))?.to_vec()?, [2, 3, 4]);
    /// assert_eq!(m.masked(&RocArray::from(&[false, true]))?.shape(), [1, 2]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn masked<'e>(&self, mask: impl Operand<'e, bool>) -> Result<RocArray<T>> {
        compact::masked(&self.readable(), &reading(mask))
    }

    /// The flat row-major positions of the elements that are not 0 or `false`. This waits for the
    /// count.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let x = RocArray::from(&[0, 7, 0, -2]);
    /// assert_eq!(x.nonzero()?.to_vec()?, [1, 3]);
    /// assert_eq!(x.lt(0).nonzero()?.to_vec()?, [3]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn nonzero(&self) -> Result<RocArray<usize>>
    where
        T: Numeric,
    {
        compact::nonzero(&self.readable())
    }

    /// As [`nonzero`](Self::nonzero), but gives the positions along each axis, as NumPy's `nonzero`
    /// does.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let m = RocArray::from(&[0, 7, 8, 0]).reshape([2, 2])?;
    /// let places = m.nonzero_by_axis()?;
    /// assert_eq!((places[0].to_vec()?, places[1].to_vec()?), (vec![0, 1], vec![1, 0]));
    /// assert_eq!(m.gather_nd(&places)?.to_vec()?, [7, 8]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn nonzero_by_axis(&self) -> Result<Vec<RocArray<usize>>>
    where
        T: Numeric,
    {
        compact::nonzero_by_axis(&self.readable())
    }

    /// The distinct elements in rising order. All NaNs count as one, and so do -0.0 and 0.0: the
    /// first in the array stands for them. This waits for the count.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// assert_eq!(RocArray::from(&[3, 1, 3, 2]).unique()?.to_vec()?, [1, 2, 3]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn unique(&self) -> Result<RocArray<T>>
    where
        T: Ordered,
    {
        unique::values(&self.readable())
    }

    /// [`unique`](Self::unique), and how often each of its elements occurs.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let (values, counts) = RocArray::from(&[3, 1, 3]).unique_counts()?;
    /// assert_eq!((values.to_vec()?, counts.to_vec()?), (vec![1, 3], vec![1, 2]));
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn unique_counts(&self) -> Result<(RocArray<T>, RocArray<u64>)>
    where
        T: Ordered,
    {
        unique::values_and_counts(&self.readable())
    }

    /// [`unique`](Self::unique), and each element's position in that, in this array's shape.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let (values, inverse) = RocArray::from(&[30, 10, 30]).unique_inverse()?;
    /// assert_eq!((values.to_vec()?, inverse.to_vec()?), (vec![10, 30], vec![1, 0, 1]));
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn unique_inverse(&self) -> Result<(RocArray<T>, RocArray<usize>)>
    where
        T: Ordered,
    {
        unique::values_and_inverse(&self.readable())
    }

    /// [`unique`](Self::unique), with the first positions, the inverse and the counts.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let found = RocArray::from(&[30, 10, 30]).unique_all()?;
    /// assert_eq!((found.values.to_vec()?, found.indices.to_vec()?), (vec![10, 30], vec![1, 0]));
    /// assert_eq!((found.inverse.to_vec()?, found.counts.to_vec()?), (vec![1, 0, 1], vec![1, 2]));
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn unique_all(&self) -> Result<Unique<T>>
    where
        T: Ordered,
    {
        unique::all(&self.readable())
    }

    /// For each element, whether it equals one of `set`, which has any shape and order. NaN equals
    /// nothing.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let x = RocArray::from(&[1, 2, 3]);
    /// assert_eq!(x.isin(&RocArray::from(&[3, 7, 1]))?.to_vec()?, [true, false, true]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn isin<'e>(&self, set: impl Operand<'e, T>) -> Result<RocArray<bool>>
    where
        T: Ordered,
    {
        super::members::members(&self.readable(), &reading(set))
    }

    /// For each of `values`, the first position in this one-dimensional array where it could be
    /// inserted. If the array is not [`sorted`](Self::sorted), the positions are arbitrary, but at
    /// most its length.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let edges = RocArray::from(&[10, 20, 20, 30]);
    /// assert_eq!(edges.searchsorted(&RocArray::from(&[20, 5, 99]))?.to_vec()?, [1, 0, 4]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn searchsorted<'e>(&self, values: impl Operand<'e, T>) -> Result<RocArray<usize>>
    where
        T: Ordered,
    {
        search::places("searchsorted", &self.readable(), &reading(values), false)
    }

    /// As [`searchsorted`](Self::searchsorted), but gives the last such position.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let edges = RocArray::from(&[10, 20, 20, 30]);
    /// assert_eq!(edges.searchsorted_right(20)?.item()?, 3);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn searchsorted_right<'e>(&self, values: impl Operand<'e, T>) -> Result<RocArray<usize>>
    where
        T: Ordered,
    {
        search::places("searchsorted_right", &self.readable(), &reading(values), true)
    }

    /// How many elements fall in each of `bins` equal parts of `range`. A bin holds its lower edge,
    /// and the last one its upper edge too. NaN and elements outside the range are left out. As in
    /// NumPy, the edges are rounded to the type of float elements, and a range of one value is
    /// widened by a half on each side.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let x = RocArray::from(&[0.0, 0.5, 0.75, 1.0, 7.0]);
    /// assert_eq!(x.histogram(2, 0.0..=1.0)?.to_vec()?, [1, 3]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn histogram(&self, bins: usize, range: RangeInclusive<f64>) -> Result<RocArray<u64>>
    where
        T: Ordered,
    {
        histogram::counts(&self.readable(), bins, range)
    }

    /// The sum of the `weights`, which have this array's shape, in each bin of
    /// [`histogram`](Self::histogram). Floats are added as `f64` in no fixed order, so the last bits can
    /// differ between runs.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let (x, masses) = (RocArray::from(&[0.1, 0.9, 0.2]), RocArray::from(&[1.5f32, 4.0, 1.0]));
    /// assert_eq!(x.histogram_weighted(2, 0.0..=1.0, &masses)?.to_vec()?, [2.5, 4.0]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    fn histogram_weighted<'e, W: Ordered>(
        &self,
        bins: usize,
        range: RangeInclusive<f64>,
        weights: impl Operand<'e, W>,
    ) -> Result<RocArray<W::Sum>>
    where
        T: Ordered,
    {
        histogram::weighted(&self.readable(), bins, range, &reading(weights))
    }
}
