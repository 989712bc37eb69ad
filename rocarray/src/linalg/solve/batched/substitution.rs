//! Solutions from the factors of small matrices.

use super::elimination::{COLUMNS, ORDER, ROWS};
use super::team::{Team, Teams, total};
use super::{REFINED, Structure};
use crate::device::{shared_slice, wave_shuffle_xor};
use crate::linalg::Field;
use crate::linalg::solve::kernels::{centre, widened};
use crate::linalg::solve::scalar::{ZERO, conj, divide, exponent, is_finite, shifted};
use crate::linalg::solve::solver::REFINEMENTS;
use crate::{DeviceStruct, View, ViewMut, roc_device, roc_kernel};

/// How a launch shares out the right sides: each matrix has `parts` teams, with `span` columns each.
#[derive(Clone, Copy, DeviceStruct)]
pub(super) struct Split {
    pub parts: usize,
    pub span: usize,
}

/// Solves for the columns of `b`. `matrices` is read only where a verdict asks for refinement.
///
/// A workspace has two columns for each work-item across. The row-major factors stay where they are:
/// each right side reads them once, and copies would leave a compute unit room for few teams.
#[roc_kernel(contract)]
#[allow(clippy::too_many_arguments, reason = "each is an array or a switch of the launch")]
pub(super) fn solutions<T: Field, const SPILLS: bool>(
    teams: Teams,
    spill: &mut [T],
    structure: Structure,
    split: Split,
    packed: &[T],
    lines: View<i16, 3>,
    verdicts: &[u32],
    matrices: View<T, 3>,
    b: View<T, 3>,
    out: ViewMut<T, 3>,
) {
    let (team, [_, side, width]) = (Team::new(teams, SPILLS), b.shape());
    let work = if SPILLS { spill } else { shared_slice::<T>() };
    if team.index >= teams.count {
        return;
    }
    let (index, first) = (team.index / split.parts, team.index % split.parts * split.span);
    let (x, step) = (team.column, team.across + team.column);
    let rounds = if verdicts[index] == REFINED { 1 + REFINEMENTS } else { 1 };
    let scale = |line: usize, at: usize| lines[[index, line, at]] as i32;
    let factors = |_: &[T], i: usize, j: usize| packed[(index * side + i) * side + j];
    let row_at = |i: usize| (lines[[index, ORDER, i]] as usize).min(side - 1);
    for c in team.columns(first, width.min(first + split.span)) {
        // Each right side gets a scale of its own, which keeps it in range meanwhile.
        let mut ends = [-ZERO, ZERO];
        for i in team.rows(0, side) {
            ends = widened(ends, exponent(b[[index, i, c]]), scale(ROWS, i));
        }
        for mask in team.masks() {
            let others = wave_shuffle_xor(ends, mask);
            ends = [ends[0].min(others[0]), ends[1].max(others[1])];
        }
        let own = centre::<T::Real>(ends);
        for round in 0..rounds {
            for i in team.rows(0, side) {
                let row = row_at(i);
                work[team.at(i, step)] = shifted(b[[index, row, c]], -scale(ROWS, row) - own);
            }
            for i in 0..if round == 0 { 0 } else { side } {
                let (row, mut sum) = (row_at(i), T::zero());
                for j in team.rows(0, side) {
                    let by = -scale(ROWS, row) - scale(COLUMNS, j);
                    sum = sum + shifted(matrices[[index, row, j]], by) * work[team.at(j, x)];
                }
                sum = total(team, sum);
                if team.owns_row(i) {
                    work[team.at(i, step)] = work[team.at(i, step)] - sum;
                }
            }
            substitute(team, work, factors, structure, false, side, step);
            for i in team.rows(0, side) {
                let change = work[team.at(i, step)];
                if round == 0 {
                    work[team.at(i, x)] = change;
                } else if is_finite(change) {
                    work[team.at(i, x)] = work[team.at(i, x)] + change;
                }
            }
        }
        for i in team.rows(0, side) {
            out[[index, i, c]] = shifted(work[team.at(i, x)], own - scale(COLUMNS, i));
        }
    }
}

/// Overwrites column `x` of the workspace with the solution for the product of the factors, or for
/// its `adjoint`. `factors` gives their elements, and is lent the workspace. Only the work-items of one
/// column take part.
#[roc_device]
pub(super) fn substitute<T: Field>(
    team: Team,
    work: &mut [T],
    factors: impl Fn(&[T], usize, usize) -> T,
    structure: Structure,
    adjoint: bool,
    side: usize,
    x: usize,
) {
    #[unroll]
    for pass in 0..2 {
        let (forwards, is_lower) = (pass == 0, (pass == 0) != adjoint);
        let is_absent = structure == if is_lower { Structure::Upper } else { Structure::Lower };
        let factor = |work: &[T], i: usize, j: usize| {
            if adjoint { conj(factors(work, j, i)) } else { factors(work, i, j) }
        };
        for step in 0..if is_absent { 0 } else { side } {
            let k = if forwards { step } else { side - 1 - step };
            let (from, to) = if forwards { (0, k) } else { (k + 1, side) };
            let mut sum = T::zero();
            for j in team.rows(from, to) {
                sum = sum + factor(work, k, j) * work[team.at(j, x)];
            }
            sum = total(team, sum);
            if team.owns_row(k) {
                let rest = work[team.at(k, x)] - sum;
                let is_unit = is_lower && structure == Structure::General;
                work[team.at(k, x)] = if is_unit { rest } else { divide(rest, factor(work, k, k)) };
            }
        }
    }
}
