//! The steps of a halo exchange.
//!
//! | Stream | `start` | The program | `finish` |
//! |---|---|---|---|
//! | The thread's | Packs | Computes the interior | Unpacks |
//! | The grid's | Copies to the host | | Copies to the device |
//!
//! The host waits only in `finish`, and only for what `start` queued. So the copies and the messages
//! pass while the interior is computed. MPI and the grid's stream use only the grid's own memory, which
//! lets the interior's kernel write the same arrays, and makes it safe to forget an exchange.

use mpi::environment::is_finalized;

use super::faces::Faces;
use super::fields::Field;
use super::topology::Topology;
use crate::interop::messages::ArrayCommunicator;
use crate::interop::messages::post::{Channel, Contents, MessageId};
use crate::interop::messages::window::hash;
use crate::runtime::{Operation, Reporting, capture, checkpoint, prepare_foreign};
use crate::{Error, Priority, Result, Stream};

/// How many arrays' faces are kept for later exchanges, beside those of the last one.
const SPARES: usize = 64;

/// Visits each array of an exchange.
pub(super) type Each<'a> = &'a dyn Fn(&mut dyn FnMut(Field<'_>) -> Result<()>) -> Result<()>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Idle,
    /// The packing is queued, and the neighbours have been sent nothing.
    Packed,
    /// MPI may be using the faces.
    Posted,
}

pub(super) struct Exchanger {
    pub ranks: ArrayCommunicator,
    pub topology: Topology,
    phase: Phase,
    /// Those of each array of the last exchange.
    faces: Vec<Faces>,
    /// Those of earlier exchanges, the most recently used last.
    spares: Vec<Faces>,
    messages: Vec<MessageId>,
    /// The stream for copies to and from pinned memory.
    copies: Option<Stream>,
}

impl Exchanger {
    pub fn new(ranks: ArrayCommunicator, topology: Topology) -> Self {
        let (faces, spares, messages, copies) = Default::default();
        Self { ranks, topology, phase: Phase::Idle, faces, spares, messages, copies }
    }

    /// Once the call is valid, the messages pass whatever fails, so that the ranks stay in step.
    pub fn start(&mut self, each: Each<'_>) -> Result<()> {
        self.ranks.check(self.topology.neighbours.iter().map(|neighbour| neighbour.rank))?;
        self.settle();
        let _whole = Operation::begin();
        let mut outcome = self.pack(each);
        self.phase = Phase::Packed;
        // The CPU has packed already, and will not return before it has computed the interior.
        if outcome.is_err() || self.faces.iter().all(|faces| faces.device().is_cpu()) {
            outcome = self.post(outcome, Reporting::All);
        }
        outcome.inspect_err(|_| self.settle())
    }

    /// # Safety
    /// `each` must visit the arrays that it did in the last `start`, and hold them exclusively.
    pub unsafe fn finish(&mut self, each: Each<'_>, reporting: Reporting) -> Result<()> {
        self.ranks.check([])?;
        let _whole = Operation::begin();
        // The work that `fuse` holds should run during the wait.
        let queued = capture::need_results("use MPI");
        self.deliver(reporting).and(queued)?;
        // SAFETY: all messages have arrived.
        self.copy(|faces| unsafe { faces.upload() })?;
        let mut faces = self.faces.iter();
        // SAFETY: these faces were chosen for this array, which the caller holds, and MPI is done.
        each(&mut |field| faces.next().map_or(Ok(()), |faces| unsafe { faces.unpack(field.view) }))
    }

    /// Lets the messages of an exchange pass that was never finished, and drops what they bring.
    pub fn settle(&mut self) {
        if self.phase != Phase::Idle && !is_finalized() {
            let _ = self.deliver(Reporting::Preview);
        }
    }

    fn pack(&mut self, each: Each<'_>) -> Result<()> {
        self.spares.drain(..self.spares.len().saturating_sub(SPARES));
        self.spares.extend(self.faces.drain(..).rev());
        each(&mut |Field { view, element, new_faces }| {
            let device = view.buffer.device();
            if let Some(first) = self.faces.first() {
                first.device().check_same(device, "a halo exchange")?;
            }
            let faces = match self.spares.iter().rposition(|spare| spare.fits(element, view)) {
                Some(place) => self.spares.remove(place),
                None => new_faces(&self.topology, view, self.ranks.is_direct(device))?,
            };
            // SAFETY: the faces fit, and no message is under way.
            unsafe { faces.pack(view) }.map(|()| self.faces.push(faces))
        })?;
        if let Some(first) = self.faces.first().filter(|_| !self.topology.neighbours.is_empty()) {
            checkpoint(first.device())?;
        }
        // SAFETY: no message is under way.
        self.copy(|faces| unsafe { faces.download() })
    }

    /// Runs `copy` for each array's faces, on the grid's stream.
    fn copy(&mut self, copy: impl Fn(&Faces) -> Result<()>) -> Result<()> {
        let Some(device) = self.faces.first().map(Faces::device) else { return Ok(()) };
        if self.topology.neighbours.is_empty() {
            return Ok(());
        }
        let stream = match self.copies.take().filter(|stream| stream.device() == device) {
            Some(stream) => stream,
            None => device.scope(|| Stream::with_priority(Priority::High))?,
        };
        self.copies.insert(stream).scope(|| self.faces.iter().try_for_each(copy))
    }

    /// Waits for the packing, and starts the messages. If either `packed` or that wait is an error,
    /// the neighbours are told so, and their messages are dropped.
    fn post(&mut self, packed: Result<()>, reporting: Reporting) -> Result<()> {
        let Self { ranks, topology, faces, messages, .. } = self;
        self.phase = Phase::Posted;
        if topology.neighbours.is_empty() {
            return packed;
        }
        let ready = packed.and_then(|()| {
            faces.iter().try_for_each(|faces| faces.open(reporting))?;
            faces.first().map_or(Ok(()), |first| prepare_foreign(first.device()).map(drop))
        });
        let kind = faces.iter().fold(0, |rest, faces| hash(&[rest, faces.kind]));
        let contents = ready.is_ok().then_some(Contents { len: faces.len(), kind });
        for (number, neighbour) in topology.neighbours.iter().enumerate() {
            let peer = (neighbour.rank, Channel::Library);
            let memory = |is_outgoing| faces.iter().map(move |it| it.memory(number, is_outgoing));
            // SAFETY: the faces are open, and nothing uses or drops them before `deliver`. The ranks
            // agreed on the grid, so arrays of the same kinds give faces of the same sizes.
            unsafe {
                messages.push(ranks.post.receive(peer, contents, memory(false)));
                messages.push(ranks.post.send(peer, contents, memory(true)));
            }
        }
        ranks.post.read_labels();
        ready
    }

    /// Waits for all messages, and gives the first error.
    fn deliver(&mut self, reporting: Reporting) -> Result<()> {
        let posted =
            if self.phase == Phase::Packed { self.post(Ok(()), reporting) } else { Ok(()) };
        let own = self.faces.len();
        let misfit = |rank, Contents { len, .. }| {
            Error::invalid(match len == own {
                true => format!(
                    "rank {rank} exchanges the halos of other arrays: their element types, their \
                     stagger, their further axes or their order differ"
                ),
                false => format!(
                    "rank {rank} exchanges the halos of another number of arrays: {len}, not {own}"
                ),
            })
        };
        let mut outcome = posted;
        for message in self.messages.drain(..) {
            outcome = outcome.and(self.ranks.post.wait(message, misfit));
        }
        self.phase = Phase::Idle;
        outcome
    }
}

impl Drop for Exchanger {
    fn drop(&mut self) {
        self.settle();
    }
}
