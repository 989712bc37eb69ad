//! Makes a bundle from the kernels that a command compiles.
//!
//! Each of the command's processes leaves each kernel in a shared folder, as a bundle of its own. So
//! threads and ranks need no coordination, and nothing has to happen at their exit.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use super::{Bundle, Card, Entry, Section, format, is_bundle};
use crate::base::files::write_whole;
use crate::toolchain::libraries::search::variable;
use crate::{Device, Error, Result, Target};

const FOLDER: &str = "ROCARRAY_RECORDING";
/// The targets of the GPUs that a process pretends to have, with commas between them.
pub(crate) const REHEARSAL: &str = "ROCARRAY_REHEARSAL";
const PART: &str = "bundle";

/// Where this process leaves its kernels, if it runs under `rocarray bundle`.
pub(crate) fn folder() -> Option<&'static Path> {
    static GIVEN: LazyLock<Option<PathBuf>> = LazyLock::new(|| variable(FOLDER));
    GIVEN.as_deref()
}

fn leave(name: u128, section: impl FnOnce() -> Section) -> Result<()> {
    let Some(folder) = folder() else { return Ok(()) };
    let section = section();
    let path = folder.join(format!("{}-{name:032x}.{PART}", section.target));
    let bytes = format::encode(&Bundle { sections: vec![section] });
    write_whole(&path, &bytes).map_err(|error| Error::file(&path, error))
}

pub(crate) fn note_kernel(target: &Target, key: u128, entry: impl FnOnce() -> Entry) -> Result<()> {
    leave(key, || Section { target: target.clone(), card: None, kernels: [(key, entry())].into() })
}

pub(crate) fn note_card(target: &Target, device: &Device) -> Result<()> {
    leave(0, || Section {
        target: target.clone(),
        card: Some(Card::of(device)),
        kernels: [].into(),
    })
}

/// Runs `command` once for each target, on `gpus` rehearsed GPUs, and writes its kernels to `output`.
/// With no targets, it runs once on the machine's own GPUs. An error leaves `output` as it was.
pub fn make_bundle(
    output: &Path,
    targets: &[Target],
    gpus: usize,
    command: &mut Command,
) -> Result<Bundle> {
    let in_output = |error| Error::file(output, error);
    let is_new = !output.try_exists().map_err(in_output)?;
    if is_new {
        // A program that reads or includes its bundle needs one before it can run for the first time.
        write_whole(output, &format::encode(&Bundle::default())).map_err(in_output)?;
    } else if !is_bundle(output) {
        return Err(Error::file(output, "this is not a kernel bundle, so it is not replaced"));
    }
    let made = record(output, targets, gpus, command).and_then(|bundle| {
        write_whole(output, &format::encode(&bundle)).map(|()| bundle).map_err(in_output)
    });
    if is_new && made.is_err() {
        let _ = fs::remove_file(output);
    }
    made
}

fn record(output: &Path, targets: &[Target], gpus: usize, command: &mut Command) -> Result<Bundle> {
    // Unlike the temporary folder, the output's is likely to be shared by all nodes and to allow programs.
    let folder = std::path::absolute(output)
        .and_then(|output| {
            tempfile::TempDir::with_prefix_in("rehearsal-", output.parent().unwrap_or(&output))
        })
        .map_err(|error| Error::file(output, error))?;
    command.env(FOLDER, folder.path());
    if targets.is_empty() {
        run(command)?;
    }
    for target in targets {
        let cards = vec![target.to_string(); gpus].join(",");
        run(command.env(REHEARSAL, cards).env_remove("ROCARRAY_DEVICE"))?;
    }
    let mut bundle = Bundle::default();
    let in_folder = |error| Error::file(folder.path(), error);
    for file in fs::read_dir(&folder).map_err(in_folder)? {
        let path = file.map_err(in_folder)?.path();
        if path.extension().is_some_and(|extension| extension == PART) {
            bundle.absorb(Bundle::read(path)?);
        }
    }
    let lacks = |target: &&Target| bundle.kernels().all(|(own, _)| own != *target);
    let missing = match targets.iter().find(lacks) {
        Some(target) => format!("for {target}"),
        None if bundle.kernels().next().is_none() => "on a GPU; name one with `--target`".into(),
        None => return Ok(bundle),
    };
    Err(Error::invalid(format!("{:?} used no kernel {missing}", command.get_program())))
}

fn run(command: &mut Command) -> Result<()> {
    let status =
        command.status().map_err(|error| Error::file(command.get_program().as_ref(), error))?;
    if status.success() {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "no bundle was made: {:?} ended with {status}",
        command.get_program()
    )))
}
