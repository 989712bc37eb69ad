//! The steps around the libraries' routines, which are the same on every back end.
//!
//! A `View<R, 3>` is a matrix as [`reals`](super::reals) gives it: its last axis has the one part
//! of a real element, or the two of a complex one.

use super::super::{Field, RealField};
use super::scalar::{self, NOT_FINITE, ZERO, hash, shifted};
use crate::device::{atomic_load, atomic_max, atomic_min, global_id};
use crate::{Complex, DeviceStruct, Element, View, ViewMut, roc_device, roc_kernel};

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

#[roc_kernel]
pub(super) fn make_diagonal_real<R: RealField>(a: ViewMut<R, 3>) {
    let i = global_id().x;
    a[[i, i, 1]] = R::zero();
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

#[roc_device]
fn exponent<R: RealField>(a: View<R, 3>, i: usize, j: usize) -> i32 {
    scalar::exponent(element(a, i, j))
}

#[roc_device]
fn element<R: RealField>(a: View<R, 3>, i: usize, j: usize) -> Complex<f64> {
    Complex::new(a[[i, j, 0]].into(), if a.shape()[2] == 2 { a[[i, j, 1]].into() } else { 0.0 })
}

/// Adds one of the `steps`, picked by a hash of its position, to each element's real part.
#[roc_kernel]
pub(super) fn dither<R: RealField>(steps: &[R], a: ViewMut<R, 3>) {
    let (i, j) = (global_id().x, global_id().y);
    a[[i, j, 0]] = a[[i, j, 0]] + steps[(hash(j * a.shape()[0] + i) >> 16) as usize % steps.len()];
}

#[roc_kernel]
pub(super) fn exponents<R: RealField>(a: View<R, 3>, out: ViewMut<i16, 2>) {
    let (i, j) = (global_id().x, global_id().y);
    out[[i, j]] = exponent(a, i, j).max(i16::MIN as i32) as i16;
}

/// Raises `greatest` to the greatest exponent of each column, and after those of each row, if it
/// has room for them. `less` is laid out alike, or is empty: a column counts its elements less the
/// figures of their rows, and a row counts them less the figures of their columns.
#[roc_kernel]
pub(super) fn greatest_exponents<R: RealField>(a: View<R, 3>, less: &[i32], greatest: &mut [i32]) {
    let (i, j, columns) = (global_id().x, global_id().y, a.shape()[1]);
    let found = exponent(a, i, j);
    if found == ZERO {
        return;
    }
    for (own, other) in [(j, columns + i), (columns + i, j)] {
        let found = if other < less.len() { found - less[other] } else { found };
        if own < greatest.len() && found > atomic_load(&greatest[own]) {
            atomic_max(&mut greatest[own], found);
        }
    }
}

/// Multiplies each element by 2 to the power of `sign` times the sum of its row's and its column's
/// figure. A single figure serves every row, or every column.
#[roc_kernel]
pub(super) fn shift<R: RealField>(rows: &[i32], columns: &[i32], sign: i32, a: ViewMut<R, 3>) {
    let (i, j) = (global_id().x, global_id().y);
    let power = rows[i.min(rows.len() - 1)] + columns[j.min(columns.len() - 1)];
    for part in 0..a.shape()[2] {
        a[[i, j, part]] = shifted(a[[i, j, part]], sign * power);
    }
}

/// Finds the [`centre`] of each column of `b`, beside the figures of its `rows`.
#[roc_kernel]
#[allow(clippy::needless_range_loop, reason = "the index serves two arrays")]
pub(super) fn centres<R: RealField>(b: View<R, 3>, rows: &[i32], out: &mut [i32]) {
    let (j, mut ends) = (global_id().x, [-ZERO, ZERO]);
    for i in 0..rows.len() {
        ends = widened(ends, exponent(b, i, j), rows[i]);
    }
    out[j] = centre::<R>(ends);
}

/// The least and the greatest exponent so far, and `exponent - less` if that is of a number.
#[roc_device]
pub(super) fn widened(ends: [i32; 2], exponent: i32, less: i32) -> [i32; 2] {
    if exponent == ZERO || exponent == NOT_FINITE {
        return ends;
    }
    [ends[0].min(exponent - less), ends[1].max(exponent - less)]
}

/// The exponent to take from a right side that centres its `ends` on zero. If they are too far apart,
/// the greatest ends a little short of overflow.
#[roc_device]
pub(super) fn centre<R: RealField>(ends: [i32; 2]) -> i32 {
    let most = if size_of::<R>() == 8 { 1008 } else { 112 };
    ((ends[0] + ends[1]) / 2).max(ends[1] - most)
}

/// The magnitudes around one pivot of a factorisation.
#[derive(Clone, Copy, DeviceStruct)]
pub(super) struct Pivot {
    pub size: f64,
    /// The sum of the terms that elimination subtracted to make the pivot.
    pub terms: f64,
    /// The greatest element of the upper factor in the pivot's column.
    pub column: f64,
}

/// Several work-items share each pivot's terms, and each fills one row of `out` with its share.
#[roc_kernel]
pub(super) fn pivots<R: RealField>(
    lower: View<R, 3>,
    lower_is_unit: bool,
    upper: View<R, 3>,
    out: ViewMut<Pivot, 2>,
) {
    let (k, share) = (global_id().x, global_id().y);
    let scale = if lower_is_unit { 1.0 } else { element(lower, k, k).l1_norm() };
    let size = element(upper, k, k).l1_norm();
    let (mut terms, mut column) = (0.0, size);
    for j in (share..k).step_by(out.shape()[0]) {
        let above = element(upper, j, k).l1_norm();
        terms += element(lower, k, j).l1_norm() * above;
        column = column.max(above);
    }
    out[[share, k]] = Pivot { size: scale * size, terms, column: scale * column };
}

/// Sums over the products of one row of a matrix with a vector.
#[derive(Clone, Copy, DeviceStruct)]
pub(super) struct RowSums {
    pub values: Complex<f64>,
    pub magnitudes: f64,
    pub squares: f64,
}

/// A `hermitian` matrix is read from its lower triangle.
#[roc_kernel]
#[allow(clippy::needless_range_loop, reason = "the index serves two arrays")]
pub(super) fn row_sums<R: RealField>(
    a: View<R, 3>,
    hermitian: bool,
    x: &[Complex<f64>],
    out: &mut [RowSums],
) {
    let (i, zero) = (global_id().x, Complex::new(0.0, 0.0));
    let (mut values, mut excess, mut magnitudes, mut squares) = (zero, zero, 0.0, 0.0);
    for j in 0..x.len() {
        let mut entry = if hermitian && i < j { element(a, j, i).conj() } else { element(a, i, j) };
        if hermitian && i == j {
            entry.im = 0.0;
        }
        // Kahan's summation, whose error does not grow with the length of the row.
        let term = entry * x[j];
        let corrected = term - excess;
        let sum = values + corrected;
        excess = (sum - values) - corrected;
        values = sum;
        magnitudes += term.l1_norm();
        squares += term.norm_sqr();
    }
    out[i] = RowSums { values, magnitudes, squares };
}
