//! Scaled dot-product attention: the options, the rules for shapes, and the choice of a kernel.

mod plain;
mod single;
mod tiled;
mod weights;

use std::f64::consts::LOG2_E;
use std::fmt;

use super::element::{NnElement, nearest};
use super::result::begin;
use crate::array::{Layout, Watch};
use crate::linalg::Evaluated;
use crate::runtime::profile;
use crate::{ArrayLike, ArrayView, ArrayViewMut, AsArrayMut, Error, Result, RocArray};
use weights::{Plan, Problem};

/// `softmax(scale · q kᵀ) v`, as PyTorch's `scaled_dot_product_attention`. The scores are never stored.
///
/// `q` is `[batch, heads, queries, channels]`, `k` is `[batch, heads, keys, channels]`, and `v` is `k`'s shape
/// with any number of channels. All three may lack the batch axis, or that and the heads. `k` and `v` may
/// have a batch of 1, and fewer heads than `q`: each then serves as many neighbouring heads of `q`.
///
/// ```
/// # use rocarray::{nn, prelude::*};
/// let (q, k) = (RocArray::<f32>::ones([2, 8])?, RocArray::ones([2, 8])?);
/// let v = RocArray::from(&[10.0, 20.0]).reshape([2, 1])?;
/// assert_eq!(nn::attention(&q, &k, &v).eval()?.to_vec()?, [15.0, 15.0]);
/// # Ok::<(), rocarray::Error>(())
/// ```
pub fn attention<'a, T: NnElement>(
    q: &'a impl ArrayLike<T>,
    k: &'a impl ArrayLike<T>,
    v: &'a impl ArrayLike<T>,
) -> Attention<'a, T> {
    Attention { q, k, v, is_causal: false, scale: None }
}

/// An [`attention`] and its options.
///
/// ```
/// # use rocarray::{nn, prelude::*};
/// let x = RocArray::from(&[10.0f32, 20.0, 60.0]).reshape([3, 1])?;
/// let mut means = RocArray::zeros([3, 1])?;
/// nn::attention(&x, &x, &x).causal().scale(0.0).eval_into(&mut means)?;
/// assert_eq!(means.to_vec()?, [10.0, 15.0, 30.0]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[derive(Clone)]
#[must_use = "nothing is computed before `eval` or `eval_into`"]
pub struct Attention<'a, T: NnElement> {
    q: &'a dyn ArrayLike<T>,
    k: &'a dyn ArrayLike<T>,
    v: &'a dyn ArrayLike<T>,
    is_causal: bool,
    scale: Option<f64>,
}

impl<'a, T: NnElement> Attention<'a, T> {
    /// Hides from each query the keys that come after it.
    ///
    /// The last query sees all keys, which suits new tokens after a cache. PyTorch's `is_causal` aligns the
    /// first ones, so it differs if the numbers of queries and keys do. A query that sees no key gives zeros.
    pub fn causal(mut self) -> Self {
        self.is_causal = true;
        self
    }

    /// The factor of the scores. The default is one over the square root of the channels of `q`.
    pub fn scale(mut self, scale: f64) -> Self {
        self.scale = Some(scale);
        self
    }

    /// Computes the result as a new array, which has the shape of `q` with the channels of `v`.
    #[track_caller]
    pub fn eval(&self) -> Result<RocArray<T>> {
        let _call = profile::call();
        let (watch, operands, shape) = self.prepare()?;
        // SAFETY: the kernels write every element, and the array is dropped unread after an error.
        let mut out = unsafe { RocArray::uninit_on(operands[0].view().device(), &shape) }?;
        watch.gives(self.write(&operands, &shape, out.view_mut()).map(|()| out))
    }

    /// Writes the result into an array or a view of its shape, with any strides.
    #[track_caller]
    pub fn eval_into(&self, out: &mut impl AsArrayMut<T>) -> Result<()> {
        let _call = profile::call();
        let (watch, operands, shape) = self.prepare()?;
        watch.wrote(self.write(&operands, &shape, ArrayViewMut::of(out)), out)
    }

