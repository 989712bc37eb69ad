//! NumPy's `.npz` files: zip archives with an `.npy` file for each array.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;

use zip::result::ZipError;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::archive::{Archive, ArchiveWriter, Format, Member};
use super::npy::header;
use super::stream::{Source, read_failure};
use crate::runtime::profile;
use crate::{Error, Result};

const SUFFIX: &str = ".npy";
/// A zip archive gives the length of a name 16 bits.
const LONGEST_NAME: usize = u16::MAX as usize - SUFFIX.len();
/// Deflate needs at least two bits to repeat 258 bytes.
const GREATEST_RATIO: u64 = 1032;

impl Archive {
    /// Opens a file of `numpy.savez` or `numpy.savez_compressed`. [`Archive`] has an example.
    ///
    /// # Errors
    /// [`Error::File`] if the file cannot be read, is no zip archive, or has a damaged index.
    pub fn open_npz(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let (names, npz) = Npz::open(path).map_err(|why| Error::file(path, why))?;
        Ok(Self::new(path, names, BTreeMap::new(), Box::new(npz)))
    }
}

struct Npz {
    zip: ZipArchive<BufReader<File>>,
    /// The same file, for what the zip crate does not show.
    file: File,
    /// The position in the zip archive of each array. Folders have positions too.
    positions: Vec<usize>,
    file_bytes: u64,
}

impl Npz {
    fn open(path: &Path) -> Result<(Vec<String>, Self), String> {
        let file = File::open(path).map_err(|error| error.to_string())?;
        let file_bytes = file.metadata().map_err(|error| error.to_string())?.len();
        let mut start = Vec::new();
        (&file).take(6).read_to_end(&mut start).map_err(read_failure)?;
        let zip = ZipArchive::new(BufReader::new(file.try_clone().map_err(read_failure)?))
            .map_err(|error| match &start[..] {
                [] => "it is empty".into(),
                b"\x93NUMPY" => "it is an .npy file; read it with `RocArray::load_npy`".into(),
                [b'P', b'K', ..] => format!("it is truncated or damaged: {error}"),
                _ => "it is not an .npz file".to_owned(),
            })?;
        let (mut names, mut positions) = (Vec::new(), Vec::new());
        for (position, name) in zip.file_names().enumerate() {
            let name = name.map_err(zip_failure)?;
            if !name.ends_with('/') {
                // Some writers leave the suffix out.
                names.push(name.strip_suffix(SUFFIX).unwrap_or(&name).to_owned());
                positions.push(position);
            }
        }
        Ok((names, Self { zip, file, positions, file_bytes }))
    }

    /// No checksum covers a name, but the index and the member each have it. A damaged one in the index
    /// could otherwise stand for another array.
    fn check_name(&mut self, position: usize) -> Result<(), String> {
        /// Where a member's header has the length of its name, and the name.
        const LENGTH: usize = 26;
        const NAME: usize = 30;
        let member = self.zip.by_index_raw(position).map_err(zip_failure)?;
        let (name, mut header) = (member.name_raw(), vec![0; NAME + member.name_raw().len()]);
        self.file.seek(SeekFrom::Start(member.header_start())).map_err(read_failure)?;
        self.file.read_exact(&mut header).map_err(read_failure)?;
        let agrees =
            header[LENGTH..][..2] == (name.len() as u16).to_le_bytes() && header[NAME..] == *name;
        // Some writers encode other names differently in the two places.
        if agrees || !name.is_ascii() {
            Ok(())
        } else {
            Err("it is damaged: the index gives it another's name".into())
        }
    }
}

impl Format for Npz {
    fn source(&mut self, number: usize) -> Result<Source<'_>, String> {
        self.check_name(self.positions[number])?;
        let mut member = self.zip.by_index(self.positions[number]).map_err(zip_failure)?;
        let (claimed, packed) = (member.size(), member.compressed_size().min(self.file_bytes));
        let ratio =
            if member.compression() == CompressionMethod::Stored { 1 } else { GREATEST_RATIO };
        if claimed > packed.saturating_mul(ratio) {
            return Err(format!("it claims {claimed} bytes, which {packed} cannot unpack to"));
        }
        let (header, start) = header::read(&mut member)?;
        Ok(Source { header, reader: Box::new(member), bytes: Some(claimed.saturating_sub(start)) })
    }
}

fn zip_failure(error: ZipError) -> String {
    match error {
        ZipError::Io(error) => read_failure(error),
        ZipError::InvalidArchive(why) => format!("it is damaged: {why}"),
        other => other.to_string(),
    }
}

impl ArchiveWriter<'_> {
    /// Waits for the arrays, and writes them as `numpy.savez` does. [`Archive`] has an example.
    ///
    /// # Errors
    /// As for [`save_npy`](crate::RocArray::save_npy). Also if two arrays have one name, or there is
    /// metadata, for which the format has no place.
    #[track_caller]
    pub fn save_npz(&self, path: impl AsRef<Path>) -> Result<()> {
        let _call = profile::call();
        self.save_zip(path.as_ref(), CompressionMethod::Stored)
    }

    /// As [`save_npz`](Self::save_npz), but deflated, as `numpy.savez_compressed` does.
    ///
    /// ```
    /// # use rocarray::{RocArray, interop::ArchiveWriter};
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("zeros.npz");
    /// ArchiveWriter::new().add("x", RocArray::<f64>::zeros(10_000)?).save_npz_compressed(&path)?;
    /// assert!(std::fs::metadata(&path).unwrap().len() < 1000);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    pub fn save_npz_compressed(&self, path: impl AsRef<Path>) -> Result<()> {
        let _call = profile::call();
        self.save_zip(path.as_ref(), CompressionMethod::Deflated)
    }

    fn save_zip(&self, path: &Path, method: CompressionMethod) -> Result<()> {
        if !self.metadata.is_empty() {
            return Err(Error::file(
                path,
                "an .npz file has no metadata; add the values as arrays",
            ));
        }
        let header = |member| header_of(member).map_err(|why| member.place(path).error(why));
        let headers = self.members.iter().map(header).collect::<Result<Vec<_>>>()?;
        // Like NumPy, this always uses the 64-bit sizes that a member of over 4 GiB needs.
        let options = SimpleFileOptions::default().compression_method(method).large_file(true);
        let failed = |error: ZipError| Error::file(path, error);
        self.save(path, |file| {
            let mut zip = ZipWriter::new(BufWriter::new(file));
            for (member, header) in self.members.iter().zip(headers) {
                zip.start_file(format!("{}{SUFFIX}", member.name), options).map_err(failed)?;
                zip.write_all(&header).map_err(|error| Error::file(path, error))?;
                member.write_elements(&mut zip, path)?;
            }
            zip.finish().map_err(failed)?.flush().map_err(|error| Error::file(path, error))
        })
    }
}

/// The `.npy` header of an array, unless NumPy could not read the array back.
fn header_of(member: &Member<'_>) -> Result<Vec<u8>, String> {
    if member.name.contains('\0') || member.name.len() > LONGEST_NAME {
        return Err(format!("a name may have {LONGEST_NAME} bytes, and none of them NUL"));
    }
    header::write(&member.header)
}
