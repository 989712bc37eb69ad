//! Checks on the results of the libraries' iterations, each of which costs about one pass over the
//! matrix.
//!
//! Reducing a graded matrix, or one of low rank, leaves remainders whose squares underflow. cuSOLVER
//! and faer then fail to converge, or give vectors that are not orthogonal and report success.
//! cuSOLVER does so for a matrix of ones of side 30 in `f32`. A matrix that fails a check is
//! decomposed again after [`dither`], which keeps every remainder near ε or above.

use num_traits::Float;

use super::singular::{PROBES, probes, row_sums};
use super::{diagonal, from_complex, kernels, reals, reals_mut, to_complex};
use crate::array::cast;
use crate::linalg::Field;
use crate::{Complex, Result, RocArray};

/// The relative error that sound results stay below, for vectors of length `len`.
fn tolerance<T: Field>(len: usize) -> f64 {
    let epsilon: f64 = T::Real::epsilon().into();
    (4.0 + 8.0 * (len as f64).sqrt() + len as f64 / 4.0) * epsilon
}

/// How often a matrix is decomposed before the library counts as having failed.
pub(super) const ATTEMPTS: usize = 4;

/// Whether `qᴴ q` gives a few random vectors back. `q` is column-major and not empty. Each further
/// `attempt` may be less exact, so that mere rounding never ends in an error.
#[track_caller]
pub(super) fn is_orthonormal<T: Field>(q: &RocArray<T>, attempt: usize) -> Result<bool> {
    let upload = |values: &[_]| from_complex::<T>(q.device(), values.len() / PROBES, values);
    // No element is small, and no two cancel.
    let vectors: Vec<Complex<f64>> =
        probes(PROBES * q.shape()[0]).iter().map(|z| (z + z.re.signum()) / 2.0).collect();
    let mut images = to_complex(&upload(&vectors)?.matmul(q)?.to_vec()?);
    images.iter_mut().for_each(|z| *z = z.conj());
    let again = to_complex(&upload(&images)?.matmul(&q.t())?.to_vec()?);
    let tolerance = tolerance::<T>(q.shape()[1]) * f64::from(1 << attempt.pow(2));
    Ok(again.iter().zip(vectors).all(|(z, own)| (z - own).norm() <= tolerance))
}

/// The sum of a Hermitian matrix's eigenvalues, and that of their squares.
pub(super) struct Moments {
    trace: f64,
    squares: f64,
}

impl Moments {
    /// From the lower triangle of `a`, whose greatest element is near 1.
    #[track_caller]
    pub fn of<T: Field>(a: &RocArray<T>) -> Result<Self> {
        let rows = row_sums(&reals(a), true, &vec![Complex::ONE; a.shape()[0]])?;
        let trace = diagonal(a)?.iter().map(|z| z.re).sum();
        Ok(Self { trace, squares: rows.iter().map(|row| row.squares).sum() })
    }

    #[track_caller]
    pub fn agree_with<T: Field>(&self, values: &RocArray<T::Real>) -> Result<bool> {
        let values: Vec<f64> = values.to_vec()?.into_iter().map(Into::into).collect();
        let sum = |term: fn(f64) -> f64| values.iter().copied().map(term).sum::<f64>();
        let tolerance = tolerance::<T>(values.len());
        Ok((sum(|x| x) - self.trace).abs() <= tolerance * sum(f64::abs)
            && (sum(|x| x * x) - self.squares).abs() <= tolerance * self.squares)
    }
}

/// Moves each element of `a`, whose greatest is near 1, by at most ε. That is less than the
/// rounding of a decomposition, and depends only on the `attempt`.
#[track_caller]
pub(super) fn dither<T: Field>(a: &mut RocArray<T>, attempt: usize) -> Result<()> {
    let epsilon: f64 = T::Real::epsilon().into();
    let steps: Vec<T::Real> = probes(256 * attempt).iter().map(|z| cast(z.re * epsilon)).collect();
    let (steps, items) =
        (RocArray::from_slice_on(a.device(), &steps)?, [a.shape()[1], a.shape()[0]]);
    kernels::dither(&steps, &mut reals_mut(a)).launch(items)
}
