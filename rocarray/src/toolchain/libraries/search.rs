//! The folders that libraries are looked for in, and versioned file names.

use std::iter::{once, once_with};
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::linkage::Linkage;
use super::machine::system_path;

/// A library file, and the version that its name carries.
#[derive(Clone, Debug)]
pub(crate) struct Found {
    pub path: PathBuf,
    /// The numbers in the name of the file that `path` finally links to, or else in its soname.
    pub version: Vec<u32>,
}

impl Found {
    /// The library `stem` at `path`, whose links lead to a file named `real`.
    pub(super) fn new(path: PathBuf, real: &Path, stem: &str) -> Self {
        let of = |path: &Path| version_in(path.file_name()?.to_str()?, stem);
        let longest = [of(real), of(&path)].into_iter().flatten().max_by_key(Vec::len);
        // PyTorch's wheels hold copies under bare names, such as `libamdhip64.so`.
        let by_soname = || version_in(&Linkage::of(real).soname?, stem);
        let version = longest.filter(|version| !version.is_empty()).or_else(by_soname);
        Self { path, version: version.unwrap_or_default() }
    }

    /// The library `stem`, if this process has loaded it. Only Linux tells.
    pub(super) fn loaded(stem: &str) -> Option<Self> {
        let maps = fs::read("/proc/self/maps").ok()?;
        String::from_utf8_lossy(&maps).lines().find_map(|line| {
            let path = Path::new(&line[line.find('/')?..]);
            // Wheels that bundle a library add a hash to its name, as in `libamdhip64-1a2b.so.6`.
            let tail = path.file_name()?.to_str()?.strip_prefix("lib")?.strip_prefix(stem)?;
            let hashed = tail.strip_prefix('-').and_then(|tail| tail.split_once(".so"));
            let is_hashed = hashed.is_some_and(|(hash, _)| u64::from_str_radix(hash, 16).is_ok());
            ((tail.starts_with(".so") || is_hashed) && path.exists())
                .then(|| Self::new(path.to_owned(), path, stem))
        })
    }

    /// Whether both are one file, as hard links are. The loader then opens it only once.
    pub(super) fn is_same_file(&self, other: &Self) -> bool {
        #[cfg(unix)]
        if let (Ok(a), Ok(b)) = (fs::metadata(&self.path), fs::metadata(&other.path)) {
            use std::os::unix::fs::MetadataExt;
            return (a.dev(), a.ino()) == (b.dev(), b.ino());
        }
        self.real_path() == other.real_path()
    }

    /// Its folder, then that of the file that it links to.
    pub(super) fn homes(&self) -> Vec<PathBuf> {
        let files = [self.path.clone(), self.real_path()];
        let mut homes: Vec<PathBuf> =
            files.iter().flat_map(|f| f.parent()).map(Into::into).collect();
        homes.dedup();
        homes
    }

    pub fn major(&self) -> Option<u32> {
        self.version.first().copied()
    }

    pub fn version_text(&self) -> String {
        self.version.iter().map(u32::to_string).collect::<Vec<_>>().join(".")
    }

    pub fn real_path(&self) -> PathBuf {
        fs::canonicalize(&self.path).unwrap_or_else(|_| self.path.clone())
    }
}

/// The entries of one folder, listed once.
pub(super) struct Folder {
    pub path: PathBuf,
    pub names: Vec<String>,
}

impl Folder {
    pub fn read(path: &Path) -> Self {
        let entries = fs::read_dir(path).into_iter().flatten().flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        Self { path: path.to_owned(), names }
    }

    /// The entries whose names start with `prefix`, in alphabetical order.
    pub fn starting_with(&self, prefix: &str) -> Vec<PathBuf> {
        let names = self.names.iter().filter(|name| name.starts_with(prefix));
        let mut paths: Vec<_> = names.map(|name| self.path.join(name)).collect();
        paths.sort();
        paths
    }

    /// The entries whose names are `prefix` and a version, newest first.
    pub fn numbered(&self, prefix: &str) -> Vec<PathBuf> {
        let mut entries: Vec<(Vec<u32>, _)> = (self.names.iter())
            .filter_map(|name| {
                let version = name.strip_prefix(prefix)?.split(['.', '-']);
                Some((version.map_while(|n| n.parse().ok()).collect(), self.path.join(name)))
            })
            .collect();
        entries.sort_by(|a, b| b.cmp(a));
        entries.into_iter().map(|(_, path)| path).collect()
    }

    /// Every file of the library `stem`, the newest major version first. Within one, the soname's
    /// link comes first, since that is the file that the loader would take.
    pub fn versions(&self, stem: &str) -> Vec<Found> {
        let mut found = Vec::new();
        for name in &self.names {
            let Some(named) = version_in(name, stem) else { continue };
            let path = self.path.join(name);
            // A dangling link is no library.
            let Ok(real) = fs::canonicalize(&path) else { continue };
            found.push((Found::new(path, &real, stem), named.len() == 1));
        }
        found.sort_by(|(a, a_is_soname), (b, b_is_soname)| {
            let b_rank = (b.major(), b_is_soname, &b.version, &b.path);
            b_rank.cmp(&(a.major(), a_is_soname, &a.version, &a.path))
        });
        found.into_iter().map(|(found, _)| found).collect()
    }

    pub fn newest(&self, stem: &str) -> Option<Found> {
        self.versions(stem).into_iter().next()
    }
}

