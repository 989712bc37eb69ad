//! Wave operations before, inside and after divergent control flow.
//!
//! Each operation runs at most once in an iteration of its loops, which is how the oracle tells the
//! lanes that meet in it. So none stands in a closure or in the condition of a `while`.

use crate::Generator;
use crate::stmt::bits;
use crate::types::{Ty, U64, USIZE};

/// Opens each loop's body in a kernel with wave operations. The oracle's copy counts iterations here.
pub const ITERATION: &str = "/* iteration */";

impl Generator {
    /// A statement with a wave operation in it.
    pub fn wave_statement(&mut self, nesting: u32) -> String {
        let ty = self.any_type();
        let (operation, name) = (self.wave_operation(ty), self.name("w"));
        let record = |value: &str| format!("record({}, &mut out[i]);", bits(value, ty));
        match (self.below(10), nesting.checked_sub(1)) {
            // A compiler is tempted to sink the operation into the branch that holds its only use.
            (0..=3, _) => {
                let between = if self.one_in(3) { self.simple(1) } else { String::new() };
                let (test, used) = (self.lane_condition(), record(&name));
                format!("let {name} = {operation};\n{between}\nif {test} {{ {used} }}")
            }
            // A compiler is tempted to hoist an operation that both arms start with.
            (4, _) => {
                let (test, used, other) = (self.lane_condition(), record(&name), self.simple(1));
                let arm = format!("let {name} = {operation}; {used}");
                format!("if {test} {{ {arm} }} else {{ {arm} {other} }}")
            }
            // To a compiler, a block that ends in a `break` lies outside the loop, where lanes from
            // different iterations would meet.
            (5..=6, _) => {
                let (test, exit) = (self.lane_condition(), self.exit());
                format!("if {test} {{ {} {exit}; }}", record(&operation))
            }
            (7, Some(nesting)) => {
                let (vote, test) =
                    (self.word("wave_any wave_all !wave_all"), self.lane_condition());
                format!("if {vote}({test}) {}", self.block(nesting))
            }
            _ => match self.place(ty, true) {
                Some(place) => format!("{place} = {operation};"),
                None => format!("let mut {} = {operation};", self.declare(ty, true)),
            },
        }
    }

    /// A test that the lanes of a wave tend to disagree on.
    pub fn lane_condition(&mut self) -> String {
        match self.below(6) {
            0 => format!("(lane_id() == {})", self.word("0 0 5 31 wave_size()-1")),
            1 => format!("(lane_id() {} {})", self.word("< >="), self.word("1 3 16 20 32")),
            2 => format!("(lane_id() & {} == 0)", self.word("1 2 4 8 16 7")),
            3 => format!("(({} ^ i) % 3 == 0)", self.expr(USIZE, 1)),
            _ => self.expr(Ty::Bool, 2),
        }
    }

    fn exit(&mut self) -> String {
        if self.loops.is_empty() || self.one_in(5) {
            return "return".to_owned();
        }
        let label = self.below(self.loops.len() as u32) as usize;
        format!("{} {}", self.word("break break continue"), self.loops[label])
    }

    /// Floats are only shuffled: their sum depends on an order that the language leaves open.
    fn wave_operation(&mut self, ty: Ty) -> String {
        let value = self.expr(ty, 1);
        match (self.below(10), ty) {
            (0..=5, Ty::Bool) => {
                format!("{}({})", self.word("wave_any wave_all"), self.lane_condition())
            }
            (0..=3, Ty::Int { .. }) => {
                let name = self.word("wave_sum wave_sum wave_prefix_sum wave_min wave_max");
                format!("{name}({value})")
            }
            (4, Ty::Int { .. }) => {
                // The second is associative but not commutative, so the order of the lanes shows.
                let op = self.pick(&["a ^ b", "if b & 1 == 0 { a } else { b }"]);
                format!("{}({value}, |a: {ty}, b: {ty}| {op})", self.word("wave_reduce wave_scan"))
            }
            (5..=6, Ty::Int { .. }) => {
                let mask = if self.one_in(3) {
                    "wave_active_mask()".to_owned()
                } else {
                    format!("wave_ballot({})", self.lane_condition())
                };
                let fold = if ty == U64 { "" } else { " % 65521" };
                format!("(({mask}{fold}) as {ty})")
            }
            _ => {
                let suffix = self.pick(&["", "_xor", "_xor", "_up", "_down"]);
                let reach = if self.one_in(4) {
                    format!("{} % wave_size()", self.expr(USIZE, 1))
                } else {
                    self.word("1 2 4 8 16 16 wave_size()/2 3 31").to_owned()
                };
                format!("wave_shuffle{suffix}({value}, {reach})")
            }
        }
    }
}
