//! Gathers and scatters: each rank holds one block of an array, and the root holds the whole.

use mpi::Rank;
use mpi::traits::CommunicatorCollectives;
use smallvec::{SmallVec, smallvec};

use super::ArrayCommunicator;
use super::collective::Terms;
use super::post::Channel;
use super::window::{hash_lengths, kind_of};
use crate::array::Layout;
use crate::launch::arrays::RawView;
use crate::runtime::{Operation, Reporting, profile};
use crate::{
    ArrayView, ArrayViewMut, AsArray, AsArrayMut, Element, Error, Result, RocArray, SliceItem,
};

/// The slice of the whole array that one rank holds.
pub(super) type Block = SmallVec<[SliceItem; 3]>;

/// The layout of a part that has at least one axis.
fn with_rows(part: RawView<'_>) -> Layout {
    match part.shape {
        [] => Layout::new(part.offset, &[1], &[1]),
        _ => Layout::of(part),
    }
}

impl ArrayCommunicator {
    /// Joins the ranks' arrays along their first axis, in the order of the ranks. Rank `root` gets
    /// the result, on its part's device, and the others get `None`. All ranks must call this.
    ///
    /// The parts may differ in the length of that axis. One without axes counts as one element.
    ///
    /// ```
    /// use rocarray::interop::{ArrayCommunicator, mpi};
    /// use rocarray::prelude::*;
    ///
    /// let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).expect("once");
    /// let mut ranks = ArrayCommunicator::new(&universe.world())?;
    /// let mut part = RocArray::from(&[ranks.rank(); 2]);
    /// let mut whole = ranks.gather(&part, 0)?;
    /// if let Some(whole) = &mut whole {
    ///     whole.update(|whole| whole + 10)?;
    /// }
    /// ranks.scatter(whole.as_ref(), &mut part, 0)?;
    /// assert_eq!(part.to_vec()?, [ranks.rank() + 10; 2]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// On every rank, if any has a fault, or their types, roots or other axes differ.
    #[track_caller]
    pub fn gather<T: Element>(
        &mut self,
        part: &impl AsArray<T>,
        root: Rank,
    ) -> Result<Option<RocArray<T>>> {
        let _call = profile::call();
        let part = ArrayView::<T>::new(part.raw().buffer, with_rows(part.raw()));
        let (shape, block) = self.stack::<T>("gather", part.shape(), root)?;
        self.collect(&part, root, &shape, &block)
    }

    /// The reverse of [`gather`](Self::gather), which has an example. Each rank gets as many rows of
    /// the root's `whole` as its `part` has. The other ranks' `whole` is ignored, and may be `None`.
    ///
    /// # Errors
    /// On every rank, if `whole` has a fault, or the parts do not add up to it.
    #[track_caller]
    pub fn scatter<T: Element>(
        &mut self,
        whole: Option<&impl AsArray<T>>,
        part: &mut impl AsArrayMut<T>,
        root: Rank,
    ) -> Result<()> {
        let _call = profile::call();
        let mut part = ArrayViewMut::<T>::new(part.raw().buffer, with_rows(part.raw()));
        let (shape, block) = self.stack::<T>("scatter", part.shape(), root)?;
        self.distribute(whole.map(ArrayView::of), &mut part, root, &shape, &block)
    }

    /// The shape of all ranks' parts when they are joined, and where each one lies.
    fn stack<T: Element>(
        &mut self,
        name: &str,
        own: &[usize],
        root: Rank,
    ) -> Result<(Vec<usize>, impl Fn(Rank) -> Block + use<T>)> {
        self.agree_on_parts::<T, _>(
            name,
            root,
            Ok((hash_lengths(0, own[1..].iter().copied()), ())),
        )?;
        let mut starts = vec![0; self.size as usize + 1];
        self.post.ranks.all_gather_into(&own[0], &mut starts[1..]);
        for rank in 1..starts.len() {
            starts[rank] = usize::saturating_add(starts[rank], starts[rank - 1]);
        }
        let shape = [&[starts[self.size as usize]], &own[1..]].concat();
        let rows = move |rank: usize| SliceItem::from(starts[rank]..starts[rank + 1]);
        Ok((shape, move |rank: Rank| smallvec![rows(rank as usize)]))
    }

    /// Begins a gather or a scatter. `ready` holds a hash of what the parts' shapes must share.
    pub(super) fn agree_on_parts<T: Element, R>(
        &mut self,
        name: &str,
        root: Rank,
        ready: Result<(u64, R)>,
    ) -> Result<R> {
        self.check([])?;
        let terms = |shape| Terms { argument: root as u64, len: 0, kind: kind_of::<T>(), shape };
        let ready = self.check([root]).and(ready).map(|(shape, ready)| (terms(shape), ready));
        self.agree(name, ready)
    }

    /// Gives the root an array of `shape`, with each rank's part in its block.
    #[track_caller]
    pub(super) fn collect<T: Element>(
        &mut self,
        part: &ArrayView<'_, T>,
        root: Rank,
        shape: &[usize],
        block: &dyn Fn(Rank) -> Block,
    ) -> Result<Option<RocArray<T>>> {
        let _whole = Operation::begin();
        let whole = part.buffer.wait_for_host(false, Reporting::All).and_then(|()| {
            (root == self.rank).then(|| RocArray::zeros_on(part.device(), shape)).transpose()
        });
        let Some(mut whole) = self.share_outcome("gather", whole)? else {
            let sent = self.pass::<T>(Channel::Library, Some((root, part)), None);
            return self.share_outcome("gather", sent).map(|()| None);
        };
        let mut outcome = Ok(());
        for rank in 0..self.size {
            let mut target = whole.slice_mut(block(rank))?;
            outcome = outcome.and(match rank == root {
                true => target.assign(part),
                false => self.pass::<T>(Channel::Library, None, Some((rank, &mut target))),
            });
        }
        self.share_outcome("gather", outcome).map(|()| Some(whole))
    }

    /// Overwrites each rank's part with its block of the root's array, which must have `shape`.
    #[track_caller]
    pub(super) fn distribute<T: Element>(
        &mut self,
        whole: Option<ArrayView<'_, T>>,
        part: &mut ArrayViewMut<'_, T>,
        root: Rank,
        shape: &[usize],
        block: &dyn Fn(Rank) -> Block,
    ) -> Result<()> {
        let _whole = Operation::begin();
        let whole = (root == self.rank).then(|| match whole {
            None => Err(Error::invalid("`scatter` needs the whole array on its root")),
            Some(whole) if whole.shape() != shape => Err(Error::shape(format!(
                "`scatter`: the whole array has shape {:?}, but the ranks' parts make {shape:?}",
                whole.shape()
            ))),
            // A fault is returned only once, so it must stop all the sends and not only the first.
            Some(whole) => whole.buffer.wait_for_host(false, Reporting::All).map(|()| whole),
        });
        let Some(whole) = self.share_outcome("scatter", whole.transpose())? else {
            let received = self.pass::<T>(Channel::Library, None, Some((root, part)));
            return self.share_outcome("scatter", received);
        };
        let mut outcome = Ok(());
        for rank in 0..self.size {
            let source = whole.slice(block(rank))?;
            outcome = outcome.and(match rank == root {
                true => source.to_device(part.device()).and_then(|own| part.assign(&own)),
                false => self.pass::<T>(Channel::Library, Some((rank, &source)), None),
            });
        }
        self.share_outcome("scatter", outcome)
    }
}
