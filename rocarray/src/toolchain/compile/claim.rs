//! Lets one of the threads and processes that need a cache entry make it, while the others wait.
//!
//! Processes take POSIX record locks on one empty file, at offsets that follow from the keys. The system
//! releases those when their process dies, and no child inherits them. They do not keep a process's own
//! threads apart, so a table does that. A thread has at most one claim and waits for no other meanwhile,
//! which rules out deadlock.
//!
//! A claim only saves work. Where a lock cannot be had, each process makes the entry itself.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;
use std::{io, process};

use parking_lot::{Condvar, Mutex};

/// The claims of this process's threads.
struct Claims {
    /// The process that made them. A forked child has none of its parent's.
    process: u32,
    keys: BTreeSet<u128>,
    /// It is open once for all claims, since closing it anywhere releases every lock of the process.
    file: Option<Arc<File>>,
}

static CLAIMS: Mutex<Claims> = Mutex::new(Claims { process: 0, keys: BTreeSet::new(), file: None });
static RELEASED: Condvar = Condvar::new();

/// A key that no other thread of this process works on.
struct Claim {
    key: u128,
    #[cfg_attr(not(unix), allow(dead_code, reason = "only Unix has record locks"))]
    file: Option<Arc<File>>,
}

impl Claim {
    fn take(folder: &Path, key: u128) -> Self {
        let mut claims = CLAIMS.lock();
        if claims.process != process::id() {
            *claims = Claims { process: process::id(), keys: BTreeSet::new(), file: None };
        }
        RELEASED.wait_while(&mut claims, |claims| claims.keys.contains(&key));
        claims.keys.insert(key);
        if claims.file.is_none() {
            claims.file = open_lock_file(folder).ok().map(Arc::new);
        }
        Self { key, file: claims.file.clone() }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut claims = CLAIMS.lock();
        self.file = None;
        claims.keys.remove(&self.key);
        if claims.keys.is_empty() {
            claims.file = None;
        }
        RELEASED.notify_all();
    }
}

fn open_lock_file(folder: &Path) -> io::Result<File> {
    fs::create_dir_all(folder)?;
    let path = folder.join("lock");
    let Ok(file) = File::create_new(&path) else { return File::options().write(true).open(&path) };
    // Whoever may write to the folder may take locks, whatever the first user's umask is.
    #[cfg(unix)]
    if let Ok(facts) = fs::metadata(folder) {
        use std::os::unix::fs::PermissionsExt;
        let _ = file.set_permissions(PermissionsExt::from_mode(facts.permissions().mode() & 0o666));
    }
    Ok(file)
}

/// Runs `work` when nobody else who shares `folder` is working on `key`, or is worth waiting for.
/// `work` must not make another claim.
pub(super) fn in_turn<T>(folder: &Path, key: u128, work: impl FnOnce() -> T) -> T {
    let claim = Claim::take(folder, key);
    #[cfg(unix)]
    if let Some(lock) = claim.file.as_deref().and_then(|file| super::lock::Lock::wait(file, key)) {
        return lock.hold_during(work);
    }
    let result = work();
    drop(claim);
    result
}
