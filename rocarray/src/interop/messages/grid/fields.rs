//! The arrays of one halo exchange, whatever their number and their element types.

use std::any::TypeId;

use super::faces::Faces;
use super::topology::Topology;
use crate::launch::arrays::RawView;
use crate::{ArrayView, ArrayViewMut, AsArray, Element, Result, RocArray, SliceItem};

/// The arrays of a halo exchange: `&mut array`, a mutable view, or a tuple, fixed array, slice or
/// `Vec` of those. A tuple has up to 12, which may differ in element type.
///
/// ```
/// # use rocarray::interop::{RankGrid, mpi};
/// # use rocarray::prelude::*;
/// # let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).expect("once");
/// let mut grid = RankGrid::builder([40, 30]).build(&universe.world())?;
/// let mut is_land = RocArray::<bool>::zeros(grid.shape())?;
/// let mut tracers = vec![RocArray::<f32>::zeros(grid.shape())?; 5];
/// grid.exchange_halos((&mut is_land, &mut tracers))?;
/// # Ok::<(), rocarray::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "expected writable device arrays, found `{Self}`",
    note = "pass `&mut array`, or a tuple such as `(&mut a, &mut b)`"
)]
pub trait Fields: sealed::Sealed {
    /// A view of each array, in the same arrangement.
    type Views<'v>
    where
        Self: 'v;

    /// A mutable view of each array, in the same arrangement.
    type ViewsMut<'v>
    where
        Self: 'v;

    /// Visits the same arrays each time. `Self` holds them all exclusively.
    #[doc(hidden)]
    fn __each(&self, visit: &mut Visit<'_>) -> Result<()>;

    /// Panics unless `items` fit each array.
    #[doc(hidden)]
    fn __slice(&self, items: &[SliceItem]) -> Self::Views<'_>;

    #[doc(hidden)]
    fn __slice_mut(&mut self, items: &[SliceItem]) -> Self::ViewsMut<'_>;
}

mod sealed {
    pub trait Sealed {}
}

/// One of the arrays, without its element type.
pub struct Field<'a> {
    pub(super) view: RawView<'a>,
    pub(super) element: TypeId,
    pub(super) new_faces: fn(&Topology, RawView<'_>, bool) -> Result<Faces>,
}

type Visit<'f> = dyn FnMut(Field<'_>) -> Result<()> + 'f;

macro_rules! arrays {
    ($($array:ty),*) => {$(
        impl<T: Element> sealed::Sealed for $array {}
        impl<T: Element> Fields for $array {
            type Views<'v> = ArrayView<'v, T> where Self: 'v;
            type ViewsMut<'v> = ArrayViewMut<'v, T> where Self: 'v;

            fn __each(&self, visit: &mut Visit<'_>) -> Result<()> {
                visit(Field { view: self.raw(), element: TypeId::of::<T>(), new_faces: Faces::new::<T> })
            }

            fn __slice(&self, items: &[SliceItem]) -> Self::Views<'_> {
                self.slice(items).expect("the slice was checked")
            }

            fn __slice_mut(&mut self, items: &[SliceItem]) -> Self::ViewsMut<'_> {
                self.slice_mut(items).expect("the slice was checked")
            }
        }
    )*};
}

arrays!(RocArray<T>, ArrayViewMut<'_, T>);

/// Implements the trait for something that holds other `Fields`. After the types of its views come
/// a name for `self`, and the bodies of the three methods.
macro_rules! holder {
    (
        [$($generics:tt)*] $holder:ty => $views:ty, $views_mut:ty;
        |$this:ident, $visit:ident, $items:ident| $each:expr, $slice:expr, $slice_mut:expr
    ) => {
        impl<$($generics)*> sealed::Sealed for $holder {}
        impl<$($generics)*> Fields for $holder {
            type Views<'v> = $views where Self: 'v;
            type ViewsMut<'v> = $views_mut where Self: 'v;

            fn __each(&self, $visit: &mut Visit<'_>) -> Result<()> {
                let $this = self;
                $each
            }

            fn __slice(&self, $items: &[SliceItem]) -> Self::Views<'_> {
                let $this = self;
                $slice
            }

            fn __slice_mut(&mut self, $items: &[SliceItem]) -> Self::ViewsMut<'_> {
                let $this = self;
                $slice_mut
            }
        }
    };
}

holder! {
    [F: Fields + ?Sized] &mut F => F::Views<'v>, F::ViewsMut<'v>;
    |this, visit, items| F::__each(this, visit), F::__slice(this, items), F::__slice_mut(this, items)
}

holder! {
    [F: Fields] [F] => Vec<F::Views<'v>>, Vec<F::ViewsMut<'v>>;
    |all, visit, items| all.iter().try_for_each(|one| one.__each(visit)),
    all.iter().map(|one| one.__slice(items)).collect(),
    all.iter_mut().map(|one| one.__slice_mut(items)).collect()
}

holder! {
    [F: Fields] Vec<F> => Vec<F::Views<'v>>, Vec<F::ViewsMut<'v>>;
    |all, visit, items| all[..].__each(visit), all[..].__slice(items), all[..].__slice_mut(items)
}

holder! {
    [F: Fields, const K: usize] [F; K] => [F::Views<'v>; K], [F::ViewsMut<'v>; K];
    |all, visit, items| all[..].__each(visit),
    all.each_ref().map(|one| one.__slice(items)),
    all.each_mut().map(|one| one.__slice_mut(items))
}

/// Implements the trait for the tuple of all these, and for each shorter one.
macro_rules! tuples {
    ([$($F:ident $n:tt)*]) => {};
    ([$($F:ident $n:tt)*] $Last:ident $last:tt $($more:tt)*) => {
        holder! {
            [$($F: Fields,)* $Last: Fields] ($($F,)* $Last,)
                => ($($F::Views<'v>,)* $Last::Views<'v>,), ($($F::ViewsMut<'v>,)* $Last::ViewsMut<'v>,);
            |all, visit, items| { $(all.$n.__each(visit)?;)* all.$last.__each(visit) },
            ($(all.$n.__slice(items),)* all.$last.__slice(items),),
            ($(all.$n.__slice_mut(items),)* all.$last.__slice_mut(items),)
        }
        tuples!([$($F $n)* $Last $last] $($more)*);
    };
}

tuples!([] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);
