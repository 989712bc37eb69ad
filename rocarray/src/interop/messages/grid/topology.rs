//! How the global grid is divided among the ranks, and which entries of an array go where.
//!
//! Along an axis, a rank's array is a halo, the rank's own cells and another halo. Entry `i` always
//! stands for global entry `i - halo` after the rank's first. A staggered array has one entry more
//! or less, which only widens or narrows its second halo. So each entry has exactly one owner.

use std::ops::Range;

use mpi::Rank;
use smallvec::SmallVec;

use crate::{Error, Result};

/// The most axes of an array. Those beyond the grid's are not divided.
pub(super) const MOST_AXES: usize = 4;

/// A step of -1, 0 or 1 along each axis of the grid.
pub(super) type Direction = SmallVec<[isize; 3]>;

/// How many entries an array has beyond the cells and halos along each axis of the grid: -1, 0 or 1.
pub(super) type Stagger = SmallVec<[isize; 3]>;

/// One axis of the grid, as one rank sees it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Axis {
    /// Of the global grid.
    pub cells: usize,
    pub ranks: usize,
    pub halo: usize,
    pub is_periodic: bool,
    /// The rank's coordinate.
    pub place: usize,
}

impl Axis {
    /// The rank's cells of the global grid. The first ranks take one more each if they do not
    /// divide evenly.
    pub fn global(&self) -> Range<usize> {
        let (share, rest) = (self.cells / self.ranks, self.cells % self.ranks);
        let start = |place: usize| place * share + place.min(rest);
        start(self.place)..start(self.place + 1)
    }

    /// The length of an array that is not staggered.
    pub fn len(&self) -> usize {
        self.global().len() + 2 * self.halo
    }

    /// The coordinate that is `steps` away, if there is one.
    fn step(&self, steps: isize) -> Option<usize> {
        let (place, ranks) = (self.place as i128 + steps as i128, self.ranks as i128);
        (self.is_periodic || (0..ranks).contains(&place)).then(|| place.rem_euclid(ranks) as usize)
    }

    fn has_neighbours(&self) -> bool {
        self.is_periodic || self.ranks > 1
    }

    /// Whether each rank has the `width` cells that its neighbours need.
    fn can_send(&self, width: usize) -> bool {
        self.cells / self.ranks >= if self.has_neighbours() { width.max(1) } else { 1 }
    }

    /// The entries of the global array.
    pub fn global_len(&self, stagger: isize) -> usize {
        self.cells.saturating_add_signed(if self.is_periodic { 0 } else { stagger })
    }

    /// The rank's own entries of its array.
    pub fn owned(&self, stagger: isize) -> Range<usize> {
        let beyond = if self.step(1).is_some() { 0 } else { stagger };
        self.halo..(self.len() - self.halo).saturating_add_signed(beyond)
    }

    /// The entries that come from the neighbour at this step. For 0, those that come from neither.
    /// They include a halo at the end of the global grid, where a program keeps its boundary values.
    pub fn received(&self, step: isize, stagger: isize) -> Range<usize> {
        let (high, end) = (self.len() - self.halo, self.len().saturating_add_signed(stagger));
        match step {
            -1 => 0..self.halo,
            1 => high..end,
            _ => self.step(-1).map_or(0, |_| self.halo)..self.step(1).map_or(end, |_| high),
        }
    }

    /// The entries that go to the neighbour at this step.
    pub fn sent(&self, step: isize, stagger: isize) -> Range<usize> {
        match step {
            -1 => self.halo..(2 * self.halo).saturating_add_signed(stagger),
            1 => self.len() - 2 * self.halo..self.len() - self.halo,
            _ => self.received(0, stagger),
        }
    }

    /// The entries that are neither sent nor received.
    pub fn idle(&self, stagger: isize) -> Range<usize> {
        let kept = self.received(0, stagger);
        let start = self.step(-1).map_or(kept.start, |_| self.sent(-1, stagger).end);
        start..self.step(1).map_or(kept.end, |_| self.sent(1, stagger).start)
    }

    /// The own cells that are idle in any array, and a halo's width away from both halos.
    pub fn interior(&self) -> Range<usize> {
        let for_stagger = usize::from(self.halo > 0 || self.has_neighbours());
        let start = (2 * self.halo + for_stagger).min(self.owned(0).end);
        start..start.max(self.len() - 2 * self.halo)
    }
}

/// A rank, and the directions in which it is this one's neighbour. Along a periodic axis of one
/// rank or two, those are several.
pub(super) struct Neighbour {
    pub rank: Rank,
    /// In the order of this rank's message. The neighbour's message has their opposites in this
    /// order, which are the same directions in reverse order.
    pub directions: Vec<Direction>,
}

pub(super) struct Topology {
    pub axes: SmallVec<[Axis; 3]>,
    /// The other ranks that this one touches, if only at a corner.
    pub neighbours: Vec<Neighbour>,
    /// The directions in which this rank is its own neighbour.
    pub loops: Vec<Direction>,
}

