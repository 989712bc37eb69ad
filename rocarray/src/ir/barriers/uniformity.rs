//! Finds the barriers that the work-items of a group cannot be proved to reach together.
//!
//! A value *varies* if the work-items of a group may disagree on it. A branch on such a value is a
//! *fork*. Its *span* is the statements that only some work-items may run, or run at different
//! times: the rest of the region that it may leave, and the whole of any loop that it may leave.
//! Whatever a span defines or stores varies, and a break inside one is a fork too.
//!
//! Work-items that have returned or failed take no part in barriers. So a branch is no fork if one of
//! its ways leads to no barrier, as in `if i >= n { return }`.
//!
//! A barrier is doubtful if it lies in a span, or if it can be the first after a span that holds one:
//! there wait the work-items that skipped the span.

use smallvec::SmallVec;

use crate::ir::outline::Outline;
use crate::ir::{Id, Op, Program, Space, Stmt, Temp};

struct Search<'a> {
    program: &'a Program,
    outline: &'a Outline<'a>,
    plain: Vec<bool>,
    /// By position, whether a path from there reaches a barrier.
    meets_barrier: Vec<bool>,
    varies: Vec<bool>,
    /// By position, itself if it is in no span; otherwise a later position, with none between them
    /// that is in no span.
    outside: Vec<usize>,
    /// The first position of each span, and that of the region or loop at whose end it ends.
    spans: Vec<(usize, usize)>,
    /// The temporaries that vary, and whose readers have not been told.
    new_values: Vec<Temp>,
    /// The positions that have turned out to be in a span, and have not been looked at since.
    new_positions: Vec<usize>,
    /// The positions of the branches and checks that only some of the group may take or pass.
    partings: Vec<usize>,
}

/// Who may be missing at a statement.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Turnout {
    Whole,
    /// Only work-items that have failed.
    Survivors,
    Unknown,
}

impl Program {
    /// Marks the temporaries that are doubtful barriers.
    pub(super) fn doubtful_barriers(&self) -> Vec<bool> {
        let outline = Outline::of(self);
        let (len, barriers) = (outline.entries.len(), self.barrier_positions(&outline));
        let search = Search::of(self, &outline, barriers.clone());

        let mut pending: Vec<_> =
            barriers.iter().copied().filter(|&at| search.in_span(at)).collect();
        for &(start, scope) in &search.spans {
            let (first, scope) =
                (barriers.partition_point(|&at| at < start), &outline.entries[scope]);
            if barriers.get(first).is_some_and(|&at| at < scope.end) && scope.next < len {
                pending.push(scope.next);
            }
        }
        let (mut doubtful, mut seen) = (vec![false; self.temps.len()], vec![false; len]);
        while let Some(position) = pending.pop() {
            match self.barrier_of(outline.entries[position].statement) {
                _ if std::mem::replace(&mut seen[position], true) => {}
                Some(barrier) => doubtful[barrier.0] = true,
                None => pending.extend(outline.successors(position)),
            }
        }
        doubtful
    }

    /// The temporary that `statement` defines, if it is a barrier.
    fn barrier_of(&self, statement: &Stmt) -> Option<Temp> {
        statement.defined().filter(|&temp| matches!(self.op(temp), Op::Barrier(..)))
    }

    fn barrier_positions(&self, outline: &Outline<'_>) -> Vec<usize> {
        let is_barrier = |&at: &usize| self.barrier_of(outline.entries[at].statement).is_some();
        (0..outline.entries.len()).filter(is_barrier).collect()
    }

    /// The turnout at each barrier, by its temporary. `proved` marks the checks that cannot fail.
    pub fn turnouts(&self, proved: &[bool]) -> Vec<Turnout> {
        let outline = Outline::of(self);
        let statement = |position: usize| outline.entries[position].statement;
        let search = Search::of(self, &outline, self.barrier_positions(&outline));
        let len = outline.entries.len();
        let mut can_return = reaching(
            &outline,
            (0..len).filter(|&at| outline.ways(at).any(|next| next == len)).collect(),
        );
        can_return[len] = true;
        let mut turnouts = vec![Turnout::Whole; self.temps.len()];
        for turnout in [Turnout::Survivors, Turnout::Unknown] {
            let (mut pending, mut seen) = (Vec::new(), vec![false; len]);
            pending.extend(search.partings.iter().filter(|&&at| match *statement(at) {
                Stmt::Check { report, .. } => turnout == Turnout::Survivors && !proved[report],
                // The way out of an `assert!` leads only to a fault.
                _ if turnout == Turnout::Survivors => search.ways_out(at).next().is_some(),
                // A fork with no barrier in its spans is over before the next barrier.
                _ => self.compares_barriers || search.ways_out(at).any(|way| can_return[way]),
            }));
            while let Some(position) = pending.pop() {
                if !std::mem::replace(&mut seen[position], true) {
                    statement(position)
                        .defined()
                        .into_iter()
                        .for_each(|temp| turnouts[temp.0] = turnout);
                    pending.extend(outline.successors(position));
                }
            }
        }
        turnouts
    }
}

