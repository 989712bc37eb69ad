//! Recorded work that is replayed as one.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Release;

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::capture::{self, Action, Node, Recording, Step};
use super::fault::{HEADER_WORDS, Mailbox, ledger};
use super::kernel::{BLOCKING, Launched};
use super::queue::{Entry, Queue};
use super::{Buffer, Device, Stream, cpu, memory, profile, thread, wait};
use crate::cold_sort::ColdSort;
use crate::{Result, driver};

/// Launches, copies and fills that were recorded once and are replayed with one call, at a fraction
/// of the host's cost.
///
/// A graph works on the memory that its arrays had when it was captured, and keeps that memory
/// alive. Scalar arguments and host data keep the values that they had then. A replay is ordered
/// with other work on the same arrays, and its faults name the kernel and the line that recorded it.
///
/// ```
/// # use rocarray::prelude::*;
/// #[roc_kernel]
/// fn double(x: &mut [u32]) {
///     x[global_id().x] *= 2;
/// }
/// let mut x = RocArray::from(&[1u32, 2]);
/// let graph = Graph::capture(|| (0..3).try_for_each(|_| double(&mut x).launch(2)))?;
/// graph.launch()?;
/// graph.launch()?;
/// assert_eq!(x.to_vec()?, [64, 128]);
/// # Ok::<(), rocarray::Error>(())
/// ```
pub struct Graph {
    script: Arc<Script>,
    /// The last replay. Replays share a mailbox, so one that could be mistaken for it waits for it.
    last: Mutex<Option<(&'static Queue, Entry)>>,
}

struct Script {
    device: Device,
    /// Each run of launches that the driver replays as one, with its place in `steps`.
    chains: Vec<(Range<usize>, driver::Graph)>,
    steps: Vec<Step>,
    /// Every buffer, once.
    reads: Vec<Buffer>,
    writes: Vec<Buffer>,
    /// On a GPU. Each step has the slot of its own number.
    mailbox: Option<Mailbox>,
}

impl Graph {
    /// Runs `body`, and records the work that it submits on this thread in place of running it.
    ///
    /// The work may name any streams of one device, and is replayed in order on one. An array that
    /// `body` makes holds zeros until the first replay.
    ///
    /// # Errors
    /// That of `body`. Inside it, whatever needs results is an error: waits, events and reads from
    /// the host. So are pinned and unified arrays, which the host could be using during a replay.
    pub fn capture(body: impl FnOnce() -> Result<()>) -> Result<Self> {
        Self::build(capture::run(body)?)
    }

    fn build(Recording { device, mut steps }: Recording) -> Result<Self> {
        let device = device.map_or_else(Device::current, Ok)?;
        let _span = tracing::debug_span!("build graph", %device, steps = steps.len()).entered();
        let writes = distinct(steps.iter().flat_map(|step| &step.writes), &[])?;
        let reads = distinct(steps.iter().flat_map(|step| &step.reads), &writes)?;
        let (mut chains, mut mailbox) = (Vec::new(), None);
        let queue = thread::queue(&device)?;
        let mut last = None;
        if let Some(stream) = &queue.stream {
            let mailbox = mailbox.insert(Mailbox::new(&device, stream, steps.len())?);
            last = Some((queue, queue.submit(&[], &[], |_, _| Ok(()))?));
            for (slot, step) in steps.iter_mut().enumerate() {
                if let Action::Gpu(_, Node { words, header_at: Some(at), .. }) = &mut step.action {
                    words[*at..][..HEADER_WORDS].copy_from_slice(&mailbox.header(slot));
                }
            }
            if stream.gpu.has_sound_graphs() {
                chains = build_chains(&device, stream.gpu, &steps)?;
            }
        }
        let script = Script { device, chains, steps, reads, writes, mailbox };
        Ok(Self { script: Arc::new(script), last: Mutex::new(last) })
    }

    /// The device that the graph runs on.
    pub fn device(&self) -> &Device {
        &self.script.device
    }

    /// Replays the work on the calling thread's current stream of the graph's device.
    pub fn launch(&self) -> Result<()> {
        self.replay(thread::queue(self.device())?)
    }

