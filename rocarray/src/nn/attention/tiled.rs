//! Attention as two products of tiles, with the scores in registers between them.

use num_traits::AsPrimitive;

use super::weights::{Plan, Problem, in_parts, lengths, normaliser, origin};
use crate::device::{group_id, shared};
use crate::nn::element::{NnElement, Sum};
use crate::tiles::{PerRow, SharedTile, Tile, pipeline, widens};
use crate::{ArrayViewMut, Backend, Grid, Result, View, ViewMut, roc_kernel};

/// The queries of a group, and its work-items.
const QUERIES: usize = 64;
const GROUP: usize = 128;
/// A part of the keys must be long enough to pay for the launch that joins the parts.
const FEWEST_STEPS: usize = 4;

/// It gives nothing if no tile fits. The plan's factor must be positive.
#[track_caller]
pub(super) fn write<T: NnElement>(
    problem: &Problem<'_, T>,
    out: &mut ArrayViewMut<'_, T>,
) -> Option<Result<()>> {
    let (device, depth) = (problem.q.device(), problem.q.shape()[3]);
    // AMD's compiler would spill wider tiles.
    let widest = if device.backend() == Backend::Hip { 64 } else { usize::MAX };
    // Each row has the bytes of an element, and `D`, `V` and `N` of `tiled_attention`. The first that fits runs.
    macro_rules! first_of {
        ($($size:literal: $d:literal $v:literal $n:literal;)*) => {$(
            if const { size_of::<T>() == $size }
                && depth <= $d
                && usize::max($v, $n) <= widest
                && (QUERIES * $d + 2 * $n * ($d + $v)) * $size <= device.limits().shared_bytes
            {
                return Some(match $size == 4 && widens(device) {
                    true => run::<T, T::Widest, $d, $v, $n>(problem, out),
                    false => run::<T, T::Accumulator, $d, $v, $n>(problem, out),
                });
            }
        )*};
    }
    first_of! {
        2: 32 32 128;
        2: 64 64 128;
        2: 64 64 64;
        2: 128 128 64;
        2: 128 64 32;
        2: 256 256 32;
        2: 256 64 16;
        4: 32 32 32;
        4: 64 64 32;
        4: 128 128 16;
        4: 128 64 16;
        4: 256 128 16;
        8: 64 64 16;
        8: 128 64 16;
    }
    None
}

/// `W` is the type of the products' sums.
#[track_caller]
fn run<
    T: NnElement,
    W: Sum<T> + From<T::Accumulator>,
    const D: usize,
    const V: usize,
    const N: usize,
>(
    Problem { q, k, v, plan }: &Problem<'_, T>,
    out: &mut ArrayViewMut<'_, T>,
) -> Result<()> {
    let [batch, heads, queries, channels] = lengths(out.shape());
    let (groups, steps) = (batch * heads * queries.div_ceil(QUERIES), k.shape()[2].div_ceil(N));
    let parts =
        (2 * q.device().planning_limits().compute_units / groups).min(steps / FEWEST_STEPS).max(1);
    let (steps, grid) =
        (steps.div_ceil(parts), Grid::groups([groups, parts, channels.div_ceil(V)]).of(GROUP));
    in_parts(plan.factor, parts, out, |out, levels| {
        tiled_attention::<T, T::Accumulator, W, D, V, N>(*plan, steps, q, k, v, out, levels)
            .launch(grid)
    })
}

/// Each group takes [`QUERIES`] queries of up to `D` channels, so many `steps` of `N` keys, and `V` channels
/// of the values. The groups along `z` take further channels.
/// Those along `y` take the [parts](in_parts) of the keys.
#[roc_kernel(__gpu_only, fast_math)]
fn tiled_attention<
    T: NnElement,
    S: Sum<T>,
    W: Sum<T> + AsPrimitive<S> + From<S>,
    const D: usize,
    const V: usize,
    const N: usize,
>(
    plan: Plan<S>,
    steps: usize,
    q: View<T, 4>,
    k: View<T, 4>,
    v: View<T, 4>,
    out: ViewMut<T, 4>,
    levels: &mut [[S; 2]],
) {
    let ([batch, heads, queries, _], [_, _, keys, _]) = (q.shape(), k.shape());
    let (blocks, number, part) = (queries.div_ceil(QUERIES), group_id().x, group_id().y);
    let (sample, head) = (number / blocks / heads, number / blocks % heads);
    // The later queries see more keys, so their groups start first.
    let (top, source) = ((blocks - 1 - number % blocks) * QUERIES, head / plan.sharers);
    let left = V * group_id().z;
    let own_queries = shared::<SharedTile<T, QUERIES, D>>();
    own_queries.load(q, [sample, head, top, 0]);
    let mut sums = Tile::<W, QUERIES, V>::splat(W::zero());
    let mut highest = PerRow::<S, QUERIES>::splat(S::neg_infinity());
    let mut totals = PerRow::<S, QUERIES>::splat(S::zero());
    let first_key = |step: usize| N * (part * steps + step);
    pipeline(
        shared::<[(SharedTile<T, D, N, true>, SharedTile<T, N, V>); 2]>(),
        plan.visible(top + QUERIES - 1, keys).div_ceil(N).saturating_sub(part * steps).min(steps),
        |step, stage| {
            stage.0.load_transposed(k, [sample, source, first_key(step), 0]);
            stage.1.load(v, [sample, source, first_key(step), left]);
        },
        |step, stage| {
            let mut products = Tile::<W, QUERIES, N>::splat(W::zero());
            products.add_product(own_queries, &stage.0);
            let mut scores = products.map(|product| <W as AsPrimitive<S>>::as_(product));
            if plan.visible(top, keys) < first_key(step + 1) {
                scores = scores.map_indexed(|score, i, j| {
                    let seen = plan.visible(top + i, keys).saturating_sub(first_key(step)).min(N);
                    if (j as u32) < seen as u32 { score } else { S::neg_infinity() }
                });
            }
            let raised = highest.zip(&scores.reduce_rows(|a, b| a.max(b)), |a, b| a.max(b));
            let origins = raised.map(|score| origin::<T, S>(score));
            let weight = |score: S, origin: S| ((score - origin) * plan.factor).exp2();
            let shrink = highest.zip(&origins, weight);
            let weights = scores.zip_rows(&origins, weight);
            let added = weights.reduce_rows(|a, b| a + b);
            (highest, totals) =
                (raised, totals.zip(&shrink, |a, b| a * b).zip(&added, |a, b| a + b));
            sums = sums.zip_rows(&shrink, |sum, shrink| sum * <W as From<S>>::from(shrink));
            sums.add_tile_product(&weights.map(|weight| S::narrow(weight)), &stage.1);
        },
    );
    let normalisers = totals.map(|total| <W as From<S>>::from(normaliser::<T, S>(total)));
    let (means, sample) =
        (sums.zip_rows(&normalisers, |a, b| W::narrow(a * b)), part * batch + sample);
    means.store(&mut out, [sample, head, top, left]);
    highest.zip(&totals, |highest, total| [highest, total]).for_each(|level, i| {
        if !levels.is_empty() && left == 0 && top + i < queries {
            levels[(sample * heads + head) * queries + top + i] = level;
        }
    });
}
