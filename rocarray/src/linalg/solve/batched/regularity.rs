//! Whether the factors of a small matrix can be trusted. Each test gives one work-item's finding.

use num_traits::{Float, One, Zero};

use super::Structure;
use super::elimination::{ORDER, scale_of};
use super::substitution::substitute;
use super::team::{Team, entry};
use crate::linalg::Field;
use crate::linalg::solve::scalar::{abs, hash, nearest, norm_sqr, phase, shifted};
use crate::linalg::solve::singular::PROBES;
use crate::{View, ViewMut, roc_device};

/// Solves with the adjoint for a few random vectors, in the columns after the factors. Gives whether
/// a solution is large.
///
/// A singular matrix magnifies such a vector by about 1/ε, unless it happens to be almost orthogonal to
/// the null space. The margin makes the chance of that about 2⁻³⁰, for all the vectors together.
#[roc_device]
pub(super) fn may_be_singular<T: Field>(
    team: Team,
    work: &mut [T],
    structure: Structure,
    side: usize,
) -> bool {
    let (probes, len, mut is_small) =
        (team.across.min(PROBES), nearest::<T::Real>(side as f64), true);
    let rounding = T::Real::epsilon() * nearest(4.0) * len * Float::sqrt(len);
    let margin = shifted(rounding, 30 / probes as i32);
    if team.column < probes {
        let y = side + team.column.min(PROBES - 1);
        for i in team.rows(0, side) {
            work[team.at(i, y)] = nearest(hash(y * side + i) as i32 as f64 / 2147483648.0);
        }
        solve_in_place(team, work, structure, true, side, y);
        for i in team.rows(0, side) {
            is_small &= abs(work[team.at(i, y)]) * margin < T::Real::one();
        }
    }
    !is_small
}

/// Whether the factors solve the right side that is hardest for them.
///
/// [`may_be_singular`] has turned a random vector into `y`, the direction that the adjoint shrinks
/// most. The right side `b` has the phases of `y`. For a singular matrix `yᴴ a` is zero, so whatever
/// `x` is, some element of `b - a x` is 1 or more. A regular one leaves a residual near zero.
#[roc_device]
pub(super) fn is_regular<T: Field>(
    team: Team,
    work: &mut [T],
    structure: Structure,
    a: View<T, 3>,
    lines: &ViewMut<i16, 3>,
) -> bool {
    let side = a.shape()[1];
    let (x, b) = (side, side + 1);
    if team.column == 0 {
        for i in team.rows(0, side) {
            work[team.at(i, b)] = phase(work[team.at(i, x)]);
            work[team.at(i, x)] = work[team.at(i, b)];
        }
        solve_in_place(team, work, structure, false, side, x);
    }
    team.sync();
    // A residual's own rounding, relative to the root of the sum of its terms' squares.
    let rounding =
        T::Real::epsilon() * (nearest::<T::Real>(4.0) + Float::sqrt(nearest(side as f64)));
    let mut is_solved = true;
    for i in team.share(0, side) {
        let row = (lines[[team.index, ORDER, i]] as usize).min(side - 1);
        let (mut residual, mut squares) = (work[team.at(i, b)], T::Real::zero());
        for j in 0..side {
            let given = entry(structure, a, [team.index, row, j]);
            let term = shifted(given, -scale_of(lines, team.index, row, j)) * work[team.at(j, x)];
            residual = residual - term;
            squares = squares + norm_sqr(term);
        }
        let error = abs(residual) + rounding * Float::sqrt(squares);
        is_solved &= error + error < T::Real::one();
    }
    is_solved
}

/// [`substitute`], with the factors in the workspace.
#[roc_device]
fn solve_in_place<T: Field>(
    team: Team,
    work: &mut [T],
    structure: Structure,
    adjoint: bool,
    side: usize,
    x: usize,
) {
    let factors = |work: &[T], i: usize, j: usize| work[team.at(i, j)];
    substitute(team, work, factors, structure, adjoint, side, x);
}
