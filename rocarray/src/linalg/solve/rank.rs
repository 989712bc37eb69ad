//! What follows from the singular values that are not negligible: ranks, pseudo-inverses and least squares.

use num_traits::Float;

use super::factors::{Svd, svd_of};
use super::scalar::nearest;
use super::stack::{Stack, adjoint, right_sides, transposed};
use crate::linalg::{ArrayLike, Evaluated, Field};
use crate::runtime::profile;
use crate::{
    ArrayOps, ArrayView, Error, Expr, LAST, Reductions, Result, RocArray, keepdims, select,
};

/// The number of singular values of each matrix that are above `rtol` times its greatest. `None`
/// stands for ε times the longer side, as in the array API standard.
///
/// ```
/// # use rocarray::{linalg, prelude::*};
/// let a = RocArray::from(&[1.0, 2.0, 2.0, 4.001]).reshape([2, 2])?;
/// assert_eq!(linalg::matrix_rank(&a, None)?.item()?, 2);
/// assert_eq!(linalg::matrix_rank(&a, Some(0.01))?.item()?, 1);
/// # Ok::<(), rocarray::Error>(())
/// ```
///
/// # Errors
/// As [`svd`](super::svd), or if `rtol` is negative or NaN.
#[track_caller]
pub fn matrix_rank<T: Field>(a: &impl ArrayLike<T>, rtol: Option<f64>) -> Result<RocArray<usize>> {
    let _call = profile::call();
    let a = Stack::of("matrix_rank", a)?;
    let tolerance = tolerance(&a, rtol)?;
    significant(&shrunken_svd(&a, false)?.0.s, tolerance)?.count_axis(LAST).eval()
}

/// The pseudo-inverse of each matrix. Singular values that [`matrix_rank`] does not count are taken as zeros.
///
/// ```
/// # use rocarray::{linalg, prelude::*};
/// let a = RocArray::from(&[3.0f64, 4.0]).reshape([1, 2])?;
/// let inverse = linalg::pinv(&a, None)?;
/// assert_eq!(inverse.shape(), [2, 1]);
/// assert!((a.matmul(&inverse)?.item()? - 1.0).abs() < 1e-12);
/// # Ok::<(), rocarray::Error>(())
/// ```
///
/// # Errors
/// As [`matrix_rank`].
#[track_caller]
pub fn pinv<T: Field>(a: &impl ArrayLike<T>, rtol: Option<f64>) -> Result<RocArray<T>> {
    let _call = profile::call();
    let a = Stack::of("pinv", a)?;
    let (tolerance, (Svd { u, s, mut vh }, shrinkage)) =
        (tolerance(&a, rtol)?, shrunken_svd(&a, true)?);
    divide_rows(&mut vh, &s, tolerance, shrinkage.cast())?;
    adjoint(&u.matmul(&vh)?)
}

/// What [`lstsq`] gives, which has an example.
#[derive(Debug)]
#[non_exhaustive]
pub struct Lstsq<T: Field> {
    /// The solution for each right side.
    pub x: RocArray<T>,
    /// The sum of the squares of `b - a x`, for each right side. NumPy omits them unless `a` is tall
    /// and of full rank.
    pub residuals: RocArray<T::Real>,
    /// The rank of each matrix.
    pub rank: RocArray<usize>,
    /// The singular values of each matrix, greatest first.
    pub s: RocArray<T::Real>,
}

