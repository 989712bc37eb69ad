//! Whether a factored matrix is singular to working precision.
//!
//! Rounding seldom leaves a pivot of exactly zero, and a condition number would also refuse matrices
//! that are only badly scaled. So there are three steps, each of which costs about `n²`:
//!
//! 1. A pivot is lost if rounding could have made it from zero.
//! 2. A few random right sides are solved. If no solution is large, the matrix is regular. Most
//!    matrices end here.
//! 3. Inverse iteration finds the vectors `x` and `y` that the matrix and its adjoint shrink most.
//!    For a singular matrix `yᴴ a x` is zero, and what the factors give for it is their own rounding.
//!    So it is computed again from the matrix, and the two must agree.
//!
//! Scaling a row or a column scales both sides of the comparisons in steps 1 and 3 alike.

use num_traits::Float;

use super::kernels::{self, Pivot, RowSums};
use super::triangles::{Form, Triangles};
use super::{from_complex, reals, to_complex};
use crate::linalg::Field;
use crate::{ArrayView, Complex, Result, RocArray};

type C = Complex<f64>;

/// The relative error that an element or a term is taken to have, in units of ε.
const ROUNDING: f64 = 4.0;
/// The number of random right sides.
pub(super) const PROBES: usize = 4;
/// A singular matrix magnifies a right side by 1/ε or more, unless the two happen to be almost
/// orthogonal. The chance that every probe falls short by this factor is below 1e-9.
const MARGIN: f64 = 256.0;
/// The most rounds of inverse iteration.
const ROUNDS: usize = 4;

pub(super) struct Verdict {
    /// If the matrix is singular, the pivot that should have been zero.
    pub lost: Option<usize>,
    /// An estimate from above of how much the factors' rounding is magnified in a solution.
    pub growth: f64,
    /// The greatest magnitude in each column of the upper factor, up to the first lost pivot.
    pub columns: Vec<f64>,
}

impl Verdict {
    /// Whether elimination has made some column far larger than it was, which costs as many digits.
    /// `before` has the greatest exponent of each column of the matrix. Those of a random matrix grow
    /// by less than its `side`, but some matrices double them at every step.
    pub fn has_swollen(&self, side: usize, before: impl Iterator<Item = i32>) -> bool {
        let limit = |exponent| libm::ldexp(32.0 * side as f64, exponent);
        self.columns.iter().zip(before).any(|(&size, exponent)| size > limit(exponent))
    }
}

/// Judges the factors of a matrix. `matrix` makes that matrix again.
#[track_caller]
pub(super) fn judge<T: Field>(
    factors: &Triangles<T>,
    matrix: impl FnOnce() -> Result<RocArray<T>>,
) -> Result<Verdict> {
    let side = factors.side();
    if side == 0 {
        return Ok(Verdict { lost: None, growth: 0.0, columns: Vec::new() });
    }
    let epsilon: f64 = T::Real::epsilon().into();
    let mut probes = from_complex(factors.packed.device(), side, &probes(PROBES * side))?;
    factors.solve(&mut probes)?;
    let (pivots, probes) = (pivots(factors)?, to_complex(&probes.to_vec()?));
    let mut columns: Vec<f64> = pivots.iter().map(|pivot| pivot.column).collect();

    let stands = |pivot: &Pivot| pivot.size > ROUNDING * epsilon * pivot.terms;
    if let Some(lost) = pivots.iter().position(|pivot| !stands(pivot)) {
        columns.truncate(lost + 1);
        return Ok(Verdict { lost: Some(lost), growth: f64::INFINITY, columns });
    }
    let scale = pivots.iter().map(|pivot| pivot.terms + pivot.column).fold(0.0, f64::max);
    let largest = probes.chunks(side).max_by(|x, y| greatest(x).total_cmp(&greatest(y)));
    let x = largest.expect("there are probes");
    let growth = greatest(x) * (side as f64).sqrt() * scale;
    let regular = growth * epsilon * MARGIN < 1.0
        || (growth.is_finite() && confirm(factors, &matrix()?, x, growth)?);
    let share = |k: &usize| pivots[*k].size / (pivots[*k].terms + pivots[*k].column);
    let weakest = (0..side).min_by(|j, k| share(j).total_cmp(&share(k)));
    Ok(Verdict { lost: weakest.filter(|_| !regular), growth, columns })
}

