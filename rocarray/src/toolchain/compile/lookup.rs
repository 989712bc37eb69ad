//! A job's way through the disk cache: its key, and the entry that it finds or leaves there.

use super::cache::{self, Kind};
#[cfg(feature = "source")]
use super::includes::{self, Gathered};
use super::job::{COMPILER_VARIABLES, Output};
use super::{CodeObject, Job, Origin, identity, portable, ptx};
use crate::toolchain::wire::{Reader, Writer, hash};
use crate::{Result, Target};

/// Which of a job's `run` methods was called.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Exact,
    Device,
    Batch,
}

/// What the cache keeps of a compilation.
struct Entry {
    target: Target,
    /// Where the headers were, and so what the code and the log call them.
    paths: Vec<String>,
    output: Output,
}

impl Entry {
    fn encode(&self) -> Vec<u8> {
        let mut out = Writer::default();
        out.bytes(self.target.to_string()).texts(self.paths.iter()).bytes(self.output.encode());
        out.0
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let mut input = Reader(bytes);
        let (target, paths) = (Target::new(&input.text()?).ok()?, input.texts()?);
        Some(Self { target, paths, output: Output::decode(input.bytes()?)? })
    }
}

impl Job {
    /// Compiles the job, or takes its code from the cache.
    pub fn run(self) -> Result<CodeObject> {
        self.run_for(Purpose::Exact)
    }

    /// As [`run`](Self::run), for code that only has to run on the target. The cache may have that
    /// for a target with fewer features, from a machine that did not know the device's.
    pub fn run_for_device(self) -> Result<CodeObject> {
        self.run_for(Purpose::Device)
    }

    /// As [`run`](Self::run), but always in a child process, so that many can compile at once.
    pub fn run_apart(self) -> Result<CodeObject> {
        self.run_for(Purpose::Batch)
    }

    fn run_for(mut self, purpose: Purpose) -> Result<CodeObject> {
        let (entry, paths) = match self.origin {
            Origin::Generated => {
                (self.entry(Some(self.contents(false)), &[], purpose)?, Vec::new())
            }
            #[cfg(not(feature = "source"))]
            Origin::User => unreachable!("only the `source` module makes such jobs"),
            #[cfg(feature = "source")]
            Origin::User => {
                let Gathered { job, files, keyed, uses_toolkit } = includes::gather(&self);
                let paths: Vec<_> = files.iter().map(|(path, _)| path.clone()).collect();
                let contents = keyed.map(|keyed| keyed.contents(uses_toolkit));
                self.headers.extend(files);
                (job.entry(contents, &paths, purpose)?, paths)
            }
        };
        self.target = entry.target;
        // The cache keeps the PTX, since what the driver makes of it depends on the driver.
        let output = ptx::finish(&self, entry.output)?;
        Ok(CodeObject::compiled(self, output).moved(entry.paths.into_iter().zip(paths).collect()))
    }

    /// Compiles the job, whose headers were read from `paths`, unless the cache has an entry for
    /// its `contents`.
    fn entry(&self, contents: Option<u128>, paths: &[String], purpose: Purpose) -> Result<Entry> {
        let compile = || {
            let output = self.compile(purpose == Purpose::Batch)?;
            Ok(Entry { target: self.target.clone(), paths: paths.into(), output })
        };
        let Some(contents) = contents.filter(|_| cache::folder_in_use().is_some()) else {
            return compile();
        };
        let compiler = identity::of_compiler(&self.target)?;
        let key = |target: &Target| {
            let mut key = Writer::default();
            hash(&key.bytes(contents.to_le_bytes()).bytes(&compiler).bytes(target.to_string()).0)
        };
        let others = self.target.with_fewer_features().filter(|_| purpose == Purpose::Device);
        let mut keys = [key(&self.target)].into_iter().chain(others.map(|other| key(&other)));
        let bytes = match keys.find_map(|key| cache::load(Kind::Kernel, key)) {
            Some(bytes) => bytes,
            None => cache::get_or_make(Kind::Kernel, key(&self.target), || {
                compile().map(|entry| entry.encode())
            })?,
        };
        Entry::decode(&bytes).map_or_else(compile, Ok)
    }

    /// A hash of all that decides the code, but for the target and the compiler.
    fn contents(&self, uses_toolkit: bool) -> u128 {
        let mut key = Writer::default();
        self.write_inputs(key.bytes(env!("CARGO_PKG_VERSION")));
        if uses_toolkit {
            portable::toolkit_texts(&self.target).for_each(|text| _ = key.bytes(text));
        }
        for name in COMPILER_VARIABLES {
            key.bytes(std::env::var_os(name).unwrap_or_default().as_encoded_bytes());
        }
        hash(&key.0)
    }
}
