//! Why a built-in operation failed, in Rust's own words. Every back end takes its text from here.

pub const DIVIDE_BY_ZERO: &str = "attempt to divide by zero";
pub const REMAINDER_BY_ZERO: &str = "attempt to calculate the remainder with a divisor of zero";
pub const DIVIDE_OVERFLOW: &str = "attempt to divide with overflow";
pub const REMAINDER_OVERFLOW: &str = "attempt to calculate the remainder with overflow";
pub const ADD_OVERFLOW: &str = "attempt to add with overflow";
pub const SUBTRACT_OVERFLOW: &str = "attempt to subtract with overflow";
pub const MULTIPLY_OVERFLOW: &str = "attempt to multiply with overflow";
pub const NEGATE_OVERFLOW: &str = "attempt to negate with overflow";
pub const SHIFT_LEFT_OVERFLOW: &str = "attempt to shift left with overflow";
pub const SHIFT_RIGHT_OVERFLOW: &str = "attempt to shift right with overflow";
pub const UNWRAP_NONE: &str = "called `Option::unwrap()` on a `None` value";
pub const ZERO_STEP: &str = "assertion failed: step != 0";
pub const LOGARITHM: &str = "argument of integer logarithm must be positive";
pub const SQUARE_ROOT: &str = "argument of integer square root cannot be negative";
pub const SPLIT: &str = "mid > len";

/// `unwrap` of an `Err`, or `expect` with this text.
pub fn unwrap_error(text: Option<&str>, error: &crate::language::Operand) -> String {
    format!("{}: {error:?}", text.unwrap_or("called `Result::unwrap()` on an `Err` value"))
}

pub fn index(len: u64, index: u64) -> String {
    format!("index out of bounds: the len is {len} but the index is {index}")
}

pub fn axis_index(axis: usize, len: u64, index: u64) -> String {
    format!("index out of bounds on axis {axis}: the len is {len} but the index is {index}")
}

/// `start..end`, or `start..=end` if `inclusive`, does not lie within `len` elements.
pub fn range(len: u64, start: u64, end: u64, inclusive: bool) -> String {
    if start > len {
        format!("range start index {start} out of range for slice of length {len}")
    } else if end > len || (inclusive && end == len) {
        format!("range end index {end} out of range for slice of length {len}")
    } else {
        format!("slice index starts at {start} but ends at {}", end + u64::from(inclusive))
    }
}

pub fn clamp(
    min: &crate::language::Operand,
    max: &crate::language::Operand,
    float: bool,
) -> String {
    let nan = if float { ", or either was NaN" } else { "" };
    format!("min > max{nan}. min = {min:?}, max = {max:?}")
}
