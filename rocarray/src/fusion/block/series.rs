//! Runs of small statements that one launch executes.
//!
//! The launch has one group. It reads a table that has the *kind* and the arguments of each pass, and
//! waits at a barrier between passes. Its kernel has the code of each kind once, so it serves any order
//! and any sizes.

use std::panic::Location;
use std::sync::Arc;

use smallvec::SmallVec;

use super::cost::{LAUNCH_CYCLES, OPERATIONS_PER_CYCLE};
use super::lines::Line;
use super::memory::Memory;
use super::merge::Merged;
use crate::fusion::cache::{self, Compiled, Key};
use crate::fusion::plan::{Argument, Memory as Named, Task, Temporary};
use crate::fusion::recipe::{Recipe, SERIES_WORDS, Schedule, series_group};
use crate::fusion::run;
use crate::fusion::schedule::Style;
use crate::runtime::{Buffer, Kernel, Part, wants_line_tables};
use crate::{Device, Result};

/// These limits keep a kernel's compile time and shared memory in bounds.
const MOST_KINDS: usize = 16;
const MOST_VALUES: usize = 400;
const MOST_SHARED_BYTES: usize = 20 << 10;
/// The simple operations that a position takes to find and to store its elements.
const OVERHEAD: f64 = 12.0;

/// Whether one group runs a line in less time than a launch takes.
#[inline]
pub(super) fn is_small(line: &Line<'_>) -> bool {
    line.form.is_some_and(|form| {
        let operations = line.positions() * (form.weight + OVERHEAD);
        !line.can_fail() && operations <= LAUNCH_CYCLES * OPERATIONS_PER_CYCLE / 2.0
    })
}

/// The passes that a kernel has code for.
#[derive(Default)]
pub(super) struct Kinds {
    pub all: Vec<(Key, Arc<Recipe>)>,
    values: usize,
    shared_bytes: usize,
}

impl Kinds {
    /// Adds the kinds of a plan's steps, and gives the number of each. `None` if they do not fit.
    fn admit(&mut self, compiled: &Compiled) -> Option<Vec<u64>> {
        let (mut numbers, before) = (Vec::new(), self.all.len());
        for (key, recipe) in compiled.recipes() {
            let known = self.all.iter().position(|known| known.0 == *key);
            if known.is_none() {
                let columns =
                    matches!(&recipe.schedule, Schedule::Teams(teams) if teams.is_columnwise);
                let results = recipe.pass.team_reductions().map(|(own, ty)| own.running_bytes(ty));
                let cells =
                    series_group(recipe.wave_size) / if columns { 1 } else { recipe.wave_size };
                let shared_bytes = self.shared_bytes + results.sum::<usize>() * cells;
                let values = self.values + recipe.pass.values.len();
                if recipe.is_long
                    || self.all.len() == MOST_KINDS
                    || values > MOST_VALUES
                    || shared_bytes > MOST_SHARED_BYTES
                {
                    self.all.truncate(before);
                    return None;
                }
                (self.values, self.shared_bytes) = (values, shared_bytes);
                self.all.push((*key, recipe.clone()));
            }
            numbers.push(known.unwrap_or(self.all.len() - 1) as u64);
        }
        Some(numbers)
    }
}

/// What a word of the table is an offset into.
#[derive(Clone, Copy)]
enum Base {
    Slot(u32),
    /// The memory that holds the launch's own temporaries.
    Arena,
}

/// One launch.
#[derive(Default)]
pub(super) struct Series {
    /// For each pass, its kind, its groups and its arguments.
    table: Vec<u64>,
    /// Where each pass starts in the table.
    starts: Vec<u32>,
    addresses: Vec<(u32, Base)>,
    /// For each statement, the end of its addresses.
    ends: Vec<u32>,
    arena_bytes: usize,
}

/// Finds the plans of statements that repeat.
#[derive(Default)]
pub(super) struct Planner {
    pub kinds: Kinds,
    /// By form, its last plan with the numbers for its last sizes, and the kinds of its steps.
    recent: Vec<Option<Recent>>,
}

struct Recent {
    compiled: Arc<Compiled>,
    numbers: Vec<i64>,
    kinds: Vec<u64>,
}

/// Why a statement was not added to a series.
pub(super) enum Refusal {
    /// It needs a new launch of the same kernel.
    TableIsFull,
    /// It needs another kernel, or cannot be part of a series at all.
    DoesNotFit,
}

