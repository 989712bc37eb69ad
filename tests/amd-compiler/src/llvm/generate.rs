//! Optimises bitcode and generates an object file from it.

use std::ffi::{CStr, CString, c_int, c_void};
use std::{ptr, slice};

use super::api::{Api, Ref, TRIPLE, api};
use crate::pipeline::Output;

// Values of the enums in LLVM's `TargetMachine.h` and `Core.h`.
const POSITION_INDEPENDENT: c_int = 2;
const DEFAULT_CODE_MODEL: c_int = 0;
const OBJECT_FILE: c_int = 1;
const ERROR: c_int = 0;
const WARNING: c_int = 1;

/// What LLVM has reported so far.
struct Diagnostics {
    llvm: &'static Api,
    log: String,
    failed: bool,
}

/// Gives the object file for `target`, such as `gfx950:xnack-`, and the symbol that each of the
/// `variables` points to. `level` is what follows `-O`. LLVM's messages are added to `log`.
pub fn generate(
    bitcode: &[u8],
    target: &str,
    level: &str,
    variables: &[String],
    log: &mut String,
) -> Result<Output, String> {
    let llvm = api()?;
    let mut diagnostics = Diagnostics { llvm, log: String::new(), failed: false };
    // SAFETY: each handle is used between its creation and its disposal. The context owns the
    // module, and ends before the diagnostics that its handler writes to.
    let output = unsafe {
        let context = (llvm.LLVMContextCreate)();
        (llvm.LLVMContextSetDiagnosticHandler)(context, report, (&raw mut diagnostics).cast());
        let (start, len) = (bitcode.as_ptr(), bitcode.len());
        let buffer = (llvm.LLVMCreateMemoryBufferWithMemoryRangeCopy)(start, len, c"".as_ptr());
        let mut module = ptr::null_mut();
        let output = if (llvm.LLVMParseBitcodeInContext2)(context, buffer, &mut module) == 0 {
            let symbols = variables.iter().map(|name| pointee(llvm, module, name)).collect();
            object_file(llvm, module, target, level).map(|code| Output { code, symbols })
        } else {
            Err(String::new())
        };
        (llvm.LLVMDisposeMemoryBuffer)(buffer);
        (llvm.LLVMContextDispose)(context);
        output
    };
    *log += &diagnostics.log;
    if diagnostics.failed { Err(String::new()) } else { output }
}

/// # Safety
/// `info` must be a diagnostic, and `data` must lead to `Diagnostics` that nothing else is using.
unsafe extern "C" fn report(info: Ref, data: *mut c_void) {
    // SAFETY: the caller vouches for both. The description is a C string that is ours to free.
    unsafe {
        let Diagnostics { llvm, log, failed } = &mut *data.cast();
        let severity = (llvm.LLVMGetDiagInfoSeverity)(info);
        let label = match severity {
            ERROR => "error",
            WARNING => "warning",
            _ => return,
        };
        let text = (llvm.LLVMGetDiagInfoDescription)(info);
        *log += &format!("{label}: {}\n", CStr::from_ptr(text).to_string_lossy());
        *failed |= severity == ERROR;
        (llvm.LLVMDisposeMessage)(text);
    }
}

/// The symbol whose address is the initial value of a variable; empty if there is no such variable.
///
/// # Safety
/// `module` must be alive.
unsafe fn pointee(llvm: &Api, module: Ref, variable: &str) -> CString {
    // SAFETY: each value belongs to the module, and a global's name is a C string.
    unsafe {
        let global = (llvm.LLVMGetNamedGlobalWithLength)(module, variable.as_ptr(), variable.len());
        if global.is_null() {
            return CString::default();
        }
        let mut value = (llvm.LLVMGetInitializer)(global);
        // The address of a variable is wrapped in a cast between address spaces.
        while !(llvm.LLVMIsAConstantExpr)(value).is_null() {
            value = (llvm.LLVMGetOperand)(value, 0);
        }
        CStr::from_ptr((llvm.LLVMGetValueName2)(value, &mut 0)).into()
    }
}

/// # Safety
/// `module` must be alive.
unsafe fn object_file(
    llvm: &Api,
    module: Ref,
    target: &str,
    level: &str,
) -> Result<Vec<u8>, String> {
    let c_string = |text: String| CString::new(text).map_err(|error| format!("error: {error}"));
    let mut parts = target.split(':');
    let processor = c_string(parts.next().unwrap_or_default().into())?;
    // A target says `xnack-` where LLVM says `-xnack`.
    let features = parts.filter_map(|part| part.split_at_checked(part.len().checked_sub(1)?));
    let features: Vec<_> = features.map(|(name, sign)| [sign, name].concat()).collect();
    let (features, passes) =
        (c_string(features.join(","))?, c_string(format!("default<O{level}>"))?);
    let effort = level.parse().unwrap_or(2).min(3);

    // SAFETY: the caller vouches for the module, every text is a C string, and each other handle is
    // used between its creation and its disposal.
    unsafe {
        let machine = (llvm.LLVMCreateTargetMachine)(
            (llvm.LLVMGetTargetFromName)(c"amdgcn".as_ptr()),
            TRIPLE.as_ptr(),
            processor.as_ptr(),
            features.as_ptr(),
            effort,
            POSITION_INDEPENDENT,
            DEFAULT_CODE_MODEL,
        );
        let options = (llvm.LLVMCreatePassBuilderOptions)();
        // Clang turns this on from -O2, where the C interface leaves it off.
        (llvm.LLVMPassBuilderOptionsSetSLPVectorization)(options, (effort >= 2).into());
        let refusal = (llvm.LLVMRunPasses)(module, passes.as_ptr(), machine, options);
        (llvm.LLVMDisposePassBuilderOptions)(options);

        let (mut message, mut buffer) = (ptr::null_mut(), ptr::null_mut());
        let emit = llvm.LLVMTargetMachineEmitToMemoryBuffer;
        let result = if !refusal.is_null() {
            (llvm.LLVMConsumeError)(refusal);
            Err(format!("error: LLVM has no passes for the option -O{level}"))
        } else if emit(machine, module, OBJECT_FILE, &mut message, &mut buffer) != 0 {
            Err(format!("error: {}", CStr::from_ptr(message).to_string_lossy()))
        } else {
            let (start, len) =
                ((llvm.LLVMGetBufferStart)(buffer), (llvm.LLVMGetBufferSize)(buffer));
            Ok(slice::from_raw_parts(start, len).to_vec())
        };
        (llvm.LLVMDisposeMessage)(message);
        (llvm.LLVMDisposeMemoryBuffer)(buffer);
        (llvm.LLVMDisposeTargetMachine)(machine);
        result
    }
}
