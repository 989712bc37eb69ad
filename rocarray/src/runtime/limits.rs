//! Checks a launch against what its device allows.

use super::{Device, Limits};
use crate::{Error, Result};

#[inline]
pub(crate) fn check_limit(
    kernel: &str,
    device: &Device,
    what: &'static str,
    value: u64,
    limit: u64,
) -> Result<()> {
    if value <= limit { Ok(()) } else { Err(beyond_limit(kernel, device, what, value, limit)) }
}

#[cold]
#[inline(never)]
fn beyond_limit(
    kernel: &str,
    device: &Device,
    what: &'static str,
    value: u64,
    limit: u64,
) -> Error {
    Error::Limit { kernel: kernel.to_owned(), device: device.clone(), what, value, limit }
}

impl Device {
    /// Checks a launch of the kernel `name` against the device's [`Limits`]. Worth calling before a
    /// compile: every launch is checked again.
    #[inline]
    pub(crate) fn check_launch(
        &self,
        name: &str,
        groups: [u64; 3],
        size: [u64; 3],
        shared_bytes: usize,
        argument_bytes: usize,
    ) -> Result<()> {
        const SIZE: [&str; 3] = ["group size along x", "group size along y", "group size along z"];
        const GROUPS: [&str; 3] =
            ["group count along x", "group count along y", "group count along z"];
        const ITEMS: [&str; 3] =
            ["work-item count along x", "work-item count along y", "work-item count along z"];
        let limits: &Limits = self.limits();
        let check = |what, value, limit: usize| check_limit(name, self, what, value, limit as u64);
        check("group size", size.into_iter().fold(1, u64::saturating_mul), limits.group_size)?;
        for axis in 0..3 {
            check(SIZE[axis], size[axis], limits.group_dims[axis])?;
            check(GROUPS[axis], groups[axis], limits.grid_dims[axis])?;
            let items = groups[axis].saturating_mul(size[axis]);
            check_limit(name, self, ITEMS[axis], items, limits.items_per_axis)?;
        }
        self.check_bytes(name, shared_bytes, argument_bytes)
    }

    /// The part of [`check_launch`](Self::check_launch) that needs no geometry.
    #[inline]
    pub(crate) fn check_bytes(
        &self,
        name: &str,
        shared_bytes: usize,
        argument_bytes: usize,
    ) -> Result<()> {
        let limits = self.limits();
        let check = |what, value, limit: usize| check_limit(name, self, what, value, limit as u64);
        check("shared memory in bytes", shared_bytes as u64, limits.shared_bytes)?;
        check("argument size in bytes", argument_bytes as u64, limits.argument_bytes)
    }
}
