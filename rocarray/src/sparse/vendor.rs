//! rocSPARSE and cuSPARSE.

use std::ffi::{c_int, c_void};
use std::ptr::{null_mut, with_exposed_provenance_mut};
use std::sync::LazyLock;

use hip_sys::math::cusparse::*;
use hip_sys::math::rocsparse::{self, *};

use super::CsrMatrix;
use crate::linalg::{Field, Kind, cuda_type};
use crate::session::{Finally, Handles, Names, Session, checked, opened};
use crate::toolchain::libraries::math;
use crate::{ArrayView, ArrayViewMut, AsArray, Backend, Result, RocArray};

/// `y = a x`, where `a` is `m`×`k` and `x` is `k`×`n`. `x` and `y` are dense and row-major.
struct Product {
    kind: Kind,
    m: c_int,
    n: c_int,
    k: c_int,
    entries: c_int,
    offsets: *mut c_int,
    columns: *mut c_int,
    values: *mut c_void,
    x: *mut c_void,
    y: *mut c_void,
}

/// `y = a x` for matrices of the right shapes that are not empty, and whose lengths fit a `c_int`.
/// On AMD, `x` must have one column.
#[track_caller]
pub(super) fn multiply<T: Field>(
    a: &CsrMatrix<T>,
    x: ArrayView<'_, T>,
    mut y: ArrayViewMut<'_, T>,
) -> Result<()> {
    let ([m, k], n, amd) = (a.shape, x.shape()[1], a.device().backend() == Backend::Hip);
    let copy = if x.is_contiguous() { None } else { Some(x.to_owned()?) };
    let x = copy.as_ref().map_or(x, RocArray::view);
    let run = |y: &mut ArrayViewMut<'_, T>| {
        let [m, n, k, entries] = [m, n, k, a.nnz()].map(|len| len as c_int);
        let (indices, numbers) =
            ([a.offsets.raw(), a.columns.raw()], [a.values.raw(), x.raw(), y.raw()]);
        let reads = [indices[0].buffer, indices[1].buffer, numbers[0].buffer, x.buffer];
        let indices = indices.map(|array| array.address(size_of::<u32>()) as usize);
        let numbers = numbers.map(|array| array.address(size_of::<T>()) as usize);
        let queue = if amd { by_rocsparse } else { by_cusparse };
        let body = move |session: &Session<'_>| {
            let [offsets, columns] = indices.map(with_exposed_provenance_mut);
            let [values, x, y] = numbers.map(with_exposed_provenance_mut);
            let kind = T::KIND;
            let product = Product { kind, m, n, k, entries, offsets, columns, values, x, y };
            // SAFETY: the call covers the arrays, the dense ones are contiguous, and `a` is valid.
            unsafe { queue(session, &product) }
        };
        // SAFETY: both libraries work inside `with_workspace`, on these arrays, and `a` never changes.
        unsafe { Session::run_or_record("sparse matmul", &reads, y.buffer, body) }
    };
    // cuSPARSE 12 stores 16 bytes at a time, and faults on a result that is not aligned to that.
    if y.is_contiguous() && (amd || y.view().raw().address(size_of::<T>()).is_multiple_of(16)) {
        return run(&mut y);
    }
    // SAFETY: the product writes every element, and the array is dropped unread after an error.
    let mut dense = unsafe { RocArray::uninit_on(a.device(), y.shape()) }?;
    run(&mut dense.view_mut())?;
    y.assign(&dense)
}

