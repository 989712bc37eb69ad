//! Similarities that round nothing, and make a general matrix's eigenvalues less sensitive to rounding.

use std::ops::Range;

use faer::traits::ComplexField;
use faer::{Mat, MatRef};

use super::scalar::{exponent, phase, shifted, unit};
use crate::Complex;
use crate::linalg::Field;

type C = Complex<f64>;

/// `f64` or `Complex<f64>`.
pub(super) trait Double: Field + ComplexField<Real = f64> {}

impl<H: Field + ComplexField<Real = f64>> Double for H {}

/// An order of the rows and columns that makes `a` upper triangular, but for one block on the diagonal,
/// and the range of that block. The eigenvalues outside it then need no arithmetic.
pub(super) fn isolate<H: Field>(a: MatRef<'_, H>) -> (Vec<usize>, Range<usize>) {
    let (mut order, mut block) = (Vec::from_iter(0..a.nrows()), 0..a.nrows());
    loop {
        let bare_row = |a: MatRef<'_, H>| {
            let is_bare =
                |i: usize| order[block.clone()].iter().all(|&j| i == j || a[(i, j)].is_zero());
            block.clone().rfind(|&at| is_bare(order[at]))
        };
        if let Some(at) = bare_row(a) {
            block.end -= 1;
            order.swap(at, block.end);
        } else if let Some(at) = bare_row(a.transpose()) {
            order.swap(at, block.start);
            block.start += 1;
        } else {
            return (order, block);
        }
    }
}

/// Parlett and Reinsch's balancing. It multiplies each column of the `block` by a power of two and
/// divides the same row, until the two have like norms. Gives the exponents.
pub(super) fn balance<H: Double>(a: &mut Mat<H>, block: Range<usize>) -> Vec<i32> {
    let (mut exponents, mut is_settled) = (vec![0; a.nrows()], false);
    while !std::mem::replace(&mut is_settled, true) {
        for k in block.clone() {
            let (column, row) =
                (a.get(block.clone(), k).norm_l2(), a.get(k, block.clone()).norm_l2());
            let by = (unit(row) - unit(column)) / 2;
            let grows = if by > 0 { a.col(k).norm_max() } else { a.row(k).norm_max() };
            let is_better = shifted(column, by) + shifted(row, -by) < 0.95 * (column + row);
            if is_better && column.min(row) > 0.0 && shifted(grows, by.abs()).is_finite() {
                for other in (0..a.nrows()).filter(|&other| other != k) {
                    a[(other, k)] = shifted(a[(other, k)], by);
                    a[(k, other)] = shifted(a[(k, other)], -by);
                }
                (exponents[k], is_settled) = (exponents[k] + by, false);
            }
        }
    }
    exponents
}

/// An eigenvector of the balanced matrix as one of the matrix itself, in LAPACK's normal form.
pub(super) fn restored(mut vector: Vec<C>, exponents: &[i32]) -> Vec<C> {
    let most = vector.iter().zip(exponents).map(|(&z, by)| exponent(z) + by).max().unwrap_or(0);
    vector.iter_mut().zip(exponents).for_each(|(z, by)| *z = shifted(*z, by - most));
    let length = vector.iter().map(C::norm_sqr).sum::<f64>().sqrt();
    let greatest = vector.iter().copied().max_by(|x, y| x.norm_sqr().total_cmp(&y.norm_sqr()));
    let factor = phase(greatest.unwrap_or_default()).conj() / length;
    vector.iter().map(|z| z * factor).collect()
}
