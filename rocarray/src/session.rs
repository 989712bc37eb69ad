//! What every call into a math library needs: a stream, a handle, a workspace and a status check.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::runtime::{
    Buffer, Part, call_foreign, call_foreign_on_parts, capture, prepare_foreign, profile,
    record_foreign,
};
use crate::{Device, Error, Result};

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
    mode: Mode<'a>,
}

/// When a session's work runs, which decides where its workspace comes from.
#[derive(Clone, Copy)]
enum Mode<'a> {
    /// At once, with a workspace from the pool.
    Eager,
    /// Never: a capture is finding the size of the largest workspace.
    Sizing(&'a Cell<usize>),
    /// In a replay, with the graph's workspace.
    Replay { start: u64, len: usize },
}

impl Session<'_> {
    /// Runs `body` as `call`, whose arrays are on `device`.
    #[cfg(any(feature = "linalg", feature = "fft"))]
    #[track_caller]
    pub fn run<R>(
        call: crate::ForeignCall<'_>,
        device: &Device,
        body: impl FnOnce(&Session<'_>) -> Result<R>,
    ) -> Result<R> {
        call.run(|stream| body(&Session { device, stream, mode: Mode::Eager }))?
    }

    /// Runs `body` as a call that reads `reads`, which must not be empty, and writes `writes`.
    #[track_caller]
    pub fn run_on<R>(
        name: &str,
        reads: &[&Buffer],
        writes: &[&Buffer],
        body: impl FnOnce(&Session<'_>) -> Result<R>,
    ) -> Result<R> {
        profile::moved(|| reads.iter().chain(writes).map(|buffer| buffer.len()).sum());
        Self::run_now(name, reads, writes, &[], body)
    }

    #[track_caller]
    fn run_now<R>(
        name: &str,
        reads: &[&Buffer],
        writes: &[&Buffer],
        parts: &[Part],
        body: impl FnOnce(&Session<'_>) -> Result<R>,
    ) -> Result<R> {
        let (device, mode) = (reads[0].device(), Mode::Eager);
        let call = |stream| body(&Session { device, stream, mode });
        call_foreign_on_parts(name, None, reads, writes, parts, call)?
    }

    /// Runs `body` as a call that reads `reads` and writes `out`. In a capture, records it instead,
    /// and each replay runs it. The caller gives the profile the bytes, since it knows the views.
    ///
    /// # Safety
    /// `body` must queue work only inside [`with_workspace`](Self::with_workspace). It must be safe
    /// to run whenever the buffers are alive and ready, write to no other array than `out`, and keep
    /// to `parts`.
    #[track_caller]
    pub unsafe fn run_or_record(
        name: &str,
        reads: &[&Buffer],
        out: &Buffer,
        parts: &[Part],
        body: impl Fn(&Session<'_>) -> Result<()> + Send + Sync + 'static,
    ) -> Result<()> {
        let device = out.device();
        if !capture::is_active() {
            return Self::run_now(name, reads, &[out], parts, body);
        }
        let most = Cell::new(0);
        body(&Session { device, stream: prepare_foreign(device)?, mode: Mode::Sizing(&most) })?;
        let (work, device) = (Buffer::new(device, most.get())?, device.clone());
        let (start, len) = (work.address(), work.len());
        let replay = move |stream| {
            body(&Session { device: &device, stream, mode: Mode::Replay { start, len } })
        };
        let writes = &[out, &work][..if len == 0 { 1 } else { 2 }];
        // SAFETY: the caller vouches for the arrays, and the step keeps the workspace too.
        unsafe { record_foreign(name, reads, writes, parts, Box::new(replay)) }
    }

    /// Lends `body` memory for the work that it queues. With no bytes, it gets null.
    pub fn with_workspace(
        &self,
        bytes: usize,
        body: &mut dyn FnMut(*mut c_void) -> Result<()>,
    ) -> Result<()> {
        let pointer = |address: u64| ptr::with_exposed_provenance_mut(address as usize);
        match self.mode {
            Mode::Sizing(most) => {
                most.set(most.get().max(bytes));
                Ok(())
            }
            _ if bytes == 0 => body(ptr::null_mut()),
            Mode::Replay { start, len } if bytes <= len => body(pointer(start)),
            Mode::Replay { len, .. } => Err(Error::invalid(format!(
                "a library needs a workspace of {bytes} bytes in a replay, but asked for {len} when \
                 the graph was captured"
            ))),
            Mode::Eager => {
                let work = Buffer::new(self.device, bytes)?;
                call_foreign("workspace", None, &[], &[&work], |_| body(pointer(work.address())))?
            }
        }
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
///
/// Graphs have handles of their own. A replay locks its queue and then a handle, and an eager call
/// does so in the other order, so two threads on one stream could deadlock over a shared one.
pub(crate) struct Handles(Mutex<BTreeMap<(usize, usize, bool), Slot>>);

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
        let is_eager = matches!(session.mode, Mode::Eager);
        let key = (session.device.index(), session.stream.addr(), is_eager);
        let slot = self.0.lock().entry(key).or_default().clone();
        let mut address = slot.lock();
        if *address == 0 {
            let _compiling = profile::compiling();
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
