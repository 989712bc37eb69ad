//! The kernels of attention.
//!
//! Both go through the keys once, as in Dao et al., "FlashAttention" (2022). Each query keeps its highest
//! score so far, and sums that are weighted relative to that score. A higher one scales the sums down.

use std::f64::consts::LOG2_E;

use num_traits::AsPrimitive;

use super::element::{Accumulator, NnElement, narrow, widen};
use crate::device::{global_id, group_id, shared};
use crate::tiles::{PerRow, SharedTile, Tile, pipeline};
use crate::{ArrayView, ArrayViewMut, DeviceStruct, Grid, Result, View, ViewMut};
use crate::{roc_device, roc_kernel};

/// The queries of a group of [`tiled_attention`], and its work-items.
const QUERIES: usize = 64;
const GROUP: usize = 128;
/// The channels of the result that a work-item of [`plain_attention`] sums.
const CHANNELS: usize = 64;

/// Operands with four axes and the same batch, whose shapes suit each other.
pub(super) struct Problem<'a, T> {
    pub q: ArrayView<'a, T>,
    pub k: ArrayView<'a, T>,
    pub v: ArrayView<'a, T>,
    pub scale: f64,
    pub is_causal: bool,
}

#[derive(Clone, Copy, DeviceStruct)]
struct Plan<S: crate::Element> {
    /// The scale, for powers of two in place of powers of e.
    factor: S,
    /// How many heads of the queries share one of the keys.
    sharers: usize,
    /// How many of the last keys the first query does not see. Each later one sees one more.
    hidden: usize,
}

#[roc_device]
impl<S: crate::Element> Plan<S> {
    /// How many of the keys a query sees.
    fn visible(self, query: usize, keys: usize) -> usize {
        keys.saturating_sub(self.hidden.saturating_sub(query))
    }
}

/// Writes a result that is not empty.
#[track_caller]
pub(super) fn write<T: NnElement>(
    problem: &Problem<'_, T>,
    out: &mut ArrayViewMut<'_, T>,
) -> Result<()> {
    let (Problem { q, k, v, scale, is_causal }, device) = (problem, problem.q.device());
    let [batch, heads, queries, channels] = [0, 1, 2, 3].map(|axis| out.shape()[axis]);
    let plan = Plan {
        factor: T::Accumulator::nearest(scale * LOG2_E),
        sharers: heads / k.shape()[1],
        hidden: if *is_causal { queries - 1 } else { 0 },
    };
    // The tiles take the highest score before they scale it.
    let suits_tiles = !device.is_cpu() && !k.is_empty() && (1e-30..1e30).contains(scale);
    // Each row has the bytes of an element, the most channels, and the keys in a step. The first that fits runs.
    macro_rules! first_of {
        ($($size:literal: $d:literal $n:literal;)*) => {$(
            if const { size_of::<T>() == $size }
                && suits_tiles
                && channels.max(q.shape()[3]) <= $d
                && (QUERIES + 4 * $n) * $d * $size <= device.limits().shared_bytes
            {
                let grid = Grid::groups(batch * heads * queries.div_ceil(QUERIES)).of(GROUP);
                return tiled_attention::<T, T::Accumulator, $d, $n>(plan, q, k, v, out).launch(grid);
            }
        )*};
    }
    first_of! {
        2: 64 128;
        2: 64 64;
        2: 128 64;
        2: 128 32;
        2: 256 32;
        2: 256 16;
        4: 64 32;
        4: 128 16;
        8: 64 16;
    }
    let items = batch * heads * queries * channels.div_ceil(CHANNELS);
    plain_attention::<T, T::Accumulator>(plan, q, k, v, out).launch(items)
}

/// What scores are measured from. While all are minus infinity, their weights must be zero and not NaN.
#[roc_device]
fn origin<T: NnElement, S: Accumulator<T>>(highest: S) -> S {
    if highest == S::neg_infinity() { S::zero() } else { highest }
}

/// What makes weights with this total sum to one, unless there are none.
#[roc_device]
fn normaliser<T: NnElement, S: Accumulator<T>>(total: S) -> S {
    if total == S::zero() { total } else { S::one() / total }
}

