//! The choices that make a grid of ranks.

use std::array;

use mpi::traits::Communicator;

use super::RankGrid;
use super::exchanger::Exchanger;
use super::topology::{Axis, Topology};
use crate::Result;
use crate::interop::messages::ArrayCommunicator;
use crate::interop::messages::collective::Terms;
use crate::interop::messages::window::hash_lengths;

/// The options of a [`RankGrid`], which has an example.
#[derive(Clone, Copy, Debug)]
#[must_use = "`build` makes the grid"]
pub struct RankGridBuilder<const N: usize> {
    cells: [usize; N],
    ranks: [usize; N],
    halo: [usize; N],
    periodic: [bool; N],
}

impl<const N: usize> RankGrid<N> {
    /// Begins a grid over a global array of this shape, which counts no halos.
    pub fn builder(global_shape: [usize; N]) -> RankGridBuilder<N> {
        const { assert!(N >= 1 && N <= 3, "a grid of ranks has 1 to 3 dimensions") };
        RankGridBuilder { cells: global_shape, ranks: [0; N], halo: [1; N], periodic: [false; N] }
    }
}

impl<const N: usize> RankGridBuilder<N> {
    /// The axes along which the last cell is next to the first. By default there are none.
    pub fn periodic(self, periodic: [bool; N]) -> Self {
        Self { periodic, ..self }
    }

    /// The width of the halo at each end of each axis. The default is 1, and 0 is allowed.
    pub fn halo(self, halo: [usize; N]) -> Self {
        Self { halo, ..self }
    }

    /// The number of ranks along each axis. Where it is 0, as by default, the grid takes the number
    /// that gives each rank's cells the least surface.
    pub fn ranks(self, ranks: [usize; N]) -> Self {
        Self { ranks, ..self }
    }

    /// Makes the grid on a duplicate of a communicator. All of its ranks must call this.
    ///
    /// # Errors
    /// On every rank, if their options differ, if the numbers of ranks do not multiply to the
    /// communicator's size, or if a rank would have no cells, or fewer than its halo is wide.
    pub fn build(self, communicator: &impl Communicator) -> Result<RankGrid<N>> {
        let mut ranks = ArrayCommunicator::new(communicator)?;
        let options = [self.cells, self.ranks, self.halo, self.periodic.map(usize::from)];
        let argument = hash_lengths(0, options.into_iter().flatten());
        ranks.agree("RankGrid::builder", Ok((Terms { argument, ..Terms::default() }, ())))?;
        let axes: [_; N] = array::from_fn(|n| Axis {
            cells: self.cells[n],
            ranks: self.ranks[n],
            halo: self.halo[n],
            is_periodic: self.periodic[n],
            place: 0,
        });
        let topology = Topology::new(&axes, ranks.rank(), ranks.size())?;
        Ok(RankGrid { exchanger: Exchanger::new(ranks, topology) })
    }
}
