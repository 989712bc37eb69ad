//! The real hipRTC and comgr, called directly. rocarray's own way to compile foreign text starts a
//! process for each compilation, which would double the matrix's time.

use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr;

use hip_sys::Library;
use hip_sys::comgr::Comgr;
use hip_sys::hiprtc::Hiprtc;
use object::{Object, ObjectSection};
use rocarray::system::Vendor;

use crate::Result;

pub struct Toolchain {
    hiprtc: Hiprtc,
    comgr: Comgr,
}

impl Toolchain {
    /// Opens the installation that rocarray would use.
    pub fn open() -> Result<Self> {
        let files = Vendor::Amd.libraries();
        let open = |name: &str| -> Result<_> {
            let file = files.iter().find(|file| file.name == name).ok_or("ROCm was not found")?;
            // SAFETY: the file is one of ROCm's libraries.
            Ok(unsafe { Library::open(&file.path) }?)
        };
        // SAFETY: each table is loaded from its own library.
        unsafe {
            Ok(Self { comgr: Comgr::load(open("comgr")?)?, hiprtc: Hiprtc::load(open("hipRTC")?)? })
        }
    }

    /// The code object, or the compiler's log.
    pub fn compile(&self, source: &str, options: &[String]) -> Result<Vec<u8>> {
        let source = CString::new(source)?;
        let options = options.iter().map(|option| CString::new(&**option));
        let options = options.collect::<Result<Vec<_>, _>>()?;
        let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        let (api, name, mut program, mut size) = (&self.hiprtc, c"kernel.hip", ptr::null_mut(), 0);
        // SAFETY: the texts outlive the program, and the buffer has the size that hipRTC asks for.
        unsafe {
            (api.hiprtcCreateProgram)(
                &mut program,
                source.as_ptr(),
                name.as_ptr(),
                0,
                ptr::null(),
                ptr::null(),
            );
            let compiled =
                (api.hiprtcCompileProgram)(program, options.len().try_into()?, options.as_ptr())
                    == 0;
            let (get_size, get) = match compiled {
                true => (api.hiprtcGetCodeSize, api.hiprtcGetCode),
                false => (api.hiprtcGetProgramLogSize, api.hiprtcGetProgramLog),
            };
            get_size(program, &mut size);
            let mut bytes = vec![0u8; size + 1];
            get(program, bytes.as_mut_ptr().cast());
            bytes.pop();
            (api.hiprtcDestroyProgram)(&mut program);
            if compiled { Ok(bytes) } else { Err(String::from_utf8_lossy(&bytes).into()) }
        }
    }

    /// Every instruction of the code object, those of called functions included.
    pub fn instructions(&self, code_object: &[u8], target: &str) -> Result<Vec<String>> {
        struct Listing<'a>(&'a [u8], Vec<String>);
        unsafe extern "C" fn read(
            offset: u64,
            to: *mut c_char,
            len: u64,
            listing: *mut c_void,
        ) -> u64 {
            // SAFETY: comgr passes back the listing, and has room for `len` bytes.
            unsafe {
                let Listing(code, _) = &*listing.cast::<Listing>();
                let rest = code.get(offset as usize..).unwrap_or_default();
                to.copy_from(rest.as_ptr().cast(), rest.len().min(len as usize));
                len.min(rest.len() as u64)
            }
        }
        unsafe extern "C" fn print(text: *const c_char, listing: *mut c_void) {
            // SAFETY: comgr passes a C string and the listing.
            unsafe {
                (*listing.cast::<Listing>())
                    .1
                    .push(CStr::from_ptr(text).to_string_lossy().trim().into())
            }
        }
        extern "C" fn ignore(_: u64, _: *mut c_void) {}

        let file: object::read::elf::ElfFile64 = object::read::elf::ElfFile64::parse(code_object)?;
        let mut listing =
            Listing(file.section_by_name(".text").ok_or("it has no code")?.data()?, Vec::new());
        let isa = CString::new(format!("amdgcn-amd-amdhsa--{target}"))?;
        let (api, mut info, mut offset) = (&self.comgr, Default::default(), 0);
        // SAFETY: `info` is used only while it is alive, and its callbacks take a listing.
        unsafe {
            if (api.amd_comgr_create_disassembly_info)(isa.as_ptr(), read, print, ignore, &mut info)
                != 0
            {
                return Err("comgr has no disassembler for it".into());
            }
            while offset < listing.0.len() as u64 {
                let (data, mut size) = ((&raw mut listing).cast(), 0);
                let decoded =
                    (api.amd_comgr_disassemble_instruction)(info, offset, data, &mut size) == 0;
                // Padding between functions need not decode.
                offset += if decoded { size } else { 4 };
            }
            (api.amd_comgr_destroy_disassembly_info)(info);
        }
        Ok(listing.1)
    }
}
