//! A square matrix as triangular factors, which solve by substitution.

use super::kernels::gather_rows;
use super::{System, lapack};
use crate::linalg::Field;
use crate::{ArrayOps, Result, RocArray};

/// What a matrix of factors holds.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    /// An upper factor, and below it a lower one whose diagonal has ones.
    Lu,
    /// A lower factor, whose adjoint is the upper one.
    Cholesky,
    /// An upper factor, which follows a unitary one.
    Qr,
    Lower,
    Upper,
}

pub(super) struct Triangles<T> {
    pub form: Form,
    /// Column-major.
    pub packed: RocArray<T>,
    /// For [`Form::Lu`], the row of the matrix that each row of the factors came from.
    pub rows: Option<RocArray<usize>>,
    /// For [`Form::Qr`], the column-major unitary factor.
    unitary: Option<RocArray<T>>,
}

impl<T: Field> Triangles<T> {
    /// For a form that needs nothing but `packed`.
    pub fn new(form: Form, packed: RocArray<T>) -> Self {
        Self { form, packed, rows: None, unitary: None }
    }

    /// Factors a column-major matrix with partial pivoting.
    #[track_caller]
    pub fn lu(mut a: RocArray<T>) -> Result<Self> {
        let rows = if a.is_empty() { Vec::new() } else { lapack(a.device()).lu(&mut a)? };
        let rows = Some(RocArray::from_slice_on(a.device(), &rows)?);
        Ok(Self { rows, ..Self::new(Form::Lu, a) })
    }

    /// Factors a column-major matrix, which is not empty, by reflections. No element can grow.
    #[track_caller]
    pub fn qr(mut a: RocArray<T>) -> Result<Self> {
        let unitary = Some(lapack(a.device()).qr(&mut a)?);
        Ok(Self { unitary, ..Self::new(Form::Qr, a) })
    }

    pub fn side(&self) -> usize {
        self.packed.shape()[0]
    }

    /// Overwrites the column-major right sides `x`, which are not empty, with the solutions.
    #[track_caller]
    pub fn solve(&self, x: &mut RocArray<T>) -> Result<()> {
        if let Some(rows) = &self.rows {
            reorder(rows, x)?;
        }
        if let Some(q) = &self.unitary {
            *x = x.matmul(&q.t().conj())?;
        }
        match self.form {
            Form::Lu => self.substitute(&[System::UnitLower, System::Upper], x),
            Form::Cholesky => self.substitute(&[System::Lower, System::LowerAdjoint], x),
            Form::Lower => self.substitute(&[System::Lower], x),
            Form::Upper | Form::Qr => self.substitute(&[System::Upper], x),
        }
    }

    /// As [`solve`](Self::solve), for the adjoint of a matrix in LU's, QR's or Cholesky's form.
    #[track_caller]
    pub fn solve_adjoint(&self, x: &mut RocArray<T>) -> Result<()> {
        if let Some(q) = &self.unitary {
            self.substitute(&[System::UpperAdjoint], x)?;
            *x = x.matmul(q)?;
            return Ok(());
        }
        let Some(rows) = &self.rows else { return self.solve(x) };
        self.substitute(&[System::UpperAdjoint, System::UnitLowerAdjoint], x)?;
        let mut places = vec![0; rows.len()];
        rows.to_vec()?.into_iter().enumerate().for_each(|(place, row)| places[row] = place);
        reorder(&RocArray::from_slice_on(x.device(), &places)?, x)
    }

    fn substitute(&self, systems: &[System], x: &mut RocArray<T>) -> Result<()> {
        let lapack = lapack(self.packed.device());
        systems.iter().try_for_each(|&system| lapack.substitute(system, &self.packed, x))
    }
}

/// Moves row `rows[i]` of column-major `x` to row `i`.
#[track_caller]
fn reorder<T: Field>(rows: &RocArray<usize>, x: &mut RocArray<T>) -> Result<()> {
    // SAFETY: the kernel writes every element, and the array is dropped unread after an error.
    let mut moved = unsafe { RocArray::uninit_on(x.device(), x.shape()) }?;
    gather_rows(rows, &x.t(), &mut moved.t_mut()).launch([rows.len(), x.shape()[0]])?;
    *x = moved;
    Ok(())
}
