//! Compiles many modules as one library, and sifts out those that do not compile.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{fs, io, thread};

use super::diagnostics::{Diagnostics, is_macro_panic};
use super::rustc::Rustc;

/// The most modules in a library. Each error costs another pass over those that remain.
const BATCH: usize = 40;

#[derive(Clone)]
pub enum Compiled {
    /// The module is in the library of this name.
    Into(String),
    /// It has this error.
    Refused(String),
    /// A macro panicked on it, or the compiler crashed.
    Crashed(String),
}

/// What became of each module, by its name.
pub type Results = BTreeMap<String, Compiled>;

/// Compiles the modules, whose files are in the compiler's folder, on all cores.
pub fn compile_all(rustc: &Rustc, modules: &[String]) -> io::Result<Results> {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let batches: Vec<_> = modules.chunks(modules.len().div_ceil(cores).min(BATCH)).collect();
    let next = AtomicUsize::new(0);
    let work = || {
        let mut results = Results::new();
        while let Some(batch) = batches.get(next.fetch_add(1, Relaxed)) {
            compile(rustc, batch.to_vec(), &mut results)?;
        }
        io::Result::Ok(results)
    };
    thread::scope(|scope| {
        let mut results = Results::new();
        for thread in (0..cores).map(|_| scope.spawn(work)).collect::<Vec<_>>() {
            results.extend(thread.join().expect("no panic")?);
        }
        Ok(results)
    })
}

fn compile(rustc: &Rustc, mut modules: Vec<String>, results: &mut Results) -> io::Result<()> {
    let Some(first) = modules.first() else { return Ok(()) };
    let library = format!("from_{first}");
    let root: String = modules.iter().map(|module| format!("pub mod {module};\n")).collect();
    let prelude = "#[path = \"runner/plain_prelude.rs\"]\nmod plain_prelude;\n";
    fs::write(rustc.folder.join(format!("{library}.rs")), root + prelude)?;
    let output =
        rustc.command(&library).args(["--crate-type=rlib", "--error-format=json"]).output()?;
    if output.status.success() {
        results.extend(modules.into_iter().map(|module| (module, Compiled::Into(library.clone()))));
        return Ok(());
    }

    let diagnostics = Diagnostics::parse(&String::from_utf8_lossy(&output.stderr));
    let mut blamed = diagnostics.blamed(&modules);
    if let [only] = modules.as_slice() {
        // rustc exits with 1 after ordinary errors.
        let Some(error) = diagnostics.first_error().filter(|_| output.status.code() == Some(1))
        else {
            results.insert(only.clone(), Compiled::Crashed(format!("rustc: {}", output.status)));
            return Ok(());
        };
        blamed.entry(only.clone()).or_insert(error);
    }
    if !blamed.is_empty() {
        modules.retain(|module| !blamed.contains_key(module));
        for (module, error) in blamed {
            let kind = if is_macro_panic(&error) { Compiled::Crashed } else { Compiled::Refused };
            results.insert(module, kind(error));
        }
        return compile(rustc, modules, results);
    }

    // No error is in a module. Try each one that is mentioned alone, or else try each half.
    let (suspects, mut rest): (Vec<_>, Vec<_>) =
        modules.into_iter().partition(|module| diagnostics.mentions(module));
    if suspects.is_empty() {
        compile(rustc, rest.split_off(rest.len() / 2), results)?;
    }
    for suspect in suspects {
        compile(rustc, vec![suspect], results)?;
    }
    compile(rustc, rest, results)
}
