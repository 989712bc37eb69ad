//! A kernel's instructions, with the source lines that they came from.

use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::{env, fmt, fs};

use super::{amd_isa, nvidia_isa};
use crate::toolchain::binary::Decoded;
use crate::toolchain::binary::budget::Budget;
use crate::toolchain::compile::is_supplied_header;
use crate::{CodeObject, Result};

/// The most source that one disassembly reads from files, for the text of its lines.
const MAX_SOURCE_BYTES: u64 = 16 << 20;

/// The machine code of one kernel. `Display` prints it with each source line above its
/// instructions.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Disassembly {
    /// The instructions, in the order of their addresses.
    pub instructions: Vec<Instruction>,
}

/// One instruction of a [`Disassembly`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Instruction {
    /// Its distance in bytes from the kernel's start.
    pub offset: u64,
    /// The mnemonic and the operands.
    pub text: String,
    /// Where it came from, if the code has line tables. Code that was inlined from a vendor's
    /// header counts towards its caller's line.
    pub source: Option<SourceLine>,
}

/// A line of Rust or C++.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceLine {
    /// The file.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// The line's text; empty if the file is not at hand.
    pub text: String,
}

impl CodeObject {
    /// Disassembles the kernel that [`kernel`](Self::kernel) finds by this name.
    ///
    /// # Errors
    /// If there is no such kernel, or no disassembler: comgr for AMD, `nvdisasm` for NVIDIA. Also if
    /// the kernel has more than 8 MiB of code, or its listing would take more than 256 MiB.
    pub fn disassemble(&self, name: &str) -> Result<Disassembly> {
        let symbol = &self.kernel(name)?.name;
        let decode = if self.target().is_amd() { amd_isa::decode } else { nvidia_isa::decode };
        let (mut sources, mut budget) = (Sources::of(self), Budget::disassembly());
        let instruction = |Decoded { offset, text, frames }| {
            let source = sources.line(&frames);
            let bytes = source.as_ref().map_or(0, |line| line.text.len());
            budget.spend(bytes).map_err(|bad| bad.in_code_object())?;
            Ok(Instruction { offset, text, source })
        };
        let instructions = decode(self, symbol)?.into_iter().map(instruction);
        Ok(Disassembly { instructions: instructions.collect::<Result<_>>()? })
    }
}

/// The lines of the files that a code object's line tables name.
struct Sources<'a> {
    code: &'a CodeObject,
    /// The names of the compiled texts and of the files in their `#line` directives, longest first.
    names: Vec<&'a str>,
    read: HashMap<String, Vec<String>>,
    /// The bytes that may still be read from files.
    room: u64,
}

impl<'a> Sources<'a> {
    fn of(code: &'a CodeObject) -> Self {
        let lines = code.source().unwrap_or_default().lines();
        let directed =
            lines.filter_map(|line| line.trim_start().strip_prefix("#line ")?.split('"').nth(1));
        let mut names: Vec<_> =
            code.sources().iter().map(|(name, _)| &**name).chain(directed).collect();
        names.sort_by_key(|&name| (std::cmp::Reverse(name.len()), name));
        names.dedup();
        Self { code, names, read: HashMap::new(), room: MAX_SOURCE_BYTES }
    }

    /// The name that the user knows a file by. Compilers put in front a temporary folder, or the
    /// working folder of the process that filled the cache.
    fn name(&self, path: &str) -> String {
        let path = self.code.source_name(path);
        self.names.iter().find(|name| Path::new(path).ends_with(name)).unwrap_or(&path).to_string()
    }

    fn line(&mut self, frames: &[(String, u32)]) -> Option<SourceLine> {
        let frames = frames.iter().filter(|(_, line)| *line > 0);
        let named: Vec<_> = frames.map(|(file, line)| (self.name(file), *line)).collect();
        let in_rust = named.iter().find(|(file, _)| file.ends_with(".rs"));
        let (file, line) = in_rust.or_else(|| named.iter().find(|(file, _)| !is_vendors(file)))?;
        let lines = self.read.entry(file.clone()).or_insert_with(|| {
            let own = self.code.sources().iter().find(|(name, _)| name == file);
            let text =
                own.map(|(_, text)| text.clone()).or_else(|| read_source(file, &mut self.room));
            text.iter().flat_map(|text| text.lines()).map(|line| line.trim().to_owned()).collect()
        });
        let text = lines.get(*line as usize - 1).cloned().unwrap_or_default();
        Some(SourceLine { file: file.clone(), line: *line, text })
    }
}

/// Whether a file is a header of this crate, of a compiler or of its toolkit.
fn is_vendors(file: &str) -> bool {
    let folders =
        ["/include/hip/", "/lib/clang/", "/include/cccl/", "/include/cuda", "/include/cooperative"];
    is_supplied_header(file.rsplit('/').next().unwrap_or(file))
        || folders.iter().any(|folder| file.contains(folder))
}

/// rustc names files from the workspace's root, which is the working folder or one above it.
fn read_source(file: &str, room: &mut u64) -> Option<String> {
    let readable = |path: &PathBuf| {
        fs::metadata(path).is_ok_and(|facts| facts.is_file() && facts.len() <= *room)
    };
    let path = env::current_dir().ok()?.ancestors().map(|root| root.join(file)).find(readable)?;
    // Some of the system's files hold more than their size says.
    let mut bytes = Vec::new();
    fs::File::open(path).ok()?.take(*room).read_to_end(&mut bytes).ok()?;
    *room -= bytes.len() as u64;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

impl fmt::Display for Disassembly {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = None;
        for Instruction { offset, text, source } in &self.instructions {
            if let Some(source) = source.as_ref().filter(|&source| shown != Some(source)) {
                let heading = format!("; {}:{}  {}", source.file, source.line, source.text);
                writeln!(f, "{}", heading.trim_end())?;
                shown = Some(source);
            }
            writeln!(f, "    {offset:06x}  {text}")?;
        }
        Ok(())
    }
}
