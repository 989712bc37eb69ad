//! Attention for one query at a time, as when a model generates a token. A tile would be nearly empty.

use super::weights::{Plan, Problem, in_parts, lengths, normaliser, origin};
use crate::device::{barrier, group_id, lane_id, local_id, shared, wave_size, wave_sum};
use crate::nn::element::{NnElement, Sum, nearest};
use crate::{ArrayViewMut, Grid, Result, View, ViewMut, roc_kernel};

const GROUP: usize = 256;
const MOST_WAVES: usize = GROUP / 32;
/// The most channels of the keys and of the values, and the most that one lane has.
const CHANNELS: usize = 128;
const OWN: usize = CHANNELS / 32;
/// The keys whose reads a wave has under way together.
const KEYS: usize = 4;
/// A part of the keys must be long enough to pay for the launch that joins the parts.
const FEWEST_KEYS: usize = 256;

pub(super) fn suits<T: NnElement>(Problem { q, v, .. }: &Problem<'_, T>) -> bool {
    // The matrix cores are so quick at 16 bits that they win with many keys.
    let is_quicker = size_of::<T>() > 2 || v.shape()[2] <= 2 * FEWEST_KEYS;
    q.shape()[0].max(q.shape()[1]) <= q.device().limits().grid_dims[1]
        && q.shape()[2] <= 2
        && q.shape()[3].max(v.shape()[3]) <= CHANNELS
        && is_quicker
}

#[track_caller]
pub(super) fn write<T: NnElement>(
    Problem { q, k, v, plan }: &Problem<'_, T>,
    out: &mut ArrayViewMut<'_, T>,
) -> Result<()> {
    let ([batch, heads, queries, _], keys) = (lengths(out.shape()), k.shape()[2]);
    let groups = batch * heads * queries;
    let parts =
        (4 * q.device().planning_limits().compute_units / groups).min(keys / FEWEST_KEYS).max(1);
    // This kernel's levels are already scaled.
    in_parts(nearest(1.0), parts, out, |out, levels| {
        single_attention::<T, T::Accumulator>(*plan, keys.div_ceil(parts), q, k, v, out, levels)
            .launch(Grid::groups([parts * queries, heads, batch]).of(GROUP))
    })
}

/// Each group takes one query and a [part](in_parts) of `len` keys. Its waves share the keys, and their lanes
/// the channels.
#[roc_kernel(__gpu_only)]
fn single_attention<T: NnElement, S: Sum<T>>(
    plan: Plan<S>,
    len: usize,
    q: View<T, 4>,
    k: View<T, 4>,
    v: View<T, 4>,
    out: ViewMut<T, 4>,
    levels: &mut [[S; 2]],
) {
    let ([batch, heads, queries, _], [_, _, keys, channels]) = (q.shape(), v.shape());
    let (number, head, sample, own) =
        (group_id().x as u32, group_id().y, group_id().z, local_id().x);
    let (part, query) = ((number / queries as u32) as usize, (number % queries as u32) as usize);
    let (source, wave, waves) =
        ((head as u32 / plan.sharers as u32) as usize, own / wave_size(), GROUP / wave_size());
    let read = |from: View<T, 4>, head: usize, row: usize| -> [S; OWN] {
        let [_, _, rows, columns] = from.shape();
        std::array::from_fn(|n| {
            let column = lane_id() + n * wave_size();
            if row < rows && column < columns {
                S::widen(from[[sample, head, row, column]])
            } else {
                S::zero()
            }
        })
    };
    let (terms, end) = (read(q, head, query), plan.visible(query, keys).min((part + 1) * len));
    let (mut sums, mut highest, mut total) = ([S::zero(); OWN], S::neg_infinity(), S::zero());
    // All waves take the same turns, so the code need not track which lanes are together.
    for turn in 0..end.saturating_sub(part * len).div_ceil(waves * KEYS) {
        let first = part * len + (turn * waves + wave) * KEYS;
        let own_keys: [_; KEYS] = std::array::from_fn(|n| read(k, source, first + n));
        let values: [_; KEYS] = std::array::from_fn(|n| read(v, source, first + n));
        let dot =
            |key: [S; OWN]| terms.iter().zip(key).fold(S::zero(), |sum, (a, b)| a.mul_add(b, sum));
        let scores = own_keys.map(|key| wave_sum(dot(key)) * plan.factor);
        #[unroll]
        for (n, (score, value)) in scores.into_iter().zip(values).enumerate() {
            if first + n < end {
                let raised = highest.max(score);
                let from = origin::<T, S>(raised);
                let (shrink, weight) = ((highest - from).exp2(), (score - from).exp2());
                (highest, total) = (raised, total.mul_add(shrink, weight));
                sums = std::array::from_fn(|c| weight.mul_add(value[c], sums[c] * shrink));
            }
        }
    }
    let (wave_levels, wave_sums) = shared::<([[S; 2]; MOST_WAVES], [[S; CHANNELS]; MOST_WAVES])>();
    wave_levels[wave] = [highest, total];
    #[unroll]
    for n in 0..CHANNELS / wave_size() {
        wave_sums[wave][lane_id() + n * wave_size()] = sums[n];
    }
    barrier();
    if own < channels.min(CHANNELS) {
        let highest =
            (0..waves).fold(S::neg_infinity(), |highest, wave| highest.max(wave_levels[wave][0]));
        let (mut sum, mut total) = (S::zero(), S::zero());
        for wave in 0..waves {
            let shrink = (wave_levels[wave][0] - origin::<T, S>(highest)).exp2();
            (sum, total) = (
                sum + shrink * wave_sums[wave][own % CHANNELS],
                total + shrink * wave_levels[wave][1],
            );
        }
        out[[part * batch + sample, head, query, own]] = S::narrow(sum * normaliser::<T, S>(total));
        if own == 0 && !levels.is_empty() {
            levels[((part * batch + sample) * heads + head) * queries + query] = [highest, total];
        }
    }
}
