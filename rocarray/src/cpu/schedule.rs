//! Deals a launch's groups out to threads.

use std::any::Any;
use std::cell::RefCell;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{array, iter};

use super::check::Checker;
use super::context::Row;
use super::cutoff::Cutoff;
use super::elements::ElementCall;
use super::fibers::Fibers;
use super::shared::SharedMemory;
use super::stacks::MAX_STACKS;
use super::switch::is_checking;
use crate::ir::StackNeed;
use crate::runtime::{FaultSink, Geometry, Site, parallel};

/// One launch on the CPU.
pub struct CpuLaunch<'a> {
    /// In parameter order: a packed value; a slice's address and length; a view's address, shape
    /// and strides.
    pub(crate) args: &'a [u64],
    /// The arguments of the function parameters, with how many words of `args` each has captured.
    pub(crate) functions: &'a [(ElementCall, usize)],
    pub(crate) geometry: Geometry,
    /// The elements in the longest array.
    pub(crate) longest: u64,
    pub(crate) shared_len: usize,
    pub(crate) stack: StackNeed,
    /// 32 or 64.
    pub(crate) wave_size: usize,
    /// Whether the kernel has barriers.
    pub(crate) barriers: bool,
    /// Whether its work-items might wait at different barriers, so that each release must compare them.
    pub(crate) compares_barriers: bool,
    /// Whether the kernel has operations across a wave.
    pub(crate) waves: bool,
    /// Whether it may write an array of `Option`s or of enums with fields. Threads cannot race on those.
    pub(crate) writes_payloads: bool,
    pub(crate) overflow_checks: bool,
    pub(crate) checks_nan: bool,
    pub(crate) sink: &'a FaultSink,
}

