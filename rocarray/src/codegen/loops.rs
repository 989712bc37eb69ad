//! What the emitter needs to know of a counted loop's body to write it well.

use std::collections::HashSet;

use crate::ir::{BinOp, Facts, Op, Program, Space, Stmt, Temp, contains, walk};

/// A loop with more statements gains too little to be written twice.
const MAX_TWINNED: usize = 256;
/// NVRTC unrolls a shorter search unasked, and a longer one would gain little.
const SEARCH_OPERATIONS: std::ops::Range<usize> = 24..64;
/// Loops over private arrays are unrolled up to this length, which keeps the arrays in registers.
const MAX_TRIPS: u64 = 32;

/// Whether a loop is short, and an index into a private array may depend on its iteration.
pub(super) fn frees_registers(program: &Program, [start, end]: [Temp; 2], body: &[Stmt]) -> bool {
    let trips = program.constant(end).zip(program.constant(start));
    if trips.is_none_or(|(end, start)| end.wrapping_sub(start) > MAX_TRIPS) {
        return false;
    }
    // The temporaries that take the same values in every iteration.
    let (mut alike, mut found) = (HashSet::new(), false);
    walk(body, &mut |statement| {
        let is_alike = |temp: &Temp| program.constant(*temp).is_some() || alike.contains(temp);
        match *statement {
            Stmt::Count { counter, start, end, step, .. }
                if [start, end].iter().chain(&step).all(is_alike) =>
            {
                alike.insert(counter);
            }
            Stmt::Define(temp) => match (program.op(temp), program.space(temp)) {
                (Op::Offset(_, index), Space::Private(_)) => found |= !is_alike(index),
                (op, _) if op.is_pure() && op.operands().iter().all(is_alike) => {
                    _ = alike.insert(temp)
                }
                _ => {}
            },
            _ => {}
        }
    });
    found
}

/// What a short loop does with its counter and with values from before it. Any loops inside it have
/// constant ends.
#[derive(Default)]
pub(super) struct Counting {
    /// The report and the bound of each remaining check that the counter is below a bound.
    pub bounds: Vec<(usize, Temp)>,
    /// The starts of the read-only subslices that the counter indexes.
    pub subslices: Vec<Temp>,
}

impl Counting {
    pub fn of(program: &Program, facts: &Facts, counter: Temp, body: &[Stmt]) -> Self {
        let mut found = Self::default();
        let meets = |op: &Op| op.is_wave() || matches!(op, Op::Barrier(..));
        let is_open = |statement: &Stmt| match *statement {
            Stmt::Count { end, .. } => program.constant(end).is_none(),
            _ => statement.is_loop(),
        };
        if contains(body, &is_open) || program.defines(body, meets) {
            return found;
        }
        let (mut inner, mut size) = (HashSet::from([counter]), 0);
        walk(body, &mut |statement| {
            size += usize::from(!matches!(statement, Stmt::Line(_)));
            inner.extend(statement.defined());
            match *statement {
                Stmt::Check { holds, report, .. } if !facts.proved[report] => {
                    if let Op::Binary(BinOp::Lt, index, bound) = *program.op(holds)
                        && index == counter
                        && !inner.contains(&bound)
                    {
                        found.bounds.push((report, bound));
                    }
                }
                Stmt::Define(temp) => {
                    if let Op::Offset(base, index) = *program.op(temp)
                        && index == counter
                        && !inner.contains(&base)
                        && matches!(
                            (program.op(base), program.space(base)),
                            (Op::Offset(..), Space::ReadOnly)
                        )
                    {
                        found.subslices.push(base);
                    }
                }
                _ => {}
            }
        });
        if size <= MAX_TWINNED { found } else { Self::default() }
    }
}

/// Whether a loop is a search: it has no exits, and each iteration starts with a short test of what it loads,
/// after which it may skip a third or more of its operations.
pub(super) fn is_search(program: &Program, facts: &Facts, body: &[Stmt]) -> bool {
    let (mut labels, mut is_plain, mut loads) = (HashSet::new(), true, false);
    let (mut size, mut test) = (0, None);
    walk(body, &mut |statement| match *statement {
        Stmt::Region(label, _) => _ = labels.insert(label),
        Stmt::Break { label, .. } => {
            is_plain &= labels.contains(&label);
            test.get_or_insert(size);
        }
        Stmt::Check { report, .. } => is_plain &= facts.proved[report],
        Stmt::Count { end, .. } => is_plain &= program.constant(end).is_some(),
        Stmt::Store { address, .. } => {
            is_plain &= matches!(program.space(address), Space::Private(_))
        }
        Stmt::Define(temp) => match *program.op(temp) {
            Op::Load(address) => {
                loads |= test.is_none() && program.space(address) == Space::ReadOnly
            }
            Op::Binary(..) | Op::Call(..) => size += 1,
            ref op => is_plain &= op.is_pure(),
        },
        Stmt::Line(_) => {}
        _ => is_plain = false,
    });
    is_plain
        && loads
        && SEARCH_OPERATIONS.contains(&size)
        && test.is_some_and(|test| 3 * test <= 2 * size)
}
