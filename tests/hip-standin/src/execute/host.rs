//! Loads a module's host build, and runs its launches.

use std::ffi::{CString, c_void};
use std::path::{Path, PathBuf};
use std::{fs, io, ptr};

use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};
use object::read::elf::{ElfFile64, ProgramHeader};

use super::group::{Entry, Group};
use super::{Geometry, build};
use crate::image::Image;
use crate::settings::UNWRITTEN;

/// Groups run in reverse within windows of this many, since a device promises no order.
const WINDOW: u64 = 4;

/// A module, built for the host. It stays loaded until the process ends.
pub struct HostBuild {
    handle: usize,
    entries: *const Entry,
    thread_local_bytes: usize,
}

// SAFETY: `entries` points to a constant table.
unsafe impl Send for HostBuild {}
// SAFETY: as above.
unsafe impl Sync for HostBuild {}

impl HostBuild {
    pub fn new(image: &Image) -> Result<Self, String> {
        let recipe = image.recipe.as_ref().ok_or("another hipRTC compiled it")?;
        let path = build::library(recipe, &image.kernels)?;
        let thread_local_bytes = thread_local_bytes(&path).ok_or("the build is not an ELF file")?;
        // Only hand-written source has variables, which each module needs a copy of.
        let path = if recipe.is_generated() { Ok(path) } else { private_copy(&path) };
        let path = path.map_err(|error| error.to_string())?;
        // SAFETY: the build has no initialisers, and model.h gives its table this type. It links
        // to nothing, so libm goes in the global scope first.
        unsafe {
            let open =
                |path: &Path, flags| Library::open(Some(path), flags).map_err(|e| e.to_string());
            open(Path::new("libm.so.6"), RTLD_NOW | RTLD_GLOBAL)?.into_raw();
            let library = open(&path, RTLD_NOW)?;
            let entries = *library.get(b"standin_entries").map_err(|e| e.to_string())?;
            Ok(Self { handle: library.into_raw() as usize, entries, thread_local_bytes })
        }
    }

    pub fn address(&self, symbol: &str) -> Option<usize> {
        let symbol = CString::new(symbol).ok()?;
        // SAFETY: the handle is open, and the name is a C string.
        let address = unsafe { libc::dlsym(self.handle as *mut c_void, symbol.as_ptr()) };
        (!address.is_null()).then_some(address as usize)
    }

    /// # Safety
    /// The image must have a kernel number `kernel`, safe to run with these arguments.
    pub unsafe fn run(
        &self,
        kernel: usize,
        wave_size: u32,
        geometry: &Geometry,
        arguments: &[u8],
    ) -> Result<(), String> {
        let [x, y, z] = geometry.groups.map(u64::from);
        let total = x * y * z;
        let mut group = Group::new(geometry, wave_size);
        for window in (0..total).step_by(WINDOW as usize) {
            for index in (window..total.min(window + WINDOW)).rev() {
                if index < WINDOW {
                    self.spoil_shared_memory();
                }
                let id = [index % x, index / x % y, index / (x * y)].map(|part| part as u32);
                // SAFETY: the caller vouches for the kernel.
                unsafe { group.run(id, *self.entries.add(kernel), arguments) }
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
            libc::dlinfo(
                self.handle as *mut c_void,
                libc::RTLD_DI_TLS_DATA,
                (&raw mut start).cast(),
            );
            if !start.is_null() {
                start.write_bytes(UNWRITTEN, self.thread_local_bytes);
            }
        }
    }
}

/// A copy that the loader takes for another library. Its descriptor stays open, so that no later
/// copy has its path.
fn private_copy(path: &Path) -> io::Result<PathBuf> {
    // SAFETY: the name is a C string.
    let descriptor = unsafe { libc::memfd_create(c"module".as_ptr(), libc::MFD_CLOEXEC) };
    let copy = PathBuf::from(format!("/proc/self/fd/{descriptor}"));
    fs::write(&copy, fs::read(path)?).map(|()| copy)
}

fn thread_local_bytes(path: &Path) -> Option<usize> {
    let bytes = fs::read(path).ok()?;
    let file: ElfFile64 = ElfFile64::parse(&*bytes).ok()?;
    let mut segments = file.elf_program_headers().iter();
    let segment = segments.find(|segment| segment.p_type(file.endian()) == object::elf::PT_TLS);
    Some(segment.map_or(0, |segment| segment.p_memsz(file.endian()) as usize))
}
