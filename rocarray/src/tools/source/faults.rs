//! The host's side of `rocarray.h`.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::base::fault::Category;
use crate::runtime::{Report, Site, fnv};
use crate::{CodeObject, Target};

/// Starts the string that each use of `ROC_FAULT` leaves in a code object. It carries the version
/// of the layout: then come the site's file, line and text.
const MARK: &[u8] = b"rocarray site 1\x1f";

/// The argument for a kernel's `rocarray::Faults` parameter, through which `ROC_FAULT` and
/// `ROC_ASSERT` of `rocarray.h` report. The [module's example](super) passes one.
#[derive(Clone, Copy, Debug)]
pub struct Faults;

/// The text of `rocarray.h`.
pub(super) fn header(target: &Target) -> String {
    format!(
        "#ifndef ROCARRAY_H\n#define ROCARRAY_H\n#define ROC_WAVE_SIZE {}\n\
         namespace rocarray {{ namespace detail {{\n{}\n}} }}\n{}#endif\n",
        target.wave_size(),
        crate::codegen::prelude::source(""),
        include_str!("rocarray.h"),
    )
}

/// A place where a kernel can fail.
pub(super) struct Place {
    site: Site,
    text: String,
    /// Whether it is a C++ `assert`, whose string has that word before the mark.
    pub is_assert: bool,
}

/// A [`Site`]'s texts last as long as the process, so each distinct one is kept once.
fn intern(text: &str) -> &'static str {
    static TEXTS: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut texts = TEXTS.lock();
    let kept = texts.get(text).copied().unwrap_or_else(|| text.to_owned().leak());
    texts.insert(kept);
    kept
}

/// The places that a code object records.
pub(super) fn places(code: &CodeObject) -> Arc<[Place]> {
    let place = |string: &[u8]| {
        let start = string.windows(MARK.len()).position(|window| window == MARK)?;
        let is_assert = string[..start].ends_with(b"assert ");
        let string = String::from_utf8_lossy(&string[start + MARK.len()..]);
        let mut fields = string.splitn(3, '\x1f');
        let file = code.source_name(fields.next()?);
        let line: u32 = fields.next()?.parse().ok()?;
        let source = code.sources().iter().find(|(name, _)| name == file);
        let source = source.and_then(|(_, text)| text.lines().nth(line.checked_sub(1)? as usize));
        let source = source.unwrap_or_default();
        let column = (source.len() - source.trim_start().len()) as u32 + 1;
        let site = Site { file: intern(file), line, column, text: intern(source.trim()) };
        Some(Place { site, text: fields.next()?.to_owned(), is_assert })
    };
    code.bytes().split(|&byte| byte == 0).filter_map(place).collect()
}

/// What the runtime needs to describe a fault. It finds the first report of a line by the line's
/// key, and that report tells the line's places apart by the hashes of their texts.
pub(super) fn reports(places: &Arc<[Place]>) -> Vec<Report> {
    let report = |index: usize| {
        let (site, places) = (places[index].site, places.clone());
        let text = move |operands: &[u64]| {
            let first = &places[index];
            let [_address, layout, values @ ..] = operands else { return first.text.clone() };
            let sent = |place: &&Place| fnv(&place.text) == (layout >> 32) as u32;
            fill(&places.iter().find(sent).unwrap_or(first).text, *layout as u32, values)
        };
        Report { site: Some(site), category: Category::Other, text: Box::new(text) }
    };
    (0..places.len()).map(report).collect()
}

/// Puts values into a fault's text. `layout` has two bits for the kind of each, and their count in
/// its top four.
fn fill(text: &str, layout: u32, values: &[u64]) -> String {
    let mut values = values.iter().take((layout >> 28) as usize).enumerate();
    let mut pieces = text.split("{}");
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let _ = match values.next().map(|(at, &bits)| (layout >> (2 * at) & 3, bits)) {
            Some((0, bits)) => write!(filled, "{bits}"),
            Some((1, bits)) => write!(filled, "{}", bits as i64),
            Some((2, bits)) => write!(filled, "{:?}", f32::from_bits(bits as u32)),
            Some((_, bits)) => write!(filled, "{:?}", f64::from_bits(bits)),
            None => filled.write_str("{}"),
        };
        filled += piece;
    }
    filled
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_site_needs_bytes_of_its_own_however_damaged() {
        let sample =
            [MARK, b"a.hip\x1f7\x1ffirst\0", MARK, b"a.hip\x1f7\x1fat {} of {}\0"].concat();
        let operands = [0, u64::from(fnv("at {} of {}")) << 32 | 1 << 28 | 1, u64::MAX, 9];
        let texts = |bytes: &[u8]| {
            let code = CodeObject::prebuilt(Target::new("gfx90a").unwrap(), bytes.to_vec());
            reports(&places(&code))
                .iter()
                .map(|report| (report.text)(&operands))
                .collect::<Vec<_>>()
        };
        assert_eq!(texts(&sample)[0], "at -1 of {}");
        crate::base::mutation::each_mutation(&sample, |bytes| {
            assert!(texts(bytes).len() <= bytes.len() / MARK.len());
        });
    }
}
