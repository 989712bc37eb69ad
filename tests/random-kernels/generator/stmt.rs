//! Random statements, and functions made of them.

use crate::types::{I64, Ty, U8, USIZE};
use crate::wave::ITERATION;
use crate::{Generator, Variable};

impl Generator {
    /// How deep an expression goes. A kernel with wave operations spends its size on control flow.
    fn depth(&self) -> u32 {
        if self.has_waves { 1 } else { 3 }
    }

    /// A function of one work-item's inputs, which folds every variable into `out[i]`.
    pub fn computing_function(&mut self) -> String {
        let mut lines =
            vec!["fn body(i: usize, x: &[u64], f: &[f64], out: &mut [u64]) {".to_owned()];
        self.variables.push(Variable { place: "i".to_owned(), ty: USIZE, mutable: false });
        for input in 0..4 {
            let ty = if input == 0 { self.integer_type() } else { self.number_type() };
            let (name, array) =
                (self.declare(ty, true), if let Ty::Float(_) = ty { "f" } else { "x" });
            lines.push(format!("let mut {name} = {array}[i * INPUTS + {input}] as {ty};"));
        }
        lines.extend((0..4).map(|_| self.statement(2)));
        let variables =
            self.variables[1..].iter().map(|variable| bits(&variable.place, variable.ty));
        let arrays = self.arrays.iter().map(|(name, ty)| bits(&format!("{name}[i % 4]"), *ty));
        let results: Vec<_> = variables.chain(arrays).collect();
        lines.push(format!(
            "for result in [{}] {{ record(result, &mut out[i]); }}\n}}",
            results.join(", ")
        ));
        lines.join("\n")
    }

    /// A statement without a block.
    pub fn simple(&mut self, depth: u32) -> String {
        let (mut place, mut ty) = self.target();
        match self.below(12) {
            0 if !self.loops.is_empty() => {
                let label = self.below(self.loops.len() as u32) as usize;
                let jump = format!("{} {}", self.word("break continue"), self.loops[label]);
                return format!("if {} {{ {jump}; }}", self.expr(Ty::Bool, depth.max(1)));
            }
            1 if !self.in_closure && self.one_in(3) => {
                return format!("if {} && i % 5 == 0 {{ return; }}", self.expr(Ty::Bool, depth));
            }
            2 if self.may_panic(3) => {
                let test = self.expr(Ty::Bool, depth);
                let shown = if let Ty::Float(_) = ty { "i" } else { &place };
                return format!("assert!({test} || i % 7 != 0, \"saw {{:?}}\", {shown});");
            }
            3 => {
                let ((other, other_ty), value) = (self.target(), self.operand(ty, depth));
                return format!(
                    "({place}, {other}) = ({value}, {});",
                    self.operand(other_ty, depth)
                );
            }
            4..=6 => {
                if let Some((array, element)) = self.arrays.last().cloned() {
                    (place, ty) = (format!("{array}[{}]", self.index(depth.min(1))), element);
                }
            }
            _ => {}
        }
        let (op, value) =
            if self.one_in(4) { ("", self.operand(ty, depth)) } else { self.operation(ty, depth) };
        format!("{place} {op}= {value};")
    }

    fn statement(&mut self, nesting: u32) -> String {
        if self.has_waves && self.one_in(2) {
            return self.wave_statement(nesting);
        }
        match (self.below(10), nesting.checked_sub(1)) {
            (0..=1, Some(nesting)) if self.has_waves => {
                self.scoped(|this| this.repetition(nesting))
            }
            (0..=2, _) => self.declaration(),
            (3..=4, Some(nesting)) => self.branch(nesting),
            (5..=6, Some(nesting)) => self.scoped(|this| this.repetition(nesting)),
            _ => self.simple(self.depth()),
        }
    }

