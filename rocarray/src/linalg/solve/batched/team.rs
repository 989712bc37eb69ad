//! How work-items share a stack of matrices.
//!
//! A *team* of `down`×`across` work-items has one matrix, and a column-major workspace for it. Each
//! work-item *owns* every `down`th row of every `across`th column. The `down` work-items of a column
//! are neighbours in one wave, so they add by shuffles, and need no barrier while each keeps to its
//! own rows. A group holds several small teams. On the CPU, a team and a group are one work-item.
//!
//! A group's three axes are `down`, `across` and its teams. A kernel is compiled for its group's size,
//! so the loops here have constant steps.

use num_traits::{Float, Zero};

use super::Structure;
use crate::device::{barrier, group_id, group_size, local_id, wave_shuffle_xor};
use crate::linalg::solve::scalar::{conj, is_finite, size};
use crate::linalg::{Field, RealField};
use crate::{Device, DeviceStruct, Grid, View, roc_device};

/// The most work-items in a team.
const LARGEST: usize = 256;

/// What a kernel needs of its teams.
pub(super) struct Needs {
    /// The rows and columns of a workspace.
    pub sides: [usize; 2],
    /// The further columns that it has for each work-item across.
    pub private: usize,
    /// The fewest and the most columns to work on at once.
    pub breadth: [usize; 2],
    /// How many rows of a column are worth a work-item.
    pub depth: usize,
}

/// The teams of a launch.
#[derive(Clone, Copy, DeviceStruct)]
pub(super) struct Teams {
    pub count: usize,
    /// The elements between the columns of a workspace, and between two workspaces.
    line: usize,
    stride: usize,
    group: [usize; 3],
}

impl Teams {
    pub fn new<T>(device: &Device, count: usize, needs: Needs) -> Self {
        let Needs { sides: [rows, columns], private, breadth, depth } = needs;
        let (limits, most) = (device.planning_limits(), if device.is_cpu() { 1 } else { LARGEST });
        // The order of each sum depends on `down`, so that depends only on the shape.
        let down = (rows / depth).next_power_of_two().min(most).min(32);
        // A team is as small as leaves a compute unit enough work-items to hide its latency.
        let to_fit = rows * columns * size_of::<T>() / 320;
        let to_fill = limits.compute_units * 512 / count;
        let size = to_fit.max(to_fill).max(down * breadth[0]).next_power_of_two().min(most);
        let across = (size / down).clamp(1, breadth[1].next_power_of_two());
        // With odd multiples, neighbouring columns and teams fall in different banks.
        let odd_multiple = |len: usize, of: usize| (len.div_ceil(of) | 1) * of;
        let line = odd_multiple(rows, down);
        let stride = odd_multiple(line * (columns + private * across), (down * across).min(32));
        let in_group = (limits.wave_size.min(most) / (down * across)).max(1);
        Self { count, line, stride, group: [down, across, in_group] }
    }

    pub fn grid(&self) -> Grid {
        Grid::groups(self.count.div_ceil(self.group[2])).of(self.group)
    }

    /// The elements that a group needs in shared memory, and that the launch needs in an array. The
    /// workspaces *spill* into that array if they do not fit shared memory.
    pub fn memory<T>(&self, device: &Device) -> (usize, usize) {
        // The compilers may take some bytes for a vote.
        let room = device.limits().shared_bytes.saturating_sub(1024) / size_of::<T>();
        let in_group = self.group[2] * self.stride;
        if in_group <= room { (in_group, 0) } else { (0, self.count * self.stride) }
    }
}

/// One work-item's view of its team.
#[derive(Clone, Copy, DeviceStruct)]
pub(super) struct Team {
    /// The team's number in the launch.
    pub index: usize,
    pub down: usize,
    pub across: usize,
    /// The first row and column that the work-item owns.
    pub row: usize,
    pub column: usize,
    start: usize,
    line: usize,
}

#[roc_device]
impl Team {
    pub fn new(teams: Teams, spills: bool) -> Self {
        let (group, local) = (group_size(), local_id());
        let index = group_id().x * group.z + local.z;
        let start = teams.stride * if spills { index.min(teams.count - 1) } else { local.z };
        let (down, across, row, column) = (group.x, group.y, local.x, local.y);
        Self { index, down, across, row, column, start, line: teams.line }
    }

    /// Where the workspace has element `[i, j]`.
    pub fn at(self, i: usize, j: usize) -> usize {
        self.start + j * self.line + i
    }

