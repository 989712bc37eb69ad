//! The steps that compute a graph, as plain data. Its numbers are slots of its guards' tape.

use std::fmt::{self, Write};
use std::sync::Arc;

use super::graph::{Id, Ty};
use super::pass::{Access, Affine, Def, Pass, Rule, Term};
use super::recipe::{Lanes, Partials, Recipe, Schedule, Teams};
use super::size::Slot;

#[derive(Default)]
pub(super) struct Plan {
    pub steps: Vec<Step>,
    pub temporaries: Vec<Temporary>,
}

/// A buffer that exists from the step that writes it to the last that reads it.
pub(super) struct Temporary {
    pub len: Slot,
    pub element_bytes: usize,
    pub last_step: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Memory {
    /// A buffer of the bindings.
    Given(usize),
    Temporary(usize),
    /// None: a kernel takes the values as it computes them, or supplies them.
    Reader,
}

impl Memory {
    #[inline]
    pub fn temporary(&self) -> Option<usize> {
        if let Self::Temporary(number) = *self { Some(number) } else { None }
    }
}

pub(super) struct Step {
    pub task: Task,
    pub arguments: Vec<Argument>,
    pub reads: Vec<Memory>,
    pub writes: Vec<Memory>,
    /// What a fault report counts as its work-items.
    pub positions: Slot,
}

pub(super) enum Task {
    Launch {
        recipe: Arc<Recipe>,
        grid: [Slot; 2],
        group_size: Slot,
    },
    /// Code for another kernel, which finds a position's lane itself.
    Formula(Arc<Recipe>),
    /// For the CPU, with the node that has each value's loop. A reduction is the pass's last value.
    Blocks {
        pass: Pass<Term>,
        nodes: Vec<Id>,
        is_columnwise: bool,
    },
}

/// One word.
#[derive(Clone, Copy)]
pub(super) enum Argument {
    Size(Slot),
    /// So many bytes into a buffer.
    Address(Memory, Slot),
    /// A word of the bindings' scalars.
    Scalar(usize),
    /// See [`Recipe::turn`]. This is its value if the pass runs backwards.
    Turn(Slot),
}

impl Plan {
    /// The bytes that its steps read and write, if each moves each of its elements once.
    /// `given` has the size of each buffer of the bindings.
    pub fn bytes(&self, numbers: &[i64], given: &[usize]) -> [usize; 2] {
        let mut moved = [0usize; 2];
        for step in &self.steps {
            let (pass, schedule) = match &step.task {
                Task::Launch { recipe, .. } | Task::Formula(recipe) => {
                    (&recipe.pass, Some(&recipe.schedule))
                }
                Task::Blocks { pass, .. } => (pass, None),
            };
            let number = |term: Term| match term {
                Term::Known(value) => value,
                Term::Argument(word) => match step.arguments[word] {
                    Argument::Size(slot) => numbers[slot as usize],
                    _ => -1,
                },
            };
            let is_there = |partials: &Partials| number(partials.addresses[0]) != 0;
            let skips = match schedule {
                Some(Schedule::Teams(Teams { split: Some(split), .. })) => {
                    [&split.from, &split.to].map(is_there)
                }
                _ => [false; 2],
            };
            let variables = pass.variable_axes();
            // By side and buffer, what is left to move: views of one buffer may overlap.
            let mut left = [given.to_vec(), given.to_vec()];
            let arrays = pass.arrays.iter().enumerate();
            for (own, array) in arrays.filter(|own| own.1.access != Access::Supplied) {
                let (axes, side) = (array.at.axes(&variables), usize::from(pass.is_stored(own)));
                let lens = pass.lens.iter().enumerate().filter(|(axis, _)| axes >> axis & 1 != 0);
                let mut bytes = lens.fold(array.ty.size(), |bytes, (_, &len)| {
                    bytes.saturating_mul(number(len) as usize)
                });
                if let Term::Argument(word) = array.at.offset
                    && let Argument::Address(Memory::Given(buffer), _) = step.arguments[word]
                {
                    bytes = bytes.min(left[side][buffer]);
                    left[side][buffer] -= bytes;
                }
                moved[side] = moved[side].saturating_add(if skips[side] { 0 } else { bytes });
            }
        }
        moved
    }

    /// The plan as text, given the number in each slot.
    pub fn describe(&self, numbers: &[i64]) -> String {
        let mut text = String::new();
        for (index, temporary) in self.temporaries.iter().enumerate() {
            let bytes =
                numbers[temporary.len as usize].saturating_mul(temporary.element_bytes as i64);
            let _ = writeln!(text, "t{index}: {bytes} bytes, until step {}", temporary.last_step);
        }
        for (index, step) in self.steps.iter().enumerate() {
            let _ = write!(text, "step {index}: {}", Shown { step, numbers });
        }
        text
    }
}

struct Shown<'p> {
    step: &'p Step,
    numbers: &'p [i64],
}

impl fmt::Display for Shown<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pass = match &self.step.task {
            Task::Blocks { pass, is_columnwise, .. } => {
                writeln!(f, "blocks{}", if *is_columnwise { " across rows" } else { "" })?;
                pass
            }
            Task::Formula(recipe) => {
                writeln!(f, "formula, {}", self.cells(&recipe.schedule))?;
                &recipe.pass
            }
            Task::Launch { recipe, grid: [x, y], group_size } => {
                let [x, y, size] = [x, y, group_size].map(|&slot| self.numbers[slot as usize]);
                let (name, cells) = (recipe.schedule.name(), self.cells(&recipe.schedule));
                writeln!(f, "{name}, {} groups of {size}, {cells}", x * y)?;
                match &recipe.schedule {
                    Schedule::Teams(teams) => {
                        let from =
                            teams.split.as_ref().map(|split| self.term(split.from.addresses[0]));
                        if let Some(from) = from.filter(|from| from != "0") {
                            return writeln!(f, "  merges {from}");
                        }
                        &recipe.pass
                    }
                    _ => &recipe.pass,
                }
            }
        };
        self.pass(f, pass)
    }
}

