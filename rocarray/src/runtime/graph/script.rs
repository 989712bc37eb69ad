//! A graph's steps, in the form in which they are replayed.

use std::ops::Range;
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use smallvec::SmallVec;

use super::flow::Flow;
use super::footprint::Footprint;
use crate::base::fault::Launched;
use crate::runtime::buffer::Kept;
use crate::runtime::capture::{Action, Node, Step};
use crate::runtime::fault::{Failure, HEADER_WORDS, Mailbox};
use crate::runtime::operation::Access;
use crate::runtime::queue::Queue;
use crate::runtime::{Buffer, Device, cpu, memory, thread};
use crate::{Error, Result, driver};

pub(super) struct Script {
    /// A number that is unique in the process, and not 0.
    number: u64,
    pub device: Device,
    /// Each run of launches that the driver replays as one graph, with its range in `steps`. It is
    /// declared first, so that the graphs are destroyed before `steps` releases their kernels.
    chains: Vec<(Range<usize>, driver::Graph)>,
    pub steps: Vec<Step>,
    /// Every buffer, once.
    pub reads: Vec<Kept>,
    pub writes: Vec<Kept>,
    pub accesses: Arc<[Access]>,
    pub footprint: Footprint,
    /// For each mailbox slot, the index in `steps` of the GPU launch that can fail or print there.
    pub slots: Vec<usize>,
    /// `None` if no launch needs a slot.
    pub mailbox: Option<Mailbox>,
    /// How a replay on a GPU passes marks on. The CPU does that step by step instead.
    pub flow: Flow,
}

impl Script {
    /// This queues the clearing of the mailbox on `queue`.
    pub fn build(queue: &Queue, mut steps: Vec<Step>, results: &[Kept]) -> Result<Self> {
        static COUNT: AtomicU64 = AtomicU64::new(1);
        let device = queue.device.clone();
        let _span = tracing::debug_span!("build graph", %device, steps = steps.len()).entered();
        // Even a result that no step writes may share its memory with one that a step does.
        let made = results.iter().filter(|buffer| *buffer.device() == device);
        let writes = distinct(steps.iter().flat_map(|step| &step.writes).chain(made), &[])?;
        let reads = distinct(steps.iter().flat_map(|step| &step.reads), &writes)?;
        let footprint = Footprint::of(&steps, results, &reads, &writes);
        let access = |write| move |buffer: &Kept| (buffer.shared.id, write);
        let mut accesses: Vec<_> =
            reads.iter().map(access(false)).chain(writes.iter().map(access(true))).collect();
        accesses.sort();
        let has_header = |step: &Step| node(step).is_some_and(Node::can_report);
        let slots: Vec<_> = (0..steps.len()).filter(|&at| has_header(&steps[at])).collect();
        let (mut chains, mut mailbox, mut flow) = (Vec::new(), None, Flow::default());
        if let Some(stream) = &queue.stream {
            if !slots.is_empty() {
                let new = Mailbox::new(&device, stream, slots.len(), snapshots(slots.len()))?;
                give_headers(&mut steps, &slots, mailbox.insert(new));
            }
            if stream.gpu.has_sound_graphs() {
                chains = build_chains(&device, stream.gpu, &steps)?;
            }
            flow = Flow::of(&steps, &slots, results)?;
        }
        let (number, accesses) = (COUNT.fetch_add(1, Relaxed), accesses.into());
        Ok(Self {
            number,
            device,
            chains,
            steps,
            reads,
            writes,
            accesses,
            footprint,
            slots,
            mailbox,
            flow,
        })
    }

    /// How many snapshots the mailbox has room for.
    pub fn snapshots(&self) -> usize {
        snapshots(self.slots.len())
    }

    /// Prepares the buffers for a replay, which must have claimed them. Returns whether no other
    /// work has used them since this script's last replay.
    pub fn take_buffers(&self) -> Result<bool> {
        let mut undisturbed = true;
        for buffer in self.reads.iter().chain(&self.writes) {
            let state = &buffer.shared.in_graphs;
            if state.exported.load(Relaxed) {
                return Err(Error::invalid(
                    "cannot launch a graph that uses an array which was exported with \
                     `into_dlpack`; export a copy, as in `x.clone().into_dlpack()`",
                ));
            }
            undisturbed &= state.last_user.load(Relaxed) == self.number;
            state.last_user.store(self.number, Relaxed);
        }
        if !undisturbed {
            self.writes.iter().for_each(|own| own.shared.in_graphs.is_blank.store(false, Relaxed));
        }
        Ok(undisturbed)
    }

