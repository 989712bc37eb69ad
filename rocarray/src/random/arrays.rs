//! Whole arrays of random numbers.

use std::ops::{Bound, RangeBounds};

use super::Philox;
use super::kernels::{
    exponential_run, integer_run, normal_run, pick, poisson_run, run_len, uniform_run,
};
use super::kernels::{
    random_exponential, random_integers, random_normal, random_poisson, random_uniform,
};
use super::poisson::GREATEST_MEAN;
use crate::runtime::{capture, held, profile};
use crate::{ArrayOps, ArrayViewMut, AsArray, AsArrayMut, Expr, IntoDims, RocArray};
use crate::{Device, Element, Error, Result, bf16, f16, roc_fn};
use sealed::Law;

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
    pub(super) next: u64,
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
        self.draw(&shape.into_dims(), T::uniform(), [0; 2])
    }

    /// Floats of mean 0 and variance 1, on the current device. [`Rng`] has an example.
    #[track_caller]
    pub fn normal<T: SampleFloat>(&mut self, shape: impl IntoDims) -> Result<RocArray<T>> {
        self.draw(&shape.into_dims(), T::normal(), [0; 2])
    }

    /// Exponential floats of mean 1, on the current device. Divide them by a rate.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let waits = rocarray::random::Rng::new(1).exponential::<f32>(10_000)?;
    /// assert!(((&waits / 4.0).mean()? - 0.25).abs() < 0.01);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    pub fn exponential<T: SampleFloat>(&mut self, shape: impl IntoDims) -> Result<RocArray<T>> {
        self.draw(&shape.into_dims(), T::exponential(), [0; 2])
    }

    /// Poisson counts, on the current device.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let clicks = rocarray::random::Rng::new(1).poisson::<u32>(2.5, 10_000)?;
    /// assert!(clicks.sum()?.abs_diff(25_000) < 700);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `mean` is not from 0 to 10¹⁹, or `T` cannot hold ten standard deviations above it.
    #[track_caller]
    pub fn poisson<T: SampleInteger>(
        &mut self,
        mean: f64,
        shape: impl IntoDims,
    ) -> Result<RocArray<T>> {
        self.draw(&shape.into_dims(), T::poisson(), mean_and_most::<T>(mean)?)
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
        self.draw(&shape.into_dims(), T::integers(), ends(range)?)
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
        self.fill(target, T::uniform(), [0; 2])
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
        self.fill(target, T::normal(), [0; 2])
    }

    /// As [`exponential`](Self::exponential), into an array or a view.
    ///
    /// ```
    /// let mut x = rocarray::RocArray::<f64>::zeros(3)?;
    /// rocarray::random::Rng::new(1).fill_exponential(&mut x)?;
    /// assert!(x.to_vec()?.iter().all(|&x| x > 0.0));
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    pub fn fill_exponential<T: SampleFloat>(
        &mut self,
        target: &mut impl AsArrayMut<T>,
    ) -> Result<()> {
        self.fill(target, T::exponential(), [0; 2])
    }

    /// As [`poisson`](Self::poisson), into an array or a view.
    ///
    /// ```
    /// let mut x = rocarray::RocArray::<u16>::zeros(3)?;
    /// rocarray::random::Rng::new(1).fill_poisson(400.0, &mut x)?;
    /// assert!(x.to_vec()?.iter().all(|x| (300..500).contains(x)));
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    pub fn fill_poisson<T: SampleInteger>(
        &mut self,
        mean: f64,
        target: &mut impl AsArrayMut<T>,
    ) -> Result<()> {
        self.fill(target, T::poisson(), mean_and_most::<T>(mean)?)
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
        self.fill(target, T::integers(), ends(range)?)
    }

    /// Inside `fuse`, the numbers are an expression that later statements can compute as they read it.
    #[track_caller]
    fn draw<T: Element>(
        &mut self,
        shape: &[usize],
        law: Law<T>,
        parameters: [u64; 2],
    ) -> Result<RocArray<T>> {
        let _call = profile::call();
        let (device, len, seed) = (Device::current()?, run_len::<T>(), self.next);
        let has_runs = shape.last().is_some_and(|last| last % len == 0) && !shape.contains(&0);
        if !held::is_holding(&device) || capture::is_active() || !has_runs {
            // SAFETY: the kernel writes every element, and cannot fail.
            let mut array = unsafe { RocArray::uninit(shape) }?;
            return self.fill(&mut array, law, parameters).map(|()| array);
        }
        let mut runs = [shape, &[1]].concat();
        runs[shape.len() - 1] /= len;
        let values = Expr::positions(&runs).zip4(seed, parameters[0], parameters[1], (law.run)());
        let numbers = values.zip(Expr::positions(&[len]), (law.pick)()).reshape(shape);
        numbers.eval_on(&device).inspect(|_| _ = self.next_seed())
    }

    /// A call that fails leaves the generator as it was.
    #[track_caller]
    fn fill<T: Element>(
        &mut self,
        target: &mut dyn AsArrayMut<T>,
        law: Law<T>,
        parameters: [u64; 2],
    ) -> Result<()> {
        let _call = profile::call();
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
            overwrite.end((law.kernel)(self.next, parameters, &mut target).launch(items))?;
        } else {
            // SAFETY: the kernel writes every element, and cannot fail.
            let mut drawn = unsafe { RocArray::uninit_on(view.buffer.device(), view.shape) }?;
            (law.kernel)(self.next, parameters, &mut drawn).launch(items)?;
            target.assign(&drawn)?;
        }
        self.next_seed();
        Ok(())
    }
}

