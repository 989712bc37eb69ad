//! LU, Cholesky and determinants of small matrices, by elimination.
//!
//! Each matrix has three `lines` of integers: the exponents that its [`ROWS`] and [`COLUMNS`] were
//! divided by, and the [`ORDER`] of its rows in the factors.

use num_traits::{Float, Zero};

use super::regularity::{is_regular, may_be_singular};
use super::team::{Team, Teams, load};
use super::{LEFT, REFINED, Structure};
use crate::device::{atomic_max, barrier_any, global_id, shared_slice, wave_shuffle_xor};
use crate::linalg::Field;
use crate::linalg::solve::determinant::times;
use crate::linalg::solve::scalar::{
    ZERO, conj, divide, exponent, from_real, is_finite, nearest, real, shifted, size, unit,
};
use crate::linalg::solve::scaling::MODEST;
use crate::{View, ViewMut, roc_device, roc_kernel};

pub(super) const ROWS: usize = 0;
pub(super) const COLUMNS: usize = 1;
pub(super) const ORDER: usize = 2;

/// Leaves both triangular factors of each matrix in `packed`. A triangle is its own factor. If it
/// `solves`, the matrix is first scaled, and its factors are then put to the test.
///
/// A workspace has [`PROBES`](crate::linalg::solve::singular::PROBES) more columns than the matrix.
#[roc_kernel(contract)]
#[allow(clippy::too_many_arguments, reason = "each is an array or a switch of the launch")]
pub(super) fn factor<T: Field, const SPILLS: bool>(
    teams: Teams,
    spill: &mut [T],
    structure: Structure,
    solves: bool,
    a: View<T, 3>,
    packed: ViewMut<T, 3>,
    lines: ViewMut<i16, 3>,
    verdicts: &mut [u32],
) {
    let (team, side) = (Team::new(teams, SPILLS), a.shape()[1]);
    let work = if SPILLS { spill } else { shared_slice::<T>() };
    if team.index >= teams.count {
        return;
    }
    let mut is_sound = load(team, work, structure, a, team.index);
    let mut verdict = 0;
    if solves && structure == Structure::General {
        verdict = equilibrate(team, work, side, &mut lines);
    } else if solves {
        scale_by_diagonal(team, work, side, &mut lines);
    }
    for i in team.share(0, side) {
        lines[[team.index, ORDER, i]] = i as i16;
    }
    let is_triangle = structure == Structure::Lower || structure == Structure::Upper;
    if !is_triangle {
        eliminate(team, work, structure, side, &mut lines);
    }
    // The scaled columns were near 1. Elements that have swollen beyond this limit cost digits.
    let limit = if solves && !is_triangle { 32.0 * side as f64 } else { f64::INFINITY };
    for flat in team.share(0, side * side) {
        let (i, j) = (flat / side, flat % side);
        let z = work[team.at(i, j)];
        is_sound &= is_finite(z) & (size(z) <= nearest(limit)) & (i != j || z != T::zero());
        packed[[team.index, i, j]] = z;
    }
    if solves && !is_triangle && barrier_any(may_be_singular(team, work, structure, side)) {
        is_sound &= is_regular(team, work, structure, a, &lines);
    }
    if !is_sound || verdict != 0 {
        atomic_max(&mut verdicts[team.index], if is_sound { verdict } else { LEFT });
    }
}

/// Each determinant is its mantissa times 2 to the power of its exponent.
#[roc_kernel(contract)]
pub(super) fn determinants<T: Field, const SPILLS: bool>(
    teams: Teams,
    spill: &mut [T],
    a: View<T, 3>,
    lines: ViewMut<i16, 3>,
    mantissas: &mut [T],
    exponents: &mut [i32],
) {
    let (team, side) = (Team::new(teams, SPILLS), a.shape()[1]);
    let work = if SPILLS { spill } else { shared_slice::<T>() };
    if team.index >= teams.count {
        return;
    }
    load(team, work, Structure::General, a, team.index);
    equilibrate(team, work, side, &mut lines);
    let is_odd = eliminate(team, work, Structure::General, side, &mut lines);
    if team.leads() {
        let mut product = (if is_odd { T::zero() - T::one() } else { T::one() }, 0);
        for k in 0..side {
            product = times(product, work[team.at(k, k)]);
            product.1 += scale_of(&lines, team.index, k, k);
        }
        mantissas[team.index] = product.0;
        exponents[team.index] = product.1;
    }
}

/// The lower factor of the matrices as they were before `lines` scaled them.
#[roc_kernel]
pub(super) fn lower_factors<T: Field>(
    has_unit_diagonal: bool,
    packed: View<T, 3>,
    lines: View<i16, 3>,
    out: ViewMut<T, 3>,
) {
    let (index, i, j) = (global_id().z, global_id().y, global_id().x);
    out[[index, i, j]] = if i < j {
        T::zero()
    } else if i == j && has_unit_diagonal {
        T::one()
    } else {
        shifted(packed[[index, i, j]], lines[[index, ROWS, i]] as i32)
    };
}

/// The exponent that element `[i, j]` was divided by.
#[roc_device]
pub(super) fn scale_of(lines: &ViewMut<i16, 3>, index: usize, i: usize, j: usize) -> i32 {
    lines[[index, ROWS, i]] as i32 + lines[[index, COLUMNS, j]] as i32
}

