//! Decides checks on the host, for all work-items at once, by interval arithmetic.
//!
//! A check that holds for every value that its operands can take needs no code on the device. In
//! the first pass, a variable that a loop assigns is taken to hold anything at the loop's head. That pass
//! finds what it can hold before the loop and at the end of the body. If that says more, as of the depth
//! of a stack that each push checks, a second pass starts each loop from it.
//!
//! A branch or a check narrows the ranges of its condition's operands, and then of what was computed
//! from them. That could touch the whole program each time, so it draws on a budget that grows with
//! the statements passed. A range that is not narrowed is still right, so running out can only leave
//! a check in place.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use smallvec::{SmallVec, smallvec};

use super::map::{Join, Map};
use super::range::Range;
use super::{BinOp, Id, Indexing, Label, Op, Program, Stmt, Temp, walk, with_stack};
use crate::base::element::Scalar;

/// The steps of narrowing that any program may take. Ordinary kernels need far fewer.
const BASE_BUDGET: usize = 1 << 16;
/// The steps that each statement adds to the budget.
const STATEMENT_BUDGET: usize = 4;

/// What is known of a launch. `None` means that the proof must hold for any value.
#[derive(Clone, Copy)]
pub(crate) struct Known<'a> {
    /// The value of each leaf of the arguments.
    pub arguments: Option<&'a [u64]>,
    pub items: Option<[u64; 3]>,
    pub group_size: Option<[u32; 3]>,
    pub shared_len: Option<u64>,
    pub wave_size: u64,
}

/// The arithmetic that can compute a temporary, by where it and its operands lie.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Width {
    Full,
    /// In `0..2^32`.
    Unsigned,
    /// In `0..2^31`.
    Narrow,
}

impl Width {
    fn of(range: Option<Range>) -> Self {
        match range {
            Some(range) if range.within(Range::NARROW) => Self::Narrow,
            Some(range) if range.within(Range::UNSIGNED) => Self::Unsigned,
            _ => Self::Full,
        }
    }
}

/// What holds for every work-item of a launch.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Facts {
    /// For each report, whether its check cannot fail.
    pub proved: Vec<bool>,
    /// For each operator's result and each counter, whether 32-bit arithmetic can compute it.
    pub widths: Vec<Width>,
    /// For each temporary of a [`Stmt::Progress`], whether it is always above its first operand, or
    /// always below it. Its loop then ends.
    pub advances: Vec<bool>,
}

impl Facts {
    /// Nothing, for a program that has no checks to prove and chooses its own integers.
    pub fn none(program: &Program) -> Self {
        let no = |count| vec![false; count];
        let temps = program.temps.len();
        Self {
            proved: no(program.reports.len()),
            widths: vec![Width::Full; temps],
            advances: no(temps),
        }
    }

    /// Whether a launch with these facts can use the code that was compiled for `other`: everything
    /// that code assumes holds, and it keeps no check that these facts would remove.
    pub fn suit(&self, other: &Self) -> bool {
        let implies = |ours: &[bool], theirs: &[bool]| ours.iter().zip(theirs).all(|(a, b)| a >= b);
        self.proved == other.proved
            && self.widths.iter().zip(&other.widths).all(|(ours, theirs)| ours >= theirs)
            && implies(&self.advances, &other.advances)
    }
}

/// What a variable can hold at the head of a loop, by the address of the loop's statement.
type Invariants = HashMap<(*const Stmt, Temp), Range>;

/// The temporary whose value a plain variable has, since it was loaded or stored in the open scope that is
/// `scopes[depth]`.
#[derive(Clone, Copy)]
struct Held {
    temp: Temp,
    depth: usize,
    scope: *const Stmt,
}

