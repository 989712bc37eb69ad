//! A job's way through the bundles and the disk cache: its keys, and the entries that it finds or
//! leaves there.

use super::cache::{self, Kind};
#[cfg(feature = "source")]
use super::includes::{self, Gathered};
use super::job::{COMPILER_VARIABLES, Output};
use super::{CodeObject, Job, Origin, identity, portable, ptx};
use crate::toolchain::bundle::{self, installed, recording};
use crate::toolchain::wire::{Reader, Writer, hash};
use crate::{Result, Target};

/// Which of a job's `run` methods was called.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Exact,
    Device,
    Batch,
}

/// What a job gives the compiler, but for the target.
#[derive(Clone, Copy)]
struct Key {
    /// A hash of its texts and options, by which bundles know it.
    inputs: u128,
    /// Whether it includes headers of the vendor's toolkit.
    uses_toolkit: bool,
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
    /// Compiles the job, or takes its code from a bundle or the cache.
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
        let (entry, key, paths) = match self.origin {
            Origin::Generated => {
                let key = Some(self.key(false));
                (self.entry(key, &[], purpose)?, key, Vec::new())
            }
            #[cfg(not(feature = "source"))]
            Origin::User => unreachable!("only the `source` module makes such jobs"),
            #[cfg(feature = "source")]
            Origin::User => {
                let Gathered { job, files, keyed, uses_toolkit } = includes::gather(&self);
                let paths: Vec<_> = files.iter().map(|(path, _)| path.clone()).collect();
                let key = keyed.map(|keyed| keyed.key(uses_toolkit));
                self.headers.extend(files);
                (job.entry(key, &paths, purpose)?, key, paths)
            }
        };
        let asked = std::mem::replace(&mut self.target, entry.target);
        // The cache keeps the PTX, since what the driver makes of it depends on the driver.
        let output = ptx::finish(&self, entry.output)?;
        if let Some(Key { inputs, .. }) = key {
            recording::note_kernel(&asked, inputs, || bundle::Entry {
                name: self.kernel_name().into(),
                code: output.code.clone(),
                symbols: output.symbols.clone(),
            })?;
        }
        Ok(CodeObject::compiled(self, output).moved(entry.paths.into_iter().zip(paths).collect()))
    }

    fn entry(&self, key: Option<Key>, paths: &[String], purpose: Purpose) -> Result<Entry> {
        let bundled = key.map(|key| installed::kernel(&self.target, key.inputs)).transpose()?;
        if let Some(bundle::Entry { code, symbols, .. }) = bundled.flatten() {
            let output = Output { code, log: String::new(), symbols };
            return Ok(Entry { target: self.target.clone(), paths: paths.into(), output });
        }
        let entry = installed::allow_compiling()
            .and_then(|()| self.cached(key, paths, purpose))
            .map_err(|error| installed::explain(error, self.kernel_name(), &self.target))?;
        if purpose == Purpose::Device {
            installed::note_foreign(&self.target);
        }
        Ok(entry)
    }

    /// Compiles the job, whose headers were read from `paths`, unless the cache has an entry for
    /// its `key`.
    fn cached(&self, key: Option<Key>, paths: &[String], purpose: Purpose) -> Result<Entry> {
        let compile = || {
            let output = self.compile(purpose == Purpose::Batch)?;
            Ok(Entry { target: self.target.clone(), paths: paths.into(), output })
        };
        let Some(key) = key.filter(|_| cache::folder_in_use().is_some()) else { return compile() };
        let contents = self.contents(key);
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

    fn key(&self, uses_toolkit: bool) -> Key {
        let mut inputs = Writer::default();
        self.write_inputs(&mut inputs);
        Key { inputs: hash(&inputs.0), uses_toolkit }
    }

    /// A hash of all that decides the code on this machine, but for the target and the compiler.
    fn contents(&self, Key { inputs, uses_toolkit }: Key) -> u128 {
        let mut key = Writer::default();
        key.bytes(env!("CARGO_PKG_VERSION")).bytes(inputs.to_le_bytes());
        if uses_toolkit {
            portable::toolkit_texts(&self.target).for_each(|text| _ = key.bytes(text));
        }
        for name in COMPILER_VARIABLES {
            key.bytes(std::env::var_os(name).unwrap_or_default().as_encoded_bytes());
        }
        hash(&key.0)
    }
}
