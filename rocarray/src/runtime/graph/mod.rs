//! Recorded work that is replayed as one.

mod flow;
mod footprint;
mod replay;
mod script;
mod swaps;

use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;

use super::buffer::Kept;
use super::capture::Results;
use super::fault::Refill;
use super::kernel::BLOCKING;
use super::operation::Turn;
use super::order::Marking;
use super::queue::{Entry, Queue};
use super::{Device, Stream, capture, held, profile, ranges, thread, wait};
use crate::{Result, driver};
use footprint::Footprint;
use replay::Prelude;
pub(super) use replay::Replay;
use script::Script;

/// Launches, products, copies and fills that were recorded once and are replayed with one call, at a fraction
/// of the host's cost.
///
/// A graph works on the memory that its arrays had when it was captured, and keeps that memory
/// alive. Scalar arguments and host data keep the values that they had then. A replay is ordered
/// with each whole operation on the same arrays, on any thread. Its faults name the kernel and the
/// line that recorded it.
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
    /// The buffers whose first use is a kernel that overwrites them.
    refills: Vec<Kept>,
    _results: Results,
    /// What a replay reads and writes, if there is a profile.
    bytes: usize,
    /// The last replay. All replays share one mailbox, so a replay from another stream or thread
    /// must wait for this one.
    last: Mutex<Option<(&'static Queue, Entry)>>,
}

impl Graph {
    /// [`Graph::capture`], given a body that holds its work back.
    #[track_caller]
    pub(crate) fn record(body: impl FnOnce() -> Result<()>) -> Result<Self> {
        let before = profile::recorded_bytes();
        let recording = capture::run(body)?;
        let bytes = profile::recorded_bytes().wrapping_sub(before);
        flow::check_advances(&recording).and_then(|()| swaps::check(&recording))?;
        let device = recording.device.map_or_else(Device::current, Ok)?;
        let queue = thread::queue(&device)?;
        let script = Arc::new(Script::build(queue, recording.steps, &recording.results.buffers)?);
        // The first replay must follow the clearing of the script's mailbox.
        let cleared = script.mailbox.as_ref().map(|_| queue.submit(&[], &[], |_, _| Ok(())));
        let last = Mutex::new(cleared.transpose()?.map(|entry| (queue, entry)));
        recording.results.accept();
        Ok(Self { script, refills: recording.refills, _results: recording.results, bytes, last })
    }

    /// The device that the graph runs on.
    pub fn device(&self) -> &Device {
        &self.script.device
    }

    /// Replays the work on the calling thread's current stream of the graph's device.
    ///
    /// # Errors
    /// If one of its arrays has been given to another library.
    #[track_caller]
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
    #[track_caller]
    pub fn launch_on(&self, stream: &Stream) -> Result<()> {
        self.device().check_same(stream.device(), "a graph's launch")?;
        self.replay(stream.queue)
    }

    #[track_caller]
    fn replay(&self, queue: &'static Queue) -> Result<()> {
        let _call = profile::call();
        capture::need_results("launch a graph")?;
        self.device().part().check()?;
        let _span = tracing::trace_span!("replay", device = %self.device()).entered();
        let _range = ranges::automatic("graph");
        held::before_use(
            &script::borrowed(&self.script.reads),
            &script::borrowed(&self.script.writes),
        );
        let turn = Turn::take(&self.script.accesses)?;
        let undisturbed = self.script.take_buffers()?;
        let refill = || Refill::begin(&script::borrowed(&self.refills), |_| true);
        let refill = Refill::may_be_needed().then(refill).flatten();
        let displaced = refill.as_ref().map(|refill| &refill.displaced);
        profile::moved(|| self.bytes);
        let queued = match &queue.stream {
            Some(stream) => self.replay_on_gpu(queue, stream, Prelude { undisturbed, displaced }),
            None => self.script.run_on_cpu(queue, displaced.map_or(&[], |failures| failures)),
        };
        match refill {
            Some(refill) => refill.end(queued),
            None => queued,
        }?;
        drop(turn);
        if *BLOCKING { wait::finish(queue, false) } else { Ok(()) }
    }

    fn replay_on_gpu(
        &self,
        queue: &'static Queue,
        stream: &driver::Stream,
        prelude: Prelude<'_>,
    ) -> Result<()> {
        let (script, mut last) = (&self.script, self.last.lock());
        if let Some((before, entry)) = *last
            && (before != queue || entry.author.thread != thread::id())
        {
            before
                .finish_through(entry.ticket)
                .and_then(|()| before.examine())
                .map_err(|e| before.explain(e))?;
        }
        if !prelude.undisturbed {
            script.flow.note_replaced();
        }
        let (mut reads, writes) =
            (script::borrowed(&script.reads), script::borrowed(&script.writes));
        let Footprint { also_read, parts } = &script.footprint;
        reads.extend(also_read.iter().map(|&at| writes[at]));
        let submitted =
            queue.submit_marking(Marking::ByCaller, &reads, &writes, parts, |state, entry| {
                *last = Some((queue, entry));
                replay::enter(script, queue, stream, state, entry, prelude)?;
                let _timed = profile::time(queue);
                // SAFETY: the journal keeps the script, and with it the memory, until the work has ended.
                unsafe { script.enqueue(stream) }
            });
        submitted.map(drop)
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Graph({} steps on {})", self.script.steps.len(), self.device())
    }
}
