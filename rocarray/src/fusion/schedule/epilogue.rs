//! Schedules a pass that another kernel runs on its own results, in place of storing them.

use super::draft::Draft;
use super::index::Index;
use super::lanes;
use super::nest::Place;
use crate::fusion::pass::{Access, Def};
use crate::fusion::plan::{Memory, Step};

/// The kernel has few registers to spare, and holds many copies of the code.
const MOST_LOADED_BYTES: usize = 32;
const MOST_VALUES: usize = 64;

/// The step of an [epilogue](crate::fusion::graph::Graph::is_epilogue), if each position of the pass
/// needs just the result that has its number in row-major order.
pub(super) fn step(draft: &mut Draft<'_>) -> Option<Step> {
    let (pass, results) = (&draft.pass, Memory::Given(0));
    let is_light = || {
        pass.loops.is_empty()
            && draft.footprint(draft.loads()) <= MOST_LOADED_BYTES
            && pass.values.len() <= MOST_VALUES
            && !pass.values.iter().any(|value| matches!(value.def, Def::Gather { .. }))
    };
    if !draft.context.graph.is_epilogue || !is_light() {
        return None;
    }
    let axes = Vec::from_iter((0..pass.lens.len()).map(Index::variable));
    let position = Index::row_major(&axes, &pass.lens);
    let supplied = Vec::from_iter(draft.loads().filter(|&own| draft.places[own].memory == results));
    let is_in_order = |&array: &usize| {
        let at = &pass.arrays[array].at;
        at.offset == 0 && at.terms == position.terms
    };
    if supplied.is_empty() || !supplied.iter().all(is_in_order) {
        return None;
    }
    for array in supplied {
        draft.places[array] = Place::aligned(Memory::Reader);
        draft.pass.arrays[array].access = Access::Supplied;
    }
    Some(lanes::inside_kernel(draft))
}
