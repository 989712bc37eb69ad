//! Small pieces of the messages that users read.

use std::fmt;

/// A number of bytes, printed in the largest binary unit that fits.
pub(crate) struct Bytes(pub usize);

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unit = self.0.max(1).ilog2() as usize / 10;
        let name = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][unit];
        let decimals = if self.0.is_multiple_of(1 << (10 * unit)) { 0 } else { 2 };
        write!(f, "{:.decimals$} {name}", self.0 as f64 / (1u64 << (10 * unit)) as f64)
    }
}

/// Writes a line to standard error. Unlike `eprintln!`, it does not panic if that is closed.
pub(crate) fn warn(text: impl fmt::Display) {
    use std::io::Write;
    let _ = std::io::stderr().write_all(format!("rocarray: {text}\n").as_bytes());
}
