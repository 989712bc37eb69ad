//! The element-wise functions that are built from others.

use super::{ArrayOps, select};
use crate::array::expr::lazy::Expr;
use crate::array::numeric::{Float, Floating, Measurable, Number, Ordered, cast, is_complex};
use crate::fusion::Ty;

/// The float that the parts of a `T` compute in.
type Wide<T> = <<T as Measurable>::Magnitude as Ordered>::TotalMean;

fn constant<T: Number>(value: f64) -> T {
    cast(value)
}

/// The same elements in the float that a real type computes in.
#[track_caller]
fn widened<T: Ordered>(x: Expr<'_, T>) -> Expr<'_, T::TotalMean> {
    x.convert()
}

/// `|z|`, which overflows only if the result does.
#[track_caller]
pub(super) fn modulus<T: Measurable>(z: Expr<'_, T>) -> Expr<'_, T::Magnitude> {
    let [re, im] = z.parts().map(widened);
    re.hypot(im).convert()
}

#[track_caller]
pub(super) fn sign<T: Number + Measurable>(x: Expr<'_, T>) -> Expr<'_, T> {
    let zero = constant::<T>(0.0);
    if const { is_complex::<T>() } {
        let [re, im] = x.clone().parts().map(widened);
        // Beside an infinite part, the other vanishes. Else a power of two keeps the modulus normal.
        let reach = re.abs().maximum(im.abs());
        let scale = select(
            reach.gt(constant::<Wide<T>>(1.0)),
            constant::<Wide<T>>(0.5),
            constant::<Wide<T>>(2f64.powi(60)),
        );
        let modulus = (&re * &scale).hypot(&im * &scale);
        let is_axis = re.is_infinite() ^ im.is_infinite();
        let [re, im] = [re, im].map(|part| {
            let on_axis = select(part.is_infinite(), part.signum(), constant::<Wide<T>>(0.0));
            select(&is_axis, on_axis, &part * &scale / &modulus)
        });
        return select(x.eq(zero), zero, Expr::of_parts(re, im));
    }
    let real = x.clone().convert::<T::Magnitude>();
    let [above, below] =
        [real.gt(cast::<u8, T::Magnitude>(0)), real.lt(cast::<u8, T::Magnitude>(0))];
    select(x.eq(&x), above.cast::<T>() - below.cast::<T>(), &x)
}

/// Whether a truncated division that leaves `rest` has rounded up.
#[track_caller]
fn has_rounded_up<'a, T: Number + Ordered>(
    rest: &Expr<'a, T>,
    divisor: &Expr<'a, T>,
) -> Expr<'a, bool> {
    let zero = constant::<T>(0.0);
    rest.ne(zero) & rest.lt(zero).ne(divisor.lt(zero))
}

#[track_caller]
pub(super) fn rem_floor<'a, T: Number + Ordered>(x: Expr<'a, T>, y: Expr<'a, T>) -> Expr<'a, T> {
    let rest = x % &y;
    let rest = select(has_rounded_up(&rest, &y), &rest + &y, &rest);
    if Ty::of::<T>().is_integer() { rest } else { widened(rest).copysign(widened(y)).convert() }
}

#[track_caller]
pub(super) fn div_floor<'a, T: Number + Ordered>(x: Expr<'a, T>, y: Expr<'a, T>) -> Expr<'a, T> {
    if Ty::of::<T>().is_integer() {
        // One division, so that a zero divisor is one fault.
        let quotient = &x / &y;
        return &quotient - has_rounded_up(&(x - &quotient * &y), &y).cast::<T>();
    }
    // The floor of the rounded quotient would be 10 for 1 / 0.1, though 0.1 is above a tenth.
    let (x, y, zero) = (widened(x), widened(y), constant::<T::TotalMean>(0.0));
    let (rest, plain) = (&x % &y, &x / &y);
    let near = (&x - &rest) / &y - has_rounded_up(&rest, &y).cast::<T::TotalMean>();
    let floor = near.floor();
    let whole = &floor + (&near - &floor).gt(constant::<T::TotalMean>(0.5)).cast::<T::TotalMean>();
    select(y.eq(zero), &plain, whole.copysign(&plain)).convert()
}

#[track_caller]
pub(super) fn ln_add_exp<'a, T: Float>(x: Expr<'a, T>, y: Expr<'a, T>) -> Expr<'a, T> {
    let (x, y) = (widened(x), widened(y));
    // Equal infinities have no difference.
    let apart = select(x.eq(&y), constant::<T::TotalMean>(0.0), (&x - &y).abs());
    (x.maximum(&y) + (-apart).exp().ln_1p()).convert()
}

#[track_caller]
pub(super) fn is_close<'a, T: Floating>(
    x: Expr<'a, T>,
    y: Expr<'a, T>,
    relative: f64,
    absolute: f64,
) -> Expr<'a, bool> {
    let magnitude = |z: Expr<'a, T>| widened(z.abs());
    let bound =
        magnitude(y.clone()) * constant::<Wide<T>>(relative) + constant::<Wide<T>>(absolute);
    x.eq(&y) | (magnitude(&x - &y).le(bound) & y.is_finite())
}
