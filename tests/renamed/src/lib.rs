//! A library that knows rocarray as `gpu`, and re-exports it to its own users.

pub use gpu::{self as runtime, prelude};

/// A value for kernels.
#[derive(Clone, Copy, gpu::DeviceStruct)]
pub struct Gain(pub u32);

#[gpu::roc_device]
impl Gain {
    /// Amplifies `x`.
    pub fn apply(self, x: u32) -> u32 {
        self.0.saturating_mul(x)
    }
}

/// Writes a kernel for a user who has imported nothing.
#[macro_export]
macro_rules! constant_kernel {
    ($name:ident, $value:expr) => {
        #[$crate::runtime::roc_kernel]
        fn $name(y: &mut [u32]) {
            y[$crate::prelude::global_id().x] = $value;
        }
    };
}
