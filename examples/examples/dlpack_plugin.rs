//! A shared library that trades tensors with PyTorch, CuPy or NumPy through DLPack.
//!
//! ```text
//! cargo build --release --example dlpack_plugin --features dlpack
//! python3 examples/dlpack.py target/release/examples/libdlpack_plugin.so
//! ```
//!
//! Each function takes over the tensor that it is given. On an error it prints it and gives null.

use rocarray::interop::ForeignArray;
use rocarray::interop::dlpark::ffi::{DLDataType, DLManagedTensorVersioned};
use rocarray::interop::dlpark::versioned::Dlpack;
use rocarray::prelude::*;

type Tensor = *mut DLManagedTensorVersioned;
type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn answer(body: impl FnOnce() -> Result<Dlpack>) -> Tensor {
    body().map(Dlpack::into_raw).unwrap_or_else(|error| {
        eprintln!("{error}");
        std::ptr::null_mut()
    })
}

/// Doubles a tensor of `f32` where it lies, and gives it back: the same memory if that is
/// row-major and aligned.
///
/// # Safety
/// `tensor` must be a valid DLPack tensor that nothing else uses meanwhile.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn double_in_place(tensor: Tensor) -> Tensor {
    answer(|| {
        // SAFETY: the caller vouches for the tensor.
        let mut x = unsafe { ForeignArray::<f32>::from_dlpack(Dlpack::from_raw(tensor)?) }?;
        x.view_mut()?.update(|x| x * 2.0)?;
        Ok(x.into_array()?.into_dlpack()?)
    })
}

/// A new tensor, from rocarray's pool, that holds the transpose of one of a common type.
///
/// # Safety
/// `tensor` must be a valid DLPack tensor that nothing writes meanwhile.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn transposed(tensor: Tensor) -> Tensor {
    answer(|| {
        // SAFETY: the caller vouches for the tensor.
        let tensor = unsafe { Dlpack::from_raw(tensor) }?;
        let copy = match tensor.validate()?.dtype() {
            DLDataType::BOOL => transpose::<bool>,
            DLDataType::U8 => transpose::<u8>,
            DLDataType::I32 => transpose::<i32>,
            DLDataType::I64 => transpose::<i64>,
            DLDataType::F16 => transpose::<f16>,
            DLDataType::BF16 => transpose::<bf16>,
            DLDataType::F64 => transpose::<f64>,
            DLDataType::C64 => transpose::<Complex<f32>>,
            DLDataType::C128 => transpose::<Complex<f64>>,
            _ => transpose::<f32>,
        };
        // SAFETY: as above.
        unsafe { copy(tensor) }
    })
}

unsafe fn transpose<T: Element>(tensor: Dlpack) -> Result<Dlpack> {
    // SAFETY: the caller vouches for the tensor, which is only read.
    let x = unsafe { ForeignArray::<T>::from_dlpack(tensor) }?;
    Ok(x.view().t().to_owned()?.into_dlpack()?)
}
