//! The command line. Each command takes out what it knows, and what is left is an error.

use std::ffi::OsString;
use std::fmt::Display;
use std::str::FromStr;

use crate::{Failure, Outcome};

pub struct Options(Vec<OsString>);

impl Options {
    pub fn of_process() -> Self {
        let split = |argument: OsString| {
            let pair = argument.to_str().filter(|text| text.starts_with("--"));
            match pair.and_then(|text| text.split_once('=')) {
                Some((name, value)) => vec![name.into(), value.into()],
                None => vec![argument],
            }
        };
        Self(std::env::args_os().skip(1).flat_map(split).collect())
    }

    pub fn flag(&mut self, name: &str) -> bool {
        let before = self.0.len();
        self.0.retain(|argument| argument != name);
        self.0.len() < before
    }

    pub fn value<T: FromStr<Err: Display>>(&mut self, name: &str) -> Result<Option<T>, Failure> {
        let Some(at) = self.0.iter().position(|argument| argument == name) else { return Ok(None) };
        self.0.remove(at);
        if at == self.0.len() {
            return Err(Failure::Usage(format!("{name} needs a value")));
        }
        let text = self.0.remove(at).to_string_lossy().into_owned();
        text.parse().map(Some).map_err(|error| Failure::Usage(format!("{name} {text}: {error}")))
    }

    /// The next argument, which must not be an option. Take the options first.
    pub fn word(&mut self, what: &str) -> Result<OsString, Failure> {
        match self.0.first() {
            None => Err(Failure::Usage(format!("expected {what}"))),
            Some(first) if first.as_encoded_bytes().starts_with(b"--") => {
                Err(Failure::Usage(format!("expected {what}, not {first:?}")))
            }
            Some(_) => Ok(self.0.remove(0)),
        }
    }

    pub fn finish(self) -> Outcome {
        self.0.first().map_or(Ok(()), |extra| Err(Failure::Usage(format!("unexpected {extra:?}"))))
    }
}
