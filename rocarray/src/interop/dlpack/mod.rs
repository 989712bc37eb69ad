//! DLPack tensors in both directions, with no copy.
//!
//! The C protocol names no streams, and a deleter may be called with the consumer's kernels still
//! queued. So memory changes hands only on an idle device.

mod export;
mod import;

use dlpark::ffi::{DLDataType, DLDataTypeCode, DLDevice, DLDeviceType};

use super::number::Number;
use crate::base::element::Scalar;
use crate::{Backend, Device};
pub use import::ForeignArray;

const FORMAT: &str = "DLPack";

fn data_type(number: Number) -> DLDataType {
    let code = match number.part {
        Scalar::Bool => DLDataTypeCode::BOOL,
        Scalar::Bf16 => DLDataTypeCode::BFLOAT,
        _ if number.complex => DLDataTypeCode::COMPLEX,
        part if part.is_float() => DLDataTypeCode::FLOAT,
        part if part.is_signed() => DLDataTypeCode::INT,
        _ => DLDataTypeCode::UINT,
    };
    DLDataType::scalar(code, 8 * number.size() as u8)
}

fn device_of(device: &Device) -> DLDevice {
    let device_type = match device.backend() {
        Backend::Hip => DLDeviceType::ROCM,
        Backend::Cuda => DLDeviceType::CUDA,
        Backend::Cpu => DLDeviceType::CPU,
    };
    DLDevice { device_type, device_id: device.ordinal() as i32 }
}
