//! Matrix products of any type of number, into any order of axes.

use crate::base::element::Scalar;
use crate::linalg::{Evaluated, gemm, matmul_into};
use crate::{
    ArrayOps, ArrayView, ArrayViewMut, Complex, Expr, Number, Result, RocArray, bf16, f16,
};

/// A new array of that `shape`, which holds the product if it is permuted by `axes` and then reshaped to
/// `matrices`.
#[track_caller]
pub(super) fn arranged<T: Number>(
    a: &Expr<'_, T>,
    b: &Expr<'_, T>,
    shape: &[usize],
    axes: &[usize],
    matrices: &[usize],
) -> Result<RocArray<T>> {
    let (a, b) = Evaluated::pair(a, b)?;
    let (a, b) = (a.view(), b.view());
    // SAFETY: both arrays of this kind are written whole below, or are dropped unread after an error.
    let new = |shape| unsafe { RocArray::result_on(a.device(), shape) };
    let mut result = new(shape)?;
    let mut out = result.permute_mut(axes)?;
    if let Ok(out) = out.view_mut().reshape(matrices) {
        multiply(&a, &b, out)?;
    } else {
        let mut product = new(matrices)?;
        multiply(&a, &b, product.view_mut())?;
        out.assign(product.view().reshape(out.shape())?)?;
    }
    Ok(result)
}

/// Overwrites `out` with the product. The constant conditions keep each type from building the others' code.
#[allow(clippy::redundant_pattern_matching, reason = "one macro serves every pattern")]
#[track_caller]
fn multiply<T: Number>(
    a: &ArrayView<'_, T>,
    b: &ArrayView<'_, T>,
    mut out: ArrayViewMut<'_, T>,
) -> Result<()> {
    macro_rules! by_type {
        ($($scalar:pat, $t:ty;)*) => {$(
            if const { matches!(T::SCALAR, $scalar) && size_of::<T>() == size_of::<$t>() } {
                // `T` is this type, so the casts do nothing.
                let mut out = ArrayViewMut::<$t>::new(out.buffer, out.layout);
                matmul_into(&a.cast::<$t>(), &b.cast::<$t>(), &mut out)
            } else)* if const { size_of::<T>() <= 4 } {
                // Integers wrap, so a signed type that is at least as wide gives the same low bits.
                gemm(1, &a.cast::<i32>(), &b.cast::<i32>(), 0, &mut out)
            } else {
                gemm(1, &a.cast::<i64>(), &b.cast::<i64>(), 0, &mut out)
            }
        };
    }
    by_type! {
        Some(Scalar::F16), f16;
        Some(Scalar::Bf16), bf16;
        Some(Scalar::F32), f32;
        Some(Scalar::F64), f64;
        None, Complex<f32>;
        None, Complex<f64>;
    }
}