impl Shown<'_> {
    fn term(&self, term: Term) -> String {
        let word = match term {
            Term::Known(value) => return value.to_string(),
            Term::Argument(word) => word,
        };
        match self.step.arguments[word] {
            Argument::Size(slot) | Argument::Turn(slot) => self.numbers[slot as usize].to_string(),
            Argument::Scalar(word) => format!("scalar {word}"),
            Argument::Address(memory, bytes) => {
                let (letter, number) = match memory {
                    Memory::Given(number) => ('b', number),
                    Memory::Temporary(number) => ('t', number),
                    Memory::Reader => return "reader".into(),
                };
                match self.numbers[bytes as usize] {
                    0 => format!("{letter}{number}"),
                    bytes => format!("{letter}{number}+{bytes}B"),
                }
            }
        }
    }

    fn affine(&self, affine: &Affine<Term>) -> String {
        let terms =
            affine.terms.iter().map(|&(variable, by)| format!(" + {} i{variable}", self.term(by)));
        self.term(affine.offset) + &terms.collect::<String>()
    }

    fn cells(&self, schedule: &Schedule) -> String {
        let lanes = |Lanes { width, steps, .. }: &Lanes| {
            let steps = steps.iter().map(|steps| {
                let apart = steps.apart.map_or("1".into(), |[by, _]| self.term(by));
                format!(", {} steps of {apart} on i{}", steps.depth, steps.axis)
            });
            format!("width {width}{}", steps.collect::<String>())
        };
        match schedule {
            Schedule::Map(own) => lanes(own),
            Schedule::Lines(lines) => format!("width {}, {} to a line", lines.width, lines.lanes),
            Schedule::Sweeps(sweeps) => format!("depth {}", sweeps.depth),
            Schedule::Tiles(tiles) => {
                format!("width {}, boxes of {:?}", tiles.width, tiles.extents)
            }
            Schedule::Teams(teams) => format!(
                "{}; teams of {} take {} of {} x {}{}",
                lanes(&teams.lanes),
                self.term(teams.members),
                teams.chain.map_or("one batch".into(), |chain| self.term(chain) + " batches"),
                teams.depth,
                teams.width,
                if teams.guide.is_some() { ", and the ends" } else { "" },
            ),
        }
    }

    fn pass(&self, f: &mut fmt::Formatter<'_>, pass: &Pass<Term>) -> fmt::Result {
        let axes = |axes: std::ops::Range<usize>| {
            let axes = axes.map(|axis| format!("i{axis} < {}", self.term(pass.lens[axis])));
            axes.collect::<Vec<_>>().join(", ")
        };
        let array = |array: usize| {
            let array = &pass.arrays[array];
            let shift = if array.shift.is_empty() {
                String::new()
            } else {
                format!(" by {:?}", array.shift)
            };
            let access = match array.access {
                Access::Single | Access::Whole => "",
                Access::Supplied => ", supplied",
                Access::Vector { .. } => ", vectors",
                Access::Window { .. } => ", windows",
            };
            format!("[{}{shift}{access}]", self.affine(&array.at))
        };
        writeln!(f, "  for [{}]", axes(0..pass.kept()))?;
        for (index, derived) in pass.derived.iter().enumerate() {
            let (rule, by) = match derived.rule {
                Rule::Quotient(by) => ("over", by.value),
                Rule::Remainder(by) => ("modulo", by.value),
                Rule::Wrap => ("wrapped at", derived.len),
                Rule::Inside => ("inside", derived.len),
            };
            let (variable, of) = (pass.lens.len() + index, self.affine(&derived.of));
            writeln!(f, "  i{variable} = ({of}) {rule} {}", self.term(by))?;
        }
        for (id, value) in pass.values.iter().enumerate() {
            let def = match value.def {
                Def::Load(own) => array(own),
                Def::Scalar(word) => self.term(Term::Argument(word)),
                Def::Index(index) => self.affine(&pass.indices[index].0),
                Def::Within(index) => {
                    let (of, bound) = &pass.indices[index];
                    format!("0 <= {} < {}", self.affine(of), self.term(*bound))
                }
                Def::Apply(operation) => operation.name().into(),
                Def::Call(_) => "call".into(),
                Def::Nan(step) => format!("nan {step:?}"),
                Def::Neighbour => "neighbour".into(),
                Def::Gather { buffer, .. } => {
                    format!("gather {}", self.term(Term::Argument(buffer)))
                }
                Def::Reduce(reduction, over) => {
                    format!("{reduction:?} for [{}]", axes(pass.loops[over].clone()))
                }
            };
            let ty = match value.ty {
                Ty::Scalar(scalar) => scalar.name().into(),
                Ty::Complex(part) => format!("Complex<{}>", part.name()),
                Ty::Raw { size, .. } => format!("{size} bytes"),
                Ty::Captured(words) => format!("{words} captured words"),
            };
            let operands: String =
                value.operands.iter().map(|operand| format!(" v{operand}")).collect();
            let when = value.when.map_or(String::new(), |when| format!(" if v{when}"));
            writeln!(f, "  v{id}: {ty} = {def}{operands}{when}")?;
        }
        pass.stores.iter().try_for_each(|&(to, value)| writeln!(f, "  {} = v{value}", array(to)))
    }
}
