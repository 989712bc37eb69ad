//! Triangular solves, and the incomplete LU factorisation that two of them apply.

use std::fmt;
use std::ptr::with_exposed_provenance_mut;
use std::sync::Arc;

use parking_lot::Mutex;

use super::CsrMatrix;
use super::dense::partition_point;
use super::library::{Analysis, Csr, library};
use super::multiply::staged;
use crate::device::{atomic_min, global_id};
use crate::linalg::{ArrayLike, Evaluated, Field, Triangle};
use crate::runtime::{Operation, profile};
use crate::session::Session;
use crate::{ArrayView, ArrayViewMut, AsArray, AsArrayMut, Error, Result, RocArray, roc_kernel, s};

impl<T: Field> CsrMatrix<T> {
    /// Prepares to solve systems with one triangle of the matrix. Entries in the other are ignored.
    /// [`Triangular`] has an example.
    ///
    /// # Errors
    /// [`Error::ZeroPivot`] if a diagonal entry is zero or not stored.
    #[track_caller]
    pub fn triangular(&self, triangle: Triangle) -> Result<Triangular<T>> {
        let _call = profile::call();
        let _whole = self.begin_square("triangular")?;
        self.check_diagonal("triangular", true)?;
        Triangular::new(Arc::new(self.to_device(self.device())?), triangle, false)
    }

    /// As [`triangular`](Self::triangular), with ones in place of whatever the diagonal holds.
    ///
    /// ```
    /// # use rocarray::{linalg::Triangle, prelude::*, sparse::CsrMatrix};
    /// let l = CsrMatrix::from_triplets([2, 2], [(1, 0, 3.0)])?.unit_triangular(Triangle::Lower)?;
    /// assert_eq!(l.solve(&RocArray::from(&[1.0, 5.0]))?.to_vec()?, [1.0, 2.0]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    pub fn unit_triangular(&self, triangle: Triangle) -> Result<Triangular<T>> {
        let _call = profile::call();
        let _whole = self.begin_square("unit_triangular")?;
        Triangular::new(Arc::new(self.to_device(self.device())?), triangle, true)
    }

    /// The incomplete LU factorisation with no fill-in and no pivoting. [`Ilu0`] has an example.
    ///
    /// # Errors
    /// [`Error::ZeroPivot`] if a diagonal entry is not stored, or a pivot comes out as zero.
    #[track_caller]
    pub fn ilu0(&self) -> Result<Ilu0<T>> {
        let _call = profile::call();
        let _whole = self.begin_square("ilu0")?;
        // rocSPARSE reads before the arrays if the first row is empty.
        self.check_diagonal("ilu0", false)?;
        let factors = self.to_device(self.device())?;
        if factors.nnz() > 0 {
            let ([offsets, columns, values], a) = (factors.buffers(), Csr::of(&factors));
            // SAFETY: the call covers the matrix, which is ours alone, square, and has its whole diagonal.
            Session::run_on("ilu0", &[offsets, columns], &[values], |session| unsafe {
                library::<T>(session.device).ilu0(session, a)
            })?;
        }
        factors.check_diagonal("ilu0", true)?;
        let factors = Arc::new(factors);
        let lower = Triangular::new(factors.clone(), Triangle::Lower, true)?;
        Ok(Ilu0 { lower, upper: Triangular::new(factors, Triangle::Upper, false)? })
    }

    fn begin_square(&self, operation: &str) -> Result<Operation> {
        if self.shape[0] == self.shape[1] {
            return self.begin(operation);
        }
        let shape = self.shape;
        Err(Error::shape(format!(
            "`{operation}` needs a square matrix, but the shape is {shape:?}"
        )))
    }

    /// Fails at the first row whose diagonal entry is not stored, or is zero if that is refused.
    #[track_caller]
    fn check_diagonal(&self, operation: &'static str, refuses_zero: bool) -> Result<()> {
        let mut first = RocArray::from_slice_on(self.device(), &[u32::MAX])?;
        first_without_pivot(&self.offsets, &self.columns, &self.values, refuses_zero, &mut first)
            .launch(self.shape[0])?;
        match first.item()? {
            u32::MAX => Ok(()),
            row => Err(Error::ZeroPivot { operation, row: row as usize }),
        }
    }
}

