//! One value for each row or column of a tile: reductions, and their way back into a tile.

use super::Tile;
use super::layout::{Layout, MOST_ROWS, rank};
use crate::device::{wave_shuffle_xor, wave_size};
use crate::language::intrinsics::{meet, roll_call, scratch};
use crate::{DeviceStruct, Element, roc_device};

/// How many waves at a time leave their columns' results in shared memory.
const WAVES_AT_ONCE: usize = 4;

/// One value for each row of a [`Tile`] of `M` rows.
///
/// ```
/// # use rocarray::{prelude::*, tiles::Tile};
/// #[roc_kernel]
/// fn shares(x: View<f32, 2>, out: ViewMut<f32, 2>) {
///     let tile = Tile::<f32, 32, 16>::load(x, [0, 0]);
///     let inverses = tile.reduce_rows(|a, b| a + b).map(|sum| 1.0 / sum);
///     tile.zip_rows(&inverses, |x, inverse| x * inverse).store(&mut out, [0, 0]);
/// }
/// let mut out = RocArray::zeros([2, 2])?;
/// shares(&RocArray::from(&[1.0, 3.0, 4.0, 4.0]).reshape([2, 2])?, &mut out).launch(Grid::groups(1).of(64))?;
/// assert_eq!(out.to_vec()?, [0.25, 0.75, 0.5, 0.5]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[derive(Clone, Copy, DeviceStruct)]
pub struct PerRow<T: Element, const M: usize> {
    /// Those of the work-item's own rows, from the start.
    own: [T; MOST_ROWS],
}

/// One value for each column of a [`Tile`] of `N` columns.
///
/// ```
/// # use rocarray::{prelude::*, tiles::Tile};
/// #[roc_kernel]
/// fn column_sums(x: View<i32, 2>, out: &mut [i32]) {
///     let sums = Tile::<i32, 32, 16>::load(x, [0, 0]).reduce_columns(|a, b| a + b);
///     sums.for_each(|sum, j| {
///         if j < out.len() {
///             out[j] = sum;
///         }
///     });
/// }
/// let mut out = RocArray::zeros(2)?;
/// column_sums(&RocArray::from(&[1, 2, 3, 4]).reshape([2, 2])?, &mut out).launch(Grid::groups(1).of(64))?;
/// assert_eq!(out.to_vec()?, [4, 6]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[derive(Clone, Copy, DeviceStruct)]
pub struct PerColumn<T: Element, const N: usize> {
    /// Those of the work-item's own columns, from the start.
    own: [T; N],
}

macro_rules! lines {
    ($(
        $name:ident<$len:ident> of $rows:tt in $room:ident: |$layout:ident, $n:ident|
        count $count:expr, index $index:expr, leads $leads:expr;
    )*) => {$(
        #[roc_device]
        impl<T: Element, const $len: usize> $name<T, $len> {
            #[track_caller]
            fn from_slots(mut value: impl FnMut(usize) -> T) -> Self {
                let (mut own, $layout) = ([T::PLACEHOLDER; $room], Layout::<$rows>::new());
                #[unroll]
                for n in 0..$count {
                    own[n % $room] = value(n);
                }
                Self { own }
            }

            #[track_caller]
            fn slot(&self, n: usize) -> T {
                self.own[n % $room]
            }

            /// The same `value` for all.
            #[track_caller]
            pub fn splat(value: T) -> Self {
                Self::from_slots(|_| value)
            }

            /// `value(index)` for each. Every work-item that needs a value computes it.
            #[track_caller]
            pub fn from_fn(mut value: impl FnMut(usize) -> T) -> Self {
                let $layout = Layout::<$rows>::new();
                Self::from_slots(|$n| value($index))
            }

            /// `f(x)` for each value.
            #[track_caller]
            pub fn map<U: Element>(&self, mut f: impl FnMut(T) -> U) -> $name<U, $len> {
                $name::<U, $len>::from_slots(|n| f(self.slot(n)))
            }

            /// `f(x, y)` for each pair of values.
            #[track_caller]
            pub fn zip<U: Element, V: Element>(
                &self,
                other: &$name<U, $len>,
                mut f: impl FnMut(T, U) -> V,
            ) -> $name<V, $len> {
                $name::<V, $len>::from_slots(|n| f(self.slot(n), other.slot(n)))
            }

            /// Calls `f(x, index)` for each value, in one of the work-items that hold it.
            #[track_caller]
            pub fn for_each(&self, mut f: impl FnMut(T, usize)) {
                roll_call();
                let $layout = Layout::<$rows>::new();
                if $leads {
                    #[unroll]
                    for $n in 0..$count {
                        f(self.slot($n), $index);
                    }
                }
            }
        }
    )*};
}

