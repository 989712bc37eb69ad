//! The real HIP runtime: which device is current, whose memory an address is, and copies.

use std::ffi::{c_int, c_void};
use std::ptr::{null_mut, without_provenance_mut};
use std::sync::LazyLock;

use hip_sys::hip::{hipMemcpyDefault, hipStream_t};
use libloading::os::unix::Library;

use crate::status::{Result, refusal, refuse_if};

const HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL: c_int = 9;

/// The HIP that the process has loaded. Naming it as a dependency could load a second one.
fn runtime() -> Result<&'static Library> {
    static LOADED: LazyLock<Option<Library>> = LazyLock::new(|| {
        (5..=7).find_map(|major| {
            let soname = format!("libamdhip64.so.{major}");
            // SAFETY: with `RTLD_NOLOAD` nothing is loaded, so no initialiser runs.
            unsafe { Library::open(Some(soname), libc::RTLD_NOW | libc::RTLD_NOLOAD) }.ok()
        })
    });
    LOADED.as_ref().ok_or_else(|| refusal("the process has loaded no HIP runtime"))
}

/// Calls a HIP function whose parameters have the given types, and gives its result.
macro_rules! hip {
    ($name:ident($($arg:expr => $ty:ty),*)) => {
        runtime()?
            .get::<unsafe extern "C" fn($($ty),*) -> c_int>(stringify!($name).as_bytes())
            .map_err(|error| refusal(error.to_string()))?($($arg),*)
    };
}

fn check(what: &str, status: c_int) -> Result {
    if status == 0 {
        Ok(())
    } else {
        Err(refusal(format!("{what} failed with HIP error {status}")))
    }
}

pub fn current_device() -> Result<c_int> {
    let mut device = 0;
    // SAFETY: the signature is the header's, and the pointer is valid.
    check("hipGetDevice", unsafe { hip!(hipGetDevice(&mut device => *mut c_int)) })?;
    Ok(device)
}

/// Fails unless the bytes lie in one allocation of the current device.
pub fn check_range(start: usize, bytes: usize) -> Result {
    let (address, mut base, mut size, mut owner) =
        (without_provenance_mut(start), null_mut(), 0, -1);
    // SAFETY: the signatures are the header's, HIP only looks the address up, and that attribute is
    // an `int`.
    let statuses = unsafe {
        [
            hip!(hipMemGetAddressRange(
                &mut base => *mut *mut c_void, &mut size => *mut usize, address => *mut c_void
            )),
            hip!(hipPointerGetAttribute(
                &mut owner => *mut c_int,
                HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL => c_int,
                address => *mut c_void
            )),
        ]
    };
    let held =
        statuses == [0; 2] && start + bytes <= base.addr() + size && owner == current_device()?;
    refuse_if(!held, &format!("the current device has no {bytes} bytes at {start:#x}"))
}

/// A stream of the current device.
#[derive(Clone, Copy)]
pub struct Stream(hipStream_t);

impl Stream {
    /// The stream at `address`, for work with a handle or a plan that was made on `device`.
    pub fn for_work(address: usize, device: c_int) -> Result<Self> {
        refuse_if(address == 0, "it was given no stream")?;
        let stream = std::ptr::with_exposed_provenance_mut(address);
        // SAFETY: the signature is the header's, and the library's caller vouches for the stream.
        let owner = unsafe { hip!(hipGetStreamDeviceId(stream => hipStream_t)) };
        let agree = [owner, current_device()?] == [device; 2];
        refuse_if(!agree, "its handle and its stream are not both of the current device")?;
        Ok(Self(stream))
    }

    /// Reads device memory, after the stream's earlier work.
    pub fn read(self, start: usize, len: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0u8; len];
        // SAFETY: the vector has `len` bytes.
        unsafe { self.copy(bytes.as_mut_ptr().cast(), without_provenance_mut(start), len) }?;
        Ok(bytes)
    }

    /// Writes device memory, after the stream's earlier work.
    pub fn write(self, start: usize, bytes: &[u8]) -> Result {
        // SAFETY: the slice has that many bytes.
        unsafe { self.copy(without_provenance_mut(start), bytes.as_ptr().cast(), bytes.len()) }
    }

    /// # Safety
    /// The host's side must have `len` bytes, and the device's must have passed [`check_range`].
    unsafe fn copy(self, to: *mut c_void, from: *const c_void, len: usize) -> Result {
        if len == 0 {
            return Ok(());
        }
        // SAFETY: the signatures are the header's, and the copy ends before the memory's borrow does.
        let statuses = unsafe {
            [
                // A copy of pageable memory on a busy stream can miss its wake-up inside HIP, and
                // sleep for ever.
                hip!(hipStreamSynchronize(self.0 => hipStream_t)),
                hip!(hipMemcpyAsync(
                    to => *mut c_void, from => *const c_void, len => usize,
                    hipMemcpyDefault as c_int => c_int, self.0 => hipStream_t
                )),
                hip!(hipStreamSynchronize(self.0 => hipStream_t)),
            ]
        };
        statuses.into_iter().try_for_each(|status| check("a copy", status))
    }
}
