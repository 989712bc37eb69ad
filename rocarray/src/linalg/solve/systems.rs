//! Square systems: LU, Cholesky and triangular.

use std::fmt;

use super::kernels::{Part, ZERO};
use super::scaling::{self, Exponents, Scaled};
use super::singular::judge;
use super::triangles::{Form, Triangles};
use super::{
    column_major, copy_of, lapack, load, load_hermitian, matrix_shape, square_side, transposed,
};
use crate::linalg::{ArrayLike, Evaluated, Field, Triangle};
use crate::runtime::{Operation, capture};
use crate::{ArrayView, Error, Result, RocArray};

/// The `x` of `a x = b`, by [`lu`]. `b` is a vector, or a matrix with one right side in each column.
/// The rare matrix whose elements swell under partial pivoting is solved by QR instead.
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
/// [`Error::Singular`] if `a` is singular to working precision, whatever the scales of its rows and
/// columns. Also if `a` is not finite.
#[track_caller]
pub fn solve<T: Field>(a: &impl ArrayLike<T>, b: &impl ArrayLike<T>) -> Result<RocArray<T>> {
    let (a, b) = Evaluated::pair(a, b)?;
    let (a, b) = (a.view(), b.view());
    let _whole = Operation::from_operands(&[a.buffer]);
    right_sides("solve", &a, &b)?;
    Solver::by_lu("solve", &a)?.solve("solve", &b)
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
    let a = Evaluated::new(a, None)?;
    let a = a.view();
    let _whole = Operation::from_operands(&[a.buffer]);
    let lu = Solver::by_lu("inverse", &a)?;
    let zero = RocArray::zeros_on(a.device(), &[])?;
    lu.solve("inverse", &copy_of(Part::UnitLower, &zero.broadcast(a.shape())?)?.view())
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
    a: &impl ArrayLike<T>,
    triangle: Triangle,
    b: &impl ArrayLike<T>,
) -> Result<RocArray<T>> {
    let (a, b) = Evaluated::pair(a, b)?;
    let (operation, a, b) = ("solve_triangular", a.view(), b.view());
    let _whole = Operation::from_operands(&[a.buffer]);
    let (part, form) = match triangle {
        Triangle::Lower => (Part::Lower, Form::Lower),
        Triangle::Upper => (Part::Upper, Form::Upper),
    };
    right_sides(operation, &a, &b)?;
    let (mut packed, _) = load(operation, part, &a)?;
    let diagonal = scaling::diagonal_exponents(&packed)?;
    if let Some(pivot) = diagonal.iter().position(|&exponent| exponent == ZERO) {
        return Err(Error::Singular { operation, pivot });
    }
    let exponents = Exponents::for_the_diagonal::<T>(diagonal);
    exponents.divide(&mut packed)?;
    Solver::new(Triangles::new(form, packed), exponents)?.solve(operation, &b)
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
    let a = Evaluated::new(a, None)?;
    let a = a.view();
    let _whole = Operation::from_operands(&[a.buffer]);
    let solver = Solver::by_lu("lu", &a)?;
    // Scaled rows lead to other pivots, and then `l` can have elements of any size.
    let mut plain = None;
    let by_qr = solver.factors.form == Form::Qr;
    if by_qr || solver.exponents.rows_differ() {
        let factors = Triangles::lu(column_major(Part::All, &a)?)?;
        plain = (by_qr || Exponents::greatest(&factors.packed)?.are_finite()).then_some(factors);
    }
    Ok(Lu { solver, plain })
}

/// The factors that [`lu`] gives, which has an example: row `i` of `l u` is row `rows[i]` of the matrix.
pub struct Lu<T> {
    solver: Solver<T>,
    /// The factors of the matrix as it was given, if the solver has scaled its rows or uses QR.
    plain: Option<Triangles<T>>,
}

impl<T: Field> Lu<T> {
    /// The lower factor, which has ones on its diagonal.
    #[track_caller]
    pub fn l(&self) -> Result<RocArray<T>> {
        self.factor(Part::UnitLower)
    }

    /// The upper factor.
    #[track_caller]
    pub fn u(&self) -> Result<RocArray<T>> {
        self.factor(Part::Upper)
    }

