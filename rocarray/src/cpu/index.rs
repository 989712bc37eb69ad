//! Checked indexing of slices, arrays and views.

use std::ops::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

use super::context::{Cx, Item, Outcome, Stop};
use super::mem::{Mem, ReadOnly, Writable, load};
use super::operators::Overload;
use crate::base::element::{FromCpu, Kind, Leaves, Native, OnCpu};
use crate::language::intrinsics::{View, ViewMut};
use crate::language::overload::Own;
use crate::language::reason;

/// Why an index is out of bounds.
#[derive(Clone, Copy)]
pub enum Miss {
    Index { len: usize, index: usize },
    Axis { axis: usize, len: usize, index: usize },
    Range { len: usize, start: usize, end: usize, inclusive: bool },
}

impl Miss {
    #[cold]
    #[inline(never)]
    fn report(self, item: Item<'_>) -> Stop {
        item.fault(true, &|| match self {
            Self::Index { len, index } => reason::index(len as u64, index as u64),
            Self::Axis { axis, len, index } => reason::axis_index(axis, len as u64, index as u64),
            Self::Range { len, start, end, inclusive } => {
                reason::range(len as u64, start as u64, end as u64, inclusive)
            }
        })
    }
}

/// A handle that `I` can index.
pub trait At<'a, I> {
    /// The type of the place that this finds.
    type Part: ?Sized;

    /// Whether that place may be written.
    type Access;

    /// The place, if the index is in bounds.
    fn find(self, index: I) -> Result<&'a Mem<Self::Part, Self::Access>, Miss>;
}

impl<'a, T, A> At<'a, usize> for &'a Mem<[T], A> {
    type Part = T;
    type Access = A;

    #[inline(always)]
    fn find(self, index: usize) -> Result<&'a Mem<T, A>, Miss> {
        let cells = self.cells();
        let len = cells.len();
        if index < len { Ok(&cells[index]) } else { Err(Miss::Index { len, index }) }
    }
}

macro_rules! ranges {
    ($($range:ty: |$r:pat_param, $len:pat_param| $bounds:expr;)*) => {$(
        impl<'a, T, A> At<'a, $range> for &'a Mem<[T], A> {
            type Part = [T];
            type Access = A;

            #[inline]
            fn find(self, range: $range) -> Result<&'a Mem<[T], A>, Miss> {
                let len = self.cells().len();
                let ($r, $len) = (&range, len);
                let (start, end, inclusive) = $bounds;
                let miss = Miss::Range { len, start, end, inclusive };
                self.cells().get(range).map(Mem::from_cells).ok_or(miss)
            }
        }
    )*};
}

ranges! {
    Range<usize>: |r, _| (r.start, r.end, false);
    RangeInclusive<usize>: |r, _| (*r.start(), *r.end(), true);
    RangeFrom<usize>: |r, len| (r.start, len, false);
    RangeTo<usize>: |r, _| (0, r.end, false);
    RangeToInclusive<usize>: |r, _| (0, r.end, true);
    RangeFull: |_, len| (0, len, false);
}

impl<'a, T, A, I, const N: usize> At<'a, I> for &'a Mem<[T; N], A>
where
    &'a Mem<[T], A>: At<'a, I>,
{
    type Part = <&'a Mem<[T], A> as At<'a, I>>::Part;
    type Access = <&'a Mem<[T], A> as At<'a, I>>::Access;

    #[inline(always)]
    fn find(self, index: I) -> Result<&'a Mem<Self::Part, Self::Access>, Miss> {
        <&Mem<[T], A>>::find(self, index)
    }
}

macro_rules! views {
    ($($view:ident $(.$inner:tt)?: $access:ty),*) => {$(
        impl<'a, T, A, const N: usize> At<'a, [usize; N]> for &Mem<$view<'a, T, N>, A> {
            type Part = T;
            type Access = $access;

            #[inline]
            fn find(self, index: [usize; N]) -> Result<&'a Mem<T, $access>, Miss> {
                let view = Mem::snapshot(self)$(.$inner)?;
                let (mut address, mut axis) = (view.first, 0);
                while axis < N {
                    let (len, index) = (view.shape[axis], index[axis]);
                    if index >= len {
                        return Err(Miss::Axis { axis, len, index });
                    }
                    address = address.wrapping_offset((index as isize).wrapping_mul(view.strides[axis]));
                    axis += 1;
                }
                // SAFETY: every axis is in bounds, so this is an element of the array that the
                // launch borrows. A `ViewMut` borrows it exclusively.
                Ok(unsafe { Mem::from_ptr(address) })
            }
        }
    )*};
}

