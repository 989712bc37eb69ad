//! Atomic operations. All are relaxed, and atomic across the device.

use std::ops::{Add, BitAnd, BitOr, BitXor, Sub};

use super::sealed::Sealed;
use crate::{Element, bf16, f16};

/// A type with atomic operations: the 32- and 64-bit integers, `f16`, `bf16`, `f32` and `f64`.
///
/// ```
/// # use rocarray::prelude::*;
/// #[roc_device]
/// fn tally<T: rocarray::Atomic>(total: &mut T, amount: T) {
///     atomic_add(total, amount);
/// }
/// let mut total = 1.0f64;
/// tally(&mut total, 2.0);
/// assert_eq!(total, 3.0);
/// ```
pub trait Atomic: Element + Sealed {
    #[doc(hidden)]
    fn __plus(self, other: Self) -> Self;
    #[doc(hidden)]
    fn __minus(self, other: Self) -> Self;
    #[doc(hidden)]
    fn __least(self, other: Self) -> Self;
    #[doc(hidden)]
    fn __greatest(self, other: Self) -> Self;
    #[doc(hidden)]
    fn __same_bits(self, other: Self) -> bool;
}

macro_rules! atomic {
    ($($t:ty),*: $plus:ident, $minus:ident) => {$(
        // Some releases of `half` keep a NaN in `self`, so `__least` and `__greatest` test for one.
        #[allow(clippy::eq_op, reason = "only NaN differs from itself")]
        impl Atomic for $t {
            #[inline]
            fn __plus(self, other: Self) -> Self {
                self.$plus(other)
            }
            #[inline]
            fn __minus(self, other: Self) -> Self {
                self.$minus(other)
            }
            #[inline]
            fn __least(self, other: Self) -> Self {
                if self == self { self.min(other) } else { other }
            }
            #[inline]
            fn __greatest(self, other: Self) -> Self {
                if self == self { self.max(other) } else { other }
            }
            #[inline]
            fn __same_bits(self, other: Self) -> bool {
                self.to_ne_bytes() == other.to_ne_bytes()
            }
        }
    )*};
}

atomic!(i32, u32, i64, u64, isize, usize: wrapping_add, wrapping_sub);
atomic!(f16, bf16, f32, f64: add, sub);

