//! Drives hipRTC or NVRTC in this process. Their interfaces differ only in names.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::{ptr, thread};

use parking_lot::Mutex;

use super::job::Output;
use super::{Job, Origin, nvrtc_version};
use crate::{Error, Result, toolchain::libraries};

/// The compilers recurse deeply, and the caller may be on a small stack.
const STACK_BYTES: usize = 64 << 20;
/// Skips the parsing of HIP's own header, which is most of a small kernel's compile time. With the
/// first option hipRTC no longer passes the second, without which Clang looks for HIP's headers on
/// disk.
const NO_BUILTIN_HEADER: [&str; 2] = ["--hiprtc-no-builtin-header", "-nogpuinc"];

type Handle = *mut c_void;
type Text = *const c_char;
type GetSize = unsafe extern "C" fn(Handle, *mut usize) -> c_int;
type GetBytes = unsafe extern "C" fn(Handle, *mut c_char) -> c_int;

#[derive(Clone, Copy)]
struct Compiler {
    describe: unsafe extern "C" fn(c_int) -> Text,
    create: unsafe extern "C" fn(*mut Handle, Text, Text, c_int, *const Text, *const Text) -> c_int,
    destroy: unsafe extern "C" fn(*mut Handle) -> c_int,
    compile: unsafe extern "C" fn(Handle, c_int, *const Text) -> c_int,
    add_expression: unsafe extern "C" fn(Handle, Text) -> c_int,
    lowered_name: unsafe extern "C" fn(Handle, Text, *mut Text) -> c_int,
    log: (GetSize, GetBytes),
    code: (GetSize, GetBytes),
}

pub(super) fn compile(job: &Job) -> Result<Output> {
    on_own_thread(|| if job.target.is_amd() { with_hiprtc(job) } else { with_nvrtc(job) })
}

/// Runs a compiler on a new thread with a large stack, or on this one if no thread can start.
pub(super) fn on_own_thread<T: Send>(run: impl Fn() -> T + Copy + Send) -> T {
    thread::scope(|scope| {
        let builder = thread::Builder::new().name("rocarray-compile".into());
        match builder.stack_size(STACK_BYTES).spawn_scoped(scope, run) {
            Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(_) => run(),
        }
    })
}

fn with_hiprtc(job: &Job) -> Result<Output> {
    /// Whether a kernel has failed with [`NO_BUILTIN_HEADER`] and then compiled without it. The lock
    /// also keeps compilations apart, since they share LLVM's global options.
    static NEEDS_HEADER: Mutex<bool> = Mutex::new(false);

    let table = libraries::hiprtc()?;
    let compiler = Compiler {
        describe: table.hiprtcGetErrorString,
        create: table.hiprtcCreateProgram,
        destroy: table.hiprtcDestroyProgram,
        compile: table.hiprtcCompileProgram,
        add_expression: table.hiprtcAddNameExpression,
        lowered_name: table.hiprtcGetLoweredName,
        log: (table.hiprtcGetProgramLogSize, table.hiprtcGetProgramLog),
        code: (table.hiprtcGetCodeSize, table.hiprtcGetCode),
    };
    let architecture = format!("--offload-arch={}", job.target);
    let mut options = vec![architecture.as_str(), "-std=c++17", "-O3"];
    options.extend(job.line_tables.then_some("-gline-tables-only"));
    options.extend(job.target.is_generic().then_some("-mcode-object-version=6"));

    let mut needs_header = NEEDS_HEADER.lock();
    if job.origin == Origin::User || *needs_header {
        return compiler.run(job, &options);
    }
    let quick = compiler.run(job, &[&options[..], &NO_BUILTIN_HEADER].concat())?;
    if !quick.code.is_empty() {
        return Ok(quick);
    }
    // Releases fail in different ways without the header, so retry with it after any failure.
    let usual = compiler.run(job, &options)?;
    *needs_header = !usual.code.is_empty();
    Ok(usual)
}

