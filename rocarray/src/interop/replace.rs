//! Writes a file so that a failure leaves the old one.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::base::files::partial_file;

/// A file that takes the place of its target when it is finished, and is removed if it never is.
pub(crate) struct Replacement {
    pub file: File,
    /// Its own path and its target's, unless the target is a pipe or a device, written in place.
    paths: Option<(TempPath, PathBuf)>,
}

impl Replacement {
    pub fn of(target: &Path) -> io::Result<Self> {
        let old = match fs::metadata(target) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            found => Some(found?),
        };
        let target = match &old {
            Some(old) if !old.is_file() => {
                return Ok(Self { file: File::create(target)?, paths: None });
            }
            // A rename would pass over the file's own permissions, and replace a link to it.
            Some(_) => File::options().write(true).open(target).and(fs::canonicalize(target))?,
            None => match fs::read_link(target) {
                // The link leads to no file yet. A circle of links would have been an error above.
                Ok(next) => return Self::of(&target.with_file_name("").join(next)),
                Err(_) => target.to_owned(),
            },
        };
        let (file, own) = partial_file(&target, ".rocarray-".as_ref())?.into_parts();
        old.map_or(Ok(()), |old| file.set_permissions(old.permissions()))?;
        Ok(Self { file, paths: Some((own, target)) })
    }

    pub fn finish(self) -> io::Result<()> {
        if let Some((own, target)) = self.paths {
            self.file.sync_data()?;
            own.persist(target)?;
        }
        Ok(())
    }
}
