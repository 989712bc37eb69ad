//! The `s![]` macro and what it builds.

use super::axes::LAST;
use std::ops::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

/// Describes a slice, with one item per leading axis. Axes left out are kept whole.
///
/// | Item | Selects |
/// |---|---|
/// | `i` | One position, and removes the axis |
/// | `a..b`, `a..=b`, `a..`, `..b`, `..` | A range |
/// | `a..b;k` | Every `k`th position of the range, from its far end if `k` is negative |
///
/// A negative position counts from the end of the axis. One outside the axis is an error. A minus sign
/// can stand before any integer and beside any, as in `n..-1` and `..-k - 1` with `usize`s.
///
/// ```
/// # use rocarray::prelude::*;
/// let x = RocArray::from(&[0, 1, 2, 3, 4, 5]);
/// assert_eq!(x.slice(s![1..-1])?.to_vec()?, [1, 2, 3, 4]);
/// assert_eq!(x.slice(s![..;-2])?.to_vec()?, [5, 3, 1]);
/// assert_eq!(x.reshape([2, 3])?.slice(s![.., -1])?.to_vec()?, [2, 5]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[macro_export]
macro_rules! s {
    (@item $at:expr) => { $crate::SliceItem::__of($crate::__private::slice_position!($crate, $at)) };
    (@item $range:expr, $step:expr) => { $crate::SliceItem::stepped($crate::__private::slice_position!($crate, $range), $crate::__private::slice_position!($crate, $step)) };
    ($($at:expr $(; $step:expr)?),* $(,)?) => {{
        #[allow(clippy::reversed_empty_ranges)]
        let items = [$($crate::s!(@item $at $(, $step)?)),*];
        items
    }};
}

/// What a slice takes from one axis. [`s!`](crate::s) builds these; build them yourself where the
/// rank is known only at run time.
///
/// ```
/// # use rocarray::{prelude::*, SliceItem};
/// let m = RocArray::<u8>::zeros([4, 6, 8])?;
/// let items = vec![SliceItem::stepped(.., 2); m.shape().len()];
/// assert_eq!(m.slice(items)?.shape(), [2, 3, 4]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SliceItem(Item);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Item {
    One(i128),
    Range { start: i128, end: sealed::End, step: i128 },
}

/// The positions that an item selects from an axis of known length.
pub(crate) enum Selection {
    One(usize),
    Run { first: usize, len: usize, step: isize },
}

/// Why an item does not apply to an axis.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Misfit {
    #[error("index {0} is out of bounds{hint}", hint = if *.0 == LAST as i128 { "; `LAST` names an axis, and the last position is -1" } else { "" })]
    OutOfBounds(i128),
    #[error("the step is 0")]
    NoStep,
    #[error(
        "the range starts at {0} but ends at {1}; write the lower end first, even with a negative step"
    )]
    Backwards(usize, usize),
}

mod sealed {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub enum End {
        Before(i128),
        After(i128),
        Open,
    }
    pub trait Index: Copy {
        fn widen(self) -> i128;
    }
    /// An end of a range that has a minus sign at either end.
    #[derive(Clone, Copy)]
    pub struct Position(pub(super) i128);
    #[diagnostic::on_unimplemented(
        message = "`{Self}` cannot stand in `s![]`",
        note = "it takes integers and ranges; for NumPy's `None` call `insert_axis`, and for an array of positions `gather`"
    )]
    pub trait IntoItem {
        fn into_item(self) -> super::SliceItem;
    }
    #[diagnostic::do_not_recommend]
    impl<I: Into<super::SliceItem>> IntoItem for I {
        #[inline]
        fn into_item(self) -> super::SliceItem {
            self.into()
        }
    }
    pub trait Range {
        fn ends(self) -> (i128, End);
    }
}
use sealed::{End, Position};

/// An integer type that [`s!`](crate::s) accepts: `usize`, `isize`, `u32`, `i32`, `u64` or `i64`.
pub trait SliceIndex: sealed::Index {}

/// A range of [`SliceIndex`] values, or `..`.
pub trait SliceRange: sealed::Range {}