struct Prover<'a> {
    program: &'a Program,
    indexing: &'a Indexing,
    known: Known<'a>,
    /// The range of each of `Indexing::temps` before any statement has run.
    initial: Vec<Range>,
    /// The ranges that have been set on every path to this point, by position in `Indexing::temps`.
    /// It is `None` where no work-item gets to.
    state: Option<Map<Range>>,
    /// By label, the states at the breaks so far.
    exits: Vec<Option<Join<Range>>>,
    /// The position in `Indexing::temps` after the latest definition.
    defined: usize,
    /// The steps of narrowing that are left.
    budget: usize,
    /// The regions and loops around this point, after a null for the whole body.
    scopes: Vec<*const Stmt>,
    /// By variable.
    held: Vec<Option<Held>>,
    /// By temporary, the variable that it was last loaded from or stored to.
    homes: Vec<Option<Temp>>,
    /// From the pass before.
    assumed: Invariants,
    found: Invariants,
    facts: Facts,
}

impl Program {
    pub fn prove(&self, indexing: &Indexing, known: Known<'_>) -> Facts {
        let (facts, found) = self.prove_once(indexing, known, Invariants::new());
        if found.is_empty() { facts } else { self.prove_once(indexing, known, found).0 }
    }

    fn prove_once(
        &self,
        indexing: &Indexing,
        known: Known<'_>,
        assumed: Invariants,
    ) -> (Facts, Invariants) {
        let mut prover = Prover {
            program: self,
            indexing,
            known,
            initial: Vec::new(),
            state: Some(Map::new(indexing.temps.len())),
            exits: vec![None; self.labels],
            defined: 0,
            budget: BASE_BUDGET,
            scopes: vec![std::ptr::null()],
            held: vec![None; self.temps.len()],
            homes: vec![None; self.temps.len()],
            assumed,
            found: Invariants::new(),
            facts: Facts {
                proved: vec![true; self.reports.len()],
                widths: vec![Width::Full; self.temps.len()],
                advances: vec![false; self.temps.len()],
            },
        };
        prover.initial = indexing.temps.iter().map(|&temp| prover.given(temp)).collect();
        for (&temp, &range) in indexing.temps.iter().zip(&prover.initial) {
            // Anything holds of a temporary that no work-item gets to.
            prover.facts.advances[temp.0] = indexing.updates[temp.0];
            let is_given = self.op(temp).is_given();
            prover.facts.widths[temp.0] =
                if is_given { Width::of(Some(range)) } else { Width::Narrow };
        }
        with_stack(self.depth, || prover.block(&self.body));
        (prover.facts, prover.found)
    }
}

