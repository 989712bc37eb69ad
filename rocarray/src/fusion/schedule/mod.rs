//! Makes a plan from a graph. It is a pure function of the graph, its sizes and the machine.
//!
//! [`partition`] cuts the graph into passes, [`values`] fills them and [`hazards`] makes updates
//! safe. [`tidy`] puts each pass's loops into memory order. Then [`teams`], [`tiles`], [`lines`] or
//! [`lanes`] deals its positions to work-items, and [`steps`] writes the launches.

mod context;
mod hazards;
mod index;
mod nest;
mod partition;
mod values;

mod draft;
mod stencil;
mod steps;
mod tidy;
mod vectors;

mod epilogue;
mod lanes;
mod lines;
mod teams;
mod tiles;

use std::cmp::Reverse;

pub(super) use context::{Machine, Style};

use super::graph::Graph;
use super::plan::{Memory, Plan, Step};
use super::size::{Guards, Tape};
use crate::{Error, Result};
use context::Context;
use draft::Draft;

/// The views in one kernel. Their addresses fill its arguments sooner, unless they form a stencil.
const MOST_ARRAYS: usize = 1024;

pub(super) fn schedule(graph: &Graph, sizes: &[i64], machine: &Machine) -> Result<(Plan, Guards)> {
    graph.nodes.iter().try_for_each(|node| node.ty.check_room(machine.is_cpu))?;
    let contracted = (!machine.is_cpu && !graph.is_contracted).then(|| graph.contracted());
    let (graph, tape) = (contracted.as_ref().unwrap_or(graph), Tape::new(sizes));
    let context = Context { graph, tape: &tape, machine, temporaries: Default::default() };
    let (mut nests, mut variables) = values::fill(partition::Partition::of(&context)?);
    hazards::remove(&context, &variables, &mut nests);
    let widest = nests.iter().map(|nest| nest.places.len()).max().unwrap_or(0);
    if !machine.is_cpu && widest > MOST_ARRAYS {
        return Err(Error::invalid(format!(
            "an expression has {widest} views of arrays in one kernel, but the limit is {MOST_ARRAYS}; \
             split it with `eval`"
        )));
    }
    nests.sort_by_key(|nest| Reverse(nest.level));
    let drafts = nests.into_iter().map(|nest| tidy::tidy(&context, &mut variables, nest));
    let steps: Vec<_> = drafts.flat_map(steps_of).collect();
    let mut temporaries = context.temporaries.take();
    for (number, step) in steps.iter().enumerate() {
        let used = step.reads.iter().chain(&step.writes).filter_map(Memory::temporary);
        used.for_each(|temporary| temporaries[temporary].last_step = number);
    }
    Ok((Plan { steps, temporaries }, tape.finish()))
}

fn steps_of(mut draft: Draft<'_>) -> Vec<Step> {
    if draft.context.machine.is_cpu {
        return vec![steps::blocks(draft)];
    }
    if draft.has_team {
        let copies = teams::take_transposes(&mut draft).into_iter().flat_map(steps_of);
        return copies.chain(teams::steps(draft)).collect();
    }
    if let Some(step) = epilogue::step(&mut draft) {
        return vec![step];
    }
    stencil::find(&mut draft);
    let is_read = draft.places[draft.output()].memory == Memory::Reader;
    let step = tiles::step(&mut draft).or_else(|| match is_read {
        true => lanes::formula(&mut draft),
        false => lines::step(&mut draft),
    });
    vec![step.unwrap_or_else(|| lanes::step(&mut draft))]
}
