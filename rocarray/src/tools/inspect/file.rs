//! Files of prebuilt code, read a piece at a time.

use std::path::Path;
use std::sync::Arc;
use std::{fmt, fs};

use super::KernelResources;
use super::bundle::{self, Contents};
use super::span::Span;
use crate::toolchain::binary::budget::Budget;
use crate::toolchain::binary::elf::{Malformed, Parsed, Summary, summarize_within};
use crate::{CodeObject, Error, Result, Target};

/// How many of a file's targets an error names.
const TARGETS_LISTED: usize = 64;

/// A code object, a cubin, an offload bundle, or a library or program with bundles inside.
///
/// Only the headers of the object in hand are in memory, so a file's size does not matter.
///
/// ```
/// use rocarray::inspect::CodeFile;
///
/// fn count_kernels(file: &CodeFile) -> rocarray::Result<usize> {
///     file.objects().map(|object| Ok(object?.kernels().len())).sum()
/// }
/// let refusal = CodeFile::from_bytes(b"plain text".to_vec()).and_then(|file| count_kernels(&file));
/// assert!(refusal.unwrap_err().to_string().contains("not a code object"));
/// ```
pub struct CodeFile {
    name: Arc<str>,
    size: u64,
    contents: Contents,
}

/// One target's code object inside a [`CodeFile`]. Several may hold kernels of one name.
pub struct StoredObject {
    name: Arc<str>,
    span: Span,
    summary: Summary,
}

impl CodeFile {
    /// Opens a file, and reads no more than its headers.
    ///
    /// # Errors
    /// If it cannot be read, is truncated, or holds no GPU code.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let facts = fs::metadata(path).map_err(|error| Error::file(path, error))?;
        // Opening a pipe would wait for a writer.
        if !facts.is_file() {
            return Err(Error::file(path, "it is not a regular file"));
        }
        let file = fs::File::open(path).map_err(|error| Error::file(path, error))?;
        Self::new(path.display().to_string().into(), Span::of_file(file, facts.len()))
    }

    /// Takes the contents of such a file, as from `include_bytes!`.
    ///
    /// # Errors
    /// As [`open`](Self::open).
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self> {
        Self::new("the prebuilt code".into(), Span::of_bytes(bytes))
    }

    fn new(name: Arc<str>, span: Span) -> Result<Self> {
        Ok(Self {
            size: span.len(),
            contents: bundle::identify(span).map_err(|bad| bad.in_file(&name))?,
            name,
        })
    }

    /// The code objects in the file's order, each read when it is reached. Damage is the last item,
    /// and so is content out of all proportion to the file's size.
    pub fn objects(&self) -> impl Iterator<Item = Result<StoredObject>> + '_ {
        let (mut ready, mut rest) = match &self.contents {
            Contents::Object(span) => (vec![span.clone()].into_iter(), None),
            Contents::Bundles(span) => (Vec::new().into_iter(), Some(span.clone())),
        };
        let (mut metadata, mut unpacking) =
            (Budget::metadata(self.size), Budget::unpacking(self.size));
        let mut next = move || loop {
            if let Some(span) = ready.next() {
                let summary = summarize_within(&span.reader(), &mut metadata)?;
                return Ok(Some(StoredObject { name: self.name.clone(), span, summary }));
            }
            match rest
                .as_mut()
                .map(|rest| bundle::next(rest, &mut unpacking))
                .transpose()?
                .flatten()
            {
                Some(spans) => ready = spans.into_iter(),
                None => return Parsed::Ok(None),
            }
        };
        let mut failed = false;
        std::iter::from_fn(move || {
            let item = if failed { None } else { next().transpose() }?;
            failed = item.is_err();
            Some(item.map_err(|bad| bad.in_file(&self.name)))
        })
    }

    /// The code object that suits a device of this target best.
    ///
    /// # Errors
    /// If none suits it, or if several suit it equally, as in a library built from many files.
    pub fn code_for(&self, device: &Target) -> Result<Arc<CodeObject>> {
        let mut targets = Vec::new();
        let mut best: Option<(usize, StoredObject, usize)> = None;
        for object in self.objects() {
            let object = object?;
            if targets.len() < TARGETS_LISTED && !targets.contains(object.target()) {
                targets.push(object.target().clone());
            }
            match (object.target().fit(device), &mut best) {
                (Some(fit), Some((top, _, count))) if fit <= *top => {
                    *count += usize::from(fit == *top)
                }
                (Some(fit), _) => best = Some((fit, object, 1)),
                (None, _) => {}
            }
        }
        let reason = match best {
            Some((_, object, 1)) => return object.load(),
            Some((_, _, count)) => {
                format!(
                    "it has {count} code objects for {device}; pick one from `CodeFile::objects`"
                )
            }
            None => format!("it has no code for {device}, only for {targets:?}"),
        };
        Err(Malformed(reason).in_file(&self.name))
    }
}

impl StoredObject {
    /// The architecture that the code runs on.
    pub fn target(&self) -> &Target {
        &self.summary.target
    }

    /// Its size in bytes.
    pub fn size(&self) -> u64 {
        self.span.len()
    }

    /// Every kernel, with what it takes and uses.
    pub fn kernels(&self) -> &[KernelResources] {
        &self.summary.kernels
    }

    /// Reads the machine code, to disassemble or to run.
    ///
    /// # Errors
    /// If it cannot be read, or is larger than 2 GiB.
    pub fn load(&self) -> Result<Arc<CodeObject>> {
        let bytes = self.span.read().map_err(|bad| bad.in_file(&self.name))?;
        Ok(Arc::new(CodeObject::prebuilt(self.target().clone(), bytes)))
    }
}

impl fmt::Debug for CodeFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("CodeFile").field(&self.name).finish()
    }
}

impl fmt::Debug for StoredObject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "StoredObject({} bytes for {})", self.size(), self.target())
    }
}
