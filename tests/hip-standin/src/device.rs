//! Devices, their properties, and each thread's current one.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::ffi::{c_char, c_int, c_uint};
use std::sync::Mutex;

use hip_sys::hip::{self, DeviceProperties, Hip, hipDeviceProp_tR0000, hipDeviceProp_tR0600};

use crate::lock;
use crate::settings::*;
use crate::status::*;

thread_local! {
    static CURRENT: Cell<usize> = const { Cell::new(0) };
}

/// Pairs of a device and another whose memory it may use.
static PEERS: Mutex<BTreeSet<(usize, usize)>> = Mutex::new(BTreeSet::new());

pub fn current() -> usize {
    CURRENT.get()
}

pub fn checked(device: c_int) -> Result<usize> {
    usize::try_from(device)
        .ok()
        .filter(|&index| index < settings().targets.len())
        .ok_or(hipErrorInvalidDevice)
}

pub fn target(device: usize) -> &'static str {
    &settings().targets[device]
}

/// Whether a kernel on `device` may use memory of `owner`.
pub fn reaches(device: usize, owner: usize) -> bool {
    device == owner || lock(&PEERS).contains(&(device, owner))
}

fn any_device() -> Result {
    require(!settings().targets.is_empty(), hipErrorNoDevice)
}

fn properties<const B: usize, const A: usize>(device: c_int) -> Result<DeviceProperties<B, A>> {
    let mut properties = DeviceProperties::default();
    for (to, from) in properties.gcnArchName.iter_mut().zip(target(checked(device)?).bytes()) {
        *to = from as c_char;
    }
    Ok(properties)
}

fn attribute(which: c_int, device: usize) -> Result<u32> {
    Ok(match which {
        hip::hipDeviceAttributeIntegrated => target(device).starts_with("gfx115").into(),
        hip::hipDeviceAttributeMaxBlockDimX..=hip::hipDeviceAttributeMaxBlockDimZ
        | hip::hipDeviceAttributeMaxThreadsPerBlock => MAX_GROUP_SIZE,
        hip::hipDeviceAttributeMaxGridDimX..=hip::hipDeviceAttributeMaxGridDimZ => {
            MAX_GROUPS[(which - hip::hipDeviceAttributeMaxGridDimX) as usize]
        }
        hip::hipDeviceAttributeMaxThreadsPerMultiProcessor => ITEMS_PER_UNIT,
        hip::hipDeviceAttributeMultiprocessorCount => settings().compute_units,
        hip::hipDeviceAttributePciBusId => device as u32 + 1,
        hip::hipDeviceAttributeL2CacheSize => 4 << 20,
        hip::hipDeviceAttributePciDeviceId => 0,
        hip::hipDeviceAttributeMaxSharedMemoryPerBlock => settings().shared_bytes as u32,
        hip::hipDeviceAttributeWarpSize => wave_size(target(device)),
        _ => return Err(hipErrorInvalidValue),
    })
}

export! { Hip;
    fn hipInit(flags: c_uint) {
        require(flags == 0, hipErrorInvalidValue).and(any_device())
    }

    fn hipRuntimeGetVersion(version: *mut c_int) {
        give(version, settings().version)
    }

    fn hipDriverGetVersion(version: *mut c_int) {
        give(version, settings().version)
    }

    fn hipGetDeviceCount(count: *mut c_int) {
        give(count, settings().targets.len() as c_int).and(any_device())
    }

    fn hipSetDevice(device: c_int) {
        checked(device).map(|device| CURRENT.set(device))
    }

    fn hipDeviceGetName(name: *mut c_char, len: c_int, device: c_int) {
        checked(device)?;
        give_text(name, len.max(0) as usize, "HIP stand-in")
    }

    fn hipDeviceGetPCIBusId(id: *mut c_char, len: c_int, device: c_int) {
        let bus = attribute(hip::hipDeviceAttributePciBusId, checked(device)?)?;
        give_text(id, len.max(0) as usize, &format!("0000:{bus:02x}:00.0"))
    }

    fn hipDeviceTotalMem(bytes: *mut usize, device: c_int) {
        checked(device)?;
        give(bytes, settings().memory_bytes)
    }

    fn hipDeviceGetAttribute(value: *mut c_int, which: c_int, device: c_int) {
        give(value, attribute(which, checked(device)?)? as c_int)
    }

    fn hipGetDeviceProperties(out: *mut hipDeviceProp_tR0000, device: c_int) {
        give(out, properties(device)?)
    }

    fn hipGetDevicePropertiesR0600(out: *mut hipDeviceProp_tR0600, device: c_int) {
        give(out, properties(device)?)
    }

    fn hipDeviceCanAccessPeer(can: *mut c_int, device: c_int, peer: c_int) {
        give(can, (checked(device)? != checked(peer)?).into())
    }

    fn hipDeviceEnablePeerAccess(peer: c_int, flags: c_uint) {
        require(flags == 0, hipErrorInvalidValue)?;
        require(checked(peer)? != current(), hipErrorInvalidDevice)?;
        require(lock(&PEERS).insert((current(), checked(peer)?)), hipErrorPeerAccessAlreadyEnabled)
    }
}