/// Brings the greatest element of each row near 1, and then that of each column. Gives the work-item's
/// verdict on whether that leads to good pivots.
#[roc_device]
fn equilibrate<T: Field>(
    team: Team,
    work: &mut [T],
    side: usize,
    lines: &mut ViewMut<i16, 3>,
) -> u32 {
    for i in team.share(0, side) {
        let mut most = T::Real::zero();
        for j in 0..side {
            most = Float::max(most, size(work[team.at(i, j)]));
        }
        lines[[team.index, ROWS, i]] = unit(most) as i16;
    }
    team.sync();
    let (digits, mut verdict) = (-exponent(T::Real::epsilon()), 0);
    for j in team.share(0, side) {
        let (mut rows, mut elements) = ([-ZERO, ZERO], [-ZERO, ZERO]);
        for i in 0..side {
            let (row, own) = (lines[[team.index, ROWS, i]] as i32, exponent(work[team.at(i, j)]));
            rows = [rows[0].min(row), rows[1].max(row)];
            if own != ZERO {
                elements = [elements[0].min(own - row), elements[1].max(own - row)];
            }
        }
        let column = if elements[1] == ZERO { 0 } else { elements[1] };
        lines[[team.index, COLUMNS, j]] = column as i16;
        for i in 0..side {
            let row = lines[[team.index, ROWS, i]] as i32;
            work[team.at(i, j)] = shifted(work[team.at(i, j)], -row - column);
        }
        // Rows may seem to differ only because their columns do, and scaling them then spoils the
        // choice of pivots. Refinement makes up for as many digits as the type has.
        let spread = rows[1] - rows[0];
        if spread > digits && elements[1] - elements[0] > digits {
            verdict = LEFT;
        } else if spread > MODEST || (spread > 1 && column < -3) {
            verdict = verdict.max(REFINED);
        }
    }
    team.sync();
    verdict
}

/// Brings the diagonal near 1, with the same exponents for the rows and the columns.
#[roc_device]
fn scale_by_diagonal<T: Field>(
    team: Team,
    work: &mut [T],
    side: usize,
    lines: &mut ViewMut<i16, 3>,
) {
    for k in team.share(0, side) {
        let half = (unit(work[team.at(k, k)]) / 2) as i16;
        lines[[team.index, ROWS, k]] = half;
        lines[[team.index, COLUMNS, k]] = half;
    }
    team.sync();
    for j in team.columns(0, side) {
        for i in team.rows(0, side) {
            work[team.at(i, j)] = shifted(work[team.at(i, j)], -scale_of(lines, team.index, i, j));
        }
    }
    team.sync();
}

/// Overwrites a general matrix with the factors of partial pivoting, or a Hermitian one with
/// Cholesky's and its adjoint. Gives whether the number of swaps is odd.
#[roc_device]
fn eliminate<T: Field>(
    team: Team,
    work: &mut [T],
    structure: Structure,
    side: usize,
    lines: &mut ViewMut<i16, 3>,
) -> bool {
    let (is_hermitian, mut is_odd) = (structure == Structure::Hermitian, false);
    for k in 0..side {
        if !is_hermitian {
            let row = pivot_row(team, work, side, k);
            team.sync();
            if row != k {
                is_odd = !is_odd;
                for j in team.share(0, side) {
                    work.swap(team.at(k, j), team.at(row, j));
                }
                if team.leads() {
                    let first = lines[[team.index, ORDER, k]];
                    lines[[team.index, ORDER, k]] = lines[[team.index, ORDER, row]];
                    lines[[team.index, ORDER, row]] = first;
                }
            }
            team.sync();
        }
        let mut pivot = work[team.at(k, k)];
        if is_hermitian {
            pivot = from_real(Float::sqrt(real(pivot)));
        }
        if pivot != T::zero() {
            for i in team.share(k + 1, side) {
                let multiplier = divide(work[team.at(i, k)], pivot);
                work[team.at(i, k)] = multiplier;
                if is_hermitian {
                    work[team.at(k, i)] = conj(multiplier);
                }
            }
        }
        team.sync();
        if is_hermitian && team.leads() {
            work[team.at(k, k)] = pivot;
        }
        for j in team.columns(k + 1, side) {
            let above = work[team.at(k, j)];
            for i in team.rows(if is_hermitian { j } else { k + 1 }, side) {
                work[team.at(i, j)] = work[team.at(i, j)] - work[team.at(i, k)] * above;
            }
        }
        team.sync();
    }
    is_odd
}

/// The row of the first greatest element of column `k`, from the diagonal down.
#[roc_device]
fn pivot_row<T: Field>(team: Team, work: &[T], side: usize, k: usize) -> usize {
    let (mut most, mut row) = (T::Real::zero(), k as u32);
    for i in team.rows(k, side) {
        // LAPACK's measure of a complex number.
        let [re, im] = T::__parts(work[team.at(i, k)]);
        let own = Float::abs(re) + Float::abs(im);
        if own > most {
            (most, row) = (own, i as u32);
        }
    }
    for mask in team.masks() {
        let (other, its_row) = (wave_shuffle_xor(most, mask), wave_shuffle_xor(row, mask));
        if other > most || (other == most && its_row < row) {
            (most, row) = (other, its_row);
        }
    }
    (row as usize).min(side - 1)
}
