//! What a shared library tells the system's loader, read without loading it.

use std::fs::File;
use std::path::{Path, PathBuf};

use object::LittleEndian as LE;
use object::elf::{self, FileHeader64};
use object::read::elf::{Dyn, FileHeader, ProgramHeader, SectionHeader};
use object::read::{ReadCache, StringTable};

/// The dynamic section of an ELF library. It is empty for any other file, such as a DLL.
#[derive(Default)]
pub(super) struct Linkage {
    /// The name by which other libraries ask for this one.
    pub soname: Option<String>,
    /// The sonames of its dependencies.
    pub needed: Vec<String>,
    /// The folders that it names for its dependencies: `RPATH` or `RUNPATH`.
    pub run_path: Vec<PathBuf>,
}

impl Linkage {
    /// `file` must have its links followed, since `$ORIGIN` stands for its folder.
    pub fn of(file: &Path) -> Self {
        Self::read(file).unwrap_or_default()
    }

    fn read(file: &Path) -> Option<Self> {
        let data = &ReadCache::new(File::open(file).ok()?);
        let sections = FileHeader64::<LE>::parse(data).ok()?.sections(LE, data).ok()?;
        let (entries, strings) = sections.dynamic(LE, data).ok()??;
        // The table is read whole, because the cache limits a single string to 4 KiB.
        let strings = sections.section(strings).ok()?.data(LE, data).ok()?;
        let strings = StringTable::new(strings, 0, strings.len() as u64);
        let origin = file.parent()?.to_string_lossy();
        let mut linkage = Self::default();
        for entry in entries {
            let text = || entry.string(LE, strings).ok().map(String::from_utf8_lossy);
            match entry.tag32(LE) {
                Some(elf::DT_SONAME) => linkage.soname = Some(text()?.into()),
                Some(elf::DT_NEEDED) => linkage.needed.push(text()?.into()),
                Some(elf::DT_RPATH | elf::DT_RUNPATH) => {
                    let list = text()?.replace("${ORIGIN}", &origin).replace("$ORIGIN", &origin);
                    let folders = list.split(':').map(PathBuf::from);
                    linkage.run_path.extend(folders.filter(|folder| folder.is_absolute()));
                }
                _ => {}
            }
        }
        Some(linkage)
    }
}

/// The GNU build id of an ELF file, if it has one.
pub(crate) fn build_id(file: &Path) -> Option<Vec<u8>> {
    let data = &ReadCache::new(File::open(file).ok()?);
    let segments = FileHeader64::<LE>::parse(data).ok()?.program_headers(LE, data).ok()?;
    let notes = segments.iter().filter_map(|segment| segment.notes(LE, data).ok()?);
    let mut notes = notes.flat_map(|notes| notes.map_while(Result::ok));
    let id = notes
        .find(|note| note.name() == elf::ELF_NOTE_GNU && note.n_type(LE) == elf::NT_GNU_BUILD_ID)?;
    Some(id.desc().into())
}
