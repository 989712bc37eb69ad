//! Singular values and Hermitian eigenvalues of small matrices, by Jacobi's rotations.
//!
//! A sweep rotates each pair of columns once, in the rounds of a tournament, whose pairs are disjoint.
//! The rotation makes the two columns of a general matrix orthogonal. For a Hermitian one it turns the
//! two rows as well, and clears the element that they share. An identity below the matrix turns with
//! the columns, and ends as the vectors.

use num_traits::{Float, One, Zero};

use super::team::{Team, Teams, greatest_in, load, total};
use super::{LEFT, Structure};
use crate::device::{atomic_max, barrier_any, shared_slice};
use crate::linalg::Field;
use crate::linalg::solve::scalar::{
    abs, conj, from_real, nearest, norm_sqr, real, scaled, shifted, unit, unscaled,
};
use crate::{View, ViewMut, roc_device, roc_kernel};

/// Convergence is quadratic, and seldom takes more than 10 sweeps.
const SWEEPS: usize = 40;

/// Decomposes matrices that are not wide. A Hermitian one gives its `values`, least first, and its
/// `vectors` as columns. A general one gives `s`, greatest first, and `vh`, and its `columns` are those
/// of `u` at any lengths. `columns` and `vectors` are empty if they are not wanted.
///
/// A workspace has the matrix, its vectors and one more row.
#[roc_kernel(contract)]
#[allow(clippy::too_many_arguments, reason = "each is an array or a switch of the launch")]
pub(super) fn jacobi<T: Field, const SPILLS: bool>(
    teams: Teams,
    spill: &mut [T],
    structure: Structure,
    a: View<T, 3>,
    columns: ViewMut<T, 3>,
    values: ViewMut<T::Real, 2>,
    vectors: ViewMut<T, 3>,
    verdicts: &mut [u32],
) {
    let (team, [_, m, n]) = (Team::new(teams, SPILLS), a.shape());
    let work = if SPILLS { spill } else { shared_slice::<T>() };
    if team.index >= teams.count {
        return;
    }
    let (is_hermitian, height) = (structure == Structure::Hermitian, m + vectors.shape()[1]);
    let is_finite = load(team, work, structure, a, team.index);
    let scale = normalise(team, work, [m, n, height]);

    let mut has_rotated = true;
    for _ in 0..SWEEPS {
        has_rotated = sweep(team, work, is_hermitian, [m, n, height]);
        if !barrier_any(has_rotated) {
            break;
        }
    }
    if has_rotated || !is_finite {
        atomic_max(&mut verdicts[team.index], LEFT);
    }

    for j in team.columns(0, n) {
        let (squares, _, _) = products(team, work, m, j, j);
        let value = if is_hermitian { real(work[team.at(j, j)]) } else { Float::sqrt(squares) };
        if team.row == 0 {
            work[team.at(height, j)] = from_real(value);
        }
    }
    team.sync();
    for j in team.columns(0, n) {
        let (value, mut place) = (real(work[team.at(height, j)]), 0);
        for k in 0..n {
            let other = real(work[team.at(height, k)]);
            let is_before = if is_hermitian { other < value } else { other > value };
            place += usize::from(is_before || (other == value && k < j));
        }
        let place = place.min(n - 1);
        if team.row == 0 {
            values[[team.index, place]] = shifted(value, scale);
        }
        for i in team.rows(0, columns.shape()[1]) {
            columns[[team.index, i, place]] = work[team.at(i, j)];
        }
        for i in team.rows(0, vectors.shape()[1]) {
            let z = work[team.at(m + i, j)];
            vectors[[team.index, i, place]] = if is_hermitian { z } else { conj(z) };
        }
    }
}

/// Brings the greatest element of the `m`×`n` matrix near 1, and fills the rows from there to `height`
/// with an identity. Gives the exponent that the matrix was divided by.
#[roc_device]
fn normalise<T: Field>(team: Team, work: &mut [T], sides: [usize; 3]) -> i32 {
    let [m, n, height] = sides;
    for j in team.columns(0, n) {
        let most = greatest_in(team, work, m, j);
        if team.row == 0 {
            work[team.at(height, j)] = from_real(most);
        }
    }
    team.sync();
    let mut most = T::Real::zero();
    for j in 0..n {
        most = Float::max(most, real(work[team.at(height, j)]));
    }
    let scale = unit(most);
    for j in team.columns(0, n) {
        for i in team.rows(0, m) {
            work[team.at(i, j)] = shifted(work[team.at(i, j)], -scale);
        }
        for i in team.rows(m, height) {
            work[team.at(i, j)] = if i == m + j { T::one() } else { T::zero() };
        }
    }
    team.sync();
    scale
}

