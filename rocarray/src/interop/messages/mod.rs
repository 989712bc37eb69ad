//! Arrays between the ranks of an MPI job.

mod aware;
mod blocks;
mod collective;
mod grid;
mod packing;
mod pairs;
mod post;
mod requests;
mod window;

use std::{fmt, mem};

use mpi::Rank;
use mpi::environment::is_finalized;
use mpi::traits::Communicator;

use super::number::Number;
use crate::runtime::{Operation, capture, profile, warn};
use crate::{ArrayView, AsArray, AsArrayMut, Device, Element, Error, Result};
pub use collective::Reduction;
pub use grid::{Cells, Fields, HaloExchange, RankGrid, RankGridBuilder};
use packing::{pack, room, span, unpack};
use post::{Channel, Post};
pub use requests::Request;
use requests::Started;
use window::{Span, Windows};

/// Sends, receives and reduces arrays and views between the ranks of an MPI communicator.
///
/// MPI gets a GPU's memory directly if it says that it can use it, and else a pinned copy. Each
/// call waits for the work on its arrays, and returns when they may be used again, except for those
/// that give a [`Request`]. Messages from one rank to another arrive in order, and are apart from
/// those of any other communicator. [`RankGrid`] exchanges halos.
///
/// Start MPI with `Threading::Funneled` or higher, since rocarray and the GPU drivers run threads
/// of their own. None of those calls MPI.
///
/// A length or a type that does not match, or a kernel's fault on another rank, is an error. The
/// message is then dropped, the receiving array is as it was, and the ranks stay in step.
///
/// ```
/// use rocarray::interop::{ArrayCommunicator, Reduction, mpi};
/// use rocarray::prelude::*;
///
/// let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).expect("once");
/// let mut ranks = ArrayCommunicator::new(&universe.world())?;
/// let (me, size) = (ranks.rank(), ranks.size());
///
/// // Pass an array round the ring.
/// let (own, mut x) = (RocArray::from(&[me; 3]), RocArray::zeros(3)?);
/// ranks.exchange(&own, Some((me + 1) % size), &mut x, Some((me + size - 1) % size))?;
/// ranks.all_reduce(&mut x, Reduction::Max)?;
/// assert_eq!(x.to_vec()?, [size - 1; 3]);
///
/// // Take the last rank's array to the first, and from there to all.
/// if me == size - 1 && size > 1 {
///     ranks.send(&own, 0)?;
/// } else if me == 0 && size > 1 {
///     ranks.receive(&mut x, size - 1)?;
/// }
/// ranks.broadcast(&mut x, 0)?;
/// # Ok::<(), rocarray::Error>(())
/// ```
pub struct ArrayCommunicator {
    post: Post,
    rank: Rank,
    size: Rank,
    windows: Windows,
    started: Vec<Started>,
}

fn check_running() -> Result<()> {
    if is_finalized() {
        return Err(Error::invalid("MPI has been finalized; keep its `Universe` alive for longer"));
    }
    Ok(())
}

impl ArrayCommunicator {
    /// Duplicates a communicator. All of its ranks must call this.
    ///
    /// # Errors
    /// If MPI has ended, or this is an inter-communicator.
    pub fn new(communicator: &impl Communicator) -> Result<Self> {
        check_running()?;
        if communicator.test_inter() {
            return Err(Error::invalid("an inter-communicator cannot pass arrays; merge it first"));
        }
        let (ranks, windows) = (communicator.duplicate(), Windows::new(aware::reachable()));
        Ok(Self {
            rank: ranks.rank(),
            size: ranks.size(),
            post: Post::new(ranks),
            windows,
            started: Vec::new(),
        })
    }

    /// This process's rank.
    pub fn rank(&self) -> Rank {
        self.rank
    }

    /// The number of ranks.
    pub fn size(&self) -> Rank {
        self.size
    }

    /// Whether MPI gets the memory of this device itself, and not a pinned copy. On AMD,
    /// [`all_reduce`](Self::all_reduce) uses a pinned copy regardless.
    pub fn is_direct(&self, device: &Device) -> bool {
        self.windows.reachable.contains(&device.backend())
    }

