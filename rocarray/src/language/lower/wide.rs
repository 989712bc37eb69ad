//! `u128` and `i128`, which the IR knows only as structs of two words.
//!
//! The methods here stand in front of the builder's, so the rest of the lowering treats every integer
//! alike. What works word by word is written out, where the prover can follow it. The rest calls
//! `codegen/prelude/wide.h`.

use super::Lowering;
use crate::base::element::{Scalar, Type, Width};
use crate::ir::{BinOp, Op, Temp, USIZE};

impl Lowering {
    pub(super) fn is_wide(&self, x: Temp) -> bool {
        self.program.ty(x).is_wide()
    }

    /// Of an integer. Anything else counts as one unsigned bit.
    pub(super) fn width(&self, x: Temp) -> Width {
        self.program.ty(x).width().unwrap_or(Width { bits: 1, is_signed: false })
    }

    /// The low and the high word of any integer or `bool`, once it is extended.
    pub(super) fn words(&mut self, x: Temp) -> [Temp; 2] {
        if !self.is_wide(x) {
            let high = if self.width(x).is_signed {
                let word = self.builder.cast(x, Scalar::I64);
                self.builder.with(BinOp::Shr, word, 63)
            } else {
                self.usize(0)
            };
            return [x, high].map(|word| self.builder.cast(word, Scalar::U64));
        }
        match self.program.op(x) {
            Op::Build(words) => [words[0], words[1]],
            Op::Constant(_) => [self.usize(0); 2],
            _ => [0, 1].map(|index| self.define(USIZE, Op::Part(x, index))),
        }
    }

    fn joined_words(&mut self, like: Temp, words: [Temp; 2]) -> Temp {
        self.define(self.program.ty(like).clone(), Op::Build(words.into()))
    }

    /// An integer of the type of `like`, wrapped to fit.
    pub(super) fn integer(&mut self, like: Temp, value: i128) -> Temp {
        if !self.is_wide(like) {
            return self.builder.integer(like, value);
        }
        let words = [value, value >> 64].map(|word| self.usize(word as usize));
        self.joined_words(like, words)
    }

    /// `a op value`, for an integer `a`.
    pub(super) fn with(&mut self, op: BinOp, a: Temp, value: i128) -> Temp {
        let b = self.integer(a, value);
        self.binary(op, a, b)
    }

    /// An operator on two values of one type, or a shift.
    pub(super) fn binary(&mut self, op: BinOp, a: Temp, b: Temp) -> Temp {
        use BinOp::*;
        let is_shift = matches!(op, Shl | Shr) && (self.is_wide(a) || self.is_wide(b));
        let b = if is_shift { self.cast(b, Scalar::U32) } else { b };
        if !self.is_wide(a) {
            return self.builder.binary(op, a, b);
        }
        let name = match op {
            Add => "wrapping_add",
            Sub => "wrapping_sub",
            Mul => "wrapping_mul",
            Div => "quotient",
            Rem => "remainder",
            Shl => "wrapping_shl",
            Shr => "wrapping_shr",
            Lt => return self.predicate("less", &[a, b]),
            Gt => return self.predicate("less", &[b, a]),
            Le | Ge | Ne => {
                let opposite = self.binary(op.negated().unwrap_or(Eq), a, b);
                return self.not(opposite);
            }
            BitAnd | BitOr | BitXor | Eq => {
                let (left, right) = (self.words(a), self.words(b));
                let [low, high] = [0, 1].map(|k| self.builder.binary(op, left[k], right[k]));
                return match op {
                    Eq if self.program.constant(low) == Some(0) => low,
                    Eq => self.builder.binary(BitAnd, high, low),
                    _ => self.joined_words(a, [low, high]),
                };
            }
        };
        self.call(name, &[a, b])
    }

    /// `x as to`.
    pub(super) fn cast(&mut self, x: Temp, to: Scalar) -> Temp {
        let x = match to {
            _ if !self.is_wide(x) => x,
            Scalar::F64 => self.define(Type::Scalar(to), Op::Call("to_f64", vec![x])),
            _ if to.is_float() => {
                self.define(Type::Scalar(Scalar::F32), Op::Call("to_f32", vec![x]))
            }
            _ => self.words(x)[0],
        };
        self.builder.cast(x, to)
    }

    /// `x as to`, for any type of number. Any other leaves `x` as it is.
    pub(super) fn cast_to(&mut self, x: Temp, to: &Type) -> Temp {
        let op = match (to.scalar(), to.width()) {
            (Some(to), _) => return self.cast(x, to),
            (None, None) => return x,
            (None, Some(Width { is_signed, .. })) if self.scalar(x).is_float() => {
                let name = if is_signed { "wide::from_f64<true>" } else { "wide::from_f64<false>" };
                Op::Call(name, vec![self.cast(x, Scalar::F64)])
            }
            _ => Op::Build(self.words(x).into()),
        };
        self.define(to.clone(), op)
    }
}
