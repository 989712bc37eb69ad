//! Whole arrays of random numbers.

use std::ops::{Bound, RangeBounds};

use super::Philox;
use super::kernels::{random_integers, random_normal, random_uniform, run_len};
use crate::runtime::capture;
use crate::{ArrayViewMut, AsArray, AsArrayMut, IntoDims, RocArray};
use crate::{Element, Error, Launch, Result, bf16, f16};

/// A source of random arrays. Each call gives new numbers, which depend only on the seed, on how
/// many calls came before, and on each element's row-major position.
///
/// ```
/// use rocarray::random::Rng;
/// let mut rng = Rng::new(42);
/// let noise = rng.normal::<f32>([64, 64])?;
/// let dice = rng.integers(1..=6u8, 1000)?;
/// assert_eq!(noise.to_vec()?, Rng::new(42).normal::<f32>(4096)?.to_vec()?);
/// assert!(dice.to_vec()?.contains(&6));
/// # Ok::<(), rocarray::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rng {
    /// The Philox seed of the next call.
    next: u64,
}

impl Rng {
    /// A generator. Neighbouring seeds, such as MPI ranks, give unrelated numbers. [`Rng`] has an
    /// example.
    pub fn new(seed: u64) -> Self {
        // From the last stream, which no work-item's id numbers.
        Self { next: Philox::new(seed, u64::MAX).next_u64() }
    }

    /// A seed for [`Philox::new`] that no other call of this generator uses. Take one for each
    /// launch.
    ///
    /// ```
    /// let mut rng = rocarray::random::Rng::new(42);
    /// assert_ne!(rng.next_seed(), rng.next_seed());
    /// ```
    pub fn next_seed(&mut self) -> u64 {
        let seed = self.next;
        self.next = seed.wrapping_add(1);
        seed
    }

    /// Floats in `0.0..1.0`, evenly spaced at the type's precision, on the current device.
    ///
    /// ```
    /// let x = rocarray::random::Rng::new(1).uniform::<f64>(100)?;
    /// assert!(x.to_vec()?.iter().all(|x| (0.0..1.0).contains(x)));
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    pub fn uniform<T: SampleFloat>(&mut self, shape: impl IntoDims) -> Result<RocArray<T>> {
        // SAFETY: the kernel writes every element, and cannot fail.
        let mut array = unsafe { RocArray::uninit(shape) }?;
        self.fill_uniform(&mut array).map(|()| array)
    }

    /// Floats of mean 0 and variance 1, on the current device. [`Rng`] has an example.
    #[track_caller]
    pub fn normal<T: SampleFloat>(&mut self, shape: impl IntoDims) -> Result<RocArray<T>> {
        // SAFETY: the kernel writes every element, and cannot fail.
        let mut array = unsafe { RocArray::uninit(shape) }?;
        self.fill_normal(&mut array).map(|()| array)
    }

    /// Integers from a range, each equally likely, on the current device. `..` is the whole type.
    /// [`Rng`] has an example.
    ///
    /// # Errors
    /// If the range is empty.
    #[track_caller]
    pub fn integers<T: SampleInteger>(
        &mut self,
        range: impl RangeBounds<T>,
        shape: impl IntoDims,
    ) -> Result<RocArray<T>> {
        // SAFETY: the kernel writes every element, and cannot fail.
        let mut array = unsafe { RocArray::uninit(shape) }?;
        self.fill_integers(range, &mut array).map(|()| array)
    }

