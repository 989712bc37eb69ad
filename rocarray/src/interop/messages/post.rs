//! The messages that are under way on one communicator.
//!
//! A label goes before the elements. MPI would end the job on a message that is too long and
//! misread one of another type, and a receiver would wait for ever on a sender whose kernel failed.
//! MPI learns where to put the elements only once their label has been read. So every wait polls,
//! and reads the labels of all the messages that are expected, not only its own.

use std::ffi::{c_int, c_void};
use std::mem::{self, ManuallyDrop};
use std::ops::Range;
use std::time::{Duration, Instant};
use std::{ptr, thread};

use mpi::environment::is_finalized;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{AsRaw, Communicator, Equivalence, MatchedReceiveVec, Source};
use mpi::{Rank, ffi};
use smallvec::SmallVec;

use crate::base::text::warn;
use crate::{Error, Result};

/// MPI counts in 32 bits, so arrays travel in pieces of this many bytes.
const PIECE: usize = 64 << 20;
/// How long a communicator that is dropped waits for its messages.
const PATIENCE: Duration = Duration::from_secs(5);

/// A version, the two words of the [`Contents`], and the number of pieces that follow.
type Label = [u64; 4];
const VERSION: u64 = 2;
/// From a sender that has no elements to send.
const FAILED: Label = [0; 4];

/// What a message holds. It is received only if both ends give the same.
#[derive(Clone, Copy)]
pub(super) struct Contents {
    pub len: usize,
    /// A hash of all else that settles the message's size and the meaning of its bytes.
    pub kind: u64,
}

/// An MPI tag. Messages keep their order only within a channel.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Channel {
    /// The program's sends and receives.
    Program,
    /// The messages of halo exchanges, gathers and scatters.
    Library,
}

/// The address and the bytes of each piece of some memory.
pub(super) fn pieces(memory: Range<u64>) -> impl Iterator<Item = (usize, usize)> {
    let (start, end) = (memory.start as usize, memory.end as usize);
    (start..end).step_by(PIECE).map(move |first| (first, PIECE.min(end - first)))
}

/// Names a message until it has been waited for.
#[must_use = "the message's memory is in use until it has been waited for"]
pub(super) struct MessageId(usize);

/// It is used again for later messages, so that its lists need no new memory.
#[derive(Default)]
struct Message {
    peer: Rank,
    tag: c_int,
    /// The label that is sent or expected. It is boxed because MPI holds its address.
    label: Box<Label>,
    pieces: Vec<(usize, usize)>,
    /// MPI's operations that have not been seen to end.
    requests: Vec<ffi::MPI_Request>,
    awaits_label: bool,
    /// The label that came, if its message was dropped.
    refused: Option<Label>,
    /// For a message from this rank to itself: how many of each of [`Post::own`] it needs.
    turn: u64,
}

pub(super) struct Post {
    pub ranks: ManuallyDrop<SimpleCommunicator>,
    rank: Rank,
    messages: Vec<Message>,
    /// The unused entries of `messages`.
    free: Vec<usize>,
    /// The entries that await their labels, oldest first.
    expected: Vec<usize>,
    /// How many sends to itself, and receives from itself, this rank has started.
    own: [u64; 2],
}

impl Post {
    pub fn new(ranks: SimpleCommunicator) -> Self {
        let (messages, free, expected, own) = Default::default();
        Self { rank: ranks.rank(), ranks: ManuallyDrop::new(ranks), messages, free, expected, own }
    }

    /// Starts to send some ranges of memory or, without `contents`, the news that this rank failed.
    ///
    /// # Safety
    /// MPI must be able to read the memory, and nothing may write or free it until the message ends.
    pub unsafe fn send(
        &mut self,
        (to, channel): (Rank, Channel),
        contents: Option<Contents>,
        memory: impl IntoIterator<Item = Range<u64>>,
    ) -> MessageId {
        let id = self.add((to, channel), 0, contents, memory);
        let Message { tag, label, pieces, requests, .. } = &mut self.messages[id];
        let label = (label.as_ptr().expose_provenance(), size_of::<Label>());
        for &piece in [&label].into_iter().chain(&*pieces) {
            // SAFETY: the label stays as it is until the message ends, as does the caller's memory.
            requests.push(unsafe { start(&self.ranks, (to, *tag), piece, true) });
        }
        MessageId(id)
    }

