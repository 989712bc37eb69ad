//! rocSPARSE's products of a general matrix with indices from 0.

use std::ffi::{c_int, c_void};
use std::sync::{Arc, Mutex};

use hip_sys::hip::hipStream_t;
use hip_sys::math::rocsparse::*;

use super::{C, Matrix, Type};
use crate::handles::Handles;
use crate::status::{Result, give, require};
use crate::stream::Stream;
use crate::{device, fatal, lock};

static HANDLES: Handles<Mutex<Option<Arc<Stream>>>> = Handles::new("rocSPARSE handle");
static DESCRIPTIONS: Handles<()> = Handles::new("rocSPARSE description");

export! { Rocsparse;
    fn rocsparse_create_handle(handle: *mut rocsparse_handle) {
        give(handle, HANDLES.insert(Mutex::new(None)))
    }

    fn rocsparse_set_stream(handle: rocsparse_handle, stream: hipStream_t) {
        *lock(&*HANDLES.get(handle)?) = Some(Stream::get(stream)?);
        Ok(())
    }

    fn rocsparse_create_mat_descr(description: *mut rocsparse_mat_descr) {
        give(description, DESCRIPTIONS.insert(()))
    }

    fn rocsparse_destroy_mat_descr(description: rocsparse_mat_descr) {
        DESCRIPTIONS.remove(description).map(drop)
    }
}

/// Queues `c = alpha a bᵀ + beta c`.
fn multiply(
    handle: rocsparse_handle,
    description: rocsparse_mat_descr,
    (values, offsets, columns, entries): (*const c_void, *const c_int, *const c_int, c_int),
    factors: [C; 2],
    dense: Option<(Matrix, Matrix)>,
) -> Result {
    DESCRIPTIONS.get(description)?;
    let stream =
        lock(&*HANDLES.get(handle)?).clone().filter(|stream| stream.device == device::current());
    let stream = stream.unwrap_or_else(|| fatal("rocSPARSE has no stream of the current device"));
    let (b, c) = dense.ok_or(rocsparse_status_invalid_size)?;
    let offsets = Matrix::vector(Type::I32, offsets.cast(), c.rows + 1);
    let columns = Matrix::vector(Type::I32, columns.cast(), entries as usize);
    let values = Matrix::vector(c.ty, values, entries as usize);
    // With no entries, ROCm 5 returns at once and leaves `c` as it was.
    if entries > 0 {
        let index = |list: Matrix, at| list.get(at, 0).re as usize;
        let term = move |entry, j| values.get(entry, 0) * b.get(j, index(columns, entry));
        let row = move |i| index(offsets, i)..index(offsets, i + 1);
        stream
            .submit(move || c.accumulate(factors, |i, j| row(i).map(|entry| term(entry, j)).sum()));
    }
    Ok(())
}

export_families! { RocsparseFamilies;
    fn csrmv[rocsparse_scsrmv, rocsparse_dcsrmv, rocsparse_ccsrmv, rocsparse_zcsrmv](
        handle: rocsparse_handle, op: c_int, m: c_int, n: c_int, entries: c_int,
        alpha: *const c_void, description: rocsparse_mat_descr,
        values: *const c_void, offsets: *const c_int, columns: *const c_int,
        info: rocsparse_mat_info, x: *const c_void, beta: *const c_void, y: *mut c_void,
    ) ty {
        require(op == rocsparse_operation_none && info.is_null(), rocsparse_status_not_implemented)?;
        let dense = Matrix::new(ty, x, 1, n, 1).zip(Matrix::new(ty, y, m, 1, m));
        multiply(handle, description, (values, offsets, columns, entries), [ty.read(alpha), ty.read(beta)], dense)
    }

    fn csrmm[rocsparse_scsrmm, rocsparse_dcsrmm, rocsparse_ccsrmm, rocsparse_zcsrmm](
        handle: rocsparse_handle, op_a: c_int, op_b: c_int, m: c_int, n: c_int, k: c_int,
        entries: c_int, alpha: *const c_void, description: rocsparse_mat_descr,
        values: *const c_void, offsets: *const c_int, columns: *const c_int,
        b: *const c_void, ldb: c_int, beta: *const c_void, c: *mut c_void, ldc: c_int,
    ) ty {
        let known = (op_a, op_b) == (rocsparse_operation_none, rocsparse_operation_transpose);
        require(known, rocsparse_status_not_implemented)?;
        let dense = Matrix::new(ty, b, n, k, ldb).zip(Matrix::new(ty, c, m, n, ldc));
        multiply(handle, description, (values, offsets, columns, entries), [ty.read(alpha), ty.read(beta)], dense)
    }
}
