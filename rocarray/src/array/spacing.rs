//! Evenly spaced values: the constructors `arange` and `linspace`.

use super::digits::Short;
use super::dims::checked_len;
use super::expr::lazy::{Expr, Operand};
use super::expr::methods::{ArrayOps, select};
use super::expr::node;
use super::layout::Layout;
use super::loops::forms;
use super::numeric::{Float, Number, Ordered, cast};
use super::owned::RocArray;
use crate::fusion::Ty;
use crate::{Error, Result};

impl Expr<'_, i64> {
    /// Each element's position in the row-major order of a shape.
    pub(crate) fn positions(shape: &[usize]) -> Self {
        Self::new(
            checked_len(shape, 1)
                .map_err(Into::into)
                .and_then(|_| node::counter(shape, &Layout::row_major(shape.into()).strides)),
        )
    }
}

/// The first index below `len` for which `holds` is false. It must be false from there on.
fn partition_point(len: usize, holds: impl Fn(usize) -> bool) -> usize {
    let (mut low, mut high) = (0, len);
    while low < high {
        let middle = low.midpoint(high);
        (low, high) = if holds(middle) { (middle + 1, high) } else { (low, middle) };
    }
    low
}

/// The floats `(i * step + start) / scale`. Each operation is rounded on its own, so the host and
/// every device get the same bits.
struct Progression {
    start: f64,
    step: f64,
    scale: f64,
}

impl Progression {
    /// A power of two that keeps the distance between the ends from overflowing, and a small share
    /// of that distance from underflowing.
    fn scale_for(start: f64, end: f64) -> f64 {
        match (end - start).abs() {
            f64::INFINITY => 0.5,
            distance if distance > 0.0 && distance < 1e-270 => 2f64.powi(200),
            _ => 1.0,
        }
    }

    fn at(&self, index: usize) -> f64 {
        (index as f64 * self.step + self.start) / self.scale
    }

    fn at_each<'a>(&self, index: &Expr<'a, i64>) -> Expr<'a, f64> {
        (index.cast::<f64>().combined(forms::unfused_mul(), self.step.into_expr()) + self.start)
            * self.scale.recip()
    }
}

impl<T: Number + Ordered> RocArray<T> {
    /// `start`, `start + step` and so on, up to but without `end`. Floats are computed in `f64`,
    /// and none of them rounds to `end`.
    ///
    /// ```
    /// # use rocarray::RocArray;
    /// assert_eq!(RocArray::arange(5, 0, -2)?.to_vec()?, [5, 3, 1]);
    /// assert_eq!(RocArray::arange(0f32, 1.0, 0.01)?.len(), 100);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    pub fn arange(start: T, end: T, step: T) -> Result<Self> {
        let [from, to, by] = [start, end, step].map(cast::<T, f64>);
        if by == 0.0 || ![from, to, by].iter().all(|x| x.is_finite()) {
            let [from, to, by] = [from, to, by].map(Short);
            return Err(Error::invalid(format!(
                "`arange` cannot go from {from} to {to} in steps of {by}"
            )));
        }
        if Ty::of::<T>().is_integer() {
            let exact = |x: T| {
                if x < cast(0u8) { i128::from(cast::<T, i64>(x)) } else { cast::<T, u64>(x).into() }
            };
            let distance = ((exact(end) - exact(start)) * exact(step).signum()).max(0);
            let len = (distance as usize).div_ceil(exact(step).unsigned_abs() as usize);
            return (Expr::positions(&[len]).cast::<T>() * step + start).eval();
        }
        let scale = Progression::scale_for(from, to).min(1.0);
        let values = Progression { start: from * scale, step: by * scale, scale };
        let mut steps = (to * scale - values.start) / values.step;
        if steps >= isize::MAX as f64 {
            let [from, to, by] = [from, to, by].map(Short);
            return Err(Error::shape(format!(
                "`arange` from {from} to {to} in steps of {by}: no array holds so many elements"
            )));
        }
        // As in NumPy, the count has the precision of the operands, so that their own rounding
        // errors do not add an element.
        if size_of::<T>() < 8 && steps < f64::from(1 << f32::MANTISSA_DIGITS) {
            steps = f64::from(steps as f32);
        }
        // `steps` may have underflowed to zero.
        let count = (steps.ceil() as usize).max(1);
        let rounded = |index| cast::<f64, T>(values.at(index));
        let short_of_end = partition_point(count, |index| match by > 0.0 {
            true => rounded(index) < end,
            false => rounded(index) > end,
        });
        let Some(last) = short_of_end.checked_sub(1).map(rounded) else { return Self::zeros(0) };
        // A value that rounds to `end` from within half a step is `end` itself, and is left out.
        // Any other keeps its place, since the step is just finer than the type, and repeats `last`.
        let ends_on_end = short_of_end < count && steps - ((count - 1) as f64) < 0.5;
        let (low, high) = if by > 0.0 { (start, last) } else { (last, start) };
        values
            .at_each(&Expr::positions(&[count - usize::from(ends_on_end)]))
            .cast()
            .clamp(low, high)
            .eval()
    }

    /// `len` evenly spaced values from `start` to exactly `end`, computed in `f64`.
    ///
    /// ```
    /// assert_eq!(rocarray::RocArray::linspace(0.0f32, 1.0, 3)?.to_vec()?, [0.0, 0.5, 1.0]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    pub fn linspace(start: T, end: T, len: usize) -> Result<Self>
    where
        T: Float,
    {
        let (index, last) = (Expr::positions(&[len]), len.max(2) - 1);
        let [from, to] = [start, end].map(cast::<T, f64>);
        let scale = Progression::scale_for(from, to);
        let step = (to * scale - from * scale) / last as f64;
        let between = Progression { start: from * scale, step, scale }.at_each(&index).cast::<T>();
        select(index.eq(0), start, select(index.eq(last as i64), end, between)).eval()
    }
}
