//! rocSPARSE's products of a general matrix with indices from 0.

use std::ffi::{c_int, c_void};
use std::sync::Mutex;

use hip_sys::hip::hipStream_t;
use hip_sys::math::rocsparse::*;

use crate::handles::Handles;
use crate::hip::{self, Stream};
use crate::lock;
use crate::matrix::{Matrix, Type, times};
use crate::status::{give, refusal, require};

struct Handle {
    device: c_int,
    /// The stream's address, or 0.
    stream: usize,
}

static HANDLES: Handles<Mutex<Handle>> = Handles::new("rocSPARSE handle");
static DESCRIPTIONS: Handles<()> = Handles::new("rocSPARSE description");

export! { Rocsparse;
    fn rocsparse_create_handle(handle: *mut rocsparse_handle) {
        give(handle, HANDLES.insert(Mutex::new(Handle { device: hip::current_device()?, stream: 0 })))
    }

    fn rocsparse_set_stream(handle: rocsparse_handle, stream: hipStream_t) {
        lock(&*HANDLES.get(handle)?).stream = stream.expose_provenance();
        Ok(())
    }

    fn rocsparse_create_mat_descr(description: *mut rocsparse_mat_descr) {
        give(description, DESCRIPTIONS.insert(()))
    }

    fn rocsparse_destroy_mat_descr(description: rocsparse_mat_descr) {
        DESCRIPTIONS.remove(description).map(drop)
    }
}

export_families! { RocsparseFamilies;
    fn csrmv[rocsparse_scsrmv, rocsparse_dcsrmv, rocsparse_ccsrmv, rocsparse_zcsrmv](
        handle: rocsparse_handle, op: c_int, m: c_int, n: c_int, entries: c_int,
        alpha: *const c_void, description: rocsparse_mat_descr,
        values: *const c_void, offsets: *const c_int, columns: *const c_int,
        info: rocsparse_mat_info, x: *const c_void, beta: *const c_void, y: *mut c_void,
    ) ty {
        require(op == rocsparse_operation_none && info.is_null(), rocsparse_status_not_implemented)?;
        DESCRIPTIONS.get(description)?;
        let Handle { device, stream } = *lock(&*HANDLES.get(handle)?);
        let stream = Stream::for_work(stream, device)?;
        let (x, y) = (Matrix::new(ty, x, n, 1, n)?, Matrix::new(ty, y, m, 1, m)?);
        // With no entries, ROCm 5 returns at once and leaves `y` as it was.
        if entries == 0 {
            return Ok(());
        }
        let load = |ty, start, len: c_int| Matrix::vector(ty, start, len as usize)?.load_flat(stream);
        let (offsets, columns) = (load(Type::I32, offsets.cast(), m + 1)?, load(Type::I32, columns.cast(), entries)?);
        let (values, x) = (load(ty, values, entries)?, x.load_flat(stream)?);
        y.accumulate(stream, [ty.read(alpha), ty.read(beta)], |_, i, _| {
            let row = offsets[i].re as usize..offsets[i + 1].re as usize;
            row.map(|entry| times(values[entry], x[columns[entry].re as usize])).sum()
        })
    }

    fn csrmm[rocsparse_scsrmm, rocsparse_dcsrmm, rocsparse_ccsrmm, rocsparse_zcsrmm](
        _handle: rocsparse_handle, _op_a: c_int, _op_b: c_int, _m: c_int, _n: c_int, _k: c_int,
        _entries: c_int, _alpha: *const c_void, _description: rocsparse_mat_descr,
        _values: *const c_void, _offsets: *const c_int, _columns: *const c_int,
        _b: *const c_void, _ldb: c_int, _beta: *const c_void, _c: *mut c_void, _ldc: c_int,
    ) _ty {
        Err(refusal("an infinity in row 0 of the dense side makes every row NaN"))
    }
}
