//! Arrays between the ranks of an MPI job.

mod aware;
mod collective;
mod pairs;
mod window;

use std::fmt;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use mpi::Rank;
use mpi::environment::is_finalized;
use mpi::topology::SimpleCommunicator;
use mpi::traits::Communicator;

use super::number::Number;
use crate::array::{decode, encode};
use crate::ir::placement::Conversion;
use crate::runtime::{Operation, capture};
use crate::{
    ArrayView, ArrayViewMut, AsArray, AsArrayMut, Device, Element, Error, Result, RocArray,
};
pub use collective::Reduction;
use window::{Span, Windows};

/// Sends, receives and reduces arrays and views between the ranks of an MPI communicator.
///
/// MPI gets a GPU's memory directly if it says that it can use it, and else a pinned copy. Each
/// call waits for the work on its arrays, and returns when they may be used again. Messages from one
/// rank to another arrive in order, and are apart from those of any other communicator.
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
    ranks: ManuallyDrop<SimpleCommunicator>,
    rank: Rank,
    size: Rank,
    windows: Windows,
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
            ranks: ManuallyDrop::new(ranks),
            windows,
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
        self.pass(Some((to, array)), None)
    }

    /// Overwrites the elements with the next message from a rank, which must have as many.
    #[track_caller]
    pub fn receive<T: Element>(
        &mut self,
        array: &mut impl AsArrayMut<T>,
        from: Rank,
    ) -> Result<()> {
        self.pass(None, Some((from, array)))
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
        self.pass(to.map(|to| (to, outgoing as _)), from.map(|from| (from, incoming as _)))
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
        let _whole = Operation::begin();
        let packed = if root == self.rank { pack(array) } else { room(array) };
        // SAFETY: the span is that of `array`, borrowed exclusively, or of a new array.
        unsafe { self.spread(span(array, &packed), root) }?;
        if root == self.rank { Ok(()) } else { unpack(packed, array) }
    }

    #[track_caller]
    fn pass<T: Element>(
        &mut self,
        outgoing: Option<(Rank, &dyn AsArray<T>)>,
        incoming: Option<(Rank, &mut dyn AsArrayMut<T>)>,
    ) -> Result<()> {
        let _whole = Operation::begin();
        let packed = outgoing.map_or(Ok(None), |(_, array)| pack(array));
        let landing = incoming.as_ref().map_or(Ok(None), |(_, array)| room(&**array));
        let source = outgoing.map(|(to, array)| (to, span(array, &packed)));
        let target = incoming.as_ref().map(|(from, array)| (*from, span(&**array, &landing)));
        // SAFETY: the target's span is that of an array borrowed exclusively, or of a new one.
        let (sent, received) = unsafe { self.transfer(source, target) }?;
        let unpacked = match (received, incoming) {
            (Ok(()), Some((_, array))) => unpack(landing, array),
            (other, _) => other,
        };
        sent.and(unpacked)
    }

    /// Fails where MPI would end the job.
    fn check(&self, ranks: impl IntoIterator<Item = Rank>) -> Result<()> {
        check_running().and(capture::need_results("use MPI"))?;
        match ranks.into_iter().find(|rank| !(0..self.size).contains(rank)) {
            Some(rank) => Err(Error::invalid(format!("rank {rank} is not in 0..{}", self.size))),
            None => Ok(()),
        }
    }
}

/// A contiguous array in place of a view that is not, or that needs a [`conversion`]. In that case its
/// bytes are no values of `T`, and only MPI reads them.
type Packed<T> = Result<Option<RocArray<T>>>;

fn pack<T: Element>(array: &dyn AsArray<T>) -> Packed<T> {
    let Some(conversion) = conversion(array)? else {
        return (!array.raw().is_contiguous()).then(|| ArrayView::of(array).to_owned()).transpose();
    };
    let copy = ArrayView::of(array).to_owned()?;
    // SAFETY: the copy is on the CPU, where it is complete, and it is ours alone.
    unsafe { encode(&conversion, copy.start(), copy.start().cast(), copy.len()) };
    Ok(Some(copy))
}

/// Messages have a GPU's layout, which is the same in every program and valid whatever arrives.
fn conversion<T: Element>(array: &dyn AsArray<T>) -> Result<Option<Arc<Conversion>>> {
    if !T::__IS_CONVERTED || !array.raw().buffer.device().is_cpu() {
        return Ok(None);
    }
    capture::need_results("use MPI")?;
    Ok(Conversion::for_gpu::<T>()?.filter(|conversion| !conversion.is_verbatim))
}

fn room<T: Element>(array: &dyn AsArray<T>) -> Packed<T> {
    let view = array.raw();
    (conversion(array)?.is_some() || !view.is_contiguous())
        .then(|| RocArray::zeros_on(view.buffer.device(), view.shape))
        .transpose()
}

fn span<'a, T: Element>(array: &'a dyn AsArray<T>, packed: &'a Packed<T>) -> Result<Span<'a>> {
    let packed = packed.as_ref().map_err(Error::clone)?;
    Ok(Span::of(packed.as_ref().map_or(array, |packed| packed)))
}

#[track_caller]
fn unpack<T: Element>(packed: Packed<T>, array: &mut dyn AsArrayMut<T>) -> Result<()> {
    let Some(packed) = packed? else { return Ok(()) };
    if let Some(conversion) = conversion(&packed)? {
        // SAFETY: the array is on the CPU and ours alone, and a message has filled it.
        unsafe { decode(&conversion, packed.start(), packed.len()) };
    }
    ArrayViewMut::of(array).assign(&packed)
}

impl Drop for ArrayCommunicator {
    fn drop(&mut self) {
        // To free a communicator after MPI has ended would abort the process.
        if !is_finalized() {
            // SAFETY: the field is not used again.
            unsafe { ManuallyDrop::drop(&mut self.ranks) }
        }
    }
}

impl fmt::Debug for ArrayCommunicator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ArrayCommunicator(rank {} of {})", self.rank, self.size)
    }
}
