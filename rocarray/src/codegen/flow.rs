//! Statements for one work-item, and the mask of the lanes that run them together.
//!
//! NVIDIA's wave operations must be told which lanes take part, and no instruction says which
//! *will* arrive. So the code keeps a mask. Lanes vote at a branch that may part them. Where a wave
//! operation follows a region, every lane that entered the region passes its end. A lane that is
//! bound for an outer label notes that label in `leaving`, and the lanes vote there on which of them
//! stay. Kernels without wave operations get none of this.
//!
//! Lanes that will meet no other lane again skip those votes in a kernel with barriers. A barrier
//! would wait for them to end, while they waited for the lanes at the barrier.
//!
//! A region is only a label after its statements. Braces would add nothing, since all temporaries
//! are declared at the top, and compilers limit how deeply they nest.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ptr;

use super::Emitter;
use super::loops::{Counting, frees_registers, is_search};
use crate::ir::{
    Barrier, Divergence, Label, Op, Program, Stmt, Temp, Turnout, Width, layout, walk, with_stack,
};

/// The second copy of a loop, which runs when its end shows that some of its checks cannot fail.
#[derive(Default)]
pub(super) struct Twin {
    /// The reports of those checks.
    checks: Vec<usize>,
    /// The labels of its regions, which need names of their own.
    labels: Vec<Label>,
}

/// What a statement holds that bears on the mask.
#[derive(Clone, Copy, Default)]
struct Contents {
    waves: bool,
    barriers: bool,
    /// Whether some lanes may break to a region around the statement while others do not.
    escapes: bool,
    /// How many regions and loops enclose the statement.
    depth: usize,
}

/// An open region or counted loop whose end all lanes must pass, even on their way further out.
struct Gathering {
    name: String,
    depth: usize,
    /// The labels that lanes go on to from its end.
    escapes: BTreeSet<usize>,
}

/// What the emitter must know of regions and loops to keep the mask. It is empty for a program
/// without wave operations.
#[derive(Default)]
pub(super) struct Scopes {
    /// By the address of the statement; absent where it holds nothing.
    contents: HashMap<*const Stmt, Contents>,
    /// By label, how many regions and loops enclose its region.
    depths: Vec<usize>,
    gatherings: Vec<Gathering>,
    /// Whether a wave operation or a barrier may follow the statement that is being written.
    meets_later: bool,
    /// The labels whose lanes pass no gathering.
    last_exits: HashSet<usize>,
}

impl Scopes {
    pub fn of(program: &Program, divergence: Option<&Divergence>) -> Self {
        let mut scopes = Self::default();
        if let Some(Divergence { splits, .. }) = divergence {
            scopes.depths = vec![0; program.labels];
            with_stack(program.depth, || scopes.survey(program, splits, &program.body, 0));
        }
        scopes
    }

    /// Records the contents of each statement. Returns whether the block has wave operations and
    /// whether it has barriers, and the least depth of a region that only some lanes may break to from it.
    fn survey(
        &mut self,
        program: &Program,
        splits: &[bool],
        block: &[Stmt],
        depth: usize,
    ) -> (bool, bool, usize) {
        let (mut any_waves, mut any_barriers, mut least) = (false, false, usize::MAX);
        for statement in block {
            if let Stmt::Region(label, _) = statement {
                self.depths[label.0] = depth;
            }
            let (waves, barriers, target) = match *statement {
                Stmt::Define(temp) => {
                    let op = program.op(temp);
                    (op.is_wave(), matches!(op, Op::Barrier(..)), usize::MAX)
                }
                Stmt::Break { label, .. } if splits[label.0] => {
                    (false, false, self.depths[label.0])
                }
                _ => self.survey(program, splits, statement.body(), depth + 1),
            };
            if waves || barriers || target < depth {
                self.contents.insert(
                    statement,
                    Contents { waves, barriers, escapes: target < depth, depth },
                );
            }
            (any_waves, any_barriers) = (any_waves || waves, any_barriers || barriers);
            least = least.min(target);
        }
        (any_waves, any_barriers, least)
    }

    fn contents(&self, statement: &Stmt) -> Contents {
        self.contents.get(&ptr::from_ref(statement)).copied().unwrap_or_default()
    }
}

