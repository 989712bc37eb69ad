//! Memory that a group shares, barriers and fences.

use std::sync::atomic::{Ordering, fence};

use super::outside_kernel;
use crate::Element;

intrinsics! {
    /// A `T` that all work-items of the group share. Each call in the source is its own value,
    /// which is unspecified until it is written.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// #[roc_kernel]
    /// fn example(out: &mut [usize]) {
    ///     let mut tile = shared::<[usize; 4]>();
    ///     let i = local_id().x;
    ///     tile[i] = i;
    ///     barrier();
    ///     out[i] = tile[3 - i];
    /// }
    /// let mut out = RocArray::zeros(4)?;
    /// example(&mut out).launch(Grid::groups(1).of(4))?;
    /// assert_eq!(out.to_vec()?, [3, 2, 1, 0]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    fn shared[T: Element]() -> &'static mut T {
        outside_kernel()
    }

    /// A slice that all work-items of the group share, as long as
    /// [`Launch::shared_len`](crate::Launch::shared_len) says. Each call in the source is its own
    /// slice.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// #[roc_kernel]
    /// fn example(out: &mut [usize]) {
    ///     let tile = shared_slice::<usize>();
    ///     let i = local_id().x;
    ///     tile[i] = i;
    ///     barrier();
    ///     out[i] = tile[3 - i];
    /// }
    /// let mut out = RocArray::zeros(4)?;
    /// example(&mut out).shared_len(4).launch(Grid::groups(1).of(4))?;
    /// assert_eq!(out.to_vec()?, [3, 2, 1, 0]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    fn shared_slice[T: Element]() -> &'static mut [T] {
        outside_kernel()
    }

    /// Waits for the rest of the group, and makes its writes visible. Every work-item of the group
    /// that has not failed must reach the same barrier.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// #[roc_kernel]
    /// fn example(out: &mut [usize]) {
    ///     let tile = shared::<[usize; 4]>();
    ///     let i = local_id().x;
    ///     tile[i] = i;
    ///     barrier();
    ///     out[i] = tile[3 - i];
    /// }
    /// let mut out = RocArray::zeros(4)?;
    /// example(&mut out).launch(Grid::groups(1).of(4))?;
    /// assert_eq!(out.to_vec()?, [3, 2, 1, 0]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    fn barrier[]() -> () {
        outside_kernel()
    }

    /// A [`barrier()`] that counts the work-items whose `vote` is true.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// #[roc_kernel]
    /// fn example(out: &mut [usize]) {
    ///     out[local_id().x] = barrier_count(local_id().x > 0);
    /// }
    /// let mut out = RocArray::zeros(4)?;
    /// example(&mut out).launch(Grid::groups(1).of(4))?;
    /// assert_eq!(out.to_vec()?, [3; 4]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    fn barrier_count[](vote: bool) -> usize {
        outside_kernel()
    }

    /// A [`barrier()`] that tells whether any work-item's `vote` is true.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// #[roc_kernel]
    /// fn example(out: &mut [bool]) {
    ///     out[local_id().x] = barrier_any(local_id().x == 2);
    /// }
    /// let mut out = RocArray::zeros(4)?;
    /// example(&mut out).launch(Grid::groups(1).of(4))?;
    /// assert_eq!(out.to_vec()?, [true; 4]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    fn barrier_any[](vote: bool) -> bool {
        outside_kernel()
    }

    /// A [`barrier()`] that tells whether every work-item's `vote` is true.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// #[roc_kernel]
    /// fn example(out: &mut [bool]) {
    ///     out[local_id().x] = barrier_all(local_id().x < 4);
    /// }
    /// let mut out = RocArray::zeros(4)?;
    /// example(&mut out).launch(Grid::groups(1).of(4))?;
    /// assert_eq!(out.to_vec()?, [true; 4]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    fn barrier_all[](vote: bool) -> bool {
        outside_kernel()
    }

    /// Orders this work-item's memory accesses before and after it, as its group sees them.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// #[roc_kernel]
    /// fn example(out: &mut [u32]) {
    ///     out[0] = 42;
    ///     fence_group(); // the value is visible before the flag
    ///     atomic_store(&mut out[1], 1);
    /// }
    /// let mut out = RocArray::zeros(2)?;
    /// example(&mut out).launch(1)?;
    /// assert_eq!(out.to_vec()?, [42, 1]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    fn fence_group[]() -> () {
        fence(Ordering::SeqCst)
    }

    /// Orders this work-item's memory accesses before and after it, as the device sees them.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// #[roc_kernel]
    /// fn example(out: &mut [u32]) {
    ///     out[0] = 42;
    ///     fence_device(); // the value is visible before the flag
    ///     atomic_store(&mut out[1], 1);
    /// }
    /// let mut out = RocArray::zeros(2)?;
    /// example(&mut out).launch(1)?;
    /// assert_eq!(out.to_vec()?, [42, 1]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    fn fence_device[]() -> () {
        fence(Ordering::SeqCst)
    }

    /// Orders this work-item's memory accesses before and after it, as the whole machine sees them.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// #[roc_kernel]
    /// fn example(out: &mut [u32]) {
    ///     out[0] = 42;
    ///     fence_system(); // the value is visible before the flag
    ///     atomic_store(&mut out[1], 1);
    /// }
    /// let mut out = RocArray::zeros(2)?;
    /// example(&mut out).launch(1)?;
    /// assert_eq!(out.to_vec()?, [42, 1]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    fn fence_system[]() -> () {
        fence(Ordering::SeqCst)
    }
}
