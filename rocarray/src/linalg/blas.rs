//! rocBLAS and cuBLAS. Everything here is column-major.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::LazyLock;

use hip_sys::math::{Precision, cublas::*, rocblas::*};
use parking_lot::Mutex;

use super::Kind;
use crate::runtime::profile;
use crate::session::{Finally, Handles, Names, Session, checked, opened};
use crate::toolchain::libraries::math;
use crate::{Backend, Device, Result};

/// The tables of the BLAS that serves a GPU.
#[derive(Clone, Copy)]
pub(super) enum Blas {
    Amd(&'static (Rocblas, RocblasFamilies)),
    Nvidia(&'static (Cublas, CublasFamilies)),
}

/// A batch of matrices in device memory.
#[derive(Clone, Copy)]
pub(super) struct Matrices {
    pub start: *mut c_void,
    /// Whether the memory holds the transposes.
    pub transposed: bool,
    /// The distance between the columns in memory, in elements.
    pub ld: c_int,
    /// The distance between the matrices, in elements.
    pub stride: i64,
}

/// `c = a b` for `batch` pairs of an `m`×`k` and a `k`×`n` matrix. `c` is not transposed.
pub(super) struct Product {
    pub kind: Kind,
    pub batch: c_int,
    pub m: c_int,
    pub n: c_int,
    pub k: c_int,
    pub a: Matrices,
    pub b: Matrices,
    pub c: Matrices,
    /// The memory that the operands and the result take.
    pub bytes: usize,
}

/// `y = a x`, where `rows` and `columns` describe the memory of `a`.
struct VectorProduct {
    rows: c_int,
    columns: c_int,
    a: Matrices,
    x: *mut c_void,
    x_step: c_int,
    y_step: c_int,
}

impl Product {
    /// The same work as one matrix times one vector, where BLAS has such a routine.
    fn as_vector(&self) -> Option<VectorProduct> {
        let Self { kind: Kind::Field(_), batch: 1, m, n, k, a, b, c, .. } = *self else {
            return None;
        };
        let flip = |x: Matrices| Matrices { transposed: !x.transposed, ..x };
        let (len, a, x, y_step) = match (m, n) {
            (_, 1) => (m, a, b, 1),
            (1, _) => (n, flip(b), flip(a), c.ld),
            _ => return None,
        };
        let (rows, columns) = if a.transposed { (k, len) } else { (len, k) };
        let x_step = if x.transposed { x.ld } else { 1 };
        Some(VectorProduct { rows, columns, a, x: x.start, x_step, y_step })
    }
}

impl Blas {
    /// Opens the library on first use, and checks that it can serve `device`.
    pub fn of(device: &Device) -> Result<Self> {
        // SAFETY: the tables are tested against rocBLAS's header.
        static AMD: LazyLock<Result<(Rocblas, RocblasFamilies)>> = LazyLock::new(|| unsafe {
            math::amd("rocBLAS", |file| Ok((Rocblas::load(file)?, RocblasFamilies::load(file)?)))
        });
        // SAFETY: the tables are tested against cuBLAS's header.
        static NVIDIA: LazyLock<Result<(Cublas, CublasFamilies)>> = LazyLock::new(|| unsafe {
            math::nvidia("cuBLAS", 12, |file| {
                Ok((Cublas::load(file)?, CublasFamilies::load(file)?))
            })
        });
        static SERVED: Mutex<BTreeMap<usize, Result<()>>> = Mutex::new(BTreeMap::new());

        let Some(target) = device.target().filter(|_| device.backend() == Backend::Hip) else {
            return opened(&NVIDIA).map(Self::Nvidia);
        };
        let tables = opened(&AMD)?;
        let check = || math::check_rocblas_kernels(tables.0.library().path(), target);
        SERVED
            .lock()
            .entry(device.index())
            .or_insert_with(check)
            .clone()
            .map(|()| Self::Amd(tables))
    }

    /// Queues a product.
    ///
    /// # Safety
    /// The session must cover the matrices, which must have the product's sizes and element type.
    #[rustfmt::skip]
    pub unsafe fn multiply(self, session: &Session<'_>, product: &Product) -> Result<()> {
        let Product { kind, batch, m, n, k, a, b, c, bytes } = *product;
        // Room for partial sums is of no use once it dwarfs the matrices.
        let fixed = fixed_workspace(session.device, m.max(n).max(k))
            .min(bytes.saturating_mul(2).next_multiple_of(1 << 20));
        let (precision, (one, zero), vector) =
            (kind.precision(), kind.one_and_zero(), product.as_vector());
        match self {
            Self::Amd((blas, families)) => {
                let op = |x: Matrices| {
                    if x.transposed { rocblas_operation_transpose } else { rocblas_operation_none }
                };
                let (ty, wide) = (rocblas_type(kind), rocblas_type(Kind::Field(precision)));
                let (name, workspace) = match vector {
                    Some(_) => ("gemv", Workspace::Queried),
                    None => ("rocblas_gemm_strided_batched_ex", Workspace::Fixed),
                };
                // SAFETY: the caller vouches for the matrices. With a factor of zero, `c` is not read.
                with_rocblas(blas, session, name, fixed, workspace, &|handle| unsafe {
                    let _queueing = profile::queueing();
                    match &vector {
                        Some(v) => (families.gemv[precision])(
                            handle, op(v.a), v.rows, v.columns, one, v.a.start, v.a.ld,
                            v.x, v.x_step, zero, c.start, v.y_step,
                        ),
                        None => (blas.rocblas_gemm_strided_batched_ex)(
                            handle, op(a), op(b), m, n, k, one,
                            a.start, ty, a.ld, a.stride, b.start, ty, b.ld, b.stride, zero,
                            c.start, ty, c.ld, c.stride, c.start, ty, c.ld, c.stride,
                            batch, wide, rocblas_gemm_algo_standard, 0, 0,
                        ),
                    }
                })
            }
            Self::Nvidia((blas, families)) => {
                let op = |x: Matrices| if x.transposed { CUBLAS_OP_T } else { CUBLAS_OP_N };
                let (ty, names) = (cuda_type(kind), Names::Function(blas.cublasGetStatusName));
                let wide = if kind.is_double() { CUBLAS_COMPUTE_64F } else { CUBLAS_COMPUTE_32F };
                // SAFETY: as above.
                with_cublas(blas, session, fixed, &|handle| unsafe {
                    let _queueing = profile::queueing();
                    match &vector {
                        Some(v) => checked!(session, names, families.gemv[precision](
                            handle, op(v.a), v.rows, v.columns, one, v.a.start, v.a.ld,
                            v.x, v.x_step, zero, c.start, v.y_step,
                        )),
                        None => checked!(session, names, blas.cublasGemmStridedBatchedEx(
                            handle, op(a), op(b), m, n, k, one,
                            a.start, ty, a.ld, a.stride, b.start, ty, b.ld, b.stride, zero,
                            c.start, ty, c.ld, c.stride, batch, wide, CUBLAS_GEMM_DEFAULT,
                        )),
                    }
                })
            }
        }
    }
}

/// How the size of a rocBLAS call's workspace is found.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Workspace {
    /// The fixed size alone. A matrix product must never be queried: where hipBLASLt serves it, the
    /// query runs the product, and elsewhere an answer of 0 rules out the split-K kernels.
    Fixed,
    /// What a size query asks for, and the fixed size for the products that the routine makes.
    Queried,
}

/// The workspace that a BLAS gets for products whose longest side is `side`. The sizes are the
/// vendors' own defaults, but small products do without, and spare a small pool.
pub(super) fn fixed_workspace(device: &Device, side: c_int) -> usize {
    let processor = device.target().map_or("", |target| target.architecture());
    match side {
        ..=256 => 1 << 20,
        _ if processor.starts_with("gfx94") || processor.starts_with("gfx95") => 128 << 20,
        _ => 32 << 20,
    }
}

/// Makes `call` with a workspace from the pool, whose fixed part has `fixed` bytes. A size
/// query makes the call once before that, when it touches no array.
pub(super) fn with_rocblas(
    blas: &Rocblas,
    session: &Session<'_>,
    name: &'static str,
    fixed: usize,
    workspace: Workspace,
    call: &dyn Fn(rocblas_handle) -> c_int,
) -> Result<()> {
    static HANDLES: Handles = Handles::new();
    let names = Names::Function(blas.rocblas_status_to_string);
    // SAFETY: the session's device is current, and its stream is never destroyed.
    let create = |handle: &mut _| unsafe {
        checked!(session, names, blas.rocblas_create_handle(handle))?;
        checked!(
            session,
            names,
            blas.rocblas_set_atomics_mode(*handle, rocblas_atomics_not_allowed)
        )?;
        checked!(session, names, blas.rocblas_set_stream(*handle, session.stream))
    };
    // SAFETY: this thread has the handle to itself, and the workspace outlasts the queued work.
    HANDLES.with(session, create, |handle| unsafe {
        let mut queried = 0;
        if workspace == Workspace::Queried {
            checked!(session, names, blas.rocblas_start_device_memory_size_query(handle))?;
            let asked = call(handle);
            checked!(
                session,
                names,
                blas.rocblas_stop_device_memory_size_query(handle, &mut queried)
            )?;
            if ![rocblas_status_size_increased, rocblas_status_size_unchanged].contains(&asked) {
                session.check(name, asked, names)?;
            }
        }
        let bytes = queried.saturating_add(fixed);
        session.with_workspace(bytes, &mut |work| {
            checked!(session, names, blas.rocblas_set_workspace(handle, work, bytes))?;
            // The handle must not keep the address of memory that goes back to the pool.
            let _clear = Finally(|| _ = (blas.rocblas_set_workspace)(handle, null_mut(), 0));
            session.check(name, call(handle), names)
        })
    })
}

/// Makes `call` with a workspace of `fixed` bytes from the pool.
pub(super) fn with_cublas(
    blas: &Cublas,
    session: &Session<'_>,
    fixed: usize,
    call: &dyn Fn(cublasHandle_t) -> Result<()>,
) -> Result<()> {
    static HANDLES: Handles = Handles::new();
    let names = Names::Function(blas.cublasGetStatusName);
    // SAFETY: the session's device is current, and its stream is never destroyed.
    let create = |handle: &mut _| unsafe {
        let mode = CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
        checked!(session, names, blas.cublasCreate_v2(handle))?;
        checked!(session, names, blas.cublasSetMathMode(*handle, mode))?;
        checked!(session, names, blas.cublasSetStream_v2(*handle, session.stream))
    };
    HANDLES.with(session, create, |handle| {
        session.with_workspace(fixed, &mut |work| {
            // SAFETY: this thread has the handle to itself, and the workspace outlasts the queued work.
            unsafe { checked!(session, names, blas.cublasSetWorkspace_v2(handle, work, fixed)) }?;
            call(handle)
        })
    })
}

fn rocblas_type(kind: Kind) -> c_int {
    match kind {
        Kind::F16 => rocblas_datatype_f16_r,
        Kind::Bf16 => rocblas_datatype_bf16_r,
        Kind::Field(Precision::Single) => rocblas_datatype_f32_r,
        Kind::Field(Precision::Double) => rocblas_datatype_f64_r,
        Kind::Field(Precision::ComplexSingle) => rocblas_datatype_f32_c,
        Kind::Field(Precision::ComplexDouble) => rocblas_datatype_f64_c,
    }
}

pub(crate) fn cuda_type(kind: Kind) -> c_int {
    match kind {
        Kind::F16 => CUDA_R_16F,
        Kind::Bf16 => CUDA_R_16BF,
        Kind::Field(Precision::Single) => CUDA_R_32F,
        Kind::Field(Precision::Double) => CUDA_R_64F,
        Kind::Field(Precision::ComplexSingle) => CUDA_C_32F,
        Kind::Field(Precision::ComplexDouble) => CUDA_C_64F,
    }
}
