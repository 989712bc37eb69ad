//! The text of one element. Rust prints a float in full however long that is, so a very large or
//! very small one gets an exponent here.

use crate::{Complex, Element, bf16, f16};
use num_traits::Float;
use std::any::Any;
use std::fmt::{self, Debug, Display, Formatter, LowerExp};

/// `value` as `{}` prints it, or as `{:.precision}` does.
pub(super) fn display<T: Element + Display>(value: &T, precision: Option<usize>) -> String {
    shortened(value, precision, false).unwrap_or_else(|| text(value, precision))
}

/// `value` as `{:?}` prints it, or as `{:.precision?}` does.
pub(super) fn debug<T: Element + Debug>(value: &T, precision: Option<usize>) -> String {
    shortened(value, precision, true).unwrap_or_else(|| debug_text(value, precision))
}

fn text(value: &dyn Display, precision: Option<usize>) -> String {
    precision.map_or_else(|| format!("{value}"), |digits| format!("{value:.digits$}"))
}

fn debug_text(value: &dyn Debug, precision: Option<usize>) -> String {
    precision.map_or_else(|| format!("{value:?}"), |digits| format!("{value:.digits$?}"))
}

/// The text of a float or a complex number.
fn shortened(value: &dyn Any, precision: Option<usize>, is_debug: bool) -> Option<String> {
    let half = value.downcast_ref::<f16>().map(|x| x.to_f32());
    let half = half.or(value.downcast_ref::<bf16>().map(|x| x.to_f32()));
    let value = half.as_ref().map_or(value, |x| x);
    of_floats::<f32>(value, precision, is_debug).or(of_floats::<f64>(value, precision, is_debug))
}

fn of_floats<F>(value: &dyn Any, precision: Option<usize>, is_debug: bool) -> Option<String>
where
    F: Float + Debug + Display + LowerExp + 'static,
{
    if let Some(&x) = value.downcast_ref::<F>() {
        let x = &Short(x);
        return Some(if is_debug { debug_text(x, precision) } else { text(x, precision) });
    }
    let &Complex { re, im } = value.downcast_ref::<Complex<F>>()?;
    if is_debug {
        return Some(debug_text(&Complex::new(Short(re), Short(im)), precision));
    }
    let sign = if im.is_sign_negative() && !im.is_nan() { '-' } else { '+' };
    Some(format!("{}{sign}{}i", text(&Short(re), precision), text(&Short(im.abs()), precision)))
}

/// A float that has an exponent from 10¹⁶ up, and below 10⁻⁴ unless a precision rounds it.
pub(super) struct Short<F>(pub F);

macro_rules! formats {
    ($($Format:ident)*) => {$(
        impl<F: Float + $Format + LowerExp> $Format for Short<F> {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                let size = Some(self.0.abs());
                let is_tiny = !self.0.is_zero() && size < F::from(1e-4) && f.precision().is_none();
                match is_tiny || size >= F::from(1e16) {
                    true => LowerExp::fmt(&self.0, f),
                    false => $Format::fmt(&self.0, f),
                }
            }
        }
    )*};
}

formats!(Display Debug);