    /// The order of the matrix's rows in `l u`.
    pub fn rows(&self) -> &RocArray<usize> {
        let factors = self.plain.as_ref().unwrap_or(&self.solver.factors);
        factors.rows.as_ref().expect("LU has an order of rows")
    }

    /// As [`solve`]. It does not wait for the device.
    #[track_caller]
    pub fn solve(&self, b: &impl ArrayLike<T>) -> Result<RocArray<T>> {
        let b = Evaluated::new(b, Some(self.solver.factors.packed.device()))?;
        self.solver.solve("solve", &b.view())
    }

    #[track_caller]
    fn factor(&self, part: Part) -> Result<RocArray<T>> {
        let _whole = Operation::begin();
        let Solver { factors, exponents, .. } = &self.solver;
        let mut factor = copy_of(part, &self.plain.as_ref().unwrap_or(factors).packed.t())?;
        let is_scaled = self.plain.is_none() && !exponents.are_zero();
        if is_scaled {
            let rows: Vec<_> =
                self.rows().to_vec()?.iter().map(|&row| exponents.rows[row]).collect();
            let columns = match part {
                Part::Upper => exponents.columns.clone(),
                _ => rows.iter().map(|exponent| -exponent).collect(),
            };
            // The copy is row-major.
            Exponents { rows: columns, columns: rows }.multiply(&mut factor)?;
        }
        if (is_scaled || factors.form == Form::Qr) && !Exponents::greatest(&factor)?.are_finite() {
            return Err(Error::invalid(
                "`lu`: the factor has elements too large for their type, though `solve` can use it",
            ));
        }
        Ok(factor)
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
pub fn cholesky<T: Field>(a: &impl ArrayLike<T>) -> Result<Cholesky<T>> {
    let a = Evaluated::new(a, None)?;
    let a = a.view();
    let _whole = Operation::from_operands(&[a.buffer]);
    square_side("cholesky", a.shape())?;
    let (mut packed, _) = load_hermitian("cholesky", &a)?;
    let exponents = Exponents::for_the_diagonal::<T>(scaling::diagonal_exponents(&packed)?);
    exponents.divide(&mut packed)?;
    let mut failed = if a.is_empty() { None } else { lapack(a.device()).cholesky(&mut packed)? };
    let factors = Triangles::new(Form::Cholesky, packed);
    if failed.is_none() {
        failed = judge(&factors, || scaled_copy(Part::Lower, &a, &exponents))?.lost;
    }
    match failed {
        Some(pivot) => Err(Error::NotPositiveDefinite { order: pivot + 1 }),
        None => Ok(Cholesky { solver: Solver::new(factors, exponents)? }),
    }
}

/// The factor that [`cholesky`] gives, which has an example.
pub struct Cholesky<T> {
    solver: Solver<T>,
}

impl<T: Field> Cholesky<T> {
    /// The lower triangular factor.
    #[track_caller]
    pub fn l(&self) -> Result<RocArray<T>> {
        let mut l = copy_of(Part::Lower, &self.solver.factors.packed.t())?;
        // The copy is row-major.
        Exponents::of_columns(self.solver.exponents.rows.clone()).multiply(&mut l).map(|()| l)
    }

    /// As [`solve`]. It does not wait for the device.
    #[track_caller]
    pub fn solve(&self, b: &impl ArrayLike<T>) -> Result<RocArray<T>> {
        let b = Evaluated::new(b, Some(self.solver.factors.packed.device()))?;
        self.solver.solve("solve", &b.view())
    }
}

impl<T: Field> fmt::Debug for Lu<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let packed = &self.solver.factors.packed;
        write!(f, "Lu({:?} on {})", packed.shape(), packed.device())
    }
}

impl<T: Field> fmt::Debug for Cholesky<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let packed = &self.solver.factors.packed;
        write!(f, "Cholesky({:?} on {})", packed.shape(), packed.device())
    }
}

/// The factors of a matrix that was first divided by powers of two.
struct Solver<T> {
    factors: Triangles<T>,
    exponents: Exponents,
    scaled: Option<Scaled>,
    /// The scaled matrix, if solutions are refined against it.
    matrix: Option<RocArray<T>>,
}

