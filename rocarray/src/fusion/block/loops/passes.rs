//! The kernel of a loop, its arguments, and the memory that its passes take turns on.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::body::{Body, Word};
use super::repeats::{Repeats, Source};
use super::tiling::{Tiling, Traffic};
use crate::fusion::block::groups::Reason;
use crate::fusion::block::lines::Member;
use crate::fusion::block::memory::Memory;
use crate::fusion::pass::{Def, Divisor, Term};
use crate::fusion::recipe::{Recipe, Schedule};
use crate::fusion::run::{self, Heading};
use crate::fusion::sweeps::{Produced, Strand, Sweeps, TileAxis};
use crate::runtime::held::Slots;
use crate::runtime::{Buffer, HEADER_WORDS, Kernel};
use crate::{Limits, Result};

/// The bytes of a cell that may stay in registers, if loads that no step changes are among them.
const RESIDENT_WITH_LOADS: usize = 48;

/// The buffers of a [`Strand`], as slots.
struct Ends {
    stage: usize,
    /// Where the first step finds it, if it is carried.
    first: Option<u32>,
    /// Where the last step leaves it, if it is used later or has no other home.
    last: Option<u32>,
    is_used_later: bool,
    /// Whether the passes hand it on. If not, each overwrites all that the last has written.
    is_handed_on: bool,
    bytes: usize,
}

pub(in crate::fusion::block) struct Loop<'p> {
    repeats: Repeats<'p>,
    pub recipe: Arc<Recipe>,
    body: Body,
    tiling: Tiling,
    ends: Vec<Ends>,
    /// What the steps read of the memory that they do not write.
    outside: Vec<u32>,
}

fn sweeps(recipe: &Recipe) -> &Sweeps {
    let Schedule::Sweeps(sweeps) = &recipe.schedule else { unreachable!("a loop has sweeps") };
    sweeps
}

impl<'p> Loop<'p> {
    pub(super) fn new(
        repeats: Repeats<'p>,
        slots: &Slots,
        limits: &Limits,
    ) -> std::result::Result<Self, Reason> {
        let mut body = Body::of(&repeats, slots)?;
        let ends = ends(&repeats, &body, slots)?;
        let (mut varying, mut outside) = (Vec::new(), Vec::new());
        for (number, word) in body.arguments.0.iter().enumerate() {
            let at = |step: usize| match *word {
                Word::Fixed(_) => (0, 0),
                Word::Scalar { stage, word } => (0, repeats.line(step, stage).scalars[word]),
                Word::Address { stage, array, buffer, .. } => {
                    let line = repeats.line(step, stage);
                    (line.slots[buffer], line.view(array).offset as u64)
                }
            };
            let varies =
                !matches!(word, Word::Fixed(_)) && (1..repeats.steps).any(|step| at(step) != at(0));
            varying.extend(varies.then_some(number));
            if let Word::Address { .. } = word {
                outside.extend((0..if varies { repeats.steps } else { 1 }).map(|step| at(step).0));
            }
        }
        outside.sort_unstable();
        outside.dedup();
        if ends.iter().filter_map(|own| own.last).any(|slot| outside.binary_search(&slot).is_ok()) {
            return Err("it overwrites an array that only some of its steps read");
        }
        let (traffic, keeps_loads) = traffic(&repeats, &body, &ends, &varying);
        let tiling = Tiling::choose(&body, &traffic, limits)
            .ok_or("its tiles would be mostly halo, or would not fit in registers")?;
        let groups = tiling.groups(&body, &traffic, limits);
        let recipe = recipe(&mut body, &tiling, &ends, varying, (keeps_loads, groups), limits);
        if 8 * (HEADER_WORDS + recipe.words + 1) > limits.argument_bytes {
            return Err("the kernel would be too large");
        }
        Ok(Self { repeats, recipe: Arc::new(recipe), body, tiling, ends, outside })
    }

    pub fn lines(&self) -> Range<usize> {
        self.repeats.lines()
    }

    pub fn steps(&self) -> usize {
        self.repeats.steps
    }

    pub fn members(&self) -> impl Iterator<Item = Member> {
        let last = self.lines().end - self.repeats.stages();
        self.lines().map(move |line| Member {
            line: line as u32,
            is_stored: line >= last
                && self.ends.iter().any(|own| own.stage == line - last && own.last.is_some()),
        })
    }

