//! The `rocarray` command.

mod answers;
mod bundle;
mod cache;
mod child;
mod doctor;
mod info;
mod inspect;
mod options;
mod probe;
mod text;

use std::io::{self, Write};
use std::process::ExitCode;

use options::Command;

const USAGE: &str = "\
Usage: rocarray COMMAND

  info [--json] [--timeout SECONDS]    Print versions, paths, devices, agents and pools
  doctor [--timeout SECONDS]           Check each GPU stack and its results, and say what to fix
  bundle --output FILE PROGRAM [ARGS]  Run a program, and save its kernels compiled
      --target NAME                    For this architecture, with no GPU. It may be repeated
      --gpus COUNT                     How many GPUs of that target the program sees
  cache [clear]                        Show the cache of compiled kernels, or empty it
  inspect FILE                         List the kernels of a code object, bundle or library
      --target NAME                    Only code for this architecture, such as gfx90a
      --object NUMBER                  Only this code object
      --kernel NAME                    Disassemble this kernel, by symbol or C++ name
      --mangled                        Print symbols in place of C++ names
  help, --version

Exit status: 0 on success, 1 on a failure or a problem found, 2 on a usage error.";

/// Why a command ended early.
enum Failure {
    Usage(String),
    Error(String),
    /// Its output already says what is wrong.
    Reported,
    /// Its reader, `head` say, has gone.
    PipeClosed,
}

type Outcome = Result<(), Failure>;

impl From<rocarray::Error> for Failure {
    fn from(error: rocarray::Error) -> Self {
        Self::Error(error.to_string())
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::PipeClosed,
            _ => Self::Error(error.to_string()),
        }
    }
}

fn run(out: &mut dyn Write) -> Outcome {
    match Command::of_process()? {
        Command::Help => Ok(writeln!(out, "{USAGE}")?),
        Command::Version => Ok(writeln!(out, "rocarray {}", env!("CARGO_PKG_VERSION"))?),
        Command::Info { as_json, timeout } => info::run(as_json, timeout, out),
        Command::Doctor { timeout } => doctor::run(timeout, out),
        Command::Bundle(options) => bundle::run(options, out),
        Command::Cache { clear } => cache::run(clear, out),
        Command::Inspect { path, options } => inspect::run(path.as_ref(), options, out),
        Command::Probe { subject } => probe::run(&subject, out),
    }
}

fn main() -> ExitCode {
    let mut out = io::BufWriter::new(io::stdout());
    let outcome = run(&mut out);
    let flushed = out.flush();
    let (status, message) = match outcome.and_then(|()| Ok(flushed?)) {
        Ok(()) | Err(Failure::PipeClosed) => return ExitCode::SUCCESS,
        Err(Failure::Reported) => return ExitCode::FAILURE,
        Err(Failure::Error(message)) => (1, message),
        Err(Failure::Usage(message)) => (2, format!("{message}\n\n{USAGE}")),
    };
    let _ = writeln!(io::stderr(), "rocarray: {message}");
    ExitCode::from(status)
}
