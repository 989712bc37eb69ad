//! Products, traces and transposes that are lazy expressions.

use crate::array::{check_axis, check_matrix, here};
use crate::{ArrayOps, Element, Error, Expr, INFER, LAST, Measurable, Number, Numeric};
use crate::{Operand, Reductions, Result};

/// The dot products of the vectors along `axis`, with those of `a` conjugated. The other axes broadcast.
/// Integers wrap, and halves are summed in `f32`.
///
/// ```
/// # use rocarray::{linalg::vecdot, prelude::*};
/// let m = RocArray::from(&[1, 2, 3, 4]).reshape([2, 2])?;
/// assert_eq!(vecdot(&m, m.at(s![0]), LAST).to_vec()?, [5, 11]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[track_caller]
pub fn vecdot<'a, T: Number + Measurable>(
    a: impl Operand<'a, T>,
    b: impl Operand<'a, T>,
    axis: usize,
) -> Expr<'a, T> {
    let (a, b) = match as_rows("vecdot", a.into_expr(), b.into_expr(), axis, None) {
        Ok(pair) => pair,
        Err(error) => return Expr::failed(error),
    };
    (a.conj().cast::<T::Total>() * b.cast::<T::Total>()).sum_axis(LAST).cast()
}

/// The cross products of the vectors along `axis`, which has length 3. The other axes broadcast.
///
/// ```
/// # use rocarray::{linalg::cross, prelude::*};
/// let (x, y) = (RocArray::from(&[1, 0, 0]), RocArray::from(&[0, 1, 0]));
/// assert_eq!(cross(&x, &y, LAST).to_vec()?, [0, 0, 1]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[track_caller]
pub fn cross<'a, T: Number>(
    a: impl Operand<'a, T>,
    b: impl Operand<'a, T>,
    axis: usize,
) -> Expr<'a, T> {
    let (a, b) = match as_rows("cross", a.into_expr(), b.into_expr(), axis, Some(3)) {
        Ok(pair) => pair,
        Err(error) => return Expr::failed(error),
    };
    (a.roll(LAST, -1) * b.roll(LAST, 1) - a.roll(LAST, 1) * b.roll(LAST, -1)).move_axis(LAST, axis)
}

/// Both operands with `axis` last. It must have one length in both, which is `len` if that is given.
#[track_caller]
fn as_rows<'a, T: Element>(
    name: &str,
    a: Expr<'a, T>,
    b: Expr<'a, T>,
    axis: usize,
    len: Option<usize>,
) -> Result<(Expr<'a, T>, Expr<'a, T>)> {
    let (left, right) = (a.shape()?, b.shape()?);
    let m = left[here(check_axis(name, axis, left))?];
    let n = right[here(check_axis(name, axis, right))?];
    if [m, n] != [len.unwrap_or(m); 2] {
        let wanted = len.map_or("one length".into(), |len| format!("length {len}"));
        return here(Err(Error::shape(format!(
            "`{name}` needs vectors of {wanted}, but those of shapes {left:?} and {right:?} have {m} and {n}"
        ))));
    }
    Ok((a.move_axis(axis, LAST), b.move_axis(axis, LAST)))
}

/// The matrix of the products of each element of `a` with each of `b`, both taken in row-major order.
/// Nothing is conjugated.
///
/// ```
/// # use rocarray::{linalg::outer, prelude::*};
/// let x = RocArray::from(&[1, 2]);
/// assert_eq!(outer(&x, &x * 10).to_vec()?, [10, 20, 20, 40]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[track_caller]
pub fn outer<'a, T: Number>(a: impl Operand<'a, T>, b: impl Operand<'a, T>) -> Expr<'a, T> {
    a.into_expr().reshape(INFER).insert_axis(1) * b.into_expr().reshape(INFER)
}

/// The sum of a [`diagonal`](ArrayOps::diagonal) of the last two axes. The main one has `offset` 0.
///
/// ```
/// # use rocarray::{linalg::trace, prelude::*};
/// let m = RocArray::from(&[1.0f64, 2.0, 3.0, 4.0]).reshape([2, 2])?;
/// assert_eq!(trace(&m, 0).item()?, 5.0);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[track_caller]
pub fn trace<'a, T: Numeric>(x: impl Operand<'a, T>, offset: isize) -> Expr<'a, T::Sum> {
    matrices("trace", x.into_expr()).diagonal(offset).sum_axis(LAST)
}

/// Each matrix of a stack transposed: the last two axes change places. Nothing is conjugated or copied.
///
/// ```
/// # use rocarray::{linalg::matrix_transpose, prelude::*};
/// let stack = RocArray::<f32>::zeros([9, 2, 3])?;
/// assert_eq!(matrix_transpose(&stack).shape()?, [9, 3, 2]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[track_caller]
pub fn matrix_transpose<'a, T: Element>(x: impl Operand<'a, T>) -> Expr<'a, T> {
    matrices("matrix_transpose", x.into_expr()).move_axis(LAST, LAST - 1)
}

/// `x`, if it has two axes or more.
#[track_caller]
fn matrices<'a, T: Element>(name: &str, x: Expr<'a, T>) -> Expr<'a, T> {
    let checked = x.shape().map_or(Ok(()), |shape| check_matrix(name, shape).map(drop));
    here(checked).map_or_else(Expr::failed, |()| x)
}