/// Marks the positions from which a path leads to one of `targets`. The kernel's end is the last.
fn reaching(outline: &Outline<'_>, mut targets: Vec<usize>) -> Vec<bool> {
    let len = outline.entries.len();
    let mut predecessors = vec![SmallVec::<[usize; 2]>::new(); len];
    for position in 0..len {
        outline.successors(position).for_each(|next| predecessors[next].push(position));
    }
    let mut reaches = vec![false; len + 1];
    while let Some(position) = targets.pop() {
        if !std::mem::replace(&mut reaches[position], true) {
            targets.extend(&predecessors[position]);
        }
    }
    reaches
}

impl<'a> Search<'a> {
    /// A finished search. `barriers` are their positions.
    fn of(program: &'a Program, outline: &'a Outline<'a>, barriers: Vec<usize>) -> Self {
        let mut search = Self {
            program,
            outline,
            plain: program.plain_variables(),
            meets_barrier: reaching(outline, barriers),
            varies: vec![false; program.temps.len()],
            outside: (0..=outline.entries.len()).collect(),
            spans: Vec::new(),
            new_values: Vec::new(),
            new_positions: Vec::new(),
            partings: Vec::new(),
        };
        search.run();
        search
    }

    /// The starts of the ways from a branch that meet no barrier.
    fn ways_out(&self, position: usize) -> impl Iterator<Item = usize> {
        let entry = &self.outline.entries[position];
        let region = match *entry.statement {
            Stmt::Break { label, .. } => self.outline.region(label),
            _ => None,
        };
        let taken = region.map(|region| self.outline.entries[region].next);
        [entry.next].into_iter().chain(taken).filter(|&way| !self.meets_barrier[way])
    }

    fn run(&mut self) {
        let (program, readers) = (self.program, self.outline.readers());
        for temp in program.in_order() {
            let differs = match *program.op(temp) {
                Op::Id(id, _) => matches!(id, Id::Global | Id::Local),
                Op::Lane => true,
                Op::Barrier(..) | Op::Counter => false,
                // Work-items may see different values at one address if another can write there.
                Op::Load(address) | Op::LoadWide(address) => {
                    !self.plain[address.0]
                        && !matches!(program.space(address), Space::ReadOnly | Space::Table)
                }
                ref op => !op.is_pure() && !op.is_given(),
            };
            if differs {
                self.mark(temp);
            }
        }
        loop {
            if let Some(position) = self.new_positions.pop() {
                self.diverge(position, true);
            } else if let Some(temp) = self.new_values.pop() {
                readers[temp.0].iter().for_each(|&position| self.diverge(position, false));
            } else {
                break;
            }
        }
    }

    fn mark(&mut self, temp: Temp) {
        if !std::mem::replace(&mut self.varies[temp.0], true) {
            self.new_values.push(temp);
        }
    }

    fn in_span(&self, position: usize) -> bool {
        self.outside[position] != position
    }

    /// Draws the consequences of a statement that is `in_span`, or else has an input that varies.
    fn diverge(&mut self, position: usize, in_span: bool) {
        let (outline, entry) = (self.outline, &self.outline.entries[position]);
        let may_part = match *entry.statement {
            Stmt::Check { holds, .. } => in_span || self.varies[holds.0],
            ref other => matches!(other, Stmt::Break { .. } | Stmt::Count { .. }),
        };
        self.partings.extend(may_part.then_some(position));
        match *entry.statement {
            _ if !self.meets_barrier[position] => {}
            Stmt::Define(temp) if in_span || !matches!(self.program.op(temp), Op::Barrier(..)) => {
                self.mark(temp)
            }
            Stmt::Store { address, .. } if self.plain[address.0] => self.mark(address),
            Stmt::Break { label, .. } => {
                let Some(region) = outline.region(label) else { return };
                let others_wait = in_span || self.meets_barrier[entry.next];
                if others_wait && self.meets_barrier[outline.entries[region].next] {
                    let outermost_loop = outline.loops_left(position, region).last();
                    self.add_span(outermost_loop.unwrap_or(position + 1), region);
                }
            }
            Stmt::Count { counter, .. } => {
                self.mark(counter);
                if self.meets_barrier[entry.next] {
                    self.add_span(position, position);
                }
            }
            _ => {}
        }
    }

    fn add_span(&mut self, start: usize, scope: usize) {
        self.spans.push((start, scope));
        let mut position = self.first_outside(start);
        while position < self.outline.entries[scope].end {
            self.outside[position] = position + 1;
            self.new_positions.push(position);
            position = self.first_outside(position);
        }
    }

    /// The first position from this one on that is in no span. It shortens the way for next time.
    fn first_outside(&mut self, mut position: usize) -> usize {
        while self.in_span(position) {
            self.outside[position] = self.outside[self.outside[position]];
            position = self.outside[position];
        }
        position
    }
}
