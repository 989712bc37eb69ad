//! All that a kernel's code depends on: a pass, and how its positions are dealt to work-items.
//!
//! A work-item takes several positions at a time, its *cells*: `depth` vectors of `width`
//! neighbours. A cell beyond the end of an axis is *dead*. It reads the last position again, so
//! that no load needs a branch, and it has no effect.

use std::panic::Location;

use super::pass::{Divisor, Pass, Term};
use super::sweeps::Sweeps;

/// The work-items in a group, where the schedule has no reason for another number.
pub(super) const GROUP: usize = 256;
/// The same in a launch whose one group runs a series of passes. At wave size 64, older cards would leave
/// each work-item of a larger group too few registers.
pub(super) const fn series_group(wave_size: usize) -> usize {
    if wave_size == 64 { GROUP } else { 2 * GROUP }
}
/// The most words that a series' table has.
pub(super) const SERIES_WORDS: usize = 12 * GROUP;
/// The bytes that memory reads or writes at once.
pub(super) const SECTOR: usize = 32;
/// The bytes that one hint brings into the cache.
pub(super) const HINT: usize = 64;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Recipe {
    pub pass: Pass<Term>,
    pub schedule: Schedule,
    /// For each loop that a work-item runs alone, the width of its vectors. Such a loop is unrolled.
    pub widths: Vec<usize>,
    /// Whether positions and offsets need 64 bits.
    pub is_long: bool,
    /// With `None`, a group's number is its id.
    pub grid: Option<Grid>,
    /// For a pass over much memory: 0, or the number of its last group if it runs backwards.
    pub turn: Option<Term>,
    /// The most work-items in a group.
    pub bound: usize,
    pub wave_size: usize,
    /// The number of argument words.
    pub words: usize,
    /// By value, the statement that it is from. Empty unless line tables are wanted.
    pub locations: Vec<&'static Location<'static>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Grid {
    /// The groups in each of its lines, and in the schedule. The rest do nothing.
    pub in_line: Term,
    pub count: Term,
    /// The schedule's groups are cut into so many runs of this length, and consecutive ids take turns
    /// among those. What the runs have in common is then read at about the same time.
    pub ways: Option<(Divisor<Term>, Term)>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
#[expect(clippy::large_enum_variant, reason = "a recipe has one, and is made once")]
pub(super) enum Schedule {
    /// Each work-item is one lane.
    Map(Lanes),
    Lines(Lines),
    Tiles(Tiles),
    Teams(Teams),
    Sweeps(Sweeps),
}

impl Schedule {
    /// Whether its groups give hints for those of higher numbers.
    pub fn looks_ahead(&self) -> bool {
        matches!(
            self,
            Self::Lines(Lines { ahead: Some(_), .. }) | Self::Teams(Teams { ahead: Some(_), .. })
        )
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Map(_) => "map",
            Self::Lines(_) => "lines",
            Self::Tiles(_) => "tiles",
            Self::Teams(Teams { is_columnwise: false, .. }) => "rows",
            Self::Teams(_) => "columns",
            Self::Sweeps(_) => "loop",
        }
    }
}

/// Numbers the sets of cells that make up the kept axes, in row-major order.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Lanes {
    pub total: Term,
    /// The lanes along each kept axis but the first.
    pub counts: Vec<Divisor<Term>>,
    /// On the last kept axis.
    pub width: usize,
    /// Whether its length is no multiple of that. The last vector then moves back to end with the
    /// axis, and its first cells are dead.
    pub is_ragged: bool,
    pub steps: Vec<Steps>,
}

/// An axis on which a lane's vectors differ. They share the index arithmetic of the others.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Steps {
    pub axis: usize,
    pub depth: usize,
    /// How many vectors apart they lie, and a mask of the lanes that start between two of them.
    /// With `None` they are neighbours, so that the views of a stencil share their loads.
    pub apart: Option<[Term; 2]>,
}

/// For long lines that do not start on vectors. The output decides: a group's part of each line
/// starts on a sector, and work-items store whole vectors. The ends of a line go one element at a time.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Lines {
    pub width: usize,
    /// The work-items along a line. The others of a group take the next lines.
    pub lanes: usize,
    /// The lines that a work-item takes, one after another.
    pub depth: usize,
    /// The groups along each kept axis but the first.
    pub counts: Vec<Divisor<Term>>,
    pub ahead: Option<Ahead>,
}

/// Hints that bring into the cache what a later group will read.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Ahead {
    /// How many rows on.
    pub lines: Term,
    pub arrays: Vec<usize>,
}

/// A group takes a box. Arrays that lie in another order than the output are read in their own, and
/// pass through shared memory.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Tiles {
    /// The box's length on each axis, which is at most the axis's own. It holds the whole of each loop.
    pub extents: Vec<usize>,
    /// The kept axes in the order in which groups run through them, and the boxes along each but the
    /// first.
    pub order: Vec<usize>,
    pub counts: Vec<Divisor<Term>>,
    /// Of the output's vectors.
    pub width: usize,
    /// Two groups that write parts of one sector are slow. So where lines do not start on sectors,
    /// boxes overlap by this many elements, and a sector belongs to the box where it starts.
    pub overlap: usize,
    pub staged: Vec<Staged>,
    /// An output that has an element for each position of a loop may pass through there too.
    pub output: Option<Staged>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Staged {
    pub array: usize,
    /// The axes of the box that it moves along, from the one with the nearest neighbours.
    pub order: Vec<usize>,
    pub width: usize,
}

/// A team of work-items shares the first loop of each lane, its *row*, and sweeps it once for each
/// set of reductions that needs the one before.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Teams {
    pub lanes: Lanes,
    /// Whether neighbouring work-items take neighbouring lanes, and not one row.
    pub is_columnwise: bool,
    /// Whether each team is one work-item.
    pub is_solo: bool,
    pub members: Term,
    /// The teams in a group.
    pub teams: Term,
    /// Whichever of those two runs faster through a group.
    pub inner: Divisor<Term>,
    /// On the loop's last axis.
    pub width: usize,
    pub depth: usize,
    /// The vectors in a row, and along each of the loop's axes but the first.
    pub len: Term,
    pub counts: Vec<Divisor<Term>>,
    /// For rows that do not start on vectors, the array that says where those are, and how many more
    /// cells each member has for the elements before the first vector and after the last.
    pub guide: Option<(usize, usize)>,
    /// The batches of cells that a team takes. With `None` it is one, which stays in registers from
    /// sweep to sweep.
    pub chain: Option<Term>,
    pub split: Option<Split>,
    pub ahead: Option<Ahead>,
}

/// Rows may be cut into parts, which leave partial results. Another launch of the same kernel merges
/// those, as rows of their own.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Split {
    /// What a group's number is divided by: the parts of a row, or column-wise the groups of a part.
    pub by: Divisor<Term>,
    /// The partial results that a member loads at a time.
    pub depth: usize,
    pub from: Partials,
    pub to: Partials,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Partials {
    /// For each reduction. They are 0 in a launch that has none.
    pub addresses: Vec<Term>,
    /// How far apart those of neighbouring rows and of neighbouring parts lie.
    pub pitches: [Term; 2],
}
