//! Products of tiles: on the matrix cores, or else by the one fall-back, which the CPU uses too.

use super::layout::{Layout, MOST_ROWS, rank};
use super::{Entry, SharedTile, SumOf, Tile};
use crate::device::{lane_id, wave_shuffle};
use crate::language::intrinsics::{
    finish_product, has_cores, multiply_add, read_block, roll_call, start_product,
};
use crate::roc_device;

/// How many terms the fall-back takes at a time, which are one wide read.
const TERMS: usize = 4;

#[roc_device]
impl<S: Entry, const M: usize, const N: usize> Tile<S, M, N> {
    /// Adds the matrix product of two shared tiles. The [module](super) has an example.
    #[track_caller]
    pub fn add_product<T: Entry, const K: usize, const A: bool, const B: bool>(
        &mut self,
        left: &SharedTile<T, M, K, A>,
        right: &SharedTile<T, K, N, B>,
    ) where
        S: SumOf<T>,
    {
        self.add_shared(left, right, false, |term| term);
    }

    /// Adds the matrix product of a tile in registers and a shared one, so that one product can feed the next.
    ///
    /// ```
    /// # use rocarray::{prelude::*, tiles::{SharedTile, Tile}};
    /// #[roc_kernel]
    /// fn example(a: View<f32, 2>, out: ViewMut<f32, 2>) {
    ///     let right = shared::<SharedTile<f32, 16, 16>>();
    ///     right.load(a, [0, 0]);
    ///     barrier();
    ///     let mut sums = Tile::<f32, 32, 16>::splat(0.0);
    ///     sums.add_tile_product(&Tile::load(a, [0, 0]).map(|x| -x), right);
    ///     sums.store(&mut out, [0, 0]);
    /// }
    /// let mut out = RocArray::zeros([2, 2])?;
    /// example(&RocArray::from(&[1.0, 2.0, 3.0, 4.0]).reshape([2, 2])?, &mut out).launch(Grid::groups(1).of(64))?;
    /// assert_eq!(out.to_vec()?, [-7.0, -10.0, -15.0, -22.0]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    pub fn add_tile_product<T: Entry, const K: usize, const B: bool>(
        &mut self,
        left: &Tile<T, M, K>,
        right: &SharedTile<T, K, N, B>,
    ) where
        S: SumOf<T>,
    {
        let () = SharedTile::<T, K, N, B>::HAS_VALID_SIDES;
        roll_call();
        if has_cores(S::__ZERO, T::__ZERO, false) {
            start_product(
                &mut self.own,
                M,
                rank(),
                &left.own,
                &right.cells,
                [true, false, B, false],
            );
        } else {
            self.add_own_terms(*left, right);
        }
        finish_product(&mut self.own, M, &right.cells);
    }

    #[track_caller]
    pub(crate) fn add_shared<T: Entry, const K: usize, const A: bool, const B: bool>(
        &mut self,
        left: &SharedTile<T, M, K, A>,
        right: &SharedTile<T, K, N, B>,
        is_tf32: bool,
        round: impl Fn(T) -> T,
    ) where
        S: SumOf<T>,
    {
        let () = SharedTile::<T, K, N, B>::HAS_VALID_SIDES;
        roll_call();
        if has_cores(S::__ZERO, T::__ZERO, is_tf32) {
            start_product(
                &mut self.own,
                M,
                rank(),
                &left.cells,
                &right.cells,
                [false, A, B, is_tf32],
            );
        } else {
            let layout = Layout::<M>::afresh();
            // NVIDIA gains from two steps in a turn, and AMD's compiler would run out of registers.
            let steps = if layout.block == 8 { 2 } else { 1 };
            #[unroll(1)]
            for turn in 0..K / TERMS / steps {
                #[unroll]
                for step in 0..steps {
                    let k = TERMS * (steps * turn + step);
                    let terms =
                        |r| read_block::<T, M, K, 1, TERMS>(&left.cells, A, layout.row(r), k)[0];
                    self.add_terms(terms, right, k, &round);
                }
            }
        }
        finish_product(&mut self.own, M, &right.cells);
    }

    /// The fall-back for a left tile in registers. A register cannot be picked by a loop's counter, so each
    /// turn takes the first of each row, and then moves the others up.
    #[track_caller]
    fn add_own_terms<T: Entry, const K: usize, const B: bool>(
        &mut self,
        mut left: Tile<T, M, K>,
        right: &SharedTile<T, K, N, B>,
    ) where
        S: SumOf<T>,
    {
        let layout = Layout::<M>::afresh();
        let (run, first_sharer) = (layout.run.max(1), lane_id() - layout.part() * layout.row_step);
        // The terms of a row that a turn takes from each lane, and all that a lane has.
        let (taken, own) = (run.min(TERMS), K / layout.sharers);
        #[unroll(1)]
        for step in 0..K / TERMS {
            // The lanes of a row take turns, with one run each.
            let k = TERMS * step;
            let term = |r: usize, n: usize| {
                let sharer = (k + n) % layout.block / run;
                wave_shuffle(
                    left.slot(r * own + n % taken),
                    first_sharer + sharer * layout.row_step,
                )
            };
            self.add_terms(
                |r| [term(r, 0), term(r, 1), term(r, 2), term(r, 3)],
                right,
                k,
                &|term| term,
            );
            let has_given = k % layout.block / run <= layout.part()
                && layout.part() <= (k + TERMS - 1) % layout.block / run;
            left = Tile::<T, M, K>::from_slots(|slot, _, c| {
                if has_given && c + taken < own { left.slot(slot + taken) } else { left.slot(slot) }
            });
        }
    }

    /// Adds the terms from `k` on. `left` gives those of each of the work-item's rows.
    #[track_caller]
    #[allow(clippy::needless_range_loop, reason = "each index serves two arrays")]
    fn add_terms<T: Entry, const K: usize, const B: bool>(
        &mut self,
        left: impl Fn(usize) -> [T; TERMS],
        right: &SharedTile<T, K, N, B>,
        k: usize,
        round: &impl Fn(T) -> T,
    ) where
        S: SumOf<T>,
    {
        let layout = Layout::<M>::afresh();
        let (rows, columns) = (layout.rows.min(MOST_ROWS), N / layout.sharers);
        let mut lefts = [[T::__ZERO; TERMS]; MOST_ROWS];
        #[unroll]
        for r in 0..rows {
            lefts[r] = left(r);
        }
        #[unroll]
        for pair in 0..columns / 2 {
            let rights =
                read_block::<T, K, N, TERMS, 2>(&right.cells, B, k, layout.column(2 * pair, N));
            #[unroll]
            for term in 0..TERMS {
                #[unroll]
                for n in 0..2 * rows {
                    let (r, c) = (n / 2, n % 2);
                    let slot = r * columns + 2 * pair + c;
                    let sum = &mut self.own[slot / N % 2][slot % N];
                    *sum = multiply_add(*sum, round(lefts[r][term]), round(rights[term][c]));
                }
            }
        }
    }
}

