//! rocSOLVER, and rocBLAS's triangular solve.

use std::sync::LazyLock;

use hip_sys::math::{rocblas::*, rocsolver::*};

use super::gpu::{Job, Routine};
use crate::Result;
use crate::linalg::blas::{Workspace, fixed_workspace, with_rocblas};
use crate::session::{Session, opened};
use crate::toolchain::libraries::math;

/// # Safety
/// The session must cover the job's arrays, which must have the sizes and types that LAPACK asks for.
pub(super) unsafe fn run(
    (blas, families): &(Rocblas, RocblasFamilies),
    session: &Session<'_>,
    job: &Job,
) -> Result<()> {
    // SAFETY: the table is tested against rocSOLVER's header.
    static SOLVER: LazyLock<Result<Rocsolver>> =
        LazyLock::new(|| unsafe { math::amd("rocSOLVER", Rocsolver::load) });
    let Job { precision, m, n, a, routine, info } = *job;
    let fixed = fixed_workspace(session.device, m.max(n));
    macro_rules! queue {
        ($table:expr, $name:ident($($arg:expr),*)) => {{
            let function = $table.$name[precision];
            // SAFETY: the caller vouches for the arrays.
            let call = |handle| unsafe { function(handle, $($arg),*) };
            with_rocblas(blas, session, stringify!($name), fixed, Workspace::Queried, &call)
        }};
    }
    let solver = || opened(&SOLVER);
    match routine {
        Routine::Trsm { system, b, count } => {
            let fill = if system.is_lower() { rocblas_fill_lower } else { rocblas_fill_upper };
            let op = match system.is_adjoint() {
                true => rocblas_operation_conjugate_transpose,
                false => rocblas_operation_none,
            };
            let diagonal = match system.has_unit_diagonal() {
                true => rocblas_diagonal_unit,
                false => rocblas_diagonal_non_unit,
            };
            let (one, _) = job.kind().one_and_zero();
            queue!(families, trsm(rocblas_side_left, fill, op, diagonal, m, count, one, a, m, b, m))
        }
        Routine::Getrf { pivots } => queue!(solver()?, getrf(m, n, a, m, pivots, info)),
        Routine::Potrf => queue!(solver()?, potrf(rocblas_fill_lower, n, a, m, info)),
        Routine::Geqrf { tau } => queue!(solver()?, geqrf(m, n, a, m, tau)),
        Routine::Orgqr { tau } => queue!(solver()?, orgqr(m, n, n, a, m, tau)),
        Routine::Gesvd { values, spare, u, vh } => {
            let (want, mode) = (
                if u.is_null() { rocblas_svect_none } else { rocblas_svect_singular },
                rocblas_outofplace,
            );
            queue!(solver()?, gesvd(want, want, m, n, a, m, values, u, m, vh, n, spare, mode, info))
        }
        Routine::Syevd { values, spare, .. } => {
            // For the values alone, rocSOLVER up to ROCm 6.3 iterates on a single GPU thread. With
            // the vectors, which overwrite `a`, it divides and conquers on the whole device.
            let want = rocblas_evect_original;
            queue!(solver()?, syevd(want, rocblas_fill_lower, n, a, m, values, spare, info))
        }
    }
}
