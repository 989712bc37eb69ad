//! The methods of `bool`, bytes, floats, ranges and `Ordering` that the table of operations cannot have.

use std::cmp::Ordering;
use std::ops::Range;

use super::core_functions;

#[core_functions(bool)]
impl bool {
    fn then<T>(self, value: impl FnOnce() -> T) -> Option<T> {
        if self { Some(value()) } else { None }
    }
}

#[core_functions(num)]
impl u8 {
    fn is_ascii(&self) -> bool {
        *self < 0x80
    }

    fn is_ascii_digit(&self) -> bool {
        matches!(*self, b'0'..=b'9')
    }

    fn is_ascii_hexdigit(&self) -> bool {
        matches!(*self, b'0'..=b'9' | b'a'..=b'f' | b'A'..=b'F')
    }

    fn is_ascii_lowercase(&self) -> bool {
        matches!(*self, b'a'..=b'z')
    }

    fn is_ascii_uppercase(&self) -> bool {
        matches!(*self, b'A'..=b'Z')
    }

    fn is_ascii_alphabetic(&self) -> bool {
        (*self | 0x20).is_ascii_lowercase()
    }

    fn is_ascii_alphanumeric(&self) -> bool {
        self.is_ascii_alphabetic() || self.is_ascii_digit()
    }

    fn is_ascii_whitespace(&self) -> bool {
        matches!(*self, b'\t' | b'\n' | b'\x0C' | b'\r' | b' ')
    }

    fn eq_ignore_ascii_case(&self, other: &u8) -> bool {
        self.to_ascii_lowercase() == other.to_ascii_lowercase()
    }

    fn to_ascii_lowercase(&self) -> u8 {
        *self | (self.is_ascii_uppercase() as u8) << 5
    }

    fn to_ascii_uppercase(&self) -> u8 {
        *self ^ (self.is_ascii_lowercase() as u8) << 5
    }
}

macro_rules! floats {
    ($($float:ident: $signed:ident),*) => {$(
        #[core_functions(num)]
        impl $float {
            fn total_cmp(&self, other: &$float) -> Ordering {
                // The bits count up as signed integers, except among negative numbers.
                let (a, b) = (self.to_bits() as $signed, other.to_bits() as $signed);
                let flip = (a & b) >> ($signed::BITS - 1);
                (a ^ flip).cmp(&(b ^ flip))
            }
        }
    )*};
}

floats!(f32: i32, f64: i64);

#[core_functions(ops)]
impl<T: PartialOrd> Range<T> {
    fn is_empty(&self) -> bool {
        !(self.start < self.end)
    }
}

#[core_functions(ops)]
impl Range<usize> {
    fn len(&self) -> usize {
        self.end.saturating_sub(self.start)
    }
}

#[core_functions(cmp)]
impl Ordering {
    fn is_eq(self) -> bool {
        self == Ordering::Equal
    }

    fn is_ne(self) -> bool {
        self != Ordering::Equal
    }

    fn is_lt(self) -> bool {
        self == Ordering::Less
    }

    fn is_gt(self) -> bool {
        self == Ordering::Greater
    }

    fn is_le(self) -> bool {
        self != Ordering::Greater
    }

    fn is_ge(self) -> bool {
        self != Ordering::Less
    }

    fn reverse(self) -> Ordering {
        Ordering::Equal.cmp(&self)
    }

    fn then(self, other: Ordering) -> Ordering {
        if self.is_eq() { other } else { self }
    }

    fn then_with(self, other: impl FnOnce() -> Ordering) -> Ordering {
        if self.is_eq() { other() } else { self }
    }
}
