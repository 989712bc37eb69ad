//! One square matrix, factored by a library.

use super::batched::Structure;
use super::kernels::Part;
use super::scalar::ZERO;
use super::scaling::{self, Exponents, Scaled};
use super::singular::judge;
use super::triangles::{Form, Triangles};
use super::{column_major, copy_of, lapack, load, load_hermitian, transposed};
use crate::linalg::Field;
use crate::runtime::Operation;
use crate::{ArrayView, Error, Result, RocArray};

/// The steps of iterative refinement, where there are any.
pub(super) const REFINEMENTS: usize = 2;

/// The factors of a matrix that was first divided by powers of two.
pub(super) struct Solver<T> {
    factors: Triangles<T>,
    exponents: Exponents,
    scaled: Option<Scaled>,
    /// The scaled matrix, if solutions are refined against it.
    matrix: Option<RocArray<T>>,
    /// The LU factors of the matrix as it was given, if they are wanted and `factors` do not yield them.
    plain: Option<Triangles<T>>,
}

impl<T: Field> Solver<T> {
    #[track_caller]
    pub fn of(operation: &'static str, structure: Structure, a: &ArrayView<'_, T>) -> Result<Self> {
        match structure {
            Structure::General => Self::by_lu(operation, a),
            Structure::Hermitian => Self::by_cholesky(a),
            Structure::Lower => Self::of_triangle(operation, Part::Lower, Form::Lower, a),
            Structure::Upper => Self::of_triangle(operation, Part::Upper, Form::Upper, a),
        }
    }

    fn new(factors: Triangles<T>, exponents: Exponents) -> Result<Self> {
        let scaled = Scaled::of(factors.packed.device(), &exponents)?;
        Ok(Self { factors, exponents, scaled, matrix: None, plain: None })
    }

    #[track_caller]
    fn of_triangle(
        operation: &'static str,
        part: Part,
        form: Form,
        a: &ArrayView<'_, T>,
    ) -> Result<Self> {
        let (mut packed, _) = load(operation, part, a)?;
        let diagonal = scaling::diagonal_exponents(&packed)?;
        if let Some(pivot) = diagonal.iter().position(|&exponent| exponent == ZERO) {
            return Err(Error::Singular { operation, pivot, matrix: Vec::new() });
        }
        let exponents = Exponents::for_the_diagonal::<T>(diagonal);
        exponents.divide(&mut packed)?;
        Self::new(Triangles::new(form, packed), exponents)
    }

    #[track_caller]
    fn by_cholesky(a: &ArrayView<'_, T>) -> Result<Self> {
        let (mut packed, _) = load_hermitian("cholesky", a)?;
        let exponents = Exponents::for_the_diagonal::<T>(scaling::diagonal_exponents(&packed)?);
        exponents.divide(&mut packed)?;
        let mut failed =
            if a.is_empty() { None } else { lapack(a.device()).cholesky(&mut packed)? };
        let factors = Triangles::new(Form::Cholesky, packed);
        if failed.is_none() {
            failed = judge(&factors, || scaled_copy(Part::Lower, a, &exponents))?.lost;
        }
        match failed {
            Some(pivot) => Err(Error::NotPositiveDefinite { order: pivot + 1, matrix: Vec::new() }),
            None => Self::new(factors, exponents),
        }
    }

    #[track_caller]
    fn by_lu(operation: &'static str, a: &ArrayView<'_, T>) -> Result<Self> {
        /// A scaled matrix that magnifies errors by more than this may have been scaled badly.
        const GROWTH: f64 = 1e6;
        let side = a.shape()[0];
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
            return Err(Error::Singular { operation, pivot, matrix: Vec::new() });
        }
        // A matrix with zeros can be scaled from both sides in many ways, and which of them gives
        // good pivots depends on the solution. Refinement makes up for a poor choice.
        let matrix = exponents.are_two_sided().then(|| scaled_copy(Part::All, a, &exponents));
        Ok(Self { matrix: matrix.transpose()?, ..Self::new(factors, exponents)? })
    }

    /// Overwrites the column-major right sides `x` of the scaled system with its solutions.
    #[track_caller]
    fn solve_scaled(&self, x: &mut RocArray<T>) -> Result<()> {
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

    /// The solutions for the columns of `b`.
    #[track_caller]
    pub fn solve(&self, b: &ArrayView<'_, T>) -> Result<RocArray<T>> {
        let _whole = Operation::from_operands(&[&self.factors.packed.buffer, b.buffer]);
        if b.is_empty() {
            return b.to_owned();
        }
        let mut x = b.t().to_owned()?;
        match &self.scaled {
            Some(scaled) => scaled.solve(&mut x, |x| self.solve_scaled(x))?,
            None => scaling::solve_in_range(&mut x, |x| self.factors.solve(x))?,
        }
        if b.shape()[1] == 1 { x.reshape(b.shape()) } else { transposed(&x) }
    }

    /// Prepares an LU solver of `a` for [`rows`](Self::rows) and [`factor`](Self::factor).
    #[track_caller]
    pub fn keep_plain_factors(&mut self, a: &ArrayView<'_, T>) -> Result<()> {
        // Scaled rows lead to other pivots, and then `l` can have elements of any size.
        let by_qr = self.factors.form == Form::Qr;
        if by_qr || self.exponents.rows_differ() {
            let factors = Triangles::lu(column_major(Part::All, a)?)?;
            let is_kept = by_qr || Exponents::greatest(&factors.packed)?.are_finite();
            self.plain = is_kept.then_some(factors);
        }
        Ok(())
    }

    pub fn rows(&self) -> &RocArray<usize> {
        self.plain.as_ref().unwrap_or(&self.factors).rows.as_ref().expect("LU has an order of rows")
    }

    #[track_caller]
    pub fn cholesky_factor(&self) -> Result<RocArray<T>> {
        let mut l = copy_of(Part::Lower, &self.factors.packed.t())?;
        // The copy is row-major.
        Exponents::of_columns(self.exponents.rows.clone()).multiply(&mut l).map(|()| l)
    }

    /// One of LU's factors.
    #[track_caller]
    pub fn factor(&self, part: Part) -> Result<RocArray<T>> {
        let Self { factors, exponents, .. } = self;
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
