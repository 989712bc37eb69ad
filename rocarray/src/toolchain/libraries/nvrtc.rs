//! Chooses among the installed NVRTCs. Each builds for a range of GPUs, and a driver loads code only
//! from its own major version of CUDA and from earlier ones.

use std::path::PathBuf;
use std::sync::{LazyLock, OnceLock};

use hip_sys::nvrtc::Nvrtc;

use super::search::{self, Folder, Found};
use super::{broken, cuda, open};
use crate::base::diagnosis::{Cause, Diagnosis};
use crate::{Error, Result, Target};

/// The oldest architecture that each major version builds for. Only a major version drops any.
const OLDEST: [(u32, u32); 3] = [(11, 35), (12, 50), (13, 75)];
/// The newest architecture that the first release of each major version builds for.
const NEWEST_AT_FIRST: [(u32, u32); 3] = [(11, 80), (12, 90), (13, 121)];

/// An installed NVRTC, which is loaded on first use.
pub(crate) struct Compiler {
    pub file: Found,
    table: OnceLock<Result<Nvrtc>>,
}

impl Compiler {
    /// Its major version of CUDA, if the file's name tells.
    pub fn major(&self) -> Option<u32> {
        // Windows' file names run the major and minor versions together.
        self.file.major().map(|major| if major >= 100 { major / 10 } else { major })
    }

    /// Whether the driver loads its code. With no driver, any compiler will do.
    pub fn suits_driver(&self) -> bool {
        cuda::driver_version().is_none_or(|(driver, _)| self.major() <= Some(driver))
    }

    /// Whether it is too new for the architecture `sm_NUMBER`. This loads nothing.
    pub fn has_dropped(&self, number: u32) -> bool {
        OLDEST.iter().any(|&(major, oldest)| self.major() >= Some(major) && number < oldest)
    }

    /// Whether its major version alone shows that it builds for `sm_NUMBER`.
    fn surely_knows(&self, number: u32) -> bool {
        let covers = |&(major, newest)| self.major() >= Some(major) && number <= newest;
        NEWEST_AT_FIRST.iter().any(covers) && !self.has_dropped(number)
    }

    pub fn table(&self) -> Result<&Nvrtc> {
        let load = || {
            // NVRTC asks the loader for this by name, and not every build says to look beside itself.
            let beside = Folder::read(self.file.path.parent().unwrap_or(&self.file.path));
            for builtins in beside.versions("nvrtc-builtins") {
                if builtins.major() == self.file.major() {
                    open(&builtins.path)?;
                }
            }
            // SAFETY: this is NVRTC, whose header the table is tested against.
            unsafe { Nvrtc::load(open(&self.file.path)?) }.map_err(broken)
        };
        self.table.get_or_init(load).as_ref().map_err(Error::clone)
    }

    /// The architectures that it builds for, such as 90 for `sm_90`.
    pub fn architectures(&self) -> Result<Vec<u32>> {
        let (table, mut count) = (self.table()?, 0);
        // SAFETY: the pointer is valid for the call.
        unsafe { (table.nvrtcGetNumSupportedArchs)(&mut count) };
        let mut numbers = vec![0; usize::try_from(count).unwrap_or(0)];
        // SAFETY: the vector has the length that NVRTC asked for.
        unsafe { (table.nvrtcGetSupportedArchs)(numbers.as_mut_ptr()) };
        Ok(numbers.into_iter().map(i32::cast_unsigned).collect())
    }
}

/// Every NVRTC file on the search path, best first. Each folder is listed only when it is reached.
fn on_search_path() -> impl Iterator<Item = Compiler> {
    let files =
        search::folders(&cuda::PLACES).flat_map(|folder| Folder::read(&folder).versions("nvrtc"));
    files.map(|file| Compiler { file, table: OnceLock::new() })
}

/// The NVRTCs among which the one for `target` is chosen. Usually the first one found suits it, and
/// then this lists no more folders, which saves a program's first launch some milliseconds.
pub(crate) fn candidates(target: &Target) -> Result<&'static [Compiler]> {
    static FIRST: LazyLock<Option<Compiler>> =
        LazyLock::new(|| on_search_path().find(Compiler::suits_driver));
    match &*FIRST {
        Some(first) if first.surely_knows(number(target)) => Ok(std::slice::from_ref(first)),
        _ => installed(),
    }
}

