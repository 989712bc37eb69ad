//! The steps around the libraries' routines, which are the same on every back end.

use super::super::field::sealed::Magnitude;
use super::super::{Field, RealField};
use crate::device::{atomic_load, atomic_max, atomic_min, global_id};
use crate::{DeviceStruct, Element, View, ViewMut, roc_kernel};

/// Some elements of a matrix. Both triangles have the diagonal.
#[derive(Clone, Copy, PartialEq, DeviceStruct)]
pub(super) enum Part {
    All,
    Lower,
    Upper,
    /// The lower triangle, with ones on the diagonal.
    UnitLower,
}

impl Part {
    /// The same elements, in the transpose. Only a result has a unit diagonal, so that is left.
    pub fn transposed(self) -> Self {
        match self {
            Self::Lower => Self::Upper,
            Self::Upper => Self::Lower,
            other => other,
        }
    }
}

#[roc_kernel]
pub(super) fn copy_part<T: Field>(part: Part, from: View<T, 2>, to: ViewMut<T, 2>) {
    let (i, j) = (global_id().y, global_id().x);
    if part == Part::UnitLower && i == j {
        to[[i, j]] = T::one();
    } else if part == Part::All || i == j || (i < j) == (part == Part::Upper) {
        to[[i, j]] = from[[i, j]];
    }
}

/// Copies row `rows[i]` of `from` to row `i` of `to`.
#[roc_kernel]
pub(super) fn gather_rows<T: Element>(rows: &[usize], from: View<T, 2>, to: ViewMut<T, 2>) {
    let (i, j) = (global_id().x, global_id().y);
    to[[i, j]] = from[[rows[i], j]];
}

#[roc_kernel]
#[allow(clippy::eq_op, reason = "the difference is zero only for a finite number")]
pub(super) fn first_not_finite<T: Field>(values: &[T], first: &mut [u32]) {
    let i = global_id().x;
    if values[i] - values[i] != T::zero() {
        atomic_min(&mut first[0], i as u32);
    }
}

/// Raises `bits` to those of the greatest magnitude, as an `f64`.
#[roc_kernel]
pub(super) fn greatest_size<T: Element, C: Element + From<T> + Magnitude<R>, R: RealField>(
    values: &[T],
    bits: &mut [u64],
) {
    let size: f64 = C::from(values[global_id().x]).l1_norm().into();
    if size.to_bits() > atomic_load(&bits[0]) {
        atomic_max(&mut bits[0], size.to_bits());
    }
}

/// Finds the first pivot of `lower upper` that is no more than `tolerance` times the terms that
/// were subtracted to make it: rounding could have made such a pivot from zero. Scaling a row or a
/// column scales both sides alike.
#[roc_kernel]
pub(super) fn first_lost_pivot<T: Element, C: Element + From<T> + Magnitude<R>, R: RealField>(
    lower: View<T, 2>,
    lower_is_unit: bool,
    upper: View<T, 2>,
    tolerance: R,
    first: &mut [u32],
) {
    let k = global_id().x;
    let size = |x: T| -> R { C::from(x).l1_norm() };
    let mut noise = R::zero();
    if tolerance > R::zero() {
        for j in 0..k {
            noise = noise + tolerance * size(lower[[k, j]]) * size(upper[[j, k]]);
        }
    }
    let scale = if lower_is_unit { R::one() } else { size(lower[[k, k]]) };
    let stands = scale * size(upper[[k, k]]) > noise;
    if !stands {
        atomic_min(&mut first[0], k as u32);
    }
}