    /// Passes take turns on two buffers, so an even number ends where it began.
    pub fn passes(&self) -> usize {
        self.tiling
            .steps
            .map_or(1, |steps| self.steps().div_ceil(steps).next_multiple_of(2).min(self.steps()))
    }

    /// The cells of a tile along each axis.
    pub fn tile(&self) -> Vec<i64> {
        (0..self.body.grid.len()).map(|axis| self.tiling.extent(axis)).collect()
    }

    /// About how many bytes its passes read and write.
    pub fn bytes(&self, slots: &Slots) -> [usize; 2] {
        let handed_on: usize =
            self.ends.iter().filter(|own| own.is_handed_on).map(|own| own.bytes).sum();
        let outside: usize = self.outside.iter().map(|&slot| slots.buffer(slot).len()).sum();
        let last: usize =
            self.ends.iter().filter(|own| own.is_used_later).map(|own| own.bytes).sum();
        [self.passes() * (handed_on + outside), (self.passes() - 1) * handed_on + last]
    }

    /// The buffers that the passes need besides the loop's own, for each strand.
    pub fn spares(&self, memory: &Memory<'_>) -> Result<Vec<Vec<Buffer>>> {
        let spares = |own: &Ends| {
            let count = (1..self.passes())
                .filter_map(|pass| self.spare(own, pass))
                .max()
                .map_or(0, |last| last + 1);
            (0..count).map(|_| Buffer::new(memory.device, own.bytes)).collect()
        };
        self.ends.iter().map(spares).collect()
    }

    /// Which spare buffer has a strand after so many passes, if it is not the strand's last slot. No pass
    /// may write what its other groups are still to read.
    fn spare(&self, own: &Ends, passes: usize) -> Option<usize> {
        let is_read_first = |slot: u32| self.ends.iter().any(|other| other.first == Some(slot));
        match own.last {
            _ if !own.is_handed_on => None,
            None => Some((passes - 1) % 2),
            Some(_) if (self.passes() - passes) % 2 == 1 => Some(0),
            Some(slot) => (passes == 1 && is_read_first(slot)).then_some(1),
        }
    }

    fn word(&self, word: Word, step: usize, memory: &Memory<'_>) -> u64 {
        match word {
            Word::Fixed(number) => number,
            Word::Scalar { stage, word } => self.repeats.line(step, stage).scalars[word],
            Word::Address { stage, array, buffer, offset } => {
                let line = self.repeats.line(step, stage);
                let view = line.view(array);
                memory
                    .buffer(line.slots[buffer])
                    .address()
                    .wrapping_add_signed((view.offset + offset) * view.element_bytes)
            }
        }
    }

