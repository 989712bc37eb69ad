//! A tile in registers: making it, mapping it and storing it.

use super::Entry;
use super::layout::{Layout, Rank, group_len, inside, rank};
use crate::language::intrinsics::{agree, copy_out, roll_call};
use crate::{DeviceStruct, Element, View, ViewMut, roc_device};

/// A matrix of `M`×`N` elements, spread over the registers of a group.
///
/// `N` is a multiple of 16. The group's size is a multiple of 64, and `M` is a half, one, one and a half
/// or two times that size; `launch` checks this. Closures get the row `i` and the column `j` within the tile.
///
/// ```
/// # use rocarray::{prelude::*, tiles::Tile};
/// #[roc_kernel]
/// fn example(x: View<i32, 2>, out: ViewMut<f32, 2>) {
///     let rows = Tile::<i32, 32, 16>::from_fn(|i, _| i as i32);
///     let sums = Tile::load(x, [0, 0]).zip(&rows, |x, i| x + 10 * i);
///     let lower = sums.map_indexed(|x, i, j| if j <= i { x } else { 0 });
///     lower.map(|x| x as f32).store(&mut out, [0, 0]);
/// }
/// let x = RocArray::from(&[1, 2, 3, 4]).reshape([2, 2])?;
/// let mut out = RocArray::zeros([2, 2])?;
/// example(&x, &mut out).launch(Grid::groups(1).of(64))?;
/// assert_eq!(out.to_vec()?, [1.0, 0.0, 13.0, 14.0]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[derive(Clone, Copy, DeviceStruct)]
pub struct Tile<T: Element, const M: usize, const N: usize> {
    /// The work-item's elements, row by row, from the start. A length cannot depend on the group's size, so
    /// this has room for the most. What is never used takes no registers.
    pub(super) own: [[T; N]; 2],
}

impl<T: Element, const M: usize, const N: usize> Tile<T, M, N> {
    const HAS_VALID_SIDES: () = assert!(
        M > 0 && M.is_multiple_of(32) && N > 0 && N.is_multiple_of(16),
        "a `Tile` has a multiple of 32 rows and a multiple of 16 columns"
    );
}

#[roc_device]
impl<T: Element, const M: usize, const N: usize> Tile<T, M, N> {
    /// Visits the work-item's elements: the slot of each, and the numbers of its row and column among the
    /// work-item's own.
    #[track_caller]
    pub(super) fn each_slot(mut visit: impl FnMut(usize, usize, usize)) {
        let () = Self::HAS_VALID_SIDES;
        let columns = N / Layout::<M>::new().sharers;
        #[unroll]
        for slot in 0..M * N / group_len() {
            visit(slot, slot / columns, slot % columns);
        }
    }

    #[track_caller]
    pub(super) fn from_slots(mut element: impl FnMut(usize, usize, usize) -> T) -> Self {
        let mut own = [[T::PLACEHOLDER; N]; 2];
        Self::each_slot(|slot, r, c| own[slot / N][slot % N] = element(slot, r, c));
        Self { own }
    }

    #[track_caller]
    pub(super) fn slot(&self, slot: usize) -> T {
        self.own[slot / N % 2][slot % N]
    }

    /// A tile whose elements are all `value`.
    #[track_caller]
    pub fn splat(value: T) -> Self {
        Self::from_slots(|_, _, _| value)
    }

    /// A tile of `element(i, j)`.
    #[track_caller]
    pub fn from_fn(mut element: impl FnMut(usize, usize) -> T) -> Self {
        let layout = Layout::<M>::afresh();
        Self::from_slots(|_, r, c| element(layout.row(r), layout.column(c, N)))
    }

    /// A tile of `f(x)` for each element. This is also how a tile is converted.
    #[track_caller]
    pub fn map<U: Element>(&self, mut f: impl FnMut(T) -> U) -> Tile<U, M, N> {
        Tile::<U, M, N>::from_slots(|slot, _, _| f(self.slot(slot)))
    }

    /// A tile of `f(x, i, j)` for each element.
    #[track_caller]
    pub fn map_indexed<U: Element>(
        &self,
        mut f: impl FnMut(T, usize, usize) -> U,
    ) -> Tile<U, M, N> {
        let layout = Layout::<M>::afresh();
        Tile::<U, M, N>::from_slots(|slot, r, c| {
            f(self.slot(slot), layout.row(r), layout.column(c, N))
        })
    }

    /// A tile of `f(x, y)` for the elements at each position of two tiles.
    #[track_caller]
    pub fn zip<U: Element, V: Element>(
        &self,
        other: &Tile<U, M, N>,
        mut f: impl FnMut(T, U) -> V,
    ) -> Tile<V, M, N> {
        Tile::<V, M, N>::from_slots(|slot, _, _| f(self.slot(slot), other.slot(slot)))
    }

    /// Calls `f(x, i, j)` for each element, in the one work-item that holds it.
    #[track_caller]
    pub fn for_each(&self, mut f: impl FnMut(T, usize, usize)) {
        roll_call();
        let layout = Layout::<M>::afresh();
        Self::each_slot(|slot, r, c| f(self.slot(slot), layout.row(r), layout.column(c, N)));
    }
}

#[roc_device]
impl<T: Entry, const M: usize, const N: usize> Tile<T, M, N> {
    /// Reads the tile that spans the last two axes of `view` from the index `at`. Elements beyond the view's
    /// edges are zero. It is a fault if `at` itself is outside.
    #[track_caller]
    pub fn load<const RANK: usize>(view: View<T, RANK>, at: [usize; RANK]) -> Self {
        let () = Rank::<RANK>::HAS_MATRICES;
        agree(at);
        let _corner = view[at];
        Self::from_fn(|i, j| inside(view.shape(), at, i, j).map_or(T::__ZERO, |index| view[index]))
    }

    /// Writes the tile to the last two axes of `view` from the index `at`. Elements beyond the view's edges
    /// are left out. It is a fault if `at` itself is outside.
    #[track_caller]
    pub fn store<const RANK: usize>(&self, view: &mut ViewMut<T, RANK>, at: [usize; RANK]) {
        let () = Rank::<RANK>::HAS_MATRICES;
        roll_call();
        agree(at);
        if !copy_out(&self.own, M, rank(), view, at) {
            let _corner = &view[at];
            self.for_each(|x, i, j| {
                if let Some(index) = inside(view.shape(), at, i, j) {
                    view[index] = x;
                }
            });
        }
    }
}