intrinsics! {
    /// Adds `value`; integers wrap. Returns the old value.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// #[roc_kernel]
    /// fn example(cell: &mut [u32]) {
    ///     atomic_add(&mut cell[0], 1);
    /// }
    /// let mut cell = RocArray::from(&[0u32]);
    /// example(&mut cell).launch(4)?;
    /// assert_eq!(cell.to_vec()?, [4]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    fn atomic_add[T: Atomic](target: &mut T, value: T) -> T {
        std::mem::replace(target, target.__plus(value))
    }

    /// Subtracts `value`; integers wrap. Returns the old value.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// #[roc_kernel]
    /// fn example(cell: &mut [u32]) {
    ///     atomic_sub(&mut cell[0], 1);
    /// }
    /// let mut cell = RocArray::from(&[10u32]);
    /// example(&mut cell).launch(4)?;
    /// assert_eq!(cell.to_vec()?, [6]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    fn atomic_sub[T: Atomic](target: &mut T, value: T) -> T {
        std::mem::replace(target, target.__minus(value))
    }

    /// Keeps the smaller value; floats ignore NaN. Returns the old value.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// #[roc_kernel]
    /// fn example(cell: &mut [u32]) {
    ///     atomic_min(&mut cell[0], global_id().x as u32 + 2);
    /// }
    /// let mut cell = RocArray::from(&[9u32]);
    /// example(&mut cell).launch(4)?;
    /// assert_eq!(cell.to_vec()?, [2]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    fn atomic_min[T: Atomic](target: &mut T, value: T) -> T {
        std::mem::replace(target, target.__least(value))
    }

    /// Keeps the larger value; floats ignore NaN. Returns the old value.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// #[roc_kernel]
    /// fn example(cell: &mut [u32]) {
    ///     atomic_max(&mut cell[0], global_id().x as u32);
    /// }
    /// let mut cell = RocArray::from(&[0u32]);
    /// example(&mut cell).launch(4)?;
    /// assert_eq!(cell.to_vec()?, [3]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    fn atomic_max[T: Atomic](target: &mut T, value: T) -> T {
        std::mem::replace(target, target.__greatest(value))
    }

    /// Clears the bits that `value` lacks. Returns the old value.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// #[roc_kernel]
    /// fn example(cell: &mut [u32]) {
    ///     atomic_and(&mut cell[0], !(1 << global_id().x));
    /// }
    /// let mut cell = RocArray::from(&[255u32]);
    /// example(&mut cell).launch(4)?;
    /// assert_eq!(cell.to_vec()?, [240]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    fn atomic_and[T: Atomic + BitAnd<Output = T>](target: &mut T, value: T) -> T {
        std::mem::replace(target, *target & value)
    }

    /// Sets the bits of `value`. Returns the old value.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// #[roc_kernel]
    /// fn example(cell: &mut [u32]) {
    ///     atomic_or(&mut cell[0], 1 << global_id().x);
    /// }
    /// let mut cell = RocArray::from(&[0u32]);
    /// example(&mut cell).launch(4)?;
    /// assert_eq!(cell.to_vec()?, [15]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    fn atomic_or[T: Atomic + BitOr<Output = T>](target: &mut T, value: T) -> T {
        std::mem::replace(target, *target | value)
    }

    /// Flips the bits of `value`. Returns the old value.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// #[roc_kernel]
    /// fn example(cell: &mut [u32]) {
    ///     atomic_xor(&mut cell[0], 1 << global_id().x);
    /// }
    /// let mut cell = RocArray::from(&[1u32]);
    /// example(&mut cell).launch(4)?;
    /// assert_eq!(cell.to_vec()?, [14]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    fn atomic_xor[T: Atomic + BitXor<Output = T>](target: &mut T, value: T) -> T {
        std::mem::replace(target, *target ^ value)
    }

    /// Stores `value`. Returns the old value.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// #[roc_kernel]
    /// fn example(cell: &mut [u32]) {
    ///     atomic_swap(&mut cell[0], 7);
    /// }
    /// let mut cell = RocArray::from(&[0u32]);
    /// example(&mut cell).launch(4)?;
    /// assert_eq!(cell.to_vec()?, [7]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    fn atomic_swap[T: Atomic](target: &mut T, value: T) -> T {
        std::mem::replace(target, value)
    }

    /// Stores `new` if the target has the bits of `current`. Returns the old value either way.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// #[roc_kernel]
    /// fn example(out: &mut [u32]) {
    ///     if atomic_compare_exchange(&mut out[0], 0, 1) == 0 {
    ///         atomic_add(&mut out[1], 1); // one work-item wins
    ///     }
    /// }
    /// let mut out = RocArray::zeros(2)?;
    /// example(&mut out).launch(4)?;
    /// assert_eq!(out.to_vec()?, [1, 1]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    fn atomic_compare_exchange[T: Atomic](target: &mut T, current: T, new: T) -> T {
        std::mem::replace(target, if target.__same_bits(current) { new } else { *target })
    }

    /// Reads a value that other work-items may be writing.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// #[roc_kernel]
    /// fn example(out: &mut [u32]) {
    ///     out[1] = atomic_load(&out[0]) + 1;
    /// }
    /// let mut out = RocArray::zeros(2)?;
    /// example(&mut out).launch(1)?;
    /// assert_eq!(out.to_vec()?, [0, 1]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    fn atomic_load[T: Atomic](source: &T) -> T {
        *source
    }

    /// Writes a value that other work-items may be reading or writing.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// #[roc_kernel]
    /// fn example(out: &mut [u32]) {
    ///     atomic_store(&mut out[0], 5);
    /// }
    /// let mut out = RocArray::zeros(1)?;
    /// example(&mut out).launch(4)?;
    /// assert_eq!(out.to_vec()?, [5]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    fn atomic_store[T: Atomic](target: &mut T, value: T) -> () {
        *target = value
    }
}
