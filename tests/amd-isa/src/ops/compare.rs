//! Comparisons, on the vector and the scalar unit.

use half::f16;

use super::Table;
use crate::value::{Float, Value};

pub fn define(t: &mut Table) {
    integers::<u16>(t, "u16");
    integers::<i16>(t, "i16");
    integers::<u32>(t, "u32");
    integers::<i32>(t, "i32");
    integers::<u64>(t, "u64");
    integers::<i64>(t, "i64");
    floats::<f16>(t, "f16");
    floats::<f32>(t, "f32");
    floats::<f64>(t, "f64");

    // These compare with a 16-bit immediate.
    let by_outcome = [("lt", 1), ("eq", 2), ("le", 3), ("gt", 4), ("lg", 5), ("ge", 6)];
    for (name, outcomes) in by_outcome {
        let holds = move |order: std::cmp::Ordering| outcomes >> (order as i32 + 1) & 1 != 0;
        t.scalar(&format!("s_cmpk_{name}_i32"), move |a: i32, b: i16| holds(a.cmp(&b.into())));
        t.scalar(&format!("s_cmpk_{name}_u32"), move |a: u32, b: u16| holds(a.cmp(&b.into())));
    }
}

fn both<T: Value>(
    t: &mut Table,
    name: &str,
    ty: &str,
    test: impl Fn(T, T) -> bool + Copy + Send + Sync + 'static,
) {
    t.vector(&format!("v_cmp_{name}_{ty}"), test);
    t.scalar(&format!("s_cmp_{name}_{ty}"), test);
}

fn ordered<T: Value>(t: &mut Table, ty: &str) {
    both(t, "lt", ty, |a: T, b: T| a < b);
    both(t, "eq", ty, |a: T, b: T| a == b);
    both(t, "le", ty, |a: T, b: T| a <= b);
    both(t, "gt", ty, |a: T, b: T| a > b);
    both(t, "ge", ty, |a: T, b: T| a >= b);
}

fn integers<T: Value>(t: &mut Table, ty: &str) {
    ordered::<T>(t, ty);
    t.vector(&format!("v_cmp_ne_{ty}"), |a: T, b: T| a != b);
    t.scalar(&format!("s_cmp_lg_{ty}"), |a: T, b: T| a != b);
}

#[expect(clippy::neg_cmp_op_on_partial_ord, reason = "the negations hold for NaN")]
fn floats<T: Float>(t: &mut Table, ty: &str) {
    ordered::<T>(t, ty);
    let differ = |a: T, b: T| a.partial_cmp(&b).is_some_and(|order| order.is_ne());
    both(t, "lg", ty, differ);
    both(t, "nlg", ty, move |a: T, b: T| !differ(a, b));
    both(t, "o", ty, |a: T, b: T| !a.is_nan() && !b.is_nan());
    both(t, "u", ty, |a: T, b: T| a.is_nan() || b.is_nan());
    both(t, "nlt", ty, |a: T, b: T| !(a < b));
    both(t, "neq", ty, |a: T, b: T| a != b);
    both(t, "nle", ty, |a: T, b: T| !(a <= b));
    both(t, "ngt", ty, |a: T, b: T| !(a > b));
    both(t, "nge", ty, |a: T, b: T| !(a >= b));
    t.vector(&format!("v_cmp_class_{ty}"), |a: T, classes: u32| classes >> class(a) & 1 != 0);
}

/// The bit of a value's class: the two kinds of NaN, then from minus to plus infinity.
fn class<T: Float>(value: T) -> u32 {
    let magnitude = match value.exponent() {
        _ if value.is_nan() => return u32::from(!value.is_signalling()),
        0 => u32::from(!value.is_zero()),
        exponent => 2 + u32::from(exponent == T::MAX_EXPONENT),
    };
    if value.is_sign_negative() { 5 - magnitude } else { 6 + magnitude }
}