    /// The work-item's own rows in `from..to`.
    pub fn rows(self, from: usize, to: usize) -> impl Iterator<Item = usize> {
        every(self.down, self.row, from, to)
    }

    /// The work-item's own columns in `from..to`.
    pub fn columns(self, from: usize, to: usize) -> impl Iterator<Item = usize> {
        every(self.across, self.column, from, to)
    }

    /// The work-item's number in its team.
    pub fn rank(self) -> usize {
        self.column * self.down + self.row
    }

    /// The work-item's share, if the whole team splits `from..to`.
    pub fn share(self, from: usize, to: usize) -> impl Iterator<Item = usize> {
        (from + self.rank()..to).step_by(self.down * self.across)
    }

    pub fn owns_row(self, i: usize) -> bool {
        i & (self.down - 1) == self.row
    }

    pub fn leads(self) -> bool {
        self.rank() == 0
    }

    pub fn sync(self) {
        if self.down * self.across > 1 {
            barrier();
        }
    }

    /// The masks of the shuffles that join the work-items of a column.
    pub fn masks(self) -> impl Iterator<Item = usize> {
        (0..self.down.trailing_zeros()).map(|bit| 1usize << bit)
    }
}

/// The numbers in `from..to` that leave `remainder` when divided by `step`, which is a power of two.
#[roc_device]
fn every(step: usize, remainder: usize, from: usize, to: usize) -> impl Iterator<Item = usize> {
    (from + ((remainder + step - (from & (step - 1))) & (step - 1))..to).step_by(step)
}

/// The sum over the work-items of a column. Each of them gets the same bits.
#[roc_device]
pub(super) fn total<T: Field>(team: Team, share: T) -> T {
    team.masks().fold(share, |sum: T, mask: usize| sum + wave_shuffle_xor(sum, mask))
}

#[roc_device]
fn greatest<R: RealField>(team: Team, share: R) -> R {
    team.masks().fold(share, |most: R, mask: usize| Float::max(most, wave_shuffle_xor(most, mask)))
}

/// The greatest [`size`] in the first `rows` of column `j`, for all the work-items of a column.
#[roc_device]
pub(super) fn greatest_in<T: Field>(team: Team, work: &[T], rows: usize, j: usize) -> T::Real {
    let mut most = T::Real::zero();
    for i in team.rows(0, rows) {
        most = Float::max(most, size(work[team.at(i, j)]));
    }
    greatest(team, most)
}

/// Element `[i, j]` of the matrix that matrix `index` of `a` stands for.
#[roc_device]
pub(super) fn entry<T: Field>(structure: Structure, a: View<T, 3>, at: [usize; 3]) -> T {
    let ([index, i, j], is_hermitian) = (at, structure == Structure::Hermitian);
    // There is one load and no branch, so that several loads can be in flight.
    let is_mirrored = is_hermitian && i < j;
    let z = a[[index, if is_mirrored { j } else { i }, if is_mirrored { i } else { j }]];
    let [re, im] = T::__parts(if is_mirrored { conj(z) } else { z });
    // The diagonal loses its imaginary part, but not a NaN or an infinity there.
    let z = T::__from_parts(re, if is_hermitian && i == j { im * T::Real::zero() } else { im });
    let is_outside =
        (structure == Structure::Lower && i < j) || (structure == Structure::Upper && i > j);
    if is_outside { T::zero() } else { z }
}

/// Copies matrix `index` to the workspace, and waits for the team. Gives whether the work-item's share is finite.
#[roc_device]
#[allow(clippy::needless_range_loop, reason = "a constant range is what gets unrolled")]
pub(super) fn load<T: Field>(
    team: Team,
    work: &mut [T],
    structure: Structure,
    a: View<T, 3>,
    index: usize,
) -> bool {
    /// The loads that a work-item has in flight.
    const RUN: usize = 8;
    let ([_, rows, columns], size, mut finite) = (a.shape(), team.down * team.across, true);
    for first in (team.rank()..rows * columns).step_by(RUN * size) {
        // A run that passes the end repeats the last element.
        let place = |k: usize| {
            let flat = (first + k * size).min(rows * columns - 1);
            [index, flat / columns, flat % columns]
        };
        let mut run = [T::zero(); RUN];
        #[unroll]
        for k in 0..RUN {
            run[k] = entry(structure, a, place(k));
        }
        #[unroll]
        for k in 0..RUN {
            if first + k * size < rows * columns {
                let [_, i, j] = place(k);
                finite &= is_finite(run[k]);
                work[team.at(i, j)] = run[k];
            }
        }
    }
    team.sync();
    finite
}
