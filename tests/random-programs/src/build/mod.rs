//! Builds one executable from a range of programs, and keeps it in cargo's target folder.

mod batches;
mod diagnostics;
mod rustc;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::{env, io};

use crate::generator::Program;
use batches::{Compiled, Results};
use rustc::Rustc;

const RUNNER: [(&str, &str); 4] = [
    ("mod.rs", include_str!("../runner/mod.rs")),
    ("case.rs", include_str!("../runner/case.rs")),
    ("plain_prelude.rs", include_str!("../runner/plain_prelude.rs")),
    ("workers.rs", include_str!("../runner/workers.rs")),
];
const EXECUTABLE: &str = "programs";

/// The executable for `seeds`, which is built unless an earlier run of this test has built it.
///
/// Cargo links this test again whenever rocarray, its macros, the generator or the compiler change,
/// so the test's own name and time stand for all that the executable is built from.
pub fn executable(seeds: Range<u64>) -> io::Result<PathBuf> {
    let test = env::current_exe()?;
    let deps = test.parent().expect("a test is in a folder");
    let name = test.file_name().unwrap_or_default().to_string_lossy();
    let configuration = name.rsplit('-').next().unwrap_or_default();
    let all = deps.with_file_name("random-programs");
    let key = format!("{}-{}-{configuration}", seeds.start, seeds.end);
    fs::create_dir_all(&all)?;

    let _lock = lock(&all.join(format!("{key}.lock")))?;
    let (folder, linked) = (all.join(key), format!("{:?}", test.metadata()?.modified()?));
    let stamp = folder.join("stamp");
    if fs::read_to_string(&stamp).ok().as_ref() != Some(&linked) {
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir_all(folder.join("runner"))?;
        build(&Rustc::find(deps, &folder)?, seeds)?;
        fs::write(stamp, linked)?;
    }
    Ok(folder.join(EXECUTABLE))
}

/// Waits until no other process holds `path`. Closing the file releases it.
fn lock(path: &Path) -> io::Result<File> {
    let file = File::create(path)?;
    // SAFETY: the descriptor is open, and `flock` touches no memory.
    match unsafe { libc::flock(file.as_raw_fd(), libc::LOCK_EX) } {
        0 => Ok(file),
        _ => Err(io::Error::last_os_error()),
    }
}

fn build(rustc: &Rustc, seeds: Range<u64>) -> io::Result<()> {
    let folder = &rustc.folder;
    for (name, text) in RUNNER {
        fs::write(folder.join("runner").join(name), text)?;
    }
    let programs: Vec<_> = seeds.map(Program::new).collect();
    let mut results = Results::new();
    let copies: [(_, fn(&_) -> _); 2] = [("plain", Program::plain), ("program", Program::marked)];
    for (prefix, source) in copies {
        let mut modules = Vec::new();
        for program in &programs {
            let module = format!("{prefix}_{}", program.seed);
            fs::write(folder.join(format!("{module}.rs")), source(program))?;
            modules.push(module);
        }
        results.extend(batches::compile_all(rustc, &modules)?);
    }
    let cases: String = programs.iter().map(|program| case(program, folder, &results)).collect();
    let root = format!(
        "mod runner;\nuse runner::case::{{Built, Case}};\n\
         const CASES: &[Case] = &[\n{cases}];\n\
         fn main() -> std::process::ExitCode {{ runner::main(CASES) }}\n"
    );
    fs::write(folder.join(format!("{EXECUTABLE}.rs")), root)?;
    link(rustc, &results)
}

/// The program's row in the runner's table.
fn case(program: &Program, folder: &Path, results: &Results) -> String {
    let Program { seed, pieces, has_hazard, .. } = program;
    let (marked, plain) = (format!("program_{seed}"), format!("plain_{seed}"));
    let built = match (&results[&marked], &results[&plain]) {
        (_, Compiled::Refused(error) | Compiled::Crashed(error)) => {
            format!("Failed({:?})", format!("generator bug: {plain}.rs, {error}"))
        }
        (Compiled::Crashed(error), _) => {
            format!("Failed({:?})", format!("crash at compile time: {error}"))
        }
        (Compiled::Refused(error), _) => format!("Refused({error:?})"),
        (Compiled::Into(library), Compiled::Into(twins)) => {
            format!("Both({library}::{marked}::start, {twins}::{plain}::start)")
        }
    };
    let file = folder.join(format!("{marked}.rs"));
    format!(
        "Case {{ seed: {seed}, file: {file:?}, pieces: &{pieces:?}, has_hazard: {has_hazard}, \
         built: Built::{built} }},\n"
    )
}

/// Links the executable, and deletes the libraries, which are much larger.
fn link(rustc: &Rustc, results: &Results) -> io::Result<()> {
    let names = results.values().filter_map(|compiled| match compiled {
        Compiled::Into(library) => Some(library),
        _ => None,
    });
    let libraries: BTreeSet<_> =
        names.map(|name| (name, rustc.folder.join(format!("lib{name}.rlib")))).collect();
    let mut command = rustc.command(EXECUTABLE);
    for (name, path) in &libraries {
        command.arg(format!("--extern={name}={}", path.display()));
    }
    let output = command.output()?;
    if !output.status.success() {
        return Err(io::Error::other(String::from_utf8_lossy(&output.stderr)));
    }
    libraries.iter().try_for_each(|(_, path)| fs::remove_file(path))
}
