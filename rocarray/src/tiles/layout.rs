//! Which elements of a tile in registers a work-item holds.
//!
//! The waves of a group take turns at stripes of 16 rows, so a wave holds whole rows. A square block fills
//! a wave: some lanes share each of its rows, and each has a run of neighbouring columns. This is how the
//! matrix instructions hold their sums, and `codegen/prelude/tiles/layout.h` has the same rule.
//!
//! | Device | Block | Lanes that share a row | Run |
//! |---|--:|---|--:|
//! | NVIDIA | 8 | 4 neighbours | 2 |
//! | AMD, waves of 64 | 16 | 4, 16 apart | 4 |
//! | AMD, waves of 32 | 16 | 2, 16 apart | 8 |

use crate::device::{group_size, local_id, wave_size};
use crate::language::intrinsics::{afresh, tile_block};
use crate::{DeviceStruct, roc_device};

/// The most rows of a tile in which one work-item has elements.
pub(super) const MOST_ROWS: usize = 8;

/// The work-item's position in its group.
#[roc_device]
#[track_caller]
pub(super) fn rank() -> usize {
    let (id, size) = (local_id(), group_size());
    id.x + size.x * (id.y + size.y * id.z)
}

#[roc_device]
#[track_caller]
pub(super) fn group_len() -> usize {
    let size = group_size();
    size.x * size.y * size.z
}

/// The index in a view of the element that is `i` rows and `j` columns from the corner `at`, if it has one.
#[roc_device]
#[track_caller]
pub(super) fn inside<const RANK: usize>(
    shape: [usize; RANK],
    at: [usize; RANK],
    i: usize,
    j: usize,
) -> Option<[usize; RANK]> {
    let mut index = at;
    index[RANK - 2] += i;
    index[RANK - 1] += j;
    if index[RANK - 2] < shape[RANK - 2] && index[RANK - 1] < shape[RANK - 1] {
        Some(index)
    } else {
        None
    }
}

/// What a view must be like to hold tiles.
pub(super) struct Rank<const RANK: usize>;

impl<const RANK: usize> Rank<RANK> {
    pub const HAS_MATRICES: () = assert!(RANK >= 2, "a tile needs a view of at least two axes");
}

/// The sizes of the layout for tiles of `M` rows, or with 0 for any. All are constants of the compiled code.
#[derive(Clone, Copy, DeviceStruct)]
pub(super) struct Layout<const M: usize> {
    /// The side of a block.
    pub block: usize,
    /// How many lanes share a row.
    pub sharers: usize,
    pub run: usize,
    /// How far apart the lanes of one row are, and those of one column.
    pub row_step: usize,
    pub column_step: usize,
    pub waves: usize,
    /// In how many rows a work-item has elements.
    pub rows: usize,
    /// The work-item's position in its group. Only this is no constant.
    rank: usize,
}

#[roc_device]
impl<const M: usize> Layout<M> {
    #[track_caller]
    pub fn new() -> Self {
        let (block, waves) = (tile_block(M), group_len() / wave_size());
        let (row_step, column_step) = if block == 8 { (1, 4) } else { (16, 1) };
        let sharers = wave_size() / block;
        Self {
            block,
            sharers,
            run: block / sharers,
            row_step,
            column_step,
            waves,
            rows: M / waves / block,
            rank: rank(),
        }
    }

    /// For code with a position for each element. AMD's compiler would otherwise keep them all in registers
    /// through a loop around it.
    #[track_caller]
    pub fn afresh() -> Self {
        Self { rank: afresh(rank() as u32) as usize % group_len(), ..Self::new() }
    }

    /// The work-item's row in a block.
    #[track_caller]
    pub fn line(self) -> usize {
        self.rank / self.column_step.max(1) % self.block
    }

    /// Which run of that row it has.
    #[track_caller]
    pub fn part(self) -> usize {
        self.rank / self.row_step.max(1) % self.sharers
    }

    /// The work-item's `n`th row. The remainder changes nothing, but shows the prover the bound.
    #[track_caller]
    pub fn row(self, n: usize) -> usize {
        let (stripe, below) = (n * self.block / 16, n * self.block % 16);
        (16 * (stripe * self.waves + self.rank / wave_size()) + below + self.line()) % M
    }

    /// Its `n`th column among `len`.
    #[track_caller]
    pub fn column(self, n: usize, len: usize) -> usize {
        let run = self.run.max(1);
        (n / run * self.block + self.part() * run + n % run) % len
    }
}
