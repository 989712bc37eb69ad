//! The test of `ROCARRAY_CHECK_NAN`, which kernels and array passes share.

use super::{BOOL, BinOp, Builder, Op, Temp};
use crate::base::element::{Scalar, Type};
use crate::runtime::nan::Format;

impl Builder {
    /// The format of a number. A `bool` has none.
    pub fn format(&self, value: Temp) -> Option<Format> {
        match *self.program.ty(value) {
            Type::Scalar(Scalar::Bool) => None,
            Type::Scalar(scalar) => Some(Format { scalar, is_complex: false }),
            Type::Complex(scalar) => Some(Format { scalar, is_complex: true }),
            _ => None,
        }
    }

    /// Whether a value is a float or a complex number.
    pub fn may_be_nan(&self, value: Temp) -> bool {
        self.format(value).is_some_and(|format| format.scalar.is_float())
    }

    /// Whether `result` is a number, or else one of the operands is NaN too. An operand that is a
    /// `bool` says whether some others are.
    pub fn makes_no_nan(&mut self, result: Temp, operands: &[Temp]) -> Temp {
        let is_nan = self.predicate("is_nan", &[result]);
        let mut holds = self.not(is_nan);
        for &operand in operands {
            let passes_one = match *self.program.ty(operand) {
                BOOL => operand,
                _ if self.may_be_nan(operand) => self.predicate("is_nan", &[operand]),
                _ => continue,
            };
            holds = self.binary(BinOp::BitOr, holds, passes_one);
        }
        holds
    }

    /// The bits of each part of each number, as `u64`s.
    pub fn words_of_numbers(&mut self, values: &[Temp]) -> Vec<Temp> {
        let mut words = Vec::new();
        for &value in values {
            let Some(Format { scalar, is_complex }) = self.format(value) else { continue };
            for index in 0..=usize::from(is_complex) {
                let part = match is_complex {
                    true => self.define(Type::Scalar(scalar), Op::Part(value, index)),
                    false => value,
                };
                let bits = Type::Scalar(Scalar::unsigned(scalar.size()));
                let bits = self.define(bits, Op::Reinterpret(part));
                words.push(self.cast(bits, Scalar::U64));
            }
        }
        words
    }
}
