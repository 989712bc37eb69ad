//! Writes the kernel IR of a recipe.
//!
//! A schedule gives each work-item its cells, and [`values`] computes the pass at those. Equal
//! operations are made once, so cells share their index arithmetic and their loads.

mod code;
mod memory;
mod point;
mod reducers;
mod values;

mod across;
mod formula;
mod gather;
mod lanes;
mod lines;
mod member;
mod nan;
mod partials;
mod series;
mod sweeps;
mod teams;
mod tiles;

use std::sync::Arc;

use super::pass::Term;
use super::recipe::{Grid, Recipe, Schedule, Teams, series_group};
use crate::base::element::Type;
use crate::codegen::{self, Plan, Settings, Shape};
use crate::ir::{Argument, BinOp, Builder, Facts, Id, Label, Op, Program, Space, Temp, USIZE};
use crate::runtime::{HEADER_WORDS, KernelInfo, Site, wants_line_tables};
use crate::toolchain::compile::Source;
use crate::{Error, Result};
use code::Generator;
pub(super) use formula::Embedded;

static SITE: Site = Site { file: "", line: 0, column: 0, text: "" };

/// The words that a launch passes: the header, the recipe's own, and the length of shared slices.
pub(super) fn launch_words(recipe: &Recipe) -> usize {
    HEADER_WORDS + recipe.words + 1
}

pub(super) fn kernel(recipe: &Recipe) -> Result<(Source, KernelInfo)> {
    let (name, schedule) = (recipe.pass.name(), &recipe.schedule);
    let groups = if let Schedule::Sweeps(sweeps) = schedule { sweeps.groups } else { None };
    source(
        program(recipe)?,
        name,
        &format!("array_{name}_{}", schedule.name()),
        recipe.bound,
        groups,
    )
}

/// The kernel that runs a series of passes of these kinds.
pub(super) fn series_kernel(kinds: &[Arc<Recipe>]) -> Result<(Source, KernelInfo)> {
    source(
        series::program(kinds)?,
        "series",
        "array_series",
        series_group(kinds[0].wave_size),
        None,
    )
}

fn source(
    program: Program,
    name: &str,
    symbol: &str,
    bound: usize,
    min_groups: Option<u32>,
) -> Result<(Source, KernelInfo)> {
    program.validate().map_err(|invalid| Error::invalid(invalid.to_string()))?;
    let bound = bound as u32;
    let shape =
        Shape { axes: None, size: None, bound, wide: true, natural: false, fine_grained: false };
    let plan = Plan { shape, aligned: false, facts: Facts::none(&program), coarsening: None };
    let source = codegen::kernel(
        symbol,
        Settings { min_groups, ..Settings::default() },
        &program,
        &program.indexing(),
        &plan,
        wants_line_tables(),
    );
    Ok((source, KernelInfo { name: name.to_owned(), reports: program.runtime_reports().collect() }))
}

pub(super) fn program(recipe: &Recipe) -> Result<Program> {
    let mut builder = Builder::new(&SITE);
    let types = word_types(recipe).into_iter().enumerate();
    let words = types.map(|(word, (ty, space))| argument(&mut builder, word, ty, space)).collect();
    let mut generator = Generator::new(&mut builder, recipe, words);
    generator.define_functions()?;
    generator.region(|g, end| {
        let group = g.group(end);
        let group = recipe.turn.map_or(group, |turn| g.turned(group, turn));
        let local = g.id(Id::Local, 0);
        match &recipe.schedule {
            Schedule::Map(lanes) => g.map(lanes, group, local),
            Schedule::Lines(lines) => g.lines(lines, group, local),
            Schedule::Tiles(tiles) => g.tiles(tiles, group, local),
            Schedule::Teams(teams) => g.teams(teams, group, local, end),
            Schedule::Sweeps(sweeps) => g.sweeps(sweeps, group, local),
        }
    });
    Ok(builder.finish())
}

/// An array's address is a pointer, so that the compiler knows its space.
fn word_types(recipe: &Recipe) -> Vec<(Type, Space)> {
    let mut types = vec![(USIZE, Space::Unknown); recipe.words];
    for array in &recipe.pass.arrays {
        if let Term::Argument(word) = array.at.offset {
            let space = if array.is_read_only { Space::ReadOnly } else { Space::Global };
            types[word] = (code::type_of(array.ty).pointer(), space);
        }
    }
    if let Schedule::Teams(Teams { split: Some(split), .. }) = &recipe.schedule {
        for partials in [&split.from, &split.to] {
            let own = recipe.pass.team_reductions();
            for (&address, (reduction, ty)) in partials.addresses.iter().zip(own) {
                if let Term::Argument(word) = address {
                    types[word] =
                        (reducers::running_type(reduction, ty, recipe).pointer(), Space::Global);
                }
            }
        }
    }
    types
}

fn argument(builder: &mut Builder, word: usize, ty: Type, space: Space) -> Temp {
    let (temp, offset) = (builder.temp(ty, Op::Argument(word), space), 8 * (HEADER_WORDS + word));
    builder.program.arguments.push(Argument {
        temp,
        offset,
        size: 8,
        inner_stride: false,
        is_captured: false,
    });
    temp
}

impl Generator<'_> {
    fn id(&mut self, id: Id, axis: usize) -> Temp {
        let id = self.ir.define(USIZE, Op::Id(id, axis));
        self.cast(id, self.index)
    }

    /// See [`Recipe::turn`].
    fn turned(&mut self, group: Temp, turn: Term) -> Temp {
        let last = self.term(turn);
        let (back, is_forwards) =
            (self.binary(BinOp::Sub, last, group), self.with(BinOp::Eq, last, 0));
        self.select(is_forwards, group, back)
    }

    /// The group's number. Surplus groups go to `end`.
    fn group(&mut self, end: Label) -> Temp {
        let across = self.id(Id::Group, 0);
        let Some(Grid { in_line, count, ways }) = self.recipe.grid else { return across };
        let (line, in_line) = (self.id(Id::Group, 1), self.term(in_line));
        let (mut group, count) = (self.mul_add(line, in_line, across), self.term(count));
        if let Some((ways, len)) = ways {
            let ((turn, run), len) = (self.divide(group, ways), self.term(len));
            let is_surplus = self.binary(BinOp::Ge, turn, len);
            self.ir.break_to(end, Some(is_surplus));
            group = self.mul_add(run, len, turn);
        }
        let is_surplus = self.binary(BinOp::Ge, group, count);
        self.ir.break_to(end, Some(is_surplus));
        group
    }
}
