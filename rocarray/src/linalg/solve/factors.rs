//! Orthogonal factorisations: QR, singular values and Hermitian eigenvalues.
//!
//! Each vector is fixed only up to a factor of magnitude 1, which differs between back ends.

use super::kernels::{Part, greatest_size};
use super::{copy_of, lapack, load, matrix_shape, square_side, transposed};
use crate::linalg::Field;
use crate::{ArrayView, AsArray, Error, Result, RocArray};

/// The factors that [`qr`] gives, which has an example. For an `m`×`n` matrix, `k` is the lesser.
#[derive(Debug)]
#[non_exhaustive]
pub struct Qr<T: Field> {
    /// `m`×`k`, with orthonormal columns.
    pub q: RocArray<T>,
    /// `k`×`n`, upper triangular.
    pub r: RocArray<T>,
}

/// Factors a matrix as `q r`, in the thin form.
///
/// ```
/// # use rocarray::{linalg, prelude::*};
/// let qr = linalg::qr(&RocArray::from(&[3.0f64, 4.0]).reshape([2, 1])?)?;
/// assert_eq!(qr.q.shape(), [2, 1]);
/// assert!((qr.r.item()?.abs() - 5.0).abs() < 1e-12);
/// # Ok::<(), rocarray::Error>(())
/// ```
///
/// # Errors
/// If the matrix is not finite.
#[track_caller]
pub fn qr<T: Field>(a: &impl AsArray<T>) -> Result<Qr<T>> {
    let a = ArrayView::of(a);
    let ([m, n], device) = (matrix_shape("qr", a.shape())?, a.device());
    if a.is_empty() {
        let (q, r) = (RocArray::zeros_on(device, &[m, 0])?, RocArray::zeros_on(device, &[0, n])?);
        return Ok(Qr { q, r });
    }
    let mut factors = load("qr", Part::All, &a)?;
    let exponent = normalise(&mut factors)?;
    let q = transposed(&lapack(device).qr(&mut factors)?)?;
    shift(&mut factors, exponent)?;
    Ok(Qr { q, r: copy_of(Part::Upper, &factors.t().split_at(0, m.min(n))?.0)? })
}

/// The factors that [`svd`] gives, which has an example. For an `m`×`n` matrix, `k` is the lesser.
#[derive(Debug)]
#[non_exhaustive]
pub struct Svd<T: Field> {
    /// `m`×`k`, with the left singular vectors as its columns.
    pub u: RocArray<T>,
    /// The `k` singular values, greatest first.
    pub s: RocArray<T::Real>,
    /// `k`×`n`, with the conjugates of the right singular vectors as its rows.
    pub vh: RocArray<T>,
}

/// Factors a matrix as `u diag(s) vh`, in the thin form.
///
/// ```
/// # use rocarray::{linalg, prelude::*};
/// let a = RocArray::from(&[1.0f64, 2.0, 3.0, 4.0, 5.0, 6.0]).reshape([2, 3])?;
/// let svd = linalg::svd(&a)?;
/// let again = (&svd.u * &svd.s).eval()?.matmul(&svd.vh)?;
/// assert!((&again - &a).abs().max()? < 1e-12);
/// # Ok::<(), rocarray::Error>(())
/// ```
///
/// # Errors
/// If the matrix is not finite, or the iteration does not converge.
#[track_caller]
pub fn svd<T: Field>(a: &impl AsArray<T>) -> Result<Svd<T>> {
    let a = ArrayView::of(a);
    let [m, n] = matrix_shape("svd", a.shape())?;
    let (long, k) = (m.max(n), m.min(n));
    let mut left = RocArray::zeros_on(a.device(), &[k, long])?;
    let mut right = RocArray::zeros_on(a.device(), &[k, k])?;
    let s = decompose("svd", &a, Some([&mut left, &mut right]))?;
    // Read as row-major, the factors of a wide matrix's transpose are its own, in the other order.
    let (u, vh) = if m < n { (right, left) } else { (transposed(&left)?, transposed(&right)?) };
    Ok(Svd { u, s, vh })
}

/// The `s` of [`svd`], without the cost of the vectors.
///
/// ```
/// # use rocarray::{linalg, prelude::*};
/// let s = linalg::singular_values(&RocArray::from(&[3.0f64, -4.0]).reshape([1, 2])?)?;
/// assert!((s.item()? - 5.0).abs() < 1e-12);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[track_caller]
pub fn singular_values<T: Field>(a: &impl AsArray<T>) -> Result<RocArray<T::Real>> {
    decompose("singular_values", &ArrayView::of(a), None)
}