/// Runs a whole launch of one kernel.
///
/// The arguments must be those of that kernel. Its arrays must be host memory that nothing else
/// writes until the call returns, and that nothing else reads if the kernel may write it.
pub type Entry = unsafe fn(&CpuLaunch<'_>);

/// Runs the work-items of a row. It has the contract of [`Entry`].
pub type RowEntry = unsafe fn(&Row<'_>);

/// In debug builds the fast form is traced too, so that many kernels are compiled once.
pub const ALWAYS_TRACED: bool = cfg!(debug_assertions);

/// The most work-items that a thread claims at once.
const CHUNK_ITEMS: usize = 1 << 16;
/// The size of a thread's first claims in a launch that is far larger than its arrays.
const FIRST_CHUNK_ITEMS: usize = 1 << 10;
/// How many claims each thread should get, so that all end at about the same time.
const CHUNKS_PER_THREAD: usize = 8;
/// A launch of no more work-items than this is not worth waking a thread for.
const SERIAL_ITEMS: usize = 32;

/// What one thread knows while it runs groups.
pub struct Worker<'a> {
    pub launch: &'a CpuLaunch<'a>,
    pub groups: [usize; 3],
    pub size: [usize; 3],
    pub items: [usize; 3],
    pub shared: RefCell<SharedMemory>,
    pub checker: Option<RefCell<Checker>>,
    pub entry: RowEntry,
}

/// The position of the `index`th point of a box, with `x` varying fastest.
pub fn unflatten(index: usize, extent: [usize; 3]) -> [usize; 3] {
    [index % extent[0], index / extent[0] % extent[1], index / extent[0] / extent[1]]
}

/// The number of groups, their size, and the work-items that run. A group that the launch does not
/// prescribe has at most `largest` work-items.
fn layout(geometry: Geometry, threads: usize, largest: usize) -> [[usize; 3]; 3] {
    match geometry {
        Geometry::Groups { groups, size, .. } => {
            let (groups, size) = (groups.map(|n| n as usize), size.map(|n| n as usize));
            [groups, size, array::from_fn(|axis| groups[axis] * size[axis])]
        }
        Geometry::Items(items) => {
            let items = items.map(|n| n as usize);
            let mut room = (volume(items) / (threads * CHUNKS_PER_THREAD)).clamp(1, largest);
            let size = items.map(|extent| {
                let side = extent.clamp(1, room);
                room /= side;
                side
            });
            [array::from_fn(|axis| items[axis].div_ceil(size[axis])), size, items]
        }
    }
}

fn volume(extent: [usize; 3]) -> usize {
    extent.into_iter().fold(1, usize::saturating_mul)
}

/// Runs a launch with one of the two forms of its kernel. If `by_x`, the fast form has plain
/// accesses, and needs work-items that all differ in `x`.
///
/// # Safety
/// That of [`Entry`].
pub unsafe fn run(launch: &CpuLaunch<'_>, by_x: bool, fast: RowEntry, general: RowEntry) {
    let checking = is_checking();
    let cooperative = launch.barriers || launch.waves;
    let cores = if checking { 1 } else { parallel::threads() };
    let [mut groups, mut size, items] = layout(launch.geometry, cores, CHUNK_ITEMS);
    let cutoff = Cutoff::new(launch.sink, volume(items), launch.longest);
    if cutoff.is_oversized() {
        [groups, size, _] = layout(launch.geometry, cores, FIRST_CHUNK_ITEMS);
    }
    let is_traced = checking
        || launch.waves
        || launch.compares_barriers
        || launch.overflow_checks
        || launch.checks_nan;
    let entry = if is_traced || (by_x && items[1..] != [1, 1]) { general } else { fast };
    let (count, group_size) = (volume(groups), volume(size));
    if count == 0 || group_size == 0 {
        return;
    }
    let (chunk, cores) = if cooperative {
        (1, cores.min(MAX_STACKS / group_size))
    } else {
        ((count / (cores * CHUNKS_PER_THREAD)).min(CHUNK_ITEMS / group_size).max(1), cores)
    };
    let is_disjoint = by_x && items[1..] == [1, 1];
    let is_serial = volume(items) <= SERIAL_ITEMS || (launch.writes_payloads && !is_disjoint);
    let threads = if is_serial { 1 } else { cores.min(count.div_ceil(chunk)) };
    let refuse = |reason: String| {
        launch.sink.fault(None, [0; 3], false, &|| reason.clone());
        launch.sink.note_early_stop();
    };
    let threads = match launch.stack.threads(threads, if cooperative { group_size } else { 1 }) {
        Ok(threads) => threads,
        Err(reason) => return refuse(reason),
    };

    // Groups start in order, and every claimed one runs, so a group may wait for an earlier one, as
    // it may on a GPU.
    let next = AtomicUsize::new(0);
    let claim = || {
        let claimed = next.load(Ordering::Relaxed);
        // An oversized launch is likely to fail. Its claims grow with the work that is done, so
        // that little is left to run at that point.
        let chunk = match cutoff.is_oversized() {
            true => (claimed / (threads * CHUNKS_PER_THREAD)).clamp(1, chunk),
            false => chunk,
        };
        let origin = || origin(unflatten(claimed.min(count - 1), groups), size);
        let first = (!cutoff.is_reached(origin)).then(|| next.fetch_add(chunk, Ordering::Relaxed));
        first.filter(|&first| first < count).map(|first| first..count.min(first + chunk))
    };
    // A thread that gets no stack leaves the groups to the others.
    let lack = OnceLock::new();
    parallel::together(threads, &|| {
        if next.load(Ordering::Relaxed) >= count {
            return;
        }
        let worker = Worker {
            launch,
            groups,
            size,
            items,
            shared: RefCell::default(),
            checker: checking.then(|| RefCell::new(Checker::new(items))),
            entry,
        };
        let run_all = |mut fibers: Option<&mut Fibers>| {
            iter::from_fn(claim).for_each(|some| worker.run_groups(some, fibers.as_deref_mut()));
        };
        let outcome = match cooperative {
            true => Fibers::new(launch.stack, group_size).map(|mut own| run_all(Some(&mut own))),
            false => launch.stack.run(&mut || run_all(None)),
        };
        if let Err(reason) = outcome {
            lack.get_or_init(|| reason);
        }
    });
    match (next.into_inner(), lack.into_inner()) {
        (0, Some(reason)) => refuse(reason),
        (claimed, _) if claimed < count => launch.sink.note_early_stop(),
        _ => {}
    }
}

/// The global id of a group's first work-item.
fn origin(group: [usize; 3], size: [usize; 3]) -> [usize; 3] {
    array::from_fn(|axis| group[axis] * size[axis])
}

impl Worker<'_> {
    fn run_groups(&self, indices: Range<usize>, mut fibers: Option<&mut Fibers>) {
        for index in indices {
            let group = unflatten(index, self.groups);
            let origin = origin(group, self.size);
            let [len, rows, layers] =
                array::from_fn(|axis| self.size[axis].min(self.items[axis] - origin[axis]));
            if let Some(checker) = &self.checker {
                checker.borrow_mut().start_group();
            }
            let row = Row { worker: self, group, origin, first: [0; 3], len, lane: None };
            if let Some(fibers) = &mut fibers {
                fibers.run_group(&row);
                continue;
            }
            for z in 0..layers {
                (0..rows).for_each(|y| self.run_row(&Row { first: [0, y, z], ..row }));
            }
        }
    }

    /// Rewritten code never panics, but an operator that a user's type defines may.
    pub fn run_row(&self, row: &Row<'_>) {
        // SAFETY: only `run` makes a worker, and its caller vouches for the entry and the launch.
        let outcome = catch_unwind(AssertUnwindSafe(|| unsafe { (self.entry)(row) }));
        if let Err(payload) = outcome {
            row.item::<false, false>(row.start()).0.fault(false, &|| panic_text(&*payload));
        }
    }

    pub fn fault(
        &self,
        site: Option<&Site>,
        item: [usize; 3],
        out_of_bounds: bool,
        reason: &dyn Fn() -> String,
    ) {
        self.launch.sink.fault(site, item.map(|n| n as u64), out_of_bounds, reason);
    }
}

fn panic_text(payload: &(dyn Any + Send)) -> String {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    text.or_else(|| payload.downcast_ref::<&str>().copied()).unwrap_or("explicit panic").to_owned()
}
