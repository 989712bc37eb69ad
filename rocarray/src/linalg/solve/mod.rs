//! Solvers and factorisations.
//!
//! The libraries overwrite column-major matrices, so each operation works on a copy. Such a copy of
//! an `m`×`n` matrix is a `RocArray` of shape `[n, m]`.

mod amd;
mod factors;
mod gpu;
pub(super) mod host;
mod kernels;
mod nvidia;
mod systems;

pub use factors::{Eigh, Qr, Svd, eigh, eigvalsh, qr, singular_values, svd};
pub use systems::{Cholesky, Lu, Triangle, cholesky, inverse, lu, solve, solve_triangular};

use super::Field;
use crate::{ArrayView, Device, Element, Error, Result, RocArray};
use kernels::Part;

/// Which triangular system a matrix's memory stands for.
#[derive(Clone, Copy, PartialEq)]
enum System {
    Lower,
    UnitLower,
    /// The conjugate transpose of the lower triangle.
    LowerAdjoint,
    Upper,
}

/// A thin singular value decomposition's `u` and `vh`.
type SingularVectors<'a, T> = Option<[&'a mut RocArray<T>; 2]>;

/// One back end's routines. Every matrix is column-major, finite and not empty.
trait Lapack<T: Field> {
    /// Leaves both factors in square `a`, and gives the row that each of their rows came from.
    fn lu(&self, a: &mut RocArray<T>) -> Result<Vec<usize>>;

    /// Leaves the factor in the lower triangle, or gives the first pivot that is not positive.
    fn cholesky(&self, a: &mut RocArray<T>) -> Result<Option<usize>>;

    /// Overwrites `b` with the solution.
    fn substitute(&self, system: System, a: &RocArray<T>, b: &mut RocArray<T>) -> Result<()>;

    /// Leaves `r` in the upper triangle of `a`, and gives the thin `q`.
    fn qr(&self, a: &mut RocArray<T>) -> Result<RocArray<T>>;

    /// Destroys `a`, which is not wide. Gives whether the iteration converged.
    fn svd(
        &self,
        a: &mut RocArray<T>,
        values: &mut RocArray<T::Real>,
        vectors: SingularVectors<'_, T>,
    ) -> Result<bool>;

    /// Reads the lower triangle of `a`, and leaves the vectors there if they are wanted. Gives
    /// whether the iteration converged.
    fn eigh(
        &self,
        a: &mut RocArray<T>,
        values: &mut RocArray<T::Real>,
        vectors: bool,
    ) -> Result<bool>;
}

fn lapack<T: Field>(device: &Device) -> &'static dyn Lapack<T> {
    if device.is_cpu() { &host::Faer } else { &gpu::Vendor }
}

/// The rows and columns of a matrix that the libraries' 32-bit integers can index.
fn matrix_shape(operation: &str, shape: &[usize]) -> Result<[usize; 2]> {
    let &[rows, columns] = shape else {
        return Err(Error::shape(format!(
            "`{operation}` needs a matrix, but the shape is {shape:?}"
        )));
    };
    if i32::try_from(rows * columns).is_err() {
        let most = i32::MAX;
        return Err(Error::shape(format!(
            "`{operation}` takes at most {most} elements, not {shape:?}"
        )));
    }
    Ok([rows, columns])
}

fn square_side(operation: &str, shape: &[usize]) -> Result<usize> {
    match matrix_shape(operation, shape)? {
        [rows, columns] if rows == columns => Ok(rows),
        _ => Err(Error::shape(format!(
            "`{operation}` needs a square matrix, but the shape is {shape:?}"
        ))),
    }
}

/// A row-major copy of one part of a matrix, with zeros elsewhere.
#[track_caller]
fn copy_of<T: Field>(part: Part, matrix: &ArrayView<'_, T>) -> Result<RocArray<T>> {
    let mut copy = RocArray::zeros_on(matrix.device(), matrix.shape())?;
    kernels::copy_part(part, matrix, &mut copy).launch([matrix.shape()[1], matrix.shape()[0]])?;
    Ok(copy)
}

/// A column-major copy of one part of a matrix. It must be finite: an iteration on anything else
/// may never end.
#[track_caller]
fn load<T: Field>(operation: &str, part: Part, matrix: &ArrayView<'_, T>) -> Result<RocArray<T>> {
    let copy = copy_of(part.transposed(), &matrix.t())?;
    let scan =
        |first: &mut RocArray<u32>| kernels::first_not_finite(&copy, first).launch(copy.len());
    let Some(at) = first_found(copy.device(), scan)? else { return Ok(copy) };
    let index = [at % matrix.shape()[0], at / matrix.shape()[0]];
    let value = matrix.get(index)?;
    Err(Error::invalid(format!(
        "`{operation}` needs a finite matrix, but element {index:?} is {value:?}"
    )))
}

/// The least position that `search` leaves in the one element that it is given.
fn first_found(
    device: &Device,
    search: impl FnOnce(&mut RocArray<u32>) -> Result<()>,
) -> Result<Option<usize>> {
    let mut first = RocArray::from_slice_on(device, &[u32::MAX])?;
    search(&mut first)?;
    Ok(Some(first.item()?).filter(|&at| at != u32::MAX).map(|at| at as usize))
}

/// A column-major matrix as a row-major one, or the reverse.
#[track_caller]
fn transposed<T: Element>(matrix: &RocArray<T>) -> Result<RocArray<T>> {
    matrix.t().to_owned()
}