/// The magnitudes around each pivot of `factors`, which are not empty.
#[track_caller]
fn pivots<T: Field>(factors: &Triangles<T>) -> Result<Vec<Pivot>> {
    let (side, device) = (factors.side(), factors.packed.device());
    let (lower, is_cholesky) = (reals(&factors.packed), factors.form == Form::Cholesky);
    let upper = if is_cholesky { lower.permute([1, 0, 2])? } else { lower.clone() };
    // One work-item for each pivot would leave most of a GPU idle.
    let shares = side.div_ceil(64).min(16);
    // SAFETY: the kernel writes every element, and the array is dropped unread after an error.
    let mut parts = unsafe { RocArray::<Pivot>::uninit_on(device, &[shares, side]) }?;
    kernels::pivots(&lower, !is_cholesky, &upper, &mut parts).launch([side, shares])?;
    let parts = parts.to_vec()?;
    let whole = |k: usize| {
        let mut pivot = parts[k];
        for part in parts[k..].iter().step_by(side).skip(1) {
            pivot.terms += part.terms;
            pivot.column = pivot.column.max(part.column);
        }
        // An overflow inside a library can turn a whole column to NaN, which `max` passes over.
        if (pivot.size + pivot.terms).is_nan() {
            pivot.column = f64::INFINITY;
        }
        // A reflection mixes a whole column into its pivot.
        if factors.form == Form::Qr {
            pivot.terms = pivot.column;
        }
        pivot
    };
    Ok((0..side).map(whole).collect())
}

/// Step 3, from the solution `x` of a probe.
#[track_caller]
fn confirm<T: Field>(
    factors: &Triangles<T>,
    a: &RocArray<T>,
    x: &[C],
    mut growth: f64,
) -> Result<bool> {
    let epsilon: f64 = T::Real::epsilon().into();
    let (a, hermitian) = (reals(a), factors.form == Form::Cholesky);
    let solve = |b: &[C], adjoint: bool| -> Result<Vec<C>> {
        let mut x = from_complex(a.device(), b.len(), b)?;
        if adjoint { factors.solve_adjoint(&mut x) } else { factors.solve(&mut x) }?;
        Ok(to_complex(&x.to_vec()?))
    };
    let mut x = normalised(x);
    let mut weights = vec![1.0; x.len()];
    let mut sums = row_sums(&a, hermitian, &x)?;
    for _ in 0..ROUNDS {
        // Each right side has the signs of the other vector, so that no sum below cancels by chance,
        // and the sizes of the terms in its equations, so that the scaling has no say.
        let y = normalised(&solve(&with_signs(&weights, &x), true)?);
        let b = with_signs(&sums.iter().map(|row| row.magnitudes).collect::<Vec<_>>(), &y);
        x = solve(&b, false)?;
        let size = greatest(&x);
        x = normalised(&x);
        sums = row_sums(&a, hermitian, &x)?;

        let by_factors: C = y.iter().zip(&b).map(|(y, b)| y.conj() * b / size).sum();
        let by_matrix: C = y.iter().zip(&sums).map(|(y, row)| y.conj() * row.values).sum();
        let squares: f64 = y.iter().zip(&sums).map(|(y, row)| y.norm_sqr() * row.squares).sum();
        let agree = (by_matrix - by_factors).norm() < by_factors.norm() / 2.0;
        if !(agree && by_matrix.norm() > ROUNDING * epsilon * squares.sqrt()) {
            return Ok(false);
        }
        // A part of the matrix that is only badly scaled can outgrow a singular part, by no more than
        // `growth` ε. Each round gains about 1/ε on it.
        growth *= epsilon;
        if growth < MARGIN {
            break;
        }
        let transposed = if hermitian { a.clone() } else { a.permute([1, 0, 2])? };
        weights = row_sums(&transposed, hermitian, &y)?.iter().map(|row| row.magnitudes).collect();
    }
    Ok(true)
}

#[track_caller]
pub(super) fn row_sums<R: crate::linalg::RealField>(
    a: &ArrayView<'_, R>,
    hermitian: bool,
    x: &[C],
) -> Result<Vec<RowSums>> {
    // SAFETY: the kernel writes every element, and the array is dropped unread after an error.
    let mut sums = unsafe { RocArray::uninit_on(a.device(), &[x.len()]) }?;
    let x = RocArray::from_slice_on(a.device(), x)?;
    kernels::row_sums(a, hermitian, &x, &mut sums).launch(x.len())?;
    sums.to_vec()
}

/// Numbers in `-1..1` that have no pattern, and are the same in every run.
pub(super) fn probes(count: usize) -> Vec<C> {
    let hash = |index: u64| xxhash_rust::xxh3::xxh3_64(&index.to_le_bytes()) as i64;
    (0..count as u64).map(|index| (hash(index) as f64 / i64::MAX as f64).into()).collect()
}

/// The greatest magnitude. A NaN counts as an infinity.
fn greatest(x: &[C]) -> f64 {
    x.iter().map(|z| if z.is_nan() { f64::INFINITY } else { z.l1_norm() }).fold(0.0, f64::max)
}

fn normalised(x: &[C]) -> Vec<C> {
    let size = greatest(x);
    x.iter().map(|z| z / size).collect()
}

/// `sizes`, scaled to at most 1, with the sign or the phase of each of `signs`.
fn with_signs(sizes: &[f64], signs: &[C]) -> Vec<C> {
    let most = sizes.iter().copied().fold(0.0, f64::max);
    let sign = |z: &C| if *z == C::ZERO { C::ONE } else { z / z.norm() };
    sizes.iter().zip(signs).map(|(size, z)| sign(z) * (size / most)).collect()
}
