//! Keeps what hipRTC compiles in the folder `AMD_CARD_RECORD`, for the compile matrix. A file holds
//! the source and then each option, with zero bytes between them.

use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::{fs, mem};

use crate::{fatal, settings};

type Text = *const c_char;
type Create =
    unsafe extern "C" fn(*mut c_void, Text, Text, c_int, *const Text, *const Text) -> c_int;
type Compile = unsafe extern "C" fn(*mut c_void, c_int, *const Text) -> c_int;

static CREATE: OnceLock<Create> = OnceLock::new();
static COMPILE: OnceLock<Compile> = OnceLock::new();

thread_local! {
    /// The source of the program that this thread made last, which is the one it compiles next.
    static SOURCE: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

pub fn wrap(name: &str, function: *mut c_void) -> Option<*mut c_void> {
    settings::read::<PathBuf>("RECORD")?;
    // SAFETY: these are the signatures of hipRTC's functions of those names.
    unsafe {
        match name {
            "hiprtcCreateProgram" => {
                CREATE.get_or_init(|| mem::transmute::<*mut c_void, Create>(function));
                Some(create as Create as *mut c_void)
            }
            "hiprtcCompileProgram" => {
                COMPILE.get_or_init(|| mem::transmute::<*mut c_void, Compile>(function));
                Some(compile as Compile as *mut c_void)
            }
            _ => None,
        }
    }
}

unsafe extern "C" fn create(
    program: *mut c_void,
    source: Text,
    name: Text,
    count: c_int,
    headers: *const Text,
    names: *const Text,
) -> c_int {
    // SAFETY: the caller vouches for the arguments, as it would to hipRTC.
    unsafe {
        SOURCE.set(CStr::from_ptr(source).to_bytes().into());
        CREATE.wait()(program, source, name, count, headers, names)
    }
}

unsafe extern "C" fn compile(program: *mut c_void, count: c_int, options: *const Text) -> c_int {
    let mut fields = vec![SOURCE.take()];
    // SAFETY: the caller vouches for the arguments, as it would to hipRTC.
    let status = unsafe {
        fields
            .extend((0..count as usize).map(|i| CStr::from_ptr(*options.add(i)).to_bytes().into()));
        COMPILE.wait()(program, count, options)
    };
    if let Some(folder) = settings::read::<PathBuf>("RECORD").filter(|_| status == 0) {
        let name = format!("{:016x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(&fields));
        fs::create_dir_all(&folder)
            .and_then(|()| fs::write(folder.join(name), fields.join(&0)))
            .unwrap_or_else(|error| {
                fatal(format!("cannot record in {}: {error}", folder.display()))
            });
    }
    status
}