    /// The operands in device memory, and the result's shape.
    #[track_caller]
    fn prepare(&self) -> Result<(Watch, [Evaluated<'a, T>; 3], Vec<usize>)> {
        let watch = Watch::begin("attention").given([self.scale]);
        let (q, k) = Evaluated::pair(self.q, self.k)?;
        let v = Evaluated::new(self.v, Some(q.view().device()))?;
        let shape = result_shape(q.view().shape(), k.view().shape(), v.view().shape())?;
        Ok((watch.reading([&q.view(), &k.view(), &v.view()])?, [q, k, v], shape))
    }

    #[track_caller]
    fn write(
        &self,
        operands: &[Evaluated<'_, T>; 3],
        shape: &[usize],
        out: ArrayViewMut<'_, T>,
    ) -> Result<()> {
        let [q, k, v] = operands.each_ref().map(Evaluated::view);
        let Some(overwrite) = begin("attention", shape, &[q.buffer, k.buffer, v.buffer], &out)?
        else {
            return Ok(());
        };
        let out = &mut ArrayViewMut::<T>::new(out.buffer, four_axes(&out.layout));
        let [q, k, v] = [q, k, v].map(|own| {
            let mut layout = four_axes(&own.layout);
            if layout.shape[0] != out.shape()[0] {
                (layout.shape[0], layout.strides[0]) = (out.shape()[0], 0);
            }
            ArrayView::<T>::new(own.buffer, layout)
        });
        let scale = self.scale.unwrap_or((q.shape()[3].max(1) as f64).sqrt().recip());
        let plan = Plan {
            factor: nearest(scale * LOG2_E),
            sharers: q.shape()[1] / k.shape()[1],
            hidden: if self.is_causal { q.shape()[2] - 1 } else { 0 },
        };
        let (suits_gpu, problem) =
            (!q.device().is_cpu() && !k.is_empty(), &Problem { q, k, v, plan });
        let written = match suits_gpu {
            true if single::suits(problem) => Some(single::write(problem, out)),
            // The tiles take the highest score before they scale it.
            true if (1e-30..1e30).contains(&scale) => tiled::write(problem, out),
            _ => None,
        };
        overwrite.end(match written {
            Some(result) => result,
            None => plain::write(problem, out),
        })
    }
}

fn result_shape(q: &[usize], k: &[usize], v: &[usize]) -> Result<Vec<usize>> {
    let fail = |why: &str| {
        Err(Error::shape(format!("`attention` of q {q:?}, k {k:?} and v {v:?}: {why}")))
    };
    let rank = q.len();
    if !(2..=4).contains(&rank) || k.len() != rank || v.len() != rank {
        return fail("all need the same 2 to 4 of the axes [batch, heads, positions, channels]");
    }
    if q[rank - 1] != k[rank - 1] {
        return fail("q and k need the same number of channels, which is the last axis");
    }
    if k[..rank - 1] != v[..rank - 1] {
        return fail("k and v may differ only in their last axis");
    }
    if rank > 2 && !q[rank - 3].is_multiple_of(k[rank - 3]) {
        return fail("the heads of q must be a multiple of those of k");
    }
    if rank > 3 && k[0] != q[0] && k[0] != 1 {
        return fail("the batch of k must be that of q, or 1");
    }
    Ok([&q[..rank - 1], &v[rank - 1..]].concat())
}

fn four_axes(layout: &Layout) -> Layout {
    let (mut shape, mut strides, first) = ([1; 4], [0; 4], 4 - layout.shape.len());
    shape[first..].copy_from_slice(&layout.shape);
    strides[first..].copy_from_slice(&layout.strides);
    Layout::new(layout.offset, &shape, &strides)
}

impl<T: NnElement> fmt::Debug for Attention<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut f = f.debug_struct("Attention");
        f.field("is_causal", &self.is_causal).field("scale", &self.scale).finish_non_exhaustive()
    }
}
