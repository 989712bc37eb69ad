//! Teams that lie along their rows.

use super::shape::{BATCH_BYTES, Needs, SHARED, SINGLES, Shape, largest_group};
use crate::fusion::pass::Access;
use crate::fusion::recipe::{GROUP, SECTOR};
use crate::fusion::schedule::draft::{Draft, VECTOR};
use crate::fusion::schedule::lanes::Deal;
use crate::fusion::size::Size;

/// The most vectors of a short row that one member takes. With more, a wave would touch too many
/// cache lines at once.
const DEEPEST: usize = 8;
/// In shorter rows, single elements of four bytes or more are as quick as vectors with ends.
const SHORT_ROW: usize = 256;

pub(super) fn shape<'t>(draft: &mut Draft<'t>, needs: &Needs) -> Shape<'t> {
    let (last, wave) = (draft.pass.loops[0].end - 1, draft.context.machine.limits.wave_size);
    let mut shape = Shape::new(Deal::new(draft, 1), None, needs.cells.min(DEEPEST));
    if needs.returns && needs.cells >= 4 && largest_group(draft) / wave * needs.results <= SHARED {
        shape.bound = largest_group(draft);
    }
    if draft.is_small {
        return shape;
    }
    let streams = draft.streams(last);
    choose_vectors(draft, &streams, needs.cells, &mut shape);
    let (width, vectors) = (shape.width, draft.row_len() / shape.width);
    let most = (needs.cells / width)
        .clamp(1, if width == 1 && vectors > SHORT_ROW { SINGLES } else { DEEPEST });
    // A single sweep gains from one batch only while that saves it the loop.
    let members = if needs.returns { shape.bound } else { GROUP / 2 };
    if vectors <= members * most {
        return resident(draft, &streams, most, needs.returns, shape);
    }
    let wanted = (BATCH_BYTES / (width * draft.largest(&streams))).clamp(1, SINGLES);
    shape.depth = wanted
        .min(needs.cells / width)
        .min(if wave == 64 { SINGLES / width } else { wanted })
        .max(1);
    shape
}

fn choose_vectors<'t>(
    draft: &mut Draft<'t>,
    streams: &[usize],
    cells: usize,
    shape: &mut Shape<'t>,
) {
    let (axes, size) = (draft.pass.loops[0].clone(), draft.largest(streams));
    let (last, widest) = (axes.end - 1, draft.widest(streams).min(1 << cells.ilog2()));
    // A row's vectors start at one place, so its nested loops must not move them out of phase.
    let keeps_phase = |array: usize| {
        let mut nested = draft.unrolled_loops().iter().cloned().flatten();
        nested.all(|axis| draft.pass.arrays[array].at.factor(axis) % widest == 0)
    };
    // An output comes last, and it can have no window.
    let guide = streams
        .iter()
        .copied()
        .rfind(|&array| axes.len() == 1 && draft.has_lines(array, last) && keeps_phase(array));
    let beside = |draft: &Draft<'t>, array: usize| draft.vector_beside(array, guide?, last, widest);
    let can_peel = widest > 1
        && guide.is_some()
        && draft.row_len() >= if size < 4 { DEEPEST * widest } else { SHORT_ROW }
        && streams.iter().all(|&array| beside(draft, array).is_some());
    let is_needed = || {
        let aligned = draft.width(streams, last, cells);
        aligned < widest && aligned * size < VECTOR / 2
    };
    // Then one kernel serves rows of any length and alignment.
    let is_free = || {
        let mut moving = draft.arrays().filter(|&array| draft.moves(array, last));
        size >= 4 && moving.all(|array| matches!(beside(draft, array), Some(Access::Vector { .. })))
    };
    if can_peel && (is_free() || is_needed()) {
        (shape.width, shape.guide) = (widest, guide.map(|guide| (guide, 1)));
        draft.use_accesses(beside);
        draft.share_windows(widest);
    } else {
        shape.width = draft.width_or_windows(streams, last, widest, VECTOR / 2);
        draft.use_vectors(last, shape.width);
    }
}

/// Teams that take a row in one batch, of at most `most` vectors for each member.
fn resident<'t>(
    draft: &Draft<'t>,
    streams: &[usize],
    mut most: usize,
    returns: bool,
    mut shape: Shape<'t>,
) -> Shape<'t> {
    let (width, size) = (shape.width, draft.largest(streams));
    let (vectors, vector_bytes) = (draft.row_len() / width, width * size);
    // Fewer cells let more teams share a compute unit, so that some load while others compute. Wide
    // arithmetic needs the registers in any case.
    let members = if size > 4 { shape.bound } else { shape.bound / 2 };
    if returns && draft.is_large && most > DEEPEST / 2 && vectors <= members * most / 2 {
        most /= 2;
    }
    // Neighbouring members move whole sectors, and store pairs of them, if the row has as many.
    let least = match shape.guide {
        _ if draft.pass.spreads => vectors.min((2 * SECTOR / vector_bytes).max(1)),
        Some(_) => Size::from(width / 2),
        None => vectors.min((SECTOR / vector_bytes).min(2)),
    };
    let members = vectors.div_ceil(most).max(least);
    let members = members
        .next_power_of_two()
        .min(members.next_multiple_of(draft.context.machine.limits.wave_size));
    // Dead cells cost arithmetic and no traffic. From one array of four-byte elements to another there
    // is time for that, so one kernel serves long rows of all lengths.
    if draft.pass.spreads && (width, streams.len()) == (4, 2) && vectors >= 16 * most {
        shape.depth = most;
    } else {
        shape.depth = vectors.div_ceil(members).fix() as usize;
        shape.bound = if members <= GROUP { GROUP } else { shape.bound };
    }
    shape.resident = Some(members);
    if let Some((_, ends)) = &mut shape.guide {
        *ends = Size::from(2 * width - 2).div_ceil(members).fix() as usize;
    } else {
        let rows = (BATCH_BYTES / 2 / (shape.depth * vector_bytes)).min(most / shape.depth).min(4);
        shape.deal.step_apart(rows, Size::from(GROUP) / members, VECTOR);
    }
    shape
}
