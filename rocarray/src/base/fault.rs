//! A failed launch, and its text.

use std::collections::BTreeMap;
use std::fmt;
use std::panic::Location;
use std::sync::Arc;

use super::device::Device;
use parking_lot::Mutex;

use super::dim3::Dim3;

/// Whether a source file, as `file!` names it, lies outside rocarray and the standard library.
pub(crate) fn is_users(file: &str) -> bool {
    const OWN: &str = file!().split_at(file!().len() - "base/fault.rs".len()).0;
    const STANDARD: [&str; 3] = ["library/core/src/", "library/alloc/src/", "library/std/src/"];
    !file.starts_with(OWN) && !STANDARD.iter().any(|folder| file.contains(folder))
}

/// An expression in a kernel's source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    /// The file, as `file!` gives it.
    pub file: &'static str,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1.
    pub column: u32,
    /// The expression.
    pub text: &'static str,
}

impl Site {
    /// The site of a caller, which has no text. Each distinct one is kept once.
    pub(crate) fn of(location: &'static Location<'static>) -> &'static Self {
        static SITES: Mutex<BTreeMap<&Location<'_>, &Site>> = Mutex::new(BTreeMap::new());
        let (file, line, column) = (location.file(), location.line(), location.column());
        let new = || &*Box::leak(Box::new(Self { file, line, column, text: "" }));
        SITES.lock().entry(location).or_insert_with(new)
    }

    /// What a C++ kernel, which cannot count its sites, sends in place of a site's number.
    pub(crate) fn key(&self) -> u32 {
        (fnv(self.file.rsplit(['/', '\\']).next().unwrap_or_default()) ^ self.line) | 1 << 31
    }
}

/// FNV-1a, which device code can work out as it compiles.
pub(crate) fn fnv(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

/// What sort of failure a [`Fault`] is.
///
/// ```
/// # use rocarray::{FaultKind, prelude::*};
/// let error = (&RocArray::from(&[1]) / 0).to_vec().unwrap_err();
/// assert_eq!(error.faults()[0].kind(), FaultKind::Other);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FaultKind {
    /// An operation made a NaN from numbers, while `ROCARRAY_CHECK_NAN` was set.
    Nan,
    /// What would panic in Rust, or a misuse such as a data race.
    Other,
}

/// What the runtime tells apart among failures.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Category {
    /// A launch with too many work-items could explain it.
    OutOfBounds,
    Nan,
    /// A NaN whose site and reason follow from its operands, by `runtime::nan::explain`.
    NanInStatement,
    Other,
}

/// A place where a kernel can fail or print.
pub(crate) struct Report {
    /// `None` stands for the launching line.
    pub site: Option<Site>,
    pub category: Category,
    /// Turns the operands into the reason, or into the printed text with its line break.
    pub text: Box<Wording>,
}

type Wording = dyn Fn(&[u64]) -> String + Send + Sync;

/// A launch's work-items, as the user gave them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u64)] // With the tag packed beside `covering`, each launch copies it in slow, unaligned pieces.
pub(crate) enum Geometry {
    Items([u64; 3]),
    Groups { groups: [u64; 3], size: [u32; 3], covering: bool },
}

/// What describes a GPU kernel's faults and output. It can outlive the kernel's code.
pub(crate) struct KernelInfo {
    pub name: String,
    /// The places where the kernel can fail or print, indexed by site number. A kernel that has
    /// none must not use its `roc::Header`.
    pub reports: Vec<Report>,
}

/// The kernel that a launch runs.
#[derive(Clone)]
pub(crate) enum Callee {
    /// The CPU's kernels word their own faults, so only the name is needed.
    Cpu(&'static str),
    /// A kernel can fail or print only if it takes a `roc::Header`.
    Gpu { info: Arc<KernelInfo>, has_header: bool },
}

impl Callee {
    #[inline]
    pub fn is(&self, kernel: &Arc<KernelInfo>, with_header: bool) -> bool {
        matches!(self, Self::Gpu { info, has_header } if Arc::ptr_eq(info, kernel) && *has_header == with_header)
    }
}

/// What a report needs to know of a launch.
#[derive(Clone)]
pub(crate) struct Launched {
    pub callee: Callee,
    pub location: &'static Location<'static>,
    pub geometry: Geometry,
    pub longest: u64,
    /// Its place among the launches of all threads.
    pub order: u64,
}

impl Launched {
    pub fn name(&self) -> &str {
        match &self.callee {
            Callee::Cpu(name) => name,
            Callee::Gpu { info, .. } => &info.name,
        }
    }

