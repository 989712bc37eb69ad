//! Orthogonal factorisations: QR, singular values and Hermitian eigenvalues.
//!
//! Each vector is fixed only up to a factor of magnitude 1, which differs between back ends.

use super::checks::{ATTEMPTS, Moments, dither, is_orthonormal};
use super::kernels::Part;
use super::{copy_of, lapack, load, load_hermitian, matrix_shape, square_side, transposed};
use crate::linalg::{ArrayLike, Evaluated, Field};
use crate::runtime::Operation;
use crate::{ArrayView, Error, Result, RocArray};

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
pub fn qr<T: Field>(a: &impl ArrayLike<T>) -> Result<Qr<T>> {
    let a = Evaluated::new(a, None)?;
    let a = a.view();
    let _whole = Operation::from_operands(&[a.buffer]);
    let ([m, n], device) = (matrix_shape("qr", a.shape())?, a.device());
    if a.is_empty() {
        let (q, r) = (RocArray::zeros_on(device, &[m, 0])?, RocArray::zeros_on(device, &[0, n])?);
        return Ok(Qr { q, r });
    }
    let (mut factors, greatest) = load("qr", Part::All, &a)?;
    // Scaling a column scales that column of `r`, and leaves `q` as it is.
    let scales = greatest.for_each_column();
    scales.divide(&mut factors)?;
    let q = transposed(&lapack(device).qr(&mut factors)?)?;
    scales.multiply(&mut factors)?;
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
pub fn svd<T: Field>(a: &impl ArrayLike<T>) -> Result<Svd<T>> {
    let a = Evaluated::new(a, None)?;
    let a = a.view();
    let _whole = Operation::from_operands(&[a.buffer]);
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
pub fn singular_values<T: Field>(a: &impl ArrayLike<T>) -> Result<RocArray<T::Real>> {
    decompose("singular_values", &Evaluated::new(a, None)?.view(), None)
}

/// Decomposes `a`, or its transpose if it is wide: cuSOLVER takes no wide matrix.
#[track_caller]
fn decompose<T: Field>(
    operation: &str,
    a: &ArrayView<'_, T>,
    mut vectors: super::SingularVectors<'_, T>,
) -> Result<RocArray<T::Real>> {
    let _whole = Operation::from_operands(&[a.buffer]);
    let [m, n] = matrix_shape(operation, a.shape())?;
    let mut values = RocArray::zeros_on(a.device(), &[m.min(n)])?;
    if a.is_empty() {
        return Ok(values);
    }
    for attempt in 0..ATTEMPTS {
        let (copy, greatest) = load(operation, Part::All, a)?;
        let mut tall = if m < n { transposed(&copy)? } else { copy };
        let scale = greatest.for_the_whole();
        scale.divide(&mut tall)?;
        if attempt > 0 {
            dither(&mut tall, attempt)?;
            for x in vectors.iter_mut().flatten() {
                **x = RocArray::zeros_on(a.device(), x.shape())?;
            }
        }
        let both = vectors.as_mut().map(|[u, vh]| [&mut **u, &mut **vh]);
        let mut sound = lapack(a.device()).svd(&mut tall, &mut values, both)?;
        // For a few columns, the check would cost as much as the decomposition.
        for x in vectors.iter().flatten().filter(|_| attempt > 0 || m.min(n) >= 32) {
            sound = sound && is_orthonormal(x, attempt)?;
        }
        if sound {
            return scale.multiply(&mut values).map(|()| values);
        }
    }
    Err(diverged(operation))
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
pub fn eigh<T: Field>(a: &impl ArrayLike<T>) -> Result<Eigh<T>> {
    let Eigh { values, vectors } = diagonalise("eigh", &Evaluated::new(a, None)?.view(), true)?;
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
pub fn eigvalsh<T: Field>(a: &impl ArrayLike<T>) -> Result<RocArray<T::Real>> {
    Ok(diagonalise("eigvalsh", &Evaluated::new(a, None)?.view(), false)?.values)
}

/// The vectors are column-major, and mean nothing unless they are `wanted`.
#[track_caller]
fn diagonalise<T: Field>(operation: &str, a: &ArrayView<'_, T>, wanted: bool) -> Result<Eigh<T>> {
    let _whole = Operation::from_operands(&[a.buffer]);
    let mut values = RocArray::zeros_on(a.device(), &[square_side(operation, a.shape())?])?;
    if a.is_empty() {
        return Ok(Eigh { values, vectors: a.to_owned()? });
    }
    for attempt in 0..ATTEMPTS {
        let (mut vectors, greatest) = load_hermitian(operation, a)?;
        let scale = greatest.for_the_whole();
        scale.divide(&mut vectors)?;
        if attempt > 0 {
            dither(&mut vectors, attempt)?;
        }
        let moments = if wanted { None } else { Some(Moments::of(&vectors)?) };
        let is_sound = |vectors: &RocArray<T>, values: &RocArray<T::Real>| match &moments {
            Some(moments) => Ok(attempt > 0 || moments.agree_with::<T>(values)?),
            None => is_orthonormal(vectors, attempt),
        };
        let converged = lapack(a.device()).eigh(&mut vectors, &mut values, wanted)?;
        if converged && is_sound(&vectors, &values)? {
            return Ok(Eigh { values: scale.multiply(&mut values).map(|()| values)?, vectors });
        }
    }
    Err(diverged(operation))
}

fn diverged(operation: &str) -> Error {
    Error::invalid(format!("`{operation}` did not converge for this matrix"))
}
