//! Records a thread's work in place of running it.
//!
//! The drivers' own stream capture differs between releases and fails at any unrelated call of
//! another thread, so the runtime keeps the list itself.

mod made;
mod trace;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::hint::black_box;
use std::mem::ManuallyDrop;
use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::buffer::Kept;
use super::cpu::CpuBody;
use super::foreign::Routine;
use super::held::{self, Extent};
use super::ranges::Ranges;
use super::snapshot::Snapshot;
use super::temporaries::Temporaries;
use super::{Buffer, Device, Kernel, Part, Parts};
use crate::base::fault::Launched;
use crate::driver::Dispatch;
use crate::{Error, Result};
pub(super) use made::{adopt, finished_with_for, note_constant, note_new, note_unwritten, reuse};
pub(super) use trace::Trace;

/// A launch on a GPU, with its own copy of the arguments.
pub(super) struct Node {
    pub kernel: Arc<Kernel>,
    pub dispatch: Dispatch,
    pub words: Vec<u64>,
    pub offsets: Vec<usize>,
    /// The word where the `roc::Header` starts, if the kernel takes one.
    pub header_at: Option<usize>,
}

impl Node {
    pub fn can_report(&self) -> bool {
        self.header_at.is_some() && self.kernel.can_report()
    }
}

pub(super) enum Action {
    Gpu(Launched, Node),
    Cpu(Launched, Box<CpuBody>),
    /// A call into a math library, which each replay makes again.
    Foreign(&'static Location<'static>, Box<Routine>),
    Zero {
        to: u64,
        bytes: usize,
    },
    Copy {
        to: u64,
        from: u64,
        bytes: usize,
    },
}

/// One piece of work, and the buffers that it keeps alive.
pub(super) struct Step {
    pub action: Action,
    pub reads: Vec<Kept>,
    pub writes: Vec<Kept>,
    pub parts: Parts,
    /// The indices in `writes` of the buffers that are wholly overwritten by the operation that
    /// this step begins.
    pub overwritten: Vec<usize>,
    /// The named ranges around the step that were opened during the capture.
    pub ranges: Ranges,
    /// If the step stands for several statements, each result with the buffers that it stems from.
    pub lineage: Option<Vec<(Kept, Vec<Kept>)>>,
}

#[derive(Default)]
pub(super) struct Recording {
    /// The device of the first step.
    pub device: Option<Device>,
    pub steps: Vec<Step>,
    pub results: Results,
    /// The buffers whose first use is a kernel that overwrites them.
    pub refills: Vec<Kept>,
    /// The buffers that were made during the capture, and got their values at once.
    constants: Vec<Kept>,
    temporaries: Temporaries,
    /// By id, each buffer's [home](Buffer::home) at its first use, unless that was a local variable
    /// of the capture's own code.
    pub homes: BTreeMap<u64, Option<usize>>,
    /// A copy of the variables that the captured closure borrows, taken before it ran.
    pub before: Snapshot,
    /// A stack address above the captured closure's frames, which tells its local variables from
    /// the caller's.
    stack_top: usize,
    /// The ids of the buffers whose next write replaces all of their contents.
    overwrites: BTreeSet<u64>,
    /// The ids of the late buffers that the capture has made, and that no step has written.
    unwritten: BTreeSet<u64>,
}

impl Recording {
    /// All the buffers that were made during the capture.
    pub fn made(&self) -> impl Iterator<Item = &Kept> {
        self.results.buffers.iter().chain(&self.constants)
    }
}

/// The buffers that were made during a capture, and have no value until a replay. They are marked as
/// never written while the capture lasts, and again if this is dropped before anything writes them.
#[derive(Default)]
pub(super) struct Results {
    pub buffers: Vec<Kept>,
    start: Option<&'static Location<'static>>,
}

impl Results {
    /// Lets the buffers be read, as zeros, now that a graph can write them.
    pub fn accept(&self) {
        self.buffers.iter().for_each(|buffer| buffer.shared.history.lock().marks.clear());
    }

    fn mark(&self, buffer: &Buffer) {
        let start = self.start.expect("a capture has begun");
        buffer.shared.history.lock().marks.add_failed_capture(start);
    }
}