/// Gives whether the work-item had a pair to rotate.
#[roc_device]
fn sweep<T: Field>(team: Team, work: &mut [T], is_hermitian: bool, sides: [usize; 3]) -> bool {
    let ([m, n, height], epsilon) = (sides, T::Real::epsilon());
    let tolerance = epsilon * Float::sqrt(nearest(m.max(16) as f64));
    // The last column stays, and the others move round it. If `n` is odd, it does not exist.
    let (pairs, last, mut has_rotated) = (n.div_ceil(2), (n - 1) | 1, false);
    let wrapped = |at: usize| if at >= last { at - last } else { at };
    for round in 0..last {
        for first in (0..pairs).step_by(team.across) {
            let pair = (first + team.column).min(pairs - 1);
            let q = if pair == 0 { last } else { wrapped(round + (last - pair)) };
            let plays = first + team.column < pairs && q < n;
            let (p, q) = (wrapped(round + pair).min(n - 1), q.min(n - 1));

            let (alpha, beta, gamma) = if is_hermitian {
                (real(work[team.at(p, p)]), real(work[team.at(q, q)]), work[team.at(p, q)])
            } else {
                products(team, work, if plays { m } else { 0 }, p, q)
            };
            // The greatest element is near 1. Columns shorter than ε² are left alone, since those of a
            // matrix of low rank would shrink in every sweep.
            let (size, lengths) = (abs(gamma), (Float::sqrt(alpha), Float::sqrt(beta)));
            let turns = plays
                && if is_hermitian {
                    size > epsilon * nearest(0.125)
                } else {
                    Float::min(lengths.0, lengths.1) > epsilon * epsilon
                        && size > tolerance * lengths.0 * lengths.1
                };
            has_rotated |= turns;
            let half = (beta - alpha) * nearest(0.5);
            let tangent = size / (half + Float::copysign(Float::hypot(half, size), half));
            let secant = Float::sqrt(T::Real::one() + tangent * tangent);
            let sine = scaled(unscaled(gamma, size), tangent / secant);
            let versine = tangent * tangent / (secant * (secant + T::Real::one()));

            if is_hermitian {
                team.sync();
            }
            for i in team.rows(0, if turns { height } else { 0 }) {
                rotate(work, [team.at(i, p), team.at(i, q)], sine, versine);
            }
            team.sync();
            if is_hermitian {
                for j in team.rows(0, if turns { n } else { 0 }) {
                    rotate(work, [team.at(p, j), team.at(q, j)], conj(sine), versine);
                }
                if turns && team.owns_row(p) {
                    work[team.at(p, p)] = from_real(alpha - tangent * size);
                    work[team.at(q, p)] = T::zero();
                }
                if turns && team.owns_row(q) {
                    work[team.at(q, q)] = from_real(beta + tangent * size);
                    work[team.at(p, q)] = T::zero();
                }
                team.sync();
            }
        }
    }
    has_rotated
}

/// The inner products of the first `m` rows of columns `p` and `q`: each with itself, and the two.
#[roc_device]
fn products<T: Field>(
    team: Team,
    work: &[T],
    m: usize,
    p: usize,
    q: usize,
) -> (T::Real, T::Real, T) {
    let (mut first, mut second, mut both) = (T::Real::zero(), T::Real::zero(), T::zero());
    for i in team.rows(0, m) {
        let (x, y) = (work[team.at(i, p)], work[team.at(i, q)]);
        first = first + norm_sqr(x);
        second = second + norm_sqr(y);
        both = both + conj(x) * y;
    }
    (total(team, first), total(team, second), total(team, both))
}

/// The `versine` is 1 less the cosine. The cosine of a small angle would round to 1, and many such
/// rotations would stretch the vectors.
#[roc_device]
fn rotate<T: Field>(work: &mut [T], at: [usize; 2], sine: T, versine: T::Real) {
    let (x, y) = (work[at[0]], work[at[1]]);
    work[at[0]] = x - (scaled(x, versine) + conj(sine) * y);
    work[at[1]] = y - (scaled(y, versine) - sine * x);
}
