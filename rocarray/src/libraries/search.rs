//! The folders that libraries are looked for in, and versioned file names.

use std::iter::{once, once_with};
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::machine::system_path;
use crate::cold_sort::ColdSort;

/// A library file, and the version that its name carries.
#[derive(Clone, Debug)]
pub(crate) struct Found {
    pub path: PathBuf,
    /// The numbers in the name of the file that `path` finally links to.
    pub version: Vec<u32>,
}

impl Found {
    pub fn major(&self) -> Option<u32> {
        self.version.first().copied()
    }

    pub fn version_text(&self) -> String {
        self.version.iter().map(u32::to_string).collect::<Vec<_>>().join(".")
    }

    /// Text that changes when the file is replaced, and costs no loading.
    pub fn identity(&self) -> String {
        let stamp = fs::metadata(&self.path).map(|file| (file.len(), file.modified().ok()));
        format!("{:?} {:?}", self.real_path(), stamp.ok())
    }

    pub fn real_path(&self) -> PathBuf {
        fs::canonicalize(&self.path).unwrap_or_else(|_| self.path.clone())
    }
}

/// The libraries of one folder, listed once.
pub(super) struct Folder {
    path: PathBuf,
    names: Vec<String>,
}

impl Folder {
    pub fn read(path: &Path) -> Self {
        let entries = fs::read_dir(path).into_iter().flatten().flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        Self { path: path.to_owned(), names }
    }

    /// Every version of the library `stem`, newest first, each under its soname where it has one.
    pub fn versions(&self, stem: &str) -> Vec<Found> {
        let mut found = Vec::new();
        for name in &self.names {
            let Some(named) = version_in(name, stem) else { continue };
            let path = self.path.join(name);
            // A dangling link is no library.
            let Ok(real) = fs::canonicalize(&path) else { continue };
            let linked = real.file_name().and_then(|name| version_in(name.to_str()?, stem));
            let rank = named.len().abs_diff(1);
            let version = linked.filter(|linked| linked.len() > named.len()).unwrap_or(named);
            found.push((Found { path, version }, rank));
        }
        found.cold_sort_by(|(a, a_rank), (b, b_rank)| {
            b.version.cmp(&a.version).then(a_rank.cmp(b_rank)).then(b.path.cmp(&a.path))
        });
        found.into_iter().map(|(found, _)| found).collect()
    }

    pub fn newest(&self, stem: &str) -> Option<Found> {
        self.versions(stem).into_iter().next()
    }
}

/// The version in a file name such as `libSTEM.so.6.3` or `STEM_6.dll`; `None` for another library.
fn version_in(name: &str, stem: &str) -> Option<Vec<u32>> {
    let tail = if cfg!(windows) {
        let tail = name.strip_prefix(stem)?.strip_suffix(".dll")?;
        // NVIDIA's names mark the word size, as in `nvrtc64_120_0.dll`.
        tail.strip_prefix("64_").unwrap_or(tail)
    } else {
        name.strip_prefix("lib")?.strip_prefix(stem)?.strip_prefix(".so")?
    };
    let starts_well = tail.is_empty() || tail.trim_start_matches(['.', '_']).starts_with(digit);
    // A build's hash may follow a hyphen. Anything else marks a backup or a debugger's script.
    let tail = tail.split('-').next().unwrap_or(tail);
    let numbers = tail.split(['.', '_']).filter(|part| !part.is_empty());
    numbers.map(|part| part.parse().ok()).collect::<Option<_>>().filter(|_| starts_well)
}

fn digit(c: char) -> bool {
    c.is_ascii_digit()
}

/// The value of an environment variable that names a folder. Empty counts as unset.
pub(crate) fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The folders under an installation's root that may hold its libraries.
pub(super) fn under(root: &Path) -> Vec<PathBuf> {
    let arch = env::consts::ARCH;
    let subfolders = if cfg!(windows) {
        ["bin", "bin/x64", "Library/bin"].map(String::from).to_vec()
    } else {
        let multiarch = format!("lib/{arch}-linux-gnu");
        vec!["lib".into(), "lib64".into(), multiarch, format!("targets/{arch}-linux/lib")]
    };
    subfolders.iter().map(|sub| root.join(sub)).chain([root.to_owned()]).collect()
}

