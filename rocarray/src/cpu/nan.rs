//! The checks of `ROCARRAY_CHECK_NAN` in a kernel or a `roc_fn!`.
//!
//! Numbers are recognised by their `TypeId`, so that the twins of methods need no further bounds.

use std::any::TypeId;
use std::ptr;

use half::{bf16, f16};
use num_complex::Complex;

use super::context::{Cx, Item, Outcome};
use crate::base::element::{Leaves, Scalar};
use crate::runtime::nan::{self, Format, Number};

/// The number at an address, if the type is that of one. The pair from `sin_cos` counts as complex.
///
/// # Safety
/// The address is that of a valid value of the type, which other threads access only as [`Leaves`].
unsafe fn read((at, ty): (*const u8, TypeId)) -> Option<Number> {
    macro_rules! of {
        ($t:ty, $scalar:ident, $is_complex:literal, |$x:pat_param| $parts:expr) => {
            if ty == TypeId::of::<$t>() {
                // SAFETY: the caller's promise.
                let $x = unsafe { <$t>::__load(at.cast()) };
                let format = Format { scalar: Scalar::$scalar, is_complex: $is_complex };
                return Some(Number { format, parts: $parts });
            }
        };
    }
    macro_rules! floats {
        ($($t:ident $scalar:ident),*) => {$(
            of!($t, $scalar, false, |x| [x.into(), 0.0]);
            of!(Complex<$t>, $scalar, true, |z| [z.re.into(), z.im.into()]);
            of!(($t, $t), $scalar, true, |(a, b)| [a.into(), b.into()]);
        )*};
    }
    floats!(f32 F32, f64 F64, f16 F16, bf16 Bf16);
    of!(i32, I32, false, |x| [x.into(), 0.0]);
    None
}

#[inline]
pub(super) fn number<T>(value: &T) -> Option<Number> {
    // SAFETY: it is a `T` that nothing writes.
    unsafe { read((ptr::from_ref(value).cast(), typeid::of::<T>())) }
}

/// The number that a value is, or refers to.
#[inline]
pub(super) fn referred<T: Leaves>(value: &T) -> Option<Number> {
    // SAFETY: the value is valid, and so is what it refers to.
    unsafe { read(T::__follow(value)) }
}

/// Stops the work-item if `result` is NaN and none of the operands is.
pub(super) fn check(
    name: &str,
    result: Option<Number>,
    operands: &[Option<Number>],
    item: Item<'_>,
) -> Outcome<()> {
    let operands = || operands.iter().flatten().copied();
    if result.is_some_and(Number::is_nan) && !operands().any(Number::is_nan) {
        return Err(item.nan_fault(&|| nan::reason(name, operands())));
    }
    Ok(())
}

/// The operands of a method, as a tuple.
pub trait Numbers {
    /// Each that is a number.
    fn numbers(&self) -> [Option<Number>; 3];
}

impl<A> Numbers for (A,) {
    fn numbers(&self) -> [Option<Number>; 3] {
        [number(&self.0), None, None]
    }
}

impl<A, B> Numbers for (A, B) {
    fn numbers(&self) -> [Option<Number>; 3] {
        [number(&self.0), number(&self.1), None]
    }
}

impl<A, B, C> Numbers for (A, B, C) {
    fn numbers(&self) -> [Option<Number>; 3] {
        [number(&self.0), number(&self.1), number(&self.2)]
    }
}

/// `method(operands)`, unless the launch checks for NaN and that makes one.
#[inline]
pub fn watched<A: Numbers, R>(
    name: &'static str,
    operands: A,
    method: impl FnOnce(A) -> Outcome<R>,
    cx: impl Cx,
) -> Outcome<R> {
    if !cx.checks_nan() {
        return method(operands);
    }
    let (numbers, result) = (operands.numbers(), method(operands)?);
    check(name, number(&result), &numbers, cx.item()).map(|()| result)
}

/// Repeats the steps of an iterator's `sum` or `product`, which `std` does not show.
pub(super) struct Total {
    pub multiplies: bool,
    pub so_far: Option<Number>,
}

impl Total {
    pub fn take(&mut self, next: Option<Number>, item: Item<'_>) -> Outcome<()> {
        let Some(next) = next else { return Ok(()) };
        let start = Number { parts: [f64::from(u8::from(self.multiplies)), 0.0], ..next };
        let total = self.so_far.unwrap_or(start);
        // Halves add up in `f32`. An `f64` has the digits to round once to that.
        let round = |x: f64| if next.format.scalar == Scalar::F64 { x } else { (x as f32).into() };
        let ([a, b], [c, d]) = (total.parts, next.parts);
        let (name, parts) = match (self.multiplies, next.format.is_complex) {
            (false, _) => ("add", [a + c, b + d]),
            (true, false) => ("mul", [a * c, 0.0]),
            (true, true) => ("mul", [round(a * c) - round(b * d), round(a * d) + round(b * c)]),
        };
        self.so_far = Some(Number { parts: parts.map(round), ..next });
        check(name, self.so_far, &[Some(total), Some(next)], item)
    }
}
