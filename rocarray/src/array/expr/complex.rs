//! Expressions of complex numbers: their parts, and their functions.

use super::lazy::{Expr, Operand};
use super::node::{self, Built, here};
use crate::Complex;
use crate::array::loops::forms;
use crate::array::loops::op::Op;
use crate::array::numeric::{Float, Measurable, Number, Numeric};
use crate::fusion::Ty;
use crate::launch::element_fn::ElementFn;

/// Applies a function of `complex_functions.rs` to operands, of which the first has the complex type `$t`.
///
/// Only the precision of `$t` is compiled into the user's program, and nothing if `$t` is real.
macro_rules! complex_function {
    ($t:ty, $name:expr, $operands:expr, $($closure:tt)*) => {{
        fn function<P: $crate::array::numeric::sealed::Part>() -> $crate::launch::element_fn::ElementFn
        where
            $crate::Complex<P>: $crate::Element,
        {
            $crate::roc_fn!($($closure)*).erased
        }
        let function = if const { align_of::<$t>() == 4 } { function::<f32>() } else { function::<f64>() };
        $crate::array::expr::lazy::Expr::new($crate::array::expr::complex::call($name, function, $crate::fusion::Ty::of::<$t>(), $operands))
    }};
}
pub(super) use complex_function;

#[track_caller]
pub(super) fn call<'a>(
    name: &'static str,
    function: ElementFn,
    result: Ty,
    operands: &[&Built<'a>],
) -> Built<'a> {
    node::watch(name, node::apply(here(Op::of_user(name, function))?, result, operands), operands)
}

impl<'a, P: Float> Expr<'a, Complex<P>>
where
    Complex<P>: Number,
{
    /// The complex numbers with these parts, which broadcast.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let phase = RocArray::from(&[0.0f32]);
    /// assert_eq!(Expr::complex(0.0, &phase).exp().to_vec()?, [Complex::new(1.0, 0.0)]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    pub fn complex(re: impl Operand<'a, P>, im: impl Operand<'a, P>) -> Self {
        Self::of_parts(re.into_expr(), im.into_expr())
    }
}

impl<'a, T: Numeric> Expr<'a, T> {
    /// `T` must be the complex type whose parts are `P`s.
    #[track_caller]
    pub(super) fn of_parts<P: Numeric>(re: Expr<'a, P>, im: Expr<'a, P>) -> Self {
        Self::apply(forms::of_parts::<P, T>(), &[&re.built, &im.built])
    }
}

impl<'a, T: Measurable> Expr<'a, T> {
    /// The real and the imaginary parts. `T` must be complex.
    #[track_caller]
    pub(super) fn parts(self) -> [Expr<'a, T::Magnitude>; 2] {
        let im = Expr::apply(forms::im::<T>(), &[&self.built]);
        [self.convert(), im]
    }
}
