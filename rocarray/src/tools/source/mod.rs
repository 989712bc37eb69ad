//! Kernels written in HIP C++, compiled at run time or prebuilt. They run on AMD and on NVIDIA.
//!
//! ```
//! use rocarray::prelude::*;
//! use rocarray::source::{Faults, Program};
//!
//! const TEXT: &str = r#"
//!     #include "rocarray.h"
//!     template <class T> __global__ void scale(rocarray::Faults faults, T* x, T by, int len) {
//!         int i = blockIdx.x * blockDim.x + threadIdx.x;
//!         ROC_ASSERT(faults, i < len);
//!         x[i] *= by;
//!     }"#;
//!
//! if !Device::current()?.is_cpu() {
//!     let scale = Program::new("scale.hip", TEXT).kernel("scale<float>")?;
//!     let mut x = RocArray::from(&[1.0f32, 2.0]);
//!     let call = scale.call().arg(Faults).arg(&mut x).arg(3.0f32).arg(2i32);
//!     // SAFETY: the arguments have the kernel's types, and it stays inside `x`.
//!     unsafe { call.launch(Grid::groups(1).of(2)) }?;
//!     assert_eq!(x.to_vec()?, [3.0, 6.0]);
//! }
//! # Ok::<(), rocarray::Error>(())
//! ```

mod argument;
mod assertions;
mod call;
mod faults;
mod helpers;
mod image;
mod instance;
mod module;
mod program;

pub use argument::IntoArgument;
pub use call::Call;
pub use faults::Faults;
pub(crate) use module::gpu_target;
pub use module::{Kernel, Module};
pub use program::Program;
