//! Schedules a pass whose inputs lie in another order than its output.
//!
//! A group takes a box that has long runs in the memory of each. Short axes lie in it whole.

use super::draft::{Draft, REGISTERS};
use super::steps::{Groups, Writer};
use crate::fusion::pass::Access;
use crate::fusion::plan::Step;
use crate::fusion::recipe::{GROUP, SECTOR, Schedule, Staged, Tiles};
use crate::fusion::size::Size;

/// The bytes of the staged arrays in a box. Several whole rows may take twice as many.
const BOX_BYTES: usize = 16 << 10;
/// The most single elements that a work-item takes of a box. It takes twice as many in vectors.
const CELLS: usize = 16;
/// So many consecutive groups run at about the same time as the next as many.
const NEAR_BOXES: usize = 64;

pub(super) fn step(draft: &mut Draft<'_>) -> Option<Step> {
    let (x, output) = (draft.pass.kept() - 1, draft.output());
    if draft.is_small || draft.pass.lens.len() == 1 {
        return None;
    }
    let along_output: Vec<_> = (0..=x).rev().collect();
    let to_stage = |array: usize| {
        let order =
            (draft.is_affine(array) && draft.moves(array, x)).then(|| draft.order(array))?;
        let width = draft.width_or_windows(&[array], order[0], 8, 4);
        Some(Staged { array, order, width })
            .filter(|staged| is_scattered(draft, staged, &along_output))
    };
    let mut staged: Vec<_> = draft.loads().filter_map(to_stage).take(4).collect();
    staged.extend(
        (draft.pass.spreads && draft.pass.stores.len() == 1).then(|| to_stage(output)).flatten(),
    );
    let bytes: usize = staged.iter().map(|staged| draft.size(staged.array)).sum();
    if bytes == 0 {
        return None;
    }
    let mut streams = draft.streams(x);
    streams.retain(|&array| staged.iter().all(|staged| staged.array != array));
    let mut width =
        if draft.pass.loops.is_empty() { draft.width_or_windows(&streams, x, 8, 4) } else { 1 };
    let is_wide =
        (width > 1 || !draft.pass.loops.is_empty()) && staged.iter().all(|staged| staged.width > 1);
    let cells = draft.fallible_limit(CELLS << usize::from(is_wide));
    let unrolled: usize = staged.iter().map(|staged| draft.unrolled(staged.array)).max()?;
    let cells = cells.min((REGISTERS + REGISTERS / 4) * unrolled / draft.footprint(draft.loads()));
    let orders: Vec<_> =
        [&along_output].into_iter().chain(staged.iter().map(|staged| &staged.order)).collect();
    let room = (BOX_BYTES << usize::from(!draft.pass.loops.is_empty() && staged.len() > 1)) / bytes;
    let extents = grow(draft, &orders, (GROUP * cells.max(unrolled / 2)).min(room))?;

    let fit = |width: usize, axis: usize| width.min(1 << extents[axis].trailing_zeros());
    width = fit(width, x);
    let is_staged = |array: usize| staged.iter().any(|staged| staged.array == array);
    // A staged view has a box of its own, so it shares nothing with a stencil.
    for array in
        Vec::from_iter(draft.arrays().filter(|&a| is_staged(a) || is_staged(draft.leaders[a])))
    {
        draft.leaders[array] = array;
        draft.pass.arrays[array].shift.clear();
    }
    draft.use_vectors(x, width);
    let overlap =
        if width == 1 && !draft.pass.spreads { overlap(draft, output, extents[x]) } else { 0 };
    let span = |axis: usize| extents[axis] - if axis == x { overlap } else { 0 };
    let counts: Vec<_> = (0..=x).map(|axis| draft.pass.lens[axis].div_ceil(span(axis))).collect();
    let widths = draft.settle_accesses();
    for staged in &mut staged {
        staged.width = fit(staged.width, staged.order[0]);
        let vector = draft
            .vector_or_window(staged.array, staged.order[0], staged.width)
            .filter(|_| staged.width > 1);
        draft.pass.arrays[staged.array].access = vector.unwrap_or(Access::Single);
    }
    let (mut writer, output) = (Writer::new(draft), staged.pop_if(|staged| staged.array == output));
    let order = order_of_boxes(&staged, &counts);
    let ways = draft.ways(&counts).filter(|_| order.is_sorted());
    let counts: Vec<_> = order.iter().map(|&axis| counts[axis]).collect();
    let tiles =
        Tiles { order, counts: writer.divisors(&counts), extents, width, overlap, staged, output };
    let count = counts.into_iter().product();
    Some(writer.launch(
        Schedule::Tiles(tiles),
        widths,
        Groups { count, size: GROUP.into(), bound: GROUP, ways },
    ))
}

