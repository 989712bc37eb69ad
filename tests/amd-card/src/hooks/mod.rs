//! The functions that this library exports in place of the system's.

mod drm;
mod files;
mod injection;
mod recording;
pub mod shared_memory;
mod symbols;
mod waiting;

use std::ffi::{CStr, c_void};

/// The C library's own function of that name.
fn real(name: &CStr) -> *mut c_void {
    // SAFETY: both are C strings. Unlike `dlsym`, this function has no hook.
    unsafe { libc::dlvsym(libc::RTLD_NEXT, name.as_ptr(), c"GLIBC_2.2.5".as_ptr()) }
}
