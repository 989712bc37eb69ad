//! rocBLAS: handles, workspaces, products and triangular solves.

use std::ffi::{c_char, c_int, c_void};
use std::sync::{Arc, Mutex};

use hip_sys::hip::hipStream_t;
use hip_sys::math::rocblas::*;

use super::{C, Matrix, Type, workspace};
use crate::handles::Handles;
use crate::status::{Result, give, require};
use crate::stream::Stream;
use crate::{device, fatal, lock};

pub const NOT_IMPLEMENTED: c_int = 2;
pub const INVALID_SIZE: c_int = 4;
const MEMORY_ERROR: c_int = 5;
const SIZE_QUERY_MISMATCH: c_int = 8;

static HANDLES: Handles<Mutex<Handle>> = Handles::new("rocBLAS handle");

struct Handle {
    device: usize,
    stream: Option<Arc<Stream>>,
    /// During a size query, the most bytes that a call has asked for.
    query: Option<usize>,
    workspace: Option<Matrix>,
}

/// Queues `work`, which needs a workspace of `bytes`; or only notes those, during a size query.
pub fn queue(handle: rocblas_handle, bytes: usize, work: impl FnOnce() + Send + 'static) -> Result {
    let handle = HANDLES.get(handle)?;
    let mut handle = lock(&handle);
    if let Some(most) = &mut handle.query {
        let grew = bytes > std::mem::replace(most, bytes.max(*most));
        return Err(if grew {
            rocblas_status_size_increased
        } else {
            rocblas_status_size_unchanged
        });
    }
    let stream = handle
        .stream
        .as_ref()
        .filter(|stream| [handle.device, device::current()] == [stream.device; 2]);
    let stream = stream.unwrap_or_else(|| fatal("rocBLAS has no stream of the current device"));
    if bytes > 0 && handle.workspace.is_none() {
        fatal("rocBLAS would allocate its own workspace, outside the pool");
    }
    let workspace = handle.workspace.filter(|_| bytes > 0);
    require(workspace.is_none_or(|lent| 4 * lent.rows >= bytes), MEMORY_ERROR)?;
    stream.submit(move || {
        workspace.inspect(|lent| lent.spoil());
        work();
    });
    Ok(())
}

/// A matrix as an operation presents it.
#[derive(Clone, Copy)]
struct Operand(Matrix, c_int);

impl Operand {
    /// `rows` and `columns` are those after the operation.
    fn new(
        ty: Type,
        start: *const c_void,
        op: c_int,
        [rows, columns]: [c_int; 2],
        ld: c_int,
    ) -> Result<Self> {
        let (rows, columns) =
            if op == rocblas_operation_none { (rows, columns) } else { (columns, rows) };
        Ok(Self(Matrix::new(ty, start, rows, columns, ld).ok_or(INVALID_SIZE)?, op))
    }

    fn get(&self, i: usize, j: usize) -> C {
        match self.1 {
            rocblas_operation_none => self.0.get(i, j),
            rocblas_operation_transpose => self.0.get(j, i),
            rocblas_operation_conjugate_transpose => self.0.get(j, i).conj(),
            other => fatal(format!("{other} is no rocblas_operation")),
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
        _ => return Err(NOT_IMPLEMENTED),
    })
}

export! { Rocblas;
    fn rocblas_create_handle(handle: *mut rocblas_handle) {
        let new = Handle { device: device::current(), stream: None, query: None, workspace: None };
        give(handle, HANDLES.insert(Mutex::new(new)))
    }

    fn rocblas_set_stream(handle: rocblas_handle, stream: hipStream_t) {
        lock(&*HANDLES.get(handle)?).stream = Some(Stream::get(stream)?);
        Ok(())
    }

    fn rocblas_set_atomics_mode(handle: rocblas_handle, _mode: c_int) {
        HANDLES.get(handle).map(drop)
    }

    fn rocblas_set_workspace(handle: rocblas_handle, start: *mut c_void, bytes: usize) {
        lock(&*HANDLES.get(handle)?).workspace = (bytes > 0 && !start.is_null()).then(|| workspace(start, bytes));
        Ok(())
    }

    fn rocblas_start_device_memory_size_query(handle: rocblas_handle) {
        let running = lock(&*HANDLES.get(handle)?).query.replace(0);
        require(running.is_none(), SIZE_QUERY_MISMATCH)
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
        let factors = [alpha, beta].map(|factor| wide.read(factor));
        let member = |index: c_int| {
            let at = |start: *const c_void, stride| start.wrapping_byte_offset((i64::from(index) * stride) as isize * ty.size() as isize);
            let c = Matrix::new(ty, at(c, c_stride), m, n, ldc).ok_or(INVALID_SIZE)?;
            Ok((Operand::new(ty, at(a, a_stride), op_a, [m, k], lda)?, Operand::new(ty, at(b, b_stride), op_b, [k, n], ldb)?, c))
        };
        let members = (0..batch).map(member).collect::<Result<Vec<_>>>()?;
        queue(handle, if half { 4 * m as usize * n as usize } else { 0 }, move || {
            for (a, b, c) in members {
                c.accumulate(factors, |i, j| (0..k as usize).map(|p| a.get(i, p) * b.get(p, j)).sum());
            }
        })
    }
}

#[unsafe(no_mangle)]
extern "C" fn rocblas_status_to_string(status: c_int) -> *const c_char {
    let name = match status {
        NOT_IMPLEMENTED => c"rocblas_status_not_implemented",
        INVALID_SIZE => c"rocblas_status_invalid_size",
        MEMORY_ERROR => c"rocblas_status_memory_error",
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
        let (a, factors) = (Operand::new(ty, a, op, [len, k], lda)?, [alpha, beta].map(|factor| ty.read(factor)));
        let (x, y) = Matrix::new(ty, x, 1, k, x_step).zip(Matrix::new(ty, y, 1, len, y_step)).ok_or(INVALID_SIZE)?;
        queue(handle, 4 * y.columns, move || {
            y.accumulate(factors, |_, i| (0..x.columns).map(|p| a.get(i, p) * x.get(0, p)).sum());
        })
    }

    fn trsm[rocblas_strsm, rocblas_dtrsm, rocblas_ctrsm, rocblas_ztrsm](
        handle: rocblas_handle, side: c_int, fill: c_int, op: c_int, diagonal: c_int,
        m: c_int, n: c_int, alpha: *const c_void,
        a: *const c_void, lda: c_int, b: *mut c_void, ldb: c_int,
    ) ty {
        require(side == rocblas_side_left, NOT_IMPLEMENTED)?;
        let (a, alpha) = (Operand::new(ty, a, op, [m, m], lda)?, ty.read(alpha));
        let b = Matrix::new(ty, b, m, n, ldb).ok_or(INVALID_SIZE)?;
        let mut order: Vec<_> = (0..b.rows).collect();
        if (fill == rocblas_fill_lower) != (op == rocblas_operation_none) {
            order.reverse();
        }
        queue(handle, 4 * b.rows * b.columns, move || {
            let mut columns = b.load();
            for x in &mut columns {
                for (done, &i) in order.iter().enumerate() {
                    let rest = alpha * x[i] - order[..done].iter().map(|&j| a.get(i, j) * x[j]).sum::<C>();
                    x[i] = if diagonal == rocblas_diagonal_unit { rest } else { rest / a.get(i, i) };
                }
            }
            b.store(&columns);
        })
    }
}
