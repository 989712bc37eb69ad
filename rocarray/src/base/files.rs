//! Files that appear whole or not at all.

use std::ffi::OsStr;
use std::path::Path;
use std::{fs, io};

use tempfile::NamedTempFile;

/// A new file in `target`'s folder, to be filled and then renamed to `target`. Its name starts with
/// `prefix`.
pub(crate) fn partial_file(target: &Path, prefix: &OsStr) -> io::Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    // The file gets the permissions of any new file, not a temporary one's, since others may read it.
    builder
        .prefix(prefix)
        .suffix(".partial")
        .make_in(folder_of(target), |path| fs::File::create_new(path))
}

/// Writes a file so that no reader sees part of it.
pub(crate) fn write_whole(path: &Path, bytes: &[u8]) -> io::Result<()> {
    fs::create_dir_all(folder_of(path))?;
    // The kernel cache finds what a killed writer left behind by this prefix.
    let mut prefix = path.file_name().unwrap_or_default().to_owned();
    prefix.push(".");
    let mut partial = partial_file(path, &prefix)?;
    io::Write::write_all(partial.as_file_mut(), bytes)?;
    Ok(partial.persist(path).map(drop)?)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}
