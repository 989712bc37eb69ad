//! cuSPARSE. A call reads its descriptions before it returns.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::LazyLock;

use hip_sys::math::cusparse::*;

use super::{Analysis, Csr, Finish, KeptWorkspace, Library, Owned};
use crate::linalg::{Triangle, cuda_type};
use crate::runtime::profile;
use crate::session::{Handles, Names, Session, checked, opened};
use crate::toolchain::libraries::math;
use crate::{Error, Result};

const PLAIN: c_int = CUSPARSE_OPERATION_NON_TRANSPOSE;
const BASE: c_int = CUSPARSE_INDEX_BASE_ZERO;

// SAFETY: the table is tested against cuSPARSE's header.
static TABLE: LazyLock<Result<Cusparse>> =
    LazyLock::new(|| unsafe { math::nvidia("cuSPARSE", 12, Cusparse::load) });

/// Calls a function of one of cuSPARSE's tables, and checks its status.
macro_rules! call {
    ($session:ident, $($call:tt)*) => {
        checked!($session, Names::Function(opened(&TABLE)?.cusparseGetErrorName), $($call)*)
    };
}

/// Makes an [`Owned`] with a constructor, its further arguments and the destructor.
macro_rules! owned {
    ($session:ident, $table:ident.$create:ident($($arg:expr),*), $destroy:ident) => {
        Owned::new($table.$destroy, |it| call!($session, $table.$create(it, $($arg),*)))
    };
}

fn with_handle(session: &Session<'_>, body: impl FnOnce(*mut c_void) -> Result<()>) -> Result<()> {
    static HANDLES: Handles = Handles::new();
    let sparse = opened(&TABLE)?;
    // SAFETY: the session's device is current, and its stream is never destroyed.
    let create = |handle: &mut _| unsafe {
        call!(session, sparse.cusparseCreate(handle))?;
        call!(session, sparse.cusparseSetStream(*handle, session.stream))
    };
    HANDLES.with(session, create, body)
}

fn describe(session: &Session<'_>, a: Csr) -> Result<Owned> {
    let (sparse, [m, n, entries]) = (opened(&TABLE)?, [a.m, a.n, a.entries].map(i64::from));
    let (offsets, columns, index) = (a.offsets.cast(), a.columns.cast(), CUSPARSE_INDEX_32I);
    // SAFETY: the two functions are a pair, and follow no address.
    unsafe {
        owned! { session,
            sparse.cusparseCreateCsr(m, n, entries, offsets, columns, a.values, index, index, BASE, cuda_type(a.kind)),
            cusparseDestroySpMat
        }
    }
}

fn describe_vector(session: &Session<'_>, len: c_int, at: *mut c_void, ty: c_int) -> Result<Owned> {
    let sparse = opened(&TABLE)?;
    // SAFETY: the two functions are a pair, and follow no address.
    unsafe { owned!(session, sparse.cusparseCreateDnVec(len.into(), at, ty), cusparseDestroyDnVec) }
}

/// `y = a x`, where `x` and `y` have `count` columns.
///
/// # Safety
/// The session must cover the arrays, `a` must be valid, and the others row-major and of its sides.
pub(in crate::sparse) unsafe fn multiply(
    session: &Session<'_>,
    a: Csr,
    count: i64,
    x: *mut c_void,
    y: *mut c_void,
) -> Result<()> {
    let (sparse, matrix, mut bytes) = (opened(&TABLE)?, describe(session, a)?, 0);
    let (ty, (one, zero)) = (cuda_type(a.kind), a.kind.one_and_zero());
    // SAFETY: the caller vouches for the arrays, and the workspace outlasts the queued work.
    with_handle(session, |handle| unsafe {
        if count == 1 {
            let (x, y) =
                (describe_vector(session, a.n, x, ty)?, describe_vector(session, a.m, y, ty)?);
            let how = CUSPARSE_SPMV_ALG_DEFAULT;
            call! { session, sparse.cusparseSpMV_bufferSize(
                handle, PLAIN, one, matrix.raw, x.raw, zero, y.raw, ty, how, &mut bytes,
            ) }?;
            return session.with_workspace(bytes, &mut |work| {
                let _queueing = profile::queueing();
                call! { session, sparse.cusparseSpMV(
                    handle, PLAIN, one, matrix.raw, x.raw, zero, y.raw, ty, how, work,
                ) }
            });
        }
        let dense = |rows: c_int, at| {
            owned! { session,
                sparse.cusparseCreateDnMat(rows.into(), count, count, at, ty, CUSPARSE_ORDER_ROW),
                cusparseDestroyDnMat
            }
        };
        let (x, y, how) = (dense(a.n, x)?, dense(a.m, y)?, CUSPARSE_SPMM_ALG_DEFAULT);
        call! { session, sparse.cusparseSpMM_bufferSize(
            handle, PLAIN, PLAIN, one, matrix.raw, x.raw, zero, y.raw, ty, how, &mut bytes,
        ) }?;
        session.with_workspace(bytes, &mut |work| {
            let _queueing = profile::queueing();
            call! { session, sparse.cusparseSpMM(
                handle, PLAIN, PLAIN, one, matrix.raw, x.raw, zero, y.raw, ty, how, work,
            ) }
        })
    })
}

