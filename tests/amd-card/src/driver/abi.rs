//! The arguments of the driver's calls, as in `linux/kfd_ioctl.h` of interface 1.11. Fields after
//! the last one that is used here are left out.

/// The type of every request to `/dev/kfd`.
pub const REQUEST_TYPE: u8 = b'K';

pub const GET_VERSION: u8 = 0x01;
pub const CREATE_QUEUE: u8 = 0x02;
pub const DESTROY_QUEUE: u8 = 0x03;
pub const SET_MEMORY_POLICY: u8 = 0x04;
pub const GET_CLOCK_COUNTERS: u8 = 0x05;
pub const UPDATE_QUEUE: u8 = 0x07;
pub const CREATE_EVENT: u8 = 0x08;
pub const DESTROY_EVENT: u8 = 0x09;
pub const SET_EVENT: u8 = 0x0a;
pub const RESET_EVENT: u8 = 0x0b;
pub const WAIT_EVENTS: u8 = 0x0c;
pub const SET_SCRATCH_BACKING_VA: u8 = 0x11;
pub const GET_TILE_CONFIG: u8 = 0x12;
pub const SET_TRAP_HANDLER: u8 = 0x13;
pub const GET_PROCESS_APERTURES_NEW: u8 = 0x14;
pub const ACQUIRE_VM: u8 = 0x15;
pub const ALLOC_MEMORY_OF_GPU: u8 = 0x16;
pub const FREE_MEMORY_OF_GPU: u8 = 0x17;
pub const MAP_MEMORY_TO_GPU: u8 = 0x18;
pub const UNMAP_MEMORY_FROM_GPU: u8 = 0x19;
pub const SET_CU_MASK: u8 = 0x1a;
pub const ALLOC_QUEUE_GWS: u8 = 0x1e;
pub const SVM: u8 = 0x20;
pub const SET_XNACK_MODE: u8 = 0x21;
pub const AVAILABLE_MEMORY: u8 = 0x23;

#[repr(C)]
pub struct ClockCounters {
    pub gpu: u64,
    pub cpu: u64,
    pub system: u64,
    pub system_frequency: u64,
}

/// Each range is its first and its last address.
#[repr(C)]
pub struct Apertures {
    pub shared: [u64; 2],
    pub scratch: [u64; 2],
    pub global: [u64; 2],
    pub gpu_id: u32,
}

#[repr(C)]
pub struct GetApertures {
    pub apertures: *mut Apertures,
    pub count: u32,
}

#[repr(C)]
pub struct AvailableMemory {
    pub bytes: u64,
    pub gpu_id: u32,
}

pub const VRAM: u32 = 1 << 0;
pub const USER_POINTER: u32 = 1 << 2;
pub const DOORBELLS: u32 = 1 << 3;
pub const COHERENT: u32 = 1 << 26;
/// The host may map it.
pub const PUBLIC: u32 = 1 << 29;
pub const WRITABLE: u32 = 1 << 31;

#[repr(C)]
pub struct Allocate {
    pub address: u64,
    pub size: u64,
    pub handle: u64,
    /// On the way in, the host's address of a user pointer.
    pub mmap_offset: u64,
    pub gpu_id: u32,
    pub flags: u32,
}

#[repr(C)]
pub struct Map {
    pub handle: u64,
    pub gpu_ids: *const u32,
    pub count: u32,
    pub done: u32,
}

pub const SVM_SET: u32 = 0;
pub const SVM_ACCESS: u32 = 2;
pub const SVM_ACCESS_IN_PLACE: u32 = 3;
pub const SVM_SET_FLAGS: u32 = 5;
pub const SVM_CLEAR_FLAGS: u32 = 6;
pub const SVM_COHERENT: u32 = 2;

/// Its attributes follow it.
#[repr(C)]
pub struct Svm {
    pub start: u64,
    pub size: u64,
    pub operation: u32,
    pub count: u32,
}

#[repr(C)]
pub struct SvmAttribute {
    pub kind: u32,
    pub value: u32,
}

pub const SIGNAL_EVENT: u32 = 0;

#[repr(C)]
pub struct CreateEvent {
    pub page_offset: u64,
    pub trigger_data: u32,
    pub kind: u32,
    pub auto_reset: u32,
    _node: u32,
    pub id: u32,
    pub slot: u32,
}

#[repr(C)]
pub struct EventData {
    _exception: [u64; 5],
    pub id: u32,
}

#[repr(C)]
pub struct WaitEvents {
    pub events: *const EventData,
    pub count: u32,
    pub for_all: u32,
    pub timeout_ms: u32,
    /// 0 if the events came, and 1 if the time ran out.
    pub result: u32,
}

pub const AQL_QUEUE: u32 = 2;

#[repr(C)]
pub struct CreateQueue {
    pub ring: u64,
    pub write_index: u64,
    pub read_index: u64,
    pub doorbell_offset: u64,
    pub ring_bytes: u32,
    pub gpu_id: u32,
    pub kind: u32,
    _percentage: u32,
    _priority: u32,
    pub id: u32,
}
