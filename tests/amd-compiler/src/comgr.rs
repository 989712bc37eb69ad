//! The functions of comgr that depend on its LLVM: the list of targets, and the disassembler. The
//! real comgr serves the others.
//!
//! The safety contract of each function is that of `amd_comgr.h`.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char, c_void};
use std::fs;
use std::sync::{LazyLock, Mutex, PoisonError};

use hip_sys::comgr::{AMD_COMGR_STATUS_SUCCESS as SUCCESS, amd_comgr_status_t as Status};

use crate::home;
use crate::llvm::Disassembler;

const ERROR: Status = 1;
const INVALID_ARGUMENT: Status = 2;

const ISA_PREFIX: &str = "amdgcn-amd-amdhsa--";
/// No instruction of any target is longer.
const MAX_INSTRUCTION_BYTES: usize = 20;

static ISA_NAMES: LazyLock<Vec<CString>> = LazyLock::new(|| {
    let targets = fs::read_to_string(home::path("share/targets")).unwrap_or_default();
    targets.lines().filter_map(|target| CString::new([ISA_PREFIX, target].concat()).ok()).collect()
});

/// The target in an ISA name, such as `gfx950:xnack-`, if Clang takes it with those features.
///
/// # Safety
/// `isa` must be a C string.
unsafe fn valid_target<'a>(isa: *const c_char) -> Option<&'a str> {
    static ANSWERS: Mutex<BTreeMap<String, bool>> = Mutex::new(BTreeMap::new());
    // SAFETY: the caller vouches for the pointer.
    let target = unsafe { CStr::from_ptr(isa) }.to_str().ok()?.strip_prefix(ISA_PREFIX)?;
    let ask = || {
        let mut clang = home::tool("clang");
        clang.args(["-###", "-c", "-x", "hip", "/dev/null", "-nogpuinc", "-nogpulib"]);
        clang.arg(format!("--offload-arch={target}")).output().is_ok_and(|run| run.status.success())
    };
    let mut answers = ANSWERS.lock().unwrap_or_else(PoisonError::into_inner);
    answers.entry(target.into()).or_insert_with(ask).then_some(target)
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_get_version(major: &mut usize, minor: &mut usize) {
    (*major, *minor) = (3, 0);
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_get_isa_count(count: &mut usize) -> Status {
    *count = ISA_NAMES.len();
    SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_get_isa_name(index: usize, name: &mut *const c_char) -> Status {
    ISA_NAMES.get(index).map_or(INVALID_ARGUMENT, |found| {
        *name = found.as_ptr();
        SUCCESS
    })
}

/// rocarray calls this only to learn whether a target is valid, so the node holds nothing.
#[unsafe(no_mangle)]
unsafe extern "C" fn amd_comgr_get_isa_metadata(isa: *const c_char, node: &mut u64) -> Status {
    *node = 0;
    // SAFETY: the caller passes a C string.
    unsafe { valid_target(isa) }.map_or(INVALID_ARGUMENT, |_| SUCCESS)
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_destroy_metadata(_node: u64) -> Status {
    SUCCESS
}

type Read = unsafe extern "C" fn(u64, *mut u8, u64, *mut c_void) -> u64;
type PrintInstruction = unsafe extern "C" fn(*const c_char, *mut c_void);
type PrintAddress = unsafe extern "C" fn(u64, *mut c_void);

/// What an `amd_comgr_disassembly_info_t` points to.
struct Disassembly {
    disassembler: Disassembler,
    read: Read,
    print_instruction: PrintInstruction,
    print_address: PrintAddress,
}

#[unsafe(no_mangle)]
unsafe extern "C" fn amd_comgr_create_disassembly_info(
    isa: *const c_char,
    read: Read,
    print_instruction: PrintInstruction,
    print_address: PrintAddress,
    info: &mut *mut Disassembly,
) -> Status {
    // SAFETY: the caller passes a C string.
    let processor = unsafe { valid_target(isa) }.and_then(|target| target.split(':').next());
    let Some(disassembler) = processor.and_then(Disassembler::new) else { return INVALID_ARGUMENT };
    *info = Box::into_raw(Box::new(Disassembly {
        disassembler,
        read,
        print_instruction,
        print_address,
    }));
    SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_destroy_disassembly_info(info: Box<Disassembly>) -> Status {
    drop(info);
    SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C" fn amd_comgr_disassemble_instruction(
    info: &Disassembly,
    address: u64,
    data: *mut c_void,
    size: &mut u64,
) -> Status {
    let mut code = [0; MAX_INSTRUCTION_BYTES];
    // SAFETY: the buffer has this length, and the caller's callback takes its own `data`.
    let len = unsafe { (info.read)(address, code.as_mut_ptr(), code.len() as u64, data) };
    let decoded = code.get(..len as usize).and_then(|code| info.disassembler.decode(code, address));
    let Some((text, len)) = decoded else { return ERROR };
    *size = len as u64;
    // SAFETY: the text is a C string, and the caller's callback takes its own `data`.
    unsafe { (info.print_instruction)(text.as_ptr(), data) };

    let name = text.to_bytes().trim_ascii_start();
    if name.starts_with(b"s_branch") || name.starts_with(b"s_cbranch") {
        // The low half of a branch counts words from the next instruction.
        let words = i64::from(i16::from_le_bytes([code[0], code[1]]));
        // SAFETY: the caller's callback takes its own `data`.
        unsafe { (info.print_address)((address + *size).wrapping_add_signed(4 * words), data) };
    }
    SUCCESS
}
