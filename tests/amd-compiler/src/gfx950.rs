//! Lets gfx950 code run under the HIP of ROCm 6.3.3, which does not know that target.
//!
//! The emulated card shows a gfx950 to the runtime as a gfx942, and decodes its code as gfx950. These
//! two functions stand in front of HIP's: one gives the card its real name back, and the other labels
//! the code so that the runtime accepts it. Both pass straight through for any other card.
//!
//! The safety contract of each function is that of `hip_runtime_api.h`.

use std::ffi::{c_char, c_int};
use std::sync::LazyLock;
use std::{env, slice};

use hip_sys::Library;
use hip_sys::hip::{Hip, hipDeviceProp_tR0600, hipError_t, hipModule_t, hipSuccess};
use object::LittleEndian as LE;
use object::elf::{ELFMAG, FileHeader64};

use crate::home;

const SHARED_OBJECT_INIT_FAILED: hipError_t = 303;
/// The low byte of an AMD code object's ELF flags names its processor.
const PROCESSOR_MASK: u32 = 0xff;
const GFX942: u32 = 0x4c;
const GFX950: u32 = 0x4f;

static REAL: LazyLock<Option<Hip>> = LazyLock::new(|| {
    // SAFETY: the `install` script put the real HIP runtime there.
    unsafe { Hip::load(Library::open(home::path("runtime/lib/libamdhip64.so.6")).ok()?).ok() }
});

/// For each emulated card, in HIP's order, whether it is a gfx950.
fn cards() -> Vec<bool> {
    let targets = env::var("AMD_CARD_TARGETS").unwrap_or_default();
    targets.split(',').map(|target| target.starts_with("gfx950")).collect()
}

#[unsafe(no_mangle)]
extern "C" fn hipGetDevicePropertiesR0600(
    properties: &mut hipDeviceProp_tR0600,
    device: c_int,
) -> hipError_t {
    let Some(get) = REAL.as_ref().and_then(|hip| hip.hipGetDevicePropertiesR0600) else {
        return SHARED_OBJECT_INIT_FAILED;
    };
    // SAFETY: the struct has the layout that this function fills.
    let status = unsafe { get(properties, device) };
    if status == hipSuccess && cards().get(device as usize) == Some(&true) {
        // The features that follow the name stay.
        properties.gcnArchName[..6].copy_from_slice(&b"gfx950".map(|byte| byte as c_char));
    }
    status
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hipModuleLoadData(module: *mut hipModule_t, image: *const u8) -> hipError_t {
    let Some(hip) = REAL.as_ref() else { return SHARED_OBJECT_INIT_FAILED };
    // SAFETY: the caller passes a place for the handle, and a code object or a bundle.
    unsafe {
        let relabelled = cards().contains(&true).then(|| as_gfx942(image)).flatten();
        // HIP may go on reading an image for as long as its module is loaded.
        let image = relabelled.map_or(image, |copy| copy.leak().as_ptr());
        (hip.hipModuleLoadData)(module, image.cast())
    }
}

/// A copy of a gfx950 code object that claims to be for gfx942; `None` for any other image.
///
/// # Safety
/// `image` must lead to a whole code object or offload bundle.
unsafe fn as_gfx942(image: *const u8) -> Option<Vec<u8>> {
    // SAFETY: either kind of image is longer than an ELF header, and any bytes are a valid header.
    let header = unsafe { image.cast::<FileHeader64<LE>>().read_unaligned() };
    let flags = header.e_flags.get(LE);
    if header.e_ident.magic != ELFMAG || flags & PROCESSOR_MASK != GFX950 {
        return None;
    }
    // HIP is not told an image's size. lld puts the table of sections last.
    let table = usize::from(header.e_shnum.get(LE)) * usize::from(header.e_shentsize.get(LE));
    // SAFETY: the table of sections lies within the code object.
    let whole = unsafe { slice::from_raw_parts(image, header.e_shoff.get(LE) as usize + table) };
    let mut copy = whole.to_vec();
    let (header, _) = object::from_bytes_mut::<FileHeader64<LE>>(&mut copy).ok()?;
    header.e_flags.set(LE, flags & !PROCESSOR_MASK | GFX942);
    Some(copy)
}
