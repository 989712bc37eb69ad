//! Collects the arrays of an archive, and saves them.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::fs::File;
use std::io::Write;
use std::path::Path;

use crate::interop::files::dtype::Header;
use crate::interop::files::stream::{self, Place};
use crate::interop::replace::Replacement;
use crate::runtime::Operation;
use crate::{ArrayView, AsArray, Element, Error, Result};

/// Named arrays of any types, to be saved together as an `.npz` or `.safetensors` file.
///
/// Nothing is read or written until `save_npz`, `save_npz_compressed` or `save_safetensors` is called.
/// Each has the cargo feature of its format. A failure leaves any old file as it was.
///
/// ```
/// # #[cfg(feature = "safetensors")] {
/// use rocarray::interop::{Archive, ArchiveWriter};
/// use rocarray::{RocArray, bf16};
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("model.safetensors");
/// let layers = [RocArray::<bf16>::ones([2, 3])?, RocArray::ones([3, 4])?];
/// let mut writer = ArchiveWriter::new();
/// for (number, weights) in layers.iter().enumerate() {
///     writer.add(format!("layers.{number}.weight"), weights.t());
/// }
/// writer.add_metadata("format", "pt").save_safetensors(&path)?;
///
/// let file = Archive::open_safetensors(&path)?;
/// assert_eq!(file.load::<bf16>("layers.1.weight")?.shape(), [4, 3]);
/// assert_eq!(file.metadata()["format"], "pt");
/// # }
/// # Ok::<(), rocarray::Error>(())
/// ```
#[derive(Default)]
#[must_use = "nothing is written until it is saved"]
pub struct ArchiveWriter<'a> {
    pub(in crate::interop::files) members: Vec<Member<'a>>,
    pub(in crate::interop::files) metadata: BTreeMap<String, String>,
}

/// Writes the elements of an array, whose type it hides.
type WriteElements<'a> = Box<dyn Fn(&mut dyn Write, Place<'_>) -> Result<()> + 'a>;

pub(in crate::interop::files) struct Member<'a> {
    pub name: String,
    pub header: Header,
    elements: WriteElements<'a>,
}

impl Member<'_> {
    pub fn place<'p>(&'p self, path: &'p Path) -> Place<'p> {
        Place { path, array: Some(&self.name) }
    }

    /// Waits for the elements, and writes them to `file`, which will be at `path`.
    pub fn write_elements(&self, file: &mut dyn Write, path: &Path) -> Result<()> {
        (self.elements)(file, self.place(path))
    }
}

impl<'a> ArchiveWriter<'a> {
    /// An archive with no arrays. [`ArchiveWriter`] has an example.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an array or a view, by reference or by value, from any device. The name may be any text, and
    /// is never used as a path. [`ArchiveWriter`] has an example.
    pub fn add<T: Element>(
        &mut self,
        name: impl Into<String>,
        array: impl AsArray<T> + 'a,
    ) -> &mut Self {
        let header = Header::of(&T::ty(), array.raw().shape);
        let elements: WriteElements<'a> =
            Box::new(move |file, place| stream::write(&ArrayView::of(&array), file, place));
        self.members.push(Member { name: name.into(), header, elements });
        self
    }

    /// Sets an entry of the text that a `.safetensors` file stores beside its arrays.
    /// [`ArchiveWriter`] has an example.
    pub fn add_metadata(&mut self, key: impl Into<String>, value: impl Into<String>) -> &mut Self {
        self.metadata.insert(key.into(), value.into());
        self
    }

    /// Replaces the file at `path` with what `write` writes, unless that fails or two arrays share a name.
    pub(in crate::interop::files) fn save(
        &self,
        path: &Path,
        write: impl FnOnce(&mut File) -> Result<()>,
    ) -> Result<()> {
        let mut names = HashSet::new();
        if let Some(member) = self.members.iter().find(|member| !names.insert(&member.name)) {
            return Err(member.place(path).error("it was added twice"));
        }
        let failed = |error| Error::file(path, error);
        let mut target = Replacement::of(path).map_err(failed)?;
        let whole = Operation::begin();
        write(&mut target.file)?;
        drop(whole);
        target.finish().map_err(failed)
    }
}

impl fmt::Debug for ArchiveWriter<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = Vec::from_iter(self.members.iter().map(|member| &member.name));
        f.debug_struct("ArchiveWriter")
            .field("names", &names)
            .field("metadata", &self.metadata)
            .finish()
    }
}