    /// Starts to receive the next message from a rank. It is dropped unless it has these `contents`.
    ///
    /// # Safety
    /// MPI must be able to write the memory, which must suit `contents`, and nothing may use or free
    /// it until the message ends.
    pub unsafe fn receive(
        &mut self,
        from: (Rank, Channel),
        contents: Option<Contents>,
        memory: impl IntoIterator<Item = Range<u64>>,
    ) -> MessageId {
        let id = self.add(from, 1, contents, memory);
        self.messages[id].awaits_label = true;
        self.expected.push(id);
        MessageId(id)
    }

    /// `side` is 0 for a send and 1 for a receive.
    fn add(
        &mut self,
        (peer, channel): (Rank, Channel),
        side: usize,
        contents: Option<Contents>,
        memory: impl IntoIterator<Item = Range<u64>>,
    ) -> usize {
        let id = self.free.pop().unwrap_or_else(|| {
            self.messages.push(Message::default());
            self.messages.len() - 1
        });
        let (message, is_own) = (&mut self.messages[id], peer == self.rank);
        self.own[side] += u64::from(is_own);
        (message.peer, message.tag) = (peer, channel as c_int);
        message.turn = if is_own { self.own[side] } else { 0 };
        message.pieces.clear();
        *message.label = contents.map_or(FAILED, |Contents { len, kind }| {
            message.pieces.extend(memory.into_iter().flat_map(pieces));
            [VERSION, len as u64, kind, message.pieces.len() as u64]
        });
        id
    }

    /// Reads the labels that have come. Each message is then given its memory, or dropped.
    pub fn read_labels(&mut self) {
        // A label that comes during this pass belongs to the oldest receive from its sender.
        let mut silent = SmallVec::<[_; 32]>::new();
        self.expected.retain(|&id| {
            let message = &mut self.messages[id];
            let from @ (rank, tag) = (message.peer, message.tag);
            if silent.contains(&from) {
                return true;
            }
            let (peer, mut theirs) = (self.ranks.process_at_rank(rank), FAILED);
            if peer.immediate_probe_with_tag(tag).is_none() {
                silent.push(from);
                return true;
            }
            peer.receive_into_with_tag(bytemuck::cast_slice_mut::<_, u8>(&mut theirs), tag);
            if theirs == *message.label && theirs != FAILED {
                // SAFETY: the caller of `receive` vouched for the memory, and the label says that
                // the pieces fit it.
                let receive = |&piece: &_| unsafe { start(&self.ranks, from, piece, false) };
                message.requests.extend(message.pieces.iter().map(receive));
            } else {
                let count = if theirs[0] == VERSION { theirs[3] } else { 0 };
                (0..count).for_each(|_| drop(peer.receive_vec_with_tag::<u8>(tag)));
                message.refused = Some(theirs);
            }
            message.awaits_label = false;
            false
        });
    }

    /// Whether a message has ended. This never waits.
    pub fn has_ended(&mut self, id: &MessageId) -> bool {
        self.messages[id.0].has_ended()
    }

    /// Keeps the messages moving until `is_done`.
    pub fn poll_until(&mut self, mut is_done: impl FnMut(&mut Self) -> bool) {
        self.read_labels();
        while !is_done(self) {
            // With more ranks than cores, the rank that is waited for may need this core.
            thread::yield_now();
            self.read_labels();
        }
    }

    /// Waits for a message. `misfit` gives the error for one from that rank with other contents.
    pub fn wait(
        &mut self,
        id: MessageId,
        misfit: impl FnOnce(Rank, Contents) -> Error,
    ) -> Result<()> {
        let peer = self.messages[id.0].peer;
        Err(match self.end(id) {
            None => return Ok(()),
            Some(FAILED) => Error::invalid(format!("rank {peer} failed to send its array")),
            Some([VERSION, len, kind, _]) => misfit(peer, Contents { len: len as usize, kind }),
            Some(_) => Error::invalid(format!("rank {peer} runs another version of rocarray")),
        })
    }

