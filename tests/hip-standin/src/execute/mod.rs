//! The two ways to run a kernel: its source built for the host, or its AMD code on an executor.

mod build;
mod crash;
mod group;
mod host;
mod outside;

use self::host::HostKernel;
use self::outside::OutsideKernel;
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

pub struct Kernel {
    pub metadata: amd_code::Kernel,
    code: Code,
}

enum Code {
    Host(HostKernel),
    Outside(OutsideKernel),
}

impl Kernel {
    pub fn new(image: &Image, name: &str) -> Result<Self> {
        let metadata = amd_code::Kernel::read(&image.code_object, name).ok_or(hipErrorNotFound)?;
        if settings().executor.is_some() {
            return Ok(Self { metadata, code: Code::Outside(OutsideKernel::new(image, name)) });
        }
        let recipe = image.recipe.as_ref().ok_or_else(|| "its source is unknown".to_owned());
        match recipe.and_then(|recipe| HostKernel::build(recipe, name, metadata.wave_size as u32)) {
            Ok(code) => Ok(Self { metadata, code: Code::Host(code) }),
            Err(log) => {
                eprintln!("HIP stand-in: `{name}` does not build for the host: {log}");
                Err(hipErrorInvalidImage)
            }
        }
    }

    /// # Safety
    /// The kernel must be safe to run with these arguments.
    pub unsafe fn run(&self, name: &str, geometry: &Geometry, arguments: &[u8]) {
        // SAFETY: the caller vouches for the kernel.
        let outcome = crash::naming(name, || unsafe {
            match &self.code {
                Code::Host(code) => code.run(geometry, arguments),
                Code::Outside(code) => code.run(geometry, arguments),
            }
        });
        outcome.unwrap_or_else(|reason| fatal(format!("`{name}` failed: {reason}")));
    }
}
