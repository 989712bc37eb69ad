//! The orthogonal factorisations of one matrix, by a library.

use super::checks::{ATTEMPTS, Moments, dither, is_orthonormal};
use super::kernels::Part;
use super::{copy_of, diverged, lapack, load, load_hermitian, transposed};
use crate::linalg::Field;
use crate::{ArrayView, Result, RocArray};

/// The results of an orthogonal factorisation, in the order of their product. Those that it does
/// not have, or that are not wanted, are empty.
pub(super) struct Factors<T: Field> {
    pub left: RocArray<T>,
    pub values: RocArray<T::Real>,
    pub right: RocArray<T>,
}

fn none<T: Field, U: Field>(a: &ArrayView<'_, T>) -> Result<RocArray<U>> {
    RocArray::zeros_on(a.device(), &[0])
}

/// `a` is not empty, here and below.
#[track_caller]
pub(super) fn qr<T: Field>(operation: &str, a: &ArrayView<'_, T>) -> Result<Factors<T>> {
    let (mut factors, greatest) = load(operation, Part::All, a)?;
    // Scaling a column scales that column of `r`, and leaves `q` as it is.
    let scales = greatest.for_each_column();
    scales.divide(&mut factors)?;
    let q = transposed(&lapack(a.device()).qr(&mut factors)?)?;
    scales.multiply(&mut factors)?;
    let r = copy_of(Part::Upper, &factors.t().split_at(0, q.shape()[1])?.0)?;
    Ok(Factors { left: q, values: none(a)?, right: r })
}

#[track_caller]
pub(super) fn svd<T: Field>(
    operation: &str,
    a: &ArrayView<'_, T>,
    has_vectors: bool,
) -> Result<Factors<T>> {
    if !has_vectors {
        return Ok(Factors {
            left: none(a)?,
            values: values(operation, a, None)?,
            right: none(a)?,
        });
    }
    let [m, n] = [a.shape()[0], a.shape()[1]];
    let (long, k) = (m.max(n), m.min(n));
    let mut left = RocArray::zeros_on(a.device(), &[k, long])?;
    let mut right = RocArray::zeros_on(a.device(), &[k, k])?;
    let values = values(operation, a, Some([&mut left, &mut right]))?;
    // Read as row-major, the factors of a wide matrix's transpose are its own, in the other order.
    let (left, right) =
        if m < n { (right, left) } else { (transposed(&left)?, transposed(&right)?) };
    Ok(Factors { left, values, right })
}

/// Decomposes `a`, or its transpose if it is wide: cuSOLVER takes no wide matrix.
#[track_caller]
fn values<T: Field>(
    operation: &str,
    a: &ArrayView<'_, T>,
    mut vectors: super::SingularVectors<'_, T>,
) -> Result<RocArray<T::Real>> {
    let [m, n] = [a.shape()[0], a.shape()[1]];
    let mut values = RocArray::zeros_on(a.device(), &[m.min(n)])?;
    for attempt in 0..ATTEMPTS {
        let (copy, greatest) = load(operation, Part::All, a)?;
        let mut tall = if m < n { transposed(&copy)? } else { copy };
        let scale = greatest.for_the_whole();
        scale.divide(&mut tall)?;
        if attempt > 0 {
            dither(&mut tall, attempt)?;
            for x in vectors.iter_mut().flatten() {
                **x = RocArray::zeros_on(a.device(), x.shape())?;
            }
        }
        let both = vectors.as_mut().map(|[u, vh]| [&mut **u, &mut **vh]);
        let mut sound = lapack(a.device()).svd(&mut tall, &mut values, both)?;
        // For a few columns, the check would cost as much as the decomposition.
        for x in vectors.iter().flatten().filter(|_| attempt > 0 || m.min(n) >= 32) {
            sound = sound && is_orthonormal(x, attempt)?;
        }
        if sound {
            return scale.multiply(&mut values).map(|()| values);
        }
    }
    Err(diverged(operation))
}

#[track_caller]
pub(super) fn eigh<T: Field>(
    operation: &str,
    a: &ArrayView<'_, T>,
    wanted: bool,
) -> Result<Factors<T>> {
    let mut values = RocArray::zeros_on(a.device(), &a.shape()[..1])?;
    for attempt in 0..ATTEMPTS {
        let (mut vectors, greatest) = load_hermitian(operation, a)?;
        let scale = greatest.for_the_whole();
        scale.divide(&mut vectors)?;
        if attempt > 0 {
            dither(&mut vectors, attempt)?;
        }
        let moments = if wanted { None } else { Some(Moments::of(&vectors)?) };
        let is_sound = |vectors: &RocArray<T>, values: &RocArray<T::Real>| match &moments {
            Some(moments) => Ok(attempt > 0 || moments.agree_with::<T>(values)?),
            None => is_orthonormal(vectors, attempt),
        };
        let converged = lapack(a.device()).eigh(&mut vectors, &mut values, wanted)?;
        if converged && is_sound(&vectors, &values)? {
            scale.multiply(&mut values)?;
            let left = if wanted { transposed(&vectors) } else { none(a) }?;
            return Ok(Factors { left, values, right: none(a)? });
        }
    }
    Err(diverged(operation))
}
