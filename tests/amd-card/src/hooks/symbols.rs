//! `dlsym`, through which rocarray finds every function of HIP. Where a test asks for it, the
//! answer is a wrapper around the real function.

use std::arch::naked_asm;
use std::ffi::{CStr, c_char, c_void};

use super::{injection, real, recording, shared_memory};

type Lookup = unsafe extern "C" fn(*mut c_void, *const c_char) -> *mut c_void;

/// Jumps to the function that [`choose`] gives. The real `dlsym` tells from its return address who
/// calls it, so that address has to stay as it is.
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void {
    naked_asm!(
        "push rdi", "push rsi", "push rsi",
        "call {choose}",
        "pop rsi", "pop rsi", "pop rdi",
        "jmp rax",
        choose = sym choose,
    )
}

unsafe extern "C" fn choose(library: *mut c_void, name: *const c_char) -> *mut c_void {
    // SAFETY: the caller of `dlsym` vouches for the name.
    let is_hip = unsafe { CStr::from_ptr(name) }.to_bytes().starts_with(b"hip");
    let by_handle = ![libc::RTLD_DEFAULT, libc::RTLD_NEXT].contains(&library);
    if is_hip && by_handle { wrapped as Lookup as *mut c_void } else { real(c"dlsym") }
}

unsafe extern "C" fn wrapped(library: *mut c_void, name: *const c_char) -> *mut c_void {
    // SAFETY: that is the signature of `dlsym`, whose caller vouches for the arguments.
    let (function, name) = unsafe {
        let lookup = std::mem::transmute::<*mut c_void, Lookup>(real(c"dlsym"));
        (lookup(library, name), CStr::from_ptr(name).to_string_lossy())
    };
    if function.is_null() {
        return function;
    }
    let wrappers = [shared_memory::wrap, recording::wrap, injection::wrap];
    wrappers.iter().fold(function, |inner, wrap| wrap(&name, inner).unwrap_or(inner))
}
