//! The temporary folder, in which AMD's compiler keeps its files. Where a write to one fails, LLVM
//! ends the process, or gives up without saying why.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use tempfile::TempDir;

use crate::base::text::Bytes;
use crate::{Error, Result};

/// With this much free, other writers are unlikely to fill the folder during one compilation.
const AMPLE_BYTES: u64 = 256 << 20;
/// With less than this free, a compiler that failed without naming a line has run out of room.
const SCANT_BYTES: u64 = 32 << 20;
/// HIP's own kernels take less than this to compile.
const RUNTIME_BYTES: u64 = 16 << 20;
/// The room that each file which can still be made counts for.
const BYTES_PER_FILE: u64 = 1 << 20;
/// The variables that LLVM consults, in its order.
const VARIABLES: &[&str] =
    if cfg!(windows) { &["TMP", "TEMP"] } else { &["TMPDIR", "TMP", "TEMP", "TEMPDIR"] };

/// A new folder inside the temporary one. It is removed with whatever a compiler leaves in it.
pub(super) struct Workspace {
    parent: PathBuf,
    own: TempDir,
    free_bytes: u64,
}

impl Workspace {
    /// # Errors
    /// If nothing can be written to the temporary folder.
    pub fn new() -> Result<Self> {
        Self::create().map_err(|error| unusable(&folder(), error))
    }

    fn create() -> io::Result<Self> {
        let parent = folder();
        let own = tempfile::Builder::new().prefix("rocarray-").tempdir_in(&parent)?;
        let free_bytes = free_bytes(own.path());
        // An exhausted quota shows only when something is written.
        let probe = own.path().join("probe");
        fs::write(&probe, [1]).and_then(|()| fs::remove_file(&probe))?;
        Ok(Self { parent, own, free_bytes })
    }

    /// The variable that sends a child's temporary files here, unless the user wants them kept.
    pub fn variable(&self) -> Option<(&'static str, &Path)> {
        env::var_os("AMD_COMGR_SAVE_TEMPS").is_none().then_some((VARIABLES[0], self.own.path()))
    }

    /// Whether there is so much room that a compiler may run in this process.
    pub fn is_ample(&self) -> bool {
        self.free_bytes >= AMPLE_BYTES
    }

    /// The error for a compiler that failed with this log, if the folder is to blame.
    pub fn blame(&self, log: &str) -> Option<Error> {
        let free = self.free_bytes.min(free_bytes(&self.parent));
        let said = ["No space left on device", "quota exceeded"].iter().any(|s| log.contains(s));
        (said || free < SCANT_BYTES).then(|| too_full(&self.parent, free))
    }
}

/// Makes a call in which HIP compiles its own kernels, in this process, as it does for a device's
/// first stream.
pub(crate) fn while_hip_compiles<T>(call: impl FnOnce() -> Result<T>) -> Result<T> {
    match Workspace::create().map(|workspace| workspace.free_bytes) {
        Ok(free) if free < RUNTIME_BYTES => Err(too_full(&folder(), free)),
        Ok(_) => call(),
        Err(error) if is_full(&error) => Err(unusable(&folder(), error)),
        // HIP survives a folder that it cannot enter, but reports a lack of memory.
        Err(error) => call().map_err(|_| unusable(&folder(), error)),
    }
}

fn folder() -> PathBuf {
    VARIABLES.iter().find_map(env::var_os).map_or_else(env::temp_dir, PathBuf::from)
}

fn is_full(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
}

fn too_full(folder: &Path, free: u64) -> Error {
    unusable(folder, io::Error::other(format!("it is full, with {} free", Bytes(free as usize))))
}

fn unusable(folder: &Path, error: io::Error) -> Error {
    let state = match error.kind() {
        io::ErrorKind::NotFound => "it is missing".into(),
        _ if is_full(&error) => format!("it is full: {error}"),
        _ => error.to_string(),
    };
    let advice = format!("set {} to a writable folder with free space", VARIABLES[0]);
    Error::file(
        folder,
        format!("AMD's compiler needs this temporary folder, but {state}; {advice}"),
    )
}

/// The room in a folder's file system. One that can hold few more files has little.
#[cfg(unix)]
#[allow(clippy::useless_conversion, reason = "the fields' types differ between systems")]
fn free_bytes(folder: &Path) -> u64 {
    let Ok(path) = std::ffi::CString::new(folder.as_os_str().as_encoded_bytes()) else { return 0 };
    // SAFETY: the path is a C string, and the call fills a struct that may start as zeros.
    let facts = unsafe {
        let mut facts: libc::statvfs = std::mem::zeroed();
        (libc::statvfs(path.as_ptr(), &mut facts) == 0).then_some(facts)
    };
    // A file system without a limit on blocks or on files gives a total of zero.
    let room =
        |total: u64, free: u64, unit| if total == 0 { u64::MAX } else { free.saturating_mul(unit) };
    facts.map_or(u64::MAX, |facts| {
        let blocks = room(facts.f_blocks.into(), facts.f_bavail.into(), facts.f_frsize.into());
        blocks.min(room(facts.f_files.into(), facts.f_favail.into(), BYTES_PER_FILE))
    })
}

#[cfg(not(unix))]
fn free_bytes(_: &Path) -> u64 {
    u64::MAX
}