impl Topology {
    /// The view from `rank`, one of `size`. This chooses the `ranks` of each axis that has 0.
    pub fn new(axes: &[Axis], rank: Rank, size: Rank) -> Result<Self> {
        let list = |of: fn(&Axis) -> usize| Vec::from_iter(axes.iter().map(of));
        let (cells, halo) = (list(|axis| axis.cells), list(|axis| axis.halo));
        if cells.iter().chain(&halo).any(|&len| len > isize::MAX as usize / 4) {
            return Err(Error::shape(format!(
                "{cells:?} cells with halos of {halo:?} are too many"
            )));
        }
        let Some((_, axes)) = divide(axes, size as usize) else {
            let asked = Some(list(|axis| axis.ranks)).filter(|all| all.iter().any(|&n| n > 0));
            let grid = asked.map_or("a grid".into(), |ranks| format!("a grid of {ranks:?}"));
            return Err(Error::shape(format!(
                "{size} ranks cannot form {grid} over {cells:?} cells with halos of {halo:?}: the \
                 ranks along the axes must multiply to {size}, and each needs at least one cell, and \
                 as many as its halo is wide"
            )));
        };
        let mut topology = Self { axes, neighbours: Vec::new(), loops: Vec::new() };
        topology.axes = topology.axes_of(rank);
        let count = 3isize.pow(cells.len() as u32);
        for number in (0..count).filter(|&number| number != count / 2) {
            let digit = |axis: usize| number / 3isize.pow(axis as u32) % 3 - 1;
            let direction = Direction::from_iter((0..cells.len()).map(digit));
            let Some(other) = topology.neighbour(&direction) else { continue };
            match topology.neighbours.iter_mut().find(|known| known.rank == other) {
                Some(known) => known.directions.push(direction),
                None if other == rank => topology.loops.push(direction),
                None => {
                    topology.neighbours.push(Neighbour { rank: other, directions: vec![direction] })
                }
            }
        }
        Ok(topology)
    }

    /// The axes as another rank sees them. Ranks are numbered in row-major order.
    pub fn axes_of(&self, rank: Rank) -> SmallVec<[Axis; 3]> {
        let (mut axes, mut rest) = (self.axes.clone(), rank as usize);
        for axis in axes.iter_mut().rev() {
            (axis.place, rest) = (rest % axis.ranks, rest / axis.ranks);
        }
        axes
    }

    pub fn neighbour(&self, offset: &[isize]) -> Option<Rank> {
        let mut steps = self.axes.iter().zip(offset);
        let rank = steps.try_fold(0, |rank, (axis, &by)| Some(rank * axis.ranks + axis.step(by)?));
        rank.map(|rank| rank as Rank)
    }

    /// The stagger of an array of this shape, if it is an array of this rank.
    pub fn stagger(&self, shape: &[usize]) -> Result<Stagger> {
        let beyond = |(axis, &len): (&Axis, &usize)| len as isize - axis.len() as isize;
        let stagger = Stagger::from_iter(self.axes.iter().zip(shape).map(beyond));
        let each = || self.axes.iter().zip(&stagger);
        if !(self.axes.len()..=MOST_AXES).contains(&shape.len())
            || each().any(|(axis, &by)| by.abs() > 1 || axis.halo.checked_add_signed(by).is_none())
        {
            return Err(Error::shape(format!(
                "an array of shape {shape:?} does not fit the grid: this rank's cells and halos have \
                 shape {:?}. An array may have one entry more or less along those axes, and up to \
                 {MOST_AXES} axes in all",
                Vec::from_iter(self.axes.iter().map(Axis::len))
            )));
        }
        match each().position(|(axis, &by)| !axis.can_send(axis.halo.saturating_add_signed(by))) {
            None => Ok(stagger),
            Some(axis) => Err(Error::shape(format!(
                "an array of shape {shape:?} is staggered along axis {axis}, where each rank then \
                 needs more cells than its halo is wide"
            ))),
        }
    }
}

/// The best way to deal `size` ranks to the axes, and its cost: the surface of a rank's cells over
/// their volume. Of two equal ways, this takes the one that cuts the first axes more, since their
/// faces are contiguous in memory.
fn divide(axes: &[Axis], size: usize) -> Option<(f64, SmallVec<[Axis; 3]>)> {
    let Some((first, rest)) = axes.split_first() else {
        return (size == 1).then(|| (0.0, SmallVec::new()));
    };
    let counts = (1..=size).rev().filter(|&ranks| size.is_multiple_of(ranks));
    let ways = counts.filter(|ranks| [0, *ranks].contains(&first.ranks)).filter_map(|ranks| {
        let axis = Some(Axis { ranks, ..*first }).filter(|axis| axis.can_send(axis.halo))?;
        let (cost, mut axes) = divide(rest, size / ranks)?;
        axes.insert(0, axis);
        Some((cost + ranks as f64 / axis.cells as f64, axes))
    });
    // Equal costs can differ by their rounding.
    ways.reduce(|best, way| if way.0 < best.0 * (1.0 - 1e-12) { way } else { best })
}
