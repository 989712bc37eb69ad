//! Clang's offload bundles, which hold one code object for each target.

use object::ReadRef;
use object::read::elf::{FileHeader, SectionHeader};

use super::compression;
use super::span::Span;
use crate::toolchain::binary::budget::Budget;
use crate::toolchain::binary::elf::{self, Header, LE, Malformed, Parsed};

const MAGIC: &[u8; 24] = b"__CLANG_OFFLOAD_BUNDLE__";
const MAX_ENTRIES: u64 = 4096;
const PAGE: u64 = 4096;

/// What a file holds.
pub(super) enum Contents {
    Object(Span),
    /// One bundle after another, with zeros between them.
    Bundles(Span),
}

pub(super) fn identify(file: Span) -> Parsed<Contents> {
    if file.starts_with(MAGIC) || file.starts_with(compression::MAGIC) {
        return Ok(Contents::Bundles(file));
    }
    if !file.starts_with(b"\x7fELF") {
        return Err("it is not a code object, an offload bundle or an ELF library".into());
    }
    let reader = file.reader();
    let header = Header::parse(&reader)?;
    if elf::is_device_code(header) {
        return Ok(Contents::Object(file));
    }
    Ok(Contents::Bundles(match fat_binary(header, &reader)? {
        Some((offset, size)) => file.part(offset, size)?,
        None => return Err("it holds no AMD GPU code: there is no .hip_fatbin section".into()),
    }))
}

fn fat_binary<'a>(header: &Header, data: impl ReadRef<'a>) -> Parsed<Option<(u64, u64)>> {
    let sections = header.sections(header.endian()?, data)?;
    let section = |name: &[u8]| sections.section_by_name(LE, name).map(|(_, section)| section);
    let found = section(b".hip_fatbin").and_then(|section| section.file_range(LE));
    if found.is_none() && section(b".nv_fatbin").is_some() {
        return Err(
            "it holds only NVIDIA fat binaries; extract them with `cuobjdump -xelf all`".into()
        );
    }
    Ok(found)
}

/// The code objects of the first bundle in `rest`, which is advanced past it. `None` at the end.
pub(super) fn next(rest: &mut Span, unpacking: &mut Budget) -> Parsed<Option<Vec<Span>>> {
    loop {
        if rest.len() == 0 {
            return Ok(None);
        }
        let page = rest.part(0, rest.len().min(PAGE))?.read()?;
        let zeros = page.iter().take_while(|&&byte| byte == 0).count();
        *rest = rest.after(zeros as u64)?;
        if zeros < page.len() {
            break;
        }
    }
    let (objects, len) = if rest.starts_with(compression::MAGIC) {
        let (unpacked, len) = compression::unpack(rest, unpacking)?;
        (entries(&unpacked)?.0, len)
    } else {
        entries(rest)?
    };
    *rest = rest.after(len)?;
    Ok(Some(objects))
}

/// The GPU entries of the plain bundle that `span` starts with, and the bytes that it takes up.
fn entries(span: &Span) -> Parsed<(Vec<Span>, u64)> {
    if !span.starts_with(MAGIC) {
        return Err("a bundle's header is damaged".into());
    }
    let count = span.number(24, 8)?;
    if count > MAX_ENTRIES {
        return Err(Malformed(format!("a bundle is oversized: it claims {count} entries")));
    }
    let (mut at, mut end, mut total) = (32, 32, 0u64);
    let mut objects = Vec::new();
    for _ in 0..count {
        let (offset, size) = (span.number(at, 8)?, span.number(at + 8, 8)?);
        let id = span.part(at + 24, span.number(at + 16, 8)?)?;
        let object = span.part(offset, size)?;
        at += 24 + id.len();
        end = end.max(at).max(offset + size);
        total = total.saturating_add(size);
        if size > 0 && !id.starts_with(b"host-") {
            objects.push(object);
        }
    }
    // Otherwise a small file could have the same bytes read thousands of times.
    if total > end {
        return Err("a bundle's entries overlap".into());
    }
    Ok((objects, end))
}
