//! The folder that the `install` script made.
//!
//! | Path | Holds |
//! |---|---|
//! | `bin` | `clang` and `ld.lld` |
//! | `lib` | This library, AMD's `libLLVM.so`, and the libraries that rocarray opens |
//! | `runtime` | The real ROCm |
//! | `share` | The device libraries, hipRTC's builtin header, and the list of targets |

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

static HOME: LazyLock<PathBuf> = LazyLock::new(|| {
    // SAFETY: the struct holds only pointers, which may be null. The address lies in this library,
    // so the call succeeds and stores the library's path as a C string.
    let library = unsafe {
        let mut found = std::mem::zeroed();
        libc::dladdr((&raw const HOME).cast(), &mut found);
        CStr::from_ptr(found.dli_fname)
    };
    Path::new(OsStr::from_bytes(library.to_bytes())).with_file_name("..")
});

/// A file or folder of the installation.
pub fn path(relative: &str) -> PathBuf {
    HOME.join(relative)
}

/// A command that runs one of the installation's programs.
pub fn tool(name: &str) -> Command {
    let mut command = Command::new(path("bin").join(name));
    // The emulated card has no business in a compiler.
    command.env_remove("LD_PRELOAD");
    command
}
