//! Moves elements between a file and a device. They pass through the host in pieces.

use std::cmp::Ordering;
use std::fmt::Display;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::Path;

use super::dtype::{Dtype, Header};
use super::mapping::Mapping;
use crate::array::checked_len;
use crate::base::element::Type;
use crate::launch::arrays::RawView;
use crate::runtime::{Buffer, Operation, Reporting, check_alignment};
use crate::{ArrayView, AsArray, Device, Element, Error, Result, RocArray};

/// The most bytes in a piece, unless one element has more.
const PIECE: usize = 16 << 20;

/// What an error is about: a file, or one of the arrays in it.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub path: &'a Path,
    pub array: Option<&'a str>,
}

impl Place<'_> {
    pub fn error(self, reason: impl Display) -> Error {
        match self.array {
            Some(name) => Error::file(self.path, format_args!("array {name:?}: {reason}")),
            None => Error::file(self.path, reason),
        }
    }
}

/// Why a read failed. Checksums and decompressors report damage as invalid data or input.
pub(super) fn read_failure(error: io::Error) -> String {
    use io::ErrorKind::{InvalidData, InvalidInput, UnexpectedEof};
    match error.kind() {
        InvalidData | InvalidInput | UnexpectedEof => format!("it is damaged: {error}"),
        _ => error.to_string(),
    }
}

/// The elements of each piece.
fn pieces(len: usize, mapping: &Mapping) -> impl Iterator<Item = Range<usize>> + use<> {
    let size = mapping.from_size.max(mapping.to_size);
    let (len, step) = PIECE.checked_div(size).map_or((0, 1), |fitting| (len, fitting.max(1)));
    // An empty array has one piece, since reading it can return a fault.
    (0..len.max(1)).step_by(step).map(move |start| start..len.min(start + step))
}

/// How the array of this header becomes one of `ty`, and the shape that it then has.
pub(super) fn plan<'h>(header: &'h Header, ty: &Type) -> Result<(Mapping, &'h [usize]), String> {
    let (wanted, shape) = (Dtype::of(ty), &header.shape);
    let (item, axes) = wanted.item_and_axes();
    let mapping = Mapping::new(&header.dtype, item)?;
    if mapping.from_size > PIECE.max(mapping.to_size) {
        return Err(format!(
            "its records have {} bytes, and the limit is {PIECE}",
            mapping.from_size
        ));
    }
    checked_len(shape, mapping.from_size.max(mapping.to_size))
        .map_err(|error| error.to_string())?;
    let reason = || format!("its shape {shape:?} does not end in {axes:?}, as `{wanted}` needs");
    Ok((mapping, shape.strip_suffix(&axes[..]).ok_or_else(reason)?))
}

/// An array in a file, whose header has been read.
pub(super) struct Source<'a> {
    pub header: Header,
    /// The elements, and nothing after them.
    pub reader: Box<dyn Read + 'a>,
    /// How many bytes the reader has. Only a pipe cannot say.
    pub bytes: Option<u64>,
}

