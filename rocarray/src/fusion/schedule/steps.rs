//! Turns a draft into a step: each size is compiled in, or becomes an argument.

use std::panic::Location;
use std::sync::Arc;

use super::draft::Draft;
use super::index::Index;
use super::nest::NO_NODE;
use crate::fusion::pass::{Affine, Array, Def, Derived, Divisor, Pass, Rule, Term};
use crate::fusion::plan::{Argument, Memory, Step, Task};
use crate::fusion::recipe::{Grid, Recipe, Schedule};
use crate::fusion::size::Size;

/// Positions and offsets below this fit an `i32`, with room for a group's reach past the end.
const SHORT: i64 = (1 << 31) - (1 << 24);
/// AMD counts the work-items along an axis in 32 bits, so a larger grid has several lines.
const GROUPS_IN_LINE: usize = 1 << 21;

pub(super) struct Writer<'d, 't> {
    pub draft: &'d Draft<'t>,
    arguments: Vec<Argument>,
    pub reads: Vec<Memory>,
    pub writes: Vec<Memory>,
}

/// The launch of a schedule.
pub(super) struct Groups<'t> {
    pub count: Size<'t>,
    pub size: Size<'t>,
    /// The most that `size` can be for this kernel.
    pub bound: usize,
    /// See [`Grid::ways`].
    pub ways: Option<Size<'t>>,
}

impl<'d, 't> Writer<'d, 't> {
    pub fn new(draft: &'d Draft<'t>) -> Self {
        let (mut reads, mut writes) = (Vec::new(), Vec::new());
        for (array, place) in draft.places.iter().enumerate() {
            let list = if draft.pass.is_stored(array) { &mut writes } else { &mut reads };
            if !list.iter().rev().take(16).any(|&known| known == place.memory) {
                list.push(place.memory);
            }
        }
        reads.extend(draft.pass.values.iter().filter_map(|value| match value.def {
            Def::Gather { buffer, .. } => Some(Memory::Given(buffer)),
            _ => None,
        }));
        Self { draft, arguments: Vec::new(), reads, writes }
    }

    fn push(&mut self, argument: Argument) -> Term {
        self.arguments.push(argument);
        Term::Argument(self.arguments.len() - 1)
    }

    pub fn size(&mut self, size: impl Into<Size<'t>>) -> Term {
        self.push(Argument::Size(self.draft.context.tape.slot(size.into())))
    }

    pub fn address(&mut self, memory: Memory, bytes: Size<'t>) -> Term {
        self.push(Argument::Address(memory, self.draft.context.tape.slot(bytes)))
    }

    pub fn divisor(&mut self, size: Size<'t>) -> Divisor<Term> {
        Divisor::new(size).map(|part| self.size(part))
    }

