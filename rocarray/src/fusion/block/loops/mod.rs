//! Repeated statements that one kernel runs for many steps.
//!
//! The statements of one step are its *stages*. They work on a common grid: each writes a box of it, and
//! reads the results of stages at fixed shifts. A group keeps a tile of the grid in registers. With each
//! step the cells at the tile's rim go wrong, so tiles overlap by a *halo* that lasts for the steps of
//! one pass. With no shifts there is no halo, and one pass runs all steps.
//!
//! [`repeats`] finds the statements, [`body`] puts them on the grid, [`tiling`] chooses the tiles, and
//! [`passes`] makes the launches.

mod body;
mod repeats;
mod tiling;

mod passes;

use std::ops::Range;

use super::groups::Reason;
use super::lines::Line;
use crate::Limits;
use crate::runtime::held::Slots;
pub(super) use passes::Loop;
use repeats::{LONGEST_STEP, Repeats, Wiring};

/// A shorter loop is not worth a kernel of its own.
const FEWEST_STEPS: usize = 3;
const FEWEST_STATEMENTS: usize = 6;

#[derive(Default)]
pub(super) struct Found<'p> {
    /// In order.
    pub loops: Vec<Loop<'p>>,
    /// The repeated lines that are no such loop.
    pub refused: Vec<(Range<usize>, Reason)>,
    /// Where to cut the loop that the recording is still in. Its last steps are left for the next part,
    /// which then has a loop of the same kernel however soon that ends.
    pub open: Option<usize>,
}

/// `goes_on` says whether more lines will follow.
pub(super) fn find<'p>(
    lines: &'p [Line<'p>],
    slots: &Slots,
    limits: &Limits,
    goes_on: bool,
) -> Found<'p> {
    let (mut found, mut wiring, mut start) = (Found::default(), None, 0);
    let is_local =
        |line: &&Line<'_>| line.form.is_some_and(|form| form.is_local) && !line.can_fail();
    while start < lines.len() {
        let end = start + lines[start..].iter().take_while(is_local).count();
        if end - start >= FEWEST_STATEMENTS {
            let wiring = wiring.get_or_insert_with(|| Wiring::of(lines, slots.len()));
            found.search(wiring, start..end, slots, limits, goes_on && end == lines.len());
        }
        start = end + 1;
    }
    found
}

impl<'p> Found<'p> {
    fn search(
        &mut self,
        wiring: &Wiring<'p>,
        range: Range<usize>,
        slots: &Slots,
        limits: &Limits,
        goes_on: bool,
    ) {
        // For each length of a step, the line before which it is known to give no loop.
        let (mut barred, mut start) = ([0; LONGEST_STEP + 1], range.start);
        'lines: while start + FEWEST_STATEMENTS <= range.end {
            for period in 1..=LONGEST_STEP.min((range.end - start) / FEWEST_STEPS) {
                let Some(mut repeats) = (start >= barred[period])
                    .then(|| Repeats::at(wiring, start..range.end, period))
                    .flatten()
                else {
                    continue;
                };
                let lines = repeats.lines();
                if repeats.steps < FEWEST_STEPS || lines.len() < FEWEST_STATEMENTS {
                    continue;
                }
                let is_open = goes_on && lines.end + 2 * period > range.end;
                if is_open {
                    repeats.steps -= FEWEST_STEPS.max(FEWEST_STATEMENTS.div_ceil(period));
                    self.open = Some(start).filter(|_| repeats.steps < FEWEST_STEPS);
                    if self.open.is_some() {
                        return;
                    }
                }
                match Loop::new(repeats, slots, limits) {
                    Ok(found) => {
                        start = found.lines().end;
                        self.loops.push(found);
                        if is_open {
                            self.open = Some(start);
                            return;
                        }
                        continue 'lines;
                    }
                    Err(reason) => {
                        // A few steps together may be a loop where one is not, as after a swap.
                        let longer = (5 * period..=LONGEST_STEP).step_by(period);
                        longer.chain([period]).for_each(|period| barred[period] = lines.end);
                        if self.refused.last().is_none_or(|last| last.0.end <= lines.start) {
                            self.refused.push((lines, reason));
                        }
                    }
                }
            }
            start += 1;
        }
    }
}
