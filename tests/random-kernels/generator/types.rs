//! The types that random code computes with, and their literals.

use std::fmt;

use crate::Generator;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ty {
    Bool,
    Int { name: &'static str, bits: u32, signed: bool },
    Float(&'static str),
}

const fn int(name: &'static str, bits: u32) -> Ty {
    Ty::Int { name, bits, signed: name.as_bytes()[0] == b'i' }
}

pub const U8: Ty = int("u8", 8);
pub const U32: Ty = int("u32", 32);
pub const I64: Ty = int("i64", 64);
pub const U64: Ty = int("u64", 64);
pub const USIZE: Ty = int("usize", 64);
pub const F32: Ty = Ty::Float("f32");
pub const F64: Ty = Ty::Float("f64");

pub const INTEGERS: [Ty; 10] = [
    int("i8", 8),
    int("i16", 16),
    int("i32", 32),
    I64,
    int("isize", 64),
    U8,
    int("u16", 16),
    U32,
    U64,
    USIZE,
];

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Bool => "bool",
            Self::Int { name, .. } | Self::Float(name) => name,
        })
    }
}

impl Generator {
    pub fn integer_type(&mut self) -> Ty {
        self.pick(&INTEGERS)
    }

    pub fn number_type(&mut self) -> Ty {
        if self.one_in(4) { self.pick(&[F32, F64]) } else { self.integer_type() }
    }

    pub fn any_type(&mut self) -> Ty {
        if self.one_in(10) { Ty::Bool } else { self.number_type() }
    }

    /// A literal without a suffix, often an extreme one.
    pub fn bare_literal(&mut self, ty: Ty) -> String {
        match ty {
            Ty::Bool => self.word("true false").to_owned(),
            Ty::Float(_) => {
                let choices = "0.0 -0.0 0.1 0.5 1.0 -1.5 2.5 3.0 255.5 -129.0 16777217.0 \
                    2147483648.0 9.3e18 1.9e19 1e-40 3e38";
                self.word(choices).to_owned()
            }
            Ty::Int { bits, signed, .. } => {
                let max = (1i128 << (bits - u32::from(signed))) - 1;
                let (any, small) = (self.rng.i128(0..=max), self.rng.i128(1..10));
                let width = i128::from(bits);
                let value =
                    self.pick(&[0, 1, small, small, width - 1, width + 1, max / 2 + 1, max, any]);
                if signed && self.one_in(3) { -value - 1 } else { value }.to_string()
            }
        }
    }

    /// A constant whose type needs no inference.
    pub fn constant(&mut self, ty: Ty) -> String {
        match (ty, self.below(6)) {
            (Ty::Bool, _) => self.bare_literal(ty),
            (Ty::Int { .. }, 0) => format!("{ty}::{}", self.word("MIN MAX")),
            (Ty::Float(_), 0) => format!("{ty}::{}", self.word("NAN INFINITY MIN MIN_POSITIVE")),
            (_, 1) => format!("({} as {ty})", self.bare_literal(ty)),
            _ => format!("({}{ty})", self.bare_literal(ty)),
        }
    }
}