    /// What splits a row-major position among `counts`.
    pub fn divisors(&mut self, counts: &[Size<'t>]) -> Vec<Divisor<Term>> {
        counts[1..].iter().map(|&count| self.divisor(count)).collect()
    }

    fn terms(&mut self, index: &Index<'t>) -> smallvec::SmallVec<[(usize, Term); 2]> {
        let Draft { context, pass, .. } = self.draft;
        if context.machine.is_general && pass.loops.is_empty() {
            // An axis of length 1 may have lost its term.
            let derived =
                index.terms.iter().map(|term| term.0).filter(|&own| own >= pass.lens.len());
            let variables = (0..pass.lens.len()).chain(derived);
            return variables.map(|own| (own, self.size(index.factor(own)))).collect();
        }
        let is_fixed = |factor: Size<'t>| !self.draft.is_small && factor.abs() == 1;
        let known: Vec<_> =
            index.terms.iter().map(|t| is_fixed(t.1).then(|| Term::Known(t.1.fix()))).collect();
        let terms = index.terms.iter().zip(known);
        terms
            .map(|(&(variable, factor), known)| {
                (variable, known.unwrap_or_else(|| self.size(factor)))
            })
            .collect()
    }

    fn affine(&mut self, index: &Index<'t>) -> Affine<Term> {
        Affine { offset: self.size(index.offset), terms: self.terms(index) }
    }

    fn arrays(&mut self) -> Vec<Array<Term>> {
        let (draft, mut arrays) = (self.draft, Vec::<Array<Term>>::new());
        for (array, &Array { ty, ref at, ref shift, is_read_only, access }) in
            draft.pass.arrays.iter().enumerate()
        {
            let memory = draft.places[array].memory;
            // Arrays with the same strides share their arguments, and so their index arithmetic.
            let is_alike = |&other: &usize| {
                (!draft.is_small
                    || draft.places[other].memory == memory && other + 1 < draft.output())
                    && draft.pass.arrays[other].at.terms == at.terms
            };
            let at = match arrays.get(draft.leaders[array]) {
                Some(leader) => leader.at.clone(),
                None => Affine {
                    offset: self.address(memory, at.offset * ty.size()),
                    terms: match (0..array).rev().take(8).find(is_alike) {
                        Some(other) => arrays[other].at.terms.clone(),
                        None => self.terms(at),
                    },
                },
            };
            // Other passes of the same launch may write it.
            let is_read_only = is_read_only && !draft.context.machine.is_one_group;
            arrays.push(Array { ty, at, shift: shift.clone(), is_read_only, access });
        }
        arrays
    }

    fn pass(&mut self) -> Pass<Term> {
        let (draft, from) = (self.draft, &self.draft.pass);
        let unrolled = draft.unrolled_loops().first().map_or(usize::MAX, |axes| axes.start);
        let len = |(axis, &len): (usize, &Size<'t>)| {
            if axis < unrolled { self.size(len) } else { Term::Known(len.fix()) }
        };
        let lens = from.lens.iter().enumerate().map(len).collect();
        let derived = from.derived.iter().map(|Derived { rule, of, len }| Derived {
            rule: match *rule {
                Rule::Quotient(by) => Rule::Quotient(self.divisor(by.value)),
                Rule::Remainder(by) => Rule::Remainder(self.divisor(by.value)),
                Rule::Wrap => Rule::Wrap,
                Rule::Inside => Rule::Inside,
            },
            of: self.affine(of),
            len: self.size(*len),
        });
        let (derived, arrays) = (derived.collect(), self.arrays());
        let indices =
            from.indices.iter().map(|(of, bound)| (self.affine(of), self.size(*bound))).collect();
        let mut values = from.values.clone();
        for value in &mut values {
            if let Def::Scalar(word) = &mut value.def {
                let words = *word..*word + value.ty.size().div_ceil(8);
                *word = self.arguments.len();
                self.arguments.extend(words.map(Argument::Scalar));
            } else if let Def::Gather { buffer, .. } = &mut value.def {
                self.address(Memory::Given(*buffer), Size::ZERO);
                *buffer = self.arguments.len() - 1;
            }
        }
        let (loops, stores) = (from.loops.clone(), from.stores.clone());
        Pass { lens, loops, spreads: from.spreads, derived, arrays, indices, values, stores }
    }

    fn recipe(
        &mut self,
        schedule: Schedule,
        widths: Vec<usize>,
        (grid, turn): (Option<Grid>, Option<Term>),
        bound: usize,
    ) -> Arc<Recipe> {
        let (pass, is_long) = (self.pass(), self.draft.is_long());
        let (words, wave_size) =
            (self.arguments.len(), self.draft.context.machine.limits.wave_size);
        let locations = self.draft.locations();
        Arc::new(Recipe {
            pass,
            schedule,
            widths,
            is_long,
            grid,
            turn,
            bound,
            wave_size,
            words,
            locations,
        })
    }

    pub fn launch(mut self, schedule: Schedule, widths: Vec<usize>, groups: Groups<'t>) -> Step {
        let Groups { count, size, bound, ways } = groups;
        let launched = ways.map_or(count, |ways| count.next_multiple_of(ways));
        let lines = launched.div_ceil(GROUPS_IN_LINE);
        let across = launched.div_ceil(lines);
        let grid = (ways.is_some() || lines > 1).then(|| Grid {
            in_line: self.size(across),
            count: self.size(count),
            ways: ways.map(|ways| (self.divisor(ways), self.size(launched / ways))),
        });
        let last = (!self.draft.is_small && !schedule.looks_ahead()).then(|| count - 1);
        let turn = last.map(|last| self.push(Argument::Turn(self.draft.context.tape.slot(last))));
        let recipe = self.recipe(schedule, widths, (grid, turn), bound);
        let [across, lines, group_size] =
            [across, lines, size].map(|n| self.draft.context.tape.slot(n));
        self.step(Task::Launch { recipe, grid: [across, lines], group_size })
    }

    pub fn formula(mut self, schedule: Schedule, widths: Vec<usize>) -> Step {
        let recipe = self.recipe(schedule, widths, (None, None), 0);
        self.step(Task::Formula(recipe))
    }

    fn step(self, task: Task) -> Step {
        let Self { draft, arguments, reads, writes } = self;
        let positions = draft.context.tape.slot(draft.rows() * draft.row_len());
        Step { task, arguments, reads, writes, positions }
    }
}

impl<'t> Draft<'t> {
    /// See [`Recipe::locations`]. A value of no node, such as a load, goes with its first user.
    fn locations(&self) -> Vec<&'static Location<'static>> {
        let (graph, values) = (self.context.graph, &self.pass.values);
        let Some(last) = graph.location(NO_NODE) else { return Vec::new() };
        let node = |value: usize| self.nodes.get(value).filter(|&&node| node != NO_NODE);
        let mut locations = vec![last; values.len()];
        for (number, value) in values.iter().enumerate().rev() {
            let own =
                node(number).and_then(|&node| graph.location(node)).unwrap_or(locations[number]);
            value.inputs().chain([number]).for_each(|other| locations[other] = own);
        }
        locations
    }

