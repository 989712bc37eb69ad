//! The factor that follows a library's unscaled transform.

use crate::array::cast;
use crate::linalg::RealField;
use crate::{ArrayOps, ArrayViewMut, Complex, Element, Result, roc_fn};

/// Which of a transform of `n` points and its inverse is scaled: NumPy's `norm`.
///
/// ```
/// # use rocarray::{fft::{self, Norm}, prelude::*};
/// let ones = RocArray::<f64>::ones(4)?;
/// assert_eq!(fft::rfft(&ones, (0, Norm::Ortho))?.get(0)?.re, 2.0);
/// assert_eq!(fft::rfft(&ones, (0, Norm::Forward))?.get(0)?.re, 1.0);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Norm {
    /// The inverse, by `1/n`.
    #[default]
    Backward,
    /// Both, by `1/√n`.
    Ortho,
    /// The forward transform, by `1/n`.
    Forward,
}

impl Norm {
    /// The factor for a transform over `axes` of a signal of that shape.
    pub(super) fn factor<R: RealField>(
        self,
        is_inverse: bool,
        shape: &[usize],
        axes: &[usize],
    ) -> R {
        let points: f64 = axes.iter().map(|&axis| shape[axis] as f64).product();
        cast(match (self, is_inverse) {
            (Self::Ortho, _) => points.sqrt().recip(),
            (Self::Backward, true) | (Self::Forward, false) => points.recip(),
            _ => 1.0,
        })
    }
}

/// Multiplies the real and the imaginary parts by a factor each.
#[track_caller]
pub(super) fn scale<R: RealField>(x: &mut ArrayViewMut<'_, Complex<R>>, re: R, im: R) -> Result<()>
where
    Complex<R>: Element,
{
    if [re, im] == [R::one(); 2] {
        return Ok(());
    }
    x.update(|x| x.map(roc_fn!(|z: Complex<R>| Complex::new(z.re * re, z.im * im))))
}
