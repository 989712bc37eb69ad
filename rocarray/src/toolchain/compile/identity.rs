//! Tells compilers apart by the contents of their libraries, without loading them.

use std::collections::BTreeMap;
use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use parking_lot::Mutex;

use super::cache::{self, Kind};
use crate::toolchain::libraries::{linkage, nvrtc, rocm};
use crate::toolchain::wire::{Writer, hash};
use crate::{Result, Target};

const CHUNK_BYTES: u64 = 1 << 20;

/// Bytes that differ between compilers for `target`, and not between copies of one.
pub(super) fn of_compiler(target: &Target) -> Result<Vec<u8>> {
    static AMD: OnceLock<Vec<PathBuf>> = OnceLock::new();
    if target.is_amd() {
        let rocm = rocm::installation()?;
        let files = AMD.get_or_init(|| rocm.compiler_files());
        return Ok(files.iter().flat_map(|file| of_library(file)).collect());
    }
    // Which one compiles follows from these and the target, but only by loading them.
    Ok(nvrtc::candidates(target)?.iter().flat_map(|own| of_library(&own.file.path)).collect())
}

fn of_library(path: &Path) -> [u8; 16] {
    static KNOWN: Mutex<BTreeMap<PathBuf, u128>> = Mutex::new(BTreeMap::new());
    let known = KNOWN.lock().get(path).copied();
    let identity = known.unwrap_or_else(|| {
        // A library that cannot be read compiles nothing, so any key will do for it.
        let identity = fingerprint(path).map_or(0, |bytes| hash(&bytes));
        KNOWN.lock().insert(path.into(), identity);
        identity
    });
    identity.to_le_bytes()
}

/// The build id that the linker derived from the contents, or else a digest of them. A digest means
/// reading hundreds of megabytes, so the cache remembers it until the file is touched.
fn fingerprint(path: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    let facts = file.metadata()?;
    match linkage::build_id(path) {
        Some(id) => Ok([&id[..], &facts.len().to_le_bytes()].concat()),
        None => cache::get_or_make(Kind::Digest, stamp(path, &facts), || digest(&file)),
    }
}

/// A hash that changes when a file is written or replaced.
fn stamp(path: &Path, facts: &Metadata) -> u128 {
    let mut stamp = Writer::default();
    stamp.bytes(format!("{:?}", (path.canonicalize().ok(), facts.len(), facts.modified().ok())));
    // Unlike the time of modification, that of the last change cannot be set back.
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        stamp.bytes(format!("{}.{}", facts.ctime(), facts.ctime_nsec()));
    }
    hash(&stamp.0)
}

fn digest(file: &File) -> io::Result<Vec<u8>> {
    let (mut chunk, mut hashes) = (Vec::new(), Vec::new());
    while file.take(CHUNK_BYTES).read_to_end(&mut chunk)? > 0 {
        hashes.extend(hash(&chunk).to_le_bytes());
        chunk.clear();
    }
    Ok(hash(&hashes).to_le_bytes().into())
}
