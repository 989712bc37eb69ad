//! Square systems: LU, Cholesky and triangular.

use std::fmt;

use num_traits::{Float, FromPrimitive, Zero};

use super::kernels::{Part, first_lost_pivot, gather_rows};
use super::{System, copy_of, first_found, lapack, load, matrix_shape, square_side, transposed};
use crate::linalg::Field;
use crate::{ArrayView, AsArray, Error, Result, RocArray};

/// The `x` of `a x = b`, by [`lu`]. `b` is a vector, or a matrix with one right side in each column.
///
/// ```
/// # use rocarray::{linalg, prelude::*};
/// let a = RocArray::from(&[0.0, 2.0, 4.0, 0.0]).reshape([2, 2])?;
/// let x = linalg::solve(&a, &RocArray::from(&[6.0, 4.0]))?;
/// assert_eq!(x.to_vec()?, [1.0, 3.0]);
/// # Ok::<(), rocarray::Error>(())
/// ```
///
/// # Errors
/// [`Error::Singular`], or if `a` is not finite.
#[track_caller]
pub fn solve<T: Field>(a: &impl AsArray<T>, b: &impl AsArray<T>) -> Result<RocArray<T>> {
    let (a, b) = (ArrayView::of(a), ArrayView::of(b));
    right_sides("solve", &a, &b)?;
    Lu::of("solve", &a)?.solve(&b)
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
pub fn inverse<T: Field>(a: &impl AsArray<T>) -> Result<RocArray<T>> {
    let a = ArrayView::of(a);
    let lu = Lu::of("inverse", &a)?;
    let zero = RocArray::zeros_on(a.device(), &[])?;
    lu.solve(&copy_of(Part::UnitLower, &zero.broadcast(a.shape())?)?)
}

/// One triangle of a matrix, with its diagonal. [`solve_triangular`] has an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Triangle {
    /// On and below the diagonal.
    Lower,
    /// On and above the diagonal.
    Upper,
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
/// [`Error::Singular`] if the diagonal has a zero, or if the triangle is not finite.
#[track_caller]
pub fn solve_triangular<T: Field>(
    a: &impl AsArray<T>,
    triangle: Triangle,
    b: &impl AsArray<T>,
) -> Result<RocArray<T>> {
    let (operation, a, b) = ("solve_triangular", ArrayView::of(a), ArrayView::of(b));
    let (part, system) = match triangle {
        Triangle::Lower => (Part::Lower, System::Lower),
        Triangle::Upper => (Part::Upper, System::Upper),
    };
    right_sides(operation, &a, &b)?;
    let a = load(operation, part, &a)?;
    if let Some(pivot) = lost_pivot(&a.t(), true, &a.t(), T::Real::zero())? {
        return Err(Error::Singular { operation, pivot });
    }
    substitute(operation, &a, &[system], None, &b)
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
pub fn lu<T: Field>(a: &impl AsArray<T>) -> Result<Lu<T>> {
    Lu::of("lu", &ArrayView::of(a))
}

/// The factors that [`lu`] gives, which has an example: row `i` of `l u` is row `rows[i]` of the matrix.
pub struct Lu<T> {
    factors: RocArray<T>,
    rows: RocArray<usize>,
}

impl<T: Field> Lu<T> {
    #[track_caller]
    fn of(operation: &'static str, a: &ArrayView<'_, T>) -> Result<Self> {
        square_side(operation, a.shape())?;
        let mut factors = load(operation, Part::All, a)?;
        let rows = if a.is_empty() { Vec::new() } else { lapack(a.device()).lu(&mut factors)? };
        if let Some(pivot) = lost_pivot(&factors.t(), true, &factors.t(), rounding::<T>())? {
            return Err(Error::Singular { operation, pivot });
        }
        Ok(Self { factors, rows: RocArray::from_slice_on(a.device(), &rows)? })
    }

    /// The lower factor, which has ones on its diagonal.
    #[track_caller]
    pub fn l(&self) -> Result<RocArray<T>> {
        copy_of(Part::UnitLower, &self.factors.t())
    }

    /// The upper factor.
    #[track_caller]
    pub fn u(&self) -> Result<RocArray<T>> {
        copy_of(Part::Upper, &self.factors.t())
    }

    /// The order of the matrix's rows in `l u`.
    pub fn rows(&self) -> &RocArray<usize> {
        &self.rows
    }

    /// As [`solve`]. It does not wait for the device.
    #[track_caller]
    pub fn solve(&self, b: &impl AsArray<T>) -> Result<RocArray<T>> {
        let systems = [System::UnitLower, System::Upper];
        substitute("solve", &self.factors, &systems, Some(&self.rows), &ArrayView::of(b))
    }
}

/// Factors a symmetric or Hermitian positive definite matrix as `l lᴴ`. Only its lower triangle is read.
///
/// ```
/// # use rocarray::{linalg, prelude::*};
/// let a = RocArray::from(&[4.0, 2.0, 2.0, 5.0]).reshape([2, 2])?;
/// let cholesky = linalg::cholesky(&a)?;
/// assert_eq!(cholesky.l()?.to_vec()?, [2.0, 0.0, 1.0, 2.0]);
/// assert_eq!(cholesky.solve(&RocArray::from(&[6.0, 7.0]))?.to_vec()?, [1.0, 1.0]);
/// # Ok::<(), rocarray::Error>(())
/// ```
///
/// # Errors
/// [`Error::NotPositiveDefinite`], or if the triangle is not finite.
#[track_caller]
pub fn cholesky<T: Field>(a: &impl AsArray<T>) -> Result<Cholesky<T>> {
    let a = ArrayView::of(a);
    square_side("cholesky", a.shape())?;
    let mut factor = load("cholesky", Part::Lower, &a)?;
    let mut failed = if a.is_empty() { None } else { lapack(a.device()).cholesky(&mut factor)? };
    if failed.is_none() {
        failed = lost_pivot(&factor.t(), false, &factor.view(), rounding::<T>())?;
    }
    match failed {
        Some(pivot) => Err(Error::NotPositiveDefinite { order: pivot + 1 }),
        None => Ok(Cholesky { factor }),
    }
}

/// The factor that [`cholesky`] gives, which has an example.
pub struct Cholesky<T> {
    factor: RocArray<T>,
}

impl<T: Field> Cholesky<T> {
    /// The lower triangular factor.
    #[track_caller]
    pub fn l(&self) -> Result<RocArray<T>> {
        copy_of(Part::Lower, &self.factor.t())
    }

    /// As [`solve`]. It does not wait for the device.
    #[track_caller]
    pub fn solve(&self, b: &impl AsArray<T>) -> Result<RocArray<T>> {
        let systems = [System::Lower, System::LowerAdjoint];
        substitute("solve", &self.factor, &systems, None, &ArrayView::of(b))
    }
}

impl<T: Field> fmt::Debug for Lu<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Lu({:?} on {})", self.factors.shape(), self.factors.device())
    }
}