/// The least integer of a range, and how far above it the greatest is.
fn ends<T: SampleInteger>(range: impl RangeBounds<T>) -> Result<[u64; 2]> {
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
    Ok([least as u64, (most - least) as u64])
}

/// The bits of a Poisson mean, and the greatest count that a `T` holds.
fn mean_and_most<T: SampleInteger>(mean: f64) -> Result<[u64; 2]> {
    let most = T::EXTREMES[1] as u64;
    if !(0.0..=GREATEST_MEAN).contains(&mean) {
        let reason = format!("a Poisson mean must be from 0 to 1e19, and this is {mean:?}");
        return Err(Error::invalid(reason));
    }
    if mean + 10.0 * mean.sqrt() > most as f64 {
        let name = std::any::type_name::<T>();
        let reason =
            format!("Poisson counts of mean {mean:?} may not fit `{name}`; use a wider type");
        return Err(Error::invalid(reason));
    }
    Ok([mean.to_bits(), most])
}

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
    use crate::{AsArrayMut, Element, Launch, RocFn};

    /// A distribution. Its code takes a seed, and two parameters.
    #[derive(Clone, Copy)]
    #[expect(clippy::type_complexity, reason = "they are signatures")]
    pub struct Law<T> {
        pub(super) kernel: for<'a> fn(u64, [u64; 2], &'a mut dyn AsArrayMut<T>) -> Launch<'a>,
        /// The same for the run of a given number, and the element at a place in a run.
        pub(super) run: fn() -> RocFn<(i64, u64, u64, u64), [T; 4]>,
        pub(super) pick: fn() -> RocFn<([T; 4], i64), T>,
    }

    pub trait Float: Element {
        const PRECISION: u32;
        fn uniform() -> Law<Self>;
        fn normal() -> Law<Self>;
        fn exponential() -> Law<Self>;
    }

    pub trait Integer: Element {
        const EXTREMES: [i128; 2];
        fn widened(self) -> i128;
        fn integers() -> Law<Self>;
        fn poisson() -> Law<Self>;
    }
}

macro_rules! law {
    ($t:ty, $name:ident, $kernel:ident, $run:ident $(, $parameter:ident)*) => {
        #[inline]
        fn $name() -> Law<$t> {
            Law {
                kernel: |seed, [$($parameter,)* ..], out| $kernel(seed, $($parameter,)* out),
                run: || law!(@run $t, $run, [$($parameter)*]),
                pick: || roc_fn!(|run: [$t; 4], place: i64| -> $t { pick(run, place) }),
            }
        }
    };
    (@run $t:ty, $run:ident, []) => {
        roc_fn!(|run: i64, seed: u64, _first: u64, _second: u64| -> [$t; 4] { $run::<$t>(seed, run as u64) })
    };
    (@run $t:ty, $run:ident, [$($parameter:ident)+]) => {
        roc_fn!(|run: i64, seed: u64, first: u64, second: u64| -> [$t; 4] {
            $run::<$t>(seed, run as u64, first, second)
        })
    };
}

macro_rules! floats {
    ($($t:ty),*) => {$(
        impl SampleFloat for $t {}
        impl sealed::Float for $t {
            const PRECISION: u32 = <$t>::MANTISSA_DIGITS;
            law!($t, uniform, random_uniform, uniform_run);
            law!($t, normal, random_normal, normal_run);
            law!($t, exponential, random_exponential, exponential_run);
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
            law!($t, integers, random_integers, integer_run, least, above);
            law!($t, poisson, random_poisson, poisson_run, mean_bits, most);
        }
    )*};
}
integers!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);
