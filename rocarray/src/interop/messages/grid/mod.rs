//! A global grid of cells, divided among a Cartesian grid of ranks.

mod builder;
mod cells;
mod exchange;
mod exchanger;
mod faces;
mod fields;
mod topology;

use std::cmp::Ordering;
use std::{array, fmt};

use mpi::Rank;

use super::ArrayCommunicator;
use super::blocks::Block;
use crate::runtime::profile;
use crate::{ArrayView, ArrayViewMut, AsArray, AsArrayMut, Element, Result, RocArray, SliceItem};
pub use builder::RankGridBuilder;
pub use cells::Cells;
pub use exchange::HaloExchange;
use exchanger::Exchanger;
pub use fields::Fields;
use topology::{Axis, Stagger, Topology};

/// Divides a global grid of 1 to 3 dimensions among the ranks of an MPI job, and exchanges halos.
///
/// Each rank's arrays have its own cells, with a halo at both ends of each axis: see
/// [`shape`](Self::shape). An exchange fills the halos with the neighbours' cells, edges and corners
/// included. A halo beyond the end of an axis that is not periodic is the program's, for boundary
/// values.
///
/// - A staggered array has one entry more or less along some axes. Its entry `i` belongs to the
///   rank that owns cell `i`, and the last rank of an axis that is not periodic has the odd one.
/// - An array may have further axes after the grid's, which are not divided. It has up to 4 in all.
///
/// All ranks make the same calls on the grid, in the same order.
///
/// ```
/// use rocarray::interop::{RankGrid, mpi};
/// use rocarray::prelude::*;
///
/// let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).expect("once");
/// let mut grid = RankGrid::builder([100, 75]).periodic([false, true]).build(&universe.world())?;
/// let [rows, columns] = grid.shape();
/// let mut pressure = RocArray::<f64>::zeros([rows, columns])?;
/// let mut flux = RocArray::<f32>::zeros([rows + 1, columns])?;
///
/// pressure.slice_mut(grid.owned())?.assign(1.0)?;
/// grid.exchange_halos((&mut pressure, &mut flux))?;
/// assert_eq!(pressure.get([1, 0])?, 1.0);
///
/// let whole = grid.gather(&flux, 0)?;
/// if let Some(whole) = &whole {
///     assert_eq!(whole.shape(), [101, 75]);
/// }
/// grid.scatter(whole.as_ref(), &mut flux, 0)?;
/// # Ok::<(), rocarray::Error>(())
/// ```
pub struct RankGrid<const N: usize> {
    exchanger: Exchanger,
}

impl<const N: usize> RankGrid<N> {
    fn axes(&self) -> [Axis; N] {
        array::from_fn(|axis| self.exchanger.topology.axes[axis])
    }

    /// This process's rank, as in the communicator that the grid was built on.
    pub fn rank(&self) -> Rank {
        self.exchanger.ranks.rank()
    }

    /// The number of ranks along each axis.
    pub fn ranks(&self) -> [usize; N] {
        self.axes().map(|axis| axis.ranks)
    }

    /// This rank's place among the ranks. Those are numbered in row-major order.
    pub fn coordinates(&self) -> [usize; N] {
        self.axes().map(|axis| axis.place)
    }

    /// The rank that is so many places away, or `None` beyond the end of an axis that is not periodic.
    pub fn neighbour(&self, offset: [isize; N]) -> Option<Rank> {
        self.exchanger.topology.neighbour(&offset)
    }

    /// The number of cells in the global grid along each axis.
    pub fn global_shape(&self) -> [usize; N] {
        self.axes().map(|axis| axis.cells)
    }

    /// Where this rank's cells lie in the global grid. If an axis does not divide evenly, its first
    /// ranks have one cell more.
    pub fn global_cells(&self) -> Cells<N> {
        Cells::from_fn(|axis| self.axes()[axis].global())
    }

    /// The shape of this rank's arrays: its cells and both halos.
    pub fn shape(&self) -> [usize; N] {
        self.axes().map(|axis| axis.len())
    }

    /// Where this rank's cells lie in its arrays.
    pub fn owned(&self) -> Cells<N> {
        Cells::from_fn(|axis| self.axes()[axis].owned(0))
    }

    /// The owned cells that can be written during an [exchange](HaloExchange), in any array, and
    /// whose stencils need no halo. They leave out a halo's width at each end, and one more cell at
    /// the start, which a staggered array sends too. They may be none.
    pub fn interior(&self) -> Cells<N> {
        Cells::from_fn(|axis| self.axes()[axis].interior())
    }

    /// The owned cells outside the [`interior`](Self::interior), as up to two boxes for each axis.
    /// None is empty, and no two overlap.
    pub fn edges(&self) -> impl Iterator<Item = Cells<N>> + use<N> {
        let axes = self.axes();
        let edge = move |across: usize, is_first: bool| {
            Cells::<N>::from_fn(|n| {
                let (owned, interior) = (axes[n].owned(0), axes[n].interior());
                match n.cmp(&across) {
                    Ordering::Less => interior,
                    Ordering::Equal if is_first => owned.start..interior.start,
                    Ordering::Equal => interior.end..owned.end,
                    Ordering::Greater => owned,
                }
            })
        };
        let edges = (0..N).flat_map(move |axis| [edge(axis, true), edge(axis, false)]);
        edges.filter(|edge| !edge.shape().contains(&0))
    }

