//! The host's side of `rocarray.h`.

use std::fmt::Write;

use crate::compile::source_name;
use crate::runtime::{Report, Site};
use crate::{CodeObject, Target};

/// Starts the string that each use of `ROC_FAULT` leaves in a code object. It carries the version
/// of the layout: then come the site's number, file, line and text.
const MARK: &[u8] = b"rocarray site 1\x1f";
/// Sites are numbered from 0, so a higher number is not one.
const MAX_SITES: usize = 1 << 16;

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
        crate::kernel::prelude::source(""),
        include_str!("rocarray.h"),
    )
}

/// A place where a kernel can fail.
#[derive(Clone, Copy)]
pub(super) struct Place {
    number: usize,
    site: Site,
    text: &'static str,
}

/// The places that a code object records. Their strings last as long as the loaded code.
pub(super) fn places(code: &CodeObject) -> Vec<Place> {
    let main = code.sources().first().map_or("", |(name, _)| name);
    let place = |string: &[u8]| {
        let start = string.windows(MARK.len()).position(|window| window == MARK)?;
        let string = String::from_utf8_lossy(&string[start + MARK.len()..]);
        let mut fields = string.splitn(4, '\x1f');
        let number = fields.next()?.parse().ok().filter(|&number| number < MAX_SITES)?;
        let file = source_name(fields.next()?, main);
        let line: u32 = fields.next()?.parse().ok()?;
        let source = code.sources().iter().find(|(name, _)| name == file);
        let source = source.and_then(|(_, text)| text.lines().nth(line.checked_sub(1)? as usize));
        let source = source.unwrap_or_default();
        let column = (source.len() - source.trim_start().len()) as u32 + 1;
        let site = Site {
            file: file.to_owned().leak(),
            line,
            column,
            text: source.trim().to_owned().leak(),
        };
        Some(Place { number, site, text: fields.next()?.to_owned().leak() })
    };
    code.bytes().split(|&byte| byte == 0).filter_map(place).collect()
}

/// What the runtime needs to describe a fault, by site number.
pub(super) fn reports(places: &[Place]) -> Vec<Report> {
    let count = places.iter().map(|place| place.number + 1).max().unwrap_or(0);
    let report = |number| {
        let place = places.iter().find(|place| place.number == number);
        let text = place.map_or("the kernel reported a fault", |place| place.text);
        Report {
            site: place.map(|place| place.site),
            out_of_bounds: false,
            text: Box::new(move |operands| fill(text, operands)),
        }
    };
    (0..count).map(report).collect()
}

/// Puts the values into a fault's text. The operands are an address, a word with the values' count
/// in its high half and their kinds in its low half, and the values.
fn fill(text: &str, operands: &[u64]) -> String {
    let [_, layout, values @ ..] = operands else { return text.into() };
    let mut values = values.iter().take((layout >> 32) as usize).enumerate();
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
    fn damaged_sites_give_a_bounded_list_of_reports() {
        let sample = [MARK, b"1\x1fa.hip\x1f7\x1fat {} of {}\0"].concat();
        let texts = |bytes: &[u8]| {
            let code = CodeObject::prebuilt(Target::new("gfx90a").unwrap(), bytes.to_vec());
            let reports = reports(&places(&code));
            reports
                .iter()
                .map(|report| (report.text)(&[0, 1 << 32 | 1, u64::MAX, 9]))
                .collect::<Vec<_>>()
        };
        assert_eq!(texts(&sample), ["the kernel reported a fault", "at -1 of {}"]);
        crate::compile::mutation::each_mutation(&sample, |bytes| {
            assert!(texts(bytes).len() <= MAX_SITES)
        });
    }
}