    fn declaration(&mut self) -> String {
        let (ty, depth) = (self.any_type(), self.depth());
        match self.below(5) {
            0 => {
                let parts = [0; 4].map(|_| self.expr(ty, 1)).join(", ");
                let name = self.name("a");
                self.arrays.push((name.clone(), ty));
                format!("let mut {name} = [{parts}];")
            }
            1 => {
                let (other, name) = (self.any_type(), self.name("p"));
                let (first, second) = (self.expr(ty, depth - 1), self.expr(other, depth - 1));
                let constructor = self.pick(&["", "Pair"]);
                self.variables.extend([(0, ty), (1, other)].map(|(field, ty)| Variable {
                    place: format!("{name}.{field}"),
                    ty,
                    mutable: true,
                }));
                format!("let mut {name} = {constructor}({first}, {second});")
            }
            2 => {
                let value = self.operand(ty, depth);
                format!("let mut {}: {ty} = {value};", self.declare(ty, true))
            }
            _ => {
                let value = self.expr(ty, depth);
                format!("let {} = {value};", self.declare(ty, false))
            }
        }
    }

    /// A block whose last statement leaves a trace of the latest variable.
    pub fn block(&mut self, nesting: u32) -> String {
        self.scoped(|this| {
            let lines: Vec<_> = (0..=this.below(2)).map(|_| this.statement(nesting)).collect();
            let latest = &this.variables[this.variables.len() - 1];
            format!(
                "{{\n{}\nrecord({}, &mut out[i]);\n}}",
                lines.join("\n"),
                bits(&latest.place, latest.ty)
            )
        })
    }

    fn branch(&mut self, nesting: u32) -> String {
        let then = self.scoped(|this| {
            if this.one_in(3) {
                let ty = this.integer_type();
                let value = this.expr(ty, 1);
                let option = this.option(&value, ty, 1);
                format!("let Some({}) = {option} {}", this.declare(ty, false), this.block(nesting))
            } else if this.has_waves {
                format!("{} {}", this.lane_condition(), this.block(nesting))
            } else {
                format!("{} {}", this.expr(Ty::Bool, this.depth()), this.block(nesting))
            }
        });
        if self.one_in(2) {
            format!("if {then}")
        } else {
            format!("if {then} else {}", self.block(nesting))
        }
    }

    /// A loop of a few iterations.
    fn repetition(&mut self, nesting: u32) -> String {
        let (label, ty, count) = (self.name("'l"), self.integer_type(), self.expr(U8, 1));
        let count = format!("(({count} % 5) as {ty})");
        let head = match (self.below(7), self.arrays.last().cloned()) {
            (0, _) => {
                let (test, fuel) = (self.expr(Ty::Bool, 2), self.declare(I64, false));
                format!(
                    "let mut {fuel} = 4i64;\n{label}: while {{ {fuel} -= 1; {fuel} > 0 }} && {test}"
                )
            }
            (2..=3, _) => {
                let items = self.chain(ty).text;
                format!("{label}: for {} in {items}", self.declare(ty, false))
            }
            (1, Some((array, element))) => {
                let (position, value) = (self.declare(USIZE, false), self.declare(element, false));
                format!("{label}: for ({position}, {value}) in {array}.into_iter().enumerate()")
            }
            _ => {
                let range = match self.below(4) {
                    0 => format!("{ty}::MAX - {count}..={ty}::MAX"),
                    1 => format!("{ty}::MIN..{ty}::MIN + {count}"),
                    _ => format!("1{}{count}", self.word(".. ..=")),
                };
                let adapters = [
                    "",
                    "",
                    ".rev()",
                    ".step_by(2)",
                    ".rev().step_by(3)",
                    ".step_by(2).rev()",
                    ".skip(1).take(2)",
                ];
                // Rust reverses a stepped range only if it knows its length.
                let sized = matches!(ty, Ty::Int { bits: ..=16, .. });
                let adapter = self.pick(&adapters);
                let adapter = if adapter.ends_with("2).rev()") && !sized { "" } else { adapter };
                format!("{label}: for {} in ({range}){adapter}", self.declare(ty, false))
            }
        };
        self.loops.push(label);
        let body = self.block(nesting);
        if self.has_waves {
            format!("{head} {{ {ITERATION} {body} }}")
        } else {
            format!("{head} {body}")
        }
    }
}

/// A value as a `u64`.
pub fn bits(value: &str, ty: Ty) -> String {
    match ty {
        Ty::Float(_) => format!("float_bits({value} as f64)"),
        _ => format!("{value} as u64"),
    }
}
