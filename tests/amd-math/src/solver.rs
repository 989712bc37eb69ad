//! rocSOLVER, for the triangles and shapes that rocarray uses.

use std::ffi::{c_int, c_void};

use hip_sys::math::{rocblas::*, rocsolver::*};

use crate::blas::{NOT_IMPLEMENTED, begin};
use crate::dense;
use crate::hip::Stream;
use crate::matrix::{INVALID_SIZE, Matrix, Type};
use crate::status::{Result, refuse_if, require};

/// Writes LAPACK's `info`: the position at which a routine failed, counted from 1, or 0.
fn report(stream: Stream, info: *mut c_int, failed: Option<usize>) -> Result {
    let code = failed.map_or(0.0, |at| at as f64 + 1.0);
    Matrix::vector(Type::I32, info.cast(), 1)?.fill(stream, |_, _| code.into())
}

export_families! { Rocsolver;
    fn getrf[rocsolver_sgetrf, rocsolver_dgetrf, rocsolver_cgetrf, rocsolver_zgetrf](
        handle: rocblas_handle, m: c_int, n: c_int, a: *mut c_void, lda: c_int,
        pivots: *mut c_int, info: *mut c_int,
    ) ty {
        let a = Matrix::new(ty, a, m, n, lda)?;
        let pivots = Matrix::vector(Type::I32, pivots.cast(), m.min(n) as usize)?;
        let stream = begin(handle, 64 * a.rows)?;
        let mut factors = a.load(stream)?;
        let (swaps, zero) = dense::lu(&mut factors);
        a.store(stream, &factors)?;
        pivots.fill(stream, |i, _| (swaps[i] as f64 + 1.0).into())?;
        report(stream, info, zero)
    }

    fn potrf[rocsolver_spotrf, rocsolver_dpotrf, rocsolver_cpotrf, rocsolver_zpotrf](
        handle: rocblas_handle, fill: c_int, n: c_int, a: *mut c_void, lda: c_int, info: *mut c_int,
    ) ty {
        require(fill == rocblas_fill_lower, NOT_IMPLEMENTED)?;
        let a = Matrix::new(ty, a, n, n, lda)?;
        let stream = begin(handle, 64 * a.rows)?;
        let mut factor = a.load(stream)?;
        let failed = dense::cholesky(&mut factor);
        a.store(stream, &factor)?;
        report(stream, info, failed)
    }

    fn geqrf[rocsolver_sgeqrf, rocsolver_dgeqrf, rocsolver_cgeqrf, rocsolver_zgeqrf](
        handle: rocblas_handle, m: c_int, n: c_int, a: *mut c_void, lda: c_int, tau: *mut c_void,
    ) ty {
        let (a, tau) = (Matrix::new(ty, a, m, n, lda)?, Matrix::vector(ty, tau, m.min(n) as usize)?);
        let stream = begin(handle, 64 * a.columns)?;
        let mut factors = a.load(stream)?;
        tau.store(stream, &vec![dense::qr(&mut factors)])?;
        a.store(stream, &factors)
    }

    fn orgqr[rocsolver_sorgqr, rocsolver_dorgqr, rocsolver_cungqr, rocsolver_zungqr](
        handle: rocblas_handle, m: c_int, n: c_int, k: c_int, a: *mut c_void, lda: c_int, tau: *mut c_void,
    ) ty {
        require((0..=n).contains(&k) && n <= m, INVALID_SIZE)?;
        let (a, tau) = (Matrix::new(ty, a, m, n, lda)?, Matrix::vector(ty, tau, k as usize)?);
        let stream = begin(handle, 64 * a.columns)?;
        a.store(stream, &dense::orthogonal_factor(&a.load(stream)?, &tau.load_flat(stream)?))
    }

    fn gesvd[rocsolver_sgesvd, rocsolver_dgesvd, rocsolver_cgesvd, rocsolver_zgesvd](
        handle: rocblas_handle, left: c_int, right: c_int, m: c_int, n: c_int,
        a: *mut c_void, lda: c_int, values: *mut c_void,
        u: *mut c_void, ldu: c_int, vh: *mut c_void, ldvh: c_int,
        off_diagonal: *mut c_void, mode: c_int, info: *mut c_int,
    ) ty {
        let known = left == right && [rocblas_svect_singular, rocblas_svect_none].contains(&left);
        require(known && m >= n && mode == rocblas_outofplace, NOT_IMPLEMENTED)?;
        let (a, values) = (Matrix::new(ty, a, m, n, lda)?, Matrix::vector(ty.real(), values, n as usize)?);
        let off_diagonal = Matrix::vector(ty.real(), off_diagonal, n as usize - 1)?;
        let stream = begin(handle, 64 * a.rows)?;
        let triples = dense::svd(a.load(stream)?);
        a.spoil(stream)?;
        off_diagonal.spoil(stream)?;
        values.fill(stream, |k, _| triples[k].0.into())?;
        if left == rocblas_svect_singular {
            Matrix::new(ty, u, m, n, ldu)?.fill(stream, |i, k| triples[k].1[i])?;
            Matrix::new(ty, vh, n, n, ldvh)?.fill(stream, |k, j| triples[k].2[j].conj())?;
        }
        report(stream, info, None)
    }

    fn syevd[rocsolver_ssyevd, rocsolver_dsyevd, rocsolver_cheevd, rocsolver_zheevd](
        handle: rocblas_handle, vectors: c_int, fill: c_int, n: c_int, a: *mut c_void, lda: c_int,
        values: *mut c_void, off_diagonal: *mut c_void, info: *mut c_int,
    ) ty {
        require(fill == rocblas_fill_lower, NOT_IMPLEMENTED)?;
        refuse_if(vectors != rocblas_evect_original, "without vectors it iterates on one GPU thread")?;
        let a = Matrix::new(ty, a, n, n, lda)?;
        let stream = begin(handle, 64 * a.rows)?;
        let pairs = dense::eigen(&a.load(stream)?);
        Matrix::vector(ty.real(), off_diagonal, a.rows)?.spoil(stream)?;
        Matrix::vector(ty.real(), values, a.rows)?.fill(stream, |k, _| pairs[k].0.into())?;
        a.fill(stream, |i, k| pairs[k].1[i])?;
        report(stream, info, None)
    }
}
