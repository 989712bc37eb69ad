//! rocSOLVER, for the triangles and shapes that rocarray uses.

use std::ffi::{c_int, c_void};

use hip_sys::math::{rocblas::*, rocsolver::*};

use super::blas::{INVALID_SIZE, NOT_IMPLEMENTED, queue};
use super::{Matrix, Type, dense};
use crate::status::{Result, require};

fn matrix(ty: Type, start: *mut c_void, rows: c_int, columns: c_int, ld: c_int) -> Result<Matrix> {
    Matrix::new(ty, start, rows, columns, ld).ok_or(INVALID_SIZE)
}

/// Queues work on `a` that gives a position for `info`, which counts from 1.
fn reporting(
    handle: rocblas_handle,
    a: Matrix,
    info: *mut c_int,
    work: impl FnOnce() -> Option<usize> + Send + 'static,
) -> Result {
    let info = Matrix::vector(Type::I32, info.cast(), 1);
    queue(handle, 64 * a.rows, move || {
        info.set(0, 0, work().map_or(0.0, |at| at as f64 + 1.0).into())
    })
}

export_families! { Rocsolver;
    fn getrf[rocsolver_sgetrf, rocsolver_dgetrf, rocsolver_cgetrf, rocsolver_zgetrf](
        handle: rocblas_handle, m: c_int, n: c_int, a: *mut c_void, lda: c_int,
        pivots: *mut c_int, info: *mut c_int,
    ) ty {
        let (a, pivots) = (matrix(ty, a, m, n, lda)?, Matrix::vector(Type::I32, pivots.cast(), m.min(n) as usize));
        reporting(handle, a, info, move || {
            let mut factors = a.load();
            let (swaps, zero) = dense::lu(&mut factors);
            a.store(&factors);
            pivots.fill(|i, _| (swaps[i] as f64 + 1.0).into());
            zero
        })
    }

    fn potrf[rocsolver_spotrf, rocsolver_dpotrf, rocsolver_cpotrf, rocsolver_zpotrf](
        handle: rocblas_handle, fill: c_int, n: c_int, a: *mut c_void, lda: c_int, info: *mut c_int,
    ) ty {
        require(fill == rocblas_fill_lower, NOT_IMPLEMENTED)?;
        let a = matrix(ty, a, n, n, lda)?;
        reporting(handle, a, info, move || {
            let mut factor = a.load();
            let failed = dense::cholesky(&mut factor);
            a.store(&factor);
            failed
        })
    }

    fn geqrf[rocsolver_sgeqrf, rocsolver_dgeqrf, rocsolver_cgeqrf, rocsolver_zgeqrf](
        handle: rocblas_handle, m: c_int, n: c_int, a: *mut c_void, lda: c_int, tau: *mut c_void,
    ) ty {
        let (a, tau) = (matrix(ty, a, m, n, lda)?, Matrix::vector(ty, tau, m.min(n) as usize));
        queue(handle, 64 * a.columns, move || {
            let mut factors = a.load();
            tau.store(&vec![dense::qr(&mut factors)]);
            a.store(&factors);
        })
    }

    fn orgqr[rocsolver_sorgqr, rocsolver_dorgqr, rocsolver_cungqr, rocsolver_zungqr](
        handle: rocblas_handle, m: c_int, n: c_int, k: c_int, a: *mut c_void, lda: c_int, tau: *mut c_void,
    ) ty {
        require((0..=n).contains(&k) && n <= m, INVALID_SIZE)?;
        let (a, tau) = (matrix(ty, a, m, n, lda)?, Matrix::vector(ty, tau, k as usize));
        queue(handle, 64 * a.columns, move || a.store(&dense::orthogonal_factor(&a.load(), &tau.load()[0])))
    }

    fn gesvd[rocsolver_sgesvd, rocsolver_dgesvd, rocsolver_cgesvd, rocsolver_zgesvd](
        handle: rocblas_handle, left: c_int, right: c_int, m: c_int, n: c_int,
        a: *mut c_void, lda: c_int, values: *mut c_void,
        u: *mut c_void, ldu: c_int, vh: *mut c_void, ldvh: c_int,
        off_diagonal: *mut c_void, mode: c_int, info: *mut c_int,
    ) ty {
        let known = left == right && [rocblas_svect_singular, rocblas_svect_none].contains(&left);
        require(known && m >= n && mode == rocblas_outofplace, NOT_IMPLEMENTED)?;
        let (a, values) = (matrix(ty, a, m, n, lda)?, Matrix::vector(ty.real(), values, n as usize));
        let off_diagonal = Matrix::vector(ty.real(), off_diagonal, n as usize - 1);
        let vectors = match left {
            rocblas_svect_none => None,
            _ => Some((matrix(ty, u, m, n, ldu)?, matrix(ty, vh, n, n, ldvh)?)),
        };
        reporting(handle, a, info, move || {
            let triples = dense::svd(a.load());
            [a, off_diagonal].iter().for_each(Matrix::spoil);
            values.fill(|k, _| triples[k].0.into());
            if let Some((u, vh)) = vectors {
                u.fill(|i, k| triples[k].1[i]);
                vh.fill(|k, j| triples[k].2[j].conj());
            }
            None
        })
    }

    fn syevd[rocsolver_ssyevd, rocsolver_dsyevd, rocsolver_cheevd, rocsolver_zheevd](
        handle: rocblas_handle, vectors: c_int, fill: c_int, n: c_int, a: *mut c_void, lda: c_int,
        values: *mut c_void, off_diagonal: *mut c_void, info: *mut c_int,
    ) ty {
        require(fill == rocblas_fill_lower, NOT_IMPLEMENTED)?;
        let a = matrix(ty, a, n, n, lda)?;
        let [values, off_diagonal] = [values, off_diagonal].map(|start| Matrix::vector(ty.real(), start, a.rows));
        reporting(handle, a, info, move || {
            let pairs = dense::eigen(&a.load());
            [a, off_diagonal].iter().for_each(Matrix::spoil);
            values.fill(|k, _| pairs[k].0.into());
            if vectors == rocblas_evect_original {
                a.fill(|i, k| pairs[k].1[i]);
            }
            None
        })
    }
}
