//! LLVM's disassembler, through its C interface.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::Path;
use std::sync::OnceLock;

use libloading::os::unix::{Library, RTLD_LAZY, RTLD_LOCAL};

use crate::{Result, Target};

/// Keeps LLVM to its own symbols, where the process has loaded another release too.
const RTLD_DEEPBIND: c_int = 8;

type Text = *const c_char;
type Context = *mut c_void;

#[derive(Clone, Copy)]
struct Llvm {
    create: unsafe extern "C" fn(Text, Text, Text, usize, c_int, usize, usize) -> Context,
    dispose: unsafe extern "C" fn(Context),
    decode: unsafe extern "C" fn(Context, *const u8, u64, u64, *mut c_char, usize) -> usize,
}

impl Llvm {
    fn open(path: &Path) -> std::result::Result<Self, libloading::Error> {
        // SAFETY: whoever names the file vouches that it is LLVM, whose C interface has these
        // signatures. The library is never unloaded.
        unsafe {
            let library = Library::open(Some(path), RTLD_LAZY | RTLD_LOCAL | RTLD_DEEPBIND)?;
            let library = &*Box::leak(Box::new(library));
            for part in ["TargetInfo", "TargetMC", "Disassembler"] {
                library.get::<extern "C" fn()>(format!("LLVMInitializeAMDGPU{part}").as_bytes())?();
            }
            Ok(Self {
                create: *library.get(b"LLVMCreateDisasmCPUFeatures")?,
                dispose: *library.get(b"LLVMDisasmDispose")?,
                decode: *library.get(b"LLVMDisasmInstruction")?,
            })
        }
    }
}

pub struct Disassembler {
    llvm: Llvm,
    context: Context,
}

impl Disassembler {
    /// The first call of a process decides which LLVM is used.
    pub fn new(llvm: &Path, target: Target, lanes: usize) -> Result<Self> {
        static LLVM: OnceLock<std::result::Result<Llvm, String>> = OnceLock::new();
        let open = || Llvm::open(llvm).map_err(|error| format!("cannot use LLVM: {error}"));
        let llvm = LLVM.get_or_init(open).clone()?;
        let cpu = CString::new(target.to_string())?;
        let features = CString::new(format!("+wavefrontsize{lanes}"))?;
        let triple = c"amdgcn-amd-amdhsa".as_ptr();
        // SAFETY: the texts are C strings, and the callbacks may be null.
        let context = unsafe { (llvm.create)(triple, cpu.as_ptr(), features.as_ptr(), 0, 0, 0, 0) };
        if context.is_null() {
            return Err(format!("this LLVM has no disassembler for {target}").into());
        }
        Ok(Self { llvm, context })
    }

    /// The text and the length of the instruction at the start of `code`.
    pub fn decode(&self, code: &[u8]) -> Result<(String, usize)> {
        let mut text = [0u8; 512];
        let (len, out) = (code.len() as u64, text.as_mut_ptr().cast());
        // SAFETY: the context is alive, and each buffer has the length given with it.
        let size =
            unsafe { (self.llvm.decode)(self.context, code.as_ptr(), len, 0, out, text.len()) };
        if size == 0 {
            return Err(format!("unknown instruction {:02x?}", &code[..code.len().min(8)]).into());
        }
        let text = CStr::from_bytes_until_nul(&text)?.to_str()?;
        let text = text.split(';').next().unwrap_or(text).trim();
        Ok((without_macros(text, u16::from_le_bytes([code[0], code[1]])), size))
    }
}

impl Drop for Disassembler {
    fn drop(&mut self) {
        // SAFETY: the context came from this LLVM, and is not used again.
        unsafe { (self.llvm.dispose)(self.context) }
    }
}

/// Replaces `swizzle(...)` or `hwreg(...)` with the number that it spells, which is the first 16
/// bits of the instruction. The ISA guides define these instructions by that number.
fn without_macros(text: &str, immediate: u16) -> String {
    let split = |name| {
        let (before, rest) = text.split_once(name)?;
        Some(format!("{before}{immediate}{}", rest.split_once(')')?.1))
    };
    split("swizzle(").or_else(|| split("hwreg(")).unwrap_or_else(|| text.into())
}
