//! The kernels that rocarray runs on a module's own memory.

use std::collections::HashMap;
use std::panic::Location;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;

use crate::runtime::{Arguments, Buffer, Geometry, Kernel, KernelInfo, LoadedCode, Work, profile};
use crate::toolchain::compile::{self, Source};
use crate::{Device, Result};

const COPY_ENTRY: &str = "copy_variable";
const COPY: &str = "
ROC_KERNEL(256) copy_variable(u8* to, const u8* from, u64 bytes) {
    u64 step = u64(roc::group_count<0>()) * 256;
    for (u64 i = u64(roc::group_id<0>()) * 256 + roc::local_id<0>(); i < bytes; i += step) to[i] = from ? from[i] : 0;
}
";

/// The helpers' code on one device.
#[derive(Clone)]
pub(super) struct Helpers {
    pub code: LoadedCode,
    copy: Arc<Kernel>,
}

impl Helpers {
    /// Compiles and loads them, once for each device.
    pub fn on(device: &Device) -> Result<Self> {
        static LOADED: LazyLock<Mutex<HashMap<usize, Helpers>>> = LazyLock::new(Mutex::default);
        if let Some(helpers) = LOADED.lock().get(&device.index()) {
            return Ok(helpers.clone());
        }
        let _compiling = profile::compiling();
        let text = crate::codegen::prelude::source(&[COPY, super::assertions::COLLECTOR].concat());
        let source = Source { text, entry: COPY_ENTRY.into(), contract: false, fast_math: false };
        let code = compile::compile(&source, super::gpu_target(device)?)?;
        // SAFETY: the code comes from the vendor's compiler, through a checksummed cache.
        let code = unsafe { device.load_code(code) }?;
        let info = KernelInfo { name: COPY_ENTRY.into(), reports: Vec::new() };
        let copy = code.kernel(COPY_ENTRY, info)?;
        Ok(LOADED.lock().entry(device.index()).or_insert(Self { code, copy }).clone())
    }

    /// Fills `to` from `from`, or with zeros. Unlike HIP's copies, this reaches a variable that the
    /// driver does not offer: HIP would take its address for one on the host.
    ///
    /// # Safety
    /// `from` must be as long as `to`, which the caller must hold exclusively.
    pub unsafe fn copy(&self, to: &Buffer, from: Option<&Buffer>) -> Result<()> {
        let bytes = to.len() as u64;
        let groups = bytes.div_ceil(256).min(4096);
        let work = Work {
            stream: None,
            reads: from.as_slice(),
            writes: &[to],
            parts: &[],
            location: Location::caller(),
            geometry: Geometry::Items([bytes, 1, 1]),
            longest: bytes,
            refill: None,
        };
        let mut words = [to.address(), from.map_or(0, Buffer::address), bytes];
        let arguments = Arguments { words: &mut words, offsets: &[0, 8, 16], header_at: None };
        // SAFETY: these are the kernel's parameters, and it stays inside both buffers.
        unsafe { self.copy.launch_with(&work, [groups as u32, 1, 1], [256, 1, 1], 0, arguments) }
    }
}
