//! Statements for one work-item, and the mask of the lanes that run them together.
//!
//! NVIDIA's wave operations must be told which lanes take part, and no instruction says which
//! *will* arrive. So the code keeps a mask. Lanes vote at a branch that may part them. Where a wave
//! operation follows a region, every lane that entered passes its end, even on the way to an outer
//! label, and they vote there on who stays. Kernels without wave operations get none of this.

use std::collections::BTreeSet;

use super::Emitter;
use crate::ir::{Label, Op, Space, Stmt, Temp, contains, layout, walk};

/// Loops over private arrays are unrolled up to this length, which keeps the arrays in registers.
const MAX_UNROLL: u64 = 32;

/// An open region or counted loop.
pub(super) struct Scope {
    name: String,
    label: Option<Label>,
    /// Whether lanes on their way out must pass its end.
    gathers: bool,
}

impl Emitter<'_> {
    fn has_waves(&self, block: &[Stmt]) -> bool {
        self.divergence.is_some() && self.program.defines(block, Op::is_wave)
    }

    fn varies(&self, temp: Temp) -> bool {
        self.divergence.as_ref().is_some_and(|divergence| divergence.varies[temp.0])
    }

    fn splits(&self, label: Label) -> bool {
        self.divergence.as_ref().is_some_and(|divergence| divergence.splits[label.0])
    }

    pub(super) fn block(&mut self, block: &[Stmt], repeats: bool) {
        let last_wave =
            block.iter().rposition(|statement| self.has_waves(std::slice::from_ref(statement)));
        for (position, statement) in block.iter().enumerate() {
            self.statement(statement, last_wave.is_some_and(|last| repeats || position < last));
        }
    }

    /// `tracked` says that the mask must be right after the statement.
    fn statement(&mut self, statement: &Stmt, tracked: bool) {
        let text = match *statement {
            Stmt::Line(site) => return self.site(site),
            Stmt::Define(temp)
                if layout::size(self.program.ty(temp)) == 0
                    && self.program.op(temp).has_effect() =>
            {
                self.expression(temp) + ";"
            }
            Stmt::Define(temp) => format!("{} = {};", self.identifier(temp), self.expression(temp)),
            Stmt::Store { address, value } => self.store(address, value),
            Stmt::StoreWide { address, value } => self.store_wide(address, value),
            Stmt::Check { report, .. } if self.facts.proved[report] => return,
            Stmt::Check { holds, report, ref operands } => {
                self.fault_operands = self.fault_operands.max(operands.len().max(1));
                let operands = operands.iter().enumerate();
                let operands: String = operands
                    .map(|(i, &x)| format!(" operand[{i}] = roc::to_operand({});", self.name(x)))
                    .collect();
                let (holds, site) = (self.name(holds), self.first_report + report);
                format!("if (ROC_UNLIKELY(!{holds})) {{ site = {site};{operands} ROC_FAIL; }}")
            }
            Stmt::Print { report, ref operands } => {
                let mut operands: Vec<_> = operands
                    .iter()
                    .map(|&x| format!("roc::to_operand({})", self.name(x)))
                    .collect();
                operands.resize(operands.len().max(1), "0".into());
                let (site, operands) = (self.first_report + report, operands.join(", "));
                format!("{{ u64 shown[] = {{{operands}}}; roc::print(header, {site}, 0, shown); }}")
            }
            Stmt::Break { label, when: None } => self.jump(label),
            Stmt::Break { label, when: Some(test) } => {
                let name = self.name(test);
                if tracked && self.varies(test) {
                    self.line(format!("mask = roc::ballot(mask, !{name});"));
                }
                format!("if ({name}) {{ {} }}", self.jump(label))
            }
            Stmt::Progress(_) => return,
            Stmt::Loop(ref body) => {
                let ends = body.iter().any(
                    |last| matches!(last, Stmt::Progress(step) if self.facts.advances[step.0]),
                );
                let opening = if ends { "for (;;) {" } else { "for (;;) { ROC_MAY_NOT_END" };
                return self.nested(opening, |this| this.block(body, true));
            }
            Stmt::Region(label, ref body) => {
                let write = |this: &mut Self| this.nested("{", |this| this.block(body, false));
                return self.scope(format!("{}", label.0), Some(label), body, tracked, write);
            }
            Stmt::Count { counter, start, end, step, ref body, unroll } => {
                let write = |this: &mut Self| this.count(counter, [start, end], step, body, unroll);
                return self.scope(format!("_of_{}", counter.0), None, body, tracked, write);
            }
        };
        self.line(text);
    }

    fn jump(&self, label: Label) -> String {
        let crossed = self.scopes.iter().rev().take_while(|scope| scope.label != Some(label));
        match crossed.into_iter().find(|scope| scope.gathers && self.splits(label)) {
            Some(scope) => format!("leaving = {}; goto end{};", label.0 + 1, scope.name),
            None => format!("goto end{};", label.0),
        }
    }

    fn scope(
        &mut self,
        name: String,
        label: Option<Label>,
        body: &[Stmt],
        tracked: bool,
        write: impl FnOnce(&mut Self),
    ) {
        let mut escapes = BTreeSet::new();
        if tracked {
            walk(body, &mut |statement| {
                if let Stmt::Break { label, .. } = *statement
                    && self.splits(label)
                    && self.scopes.iter().any(|outer| outer.label == Some(label))
                {
                    escapes.insert(label.0);
                }
            });
        }
        let restores = !escapes.is_empty() || (tracked && self.has_waves(body));
        if restores {
            self.declarations += &format!("    roc::Mask entered{name};\n");
            self.line(format!("entered{name} = mask;"));
        }
        self.scopes.push(Scope { name: name.clone(), label, gathers: !escapes.is_empty() });
        write(self);
        self.scopes.pop();
        if label.is_some() || restores {
            self.line(format!("end{name}:;"));
        }
        if !escapes.is_empty() {
            self.line(format!("mask = roc::ballot(entered{name}, leaving == 0);"));
        } else if restores {
            self.line(format!("mask = entered{name};"));
        }
        for label in escapes {
            self.line(format!(
                "if (leaving == {}) {{ leaving = 0; {} }}",
                label + 1,
                self.jump(Label(label))
            ));
        }
    }

    fn count(
        &mut self,
        counter: Temp,
        [start, end]: [Temp; 2],
        step: Option<Temp>,
        body: &[Stmt],
        unroll: Option<u32>,
    ) {
        let program = self.program;
        let (value, narrow) = (self.types.value(program.ty(counter)), self.facts.narrow[counter.0]);
        let (ty, i) = (if narrow { "i32" } else { &value }, format!("k{}", counter.0));
        let (first, limit) =
            (format!("{ty}({})", self.name(start)), format!("{ty}({})", self.name(end)));
        let advance = match step.map(|step| self.name(step)) {
            None => format!("++{i}"),
            Some(step) if narrow => format!("{i} += i32({step})"),
            Some(step) => format!(
                "{i} = u64({limit}) - u64({i}) > {step} ? {ty}(u64({i}) + {step}) : {limit}"
            ),
        };
        let mut test = format!("{i} < {limit}");
        if self.has_waves(body)
            && [start, end].into_iter().chain(step).any(|bound| self.varies(bound))
        {
            test = format!("mask = roc::ballot(mask, {test}), {test}");
        }
        let indexes_private = |statement: &Stmt| matches!(*statement, Stmt::Define(t) if matches!((program.op(t), program.space(t)), (Op::Offset(..), Space::Private(_))));
        let trips = program
            .constant(end)
            .zip(program.constant(start))
            .map(|(end, start)| end.wrapping_sub(start));
        let in_registers =
            trips.is_some_and(|trips| trips <= MAX_UNROLL) && contains(body, &indexes_private);
        match unroll.or(in_registers.then_some(0)) {
            Some(0) => self.line("_Pragma(\"unroll\")".into()),
            Some(count) => self.line(format!("_Pragma(\"unroll {count}\")")),
            None => {}
        }
        self.nested(&format!("for ({ty} {i} = {first}; {test}; {advance}) {{"), |this| {
            this.line(format!("{} = {value}({i});", this.identifier(counter)));
            this.block(body, true);
        });
    }
}
