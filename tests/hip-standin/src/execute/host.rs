//! Loads a kernel's host build, and runs its launches.

use std::ffi::c_void;
use std::path::Path;
use std::{fs, ptr};

use amd_code::Recipe;
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};
use object::read::elf::{ElfFile64, ProgramHeader};

use super::group::{Entry, Group};
use super::{Geometry, build};
use crate::settings::UNWRITTEN;

/// Groups run in reverse within windows of this many, since a device promises no order.
const WINDOW: u64 = 4;

/// One kernel, built for the host. It stays loaded until the process ends.
pub struct HostKernel {
    handle: usize,
    entry: Entry,
    thread_local_bytes: usize,
    wave_size: u32,
}

impl HostKernel {
    pub fn build(recipe: &Recipe, name: &str, wave_size: u32) -> Result<Self, String> {
        let path = build::library(recipe, name, wave_size)?;
        let thread_local_bytes = thread_local_bytes(&path).ok_or("the build is not an ELF file")?;
        // SAFETY: the build has no initialisers, and model.h gives its export this type. It links
        // to nothing, so libm goes in the global scope first.
        unsafe {
            let open = |path: &Path, flags| Library::open(Some(path), flags).map_err(|e| e.to_string());
            open(Path::new("libm.so.6"), RTLD_NOW | RTLD_GLOBAL)?.into_raw();
            let library = open(&path, RTLD_NOW)?;
            let entry = *library.get::<Entry>(b"standin_run").map_err(|e| e.to_string())?;
            Ok(Self { handle: library.into_raw() as usize, entry, thread_local_bytes, wave_size })
        }
    }

    /// # Safety
    /// The kernel must be safe to run with these arguments.
    pub unsafe fn run(&self, geometry: &Geometry, arguments: &[u8]) -> Result<(), String> {
        let [x, y, z] = geometry.groups.map(u64::from);
        let total = x * y * z;
        let mut group = Group::new(geometry, self.wave_size);
        for window in (0..total).step_by(WINDOW as usize) {
            for index in (window..total.min(window + WINDOW)).rev() {
                if index < WINDOW {
                    self.spoil_shared_memory();
                }
                let id = [index % x, index / x % y, index / (x * y)].map(|part| part as u32);
                // SAFETY: the caller vouches for the kernel.
                unsafe { group.run(id, self.entry, arguments) }
                    .map_err(|reason| format!("in group {id:?}, {reason}"))?;
            }
        }
        Ok(())
    }

    /// Makes a kernel that counts on unwritten shared memory go wrong.
    fn spoil_shared_memory(&self) {
        let mut start = ptr::null_mut::<u8>();
        // SAFETY: the handle is open, and the block that dlinfo gives, if this thread has touched
        // it yet, has the segment's size. No work-item is running on this thread.
        unsafe {
            libc::dlinfo(self.handle as *mut c_void, libc::RTLD_DI_TLS_DATA, (&raw mut start).cast());
            if !start.is_null() {
                start.write_bytes(UNWRITTEN, self.thread_local_bytes);
            }
        }
    }
}

fn thread_local_bytes(path: &Path) -> Option<usize> {
    let bytes = fs::read(path).ok()?;
    let file: ElfFile64 = ElfFile64::parse(&*bytes).ok()?;
    let mut segments = file.elf_program_headers().iter();
    let segment = segments.find(|segment| segment.p_type(file.endian()) == object::elf::PT_TLS);
    Some(segment.map_or(0, |segment| segment.p_memsz(file.endian()) as usize))
}
