//! rocSPARSE.

use std::ffi::{c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use hip_sys::math::rocsparse::{self, *};

use super::{Analysis, Csr, Finish, KeptWorkspace, Library, Owned};
use crate::Result;
use crate::linalg::Triangle;
use crate::runtime::profile;
use crate::session::{Handles, Names, Session, checked, opened};
use crate::toolchain::libraries::math;

const NAMES: Names = Names::Listed(rocsparse::CONSTANTS);
const PLAIN: c_int = rocsparse_operation_none;
const FORCE: c_int = rocsparse_analysis_policy_force;
const AUTO: c_int = rocsparse_solve_policy_auto;

// SAFETY: the tables are tested against rocSPARSE's header.
static TABLES: LazyLock<Result<(Rocsparse, RocsparseFamilies, RocsparseAlgebra)>> =
    LazyLock::new(|| unsafe {
        math::amd("rocSPARSE", |file| {
            Ok((
                Rocsparse::load(file)?,
                RocsparseFamilies::load(file)?,
                RocsparseAlgebra::load(file)?,
            ))
        })
    });

fn with_handle(session: &Session<'_>, body: impl FnOnce(*mut c_void) -> Result<()>) -> Result<()> {
    static HANDLES: Handles = Handles::new();
    let (sparse, ..) = opened(&TABLES)?;
    // SAFETY: the session's device is current, and its stream is never destroyed.
    let create = |handle: &mut _| unsafe {
        checked!(session, NAMES, sparse.rocsparse_create_handle(handle))?;
        checked!(session, NAMES, sparse.rocsparse_set_stream(*handle, session.stream))
    };
    HANDLES.with(session, create, body)
}

/// The description of a general matrix with indices from 0. A call reads it before it returns.
fn general(session: &Session<'_>) -> Result<Owned> {
    let (sparse, ..) = opened(&TABLES)?;
    // SAFETY: the two functions are a pair.
    unsafe {
        Owned::new(sparse.rocsparse_destroy_mat_descr, |it| {
            checked!(session, NAMES, sparse.rocsparse_create_mat_descr(it))
        })
    }
}

/// A place for what an analysis finds. It takes up to `bytes` outside the pool.
fn info(session: &Session<'_>, bytes: usize) -> Result<Owned> {
    let (sparse, ..) = opened(&TABLES)?;
    session.make_room(bytes)?;
    // SAFETY: the two functions are a pair.
    unsafe {
        Owned::new(sparse.rocsparse_destroy_mat_info, |it| {
            checked!(session, NAMES, sparse.rocsparse_create_mat_info(it))
        })
    }
}

/// `y = a x`, for vectors.
///
/// # Safety
/// The session must cover the arrays, `a` must be valid, and the vectors contiguous and of its sides.
pub(in crate::sparse) unsafe fn multiply(
    session: &Session<'_>,
    a: Csr,
    x: *mut c_void,
    y: *mut c_void,
) -> Result<()> {
    let ((_, families, _), general) = (opened(&TABLES)?, general(session)?);
    let (Csr { m, n, entries, offsets, columns, values, .. }, (one, zero)) =
        (a, a.kind.one_and_zero());
    with_handle(session, |handle| {
        // SAFETY: the caller vouches for the arrays.
        session.with_workspace(0, &mut |_| unsafe {
            let _queueing = profile::queueing();
            checked! { session, NAMES, families.csrmv[a.precision()](
                handle, PLAIN, m, n, entries, one, general.raw, values, offsets, columns, null_mut(), x, zero, y,
            ) }
        })
    })
}

pub(super) struct Amd;

impl Library for Amd {
    unsafe fn transpose(&self, session: &Session<'_>, a: Csr, out: Csr) -> Result<()> {
        let ((sparse, _, algebra), mut bytes) = (opened(&TABLES)?, 0);
        let Csr { m, n, entries, offsets, columns, values, .. } = a;
        let (action, base) = (rocsparse_action_numeric, rocsparse_index_base_zero);
        // SAFETY: the caller vouches for the arrays, and the workspace outlasts the queued work.
        with_handle(session, |handle| unsafe {
            checked! { session, NAMES, sparse.rocsparse_csr2csc_buffer_size(
                handle, m, n, entries, offsets, columns, action, &mut bytes,
            ) }?;
            session.with_workspace(bytes, &mut |work| {
                checked! { session, NAMES, algebra.csr2csc[a.precision()](
                    handle, m, n, entries, values, offsets, columns,
                    out.values, out.columns, out.offsets, action, base, work,
                ) }
            })
        })
    }

    unsafe fn product(
        &self,
        session: &Session<'_>,
        a: Csr,
        b: Csr,
        offsets: *mut c_int,
        finish: Finish<'_>,
    ) -> Result<()> {
        let ((sparse, _, algebra), (one, _)) = (opened(&TABLES)?, a.kind.one_and_zero());
        let (description, info) = (general(session)?, info(session, 4 * a.entries as usize)?);
        let (general, mut bytes, mut entries) = (description.raw, 0, 0);
        // SAFETY: the caller vouches for the arrays, and the workspace outlasts the queued work. With
        // no `beta`, the matrix that would be added to the product is not read.
        with_handle(session, |handle| unsafe {
            checked! { session, NAMES, algebra.csrgemm_buffer_size[a.precision()](
                handle, PLAIN, PLAIN, a.m, b.n, a.n, one,
                general, a.entries, a.offsets, a.columns,
                general, b.entries, b.offsets, b.columns,
                null(), general, 0, null(), null(), info.raw, &mut bytes,
            ) }?;
            session.with_workspace(bytes, &mut |work| {
                checked! { session, NAMES, sparse.rocsparse_csrgemm_nnz(
                    handle, PLAIN, PLAIN, a.m, b.n, a.n,
                    general, a.entries, a.offsets, a.columns,
                    general, b.entries, b.offsets, b.columns,
                    general, 0, null(), null(),
                    general, offsets, &mut entries, info.raw, work,
                ) }?;
                finish(entries.cast_unsigned() as usize, &mut |c| {
                    checked! { session, NAMES, algebra.csrgemm[a.precision()](
                        handle, PLAIN, PLAIN, a.m, b.n, a.n, one,
                        general, a.entries, a.values, a.offsets, a.columns,
                        general, b.entries, b.values, b.offsets, b.columns,
                        null(), general, 0, null(), null(), null(),
                        general, c.values, c.offsets, c.columns, info.raw, work,
                    ) }
                })
            })
        })
    }

    unsafe fn ilu0(&self, session: &Session<'_>, a: Csr) -> Result<()> {
        let ((.., algebra), mut bytes) = (opened(&TABLES)?, 0);
        let Csr { m, entries, offsets, columns, values, .. } = a;
        let (general, info) = (general(session)?, info(session, 8 * m as usize)?);
        // SAFETY: the caller vouches for the arrays, and the workspace outlasts the queued work.
        with_handle(session, |handle| unsafe {
            checked! { session, NAMES, algebra.csrilu0_buffer_size[a.precision()](
                handle, m, entries, general.raw, values, offsets, columns, info.raw, &mut bytes,
            ) }?;
            session.with_workspace(bytes, &mut |work| {
                checked! { session, NAMES, algebra.csrilu0_analysis[a.precision()](
                    handle, m, entries, general.raw, values, offsets, columns, info.raw, FORCE, AUTO, work,
                ) }?;
                checked! { session, NAMES, algebra.csrilu0[a.precision()](
                    handle, m, entries, general.raw, values, offsets, columns, info.raw, AUTO, work,
                ) }
            })
        })
    }

    unsafe fn analyse(
        &self,
        session: &Session<'_>,
        a: Csr,
        triangle: Triangle,
        is_unit: bool,
    ) -> Result<Box<dyn Analysis>> {
        let ((sparse, _, algebra), mut bytes) = (opened(&TABLES)?, 0);
        let Csr { m, entries, offsets, columns, values, .. } = a;
        let (description, info) = (general(session)?, info(session, 8 * m as usize)?);
        let fill = match triangle {
            Triangle::Lower => rocsparse_fill_mode_lower,
            Triangle::Upper => rocsparse_fill_mode_upper,
        };
        let diagonal =
            if is_unit { rocsparse_diag_type_unit } else { rocsparse_diag_type_non_unit };
        // SAFETY: the caller vouches for the arrays.
        with_handle(session, |handle| unsafe {
            checked!(session, NAMES, sparse.rocsparse_set_mat_fill_mode(description.raw, fill))?;
            checked!(
                session,
                NAMES,
                sparse.rocsparse_set_mat_diag_type(description.raw, diagonal)
            )?;
            checked! { session, NAMES, algebra.csrsv_buffer_size[a.precision()](
                handle, PLAIN, m, entries, description.raw, values, offsets, columns, info.raw, &mut bytes,
            ) }
        })?;
        let work = KeptWorkspace::new(session, bytes)?;
        with_handle(session, |handle| {
            // SAFETY: as above, and the workspace has the size that was asked for.
            work.lend(|work| unsafe {
                checked! { session, NAMES, algebra.csrsv_analysis[a.precision()](
                    handle, PLAIN, m, entries, description.raw, values, offsets, columns,
                    info.raw, FORCE, AUTO, work,
                ) }
            })
        })?;
        Ok(Box::new(Csrsv { a, description, info, work }))
    }
}

struct Csrsv {
    a: Csr,
    description: Owned,
    info: Owned,
    work: KeptWorkspace,
}

impl Analysis for Csrsv {
    unsafe fn solve(
        &mut self,
        session: &Session<'_>,
        b: *mut c_void,
        x: *mut c_void,
    ) -> Result<()> {
        let ((.., algebra), Self { a, description, info, work }) = (opened(&TABLES)?, &*self);
        let (one, _) = a.kind.one_and_zero();
        with_handle(session, |handle| {
            // SAFETY: the caller vouches for the arrays, and the rest is as it was analysed.
            work.lend(|work| unsafe {
                checked! { session, NAMES, algebra.csrsv_solve[a.precision()](
                    handle, PLAIN, a.m, a.entries, one, description.raw, a.values, a.offsets, a.columns,
                    info.raw, b, x, AUTO, work,
                ) }
            })
        })
    }
}
