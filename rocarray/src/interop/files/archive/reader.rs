//! Lists and loads the arrays of an archive.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use crate::interop::files::dtype::Header;
use crate::interop::files::stream::{self, Place, Source};
use crate::runtime::profile;
use crate::{Element, Error, Result, RocArray};

/// How many names the error for a wrong one lists.
const LISTED: usize = 8;

/// An open file of one format.
pub(in crate::interop::files) trait Format: Send {
    /// The array of that number, in the order of the archive's names.
    fn source(&mut self, number: usize) -> Result<Source<'_>, String>;
}

/// An open `.npz` or `.safetensors` file, from which arrays are loaded by name.
///
/// `open_npz` and `open_safetensors` read only the file's index. Each has the cargo feature of its
/// format. [`ArchiveWriter`](super::ArchiveWriter) saves such files.
///
/// ```
/// # #[cfg(feature = "npz")] {
/// use rocarray::RocArray;
/// use rocarray::interop::{Archive, ArchiveWriter};
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("mesh.npz");
/// let (points, mask) = (RocArray::<f32>::zeros([4, 3])?, RocArray::from(&[true, false]));
/// ArchiveWriter::new().add("points", &points).add("mask", &mask).save_npz(&path)?;
///
/// let file = Archive::open_npz(&path)?;
/// assert_eq!(file.names(), ["points", "mask"]);
/// let info = file.info("points")?;
/// assert_eq!((info.shape(), info.type_name()), (&[4, 3][..], "f32".into()));
/// assert!(info.holds::<f32>() && info.holds::<[f32; 3]>() && !info.holds::<f64>());
/// assert_eq!(file.load::<bool>("mask")?.to_vec()?, [true, false]);
/// # }
/// # Ok::<(), rocarray::Error>(())
/// ```
pub struct Archive {
    path: PathBuf,
    names: Vec<String>,
    numbers: HashMap<String, usize>,
    metadata: BTreeMap<String, String>,
    format: Mutex<Box<dyn Format>>,
}

impl Archive {
    pub(in crate::interop::files) fn new(
        path: &Path,
        names: Vec<String>,
        metadata: BTreeMap<String, String>,
        format: Box<dyn Format>,
    ) -> Self {
        let numbers = names.iter().cloned().zip(0..).collect();
        Self { path: path.to_owned(), names, numbers, metadata, format: Mutex::new(format) }
    }

    /// The names of the arrays, in the file's order. [`Archive`] has an example.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The text that a `.safetensors` file stores beside its arrays. An `.npz` file has none.
    /// [`ArchiveWriter`](super::ArchiveWriter) has an example.
    pub fn metadata(&self) -> &BTreeMap<String, String> {
        &self.metadata
    }

    /// The shape and the type of an array. Its elements are not read. [`Archive`] has an example.
    ///
    /// # Errors
    /// [`Error::File`] if there is no such array, or its header is damaged.
    pub fn info(&self, name: &str) -> Result<ArrayInfo> {
        let (number, place) = self.find(name)?;
        let header = self.format.lock().source(number).map(|source| source.header);
        header.map(ArrayInfo).map_err(|why| place.error(why))
    }

    /// Reads one array onto the current device. [`Archive`] has an example.
    ///
    /// # Errors
    /// [`Error::File`] if there is no such array, or it is damaged, or it holds another type than `T`.
    /// The other arrays can still be loaded.
    #[track_caller]
    pub fn load<T: Element>(&self, name: &str) -> Result<RocArray<T>> {
        let _call = profile::call();
        let (number, place) = self.find(name)?;
        self.format.lock().source(number).map_err(|why| place.error(why))?.load(place)
    }

    fn find<'a>(&'a self, name: &'a str) -> Result<(usize, Place<'a>)> {
        if let Some(&number) = self.numbers.get(name) {
            return Ok((number, Place { path: &self.path, array: Some(name) }));
        }
        let (listed, others) = self.names.split_at(self.names.len().min(LISTED));
        let more =
            if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
        Err(Error::file(&self.path, format!("it has no array {name:?}, only {listed:?}{more}")))
    }
}

impl fmt::Debug for Archive {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Archive").field("path", &self.path).field("names", &self.names).finish()
    }
}

/// What an [`Archive`] says about one of its arrays. That page has an example.
#[derive(Clone)]
pub struct ArrayInfo(Header);

impl ArrayInfo {
    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.0.shape
    }

    /// The elements' type as Rust would spell it, such as `bf16` or `{ id: u32, at: [f32; 3] }`. A type
    /// that no array can hold has the format's own name, such as `<U8` or `F8_E4M3`.
    pub fn type_name(&self) -> String {
        self.0.dtype.to_string()
    }

    /// Whether the type and the shape suit [`Archive::load::<T>`](Archive::load).
    pub fn holds<T: Element>(&self) -> bool {
        stream::plan(&self.0, &T::ty()).is_ok()
    }
}

impl fmt::Debug for ArrayInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ArrayInfo({:?} of {})", self.0.shape, self.0.dtype)
    }
}
