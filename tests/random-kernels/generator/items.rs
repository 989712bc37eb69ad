//! Random iterator chains, and the enums and slice methods that go with them.

use std::mem;

use crate::types::{Ty, U8, USIZE};
use crate::{Generator, Variable};

/// An iterator over integers of one type.
pub struct Chain {
    pub text: String,
    is_double_ended: bool,
    /// Whether Rust knows its length.
    is_exact: bool,
}

impl Generator {
    /// A closure that shares no mutable variable with its neighbours. Each parameter has a pattern around its name.
    fn closure(
        &mut self,
        params: &[(&str, Ty)],
        result: impl FnOnce(&mut Self) -> String,
    ) -> String {
        let id = Variable { place: "i".to_owned(), ty: USIZE, mutable: false };
        let variables = mem::replace(&mut self.variables, vec![id]);
        let (arrays, loops) = (mem::take(&mut self.arrays), mem::take(&mut self.loops));
        let was_inside = mem::replace(&mut self.in_closure, true);
        let params =
            params.iter().map(|&(pattern, ty)| pattern.replace("{}", &self.declare(ty, true)));
        let text = format!("|{}| {}", params.collect::<Vec<_>>().join(", "), result(self));
        (self.variables, self.arrays, self.loops, self.in_closure) =
            (variables, arrays, loops, was_inside);
        text
    }

    fn function(&mut self, ty: Ty, result: Ty) -> String {
        self.closure(&[("mut {}", ty)], |this| this.expr(result, 1))
    }

    fn test(&mut self, ty: Ty) -> String {
        self.closure(&[("&(mut {})", ty)], |this| this.expr(Ty::Bool, 1))
    }

    fn length(&mut self) -> String {
        format!("(i + {}) % 4", self.below(4))
    }

    fn source(&mut self, ty: Ty) -> Chain {
        let inputs = "x[i * INPUTS..][..INPUTS]";
        let text = match self.below(4) {
            0 => format!("[{}].into_iter()", [0; 3].map(|_| self.expr(ty, 1)).join(", ")),
            1 => format!("(0..{} % 6).map(|n| n as {ty})", self.expr(U8, 1)),
            2 => {
                let (cut, size) = (self.word("windows chunks chunks_exact"), self.below(3) + 1);
                format!(
                    "{inputs}.{cut}({size}).map(|part| (part[0] ^ part[part.len() - 1] >> 1) as {ty})"
                )
            }
            _ => format!("{inputs}.iter().map(|&n| n as {ty})"),
        };
        Chain { text, is_double_ended: true, is_exact: true }
    }

    pub fn chain(&mut self, ty: Ty) -> Chain {
        let mut chain = self.source(ty);
        for _ in 0..self.below(4) {
            let Chain { is_double_ended: ends, is_exact: exact, .. } = chain;
            let (adapter, ends, exact) = match self.below(13) {
                0 => (format!("map({})", self.function(ty, ty)), ends, exact),
                1 => (format!("filter({})", self.test(ty)), ends, false),
                2 => (
                    format!("{}({})", self.word("take_while skip_while"), self.test(ty)),
                    false,
                    false,
                ),
                3 => {
                    (format!("{}({})", self.word("take skip"), self.length()), ends && exact, exact)
                }
                4 => (format!("step_by({} + 1)", self.length()), ends && exact, exact),
                5 => (format!("chain({})", self.source(ty).text), ends, false),
                6 => (format!("enumerate().map(|(at, n)| n ^ at as {ty})"), ends && exact, exact),
                // Where both sides have lengths, Rust leaves open which closures run.
                7 if !exact => {
                    (format!("zip({}).map(|(a, b)| a - b)", self.source(ty).text), false, false)
                }
                8 => {
                    let option = self.closure(&[("mut {}", ty)], |this| {
                        let value = this.expr(ty, 0);
                        this.option(&value, ty, 1)
                    });
                    (format!("filter_map({option})"), ends, false)
                }
                9 => (
                    format!(
                        "scan(1 as {ty}, |sum, n| {{ *sum += n; (*sum != 3).then_some(*sum) }})"
                    ),
                    false,
                    false,
                ),
                // Wave operations cannot stand in a loop over this.
                10 if !self.has_waves => {
                    ("flat_map(|n| (0..n & 3).map(move |k| n + k))".into(), ends, false)
                }
                _ if ends => ("rev()".into(), ends, exact),
                _ => continue,
            };
            chain = Chain {
                text: format!("{}.{adapter}", chain.text),
                is_double_ended: ends,
                is_exact: exact,
            };
        }
        chain
    }

    /// An integer that comes from a chain, an enum or a slice.
    pub fn collected(&mut self, ty: Ty, depth: u32) -> String {
        match self.below(8) {
            0 => self.matched(ty, depth),
            1 => {
                let parts = [0; 4].map(|_| self.expr(ty, depth.min(1))).join(", ");
                let change =
                    self.word("sort_unstable() reverse() rotate_left(i%5) copy_within(1..3,i%3)");
                format!("({{ let mut row = [{parts}]; row.{change}; row[i % 4] }})")
            }
            _ => {
                let chain = self.chain(ty).text;
                let two = |this: &mut Self| {
                    this.closure(&[("mut {}", ty), ("mut {}", ty)], |this| this.expr(ty, 1))
                };
                match self.below(9) {
                    0 => format!("{chain}.{}::<{ty}>()", self.word("sum product")),
                    1 => format!("{chain}.fold({}, {})", self.constant(ty), two(self)),
                    2 => format!("{chain}.reduce({}).unwrap_or(7)", two(self)),
                    3 => format!(
                        "{chain}.{}.unwrap_or(5)",
                        self.word("min() max() last() next() nth(1)")
                    ),
                    4 => format!(
                        "({chain}.{}({}) as {ty})",
                        self.word("any all"),
                        self.function(ty, Ty::Bool)
                    ),
                    5 => format!("{chain}.find({}).unwrap_or_default()", self.test(ty)),
                    6 => format!(
                        "({chain}.position({}).map_or(9, |at| at) as {ty})",
                        self.function(ty, Ty::Bool)
                    ),
                    7 => format!(
                        "{chain}.{}(|n| n & 3).unwrap_or(1)",
                        self.word("min_by_key max_by_key")
                    ),
                    _ if chain.contains("flat_map") => format!("({chain}.count() as {ty})"),
                    _ => format!(
                        "({{ let mut items = {chain}; let first = items.{}; items.fold(first.unwrap_or(2), |a, b| a * 3 + b) }})",
                        self.word("next() nth(1)")
                    ),
                }
            }
        }
    }

    /// A value that goes through an enum with fields, or a `Result`.
    fn matched(&mut self, ty: Ty, depth: u32) -> String {
        let (other, selector) = (self.any_type(), self.expr(U8, depth.min(1)));
        let (first, second) = (self.expr(ty, depth), self.expr(other, depth));
        let choice = format!("Choice::pick({selector}, {first}, {second})");
        if self.one_in(3) {
            return format!("{choice}.first().map(|n| n ^ 1).unwrap_or_else(|code| code as {ty})");
        }
        let arm = self.scoped(|this| (this.declare(other, false), this.expr(ty, depth)));
        format!(
            "(match {choice} {{ Choice::First(n) | Choice::Both {{ first: n @ 0..=9, .. }} => n, \
             Choice::Both {{ second: {}, .. }} => {}, Choice::Neither => 4 }})",
            arm.0, arm.1
        )
    }
}
