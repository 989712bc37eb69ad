//! Code objects that carry their source.
//!
//! The stand-in's hipRTC appends the recipe's length and the recipe to the real compiler's output,
//! and marks that in the padding of the ELF header. Every reader of ELF ignores both.

use std::path::PathBuf;
use std::{fs, slice};

use amd_code::{Kernel, Recipe};

use crate::status::*;
use crate::{digest, fatal, settings};

const MARK_AT: usize = libc::EI_NIDENT - 1;
const MARK: u8 = 1;

pub struct Image {
    pub code_object: Vec<u8>,
    pub target: String,
    pub kernels: Vec<Kernel>,
    pub recipe: Option<Recipe>,
}

pub fn attach(code_object: &mut Vec<u8>, recipe: &Recipe) {
    let text = recipe.encode();
    code_object[MARK_AT] = MARK;
    code_object.extend(text.len().to_ne_bytes());
    code_object.extend(text.as_bytes());
}

/// Keeps a generated kernel's recipe in the folder `HIP_STANDIN_RECORD`, if that is set.
fn record(recipe: &Recipe) {
    if let Some(folder) = settings::read::<PathBuf>("RECORD").filter(|_| recipe.is_generated()) {
        let file = folder.join(digest(recipe)).with_extension("recipe");
        fs::create_dir_all(&folder)
            .and_then(|()| fs::write(&file, recipe.encode()))
            .unwrap_or_else(|error| fatal(format!("cannot write {}: {error}", file.display())));
    }
}

impl Image {
    /// Reads an image for a device whose `gcnArchName` is `device`.
    ///
    /// # Safety
    /// If `start` points to ELF's magic number, a whole code object must follow.
    pub unsafe fn read(start: *const u8, device: &str) -> Result<Self> {
        // SAFETY: an ELF file starts with its header, LLVM ends it with the section table, and a
        // marked one goes on as `attach` wrote it.
        let (code_object, recipe) = unsafe {
            require(start.cast::<[u8; 4]>().read() == *b"\x7fELF", hipErrorInvalidImage)?;
            let header = start.cast::<libc::Elf64_Ehdr>().read_unaligned();
            let sections = usize::from(header.e_shnum) * usize::from(header.e_shentsize);
            let len = header.e_shoff as usize + sections;
            let recipe = (header.e_ident[MARK_AT] == MARK).then(|| {
                let count = start.add(len).cast::<usize>();
                slice::from_raw_parts(count.add(1).cast(), count.read_unaligned())
            });
            (slice::from_raw_parts(start, len), recipe)
        };
        let target = amd_code::target(code_object).ok_or(hipErrorInvalidImage)?;
        let fits = target.split(':').all(|wanted| device.split(':').any(|part| part == wanted));
        require(fits, hipErrorNoBinaryForGpu)?;
        let recipe = recipe.and_then(|bytes| Recipe::decode(str::from_utf8(bytes).ok()?));
        recipe.iter().for_each(record);
        let kernels = Kernel::all(code_object).ok_or(hipErrorInvalidImage)?;
        Ok(Self { code_object: code_object.into(), target, kernels, recipe })
    }
}
