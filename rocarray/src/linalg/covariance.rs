//! Covariance and correlation matrices.

use super::{Field, matrix_transpose};
use crate::array::{Watch, cast, here};
use crate::runtime::{Operation, profile};
use crate::{ArrayOps, Error, Expr, LAST, Operand, Reductions, Result, RocArray, keepdims};

/// The covariance of each row of `x` with each: the rows are variables, and the columns observations. Pass
/// `x.t()` for the other way round. Sums are divided by the number of observations less `ddof`, which is 1
/// in NumPy's `cov` unless it is given.
///
/// Leading axes are a batch, and a vector gives its variance with rank 0. Having no more observations than
/// `ddof` is an error.
///
/// ```
/// # use rocarray::{linalg::cov, prelude::*};
/// let x = RocArray::from(&[0.0, 1.0, 2.0, 4.0, 2.0, 0.0]).reshape([2, 3])?;
/// assert_eq!(cov(&x, 1)?.to_vec()?, [1.0, -2.0, -2.0, 4.0]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[track_caller]
pub fn cov<'a, T: Field>(x: impl Operand<'a, T>, ddof: usize) -> Result<RocArray<T>> {
    let _call = profile::call();
    let mut watch = Watch::begin("cov");
    let (x, _whole) = (watch.operand(x.into_expr())?, Operation::begin());
    let freedom = degrees_of_freedom("cov", &x, ddof)?;
    watch.gives((gram(centred(&x))? / cast::<usize, T>(freedom)).eval())
}

/// Pearson's correlation of each row of `x` with each, for the shapes that [`cov`] takes. No magnitude
/// exceeds 1, and a row that does not vary gives NaN.
///
/// ```
/// # use rocarray::{linalg::corrcoef, prelude::*};
/// let x = RocArray::from(&[0.0, 0.0, 1.0, 1.0, 9.0, 9.0, 5.0, 5.0]).reshape([2, 4])?;
/// assert_eq!(corrcoef(&x)?.to_vec()?, [1.0, -1.0, -1.0, 1.0]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[track_caller]
pub fn corrcoef<'a, T: Field>(x: impl Operand<'a, T>) -> Result<RocArray<T>> {
    let _call = profile::call();
    let mut watch = Watch::begin("corrcoef");
    let (x, _whole) = (watch.operand(x.into_expr())?, Operation::begin());
    degrees_of_freedom("corrcoef", &x, 0)?;
    // The products of unit vectors cannot overflow or underflow, as those of the rows could.
    let x = centred(&x);
    let products = gram(&x / x.norm_axis(keepdims(LAST)).cast::<T>())?;
    watch.gives((&products / products.abs().maximum(cast::<u8, T::Part>(1)).cast::<T>()).eval())
}

#[track_caller]
fn degrees_of_freedom<T: Field>(name: &str, x: &Expr<'_, T>, ddof: usize) -> Result<usize> {
    let shape = x.shape()?;
    let freedom = shape.last().and_then(|len| len.checked_sub(ddof)).filter(|&freedom| freedom > 0);
    here(freedom.ok_or_else(|| {
        Error::shape(format!(
            "`{name}` needs more than {ddof} observations along the last axis, but the shape is {shape:?}"
        ))
    }))
}

#[track_caller]
fn centred<'a, T: Field>(x: &Expr<'a, T>) -> Expr<'a, T> {
    x - x.mean_axis(keepdims(LAST))
}

/// The product of each row with the conjugate of each.
#[track_caller]
fn gram<T: Field>(rows: Expr<'_, T>) -> Result<RocArray<T>> {
    let rows = rows.eval()?;
    match rows.shape().len() {
        1 => rows.matmul(&rows.conj()),
        _ => rows.matmul(&matrix_transpose(&rows).conj()),
    }
}
