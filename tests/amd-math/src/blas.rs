//! rocBLAS: handles, workspaces, products and triangular solves.

use std::ffi::{c_char, c_int, c_void};
use std::sync::Mutex;

use hip_sys::hip::hipStream_t;
use hip_sys::math::rocblas::*;

use crate::handles::Handles;
use crate::hip::{self, Stream};
use crate::matrix::{INVALID_SIZE, Matrix, Type, Workspace, times};
use crate::status::{INTERNAL_ERROR, Result, give, refusal, refuse_if, require};
use crate::{C, Columns, lock};

pub const NOT_IMPLEMENTED: c_int = 2;
const MEMORY_ERROR: c_int = 5;
const SIZE_QUERY_MISMATCH: c_int = 8;
const INVALID_VALUE: c_int = 11;

/// What a product takes of its workspace.
const SPLIT_K_BYTES: usize = 4096;
const STALE_WORKSPACE: &str = "the handle still has the workspace of an earlier call";

static HANDLES: Handles<Mutex<Handle>> = Handles::new("rocBLAS handle");

#[derive(Default)]
struct Handle {
    device: c_int,
    /// The stream's address, or 0.
    stream: usize,
    /// During a size query, the most bytes that a call has asked for.
    query: Option<usize>,
    workspace: Option<Workspace>,
}

/// Starts a routine that needs a workspace of `bytes`, and gives its stream. During a size query it
/// only notes those bytes, and ends the routine with the query's status.
pub fn begin(handle: rocblas_handle, bytes: usize) -> Result<Stream> {
    let handle = HANDLES.get(handle)?;
    let mut handle = lock(&handle);
    if let Some(most) = &mut handle.query {
        let grew = bytes > std::mem::replace(most, bytes.max(*most));
        let status =
            if grew { rocblas_status_size_increased } else { rocblas_status_size_unchanged };
        return Err(status.into());
    }
    let stream = Stream::for_work(handle.stream, handle.device)?;
    let lent = handle.workspace.ok_or_else(|| refusal("it was lent no workspace"))?;
    require(lent.bytes >= bytes, MEMORY_ERROR)?;
    lent.spoil(stream, bytes).map(|()| stream)
}

/// An operation on a matrix: none, the transpose or the conjugate transpose.
#[derive(Clone, Copy)]
struct Operation(c_int);

impl Operation {
    /// The matrix in memory that has `rows` and `columns` after the operation.
    fn operand(
        self,
        ty: Type,
        start: *const c_void,
        [rows, columns]: [c_int; 2],
        ld: c_int,
    ) -> Result<Matrix> {
        match self.0 {
            rocblas_operation_none => Matrix::new(ty, start, rows, columns, ld),
            rocblas_operation_transpose | rocblas_operation_conjugate_transpose => {
                Matrix::new(ty, start, columns, rows, ld)
            }
            _ => Err(INVALID_VALUE.into()),
        }
    }

    /// Element `[i, j]` after the operation.
    fn get(self, matrix: &Columns, i: usize, j: usize) -> C {
        match self.0 {
            rocblas_operation_none => matrix[j][i],
            rocblas_operation_transpose => matrix[i][j],
            _ => matrix[i][j].conj(),
        }
    }
}

fn data_type(code: c_int) -> Result<Type> {
    Ok(match code {
        rocblas_datatype_f16_r => Type::F16,
        rocblas_datatype_bf16_r => Type::Bf16,
        rocblas_datatype_f32_r => Type::F32,
        rocblas_datatype_f64_r => Type::F64,
        rocblas_datatype_f32_c => Type::C32,
        rocblas_datatype_f64_c => Type::C64,
        _ => return Err(NOT_IMPLEMENTED.into()),
    })
}

