//! `.safetensors` files: the length of a JSON header, that header, and then the elements of each array.
//!
//! The `safetensors` crate parses, checks and writes the header. Its other calls need the whole file in
//! memory, so the elements are streamed here.

use std::cmp::{Ordering, Reverse};
use std::fs::File;
use std::io::{BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;

use safetensors::Dtype as Code;
use safetensors::tensor::{Metadata, TensorInfo};

use super::archive::{Archive, ArchiveWriter, Format, Member};
use super::dtype::{Dtype, Header};
use super::stream::Source;
use crate::base::element::Scalar;
use crate::interop::number::Number;
use crate::runtime::profile;
use crate::{Error, Result};

/// The format's own limit.
const MAX_HEADER_BYTES: u64 = 100_000_000;
/// The bytes of the header's length. Writers pad the header to a multiple of this, too.
const PREFIX: usize = size_of::<u64>();
const METADATA_KEY: &str = "__metadata__";

/// The format's name for a type.
fn code(number: Number) -> Option<Code> {
    Some(match number.part {
        Scalar::F32 if number.complex => Code::C64,
        _ if number.complex => return None,
        Scalar::Bool => Code::BOOL,
        Scalar::I8 => Code::I8,
        Scalar::I16 => Code::I16,
        Scalar::I32 => Code::I32,
        Scalar::I64 => Code::I64,
        Scalar::U8 => Code::U8,
        Scalar::U16 => Code::U16,
        Scalar::U32 => Code::U32,
        Scalar::U64 => Code::U64,
        Scalar::F16 => Code::F16,
        Scalar::Bf16 => Code::BF16,
        Scalar::F32 => Code::F32,
        Scalar::F64 => Code::F64,
    })
}

impl Archive {
    /// Opens a `.safetensors` file. [`ArchiveWriter`] has an example.
    ///
    /// # Errors
    /// [`Error::File`] if the file cannot be read, has a damaged header, or is longer or shorter than
    /// that says.
    pub fn open_safetensors(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let file = File::open(path).map_err(|error| Error::file(path, error))?;
        let (index, start) = read_index(&file).map_err(|why| Error::file(path, why))?;
        let mut arrays = Vec::from_iter(index.tensors());
        // Empty arrays can share an offset.
        arrays.sort_by(|a, b| (a.1.data_offsets, &a.0).cmp(&(b.1.data_offsets, &b.0)));
        let (names, infos) = arrays.into_iter().map(|(name, info)| (name, info.clone())).unzip();
        let metadata = index.metadata().clone().into_iter().flatten().collect();
        Ok(Self::new(path, names, metadata, Box::new(Safetensors { file, start, infos })))
    }
}

/// Reads a header whose arrays fill the rest of the file, and gives the offset at which they start.
fn read_index(mut file: &File) -> Result<(Metadata, u64), String> {
    let failed = |error: std::io::Error| error.to_string();
    let mut first = Vec::new();
    file.take(PREFIX as u64 + 1).read_to_end(&mut first).map_err(failed)?;
    let len = match first.split_first_chunk() {
        Some((&len, [b'{' | b' ' | b'\t' | b'\r' | b'\n'])) => u64::from_le_bytes(len),
        _ => return Err(what_else(&first).into()),
    };
    if len > MAX_HEADER_BYTES {
        return Err(format!("its header claims {len} bytes, and the limit is {MAX_HEADER_BYTES}"));
    }
    let (start, end) = (PREFIX as u64 + len, file.seek(SeekFrom::End(0)).map_err(failed)?);
    if end < start {
        return Err(format!("it is truncated: its header takes {start} bytes, and it has {end}"));
    }
    let mut text = Vec::new();
    file.seek(SeekFrom::Start(PREFIX as u64)).map_err(failed)?;
    file.take(len).read_to_end(&mut text).map_err(failed)?;
    let index: Metadata =
        serde_json::from_slice(&text).map_err(|error| format!("its header is invalid: {error}"))?;
    let (promised, found) = (index.data_len() as u64, end - start);
    let sizes = format!("its arrays take {promised} bytes, but {found} follow the header");
    match found.cmp(&promised) {
        Ordering::Equal => Ok((index, start)),
        Ordering::Less => Err(format!("it is truncated: {sizes}")),
        Ordering::Greater => Err(sizes),
    }
}

/// What a file is that starts with these bytes, and has no header.
fn what_else(first: &[u8]) -> &'static str {
    match first {
        [] => "it is empty",
        b"version h" => "it is a Git LFS pointer; fetch the real file with `git lfs pull`",
        [b'P', b'K', 3, 4, ..] => {
            "it is a zip archive, such as an .npz file or PyTorch's .pt or .bin"
        }
        _ if first.len() <= PREFIX => "it is truncated: it ends before its header",
        _ => "it is not a .safetensors file",
    }
}