/// Each group takes [`QUERIES`] queries of up to `D` channels, and `N` keys in a step.
#[roc_kernel(__gpu_only, fast_math)]
fn tiled_attention<T: NnElement, S: Accumulator<T>, const D: usize, const N: usize>(
    plan: Plan<S>,
    q: View<T, 4>,
    k: View<T, 4>,
    v: View<T, 4>,
    out: ViewMut<T, 4>,
) {
    let ([_, heads, queries, _], [_, _, keys, _]) = (q.shape(), k.shape());
    let (blocks, number) = (queries.div_ceil(QUERIES), group_id().x);
    let (sample, head) = (number / blocks / heads, number / blocks % heads);
    // The later queries see more keys, so their groups start first.
    let (top, source) = ((blocks - 1 - number % blocks) * QUERIES, head / plan.sharers);
    let own_queries = shared::<SharedTile<T, QUERIES, D>>();
    own_queries.load(q, [sample, head, top, 0]);
    let mut sums = Tile::<S, QUERIES, D>::splat(S::zero());
    let mut highest = PerRow::<S, QUERIES>::splat(S::neg_infinity());
    let mut totals = PerRow::<S, QUERIES>::splat(S::zero());
    pipeline(
        shared::<[(SharedTile<T, D, N, true>, SharedTile<T, N, D>); 2]>(),
        plan.visible(top + QUERIES - 1, keys).div_ceil(N),
        |step, stage| {
            stage.0.load_transposed(k, [sample, source, N * step, 0]);
            stage.1.load(v, [sample, source, N * step, 0]);
        },
        |step, stage| {
            let mut scores = Tile::<S, QUERIES, N>::splat(S::zero());
            scores.add_product(own_queries, &stage.0);
            if plan.visible(top, keys) < N * (step + 1) {
                scores = scores.map_indexed(|score, i, j| {
                    let seen = plan.visible(top + i, keys).saturating_sub(N * step).min(N);
                    if (j as u32) < seen as u32 { score } else { S::neg_infinity() }
                });
            }
            let raised = highest.zip(&scores.reduce_rows(|a, b| a.max(b)), |a, b| a.max(b));
            let origins = raised.map(|score| origin::<T, S>(score));
            let weight = |score: S, origin: S| ((score - origin) * plan.factor).exp2();
            let shrink = highest.zip(&origins, |score, origin| weight(score, origin));
            let weights = scores.zip_rows(&origins, |score, origin| weight(score, origin));
            highest = raised;
            totals = totals
                .zip(&shrink, |a, b| a * b)
                .zip(&weights.reduce_rows(|a, b| a + b), |a, b| a + b);
            sums = sums.zip_rows(&shrink, |a, b| a * b);
            sums.add_tile_product(&weights.map(|weight| narrow::<T, S>(weight)), &stage.1);
        },
    );
    let normalisers = totals.map(|total| normaliser::<T, S>(total));
    sums.zip_rows(&normalisers, |a, b| narrow::<T, S>(a * b))
        .store(&mut out, [sample, head, top, 0]);
}

/// Each work-item sums [`CHANNELS`] channels for one query. This serves the CPU, and what tiles do not suit.
#[roc_kernel]
fn plain_attention<T: NnElement + AsPrimitive<S>, S: Accumulator<T>>(
    plan: Plan<S>,
    q: View<T, 4>,
    k: View<T, 4>,
    v: View<T, 4>,
    out: ViewMut<T, 4>,
) {
    let ([_, heads, queries, depth], [_, _, keys, channels]) = (q.shape(), v.shape());
    let (blocks, id) = (channels.div_ceil(CHANNELS), global_id().x);
    let (first, id) = (id % blocks * CHANNELS, id / blocks);
    let (query, head, sample) = (id % queries, id / queries % heads, id / queries / heads);
    let source = head / plan.sharers;
    let (mut sums, mut highest, mut total) = ([S::zero(); CHANNELS], S::neg_infinity(), S::zero());
    for key in 0..plan.visible(query, keys) {
        let term = |c: usize| {
            widen::<T, S>(q[[sample, head, query, c]]) * widen::<T, S>(k[[sample, source, key, c]])
        };
        let score = (0..depth).fold(S::zero(), |sum, c| sum + term(c)) * plan.factor;
        let raised = highest.max(score);
        let from = origin::<T, S>(raised);
        let (shrink, weight) = ((highest - from).exp2(), (score - from).exp2());
        (highest, total) = (raised, total * shrink + weight);
        #[unroll]
        for (c, sum) in sums.iter_mut().enumerate() {
            if first + c < channels {
                *sum = *sum * shrink + weight * widen::<T, S>(v[[sample, source, key, first + c]]);
            }
        }
    }
    #[unroll]
    for (c, sum) in sums.into_iter().enumerate() {
        if first + c < channels {
            out[[sample, head, query, first + c]] = narrow::<T, S>(sum * normaliser::<T, S>(total));
        }
    }
}
