//! The schedule of a kernel that runs the steps of a loop on a tile, in registers.
//!
//! Each work-item has some cells of the tile, in a column along the first axis. Where a stage reads
//! another work-item's cells, those pass through shared memory.

use std::ops::Range;

use super::graph::Ty;
use super::pass::{Divisor, Term};

pub(super) const MOST_GRID_AXES: usize = 4;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Sweeps {
    pub axes: Vec<TileAxis>,
    /// The cells of a work-item.
    pub depth: usize,
    pub stages: Vec<Stage>,
    pub strands: Vec<Strand>,
    pub steps: Term,
    /// The argument words that change from step to step, and the address of a row of them for each.
    pub varying: Vec<usize>,
    pub table: Term,
    /// Whether the loads that no step changes are made once.
    pub keeps_loads: bool,
    /// How many groups must fit a compute unit, so that some load their tiles while others compute.
    pub groups: Option<u32>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct TileAxis {
    /// The work-items along it.
    pub items: usize,
    /// The tiles along it.
    pub count: Divisor<Term>,
    /// The halo before a tile's own cells, and how many those are.
    pub low: Term,
    pub own: Term,
    /// If tiles go round the end of the grid, its length, and where the first tile starts.
    pub ring: Option<Divisor<Term>>,
    pub start: Term,
}

/// The array that a stage leaves: in this step, or in the one before.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Produced {
    pub stage: usize,
    pub is_carried: bool,
}

/// One statement. The arrays and indices of its values are in the coordinates of its box.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Stage {
    pub corner: Vec<Term>,
    pub lens: Vec<Term>,
    /// What it leaves outside its box, if there is anything.
    pub rest: Option<Produced>,
    pub neighbours: Vec<Neighbour>,
    pub values: Range<usize>,
    pub root: usize,
    /// Whether most tiles miss its box, and so should skip it.
    pub is_thin: bool,
}

/// A [`Def::Neighbour`](super::pass::Def::Neighbour).
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Neighbour {
    pub value: usize,
    pub of: Produced,
    pub shift: [i8; MOST_GRID_AXES],
}

/// A stage's result that a pass loads, or stores, or both, as a dense array.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Strand {
    pub stage: usize,
    pub shape: Vec<Term>,
    /// If the loop changes only some boxes of it, their stages. The rest is always read from `home`, and
    /// never stored.
    pub boxes: Vec<usize>,
    pub is_carried: bool,
    /// Whether the first step needs what the boxes held.
    pub is_handed_on: bool,
    /// Addresses. `to` may be 0, for no store.
    pub home: Term,
    pub from: Term,
    pub to: Term,
}

/// Where a cell's neighbour is: in which of its work-item's cells, and how many work-items away on each
/// axis.
pub(super) type Whereabouts = (Produced, usize, [i8; MOST_GRID_AXES]);

impl Neighbour {
    pub fn of_cell(&self, cell: usize, depth: usize) -> Whereabouts {
        let (row, mut apart) = (cell as i64 + i64::from(self.shift[0]), self.shift);
        apart[0] = row.div_euclid(depth as i64) as i8;
        (self.of, row.rem_euclid(depth as i64) as usize, apart)
    }
}

/// What the work-items pass each other before a stage.
pub(super) struct Exchange {
    /// The cells that each one writes to shared memory.
    pub rows: Vec<(Produced, usize)>,
    /// Those that it reads from there.
    pub reads: Vec<Whereabouts>,
}

impl Exchange {
    pub fn of(stage: &Stage, depth: usize) -> Self {
        let (mut rows, mut reads) = (Vec::new(), Vec::new());
        for cell in 0..depth {
            for own @ (of, row, apart) in
                stage.neighbours.iter().map(|own| own.of_cell(cell, depth))
            {
                if apart != [0; MOST_GRID_AXES] && !reads.contains(&own) {
                    reads.push(own);
                    rows.extend((!rows.contains(&(of, row))).then_some((of, row)));
                }
            }
        }
        Self { rows, reads }
    }

    /// How far apart in their group two work-items are.
    pub fn distance(apart: [i8; MOST_GRID_AXES], items: &[usize]) -> i64 {
        items.iter().zip(apart).fold(0, |sum, (&count, by)| sum * count as i64 + i64::from(by))
    }

    /// The room that shared memory needs before its first row and after its last, for the reads of the
    /// work-items at a tile's rim.
    pub fn margin(all: &[Self], items: &[usize]) -> usize {
        let reads = all.iter().flat_map(|own| &own.reads);
        reads.map(|read| Self::distance(read.2, items).unsigned_abs() as usize).max().unwrap_or(0)
    }

    /// The elements of each type that shared memory must hold.
    pub fn cells(
        all: &[Self],
        items: &[usize],
        ty_of_stage: impl Fn(usize) -> Ty,
    ) -> Vec<(Ty, usize)> {
        let (group, margin) = (items.iter().product::<usize>(), Self::margin(all, items));
        let mut cells = Vec::<(Ty, usize)>::new();
        for ty in all.iter().flat_map(|own| &own.rows).map(|row| ty_of_stage(row.0.stage)) {
            if cells.iter().all(|known| known.0 != ty) {
                let count = |own: &Self| {
                    own.rows.iter().filter(|row| ty_of_stage(row.0.stage) == ty).count()
                };
                cells.push((ty, all.iter().map(count).max().unwrap_or(0) * group + 2 * margin));
            }
        }
        cells
    }
}
