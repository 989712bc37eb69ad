//! Square systems: LU, Cholesky and triangular.

use std::fmt;

use super::batched::{Packed, Structure};
use super::kernels::Part;
use super::solver::Solver;
use super::solvers::Solvers;
use super::stack::{Stack, adjoint, identity, right_sides};
use crate::array::Watch;
use crate::linalg::{ArrayLike, Evaluated, Field, Triangle};
use crate::runtime::{Operation, profile};
use crate::{Result, RocArray};

/// The `x` of `a x = b`, by [`lu`]. `b` is a vector, or a matrix with one right side in each column.
/// The rare matrix whose elements swell under partial pivoting is solved by QR instead.
///
/// Like every solver, it takes stacks of matrices. The leading axes of `a` and `b` broadcast. As in
/// NumPy 2, `b` is a vector only if it has one axis, so a stack of vectors needs a last axis of length 1.
///
/// ```
/// # use rocarray::{linalg, prelude::*};
/// let a = RocArray::from(&[0.0, 2.0, 4.0, 0.0]).reshape([2, 2])?;
/// let x = linalg::solve(&a, &RocArray::from(&[6.0, 4.0]))?;
/// assert_eq!(x.to_vec()?, [1.0, 3.0]);
///
/// let stack = RocArray::stack(0, &[&a, &(&a * 2.0).eval()?])?;
/// let x = linalg::solve(&stack, &RocArray::from(&[6.0, 4.0]))?;
/// assert_eq!((x.shape(), x.to_vec()?), (&[2, 2][..], vec![1.0, 3.0, 0.5, 1.5]));
/// # Ok::<(), rocarray::Error>(())
/// ```
///
/// # Errors
/// [`Error::Singular`](crate::Error::Singular) if `a` is singular to working precision, whatever the scales of its rows and
/// columns. Also if `a` is not finite.
#[track_caller]
pub fn solve<T: Field>(a: &impl ArrayLike<T>, b: &impl ArrayLike<T>) -> Result<RocArray<T>> {
    let _call = profile::call();
    solve_once("solve", Structure::General, a, b)
}

#[track_caller]
fn solve_once<T: Field>(
    operation: &'static str,
    structure: Structure,
    a: &impl ArrayLike<T>,
    b: &impl ArrayLike<T>,
) -> Result<RocArray<T>> {
    let watch = Watch::begin(operation);
    let (a, b) = Evaluated::pair(a, b)?;
    let (a, b) = (Stack::new(operation, a)?, b.view());
    // A mistake in `b` is reported before the work on `a`.
    a.square_side()?;
    right_sides(operation, &a.batch, a.sides(), &b)?;
    // A matrix with a NaN is an error.
    watch.reading([&b])?.gives(Solvers::of(&a, structure, false)?.solve(operation, &b))
}

/// Solves with the factors that `lu` or `cholesky` has kept.
#[track_caller]
fn solve_again<T: Field>(solvers: &Solvers<T>, b: &impl ArrayLike<T>) -> Result<RocArray<T>> {
    let watch = Watch::begin("solve");
    let b = Evaluated::new(b, Some(&solvers.batch.device))?;
    watch.reading([&b.view()])?.gives(solvers.solve("solve", &b.view()))
}

/// The inverse of `a`. To apply it, [`solve`] is quicker and more accurate.
///
/// ```
/// # use rocarray::{linalg, prelude::*};
/// let a = RocArray::from(&[0.0, 2.0, 4.0, 0.0]).reshape([2, 2])?;
/// assert_eq!(linalg::inverse(&a)?.to_vec()?, [0.0, 0.25, 0.5, 0.0]);
/// # Ok::<(), rocarray::Error>(())
/// ```
///
/// # Errors
/// As [`solve`].
#[track_caller]
pub fn inverse<T: Field>(a: &impl ArrayLike<T>) -> Result<RocArray<T>> {
    let _call = profile::call();
    let a = Stack::of("inverse", a)?;
    let solvers = Solvers::of(&a, Structure::General, false)?;
    solvers.solve("inverse", &identity(&a.batch.device, a.sides()[0])?.view())
}

/// As [`solve`], for one triangle of `a`. The other triangle is not read.
///
/// ```
/// # use rocarray::{linalg::{self, Triangle}, prelude::*};
/// let a = RocArray::from(&[2.0, f64::NAN, 1.0, 4.0]).reshape([2, 2])?;
/// let x = linalg::solve_triangular(&a, Triangle::Lower, &RocArray::from(&[2.0, 9.0]))?;
/// assert_eq!(x.to_vec()?, [1.0, 2.0]);
/// # Ok::<(), rocarray::Error>(())
/// ```
///
/// # Errors
/// [`Error::Singular`](crate::Error::Singular) if the diagonal has a zero, or if the triangle is not finite.
#[track_caller]
pub fn solve_triangular<T: Field>(
    a: &impl ArrayLike<T>,
    triangle: Triangle,
    b: &impl ArrayLike<T>,
) -> Result<RocArray<T>> {
    let _call = profile::call();
    let structure = match triangle {
        Triangle::Lower => Structure::Lower,
        Triangle::Upper => Structure::Upper,
    };
    solve_once("solve_triangular", structure, a, b)
}