/// Whether moving an array straight to or from the cells would be slow: a wave would touch many
/// cache lines, or a group would use only a part of those that it fetches.
fn is_scattered(draft: &Draft<'_>, staged: &Staged, along_output: &[usize]) -> bool {
    let (kept, size) = (draft.pass.kept(), draft.size(staged.array));
    let row = staged
        .order
        .iter()
        .take_while(|&&axis| axis >= kept)
        .map(|&axis| draft.pass.lens[axis].fix() as usize);
    // Loads of one row meet in the cache, but each store goes on to memory alone.
    let most = if draft.pass.is_stored(staged.array) {
        2 * staged.width - 1
    } else {
        (SECTOR / size.max(1)).max(4 * staged.width)
    };
    if row.product::<usize>() > most && draft.heavy().contains(&staged.array) {
        return true;
    }
    if staged.order.iter().filter(|&&axis| axis < kept).is_sorted_by(|inner, outer| inner > outer) {
        return false;
    }
    // The contiguous elements in a box, and how many such runs it has.
    let runs = |positions: usize| {
        let mut extents = whole_loops(draft);
        reach(draft, along_output, positions, true, &mut extents);
        let whole =
            staged.order.iter().take_while(|&&axis| draft.pass.lens[axis] <= extents[axis]).count();
        let (run, rest) = staged.order.split_at((whole + 1).min(staged.order.len()));
        [run, rest].map(|axes| axes.iter().map(|&axis| extents[axis]).product::<usize>())
    };
    let ([_, in_wave], [run, in_group]) = (runs(32), runs(4 * GROUP));
    in_wave > 8 || (in_group > 1 && run * size < 256 && draft.heavy().contains(&staged.array))
}

/// Boxes follow the output. But where an input's next neighbours are only a few boxes, those come
/// first, so that the cache still has the lines that they share.
fn order_of_boxes(staged: &[Staged], counts: &[Size<'_>]) -> Vec<usize> {
    let (mut boxes, last) = (Size::ONE, counts.len() - 1);
    let of_input =
        staged.first().into_iter().flat_map(|staged| &staged.order).filter(|&&axis| axis <= last);
    let is_near = |&&axis: &&usize| {
        boxes = boxes * counts[axis];
        axis != last && boxes <= NEAR_BOXES
    };
    let near: Vec<_> = of_input.take_while(is_near).copied().collect();
    (0..=last).filter(|axis| !near.contains(axis)).chain(near.iter().rev().copied()).collect()
}

/// The extents of one position.
fn whole_loops(draft: &Draft<'_>) -> Vec<usize> {
    let extent = |(axis, len): (usize, &Size<'_>)| {
        if axis < draft.pass.kept() { 1 } else { len.fix() as usize }
    };
    draft.pass.lens.iter().enumerate().map(extent).collect()
}

/// Widens a box until it has a run of about `wanted` positions in `order`. If it `stretches`, it takes
/// the whole of an axis that is a little too long.
fn reach(
    draft: &Draft<'_>,
    order: &[usize],
    wanted: usize,
    stretches: bool,
    extents: &mut [usize],
) {
    let mut run = 1;
    for &axis in order {
        let (len, rest) = (draft.pass.lens[axis], wanted.div_ceil(run));
        if rest == 1 {
            return;
        }
        let most = if stretches { rest + rest / 2 } else { rest };
        if len > most && len > extents[axis] {
            extents[axis] = extents[axis].max(1 << most.ilog2());
            return;
        }
        extents[axis] = len.fix() as usize;
        run *= extents[axis];
    }
}

/// The box with the longest runs in all of `orders` that has at most `volume` elements.
fn grow(draft: &Draft<'_>, orders: &[&Vec<usize>], volume: usize) -> Option<Vec<usize>> {
    let mut extents = whole_loops(draft);
    for wanted in (1..=volume.checked_ilog2()?).map(|log| 1 << log) {
        for order in orders {
            let wider = [true, false].into_iter().find_map(|stretches| {
                let mut wider = extents.clone();
                reach(draft, order, wanted, stretches, &mut wider);
                (wider.iter().product::<usize>() <= volume).then_some(wider)
            });
            extents = wider.unwrap_or(extents);
        }
    }
    (extents[..draft.pass.kept()].iter().product::<usize>() >= GROUP / 4).then_some(extents)
}

/// See [`Tiles::overlap`].
fn overlap(draft: &Draft<'_>, output: usize, extent: usize) -> usize {
    let (x, size) = (draft.pass.kept() - 1, draft.size(output));
    let can_overlap = draft.pass.stores.len() == 1
        && size < SECTOR
        && extent * size >= 4 * SECTOR
        && draft.has_lines(output, x)
        && draft.pass.lens[x] > 4 * extent;
    let mut pitches = draft.pass.arrays[output].at.terms.iter().filter(|term| term.0 != x);
    let mut is_ragged =
        || draft.phase(output) % SECTOR != 0 || pitches.any(|term| term.1 * size % SECTOR != 0);
    if can_overlap && is_ragged() { SECTOR / size } else { 0 }
}