/// Decomposes `a`, or its transpose if it is wide: cuSOLVER takes no wide matrix.
#[track_caller]
fn decompose<T: Field>(
    operation: &str,
    a: &ArrayView<'_, T>,
    vectors: super::SingularVectors<'_, T>,
) -> Result<RocArray<T::Real>> {
    let [m, n] = matrix_shape(operation, a.shape())?;
    let mut values = RocArray::zeros_on(a.device(), &[m.min(n)])?;
    let copy = load(operation, Part::All, a)?;
    let mut tall = if m < n { transposed(&copy)? } else { copy };
    let exponent = normalise(&mut tall)?;
    let converged = a.is_empty() || lapack(a.device()).svd(&mut tall, &mut values, vectors)?;
    shift(&mut values, exponent)?;
    if converged { Ok(values) } else { Err(diverged(operation)) }
}

/// The decomposition that [`eigh`] gives, which has an example.
#[derive(Debug)]
#[non_exhaustive]
pub struct Eigh<T: Field> {
    /// The eigenvalues, least first.
    pub values: RocArray<T::Real>,
    /// Orthonormal eigenvectors, as columns in the same order.
    pub vectors: RocArray<T>,
}

/// The eigenvalues and eigenvectors of a symmetric or Hermitian matrix. Only its lower triangle is read.
///
/// ```
/// # use rocarray::{linalg, prelude::*};
/// let a = RocArray::from(&[2.0f64, 1.0, 1.0, 2.0]).reshape([2, 2])?;
/// let eigen = linalg::eigh(&a)?;
/// let residual = &a.matmul(&eigen.vectors)?;
/// assert!((residual - &eigen.vectors * &eigen.values).abs().max()? < 1e-12);
/// # Ok::<(), rocarray::Error>(())
/// ```
///
/// # Errors
/// If the triangle is not finite, or the iteration does not converge. On NVIDIA, also if the side is
/// more than cuSOLVER takes, which is between about 23,000 and 32,767; the error gives the figure.
#[track_caller]
pub fn eigh<T: Field>(a: &impl AsArray<T>) -> Result<Eigh<T>> {
    let Eigh { values, vectors } = diagonalise("eigh", &ArrayView::of(a), true)?;
    Ok(Eigh { values, vectors: transposed(&vectors)? })
}

/// The `values` of [`eigh`]. Except on AMD, this saves the cost of the vectors.
///
/// ```
/// # use rocarray::{linalg, prelude::*};
/// let a = RocArray::from(&[2.0f64, 1.0, 1.0, 2.0]).reshape([2, 2])?;
/// assert!((linalg::eigvalsh(&a)?.get(1)? - 3.0).abs() < 1e-12);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[track_caller]
pub fn eigvalsh<T: Field>(a: &impl AsArray<T>) -> Result<RocArray<T::Real>> {
    Ok(diagonalise("eigvalsh", &ArrayView::of(a), false)?.values)
}

/// The vectors are column-major, and mean nothing unless they are `wanted`.
#[track_caller]
fn diagonalise<T: Field>(operation: &str, a: &ArrayView<'_, T>, wanted: bool) -> Result<Eigh<T>> {
    let mut values = RocArray::zeros_on(a.device(), &[square_side(operation, a.shape())?])?;
    let mut vectors = load(operation, Part::Lower, a)?;
    let exponent = normalise(&mut vectors)?;
    let converged = a.is_empty() || lapack(a.device()).eigh(&mut vectors, &mut values, wanted)?;
    shift(&mut values, exponent)?;
    if converged { Ok(Eigh { values, vectors }) } else { Err(diverged(operation)) }
}

/// Divides a matrix of extreme magnitude by a power of two, and gives the exponent. Not every
/// library guards its sums of squares against overflow and underflow.
#[track_caller]
fn normalise<T: Field>(a: &mut RocArray<T>) -> Result<i32> {
    let mut bits = RocArray::zeros_on(a.device(), &[1])?;
    greatest_size::<T, T::Complex, T::Real>(a, &mut bits).launch(a.len())?;
    let size = f64::from_bits(bits.item()?);
    if size == 0.0 || (1e-3..1e3).contains(&size) {
        return Ok(0);
    }
    // Both the power and its reciprocal must be normal numbers.
    let most = if T::KIND.is_double() { 1020 } else { 124 };
    let exponent = (size.log2() as i32).clamp(-most, most);
    shift(a, -exponent).map(|()| exponent)
}

/// Multiplies by a power of two.
#[track_caller]
fn shift<T: Field>(a: &mut RocArray<T>, exponent: i32) -> Result<()> {
    if exponent == 0 { Ok(()) } else { a.update(|a| a * T::of_f64(2f64.powi(exponent))) }
}

fn diverged(operation: &str) -> Error {
    Error::invalid(format!("`{operation}` did not converge for this matrix"))
}
