//! Intervals of integers, and what Rust's operators make of them.

use super::BinOp;
use crate::base::element::{Constant, Scalar, Type};

/// Every value from `low` to `high`. There is at least one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Range {
    pub low: i128,
    pub high: i128,
}

impl Range {
    pub const EITHER: Self = Self { low: 0, high: 1 };
    /// The values on which signed and unsigned 32-bit arithmetic agree with 64-bit arithmetic.
    pub const NARROW: Self = Self { low: 0, high: i32::MAX as i128 };
    pub const UNSIGNED: Self = Self { low: 0, high: u32::MAX as i128 };

    pub fn exactly(value: i128) -> Self {
        Self { low: value, high: value }
    }

    pub fn below(end: u64) -> Self {
        Self { low: 0, high: i128::from(end.max(1) - 1) }
    }

    pub fn full(ty: Scalar) -> Self {
        Self { low: ty.least(), high: ty.greatest() }
    }

    pub fn of_bits(ty: Scalar, bits: u64) -> Self {
        let (value, full) = (i128::from(bits), Self::full(ty));
        Self::exactly(if value > full.high { value + 2 * full.low } else { value })
    }

    /// The range of the numbers of type `wanted` in a constant, if it has any.
    pub fn of_all(wanted: Scalar, ty: &Type, constant: &Constant) -> Option<Self> {
        match constant {
            Constant::Bits(bits) => {
                (ty.scalar() == Some(wanted)).then(|| Self::of_bits(wanted, *bits))
            }
            Constant::Parts(parts) => {
                let of_part = |(index, part)| Self::of_all(wanted, &ty.part(index), part);
                parts.iter().enumerate().filter_map(of_part).reduce(Self::union)
            }
            Constant::Variant(..) => Some(Self::full(wanted)),
        }
    }

    pub fn single(self) -> Option<i128> {
        (self.low == self.high).then_some(self.low)
    }

    pub fn within(self, outer: Self) -> bool {
        outer.low <= self.low && self.high <= outer.high
    }

