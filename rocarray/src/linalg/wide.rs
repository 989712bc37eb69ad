//! Products whose sums keep the type that they accumulate in, and products that are scaled and added.

use std::panic::Location;

use num_traits::{Num, Zero};

use super::field::sealed::{Accumulator, Narrow};
use super::matmul::has_work;
use super::shapes::Shapes;
use super::{ArrayLike, Evaluated, portable, small, tiled};
use crate::array::{Layout, Watch};
use crate::fusion::hold_call;
use crate::runtime::{Buffer, Operation, held, on_behalf_of, profile};
use crate::{ArrayOps, ArrayView, ArrayViewMut, AsArrayMut, Complex, Element, Error};
use crate::{Number, Numeric, Result, RocArray, bf16, f16};

/// What [`matmul_wide`] and [`gemm`] multiply.
///
/// | Factor | Accumulator |
/// |---|---|
/// | `f16`, `bf16`, `f32` | `f32` |
/// | `i8`, `i32` | `i32`, which wraps |
/// | `i64` | `i64`, which wraps |
/// | `f64`, `Complex<f32>`, `Complex<f64>` | The same type |
///
/// ```
/// # use rocarray::{linalg::{Factor, matmul_wide}, prelude::*};
/// fn gram<T: Factor>(a: &RocArray<T>) -> rocarray::Result<RocArray<T::Accumulator>> {
///     matmul_wide(&a.t(), a)
/// }
/// assert_eq!(gram(&RocArray::<i8>::ones([300, 1])?)?.item()?, 300);
/// # Ok::<(), rocarray::Error>(())
/// ```
pub trait Factor: Number + sealed::Sealed {
    /// The type of the sums.
    type Accumulator: Number + Num;

    #[doc(hidden)]
    fn __sums(
        a: ArrayView<'_, Self>,
        b: ArrayView<'_, Self>,
    ) -> Result<RocArray<Self::Accumulator>>;
}

mod sealed {
    pub trait Sealed {}
}

// The methods are inline so that only a program which calls one builds its kernels.
macro_rules! factors {
    (|$a:ident, $b:ident| $sums:expr, $($t:ty => $wide:ty),*) => {$(
        impl sealed::Sealed for $t {}
        impl Factor for $t {
            type Accumulator = $wide;

            #[inline]
            #[track_caller]
            fn __sums($a: ArrayView<'_, Self>, $b: ArrayView<'_, Self>) -> Result<RocArray<$wide>> {
                $sums
            }
        }
    )*};
}

factors!(|a, b| by_kernels::<_, _, false>(a, b), f16 => f32, bf16 => f32, i8 => i32, i32 => i32, i64 => i64);
factors!(|a, b| a.matmul(&b), f32 => f32, f64 => f64, Complex<f32> => Self, Complex<f64> => Self);

/// [`RocArray::matmul`] without rounding the sums to the operands' type, and for integers too. See
/// [`Factor`] for the types.
///
/// ```
/// # use rocarray::{linalg, prelude::*};
/// let a = RocArray::from(&[100i8, 2, 3, -100]).reshape([2, 2])?;
/// assert_eq!(linalg::matmul_wide(&a, &a)?.to_vec()?, [10006i32, 0, 0, 10006]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[track_caller]
pub fn matmul_wide<T: Factor>(
    a: &impl ArrayLike<T>,
    b: &impl ArrayLike<T>,
) -> Result<RocArray<T::Accumulator>> {
    let _call = profile::call();
    let watch = Watch::begin("matmul_wide");
    let (a, b) = Evaluated::pair(a, b)?;
    let (a, b) = (a.view(), b.view());
    watch.reading([&a, &b])?.gives(T::__sums(a, b))
}

/// [`RocArray::matmul`] that may round each factor to TF32, which has 10 bits of fraction, where the GPU's
/// matrix cores multiply that. The sums are `f32`.
///
/// ```
/// # use rocarray::{linalg, prelude::*};
/// let a = RocArray::from(&[1.0, 2.0, 3.0, 4.0]).reshape([2, 2])?;
/// assert_eq!(linalg::matmul_tf32(&a, &a)?.to_vec()?, [7.0, 10.0, 15.0, 22.0]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[track_caller]
pub fn matmul_tf32(a: &impl ArrayLike<f32>, b: &impl ArrayLike<f32>) -> Result<RocArray<f32>> {
    let _call = profile::call();
    let watch = Watch::begin("matmul_tf32");
    let (a, b) = Evaluated::pair(a, b)?;
    let (a, b) = (a.view(), b.view());
    let Shapes { m, n, k, .. } = Shapes::of(a.shape(), b.shape())?;
    let has_tf32 = a.device().target().is_some_and(|own| !own.is_amd() && own.generation() >= 8);
    watch.reading([&a, &b])?.gives(if has_tf32 && tiled::suits(a.device(), [m, k, n]) {
        by_kernels::<_, _, true>(a, b)
    } else {
        a.matmul(&b)
    })
}

