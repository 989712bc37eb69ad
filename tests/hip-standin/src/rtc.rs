//! hipRTC: the real one, with each program's inputs kept so that they can be built for the host.

use std::ffi::{CStr, CString, c_char, c_int};
use std::path::PathBuf;
use std::ptr;
use std::sync::{LazyLock, Mutex};

use amd_code::Recipe;
use hip_sys::Library;
use hip_sys::hiprtc::{Hiprtc, hiprtcProgram};

use crate::handles::Handles;
use crate::status::*;
use crate::{fatal, image, lock, settings};

static PROGRAMS: Handles<Mutex<Program>> = Handles::new("program");

static REAL: LazyLock<Hiprtc> = LazyLock::new(|| {
    // SAFETY: whoever set the variable vouches that it names hipRTC.
    unsafe {
        Library::open(settings::needed::<PathBuf>("HIPRTC")).and_then(|real| Hiprtc::load(real))
    }
    .unwrap_or_else(|error| fatal(error))
});

#[derive(Default)]
struct Program {
    real: usize,
    recipe: Recipe,
    expressions: Vec<CString>,
    code: Vec<u8>,
}

fn check(status: c_int) -> Result {
    require(status == 0, status)
}

fn real(program: hiprtcProgram) -> Result<hiprtcProgram> {
    Ok(lock(&*PROGRAMS.get(program)?).real as hiprtcProgram)
}

/// # Safety
/// `list` must hold `count` C strings.
unsafe fn texts(list: *const *const c_char, count: c_int) -> impl Iterator<Item = String> {
    // SAFETY: the caller vouches for the list.
    (0..count as isize).map(move |index| unsafe { text(*list.offset(index)) })
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcGetErrorString(status: c_int) -> *const c_char {
    // SAFETY: hipRTC accepts any status.
    unsafe { (REAL.hiprtcGetErrorString)(status) }
}

export! { Hiprtc;
    fn hiprtcCreateProgram(
        program: *mut hiprtcProgram, source: *const c_char, name: *const c_char,
        count: c_int, headers: *const *const c_char, names: *const *const c_char,
    ) {
        let mut real = ptr::null_mut();
        check((REAL.hiprtcCreateProgram)(&mut real, source, name, count, headers, names))?;
        let headers = texts(names, count).zip(texts(headers, count)).collect();
        let recipe = Recipe { source: text(source), headers, ..Recipe::default() };
        give(program, PROGRAMS.insert(Mutex::new(Program { real: real as usize, recipe, ..Program::default() })))
    }

    fn hiprtcDestroyProgram(program: *mut hiprtcProgram) {
        check((REAL.hiprtcDestroyProgram)(&mut real(*program)?))?;
        PROGRAMS.remove(*program).map(drop)
    }

    fn hiprtcAddNameExpression(program: hiprtcProgram, expression: *const c_char) {
        check((REAL.hiprtcAddNameExpression)(real(program)?, expression))?;
        lock(&*PROGRAMS.get(program)?).expressions.push(CStr::from_ptr(expression).into());
        Ok(())
    }

    fn hiprtcCompileProgram(program: hiprtcProgram, count: c_int, options: *const *const c_char) {
        let (real, program) = (real(program)?, PROGRAMS.get(program)?);
        let Program { recipe, expressions, code, .. } = &mut *lock(&program);
        check((REAL.hiprtcCompileProgram)(real, count, options))?;
        recipe.options = texts(options, count).collect();
        for expression in expressions {
            let mut symbol = ptr::null();
            check((REAL.hiprtcGetLoweredName)(real, expression.as_ptr(), &mut symbol))?;
            recipe.symbols.push((text(expression.as_ptr()), text(symbol)));
        }
        let mut size = 0;
        check((REAL.hiprtcGetCodeSize)(real, &mut size))?;
        code.resize(size, 0);
        check((REAL.hiprtcGetCode)(real, code.as_mut_ptr().cast()))?;
        image::attach(code, recipe);
        Ok(())
    }

    fn hiprtcGetCodeSize(program: hiprtcProgram, size: *mut usize) {
        give(size, lock(&*PROGRAMS.get(program)?).code.len())
    }

    fn hiprtcGetCode(program: hiprtcProgram, out: *mut c_char) {
        let program = PROGRAMS.get(program)?;
        let code = &lock(&program).code;
        out.copy_from(code.as_ptr().cast(), code.len());
        Ok(())
    }

    fn hiprtcGetProgramLogSize(program: hiprtcProgram, size: *mut usize) {
        check((REAL.hiprtcGetProgramLogSize)(real(program)?, size))
    }

    fn hiprtcGetProgramLog(program: hiprtcProgram, log: *mut c_char) {
        check((REAL.hiprtcGetProgramLog)(real(program)?, log))
    }

    fn hiprtcGetLoweredName(program: hiprtcProgram, expression: *const c_char, name: *mut *const c_char) {
        check((REAL.hiprtcGetLoweredName)(real(program)?, expression, name))
    }
}
