//! A file's lines, decompressed and decoded.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

/// The most bytes in a line. The format allows 1024, but comments are often longer.
const LONGEST: u64 = 1 << 24;

pub(super) struct Lines {
    input: Box<dyn BufRead>,
    line: Vec<u8>,
    /// That of the latest line, counted from 1.
    number: usize,
}

impl Lines {
    pub fn new(file: File) -> io::Result<Self> {
        let mut file = BufReader::new(file);
        let is_gzip = file.fill_buf()?.starts_with(&[0x1f, 0x8b]);
        let bytes: Box<dyn Read> =
            if is_gzip { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        Ok(Self { input: Box::new(BufReader::new(text)), line: Vec::new(), number: 0 })
    }

    /// Gives `parse` the next line that is not blank, and adds the line's number to its error. Unless
    /// it is the first, the line loses its comment. `None` is the end of the file.
    pub fn next<R>(
        &mut self,
        parse: impl FnOnce(&str) -> Result<R, String>,
    ) -> Result<Option<R>, String> {
        let is_first = self.number == 0;
        loop {
            self.line.clear();
            self.number += 1;
            let read = (&mut self.input).take(LONGEST).read_until(b'\n', &mut self.line);
            match read.map_err(|error| self.locate(format_args!("cannot read it: {error}")))? as u64
            {
                0 => return Ok(None),
                LONGEST => return Err(self.locate(format_args!("it has {LONGEST} bytes or more"))),
                _ => {}
            }
            let end = self.line.iter().position(|&byte| byte == b'%' && !is_first);
            let text = String::from_utf8_lossy(&self.line[..end.unwrap_or(self.line.len())]);
            if !text.trim().is_empty() {
                return parse(text.trim()).map(Some).map_err(|why| self.locate(why));
            }
        }
    }

    fn locate(&self, reason: impl Display) -> String {
        format!("line {}: {reason}", self.number)
    }

    /// The error for a file that has just ended, and `lacks` something.
    pub fn truncated(&self, lacks: impl Display) -> String {
        self.locate(format_args!("the file ends {lacks}"))
    }
}

/// The start of a text from the file, for a message.
pub(super) fn quoted(text: &str) -> String {
    let mut chars = text.chars();
    let start: String = chars.by_ref().take(60).flat_map(char::escape_debug).collect();
    format!("`{start}{}`", if chars.next().is_some() { "…" } else { "" })
}