    pub fn launch(
        &self,
        kernel: &Arc<Kernel>,
        memory: &Memory<'_>,
        spares: &[Vec<Buffer>],
        heading: &mut Heading,
    ) -> Result<()> {
        let (sweeps, all, passes) = (sweeps(&self.recipe), &self.body.arguments.0, self.passes());
        let mut words: Vec<_> = all.iter().map(|&word| self.word(word, 0, memory)).collect();
        let rows = (0..self.steps()).flat_map(|step| {
            sweeps.varying.iter().map(move |&word| self.word(all[word], step, memory))
        });
        let table = (!sweeps.varying.is_empty())
            .then(|| run::table(memory.device, &Vec::from_iter(rows)))
            .transpose()?;
        let mut done = 0;
        for pass in 0..passes {
            let steps = (self.steps() - done).div_ceil(passes - pass);
            let mut set = |term: Term, word: u64| {
                if let Term::Argument(number) = term {
                    words[number] = word;
                }
            };
            let mut reads: SmallVec<[_; 8]> =
                self.outside.iter().map(|&slot| memory.buffer(slot)).chain(&table).collect();
            let mut writes = SmallVec::<[_; 8]>::new();
            for ((own, strand), spares) in self.ends.iter().zip(&sweeps.strands).zip(spares) {
                let after = |passes: usize| match self.spare(own, passes) {
                    Some(spare) => Some(&spares[spare]),
                    None => own.last.filter(|_| own.is_handed_on).map(|slot| memory.buffer(slot)),
                };
                let home = own.first.map(|slot| memory.buffer(slot));
                let from = if pass == 0 { home } else { after(pass).or(home) };
                let to = match pass + 1 == passes {
                    true => own.last.filter(|_| own.is_used_later).map(|slot| memory.buffer(slot)),
                    false => after(pass + 1),
                };
                let home = home.filter(|_| !strand.boxes.is_empty());
                for (term, buffer) in [(strand.home, home), (strand.from, from), (strand.to, to)] {
                    set(term, buffer.map_or(0, Buffer::address));
                }
                reads.extend(home.into_iter().chain(from));
                writes.extend(to);
            }
            let mut groups = 1;
            for (number, axis) in sweeps.axes.iter().enumerate() {
                let cut = self
                    .tiling
                    .cut(&self.body, number, steps)
                    .expect("the tiling allows these steps");
                set(axis.low, cut.low as u64);
                set(axis.own, cut.own as u64);
                set(axis.start, (-cut.low).rem_euclid(self.body.grid[number]) as u64);
                let count = Divisor::new(cut.count.into()).map(|part| part.fix() as u64);
                set(axis.count.value, count.value);
                set(axis.count.magic, count.magic);
                set(axis.count.shift, count.shift);
                groups *= cut.count;
            }
            let last = if heading.turn(true) { groups as u64 - 1 } else { 0 };
            self.recipe.turn.inspect(|&turn| set(turn, last));
            set(sweeps.steps, steps as u64);
            set(
                sweeps.table,
                table
                    .as_ref()
                    .map_or(0, |table| table.address() + (8 * done * sweeps.varying.len()) as u64),
            );
            let (grid, location) =
                ([groups as u32, self.recipe.bound as u32], self.repeats.line(0, 0).location);
            // SAFETY: the kernel loads from outside only at positions of a stage's box, which lie in that
            // stage's views. It clamps each position of a strand to its shape, which all of the strand's
            // buffers have room for.
            unsafe { run::launch(kernel, grid, &words, [&reads, &writes], &[], location) }?;
            done += steps;
        }
        Ok(())
    }
}

/// The stages whose results go through memory.
fn ends(
    repeats: &Repeats<'_>,
    body: &Body,
    slots: &Slots,
) -> std::result::Result<Vec<Ends>, Reason> {
    let mut all = Vec::<Ends>::new();
    for (stage, target) in body.targets.iter().enumerate() {
        let readers = repeats.sources.iter().enumerate().flat_map(|(reader, sources)| {
            let own = sources.iter().zip(repeats.line(0, reader).slots);
            own.filter(|own| *own.0 == Source::Carried(stage)).map(|own| *own.1)
        });
        let (first, is_used_later) = (readers.clone().next(), repeats.is_used_later(stage));
        if first.is_none() && !is_used_later {
            continue;
        }
        let last = repeats.line(repeats.steps - 1, stage).target();
        let bytes = target.shape.iter().product::<i64>() as usize * body.ty(stage).size();
        let has_room = |slot: u32| slots.buffer(slot).len() == bytes;
        let is_same = readers.clone().all(|slot| Some(slot) == first)
            && (!target.persists || first == Some(last));
        let is_unlike = |other: &Ends| {
            let shares = [first, Some(last)]
                .iter()
                .any(|slot| slot.is_some() && [other.first, other.last].contains(slot));
            shares
                && (body.targets[other.stage].shape != target.shape
                    || body.targets[other.stage].persists
                    || target.persists)
        };
        if !is_same || !has_room(last) || !first.is_none_or(has_room) || all.iter().any(is_unlike) {
            return Err("its first step has other arrays than the rest");
        }
        let carried = Produced { stage, is_carried: true };
        let is_read =
            body.stages.iter().flat_map(|stage| &stage.neighbours).any(|own| own.of == carried);
        let is_handed_on =
            is_read || (first.is_some() && !(target.persists && target.chain.len() == 1));
        let last = (is_used_later || (target.persists && is_handed_on)).then_some(last);
        all.push(Ends { stage, first, last, is_used_later, is_handed_on, bytes });
    }
    Ok(all)
}

