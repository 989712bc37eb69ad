//! Random expressions. Each binds as tightly as a name, and has a type that rustc knows at once.

use std::mem;

use crate::Generator;
use crate::types::{F32, F64, Ty, U32, USIZE};

impl Generator {
    pub fn expr(&mut self, ty: Ty, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1).filter(|_| !self.one_in(8)) else {
            return self.leaf(ty);
        };
        match (self.below(10), ty) {
            (0..=1, _) => self.compound(ty, depth),
            (2, _) => self.with_effect(ty, depth),
            (_, Ty::Bool) => self.condition(depth),
            (3, Ty::Int { .. }) if self.one_in(2) => self.collected(ty, depth),
            (3..=4, _) => self.cast(ty, depth),
            (_, Ty::Float(_)) => self.float(ty, depth),
            (5..=7, _) => {
                let (left, (op, right)) = (self.expr(ty, depth), self.operation(ty, depth));
                format!("({left} {op} {right})")
            }
            (_, Ty::Int { signed, .. }) => self.integer_method(ty, signed, depth),
        }
    }

    /// An expression for a context that fixes its type.
    pub fn operand(&mut self, ty: Ty, depth: u32) -> String {
        if self.one_in(4) { self.bare_literal(ty) } else { self.expr(ty, depth) }
    }

    /// A variable or a field that has the type, if there is one.
    pub fn place(&mut self, ty: Ty, mutable: bool) -> Option<String> {
        let fitting =
            |at: &usize| self.variables[*at].ty == ty && (self.variables[*at].mutable || !mutable);
        let found: Vec<_> = (0..self.variables.len()).filter(fitting).collect();
        let at = (!found.is_empty()).then(|| self.pick(&found))?;
        Some(self.variables[at].place.clone())
    }

    /// The place and the type of some mutable variable.
    pub fn target(&mut self) -> (String, Ty) {
        loop {
            let ty = self.any_type();
            if let Some(place) = self.place(ty, true) {
                return (place, ty);
            }
        }
    }

    fn leaf(&mut self, ty: Ty) -> String {
        match (self.place(ty, false), self.below(8), ty) {
            (_, 0, _) => self.constant(ty),
            (Some(place), ..) => place,
            (None, _, Ty::Bool) => format!("({} & 1 == 0)", self.leaf(USIZE)),
            (None, ..) => format!("({} as {ty})", self.target_number()),
        }
    }

    fn target_number(&mut self) -> String {
        match self.target() {
            (place, Ty::Bool) => format!("({place} as u8)"),
            (place, _) => place,
        }
    }

    /// An index that is below four, but for a few work-items at times.
    pub fn index(&mut self, depth: u32) -> String {
        let value = self.expr(USIZE, depth);
        if self.may_panic(12) {
            format!("{value} % 5")
        } else {
            format!("{value} {}", self.word("%4 &3 >>62"))
        }
    }

    fn divisor(&mut self, ty: Ty, depth: u32) -> String {
        let value = self.expr(ty, depth);
        if self.has_waves {
            return format!("({value} & 127 | 1)");
        }
        if self.one_in(8) { value } else { format!("({value} | 1)") }
    }

    /// An operator that has a compound form, and its right side.
    pub fn operation(&mut self, ty: Ty, depth: u32) -> (&'static str, String) {
        match (ty, self.below(10)) {
            (Ty::Bool, _) => (self.word("& | ^"), self.expr(ty, depth)),
            (Ty::Float(_), _) => (self.word("+ + - - * * / %"), self.operand(ty, depth)),
            (_, 0..=1) => (self.word("/ %"), self.divisor(ty, depth)),
            (_, 2..=3) => {
                let count = self.integer_type();
                (self.word("<< >>"), self.expr(count, depth))
            }
            _ => (self.word("+ + - - * * & | ^"), self.operand(ty, depth)),
        }
    }

    fn cast(&mut self, ty: Ty, depth: u32) -> String {
        let from = if matches!(ty, Ty::Float(_)) { self.number_type() } else { self.any_type() };
        format!("({} as {ty})", self.expr(from, depth))
    }

    fn condition(&mut self, depth: u32) -> String {
        let ty = self.number_type();
        match (self.below(8), ty) {
            (0..=1, _) => {
                let (left, right) = (self.expr(Ty::Bool, depth), self.expr(Ty::Bool, depth));
                format!("({left} {} {right})", self.word("&& && || || & ^ == <="))
            }
            (2, _) => format!("(!{})", self.expr(Ty::Bool, depth)),
            (3, Ty::Float(_)) => {
                format!("{}.{}()", self.expr(ty, depth), self.word("is_nan is_finite is_normal"))
            }
            (3, _) => format!("matches!({}, 0 | 2..=9 | 127)", self.expr(ty, depth)),
            _ => {
                let (left, right) = (self.expr(ty, depth), self.operand(ty, depth));
                format!("({left} {} {right})", self.word("< <= > >= == !="))
            }
        }
    }

    /// Only what is exact: no function with an error bound, and nothing that shows a NaN's bits.
    fn float(&mut self, ty: Ty, depth: u32) -> String {
        let value = self.expr(ty, depth);
        match self.below(10) {
            0 => format!("(-{value})"),
            1..=2 => {
                let name =
                    self.word("abs sqrt floor ceil round round_ties_even trunc fract recip signum");
                format!("{value}.{name}()")
            }
            3 => {
                format!("{value}.mul_add({}, {})", self.operand(ty, depth), self.operand(ty, depth))
            }
            // Rust leaves the sign of a zero from these open.
            4 => format!("({value}.{}({}) + 0.0)", self.word("min max"), self.operand(ty, depth)),
            5 if ty == F32 => {
                let (half, op, other) =
                    (self.word("f16 bf16"), self.word("+ - * /"), self.expr(ty, depth));
                format!("({half}::from_f32({value}) {op} {half}::from_f32({other})).to_f32()")
            }
            5 if ty == F64 => format!("{value}.clamp(-1e9, 0.75)"),
            _ => {
                let (op, right) = self.operation(ty, depth);
                format!("({value} {op} {right})")
            }
        }
    }

    fn integer_method(&mut self, ty: Ty, signed: bool, depth: u32) -> String {
        let value = self.expr(ty, depth);
        match (self.below(12), signed) {
            (0, true) => format!("({}{value})", self.word("- !")),
            (0, false) => format!("(!{value})"),
            (1, true) => {
                format!(
                    "{value}.{}()",
                    self.word("abs signum wrapping_abs saturating_abs saturating_neg")
                )
            }
            (1, false) => {
                format!("{value}.{}()", self.word("isqrt next_power_of_two wrapping_neg"))
            }
            (2, _) => format!("{value}.{}()", self.word("swap_bytes reverse_bits wrapping_neg")),
            (3, _) => {
                let name =
                    self.word("count_ones count_zeros leading_zeros trailing_zeros leading_ones");
                format!("({value}.{name}() as {ty})")
            }
            (4, _) => {
                let names = "rotate_left rotate_right wrapping_shl wrapping_shr pow saturating_pow";
                format!("{value}.{}({})", self.word(names), self.operand(U32, depth))
            }
            (5, _) => {
                let names = "div_euclid rem_euclid wrapping_div wrapping_rem saturating_div";
                let name = self.word(if signed || self.names.is_multiple_of(2) {
                    names
                } else {
                    "div_ceil next_multiple_of"
                });
                format!("{value}.{name}({})", self.divisor(ty, depth))
            }
            (6, _) => {
                let name = self.word("overflowing_add overflowing_sub overflowing_mul");
                let other = self.operand(ty, depth);
                format!(
                    "(match {value}.{name}({other}) {{ (low, true) => !low, (low, _) => low }})"
                )
            }
            (7, _) => format!("({value}.abs_diff({}) as {ty})", self.operand(ty, depth)),
            (8..=9, _) => {
                let (option, default) = (self.option(&value, ty, depth), self.operand(ty, depth));
                if self.may_panic(20) {
                    format!("{option}.unwrap()")
                } else {
                    format!("{option}.unwrap_or({default})")
                }
            }
            _ => {
                let names = "min max midpoint wrapping_add wrapping_sub wrapping_mul saturating_add \
                    saturating_sub saturating_mul";
                format!("{value}.{}({})", self.word(names), self.operand(ty, depth))
            }
        }
    }

    /// An `Option` of the integer type of `value`.
    pub fn option(&mut self, value: &str, ty: Ty, depth: u32) -> String {
        match self.below(6) {
            0 => format!("{}.then_some({value})", self.expr(Ty::Bool, depth)),
            1 => format!(
                "{value}.{}({})",
                self.word("checked_shl checked_shr checked_pow"),
                self.operand(U32, depth)
            ),
            _ => {
                let name = self.word("checked_add checked_sub checked_mul checked_div checked_rem");
                format!("{value}.{name}({})", self.operand(ty, depth))
            }
        }
    }

    /// A branch, an element or a call.
    fn compound(&mut self, ty: Ty, depth: u32) -> String {
        let array = self.arrays.iter().rev().find(|array| array.1 == ty).cloned();
        match (self.below(7), array) {
            (0..=1, Some((array, _))) => format!("{array}[{}]", self.index(depth)),
            (0, None) if ty != Ty::Bool => {
                format!("(x[i * INPUTS + ({})] as {ty})", self.index(depth))
            }
            (2, _) => {
                let (tested, first) = (self.integer_type(), self.expr(ty, depth));
                let (value, last) = (self.expr(tested, depth), self.operand(ty, depth));
                self.scoped(|this| {
                    let (name, arm) = (this.declare(tested, false), this.expr(ty, depth));
                    let guard = format!("{name} % 3 == 1");
                    format!("(match {value} {{ 0 | 1 => {first}, {name} @ 2..=100 | {name} @ 127.. if {guard} => {arm}, _ => {last} }})")
                })
            }
            (3, _) => {
                let (from, loops) = (self.any_type(), mem::take(&mut self.loops));
                let was_inside = mem::replace(&mut self.in_closure, true);
                let closure = self.scoped(|this| {
                    format!("|{}| {}", this.declare(from, false), this.expr(ty, depth))
                });
                (self.loops, self.in_closure) = (loops, was_inside);
                format!("apply({}, {closure})", self.expr(from, depth))
            }
            (4, _) if ty != Ty::Bool => {
                format!("blend({}, {})", self.expr(ty, depth), self.operand(ty, depth))
            }
            _ => {
                let (test, then) = (self.expr(Ty::Bool, depth), self.expr(ty, depth));
                format!("(if {test} {{ {then} }} else {{ {} }})", self.operand(ty, depth))
            }
        }
    }

    /// An expression that changes a variable or jumps, so that the order of operands shows.
    fn with_effect(&mut self, ty: Ty, depth: u32) -> String {
        match self.place(ty, true).filter(|_| self.one_in(2)) {
            Some(place) if self.one_in(2) => {
                format!("exchange({}, &mut {place})", self.operand(ty, depth))
            }
            Some(place) => {
                let (op, value) = self.operation(ty, depth);
                format!("({{ {place} {op}= {value}; {place} }})")
            }
            None => self
                .scoped(|this| format!("({{ {} {} }})", this.simple(depth), this.expr(ty, depth))),
        }
    }
}
