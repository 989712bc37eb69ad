//! The arrays that a tuned kernel changes, and the check of what it left in them.

use num_traits::ToPrimitive;

use crate::{Element, Result, RocArray};

/// What a check says of a candidate's output. An error's text is why the answer is wrong.
pub type Verdict = Result<(), Box<dyn std::error::Error + Send + Sync>>;

/// Everything that a tuned kernel changes: an array, a tuple of arrays or of `&mut` arrays, or `()`.
/// A search restores it before each run and when it ends.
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
                $(self.$at.restore(&_saved.$at)?;)*
                Ok(())
            }
        }
    )*};
}

tuples!(() (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));

/// Checks that each element is within `tolerance × max(1, |expected|)` of the expected one. NaN
/// matches only NaN.
///
/// ```
/// let x = rocarray::RocArray::from(&[1.0f32, 2.5]);
/// let wrong = rocarray::tune::close_to(&x, &[1.0, 2.0], 1e-6).unwrap_err();
/// assert_eq!(wrong.to_string(), "element 1 is 2.5, not 2.0");
/// ```
pub fn close_to<T>(array: &RocArray<T>, expected: &[T], tolerance: f64) -> Verdict
where
    T: Element + ToPrimitive + PartialEq + std::fmt::Debug,
{
    if array.len() != expected.len() {
        return Err(format!("there are {} elements, not {}", array.len(), expected.len()).into());
    }
    let close = |got: &T, want: &T| {
        let [a, b] = [got, want].map(|value| value.to_f64().unwrap_or(f64::NAN));
        let near =
            tolerance > 0.0 && b.is_finite() && (a - b).abs() <= tolerance * b.abs().max(1.0);
        near || (a.is_nan() && b.is_nan())
    };
    let values = array.to_vec()?;
    match values.iter().zip(expected).position(|(got, want)| got != want && !close(got, want)) {
        Some(at) => Err(format!("element {at} is {:?}, not {:?}", values[at], expected[at]).into()),
        None => Ok(()),
    }
}
