//! The axes of a transform, and their move to where a library wants them.

use super::{Dims, Norm};
use crate::array::check_axes;
use crate::{Element, Result, RocArray};

/// The most axes that rocFFT and cuFFT transform in one call.
pub(super) const MOST_AXES: usize = 3;

/// The axes of a transform: one number, an array, slice or `Vec` of `usize`s, or a pair of those and a
/// [`Norm`].
///
/// ```
/// # use rocarray::{fft::{self, Norm}, prelude::*};
/// let x = RocArray::<f32>::ones([2, 8])?;
/// assert_eq!(fft::rfft(&x, LAST)?.get([0, 0])?.re, 8.0);
/// assert_eq!(fft::rfft(&x, ([0, 1], Norm::Ortho))?.get([0, 0])?.re, 4.0);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not name the axes of a transform",
    note = "write a `usize`, an array of them such as `[0, 2]`, or a pair such as `(0, Norm::Ortho)`; `LAST` is NumPy's -1"
)]
pub trait Axes: sealed::Sealed {}

#[diagnostic::do_not_recommend]
impl<D: crate::Axes> Axes for D {}
impl<D: crate::Axes> Axes for (D, Norm) {}

mod sealed {
    use super::{Dims, Norm};

    pub trait Sealed {
        fn with_norm(self) -> (Dims, Norm);
    }

    impl<D: crate::Axes> Sealed for D {
        fn with_norm(self) -> (Dims, Norm) {
            (self.into_axes().axes, Norm::default())
        }
    }

    impl<D: crate::Axes> Sealed for (D, Norm) {
        fn with_norm(self) -> (Dims, Norm) {
            (self.0.into_axes().axes, self.1)
        }
    }
}

/// The positions of `axes` in `shape`, and their norm.
pub(super) fn resolve(operation: &str, axes: impl Axes, shape: &[usize]) -> Result<(Dims, Norm)> {
    let (axes, norm) = axes.with_norm();
    Ok((check_axes(operation, &axes, shape)?, norm))
}

/// Those of `axes` along which a complex transform changes something, in rising order.
pub(super) fn effective(axes: &[usize], shape: &[usize]) -> Dims {
    (0..shape.len()).filter(|axis| axes.contains(axis) && shape[*axis] != 1).collect()
}

/// An order of an array's axes that puts those of the batch first.
pub(super) struct Order(pub Dims);

impl Order {
    pub fn ending_with(axes: &[usize], rank: usize) -> Self {
        Self((0..rank).filter(|axis| !axes.contains(axis)).chain(axes.iter().copied()).collect())
    }

    /// Puts the axes of a result back.
    #[track_caller]
    pub fn restore<T: Element>(&self, result: RocArray<T>) -> Result<RocArray<T>> {
        let mut inverse: Dims = (0..self.0.len()).collect();
        inverse.sort_unstable_by_key(|&position| self.0[position]);
        let view = result.permute(&inverse[..])?;
        if !view.is_contiguous() {
            return view.to_owned();
        }
        let shape = Dims::from_slice(view.shape());
        drop(view);
        result.reshape(&shape[..])
    }
}
