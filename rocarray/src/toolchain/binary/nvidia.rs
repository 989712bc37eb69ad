//! The `.nv.info` sections of a cubin. NVIDIA does not document them; `cuobjdump -elf` names the
//! attributes that are read here.

use std::collections::HashMap;

use object::ReadRef;
use object::read::elf::{FileHeader, SectionHeader, Sym};

use super::budget::Budget;
use super::elf::{Header, LE, Parsed, Summary};
use super::{Argument, ArgumentKind, KernelResources};
use crate::Target;

const STO_CUDA_ENTRY: u8 = 0x10;
const EIFMT_SVAL: u8 = 4;
const EIATTR_MAX_THREADS: u8 = 0x05;
const EIATTR_MIN_STACK_SIZE: u8 = 0x12;
const EIATTR_KPARAM_INFO: u8 = 0x17;
const EIATTR_REGCOUNT: u8 = 0x2f;
const EIATTR_KPARAM_INFO_V2: u8 = 0x45;
/// From sm_90 on, a kernel's shared section starts with this much for the system.
const RESERVED_SHARED_BYTES: usize = 1024;

pub(super) fn summarize<'a>(
    header: &Header,
    data: impl ReadRef<'a>,
    budget: &mut Budget,
) -> Parsed<Summary> {
    let flags = header.e_flags(LE);
    let number = (if header.e_ident().abi_version >= 8 { flags >> 8 } else { flags }) & 0xff;
    let target = Target::new(&format!("sm_{number}")).map_err(|_| "it names no target")?;
    let reserved = if target.generation() >= 9 { RESERVED_SHARED_BYTES } else { 0 };

    let sections = header.sections(LE, data)?;
    let mut by_name = HashMap::new();
    for section in sections.iter() {
        let name = sections.section_name(LE, section)?;
        budget.spend(size_of_val(section) + name.len())?;
        by_name.insert(name, section);
    }
    let mut unread = data.len().unwrap_or(0);
    let mut attributes_in = |name: &str, budget: &mut Budget| {
        let Some(section) = by_name.get(name.as_bytes()) else { return Ok(Vec::new()) };
        let bytes = section.data(LE, data)?;
        unread = unread.checked_sub(bytes.len() as u64).ok_or("its sections overlap")?;
        attributes(bytes, budget)
    };
    let by_symbol: HashMap<_, _> = (attributes_in(".nv.info", budget)?.iter())
        .map(|&(attribute, [symbol, value, _])| ((attribute, symbol), value))
        .collect();

    let symbols = sections.symbols(LE, data, object::elf::SHT_SYMTAB)?;
    let mut seen = std::collections::HashSet::new();
    let mut kernels = Vec::new();
    for (index, symbol) in symbols.enumerate() {
        if symbol.st_type() != object::elf::STT_FUNC || symbol.st_other() & STO_CUDA_ENTRY == 0 {
            continue;
        }
        let name = symbols.symbol_name(LE, symbol)?;
        budget.spend(size_of::<KernelResources>() + name.len())?;
        if !seen.insert(name) {
            return Err("it defines a kernel twice".into());
        }
        let name = String::from_utf8_lossy(name).into_owned();
        let global = |attribute| by_symbol.get(&(attribute, index.0)).copied().unwrap_or(0);
        let shared = by_name.get(format!(".nv.shared.{name}").as_bytes());
        let own = attributes_in(&format!(".nv.info.{name}"), budget)?;
        let bounds = own.iter().find(|(attribute, _)| *attribute == EIATTR_MAX_THREADS);
        let mut arguments: Vec<_> = own.iter().filter_map(argument).collect();
        arguments.sort_by_key(|argument| argument.offset);
        kernels.push(KernelResources {
            name,
            vector_registers: global(EIATTR_REGCOUNT),
            scratch_bytes: global(EIATTR_MIN_STACK_SIZE),
            shared_bytes: shared.map_or(0, |s| s.sh_size(LE) as usize).saturating_sub(reserved),
            wave_size: 32,
            max_group_size: bounds
                .map_or(1024, |&(_, [x, y, z])| x.saturating_mul(y).saturating_mul(z)),
            arguments,
            ..KernelResources::default()
        });
    }
    Ok(Summary { target, kernels })
}

fn argument(&(attribute, [_, place, layout]): &(u8, [usize; 3])) -> Option<Argument> {
    let size = match attribute {
        EIATTR_KPARAM_INFO => layout >> 18,
        EIATTR_KPARAM_INFO_V2 => layout & 0xffff,
        _ => return None,
    };
    Some(Argument { offset: place >> 16, size, kind: ArgumentKind::Unknown })
}

/// The attributes that have a payload, each with its first three words.
fn attributes(mut bytes: &[u8], budget: &mut Budget) -> Parsed<Vec<(u8, [usize; 3])>> {
    let mut found = Vec::new();
    while let Some((&[format, attribute, low, high], rest)) = bytes.split_first_chunk() {
        bytes = rest;
        if format == EIFMT_SVAL {
            let len = usize::from(u16::from_le_bytes([low, high]));
            let (words, _) = bytes.split_off(..len).ok_or("its metadata is damaged")?.as_chunks();
            let word =
                |at: usize| words.get(at).map_or(0, |word| u32::from_le_bytes(*word) as usize);
            budget.spend(size_of::<(u8, [usize; 3])>())?;
            found.push((attribute, [word(0), word(1), word(2)]));
        }
    }
    Ok(found)
}
