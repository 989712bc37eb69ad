//! The metadata note of an AMD code object, version 4 and later.

use object::ReadRef;
use object::read::elf::{FileHeader, SectionHeader};

use super::budget::Budget;
use super::elf::{Header, LE, Parsed, Summary};
use super::msgpack::Cursor;
use super::{Argument, ArgumentKind, KernelResources};
use crate::Target;

const NT_AMDGPU_METADATA: u32 = 32;
/// Far above any real note: a library of ten thousand kernels in one object has about 20 MiB.
const MAX_NOTE_BYTES: u64 = 128 << 20;

pub(super) fn summarize<'a>(
    header: &Header,
    data: impl ReadRef<'a>,
    budget: &mut Budget,
) -> Parsed<Summary> {
    let mut target = None;
    let mut kernels = Vec::new();
    let sections = header.section_headers(LE, data)?;
    let notes = sections.iter().filter(|section| section.sh_type(LE) == object::elf::SHT_NOTE);
    let mut note_bytes = 0u64;
    for section in notes {
        note_bytes = note_bytes.saturating_add(section.sh_size(LE));
        if note_bytes > MAX_NOTE_BYTES {
            return Err("its metadata is oversized: more than 128 MiB".into());
        }
        let Some(mut notes) = section.notes(LE, data)? else { continue };
        if data.len().is_ok_and(|len| note_bytes > len) {
            return Err("its sections overlap".into());
        }
        while let Some(note) = notes.next()? {
            if note.name() == b"AMDGPU" && note.n_type(LE) == NT_AMDGPU_METADATA {
                let read = read_note(note.desc(), &mut target, &mut kernels, budget);
                budget.check()?;
                read.ok_or("its metadata is damaged")?;
            }
        }
    }
    let target = target.ok_or("it names no target; code objects before version 4 are not read")?;
    Ok(Summary { target, kernels })
}

fn read_note(
    note: &[u8],
    target: &mut Option<Target>,
    kernels: &mut Vec<KernelResources>,
    budget: &mut Budget,
) -> Option<()> {
    Cursor(note).map(|key, value| match key {
        b"amdhsa.target" => {
            *target = Some(Target::from_isa_name(value.text()?)?);
            Some(())
        }
        b"amdhsa.kernels" => {
            value.array(|value| read_kernel(value, budget).map(|k| kernels.push(k)))
        }
        _ => value.skip(),
    })
}

fn read_kernel(cursor: &mut Cursor<'_>, budget: &mut Budget) -> Option<KernelResources> {
    let mut kernel = KernelResources::default();
    cursor.map(|key, value| {
        let field = match key {
            b".args" => return value.array(|value| read_argument(value, &mut kernel, budget)),
            b".name" => return value.text().map(|name| kernel.name = name.into()),
            b".vgpr_count" => &mut kernel.vector_registers,
            b".sgpr_count" => &mut kernel.scalar_registers,
            b".vgpr_spill_count" => &mut kernel.spilled_registers,
            b".group_segment_fixed_size" => &mut kernel.shared_bytes,
            b".private_segment_fixed_size" => &mut kernel.scratch_bytes,
            b".wavefront_size" => &mut kernel.wave_size,
            b".max_flat_workgroup_size" => &mut kernel.max_group_size,
            _ => return value.skip(),
        };
        value.number().map(|number| *field = number)
    })?;
    budget.spend(size_of_val(&kernel) + kernel.name.len()).ok()?;
    (!kernel.name.is_empty() && matches!(kernel.wave_size, 32 | 64)).then_some(kernel)
}

fn read_argument(
    cursor: &mut Cursor<'_>,
    kernel: &mut KernelResources,
    budget: &mut Budget,
) -> Option<()> {
    let (mut offset, mut size, mut kind) = (None, None, None);
    cursor.map(|key, value| match key {
        b".offset" => value.number().map(|number| offset = Some(number)),
        b".size" => value.number().map(|number| size = Some(number)),
        b".value_kind" => value.text().map(|text| kind = Some(text)),
        _ => value.skip(),
    })?;
    let kind = match kind? {
        "hidden_none" => return Some(()),
        hidden if hidden.starts_with("hidden_") => {
            budget.spend(size_of::<String>() + hidden.len()).ok()?;
            kernel.hidden_arguments.push(hidden.into());
            return Some(());
        }
        "global_buffer" => ArgumentKind::Pointer,
        "by_value" => ArgumentKind::Value,
        _ => ArgumentKind::Unknown,
    };
    budget.spend(size_of::<Argument>()).ok()?;
    kernel.arguments.push(Argument { offset: offset?, size: size?, kind });
    Some(())
}
