//! Solvers and factorisations.
//!
//! The public functions take [stacks](stack) of matrices. Small ones are factored together, by the
//! kernels of [`batched`], and any other by a library.
//!
//! The libraries overwrite column-major matrices, so each operation works on a copy. Such a copy of
//! an `m`×`n` matrix is a `RocArray` of shape `[n, m]`.

mod amd;
mod balance;
mod batched;
mod checks;
mod decompose;
mod determinant;
mod eig;
mod factors;
mod gpu;
pub(super) mod host;
mod householder;
mod kernels;
mod matching;
mod norm;
mod nvidia;
mod power;
mod rank;
mod scalar;
mod scaling;
mod singular;
mod solver;
mod solvers;
mod stack;
mod systems;
mod triangles;

pub use determinant::{Slogdet, det, slogdet};
pub use eig::{Eig, eig, eigvals};
pub use factors::{Eigh, Qr, Svd, eigh, eigvalsh, qr, qr_complete, singular_values, svd, svd_full};
pub use norm::{MatrixNorm, matrix_norm};
pub use power::{PowerElement, matrix_power};
pub use rank::{Lstsq, lstsq, matrix_rank, pinv};
pub use systems::{Cholesky, Lu, cholesky, inverse, lu, solve, solve_triangular};

use super::Field;
use crate::array::{Layout, cast};
use crate::{ArrayView, ArrayViewMut, Backend, Complex, Device, Element, Error, Result, RocArray};
use kernels::Part;
use scaling::Exponents;

/// Which triangular system a matrix's memory stands for.
#[derive(Clone, Copy, PartialEq)]
enum System {
    Lower,
    UnitLower,
    /// The conjugate transpose of the lower triangle.
    LowerAdjoint,
    Upper,
    UnitLowerAdjoint,
    UpperAdjoint,
}

impl System {
    fn is_lower(self) -> bool {
        !matches!(self, Self::Upper | Self::UpperAdjoint)
    }

    fn has_unit_diagonal(self) -> bool {
        matches!(self, Self::UnitLower | Self::UnitLowerAdjoint)
    }

    fn is_adjoint(self) -> bool {
        matches!(self, Self::LowerAdjoint | Self::UnitLowerAdjoint | Self::UpperAdjoint)
    }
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
    if device.math_backend() == Backend::Cpu { &host::Faer } else { &gpu::Vendor }
}

/// A row-major copy of one part of a matrix, with zeros elsewhere.
#[track_caller]
fn copy_of<T: Field>(part: Part, matrix: &ArrayView<'_, T>) -> Result<RocArray<T>> {
    let mut copy = RocArray::zeros_on(matrix.device(), matrix.shape())?;
    kernels::copy_part(part, matrix, &mut copy).launch([matrix.shape()[1], matrix.shape()[0]])?;
    Ok(copy)
}

/// As [`copy_of`], but column-major.
#[track_caller]
fn column_major<T: Field>(part: Part, matrix: &ArrayView<'_, T>) -> Result<RocArray<T>> {
    copy_of(part.transposed(), &matrix.t())
}

/// A column-major copy of one part of a matrix, and its greatest exponents. It must be finite: an
/// iteration on anything else may never end.
#[track_caller]
fn load<T: Field>(
    operation: &str,
    part: Part,
    matrix: &ArrayView<'_, T>,
) -> Result<(RocArray<T>, Exponents)> {
    let copy = column_major(part, matrix)?;
    let greatest = Exponents::greatest(&copy)?;
    if greatest.are_finite() {
        return Ok((copy, greatest));
    }
    let mut first = RocArray::from_slice_on(copy.device(), &[u32::MAX])?;
    kernels::first_not_finite(&copy, &mut first).launch(copy.len())?;
    let at = first.item()? as usize;
    let index = [at % matrix.shape()[0], at / matrix.shape()[0]];
    Err(not_finite(operation, index, copy.t().get(index)?))
}

fn not_finite<T: Field>(operation: &str, index: [usize; 2], value: T) -> Error {
    Error::invalid(format!(
        "`{operation}` needs a finite matrix, but element {index:?} is {value:?}"
    ))
}

fn diverged(operation: &str) -> Error {
    Error::invalid(format!("`{operation}` did not converge for this matrix"))
}

/// As [`load`], for the lower triangle of a square matrix. The diagonal loses its imaginary parts,
/// which LAPACK ignores but faer does not.
#[track_caller]
fn load_hermitian<T: Field>(
    operation: &str,
    matrix: &ArrayView<'_, T>,
) -> Result<(RocArray<T>, Exponents)> {
    let (mut copy, greatest) = load(operation, Part::Lower, matrix)?;
    if parts::<T>() == 1 {
        return Ok((copy, greatest));
    }
    kernels::make_diagonal_real(&mut reals_mut(&mut copy)).launch(matrix.shape()[0])?;
    Exponents::greatest(&copy).map(|greatest| (copy, greatest))
}

/// The number of reals in an element.
fn parts<T: Field>() -> usize {
    size_of::<T>() / size_of::<T::Real>()
}

/// The layout `[rows, columns, parts]` of the reals of a column-major matrix or a vector.
fn layout_of_reals<T: Field>(a: &RocArray<T>) -> Layout {
    let (columns, rows) =
        if let [columns, rows] = *a.shape() { (columns, rows) } else { (1, a.len()) };
    let mut layout = Layout::row_major(crate::IntoDims::into_dims([columns, rows, parts::<T>()]));
    layout.shape.swap(0, 1);
    layout.strides.swap(0, 1);
    layout
}

/// A column-major matrix or a vector as reals, of shape `[rows, columns, parts]`.
fn reals<T: Field>(a: &RocArray<T>) -> ArrayView<'_, T::Real> {
    ArrayView::new(a.view().buffer, layout_of_reals(a))
}

fn reals_mut<T: Field>(a: &mut RocArray<T>) -> ArrayViewMut<'_, T::Real> {
    let layout = layout_of_reals(a);
    ArrayViewMut::new(a.view_mut().buffer, layout)
}

/// The diagonal of square `a`, on the host.
#[track_caller]
fn diagonal<T: Field>(a: &RocArray<T>) -> Result<Vec<Complex<f64>>> {
    let side = a.shape()[0];
    let diagonal = a.view().reshape([side * side])?.slice(crate::s![..;side as isize + 1])?;
    Ok(to_complex(&diagonal.to_vec()?))
}

fn to_complex<T: Field>(values: &[T]) -> Vec<Complex<f64>> {
    let widen = |z: &[T::Real]| Complex::new(z[0].into(), z.get(1).map_or(0.0, |&im| im.into()));
    bytemuck::cast_slice(values).chunks(parts::<T>()).map(widen).collect()
}

/// A column-major matrix with `rows` rows. A real type drops the imaginary parts.
fn from_complex<T: Field>(
    device: &Device,
    rows: usize,
    values: &[Complex<f64>],
) -> Result<RocArray<T>> {
    let reals = values.iter().flat_map(|z| [z.re, z.im].into_iter().take(parts::<T>()));
    let reals: Vec<T::Real> = reals.map(cast).collect();
    RocArray::from_slice_on(device, bytemuck::cast_slice(&reals))?
        .reshape([values.len() / rows, rows])
}

/// A column-major matrix as a row-major one, or the reverse.
#[track_caller]
fn transposed<T: Element>(matrix: &RocArray<T>) -> Result<RocArray<T>> {
    matrix.t().to_owned()
}