/// # Safety
/// The session must cover the product's arrays, which must be as it describes them, with `n` = 1.
unsafe fn by_rocsparse(session: &Session<'_>, product: &Product) -> Result<()> {
    // SAFETY: the tables are tested against rocSPARSE's header.
    static TABLES: LazyLock<Result<(Rocsparse, RocsparseFamilies)>> = LazyLock::new(|| unsafe {
        math::amd("rocSPARSE", |file| Ok((Rocsparse::load(file)?, RocsparseFamilies::load(file)?)))
    });
    static HANDLES: Handles = Handles::new();
    let ((sparse, families), names) = (opened(&TABLES)?, Names::Listed(rocsparse::CONSTANTS));
    let Product { kind, m, k, entries, offsets, columns, values, x, y, .. } = *product;
    let (precision, (one, zero), plain) =
        (kind.precision(), kind.one_and_zero(), rocsparse_operation_none);
    // SAFETY: the session's device is current, and its stream is never destroyed.
    let create = |handle: &mut _| unsafe {
        checked!(session, names, sparse.rocsparse_create_handle(handle))?;
        checked!(session, names, sparse.rocsparse_set_stream(*handle, session.stream))
    };
    // SAFETY: the caller vouches for the arrays. The description is read before each call returns.
    HANDLES.with(session, create, |handle| unsafe {
        let mut general = null_mut();
        checked!(session, names, sparse.rocsparse_create_mat_descr(&mut general))?;
        let _destroy = Finally(|| _ = (sparse.rocsparse_destroy_mat_descr)(general));
        let (csrmv, analysis) = (families.csrmv[precision], null_mut());
        session.with_workspace(0, &mut |_| {
            let status = csrmv(
                handle, plain, m, k, entries, one, general, values, offsets, columns, analysis, x,
                zero, y,
            );
            session.check("csrmv", status, names)
        })
    })
}

/// # Safety
/// The session must cover the product's arrays, which must be as it describes them.
unsafe fn by_cusparse(session: &Session<'_>, product: &Product) -> Result<()> {
    // SAFETY: the table is tested against cuSPARSE's header.
    static TABLE: LazyLock<Result<Cusparse>> =
        LazyLock::new(|| unsafe { math::nvidia("cuSPARSE", 12, Cusparse::load) });
    static HANDLES: Handles = Handles::new();
    let sparse = opened(&TABLE)?;
    let Product { kind, offsets, columns, values, x, y, .. } = *product;
    let [m, n, k, entries] = [product.m, product.n, product.k, product.entries].map(i64::from);
    let (ty, (one, zero), plain) =
        (cuda_type(kind), kind.one_and_zero(), CUSPARSE_OPERATION_NON_TRANSPOSE);
    macro_rules! call {
        ($name:ident($($arg:expr),*)) => {
            checked!(session, Names::Function(sparse.cusparseGetErrorName), sparse.$name($($arg),*))
        };
    }
    // Makes a description that lasts to the end of the block.
    macro_rules! describe {
        ($it:ident = $create:ident($($arg:expr),*), $destroy:ident) => {
            let mut $it = null_mut();
            call!($create(&mut $it, $($arg),*))?;
            let _destroy = Finally(|| _ = (sparse.$destroy)($it));
        };
    }
    // SAFETY: the session's device is current, and its stream is never destroyed.
    let create = |handle: &mut _| unsafe {
        call!(cusparseCreate(handle))?;
        call!(cusparseSetStream(*handle, session.stream))
    };
    // SAFETY: the caller vouches for the arrays, and the workspace outlasts the queued work. The
    // descriptions are read before each call returns.
    HANDLES.with(session, create, |handle| unsafe {
        let (index, base, mut bytes) = (CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, 0);
        let (offsets, columns) = (offsets.cast(), columns.cast());
        describe!(
            a = cusparseCreateCsr(m, k, entries, offsets, columns, values, index, index, base, ty),
            cusparseDestroySpMat
        );
        if n == 1 {
            describe!(from = cusparseCreateDnVec(k, x, ty), cusparseDestroyDnVec);
            describe!(to = cusparseCreateDnVec(m, y, ty), cusparseDestroyDnVec);
            let how = CUSPARSE_SPMV_ALG_DEFAULT;
            call!(cusparseSpMV_bufferSize(
                handle, plain, one, a, from, zero, to, ty, how, &mut bytes
            ))?;
            return session.with_workspace(bytes, &mut |work| {
                call!(cusparseSpMV(handle, plain, one, a, from, zero, to, ty, how, work))
            });
        }
        describe!(
            from = cusparseCreateDnMat(k, n, n, x, ty, CUSPARSE_ORDER_ROW),
            cusparseDestroyDnMat
        );
        describe!(
            to = cusparseCreateDnMat(m, n, n, y, ty, CUSPARSE_ORDER_ROW),
            cusparseDestroyDnMat
        );
        let how = CUSPARSE_SPMM_ALG_DEFAULT;
        call!(cusparseSpMM_bufferSize(
            handle, plain, plain, one, a, from, zero, to, ty, how, &mut bytes
        ))?;
        session.with_workspace(bytes, &mut |work| {
            call!(cusparseSpMM(handle, plain, plain, one, a, from, zero, to, ty, how, work))
        })
    })
}
