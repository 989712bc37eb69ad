//! NumPy's `.npy` files.

mod descr;
pub(super) mod header;

use std::fs::File;
use std::io::Write;
use std::path::Path;

use super::dtype::Header;
use super::stream::{self, Place, Source};
use crate::interop::replace::Replacement;
use crate::runtime::profile;
use crate::{ArrayView, ArrayViewMut, Element, Result, RocArray};

impl<T: Element> RocArray<T> {
    /// Reads an `.npy` file, of either byte order and either axis order, onto the current device.
    /// A struct takes the fields of a structured type by name, and a fixed array takes the last axes.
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
    /// [`Error::File`](crate::Error::File) if the file cannot be read, holds another type than `T`, or holds more or
    /// fewer elements than its header says.
    #[track_caller]
    pub fn load_npy(path: impl AsRef<Path>) -> Result<Self> {
        let _call = profile::call();
        let place = Place { path: path.as_ref(), array: None };
        let mut file = File::open(place.path).map_err(|error| place.error(error))?;
        let (header, start) = header::read(&mut file).map_err(|why| place.error(why))?;
        let regular = file.metadata().ok().filter(|file| file.is_file());
        let bytes = regular.map(|file| file.len().saturating_sub(start));
        Source { header, reader: Box::new(file), bytes }.load(place)
    }

    /// Waits for the elements and writes them as an `.npy` file. A failure leaves any old file as it
    /// was. [`load_npy`](Self::load_npy) has an example.
    ///
    /// # Errors
    /// If the file cannot be written, or NumPy has no such type, as for `bf16`, tuples and enums.
    #[track_caller]
    pub fn save_npy(&self, path: impl AsRef<Path>) -> Result<()> {
        self.view().save_npy(path)
    }
}

impl<T: Element> ArrayView<'_, T> {
    /// As [`RocArray::save_npy`].
    #[track_caller]
    pub fn save_npy(&self, path: impl AsRef<Path>) -> Result<()> {
        let _call = profile::call();
        let place = Place { path: path.as_ref(), array: None };
        let header = header::write(&Header::of(&T::ty(), self.shape()));
        let header = header.map_err(|why| place.error(why))?;
        let failed = |error| place.error(error);
        let mut target = Replacement::of(place.path).map_err(failed)?;
        target.file.write_all(&header).map_err(failed)?;
        stream::write(self, &mut target.file, place)?;
        target.finish().map_err(failed)
    }
}

impl<T: Element> ArrayViewMut<'_, T> {
    /// As [`RocArray::save_npy`].
    #[track_caller]
    pub fn save_npy(&self, path: impl AsRef<Path>) -> Result<()> {
        self.view().save_npy(path)
    }
}