impl<T: Field> fmt::Debug for Cholesky<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Cholesky({:?} on {})", self.factor.shape(), self.factor.device())
    }
}

/// The error that elimination may leave in a pivot, relative to the terms that made it.
fn rounding<T: Field>() -> T::Real {
    T::Real::epsilon() * T::Real::from_u8(4).expect("a float holds 4")
}

#[track_caller]
fn lost_pivot<T: Field>(
    lower: &ArrayView<'_, T>,
    lower_is_unit: bool,
    upper: &ArrayView<'_, T>,
    tolerance: T::Real,
) -> Result<Option<usize>> {
    first_found(lower.device(), |first| {
        first_lost_pivot::<T, T::Complex, T::Real>(lower, lower_is_unit, upper, tolerance, first)
            .launch(lower.shape()[0])
    })
}

/// `b` as a matrix, if it suits `a`.
fn right_sides<'b, T: Field>(
    operation: &str,
    a: &ArrayView<'_, T>,
    b: &ArrayView<'b, T>,
) -> Result<ArrayView<'b, T>> {
    let side = square_side(operation, a.shape())?;
    a.device().check_same(b.device(), format_args!("`{operation}`"))?;
    match *b.shape() {
        [rows] if rows == side => b.insert_axis(1),
        [rows, _] if rows == side => matrix_shape(operation, b.shape()).map(|_| b.clone()),
        _ => Err(Error::shape(format!(
            "`{operation}`: a matrix of shape {:?} needs a vector or a matrix of {side} rows, not shape {:?}",
            a.shape(),
            b.shape()
        ))),
    }
}

/// Takes the rows of `b` in the given order, and solves each of the `systems` of `a` in turn.
#[track_caller]
fn substitute<T: Field>(
    operation: &str,
    a: &RocArray<T>,
    systems: &[System],
    rows: Option<&RocArray<usize>>,
    b: &ArrayView<'_, T>,
) -> Result<RocArray<T>> {
    let sides = right_sides(operation, &a.view(), b)?;
    if b.is_empty() {
        return b.to_owned();
    }
    let mut x = match rows {
        None => sides.t().to_owned()?,
        Some(rows) => {
            let mut x = RocArray::zeros_on(a.device(), sides.t().shape())?;
            gather_rows(rows, &sides, &mut x.t_mut()).launch([rows.len(), sides.shape()[1]])?;
            x
        }
    };
    systems.iter().try_for_each(|&system| lapack(a.device()).substitute(system, a, &mut x))?;
    if sides.shape()[1] == 1 { x.reshape(b.shape()) } else { transposed(&x) }
}