impl Prover<'_> {
    fn scalar(&self, temp: Temp) -> Scalar {
        self.program.target(temp).scalar().unwrap_or(Scalar::U64)
    }

    /// The range of a temporary before any statement has run.
    fn given(&self, temp: Temp) -> Range {
        let (ty, known) = (self.scalar(temp), self.known);
        let exactly = |value: u64| Range::of_bits(ty, value);
        let range = match *self.program.op(temp) {
            Op::Constant(bits) => Some(exactly(bits)),
            Op::Argument(leaf) if self.program.arguments[leaf].is_captured => None,
            Op::Argument(leaf) => known.arguments.map(|leaves| exactly(leaves[leaf])),
            Op::Lane => Some(Range::below(known.wave_size)),
            Op::WaveSize => Some(exactly(known.wave_size)),
            Op::SharedLen => known.shared_len.map(exactly),
            Op::Id(id, axis) => {
                let items = known.items.map(|items| items[axis]);
                let size = known.group_size.map(|size| u64::from(size[axis]));
                let groups = items.zip(size).map(|(items, size)| items.div_ceil(size));
                match id {
                    Id::Global => items.map(Range::below),
                    Id::GlobalSize => items.map(exactly),
                    Id::Local => size.map(Range::below),
                    Id::GroupSize => size.map(exactly),
                    Id::Group => Some(Range::below(groups.unwrap_or(1 << 32))),
                    Id::GroupCount => groups.map(exactly),
                }
            }
            _ => None,
        };
        range.unwrap_or(Range::full(ty))
    }

    /// The range of a temporary here. It is `None` if the temporary is not in `Indexing::temps`, or
    /// if no work-item gets here.
    fn get(&self, temp: Temp) -> Option<Range> {
        let position = self.indexing.position[temp.0]?;
        Some(self.state.as_ref()?.get(position).unwrap_or(self.initial[position]))
    }

    fn set(&mut self, temp: Temp, range: Option<Range>) {
        let ty = self.scalar(temp);
        if let (Some(state), Some(position)) = (&mut self.state, self.indexing.position[temp.0]) {
            state.set(position, Some(range.map_or(Range::full(ty), |range| range.wrap(ty))));
        }
    }

    /// The results of a pure op before they wrap.
    fn evaluate(&self, temp: Temp) -> Option<Range> {
        Some(match self.program.op(temp) {
            Op::Binary(op, a, b) => {
                Range::apply(*op, self.get(*a)?, self.get(*b)?, self.scalar(*a))?
            }
            Op::Not(a) if self.scalar(temp) == Scalar::Bool => {
                Range::apply(BinOp::Sub, Range::exactly(1), self.get(*a)?, Scalar::Bool)?
            }
            Op::Cast(a) => self.get(*a)?,
            Op::Select(test, a, b) => match self.get(*test).unwrap_or(Range::EITHER).single() {
                Some(truth) => self.get(if truth == 1 { *a } else { *b })?,
                None => self.get(*a)?.union(self.get(*b)?),
            },
            Op::Call(name, operands) if operands.len() == 2 => {
                let (a, b) = (self.get(operands[0])?, self.get(operands[1])?);
                let both = |f: fn(i128, i128) -> i128, a: Range, b: Range| Range {
                    low: f(a.low, b.low),
                    high: f(a.high, b.high),
                };
                let reversed = Range { low: b.high, high: b.low };
                let natural = a.low >= 0 && b.low >= 0;
                match *name {
                    "min" => both(i128::min, a, b),
                    "max" => both(i128::max, a, b),
                    "saturating_sub" if !self.scalar(temp).is_signed() => {
                        both(|a, b| (a - b).max(0), a, reversed)
                    }
                    "saturating_add" => both(|a, b| a + b, a, b),
                    "div_ceil" if natural && b.low > 0 => both(|a, b| (a + b - 1) / b, a, reversed),
                    "rem_euclid" if b.low > 0 => Range { low: 0, high: b.high - 1 },
                    _ => return None,
                }
            }
            _ => return None,
        })
    }

    fn width(&self, temp: Temp) -> Width {
        Width::of(self.get(temp))
    }

    fn limit_width(&mut self, temp: Temp, width: Width) {
        self.facts.widths[temp.0] = self.facts.widths[temp.0].min(width);
    }

    /// Notes that a plain variable has the value of `temp` here.
    fn hold(&mut self, variable: Temp, temp: Temp) {
        let depth = self.scopes.len() - 1;
        self.held[variable.0] = Some(Held { temp, depth, scope: self.scopes[depth] });
        self.homes[temp.0] = Some(variable);
    }

    /// Gives a temporary a smaller range, and with it the variable that still has its value.
    fn narrow(&mut self, temp: Temp, range: Range) {
        self.set(temp, Some(range));
        if let Some(variable) = self.homes[temp.0]
            && let Some(held) = self.held[variable.0]
            && held.temp == temp
            && self.scopes.get(held.depth) == Some(&held.scope)
        {
            self.set(variable, Some(range));
        }
    }

    fn define(&mut self, temp: Temp) {
        let range = match *self.program.op(temp) {
            Op::Load(variable) if self.indexing.plain[variable.0] => {
                self.hold(variable, temp);
                self.get(variable)
            }
            Op::Load(_) | Op::Part(..) => self.indexing.tabled.get(&temp).copied(),
            _ => self.evaluate(temp),
        };
        let is_short = |count: Range| count.within(Range::below(32));
        let of_operands = match *self.program.op(temp) {
            Op::Binary(BinOp::Shl | BinOp::Shr, _, b) if !self.get(b).is_some_and(is_short) => {
                Width::Full
            }
            Op::Binary(_, a, b) => self.width(a).min(self.width(b)),
            _ => Width::Full,
        };
        self.limit_width(temp, of_operands.min(Width::of(range)));
        self.facts.advances[temp.0] =
            self.indexing.updates[temp.0] && self.advances(temp, range) == Some(true);
        self.set(temp, range);
    }

    fn advances(&self, temp: Temp, result: Option<Range>) -> Option<bool> {
        let Op::Binary(op, a, b) = *self.program.op(temp) else { return None };
        let (a, b, wraps) =
            (self.get(a)?, self.get(b)?, !result?.within(Range::full(self.scalar(temp))));
        Some(
            !wraps
                && match op {
                    BinOp::Add | BinOp::Sub => b.low > 0 || b.high < 0,
                    BinOp::Div => a.low > 0 && b.low > 1,
                    BinOp::Shr => a.low > 0 && b.low > 0,
                    _ => false,
                },
        )
    }

    /// What the operands of `temp` must lie in, if it lies in `range`.
    fn implied(&self, temp: Temp, range: Range) -> Option<SmallVec<[(Temp, Range); 2]>> {
        let (truth, ty) = (range.low == 1, self.scalar(temp));
        let is_exact = || self.evaluate(temp).is_some_and(|raw| raw.within(Range::full(ty)));
        Some(match *self.program.op(temp) {
            Op::Not(a) if ty == Scalar::Bool => smallvec![(a, Range::exactly(1 - range.low))],
            Op::Cast(a) if is_exact() => smallvec![(a, range)],
            Op::Binary(op, a, b) => {
                let (left, right) = (self.get(a)?, self.get(b)?);
                let undo = |op, other| Range::apply(op, range, other, ty);
                let (left, right) = match (op, op.negated()) {
                    (_, Some(opposite)) => {
                        Range::satisfying(if truth { op } else { opposite }, left, right)?
                    }
                    (BinOp::BitAnd, _) if ty == Scalar::Bool && truth => (range, range),
                    (BinOp::BitOr, _) if ty == Scalar::Bool && !truth => (range, range),
                    (BinOp::Add, _) if is_exact() => {
                        (undo(BinOp::Sub, right)?, undo(BinOp::Sub, left)?)
                    }
                    (BinOp::Sub, _) if is_exact() => (undo(BinOp::Add, right)?, right),
                    _ => return None,
                };
                smallvec![(a, left), (b, right)]
            }
            _ => return None,
        })
    }

    /// Keeps only the work-items for which `test` is `truth`.
    fn assume(&mut self, test: Temp, truth: bool) {
        let mut pending: SmallVec<[_; 8]> = smallvec![(test, Range::exactly(truth.into()))];
        let mut narrowed = SmallVec::<[Temp; 8]>::new();
        while let Some((temp, range)) = pending.pop() {
            let Some(before) = self.get(temp) else { continue };
            let Some(range) = before.intersect(range) else {
                self.state = None;
                return;
            };
            if range != before {
                self.narrow(temp, range);
                narrowed.push(temp);
                if self.budget > 0 {
                    self.budget -= 1;
                    pending.extend(self.implied(temp, range).into_iter().flatten().rev());
                }
            }
        }
        self.recompute_users(&narrowed);
    }

    /// Narrows what has been computed from `narrowed`, directly or not, in the order of definition.
    fn recompute_users(&mut self, narrowed: &[Temp]) {
        let (mut queue, mut last) = (BinaryHeap::new(), None);
        narrowed.iter().for_each(|&temp| self.queue_users(temp, &mut queue));
        while let Some(Reverse(position)) = queue.pop() {
            // A temporary without an entry was defined on another path.
            let before = self.state.as_ref().and_then(|state| state.get(position));
            let Some(before) = before.filter(|_| last.replace(position) != Some(position)) else {
                continue;
            };
            let temp = self.indexing.temps[position];
            let again = self.evaluate(temp).map(|range| range.wrap(self.scalar(temp)));
            if let Some(range) = again.and_then(|again| again.intersect(before))
                && range != before
            {
                self.narrow(temp, range);
                self.queue_users(temp, &mut queue);
            }
        }
    }

    /// Queues the users that have been defined so far; if the budget is short, the latest ones.
    fn queue_users(&mut self, temp: Temp, queue: &mut BinaryHeap<Reverse<usize>>) {
        let Some(position) = self.indexing.position[temp.0] else { return };
        let users = &self.indexing.users[position];
        let end = users.partition_point(|&user| user < self.defined);
        let count = end.min(self.budget);
        self.budget -= count;
        queue.extend(users[end - count..end].iter().copied().map(Reverse));
    }

    /// Sends the work-items that are here to the end of a region.
    fn leave(&mut self, label: Label) {
        if let Some(state) = self.state.take() {
            Join::add(&mut self.exits[label.0], state, |a, b| Some(a.union(b)));
        }
    }

    fn block(&mut self, block: &[Stmt]) {
        for statement in block {
            if self.state.is_none() {
                return;
            }
            self.statement(statement);
        }
    }

    fn statement(&mut self, statement: &Stmt) {
        if !matches!(statement, Stmt::Line(_)) {
            self.budget += STATEMENT_BUDGET;
        }
        match *statement {
            Stmt::Define(temp) => {
                if let Some(position) = self.indexing.position[temp.0] {
                    self.defined = position + 1;
                    self.define(temp);
                }
            }
            Stmt::Store { address, value } if self.indexing.plain[address.0] => {
                self.set(address, self.get(value));
                self.hold(address, value);
            }
            Stmt::Check { holds, report, .. } => {
                self.facts.proved[report] &= self.get(holds) == Some(Range::exactly(1));
                self.assume(holds, true);
            }
            Stmt::Break { label, when: None } => self.leave(label),
            Stmt::Break { label, when: Some(test) } => {
                let staying = self.state.clone();
                // The work-items that leave must not use up the budget of those that stay.
                let reserve = self.budget / 2;
                self.budget -= reserve;
                self.assume(test, true);
                self.leave(label);
                (self.state, self.budget) = (staying, self.budget + reserve);
                self.assume(test, false);
            }
            Stmt::Region(label, _) => {
                self.scope(statement);
                self.leave(label);
                self.state = self.exits[label.0].take().map(Join::finish);
            }
            Stmt::Loop(_) => {
                let carried = self.enter_loop(statement);
                self.run_loop(statement, carried);
                self.state = None;
            }
            Stmt::Count { counter, start, end, step, .. } => {
                let carried = self.enter_loop(statement);
                let after = self.state.clone();
                self.enter_count(counter, start, end, step);
                self.run_loop(statement, carried);
                self.state = after;
            }
            _ => {}
        }
    }

    fn scope(&mut self, statement: &Stmt) {
        self.scopes.push(statement);
        self.block(statement.body());
        self.scopes.pop();
    }

    /// Lets each variable that a loop stores to hold what it can in any iteration. Returns those that say
    /// something before the loop, with their ranges there.
    fn enter_loop(&mut self, statement: &Stmt) -> Vec<(Temp, Range)> {
        let mut stored = Vec::new();
        walk(statement.body(), &mut |inner| {
            if let Stmt::Store { address, .. } = *inner {
                stored.extend(self.get(address).map(|before| (address, before)));
            }
        });
        for &(variable, _) in &stored {
            self.set(variable, self.assumed.get(&(statement as *const _, variable)).copied());
            self.held[variable.0] = None;
        }
        stored.retain(|&(variable, before)| before != Range::full(self.scalar(variable)));
        stored
    }

    fn run_loop(&mut self, statement: &Stmt, carried: Vec<(Temp, Range)>) {
        self.scope(statement);
        for (variable, before) in carried {
            let range = self.get(variable).map_or(before, |after| after.union(before));
            if range != Range::full(self.scalar(variable)) {
                self.found.insert((statement, variable), range);
            }
        }
    }

    fn enter_count(&mut self, counter: Temp, start: Temp, end: Temp, step: Option<Temp>) {
        let range = |temp| self.get(temp).unwrap_or(Range::full(self.scalar(temp)));
        let (first, last) = (range(start), range(end).high - 1);
        let step = step.map_or(Range::exactly(1), range);
        let beyond = Width::of(Some(Range::exactly((last + step.high).max(0))));
        self.limit_width(counter, self.width(start).min(self.width(end)).min(beyond));
        // With one start and one step, the last value is known exactly.
        let short = first.single().zip(step.single()).filter(|&(_, step)| step > 0);
        let high = last - short.map_or(0, |(first, step)| (last - first).rem_euclid(step));
        if first.low <= high {
            self.set(counter, Some(Range { low: first.low, high }));
        } else {
            self.state = None;
        }
    }
}