    /// The places where the launch can report to a mailbox.
    #[inline]
    pub fn reports(&self) -> &[Report] {
        match &self.callee {
            Callee::Gpu { info, has_header: true } => &info.reports,
            _ => &[],
        }
    }
}

impl fmt::Display for Launched {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`, launched at {}", self.name(), self.location)
    }
}

/// What one failed work-item reported.
#[derive(Clone)]
pub(crate) struct Record {
    pub site: Option<Site>,
    /// As [`Geometry::flatten`] numbers it.
    pub item: u64,
    pub category: Category,
    pub reason: String,
    /// Whether the launch left some work-items out, because of its faults.
    pub stopped_early: bool,
}

/// One failed launch: its first failed work-item, and how many failed.
///
/// ```
/// # use rocarray::prelude::*;
/// #[roc_kernel]
/// fn fill(out: &mut [u32]) {
///     out[global_id().x] = 1;
/// }
/// let mut out = RocArray::<u32>::zeros(10)?;
/// fill(&mut out).launch(11)?;
/// let error = synchronize().unwrap_err();
/// let fault = &error.faults()[0];
/// assert_eq!((fault.kernel(), fault.failed_items()), ("fill", 1));
/// assert_eq!(fault.reason(), "index out of bounds: the len is 10 but the index is 10");
/// # Ok::<(), rocarray::Error>(())
/// ```
#[derive(Clone)]
pub struct Fault {
    device: Device,
    launch: Launched,
    record: Record,
    failed: u64,
    repeats: u64,
    ranges: Vec<String>,
    /// Whether `record` is that of an earlier replay of the same graph.
    has_earlier_record: bool,
}

impl Fault {
    pub(crate) fn new(device: &Device, launch: &Launched, record: Record, failed: u64) -> Self {
        Self {
            device: device.clone(),
            launch: launch.clone(),
            record,
            failed,
            repeats: 0,
            ranges: Vec::new(),
            has_earlier_record: false,
        }
    }

    /// The kernel's name.
    pub fn kernel(&self) -> &str {
        self.launch.name()
    }

    /// The device that ran it.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// What sort of failure it is.
    pub fn kind(&self) -> FaultKind {
        match self.record.category {
            Category::Nan | Category::NanInStatement => FaultKind::Nan,
            Category::OutOfBounds | Category::Other => FaultKind::Other,
        }
    }

    /// What went wrong, in the words of the panic that Rust would raise. For a NaN it is the operation
    /// and its operands.
    pub fn reason(&self) -> &str {
        &self.record.reason
    }

    fn site(&self) -> Site {
        let at = self.launch.location;
        self.record.site.unwrap_or(Site {
            file: at.file(),
            line: at.line(),
            column: at.column(),
            text: "",
        })
    }

    /// The file of the failed expression. For a built-in operation, that of its caller.
    pub fn file(&self) -> &str {
        self.site().file
    }

    /// The line in [`file`](Self::file).
    pub fn line(&self) -> u32 {
        self.site().line
    }

    /// The column in [`line`](Self::line).
    pub fn column(&self) -> u32 {
        self.site().column
    }

    /// The source of the failed expression; empty for a built-in operation.
    pub fn expression(&self) -> &str {
        self.site().text
    }

    /// Where the kernel was launched.
    pub fn launched_at(&self) -> &'static Location<'static> {
        self.launch.location
    }

    /// The names of the [`range`](crate::range)s that enclosed the launch, outermost first.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let (table, step) = (RocArray::from(&[1, 2]), 812);
    /// let pick = || table.gather(&RocArray::from(&[9u32]));
    /// let picked = rocarray::range(&format!("step {step}"), pick)?;
    /// assert_eq!(picked.to_vec().unwrap_err().faults()[0].ranges(), ["step 812"]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    pub fn ranges(&self) -> &[String] {
        &self.ranges
    }

    /// What `global_id()` was in the failed work-item.
    pub fn global_id(&self) -> Dim3 {
        let [x, y, z] = self.id().map(|along| along as usize);
        Dim3 { x, y, z }
    }

    fn id(&self) -> [u64; 3] {
        let ([x, y, z], item) =
            (self.launch.geometry.items().map(|len| len.max(1)), self.record.item);
        // An array statement numbers its elements, which may outnumber the launch's work-items.
        if z == 1 && y == 1 { [item, 0, 0] } else { [item % x, item / x % y, item / x / y] }
    }

    /// How many work-items of the launch failed, this one included. It is a lower bound if the
    /// launch [`stopped_early`](Self::stopped_early).
    pub fn failed_items(&self) -> u64 {
        self.failed
    }

    /// Whether the fault kept some work-items from running, as it does in a very large launch on
    /// the CPU.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// # #[roc_kernel]
    /// # fn fill(out: &mut [u32]) { out[global_id().x] = 1; }
    /// let mut out = Device::cpu().scope(|| RocArray::<u32>::zeros(4))?;
    /// fill(&mut out).launch(usize::MAX)?;
    /// assert!(synchronize().unwrap_err().faults()[0].stopped_early());
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    pub fn stopped_early(&self) -> bool {
        self.record.stopped_early
    }

    /// How many later launches failed at the same place and were only counted.
    pub fn repeats(&self) -> u64 {
        self.repeats
    }

    /// Whether the same launching line failed at the same place.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        let key = |fault: &Self| (fault.launch.location, fault.record.site);
        self.kernel() == other.kernel() && key(self) == key(other)
    }

    pub(crate) fn count_repeats(&mut self, count: u64) {
        self.repeats += count;
    }