    /// Given the groups or lanes along each kept axis: if a large array is read again at each step
    /// of an outer axis, too late for the cache, the number of such steps.
    pub fn ways(&self, counts: &[Size<'t>]) -> Option<Size<'t>> {
        if self.is_small || counts.len() < 2 {
            return None;
        }
        let cache = self.context.machine.limits.l2_bytes / 8;
        let large: Vec<_> = self.loads().filter(|&array| self.traffic(array) > cache).collect();
        let repeats = |axis: usize| {
            large.iter().any(|&array| !self.moves(array, axis) || self.shift(array, axis) != 0)
        };
        let total: Size = self
            .arrays()
            .filter(|&array| self.leaders[array] == array)
            .map(|array| self.traffic(array))
            .sum();
        let is_late = |&axis: &usize| repeats(axis) && total / self.volume(0..axis + 1) > cache;
        (0..counts.len() - 1).rfind(is_late).map(|axis| counts[..=axis].iter().copied().product())
    }

    /// Whether some position or offset may not fit an `i32`.
    pub fn is_long(&self) -> bool {
        let pass = &self.pass;
        let lens: Vec<_> =
            pass.lens.iter().copied().chain(pass.derived.iter().map(|d| d.len)).collect();
        let reach = |index: &Index<'t>, shift: &dyn Fn(usize) -> i64| -> Size<'t> {
            index
                .terms
                .iter()
                .map(|&(k, factor)| factor.abs() * (lens[k] + (shift(k).abs() - 1)))
                .sum()
        };
        let arrays = self.arrays().map(|a| reach(&pass.arrays[a].at, &|axis| self.shift(a, axis)));
        let indices = pass.indices.iter().map(|(of, bound)| (of, *bound));
        let indices =
            indices.chain(pass.derived.iter().map(|derived| (&derived.of, derived.len * 2)));
        let others = indices.map(|(of, bound)| (reach(of, &|_| 0) + of.offset.abs()).max(bound));
        let partials = self.rows() * (self.row_len() / 16);
        arrays
            .chain(others)
            .chain([self.rows(), self.row_len(), partials])
            .fold(Size::ZERO, Size::max)
            >= SHORT
    }
}

/// The CPU's step.
pub(super) fn blocks(draft: Draft<'_>) -> Step {
    let is_columnwise =
        draft.has_team && draft.rows() >= 16 && (draft.row_len() == 1 || draft.columns().is_some());
    let mut writer = Writer::new(&draft);
    let pass = writer.pass();
    writer.step(Task::Blocks { pass, nodes: draft.nodes.clone(), is_columnwise })
}