/// The NVRTCs on the search path that suit the driver, best first; never none. If none suits it,
/// these are all of them, which can still compile for another machine. Finding them loads none.
pub(crate) fn installed() -> Result<&'static [Compiler]> {
    static FOUND: LazyLock<Vec<Compiler>> = LazyLock::new(|| {
        let mut found: Vec<Compiler> = Vec::new();
        for compiler in on_search_path() {
            if !found.iter().any(|known| known.file.is_same_file(&compiler.file)) {
                found.push(compiler);
            }
        }
        if found.iter().any(Compiler::suits_driver) {
            found.retain(Compiler::suits_driver);
        }
        found
    });
    if FOUND.is_empty() {
        let problem = "NVRTC was not found: no folder on the search path has libnvrtc";
        let major = cuda::driver_version().map_or(u32::MAX, |(major, _)| major);
        return Err(Diagnosis::new(Cause::NoCompiler, problem, how_to_install(major)).into());
    }
    Ok(&FOUND)
}

/// How to get an NVRTC of at most this major version.
pub(super) fn how_to_install(major: u32) -> String {
    let (toolkit, wheel) = match major {
        ..=12 => (format!("CUDA {major}"), format!("nvidia-cuda-nvrtc-cu{major}")),
        _ => ("CUDA".into(), "nvidia-cuda-nvrtc".into()),
    };
    format!(
        "install the {toolkit} toolkit, its `cuda-nvrtc` from conda or the wheel `{wheel}`, or \
         point CUDA_PATH at {toolkit}"
    )
}

/// The number in a target's name: 90 for `sm_90` and `sm_90a`.
pub(crate) fn number(target: &Target) -> u32 {
    target.architecture().trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap_or(0)
}

/// How code for a target is made.
pub(crate) struct Choice {
    pub compiler: &'static Compiler,
    /// For a target that is newer than the compiler: the architecture whose PTX is made instead.
    /// The driver then turns that into machine code.
    pub ptx: Option<u32>,
}

/// The first NVRTC that knows `target`, or else the one that comes nearest to it from below. There
/// is none if all have dropped the target.
pub(crate) fn choose(target: &Target) -> Result<Option<Choice>> {
    let (number, mut nearest, mut failure) = (number(target), None::<Choice>, None);
    for compiler in installed()?.iter().filter(|compiler| !compiler.has_dropped(number)) {
        let known = compiler.architectures().unwrap_or_else(|error| {
            failure.get_or_insert(error);
            Vec::new()
        });
        if known.contains(&number) {
            return Ok(Some(Choice { compiler, ptx: None }));
        }
        let ptx = known.into_iter().filter(|&known| known < number).max();
        if ptx > nearest.as_ref().and_then(|choice| choice.ptx) {
            nearest = Some(Choice { compiler, ptx });
        }
    }
    failure.filter(|_| nearest.is_none()).map_or(Ok(nearest), Err)
}

/// The NVRTC that [`choose`] gives for `target`, or else the first.
pub(crate) fn nearest(target: &Target) -> Result<&'static Compiler> {
    Ok(choose(target)?.map_or(&installed()?[0], |choice| choice.compiler))
}

/// Checks that some NVRTC can make code that this machine's driver runs on `target`. This loads none.
pub(crate) fn check_serves(target: &Target) -> Result<()> {
    let (compilers, number) = (candidates(target)?, number(target));
    if !compilers[0].suits_driver()
        && let Some(diagnosis) = super::explain::nvidia_driver_too_old()
    {
        return Err(diagnosis.into());
    }
    if !compilers.iter().all(|compiler| compiler.has_dropped(number)) {
        return Ok(());
    }
    let version = compilers[0].file.version_text();
    let last = OLDEST.iter().rfind(|&&(_, oldest)| oldest <= number);
    let remedy = last.map_or("use a newer GPU".into(), |&(major, _)| how_to_install(major));
    let problem = format!("NVRTC {version} no longer builds for {target}");
    Err(Diagnosis::new(Cause::UnsupportedGpu, problem, remedy).into())
}

/// A file of the CUDA toolkit, such as `include/cuda_fp16.h`, preferably from the installation whose
/// NVRTC serves `target`.
pub(crate) fn toolkit_file(target: &Target, relative: &str) -> Option<PathBuf> {
    let real = nearest(target).ok().map(|compiler| compiler.file.real_path());
    let above = real.iter().flat_map(|file| file.ancestors().skip(2).take(3)).map(PathBuf::from);
    let named = cuda::PLACES.variables.into_iter().filter_map(search::variable);
    above.chain(named).map(|root| root.join(relative)).find(|path| path.is_file())
}
