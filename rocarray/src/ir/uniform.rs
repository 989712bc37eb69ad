//! Finds the values that are equal in all lanes of a wave that compute them together.
//!
//! A branch on such a value keeps a wave whole, so it needs no vote to keep track of the lanes.
//!
//! A value *varies* if the lanes may disagree on it. A region or loop is *split* if they may leave
//! it at different times. Each fact is derived once, from a worklist:
//!
//! - A pure op varies if an operand does, and anything that is defined in a split loop varies.
//! - A break splits its region and the loops that it leaves, if its condition varies or if it
//!   leaves something that is split.
//! - A variable varies if a stored value does, or if only some lanes store: that is, if the store
//!   lies in something split that does not hold every use of the variable.

use std::ops::Range;

use super::outline::Outline;
use super::{Id, Label, Op, Program, Stmt, Temp};

/// Where the lanes of a wave may differ.
pub(crate) struct Divergence {
    /// For each temporary.
    pub varies: Vec<bool>,
    /// For each label, whether only some of the lanes in its region may break to it.
    pub splits: Vec<bool>,
}

struct Search<'a> {
    program: &'a Program,
    outline: &'a Outline<'a>,
    plain: Vec<bool>,
    varies: Vec<bool>,
    /// By position, whether a region or loop is split.
    split: Vec<bool>,
    /// By position, whether everything that a loop defines has been marked.
    marked: Vec<bool>,
    /// For each break and store that is not known to diverge yet, the least depth at which a split
    /// around it makes it diverge.
    exposed: Minima,
    /// The temporaries that vary, and whose readers have not been told.
    new_values: Vec<Temp>,
    /// The positions of statements that the lanes may run differently.
    new_statements: Vec<usize>,
}

impl Program {
    pub fn divergence(&self) -> Divergence {
        let (outline, plain) = (Outline::of(self), self.plain_variables());
        let readers = outline.readers();
        let mut search = Search {
            program: self,
            outline: &outline,
            varies: vec![false; self.temps.len()],
            split: vec![false; outline.entries.len()],
            marked: vec![false; outline.entries.len()],
            exposed: Minima::new(exposures(&outline, &plain, |temp| &readers[temp.0])),
            new_values: Vec::new(),
            new_statements: Vec::new(),
            plain,
        };
        for temp in self.in_order() {
            let differs = match *self.op(temp) {
                Op::Id(id, _) => matches!(id, Id::Global | Id::Local),
                Op::Lane => true,
                Op::ActiveMask | Op::Ballot(_) | Op::Counter => false,
                Op::Load(address) => !search.plain[address.0],
                ref op => !op.is_pure() && !op.is_given(),
            };
            if differs {
                search.mark(temp);
            }
        }
        loop {
            if let Some(position) = search.new_statements.pop() {
                search.diverge(position);
            } else if let Some(temp) = search.new_values.pop() {
                search.new_statements.extend(&readers[temp.0]);
            } else {
                break;
            }
        }
        let is_split = |label| outline.region(Label(label)).is_some_and(|at| search.split[at]);
        Divergence { splits: (0..self.labels).map(is_split).collect(), varies: search.varies }
    }
}

/// The first values of `Search::exposed`.
fn exposures<'a>(
    outline: &Outline<'_>,
    plain: &[bool],
    uses: impl Fn(Temp) -> &'a [usize],
) -> Vec<usize> {
    let (entries, mut open) = (&outline.entries, Vec::new());
    let exposure = |position: usize| {
        open.truncate(entries[position].depth);
        let exposure = match *entries[position].statement {
            Stmt::Break { label, .. } => outline.region(label).map(|at| entries[at].depth + 1),
            Stmt::Store { address, .. } if plain[address.0] => {
                // The store is a use itself, so there is a first and a last.
                let (first, last) = (uses(address)[0], uses(address)[uses(address).len() - 1]);
                Some(open.partition_point(|&at: &usize| at < first && last < entries[at].end))
            }
            _ => None,
        };
        open.push(position);
        exposure.unwrap_or(usize::MAX)
    };
    (0..entries.len()).map(exposure).collect()
}

impl Search<'_> {
    fn mark(&mut self, temp: Temp) {
        if !std::mem::replace(&mut self.varies[temp.0], true) {
            self.new_values.push(temp);
        }
    }

    /// Draws the consequences of a statement that the lanes may run differently.
    fn diverge(&mut self, position: usize) {
        let outline = self.outline;
        match *outline.entries[position].statement {
            Stmt::Define(temp) if !matches!(self.program.op(temp), Op::Ballot(_)) => {
                self.mark(temp)
            }
            Stmt::Store { address, .. } if self.plain[address.0] => self.mark(address),
            Stmt::Break { label, .. } => {
                let Some(region) = outline.region(label) else { return };
                outline.loops_left(position, region).chain([region]).for_each(|at| self.split(at));
            }
            Stmt::Count { .. } => self.split(position),
            _ => {}
        }
    }

    fn split(&mut self, position: usize) {
        if std::mem::replace(&mut self.split[position], true) {
            return;
        }
        let entries = &self.outline.entries;
        let (entry, mut at) = (&entries[position], position);
        self.exposed.take_up_to(entry.depth, &(position..entry.end), &mut self.new_statements);
        // Lanes may take a value out of a split loop at different iterations.
        while entry.statement.is_loop() && at < entry.end {
            if std::mem::replace(&mut self.marked[at], true) {
                at = entries[at].end;
                continue;
            }
            entries[at].statement.defined().into_iter().for_each(|temp| self.mark(temp));
            at += 1;
        }
    }
}

/// A segment tree over a list of numbers: node `n` holds the least of nodes `2n` and `2n + 1`.
struct Minima(Vec<usize>);

impl Minima {
    fn new(numbers: Vec<usize>) -> Self {
        let leaves = numbers.len().next_power_of_two();
        let mut nodes = vec![usize::MAX; 2 * leaves];
        nodes[leaves..][..numbers.len()].copy_from_slice(&numbers);
        (1..leaves).rev().for_each(|node| nodes[node] = nodes[2 * node].min(nodes[2 * node + 1]));
        Self(nodes)
    }

    /// Removes the numbers in `range` that are at most `most`, and adds their indices to `taken`.
    fn take_up_to(&mut self, most: usize, range: &Range<usize>, taken: &mut Vec<usize>) {
        self.take_below(1, 0..self.0.len() / 2, most, range, taken);
    }

    fn take_below(
        &mut self,
        node: usize,
        span: Range<usize>,
        most: usize,
        range: &Range<usize>,
        taken: &mut Vec<usize>,
    ) {
        if self.0[node] > most || span.end <= range.start || range.end <= span.start {
            return;
        }
        if span.len() == 1 {
            self.0[node] = usize::MAX;
            return taken.push(span.start);
        }
        let middle = span.start + span.len() / 2;
        self.take_below(2 * node, span.start..middle, most, range, taken);
        self.take_below(2 * node + 1, middle..span.end, most, range, taken);
        self.0[node] = self.0[2 * node].min(self.0[2 * node + 1]);
    }
}
