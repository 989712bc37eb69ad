//! Norms of matrices.

use super::factors::svd_of;
use super::stack::{Stack, split};
use crate::linalg::{ArrayLike, Evaluated, Field};
use crate::runtime::{Operation, profile};
use crate::{ArrayOps, LAST, Reductions, Result, RocArray};

/// The orders that [`matrix_norm`] takes, which has an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MatrixNorm {
    /// The root of the sum of the elements' squares: NumPy's `"fro"`.
    Frobenius,
    /// The sum of the singular values: NumPy's `"nuc"`.
    Nuclear,
    /// The greatest sum of magnitudes in a column.
    One,
    /// The least such sum.
    MinusOne,
    /// The greatest singular value.
    Two,
    /// The least singular value.
    MinusTwo,
    /// The greatest sum of magnitudes in a row.
    Infinity,
    /// The least such sum.
    MinusInfinity,
}

/// A norm of each matrix. That of a single matrix has rank 0.
///
/// ```
/// # use rocarray::{linalg::{self, MatrixNorm}, prelude::*};
/// let a = RocArray::from(&[1.0f64, -2.0, 2.0, 4.0]).reshape([2, 2])?;
/// assert_eq!(linalg::matrix_norm(&a, MatrixNorm::Frobenius)?.item()?, 5.0);
/// assert_eq!(linalg::matrix_norm(&a, MatrixNorm::One)?.item()?, 6.0);
/// # Ok::<(), rocarray::Error>(())
/// ```
///
/// # Errors
/// As [`svd`](super::svd), for the orders that need singular values. The least of no values is an error too.
#[track_caller]
pub fn matrix_norm<T: Field>(
    a: &impl ArrayLike<T>,
    order: MatrixNorm,
) -> Result<RocArray<T::Real>> {
    let _call = profile::call();
    use MatrixNorm::*;
    let evaluated = Evaluated::new(a, None)?;
    let a = evaluated.view();
    let _whole = Operation::from_operands(&[a.buffer]);
    let (batch, _) = split("matrix_norm", a.shape())?;
    if a.is_empty() && !matches!(order, MinusOne | MinusTwo | MinusInfinity) {
        return RocArray::zeros_on(a.device(), batch);
    }
    let magnitudes = a.view().abs().cast::<T::Real>();
    let values = match order {
        Frobenius => return a.norm_axis([LAST - 1, LAST]).cast().eval(),
        One | MinusOne => magnitudes.sum_axis(LAST - 1).eval(),
        Infinity | MinusInfinity => magnitudes.sum_axis(LAST).eval(),
        Nuclear | Two | MinusTwo => svd_of(&Stack::of("matrix_norm", &a)?, false).map(|svd| svd.s),
    }?;
    match order {
        Nuclear => values.sum_axis(LAST),
        MinusOne | MinusTwo | MinusInfinity => values.min_axis(LAST),
        _ => values.max_axis(LAST),
    }
    .eval()
}
