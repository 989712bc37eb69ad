//! Operations across a wave: 32 or 64 consecutive work-items of a group.
//!
//! The lanes that take part in an operation are those that reach it together, by the same branches
//! and in the same loop iterations.

use super::outside_kernel;
use crate::DeviceValue;

intrinsics! {
    /// The number of lanes in a full wave: 32 or 64.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// #[roc_kernel]
    /// fn example(out: &mut [bool]) {
    ///     let lane = lane_id();
    ///     out[lane] = wave_size() == 32 || wave_size() == 64;
    /// }
    /// let mut out = RocArray::zeros(4)?;
    /// example(&mut out).launch(Grid::groups(1).of(4))?;
    /// assert_eq!(out.to_vec()?, [true; 4]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    fn wave_size[]() -> usize {
        outside_kernel()
    }

    /// This work-item's position in its wave.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// #[roc_kernel]
    /// fn example(out: &mut [usize]) {
    ///     let lane = lane_id();
    ///     out[lane] = lane;
    /// }
    /// let mut out = RocArray::zeros(4)?;
    /// example(&mut out).launch(Grid::groups(1).of(4))?;
    /// assert_eq!(out.to_vec()?, [0, 1, 2, 3]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    fn lane_id[]() -> usize {
        outside_kernel()
    }

    /// One bit for each lane that takes part.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// #[roc_kernel]
    /// fn example(out: &mut [u64]) {
    ///     let lane = lane_id();
    ///     out[lane] = wave_active_mask();
    /// }
    /// let mut out = RocArray::zeros(4)?;
    /// example(&mut out).launch(Grid::groups(1).of(4))?;
    /// assert_eq!(out.to_vec()?, [0b1111; 4]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    fn wave_active_mask[]() -> u64 {
        outside_kernel()
    }

    /// One bit for each lane whose `vote` is true.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// #[roc_kernel]
    /// fn example(out: &mut [u64]) {
    ///     let lane = lane_id();
    ///     out[lane] = wave_ballot(lane > 1);
    /// }
    /// let mut out = RocArray::zeros(4)?;
    /// example(&mut out).launch(Grid::groups(1).of(4))?;
    /// assert_eq!(out.to_vec()?, [0b1100; 4]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    fn wave_ballot[](vote: bool) -> u64 {
        outside_kernel()
    }

    /// Whether any lane's `vote` is true.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// #[roc_kernel]
    /// fn example(out: &mut [bool]) {
    ///     let lane = lane_id();
    ///     out[lane] = wave_any(lane == 2);
    /// }
    /// let mut out = RocArray::zeros(4)?;
    /// example(&mut out).launch(Grid::groups(1).of(4))?;
    /// assert_eq!(out.to_vec()?, [true; 4]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    fn wave_any[](vote: bool) -> bool {
        outside_kernel()
    }

    /// Whether every lane's `vote` is true.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// #[roc_kernel]
    /// fn example(out: &mut [bool]) {
    ///     let lane = lane_id();
    ///     out[lane] = wave_all(lane < 4);
    /// }
    /// let mut out = RocArray::zeros(4)?;
    /// example(&mut out).launch(Grid::groups(1).of(4))?;
    /// assert_eq!(out.to_vec()?, [true; 4]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    fn wave_all[](vote: bool) -> bool {
        outside_kernel()
    }

    /// The `value` of `lane`.
    /// If that lane does not take part, the caller gets its own value.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// #[roc_kernel]
    /// fn example(out: &mut [usize]) {
    ///     let lane = lane_id();
    ///     out[lane] = wave_shuffle(10 * lane, 2);
    /// }
    /// let mut out = RocArray::zeros(4)?;
    /// example(&mut out).launch(Grid::groups(1).of(4))?;
    /// assert_eq!(out.to_vec()?, [20; 4]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    fn wave_shuffle[T: DeviceValue](value: T, lane: usize) -> T {
        outside_kernel()
    }

    /// The `value` of the lane `distance` below this one.
    /// If that lane does not take part, the caller gets its own value.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// #[roc_kernel]
    /// fn example(out: &mut [usize]) {
    ///     let lane = lane_id();
    ///     out[lane] = wave_shuffle_up(lane, 1);
    /// }
    /// let mut out = RocArray::zeros(4)?;
    /// example(&mut out).launch(Grid::groups(1).of(4))?;
    /// assert_eq!(out.to_vec()?, [0, 0, 1, 2]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    fn wave_shuffle_up[T: DeviceValue](value: T, distance: usize) -> T {
        outside_kernel()
    }

    /// The `value` of the lane `distance` above this one.
    /// If that lane does not take part, the caller gets its own value.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// #[roc_kernel]
    /// fn example(out: &mut [usize]) {
    ///     let lane = lane_id();
    ///     out[lane] = wave_shuffle_down(lane, 1);
    /// }
    /// let mut out = RocArray::zeros(4)?;
    /// example(&mut out).launch(Grid::groups(1).of(4))?;
    /// assert_eq!(out.to_vec()?, [1, 2, 3, 3]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    fn wave_shuffle_down[T: DeviceValue](value: T, distance: usize) -> T {
        outside_kernel()
    }

    /// The `value` of the lane `lane_id() ^ bits`.
    /// If that lane does not take part, the caller gets its own value.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// #[roc_kernel]
    /// fn example(out: &mut [usize]) {
    ///     let lane = lane_id();
    ///     out[lane] = wave_shuffle_xor(lane, 1);
    /// }
    /// let mut out = RocArray::zeros(4)?;
    /// example(&mut out).launch(Grid::groups(1).of(4))?;
    /// assert_eq!(out.to_vec()?, [1, 0, 3, 2]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    fn wave_shuffle_xor[T: DeviceValue](value: T, bits: usize) -> T {
        outside_kernel()
    }
}
