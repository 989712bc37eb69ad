//! A program's statements as a flat list with its control-flow graph, for analyses that must not
//! recurse on nesting.
//!
//! A statement's *position* is its index in source order, with a region or loop before its body. So
//! a body is a range of positions, and only the edge that repeats a loop runs backwards.

use smallvec::SmallVec;

use super::{Label, Program, Stmt};

pub(super) struct Entry<'a> {
    pub statement: &'a Stmt,
    /// The position after the statement and everything inside it.
    pub end: usize,
    /// How many regions and loops enclose the statement.
    pub depth: usize,
    /// The position of the innermost loop that encloses the statement.
    pub outer_loop: Option<usize>,
    /// The position that runs once the statement has finished; the list's length at the kernel's end.
    pub next: usize,
}

pub(super) struct Outline<'a> {
    program: &'a Program,
    pub entries: Vec<Entry<'a>>,
    /// The position of each label's region.
    regions: Vec<Option<usize>>,
}

impl<'a> Outline<'a> {
    pub fn of(program: &'a Program) -> Self {
        let (mut entries, mut regions) = (Vec::<Entry<'a>>::new(), vec![None; program.labels]);
        let mut parents = Vec::new();
        let mut open = vec![(None::<usize>, program.body.iter())];
        while let Some((parent, rest)) = open.last_mut() {
            let (parent, position) = (*parent, entries.len());
            let Some(statement) = rest.next() else {
                if let Some(parent) = parent {
                    entries[parent].end = position;
                }
                open.pop();
                continue;
            };
            if let Stmt::Region(label, _) = statement
                && let Some(region) = regions.get_mut(label.0)
            {
                *region = Some(position);
            }
            let outer_loop = parent.and_then(|parent| match entries[parent].statement.is_loop() {
                true => Some(parent),
                false => entries[parent].outer_loop,
            });
            let (end, depth) = (position + 1, open.len() - 1);
            entries.push(Entry { statement, end, depth, outer_loop, next: end });
            parents.push(parent);
            if !statement.body().is_empty() {
                open.push((Some(position), statement.body().iter()));
            }
        }
        for (position, parent) in parents.into_iter().enumerate() {
            entries[position].next = match parent {
                Some(parent) if entries[position].end == entries[parent].end => {
                    if entries[parent].statement.is_loop() { parent } else { entries[parent].next }
                }
                _ => entries[position].end,
            };
        }
        Self { program, entries, regions }
    }

    /// The position of a label's region. A valid program has one for each label that a break names.
    pub fn region(&self, label: Label) -> Option<usize> {
        *self.regions.get(label.0)?
    }

    /// For each temporary, the positions of the statements that read it.
    pub fn readers(&self) -> Vec<SmallVec<[usize; 2]>> {
        let mut readers = vec![SmallVec::new(); self.program.temps.len()];
        for (position, entry) in self.entries.iter().enumerate() {
            for temp in self.program.inputs(entry.statement) {
                readers[temp.0].push(position);
            }
        }
        readers
    }

    /// The loops that a break at `position` leaves on its way out of `region`, innermost first.
    pub fn loops_left(&self, position: usize, region: usize) -> impl Iterator<Item = usize> {
        let outer = |&at: &usize| self.entries[at].outer_loop;
        std::iter::successors(outer(&position), outer).take_while(move |&at| at > region)
    }

    /// The positions that can run right after this one. A failing work-item goes to none.
    pub fn successors(&self, position: usize) -> impl Iterator<Item = usize> + use<> {
        let len = self.entries.len();
        self.ways(position).filter(move |&successor| successor < len)
    }

    /// The same with the kernel's end, which is the position after the last.
    pub fn ways(&self, position: usize) -> impl Iterator<Item = usize> + use<> {
        let Entry { statement, end, next, .. } = self.entries[position];
        let first = (position + 1 < end).then_some(position + 1);
        let successors = match *statement {
            Stmt::Region(..) => [first.or(Some(next)), None],
            Stmt::Loop(_) => [first, None],
            Stmt::Count { .. } => [first, Some(next)],
            Stmt::Break { label, when } => {
                [self.region(label).map(|region| self.entries[region].next), when.map(|_| next)]
            }
            Stmt::Check { holds, .. } if self.program.constant(holds) == Some(0) => [None; 2],
            _ => [Some(next), None],
        };
        successors.into_iter().flatten()
    }
}