/// The version in a file name such as `libSTEM.so.6.3` or `STEM_6.dll`; `None` for another library.
pub(super) fn version_in(name: &str, stem: &str) -> Option<Vec<u32>> {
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

/// The value of an environment variable, without the spaces or the carriage return that a script
/// left around it, unless they are part of a path that exists. Blank counts as unset.
pub(crate) fn variable(name: &str) -> Option<PathBuf> {
    let value = PathBuf::from(env::var_os(name)?);
    let value = match value.to_str() {
        Some(text) if text != text.trim() && !value.exists() => text.trim().into(),
        _ => value,
    };
    (!value.as_os_str().is_empty()).then_some(value)
}

/// The folders under an installation's root that may hold its libraries. From ROCm 7.9 on, each
/// release has a folder `core-X.Y` there, and `core` links to the default one.
pub(super) fn under(root: &Path) -> Vec<PathBuf> {
    let arch = env::consts::ARCH;
    let subfolders = if cfg!(windows) {
        ["bin", "bin/x64", "bin/x86_64", "Library/bin"].map(String::from).to_vec()
    } else {
        let multiarch = format!("lib/{arch}-linux-gnu");
        vec!["lib".into(), "lib64".into(), multiarch, format!("targets/{arch}-linux/lib")]
    };
    let within = |root: &Path| subfolders.iter().map(|sub| root.join(sub)).collect::<Vec<_>>();
    let cores = once(root.join("core")).chain(Folder::read(root).numbered("core-"));
    let cores = cores.filter(|core| core.is_dir()).flat_map(|core| within(&core));
    within(root).into_iter().chain([root.to_owned()]).chain(cores).collect()
}

/// Where one vendor's installations are found.
pub(super) struct Places {
    /// Variables that name an installation's root.
    pub variables: [&'static str; 2],
    /// The vendor's own choice of root.
    pub usual: &'static str,
    /// Programs in an installation's `bin` folder.
    pub programs: &'static [&'static str],
    /// The roots that the vendor's wheels make in Python's `site-packages`. A name may go on, as
    /// `_rocm_sdk_libraries_gfx1151` does.
    pub wheels: &'static [&'static str],
}

/// The folders to search, best first: the roots that the variables name, the loader's path, conda,
/// Spack's loaded packages, the usual root and its versioned siblings, the system's own, then what
/// `PATH` leads to. Later ones are worked out on demand.
pub(super) fn folders(places: &'static Places) -> impl Iterator<Item = PathBuf> {
    let list = |name| env::split_paths(&variable(name).unwrap_or_default()).collect::<Vec<_>>();
    let named = places.variables.into_iter().filter_map(variable).flat_map(|root| under(&root));
    // `spack load` lists each package's root here, and leaves the loader's path alone.
    let packages = list("CMAKE_PREFIX_PATH").into_iter().filter(|root| root.is_absolute());
    let environments = variable("CONDA_PREFIX").into_iter().chain(packages);
    named
        .chain(list(if cfg!(windows) { "PATH" } else { "LD_LIBRARY_PATH" }))
        .chain(environments.flat_map(|root| under(&root)))
        .chain(once_with(|| versioned_roots(places.usual)).flatten())
        .chain(once_with(system_folders).flatten())
        .chain(once_with(|| beside_programs(places)).flatten())
        .filter(|folder| folder.is_dir())
}

/// The library folders of the toolkits and Python environments that have a `bin` folder on `PATH`.
fn beside_programs(places: &Places) -> Vec<PathBuf> {
    let path = variable("PATH").unwrap_or_default();
    // WSL appends Windows' own `PATH`, whose folders are slow to read and hold no Linux library.
    let is_foreign = |bin: &Path| cfg!(unix) && bin.starts_with("/mnt/c");
    let bins: Vec<_> =
        env::split_paths(&path).filter(|bin| bin.is_absolute() && !is_foreign(bin)).collect();
    let programs = bins.iter().flat_map(|bin| places.programs.iter().map(|name| bin.join(name)));
    let programs = programs.filter_map(|program| fs::canonicalize(program).ok());
    let mut roots: Vec<_> =
        programs.filter_map(|program| Some(program.parent()?.parent()?.to_owned())).collect();
    let environments = bins.iter().filter_map(|bin| bin.parent().map(PathBuf::from));
    for environment in variable("VIRTUAL_ENV").into_iter().chain(environments) {
        let pythons = Folder::read(&environment.join("lib")).starting_with("python3");
        for python in pythons.into_iter().chain([environment.join("Lib")]) {
            for site in ["site-packages", "dist-packages"] {
                roots.extend(wheels_in(&python.join(site), places.wheels));
            }
        }
    }
    roots.iter().flat_map(|root| under(root)).collect()
}

/// The roots of these wheels in Python's folder of packages.
pub(super) fn wheels_in(site: &Path, wheels: &[&str]) -> Vec<PathBuf> {
    let roots = |wheel: &&str| {
        let (parent, prefix) = wheel.rsplit_once('/').unwrap_or(("", wheel));
        Folder::read(&site.join(parent)).starting_with(prefix)
    };
    wheels.iter().flat_map(roots).collect()
}

/// The library folders of `/opt/rocm`, say, then those of `/opt/rocm-*`, newest first.
fn versioned_roots(usual: &str) -> Vec<PathBuf> {
    let usual = system_path(usual);
    let prefix = format!("{}-", usual.file_name().unwrap_or_default().display());
    let siblings = Folder::read(usual.parent().unwrap_or(&usual)).numbered(&prefix);
    once(usual).chain(siblings).flat_map(|root| under(&root)).collect()
}

/// The folders that the system's loader is configured with, then the standard ones.
fn system_folders() -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for file in Folder::read(&system_path("/etc/ld.so.conf.d")).starting_with("") {
        let text = fs::read_to_string(file).unwrap_or_default();
        let lines = text.lines().map(str::trim).filter(|line| line.starts_with('/'));
        folders.extend(lines.map(system_path));
    }
    folders.extend(["/usr/local", "/usr"].iter().flat_map(|root| under(&system_path(root))));
    folders
}
