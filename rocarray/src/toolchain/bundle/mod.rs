//! Kernels that were compiled ahead of time.

mod format;
pub(crate) mod installed;
pub(crate) mod recording;

use std::collections::BTreeMap;
use std::path::Path;
use std::{fmt, fs};

use crate::{Device, Error, Limits, Result, Target};

/// The kernels of a program, compiled for some targets. `rocarray bundle` makes one, and a program
/// that installs it needs neither hipRTC nor NVRTC for those kernels.
///
/// The variable `ROCARRAY_BUNDLE` installs one with no change to the program.
///
/// ```
/// use rocarray::Bundle;
///
/// match Bundle::read("solver.bundle") {
///     // SAFETY: `rocarray bundle` made this file.
///     Ok(bundle) => unsafe { bundle.install() },
///     Err(error) => println!("kernels will compile as they are needed: {error}"),
/// }
/// ```
#[derive(Default)]
pub struct Bundle {
    /// In the order of their targets' names.
    sections: Vec<Section>,
}

/// The kernels for one target.
struct Section {
    target: Target,
    /// Absent if the program compiled for the target, but planned no work for it.
    card: Option<Card>,
    /// By a hash of all that the compiler was given, but for the target.
    kernels: BTreeMap<u128, Entry>,
}

/// What differs between the cards of one architecture, and has a say in which kernels a program gets.
#[derive(Clone)]
pub(crate) struct Card {
    pub name: String,
    pub compute_units: usize,
    pub items_per_unit: usize,
    pub l2_bytes: usize,
}

impl Card {
    pub fn of(device: &Device) -> Self {
        let Limits { compute_units, items_per_unit, l2_bytes, .. } = *device.limits();
        Self { name: device.name().into(), compute_units, items_per_unit, l2_bytes }
    }
}

/// What one run of a compiler gave.
#[derive(Clone)]
pub(crate) struct Entry {
    pub name: String,
    pub code: Vec<u8>,
    /// The symbol of each C++ expression that was asked for.
    pub symbols: Vec<String>,
}

impl Bundle {
    /// Reads a bundle's file. [`Bundle`] has an example.
    ///
    /// # Errors
    /// If the file cannot be read, is no bundle, is damaged, or has a later format than this release's.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let bytes = fs::File::open(path).and_then(format::contents);
        let bytes = bytes.map_err(|error| Error::file(path, error))?;
        format::decode(&bytes).map_err(|reason| Error::file(path, reason))
    }

    /// Reads a bundle from memory, such as the result of `include_bytes!`.
    ///
    /// ```
    /// let error = rocarray::Bundle::from_bytes(b"\x7fELF").unwrap_err();
    /// assert!(error.to_string().contains("not a kernel bundle"));
    /// ```
    ///
    /// # Errors
    /// As for [`read`](Self::read).
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        format::decode(bytes)
            .map_err(|reason| Error::File { name: "the bundle in memory".into(), reason })
    }

    /// Each kernel's target and name, in the order of the targets. A name comes once for each compiled
    /// form of its kernel.
    ///
    /// ```
    /// if let Ok(bundle) = rocarray::Bundle::read("solver.bundle") {
    ///     bundle.kernels().for_each(|(target, name)| println!("{target} {name}"));
    /// }
    /// ```
    pub fn kernels(&self) -> impl Iterator<Item = (&Target, &str)> {
        self.sections.iter().flat_map(|section| {
            section.kernels.values().map(|entry| (&section.target, entry.name.as_str()))
        })
    }

    /// Makes the whole process take its kernels from this bundle, and from those installed before it.
    /// Call it before the first work on a GPU, which settles how work is planned. [`Bundle`] has an
    /// example.
    ///
    /// # Safety
    /// The bundle must come from `rocarray bundle`. It holds machine code, and its checksum finds damage
    /// but not forgery.
    pub unsafe fn install(self) {
        installed::add(self);
    }

    fn absorb(&mut self, other: Self) {
        for section in other.sections {
            match self.sections.iter_mut().find(|own| own.target == section.target) {
                Some(own) => {
                    own.card = own.card.take().or(section.card);
                    own.kernels.extend(section.kernels);
                }
                None => self.sections.push(section),
            }
        }
        self.sections.sort_by_cached_key(|section| section.target.to_string());
    }
}

/// Whether a file begins as a bundle does.
pub fn is_bundle(path: &Path) -> bool {
    path.is_file()
        && fs::File::open(path).and_then(format::start).is_ok_and(|start| start == format::MAGIC)
}

impl fmt::Debug for Bundle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts = self.sections.iter().map(|section| (&section.target, section.kernels.len()));
        f.write_str("Bundle ")?;
        f.debug_map().entries(counts).finish()
    }
}
