//! rocSOLVER. It uses rocBLAS's handles, workspace and status codes.

use std::ffi::c_int;

use super::rocblas::rocblas_handle;
use super::{Real, Scalar};

constants! {
    c_int {
        rocblas_svect_singular = 192,
        rocblas_svect_none = 194,
        rocblas_outofplace = 201,
        rocblas_evect_original = 211,
        rocblas_evect_none = 213,
    }
}

family_table! {
    /// The functions of `librocsolver`.
    pub struct Rocsolver {
        fn getrf[rocsolver_sgetrf, rocsolver_dgetrf, rocsolver_cgetrf, rocsolver_zgetrf](
            handle: rocblas_handle, m: c_int, n: c_int, a: *mut Scalar, lda: c_int,
            pivots: *mut c_int, info: *mut c_int,
        ) -> c_int;
        fn potrf[rocsolver_spotrf, rocsolver_dpotrf, rocsolver_cpotrf, rocsolver_zpotrf](
            handle: rocblas_handle, fill: c_int, n: c_int, a: *mut Scalar, lda: c_int,
            info: *mut c_int,
        ) -> c_int;
        fn geqrf[rocsolver_sgeqrf, rocsolver_dgeqrf, rocsolver_cgeqrf, rocsolver_zgeqrf](
            handle: rocblas_handle, m: c_int, n: c_int, a: *mut Scalar, lda: c_int, tau: *mut Scalar,
        ) -> c_int;
        fn orgqr[rocsolver_sorgqr, rocsolver_dorgqr, rocsolver_cungqr, rocsolver_zungqr](
            handle: rocblas_handle, m: c_int, n: c_int, k: c_int, a: *mut Scalar, lda: c_int,
            tau: *mut Scalar,
        ) -> c_int;
        fn gesvd[rocsolver_sgesvd, rocsolver_dgesvd, rocsolver_cgesvd, rocsolver_zgesvd](
            handle: rocblas_handle, left: c_int, right: c_int, m: c_int, n: c_int,
            a: *mut Scalar, lda: c_int, values: *mut Real,
            u: *mut Scalar, ldu: c_int, vh: *mut Scalar, ldvh: c_int,
            off_diagonal: *mut Real, mode: c_int, info: *mut c_int,
        ) -> c_int;
        fn syevd[rocsolver_ssyevd, rocsolver_dsyevd, rocsolver_cheevd, rocsolver_zheevd](
            handle: rocblas_handle, vectors: c_int, fill: c_int, n: c_int,
            a: *mut Scalar, lda: c_int, values: *mut Real, off_diagonal: *mut Real,
            info: *mut c_int,
        ) -> c_int;
    }
}