    /// As [`uniform`](Self::uniform), into an array or a view.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let mut x = RocArray::from(&[5.0f32; 4]);
    /// rocarray::random::Rng::new(1).fill_uniform(&mut x.slice_mut(s![1..])?)?;
    /// assert!(x.get(0)? == 5.0 && x.get(1)? < 1.0);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    pub fn fill_uniform<T: SampleFloat>(&mut self, target: &mut impl AsArrayMut<T>) -> Result<()> {
        self.fill(target, &T::uniform_kernel)
    }

    /// As [`normal`](Self::normal), into an array or a view.
    ///
    /// ```
    /// let mut x = rocarray::RocArray::<f64>::zeros(3)?;
    /// rocarray::random::Rng::new(1).fill_normal(&mut x)?;
    /// assert!(!x.to_vec()?.contains(&0.0));
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    pub fn fill_normal<T: SampleFloat>(&mut self, target: &mut impl AsArrayMut<T>) -> Result<()> {
        self.fill(target, &T::normal_kernel)
    }

    /// As [`integers`](Self::integers), into an array or a view.
    ///
    /// ```
    /// let mut x = rocarray::RocArray::<i32>::zeros(3)?;
    /// rocarray::random::Rng::new(1).fill_integers(..0, &mut x)?;
    /// assert!(x.to_vec()?.iter().all(|&x| x < 0));
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    pub fn fill_integers<T: SampleInteger>(
        &mut self,
        range: impl RangeBounds<T>,
        target: &mut impl AsArrayMut<T>,
    ) -> Result<()> {
        let end = |bound: Bound<&T>, inwards, extreme| match bound {
            Bound::Included(end) => end.widened(),
            Bound::Excluded(end) => end.widened() + inwards,
            Bound::Unbounded => extreme,
        };
        let [least, most] = T::EXTREMES;
        let (least, most) = (end(range.start_bound(), 1, least), end(range.end_bound(), -1, most));
        if least > most {
            let reason = format!("cannot draw integers from the empty range {least}..{}", most + 1);
            return Err(Error::invalid(reason));
        }
        self.fill(target, &|seed, out| {
            T::integer_kernel(seed, least as u64, (most - least) as u64, out)
        })
    }

    /// A call that fails leaves the generator as it was.
    #[track_caller]
    fn fill<T: Element>(&mut self, target: &mut dyn AsArrayMut<T>, kernel: Fill<T>) -> Result<()> {
        if capture::is_active() {
            return Err(Error::invalid(
                "cannot draw from an `Rng` while capturing a graph: each launch of the graph would \
                 repeat the numbers; keep `Philox` streams in an array, and draw in a kernel",
            ));
        }
        let mut target = ArrayViewMut::of(target);
        let view = target.raw();
        let items = view.len().div_ceil(run_len::<T>());
        if view.is_contiguous() {
            let overwrite = target.buffer.overwrite(view.len() * size_of::<T>());
            overwrite.end(kernel(self.next, &mut target).launch(items))?;
        } else {
            // SAFETY: the kernel writes every element, and cannot fail.
            let mut drawn = unsafe { RocArray::uninit_on(view.buffer.device(), view.shape) }?;
            kernel(self.next, &mut drawn).launch(items)?;
            target.assign(&drawn)?;
        }
        self.next_seed();
        Ok(())
    }
}

type Fill<'k, T> = &'k dyn for<'a> Fn(u64, &'a mut dyn AsArrayMut<T>) -> Launch<'a>;

/// The floats that [`Rng`] draws: `f16`, `bf16`, `f32` and `f64`.
///
/// ```
/// use rocarray::random::{Rng, SampleFloat};
/// fn noise<T: SampleFloat>(len: usize) -> rocarray::Result<rocarray::RocArray<T>> {
///     Rng::new(0).normal(len)
/// }
/// assert_eq!(noise::<rocarray::f16>(3)?.len(), 3);
/// # Ok::<(), rocarray::Error>(())
/// ```
pub trait SampleFloat: Element + sealed::Float {}

/// The integers that [`Rng`] draws: all of up to 64 bits.
///
/// ```
/// use rocarray::random::{Rng, SampleInteger};
/// fn bits<T: SampleInteger>(len: usize) -> rocarray::Result<rocarray::RocArray<T>> {
///     Rng::new(0).integers(.., len)
/// }
/// assert_eq!(bits::<u64>(3)?.len(), 3);
/// # Ok::<(), rocarray::Error>(())
/// ```
pub trait SampleInteger: Element + sealed::Integer {}

/// The kernels' bounds stay out of callers' signatures, since each type names its own kernel. The
/// methods are inline so that a program compiles only those that it uses.
mod sealed {
    use crate::{AsArrayMut, Element, Launch};

    pub trait Float: Element {
        const PRECISION: u32;
        fn uniform_kernel(seed: u64, out: &mut dyn AsArrayMut<Self>) -> Launch<'_>;
        fn normal_kernel(seed: u64, out: &mut dyn AsArrayMut<Self>) -> Launch<'_>;
    }

    pub trait Integer: Element {
        const EXTREMES: [i128; 2];
        fn widened(self) -> i128;
        fn integer_kernel(
            seed: u64,
            least: u64,
            most_above: u64,
            out: &mut dyn AsArrayMut<Self>,
        ) -> Launch<'_>;
    }
}

macro_rules! floats {
    ($($t:ty),*) => {$(
        impl SampleFloat for $t {}

        impl sealed::Float for $t {
            const PRECISION: u32 = <$t>::MANTISSA_DIGITS;

            #[inline]
            fn uniform_kernel(seed: u64, out: &mut dyn AsArrayMut<Self>) -> Launch<'_> {
                random_uniform(seed, out)
            }

            #[inline]
            fn normal_kernel(seed: u64, out: &mut dyn AsArrayMut<Self>) -> Launch<'_> {
                random_normal(seed, out)
            }
        }
    )*};
}

floats!(f16, bf16, f32, f64);

macro_rules! integers {
    ($($t:ty),*) => {$(
        impl SampleInteger for $t {}

        impl sealed::Integer for $t {
            const EXTREMES: [i128; 2] = [<$t>::MIN as i128, <$t>::MAX as i128];

            #[inline]
            fn widened(self) -> i128 {
                self as i128
            }

            #[inline]
            fn integer_kernel(
                seed: u64,
                least: u64,
                most_above: u64,
                out: &mut dyn AsArrayMut<Self>,
            ) -> Launch<'_> {
                random_integers(seed, least, most_above, out)
            }
        }
    )*};
}

integers!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);
