//! Finds lines that repeat, and what each step takes from the one before.
//!
//! It follows values, and not buffers. So a step may work in place, swap its arrays, or make new ones.

use std::ops::Range;

use crate::fusion::block::lines::{BEYOND, Line};
use crate::fusion::block::program::part;

/// The most statements in a step.
pub(super) const LONGEST_STEP: usize = 48;

/// For each buffer of each line, the last line that has written it.
pub(super) struct Wiring<'p> {
    lines: &'p [Line<'p>],
    /// Like the program's list of slots. It has [`BEYOND`] for no line, and for a buffer that is replaced.
    writers: Vec<u32>,
}

impl<'p> Wiring<'p> {
    pub fn of(lines: &'p [Line<'p>], slots: usize) -> Self {
        let mut last = vec![BEYOND; slots];
        let mut writers = vec![BEYOND; lines.last().map_or(0, |line| line.held.slots.end as usize)];
        for (number, line) in (0..).zip(lines) {
            let needs_target = !line.is_whole || line.form.is_some_and(|form| form.reads_target);
            let own = writers[line.held.slots.start as usize..].iter_mut().zip(line.slots);
            own.skip((!needs_target).into())
                .for_each(|(writer, &slot)| *writer = last[slot as usize]);
            last[line.target() as usize] = number;
        }
        Self { lines, writers }
    }

    /// The writer of each buffer of a line, counted from line `start`, if it is not before that.
    #[inline]
    fn since(&self, start: usize, line: usize) -> impl Iterator<Item = Option<usize>> + Clone {
        let own = part(&self.writers, &self.lines[line].held.slots);
        own.iter()
            .map(move |&writer| (writer as usize).checked_sub(start).filter(|_| writer != BEYOND))
    }
}

/// Whether two lines differ only in their scalars and buffers, and in where they read those buffers that
/// have none of the `writers`.
#[inline]
fn are_alike(
    line: &Line<'_>,
    model: &Line<'_>,
    writers: impl Iterator<Item = Option<usize>> + Clone,
) -> bool {
    let may_differ = |position: usize| {
        model.form().arrays.iter().any(|&(id, buffer)| {
            let node = model.form().node(id);
            position == (node.sizes + node.rank) as usize
                && writers.clone().nth(buffer) == Some(None)
        })
    };
    let mut sizes = line.sizes.iter().zip(model.sizes).enumerate();
    (line.held.form, line.is_whole) == (model.held.form, model.is_whole)
        && (line.sizes == model.sizes || sizes.all(|(at, (a, b))| a == b || may_differ(at)))
}

/// Where a stage finds the values of one of its buffers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    /// In memory that the loop does not write, if it needs them at all.
    Outside,
    /// This stage has computed them, in the same step.
    Stage(usize),
    /// The same in the step before. The first step finds them in memory.
    Carried(usize),
}

pub(super) struct Repeats<'p> {
    all: &'p [Line<'p>],
    start: usize,
    pub steps: usize,
    /// By stage and buffer.
    pub sources: Vec<Vec<Source>>,
}

impl<'p> Repeats<'p> {
    /// The steps of `period` lines that `range` starts with, if there are two or more. Only the last
    /// has results that later lines use.
    #[inline]
    pub fn at(wiring: &Wiring<'p>, range: Range<usize>, period: usize) -> Option<Self> {
        let (lines, start) = (wiring.lines, range.start);
        let repeats = |line: usize| {
            are_alike(&lines[line], &lines[line + period], wiring.since(start, line + period))
        };
        if !(start..start + period).all(repeats) {
            return None;
        }
        let source = |writer: Option<usize>| match writer {
            None => Source::Outside,
            Some(stage) if stage < period => Source::Carried(stage),
            Some(line) => Source::Stage(line - period),
        };
        let sources = (0..period)
            .map(|stage| wiring.since(start, start + period + stage).map(source).collect());
        let mut repeats = Self { all: lines, start, steps: 0, sources: sources.collect() };
        // Whether the last step so far has a result that is used from line `end` on.
        let outlasts = |own: &Self, back: usize, end: usize| {
            let first = own.lines().end - back * period;
            lines[first..first + period].iter().any(|line| line.last_use as usize >= end)
        };
        while repeats.lines().end + period <= range.end && repeats.goes_on(wiring) {
            repeats.steps += 1;
            if outlasts(&repeats, 1, repeats.lines().end + period) {
                break;
            }
        }
        if repeats.steps >= 2 && outlasts(&repeats, 2, repeats.lines().end) {
            repeats.steps -= 1;
        }
        (repeats.steps >= 2).then_some(repeats)
    }

    /// Whether the next lines are a step too.
    fn goes_on(&self, wiring: &Wiring<'_>) -> bool {
        let (period, first) = (self.sources.len(), self.steps * self.sources.len());
        self.sources.iter().enumerate().all(|(stage, sources)| {
            let (line, model) = (self.line(self.steps, stage), self.line(1, stage));
            let expected = sources.iter().map(|source| match *source {
                Source::Outside => None,
                Source::Stage(stage) => Some(first + stage),
                Source::Carried(stage) => (first + stage).checked_sub(period),
            });
            are_alike(line, model, wiring.since(self.start, self.start + period + stage))
                && expected.eq(wiring.since(self.start, self.start + first + stage))
        })
    }

    pub fn stages(&self) -> usize {
        self.sources.len()
    }

    pub fn lines(&self) -> Range<usize> {
        self.start..self.start + self.steps * self.stages()
    }

    #[inline]
    pub fn line(&self, step: usize, stage: usize) -> &'p Line<'p> {
        &self.all[self.start + step * self.stages() + stage]
    }

    /// Whether a stage's result in the last step is used afterwards.
    pub fn is_used_later(&self, stage: usize) -> bool {
        self.line(self.steps - 1, stage).last_use as usize >= self.lines().end
    }
}
