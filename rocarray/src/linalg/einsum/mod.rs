//! Sums of products over named indices: `einsum` and `tensordot`.
//!
//! Both describe their work as a [`Sum`]. [`contract`] joins its operands two at a time, in the order
//! that [`order`] chooses, each pair by a matrix product or by a fused expression.

mod contract;
mod notation;
mod order;
mod product;

use crate::array::{Watch, check_axes, here};
use crate::runtime::profile;
use crate::{Error, Expr, IntoDims, Number, Operand, Operands, Result, RocArray};

/// A sum of products. Its indices are positions in `lens`.
struct Sum {
    /// The length of each index. An operand may have length 1 in its place, and then broadcasts.
    lens: Vec<usize>,
    /// The index of each axis of each operand.
    inputs: Vec<Vec<usize>>,
    /// The index of each axis of the result. The others are summed over.
    output: Vec<usize>,
}

/// A sum of products, in the notation of NumPy's `einsum`.
///
/// Each operand has a letter for each axis, and `...` for any number of axes that broadcast. A letter that
/// an operand repeats selects a diagonal. The result has the letters after `->`, and the others are summed
/// over. With no `->`, it has the axes of `...` and then the letters that occur once, in ASCII order.
///
/// The [`Operands`] are joined two at a time, in a cheap order, by [`matmul`](RocArray::matmul) where a pair is a
/// product of matrices. Nothing is conjugated, and integers wrap.
///
/// ```
/// # use rocarray::{linalg::einsum, prelude::*};
/// let q = RocArray::<f32>::ones([8, 5, 4, 16])?;
/// let scores = einsum("bqhd,bkhd->bhqk", (&q, &q * 0.5))?;
/// assert_eq!((scores.shape(), scores.max()?), (&[8, 4, 5, 5][..], 8.0));
/// # Ok::<(), rocarray::Error>(())
/// ```
#[track_caller]
pub fn einsum<'a, T: Number>(
    notation: &str,
    operands: impl Operands<'a, T>,
) -> Result<RocArray<T>> {
    let _call = profile::call();
    let operands = operands.into_exprs();
    let shapes = operands.iter().map(Expr::shape).collect::<Result<Vec<_>>>()?;
    let sum = here(notation::parse(notation, &shapes))?;
    evaluate("einsum", &sum, operands)
}

/// The sum of products over `a_axes` of `a` and `b_axes` of `b`, which are paired in order. The result has
/// the other axes of `a`, and then those of `b`. Nothing is conjugated, and integers wrap.
///
/// NumPy's default, `axes=2`, is `[LAST - 1, LAST]` and `[0, 1]`.
///
/// ```
/// # use rocarray::{linalg::tensordot, prelude::*};
/// let (a, b) = (RocArray::<i32>::ones([3, 4, 5])?, RocArray::ones([4, 3, 2])?);
/// assert_eq!(tensordot(&a, &b, [1, 0], [0, 1])?.to_vec()?, [12; 10]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[track_caller]
pub fn tensordot<'a, T: Number>(
    a: impl Operand<'a, T>,
    b: impl Operand<'a, T>,
    a_axes: impl IntoDims,
    b_axes: impl IntoDims,
) -> Result<RocArray<T>> {
    let _call = profile::call();
    let (a, b) = (a.into_expr(), b.into_expr());
    let sum = here(paired(a.shape()?, b.shape()?, &a_axes.into_dims(), &b_axes.into_dims()))?;
    evaluate("tensordot", &sum, vec![a, b])
}

#[track_caller]
fn evaluate<T: Number>(
    name: &'static str,
    sum: &Sum,
    mut operands: Vec<Expr<'_, T>>,
) -> Result<RocArray<T>> {
    let mut watch = Watch::begin(name);
    for operand in &mut operands {
        *operand = watch.operand(operand.clone())?;
    }
    watch.gives(contract::evaluate(sum, operands))
}

/// The sum that `tensordot` computes for these shapes.
fn paired(a: &[usize], b: &[usize], a_axes: &[usize], b_axes: &[usize]) -> Result<Sum> {
    let (a_axes, b_axes) =
        (check_axes("tensordot", a_axes, a)?, check_axes("tensordot", b_axes, b)?);
    if !a_axes.iter().map(|&axis| a[axis]).eq(b_axes.iter().map(|&axis| b[axis])) {
        return Err(Error::shape(format!(
            "`tensordot`: axes {a_axes:?} of shape {a:?} and axes {b_axes:?} of shape {b:?} differ in length"
        )));
    }
    let (left, mut right) =
        (Vec::from_iter(0..a.len()), Vec::from_iter(a.len()..a.len() + b.len()));
    a_axes.iter().zip(&b_axes).for_each(|(&index, &axis)| right[axis] = index);
    let output =
        left.iter().chain(&right).copied().filter(|index| !a_axes.contains(index)).collect();
    Ok(Sum { lens: [a, b].concat(), inputs: vec![left, right], output })
}
