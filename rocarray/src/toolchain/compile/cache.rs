//! The disk cache of compiled kernels.
//!
//! An entry is one file, named by a hash of its source, headers, options, target and compiler. It
//! appears whole or not at all, and carries a checksum, so processes share the cache without locks.
//! Any trouble with it costs a compilation and nothing else.
//!
//! ```
//! let usage = rocarray::cache::usage();
//! println!("{} kernels in {:?}", usage.entries, rocarray::cache::folder());
//! ```

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};
use std::{fs, io};

use crate::base::files::write_whole;
use crate::base::text::warn;
use crate::toolchain::libraries::search::variable;
use crate::toolchain::wire::hash;
use crate::{Error, Result};

/// The format's name and version.
const MAGIC: &[u8; 16] = b"rocarray cache 2";
const DEFAULT_LIMIT: u64 = 1 << 30;
/// How stale an entry's time of last use may get. It spares most hits a write.
const USE_RESOLUTION: Duration = Duration::from_secs(3600);

/// How full the cache is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// The number of compiled programs.
    pub entries: usize,
    /// Their size.
    pub bytes: u64,
    /// The size above which the least recently used are removed: `ROCARRAY_CACHE_LIMIT`, or 1 GiB.
    pub limit: u64,
}

/// The cache's folder: `ROCARRAY_CACHE_DIR`, or `rocarray` in the user's cache folder. `None` if
/// the environment names neither, and then nothing is cached.
pub fn folder() -> Option<PathBuf> {
    variable("ROCARRAY_CACHE_DIR").or_else(|| {
        let usual = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
        let base = variable(if cfg!(windows) { "LOCALAPPDATA" } else { "XDG_CACHE_HOME" });
        Some(base.or_else(|| Some(variable("HOME")?.join(usual)))?.join("rocarray"))
    })
}

/// Measures the cache.
pub fn usage() -> Usage {
    let entries = entries();
    let bytes = entries.iter().map(|entry| entry.bytes).sum();
    Usage { entries: entries.len(), bytes, limit: limit() }
}

/// Removes every compiled kernel. Tuning results, and files that are not the cache's, stay.
///
/// # Errors
/// If an entry cannot be removed.
pub fn clear() -> Result<()> {
    entries().iter().try_for_each(|entry| match fs::remove_file(&entry.path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(Error::file(&entry.path, error))
        }
        _ => Ok(()),
    })
}

fn limit() -> u64 {
    static WARNING: std::sync::Once = std::sync::Once::new();
    let Some(text) = variable("ROCARRAY_CACHE_LIMIT") else { return DEFAULT_LIMIT };
    text.to_str().and_then(parse_size).unwrap_or_else(|| {
        WARNING.call_once(|| {
            warn(format_args!(
                "ROCARRAY_CACHE_LIMIT is {text:?}, not a size such as 500M; using 1G"
            ));
        });
        DEFAULT_LIMIT
    })
}

fn parse_size(text: &str) -> Option<u64> {
    let text = text.trim().to_ascii_uppercase();
    let number = text.trim_end_matches(char::is_alphabetic);
    let shift = match text[number.len()..].trim_end_matches('B').trim_end_matches('I') {
        "" => 0,
        "K" => 10,
        "M" => 20,
        "G" => 30,
        _ => return None,
    };
    let number = number.trim().parse::<f64>().ok().filter(|number| *number >= 0.0)?;
    Some((number * f64::from(1 << shift)) as u64)
}

fn kernel_folder() -> Option<PathBuf> {
    Some(folder()?.join("kernels"))
}

fn path(key: u128) -> Option<PathBuf> {
    Some(kernel_folder()?.join(format!("{key:032x}.kernel")))
}

struct Entry {
    path: PathBuf,
    bytes: u64,
    used: SystemTime,
}

/// The entries, and the partial files that killed writers left behind.
fn entries() -> Vec<Entry> {
    let listing = kernel_folder().and_then(|folder| fs::read_dir(folder).ok());
    let entry = |file: fs::DirEntry| {
        let name = file.file_name().into_string().ok()?;
        let (key, _) = name.split_once(".kernel")?;
        let ours = key.len() == 32 && key.bytes().all(|byte| byte.is_ascii_hexdigit());
        let facts = file.metadata().ok().filter(|facts| ours && facts.is_file())?;
        Some(Entry { path: file.path(), bytes: facts.len(), used: facts.modified().ok()? })
    };
    listing.into_iter().flatten().flatten().filter_map(entry).collect()
}

/// Covers the key too, so that an entry under another's name does not pass.
fn checksum(key: u128, payload: &[u8]) -> [u8; 16] {
    (hash(payload) ^ key).to_le_bytes()
}

pub(super) fn load(key: u128) -> Option<Vec<u8>> {
    let path = path(key)?;
    let facts =
        fs::metadata(&path).ok().filter(|facts| facts.is_file() && facts.len() <= limit())?;
    let bytes = fs::read(&path).ok()?;
    let (sum, payload) = bytes.strip_prefix(MAGIC)?.split_first_chunk()?;
    if *sum != checksum(key, payload) {
        tracing::warn!(path = %path.display(), "a cache entry is damaged; compiling again");
        return None;
    }
    if facts.modified().ok()?.elapsed().is_ok_and(|age| age > USE_RESOLUTION) {
        let file = fs::File::options().append(true).open(&path);
        let _ = file.and_then(|file| file.set_modified(SystemTime::now()));
    }
    Some(payload.to_vec())
}

pub(super) fn store(key: u128, payload: &[u8]) {
    let Some(path) = path(key) else { return };
    let bytes = [MAGIC, &checksum(key, payload), payload].concat();
    let limit = limit();
    if bytes.len() as u64 > limit {
        return;
    }
    match write_whole(&path, &bytes) {
        Ok(()) => evict(bytes.len() as u64, limit),
        Err(error) => tracing::warn!(%error, path = %path.display(), "cannot write a cache entry"),
    }
}

/// Brings the cache under `limit` after `added` bytes were stored. Listing a large cache takes
/// longer than a small compile, so this process lists it again only when its own writes could have
/// used up the room, or a sixteenth of the limit.
fn evict(added: u64, limit: u64) {
    static ROOM: AtomicU64 = AtomicU64::new(0);
    let spend = |room: u64| room.checked_sub(added);
    if ROOM.fetch_update(Ordering::Relaxed, Ordering::Relaxed, spend).is_ok() {
        return;
    }
    let mut entries = entries();
    let mut total: u64 = entries.iter().map(|entry| entry.bytes).sum();
    if total > limit {
        entries.sort_by_key(|entry| entry.used);
        for entry in &entries {
            if total <= (limit - limit / 16).max(added) {
                break;
            }
            let _ = fs::remove_file(&entry.path);
            total -= entry.bytes;
        }
    }
    ROOM.store(limit.saturating_sub(total).min(limit / 16), Ordering::Relaxed);
}
