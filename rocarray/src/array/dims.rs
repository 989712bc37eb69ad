//! Lists with one number per axis: shapes, indices and sets of axes.

use crate::{Error, Result};
use smallvec::SmallVec;
use std::mem;

pub type Dims = SmallVec<[usize; 4]>;
pub(crate) type Strides = SmallVec<[isize; 4]>;

/// Assigns to a place that owns nothing. A destructor that may run would make the compiler build the
/// value elsewhere first.
#[inline(always)]
pub(crate) fn fill<T>(blank: &mut T, value: T) {
    mem::forget(mem::replace(blank, value));
}

/// Copies into a new list. For the few axes of most arrays, this is several times quicker than
/// `SmallVec`'s own copies, which loop or call `memcpy`.
#[inline(always)]
pub(crate) fn fill_list<T: Copy + Default>(new: &mut SmallVec<[T; 4]>, from: &[T]) {
    let none = T::default();
    match *from {
        [] => {}
        [a] => fill(new, SmallVec::from_buf_and_len([a, none, none, none], 1)),
        [a, b] => fill(new, SmallVec::from_buf_and_len([a, b, none, none], 2)),
        [a, b, c] => fill(new, SmallVec::from_buf_and_len([a, b, c, none], 3)),
        _ => fill(new, SmallVec::from_slice(from)),
    }
}

mod sealed {
    pub trait Sealed {}
}

/// A shape, an index or a list of axes: one `usize`, or an array, slice or `Vec` of them.
///
/// ```
/// # use rocarray::prelude::*;
/// let line = RocArray::<u8>::zeros(6)?;
/// let grid = RocArray::<u8>::zeros([2, 3])?;
/// assert_eq!(line.reshape(grid.shape())?.shape(), [2, 3]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a shape, an index or a list of axes",
    note = "write a `usize`, or an array of them such as `[2, 3]`; in place of NumPy's -1, write `INFER` for a length and `LAST` for an axis"
)]
pub trait IntoDims: sealed::Sealed {
    #[doc(hidden)]
    fn into_dims(self) -> Dims;
}

macro_rules! dims {
    ($([$($generics:tt)*] $t:ty, |$x:ident| $slice:expr;)*) => {$(
        impl<$($generics)*> sealed::Sealed for $t {}
        impl<$($generics)*> IntoDims for $t {
            #[inline]
            fn into_dims(self) -> Dims {
                let $x = self;
                Dims::from_slice($slice)
            }
        }
    )*};
}

dims! {
    [] usize, |len| &[len];
    [const N: usize] [usize; N], |dims| &dims;
    [const N: usize] &[usize; N], |dims| dims;
    [] &[usize], |dims| dims;
    [] Vec<usize>, |dims| &dims;
    [] &Vec<usize>, |dims| dims;
}

/// The length that `reshape` works out from the others, as NumPy's `-1`.
///
/// ```
/// # use rocarray::prelude::*;
/// assert_eq!(RocArray::<u8>::zeros(12)?.reshape([INFER, 4])?.shape(), [3, 4]);
/// # Ok::<(), rocarray::Error>(())
/// ```
// rustc suggests this value in place of a `-1` that should be a `usize`.
pub const INFER: usize = usize::MAX;

/// `shape`, with the length for its [`INFER`] that gives it as many elements as `from`.
pub(super) fn inferred(mut shape: Dims, from: &[usize]) -> Result<Dims> {
    let Some(axis) = shape.iter().position(|&len| len == INFER) else { return Ok(shape) };
    let others = || shape.iter().filter(|&&len| len != INFER);
    let (len, known) =
        (from.iter().product::<usize>(), others().fold(1, |n, len| len.saturating_mul(n)));
    let why = if others().count() + 1 < shape.len() {
        "only one length can be inferred".to_owned()
    } else if known == 0 {
        "no length can be inferred beside a 0".to_owned()
    } else if len % known != 0 {
        format!("{known} does not divide {len}")
    } else {
        shape[axis] = len / known;
        return Ok(shape);
    };
    let shape = format!("{shape:?}").replace(&INFER.to_string(), "INFER");
    Err(Error::shape(format!("cannot reshape {from:?} to {shape}: {why}")))
}

/// The number of elements in `shape`, if their bytes and every stride fit in an `isize`.
pub(crate) fn checked_len(shape: &[usize], element_size: usize) -> Result<usize> {
    // Lengths of zero are left out, since the other axes of an empty array still have strides.
    let mut lengths = shape.iter().filter(|&&len| len != 0);
    match lengths.try_fold(element_size.max(1), |bytes, &len| bytes.checked_mul(len)) {
        Some(bytes) if isize::try_from(bytes).is_ok() => Ok(shape.iter().product()),
        _ => Err(Error::shape(format!("the size of shape {shape:?} overflows"))),
    }
}

/// The bytes of a new array of `T`, if it can exist.
#[inline]
pub(super) fn checked_bytes<T>(shape: &[usize]) -> Result<usize> {
    crate::runtime::check_alignment(align_of::<T>())?;
    Ok(checked_len(shape, size_of::<T>())? * size_of::<T>())
}

/// The shape that `a` and `b` both broadcast to.
pub(crate) fn broadcast(name: &str, a: &[usize], b: &[usize]) -> Result<Dims> {
    let (long, short) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    let mut shape = Dims::from_slice(long);
    for (len, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        if *len == 1 {
            *len = other;
        } else if other != 1 && other != *len {
            return Err(Error::shape(format!("`{name}`: shapes {a:?} and {b:?} do not broadcast")));
        }
    }
    checked_len(&shape, 1)?;
    Ok(shape)
}

/// The shape that all of `shapes` broadcast to, by NumPy's rules.
///
/// ```
/// assert_eq!(rocarray::broadcast_shapes(&[&[4, 1], &[3]])?, [4, 3]);
/// # Ok::<(), rocarray::Error>(())
/// ```
pub fn broadcast_shapes(shapes: &[&[usize]]) -> Result<Vec<usize>> {
    let widen = |all: Dims, own: &&[usize]| broadcast("broadcast_shapes", &all, own);
    Ok(shapes.iter().try_fold(Dims::new(), widen)?.into_vec())
}

/// The lengths of the last two axes, if `shape` has as many.
pub(crate) fn check_matrix(operation: &str, shape: &[usize]) -> Result<[usize; 2]> {
    let reason = || format!("`{operation}` needs two axes or more, but the shape is {shape:?}");
    shape.last_chunk().copied().ok_or_else(|| Error::shape(reason()))
}

/// Fails unless `shape` has exactly one element.
pub(crate) fn check_single(shape: &[usize]) -> Result<()> {
    if shape.iter().all(|&len| len == 1) {
        return Ok(());
    }
    Err(Error::shape(format!("`item` needs exactly one element, but the shape is {shape:?}")))
}
