//! System libraries that every GPU stack depends on, borrowed for what they already do.

use std::sync::OnceLock;

use hip_sys::Library;

/// A library that the system's loader finds by one of several names, opened on first use.
pub(crate) struct HostLibrary {
    pub names: &'static [&'static str],
    opened: OnceLock<Option<&'static Library>>,
}

pub(crate) static CXX: HostLibrary =
    HostLibrary::new(&["libstdc++.so.6", "libc++abi.so.1", "libc++abi.dylib"]);
pub(crate) static ZSTD: HostLibrary =
    HostLibrary::new(&["libzstd.so.1", "libzstd.1.dylib", "zstd.dll"]);
pub(crate) static ZLIB: HostLibrary = HostLibrary::new(&["libz.so.1", "libz.1.dylib", "zlib1.dll"]);

impl HostLibrary {
    const fn new(names: &'static [&'static str]) -> Self {
        Self { names, opened: OnceLock::new() }
    }

    /// # Safety
    /// `F` must be a function pointer type that matches the symbol.
    pub unsafe fn function<F: Copy>(&self, name: &str) -> Option<F> {
        let open = || self.names.iter().find_map(|name| super::open(name.as_ref()).ok());
        // SAFETY: the caller vouches for the type.
        unsafe { (*self.opened.get_or_init(open))?.function(name) }
    }
}