impl Emitter<'_> {
    pub(super) fn whole_body(&mut self) {
        let program = self.program;
        with_stack(program.depth, || self.block(&program.body, false));
    }

    fn varies(&self, temp: Temp) -> bool {
        self.divergence.as_ref().is_some_and(|divergence| divergence.varies[temp.0])
    }

    fn splits(&self, label: Label) -> bool {
        self.divergence.as_ref().is_some_and(|divergence| divergence.splits[label.0])
    }

    /// `repeats` says that the block is the body of a loop.
    fn block(&mut self, block: &[Stmt], repeats: bool) {
        let last_wave = block.iter().rposition(|statement| self.scopes.contents(statement).waves);
        let last_barrier =
            block.iter().rposition(|statement| self.scopes.contents(statement).barriers);
        let outer = self.scopes.meets_later;
        self.loops += usize::from(repeats);
        for (position, statement) in block.iter().enumerate() {
            let follows = |last: Option<usize>| last.is_some_and(|last| repeats || position < last);
            self.scopes.meets_later = outer || follows(last_wave.max(last_barrier));
            self.statement(statement, follows(last_wave));
        }
        self.scopes.meets_later = outer;
        self.loops -= usize::from(repeats);
    }

    /// `tracked` says that a wave operation may follow, so the mask must be correct afterwards.
    fn statement(&mut self, statement: &Stmt, tracked: bool) {
        let text = match *statement {
            Stmt::Line(site) => return self.site(site),
            Stmt::Define(temp)
                if matches!(self.program.op(temp), Op::Barrier(Barrier::RollCall, _)) =>
            {
                let (name, is_whole) =
                    (self.identifier(temp), "roc::barrier_count(true) == ROC_GROUP_SIZE");
                match self.turnouts[temp.0] {
                    Turnout::Whole => format!("{name} = true;"),
                    // The fault of the one that is missing is the only one.
                    Turnout::Survivors => {
                        format!("{name} = true; if (ROC_UNLIKELY(!({is_whole}))) return;")
                    }
                    Turnout::Unknown => format!("{name} = {is_whole};"),
                }
            }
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
            Stmt::Check { report, .. } if self.twin.checks.contains(&report) => return,
            Stmt::Check { holds, report, ref operands } => {
                let is_apart = self.loops > 0 && self.own_exits > 0;
                self.own_exits -= usize::from(is_apart);
                self.fault_operands = self.fault_operands.max(operands.len().max(1));
                let operands = operands.iter().enumerate();
                let operands: String = operands
                    .map(|(i, &x)| format!(" operand[{i}] = {};", self.operand(x, is_apart)))
                    .collect();
                let (holds, site) = (self.name(holds), self.first_report + report);
                let fail = if is_apart { "ROC_FAIL_IN_LOOP" } else { "ROC_FAIL" };
                format!("if (ROC_UNLIKELY(!{holds})) {{ site = {site};{operands} {fail}; }}")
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
                if self.program.waves && self.program.barriers && !self.scopes.meets_later {
                    self.scopes.last_exits.insert(label.0);
                }
                let write = |this: &mut Self| this.indented(|this| this.block(body, false));
                return self.scope(self.label_name(label), statement, tracked, write);
            }
            Stmt::Count { counter, start, end, step, ref body, unroll } => {
                let write = |this: &mut Self| this.count(counter, [start, end], step, body, unroll);
                return self.scope(format!("_of_{}", counter.0), statement, tracked, write);
            }
        };
        self.line(text);
    }

    /// Goes to the end of a region, by way of the innermost gathering that the break leaves.
    fn jump(&mut self, label: Label) -> String {
        let splits = self.splits(label) && !self.scopes.last_exits.contains(&label.0);
        let Scopes { gatherings, depths, .. } = &mut self.scopes;
        match gatherings.last_mut().filter(|scope| splits && scope.depth > depths[label.0]) {
            Some(scope) => {
                scope.escapes.insert(label.0);
                format!("leaving = {}; goto end{};", label.0 + 1, scope.name)
            }
            None => format!("goto end{};", self.label_name(label)),
        }
    }

    fn label_name(&self, label: Label) -> String {
        format!("{}{}", label.0, if self.twin.labels.contains(&label) { "_twin" } else { "" })
    }

    /// Writes a region or counted loop, and then corrects the mask if it is `tracked`.
    fn scope(
        &mut self,
        name: String,
        statement: &Stmt,
        tracked: bool,
        write: impl FnOnce(&mut Self),
    ) {
        let Contents { waves, escapes, depth, .. } = self.scopes.contents(statement);
        let (gathers, restores) = (tracked && escapes, tracked && (escapes || waves));
        if restores {
            self.declarations += &format!("    roc::Mask entered{name};\n");
            self.line(format!("entered{name} = mask;"));
        }
        if gathers {
            let escapes = BTreeSet::new();
            self.scopes.gatherings.push(Gathering { name: name.clone(), depth, escapes });
        }
        write(self);
        if !statement.is_loop() || restores {
            self.line(format!("end{name}:;"));
        }
        if let Some(Gathering { escapes, .. }) = self.scopes.gatherings.pop_if(|_| gathers) {
            self.line(format!("mask = roc::ballot(entered{name}, leaving == 0);"));
            for label in escapes {
                let jump = self.jump(Label(label));
                self.line(format!("if (leaving == {}) {{ leaving = 0; {jump} }}", label + 1));
            }
        } else if restores {
            self.line(format!("mask = entered{name};"));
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
        let (value, width) = (self.types.value(program.ty(counter)), self.facts.widths[counter.0]);
        let ty = match width {
            Width::Narrow => "i32",
            Width::Unsigned => "u32",
            Width::Full => &value,
        };
        let i = format!("k{}", counter.0);
        let (first, limit) =
            (format!("{ty}({})", self.name(start)), format!("{ty}({})", self.name(end)));
        let advance = match step.map(|step| self.name(step)) {
            None => format!("++{i}"),
            Some(step) if width != Width::Full => format!("{i} += {ty}({step})"),
            Some(step) => format!(
                "{i} = u64({limit}) - u64({i}) > {step} ? {ty}(u64({i}) + {step}) : {limit}"
            ),
        };
        let mut test = format!("{i} < {limit}");
        if body.iter().any(|statement| self.scopes.contents(statement).waves)
            && [start, end].into_iter().chain(step).any(|bound| self.varies(bound))
        {
            test = format!("mask = roc::ballot(mask, {test}), {test}");
        }
        let head = format!("for ({ty} {i} = {first}; {test}; {advance}) {{");
        let write = |this: &mut Self, unroll| {
            match unroll {
                Some(0) => this.line("_Pragma(\"unroll\")".into()),
                Some(count) => this.line(format!("_Pragma(\"unroll {count}\")")),
                None => {}
            }
            this.nested(&head, |this| {
                this.line(format!("{} = {value}({i});", this.identifier(counter)));
                this.block(body, true);
            });
        };
        let unroll = unroll.or(frees_registers(program, [start, end], body).then_some(0));
        if program.constant(end).is_some() || program.waves {
            return write(self, unroll);
        }
        let Counting { bounds, subslices } = Counting::of(program, self.facts, counter, body);
        for start in subslices {
            self.line(format!("ROC_KEEP_SUM({});", self.identifier(start)));
        }
        if bounds.is_empty() {
            if unroll.is_none() && is_search(program, self.facts, body) {
                self.line("ROC_UNROLL_SEARCH".into());
            }
            return write(self, unroll);
        }
        let fits =
            bounds.iter().map(|&(_, bound)| format!("{} <= {}", self.name(end), self.name(bound)));
        let fits = fits.collect::<Vec<_>>().join(" && ");
        self.nested(&format!("if (ROC_UNLIKELY(!({fits}))) {{"), |this| write(this, Some(1)));
        self.twin.checks.extend(bounds.iter().map(|&(report, _)| report));
        walk(body, &mut |statement| {
            if let Stmt::Region(label, _) = statement {
                self.twin.labels.push(*label);
            }
        });
        self.nested("else {", |this| write(this, unroll));
        self.twin = Twin::default();
    }
}