export! { Rocblas;
    fn rocblas_create_handle(handle: *mut rocblas_handle) {
        let new = Handle { device: hip::current_device()?, ..Handle::default() };
        give(handle, HANDLES.insert(Mutex::new(new)))
    }

    fn rocblas_set_stream(handle: rocblas_handle, stream: hipStream_t) {
        lock(&*HANDLES.get(handle)?).stream = stream.expose_provenance();
        Ok(())
    }

    fn rocblas_set_atomics_mode(handle: rocblas_handle, _mode: c_int) {
        HANDLES.get(handle).map(drop)
    }

    fn rocblas_set_workspace(handle: rocblas_handle, start: *mut c_void, bytes: usize) {
        let lent = (bytes > 0 && !start.is_null()).then(|| Workspace::new(start, bytes)).transpose()?;
        let earlier = std::mem::replace(&mut lock(&*HANDLES.get(handle)?).workspace, lent);
        refuse_if(lent.is_some() && earlier.is_some(), STALE_WORKSPACE)
    }

    fn rocblas_start_device_memory_size_query(handle: rocblas_handle) {
        let handle = HANDLES.get(handle)?;
        let mut handle = lock(&handle);
        refuse_if(handle.workspace.is_some(), STALE_WORKSPACE)?;
        require(handle.query.replace(0).is_none(), SIZE_QUERY_MISMATCH)
    }

    fn rocblas_stop_device_memory_size_query(handle: rocblas_handle, bytes: *mut usize) {
        let most = lock(&*HANDLES.get(handle)?).query.take();
        give(bytes, most.ok_or(SIZE_QUERY_MISMATCH)?)
    }

    fn rocblas_gemm_strided_batched_ex(
        handle: rocblas_handle, op_a: c_int, op_b: c_int, m: c_int, n: c_int, k: c_int,
        alpha: *const c_void,
        a: *const c_void, a_type: c_int, lda: c_int, a_stride: i64,
        b: *const c_void, b_type: c_int, ldb: c_int, b_stride: i64,
        beta: *const c_void,
        c: *const c_void, c_type: c_int, ldc: c_int, c_stride: i64,
        d: *mut c_void, d_type: c_int, ldd: c_int, d_stride: i64,
        batch: c_int, compute_type: c_int, _algorithm: c_int, _solution: i32, _flags: u32,
    ) {
        let (ty, wide) = (data_type(a_type)?, data_type(compute_type)?);
        let half = ty.size() == 2;
        require([b_type, c_type, d_type] == [a_type; 3] && wide == if half { Type::F32 } else { ty }, NOT_IMPLEMENTED)?;
        require((c, ldc, c_stride) == (d.cast_const(), ldd, d_stride), NOT_IMPLEMENTED)?;
        let querying = lock(&*HANDLES.get(handle)?).query.is_some();
        refuse_if(querying, "a workspace query runs the product where hipBLASLt serves it")?;
        let (op_a, op_b) = (Operation(op_a), Operation(op_b));
        let a = op_a.operand(ty, a, [m, k], lda)?.repeated(batch, a_stride)?;
        let b = op_b.operand(ty, b, [k, n], ldb)?.repeated(batch, b_stride)?;
        let c = Matrix::new(ty, c, m, n, ldc)?.repeated(batch, c_stride)?;
        let stream = begin(handle, SPLIT_K_BYTES)?;
        let (a, b) = (a.load_batch(stream)?, b.load_batch(stream)?);
        c.accumulate(stream, [wide.read(alpha), wide.read(beta)], |at, i, j| {
            (0..k as usize).map(|p| times(op_a.get(&a[at], i, p), op_b.get(&b[at], p, j))).sum()
        })
    }
}

#[unsafe(no_mangle)]
extern "C" fn rocblas_status_to_string(status: c_int) -> *const c_char {
    let name = match status {
        NOT_IMPLEMENTED => c"rocblas_status_not_implemented",
        INVALID_SIZE => c"rocblas_status_invalid_size",
        MEMORY_ERROR => c"rocblas_status_memory_error",
        INTERNAL_ERROR => c"rocblas_status_internal_error",
        INVALID_VALUE => c"rocblas_status_invalid_value",
        _ => c"<undefined rocblas_status value>",
    };
    name.as_ptr()
}

export_families! { RocblasFamilies;
    fn gemv[rocblas_sgemv, rocblas_dgemv, rocblas_cgemv, rocblas_zgemv](
        handle: rocblas_handle, op: c_int, m: c_int, n: c_int, alpha: *const c_void,
        a: *const c_void, lda: c_int, x: *const c_void, x_step: c_int,
        beta: *const c_void, y: *mut c_void, y_step: c_int,
    ) ty {
        let (len, k) = if op == rocblas_operation_none { (m, n) } else { (n, m) };
        let (op, x, y) = (Operation(op), Matrix::new(ty, x, 1, k, x_step)?, Matrix::new(ty, y, 1, len, y_step)?);
        let a = op.operand(ty, a, [len, k], lda)?;
        let stream = begin(handle, 4 * y.columns)?;
        let (a, x) = (a.load(stream)?, x.load_flat(stream)?);
        y.accumulate(stream, [ty.read(alpha), ty.read(beta)], |_, _, i| {
            x.iter().enumerate().map(|(p, &x)| times(op.get(&a, i, p), x)).sum()
        })
    }

    fn trsm[rocblas_strsm, rocblas_dtrsm, rocblas_ctrsm, rocblas_ztrsm](
        handle: rocblas_handle, side: c_int, fill: c_int, op: c_int, diagonal: c_int,
        m: c_int, n: c_int, alpha: *const c_void,
        a: *const c_void, lda: c_int, b: *mut c_void, ldb: c_int,
    ) ty {
        require(side == rocblas_side_left, NOT_IMPLEMENTED)?;
        let forwards = (fill == rocblas_fill_lower) == (op == rocblas_operation_none);
        let (op, alpha) = (Operation(op), ty.read(alpha));
        let (a, b) = (op.operand(ty, a, [m, m], lda)?, Matrix::new(ty, b, m, n, ldb)?);
        let mut order: Vec<_> = (0..b.rows).collect();
        if !forwards {
            order.reverse();
        }
        let stream = begin(handle, 4 * b.rows * b.columns)?;
        let (a, mut columns) = (a.load(stream)?, b.load(stream)?);
        for x in &mut columns {
            for (done, &i) in order.iter().enumerate() {
                let rest = alpha * x[i] - order[..done].iter().map(|&j| op.get(&a, i, j) * x[j]).sum::<C>();
                x[i] = if diagonal == rocblas_diagonal_unit { rest } else { rest / op.get(&a, i, i) };
            }
        }
        b.store(stream, &columns)
    }
}
