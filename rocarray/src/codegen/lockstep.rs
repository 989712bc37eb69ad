//! Statements for several work-items in one thread, each statement for all before the next.
//!
//! There are no jumps. Work-item `k` has a flag `on{k}`, which a break clears and the end of the
//! region sets again; `at{n}_{k}` notes that it broke to label `n`. The flag guards loads, stores,
//! calls and divisions. Other arithmetic is harmless, and runs regardless.

use super::Emitter;
use crate::ir::{BinOp, Coarsening, Op, Stmt, Temp, contains, layout};

impl Emitter<'_> {
    /// A line for each work-item.
    pub(super) fn each(&mut self, items: usize, mut write: impl FnMut(&mut Self, usize) -> String) {
        for lane in 0..items {
            self.lane = Some(lane);
            let text = write(self, lane);
            self.line(text);
        }
        self.lane = None;
    }

    pub(super) fn lockstep(&mut self, block: &[Stmt], plan: &Coarsening) {
        for statement in block {
            match *statement {
                Stmt::Line(site) => self.site(site),
                Stmt::Define(temp) => self.define_all(temp, plan),
                Stmt::Store { address, value } => self.store_all(address, value, plan),
                Stmt::Break { label, when } => self.each(plan.items, |this, k| {
                    let test = when.map_or("true".into(), |test| this.name(test));
                    format!(
                        "at{0}_{k} = at{0}_{k} || (on{k} && {test}); on{k} = on{k} && !{test};",
                        label.0
                    )
                }),
                Stmt::Region(label, ref body) => {
                    let n = label.0;
                    self.each(plan.items, |_, k| {
                        format!("bool at{n}_{k} = false, entered{n}_{k} = on{k};")
                    });
                    self.lockstep(body, plan);
                    // Labels are numbered from the outside in.
                    let escapes = contains(
                        body,
                        &|inner| matches!(inner, Stmt::Break { label, .. } if label.0 < n),
                    );
                    self.each(plan.items, |_, k| {
                        if escapes {
                            format!("on{k} = on{k} || at{n}_{k};")
                        } else {
                            format!("on{k} = entered{n}_{k};")
                        }
                    });
                }
                // Every check is proved, and a kernel with anything else is never coarsened.
                _ => {}
            }
        }
    }

    /// Writes an access to `address`. If the plan merges it, that is `merged` for when every
    /// work-item is on; otherwise it is `apart` for each of them.
    fn access(
        &mut self,
        address: Temp,
        plan: &Coarsening,
        merged: impl FnOnce(&mut Self),
        apart: impl FnMut(&mut Self, usize) -> String,
    ) {
        if !plan.vectors.contains(&address) {
            return self.each(plan.items, apart);
        }
        let all: Vec<_> = (0..plan.items).map(|k| format!("on{k}")).collect();
        self.nested(&format!("if ({}) {{", all.join(" && ")), merged);
        self.nested("else {", |this| this.each(plan.items, apart));
    }

    fn define_all(&mut self, temp: Temp, plan: &Coarsening) {
        let op = self.program.op(temp);
        let guarded =
            matches!(op, Op::Load(_) | Op::Call(..) | Op::Binary(BinOp::Div | BinOp::Rem, ..));
        let apart = |this: &mut Self, k| {
            let guard = if guarded { format!("if (on{k}) ") } else { String::new() };
            format!("{guard}{} = {};", this.identifier(temp), this.expression(temp))
        };
        let Op::Load(address) = *op else { return self.each(plan.items, apart) };
        let merged = |this: &mut Self| {
            this.each(1, |this, _| {
                format!("auto vector = {};", this.load_vector(address, plan.items))
            });
            this.each(plan.items, |this, k| {
                format!(
                    "{} = {};",
                    this.identifier(temp),
                    this.pinned(temp, format!("vector.v[{k}]"))
                )
            });
        };
        self.access(address, plan, merged, apart);
    }

    fn store_all(&mut self, address: Temp, value: Temp, plan: &Coarsening) {
        let merged = |this: &mut Self| {
            let ty = this.types.stored(this.program.target(address));
            this.line(format!("roc::Vector<{ty}, {}> vector;", plan.items));
            this.each(plan.items, |this, k| format!("vector.v[{k}] = {};", this.name(value)));
            this.each(1, |this, _| format!("roc::store_vector({}, vector);", this.name(address)));
        };
        if layout::size(self.program.target(address)) > 0 {
            self.access(address, plan, merged, |this, k| {
                format!("if (on{k}) {}", this.store(address, value))
            });
        }
    }
}
