//! The C library's file functions, which lead the driver's paths and calls to the emulated one.
//!
//! Every process that the command starts has these too, so they do nothing of note until one of
//! the driver's paths is used. Variadic functions are defined with their last argument, which
//! x86-64 passes the same way.

use std::ffi::{CStr, CString, c_char, c_int, c_long, c_uint, c_ulong, c_void};
use std::mem::{self, MaybeUninit};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::sync::OnceLock;

use libc::{AT_FDCWD, syscall};

use super::real;
use crate::driver::{self, memory};
use crate::topology::{self, REDIRECTED};

/// The device and inode numbers of the files that stand for device nodes.
static DEVICE_FILES: OnceLock<Vec<(u64, u64)>> = OnceLock::new();

/// Calls `open` with the path that stands for `path`.
///
/// # Safety
/// `path` must be null or a C string.
unsafe fn redirected<T>(path: *const c_char, open: impl FnOnce(*const c_char) -> T) -> T {
    // SAFETY: the caller vouches for the path.
    let bytes = if path.is_null() { &[] } else { unsafe { CStr::from_ptr(path) }.to_bytes() };
    if !REDIRECTED.iter().any(|prefix| bytes.starts_with(prefix.as_bytes())) {
        return open(path);
    }
    let root = topology::root();
    DEVICE_FILES.get_or_init(|| {
        let nodes =
            root.join("dev/dri").read_dir().into_iter().flatten().flatten().map(|node| node.path());
        let files = nodes.chain([root.join("dev/kfd")]).flat_map(|path| path.metadata());
        files.map(|file| (file.dev(), file.ino())).collect()
    });
    open(
        CString::new([root.as_os_str().as_bytes(), bytes].concat()).expect("no zero byte").as_ptr(),
    )
}

fn is_device_file(file: c_int) -> bool {
    let mut status = MaybeUninit::<libc::stat>::uninit();
    // SAFETY: the status is read only once the call has filled it.
    DEVICE_FILES.get().filter(|_| file >= 0).is_some_and(|files| unsafe {
        libc::fstat(file, status.as_mut_ptr()) == 0
            && files.contains(&(status.assume_init().st_dev, status.assume_init().st_ino))
    })
}

fn fail(code: c_int) -> c_long {
    // SAFETY: the C library gives this thread's own `errno`.
    unsafe { *libc::__errno_location() = code };
    -1
}

/// Exports functions that take a path. Each body makes the real call with the redirected one.
macro_rules! with_path {
    ($(fn $name:ident($($arg:ident: $ty:ty),*) -> $result:ty, $path:ident => $call:expr;)*) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($($arg: $ty),*) -> $result {
            // SAFETY: the caller vouches for the arguments, as it would to the C library.
            unsafe { redirected($path, |$path| $call as $result) }
        }
    )*};
}

type Text = *const c_char;
type OpenStream = unsafe extern "C" fn(Text, Text) -> *mut c_void;
type OpenFolder = unsafe extern "C" fn(Text) -> *mut c_void;

with_path! {
    fn open(path: Text, flags: c_int, mode: c_uint) -> c_int,
        path => syscall(libc::SYS_openat, AT_FDCWD, path, flags, mode);
    fn open64(path: Text, flags: c_int, mode: c_uint) -> c_int,
        path => syscall(libc::SYS_openat, AT_FDCWD, path, flags, mode);
    fn access(path: Text, mode: c_int) -> c_int,
        path => syscall(libc::SYS_access, path, mode);
    fn statx(folder: c_int, path: Text, flags: c_int, mask: c_uint, out: *mut c_void) -> c_int,
        path => syscall(libc::SYS_statx, folder, path, flags, mask, out);
    fn fopen(path: Text, mode: Text) -> *mut c_void,
        path => mem::transmute::<*mut c_void, OpenStream>(real(c"fopen"))(path, mode);
    fn opendir(path: Text) -> *mut c_void,
        path => mem::transmute::<*mut c_void, OpenFolder>(real(c"opendir"))(path);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ioctl(file: c_int, request: c_ulong, argument: *mut c_void) -> c_int {
    // SAFETY: the caller vouches for the argument, as it would to the kernel.
    unsafe {
        if (request >> 8) as u8 == driver::REQUEST_TYPE && is_device_file(file) {
            driver::call(request as u8, argument).map_or_else(fail, |()| 0) as c_int
        } else {
            syscall(libc::SYS_ioctl, file, request, argument) as c_int
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mmap(
    at: *mut c_void,
    len: usize,
    access: c_int,
    flags: c_int,
    file: c_int,
    offset: u64,
) -> *mut c_void {
    // SAFETY: the caller vouches for the range, as it would to the kernel.
    unsafe {
        if !is_device_file(file) {
            return syscall(libc::SYS_mmap, at, len, access, flags, file, offset) as *mut c_void;
        }
        // HSA maps memory that the host may not touch too, to reserve its addresses.
        if access == libc::PROT_NONE {
            let flags = flags & libc::MAP_FIXED
                | libc::MAP_PRIVATE
                | libc::MAP_ANONYMOUS
                | libc::MAP_NORESERVE;
            return mmap(at, len, access, flags, -1, 0);
        }
        let Some(pages) = memory::pages_at(offset) else {
            return fail(libc::EINVAL) as *mut c_void;
        };
        // With an old length of zero, this maps the same pages a second time.
        let fixed = if flags & libc::MAP_FIXED != 0 { libc::MREMAP_FIXED } else { 0 };
        let mapping = libc::mremap(pages, 0, len, libc::MREMAP_MAYMOVE | fixed, at);
        if mapping != libc::MAP_FAILED {
            libc::mprotect(mapping, len, access);
        }
        mapping
    }
}

/// The emulated host has one memory node, so there is nothing to bind. Containers refuse the call.
#[unsafe(no_mangle)]
extern "C" fn mbind() -> c_long {
    0
}