impl Planner {
    /// Adds the passes of `merged`, which has this form if it is one statement.
    pub fn add(
        &mut self,
        series: &mut Series,
        device: &Device,
        merged: &Merged<'_>,
        form: Option<u32>,
        location: &'static Location<'static>,
    ) -> std::result::Result<(), Refusal> {
        let place = form.map_or(0, |form| form as usize + 1);
        self.recent.resize_with(self.recent.len().max(place + 1), || None);
        let recent = &mut self.recent[place];
        let suits = |Recent { compiled, numbers, .. }: &mut Recent| {
            numbers.starts_with(&merged.sizes) || compiled.check(&merged.sizes, numbers)
        };
        // With line tables, statements of one form differ in their code.
        if form.is_none() || wants_line_tables() || !recent.as_mut().is_some_and(suits) {
            *recent = None;
            let instance =
                cache::plan(device, &merged.graph, &merged.sizes, Style::OneGroup, location);
            let instance = instance.map_err(|_| Refusal::DoesNotFit)?;
            let kinds = self.kinds.admit(&instance.compiled).ok_or(Refusal::DoesNotFit)?;
            *recent = Some(Recent {
                compiled: instance.compiled.clone(),
                numbers: instance.numbers.clone(),
                kinds,
            });
        }
        let Some(Recent { compiled, numbers, kinds }) = recent else {
            unreachable!("it was just planned")
        };
        series.table.reserve(SERIES_WORDS - series.table.len());
        let words: usize = compiled.plan.steps.iter().map(|step| 2 + step.arguments.len()).sum();
        if series.table.len() + words > SERIES_WORDS {
            return Err(if series.table.is_empty() {
                Refusal::DoesNotFit
            } else {
                Refusal::TableIsFull
            });
        }
        let reserve = |own: &Temporary| {
            series.reserve(numbers[own.len as usize] as usize * own.element_bytes)
        };
        let temporaries: SmallVec<[_; 2]> = compiled.plan.temporaries.iter().map(reserve).collect();
        for (step, &kind) in compiled.plan.steps.iter().zip(&*kinds) {
            let Task::Launch { grid: [groups, _], .. } = step.task else {
                unreachable!("a GPU's plan has launches")
            };
            series.starts.push(series.table.len() as u32);
            series.table.extend([kind, numbers[groups as usize] as u64]);
            let words =
                (series.table.len() as u32..).zip(&step.arguments).map(|(place, argument)| {
                    match *argument {
                        Argument::Size(slot) => numbers[slot as usize] as u64,
                        Argument::Turn(_) => 0,
                        Argument::Scalar(word) => merged.scalars[word],
                        Argument::Address(memory, bytes) => {
                            let (base, start) = match memory {
                                Named::Given(buffer) => (Base::Slot(merged.slots[buffer]), 0),
                                Named::Temporary(number) => (Base::Arena, temporaries[number]),
                                Named::Reader => unreachable!("a statement's target is an array"),
                            };
                            series.addresses.push((place, base));
                            start.wrapping_add_signed(numbers[bytes as usize])
                        }
                    }
                });
            series.table.extend(words);
        }
        series.ends.push(series.addresses.len() as u32);
        Ok(())
    }
}

impl Series {
    pub fn statements(&self) -> usize {
        self.ends.len()
    }

    /// The offset of new room in the arena.
    fn reserve(&mut self, bytes: usize) -> u64 {
        let start = self.arena_bytes;
        self.arena_bytes += bytes.next_multiple_of(256);
        start as u64
    }

    /// Moves the slots that live only within the launch to its arena, where they share memory. `life`
    /// gives the statement after the last that uses such a slot, and its size.
    pub fn absorb(&mut self, life: impl Fn(u32) -> Option<(usize, usize)>) {
        // Each piece of the arena, with its size, its last slot, and the statement after that slot's last.
        let mut pieces = Vec::<(u64, usize, u32, usize)>::new();
        let mut statement = 0;
        for number in 0..self.addresses.len() {
            statement +=
                self.ends[statement..].iter().take_while(|&&end| end as usize <= number).count();
            let (word, Base::Slot(slot)) = self.addresses[number] else { continue };
            let Some((end, bytes)) = life(slot) else { continue };
            let is_free =
                |piece: &(u64, usize, u32, usize)| piece.3 <= statement && piece.1 >= bytes;
            let found = pieces
                .iter()
                .position(|piece| piece.2 == slot)
                .or_else(|| pieces.iter().position(is_free));
            let piece = found.unwrap_or_else(|| {
                let bytes = bytes.next_power_of_two();
                pieces.push((self.reserve(bytes), bytes, slot, 0));
                pieces.len() - 1
            });
            (pieces[piece].2, pieces[piece].3) = (slot, end);
            self.table[word as usize] = self.table[word as usize].wrapping_add(pieces[piece].0);
            self.addresses[number].1 = Base::Arena;
        }
    }

    /// `numbers` are those that `kernel` has for the kinds. `writes` and `reads` have all slots that
    /// are not in the arena.
    pub fn launch(
        &mut self,
        (kernel, numbers): (&Arc<Kernel>, &[u64]),
        memory: &Memory<'_>,
        [reads, writes]: [&[&Buffer]; 2],
        parts: &[Part],
        location: &'static Location<'static>,
    ) -> Result<()> {
        let arena = (self.arena_bytes > 0)
            .then(|| Buffer::new(memory.device, self.arena_bytes))
            .transpose()?;
        for &start in &self.starts {
            self.table[start as usize] = numbers[self.table[start as usize] as usize];
        }
        for &(word, base) in &self.addresses {
            let start = match base {
                Base::Slot(slot) => memory.buffer(slot).address(),
                Base::Arena => arena.as_ref().map_or(0, Buffer::address),
            };
            self.table[word as usize] = self.table[word as usize].wrapping_add(start);
        }
        let table = run::table(memory.device, &self.table)?;
        let reads: Vec<_> = reads.iter().copied().chain([&table]).collect();
        let writes: Vec<_> = writes.iter().copied().chain(&arena).collect();
        let words = [table.address(), self.table.len() as u64, self.starts.len() as u64];
        let group = series_group(memory.device.limits().wave_size) as u32;
        // SAFETY: each pass has the arguments of its plan, whose guards hold for a sound statement. Its
        // addresses lie in these buffers, and no two slots that are in use share a piece of the arena.
        unsafe { run::launch(kernel, [1, group], &words, [&reads, &writes], parts, location) }
    }
}