impl Source<'_> {
    /// Reads the array onto the current device.
    #[track_caller]
    pub fn load<T: Element>(self, place: Place<'_>) -> Result<RocArray<T>> {
        check_alignment(align_of::<T>())?;
        let (buffer, shape) = self.load_as(&T::ty(), place)?;
        Ok(RocArray::from_parts(buffer, shape.into()))
    }

    /// A buffer of valid, row-major elements of `ty`, and their shape.
    #[track_caller]
    fn load_as(mut self, ty: &Type, place: Place<'_>) -> Result<(Buffer, Vec<usize>)> {
        let (mapping, shape) = plan(&self.header, ty).map_err(|why| place.error(why))?;
        let (shape, len) = (shape.to_vec(), self.header.shape.iter().product::<usize>());
        let promised = len * mapping.from_size;
        self.bytes.map_or(Ok(()), |found| self.check(found as usize, promised, place))?;
        let buffer = Buffer::new(&Device::current()?, len * mapping.to_size)?;
        let (mut piece, mut spare) = (Vec::with_capacity(promised.min(PIECE)), Vec::new());
        for range in pieces(len, &mapping) {
            let wanted = range.len() * mapping.from_size;
            if self.next(wanted, &mut piece, place)? < wanted {
                self.check(range.start * mapping.from_size + piece.len(), promised, place)?;
            }
            // SAFETY: the check has failed unless the piece has these elements. The buffer is new.
            unsafe {
                let bytes = mapping.convert(piece.as_mut_ptr(), range.len(), &mut spare);
                buffer.upload(range.start * mapping.to_size, bytes.as_ptr(), bytes.len())?;
            }
        }
        // Reading to the end also makes an archive compare its checksum.
        let surplus = self.next(1, &mut piece, place)?;
        self.check(promised + surplus, promised, place)?;
        if !self.header.is_column_major || buffer.len() == 0 {
            return Ok((buffer, shape));
        }
        let to_row_major = match mapping.to_size.trailing_zeros() {
            0 => to_row_major::<u8>,
            1 => to_row_major::<u16>,
            2 => to_row_major::<u32>,
            _ => to_row_major::<u64>,
        };
        Ok((to_row_major(buffer, &self.header.shape, mapping.to_size)?, shape))
    }

    /// Fails unless the file has as many bytes as its header has promised.
    fn check(&self, found: usize, promised: usize, place: Place<'_>) -> Result<()> {
        let Header { dtype, shape, .. } = &self.header;
        let promise = || format!("shape {shape:?} of `{dtype}` takes {promised} bytes");
        Err(place.error(match found.cmp(&promised) {
            Ordering::Equal => return Ok(()),
            Ordering::Less => format!("it is truncated: {}, but {found} follow", promise()),
            Ordering::Greater => format!("{}, but more follow the header", promise()),
        }))
    }

    /// Reads the next `len` bytes, or fewer at the end.
    fn next(&mut self, len: usize, piece: &mut Vec<u8>, place: Place<'_>) -> Result<usize> {
        piece.clear();
        let read = self.reader.by_ref().take(len as u64).read_to_end(piece);
        read.map_err(|error| place.error(read_failure(error)))
    }
}

/// Transposes a column-major array, whose elements of `size` bytes are moved as words of type `W`.
fn to_row_major<W: Element>(stored: Buffer, shape: &[usize], size: usize) -> Result<Buffer> {
    let words = shape.iter().rev().copied().chain([size / size_of::<W>()]).collect();
    let axes = Vec::from_iter((0..shape.len()).rev().chain([shape.len()]));
    Ok(RocArray::<W>::from_parts(stored, words).permute(axes)?.to_owned()?.buffer)
}

/// Waits for the elements, and writes them as [`Header::of`] describes them.
#[track_caller]
pub(super) fn write<T: Element>(
    view: &ArrayView<'_, T>,
    file: &mut dyn Write,
    place: Place<'_>,
) -> Result<()> {
    let copy = if view.is_contiguous() { None } else { Some(view.to_owned()?) };
    let contiguous = copy.as_ref().map_or(view.raw(), RocArray::raw);
    // SAFETY: those are contiguous elements of this type, and are borrowed.
    unsafe { write_contiguous(contiguous, &Dtype::of(&T::ty()), file, place) }
}

/// # Safety
/// `view` must be contiguous, with elements of `dtype` that nothing writes meanwhile.
unsafe fn write_contiguous(
    view: RawView<'_>,
    dtype: &Dtype,
    file: &mut dyn Write,
    place: Place<'_>,
) -> Result<()> {
    let mapping = Mapping::new(dtype, &dtype.packed()).map_err(|why| place.error(why))?;
    let (size, mut piece, mut spare) = (mapping.from_size, Vec::<u8>::new(), Vec::new());
    let _whole = Operation::begin();
    for range in pieces(view.len(), &mapping) {
        let (first, len) = ((view.offset + range.start) * size, range.len() * size);
        piece.reserve(len);
        // SAFETY: the piece has room for these elements, which the download writes. Their padding may
        // be uninitialised, so they stay in the vector's spare capacity.
        let bytes = unsafe {
            view.buffer.download(first, piece.as_mut_ptr(), len, Reporting::All)?;
            mapping.convert(piece.as_mut_ptr(), range.len(), &mut spare)
        };
        file.write_all(bytes).map_err(|error| place.error(error))?;
    }
    Ok(())
}