/// Where one vendor's installations are found.
pub(super) struct Places {
    /// Variables that name an installation's root.
    pub variables: [&'static str; 2],
    /// The vendor's own choice of root.
    pub usual: &'static str,
    /// A program in an installation's `bin` folder.
    pub program: &'static str,
    /// The roots that the vendor's wheels make in Python's `site-packages`.
    pub wheels: &'static [&'static str],
}

/// The folders to search, best first: the roots that the variables name, the loader's path, conda,
/// the usual root and its versioned siblings, the system's own, then what `PATH` leads to. Later
/// ones are worked out on demand.
pub(super) fn folders(places: &'static Places) -> impl Iterator<Item = PathBuf> {
    let roots = |names: &[&str]| -> Vec<_> {
        names.iter().filter_map(|name| variable(name)).flat_map(|root| under(&root)).collect()
    };
    let loader = variable(if cfg!(windows) { "PATH" } else { "LD_LIBRARY_PATH" });
    let mut chosen = roots(&places.variables);
    chosen.extend(loader.iter().flat_map(env::split_paths));
    chosen.extend(roots(&["CONDA_PREFIX"]));
    chosen
        .into_iter()
        .chain(once_with(|| versioned_roots(places.usual)).flatten())
        .chain(once_with(system_folders).flatten())
        .chain(once_with(|| beside_programs(places)).flatten())
        .filter(|folder| folder.is_dir())
}

/// The library folders of the toolkits and Python environments that have a `bin` folder on `PATH`.
fn beside_programs(places: &Places) -> Vec<PathBuf> {
    let path = variable("PATH").unwrap_or_default();
    let bins: Vec<_> = env::split_paths(&path).filter(|bin| bin.is_absolute()).collect();
    let programs = bins.iter().filter_map(|bin| fs::canonicalize(bin.join(places.program)).ok());
    let mut roots: Vec<_> =
        programs.filter_map(|program| Some(program.parent()?.parent()?.to_owned())).collect();
    let environments = bins.iter().filter_map(|bin| bin.parent().map(PathBuf::from));
    for environment in variable("VIRTUAL_ENV").into_iter().chain(environments) {
        let mut lib = Folder::read(&environment.join("lib"));
        lib.names.retain(|name| name.starts_with("python3"));
        lib.names.cold_sort_by(Ord::cmp);
        let pythons = lib.names.iter().map(|name| lib.path.join(name));
        for python in pythons.chain([environment.join("Lib")]) {
            roots
                .extend(places.wheels.iter().map(|wheel| python.join("site-packages").join(wheel)));
        }
    }
    roots.iter().flat_map(|root| under(root)).collect()
}

/// The library folders of `/opt/rocm`, say, then those of `/opt/rocm-*`, newest first.
fn versioned_roots(usual: &str) -> Vec<PathBuf> {
    let usual = system_path(usual);
    let prefix = format!("{}-", usual.file_name().unwrap_or_default().display());
    let parent = Folder::read(usual.parent().unwrap_or(&usual));
    let mut siblings: Vec<(Vec<u32>, _)> = (parent.names.iter())
        .filter_map(|name| {
            let version = name.strip_prefix(&prefix)?.split('.').map_while(|n| n.parse().ok());
            Some((version.collect(), parent.path.join(name)))
        })
        .collect();
    siblings.cold_sort_by(|a, b| b.cmp(a));
    let roots = once(usual.clone()).chain(siblings.into_iter().map(|(_, root)| root));
    roots.flat_map(|root| under(&root)).collect()
}

/// The folders that the system's loader is configured with, then the standard ones.
fn system_folders() -> Vec<PathBuf> {
    let mut configuration = Folder::read(&system_path("/etc/ld.so.conf.d"));
    configuration.names.cold_sort_by(Ord::cmp);
    let mut folders = Vec::new();
    for name in &configuration.names {
        let text = fs::read_to_string(configuration.path.join(name)).unwrap_or_default();
        let lines = text.lines().map(str::trim).filter(|line| line.starts_with('/'));
        folders.extend(lines.map(system_path));
    }
    folders.extend(["/usr/local", "/usr"].iter().flat_map(|root| under(&system_path(root))));
    folders
}
