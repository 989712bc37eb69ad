//! How a call ends: with success, a status, a refusal or an injected failure.

use std::env;
use std::ffi::c_int;
use std::sync::{LazyLock, Mutex};

use hip_sys::math::rocfft::rocfft_status_failure;

use crate::lock;

/// The status for an internal error, in rocBLAS and rocSPARSE alike.
pub const INTERNAL_ERROR: c_int = 6;

pub enum Failure {
    /// What the real library would return.
    Status(c_int),
    /// Why the real library might crash or give a wrong result.
    Refused(String),
}

impl From<c_int> for Failure {
    fn from(status: c_int) -> Self {
        Self::Status(status)
    }
}

pub type Result<T = ()> = std::result::Result<T, Failure>;

pub fn require(condition: bool, otherwise: c_int) -> Result {
    if condition { Ok(()) } else { Err(otherwise.into()) }
}

pub fn refusal(reason: impl Into<String>) -> Failure {
    Failure::Refused(reason.into())
}

pub fn refuse_if(condition: bool, reason: &str) -> Result {
    if condition { Err(refusal(reason)) } else { Ok(()) }
}

/// Writes a result that the caller asked for.
///
/// # Safety
/// `out` must be null or valid for a write.
pub unsafe fn give<T>(out: *mut T, value: T) -> Result {
    refuse_if(out.is_null(), "the place for its result is null")?;
    // SAFETY: the caller vouches for the pointer.
    unsafe { out.write(value) };
    Ok(())
}

/// Runs the body of the exported `function`, and gives its status.
pub fn call(function: &str, body: impl FnOnce() -> Result) -> c_int {
    match inject(function).and_then(|()| body()) {
        Ok(()) => 0,
        Err(Failure::Status(status)) => status,
        Err(Failure::Refused(reason)) => {
            eprintln!("amd-math refuses {function}: {reason}");
            if function.starts_with("rocfft") { rocfft_status_failure } else { INTERNAL_ERROR }
        }
    }
}

/// One call of `function` gives `status`, after `skip` more have gone through.
struct Injection {
    function: String,
    status: c_int,
    skip: u64,
}

impl Injection {
    fn parse(text: &str) -> Option<Self> {
        let mut parts = text.splitn(3, ':');
        let (function, status) = (parts.next()?.to_owned(), parts.next()?.parse().ok()?);
        Some(Self { function, status, skip: parts.next().unwrap_or("0").parse().ok()? })
    }
}

fn inject(function: &str) -> Result {
    static PENDING: LazyLock<Option<Mutex<Vec<Injection>>>> = LazyLock::new(|| {
        let list = env::var("AMD_MATH_FAIL").unwrap_or_default();
        list.split_terminator(',').map(Injection::parse).collect::<Option<_>>().map(Mutex::new)
    });
    let malformed = || refusal("AMD_MATH_FAIL is no list of `function:status[:skip]`");
    let mut pending = lock(PENDING.as_ref().ok_or_else(malformed)?);
    match pending.iter().position(|entry| entry.function == function) {
        Some(at) if pending[at].skip == 0 => return Err(pending.remove(at).status.into()),
        Some(at) => pending[at].skip -= 1,
        None => {}
    }
    Ok(())
}
