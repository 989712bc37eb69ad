//! What loading needs to know of a code object: its variables, and whether it is loaded already.

use object::read::elf::{ElfFile64, SectionHeader};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, elf};

use crate::toolchain::binary::elf::STT_CUDA_OBJECT;
use crate::toolchain::wire::{Writer, hash};
use crate::{CodeObject, Error, Result};

const LE: LittleEndian = LittleEndian;

/// A piece of data that has a symbol.
pub(super) struct Datum {
    pub symbol: String,
    /// On AMD, its distance from the start of the loaded code.
    pub offset: u64,
    pub bytes: usize,
    pub is_writable: bool,
    /// Whether the file holds no bytes for it, because they are all zero.
    pub starts_as_zeros: bool,
}

pub(super) struct Image {
    /// Equal for code that behaves alike. AMD's compiler never gives the same bytes twice: it puts
    /// its temporary folder in the line tables, and a hash of that in a symbol's name.
    pub identity: u128,
    pub data: Vec<Datum>,
}

impl Image {
    pub fn of(code: &CodeObject) -> Result<Self> {
        Self::parse(code).map_err(|error| Error::invalid(format!("the code is damaged: {error}")))
    }

    fn parse(code: &CodeObject) -> object::Result<Self> {
        let file = ElfFile64::<LittleEndian>::parse(code.bytes())?;
        let (mut key, mut data) = (Writer::default(), Vec::new());
        key.bytes(code.target().to_string());
        for (name, text) in code.sources() {
            key.bytes(name).bytes(text);
        }
        for section in file.sections() {
            let names_symbols = matches!(
                section.elf_section_header().sh_type(LE),
                elf::SHT_STRTAB
                    | elf::SHT_SYMTAB
                    | elf::SHT_DYNSYM
                    | elf::SHT_HASH
                    | elf::SHT_GNU_HASH
                    | elf::SHT_DYNAMIC
            );
            if !names_symbols && !section.name()?.starts_with(".debug") {
                key.number(section.size() as usize).bytes(section.data()?);
            }
        }
        let is_stripped = file.symbols().next().is_none();
        for symbol in if is_stripped { file.dynamic_symbols() } else { file.symbols() } {
            let name = symbol.name()?;
            if name.starts_with("__hip_cuid") {
                continue;
            }
            key.bytes(name).number(symbol.address() as usize).number(symbol.size() as usize);
            let is_data =
                matches!(symbol.elf_symbol().st_type(), elf::STT_OBJECT | STT_CUDA_OBJECT);
            let Some(index) = symbol.section_index().filter(|_| is_data) else { continue };
            let section = file.section_by_index(index)?;
            let (header, section) = (section.elf_section_header(), section.name()?);
            // A cubin also has symbols for shared and local memory, which last only for a launch.
            if !section.starts_with(".nv.shared") && !section.starts_with(".nv.local") {
                data.push(Datum {
                    symbol: name.into(),
                    offset: symbol.address(),
                    bytes: symbol.size() as usize,
                    is_writable: header.sh_flags(LE) & u64::from(elf::SHF_WRITE) != 0
                        && section != ".data.rel.ro"
                        && !is_declared_constant(code, name),
                    starts_as_zeros: header.sh_type(LE) == elf::SHT_NOBITS,
                });
            }
        }
        Ok(Self { identity: hash(&key.0), data })
    }
}

/// Whether the source declares this variable `__constant__`, and nothing of its name `__device__`.
/// AMD's compilers can put both kinds in the same sections.
fn is_declared_constant(code: &CodeObject, symbol: &str) -> bool {
    let is_symbol = |name: &str| match symbol.starts_with("_Z") {
        true => symbol.trim_end_matches('E').ends_with(&format!("{}{name}", name.len())),
        false => symbol == name,
    };
    let declares = |rest: &str| {
        let head = rest.split(['=', '[', ';', '{']).next().unwrap_or_default();
        let mut words = head.split(|c: char| !c.is_alphanumeric() && c != '_');
        words.rfind(|word| !word.is_empty()).is_some_and(is_symbol)
    };
    let is_declared = |keyword: &str| {
        code.sources().iter().any(|(_, text)| text.split(keyword).skip(1).any(declares))
    };
    is_declared("__constant__") && !is_declared("__device__")
}
