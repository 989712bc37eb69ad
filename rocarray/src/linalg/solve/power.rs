//! Whole powers of matrices.

use super::inverse;
use super::stack::{identity, square_side};
use crate::array::Watch;
use crate::linalg::{ArrayLike, Evaluated, Field, matmul_wide};
use crate::runtime::{Operation, profile};
use crate::{ArrayView, Error, Number, Result, RocArray};

/// A [`Field`], `i32` or `i64`: what [`matrix_power`] takes, which has an example.
pub trait PowerElement: Number + sealed::Ring {}

impl<T: Number + sealed::Ring> PowerElement for T {}

mod sealed {
    use crate::{ArrayView, Result, RocArray};

    pub trait Ring: Sized {
        fn __product(a: &ArrayView<'_, Self>, b: &ArrayView<'_, Self>) -> Result<RocArray<Self>>;
        fn __inverse(a: &ArrayView<'_, Self>) -> Result<RocArray<Self>>;
    }
}

impl<T: Field> sealed::Ring for T {
    #[track_caller]
    fn __product(a: &ArrayView<'_, T>, b: &ArrayView<'_, T>) -> Result<RocArray<T>> {
        a.matmul(b)
    }

    #[track_caller]
    fn __inverse(a: &ArrayView<'_, T>) -> Result<RocArray<T>> {
        inverse(a)
    }
}

// The product is inline so that only a program which calls it builds its kernels.
macro_rules! integers {
    ($($t:ty),*) => {$(
        impl sealed::Ring for $t {
            #[inline]
            #[track_caller]
            fn __product(a: &ArrayView<'_, $t>, b: &ArrayView<'_, $t>) -> Result<RocArray<$t>> {
                matmul_wide(a, b)
            }

            fn __inverse(_: &ArrayView<'_, $t>) -> Result<RocArray<$t>> {
                Err(Error::invalid("`matrix_power`: integers have no negative power; `cast` them first"))
            }
        }
    )*};
}

integers!(i32, i64);

/// Each square matrix to a whole `power`, by repeated squaring. A negative power is one of the
/// [`inverse`]. Integers wrap.
///
/// ```
/// # use rocarray::{linalg, prelude::*};
/// let fibonacci = RocArray::from(&[1i64, 1, 1, 0]).reshape([2, 2])?;
/// assert_eq!(linalg::matrix_power(&fibonacci, 10)?.to_vec()?, [89, 55, 55, 34]);
/// let a = RocArray::from(&[2.0, 0.0, 0.0, 4.0]).reshape([2, 2])?;
/// assert_eq!(linalg::matrix_power(&a, -2)?.to_vec()?, [0.25, 0.0, 0.0, 0.0625]);
/// # Ok::<(), rocarray::Error>(())
/// ```
///
/// # Errors
/// For a negative power, as [`inverse`], and for any matrix of integers.
#[track_caller]
pub fn matrix_power<T: PowerElement>(a: &impl ArrayLike<T>, power: i64) -> Result<RocArray<T>> {
    let _call = profile::call();
    let watch = Watch::begin("matrix_power");
    let a = Evaluated::new(a, None)?;
    let a = a.view();
    let _whole = Operation::from_operands(&[a.buffer]);
    let side = square_side("matrix_power", a.shape())?;
    let inverse = (power < 0).then(|| T::__inverse(&a)).transpose()?;
    let (base, power) = (inverse.as_ref().map_or(a.view(), RocArray::view), power.unsigned_abs());
    let Some(bits) = power.checked_ilog2() else {
        return identity(a.device(), side)?.broadcast(a.shape())?.to_owned();
    };
    let mut result: Option<RocArray<T>> = None;
    for bit in (0..bits).rev() {
        let half = result.as_ref().map_or(base.view(), RocArray::view);
        let square = T::__product(&half, &half)?;
        let is_odd = power >> bit & 1 == 1;
        result = Some(if is_odd { T::__product(&square.view(), &base)? } else { square });
    }
    watch.reading([&a])?.gives(result.map_or_else(|| base.to_owned(), Ok))
}
