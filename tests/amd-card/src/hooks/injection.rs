//! Makes calls of one HIP function fail: `AMD_CARD_FAIL=function:status[:skip[:times]]`.

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicPtr, AtomicU64};

use hip_sys::hip::Hip;

use crate::{fatal, settings};

struct Injection {
    function: String,
    status: c_int,
    /// The calls that fail, counted from zero.
    calls: Range<u64>,
}

static INJECTION: LazyLock<Option<Injection>> = LazyLock::new(|| {
    let text = settings::read::<String>("FAIL")?;
    let parse = || {
        let mut parts = text.split(':');
        let (function, status) = (parts.next()?.to_owned(), parts.next()?.parse().ok()?);
        let mut count = |default| parts.next().map_or(Some(default), |part| part.parse().ok());
        let skip: u64 = count(0)?;
        Some(Injection { function, status, calls: skip..skip.saturating_add(count(1)?) })
    };
    let injection = parse()
        .or_else(|| fatal(format!("AMD_CARD_FAIL={text} is not function:status[:skip[:times]]")));
    injection.inspect(|Injection { function, .. }| {
        if !Hip::SIGNATURES.iter().any(|signature| signature.name == function) {
            fatal(format!("AMD_CARD_FAIL names `{function}`, which rocarray never calls"));
        }
    })
});
static REAL: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
static CALLS: AtomicU64 = AtomicU64::new(0);

pub fn wrap(name: &str, function: *mut c_void) -> Option<*mut c_void> {
    INJECTION.as_ref().filter(|injection| injection.function == name)?;
    REAL.store(function, SeqCst);
    Some(call as AnyFunction as *mut c_void)
}

/// Fits every function of HIP that gives a status and takes only integers and pointers: six in
/// registers, and the rest on the stack. Those that the function lacks are passed on unread.
type AnyFunction = unsafe extern "C" fn(usize, usize, usize, usize, usize, usize, Stack) -> c_int;

#[repr(C)]
struct Stack([usize; 8]);

unsafe extern "C" fn call(
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    f: usize,
    rest: Stack,
) -> c_int {
    let Injection { function, status, calls } = INJECTION.as_ref().expect("it was wrapped");
    if calls.contains(&CALLS.fetch_add(1, SeqCst)) {
        eprintln!("AMD card: injected {status} into {function}");
        return *status;
    }
    // SAFETY: the real function gets the registers and the stack words that its caller set.
    unsafe {
        std::mem::transmute::<*mut c_void, AnyFunction>(REAL.load(SeqCst))(a, b, c, d, e, f, rest)
    }
}
