//! The child process that runs `oracle.py`. It ends when this process closes its input.
//!
//! A message in either direction is a line of JSON, and then as many bytes as its `size` says.

use jzon::JsonValue;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::sync::{LazyLock, Mutex};

pub struct Python(Mutex<(ChildStdin, BufReader<ChildStdout>)>);

impl Python {
    /// The one child of this process, or `None` without Python, NumPy or SciPy.
    pub fn shared() -> Option<&'static Self> {
        static PYTHON: LazyLock<Option<Python>> = LazyLock::new(Python::start);
        PYTHON.as_ref()
    }

    fn start() -> Option<Self> {
        let mut child = Command::new("python3")
            .args(["-c", include_str!("oracle.py")])
            // The emulated card is preloaded, with a C++ library that may not suit SciPy.
            .env_remove("LD_PRELOAD")
            .env("OPENBLAS_NUM_THREADS", "1")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .ok()?;
        let mut output = BufReader::new(child.stdout.take()?);
        // The greeting comes after the imports.
        receive(&mut output).ok()?;
        Some(Self(Mutex::new((child.stdin.take()?, output))))
    }

    /// Calls a method of the oracle's `Scope` with that number. Gives its result, or why it failed.
    pub fn ask(
        &self,
        scope: usize,
        mut request: JsonValue,
        bytes: &[u8],
    ) -> Result<(JsonValue, Vec<u8>), String> {
        request["scope"] = scope.into();
        request["size"] = bytes.len().into();
        let (input, output) = &mut *self.0.lock().unwrap();
        let (mut reply, bytes) = (input.write_all(format!("{request}\n").as_bytes()))
            .and_then(|()| input.write_all(bytes))
            .and_then(|()| receive(output))
            .map_err(|error| format!("Python has stopped: {error}"))?;
        match reply["failure"].take_string() {
            Some(reason) => Err(reason),
            None => Ok((reply["result"].take(), bytes)),
        }
    }
}

fn receive(output: &mut BufReader<ChildStdout>) -> io::Result<(JsonValue, Vec<u8>)> {
    let mut line = String::new();
    output.read_line(&mut line)?;
    let message = jzon::parse(&line).map_err(io::Error::other)?;
    let mut bytes = vec![0; message["size"].as_usize().unwrap_or(0)];
    output.read_exact(&mut bytes)?;
    Ok((message, bytes))
}