struct Safetensors {
    file: File,
    /// What the arrays' offsets count from.
    start: u64,
    infos: Vec<TensorInfo>,
}

impl Format for Safetensors {
    fn source(&mut self, number: usize) -> Result<Source<'_>, String> {
        let TensorInfo { dtype, shape, data_offsets: (first, end) } = self.infos[number].clone();
        let dtype = match Number::all().find(|&number| code(number) == Some(dtype)) {
            Some(number) => Dtype::native(number),
            None => Dtype::Unshared(dtype.to_string()),
        };
        let (first, bytes) = (self.start + first as u64, (end - first) as u64);
        self.file.seek(SeekFrom::Start(first)).map_err(|error| error.to_string())?;
        let header = Header { dtype, shape, is_column_major: false };
        Ok(Source { header, reader: Box::new((&self.file).take(bytes)), bytes: Some(bytes) })
    }
}

impl ArchiveWriter<'_> {
    /// Waits for the arrays, and writes them and the metadata as a `.safetensors` file.
    /// [`ArchiveWriter`] has an example.
    ///
    /// # Errors
    /// If the file cannot be written, two arrays have one name, or the format has no such type, as for
    /// `Complex<f64>` and structs.
    #[track_caller]
    pub fn save_safetensors(&self, path: impl AsRef<Path>) -> Result<()> {
        let _call = profile::call();
        let path = path.as_ref();
        let mut members = Vec::from_iter(&self.members);
        // With the widest elements first, each array is aligned for readers that map the file.
        members.sort_by_key(|member| Reverse(member.header.dtype.size()));
        let failed = |error| Error::file(path, error);
        self.save(path, |file| {
            let (mut infos, mut end) = (Vec::new(), 0);
            for member in &members {
                let info = info_of(member, end).map_err(|why| member.place(path).error(why))?;
                end = info.data_offsets.1;
                infos.push((member.name.clone(), info));
            }
            let header = self.header(infos).map_err(|why| Error::file(path, why))?;
            let mut file = BufWriter::new(file);
            file.write_all(&header).map_err(failed)?;
            members.iter().try_for_each(|member| member.write_elements(&mut file, path))?;
            file.flush().map_err(failed)
        })
    }

    /// All that comes before the elements. The names must differ, or the crate panics.
    fn header(&self, infos: Vec<(String, TensorInfo)>) -> Result<Vec<u8>, String> {
        let metadata =
            (!self.metadata.is_empty()).then(|| self.metadata.clone().into_iter().collect());
        let index = Metadata::new(metadata, infos).map_err(|error| error.to_string())?;
        let mut text = serde_json::to_vec(&index).map_err(|error| error.to_string())?;
        text.resize(text.len().next_multiple_of(PREFIX), b' ');
        match text.len() as u64 {
            len @ ..=MAX_HEADER_BYTES => Ok([&len.to_le_bytes(), &text[..]].concat()),
            len => {
                Err(format!("its header takes {len} bytes, and the limit is {MAX_HEADER_BYTES}"))
            }
        }
    }
}

/// The header's entry for an array whose elements start at `offset`.
fn info_of(member: &Member<'_>, offset: usize) -> Result<TensorInfo, String> {
    let Header { dtype, shape, .. } = &member.header;
    if member.name == METADATA_KEY {
        return Err("the format keeps that name for itself".into());
    }
    let code = if let &Dtype::Number { number, .. } = dtype { code(number) } else { None };
    let code = code.ok_or_else(|| format!("a .safetensors file cannot hold `{dtype}`"))?;
    let end = offset.saturating_add(shape.iter().product::<usize>() * dtype.size());
    Ok(TensorInfo { dtype: code, shape: shape.clone(), data_offsets: (offset, end) })
}
