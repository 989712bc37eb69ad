//! NumPy's `.npy` files. The elements pass through the host in pieces.

mod header;

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use super::number::Number;
use super::replace::Replacement;
use crate::array::checked_len;
use crate::base::element::Scalar;
use crate::launch::arrays::RawView;
use crate::runtime::{Buffer, Operation, Reporting};
use crate::{ArrayView, ArrayViewMut, AsArray, Element, Error, Result, RocArray};
use header::Contents;

/// A multiple of every element's size.
const PIECE: usize = 16 << 20;
const FORMAT: &str = "an .npy file";

impl<T: Element> RocArray<T> {
    /// Reads an `.npy` file, of either byte order and either axis order, onto the current device.
    ///
    /// ```
    /// # use rocarray::RocArray;
    /// # let path = std::env::temp_dir().join(format!("rocarray-{}.npy", std::process::id()));
    /// let m = RocArray::from(&[1.0f32, 2.0, 3.0, 4.0]).reshape([2, 2])?;
    /// m.t().save_npy(&path)?;
    /// assert_eq!(RocArray::<f32>::load_npy(&path)?.to_vec()?, [1.0, 3.0, 2.0, 4.0]);
    /// # std::fs::remove_file(path).unwrap();
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::File`] if the file cannot be read, holds another type than `T`, or holds more or
    /// fewer elements than its header says.
    #[track_caller]
    pub fn load_npy(path: impl AsRef<Path>) -> Result<Self> {
        let source = Source::open(path.as_ref(), Number::of::<T>(FORMAT)?)?;
        let mut shape = source.contents.shape.clone();
        if source.contents.column_major {
            shape.reverse();
        }
        // SAFETY: the array is new, and it is given out only if every element has been read.
        let stored = unsafe {
            let stored = Self::uninit(shape)?;
            source.read(&stored.buffer).map(|()| stored)?
        };
        if source.contents.column_major { stored.t().to_owned() } else { Ok(stored) }
    }

    /// Waits for the elements and writes them as an `.npy` file. A failure leaves any old file as it
    /// was. [`load_npy`](Self::load_npy) has an example.
    ///
    /// # Errors
    /// If the file cannot be written, or NumPy has no such type, as for `bf16` and structs.
    #[track_caller]
    pub fn save_npy(&self, path: impl AsRef<Path>) -> Result<()> {
        self.view().save_npy(path)
    }
}

impl<T: Element> ArrayView<'_, T> {
    /// As [`RocArray::save_npy`].
    #[track_caller]
    pub fn save_npy(&self, path: impl AsRef<Path>) -> Result<()> {
        let (path, number) = (path.as_ref(), Number::of::<T>(FORMAT)?);
        if self.is_contiguous() {
            save(path, number, self.raw())
        } else {
            save(path, number, self.to_owned()?.raw())
        }
    }
}

impl<T: Element> ArrayViewMut<'_, T> {
    /// As [`RocArray::save_npy`].
    #[track_caller]
    pub fn save_npy(&self, path: impl AsRef<Path>) -> Result<()> {
        self.view().save_npy(path)
    }
}

/// `view` must be contiguous, with elements of type `number`.
fn save(path: &Path, number: Number, view: RawView<'_>) -> Result<()> {
    let header = header::write(number, view.shape).map_err(|why| Error::file(path, why))?;
    let failed = |error| Error::file(path, error);
    let mut target = Replacement::of(path).map_err(failed)?;
    target.file.write_all(&header).map_err(failed)?;
    let (first, bytes) = (view.offset * number.size(), view.len() * number.size());
    let mut piece = vec![0; bytes.min(PIECE)];
    let _whole = Operation::begin();
    // An empty array is read too, since it can be marked.
    for start in (0..bytes.max(1)).step_by(PIECE) {
        let piece = &mut piece[..PIECE.min(bytes - start)];
        let (to, len) = (piece.as_mut_ptr(), piece.len());
        // SAFETY: the piece is writable, and the view borrows these bytes.
        unsafe { view.buffer.download(first + start, to, len, Reporting::All) }?;
        target.file.write_all(piece).map_err(failed)?;
    }
    target.finish().map_err(failed)
}

/// A file whose header has been read.
struct Source<'a> {
    path: &'a Path,
    file: File,
    number: Number,
    contents: Contents,
    /// What the header promises.
    bytes: usize,
}

impl<'a> Source<'a> {
    fn open(path: &'a Path, number: Number) -> Result<Self> {
        let mut file = File::open(path).map_err(|error| Error::file(path, error))?;
        let contents = header::read(&mut file, number).map_err(|why| Error::file(path, why))?;
        let len = checked_len(&contents.shape, number.size()).map_err(|e| Error::file(path, e))?;
        let source = Self { path, file, number, contents, bytes: len * number.size() };
        // A pipe has no length until it has been read.
        if let Some(file) = source.file.metadata().ok().filter(|file| file.is_file()) {
            source.check((file.len() as usize).saturating_sub(source.contents.header_bytes))?;
        }
        Ok(source)
    }

    /// Fails unless `found` bytes are what the header promises.
    fn check(&self, found: usize) -> Result<()> {
        let Self { number, contents: Contents { shape, .. }, bytes, .. } = self;
        let promise = || format!("shape {shape:?} of {number} takes {bytes} bytes");
        let reason = match found.cmp(bytes) {
            std::cmp::Ordering::Equal => return Ok(()),
            std::cmp::Ordering::Less => {
                format!("it is truncated: {}, but {found} follow", promise())
            }
            std::cmp::Ordering::Greater => format!("{}, but more follow the header", promise()),
        };
        Err(Error::file(self.path, reason))
    }

    /// The next `len` bytes, or fewer at the end.
    fn next(&self, len: usize, piece: &mut Vec<u8>) -> Result<usize> {
        piece.clear();
        (&self.file).take(len as u64).read_to_end(piece).map_err(|e| Error::file(self.path, e))
    }

    /// Fills `target` with valid elements.
    ///
    /// # Safety
    /// The caller must hold `target` exclusively, and it must have the promised size.
    unsafe fn read(&self, target: &Buffer) -> Result<()> {
        let mut piece = Vec::with_capacity(self.bytes.min(PIECE));
        for start in (0..self.bytes).step_by(PIECE) {
            let len = PIECE.min(self.bytes - start);
            if self.next(len, &mut piece)? < len {
                return self.check(start + piece.len());
            }
            if self.contents.swapped {
                piece.chunks_exact_mut(self.number.part.size()).for_each(<[u8]>::reverse);
            }
            // NumPy takes any byte but 0 for true, and image masks have 255.
            if self.number.part == Scalar::Bool {
                piece.iter_mut().for_each(|byte| *byte = (*byte).min(1));
            }
            // SAFETY: the piece is readable, and the caller holds the target.
            unsafe { target.upload(start, piece.as_ptr(), len) }?;
        }
        self.check(self.bytes + self.next(1, &mut piece)?)
    }
}
