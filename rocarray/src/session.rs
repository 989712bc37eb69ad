//! What every call into a math library needs: a stream, a handle, a workspace and a status check.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::runtime::{Buffer, call_foreign};
use crate::{Device, Error, ForeignCall, Result};

/// Calls a function of a table, or one member of a family, and checks its status.
macro_rules! checked {
    ($session:expr, $names:expr, $table:ident.$function:ident $([$precision:expr])? ($($arg:expr),* $(,)?)) => {
        $session.check(stringify!($function), ($table.$function $([$precision])?)($($arg),*), $names)
    };
}
pub(crate) use checked;

/// How a library names its status codes.
#[derive(Clone, Copy)]
pub(crate) enum Names {
    Function(unsafe extern "C" fn(c_int) -> *const c_char),
    /// Constants that end with the status codes.
    Listed(&'static [(&'static str, i64)]),
}

/// The time during which a device is current, and a call's arrays are ready on `stream`.
pub(crate) struct Session<'a> {
    pub device: &'a Device,
    pub stream: *mut c_void,
}

impl Session<'_> {
    /// Runs `body` as `call`, whose arrays are on `device`.
    #[track_caller]
    pub fn run<R>(
        call: ForeignCall<'_>,
        device: &Device,
        body: impl FnOnce(&Session<'_>) -> Result<R>,
    ) -> Result<R> {
        call.run(|stream| body(&Session { device, stream }))?
    }

    /// Lends `body` pool memory for the work that it queues. With no bytes, it gets null.
    pub fn with_workspace(
        &self,
        bytes: usize,
        body: &mut dyn FnMut(*mut c_void) -> Result<()>,
    ) -> Result<()> {
        if bytes == 0 {
            return body(ptr::null_mut());
        }
        let work = Buffer::new(self.device, bytes)?;
        let start = ptr::with_exposed_provenance_mut(work.address() as usize);
        call_foreign("workspace", None, &[], &[&work], |_| body(start))?
    }

    /// Releases the pool's cache if a new handle or plan might lack memory. A library takes up to
    /// some hundreds of MiB for its kernels, and `bytes` more.
    pub fn make_room(&self, bytes: usize) -> Result<()> {
        self.device.pool().make_room(bytes.saturating_add(1 << 30))
    }

    /// Every library here gives 0 for success.
    pub fn check(&self, call: &'static str, code: c_int, names: Names) -> Result<()> {
        if code == 0 {
            return Ok(());
        }
        let name = match names {
            // SAFETY: these functions take any code, and give null or a static C string.
            Names::Function(name) => unsafe {
                name(code).as_ref().and_then(|start| CStr::from_ptr(start).to_str().ok())
            },
            Names::Listed(all) => all.iter().rfind(|one| one.1 == i64::from(code)).map(|one| one.0),
        };
        let (device, name) = (self.device.to_string(), name.unwrap_or("an unknown status").into());
        Err(Error::Driver { device, call, code, name, detail: String::new() })
    }
}

/// A library's handles, one for each stream, since a handle keeps device memory that its queued
/// work uses. Like the runtime's streams, they are reused and never destroyed.
pub(crate) struct Handles(Mutex<BTreeMap<(usize, usize), Slot>>);

/// A handle's address, or 0 before it is made.
type Slot = Arc<Mutex<usize>>;

impl Handles {
    pub const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    /// Lends `body` the session's handle, which `create` makes on first use.
    pub fn with(
        &self,
        session: &Session<'_>,
        create: impl FnOnce(&mut *mut c_void) -> Result<()>,
        body: impl FnOnce(*mut c_void) -> Result<()>,
    ) -> Result<()> {
        let key = (session.device.index(), session.stream.addr());
        let slot = self.0.lock().entry(key).or_default().clone();
        let mut address = slot.lock();
        if *address == 0 {
            let mut handle = ptr::null_mut();
            session.make_room(0)?;
            create(&mut handle)?;
            *address = handle.expose_provenance();
        }
        body(ptr::with_exposed_provenance_mut(*address))
    }
}

/// Runs a library's destructor when it is dropped.
pub(crate) struct Finally<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for Finally<F> {
    fn drop(&mut self) {
        self.0();
    }
}

/// The tables that a `LazyLock` opened, or why it could not.
pub(crate) fn opened<T>(tables: &'static Result<T>) -> Result<&'static T> {
    tables.as_ref().map_err(Error::clone)
}
