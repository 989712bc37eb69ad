//! What the kernels of attention share.
//!
//! Each goes through the keys once, as in Dao et al., "FlashAttention" (2022). A query keeps its *level*: its
//! highest score so far, and the total of weights that are relative to that score. A higher score scales the
//! total and the weighted sums down.

use crate::device::global_id;
use crate::nn::element::{NnElement, Sum};
use crate::{ArrayView, ArrayViewMut, DeviceStruct, Element, Result, RocArray, View, ViewMut};
use crate::{roc_device, roc_kernel};

/// Operands with four axes and the same batch, whose shapes suit each other.
pub(super) struct Problem<'a, T: NnElement> {
    pub q: ArrayView<'a, T>,
    pub k: ArrayView<'a, T>,
    pub v: ArrayView<'a, T>,
    pub plan: Plan<T::Accumulator>,
}

#[derive(Clone, Copy, DeviceStruct)]
pub(super) struct Plan<S: Element> {
    /// The scale, for powers of two in place of powers of e.
    pub factor: S,
    /// How many heads of the queries share one of the keys.
    pub sharers: usize,
    /// How many of the last keys the first query does not see. Each later one sees one more.
    pub hidden: usize,
}

#[roc_device]
impl<S: Element> Plan<S> {
    /// How many of the keys a query sees.
    pub fn visible(self, query: usize, keys: usize) -> usize {
        keys.saturating_sub(self.hidden.saturating_sub(query))
    }
}

/// What scores are measured from. While all are minus infinity, their weights must be zero and not NaN.
#[roc_device]
pub(super) fn origin<T: NnElement, S: Sum<T>>(highest: S) -> S {
    if highest == S::neg_infinity() { S::zero() } else { highest }
}

/// What makes weights with this total sum to one, unless there are none.
#[roc_device]
pub(super) fn normaliser<T: NnElement, S: Sum<T>>(total: S) -> S {
    if total == S::zero() { total } else { S::one() / total }
}

/// Runs a kernel that cuts the keys into `parts`, which fills the device if there are few queries.
///
/// With one part, `launch` gets `out` and no levels. Otherwise it writes each part's results as further samples,
/// and their levels, whose scores still lack this `factor`.
#[track_caller]
pub(super) fn in_parts<T: NnElement>(
    factor: T::Accumulator,
    parts: usize,
    out: &mut ArrayViewMut<'_, T>,
    launch: impl FnOnce(&mut ArrayViewMut<'_, T>, &mut RocArray<[T::Accumulator; 2]>) -> Result<()>,
) -> Result<()> {
    let ([batch, heads, queries, channels], device) = (lengths(out.shape()), out.device());
    let count = if parts > 1 { parts * batch * heads * queries } else { 0 };
    // SAFETY: the kernel writes every element, and the array is dropped unread after an error.
    let mut levels = unsafe { RocArray::uninit_on(device, &[count]) }?;
    if parts == 1 {
        return launch(out, &mut levels);
    }
    // SAFETY: as above.
    let mut means =
        unsafe { RocArray::uninit_on(device, &[parts * batch, heads, queries, channels]) }?;
    launch(&mut means.view_mut(), &mut levels)?;
    let items = out.len();
    join_parts::<T, T::Accumulator>(factor, &means, &levels, out).launch(items)
}

pub(super) fn lengths(shape: &[usize]) -> [usize; 4] {
    std::array::from_fn(|axis| shape[axis])
}

/// Weighs the results of the parts by their levels.
#[roc_kernel(__gpu_only)]
fn join_parts<T: NnElement, S: Sum<T>>(
    factor: S,
    means: View<T, 4>,
    levels: &[[S; 2]],
    out: ViewMut<T, 4>,
) {
    let ([batch, heads, queries, channels], id) = (out.shape(), global_id().x);
    let (channel, query, id) = (id % channels, id / channels % queries, id / channels / queries);
    let (head, sample) = (id % heads, id / heads);
    let parts = || (sample..means.shape()[0]).step_by(batch);
    let level = |part: usize| levels[(part * heads + head) * queries + query];
    let highest = parts().fold(S::neg_infinity(), |highest, part| highest.max(level(part)[0]));
    let (mut sum, mut total) = (S::zero(), S::zero());
    for part in parts() {
        let [score, own] = level(part);
        let weight = own * ((score - origin::<T, S>(highest)) * factor).exp2();
        (sum, total) =
            (sum + weight * S::widen(means[[part, head, query, channel]]), total + weight);
    }
    out[[sample, head, query, channel]] = S::narrow(sum * normaliser::<T, S>(total));
}