/// A sparse triangular matrix, analysed once for any number of solves. It has its own copy of the
/// values, so later changes to the [`CsrMatrix`] do not reach it.
///
/// ```
/// # use rocarray::{linalg::Triangle, prelude::*, sparse::CsrMatrix};
/// let a = CsrMatrix::from_triplets([2, 2], [(0, 0, 2.0), (1, 0, 1.0), (1, 1, 4.0)])?;
/// let lower = a.triangular(Triangle::Lower)?;
/// assert_eq!(lower.solve(&RocArray::from(&[2.0, 9.0]))?.to_vec()?, [1.0, 2.0]);
/// let mut x = RocArray::zeros(2)?;
/// lower.solve_into(&RocArray::from(&[4.0, 6.0]), &mut x)?;
/// assert_eq!(x.to_vec()?, [2.0, 1.0]);
/// # Ok::<(), rocarray::Error>(())
/// ```
pub struct Triangular<T> {
    /// `None` for a matrix with no entries, which stands for the identity. It is dropped first, since
    /// it has the matrix's addresses.
    analysis: Option<Mutex<Box<dyn Analysis>>>,
    matrix: Arc<CsrMatrix<T>>,
}

impl<T: Field> Triangular<T> {
    /// `matrix` must be square, and store its whole diagonal unless that `is_unit`.
    #[track_caller]
    fn new(matrix: Arc<CsrMatrix<T>>, triangle: Triangle, is_unit: bool) -> Result<Self> {
        if matrix.nnz() == 0 {
            return Ok(Self { analysis: None, matrix });
        }
        let a = Csr::of(&matrix);
        // SAFETY: the call covers the matrix. The result keeps it, and lends it to no writer.
        let analysis =
            Session::run_on("sparse analysis", &matrix.buffers(), &[], |session| unsafe {
                library::<T>(session.device).analyse(session, a, triangle, is_unit)
            })?;
        Ok(Self { analysis: Some(Mutex::new(analysis)), matrix })
    }

    /// The `x` of `self x = b`, where `b` is a vector or a matrix. It does not wait for the device.
    #[track_caller]
    pub fn solve(&self, b: &impl ArrayLike<T>) -> Result<RocArray<T>> {
        let _call = profile::call();
        let b = Evaluated::new(b, Some(self.matrix.device()))?;
        let b = b.view();
        let _whole = Operation::from_operands(&[b.buffer]);
        let shape = self.matrix.product_shape("solve", b.shape())?;
        // SAFETY: the solve writes every element, and the array is dropped unread after an error.
        let mut x = unsafe { RocArray::uninit_on(self.matrix.device(), &shape) }?;
        self.solve_into(&b, &mut x).map(|()| x)
    }

    /// [`solve`](Self::solve) into an array or a view that has the shape of `b`.
    #[track_caller]
    pub fn solve_into(&self, b: &impl ArrayLike<T>, out: &mut impl AsArrayMut<T>) -> Result<()> {
        let _call = profile::call();
        let (_whole, device) = (self.matrix.begin("solve")?, self.matrix.device());
        let b = Evaluated::new(b, Some(device))?;
        let (b, mut out) = (b.view(), ArrayViewMut::of(out));
        if self.matrix.product_shape("solve", b.shape())?[..] != *out.shape() {
            return Err(Error::shape(format!(
                "`solve_into`: the solution has shape {:?}, but the output has {:?}",
                b.shape(),
                out.shape()
            )));
        }
        device.check_same(b.device(), "`solve`")?;
        device.check_same(out.device(), "`solve`")?;
        let Some(analysis) = &self.analysis else { return out.assign(&b) };
        let shape = [b.shape()[0], b.shape().get(1).copied().unwrap_or(1)];
        let (b, mut out) = (b.reshape(shape)?, out.reshape(shape)?);
        let overwrite = out.buffer.overwrite(out.len() * size_of::<T>());
        overwrite.end((0..shape[1]).try_for_each(|column| {
            let (b, x) = (b.slice(s![.., column])?, out.slice_mut(s![.., column])?);
            staged(b, x, |b, x| self.substitute(analysis, b, x))
        }))
    }