    /// Sends the elements, in row-major order. This may wait until the other rank receives them.
    #[track_caller]
    pub fn send<T: Element>(&mut self, array: &impl AsArray<T>, to: Rank) -> Result<()> {
        let _call = profile::call();
        self.pass(Channel::Program, Some((to, array)), None)
    }

    /// Overwrites the elements with the next message from a rank, which must have as many.
    #[track_caller]
    pub fn receive<T: Element>(
        &mut self,
        array: &mut impl AsArrayMut<T>,
        from: Rank,
    ) -> Result<()> {
        let _call = profile::call();
        self.pass(Channel::Program, None, Some((from, array)))
    }

    /// Sends one array while it receives another, so a ring or a chain of ranks cannot deadlock.
    /// `None` leaves that half out, as at the edge of a domain.
    #[track_caller]
    pub fn exchange<T: Element>(
        &mut self,
        outgoing: &impl AsArray<T>,
        to: Option<Rank>,
        incoming: &mut impl AsArrayMut<T>,
        from: Option<Rank>,
    ) -> Result<()> {
        let _call = profile::call();
        self.pass(
            Channel::Program,
            to.map(|to| (to, outgoing as _)),
            from.map(|from| (from, incoming as _)),
        )
    }

    /// Replaces each element with its reduction over all ranks. All must call this.
    ///
    /// # Errors
    /// On every rank, if any has a fault or their lengths, types or reductions differ. MPI reduces
    /// no `f16`, `bf16` or struct, orders no complex numbers, and adds no `bool`s.
    #[track_caller]
    pub fn all_reduce<T: Element>(
        &mut self,
        array: &mut impl AsArrayMut<T>,
        reduction: Reduction,
    ) -> Result<()> {
        let _call = profile::call();
        let _whole = Operation::begin();
        let (share, result) = (ArrayView::of(array).to_owned(), room(array));
        let spans = share.as_ref().map_err(Error::clone).and_then(|share| {
            Ok((Span::of(share), span(array, &result)?, Number::of::<T>("`all_reduce`")?))
        });
        // SAFETY: the result's span is that of `array`, borrowed exclusively, or of a new array.
        unsafe { self.reduce(spans, reduction) }?;
        unpack(result, array)?;
        share.map(|share| array.raw().buffer.inherit_marks(&share.buffer))
    }

    /// Overwrites the elements with those of rank `root`. All ranks must call this.
    ///
    /// # Errors
    /// On every rank, if any has a fault or their lengths, types or roots differ.
    #[track_caller]
    pub fn broadcast<T: Element>(
        &mut self,
        array: &mut impl AsArrayMut<T>,
        root: Rank,
    ) -> Result<()> {
        let _call = profile::call();
        let _whole = Operation::begin();
        let packed = if root == self.rank { pack(array) } else { room(array) };
        // SAFETY: the span is that of `array`, borrowed exclusively, or of a new array.
        unsafe { self.spread(span(array, &packed), root) }?;
        if root == self.rank { Ok(()) } else { unpack(packed, array) }
    }

    /// Fails where MPI would end the job, and in a capture. Nothing has then been sent.
    fn check(&self, ranks: impl IntoIterator<Item = Rank>) -> Result<()> {
        check_running()?;
        // An error of the work that `fuse` holds must come later, where the other ranks hear of it.
        if capture::is_active() {
            capture::need_results("use MPI")?;
        }
        match ranks.into_iter().find(|rank| !(0..self.size).contains(rank)) {
            Some(rank) => Err(Error::invalid(format!("rank {rank} is not in 0..{}", self.size))),
            None => Ok(()),
        }
    }
}

impl Drop for ArrayCommunicator {
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        if !unsafe { self.post.close() } {
            mem::forget(mem::take(&mut self.started));
            warn(format_args!(
                "rank {} gave up on a message that no other rank matched",
                self.rank
            ));
        }
    }
}

impl fmt::Debug for ArrayCommunicator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ArrayCommunicator(rank {} of {})", self.rank, self.size)
    }
}
