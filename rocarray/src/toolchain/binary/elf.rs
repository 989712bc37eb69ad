//! The ELF files that both vendors keep machine code in.

use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, SectionHeader, Sym};
use object::{LittleEndian, ReadRef};

use super::budget::Budget;
use super::{KernelResources, amd, nvidia};
use crate::{Error, Target};

pub(crate) type Header = FileHeader64<LittleEndian>;
pub(crate) const LE: LittleEndian = LittleEndian;
const EM_CUDA: u16 = 190;
/// The type that older cubins give a variable's symbol.
pub(crate) const STT_CUDA_OBJECT: u8 = 13;
/// What an object costs of the budget for metadata, before its kernels.
const OBJECT_COST: usize = 1024;
/// The largest kernel that is disassembled.
const MAX_CODE_BYTES: u64 = 8 << 20;

/// What is wrong with a file.
#[derive(Debug)]
pub(crate) struct Malformed(pub String);

pub(crate) type Parsed<T> = Result<T, Malformed>;

impl Malformed {
    pub fn in_file(self, file: impl std::fmt::Display) -> Error {
        Error::File { name: file.to_string(), reason: self.0 }
    }

    /// For bytes that have no file's name.
    pub fn in_code_object(self) -> Error {
        self.in_file("the code object")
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

pub(crate) fn is_device_code(header: &Header) -> bool {
    matches!(header.e_machine(LE), elf::EM_AMDGPU | EM_CUDA)
}

/// Reads a code object's headers and metadata, and none of its code.
pub(crate) fn summarize(data: &[u8]) -> Parsed<Summary> {
    summarize_within(data, &mut Budget::metadata(data.len() as u64))
}

/// As [`summarize`], for one of the objects that share a file's budget.
pub(crate) fn summarize_within<'a>(data: impl ReadRef<'a>, budget: &mut Budget) -> Parsed<Summary> {
    budget.spend(OBJECT_COST)?;
    let header = Header::parse(data)?;
    header.endian()?;
    // Linkers put these tables last, so a file that was cut short loses one.
    header.section_headers(LE, data)?;
    header.program_headers(LE, data)?;
    match header.e_machine(LE) {
        elf::EM_AMDGPU => amd::summarize(header, data, budget),
        EM_CUDA => nvidia::summarize(header, data, budget),
        _ => Err("it is an ELF file, but not for a GPU".into()),
    }
}

/// A function's machine code.
pub(crate) struct Function<'a> {
    pub address: u64,
    pub code: &'a [u8],
    /// Whether its file has line tables.
    pub has_lines: bool,
}

type Symbols<'a> = object::read::elf::SymbolTable<'a, Header>;

/// The full symbol table, or the loader's if the file was stripped.
fn symbols<'a>(
    data: &'a [u8],
) -> Parsed<(object::read::elf::SectionTable<'a, Header>, Symbols<'a>)> {
    let sections = Header::parse(data)?.sections(LE, data)?;
    let full = sections.symbols(LE, data, elf::SHT_SYMTAB)?;
    Ok((
        sections,
        if full.is_empty() { sections.symbols(LE, data, elf::SHT_DYNSYM)? } else { full },
    ))
}

pub(crate) fn function<'a>(data: &'a [u8], name: &str) -> Parsed<Function<'a>> {
    let (sections, symbols) = symbols(data)?;
    let named = |symbol: &&elf::Sym64<LittleEndian>| {
        symbol.st_type() == elf::STT_FUNC && symbols.symbol_name(LE, symbol) == Ok(name.as_bytes())
    };
    let symbol = symbols.iter().find(named).ok_or("a kernel in its metadata has no code")?;
    let section = sections.section(object::SectionIndex(symbol.st_shndx(LE).into()))?;
    if symbol.st_size(LE) > MAX_CODE_BYTES {
        return Err("it is oversized: the kernel has more than 8 MiB of code".into());
    }
    let (address, text) = (symbol.st_value(LE), section.data(LE, data)?);
    let code = text.read_bytes_at(address.wrapping_sub(section.sh_addr(LE)), symbol.st_size(LE));
    Ok(Function {
        address,
        code: code.map_err(|()| "a kernel's code lies outside its section")?,
        has_lines: sections.section_by_name(LE, b".debug_line").is_some(),
    })
}

/// The symbols of a code object's variables.
pub(crate) fn variables(data: &[u8]) -> Parsed<Vec<&str>> {
    let (_, symbols) = symbols(data)?;
    let objects = symbols
        .iter()
        .filter(|symbol| matches!(symbol.st_type(), elf::STT_OBJECT | STT_CUDA_OBJECT));
    let names =
        objects.filter_map(|symbol| str::from_utf8(symbols.symbol_name(LE, symbol).ok()?).ok());
    // The rest are the compilers' own: kernel descriptors, literals and markers.
    Ok(names.filter(|name| !name.contains(['.', '$']) && !name.starts_with("__")).collect())
}
