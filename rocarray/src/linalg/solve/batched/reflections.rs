//! QR of small matrices, by Householder's reflections.
//!
//! The reflection of column `k` takes its head `α` to a real `β`, with LAPACK's sign, and its tail to
//! zero. With `u` for the column less `β` in its head, that is `1 + u uᴴ / (β u₀)`. So the column
//! stays as it is in the workspace, and only `β` is kept, in a row below it. A `β` of zero stands for
//! no reflection.

use num_traits::{Float, Zero};

use super::team::{Team, Teams, greatest_in, load, total};
use super::{LEFT, Structure};
use crate::device::{atomic_max, shared_slice};
use crate::linalg::Field;
use crate::linalg::solve::scalar::{
    conj, divide, from_real, norm_sqr, real, scaled, shifted, unit,
};
use crate::{View, ViewMut, roc_device, roc_kernel};

/// Finds the thin factors. If `r` is empty, `q` has the signs that make `r`'s diagonal positive.
///
/// A workspace has two more rows than the matrix, and a column for each work-item across.
#[roc_kernel(contract)]
pub(super) fn qr<T: Field, const SPILLS: bool>(
    teams: Teams,
    spill: &mut [T],
    a: View<T, 3>,
    q: ViewMut<T, 3>,
    r: ViewMut<T, 3>,
    verdicts: &mut [u32],
) {
    let (team, [_, m, n]) = (Team::new(teams, SPILLS), a.shape());
    let work = if SPILLS { spill } else { shared_slice::<T>() };
    if team.index >= teams.count {
        return;
    }
    if !load(team, work, Structure::General, a, team.index) {
        atomic_max(&mut verdicts[team.index], LEFT);
    }
    // Scaling a column scales that column of `r`, and leaves `q` as it is.
    let (rank, betas, sizes) = (m.min(n), m, m + 1);
    for j in team.columns(0, n) {
        let most = greatest_in(team, work, m, j);
        for i in team.rows(0, m) {
            work[team.at(i, j)] = shifted(work[team.at(i, j)], -unit(most));
        }
        if team.row == 0 {
            work[team.at(sizes, j)] = from_real(most);
        }
    }
    team.sync();
    for k in 0..rank {
        let beta = beta_of(team, work, m, k);
        if team.leads() {
            work[team.at(betas, k)] = from_real(beta);
        }
        for j in team.columns(k + 1, n) {
            reflect(team, work, [m, k, j], beta, false);
        }
        team.sync();
    }
    let diagonal = |work: &[T], k: usize| {
        let beta = work[team.at(betas, k)];
        if beta == T::zero() { work[team.at(k, k)] } else { beta }
    };
    for j in team.columns(0, r.shape()[2]) {
        let scale = unit(work[team.at(sizes, j)]);
        for i in team.rows(0, rank.min(j + 1)) {
            let z = if i == j { diagonal(work, j) } else { work[team.at(i, j)] };
            r[[team.index, i, j]] = shifted(z, scale);
        }
    }
    let own = n + team.column;
    for j in team.columns(0, rank) {
        let flips = r.shape()[2] == 0 && real(diagonal(work, j)) < T::Real::zero();
        let head = if flips { T::zero() - T::one() } else { T::one() };
        for i in team.rows(0, m) {
            work[team.at(i, own)] = if i == j { head } else { T::zero() };
        }
        for step in 0..=j {
            let k = j.saturating_sub(step);
            let beta = real(work[team.at(betas, k)]);
            reflect(team, work, [m, k, own], beta, true);
        }
        for i in team.rows(0, m) {
            q[[team.index, i, j]] = work[team.at(i, own)];
        }
    }
}

#[roc_device]
fn beta_of<T: Field>(team: Team, work: &[T], m: usize, k: usize) -> T::Real {
    let (head, mut tail) = (work[team.at(k, k)], T::Real::zero());
    for i in team.rows(k + 1, m) {
        tail = tail + norm_sqr(work[team.at(i, k)]);
    }
    tail = total(team, tail);
    let squares = tail + norm_sqr(head);
    // Near underflow a norm loses digits, and the reflection would not be orthogonal.
    let is_negligible = squares < T::Real::min_positive_value() / T::Real::epsilon();
    if is_negligible || (tail == T::Real::zero() && head == conj(head)) {
        T::Real::zero()
    } else {
        -Float::copysign(Float::sqrt(squares), real(head))
    }
}

/// Applies the reflection of column `k`, or its `adjoint`, to column `j`. Both have `m` rows.
#[roc_device]
fn reflect<T: Field>(team: Team, work: &mut [T], at: [usize; 3], beta: T::Real, adjoint: bool) {
    let [m, k, j] = at;
    if beta == T::Real::zero() {
        return;
    }
    let head = work[team.at(k, k)] - from_real(beta);
    let mut sum = if team.owns_row(k) { conj(head) * work[team.at(k, j)] } else { T::zero() };
    for i in team.rows(k + 1, m) {
        sum = sum + conj(work[team.at(i, k)]) * work[team.at(i, j)];
    }
    let along = divide(total(team, sum), scaled(if adjoint { conj(head) } else { head }, beta));
    if team.owns_row(k) {
        work[team.at(k, j)] = work[team.at(k, j)] + head * along;
    }
    for i in team.rows(k + 1, m) {
        work[team.at(i, j)] = work[team.at(i, j)] + work[team.at(i, k)] * along;
    }
}
