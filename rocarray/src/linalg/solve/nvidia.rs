//! cuSOLVER, and cuBLAS's triangular solve.

use std::ffi::c_int;
use std::sync::LazyLock;

use hip_sys::math::cusolver::{self, *};
use hip_sys::math::{Precision, cublas::*};

use super::gpu::{Job, Routine};
use crate::linalg::blas::{fixed_workspace, with_cublas};
use crate::session::{Handles, Names, Session, checked, opened};
use crate::toolchain::libraries::math;
use crate::{Error, Result};

const NAMES: Names = Names::Listed(cusolver::CONSTANTS);

/// # Safety
/// The session must cover the job's arrays, which must have the sizes and types that LAPACK asks for.
pub(super) unsafe fn run(
    (blas, families): &(Cublas, CublasFamilies),
    session: &Session<'_>,
    job: &Job,
) -> Result<()> {
    let Job { precision, m, n, a, routine, info } = *job;
    // Asks a routine's twin for the length of its workspace, and queues it with that.
    macro_rules! queue {
        ($size:ident($($asked:expr),*), |$work:ident, $len:ident| $name:ident($($arg:expr),*)) => {
            // SAFETY: the caller vouches for the arrays, and the workspace outlasts the queued work.
            with_handle(session, &|solver, handle| unsafe {
                let query = |len: &mut c_int| (solver.$size[precision])(handle, $($asked,)* len);
                let Some($len) = workspace_len(session, stringify!($size), query)? else {
                    return Err(too_large(session, solver, handle, job));
                };
                session.with_workspace(workspace_bytes($len, precision), &mut |$work| {
                    checked!(session, NAMES, solver.$name[precision](handle, $($arg),*))
                })
            })
        };
    }
    let lower = CUBLAS_FILL_MODE_LOWER;
    match routine {
        Routine::Trsm { system, b, count } => {
            let fill = if system.is_lower() { lower } else { CUBLAS_FILL_MODE_UPPER };
            let op = if system.is_adjoint() { CUBLAS_OP_C } else { CUBLAS_OP_N };
            let diagonal =
                if system.has_unit_diagonal() { CUBLAS_DIAG_UNIT } else { CUBLAS_DIAG_NON_UNIT };
            let ((one, _), names) =
                (job.kind().one_and_zero(), Names::Function(blas.cublasGetStatusName));
            // SAFETY: the caller vouches for the arrays.
            with_cublas(blas, session, fixed_workspace(session.device, m), &|handle| unsafe {
                checked!(
                    session,
                    names,
                    families.trsm[precision](
                        handle,
                        CUBLAS_SIDE_LEFT,
                        fill,
                        op,
                        diagonal,
                        m,
                        count,
                        one,
                        a,
                        m,
                        b,
                        m,
                    )
                )
            })
        }
        Routine::Getrf { pivots } => {
            queue!(getrf_size(m, n, a, m), |work, len| getrf(m, n, a, m, work, pivots, info))
        }
        Routine::Potrf => {
            queue!(potrf_size(lower, n, a, m), |work, len| potrf(lower, n, a, m, work, len, info))
        }
        Routine::Geqrf { tau } => {
            queue!(geqrf_size(m, n, a, m), |work, len| geqrf(m, n, a, m, tau, work, len, info))
        }
        Routine::Orgqr { tau } => {
            queue!(orgqr_size(m, n, n, a, m, tau), |work, len| orgqr(
                m, n, n, a, m, tau, work, len, info
            ))
        }
        Routine::Gesvd { values, spare, u, vh } => {
            let want = if u.is_null() { b'N' } else { b'S' } as i8;
            queue!(gesvd_size(m, n), |work, len| gesvd(
                want, want, m, n, a, m, values, u, m, vh, n, work, len, spare, info
            ))
        }
        Routine::Syevd { values, vectors, .. } => {
            let want = eigen_mode(vectors);
            queue!(syevd_size(want, lower, n, a, m, values), |work, len| syevd(
                want, lower, n, a, m, values, work, len, info
            ))
        }
    }
}

fn with_handle(
    session: &Session<'_>,
    call: &dyn Fn(&CusolverFamilies, cusolverDnHandle_t) -> Result<()>,
) -> Result<()> {
    // SAFETY: the tables are tested against cuSOLVER's header.
    static SOLVER: LazyLock<Result<(Cusolver, CusolverFamilies)>> = LazyLock::new(|| unsafe {
        math::nvidia("cuSOLVER", 11, |file| {
            Ok((Cusolver::load(file)?, CusolverFamilies::load(file)?))
        })
    });
    static HANDLES: Handles = Handles::new();
    let (solver, families) = opened(&SOLVER)?;
    // SAFETY: the session's device is current, and its stream is never destroyed.
    let create = |handle: &mut _| unsafe {
        checked!(session, NAMES, solver.cusolverDnCreate(handle))?;
        checked!(session, NAMES, solver.cusolverDnSetStream(*handle, session.stream))
    };
    HANDLES.with(session, create, |handle| call(families, handle))
}

fn eigen_mode(vectors: bool) -> c_int {
    if vectors { CUSOLVER_EIG_MODE_VECTOR } else { CUSOLVER_EIG_MODE_NOVECTOR }
}

/// The number of elements that `query` asks for, or `None` if that overflows cuSOLVER's 32 bits.
/// Some releases then give a negative number, and others call the arguments invalid.
fn workspace_len(
    session: &Session<'_>,
    name: &'static str,
    query: impl FnOnce(&mut c_int) -> c_int,
) -> Result<Option<c_int>> {
    let mut len = 0;
    match query(&mut len) {
        CUSOLVER_STATUS_INVALID_VALUE => Ok(None),
        status => session.check(name, status, NAMES).map(|()| (len >= 0).then_some(len)),
    }
}

/// The error for a job whose workspace overflows. The limit on an eigenproblem differs between
/// releases and element types, so it is found by bisection.
///
/// # Safety
/// As [`run`]. The handle must be live, and this thread's alone.
unsafe fn too_large(
    session: &Session<'_>,
    solver: &CusolverFamilies,
    handle: cusolverDnHandle_t,
    job: &Job,
) -> Error {
    let Job { precision, m, n, a, routine, .. } = *job;
    let problem = format!(
        "a matrix of shape [{m}, {n}] is too large for cuSOLVER, which counts its workspace in 32 bits"
    );
    let Routine::Syevd { values, vectors, .. } = routine else { return Error::shape(problem) };
    let fits = |&side: &c_int| {
        let (size, want) = (solver.syevd_size[precision], eigen_mode(vectors));
        // SAFETY: the arrays are large enough for any smaller side, and a query touches neither.
        let query = |len: &mut c_int| unsafe {
            size(handle, want, CUBLAS_FILL_MODE_LOWER, side, a, side, values, len)
        };
        matches!(workspace_len(session, "syevd_size", query), Ok(Some(_)))
    };
    let most = Vec::from_iter(1..n).partition_point(fits);
    Error::shape(format!("{problem}: the greatest side for this eigenproblem is {most}"))
}

fn workspace_bytes(len: c_int, precision: Precision) -> usize {
    let size = match precision {
        Precision::Single => 4,
        Precision::Double | Precision::ComplexSingle => 8,
        Precision::ComplexDouble => 16,
    };
    len.max(1) as usize * size
}