    /// Puts these ranges around those that the fault has.
    pub(crate) fn inside(mut self, ranges: Vec<String>) -> Self {
        self.ranges.splice(..0, ranges);
        self
    }

    pub(crate) fn with_earlier_record(self) -> Self {
        Self { has_earlier_record: true, ..self }
    }

    /// Gives a fault of a graph its replay's place among the launches.
    pub(crate) fn in_place(mut self, order: u64) -> Self {
        self.launch.order = order;
        self
    }

    pub(crate) fn order(&self) -> u64 {
        self.launch.order
    }

    fn hint(&self) -> Option<String> {
        let Launched { geometry, longest, .. } = self.launch;
        let items = geometry.items().into_iter().fold(1, u64::saturating_mul);
        let advice = match geometry {
            Geometry::Items(_) => "",
            Geometry::Groups { covering: false, .. } => "; Grid::groups counts groups",
            Geometry::Groups { .. } => "; Grid::covering rounds up to whole groups",
        };
        let is_out_of_bounds = self.record.category == Category::OutOfBounds;
        (is_out_of_bounds && self.record.site.is_some() && items > longest).then(|| {
            let (items, longest) = (counted(items, "work-item"), counted(longest, "element"));
            format!("the launch has {items} and its longest array has {longest}{advice}")
        })
    }

    /// The text of an error. Faults that are like an earlier one are counted under it.
    pub(crate) fn describe_all(faults: &[Self]) -> String {
        const SHOWN: usize = 3;
        let mut shown: Vec<Self> = Vec::new();
        for fault in faults {
            match shown.iter_mut().filter(|known| known.is_like(fault)).nth(SHOWN - 1) {
                Some(last) => last.repeats += 1 + fault.repeats,
                None => shown.push(fault.clone()),
            }
        }
        shown.iter().map(Self::to_string).collect::<Vec<_>>().join("\n")
    }
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Geometry {
    /// The work-items along each axis.
    fn items(&self) -> [u64; 3] {
        match *self {
            Self::Items(items) => items,
            Self::Groups { groups, size, .. } => {
                [0, 1, 2].map(|i| groups[i].saturating_mul(size[i].into()))
            }
        }
    }

    /// Numbers the work-items with `x` varying fastest.
    pub(crate) fn flatten(&self, [x, y, z]: [u64; 3]) -> u64 {
        let [width, height, _] = self.items();
        z.wrapping_mul(height).wrapping_add(y).wrapping_mul(width).wrapping_add(x)
    }

    /// Prints a value for each axis that the launch uses.
    fn axes(&self, values: [u64; 3]) -> String {
        match self.items().iter().rposition(|&len| len != 1) {
            None | Some(0) => values[0].to_string(),
            Some(last) => format!("{:?}", &values[..=last]),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (geometry, id) = (self.launch.geometry, self.id());
        write!(f, "kernel `{}` failed on {:?}", self.kernel(), self.device)?;
        write!(f, "\n  {}", self.reason().replace('\n', "\n  "))?;
        if let Some(Site { file, line, column, text }) = self.record.site {
            write!(
                f,
                "\n  at {file}:{line}:{column}{}{text}",
                if text.is_empty() { "" } else { ": " }
            )?;
        }
        write!(f, "\n  in work-item {}", geometry.axes(id))?;
        let plural = |counts| if counts == [1; 3] { "" } else { "s" };
        let shape = match geometry {
            Geometry::Items(items) => {
                format!("{} work-item{}", geometry.axes(items), plural(items))
            }
            Geometry::Groups { groups, size, .. } => {
                let size = size.map(|len| u64::from(len.max(1)));
                let group = geometry.axes([0, 1, 2].map(|i| id[i] / size[i]));
                let local = geometry.axes([0, 1, 2].map(|i| id[i] % size[i]));
                write!(f, " (group {group}, local {local})")?;
                format!(
                    "{} group{} of {}",
                    geometry.axes(groups),
                    plural(groups),
                    geometry.axes(size)
                )
            }
        };
        write!(f, "\n  launched at {} as {shape}", self.launch.location)?;
        if !self.ranges.is_empty() {
            write!(f, "\n  during {}", self.ranges.join(" > ").replace('\n', "\n  "))?;
        }
        if self.has_earlier_record {
            write!(f, "\n  the reason and the work-item are those of an earlier replay")?;
        }
        let more = counted(self.failed.saturating_sub(1), "more work-item");
        match (self.failed > 1, self.stopped_early()) {
            (true, true) => write!(f, "\n  at least {more} failed; the launch stopped early")?,
            (true, false) => write!(f, "\n  {more} failed")?,
            (false, true) => write!(f, "\n  the launch stopped early, so more might have failed")?,
            (false, false) => {}
        }
        if self.repeats > 0 {
            let plural = if self.repeats == 1 { "" } else { "es" };
            write!(f, "\n  {} more launch{plural} failed at the same place", self.repeats)?;
        }
        self.hint().map_or(Ok(()), |hint| write!(f, "\n  hint: {hint}"))
    }
}

impl fmt::Debug for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
