//! `rocarray bundle`.

use std::collections::BTreeMap;
use std::ffi::{OsString, c_int};
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;

use rocarray::__private::make_bundle;
use rocarray::{Bundle, Target};

use crate::{Failure, Outcome, text};

#[derive(Default)]
pub struct Options {
    pub output: Option<PathBuf>,
    pub targets: Vec<Target>,
    pub gpus: Option<std::num::NonZeroU8>,
    /// The program and its arguments.
    pub command: Vec<OsString>,
}

pub fn run(Options { output, targets, gpus, command }: Options, out: &mut dyn Write) -> Outcome {
    let expected = |what| Failure::Usage(format!("expected {what}"));
    let output = output.ok_or_else(|| expected("--output FILE before the program"))?;
    let (program, arguments) = command.split_first().ok_or_else(|| expected("a program to run"))?;
    let gpus = gpus.map_or(1, |gpus| gpus.get().into());
    // Ctrl-C reaches the program too. This process outlives it, and so removes its partial files.
    extern "C" fn carry_on(_: c_int) {}
    // SAFETY: the handler does nothing.
    unsafe { libc::signal(libc::SIGINT, carry_on as extern "C" fn(c_int) as libc::sighandler_t) };
    let bundle = make_bundle(&output, &targets, gpus, Command::new(program).args(arguments))?;
    let counts = by_target(&bundle).into_iter().map(|(target, names)| {
        format!("{} for {target}", text::count(names.values().sum(), "kernel"))
    });
    Ok(writeln!(out, "{}: {}", output.display(), counts.collect::<Vec<_>>().join(", "))?)
}

/// Lists the kernels for every target, or for the architecture of one.
pub fn list(bundle: &Bundle, only: Option<&Target>, out: &mut dyn Write) -> Outcome {
    let is_wanted =
        |name: &str| only.is_none_or(|only| name.split(':').next() == Some(only.architecture()));
    for (target, names) in by_target(bundle).into_iter().filter(|(name, _)| is_wanted(name)) {
        writeln!(out, "{target}:")?;
        for (name, forms) in names {
            writeln!(out, "  {}, {}", name.escape_debug(), text::count(forms, "form"))?;
        }
    }
    Ok(())
}

/// How many compiled forms each kernel has for each target.
fn by_target(bundle: &Bundle) -> BTreeMap<String, BTreeMap<&str, usize>> {
    let mut all = BTreeMap::<_, BTreeMap<_, _>>::new();
    for (target, name) in bundle.kernels() {
        *all.entry(target.to_string()).or_default().entry(name).or_default() += 1;
    }
    all
}