    pub fn union(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    pub fn intersect(self, other: Self) -> Option<Self> {
        let (low, high) = (self.low.max(other.low), self.high.min(other.high));
        (low <= high).then_some(Self { low, high })
    }

    /// These values after they wrap to `ty`.
    pub fn wrap(self, ty: Scalar) -> Self {
        if self.within(Self::full(ty)) { self } else { Self::full(ty) }
    }

    /// The results of `a op b` before they wrap to `ty`, which is the type of `a`.
    pub fn apply(op: BinOp, a: Self, b: Self, ty: Scalar) -> Option<Self> {
        let corners = |b: Self, f: fn(i128, i128) -> Option<i128>| {
            let all = [f(a.low, b.low)?, f(a.low, b.high)?, f(a.high, b.low)?, f(a.high, b.high)?];
            all.map(Self::exactly).into_iter().reduce(Self::union)
        };
        let natural = a.low >= 0 && b.low >= 0;
        let shifts = b.within(Self::below(8 * ty.size() as u64));
        let divisor = Self { low: b.low.max(1), high: b.high.max(1) };
        match op {
            BinOp::Add => Some(Self { low: a.low + b.low, high: a.high + b.high }),
            BinOp::Sub => Some(Self { low: a.low - b.high, high: a.high - b.low }),
            BinOp::Mul => corners(b, i128::checked_mul),
            BinOp::Div if b.low >= 0 => corners(divisor, i128::checked_div),
            BinOp::Rem if b.low >= 0 => Some(Self {
                low: a.low.clamp(1 - divisor.high, 0),
                high: a.high.clamp(0, divisor.high - 1),
            }),
            BinOp::Shl if shifts => corners(b, |a, b| a.checked_mul(1 << b)),
            BinOp::Shr if shifts => corners(b, |a, b| Some(a >> b)),
            BinOp::BitAnd if ty == Scalar::Bool => corners(b, |a, b| Some(a & b)),
            BinOp::BitAnd => {
                let masks = [a, b].into_iter().filter(|mask| mask.low >= 0);
                Some(Self { low: 0, high: masks.map(|mask| mask.high).min()? })
            }
            BinOp::BitOr | BinOp::BitXor if natural => Some(Self {
                low: if op == BinOp::BitOr { a.low.max(b.low) } else { 0 },
                high: (1 << (128 - a.high.max(b.high).leading_zeros())) - 1,
            }),
            _ => {
                let possible = |op| Self::satisfying(op, a, b).is_some();
                let opposite = op.negated()?;
                Some(Self { low: (!possible(opposite)).into(), high: possible(op).into() })
            }
        }
    }

    /// The parts of `a` and `b` for which the comparison `a op b` can hold.
    pub fn satisfying(op: BinOp, a: Self, b: Self) -> Option<(Self, Self)> {
        let at_most = |gap: i128, a: Self, b: Self| {
            let left = a.intersect(Self { low: a.low, high: b.high - gap })?;
            Some((left, Self { low: b.low.max(a.low + gap), high: b.high }))
        };
        let without = |a: Self, b: Self| {
            let [low, high] = [a.low, a.high].map(|end| i128::from(b.single() == Some(end)));
            a.intersect(Self { low: a.low + low, high: a.high - high })
        };
        match op {
            BinOp::Lt => at_most(1, a, b),
            BinOp::Le => at_most(0, a, b),
            BinOp::Gt => at_most(1, b, a).map(|(b, a)| (a, b)),
            BinOp::Ge => at_most(0, b, a).map(|(b, a)| (a, b)),
            BinOp::Eq => a.intersect(b).map(|both| (both, both)),
            BinOp::Ne => Some((without(a, b)?, without(b, a)?)),
            _ => Some((a, b)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What Rust gives for 8-bit operands, or `None` where it panics.
    fn evaluate(op: BinOp, a: i128, b: i128, signed: bool) -> Option<i128> {
        macro_rules! with {
            ($t:ty) => {{
                let (a, b) = (a as $t, b as $t);
                Some(i128::from(match op {
                    BinOp::Add => a.wrapping_add(b),
                    BinOp::Sub => a.wrapping_sub(b),
                    BinOp::Mul => a.wrapping_mul(b),
                    BinOp::Div => a.checked_div(b)?,
                    BinOp::Rem => a.checked_rem(b)?,
                    BinOp::BitAnd => a & b,
                    BinOp::BitOr => a | b,
                    BinOp::BitXor => a ^ b,
                    BinOp::Shl => a.wrapping_shl(b as u32),
                    BinOp::Shr => a.wrapping_shr(b as u32),
                    BinOp::Eq => (a == b).into(),
                    BinOp::Ne => (a != b).into(),
                    BinOp::Lt => (a < b).into(),
                    BinOp::Le => (a <= b).into(),
                    BinOp::Gt => (a > b).into(),
                    BinOp::Ge => (a >= b).into(),
                }))
            }};
        }
        if signed { with!(i8) } else { with!(u8) }
    }

    fn check(op: BinOp, a: Range, b: Range, ty: Scalar) {
        let claimed = Range::apply(op, a, b, ty).map_or(Range::full(ty), |range| range.wrap(ty));
        let holds = |value, range| Range::exactly(value).within(range);
        let members = |r: Range| {
            (r.low..=r.high).filter(move |x| r.high - x < 3 || x - r.low < 3 || x % 16 == 0)
        };
        for (x, y) in members(a).flat_map(|x| members(b).map(move |y| (x, y))) {
            let Some(result) = evaluate(op, x, y, ty.is_signed()) else { continue };
            assert!(holds(result, claimed), "{x} {op:?} {y} = {result} is outside {claimed:?}");
            if op.negated().is_some() && result == 1 {
                let (left, right) = Range::satisfying(op, a, b).expect("this pair satisfies it");
                assert!(holds(x, left) && holds(y, right), "{x} {op:?} {y} was ruled out");
            }
        }
    }

    #[test]
    fn ranges_hold_every_result() {
        use BinOp::*;
        let ends =
            [(Scalar::I8, [-128, -9, -1, 0, 1, 7, 127]), (Scalar::U8, [0, 1, 2, 7, 8, 129, 255])];
        for (ty, ends) in ends {
            let pairs = ends.iter().flat_map(|&low| ends.map(|high| Range { low, high }));
            let ranges: Vec<_> = pairs.filter(|range| range.low <= range.high).collect();
            for op in
                [Add, Sub, Mul, Div, Rem, BitAnd, BitOr, BitXor, Shl, Shr, Eq, Ne, Lt, Le, Gt, Ge]
            {
                ranges.iter().for_each(|&a| ranges.iter().for_each(|&b| check(op, a, b, ty)));
            }
        }
    }

    #[test]
    fn a_product_too_large_for_128_bits_is_unknown() {
        let all = Range::full(Scalar::U64);
        assert_eq!(Range::apply(BinOp::Mul, all, all, Scalar::U64), None);
    }
}
