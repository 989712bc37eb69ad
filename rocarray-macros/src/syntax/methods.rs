//! The methods that device code can call without a `#[roc_device] impl`.

use syn::Ident;

/// What a method name means on a built-in type. A user's type may define any of them too.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MethodKind {
    /// A method of numbers, `bool` or `Complex`, with values for arguments.
    Numeric,
    /// A method of slices, arrays, views, `Option` or ranges.
    Structural,
    /// An iterator source or adapter, valid in the head of a `for` loop.
    Iterator,
    /// Not built in.
    User,
}

const NUMERIC: &str = "
    wrapping_add wrapping_sub wrapping_mul wrapping_div wrapping_rem wrapping_neg wrapping_abs
    wrapping_shl wrapping_shr wrapping_pow wrapping_add_signed
    checked_add checked_sub checked_mul checked_div checked_rem checked_neg checked_abs
    checked_shl checked_shr checked_pow checked_add_signed checked_div_euclid checked_rem_euclid
    checked_ilog2 checked_ilog10 checked_next_power_of_two
    saturating_add saturating_sub saturating_mul saturating_div saturating_neg saturating_abs
    saturating_pow saturating_add_signed overflowing_add overflowing_sub overflowing_mul
    min max clamp abs abs_diff unsigned_abs signum pow isqrt ilog2 ilog10 midpoint
    count_ones count_zeros leading_zeros trailing_zeros leading_ones trailing_ones
    rotate_left rotate_right swap_bytes reverse_bits is_power_of_two next_power_of_two
    div_euclid rem_euclid div_ceil next_multiple_of is_multiple_of is_positive is_negative
    cast_signed cast_unsigned
    copysign floor ceil round round_ties_even trunc fract sqrt cbrt recip mul_add powi powf
    exp exp2 exp_m1 ln ln_1p log log2 log10 hypot sin cos tan sin_cos asin acos atan atan2
    sinh cosh tanh asinh acosh atanh to_degrees to_radians
    is_nan is_infinite is_finite is_normal is_subnormal is_sign_positive is_sign_negative
    to_bits to_f32 to_f64 as_ into clone is_zero is_one then_some
    conj norm norm_sqr l1_norm arg inv scale unscale";

const STRUCTURAL: &str = "
    len is_empty get get_mut get_unchecked get_unchecked_mut first last swap fill
    split_at split_at_mut as_slice as_mut_slice shape contains
    is_some is_none unwrap expect unwrap_or unwrap_or_else copied cloned or map map_or and_then";

const ITERATOR: &str = "iter iter_mut into_iter enumerate zip rev step_by take skip";

const CONSUMERS: &str = "collect for_each filter filter_map flat_map fold chain windows chunks";

const ALLOCATING: &str = "to_vec to_string to_owned";

/// Classifies a method by name, or refuses one that can only be a mistake.
pub fn classify_method(name: &Ident) -> syn::Result<MethodKind> {
    let text = name.to_string();
    let among = |names: &str| names.split_whitespace().any(|known| known == text);
    if among(NUMERIC) {
        Ok(MethodKind::Numeric)
    } else if among(STRUCTURAL) {
        Ok(MethodKind::Structural)
    } else if among(ITERATOR) {
        Ok(MethodKind::Iterator)
    } else if among(CONSUMERS) {
        let message = format!("`{text}` is not available in device code; write a `for` loop");
        Err(syn::Error::new(name.span(), message))
    } else if among(ALLOCATING) {
        Err(syn::Error::new(name.span(), super::macros::NO_HEAP))
    } else {
        Ok(MethodKind::User)
    }
}