    /// Waits for a message whose outcome does not matter.
    pub fn dismiss(&mut self, id: MessageId) {
        self.end(id);
    }

    /// Waits for a message, and gives its label if it was dropped.
    fn end(&mut self, id: MessageId) -> Option<Label> {
        self.poll_until(|post| post.has_ended(&id));
        self.free.push(id.0);
        self.messages[id.0].refused.take()
    }

    /// Fails if the message is between this rank and itself, and its other half has not been started.
    pub fn check_wait(&self, id: &MessageId) -> Result<()> {
        self.check_turn(self.messages[id.0].turn, self.own)
    }

    /// As [`check_wait`](Self::check_wait), for a send and a receive that are about to start.
    pub fn check_transfer(&self, peers: [Option<Rank>; 2]) -> Result<()> {
        let are_own = peers.map(|peer| peer == Some(self.rank));
        let own = [0, 1].map(|side| self.own[side] + u64::from(are_own[side]));
        (0..2).filter(|&side| are_own[side]).try_for_each(|side| self.check_turn(own[side], own))
    }

    fn check_turn(&self, turn: u64, [sends, receives]: [u64; 2]) -> Result<()> {
        if turn <= sends.min(receives) {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "rank {} would wait for itself for ever; `exchange` can both send to it and receive",
            self.rank
        )))
    }

    /// Waits a while for the messages, and frees the communicator. If this returns false, MPI may
    /// still use the messages' memory.
    ///
    /// # Safety
    /// Nothing may use `self` afterwards.
    pub unsafe fn close(&mut self) -> bool {
        // To free a communicator after MPI has ended would abort the process.
        if is_finalized() {
            return true;
        }
        let (start, mut is_idle) = (Instant::now(), false);
        self.poll_until(|post| {
            is_idle = post.messages.iter_mut().all(Message::has_ended);
            is_idle || start.elapsed() > PATIENCE
        });
        if is_idle {
            self.drop_strays();
            // SAFETY: the field is not used again.
            unsafe { ManuallyDrop::drop(&mut self.ranks) }
        } else {
            mem::forget(mem::take(&mut self.messages));
        }
        is_idle
    }

    /// MPICH ends the job if a communicator is freed with messages that were never received.
    fn drop_strays(&self) {
        let mut sender = None;
        while let Some((message, status)) = self.ranks.any_process().immediate_matched_probe() {
            (message, status).matched_receive_vec::<u8>();
            sender = Some(status.source_rank());
        }
        if let Some(sender) = sender {
            warn(format_args!(
                "rank {} never received a message that rank {sender} sent",
                self.rank
            ));
        }
    }
}

impl Message {
    fn has_ended(&mut self) -> bool {
        while let Some(request) = self.requests.last_mut() {
            let mut has_ended = 0;
            // SAFETY: the request is live, since it is removed as soon as a test finds it ended.
            unsafe { ffi::MPI_Test(request, &mut has_ended, ffi::RSMPI_STATUS_IGNORE) };
            if has_ended == 0 {
                return false;
            }
            self.requests.pop();
        }
        !self.awaits_label
    }
}

/// Starts to send or receive one piece. The `mpi` crate's requests borrow their memory, and so
/// cannot be kept beside it.
///
/// # Safety
/// The piece must be free for that use until the request ends.
unsafe fn start(
    ranks: &SimpleCommunicator,
    (peer, tag): (Rank, c_int),
    (address, bytes): (usize, usize),
    sends: bool,
) -> ffi::MPI_Request {
    let (first, count) = (ptr::with_exposed_provenance_mut::<c_void>(address), bytes as c_int);
    let (byte, ranks) = (u8::equivalent_datatype().as_raw(), ranks.as_raw());
    // SAFETY: the caller vouches for the memory, and the handles are live.
    unsafe {
        let mut request = ffi::RSMPI_REQUEST_NULL;
        match sends {
            true => ffi::MPI_Isend(first, count, byte, peer, tag, ranks, &mut request),
            false => ffi::MPI_Irecv(first, count, byte, peer, tag, ranks, &mut request),
        };
        request
    }
}
