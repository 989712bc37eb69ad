//! What an AMD code object says about its kernels, for the tests that have no AMD card.

mod recipe;

use object::elf::PT_NOTE;
use object::read::elf::{ElfFile64, ProgramHeader};
use rmpv::Value;

pub use recipe::Recipe;

/// The note that holds a code object's metadata, as MessagePack.
const NT_AMDGPU_METADATA: u32 = 32;

/// One entry of a kernel's argument segment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Argument {
    /// The offset in bytes.
    pub offset: usize,
    /// The size in bytes.
    pub size: usize,
    /// `by_value`, `global_buffer`, or `hidden_*` for one that the runtime fills.
    pub kind: String,
}

/// The metadata of one kernel.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// The symbol.
    pub name: String,
    /// The argument segment, hidden entries included.
    pub arguments: Vec<Argument>,
    /// Shared memory of fixed size, in bytes.
    pub shared_bytes: usize,
    /// The largest group that may run it.
    pub max_group_size: usize,
    /// The lanes in a wave.
    pub wave_size: usize,
}

impl Kernel {
    /// Reads every kernel of a code object, if it is one.
    pub fn all(code_object: &[u8]) -> Option<Vec<Self>> {
        metadata(code_object)?["amdhsa.kernels"].as_array()?.iter().map(Self::read).collect()
    }

    fn read(kernel: &Value) -> Option<Self> {
        let argument = |entry: &Value| {
            let kind = entry[".value_kind"].as_str()?.to_owned();
            Some(Argument {
                offset: number(entry, ".offset")?,
                size: number(entry, ".size")?,
                kind,
            })
        };
        let arguments = kernel[".args"].as_array().into_iter().flatten();
        Some(Self {
            name: kernel[".name"].as_str()?.to_owned(),
            arguments: arguments.map(argument).collect::<Option<_>>()?,
            shared_bytes: number(kernel, ".group_segment_fixed_size")?,
            max_group_size: number(kernel, ".max_flat_workgroup_size")?,
            wave_size: number(kernel, ".wavefront_size")?,
        })
    }

    /// Where the caller's arguments end.
    pub fn argument_bytes(&self) -> usize {
        self.explicit_arguments().last().map_or(0, |last| last.offset + last.size)
    }

    /// The arguments that the caller passes.
    pub fn explicit_arguments(&self) -> impl Iterator<Item = &Argument> {
        self.arguments.iter().filter(|argument| !argument.kind.starts_with("hidden_"))
    }
}

/// The target of a code object, with its features, such as `gfx90a:xnack-`.
pub fn target(code_object: &[u8]) -> Option<String> {
    Some(metadata(code_object)?["amdhsa.target"].as_str()?.split_once("--")?.1.to_owned())
}

fn number(map: &Value, key: &str) -> Option<usize> {
    map[key].as_u64()?.try_into().ok()
}

fn metadata(code_object: &[u8]) -> Option<Value> {
    let file: ElfFile64 = ElfFile64::parse(code_object).ok()?;
    let endian = file.endian();
    let segments = file.elf_program_headers().iter().filter(|s| s.p_type(endian) == PT_NOTE);
    let notes = segments.filter_map(|segment| segment.notes(endian, code_object).ok()?);
    let note = notes.flatten().flatten().find(|note| note.n_type(endian) == NT_AMDGPU_METADATA)?;
    rmpv::decode::read_value(&mut note.desc()).ok()
}