    /// Runs the steps. If a launch fails, the `displaced` failures mark what it writes too.
    pub fn run_on_cpu(&self, queue: &'static Queue, displaced: &[Arc<Failure>]) -> Result<()> {
        for step in &self.steps {
            let (reads, writes) = (borrowed(&step.reads), borrowed(&step.writes));
            for &at in &step.overwritten {
                let history = &mut *writes[at].shared.history.lock();
                history.marks.clear();
                history.is_being_replaced = true;
            }
            // SAFETY: the ranges lie in the step's buffers, on which the replay has its turn.
            unsafe {
                match step.action {
                    Action::Cpu(ref launched, ref body) => {
                        let launched =
                            Launched { order: thread::next_launch(), ..launched.clone() };
                        cpu::run(queue, &launched, &step.ranges, displaced, &reads, &writes, body)
                    }
                    Action::Foreign(_, ref routine) => {
                        cpu::on_host(queue, &reads, &writes, || routine(null_mut()))?
                    }
                    Action::Zero { to, bytes } => {
                        cpu::on_host(queue, &reads, &writes, || memory::zero_on_host(to, bytes))
                    }
                    Action::Copy { to, from, bytes } => {
                        let copy = || memory::copy_on_host(to, from, bytes);
                        cpu::on_host(queue, &reads, &writes, copy)
                    }
                    Action::Gpu(..) => unreachable!("a graph has one device"),
                }
            }?;
        }
        Ok(())
    }

    /// # Safety
    /// The script must outlive the work.
    pub unsafe fn enqueue(&self, stream: &driver::Stream) -> Result<()> {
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
                    (_, Action::Foreign(_, routine)) => {
                        self.device.pool().restore_headroom()?;
                        stream.gpu.bind().and_then(|_| routine(stream.handle.0))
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

    /// The launch at this place in `steps`, if there is one on a GPU.
    pub fn launched(&self, step: usize) -> Option<&Launched> {
        if let Action::Gpu(launched, _) = &self.steps[step].action { Some(launched) } else { None }
    }
}

/// How many snapshots of `slots` counters fit in about 128 KiB.
fn snapshots(slots: usize) -> usize {
    ((16 << 10) / slots.max(1)).clamp(4, 1024)
}

fn give_headers(steps: &mut [Step], slots: &[usize], mailbox: &Mailbox) {
    for (slot, &step) in slots.iter().enumerate() {
        if let Action::Gpu(_, Node { words, header_at: Some(at), .. }) = &mut steps[step].action {
            words[*at..][..HEADER_WORDS].copy_from_slice(&mailbox.header(slot));
        }
    }
}

pub(super) fn borrowed(buffers: &[Kept]) -> SmallVec<[&Buffer; 16]> {
    buffers.iter().map(|kept| &**kept).collect()
}

/// `buffers` without duplicates and sorted by id, leaving out those in the sorted list `except`.
fn distinct<'a>(buffers: impl Iterator<Item = &'a Kept>, except: &[Kept]) -> Result<Vec<Kept>> {
    let id = |buffer: &Kept| buffer.shared.id;
    let mut all: Vec<_> =
        buffers.filter(|b| except.binary_search_by_key(&id(b), id).is_err()).collect();
    all.sort_by_key(|buffer| id(buffer));
    all.dedup_by_key(|buffer| id(buffer));
    all.into_iter().map(|buffer| buffer.keep()).collect()
}

fn node(step: &Step) -> Option<&Node> {
    if let Action::Gpu(_, node) = &step.action { Some(node) } else { None }
}

/// Makes a driver graph of each run of consecutive launches. If the driver refuses a run, or its
/// graph would use up the device's headroom, that run's kernels are launched one by one.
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
