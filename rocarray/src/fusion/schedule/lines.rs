//! Schedules long lines whose vectors are not aligned, where single elements would be too slow: in
//! a stencil, and for elements of two bytes or less.

use super::draft::{Draft, REGISTERS};
use super::lanes::most_cells;
use super::steps::{Groups, Writer};
use crate::fusion::plan::Step;
use crate::fusion::recipe::{Ahead, GROUP, Lines, SECTOR, Schedule};
use crate::fusion::size::Size;

/// The work-items along a line, where a group takes several lines, so that they meet in the cache.
const LANES: usize = 32;
const DEPTH: usize = 4;
/// What a stencil fetches ahead fills one in this many parts of the level 2 cache.
const AHEAD: usize = 16;

pub(super) fn step(draft: &mut Draft<'_>) -> Option<Step> {
    if draft.is_small {
        return None;
    }
    let (x, output) = (draft.pass.kept() - 1, draft.output());
    let streams = draft.streams(x);
    let is_stencil = (0..=x).any(|axis| draft.reaches(axis));
    // The views on one line of a stencil share their registers.
    let lines = draft.loads().filter(|&array| draft.shift(array, x) == 0).collect::<Vec<_>>();
    // Single elements that share their loads down a tall stencil are quicker.
    let is_flat = lines.len() <= 4;
    let most = match is_stencil && !draft.pass.can_fail() {
        true => 2 * REGISTERS / draft.footprint(lines.into_iter()),
        false => most_cells(draft),
    };
    let width = draft.widest(&streams).min(1 << most.max(1).ilog2());
    let pays = width > 1 && ((is_stencil && is_flat) || width >= 8);
    let mut stores = draft.pass.stores.iter();
    if !pays
        || draft.pass.lens[x] < 128 * width
        || draft.width(&streams, x, width) == width
        || !streams.iter().all(|&array| draft.vector_beside(array, output, x, width).is_some())
        || draft.pass.spreads
        || !stores.all(|store| draft.vector_beside(store.0, output, x, width).is_some())
        || width * draft.size(output) > SECTOR
    {
        return None;
    }
    draft.use_accesses(|draft, array| draft.vector_beside(array, output, x, width));
    draft.share_windows(width);
    let has_tiles = x > 0 && draft.pass.lens[x - 1] >= 4 * GROUP / LANES * DEPTH;
    let (lanes, depth) = if has_tiles { (LANES, DEPTH) } else { (GROUP, 1) };
    let lanes = if x > 0 && draft.pass.lens[x] < 4 * GROUP * width { LANES } else { lanes };
    let mut counts = draft.pass.lens[..=x].to_vec();
    // The first group may start most of a sector before its line.
    counts[x] = (counts[x] + (SECTOR / draft.size(output) - 1)).div_ceil(lanes * width);
    if x > 0 {
        counts[x - 1] = counts[x - 1].div_ceil(GROUP / lanes * depth);
    }
    let widths = draft.settle_accesses();
    let mut writer = Writer::new(draft);
    let ahead = (is_stencil && has_tiles).then(|| ahead(&mut writer)).flatten();
    let lines = Lines { width, lanes, depth, counts: writer.divisors(&counts), ahead };
    let groups = Groups {
        count: counts.iter().copied().product(),
        size: GROUP.into(),
        bound: GROUP,
        ways: draft.ways(&counts),
    };
    Some(writer.launch(Schedule::Lines(lines), widths, groups))
}

/// A work-item has the loads of only one line under way. Hints keep memory busy.
fn ahead(writer: &mut Writer<'_, '_>) -> Option<Ahead> {
    let (draft, x) = (writer.draft, writer.draft.pass.kept() - 1);
    let mut arrays = draft.heavy();
    arrays.retain(|&array| {
        !draft.pass.is_stored(array) && draft.leaders[array] == array && draft.has_lines(array, x)
    });
    let bytes: usize = arrays.iter().map(|&array| draft.size(array)).sum();
    let elements = (draft.context.machine.limits.l2_bytes / AHEAD).checked_div(bytes)?;
    Some(Ahead { lines: writer.size(Size::from(elements) / draft.pass.lens[x]), arrays })
}