    /// Replays the work on `stream`. If the last replay was on another stream or thread, the host
    /// first waits for that one.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let (mut x, stream) = (RocArray::from(&[1, 2]), Stream::new()?);
    /// Graph::capture(|| x.update(|x| x + 1))?.launch_on(&stream)?;
    /// assert_eq!(x.to_vec()?, [2, 3]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    pub fn launch_on(&self, stream: &Stream) -> Result<()> {
        self.device().check_same(stream.device(), "a graph's launch")?;
        self.replay(stream.queue)
    }

    fn replay(&self, queue: &'static Queue) -> Result<()> {
        capture::refuse("launch a graph")?;
        let _span = tracing::trace_span!("replay", device = %self.device()).entered();
        let _range = profile::automatic("graph");
        match &queue.stream {
            Some(stream) => self.replay_on_gpu(queue, stream)?,
            None => self.script.steps.iter().try_for_each(|step| run_on_cpu(queue, step))?,
        }
        if *BLOCKING { wait::finish(queue) } else { Ok(()) }
    }

    fn replay_on_gpu(&self, queue: &'static Queue, stream: &driver::Stream) -> Result<()> {
        let (script, mut last) = (&self.script, self.last.lock());
        if let Some((before, entry)) = *last
            && (before != queue || entry.author.thread != thread::id())
        {
            before
                .finish_through(entry.ticket)
                .and_then(|()| before.examine())
                .map_err(|e| before.explain(e))?;
        }
        let submitted =
            queue.submit(&borrowed(&script.reads), &borrowed(&script.writes), |state, entry| {
                // A thread that launches ever new graphs and never waits must not keep them all.
                if state.journal.replays.len() > 256 {
                    queue.finish()?;
                    queue.examine_locked(state)?;
                }
                *last = Some((queue, entry));
                let replays = &mut state.journal.replays;
                if let Some(replay) =
                    replays.iter_mut().find(|replay| Arc::ptr_eq(&replay.script, script))
                {
                    replay.last = entry.ticket;
                } else {
                    let order = thread::next_launch();
                    replays.push(Replay {
                        script: script.clone(),
                        first: entry,
                        last: entry.ticket,
                        order,
                    });
                    queue.has_replays.store(true, Release);
                }
                // SAFETY: the replay keeps the script, and with it the memory, until it has ended.
                unsafe { script.enqueue(stream) }
            });
        submitted.map(drop)
    }
}

fn borrowed(buffers: &[Buffer]) -> SmallVec<[&Buffer; 16]> {
    buffers.iter().collect()
}

/// Each of `buffers` once, in the order of their ids, but for those in the sorted list `except`.
fn distinct<'a>(
    buffers: impl Iterator<Item = &'a Buffer>,
    except: &[Buffer],
) -> Result<Vec<Buffer>> {
    let id = |buffer: &Buffer| buffer.shared.id;
    let mut all: Vec<_> =
        buffers.filter(|b| except.binary_search_by_key(&id(b), id).is_err()).collect();
    all.cold_sort_by_key(|buffer| id(buffer));
    all.dedup_by_key(|buffer| id(buffer));
    all.into_iter().map(Buffer::keep).collect()
}

fn node(step: &Step) -> Option<&Node> {
    if let Action::Gpu(_, node) = &step.action { Some(node) } else { None }
}

/// A run that the driver refuses, or that would use up the device's headroom, is launched one by one.
fn build_chains(
    device: &Device,
    gpu: driver::Gpu,
    steps: &[Step],
) -> Result<Vec<(Range<usize>, driver::Graph)>> {
    let (mut chains, mut end) = (Vec::new(), 0);
    for run in steps.chunk_by(|a, b| node(a).is_some() && node(b).is_some()) {
        end += run.len();
        // The driver keeps each launch's arguments in device memory.
        if run.len() == 1
            || !device.pool().try_make_room(run.len() * device.limits().argument_bytes)?
        {
            continue;
        }
        let launches = run.iter().filter_map(node);
        let launches =
            launches.map(|n| (&n.kernel.function, &n.dispatch, &n.words[..], &n.offsets[..]));
        // SAFETY: each launch was checked for this device, as one that ran would have been.
        match unsafe { driver::Graph::new(gpu, launches) } {
            Ok(chain) => chains.push((end - run.len()..end, chain)),
            Err(error) => tracing::warn!(%error, "a graph's kernels will be launched one by one"),
        }
    }
    Ok(chains)
}

