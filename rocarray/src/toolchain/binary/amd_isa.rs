//! AMD machine code, decoded and matched to its lines by comgr.

use std::ffi::{CStr, CString, c_char, c_void};
use std::process;

use hip_sys::comgr::{AMD_COMGR_DATA_KIND_EXECUTABLE, AMD_COMGR_STATUS_SUCCESS as SUCCESS, Comgr};
use hip_sys::comgr::{amd_comgr_data_t, amd_comgr_symbolizer_info_t};

use super::Decoded;
use super::budget::{self, Budget};
use super::elf::{self, Function};
use crate::toolchain::wire::{Reader, Writer};
use crate::{Error, Result, Target, toolchain::libraries};

/// Runs [`decode`] for a parent process. The request is the parent's id and the arguments. The answer
/// is an error's text, which is empty on success, and then the instructions.
pub(crate) fn serve(request: &[u8]) -> Option<Vec<u8>> {
    let mut input = Reader(request);
    // Where no child can be started, the caller's own process serves the request.
    if input.number()? != process::id() as usize {
        budget::confine_process();
    }
    let decoded = decode(input.bytes()?, &Target::new(&input.text()?).ok()?, &input.text()?);
    let mut out = Writer::default();
    out.bytes(decoded.as_ref().err().map(Error::to_string).unwrap_or_default());
    for Decoded { offset, text, frames } in decoded.unwrap_or_default() {
        out.number(offset as usize).bytes(text).number(frames.len());
        for (file, line) in frames {
            out.bytes(file).number(line as usize);
        }
    }
    Some(out.0)
}

/// What comgr's callbacks read and write.
struct Exchange<'a> {
    function: &'a Function<'a>,
    text: String,
    branch: Option<u64>,
}

unsafe extern "C" fn read(address: u64, to: *mut c_char, len: u64, data: *mut c_void) -> u64 {
    // SAFETY: comgr passes back the `Exchange` that it was given, and has room for `len` bytes.
    unsafe {
        let Function { address: start, code, .. } = (*data.cast::<Exchange>()).function;
        let rest = code.get(address.wrapping_sub(*start) as usize..).unwrap_or_default();
        let len = rest.len().min(len as usize);
        to.cast::<u8>().copy_from_nonoverlapping(rest.as_ptr(), len);
        len as u64
    }
}

unsafe extern "C" fn print(text: *const c_char, data: *mut c_void) {
    // SAFETY: comgr passes a C string, and the `Exchange` that it was given.
    unsafe { (*data.cast::<Exchange>()).text += &CStr::from_ptr(text).to_string_lossy() }
}

unsafe extern "C" fn note_branch(address: u64, data: *mut c_void) {
    // SAFETY: comgr passes back the `Exchange` that it was given.
    unsafe { (*data.cast::<Exchange>()).branch = Some(address) }
}

/// The instructions of one function. LLVM's readers can crash on bytes that no compiler wrote.
pub(crate) fn decode(bytes: &[u8], target: &Target, symbol: &str) -> Result<Vec<Decoded>> {
    let function = elf::function(bytes, symbol).map_err(|bad| bad.in_code_object())?;
    let comgr = libraries::comgr()?;
    let known = libraries::rocm::architectures(comgr);
    // Features do not change the encoding, and ROCm 5's comgr garbles them and prints a warning.
    let isa = CString::new(Target::new(target.architecture())?.isa_name()).unwrap_or_default();
    let mut info = Default::default();
    // SAFETY: comgr knows the target, and the pointers are valid for the call.
    let created = known.iter().any(|name| name == target.architecture())
        && unsafe {
            (comgr.amd_comgr_create_disassembly_info)(
                isa.as_ptr(),
                read,
                print,
                note_branch,
                &mut info,
            ) == SUCCESS
        };
    if !created {
        return Err(Error::invalid(format!("this ROCm release cannot disassemble {target}")));
    }
    let symbolizer = function.has_lines.then(|| Symbolizer::new(comgr, bytes)).flatten();
    let (mut decoded, mut budget) = (Vec::new(), Budget::disassembly());
    let (mut offset, mut listed) = (0, Ok(()));
    while listed.is_ok()
        && let Some(word) = function.code.get(offset as usize..).and_then(<[u8]>::first_chunk)
    {
        let address = function.address.wrapping_add(offset);
        let mut exchange = Exchange { function: &function, text: String::new(), branch: None };
        let mut size = 0;
        // SAFETY: `info` is alive, and its callbacks take an `Exchange`.
        let status = unsafe {
            (comgr.amd_comgr_disassemble_instruction)(
                info,
                address,
                (&raw mut exchange).cast(),
                &mut size,
            )
        };
        let text = exchange.text.split_whitespace().collect::<Vec<_>>().join(" ");
        let text = match exchange.branch {
            _ if status != SUCCESS => format!(".long {:#010x}", u32::from_le_bytes(*word)),
            Some(to) => format!("{text} -> {:06x}", to.wrapping_sub(function.address)),
            None => text,
        };
        let frames = symbolizer.as_ref().map(|lines| lines.frames(&function, address));
        listed = Decoded { offset, text, frames: frames.unwrap_or_default() }
            .append_to(&mut decoded, &mut budget);
        offset += if status == SUCCESS { size.max(4) } else { 4 };
    }
    // SAFETY: `info` is alive, and is not used again.
    unsafe { (comgr.amd_comgr_destroy_disassembly_info)(info) };
    listed.map(|()| decoded)
}

/// A reader of a code object's line tables.
struct Symbolizer {
    comgr: &'static Comgr,
    data: amd_comgr_data_t,
    info: Option<amd_comgr_symbolizer_info_t>,
}

impl Symbolizer {
    fn new(comgr: &'static Comgr, bytes: &[u8]) -> Option<Self> {
        let (mut data, mut info) = Default::default();
        // SAFETY: the pointers are valid for the calls, and comgr copies the bytes.
        unsafe {
            if (comgr.amd_comgr_create_data)(AMD_COMGR_DATA_KIND_EXECUTABLE, &mut data) != SUCCESS {
                return None;
            }
            let made = (comgr.amd_comgr_set_data)(data, bytes.len(), bytes.as_ptr().cast())
                == SUCCESS
                && (comgr.amd_comgr_create_symbolizer_info)(data, print, &mut info) == SUCCESS;
            Some(Self { comgr, data, info: made.then_some(info) })
        }
    }

    fn frames(&self, function: &Function<'_>, address: u64) -> Vec<(String, u32)> {
        let mut exchange = Exchange { function, text: String::new(), branch: None };
        if let Some(info) = self.info {
            // SAFETY: `info` is alive, and its callback takes an `Exchange`.
            unsafe {
                (self.comgr.amd_comgr_symbolize)(info, address, true, (&raw mut exchange).cast())
            };
        }
        // Each frame reads "FUNCTION at FILE:LINE:COLUMN".
        let frame = |text: &str| {
            let (place, _column) = text.split_once(" at ")?.1.rsplit_once(':')?;
            let (file, line) = place.rsplit_once(':')?;
            Some((file.to_owned(), line.parse().ok()?))
        };
        exchange.text.lines().filter_map(frame).collect()
    }
}

impl Drop for Symbolizer {
    fn drop(&mut self) {
        // SAFETY: both handles are alive, and are not used again.
        unsafe {
            self.info.map(|info| (self.comgr.amd_comgr_destroy_symbolizer_info)(info));
            (self.comgr.amd_comgr_release_data)(self.data);
        }
    }
}
