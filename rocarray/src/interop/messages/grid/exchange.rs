//! A halo exchange that is under way, and the parts of its arrays that it leaves free.

use std::fmt;
use std::ops::Range;
use std::panic::Location;

use super::exchanger::Exchanger;
use super::fields::{Field, Fields};
use super::topology::Axis;
use crate::array::Layout;
use crate::array::slice::Selection;
use crate::runtime::{Reporting, on_behalf_of, profile, warn};
use crate::{Error, Result, SliceItem};

/// A halo exchange that is under way. It holds its arrays until it [finishes](Self::finish), and
/// lends out the cells that are not in flight.
///
/// Compute the edges, start their exchange, and compute the interior while they travel:
///
/// ```
/// use rocarray::interop::{RankGrid, mpi};
/// use rocarray::prelude::*;
///
/// let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).expect("once");
/// let mut grid = RankGrid::builder([40, 30]).periodic([true; 2]).build(&universe.world())?;
/// let (mut x, interior) = (RocArray::<f32>::zeros(grid.shape())?, grid.interior());
///
/// for edge in grid.edges() {
///     x.slice_mut(edge)?.assign(1.0)?;
/// }
/// let mut exchange = grid.start_exchange(&mut x)?;
/// exchange.slice_mut(interior)?.assign(1.0)?;
/// exchange.finish()?;
/// assert_eq!(x.min()?, 1.0);
/// # Ok::<(), rocarray::Error>(())
/// ```
///
/// Nothing else can use the arrays meanwhile:
///
/// ```compile_fail,E0499
/// # use rocarray::{RocArray, interop::RankGrid};
/// fn step(grid: &mut RankGrid<2>, mut x: RocArray<f32>) -> rocarray::Result<()> {
///     let exchange = grid.start_exchange(&mut x)?;
///     x.assign(0.0)?;
///     exchange.finish()
/// }
/// ```
///
/// Dropping an exchange finishes it, and prints any error. If it is forgotten, its arrays keep their
/// old halos, and its messages pass in the grid's next call.
#[must_use = "`finish` says whether the halos arrived"]
pub struct HaloExchange<'g, F: Fields> {
    exchanger: &'g mut Exchanger,
    fields: F,
    started_at: &'static Location<'static>,
    is_finished: bool,
}

impl<'g, F: Fields> HaloExchange<'g, F> {
    #[track_caller]
    pub(super) fn start(exchanger: &'g mut Exchanger, fields: F) -> Result<Self> {
        let started_at = Location::caller();
        on_behalf_of(started_at, || exchanger.start(&|visit| fields.__each(visit)))?;
        Ok(Self { exchanger, fields, started_at, is_finished: false })
    }

    /// A view of the same part of each array. It may hold anything but the halos that are arriving,
    /// so all of [`RankGrid::owned`](super::RankGrid::owned).
    pub fn slice(&self, items: impl AsRef<[SliceItem]>) -> Result<F::Views<'_>> {
        let items = items.as_ref();
        self.check("read", items, |axis, stagger| axis.received(0, stagger))?;
        Ok(self.fields.__slice(items))
    }

    /// A mutable view of the same part of each array. It may hold any cells that are neither sent
    /// nor received, so all of [`RankGrid::interior`](super::RankGrid::interior).
    pub fn slice_mut(&mut self, items: impl AsRef<[SliceItem]>) -> Result<F::ViewsMut<'_>> {
        let items = items.as_ref();
        self.check("write", items, Axis::idle)?;
        Ok(self.fields.__slice_mut(items))
    }

    /// Waits for the neighbours, and queues the work that fills the halos. It does not wait for the
    /// work that was queued since the start.
    ///
    /// # Errors
    /// As for [`RankGrid::exchange_halos`](super::RankGrid::exchange_halos).
    #[track_caller]
    pub fn finish(mut self) -> Result<()> {
        let _call = profile::call();
        self.end(Reporting::All)
    }

    fn end(&mut self, reporting: Reporting) -> Result<()> {
        self.is_finished = true;
        let Self { exchanger, fields, .. } = self;
        // SAFETY: `fields` holds its arrays exclusively, and has done so since the start.
        let finish = || unsafe { exchanger.finish(&|visit| fields.__each(visit), reporting) };
        on_behalf_of(self.started_at, finish)
    }

    /// Fails unless `items` select only entries that are `free` along each axis of the grid.
    fn check(
        &self,
        act: &str,
        items: &[SliceItem],
        free: fn(&Axis, isize) -> Range<usize>,
    ) -> Result<()> {
        let topology = &self.exchanger.topology;
        self.fields.__each(&mut |Field { view, .. }| {
            if Layout::of(view).slice(items)?.len() == 0 {
                return Ok(());
            }
            let stagger = topology.stagger(view.shape)?;
            for (number, axis) in topology.axes.iter().enumerate() {
                let (free, len) = (free(axis, stagger[number]), view.shape[number]);
                let ends = match items.get(number).and_then(|item| item.select(len).ok()) {
                    None => [0, len - 1],
                    Some(Selection::One(index)) => [index; 2],
                    Some(Selection::Run { first, len, step }) => {
                        [first, first.wrapping_add_signed(step * (len as isize - 1))]
                    }
                };
                if let Some(index) = ends.into_iter().find(|index| !free.contains(index)) {
                    return Err(Error::invalid(format!(
                        "cannot {act} index {index} along axis {number} of an array of shape {:?} \
                         while its halos are in flight: only {free:?} is free",
                        view.shape
                    )));
                }
            }
            Ok(())
        })
    }
}

impl<F: Fields> Drop for HaloExchange<'_, F> {
    fn drop(&mut self) {
        // A fault is only previewed, so that the next read or wait still returns it.
        if !self.is_finished
            && let Err(error) = self.end(Reporting::Preview)
        {
            warn(format_args!(
                "the halo exchange at {} was dropped, and failed:\n{error}",
                self.started_at
            ));
        }
    }
}

impl<F: Fields> fmt::Debug for HaloExchange<'_, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "HaloExchange(started at {})", self.started_at)
    }
}
