//! The methods that only complex operands have.

use super::{ArrayOps, power};
use crate::Complex;
use crate::array::expr::lazy::{Expr, Operand};
use crate::array::numeric::{Float, Floating, Number};

/// The element-wise methods that only complex arrays have. Their parts, conjugates and
/// elementary functions are in [`ArrayOps`].
///
/// ```
/// # use rocarray::{prelude::*, Complex};
/// let z = RocArray::from(&[Complex::new(3.0f32, 4.0)]);
/// assert_eq!((z.re() + z.conj().im()).to_vec()?, [-1.0]);
/// assert_eq!(z.norm_sqr().to_vec()?, [25.0]);
/// assert_eq!(z.scale(&RocArray::from(&[2.0])).to_vec()?, [Complex::new(6.0, 8.0)]);
/// # Ok::<(), rocarray::Error>(())
/// ```
pub trait ComplexOps<'a, P: Float>: ArrayOps<'a, Complex<P>>
where
    Complex<P>: Number,
{
    /// The squared magnitude of each element.
    #[track_caller]
    fn norm_sqr(self) -> Expr<'a, P> {
        let [re, im] = self.into_expr().parts();
        &re * &re + &im * &im
    }

    /// The angle of each element, from -π to π.
    #[track_caller]
    fn arg(self) -> Expr<'a, P> {
        let [re, im] = self.into_expr().parts();
        im.atan2(re)
    }

    /// Each element times a real number.
    #[track_caller]
    fn scale(self, factor: impl Operand<'a, P>) -> Expr<'a, Complex<P>> {
        let ([re, im], factor) = (self.into_expr().parts(), factor.into_expr());
        Expr::complex(re * &factor, im * &factor)
    }

    /// Each element over a real number.
    #[track_caller]
    fn unscale(self, divisor: impl Operand<'a, P>) -> Expr<'a, Complex<P>> {
        let ([re, im], divisor) = (self.into_expr().parts(), divisor.into_expr());
        Expr::complex(re / &divisor, im / &divisor)
    }

    /// Each element to a complex power.
    #[track_caller]
    fn powc(self, exponent: impl Operand<'a, Complex<P>>) -> Expr<'a, Complex<P>>
    where
        Complex<P>: Floating<Part = P>,
    {
        power(self.into_expr(), exponent.into_expr())
    }
}

impl<'a, P: Float, A: ArrayOps<'a, Complex<P>>> ComplexOps<'a, P> for A where Complex<P>: Number {}