lines! {
    PerRow<M> of M in MOST_ROWS: |layout, n| count layout.rows, index layout.row(n), leads layout.part() == 0;
    PerColumn<N> of 0 in N: |layout, n|
        count N / layout.sharers, index layout.column(n, N), leads rank() < wave_size() && layout.line() == 0;
}

/// Combines the values of `count` lanes that are `step` apart, for all of them.
#[roc_device]
#[track_caller]
fn across_lanes<T: Element>(own: T, count: usize, step: usize, op: &impl Fn(T, T) -> T) -> T {
    let mut value = own;
    #[unroll]
    for round in 0..4 {
        if 1 << round < count {
            value = op(value, wave_shuffle_xor(value, step << round));
        }
    }
    value
}

#[roc_device]
impl<T: Element, const M: usize, const N: usize> Tile<T, M, N> {
    /// Combines the elements of each row. `op` must be associative and commutative.
    #[track_caller]
    pub fn reduce_rows(&self, op: impl Fn(T, T) -> T) -> PerRow<T, M> {
        roll_call();
        let layout = Layout::<M>::new();
        let columns = N / layout.sharers;
        PerRow::<T, M>::from_slots(|r| {
            let mut value = self.slot(r * columns);
            #[unroll]
            for c in 1..columns {
                value = op(value, self.slot(r * columns + c));
            }
            across_lanes(value, layout.sharers, layout.row_step, &op)
        })
    }

    /// Combines the elements of each column. `op` must be associative and commutative. Columns span the
    /// waves, so this takes barriers, and shared memory for `4 * N` values.
    #[track_caller]
    pub fn reduce_columns(&self, op: impl Fn(T, T) -> T) -> PerColumn<T, N> {
        roll_call();
        let layout = Layout::<M>::new();
        let (columns, wave) = (N / layout.sharers, rank() / wave_size());
        let of_wave = PerColumn::<T, N>::from_slots(|c| {
            let mut value = self.slot(c);
            #[unroll]
            for r in 1..layout.rows {
                value = op(value, self.slot(r * columns + c));
            }
            across_lanes(value, layout.block, layout.column_step, &op)
        });
        let results = scratch::<[[T; N]; WAVES_AT_ONCE]>();
        for turn in 0..layout.waves.div_ceil(WAVES_AT_ONCE) {
            meet();
            if wave / WAVES_AT_ONCE == turn && layout.line() == 0 {
                #[unroll]
                for c in 0..columns {
                    let result = &mut results[wave % WAVES_AT_ONCE][layout.column(c, N)];
                    *result =
                        if turn == 0 { of_wave.slot(c) } else { op(*result, of_wave.slot(c)) };
                }
            }
        }
        meet();
        PerColumn::<T, N>::from_fn(|j| {
            let later = &results[1..layout.waves.min(WAVES_AT_ONCE)];
            later.iter().fold(results[0][j], |value, of_wave| op(value, of_wave[j]))
        })
    }

    /// A tile of `f(x, y)` for each element `x` and the value `y` of its row.
    #[track_caller]
    pub fn zip_rows<U: Element, V: Element>(
        &self,
        rows: &PerRow<U, M>,
        mut f: impl FnMut(T, U) -> V,
    ) -> Tile<V, M, N> {
        Tile::<V, M, N>::from_slots(|slot, r, _| f(self.slot(slot), rows.slot(r)))
    }

    /// A tile of `f(x, y)` for each element `x` and the value `y` of its column.
    #[track_caller]
    pub fn zip_columns<U: Element, V: Element>(
        &self,
        columns: &PerColumn<U, N>,
        mut f: impl FnMut(T, U) -> V,
    ) -> Tile<V, M, N> {
        Tile::<V, M, N>::from_slots(|slot, _, c| f(self.slot(slot), columns.slot(c)))
    }
}
