//! Dense linear algebra: rocBLAS and rocSOLVER on AMD, cuBLAS and cuSOLVER on NVIDIA, faer on the CPU.
//!
//! [`RocArray::matmul`](crate::RocArray::matmul) and the other products are always there. The
//! solvers and factorisations need the cargo feature `linalg`.
//!
//! ```
//! # use rocarray::prelude::*;
//! let a = RocArray::from(&[1.0f32, 2.0, 3.0, 4.0]).reshape([2, 2])?;
//! assert_eq!(a.t().matmul(&a)?.to_vec()?, [10.0, 14.0, 14.0, 20.0]);
//! # Ok::<(), rocarray::Error>(())
//! ```

mod batch;
mod blas;
mod covariance;
mod einsum;
mod field;
mod matmul;
mod operand;
mod portable;
mod shapes;
mod skinny;
mod small;
#[cfg(feature = "linalg")]
mod solve;
mod tiled;
mod triangle;
mod vector_norm;
mod vectors;
mod wide;

pub(crate) use blas::cuda_type;
pub use covariance::{corrcoef, cov};
pub use einsum::{einsum, tensordot};
pub(crate) use field::Kind;
pub use field::{Field, MatmulElement, RealField};
pub(crate) use matmul::check_result;
pub use matmul::{matmul_into, matmul_portable};
pub use operand::ArrayLike;
pub(crate) use operand::Evaluated;
#[cfg(feature = "linalg")]
pub use solve::*;
pub use triangle::Triangle;
pub use vector_norm::{vector_norm, vector_norm_axis};
pub use vectors::{cross, matrix_transpose, outer, trace, vecdot};
pub use wide::{Factor, gemm, matmul_tf32, matmul_wide};