fn run_on_cpu(queue: &'static Queue, step: &Step) -> Result<()> {
    let (reads, writes) = (borrowed(&step.reads), borrowed(&step.writes));
    // SAFETY: the ranges lie in the step's buffers, which `on_host` holds meanwhile.
    unsafe {
        match step.action {
            Action::Cpu(launched, ref body) => cpu::run(
                queue,
                &Launched { order: thread::next_launch(), ..launched },
                &reads,
                &writes,
                body,
            ),
            Action::Zero { to, bytes } => {
                cpu::on_host(queue, &reads, &writes, || memory::zero_on_host(to, bytes))
            }
            Action::Copy { to, from, bytes } => {
                cpu::on_host(queue, &reads, &writes, || memory::copy_on_host(to, from, bytes))
            }
            Action::Gpu(..) => unreachable!("a graph has one device"),
        }
    }
}

impl Script {
    /// # Safety
    /// The script must outlive the work.
    unsafe fn enqueue(&self, stream: &driver::Stream) -> Result<()> {
        let (mut chains, mut at) = (self.chains.iter().peekable(), 0);
        while let Some(step) = self.steps.get(at) {
            let chain = chains.next_if(|(steps, _)| steps.start == at);
            at = chain.map_or(at + 1, |(steps, _)| steps.end);
            // SAFETY: whoever recorded each step vouched for it, and the script holds its buffers.
            let enqueue = || unsafe {
                match (chain, &step.action) {
                    (Some((_, chain)), _) => stream.launch_graph(chain),
                    (_, Action::Gpu(_, n)) => {
                        stream.launch(&n.kernel.function, &n.dispatch, &n.words, &n.offsets)
                    }
                    (_, &Action::Zero { to, bytes }) => stream.zero(to, bytes),
                    (_, &Action::Copy { to, from, bytes }) => stream.copy(to, from, bytes),
                    (_, Action::Cpu(..)) => unreachable!("a graph has one device"),
                }
            };
            if let Err(error) = enqueue() {
                self.device.pool().relaunch(error, &enqueue)?;
            }
        }
        Ok(())
    }

    fn launched(&self, slot: usize) -> Option<&Launched> {
        if let Action::Gpu(launched, _) = &self.steps.get(slot)?.action {
            Some(launched)
        } else {
            None
        }
    }
}

/// The replays of one graph on one queue, by one thread, that have not been examined.
pub(super) struct Replay {
    script: Arc<Script>,
    first: Entry,
    /// The ticket of the last.
    pub last: u64,
    order: u64,
}

impl Replay {
    pub fn launches(&self) -> impl DoubleEndedIterator<Item = &Launched> {
        (0..self.script.steps.len()).filter_map(|slot| self.script.launched(slot))
    }

    /// Moves the faults to the ledger. `queue` must be locked.
    pub fn examine(&self, queue: &'static Queue, stream: &driver::Stream) -> Result<()> {
        let script = &self.script;
        let Some(mailbox) = script.mailbox.as_ref().filter(|mailbox| mailbox.is_raised()) else {
            return Ok(());
        };
        queue.finish()?;
        // SAFETY: this queue's replays have ended and its lock keeps new ones out. A replay on
        // another queue examines this one first.
        for (slot, fault) in unsafe { mailbox.empty(stream, &|slot| script.launched(slot)) }? {
            let written = script.steps[slot].writes.iter().map(|buffer| buffer.shared.id).collect();
            ledger::post(queue, self.first, fault.in_place(self.order), written);
        }
        mailbox.lower();
        Ok(())
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Graph({} steps on {})", self.script.steps.len(), self.device())
    }
}
