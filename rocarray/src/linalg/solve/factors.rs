//! Orthogonal factorisations: QR, singular values and Hermitian eigenvalues.
//!
//! Each vector is fixed only up to a factor of magnitude 1, which differs between back ends.

use super::batched::{self, Effort};
use super::decompose::{self, Factors};
use super::stack::{Stack, put, transposed};
use crate::linalg::{ArrayLike, Field};
use crate::runtime::profile;
use crate::{ArrayOps, ArrayView, LAST, Result, RocArray, s};

/// The factors that [`qr`] gives, which has an example. For an `m`×`n` matrix, `k` is the lesser,
/// or `m` after [`qr_complete`].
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
    let _call = profile::call();
    qr_of(&Stack::of("qr", a)?)
}

/// As [`qr`], with a square `q`. This costs as much as factoring a matrix of that size.
///
/// ```
/// # use rocarray::{linalg, prelude::*};
/// let qr = linalg::qr_complete(&RocArray::from(&[3.0f64, 4.0]).reshape([2, 1])?)?;
/// assert_eq!((qr.q.shape(), qr.r.shape()), (&[2, 2][..], &[2, 1][..]));
/// # Ok::<(), rocarray::Error>(())
/// ```
#[track_caller]
pub fn qr_complete<T: Field>(a: &impl ArrayLike<T>) -> Result<Qr<T>> {
    let _call = profile::call();
    complete_qr_of(&Stack::of("qr_complete", a)?)
}

#[track_caller]
fn qr_of<T: Field>(a: &Stack<'_, T>) -> Result<Qr<T>> {
    let ([m, n], operation) = (a.sides(), a.batch.operation);
    let shapes = ([m, m.min(n)], 0, [m.min(n), n]);
    let factors = factor(a, shapes, Effort::Direct, batched::qr, |a| decompose::qr(operation, a))?;
    Ok(Qr { q: factors.left, r: factors.right })
}

#[track_caller]
fn complete_qr_of<T: Field>(a: &Stack<'_, T>) -> Result<Qr<T>> {
    let ([m, n], batch) = (a.sides(), &a.batch);
    if m <= n {
        return qr_of(a);
    }
    // Columns of zeros need no reflections, and give `q` its other columns.
    let square = a.view().pad(2, 0, m - n, T::zero()).reshape(batch.with(&[m, m]));
    let Qr { q, r } = qr_of(&Stack::of(batch.operation, &square)?)?;
    Ok(Qr { q, r: r.split_at(LAST, n)?.0.to_owned()? })
}

/// The factors that [`svd`] gives, which has an example. For an `m`×`n` matrix, `k` is the lesser.
/// After [`svd_full`], `u` and `vh` are square.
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
    let _call = profile::call();
    svd_of(&Stack::of("svd", a)?, true)
}

/// As [`svd`], with square `u` and `vh`. That is NumPy's default.
///
/// ```
/// # use rocarray::{linalg, prelude::*};
/// let svd = linalg::svd_full(&RocArray::from(&[3.0f64, 4.0]).reshape([1, 2])?)?;
/// let null = svd.vh.slice(s![1])?.to_vec()?;
/// assert!((3.0 * null[0] + 4.0 * null[1]).abs() < 1e-12);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[track_caller]
pub fn svd_full<T: Field>(a: &impl ArrayLike<T>) -> Result<Svd<T>> {
    let _call = profile::call();
    let a = Stack::of("svd_full", a)?;
    let ([m, n], Svd { mut u, s, mut vh }) = (a.sides(), svd_of(&a, true)?);
    let completed = |columns: ArrayView<'_, T>| -> Result<_> {
        let mut q = complete_qr_of(&Stack::of("svd_full", &columns)?)?.q;
        q.split_at_mut(LAST, m.min(n))?.0.assign(&columns)?;
        Ok(q)
    };
    if m > n {
        u = completed(u.view())?;
    } else if m < n {
        vh = transposed(&completed(transposed(&vh.view())?)?.view())?.to_owned()?;
    }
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
    let _call = profile::call();
    Ok(svd_of(&Stack::of("singular_values", a)?, false)?.s)
}

/// `u` and `vh` are empty unless it `has_vectors`.
#[track_caller]
pub(super) fn svd_of<T: Field>(a: &Stack<'_, T>, has_vectors: bool) -> Result<Svd<T>> {
    let ([m, n], operation) = (a.sides(), a.batch.operation);
    let k = m.min(n);
    let shapes = if has_vectors { ([m, k], k, [k, n]) } else { ([0; 2], k, [0; 2]) };
    let alone = |a: &ArrayView<'_, T>| decompose::svd(operation, a, has_vectors);
    let Factors { left, values, right } =
        factor(a, shapes, Effort::Iterative, batched::svd, alone)?;
    Ok(Svd { u: left, s: values, vh: right })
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
    let _call = profile::call();
    eigh_of(&Stack::of("eigh", a)?, true)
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
    let _call = profile::call();
    Ok(eigh_of(&Stack::of("eigvalsh", a)?, false)?.values)
}

#[track_caller]
fn eigh_of<T: Field>(a: &Stack<'_, T>, has_vectors: bool) -> Result<Eigh<T>> {
    let (side, operation) = (a.square_side()?, a.batch.operation);
    let shapes = ([if has_vectors { side } else { 0 }; 2], side, [0; 2]);
    let alone = |a: &ArrayView<'_, T>| decompose::eigh(operation, a, has_vectors);
    let factors = factor(a, shapes, Effort::Iterative, batched::eigh, alone)?;
    Ok(Eigh { values: factors.values, vectors: factors.left })
}

/// Factors a stack with a kernel for all its matrices `together`, and with a library for those that
/// must go `alone`. The shapes are those of each matrix's [`Factors`].
#[track_caller]
fn factor<T: Field>(
    a: &Stack<'_, T>,
    (left, values, right): ([usize; 2], usize, [usize; 2]),
    effort: Effort,
    together: impl FnOnce(&ArrayView<'_, T>, &mut Factors<T>, &mut RocArray<u32>) -> Result<()>,
    alone: impl Fn(&ArrayView<'_, T>) -> Result<Factors<T>>,
) -> Result<Factors<T>> {
    let (batch, matrices) = (&a.batch, a.view());
    if batch.axes.is_empty() && !matrices.is_empty() {
        return alone(&matrices.slice(s![0])?);
    }
    let (left, values, right) =
        (batch.zeros(&left)?, batch.zeros(&[values])?, batch.zeros(&right)?);
    let mut all = Factors { left, values, right };
    if !matrices.is_empty() {
        let mut verdicts = a.verdicts(effort)?;
        if let Some(verdicts) = &mut verdicts {
            together(&matrices, &mut all, verdicts)?;
        }
        a.finish(verdicts.as_ref(), |index, matrix| {
            let one = alone(matrix)?;
            put(&mut all.left, index, &one.left)?;
            put(&mut all.values, index, &one.values)?;
            put(&mut all.right, index, &one.right)
        })?;
    }
    let Factors { left, values, right } = all;
    Ok(Factors {
        left: batch.shaped(left)?,
        values: batch.shaped(values)?,
        right: batch.shaped(right)?,
    })
}