/// Also gives whether the loads that no step changes stay in registers.
fn traffic(
    repeats: &Repeats<'_>,
    body: &Body,
    ends: &[Ends],
    varying: &[usize],
) -> (Traffic, bool) {
    let size = |stage: usize| body.ty(stage).size();
    let stored = ends.iter().filter(|own| own.is_handed_on).map(|own| size(own.stage)).sum();
    let is_constant = |array: usize| {
        let at = &body.pass.arrays[array].at;
        !at.terms.is_empty()
            && matches!(at.offset, Term::Argument(word) if !varying.contains(&word))
    };
    let loads = body
        .stages
        .iter()
        .filter(|stage| !stage.is_thin)
        .flat_map(|stage| &body.pass.values[stage.values.clone()]);
    let constant: usize = loads
        .filter(|value| matches!(value.def, Def::Load(array) if is_constant(array)))
        .map(|value| value.ty.size())
        .sum();
    // A stage's result takes further registers from there to its last use, unless it takes another's place.
    let last_use = |of: usize| {
        let own = Produced { stage: of, is_carried: false };
        body.stages
            .iter()
            .rposition(|stage| stage.neighbours.iter().any(|read| read.of == own))
            .unwrap_or(of)
    };
    let is_extra = |stage: usize| {
        !body.targets[stage].persists
            && body.targets[stage].chain.len() == 1
            && ends.iter().all(|own| own.stage != stage || own.first.is_none())
    };
    let extra = (0..body.stages.len()).map(|at| {
        (0..=at).filter(|&of| is_extra(of) && last_use(of) >= at).map(size).sum::<usize>()
    });
    let carried: usize =
        ends.iter().filter(|own| own.first.is_some()).map(|own| size(own.stage).max(4)).sum();
    let resident = carried + extra.max().unwrap_or(0);
    let keeps_loads = resident + constant <= RESIDENT_WITH_LOADS;
    let unfused = (0..body.stages.len()).map(|stage| {
        let line = repeats.line(0, stage);
        line.written().bytes() * (line.slots.len() + usize::from(line.form().reads_target)) as f64
    });
    let resident = resident + if keeps_loads { constant } else { 0 };
    (
        Traffic {
            loaded: stored + constant,
            stored,
            resident,
            unfused: unfused.sum::<f64>() as usize,
        },
        keeps_loads,
    )
}

fn recipe(
    body: &mut Body,
    tiling: &Tiling,
    ends: &[Ends],
    varying: Vec<usize>,
    (keeps_loads, groups): (bool, Option<u32>),
    limits: &Limits,
) -> Recipe {
    let Body { grid, wraps, targets, arguments, .. } = body;
    let axes = (0..grid.len()).map(|axis| {
        let [low, own, start, value, magic, shift] = [0; 6].map(|zero| arguments.number(zero));
        let ring = wraps[axis]
            .then(|| Divisor::new(grid[axis].into()).map(|part| arguments.number(part.fix())));
        TileAxis {
            items: tiling.items[axis],
            count: Divisor { value, magic, shift },
            low,
            own,
            ring,
            start,
        }
    });
    let axes = axes.collect();
    let strands = ends.iter().map(|own| {
        let (target, [home, from, to]) =
            (&targets[own.stage], [0; 3].map(|zero| arguments.number(zero)));
        Strand {
            stage: own.stage,
            shape: target.shape.iter().map(|&len| arguments.number(len)).collect(),
            boxes: if target.persists { target.chain.clone() } else { Vec::new() },
            is_carried: own.first.is_some(),
            is_handed_on: own.is_handed_on,
            home,
            from,
            to,
        }
    });
    let (strands, [steps, table, turn]) =
        (strands.collect(), [0; 3].map(|zero| arguments.number(zero)));
    let stages = body.stages.clone();
    let sweeps = Sweeps {
        axes,
        depth: tiling.depth,
        stages,
        strands,
        steps,
        varying,
        table,
        keeps_loads,
        groups,
    };
    Recipe {
        pass: std::mem::take(&mut body.pass),
        schedule: Schedule::Sweeps(sweeps),
        widths: Vec::new(),
        is_long: false,
        grid: None,
        turn: Some(turn),
        bound: tiling.items.iter().product(),
        wave_size: limits.wave_size,
        words: body.arguments.0.len(),
        locations: std::mem::take(&mut body.locations),
    }
}
