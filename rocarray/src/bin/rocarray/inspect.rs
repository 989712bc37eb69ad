//! `rocarray inspect`.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::Path;

use rocarray::Target;
use rocarray::inspect::{CodeFile, KernelResources, StoredObject};

use crate::{Failure, Outcome, text};

/// The group size that occupancy is given for, where the kernel allows it.
const GROUP_SIZE: usize = 256;
/// How many names are kept demangled. A library's targets follow each other with the same names.
const NAMES_KEPT: usize = 1 << 14;
/// How many of a file's targets an error names.
const TARGETS_LISTED: usize = 64;
/// The most kernels that one command disassembles. Each takes a process of its own.
const MAX_DISASSEMBLED: usize = 256;

/// Output that ends with an error once it is out of all proportion to the file.
struct Bounded<'a> {
    out: &'a mut dyn Write,
    limit: u64,
    written: u64,
}

impl Write for Bounded<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.written + bytes.len() as u64 > self.limit {
            let limit = text::size(self.limit);
            return Err(io::Error::other(format!(
                "the file is oversized: its listing passes {limit}"
            )));
        }
        self.out.write(bytes).inspect(|&count| self.written += count as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

struct Listing<'a> {
    out: Bounded<'a>,
    disassembled: usize,
    mangled: bool,
    names: HashMap<String, String>,
}

/// Which part of a file to show, and how.
#[derive(Default)]
pub struct Options {
    pub target: Option<Target>,
    pub object: Option<usize>,
    pub kernel: Option<String>,
    pub mangled: bool,
}

pub fn run(path: &Path, options: Options, out: &mut dyn Write) -> Outcome {
    if rocarray::__private::is_bundle(path) {
        return crate::bundle::list(&rocarray::Bundle::read(path)?, options.target.as_ref(), out);
    }
    let Options { target, object: only, kernel: wanted, mangled } = options;
    // If the file cannot be read, opening it says why.
    let size = std::fs::metadata(path).map_or(0, |facts| facts.len());
    let out = Bounded { out, limit: size.saturating_mul(64).saturating_add(16 << 20), written: 0 };
    let mut listing = Listing { out, disassembled: 0, mangled, names: HashMap::new() };
    let (mut fitting, mut objects, mut kernels, mut targets) = (0, 0, 0, Vec::new());
    for (number, object) in CodeFile::open(path)?.objects().enumerate() {
        let object = object?;
        let own = object.target();
        if targets.len() < TARGETS_LISTED && !targets.contains(own) {
            targets.push(own.clone());
        }
        let other_target =
            |target: &Target| target != own && target.to_string() != own.architecture();
        if only.is_some_and(|only| only != number) || target.as_ref().is_some_and(other_target) {
            continue;
        }
        let found = match &wanted {
            Some(name) => listing.disassemble(number, &object, name)?,
            None => listing.list(number, &object)?,
        };
        fitting += 1;
        objects += usize::from(found > 0 || wanted.is_none());
        kernels += found;
    }
    let file = path.display();
    match wanted {
        _ if fitting == 0 => {
            Err(Failure::Error(format!("{file}: no code object fits; its targets are {targets:?}")))
        }
        Some(name) if kernels == 0 => {
            Err(Failure::Error(format!("{file}: there is no kernel `{name}`")))
        }
        _ => Ok(writeln!(
            listing.out,
            "{} in {}",
            text::count(kernels, "kernel"),
            text::count(objects, "code object")
        )?),
    }
}

impl Listing<'_> {
    fn list(&mut self, number: usize, object: &StoredObject) -> io::Result<usize> {
        self.heading(number, object)?;
        object.kernels().iter().try_for_each(|kernel| self.row(object, kernel))?;
        writeln!(self.out).map(|()| object.kernels().len())
    }

    /// Every kernel that answers to the name, each under its own object's heading.
    fn disassemble(
        &mut self,
        number: usize,
        object: &StoredObject,
        name: &str,
    ) -> Result<usize, Failure> {
        let found: Vec<_> =
            object.kernels().iter().filter(|kernel| kernel.is_named(name)).collect();
        self.disassembled += found.len();
        if self.disassembled > MAX_DISASSEMBLED {
            return Err(Failure::Error(format!(
                "more than {MAX_DISASSEMBLED} kernels are called `{name}`; choose with --target, \
                 --object or a symbol"
            )));
        }
        if !found.is_empty() {
            let code = object.load()?;
            for kernel in &found {
                self.heading(number, object)?;
                self.row(object, kernel)?;
                writeln!(self.out, "{}", code.disassemble(&kernel.name)?)?;
            }
        }
        Ok(found.len())
    }

    fn heading(&mut self, number: usize, object: &StoredObject) -> io::Result<()> {
        writeln!(self.out, "object {number}: {}, {}", object.target(), text::size(object.size()))?;
        writeln!(self.out, "  vector scalar  shared scratch occupancy  kernel")
    }

    fn row(&mut self, object: &StoredObject, kernel: &KernelResources) -> io::Result<()> {
        let occupancy = kernel.occupancy(object.target(), kernel.max_group_size.min(GROUP_SIZE), 0);
        let occupancy = occupancy.map_or("?".into(), |o| format!("{}/{}", o.waves, o.max_waves));
        if self.names.len() > NAMES_KEPT {
            self.names.clear();
        }
        let name = self.names.entry(kernel.name.clone()).or_insert_with(|| {
            let name = if self.mangled { kernel.name.clone() } else { kernel.readable_name() };
            name.replace(char::is_control, "\u{fffd}")
        });
        let KernelResources {
            vector_registers, scalar_registers, shared_bytes, scratch_bytes, ..
        } = kernel;
        writeln!(
            self.out,
            "  {vector_registers:6} {scalar_registers:6} {shared_bytes:7} {scratch_bytes:7} {occupancy:>9}  {name}"
        )
    }
}