pub(super) struct Nvidia;

impl Library for Nvidia {
    unsafe fn transpose(&self, session: &Session<'_>, a: Csr, out: Csr) -> Result<()> {
        let (sparse, ty, mut bytes) = (opened(&TABLE)?, cuda_type(a.kind), 0);
        let (action, how) = (CUSPARSE_ACTION_NUMERIC, CUSPARSE_CSR2CSC_ALG1);
        // SAFETY: the caller vouches for the arrays, and the workspace outlasts the queued work.
        with_handle(session, |handle| unsafe {
            call! { session, sparse.cusparseCsr2cscEx2_bufferSize(
                handle, a.m, a.n, a.entries, a.values, a.offsets, a.columns,
                out.values, out.offsets, out.columns, ty, action, BASE, how, &mut bytes,
            ) }?;
            session.with_workspace(bytes, &mut |work| {
                call! { session, sparse.cusparseCsr2cscEx2(
                    handle, a.m, a.n, a.entries, a.values, a.offsets, a.columns,
                    out.values, out.offsets, out.columns, ty, action, BASE, how, work,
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
        let c = Csr { n: b.n, entries: 0, offsets, columns: null_mut(), values: null_mut(), ..a };
        let lacks_room = |error: &Error| {
            matches!(error, Error::OutOfMemory { .. })
                || matches!(
                    error,
                    Error::Driver { code: CUSPARSE_STATUS_INSUFFICIENT_RESOURCES, .. }
                )
        };
        // SAFETY: the caller vouches for the arrays.
        let mut by = |how| unsafe { product_by(how, session, [a, b, c], finish) };
        // The quickest algorithm stores every term, and counts them in 32 bits. Each of the others
        // is slower and needs less memory than the one before.
        [CUSPARSE_SPGEMM_ALG2, CUSPARSE_SPGEMM_ALG3].into_iter().fold(
            by(CUSPARSE_SPGEMM_DEFAULT),
            |result, how| {
                if result.as_ref().is_err_and(lacks_room) { by(how) } else { result }
            },
        )
    }

    unsafe fn ilu0(&self, session: &Session<'_>, a: Csr) -> Result<()> {
        // SAFETY: the tables are tested against cuSPARSE's header.
        static TABLES: LazyLock<Result<(CusparseIlu, CusparseIluFamilies)>> =
            LazyLock::new(|| unsafe {
                math::nvidia("cuSPARSE", 12, |file| {
                    Ok((CusparseIlu::load(file)?, CusparseIluFamilies::load(file)?))
                })
            });
        let ((ilu, families), mut bytes) = (opened(&TABLES)?, 0);
        // Sorting the rows into levels costs more than it saves in one factorisation.
        let (Csr { m, entries, offsets, columns, values, .. }, how) =
            (a, CUSPARSE_SOLVE_POLICY_NO_LEVEL);
        // SAFETY: the caller vouches for the arrays, and the workspace outlasts the queued work.
        with_handle(session, |handle| unsafe {
            let general = owned!(session, ilu.cusparseCreateMatDescr(), cusparseDestroyMatDescr)?;
            let info =
                owned!(session, ilu.cusparseCreateCsrilu02Info(), cusparseDestroyCsrilu02Info)?;
            call! { session, families.csrilu02_buffer_size[a.precision()](
                handle, m, entries, general.raw, values, offsets, columns, info.raw, &mut bytes,
            ) }?;
            let bytes = bytes as usize;
            // The analysis allocates outside the pool.
            session.make_room(bytes)?;
            session.with_workspace(bytes, &mut |work| {
                call! { session, families.csrilu02_analysis[a.precision()](
                    handle, m, entries, general.raw, values, offsets, columns, info.raw, how, work,
                ) }?;
                call! { session, families.csrilu02[a.precision()](
                    handle, m, entries, general.raw, values, offsets, columns, info.raw, how, work,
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
        let (sparse, matrix, mut bytes) = (opened(&TABLE)?, describe(session, a)?, 0);
        let (ty, (one, _), how) =
            (cuda_type(a.kind), a.kind.one_and_zero(), CUSPARSE_SPSV_ALG_DEFAULT);
        let fill = match triangle {
            Triangle::Lower => CUSPARSE_FILL_MODE_LOWER,
            Triangle::Upper => CUSPARSE_FILL_MODE_UPPER,
        };
        let diagonal = if is_unit { CUSPARSE_DIAG_TYPE_UNIT } else { CUSPARSE_DIAG_TYPE_NON_UNIT };
        // The analysis takes vectors for their lengths and types, and reads neither.
        let any = describe_vector(session, a.m, a.values, ty)?;
        // SAFETY: the caller vouches for the arrays. Each attribute is an `int`, and the workspace has
        // the size that was asked for.
        unsafe {
            for (name, mut value) in
                [(CUSPARSE_SPMAT_FILL_MODE, fill), (CUSPARSE_SPMAT_DIAG_TYPE, diagonal)]
            {
                let (at, size) = ((&raw mut value).cast(), size_of::<c_int>());
                call!(session, sparse.cusparseSpMatSetAttribute(matrix.raw, name, at, size))?;
            }
            let plan =
                owned!(session, sparse.cusparseSpSV_createDescr(), cusparseSpSV_destroyDescr)?;
            with_handle(session, |handle| {
                call! { session, sparse.cusparseSpSV_bufferSize(
                    handle, PLAIN, one, matrix.raw, any.raw, any.raw, ty, how, plan.raw, &mut bytes,
                ) }
            })?;
            let work = KeptWorkspace::new(session, bytes)?;
            with_handle(session, |handle| {
                work.lend(|work| {
                    call! { session, sparse.cusparseSpSV_analysis(
                        handle, PLAIN, one, matrix.raw, any.raw, any.raw, ty, how, plan.raw, work,
                    ) }
                })
            })?;
            Ok(Box::new(SpSv { a, plan, matrix, work }))
        }
    }
}

/// [`Library::product`] by one algorithm. `c` has only its offsets.
///
/// # Safety
/// As for that method.
unsafe fn product_by(
    how: c_int,
    session: &Session<'_>,
    [a, b, c]: [Csr; 3],
    finish: Finish<'_>,
) -> Result<()> {
    /// The share of the terms that the third algorithm holds at a time.
    const SHARE: f32 = 0.05;
    // SAFETY: the table is tested against cuSPARSE's header.
    static PRODUCTS: LazyLock<Result<CusparseProducts>> =
        LazyLock::new(|| unsafe { math::nvidia("cuSPARSE", 12, CusparseProducts::load) });
    let (products, ty, (one, zero)) =
        (opened(&PRODUCTS)?, cuda_type(a.kind), a.kind.one_and_zero());
    let (a, b, c) = (describe(session, a)?, describe(session, b)?, describe(session, c)?);
    // SAFETY: the caller vouches for the arrays, and each workspace outlasts the steps that use it.
    with_handle(session, |handle| unsafe {
        let plan =
            owned!(session, products.cusparseSpGEMM_createDescr(), cusparseSpGEMM_destroyDescr)?;
        macro_rules! step {
            ($name:ident($($last:expr),*)) => {
                call! { session, products.$name(
                    handle, PLAIN, PLAIN, one, a.raw, b.raw, zero, c.raw, ty, how, plan.raw, $($last),*
                ) }
            };
        }
        // With a null workspace a step only gives its size, so none may be empty.
        let [mut first, mut second, mut third] = [0; 3];
        step!(cusparseSpGEMM_workEstimation(&mut first, null_mut()))?;
        session.with_workspace(first.max(1), &mut |work| {
            step!(cusparseSpGEMM_workEstimation(&mut first, work))?;
            if how == CUSPARSE_SPGEMM_DEFAULT {
                step!(cusparseSpGEMM_compute(&mut third, null_mut()))?;
            } else {
                step!(cusparseSpGEMM_estimateMemory(SHARE, &mut second, null_mut(), null_mut()))?;
                session.with_workspace(second.max(1), &mut |work| {
                    step!(cusparseSpGEMM_estimateMemory(SHARE, &mut second, work, &mut third))
                })?;
            }
            session.with_workspace(third.max(1), &mut |work| {
                step!(cusparseSpGEMM_compute(&mut third, work))?;
                let [mut m, mut n, mut entries] = [0; 3];
                call!(session, products.cusparseSpMatGetSize(c.raw, &mut m, &mut n, &mut entries))?;
                finish(entries as usize, &mut |out| {
                    let (offsets, columns) = (out.offsets.cast(), out.columns.cast());
                    call!(
                        session,
                        products.cusparseCsrSetPointers(c.raw, offsets, columns, out.values)
                    )?;
                    step!(cusparseSpGEMM_copy())
                })
            })
        })
    })
}

struct SpSv {
    a: Csr,
    plan: Owned,
    matrix: Owned,
    work: KeptWorkspace,
}

impl Analysis for SpSv {
    unsafe fn solve(
        &mut self,
        session: &Session<'_>,
        b: *mut c_void,
        x: *mut c_void,
    ) -> Result<()> {
        let (sparse, Self { a, plan, matrix, work }) = (opened(&TABLE)?, &*self);
        let (ty, (one, _), how) =
            (cuda_type(a.kind), a.kind.one_and_zero(), CUSPARSE_SPSV_ALG_DEFAULT);
        let (b, x) = (describe_vector(session, a.m, b, ty)?, describe_vector(session, a.m, x, ty)?);
        with_handle(session, |handle| {
            // SAFETY: the caller vouches for the arrays. The plan leads to the workspace.
            work.lend(|_| unsafe {
                call! { session, sparse.cusparseSpSV_solve(
                    handle, PLAIN, one, matrix.raw, b.raw, x.raw, ty, how, plan.raw,
                ) }
            })
        })
    }
}
