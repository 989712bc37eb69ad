//! Attention by single work-items. This serves the CPU, and what the other kernels do not suit.

use super::weights::{Plan, Problem, lengths, normaliser, origin};
use crate::device::global_id;
use crate::nn::element::{NnElement, Sum};
use crate::{ArrayViewMut, Result, View, ViewMut, roc_kernel};

/// The channels of the result that a work-item sums.
const CHANNELS: usize = 64;

#[track_caller]
pub(super) fn write<T: NnElement>(
    Problem { q, k, v, plan }: &Problem<'_, T>,
    out: &mut ArrayViewMut<'_, T>,
) -> Result<()> {
    let [batch, heads, queries, channels] = lengths(out.shape());
    let items = batch * heads * queries * channels.div_ceil(CHANNELS);
    plain_attention::<T, T::Accumulator>(*plan, q, k, v, out).launch(items)
}

#[roc_kernel]
fn plain_attention<T: NnElement, S: Sum<T>>(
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
            S::widen(q[[sample, head, query, c]]) * S::widen(k[[sample, source, key, c]])
        };
        let score = (0..depth).fold(S::zero(), |sum, c| sum + term(c)) * plan.factor;
        let raised = highest.max(score);
        let from = origin::<T, S>(raised);
        let (shrink, weight) = ((highest - from).exp2(), (score - from).exp2());
        (highest, total) = (raised, total * shrink + weight);
        #[unroll]
        for (c, sum) in sums.iter_mut().enumerate() {
            if first + c < channels {
                *sum = *sum * shrink + weight * S::widen(v[[sample, source, key, first + c]]);
            }
        }
    }
    #[unroll]
    for (c, sum) in sums.into_iter().enumerate() {
        if first + c < channels {
            out[[sample, head, query, first + c]] = S::narrow(sum * normaliser::<T, S>(total));
        }
    }
}
