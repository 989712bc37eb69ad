//! How work-items share a stack of matrices.
//!
//! A *team* of `down`×`across` work-items has one matrix, and a column-major workspace for it. Each
//! work-item *owns* every `down`th row of every `across`th column. The `down` work-items of a column
//! are neighbours in one wave, so they add by shuffles, and need no barrier while each keeps to its
//! own rows. A group holds several small teams. On the CPU, a team and a group are one work-item.

use num_traits::Float;

use super::Structure;
use crate::device::{barrier, global_id, local_id, wave_shuffle_xor};
use crate::linalg::solve::scalar::{conj, is_finite, size};
use crate::linalg::{Field, RealField};
use crate::{Device, DeviceStruct, Grid, View, roc_device};

/// The most work-items in a team.
const LARGEST: usize = 256;

/// The teams of a launch.
#[derive(Clone, Copy, DeviceStruct)]
pub(super) struct Teams {
    pub count: usize,
    down: usize,
    across: usize,
    /// The elements between the columns of a workspace, and between two workspaces.
    line: usize,
    stride: usize,
    in_group: usize,
}

impl Teams {
    /// Teams for `count` workspaces of `rows`×`columns`, which have `private` more columns for each
    /// work-item across. At most `breadth` columns are worked on at once.
    pub fn new<T>(
        device: &Device,
        count: usize,
        [rows, columns]: [usize; 2],
        private: usize,
        breadth: usize,
    ) -> Self {
        let (limits, most) = (device.limits(), if device.is_cpu() { 1 } else { LARGEST });
        // The order of each sum depends on `down`, so that depends only on the shape.
        let down = (rows / 16).next_power_of_two().min(most).min(32);
        // A team is as small as leaves a compute unit enough work-items to hide its latency.
        let to_fit = rows * columns * size_of::<T>() / 320;
        let to_fill = limits.compute_units * 512 / count;
        let size = to_fit.max(to_fill).next_power_of_two().min(most);
        let across = (size / down).clamp(1, breadth.next_power_of_two());
        // With odd multiples, neighbouring columns and teams fall in different banks.
        let odd_multiple = |len: usize, of: usize| (len.div_ceil(of) | 1) * of;
        let line = odd_multiple(rows, down);
        let stride = odd_multiple(line * (columns + private * across), (down * across).min(32));
        let in_group = (limits.wave_size.min(most) / (down * across)).max(1);
        Self { count, down, across, line, stride, in_group }
    }

    pub fn grid(&self) -> Grid {
        Grid::groups(self.count.div_ceil(self.in_group)).of(self.in_group * self.down * self.across)
    }

    /// The elements that a group needs in shared memory, and that the launch needs in an array. The
    /// workspaces *spill* into that array if they do not fit shared memory.
    pub fn memory<T>(&self, device: &Device) -> (usize, usize) {
        // The compilers may take some bytes for a vote.
        let room = device.limits().shared_bytes.saturating_sub(1024) / size_of::<T>();
        let in_group = self.in_group * self.stride;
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
        let (down, across, local) = (teams.down, teams.across, local_id().x);
        let index = global_id().x / (down * across);
        let place = if spills { index.min(teams.count - 1) } else { local / (down * across) };
        let (row, column) = (local % down, local / down % across);
        Self { index, down, across, row, column, start: place * teams.stride, line: teams.line }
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

    /// The work-item's share, if the whole team splits `from..to`.
    pub fn share(self, from: usize, to: usize) -> impl Iterator<Item = usize> {
        (from + self.column * self.down + self.row..to).step_by(self.down * self.across)
    }

    pub fn owns_row(self, i: usize) -> bool {
        i & (self.down - 1) == self.row
    }

    pub fn leads(self) -> bool {
        self.row + self.column == 0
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
    let mut most = size(T::zero());
    for i in team.rows(0, rows) {
        most = Float::max(most, size(work[team.at(i, j)]));
    }
    greatest(team, most)
}

/// Element `[i, j]` of the matrix that matrix `index` of `a` stands for.
#[roc_device]
pub(super) fn entry<T: Field>(structure: Structure, a: View<T, 3>, at: [usize; 3]) -> T {
    let [index, i, j] = at;
    if structure == Structure::General {
        a[[index, i, j]]
    } else if structure == Structure::Hermitian {
        let z = a[[index, i.max(j), i.min(j)]];
        let [re, im] = T::__parts(z);
        // The diagonal loses its imaginary part, but not a NaN or an infinity there.
        let im = if i == j { im * size(T::zero()) } else { im };
        if i < j { conj(z) } else { T::__from_parts(re, im) }
    } else if i == j || (i < j) == (structure == Structure::Upper) {
        a[[index, i, j]]
    } else {
        T::zero()
    }
}

/// Copies the work-item's own elements of matrix `index` to the workspace. Gives whether they are finite.
#[roc_device]
pub(super) fn load<T: Field>(
    team: Team,
    work: &mut [T],
    structure: Structure,
    a: View<T, 3>,
    index: usize,
) -> bool {
    let ([_, rows, columns], mut finite) = (a.shape(), true);
    for j in team.columns(0, columns) {
        #[unroll(4)]
        for i in team.rows(0, rows) {
            let z = entry(structure, a, [index, i, j]);
            finite &= is_finite(z);
            work[team.at(i, j)] = z;
        }
    }
    finite
}
