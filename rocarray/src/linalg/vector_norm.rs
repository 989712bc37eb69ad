//! Norms of vectors, of any order.

use crate::array::{cast, check_axes, here};
use crate::{ArrayOps, Axes, Error, Expr, Float, Floating, Operand, Ordered, Reduced};
use crate::{Reductions, Result, keepdims, select};

/// The norm of all elements as one vector: `sum(|x|^order)^(1 / order)`, as a lazy value of rank 0.
///
/// | Order | Norm |
/// |---|---|
/// | 0 | How many elements are not zero |
/// | `f64::INFINITY` | The largest magnitude, or 0 of no elements |
/// | `f64::NEG_INFINITY` | The smallest magnitude. Having no elements is an error |
///
/// It overflows or underflows only if the result does.
///
/// ```
/// # use rocarray::{linalg::vector_norm, prelude::*};
/// let x = RocArray::from(&[3.0f32, -4.0]);
/// assert_eq!((vector_norm(&x, 1).item()?, vector_norm(&x, f64::INFINITY).item()?), (7.0, 4.0));
/// # Ok::<(), rocarray::Error>(())
/// ```
#[track_caller]
pub fn vector_norm<'a, T: Floating>(
    x: impl Operand<'a, T>,
    order: impl Into<f64>,
) -> Expr<'a, T::Part> {
    let x = x.into_expr();
    let rank = x.shape().map_or(0, <[usize]>::len);
    vector_norm_axis(x, order, Vec::from_iter(0..rank))
}

/// [`vector_norm`] along one or more axes.
///
/// ```
/// # use rocarray::{linalg::vector_norm_axis, prelude::*};
/// let m = RocArray::from(&[1.0f32, 3.0, -2.0, 2.0]).reshape([2, 2])?;
/// assert_eq!((&m / vector_norm_axis(&m, 1, keepdims(LAST))).to_vec()?, [0.25, 0.75, -0.5, 0.5]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[track_caller]
pub fn vector_norm_axis<'a, T: Floating>(
    x: impl Operand<'a, T>,
    order: impl Into<f64>,
    axes: impl Axes,
) -> Expr<'a, T::Part> {
    // Halves are widened, so that they round once.
    let magnitudes = x.into_expr().abs().cast::<<T::Part as Ordered>::TotalMean>();
    of_magnitudes(magnitudes, order.into(), axes.into_axes()).unwrap_or_else(Expr::failed).cast()
}

#[track_caller]
fn of_magnitudes<R: Float>(x: Expr<'_, R>, order: f64, axes: Reduced) -> Result<Expr<'_, R>> {
    if order.is_nan() {
        return here(Err(Error::invalid("`vector_norm`: the order is NaN")));
    }
    let shape = x.shape()?;
    let is_empty =
        here(check_axes("vector_norm", &axes.axes, shape))?.iter().any(|&axis| shape[axis] == 0);
    let number = cast::<f64, R>;
    // An order beyond the range of the type is as good as infinite.
    Ok(match cast::<R, f64>(number(order)) {
        0.0 => x.count_axis(axes).cast(),
        1.0 => x.sum_axis(axes),
        2.0 => x.norm_axis(axes),
        f64::INFINITY if is_empty => x.sum_axis(axes),
        f64::INFINITY => x.max_axis(axes),
        f64::NEG_INFINITY => x.min_axis(axes),
        // A few multiplications in `f64` hold these powers of any `f32`, and need no second pass.
        3.0 | 4.0 | 5.0 | 6.0 if size_of::<R>() < 8 => {
            let x = x.cast::<f64>();
            let mut power = x.clone();
            for _ in 1..order as u32 {
                power = power * &x;
            }
            power.sum_axis(axes).powf(order.recip()).cast()
        }
        // These powers cannot leave the range, and scaling could flush a term that still counts.
        -0.5..0.5 => x.powf(number(order)).sum_axis(axes).powf(number(order.recip())),
        _ if is_empty => x.sum_axis(axes).powf(number(order.recip())),
        _ => {
            // The element with the largest power is scaled to 1.
            let kept = keepdims(&axes.axes[..]);
            let peak =
                if order > 0.0 { x.max_axis(kept.clone()) } else { x.min_axis(kept.clone()) };
            let scale = select(peak.gt(number(0.0)) & peak.is_finite(), &peak, number(1.0));
            // This is quicker than `powf`, and less exact only for terms that are small beside that 1.
            let sum = ((&x / &scale).log2() * number(order)).exp2().sum_axis(kept);
            let norm = sum.powf(number(order.recip())) * scale;
            if axes.keeps { norm } else { norm.squeeze(&axes.axes[..]) }
        }
    })
}