/// The `x` that brings `a x` nearest to `b`. If several do, it is the shortest of them.
///
/// `a` may have any shape and rank, `rtol` is as for [`matrix_rank`], and `b` as for [`solve`](super::solve).
///
/// ```
/// # use rocarray::{linalg, prelude::*};
/// // The line through three points.
/// let a = RocArray::from(&[0.0f64, 1.0, 1.0, 1.0, 2.0, 1.0]).reshape([3, 2])?;
/// let fit = linalg::lstsq(&a, &RocArray::from(&[1.0, 3.0, 5.0]), None)?;
/// assert!((&fit.x - &RocArray::from(&[2.0, 1.0])).abs().max()? < 1e-12);
/// assert_eq!(fit.rank.item()?, 2);
/// # Ok::<(), rocarray::Error>(())
/// ```
///
/// # Errors
/// As [`matrix_rank`].
#[track_caller]
pub fn lstsq<T: Field>(
    a: &impl ArrayLike<T>,
    b: &impl ArrayLike<T>,
    rtol: Option<f64>,
) -> Result<Lstsq<T>> {
    let _call = profile::call();
    let (a, b) = Evaluated::pair(a, b)?;
    let (a, b) = (Stack::new("lstsq", a)?, b.view());
    let (sides, axes) = right_sides("lstsq", &a.batch, a.sides(), &b)?;
    let (tolerance, (Svd { u, mut s, vh }, shrunk)) =
        (tolerance(&a, rtol)?, shrunken_svd(&a, true)?);
    let of_sides = shrinkage(&sides)?;
    let mut along = transposed(&u.view())?.conj().matmul(&(&sides * of_sides.cast::<T>()))?;
    divide_rows(&mut along, &s, tolerance, (&shrunk / &of_sides).cast())?;
    let mut x = transposed(&vh.view())?.conj().matmul(&along)?;

    let fitted = a.view().reshape(a.batch.with(&a.sides()))?.matmul(&x)?;
    let errors = (&sides - &fitted).abs().cast::<T::Real>();
    let mut residuals = (&errors * &errors).sum_axis(LAST - 1).eval()?;
    if b.shape().len() == 1 {
        x = x.reshape(a.batch.with(&a.sides()[1..]))?;
        residuals = residuals.reshape(axes)?;
    }
    let rank = significant(&s, tolerance)?.count_axis(LAST).eval()?;
    s.update(|s| s / shrunk.at_axis(LAST, 0))?;
    Ok(Lstsq { x, residuals, rank, s })
}

fn tolerance<T: Field>(a: &Stack<'_, T>, rtol: Option<f64>) -> Result<T::Real> {
    let ([m, n], operation) = (a.sides(), a.batch.operation);
    match rtol {
        None => Ok(T::Real::epsilon() * nearest(m.max(n) as f64)),
        Some(rtol) if rtol >= 0.0 => Ok(nearest(rtol)),
        Some(rtol) => {
            Err(Error::invalid(format!("`{operation}`: `rtol` must be 0 or more, not {rtol}")))
        }
    }
}

/// Which of the singular values `s` count.
#[track_caller]
fn significant<R: crate::linalg::RealField>(
    s: &RocArray<R>,
    tolerance: R,
) -> Result<Expr<'_, bool>> {
    let greatest = s.split_at(LAST, s.shape()[s.shape().len() - 1].min(1))?.0;
    Ok(ArrayOps::gt(s, greatest * tolerance))
}

/// Divides each row by its singular value, or clears it if that does not count.
#[track_caller]
fn divide_rows<T: Field>(
    a: &mut RocArray<T>,
    s: &RocArray<T::Real>,
    tolerance: T::Real,
    factors: Expr<'_, T>,
) -> Result<()> {
    let (counts, divisors) = (significant(s, tolerance)?.insert_axis(LAST), s.insert_axis(LAST)?);
    a.update(|x| select(counts, x / divisors.cast::<T>() * factors, T::zero()))
}

/// For each matrix, 1 or a power of two that keeps its 2-norm finite. The two last axes have length 1.
#[track_caller]
fn shrinkage<T: Field>(matrices: &ArrayView<'_, T>) -> Result<RocArray<T::Real>> {
    // A matrix has under 2^31 elements, so its norm is under 2^16 times the greatest.
    let factor: T::Real = nearest(2f64.powi(-17));
    let is_huge = ArrayOps::gt(&matrices.abs().cast::<T::Real>(), T::Real::max_value() * factor);
    select(is_huge.any_axis(keepdims([LAST - 1, LAST])), factor, nearest::<T::Real>(1.0)).eval()
}

/// The decomposition of each matrix times its [`shrinkage`], and those factors.
#[track_caller]
fn shrunken_svd<T: Field>(
    a: &Stack<'_, T>,
    has_vectors: bool,
) -> Result<(Svd<T>, RocArray<T::Real>)> {
    let matrices = a.view().reshape(a.batch.with(&a.sides()))?;
    let factors = shrinkage(&matrices)?;
    let svd =
        svd_of(&Stack::of(a.batch.operation, &(&matrices * factors.cast::<T>()))?, has_vectors)?;
    Ok((svd, factors))
}
