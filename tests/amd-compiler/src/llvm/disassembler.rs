//! LLVM's disassembler, which knows instructions that the real comgr's does not.

use std::ffi::{CStr, CString};
use std::ptr::null_mut;

use super::api::{Api, Ref, TRIPLE, api};

pub struct Disassembler {
    llvm: &'static Api,
    context: Ref,
}

impl Disassembler {
    /// `processor` must be one that LLVM knows, such as `gfx950`, or LLVM may end the process.
    pub fn new(processor: &str) -> Option<Self> {
        let (llvm, processor) = (api().ok()?, CString::new(processor).ok()?);
        let (triple, none) = (TRIPLE.as_ptr(), null_mut());
        // SAFETY: both texts are C strings, and the callbacks are optional.
        let context =
            unsafe { (llvm.LLVMCreateDisasmCPU)(triple, processor.as_ptr(), none, 0, none, none) };
        (!context.is_null()).then(|| Self { llvm, context })
    }

    /// The text and the size of the instruction that `code` starts with, if that is a legal one.
    pub fn decode(&self, code: &[u8], address: u64) -> Option<(CString, usize)> {
        let mut text = [0u8; 512];
        // SAFETY: the context is alive, and each buffer has the length given with it.
        let size = unsafe {
            (self.llvm.LLVMDisasmInstruction)(
                self.context,
                code.as_ptr(),
                code.len() as u64,
                address,
                text.as_mut_ptr().cast(),
                text.len(),
            )
        };
        Some((CStr::from_bytes_until_nul(&text).ok()?.into(), size)).filter(|_| size > 0)
    }
}

impl Drop for Disassembler {
    fn drop(&mut self) {
        // SAFETY: the context is alive, and is not used again.
        unsafe { (self.llvm.LLVMDisasmDispose)(self.context) }
    }
}
