//! Error codes, injected failures, and the macro that exports a function.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};
use std::sync::{LazyLock, Mutex};

use crate::{fatal, lock, settings};

pub type Result<T = ()> = std::result::Result<T, c_int>;

/// Exports functions whose bodies give a `Result`. Each checks at compile time that its signature
/// is the one in hip-sys's table.
macro_rules! export {
    ($table:ty; $(fn $name:ident($($arg:ident: $ty:ty),* $(,)?) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        #[allow(unsafe_op_in_unsafe_fn, reason = "the C caller vouches for every pointer")]
        unsafe extern "C" fn $name($($arg: $ty),*) -> std::ffi::c_int {
            let _same_signature = |table: &$table| {
                let _: Option<unsafe extern "C" fn($($ty),*) -> std::ffi::c_int> = table.$name.into();
            };
            $crate::status::call(stringify!($name), || $body)
        }
    )*};
}

macro_rules! codes {
    ($($name:ident = $code:literal,)*) => {
        $(#[allow(dead_code, reason = "a test may inject it")] pub const $name: c_int = $code;)*
        const NAMES: &[(c_int, &str)] = &[$(($code, concat!(stringify!($name), "\0"))),*];
    };
}

codes! {
    hipSuccess = 0,
    hipErrorInvalidValue = 1,
    hipErrorOutOfMemory = 2,
    hipErrorInvalidConfiguration = 9,
    hipErrorInvalidMemcpyDirection = 21,
    hipErrorInsufficientDriver = 35,
    hipErrorInvalidDeviceFunction = 98,
    hipErrorNoDevice = 100,
    hipErrorInvalidDevice = 101,
    hipErrorInvalidImage = 200,
    hipErrorNoBinaryForGpu = 209,
    hipErrorInvalidHandle = 400,
    hipErrorNotFound = 500,
    hipErrorNotReady = 600,
    hipErrorIllegalAddress = 700,
    hipErrorPeerAccessAlreadyEnabled = 704,
    hipErrorHostMemoryAlreadyRegistered = 712,
    hipErrorLaunchFailure = 719,
}

/// Calls of `function` give `code`, `times` times, after `skip` more have gone through.
struct Injection {
    function: String,
    code: c_int,
    skip: u64,
    times: u64,
}

static INJECTIONS: LazyLock<Mutex<Vec<Injection>>> =
    LazyLock::new(|| Mutex::new(parse(&settings::read::<String>("FAIL").unwrap_or_default())));

thread_local! {
    static LAST_ERROR: Cell<c_int> = const { Cell::new(hipSuccess) };
}

/// Reads a list of `function:code[:skip[:times]]`.
fn parse(list: &str) -> Vec<Injection> {
    let one = |text: &str| {
        let mut parts = text.split(':');
        let (function, code) = (parts.next()?.to_owned(), parts.next()?.parse().ok()?);
        let mut count = |default| parts.next().map_or(Some(default), |part| part.parse().ok());
        Some(Injection { function, code, skip: count(0)?, times: count(1)? })
    };
    let checked = |text| one(text).unwrap_or_else(|| fatal(format!("cannot inject `{text}`")));
    list.split_terminator(',').map(checked).collect()
}

fn injected(function: &str) -> Result {
    let mut injections = lock(&INJECTIONS);
    match injections.iter_mut().find(|entry| entry.function == function && entry.times > 0) {
        Some(entry) if entry.skip == 0 => {
            entry.times -= 1;
            eprintln!("HIP stand-in: injected {} into {function}", entry.code);
            return Err(entry.code);
        }
        Some(entry) => entry.skip -= 1,
        None => {}
    }
    Ok(())
}

pub fn call(function: &str, body: impl FnOnce() -> Result) -> c_int {
    let Err(code) = injected(function).and_then(|()| body()) else { return hipSuccess };
    if code != hipErrorNotReady {
        LAST_ERROR.set(code);
    }
    code
}

pub fn require(condition: bool, otherwise: c_int) -> Result {
    if condition { Ok(()) } else { Err(otherwise) }
}

/// Writes a result that the caller asked for.
///
/// # Safety
/// `out` must be null or valid for a write.
pub unsafe fn give<T>(out: *mut T, value: T) -> Result {
    require(!out.is_null(), hipErrorInvalidValue)?;
    // SAFETY: the caller vouches for the pointer.
    unsafe { out.write(value) };
    Ok(())
}

/// # Safety
/// `start` must point to a C string.
pub unsafe fn text(start: *const c_char) -> String {
    // SAFETY: the caller vouches for the pointer.
    unsafe { CStr::from_ptr(start) }.to_string_lossy().into_owned()
}

/// Writes as much of `text` as fits in `capacity` bytes with a terminating zero.
///
/// # Safety
/// `out` must be null or valid for writes of `capacity` bytes.
pub unsafe fn give_text(out: *mut c_char, capacity: usize, text: &str) -> Result {
    require(!out.is_null() && capacity > 0, hipErrorInvalidValue)?;
    let len = text.len().min(capacity - 1);
    // SAFETY: the caller vouches for `capacity` bytes, and `len` is less.
    unsafe {
        out.copy_from(text.as_ptr().cast(), len);
        give(out.add(len), 0)
    }
}

#[unsafe(no_mangle)]
extern "C" fn hipGetLastError() -> c_int {
    LAST_ERROR.replace(hipSuccess)
}

#[unsafe(no_mangle)]
extern "C" fn hipGetErrorName(code: c_int) -> *const c_char {
    NAMES
        .iter()
        .find(|entry| entry.0 == code)
        .map_or("hipErrorUnknown\0", |entry| entry.1)
        .as_ptr()
        .cast()
}
