//! Teams that lie across their rows: neighbouring work-items take neighbouring rows.

use super::shape::{BATCH_BYTES, CHAIN, Needs, SHARED, SINGLES, Shape, largest_group};
use crate::fusion::recipe::{GROUP, SECTOR};
use crate::fusion::schedule::draft::{Draft, VECTOR};
use crate::fusion::schedule::lanes::Deal;
use crate::fusion::size::Size;

/// Larger running results do not fit in shared memory for each work-item.
const LARGEST_RESULTS: usize = SHARED / GROUP;
/// The registers that a lane's running results should stay within, in bytes.
const LANE_RESULTS: usize = 64;
/// The bytes of neighbouring rows that a group takes if it can, and if it keeps them in registers.
const BAND: usize = 512;
const RESIDENT_BAND: usize = 128;
/// A larger array does not stay in a compute unit's own cache.
const UNIT_CACHE: usize = 256 << 10;

/// `None` if teams should lie along the rows.
pub(super) fn shape<'t>(draft: &mut Draft<'t>, needs: &Needs) -> Option<Shape<'t>> {
    if let Some((beside, width)) = squares(draft, needs) {
        let deal = deal(draft, &beside, 4);
        draft.use_vectors(draft.pass.loops[0].end - 1, width);
        let depth = (needs.cells / (deal.width * width)).clamp(1, 2);
        return Some(Shape {
            width,
            ..Shape::new(deal, Some((RESIDENT_BAND / VECTOR).into()), depth)
        });
    }
    let beside = draft.columns().filter(|_| needs.results <= LARGEST_RESULTS)?;
    let streams = draft.streams(draft.pass.kept() - 1);
    let deal = deal(draft, &streams, needs.cells.min(LANE_RESULTS / needs.results.max(1)));
    let (width, vector_bytes) = (deal.width, deal.width * draft.largest(&streams));
    let (beside, most) = (beside.div_ceil(width), (needs.cells / width).clamp(1, SINGLES));
    let (band, depth) = match draft.is_small {
        true => (32, 4),
        false => ((BAND / vector_bytes).clamp(1, GROUP / 2), (BATCH_BYTES / vector_bytes).max(1)),
    };
    let mut shape = Shape::new(deal, Some(beside.min(band)), depth.min(most));
    if needs.returns {
        shape.bound =
            largest_group(draft).min(1 << (SHARED / (width * needs.results).max(1)).ilog2());
    }
    if draft.is_small {
        return Some(shape);
    }
    if needs.returns {
        hold_rows(draft, most, beside.min((RESIDENT_BAND / vector_bytes).max(1)), &mut shape);
    } else {
        share_loads(draft, needs, &mut shape);
        let limits = &draft.context.machine.limits;
        let is_exact = draft.pass.team_reductions().all(|(own, ty)| own.picks() || ty.is_integer());
        shape.is_solo = shape.deal.total() >= limits.compute_units * limits.items_per_unit
            && beside * vector_bytes >= SECTOR
            && (is_exact || draft.row_len() <= CHAIN * shape.depth);
    }
    Some(shape)
}

/// Where some arrays lie along the rows and others across them, each member takes a small square
/// that has whole vectors of both. This gives the arrays that lie across, and the width along.
pub(super) fn squares(draft: &Draft<'_>, needs: &Needs) -> Option<(Vec<usize>, usize)> {
    let (across, along) = (draft.pass.kept() - 1, draft.pass.loops[0].end - 1);
    let has_room = !needs.returns && 4 * needs.results <= LANE_RESULTS && needs.cells >= 16;
    if draft.is_small || !has_room || draft.pass.lens[across] < 32 {
        return None;
    }
    let mut heavy = draft.heavy();
    heavy.retain(|&array| {
        !draft.pass.is_stored(array) && draft.moves(array, across) && draft.moves(array, along)
    });
    let (beside, lengthwise): (Vec<_>, Vec<_>) =
        heavy.iter().partition(|&&array| draft.order(array)[0] == across);
    let width = draft.width_or_windows(&lengthwise, along, needs.cells / 4, VECTOR);
    (!beside.is_empty() && width * draft.size(*lengthwise.first()?) >= VECTOR / 2)
        .then_some((beside, width))
}

/// Gives each lane up to `most` neighbouring rows.
fn deal<'t>(draft: &mut Draft<'t>, streams: &[usize], most: usize) -> Deal<'t> {
    let last = draft.pass.kept() - 1;
    let width = draft.width_or_windows(streams, last, most, VECTOR / 2);
    let has_windows = |width: usize| {
        draft.pass.lens[last] >= 4 * width
            && streams.iter().all(|&array| draft.window(array, last, width).is_some())
    };
    // An output that spreads is too large to store in single elements a vector apart.
    let wants_more = !draft.pass.spreads && (width == 1 || (width == 2 && !draft.is_large));
    let ragged = if wants_more { draft.widest_that(streams, most, has_windows) } else { 1 };
    if ragged < 4 {
        draft.use_vectors(last, width);
        return Deal::new(draft, width);
    }
    draft.use_accesses(|draft, array| draft.window(array, last, ragged));
    draft.share_windows(ragged);
    Deal::ragged(draft, ragged)
}

/// Keeps the rows in registers, `most` cells for each member, if a group has room for half a band.
fn hold_rows<'t>(draft: &Draft<'t>, most: usize, band: Size<'t>, shape: &mut Shape<'t>) {
    let members = draft.row_len().div_ceil(most).next_power_of_two();
    shape.band = Some(band);
    if members * band.div_ceil(2) <= shape.bound {
        shape.depth = draft.row_len().div_ceil(members).fix() as usize;
        shape.is_solo = members == 1;
        shape.band = Some(band.min(Size::from(shape.bound) / members));
        shape.resident = Some(members);
    }
}

/// Lets a lane take two rows that have a large array in common, and load that once.
fn share_loads<'t>(draft: &Draft<'t>, needs: &Needs, shape: &mut Shape<'t>) {
    let last = draft.pass.kept() - 1;
    if shape.deal.is_ragged
        || shape.depth < 4
        || 4 * shape.deal.width * needs.results > LANE_RESULTS
    {
        return;
    }
    let large = || {
        draft.loads().filter(|&array| draft.moves(array, last) && draft.traffic(array) > UNIT_CACHE)
    };
    let is_shared = |&axis: &usize| {
        draft.pass.lens[axis] >= 6 && large().any(|array| !draft.moves(array, axis))
    };
    if let Some(axis) = (0..last).rfind(is_shared) {
        shape.deal.step_along(axis, 2);
        shape.depth /= 2;
    }
}