#[roc_device]
impl<const M: usize, const N: usize> Tile<f32, M, N> {
    /// As [`add_product`](Self::add_product), after rounding each term to TF32, which has 10 bits of mantissa.
    /// NVIDIA's matrix cores take that, and no whole `f32`. Other devices round too, and gain nothing.
    ///
    /// ```
    /// # use rocarray::{prelude::*, tiles::{SharedTile, Tile}};
    /// #[roc_kernel]
    /// fn example(out: ViewMut<f32, 2>) {
    ///     let terms = shared::<SharedTile<f32, 32, 32>>();
    ///     terms.fill(|_, _| 1.0001);
    ///     barrier();
    ///     let mut sums = Tile::<f32, 32, 32>::splat(0.0);
    ///     sums.add_product_tf32(terms, terms);
    ///     sums.store(&mut out, [0, 0]);
    /// }
    /// let mut out = RocArray::zeros([1, 1])?;
    /// example(&mut out).launch(Grid::groups(1).of(64))?;
    /// assert_eq!(out.to_vec()?, [32.0]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    pub fn add_product_tf32<const K: usize, const A: bool, const B: bool>(
        &mut self,
        left: &SharedTile<f32, M, K, A>,
        right: &SharedTile<f32, K, N, B>,
    ) {
        // Ties go away from zero, as in NVIDIA's conversion.
        let round = |x: f32| {
            if x.is_nan() { x } else { f32::from_bits(x.to_bits().wrapping_add(0x1000) & !0x1fff) }
        };
        self.add_shared(left, right, true, round);
    }
}