/// `c = alpha a b + beta c`, where `c` has the product's shape.
///
/// It is computed in the [accumulator's type](Factor), and then converted to that of `c` as
/// [`cast`](crate::ArrayOps::cast) does. If `beta` is zero the old `c` is not read, so a NaN there has no
/// effect. The operands are read whatever `alpha` is.
///
/// ```
/// # use rocarray::{linalg, prelude::*};
/// let a = RocArray::<f16>::ones([2, 3])?;
/// let mut c = RocArray::<f32>::ones([2, 2])?;
/// linalg::gemm(10.0, &a, &a.t(), 0.5, &mut c)?;
/// assert_eq!(c.to_vec()?, [30.5; 4]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[track_caller]
pub fn gemm<T: Factor, O: Numeric>(
    alpha: T::Accumulator,
    a: &impl ArrayLike<T>,
    b: &impl ArrayLike<T>,
    beta: T::Accumulator,
    c: &mut impl AsArrayMut<O>,
) -> Result<()> {
    let _call = profile::call();
    let mut watch = Watch::begin("gemm");
    let ((a, b), mut c) = (Evaluated::pair(a, b)?, ArrayViewMut::of(c));
    let (a, b, location) = (a.view(), b.view(), Location::caller());
    let (product, own) = (Shapes::of(a.shape(), b.shape())?.result, c.shape());
    if *product != *own {
        let text = format!("`gemm`: the product has shape {product:?} but `c` has {own:?}");
        return Err(Error::shape(text));
    }
    a.device().check_same(c.device(), "`gemm`")?;
    watch = watch.reading([&a, &b])?.given([alpha, beta]);
    if !beta.is_zero() {
        watch = watch.reading([&c.view()])?;
    }
    let _whole = Operation::begin();
    // In a block, the second statement runs inside the product's kernel where that is quicker.
    let done = held::scope(|| {
        on_behalf_of(location, || {
            let sums = T::__sums(a, b)?;
            if beta.is_zero() {
                return c.assign((&sums * alpha).cast::<O>());
            }
            c.update(|old| (&sums * alpha + old.cast::<T::Accumulator>() * beta).cast::<O>())
        })
    });
    watch.wrote(done, &mut c)
}

/// The sums of a product, by rocarray's own kernels.
#[track_caller]
fn by_kernels<T: Element, W: Accumulator<T> + Narrow<W>, const TF32: bool>(
    a: ArrayView<'_, T>,
    b: ArrayView<'_, T>,
) -> Result<RocArray<W>> {
    let (shapes, device) = (Shapes::of(a.shape(), b.shape())?, a.device());
    let _whole = Operation::begin();
    // SAFETY: the product writes every element, and the array is dropped unread after an error.
    let out = unsafe { RocArray::<W>::result_on(device, &shapes.result) }?;
    let buffers = [&out.buffer, a.buffer, b.buffer];
    if !has_work([a.buffer, b.buffer], &out.buffer, out.is_empty())? {
        return Ok(out);
    }
    let (stacks, sides) = (shapes.stacks(&a, &b)?, [shapes.m, shapes.k, shapes.n]);
    let is_small = !device.is_cpu() && small::suits::<T>(sides, out.len());
    if held::is_holding(device) && !a.is_empty() {
        let producer = if is_small {
            None
        } else {
            tiled::producer::<T, W, TF32>(device, stacks.clone(), false)
        };
        let (own, bytes) = (stacks.clone(), out.len() * size_of::<W>());
        let call = Box::new(move |buffers: &[&Buffer]| run::<T, W, TF32>(buffers, &own, is_small));
        if hold_call(&buffers, bytes, call, producer, Location::caller())? {
            return Ok(out);
        }
    }
    run::<T, W, TF32>(&buffers, &stacks, is_small).map(|()| out)
}

/// `buffers` are those of the result, which the caller holds, and of the two operands.
#[track_caller]
fn run<T: Element, W: Accumulator<T> + Narrow<W>, const TF32: bool>(
    buffers: &[&Buffer],
    stacks: &[Layout; 3],
    is_small: bool,
) -> Result<()> {
    let [a, b, c] = stacks.clone();
    let (a, b) = (ArrayView::new(buffers[1], a), ArrayView::new(buffers[2], b));
    portable::multiply::<T, W, W, TF32>(&a, &b, &mut ArrayViewMut::new(buffers[0], c), is_small)
}