    /// The grid's ranks, for reductions and other messages.
    pub fn communicator(&mut self) -> &mut ArrayCommunicator {
        self.exchanger.settle();
        &mut self.exchanger.ranks
    }

    /// Fills the halos of some arrays of one device. The grid keeps the memory for their faces, so
    /// the next exchange of such arrays takes none from the device or the host's pinned memory.
    ///
    /// # Errors
    /// If an array does not fit the grid or has a fault, which is an error on the neighbours too, or
    /// if a neighbour gives other arrays. No halo has then changed, and the ranks stay in step.
    #[track_caller]
    pub fn exchange_halos(&mut self, fields: impl Fields) -> Result<()> {
        let _call = profile::call();
        self.start_exchange(fields)?.finish()
    }

    /// Starts [`exchange_halos`](Self::exchange_halos), and waits for neither a GPU nor the
    /// neighbours. [`HaloExchange`] has an example.
    ///
    /// The messages may not leave before `finish`. So a blocking MPI call must come before `finish`
    /// on all ranks, or after it on all.
    #[track_caller]
    pub fn start_exchange<F: Fields>(&mut self, fields: F) -> Result<HaloExchange<'_, F>> {
        let _call = profile::call();
        HaloExchange::start(&mut self.exchanger, fields)
    }

    /// Gives rank `root` the global array, without halos, on the device of its own array. The other
    /// ranks get `None`.
    ///
    /// # Errors
    /// On every rank, if any has a fault or an array that does not fit.
    #[track_caller]
    pub fn gather<T: Element>(
        &mut self,
        array: &impl AsArray<T>,
        root: Rank,
    ) -> Result<Option<RocArray<T>>> {
        let _call = profile::call();
        let array = ArrayView::of(array);
        let Division { stagger, shape, owned } = self.divide::<T>("gather", array.shape(), root)?;
        let Exchanger { ranks, topology, .. } = &mut self.exchanger;
        ranks.collect(&array.slice(owned)?, root, &shape, &|rank| block(topology, &stagger, rank))
    }

    /// The reverse of [`gather`](Self::gather), followed by an exchange of the array's halos. The
    /// root's `whole` may be on any device. The other ranks' is ignored, and may be `None`.
    ///
    /// # Errors
    /// On every rank, if `whole` has a fault or another shape, or an array does not fit.
    #[track_caller]
    pub fn scatter<T: Element>(
        &mut self,
        whole: Option<&impl AsArray<T>>,
        array: &mut impl AsArrayMut<T>,
        root: Rank,
    ) -> Result<()> {
        let _call = profile::call();
        let (whole, mut array) = (whole.map(ArrayView::of), ArrayViewMut::of(array));
        let Division { stagger, shape, owned } =
            self.divide::<T>("scatter", array.shape(), root)?;
        let Exchanger { ranks, topology, .. } = &mut self.exchanger;
        let block = |rank| block(topology, &stagger, rank);
        ranks.distribute(whole, &mut array.slice_mut(owned)?, root, &shape, &block)?;
        self.exchange_halos(array)
    }

    /// Begins a gather or a scatter of an array of this shape.
    fn divide<T: Element>(&mut self, name: &str, own: &[usize], root: Rank) -> Result<Division> {
        let stagger = self.exchanger.topology.stagger(own);
        let ready = stagger.map(|stagger| (faces::shared_lengths(0, &stagger, own), stagger));
        let stagger = self.communicator().agree_on_parts::<T, _>(name, root, ready)?;
        let each = || self.axes().into_iter().zip(stagger.clone());
        let shape = each().map(|(axis, by)| axis.global_len(by)).chain(own[N..].iter().copied());
        let owned = each().map(|(axis, by)| SliceItem::from(axis.owned(by)));
        Ok(Division { shape: shape.collect(), owned: owned.collect(), stagger })
    }
}

/// How a rank's array is part of a global one.
struct Division {
    stagger: Stagger,
    /// Of the global array.
    shape: Vec<usize>,
    /// The rank's own entries of its array.
    owned: Block,
}

/// A rank's entries of the global array.
fn block(topology: &Topology, stagger: &[isize], rank: Rank) -> Block {
    let range = |(axis, &by): (&Axis, &isize)| {
        SliceItem::from(axis.global().start..axis.global().start + axis.owned(by).len())
    };
    topology.axes_of(rank).iter().zip(stagger).map(range).collect()
}

impl<const N: usize> fmt::Debug for RankGrid<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (place, ranks, cells) = (self.coordinates(), self.ranks(), self.global_cells());
        write!(f, "RankGrid(rank {place:?} of {ranks:?}, cells {cells:?})")
    }
}
