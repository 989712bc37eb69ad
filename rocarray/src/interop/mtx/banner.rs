//! The first line, which says how the others are to be read.

use super::lines::quoted;

pub(super) struct Banner {
    /// Whether every element is listed, column by column and with no position.
    pub is_array: bool,
    /// The numbers in a value: 0 in a pattern, 1, or 2 if it is complex.
    pub parts: usize,
    pub symmetry: Symmetry,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Symmetry {
    General,
    Symmetric,
    Skew,
    Hermitian,
}

impl Banner {
    pub fn parse(line: &str) -> Result<Self, String> {
        let lower = line.to_lowercase();
        let words: Vec<_> = lower.trim_start_matches('%').split_whitespace().collect();
        // As in NIST's reader, words after the fifth are ignored.
        let ["matrixmarket", "matrix", format, field, symmetry, ..] = words[..] else {
            let is_archive = line.contains("\0ustar") || line.starts_with("BZh");
            return Err(format!(
                "expected `%%MatrixMarket matrix FORMAT FIELD SYMMETRY`, found {}{}",
                quoted(line),
                if is_archive { "; unpack the archive first" } else { "" }
            ));
        };
        if line.contains('\r') {
            return Err("lines must end in LF or CRLF, not in CR alone".into());
        }
        let fields = [
            ("real", 1),
            ("double", 1),
            ("integer", 1),
            ("unsigned-integer", 1),
            ("complex", 2),
            ("pattern", 0),
        ];
        let symmetries = [
            ("general", Symmetry::General),
            ("symmetric", Symmetry::Symmetric),
            ("skew-symmetric", Symmetry::Skew),
            ("hermitian", Symmetry::Hermitian),
        ];
        let banner = Self {
            is_array: choose("format", format, &[("coordinate", false), ("array", true)])?,
            parts: choose("field", field, &fields)?,
            symmetry: choose("symmetry", symmetry, &symmetries)?,
        };
        if banner.is_array && banner.parts == 0 {
            return Err("a pattern has no values, so it cannot be in the array format".into());
        }
        Ok(banner)
    }
}

fn choose<V: Copy>(what: &str, word: &str, choices: &[(&str, V)]) -> Result<V, String> {
    choices.iter().find(|choice| choice.0 == word).map(|choice| choice.1).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|choice| choice.0).collect();
        format!("the {what} {} is none of {}", quoted(word), names.join(", "))
    })
}