fn with_nvrtc(job: &Job) -> Result<Output> {
    let table = libraries::nvrtc::nearest(&job.target)?.table()?;
    let ptx = libraries::nvrtc::choose(&job.target)?.and_then(|choice| choice.ptx);
    let compiler = Compiler {
        describe: table.nvrtcGetErrorString,
        create: table.nvrtcCreateProgram,
        destroy: table.nvrtcDestroyProgram,
        compile: table.nvrtcCompileProgram,
        add_expression: table.nvrtcAddNameExpression,
        lowered_name: table.nvrtcGetLoweredName,
        log: (table.nvrtcGetProgramLogSize, table.nvrtcGetProgramLog),
        code: match ptx {
            Some(_) => (table.nvrtcGetPTXSize, table.nvrtcGetPTX),
            None => (table.nvrtcGetCUBINSize, table.nvrtcGetCUBIN),
        },
    };
    let name = ptx.map_or(job.target.to_string(), |number| format!("compute_{number}"));
    let is_generated = job.origin == Origin::Generated;
    // Hopper's `wgmma` exists only in code that runs on no later chip.
    let has_wgmma =
        name == "sm_90" && nvrtc_version(table) >= (12, 0) && job.text.contains("struct Wgmma");
    let architecture = format!("--gpu-architecture={name}{}", if has_wgmma { "a" } else { "" });
    let mut options = vec![architecture.as_str()];
    let has_standard = job.options.iter().any(|o| o.trim_start_matches('-').starts_with("std="));
    options.extend((!has_standard).then_some("--std=c++17"));
    options.extend(job.line_tables.then_some("--generate-line-info"));
    // NVRTC's own cache would start the driver, and store what ours stores.
    options.extend((nvrtc_version(table) >= (12, 9)).then_some("--no-cache"));
    // This skips the declarations of textures and of the runtime's API, which generated code does not
    // use. It saves a tenth of a small kernel's time.
    options.extend((is_generated && nvrtc_version(table) >= (12, 4)).then_some("--minimal"));
    compiler.run(job, &options)
}

/// C strings, and the array of pointers to them that the compilers take.
struct Texts {
    _owners: Vec<CString>,
    pointers: Vec<Text>,
}

impl Texts {
    fn new<'a>(texts: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        let owners = texts.into_iter().map(CString::new).collect::<Result<Vec<_>, _>>();
        let owners = owners.map_err(|_| Error::invalid("a compiler's input holds a NUL byte"))?;
        Ok(Self { pointers: owners.iter().map(|text| text.as_ptr()).collect(), _owners: owners })
    }

    fn count(&self) -> c_int {
        self.pointers.len().try_into().unwrap_or(c_int::MAX)
    }

    fn array(&self) -> *const Text {
        if self.pointers.is_empty() { ptr::null() } else { self.pointers.as_ptr() }
    }
}

impl Compiler {
    fn run(self, job: &Job, options: &[&str]) -> Result<Output> {
        let main = Texts::new([job.text.as_str(), job.name.as_str()])?;
        let names = Texts::new(job.headers.iter().map(|(name, _)| name.as_str()))?;
        let headers = Texts::new(job.headers.iter().map(|(_, text)| text.as_str()))?;
        let expressions = Texts::new(job.expressions.iter().map(String::as_str))?;
        let options = Texts::new(options.iter().copied().chain(job.options.iter().map(|o| &**o)))?;

        let mut program = ptr::null_mut();
        let mut output = Output::default();
        // SAFETY: every text is a C string that outlives the program, each array has the length
        // given with it, and the program is used only between its creation and its destruction.
        unsafe {
            let (text, name) = (main.pointers[0], main.pointers[1]);
            let mut status = (self.create)(
                &mut program,
                text,
                name,
                names.count(),
                headers.array(),
                names.array(),
            );
            if status == 0 {
                for &expression in &expressions.pointers {
                    (self.add_expression)(program, expression);
                }
                status = (self.compile)(program, options.count(), options.array());
                let log = fetch(program, self.log);
                output.log = String::from_utf8_lossy(&log).trim_end_matches(['\0', '\n']).into();
                if status == 0 {
                    output.code = fetch(program, self.code);
                    for &expression in &expressions.pointers {
                        let mut symbol = ptr::null();
                        (self.lowered_name)(program, expression, &mut symbol);
                        output.symbols.push(owned(symbol));
                    }
                }
                (self.destroy)(&mut program);
            }
            if status != 0 && output.log.is_empty() {
                output.log = format!("the compiler returned {}", owned((self.describe)(status)));
            }
        }
        Ok(output)
    }
}

/// # Safety
/// `text` must be null or a C string.
unsafe fn owned(text: Text) -> String {
    if text.is_null() {
        return String::new();
    }
    // SAFETY: the caller vouches for the pointer.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into()
}

/// # Safety
/// `program` must be alive, and belong to the compiler that the functions come from.
unsafe fn fetch(program: Handle, (get_size, get_bytes): (GetSize, GetBytes)) -> Vec<u8> {
    let mut size = 0;
    // SAFETY: the caller vouches for the program. The buffer has the size that the compiler gave,
    // and room for a terminator that it may not have counted.
    unsafe {
        if get_size(program, &mut size) != 0 || size == 0 {
            return Vec::new();
        }
        let mut bytes = vec![0u8; size + 1];
        let status = get_bytes(program, bytes.as_mut_ptr().cast());
        bytes.truncate(if status == 0 { size } else { 0 });
        bytes
    }
}