impl Drop for Results {
    fn drop(&mut self) {
        let is_blank = |buffer: &&Kept| buffer.shared.in_graphs.is_blank.load(Relaxed);
        self.buffers.iter().filter(is_blank).for_each(|buffer| self.mark(buffer));
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Off,
    Recording,
    /// A capture is under way, but work takes effect at once.
    Suspended,
}

thread_local! {
    static MODE: Cell<Mode> = const { Cell::new(Mode::Off) };
    /// This is `None` outside [`run`], so it needs no destructor. That keeps it usable from the
    /// destructors of other thread-locals.
    static RECORDING: ManuallyDrop<RefCell<Option<Recording>>> =
        const { ManuallyDrop::new(RefCell::new(None)) };
}

/// Whether the thread's work is recorded.
#[inline]
pub(crate) fn is_active() -> bool {
    MODE.get() == Mode::Recording
}

/// Whether the thread is in a capture, even a suspended one.
#[inline]
pub(super) fn is_under_way() -> bool {
    MODE.get() != Mode::Off
}

/// Whether the thread is in a capture, but its work takes effect at once.
#[inline]
pub(super) fn is_suspended() -> bool {
    MODE.get() == Mode::Suspended
}

fn with_recording<R>(change: impl FnOnce(&mut Recording) -> R) -> R {
    RECORDING.with(|own| change(own.borrow_mut().as_mut().expect("a capture is under way")))
}

/// Prepares to `act` on the results of the thread's work. It queues held work, and fails in a capture.
#[inline]
pub(crate) fn need_results(act: impl std::fmt::Display) -> Result<()> {
    if is_active() {
        return Err(Error::invalid(format!(
            "cannot {act} while capturing a graph: nothing runs until the graph is launched. Do it \
             before or after the capture, or keep results on the device, as `sum_all()` does"
        )));
    }
    held::queue_own(Extent::All)
}

/// Restores the thread's mode when it is dropped.
struct Switch(Mode);

impl Drop for Switch {
    fn drop(&mut self) {
        if MODE.replace(self.0) != Mode::Off && self.0 == Mode::Off {
            drop(RECORDING.with(|recording| recording.take()));
        }
    }
}

/// Runs `body`, and gives the work that it submitted.
#[track_caller]
pub(super) fn run(body: impl FnOnce() -> Result<()>) -> Result<Recording> {
    if is_under_way() {
        return Err(Error::invalid("cannot capture another graph while capturing a graph"));
    }
    let results = Results { buffers: Vec::new(), start: Some(Location::caller()) };
    RECORDING.with(|own| own.replace(Some(Recording { results, ..Recording::default() })));
    let _switch = Switch(MODE.replace(Mode::Recording));
    // The box keeps the variables that `body` owns, and its frame, out of this frame.
    let body: Box<dyn FnOnce() -> Result<()> + '_> = black_box(Box::new(body));
    let frame = 0u8;
    with_recording(|recording| {
        recording.stack_top = black_box(&raw const frame).addr();
        recording.before = Snapshot::of_borrowed_by(&*body);
    });
    Ranges::default().scope(body).map(|()| with_recording(std::mem::take))
}

/// An address below the caller's frame.
#[inline(never)]
fn stack_address() -> usize {
    let local = 0u8;
    black_box(&raw const local).addr()
}

/// Runs `body` with its work taking effect now, even if the thread is capturing.
pub(crate) fn suspend<R>(body: impl FnOnce() -> R) -> R {
    if is_active() {
        held::queue_own_quietly(Extent::All);
    }
    let _switch = Switch(MODE.replace(if is_under_way() { Mode::Suspended } else { Mode::Off }));
    body()
}

/// Runs `body`, which is another thread's work, as if this thread were in no capture.
pub(super) fn outside<R>(body: impl FnOnce() -> R) -> R {
    let _switch = Switch(MODE.replace(Mode::Off));
    body()
}

/// Notes where a buffer is, if this is its first use.
pub(super) fn note_use(buffer: &Buffer) -> Result<()> {
    with_recording(|recording| {
        let frames = stack_address()..recording.stack_top;
        let home = Some(buffer.home()).filter(|home| !frames.contains(home));
        recording.homes.entry(buffer.shared.id).or_insert(home);
    });
    if buffer.has_memory() { buffer.keep().map(drop) } else { Ok(()) }
}

pub(super) fn has_used(buffer: &Buffer) -> bool {
    with_recording(|recording| recording.homes.contains_key(&buffer.shared.id))
}

/// Notes the buffers that the kernel which was just recorded overwrites, in their first use.
pub(super) fn note_refills(buffers: &[&Buffer]) -> Result<()> {
    let kept = buffers.iter().map(|buffer| buffer.keep()).collect::<Result<Vec<_>>>()?;
    with_recording(|recording| {
        kept.iter().for_each(|handle| recording.temporaries.count(handle));
        recording.refills.extend(kept);
    });
    Ok(())
}

/// Notes whether the next operation that writes `buffer` replaces all of it.
#[cold]
pub(super) fn note_overwrite(buffer: &Buffer, replaces: bool) {
    with_recording(|recording| match replaces {
        true => recording.overwrites.insert(buffer.shared.id),
        false => recording.overwrites.remove(&buffer.shared.id),
    });
}

#[cold]
pub(super) fn record(
    device: &Device,
    reads: &[&Buffer],
    writes: &[&Buffer],
    parts: &[Part],
    action: Action,
) -> Result<()> {
    let keep = |buffers: &[&Buffer]| {
        buffers.iter().map(|buffer| buffer.keep()).collect::<Result<Vec<_>>>()
    };
    held::before_use(reads, writes);
    writes.iter().try_for_each(|buffer| buffer.provide())?;
    for buffer in reads.iter().chain(writes) {
        buffer.check_not_lost().and_then(|()| note_use(buffer))?;
    }
    let (reads, writes, ranges) = (keep(reads)?, keep(writes)?, Ranges::current());
    with_recording(|recording| {
        recording.device.get_or_insert_with(|| device.clone()).check_same(device, "a graph")?;
        let overwritten = (0..writes.len())
            .filter(|&at| recording.overwrites.remove(&writes[at].shared.id))
            .collect();
        reads.iter().chain(&writes).for_each(|handle| recording.temporaries.count(handle));
        let (parts, lineage) = (parts.into(), None);
        recording.steps.push(Step { action, reads, writes, parts, overwritten, ranges, lineage });
        Ok(())
    })
}
