//! Hands launches of real code objects to the library that `HIP_STANDIN_EXECUTOR` names.

use std::ffi::{CString, c_char, c_int};
use std::sync::LazyLock;

use hip_sys::Library;

use super::Geometry;
use crate::fatal;
use crate::image::Image;
use crate::settings::settings;

/// The argument of the executor's `int hip_standin_execute(const Launch*)`, which gives 0 once the
/// kernel has run. Device pointers are addresses in this process. Calls may come from any thread.
#[repr(C)]
struct Launch {
    code_object: *const u8,
    code_object_bytes: usize,
    target: *const c_char,
    kernel: *const c_char,
    /// The explicit arguments. The executor adds the hidden ones.
    arguments: *const u8,
    argument_bytes: usize,
    geometry: Geometry,
}

static EXECUTE: LazyLock<unsafe extern "C" fn(*const Launch) -> c_int> = LazyLock::new(|| {
    let path = settings().executor.as_ref().expect("only then are launches handed over");
    // SAFETY: whoever set the variable vouches for the library and for its function's type.
    unsafe {
        Library::open(path).unwrap_or_else(|error| fatal(error)).function("hip_standin_execute")
    }
    .unwrap_or_else(|| fatal(format!("{} has no `hip_standin_execute`", path.display())))
});

/// # Safety
/// The kernel must be safe to run with these arguments.
pub unsafe fn run(
    image: &Image,
    kernel: &str,
    geometry: &Geometry,
    arguments: &[u8],
) -> Result<(), String> {
    let text = |text: &str| CString::new(text).map_err(|error| error.to_string());
    let (target, kernel) = (text(&image.target)?, text(kernel)?);
    let launch = Launch {
        code_object: image.code_object.as_ptr(),
        code_object_bytes: image.code_object.len(),
        target: target.as_ptr(),
        kernel: kernel.as_ptr(),
        arguments: arguments.as_ptr(),
        argument_bytes: arguments.len(),
        geometry: *geometry,
    };
    // SAFETY: everything that the launch points to outlives the call.
    match unsafe { (*EXECUTE)(&launch) } {
        0 => Ok(()),
        status => Err(format!("the executor gave {status}")),
    }
}
