//! The limits on a GPU kernel's local memory, which holds the variables that registers do not.
//!
//! A driver reserves it when it launches the kernel. If that fails, CUDA gives a bare status, and
//! ROCm aborts the process.

use super::limits::check_limit;
use super::{Backend, Device};
use crate::{Error, Result};

const WHAT: &str = "local memory in bytes for each work-item";
const WHAT_FITS: &str = "local memory in bytes for each work-item, with the memory that is free,";

/// Local memory for each work-item that fits every device, and so needs no check.
const MODEST_BYTES: usize = 1 << 10;
/// Local memory for a whole launch that fits in what the pool leaves free.
const MODEST_TOTAL: usize = 8 << 20;
/// CUDA keeps part of a thread's 512 KiB for itself.
const CUDA_BYTES: usize = 511 << 10;
/// `MAX_WAVE_SCRATCH` in ROCr's `amd_gpu_agent.cpp`.
const HIP_WAVE_BYTES: usize = 8_387_584;
/// The shader engines of AMD's largest GPUs. HIP does not tell their number.
const HIP_ENGINES: usize = 32;

impl Device {
    /// Checks a launch of `kernel`, in groups of `group_size` work-items that have `bytes` each.
    #[inline]
    pub(super) fn check_local_memory(
        &self,
        kernel: &str,
        bytes: usize,
        group_size: u64,
    ) -> Result<()> {
        if bytes <= MODEST_BYTES { Ok(()) } else { self.check_large(kernel, bytes, group_size) }
    }

    #[cold]
    fn check_large(&self, kernel: &str, bytes: usize, group_size: u64) -> Result<()> {
        let check =
            |what, limit: usize| check_limit(kernel, self, what, bytes as u64, limit as u64);
        let limits = self.limits();
        if self.backend() != Backend::Hip {
            return check(WHAT, CUDA_BYTES);
        }
        check(WHAT, HIP_WAVE_BYTES / limits.wave_size)?;
        // ROCr runs fewer groups at a time if memory is short, down to one on each shader engine.
        let items = (group_size as usize).next_multiple_of(limits.wave_size)
            * limits.compute_units.min(HIP_ENGINES);
        if bytes * items <= MODEST_TOTAL || self.pool().try_make_room(bytes * items)? {
            return Ok(());
        }
        check(WHAT_FITS, self.free_memory()? / items)
    }

    /// Names the cause of a launch's `error`, if that is local memory. CUDA reserves `bytes` for as
    /// many work-items as the whole device can hold.
    #[cold]
    pub(super) fn blame_local_memory(&self, kernel: &str, bytes: usize, error: Error) -> Error {
        let items = self.limits().compute_units * self.limits().items_per_unit;
        let lacks = |free: usize| {
            check_limit(kernel, self, WHAT_FITS, bytes as u64, (free / items.max(1)) as u64).err()
        };
        let is_suspect = self.backend() == Backend::Cuda && bytes > MODEST_BYTES;
        self.free_memory().ok().filter(|_| is_suspect).and_then(lacks).unwrap_or(error)
    }
}
