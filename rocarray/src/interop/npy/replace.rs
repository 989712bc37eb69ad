//! Writes a file so that a failure leaves the old one.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::{io, process};

/// A file that takes the place of its target when it is finished, and is removed if it never is.
pub(super) struct Replacement {
    pub file: File,
    /// Its own path and its target's, unless the target is a pipe or a device, written in place.
    paths: Option<(PathBuf, PathBuf)>,
}

impl Replacement {
    pub fn of(target: &Path) -> io::Result<Self> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let old = fs::metadata(target).ok();
        let target = match &old {
            Some(old) if !old.is_file() => {
                return Ok(Self { file: File::create(target)?, paths: None });
            }
            // A rename would pass over the file's own permissions, and replace a link to it.
            Some(_) => File::options().write(true).open(target).and(fs::canonicalize(target))?,
            None => target.to_owned(),
        };
        loop {
            let count = COUNT.fetch_add(1, Ordering::Relaxed);
            let own = target.with_file_name(format!(".rocarray-{}-{count}.tmp", process::id()));
            let new = match File::create_new(&own) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => continue,
                file => Self { file: file?, paths: Some((own, target)) },
            };
            old.map_or(Ok(()), |old| new.file.set_permissions(old.permissions()))?;
            return Ok(new);
        }
    }

    pub fn finish(mut self) -> io::Result<()> {
        if let Some((own, target)) = &self.paths {
            self.file.sync_data()?;
            fs::rename(own, target)?;
        }
        self.paths = None;
        Ok(())
    }
}

impl Drop for Replacement {
    fn drop(&mut self) {
        if let Some((own, _)) = &self.paths {
            // The error that led here is the one to report.
            let _ = fs::remove_file(own);
        }
    }
}