impl<T: Field> Solver<T> {
    fn new(factors: Triangles<T>, exponents: Exponents) -> Result<Self> {
        let scaled = Scaled::of(factors.packed.device(), &exponents)?;
        Ok(Self { factors, exponents, scaled, matrix: None })
    }

    #[track_caller]
    fn by_lu(operation: &'static str, a: &ArrayView<'_, T>) -> Result<Self> {
        /// A scaled matrix that magnifies errors by more than this may have been scaled badly.
        const GROWTH: f64 = 1e6;
        let side = square_side(operation, a.shape())?;
        let (copy, greatest) = load(operation, Part::All, a)?;
        let attempt = |mut copy: RocArray<T>, exponents: &Exponents| -> Result<_> {
            exponents.divide(&mut copy)?;
            let matrix = || scaled_copy(Part::All, a, exponents);
            let mut factors = Triangles::lu(copy)?;
            let mut verdict = judge(&factors, matrix)?;
            // Scaling brings each column near 1, so they are measured only if that looks exceeded.
            let is_scaled = !exponents.are_zero();
            let guess = greatest.columns.iter().map(|&own| if is_scaled { 0 } else { own });
            if verdict.has_swollen(side, guess) {
                let copy = matrix()?;
                if verdict.has_swollen(side, Exponents::greatest(&copy)?.columns.into_iter()) {
                    factors = Triangles::qr(copy)?;
                    verdict = judge(&factors, matrix)?;
                }
            }
            Ok((factors, verdict))
        };
        let mut exponents = greatest.for_rows_and_columns(&copy)?;
        let (mut factors, mut verdict) = attempt(copy, &exponents)?;
        let allowed = GROWTH * side as f64;
        if verdict.lost.is_some() || (!exponents.are_zero() && verdict.growth > allowed) {
            let copy = column_major(Part::All, a)?;
            if let Some(better) = exponents.improved(&copy)? {
                (factors, verdict) = attempt(copy, &better)?;
                exponents = better;
            }
        }
        if let Some(pivot) = verdict.lost {
            return Err(Error::Singular { operation, pivot });
        }
        // A matrix with zeros can be scaled from both sides in many ways, and which of them gives
        // good pivots depends on the solution. Refinement makes up for a poor choice.
        let matrix = exponents.are_two_sided().then(|| scaled_copy(Part::All, a, &exponents));
        Ok(Self { matrix: matrix.transpose()?, ..Self::new(factors, exponents)? })
    }

    /// Overwrites the column-major right sides `x` of the scaled system with its solutions.
    #[track_caller]
    fn solve_scaled(&self, x: &mut RocArray<T>) -> Result<()> {
        const REFINEMENTS: usize = 2;
        let Some(matrix) = &self.matrix else { return self.factors.solve(x) };
        let b = x.view().to_owned()?;
        self.factors.solve(x)?;
        for _ in 0..REFINEMENTS {
            let mut correction = (&b - &x.matmul(matrix)?).eval()?;
            self.factors.solve(&mut correction)?;
            x.update(|x| x + &correction)?;
        }
        Ok(())
    }

    #[track_caller]
    fn solve(&self, operation: &str, b: &ArrayView<'_, T>) -> Result<RocArray<T>> {
        capture::need_results(format_args!("call `{operation}`"))?;
        let _whole = Operation::from_operands(&[&self.factors.packed.buffer, b.buffer]);
        let sides = right_sides(operation, &self.factors.packed.view(), b)?;
        if b.is_empty() {
            return b.to_owned();
        }
        let mut x = sides.t().to_owned()?;
        match &self.scaled {
            Some(scaled) => scaled.solve(&mut x, |x| self.solve_scaled(x))?,
            None => scaling::solve_in_range(&mut x, |x| self.factors.solve(x))?,
        }
        if sides.shape()[1] == 1 { x.reshape(b.shape()) } else { transposed(&x) }
    }
}

/// A column-major copy of one part of `a`, divided by the `exponents`.
#[track_caller]
fn scaled_copy<T: Field>(
    part: Part,
    a: &ArrayView<'_, T>,
    exponents: &Exponents,
) -> Result<RocArray<T>> {
    let mut copy = column_major(part, a)?;
    exponents.divide(&mut copy).map(|()| copy)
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
