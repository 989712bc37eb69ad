//! The disk cache of compiled kernels.
//!
//! An entry is one file, named by a hash of the contents of its source, headers, options, target and
//! compiler. It appears whole or not at all, and carries a checksum. Of the processes that need it at
//! once, one compiles and the others wait, unless that one dies or stops. Any trouble with the cache
//! costs a compilation and nothing else. One that cannot be written is named once on standard error.
//!
//! ```
//! let usage = rocarray::cache::usage();
//! println!("{} kernels in {:?}", usage.entries, rocarray::cache::folder());
//! ```

use std::path::{Path, PathBuf};
use std::sync::Once;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};
use std::{fmt, fs, io};

use super::claim;
use crate::base::files::write_whole;
use crate::base::text::warn;
use crate::toolchain::libraries::search::variable;
use crate::toolchain::wire::hash;
use crate::{Error, Result};

/// The format's name and version.
const MAGIC: &[u8; 16] = b"rocarray cache 3";
const DEFAULT_LIMIT: u64 = 1 << 30;
/// How stale an entry's time of last use may get. It spares most hits a write.
const USE_RESOLUTION: Duration = Duration::from_secs(3600);

/// What an entry holds. Each kind has a folder of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Kernel,
    /// The digest of a compiler's library. These few bytes do not count towards the limit.
    Digest,
}

impl Kind {
    fn extension(self) -> &'static str {
        match self {
            Self::Kernel => "kernel",
            Self::Digest => "digest",
        }
    }

    fn folder(self, cache: &Path) -> PathBuf {
        cache.join(format!("{}s", self.extension()))
    }

    fn path(self, cache: &Path, key: u128) -> PathBuf {
        self.folder(cache).join(format!("{key:032x}.{}", self.extension()))
    }
}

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
    let entries = entries(Kind::Kernel);
    let bytes = entries.iter().map(|entry| entry.bytes).sum();
    Usage { entries: entries.len(), bytes, limit: limit() }
}

/// Removes every compiled kernel. Tuning results, and files that are not the cache's, stay.
///
/// # Errors
/// If an entry cannot be removed.
pub fn clear() -> Result<()> {
    let mut all = [Kind::Kernel, Kind::Digest].into_iter().flat_map(entries);
    all.try_for_each(|entry| match fs::remove_file(&entry.path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(Error::file(&entry.path, error))
        }
        _ => Ok(()),
    })
}

fn limit() -> u64 {
    static WARNING: Once = Once::new();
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

struct Entry {
    path: PathBuf,
    bytes: u64,
    used: SystemTime,
}

/// The entries, and the partial files that killed writers left behind.
fn entries(kind: Kind) -> Vec<Entry> {
    let listing = folder().and_then(|cache| fs::read_dir(kind.folder(&cache)).ok());
    let entry = |file: fs::DirEntry| {
        let name = file.file_name().into_string().ok()?;
        let (key, _) = name.split_once(&format!(".{}", kind.extension()))?;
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

/// The cache's folder, unless the cache is off. The lack of a folder gets the warning.
pub(super) fn folder_in_use() -> Option<PathBuf> {
    if limit() == 0 {
        return None;
    }
    folder().or_else(|| {
        warn_once(format_args!(
            "there is no kernel cache, since neither ROCARRAY_CACHE_DIR nor HOME is set"
        ));
        None
    })
}

fn warn_once(problem: fmt::Arguments<'_>) {
    static WARNING: Once = Once::new();
    WARNING.call_once(|| {
        warn(format_args!(
            "{problem}. New kernels will compile again in each run; set ROCARRAY_CACHE_DIR to a \
             writable folder, or ROCARRAY_CACHE_LIMIT=0 to go without a cache"
        ));
    });
}

/// The entry under `key`. If there is none, one of those who ask for it calls `make` and stores the
/// result, while the others wait.
pub(super) fn get_or_make<E>(
    kind: Kind,
    key: u128,
    make: impl FnOnce() -> Result<Vec<u8>, E>,
) -> Result<Vec<u8>, E> {
    let Some(cache) = folder_in_use() else { return make() };
    if let Some(payload) = load(kind, key) {
        return Ok(payload);
    }
    claim::in_turn(&cache, key, || {
        // An NFS client remembers that the file was missing, until it opens the folder again.
        drop(fs::read_dir(kind.folder(&cache)));
        let stored = |payload: &Vec<u8>| store(&cache, kind, key, payload);
        load(kind, key).map_or_else(|| make().inspect(stored), Ok)
    })
}

pub(super) fn load(kind: Kind, key: u128) -> Option<Vec<u8>> {
    let path = kind.path(&folder()?, key);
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

fn store(cache: &Path, kind: Kind, key: u128, payload: &[u8]) {
    let path = kind.path(cache, key);
    let bytes = [MAGIC, &checksum(key, payload), payload].concat();
    let limit = limit();
    if bytes.len() as u64 > limit {
        return;
    }
    // Another process that clears the cache can take away the first attempt's partial file.
    match write_whole(&path, &bytes).or_else(|_| write_whole(&path, &bytes)) {
        Ok(()) if kind == Kind::Kernel => evict(bytes.len() as u64, limit),
        Ok(()) => {}
        Err(error) => {
            warn_once(format_args!("cannot write to the kernel cache {}: {error}", cache.display()))
        }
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
    let mut entries = entries(Kind::Kernel);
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
