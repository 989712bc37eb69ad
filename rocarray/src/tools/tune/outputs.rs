//! The arrays that a tuned kernel changes, and the check of what it left in them.

use std::any::Any;

use num_complex::Complex;
use num_traits::ToPrimitive;

use crate::{Element, Result, RocArray};

/// What a check says of a candidate's output. An error's text is why the answer is wrong.
pub type Verdict = Result<(), Box<dyn std::error::Error + Send + Sync>>;

/// Everything that a tuned kernel changes: an array, a tuple of arrays or of `&mut` arrays, or `()`.
/// A search restores it before each run and when it ends, even in an error or a panic.
///
/// ```
/// use rocarray::{RocArray, tune::Outputs};
/// let mut pair = (RocArray::from(&[1, 2]), RocArray::from(&[0.5f32]));
/// let saved = pair.save()?;
/// pair.0.set(0, 9)?;
/// pair.restore(&saved)?;
/// assert_eq!(pair.0.to_vec()?, [1, 2]);
/// # Ok::<(), rocarray::Error>(())
/// ```
pub trait Outputs {
    /// A copy of the contents.
    type Saved;

    /// Copies the contents.
    fn save(&self) -> Result<Self::Saved>;

    /// Puts the contents back.
    fn restore(&mut self, saved: &Self::Saved) -> Result<()>;
}

impl<T: Element> Outputs for RocArray<T> {
    type Saved = Self;

    fn save(&self) -> Result<Self> {
        self.to_device(self.device())
    }

    fn restore(&mut self, saved: &Self) -> Result<()> {
        // The caller's code may have put another array here.
        if (self.shape(), self.device()) != (saved.shape(), saved.device()) {
            *self = saved.save()?;
            return Ok(());
        }
        // SAFETY: both arrays are row-major and of one shape, and this one is borrowed exclusively.
        unsafe { self.buffer.copy_from(0, &saved.buffer, 0, saved.len() * size_of::<T>()) }
    }
}

impl<O: Outputs> Outputs for &mut O {
    type Saved = O::Saved;

    fn save(&self) -> Result<O::Saved> {
        O::save(self)
    }

    fn restore(&mut self, saved: &O::Saved) -> Result<()> {
        O::restore(self, saved)
    }
}

macro_rules! tuples {
    ($(($($part:ident $at:tt),*))*) => {$(
        impl<$($part: Outputs),*> Outputs for ($($part,)*) {
            type Saved = ($($part::Saved,)*);

            fn save(&self) -> Result<Self::Saved> {
                Ok(($(self.$at.save()?,)*))
            }

            fn restore(&mut self, _saved: &Self::Saved) -> Result<()> {
                // One that fails does not keep the others from being restored.
                [$(self.$at.restore(&_saved.$at)),*].into_iter().collect::<Result<()>>()
            }
        }
    )*};
}

tuples!(() (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));

/// Checks that each element is within `tolerance × |expected|` of the expected one. NaN matches
/// only NaN.
///
/// An element near zero is usually what is left of larger terms, so none is held to less than
/// `tolerance × typical`. That is the median magnitude of the expected values other than zero, or 1
/// if the median is larger.
///
/// ```
/// let x = rocarray::RocArray::from(&[1.0f32, 2.5]);
/// let wrong = rocarray::tune::close_to(&x, &[1.0, 2.0], 1e-6).unwrap_err();
/// assert_eq!(wrong.to_string(), "element 1 is 2.5, not 2.0");
/// let tiny = rocarray::RocArray::from(&[5e-9f32, 0.0]);
/// assert!(rocarray::tune::close_to(&tiny, &[5e-9, 5e-9], 1e-6).is_err());
/// ```
#[track_caller]
pub fn close_to<T>(array: &RocArray<T>, expected: &[T], tolerance: f64) -> Verdict
where
    T: Element + ToPrimitive + PartialEq + std::fmt::Debug,
{
    if array.len() != expected.len() {
        return Err(format!("there are {} elements, not {}", array.len(), expected.len()).into());
    }
    let typical = typical_magnitude(expected).min(1.0);
    let close = |got: &T, want: &T| {
        let Some((a, b)) = number(got).zip(number(want)) else { return false };
        let near =
            tolerance > 0.0 && b.is_finite() && (a - b).norm() <= tolerance * b.norm().max(typical);
        near || (a.is_nan() && b.is_nan())
    };
    let values = array.to_vec()?;
    match values.iter().zip(expected).position(|(got, want)| got != want && !close(got, want)) {
        Some(at) => Err(format!("element {at} is {:?}, not {:?}", values[at], expected[at]).into()),
        None => Ok(()),
    }
}

/// `ToPrimitive` has no answer for a complex number that is not real.
fn number<T: ToPrimitive + 'static>(value: &T) -> Option<Complex<f64>> {
    let any: &dyn Any = value;
    let single = any.downcast_ref().map(|z: &Complex<f32>| Complex::new(z.re.into(), z.im.into()));
    single.or(any.downcast_ref().copied()).or_else(|| value.to_f64().map(Complex::from))
}

/// The lower median of the finite magnitudes other than zero; 0 if there are none.
fn typical_magnitude<T: ToPrimitive + 'static>(values: &[T]) -> f64 {
    let magnitudes = values.iter().filter_map(number).map(Complex::norm);
    let mut magnitudes: Vec<_> =
        magnitudes.filter(|&size| size.is_finite() && size > 0.0).collect();
    let Some(last) = magnitudes.len().checked_sub(1) else { return 0.0 };
    *magnitudes.select_nth_unstable_by(last / 2, f64::total_cmp).1
}