views!(View: ReadOnly, ViewMut.0: Writable);

/// The place `base[index]`.
#[inline]
pub fn index<'a, B: At<'a, I>, I>(
    base: B,
    index: I,
    cx: impl Cx,
) -> Outcome<&'a Mem<B::Part, B::Access>> {
    match base.find(index) {
        Ok(place) => Ok(place),
        Err(miss) => Err(miss.report(cx.item())),
    }
}

/// A handle that `I` can index. `Whose` says whether by the user's `impl`.
#[diagnostic::on_unimplemented(message = "device code cannot index this")]
pub trait Select<'a, Whose, I, const MUTABLE: bool> {
    /// The type of the place that this finds.
    type Part: ?Sized;
    /// Whether that place may be written.
    type Access;

    /// The place.
    fn select(self, index: I, cx: impl Cx) -> Outcome<&'a Mem<Self::Part, Self::Access>>;
}

impl<'a, B: At<'a, I>, I, const MUTABLE: bool> Select<'a, (), I, MUTABLE> for B {
    type Part = B::Part;
    type Access = B::Access;

    #[inline(always)]
    fn select(self, at: I, cx: impl Cx) -> Outcome<&'a Mem<B::Part, B::Access>> {
        index(self, at, cx)
    }
}

/// A handle, taken apart.
pub trait Handle<'a> {
    /// The type of its place.
    type Part: ?Sized + 'a;
    /// Whether that may be written.
    type Access: 'a;

    /// The handle itself.
    fn handle(self) -> &'a Mem<Self::Part, Self::Access>;
}

impl<'a, T: ?Sized, A> Handle<'a> for &'a Mem<T, A> {
    type Part = T;
    type Access = A;

    #[inline(always)]
    fn handle(self) -> Self {
        self
    }
}

macro_rules! overloads {
    ($($kind:ident, $mutable:literal, [$($keyword:tt)?], [$($generic:ident)?] $access:ty, $convert:path;)*) => {$(
        impl<'a, T, I, P $(, $generic)?> Select<'a, Own, I, $mutable> for &'a Mem<T, $access>
        where
            T: FromCpu<__Native: OnCpu<__Cpu = T> + 'a>,
            I: FromCpu<__Native: OnCpu<__Cpu = I>>,
            Native<T>: Overload<{ Kind::$kind as usize }, &'a $($keyword)? Native<T>, Native<I>, __Result: OnCpu<__Cpu = P>>,
            P: Handle<'a>,
        {
            type Part = P::Part;
            type Access = P::Access;

            #[inline(always)]
            fn select(self, index: I, cx: impl Cx) -> Outcome<&'a Mem<P::Part, P::Access>> {
                Native::<T>::__roc_run($convert(self), index, cx).map(P::handle)
            }
        }
    )*};
}

overloads! {
    Index, false, [], [A] A, Mem::read_only;
    IndexMut, true, [mut], [] Writable, Mem::writable;
}

/// The place `base[index]`, which is written or borrowed mutably if `MUTABLE`.
#[inline(always)]
pub fn select<'a, Whose, B: Select<'a, Whose, I, MUTABLE>, I, const MUTABLE: bool>(
    base: B,
    index: I,
    cx: impl Cx,
) -> Outcome<&'a Mem<B::Part, B::Access>> {
    base.select(index, cx)
}

/// The value `base[index]`.
#[inline]
pub fn read<'a, Whose, B, I, T>(base: B, index: I, cx: impl Cx) -> Outcome<T>
where
    B: Select<'a, Whose, I, false, Part = T, Access: 'a>,
    T: Leaves + 'a,
{
    match base.select(index, cx) {
        Ok(place) => Ok(load(place, cx)),
        Err(stop) => Err(stop),
    }
}

/// An index that the macro took to be `global_id().x`. Plain accesses rest on that.
#[inline(always)]
pub fn own_index<C: Cx>(index: usize, cx: C) -> Outcome<usize> {
    if C::PLAIN && index != cx.item().global()[0] {
        return Err(cx.item().fault_with("internal error: this index is not the work-item's id"));
    }
    Ok(index)
}
