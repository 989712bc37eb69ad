//! The ELF files that both vendors keep machine code in.

use object::elf::{self, FileHeader64};
use object::read::elf::FileHeader;
use object::{LittleEndian, ReadRef};

use super::{KernelResources, amd, nvidia};
use crate::{Error, Target};

pub(super) type Header = FileHeader64<LittleEndian>;
pub(super) const LE: LittleEndian = LittleEndian;
const EM_CUDA: u16 = 190;

/// What is wrong with a file.
#[derive(Debug)]
pub(crate) struct Malformed(pub String);

pub(super) type Parsed<T> = Result<T, Malformed>;

impl Malformed {
    pub fn in_file(self, file: impl std::fmt::Display) -> Error {
        Error::File { name: file.to_string(), reason: self.0 }
    }
}

impl From<object::Error> for Malformed {
    fn from(error: object::Error) -> Self {
        Self(format!("it is truncated or damaged ({error})"))
    }
}

impl From<&str> for Malformed {
    fn from(reason: &str) -> Self {
        Self(reason.into())
    }
}

/// The target and kernels of a code object.
pub(crate) struct Summary {
    pub target: Target,
    pub kernels: Vec<KernelResources>,
}

pub(super) fn is_device_code(header: &Header) -> bool {
    matches!(header.e_machine(LE), elf::EM_AMDGPU | EM_CUDA)
}

/// Reads a code object's headers and metadata, and none of its code.
pub(crate) fn summarize<'a>(data: impl ReadRef<'a>) -> Parsed<Summary> {
    let header = Header::parse(data)?;
    header.endian()?;
    // Linkers put these tables last, so a file that was cut short loses one.
    header.section_headers(LE, data)?;
    header.program_headers(LE, data)?;
    match header.e_machine(LE) {
        elf::EM_AMDGPU => amd::summarize(header, data),
        EM_CUDA => nvidia::summarize(header, data),
        _ => Err("it is an ELF file, but not for a GPU".into()),
    }
}
