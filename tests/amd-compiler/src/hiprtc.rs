//! hipRTC's functions, and the options that ROCm 7's hipRTC adds to its caller's.
//!
//! The safety contract of each function is that of `hiprtc.h`.

use std::ffi::{CStr, c_char, c_int};
use std::{env, fs};

use hip_sys::hiprtc::{HIPRTC_ERROR_COMPILATION, HIPRTC_SUCCESS, hiprtcResult};

use crate::home;
use crate::pipeline::{self, Input, Output};

const INVALID_INPUT: hiprtcResult = 3;
const NAME_EXPRESSION_NOT_VALID: hiprtcResult = 10;

/// The release that the builtin header comes from.
const VERSION: [u32; 3] = [7, 2, 2];
const BUILTIN_HEADER: &str = "hiprtc_runtime.h";
const NO_BUILTIN_HEADER: &str = "--hiprtc-no-builtin-header";

/// What a `hiprtcProgram` points to.
struct Program {
    input: Input,
    log: String,
    output: Output,
}

impl Program {
    fn compile(&mut self, given: &[String]) -> Result<Output, String> {
        let builtin = fs::read_to_string(home::path("share").join(BUILTIN_HEADER));
        let builtin = builtin.map_err(|error| format!("error: {BUILTIN_HEADER}: {error}"))?;
        // The header can always be included by name, whether or not it is included first.
        self.input.headers.insert(0, (BUILTIN_HEADER.into(), builtin));
        pipeline::compile(&self.input, &options(given), &mut self.log)
    }
}

/// The options that hipRTC hands to comgr when it is `given` these.
fn options(given: &[String]) -> Vec<String> {
    let [major, minor, patch] = VERSION;
    let mut options = vec![
        "-O3".into(),
        format!("--hip-version={major}.{minor}.{patch}"),
        format!("-DHIP_VERSION_MAJOR={major}"),
        format!("-DHIP_VERSION_MINOR={minor}"),
        format!("-DHIP_VERSION_PATCH={patch}"),
        "-Wno-gnu-line-marker".into(),
        "-Wno-missing-prototypes".into(),
    ];
    let appended = env::var("HIPRTC_COMPILE_OPTIONS_APPEND").unwrap_or_default();
    options.extend(appended.split_whitespace().map(String::from));
    // `-nogpuinc` comes and goes with the header.
    if !given.iter().any(|option| option == NO_BUILTIN_HEADER) {
        let with_header = ["-D__HIPCC_RTC__", "-nogpuinc", "-include", BUILTIN_HEADER];
        options.extend(with_header.map(String::from));
    }
    let kept = given.iter().filter(|option| ![NO_BUILTIN_HEADER, "-hip-pch"].contains(&&***option));
    options.extend(kept.map(|option| match option.strip_prefix("--gpu-architecture=") {
        Some(target) => format!("--offload-arch={target}"),
        None => option.clone(),
    }));
    options
}

/// # Safety
/// `text` must be a C string.
unsafe fn owned(text: *const c_char) -> String {
    // SAFETY: the caller vouches for the pointer.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into()
}

/// # Safety
/// `texts` must lead to `count` C strings.
unsafe fn all_owned(texts: *const *const c_char, count: c_int) -> Vec<String> {
    // SAFETY: the caller vouches for the array and its strings.
    (0..count).map(|at| unsafe { owned(*texts.offset(at as isize)) }).collect()
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcGetErrorString(result: hiprtcResult) -> *const c_char {
    match result {
        HIPRTC_SUCCESS => c"HIPRTC_SUCCESS".as_ptr(),
        INVALID_INPUT => c"HIPRTC_ERROR_INVALID_INPUT".as_ptr(),
        HIPRTC_ERROR_COMPILATION => c"HIPRTC_ERROR_COMPILATION".as_ptr(),
        NAME_EXPRESSION_NOT_VALID => c"HIPRTC_ERROR_NAME_EXPRESSION_NOT_VALID".as_ptr(),
        _ => std::ptr::null(),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hiprtcCreateProgram(
    program: *mut *mut Program,
    text: *const c_char,
    name: *const c_char,
    count: c_int,
    headers: *const *const c_char,
    names: *const *const c_char,
) -> hiprtcResult {
    // SAFETY: the caller passes C strings, and two arrays of `count` more.
    let input = unsafe {
        Input {
            name: if name.is_null() { "CompileSource".into() } else { owned(name) },
            text: owned(text),
            headers: all_owned(names, count).into_iter().zip(all_owned(headers, count)).collect(),
            expressions: Vec::new(),
        }
    };
    let has_empty_header =
        input.headers.iter().any(|(name, text)| name.is_empty() || text.is_empty());
    if input.text.is_empty() || has_empty_header {
        return INVALID_INPUT;
    }
    let made = Box::new(Program { input, log: String::new(), output: Output::default() });
    // SAFETY: the caller passes a place for the handle.
    unsafe { program.write(Box::into_raw(made)) };
    HIPRTC_SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcDestroyProgram(program: &mut Option<Box<Program>>) -> hiprtcResult {
    *program = None;
    HIPRTC_SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hiprtcCompileProgram(
    program: &mut Program,
    count: c_int,
    options: *const *const c_char,
) -> hiprtcResult {
    // SAFETY: the caller passes `count` C strings.
    match program.compile(&unsafe { all_owned(options, count) }) {
        Ok(output) => {
            program.output = output;
            HIPRTC_SUCCESS
        }
        Err(message) => {
            program.log += &message;
            HIPRTC_ERROR_COMPILATION
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hiprtcAddNameExpression(
    program: &mut Program,
    expression: *const c_char,
) -> hiprtcResult {
    // SAFETY: the caller passes a C string.
    let expression = unsafe { owned(expression) };
    program.input.expressions.push(expression.trim_start_matches('&').into());
    HIPRTC_SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hiprtcGetLoweredName(
    program: &Program,
    expression: *const c_char,
    symbol: &mut *const c_char,
) -> hiprtcResult {
    // SAFETY: the caller passes a C string.
    let expression = unsafe { owned(expression) };
    let mut pairs = program.input.expressions.iter().zip(&program.output.symbols);
    let found = pairs.find(|(known, _)| *known == expression.trim_start_matches('&'));
    found.map_or(NAME_EXPRESSION_NOT_VALID, |(_, lowered)| {
        *symbol = lowered.as_ptr();
        HIPRTC_SUCCESS
    })
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcGetProgramLogSize(program: &Program, size: &mut usize) -> hiprtcResult {
    *size = program.log.len();
    HIPRTC_SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hiprtcGetProgramLog(program: &Program, to: *mut u8) -> hiprtcResult {
    // SAFETY: the caller has room for the size that it was told.
    unsafe { to.copy_from(program.log.as_ptr(), program.log.len()) };
    HIPRTC_SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcGetCodeSize(program: &Program, size: &mut usize) -> hiprtcResult {
    *size = program.output.code.len();
    HIPRTC_SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hiprtcGetCode(program: &Program, to: *mut u8) -> hiprtcResult {
    // SAFETY: the caller has room for the size that it was told.
    unsafe { to.copy_from(program.output.code.as_ptr(), program.output.code.len()) };
    HIPRTC_SUCCESS
}
