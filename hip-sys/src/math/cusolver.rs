//! cuSOLVER's dense routines. Each has a twin that gives its workspace's length in elements.

use std::ffi::c_int;

use super::{Real, Scalar};
use crate::cuda::CUstream;

handles!(cusolverDnHandle_t);

constants! {
    c_int {
        CUSOLVER_EIG_MODE_NOVECTOR = 0,
        CUSOLVER_EIG_MODE_VECTOR = 1,
        CUSOLVER_STATUS_SUCCESS = 0,
        CUSOLVER_STATUS_NOT_INITIALIZED = 1,
        CUSOLVER_STATUS_ALLOC_FAILED = 2,
        CUSOLVER_STATUS_INVALID_VALUE = 3,
        CUSOLVER_STATUS_ARCH_MISMATCH = 4,
        CUSOLVER_STATUS_EXECUTION_FAILED = 6,
        CUSOLVER_STATUS_INTERNAL_ERROR = 7,
        CUSOLVER_STATUS_NOT_SUPPORTED = 9,
    }
}

function_table! {
    /// The functions of `libcusolver` that serve every precision.
    pub struct Cusolver {
        required {
            fn cusolverDnCreate(handle: *mut cusolverDnHandle_t) -> c_int;
            fn cusolverDnSetStream(handle: cusolverDnHandle_t, stream: CUstream) -> c_int;
        }
    }
}

family_table! {
    /// The functions of `libcusolver` that come in four precisions.
    pub struct CusolverFamilies {
        fn getrf_size[
            cusolverDnSgetrf_bufferSize, cusolverDnDgetrf_bufferSize,
            cusolverDnCgetrf_bufferSize, cusolverDnZgetrf_bufferSize,
        ](
            handle: cusolverDnHandle_t, m: c_int, n: c_int, a: *mut Scalar, lda: c_int,
            len: *mut c_int,
        ) -> c_int;
        fn getrf[cusolverDnSgetrf, cusolverDnDgetrf, cusolverDnCgetrf, cusolverDnZgetrf](
            handle: cusolverDnHandle_t, m: c_int, n: c_int, a: *mut Scalar, lda: c_int,
            work: *mut Scalar, pivots: *mut c_int, info: *mut c_int,
        ) -> c_int;
        fn potrf_size[
            cusolverDnSpotrf_bufferSize, cusolverDnDpotrf_bufferSize,
            cusolverDnCpotrf_bufferSize, cusolverDnZpotrf_bufferSize,
        ](
            handle: cusolverDnHandle_t, fill: c_int, n: c_int, a: *mut Scalar, lda: c_int,
            len: *mut c_int,
        ) -> c_int;
        fn potrf[cusolverDnSpotrf, cusolverDnDpotrf, cusolverDnCpotrf, cusolverDnZpotrf](
            handle: cusolverDnHandle_t, fill: c_int, n: c_int, a: *mut Scalar, lda: c_int,
            work: *mut Scalar, len: c_int, info: *mut c_int,
        ) -> c_int;
        fn geqrf_size[
            cusolverDnSgeqrf_bufferSize, cusolverDnDgeqrf_bufferSize,
            cusolverDnCgeqrf_bufferSize, cusolverDnZgeqrf_bufferSize,
        ](
            handle: cusolverDnHandle_t, m: c_int, n: c_int, a: *mut Scalar, lda: c_int,
            len: *mut c_int,
        ) -> c_int;
        fn geqrf[cusolverDnSgeqrf, cusolverDnDgeqrf, cusolverDnCgeqrf, cusolverDnZgeqrf](
            handle: cusolverDnHandle_t, m: c_int, n: c_int, a: *mut Scalar, lda: c_int,
            tau: *mut Scalar, work: *mut Scalar, len: c_int, info: *mut c_int,
        ) -> c_int;
        fn orgqr_size[
            cusolverDnSorgqr_bufferSize, cusolverDnDorgqr_bufferSize,
            cusolverDnCungqr_bufferSize, cusolverDnZungqr_bufferSize,
        ](
            handle: cusolverDnHandle_t, m: c_int, n: c_int, k: c_int,
            a: *const Scalar, lda: c_int, tau: *const Scalar, len: *mut c_int,
        ) -> c_int;
        fn orgqr[cusolverDnSorgqr, cusolverDnDorgqr, cusolverDnCungqr, cusolverDnZungqr](
            handle: cusolverDnHandle_t, m: c_int, n: c_int, k: c_int, a: *mut Scalar, lda: c_int,
            tau: *const Scalar, work: *mut Scalar, len: c_int, info: *mut c_int,
        ) -> c_int;
        fn gesvd_size[
            cusolverDnSgesvd_bufferSize, cusolverDnDgesvd_bufferSize,
            cusolverDnCgesvd_bufferSize, cusolverDnZgesvd_bufferSize,
        ](
            handle: cusolverDnHandle_t, m: c_int, n: c_int, len: *mut c_int,
        ) -> c_int;
        fn gesvd[cusolverDnSgesvd, cusolverDnDgesvd, cusolverDnCgesvd, cusolverDnZgesvd](
            handle: cusolverDnHandle_t, left: i8, right: i8, m: c_int, n: c_int,
            a: *mut Scalar, lda: c_int, values: *mut Real,
            u: *mut Scalar, ldu: c_int, vh: *mut Scalar, ldvh: c_int,
            work: *mut Scalar, len: c_int, off_diagonal: *mut Real, info: *mut c_int,
        ) -> c_int;
        fn syevd_size[
            cusolverDnSsyevd_bufferSize, cusolverDnDsyevd_bufferSize,
            cusolverDnCheevd_bufferSize, cusolverDnZheevd_bufferSize,
        ](
            handle: cusolverDnHandle_t, vectors: c_int, fill: c_int, n: c_int,
            a: *const Scalar, lda: c_int, values: *const Real, len: *mut c_int,
        ) -> c_int;
        fn syevd[cusolverDnSsyevd, cusolverDnDsyevd, cusolverDnCheevd, cusolverDnZheevd](
            handle: cusolverDnHandle_t, vectors: c_int, fill: c_int, n: c_int,
            a: *mut Scalar, lda: c_int, values: *mut Real,
            work: *mut Scalar, len: c_int, info: *mut c_int,
        ) -> c_int;
    }
}
