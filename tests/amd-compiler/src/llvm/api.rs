//! The functions of LLVM's C interface that the look-alike calls, from AMD's `libLLVM.so`.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::LazyLock;

use libloading::Library;

use crate::home;

/// Any of LLVM's opaque handles.
pub type Ref = *mut c_void;
type Text = *const c_char;

pub const TRIPLE: &CStr = c"amdgcn-amd-amdhsa";

macro_rules! functions {
    ($(fn $name:ident($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        #[allow(non_snake_case, reason = "these are LLVM's names")]
        pub struct Api {
            $(pub $name: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
        }

        impl Api {
            /// # Safety
            /// The library must be LLVM.
            unsafe fn of(library: &'static Library) -> Result<Self, libloading::Error> {
                // SAFETY: each type is the one that LLVM's headers declare.
                unsafe { Ok(Self { $($name: *library.get(stringify!($name).as_bytes())?,)* }) }
            }
        }
    };
}

functions! {
    fn LLVMInitializeAMDGPUTargetInfo();
    fn LLVMInitializeAMDGPUTarget();
    fn LLVMInitializeAMDGPUTargetMC();
    fn LLVMInitializeAMDGPUAsmPrinter();
    fn LLVMInitializeAMDGPUAsmParser();
    fn LLVMInitializeAMDGPUDisassembler();
    fn LLVMParseCommandLineOptions(c_int, *const Text, Text);

    fn LLVMContextCreate() -> Ref;
    fn LLVMContextDispose(Ref);
    fn LLVMContextSetDiagnosticHandler(Ref, unsafe extern "C" fn(Ref, *mut c_void), *mut c_void);
    fn LLVMGetDiagInfoDescription(Ref) -> *mut c_char;
    fn LLVMGetDiagInfoSeverity(Ref) -> c_int;
    fn LLVMDisposeMessage(*mut c_char);
    fn LLVMConsumeError(Ref);

    fn LLVMCreateMemoryBufferWithMemoryRangeCopy(*const u8, usize, Text) -> Ref;
    fn LLVMGetBufferStart(Ref) -> *const u8;
    fn LLVMGetBufferSize(Ref) -> usize;
    fn LLVMDisposeMemoryBuffer(Ref);
    fn LLVMParseBitcodeInContext2(Ref, Ref, *mut Ref) -> c_int;

    fn LLVMGetNamedGlobalWithLength(Ref, *const u8, usize) -> Ref;
    fn LLVMGetInitializer(Ref) -> Ref;
    fn LLVMIsAConstantExpr(Ref) -> Ref;
    fn LLVMGetOperand(Ref, c_uint) -> Ref;
    fn LLVMGetValueName2(Ref, *mut usize) -> Text;

    fn LLVMGetTargetFromName(Text) -> Ref;
    fn LLVMCreateTargetMachine(Ref, Text, Text, Text, c_int, c_int, c_int) -> Ref;
    fn LLVMDisposeTargetMachine(Ref);
    fn LLVMCreatePassBuilderOptions() -> Ref;
    fn LLVMPassBuilderOptionsSetSLPVectorization(Ref, c_int);
    fn LLVMDisposePassBuilderOptions(Ref);
    fn LLVMRunPasses(Ref, Text, Ref, Ref) -> Ref;
    fn LLVMTargetMachineEmitToMemoryBuffer(Ref, Ref, c_int, *mut *mut c_char, *mut Ref) -> c_int;

    fn LLVMCreateDisasmCPU(Text, Text, Ref, c_int, Ref, Ref) -> Ref;
    fn LLVMDisasmInstruction(Ref, *const u8, u64, u64, *mut c_char, usize) -> usize;
    fn LLVMDisasmDispose(Ref);
}

/// LLVM, loaded and set up for AMD's targets, or the reason why it cannot be.
pub fn api() -> Result<&'static Api, String> {
    static API: LazyLock<Result<Api, libloading::Error>> = LazyLock::new(|| {
        // SAFETY: the `install` script put LLVM there. The options are static C strings.
        unsafe {
            let llvm = Api::of(Box::leak(Box::new(Library::new(home::path("lib/libLLVM.so"))?)))?;
            (llvm.LLVMInitializeAMDGPUTargetInfo)();
            (llvm.LLVMInitializeAMDGPUTarget)();
            (llvm.LLVMInitializeAMDGPUTargetMC)();
            (llvm.LLVMInitializeAMDGPUAsmPrinter)();
            (llvm.LLVMInitializeAMDGPUAsmParser)();
            (llvm.LLVMInitializeAMDGPUDisassembler)();
            // comgr passes this option too. It lets LLVM drop functions that no kernel calls.
            let options = [c"comgr".as_ptr(), c"-amdgpu-internalize-symbols".as_ptr()];
            (llvm.LLVMParseCommandLineOptions)(2, options.as_ptr(), c"".as_ptr());
            Ok(llvm)
        }
    });
    API.as_ref().map_err(|error| format!("error: {error}"))
}
