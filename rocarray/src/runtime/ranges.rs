//! Named ranges, for fault reports and for the vendors' profilers through roctx and NVTX.

use std::cell::RefCell;
use std::ffi::{CString, c_char, c_int};
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use hip_sys::Library;

use super::held::{self, Extent};
use super::{is_set, warn};
use crate::toolchain::libraries::search::variable;
use crate::toolchain::libraries::{nvrtc, rocm};

/// One vendor's marker library.
struct Markers {
    push: unsafe extern "C" fn(*const c_char) -> c_int,
    pop: unsafe extern "C" fn() -> c_int,
}

impl Markers {
    /// The first of `names` that the system's loader finds, or that lies beside `sibling`.
    fn find(names: &[&str], sibling: Option<&Path>, prefix: &str) -> Option<Self> {
        let beside = |name| sibling.map(|sibling| sibling.with_file_name(name));
        let mut paths =
            names.iter().flat_map(|name| [Some(PathBuf::from(name)), beside(name)]).flatten();
        // SAFETY: these are the vendor's libraries, and both declare the two functions this way.
        paths.find_map(|path| unsafe {
            let library = Library::open(path).ok()?;
            let push = library.function(&format!("{prefix}RangePushA"))?;
            Some(Self { push, pop: library.function(&format!("{prefix}RangePop"))? })
        })
    }
}

/// Empty unless a profiler, or the user, asks for ranges.
static MARKERS: LazyLock<Vec<Markers>> = LazyLock::new(|| {
    let asked = is_set("ROCARRAY_RANGES");
    let mut found = Vec::new();
    if asked || variable("ROCP_TOOL_LIBRARIES").is_some() {
        let hip = rocm::installation().ok().map(|rocm| &*rocm.hip.path);
        found.extend(Markers::find(
            &["librocprofiler-sdk-roctx.so", "libroctx64.so.4"],
            hip,
            "roctx",
        ));
    }
    if asked || variable("NVTX_INJECTION64_PATH").is_some() {
        let nvrtc = nvrtc::installed().ok().map(|compilers| &*compilers[0].file.path);
        found.extend(Markers::find(&["libnvtx3interop.so.1", "libnvToolsExt.so.1"], nvrtc, "nvtx"));
    }
    if asked && found.is_empty() {
        warn("ROCARRAY_RANGES is set, but neither roctx nor NVTX was found");
    }
    found
});

/// An open range. Ranges nest on one thread, so it cannot move to another.
pub(super) struct Range(PhantomData<*const ()>);

/// Opens a range, if anything listens.
#[inline]
pub(super) fn automatic(name: &str) -> Option<Range> {
    if MARKERS.is_empty() {
        return None;
    }
    let name = CString::new(name.replace('\0', "\\0")).unwrap_or_default();
    for markers in MARKERS.iter() {
        // SAFETY: the library copies the string.
        unsafe { (markers.push)(name.as_ptr()) };
    }
    Some(Range(PhantomData))
}

impl Drop for Range {
    fn drop(&mut self) {
        for markers in MARKERS.iter() {
            // SAFETY: this closes the range that `automatic` opened on this thread.
            unsafe { (markers.pop)() };
        }
    }
}

/// The names of the user's ranges that were open at some moment: the innermost, and those around it.
#[derive(Clone, Default)]
pub(super) struct Ranges(Option<Arc<(Box<str>, Ranges)>>);

thread_local! {
    /// This is empty outside all ranges, so it needs no destructor. That keeps it usable from the
    /// destructors of other thread-locals.
    static OPEN: ManuallyDrop<RefCell<Ranges>> =
        const { ManuallyDrop::new(RefCell::new(Ranges(None))) };
}

impl Ranges {
    #[inline]
    pub fn current() -> Self {
        OPEN.with(|open| open.borrow().clone())
    }

    /// Runs `body` with these as the calling thread's open ranges.
    pub fn scope<R>(self, body: impl FnOnce() -> R) -> R {
        struct Restore(Ranges);
        impl Drop for Restore {
            fn drop(&mut self) {
                OPEN.with(|open| open.replace(std::mem::take(&mut self.0)));
            }
        }
        let _restore = Restore(OPEN.with(|open| open.replace(self)));
        body()
    }

    /// Whether both come from one call of [`range`], or from outside all.
    pub fn is_same(&self, other: &Self) -> bool {
        self.0.as_ref().map(Arc::as_ptr) == other.0.as_ref().map(Arc::as_ptr)
    }

    /// Outermost first.
    pub fn names(&self) -> Vec<String> {
        let levels = std::iter::successors(self.0.as_ref(), |level| level.1.0.as_ref());
        let mut names: Vec<_> = levels.map(|level| level.0.to_string()).collect();
        names.reverse();
        names
    }
}

/// Runs `body` in a named range. A [`Fault`](crate::Fault) names the ranges around its launch. The
/// range is also on the profiler's timeline, and is a `tracing` span.
///
/// Ranges go to roctx under `rocprofv3`, to NVTX under Nsight, and to both when `ROCARRAY_RANGES=1`.
/// Each launch then gets a range with its kernel's name too.
///
/// ```
/// # use rocarray::RocArray;
/// let x = rocarray::range("set-up", || RocArray::<f32>::zeros(1000))?;
/// # Ok::<(), rocarray::Error>(())
/// ```
pub fn range<R>(name: &str, body: impl FnOnce() -> R) -> R {
    let _span = tracing::info_span!("range", name).entered();
    // A profiler's timeline has the launches that are made while the range is open.
    let catch_up = || !MARKERS.is_empty() && held::queue_own_quietly(Extent::All);
    catch_up();
    let _range = automatic(name);
    let result = Ranges(Some(Arc::new((name.into(), Ranges::current())))).scope(body);
    catch_up();
    result
}
