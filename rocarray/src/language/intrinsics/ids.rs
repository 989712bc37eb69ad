//! Where a work-item is in its launch.

use super::outside_kernel;
pub use crate::base::dim3::Dim3;

intrinsics! {
    /// This work-item's position in the whole launch.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// #[roc_kernel]
    /// fn example(out: &mut [usize]) {
    ///     let i = global_id().x;
    ///     out[i] = 10 * i;
    /// }
    /// let mut out = RocArray::zeros(4)?;
    /// example(&mut out).launch(4)?;
    /// assert_eq!(out.to_vec()?, [0, 10, 20, 30]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    fn global_id[]() -> Dim3 {
        outside_kernel()
    }

    /// The number of work-items in the launch.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// #[roc_kernel]
    /// fn example(out: &mut [usize]) {
    ///     out[global_id().x] = global_size().x;
    /// }
    /// let mut out = RocArray::zeros(4)?;
    /// example(&mut out).launch(4)?;
    /// assert_eq!(out.to_vec()?, [4; 4]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    fn global_size[]() -> Dim3 {
        outside_kernel()
    }

    /// This work-item's position in its group.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// #[roc_kernel]
    /// fn example(out: &mut [usize]) {
    ///     out[global_id().x] = local_id().x;
    /// }
    /// let mut out = RocArray::zeros(4)?;
    /// example(&mut out).launch(Grid::groups(2).of(2))?;
    /// assert_eq!(out.to_vec()?, [0, 1, 0, 1]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    fn local_id[]() -> Dim3 {
        outside_kernel()
    }

    /// The position of this work-item's group in the launch.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// #[roc_kernel]
    /// fn example(out: &mut [usize]) {
    ///     out[global_id().x] = group_id().x;
    /// }
    /// let mut out = RocArray::zeros(4)?;
    /// example(&mut out).launch(Grid::groups(2).of(2))?;
    /// assert_eq!(out.to_vec()?, [0, 0, 1, 1]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    fn group_id[]() -> Dim3 {
        outside_kernel()
    }

    /// The number of work-items in a group.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// #[roc_kernel]
    /// fn example(out: &mut [usize]) {
    ///     out[global_id().x] = group_size().x;
    /// }
    /// let mut out = RocArray::zeros(4)?;
    /// example(&mut out).launch(Grid::groups(2).of(2))?;
    /// assert_eq!(out.to_vec()?, [2; 4]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    fn group_size[]() -> Dim3 {
        outside_kernel()
    }

    /// The number of groups in the launch.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// #[roc_kernel]
    /// fn example(out: &mut [usize]) {
    ///     out[global_id().x] = group_count().x;
    /// }
    /// let mut out = RocArray::zeros(4)?;
    /// example(&mut out).launch(Grid::groups(4).of(1))?;
    /// assert_eq!(out.to_vec()?, [4; 4]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    fn group_count[]() -> Dim3 {
        outside_kernel()
    }
}
