//! Cards with more than 64 KiB of shared memory, which HIP 6.3.3 does not know.
//!
//! HIP takes that limit from a table of its own. So the caller is told the card's size, HIP is told
//! that a launch needs no dynamic shared memory, and the card gives each group all that it has.

use std::ffi::{c_int, c_uint, c_void};
use std::mem;
use std::sync::OnceLock;

use crate::settings::{Card, settings};

const HIP_LIMIT_KIB: u32 = 64;
/// `hipDeviceAttributeMaxSharedMemoryPerBlock`.
const SHARED_BYTES: c_int = 74;

/// The arguments of a launch that the stack holds, each in eight bytes.
#[repr(C)]
struct Rest {
    group_depth: usize,
    shared_bytes: usize,
    stream_and_arguments: [usize; 3],
}

type GetAttribute = unsafe extern "C" fn(*mut c_int, c_int, c_int) -> c_int;
type Launch =
    unsafe extern "C" fn(*mut c_void, c_uint, c_uint, c_uint, c_uint, c_uint, Rest) -> c_int;

static GET_ATTRIBUTE: OnceLock<GetAttribute> = OnceLock::new();
static LAUNCH: OnceLock<Launch> = OnceLock::new();

/// Whether HIP's launches come with no size of their shared memory.
pub fn is_hidden_from_hip() -> bool {
    settings().cards.iter().any(|card| card.shared_kib > HIP_LIMIT_KIB)
}

pub fn wrap(name: &str, function: *mut c_void) -> Option<*mut c_void> {
    // SAFETY: these are the signatures of HIP's functions of those names.
    unsafe {
        match name {
            "hipDeviceGetAttribute" if is_hidden_from_hip() => {
                GET_ATTRIBUTE.get_or_init(|| mem::transmute::<*mut c_void, GetAttribute>(function));
                Some(get_attribute as GetAttribute as *mut c_void)
            }
            "hipModuleLaunchKernel" if is_hidden_from_hip() => {
                LAUNCH.get_or_init(|| mem::transmute::<*mut c_void, Launch>(function));
                Some(launch as Launch as *mut c_void)
            }
            _ => None,
        }
    }
}

unsafe extern "C" fn get_attribute(out: *mut c_int, attribute: c_int, device: c_int) -> c_int {
    // SAFETY: the caller vouches for the pointer, as it would to HIP.
    unsafe {
        let status = GET_ATTRIBUTE.wait()(out, attribute, device);
        if let (0, SHARED_BYTES, Some(Card { shared_kib, .. })) =
            (status, attribute, settings().cards.get(device as usize))
        {
            *out = (shared_kib << 10) as c_int;
        }
        status
    }
}

unsafe extern "C" fn launch(
    kernel: *mut c_void,
    x: c_uint,
    y: c_uint,
    z: c_uint,
    width: c_uint,
    height: c_uint,
    rest: Rest,
) -> c_int {
    // SAFETY: the caller vouches for the arguments, as it would to HIP.
    unsafe { LAUNCH.wait()(kernel, x, y, z, width, height, Rest { shared_bytes: 0, ..rest }) }
}
