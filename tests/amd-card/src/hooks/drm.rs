//! The few functions of libdrm that HSA needs. A device's handle is a file descriptor.

#![allow(non_snake_case)]

use std::ffi::{CString, c_char, c_int};

/// `amdgpu_gpu_info`, with the fields that HSA reads.
#[repr(C)]
struct GpuInfo {
    _ids: [u32; 3],
    family: u32,
    /// Bit 0 marks a GPU that is part of the processor.
    flags: u64,
    _layout: [u32; 12],
    clock_khz: u32,
    _rest: [u32; 85],
}

#[unsafe(no_mangle)]
extern "C" fn drmOpenRender(minor: c_int) -> c_int {
    let path = CString::new(format!("/dev/dri/renderD{minor}")).expect("no zero byte");
    // SAFETY: the path is a C string.
    unsafe { super::files::open(path.as_ptr(), libc::O_RDWR | libc::O_CLOEXEC, 0) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn amdgpu_device_initialize(
    file: c_int,
    major: &mut u32,
    minor: &mut u32,
    handle: &mut isize,
) -> c_int {
    // SAFETY: the caller vouches that the file is open.
    let copy = unsafe { libc::fcntl(file, libc::F_DUPFD_CLOEXEC, 3) };
    (*major, *minor, *handle) = (3, 57, copy as isize);
    copy.min(0)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn amdgpu_device_deinitialize(handle: isize) -> c_int {
    // SAFETY: the caller gives up the handle, which owns its descriptor.
    unsafe { libc::close(handle as c_int) }
}

#[unsafe(no_mangle)]
extern "C" fn amdgpu_device_get_fd(handle: isize) -> c_int {
    handle as c_int
}

#[unsafe(no_mangle)]
extern "C" fn amdgpu_get_marketing_name(_: isize) -> *const c_char {
    c"Emulated AMD GPU".as_ptr()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn amdgpu_query_gpu_info(handle: isize, out: *mut GpuInfo) -> c_int {
    const VEGA_FAMILY: u32 = 141;
    let target = std::fs::read_to_string(format!("/proc/self/fd/{handle}")).unwrap_or_default();
    let (family, flags) = (VEGA_FAMILY, target.starts_with("gfx115").into());
    let info = GpuInfo {
        _ids: [0; 3],
        family,
        flags,
        _layout: [0; 12],
        clock_khz: 100_000,
        _rest: [0; 85],
    };
    // SAFETY: the caller vouches for the pointer.
    unsafe { out.write(info) };
    0
}
