//! Determinants. The product of the pivots is kept as a mantissa and an exponent, so that it leaves
//! the type's range only if the determinant does.

use super::batched::{self, Effort};
use super::column_major;
use super::kernels::Part;
use super::scalar::{abs, nearest, phase, shifted, unit};
use super::scaling::Exponents;
use super::stack::Stack;
use super::triangles::Triangles;
use crate::array::Watch;
use crate::device::global_id;
use crate::linalg::{ArrayLike, Field};
use crate::runtime::profile;
use crate::{ArrayOps, ArrayView, Result, RocArray, roc_device, roc_kernel};

/// The determinant of each square matrix, by LU. That of a single matrix has rank 0.
///
/// As in NumPy, a singular matrix gives 0 or a rounding error, and one that is not finite gives
/// a result that is not finite either.
///
/// ```
/// # use rocarray::{linalg, prelude::*};
/// let stack = RocArray::from(&[0.0, 2.0, 4.0, 0.0, 1.0, 2.0, 2.0, 4.0]).reshape([2, 2, 2])?;
/// assert_eq!(linalg::det(&stack)?.to_vec()?, [-8.0, 0.0]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[track_caller]
pub fn det<T: Field>(a: &impl ArrayLike<T>) -> Result<RocArray<T>> {
    let _call = profile::call();
    let watch = Watch::begin("det");
    let a = Stack::of("det", a)?;
    let (mut values, exponents) = products(&a)?;
    expand(&exponents, &mut values).launch(exponents.len())?;
    watch.reading([&a.view()])?.gives(a.batch.shaped(values))
}

/// The parts of a determinant that [`slogdet`] gives, which has an example.
#[derive(Debug)]
#[non_exhaustive]
pub struct Slogdet<T: Field> {
    /// The determinant over its magnitude, or 0.
    pub sign: RocArray<T>,
    /// The natural logarithm of the magnitude.
    pub log_abs: RocArray<T::Real>,
}

/// As [`det`], for determinants beyond the type's range.
///
/// ```
/// # use rocarray::{linalg, prelude::*};
/// let a = RocArray::from(&[0.0, 1e200, 1e200, 0.0f64]).reshape([2, 2])?;
/// let linalg::Slogdet { sign, log_abs, .. } = linalg::slogdet(&a)?;
/// assert_eq!(sign.item()?, -1.0);
/// assert!((log_abs.item()? - 400.0 * 10f64.ln()).abs() < 1e-9);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[track_caller]
pub fn slogdet<T: Field>(a: &impl ArrayLike<T>) -> Result<Slogdet<T>> {
    let _call = profile::call();
    let a = Stack::of("slogdet", a)?;
    let ((mut sign, exponents), mut log_abs) = (products(&a)?, a.batch.zeros(&[])?);
    take_logarithms(&exponents, &mut sign, &mut log_abs).launch(exponents.len())?;
    Ok(Slogdet { sign: a.batch.shaped(sign)?, log_abs: a.batch.shaped(log_abs)? })
}

/// The mantissa and the exponent of each determinant.
#[track_caller]
fn products<T: Field>(a: &Stack<'_, T>) -> Result<(RocArray<T>, RocArray<i32>)> {
    a.square_side()?;
    if a.suits_kernel(Effort::Direct) {
        return batched::determinants(&a.view());
    }
    let (mut mantissas, mut exponents) = (Vec::new(), Vec::new());
    a.finish(None, |_, matrix| {
        let (mantissa, exponent) = by_library(matrix)?;
        mantissas.push(mantissa);
        exponents.push(exponent);
        Ok(())
    })?;
    let device = &a.batch.device;
    Ok((RocArray::from_slice_on(device, &mantissas)?, RocArray::from_slice_on(device, &exponents)?))
}

#[track_caller]
fn by_library<T: Field>(a: &ArrayView<'_, T>) -> Result<(T, i32)> {
    let mut copy = column_major(Part::All, a)?;
    let greatest = Exponents::greatest(&copy)?;
    if !greatest.are_finite() {
        return Ok((nearest(f64::NAN), 0));
    }
    let scales = greatest.for_rows_and_columns(&copy)?;
    scales.divide(&mut copy)?;
    let Triangles { packed, rows, .. } = Triangles::lu(copy)?;
    let pivots = (&packed).diagonal(0).to_vec()?;
    // What a library leaves after a zero pivot means nothing.
    if pivots.contains(&T::zero()) {
        return Ok((T::zero(), 0));
    }
    let (mut rows, mut sign) = (rows.expect("LU has an order of rows").to_vec()?, T::one());
    for place in 0..rows.len() {
        while rows[place] != place {
            let home = rows[place];
            rows.swap(place, home);
            sign = T::zero() - sign;
        }
    }
    let scale = scales.rows.iter().chain(&scales.columns).sum();
    Ok(pivots.into_iter().fold((sign, scale), times))
}

/// A mantissa and an exponent, times `factor`.
#[roc_device]
pub(super) fn times<T: Field>(product: (T, i32), factor: T) -> (T, i32) {
    let mantissa = product.0 * shifted(factor, -unit(factor));
    (shifted(mantissa, -unit(mantissa)), product.1 + unit(factor) + unit(mantissa))
}

#[roc_kernel]
fn expand<T: Field>(exponents: &[i32], values: &mut [T]) {
    let i = global_id().x;
    // Zero has no sign here.
    values[i] = if values[i] == T::zero() { T::zero() } else { shifted(values[i], exponents[i]) };
}

/// Replaces each mantissa by its sign.
#[roc_kernel]
fn take_logarithms<T: Field>(exponents: &[i32], signs: &mut [T], logarithms: &mut [T::Real]) {
    let i = global_id().x;
    let size: f64 = abs(signs[i]).into();
    logarithms[i] = nearest(size.ln() + exponents[i] as f64 * std::f64::consts::LN_2);
    signs[i] = if size == 0.0 { T::zero() } else { phase(signs[i]) };
}