macro_rules! indices {
    ($($t:ty),*) => {$(
        impl SliceIndex for $t {}
        impl sealed::Index for $t {
            #[inline]
            fn widen(self) -> i128 {
                self as i128
            }
        }
        impl From<$t> for SliceItem {
            #[inline]
            fn from(index: $t) -> Self {
                Self(Item::One(index as i128))
            }
        }
    )*};
}

indices!(usize, isize, u32, i32, u64, i64);

/// `-k` of a reference is a number too.
impl<I: sealed::Index> sealed::Index for &I {
    #[inline]
    fn widen(self) -> i128 {
        I::widen(*self)
    }
}

impl SliceIndex for Position {}

impl sealed::Index for Position {
    #[inline]
    fn widen(self) -> i128 {
        self.0
    }
}

#[doc(hidden)]
impl From<Position> for SliceItem {
    #[inline]
    fn from(index: Position) -> Self {
        Self(Item::One(index.0))
    }
}

macro_rules! ranges {
    ($($range:ident $(<$index:ident>)?, |$r:pat_param| $ends:expr;)*) => {$(
        impl$(<$index: SliceIndex>)? SliceRange for $range$(<$index>)? {}
        impl$(<$index: SliceIndex>)? sealed::Range for $range$(<$index>)? {
            #[inline]
            fn ends(self) -> (i128, End) {
                let $r = self;
                $ends
            }
        }
        impl$(<$index: SliceIndex>)? From<$range$(<$index>)?> for SliceItem {
            #[inline]
            fn from(range: $range$(<$index>)?) -> Self {
                Self::stepped(range, 1)
            }
        }
    )*};
}

ranges! {
    Range<I>, |r| (r.start.widen(), End::Before(r.end.widen()));
    RangeInclusive<I>, |r| (r.start().widen(), End::After(r.end().widen()));
    RangeFrom<I>, |r| (r.start.widen(), End::Open);
    RangeTo<I>, |r| (0, End::Before(r.end.widen()));
    RangeToInclusive<I>, |r| (0, End::After(r.end.widen()));
    RangeFull, |_| (0, End::Open);
}

impl SliceItem {
    /// Every `step`th position of `range`, from its far end if `step` is negative.
    #[inline]
    pub fn stepped(range: impl SliceRange, step: impl SliceIndex) -> Self {
        let (start, end) = range.ends();
        Self(Item::Range { start, end, step: step.widen() })
    }

    #[doc(hidden)]
    #[inline]
    pub fn __of(item: impl sealed::IntoItem) -> Self {
        item.into_item()
    }

    #[doc(hidden)]
    #[inline]
    pub fn __widen(index: impl sealed::Index) -> i128 {
        index.widen()
    }

    /// What takes more than 64 bits is beyond every axis either way.
    #[doc(hidden)]
    #[inline]
    pub fn __position(index: i128) -> Position {
        Position(index.clamp(-i128::from(u64::MAX), u64::MAX.into()))
    }

    /// Applies the item to an axis, whose length must fit an `isize`.
    #[inline(always)]
    pub(crate) fn select(&self, axis_len: usize) -> Result<Selection, Misfit> {
        // Every position came from 64 bits. One before the axis wraps to beyond `isize::MAX`.
        let resolve = |position: i128, limit: usize| {
            let resolved =
                (position as usize).wrapping_add(if position < 0 { axis_len } else { 0 });
            if resolved < limit { Ok(resolved) } else { Err(Misfit::OutOfBounds(position)) }
        };
        let (start, end, step) = match self.0 {
            Item::One(index) => return Ok(Selection::One(resolve(index, axis_len)?)),
            Item::Range { step: 0, .. } => return Err(Misfit::NoStep),
            Item::Range { start, end, step } => (resolve(start, axis_len + 1)?, end, step),
        };
        let end = match end {
            End::Before(end) => resolve(end, axis_len + 1)?,
            End::After(last) => resolve(last, axis_len)? + 1,
            End::Open => axis_len,
        };
        let span = end.checked_sub(start).ok_or(Misfit::Backwards(start, end))?;
        let len = match step.unsigned_abs() as usize {
            0 | 1 => span,
            distance => span.div_ceil(distance),
        };
        let first = if step < 0 && len > 0 { end - 1 } else { start };
        // A step too long for an `isize` selects one position at most, and is then never used.
        Ok(Selection::Run { first, len, step: step as isize })
    }
}
