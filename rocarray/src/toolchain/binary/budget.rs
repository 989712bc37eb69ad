//! Limits on what reading a file may cost, so that a small one cannot take much memory or time.

use super::elf::{Malformed, Parsed};

/// Bytes that may still be spent on one purpose.
pub(crate) struct Budget {
    what: &'static str,
    limit: u64,
    spent: u64,
}

impl Budget {
    fn new(what: &'static str, limit: u64) -> Self {
        Self { what, limit, spent: 0 }
    }

    /// For all that the compressed bundles of a file unpack to.
    pub fn unpacking(file_bytes: u64) -> Self {
        Self::new("unpacked code", file_bytes.saturating_mul(256).saturating_add(64 << 20))
    }

    /// For the memory that describes all the objects and kernels of a file.
    pub fn metadata(file_bytes: u64) -> Self {
        Self::new("metadata", file_bytes.saturating_mul(64).saturating_add(8 << 20))
    }

    /// For the text of one kernel's instructions, with their source lines.
    pub fn disassembly() -> Self {
        Self::new("disassembly", 256 << 20)
    }

    pub fn spend(&mut self, bytes: usize) -> Parsed<()> {
        self.spent = self.spent.saturating_add(bytes as u64);
        if self.spent <= self.limit {
            return Ok(());
        }
        let (what, mib) = (self.what, self.limit >> 20);
        Err(Malformed(format!("it is oversized: its {what} would take more than {mib} MiB")))
    }

    /// Fails if an earlier [`spend`](Self::spend) did.
    pub fn check(&mut self) -> Parsed<()> {
        self.spend(0)
    }
}

/// Has the system end this process once it has computed for 20 s, and refuse it more than another
/// 1 GiB. Line tables can be compressed, and LLVM's reader of them takes no limit.
pub(crate) fn confine_process() {
    #[cfg(target_os = "linux")]
    {
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let kib = status.lines().find_map(|line| line.strip_prefix("VmData:")?.strip_suffix("kB"));
        let held = kib.and_then(|kib| kib.trim().parse::<libc::rlim_t>().ok()).unwrap_or(0) << 10;
        for (resource, most) in [(libc::RLIMIT_CPU, 20), (libc::RLIMIT_DATA, held + (1 << 30))] {
            // SAFETY: the pointer is valid for the call. It fails if a lower limit is in force.
            unsafe { libc::setrlimit(resource, &libc::rlimit { rlim_cur: most, rlim_max: most }) };
        }
    }
}