/// Factors a square matrix with partial pivoting, so that it can solve many times.
///
/// ```
/// # use rocarray::{linalg, prelude::*};
/// let a = RocArray::from(&[1.0, 3.0, 2.0, 4.0]).reshape([2, 2])?;
/// let lu = linalg::lu(&a)?;
/// assert_eq!(lu.rows().to_vec()?, [1, 0]);
/// assert_eq!(lu.l()?.matmul(&lu.u()?)?.to_vec()?, [2.0, 4.0, 1.0, 3.0]);
/// assert_eq!(lu.solve(&RocArray::from(&[4.0, 6.0]))?.to_vec()?, [1.0, 1.0]);
/// # Ok::<(), rocarray::Error>(())
/// ```
///
/// # Errors
/// As [`solve`].
#[track_caller]
pub fn lu<T: Field>(a: &impl ArrayLike<T>) -> Result<Lu<T>> {
    let _call = profile::call();
    let a = Stack::of("lu", a)?;
    let solvers = Solvers::of(&a, Structure::General, true)?;
    let rows =
        solvers.factors(&a.sides()[..1], Packed::rows, |one| one.rows().view().to_owned())?;
    Ok(Lu { solvers, rows })
}

/// The factors that [`lu`] gives, which has an example: row `i` of `l u` is row `rows[i]` of the matrix.
pub struct Lu<T> {
    solvers: Solvers<T>,
    rows: RocArray<usize>,
}

impl<T: Field> Lu<T> {
    /// The lower factor, which has ones on its diagonal.
    #[track_caller]
    pub fn l(&self) -> Result<RocArray<T>> {
        let _call = profile::call();
        self.solvers.factors(&self.solvers.sides, Packed::lower, |one| one.factor(Part::UnitLower))
    }

    /// The upper factor.
    #[track_caller]
    pub fn u(&self) -> Result<RocArray<T>> {
        let _call = profile::call();
        self.solvers.factors(&self.solvers.sides, Packed::upper, |one| one.factor(Part::Upper))
    }

    /// The order of the matrix's rows in `l u`. For a stack, the last axis has that of each matrix.
    pub fn rows(&self) -> &RocArray<usize> {
        &self.rows
    }

    /// As [`solve`]. It does not wait for the device.
    #[track_caller]
    pub fn solve(&self, b: &impl ArrayLike<T>) -> Result<RocArray<T>> {
        let _call = profile::call();
        solve_again(&self.solvers, b)
    }
}

/// Factors a symmetric or Hermitian positive definite matrix as `l lᴴ`. Only its lower triangle is read.
///
/// ```
/// # use rocarray::{linalg, prelude::*};
/// let a = RocArray::from(&[4.0, 2.0, 2.0, 5.0]).reshape([2, 2])?;
/// let cholesky = linalg::cholesky(&a)?;
/// assert_eq!(cholesky.l()?.to_vec()?, [2.0, 0.0, 1.0, 2.0]);
/// assert_eq!(cholesky.u()?.to_vec()?, [2.0, 1.0, 0.0, 2.0]);
/// assert_eq!(cholesky.solve(&RocArray::from(&[6.0, 7.0]))?.to_vec()?, [1.0, 1.0]);
/// # Ok::<(), rocarray::Error>(())
/// ```
///
/// # Errors
/// [`Error::NotPositiveDefinite`](crate::Error::NotPositiveDefinite), or if the triangle is not finite.
#[track_caller]
pub fn cholesky<T: Field>(a: &impl ArrayLike<T>) -> Result<Cholesky<T>> {
    let _call = profile::call();
    Ok(Cholesky { solvers: Solvers::of(&Stack::of("cholesky", a)?, Structure::Hermitian, false)? })
}

/// The factor that [`cholesky`] gives, which has an example.
pub struct Cholesky<T> {
    solvers: Solvers<T>,
}

impl<T: Field> Cholesky<T> {
    /// The lower triangular factor.
    #[track_caller]
    pub fn l(&self) -> Result<RocArray<T>> {
        let _call = profile::call();
        self.solvers.factors(&self.solvers.sides, Packed::lower, Solver::cholesky_factor)
    }

    /// The upper triangular factor, which is the conjugate transpose of the lower one.
    #[track_caller]
    pub fn u(&self) -> Result<RocArray<T>> {
        let _call = profile::call();
        let _whole = Operation::begin();
        adjoint(&self.l()?)
    }

    /// As [`solve`]. It does not wait for the device.
    #[track_caller]
    pub fn solve(&self, b: &impl ArrayLike<T>) -> Result<RocArray<T>> {
        let _call = profile::call();
        solve_again(&self.solvers, b)
    }
}

impl<T: Field> fmt::Debug for Lu<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Lu({})", self.solvers)
    }
}

impl<T: Field> fmt::Debug for Cholesky<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Cholesky({})", self.solvers)
    }
}
