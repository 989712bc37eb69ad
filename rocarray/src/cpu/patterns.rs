//! Lets patterns look through handles, as they look through references.

use std::ptr;

use super::context::{Cx, Outcome};
use super::mem::Mem;
use crate::base::element::{Leaves, Referent};

/// Something that a tuple, array or `Option` pattern can match.
pub trait Open {
    /// The value itself, or for a handle the same shape filled with handles.
    type Parts;

    /// See [`open`].
    fn open(self) -> Self::Parts;
}

/// What to match one level of a pattern against.
#[inline(always)]
pub fn open<T: Open>(value: T) -> T::Parts {
    value.open()
}

impl<T: Referent> Open for T {
    type Parts = T;

    #[inline(always)]
    fn open(self) -> T {
        self
    }
}

impl<'a, T: ?Sized> Open for &Mem<&'a Mem<T>>
where
    &'a Mem<T>: Open,
{
    type Parts = <&'a Mem<T> as Open>::Parts;

    #[inline]
    fn open(self) -> Self::Parts {
        // SAFETY: only a work-item's own variables hold references.
        unsafe { Mem::get(self) }.open()
    }
}

impl<'a, T> Open for &'a Mem<[T]> {
    type Parts = &'a [Mem<T>];

    #[inline]
    fn open(self) -> Self::Parts {
        self.cells()
    }
}

impl<'a, T, const N: usize> Open for &'a Mem<[T; N]> {
    type Parts = &'a [Mem<T>; N];

    #[inline]
    fn open(self) -> Self::Parts {
        // SAFETY: a cell of an array and an array of cells have one layout and one meaning.
        unsafe { &*ptr::from_ref(self).cast() }
    }
}

impl<'a, T> Open for &'a Mem<Option<T>> {
    type Parts = Option<&'a Mem<T>>;

    #[inline]
    fn open(self) -> Self::Parts {
        let whole = Mem::as_ptr(self);
        // SAFETY: an `Option` is private to its work-item, so a brief borrow is fine. The unmodified
        // body proves that it keeps its payload while the result lives.
        unsafe {
            let payload = ptr::from_ref((*whole).as_ref()?);
            Some(Mem::project(self, whole.with_addr(payload.addr()).cast()))
        }
    }
}

macro_rules! tuples {
    ($(($($t:ident $i:tt),*))*) => {$(
        impl<'a, $($t),*> Open for &'a Mem<($($t,)*)> {
            type Parts = ($(&'a Mem<$t>,)*);

            #[inline]
            fn open(self) -> Self::Parts {
                // SAFETY: each pointer is to a field of the value.
                unsafe { ($(Mem::project(self, &raw const (*Mem::as_ptr(self)).$i),)*) }
            }
        }
    )*};
}

tuples! {
    (A 0)
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
}

/// A struct, or a reference to one, under a struct pattern.
pub trait Whole<'a, F> {
    /// What the pattern binds for a field: its value, or for a reference its handle.
    type Part;

    /// Converts the field's handle.
    fn part(&self, field: &'a Mem<F>) -> Self::Part;
}

impl<S: Referent, F: Leaves> Whole<'_, F> for S {
    type Part = F;

    #[inline(always)]
    fn part(&self, field: &Mem<F>) -> F {
        Mem::snapshot(field)
    }
}

impl<'a, S, F: 'a> Whole<'a, F> for &Mem<S> {
    type Part = &'a Mem<F>;

    #[inline(always)]
    fn part(&self, field: &'a Mem<F>) -> Self::Part {
        field
    }
}

/// Ends a work-item for which no arm of a `match` applied. Each arm reads memory anew.
#[inline]
pub fn unmatched<T>(cx: impl Cx) -> Outcome<T> {
    Err(cx.item().fault_with("data race: a value changed while it was being matched"))
}