    /// Solves for contiguous vectors of the matrix's side.
    fn substitute(
        &self,
        analysis: &Mutex<Box<dyn Analysis>>,
        b: &ArrayView<'_, T>,
        x: &mut ArrayViewMut<'_, T>,
    ) -> Result<()> {
        let ([offsets, columns, values], vectors) = (self.matrix.buffers(), [b.raw(), x.raw()]);
        let [from, to] = vectors
            .map(|vector| with_exposed_provenance_mut(vector.address(size_of::<T>()) as usize));
        // SAFETY: the call covers the arrays, and no view shares an element with a mutable one.
        Session::run_on(
            "sparse solve",
            &[offsets, columns, values, b.buffer],
            &[x.buffer],
            |session| unsafe { analysis.lock().solve(session, from, to) },
        )
    }
}

impl<T: Field> fmt::Debug for Triangular<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Triangular").field(&self.matrix).finish()
    }
}

/// The ILU(0) factors of a matrix, to precondition an iterative solver: a unit lower `l` and an upper
/// `u` that have entries only where the matrix has, and whose product equals it there.
///
/// ```
/// # use rocarray::{prelude::*, sparse::CsrMatrix};
/// let a = CsrMatrix::from_parts([2, 2], &[0, 2, 4], &[0, 1, 0, 1], &[2.0, 1.0, 1.0, 4.5])?;
/// let ilu = a.ilu0()?;
/// assert_eq!(ilu.factors().values().to_vec()?, [2.0, 1.0, 0.5, 4.0]);
/// assert_eq!(ilu.solve(&RocArray::from(&[3.0, 5.5]))?.to_vec()?, [1.0, 1.0]);
/// # Ok::<(), rocarray::Error>(())
/// ```
pub struct Ilu0<T> {
    lower: Triangular<T>,
    upper: Triangular<T>,
}

impl<T: Field> Ilu0<T> {
    /// Both factors in one matrix: `l` below the diagonal, and `u` on and above it.
    pub fn factors(&self) -> &CsrMatrix<T> {
        &self.upper.matrix
    }

    /// The `x` of `l u x = b`, where `b` is a vector or a matrix. It does not wait for the device.
    #[track_caller]
    pub fn solve(&self, b: &impl ArrayLike<T>) -> Result<RocArray<T>> {
        let _call = profile::call();
        self.upper.solve(&self.lower.solve(b)?)
    }

    /// [`solve`](Self::solve) into an array or a view that has the shape of `b`.
    #[track_caller]
    pub fn solve_into(&self, b: &impl ArrayLike<T>, out: &mut impl AsArrayMut<T>) -> Result<()> {
        let _call = profile::call();
        self.upper.solve_into(&self.lower.solve(b)?, out)
    }
}

impl<T: Field> fmt::Debug for Ilu0<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Ilu0").field(self.factors()).finish()
    }
}

#[roc_kernel]
fn first_without_pivot<T: Field>(
    offsets: &[u32],
    columns: &[u32],
    values: &[T],
    refuses_zero: bool,
    first: &mut [u32],
) {
    let row = global_id().x;
    let start = offsets[row] as usize;
    let after = partition_point(start, offsets[row + 1] as usize, |entry: usize| {
        columns[entry] as usize <= row
    });
    let is_stored = after > start && columns[after - 1] as usize == row;
    if !is_stored || (refuses_zero && values[after - 1] == T::zero()) {
        atomic_min(&mut first[0], row as u32);
    }
}
