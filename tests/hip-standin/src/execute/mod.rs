//! The two ways to run a kernel: its source built for the host, or its AMD code on an executor.

mod build;
mod crash;
mod group;
mod host;
mod outside;

use object::read::elf::ElfFile64;
use object::{Object, ObjectSymbol};

use self::host::HostBuild;
use crate::fatal;
use crate::image::Image;
use crate::settings::settings;
use crate::status::*;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Geometry {
    pub groups: [u32; 3],
    pub size: [u32; 3],
    pub shared_bytes: u32,
}

impl Geometry {
    pub fn group_items(&self) -> u32 {
        self.size.iter().product()
    }
}

/// A loaded code object.
pub struct Program {
    pub image: Image,
    /// `None` when an outside executor runs the code object itself.
    host: Option<HostBuild>,
}

impl Program {
    pub fn load(image: Image) -> Result<Self> {
        let host = settings().executor.is_none().then(|| HostBuild::new(&image));
        let host = host.transpose().map_err(|log| {
            eprintln!("HIP stand-in: the module does not build for the host: {log}");
            hipErrorInvalidImage
        })?;
        Ok(Self { image, host })
    }

    /// The address and size of a `__device__` variable.
    pub fn global(&self, name: &str) -> Option<(usize, usize)> {
        let file: ElfFile64 = ElfFile64::parse(&*self.image.code_object).ok()?;
        let symbol = file.dynamic_symbols().find(|symbol| symbol.name() == Ok(name))?;
        Some((self.host.as_ref()?.address(name)?, symbol.size() as usize))
    }

    /// Runs the image's kernel number `index`.
    ///
    /// # Safety
    /// The kernel must be safe to run with these arguments.
    pub unsafe fn run(&self, index: usize, geometry: &Geometry, arguments: &[u8]) {
        let amd_code::Kernel { name, wave_size, .. } = &self.image.kernels[index];
        // SAFETY: the caller vouches for the kernel.
        let outcome = crash::naming(name, || unsafe {
            match &self.host {
                Some(host) => host.run(index, *wave_size as u32, geometry, arguments),
                None => outside::run(&self.image, name, geometry, arguments),
            }
        });
        outcome.unwrap_or_else(|reason| fatal(format!("`{name}` failed: {reason}")));
    }
}
