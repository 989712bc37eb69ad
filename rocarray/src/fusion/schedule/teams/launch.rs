//! How many members a team has, and into how many parts a row is cut.

use super::shape::{BATCH_BYTES, CHAIN, Needs, Shape};
use crate::fusion::pass::Term;
use crate::fusion::plan::{Memory, Step};
use crate::fusion::recipe::{Ahead, GROUP, Partials, Schedule, Split, Teams};
use crate::fusion::schedule::draft::Draft;
use crate::fusion::schedule::steps::{Groups, Writer};
use crate::fusion::size::Size;

/// Rows are split until each compute unit has this many groups. More of them end more evenly, but
/// leave more to merge: column-wise, a whole band of results for each group.
const ROW_GROUPS: usize = 64;
const COLUMN_GROUPS: usize = 16;
/// The neighbouring lanes of a column-wise merge, which has few of them and long rows.
const MERGING_BAND: usize = 4;
/// What is fetched ahead fills one in this many parts of the level 2 cache: enough to cover memory's
/// latency, and little enough to stay cached.
const AHEAD: usize = 14;

/// The partial results of each reduction, and how many parts a row has.
pub(super) struct Parts<'t>(Vec<Memory>, Size<'t>);

/// The launch that reduces the rows, or else merges `from`. It may leave partial results itself.
pub(super) fn launch<'t>(
    draft: &Draft<'t>,
    needs: &Needs,
    shape: &Shape<'t>,
    widths: &[usize],
    from: Option<Parts<'t>>,
) -> (Step, Option<Parts<'t>>) {
    let (pass, is_columnwise) = (&draft.pass, shape.band.is_some());
    let is_one_group = draft.context.machine.is_one_group;
    let can_split = !needs.returns && !is_one_group && !shape.is_solo && shape.resident.is_none();
    let of_lane = (needs.results * shape.deal.width * shape.deal.depth()).clamp(8, BATCH_BYTES);
    let merged =
        (BATCH_BYTES / of_lane).next_power_of_two().min(if draft.is_small { 2 } else { 8 });
    let (len, depth) =
        from.as_ref().map_or((draft.row_len() / shape.width, shape.depth), |from| (from.1, merged));
    let (members, teams) = group(shape, len.div_ceil(depth), from.is_some());
    let teams = if is_one_group { Size::from(shape.bound) / members } else { teams };
    let (blocks, batches) = (shape.deal.total().div_ceil(teams), len.div_ceil(members * depth));
    let parts = match can_split {
        false => Size::ONE,
        true if from.is_some() => batches.div_ceil(CHAIN),
        true => batches.div_ceil(chain(draft, blocks, batches, is_columnwise)),
    };
    let to = (parts > 1).then(|| {
        let sizes = pass.team_reductions().map(|(reduction, ty)| reduction.running_bytes(ty));
        Parts(
            sizes.map(|size| draft.context.temporary(draft.rows() * parts, size).memory).collect(),
            parts,
        )
    });

    let mut writer = Writer::new(draft);
    let split = can_split.then(|| Split {
        by: writer.divisor(if is_columnwise { blocks } else { parts }),
        depth: merged,
        from: partials(&mut writer, from.as_ref(), is_columnwise),
        to: partials(&mut writer, to.as_ref(), is_columnwise),
    });
    writer.reads.extend(from.iter().flat_map(|from| &from.0));
    if let Some(to) = &to {
        writer.writes = to.0.clone();
    }
    let mut counts = pass.lens[pass.loops[0].clone()].to_vec();
    counts.last_mut().into_iter().for_each(|last| *last = *last / shape.width);
    let schedule = Schedule::Teams(Teams {
        lanes: shape.deal.write(&mut writer),
        is_columnwise,
        is_solo: shape.is_solo,
        members: if shape.is_solo { Term::Known(1) } else { writer.size(members) },
        teams: writer.size(teams),
        inner: writer.divisor(if is_columnwise { teams } else { members }),
        width: shape.width,
        depth: shape.depth,
        len: writer.size(len),
        counts: writer.divisors(&counts),
        guide: shape.guide,
        chain: shape.resident.is_none().then(|| writer.size(batches.div_ceil(parts))),
        split,
        ahead: needs.returns.then(|| ahead(&mut writer, shape)).flatten(),
    });
    // The parts of columns run one after another, so their groups do not follow the kept axes.
    let ways = if can_split && is_columnwise { None } else { draft.ways(&shape.deal.counts) };
    let groups = Groups { count: blocks * parts, size: members * teams, bound: shape.bound, ways };
    (writer.launch(schedule, widths.to_vec(), groups), to)
}

/// The members of a team and the teams in a group, given how many members a row has work for.
fn group<'t>(shape: &Shape<'t>, wanted: Size<'t>, merges: bool) -> (Size<'t>, Size<'t>) {
    let band =
        shape.band.map_or(Size::ONE, |band| if merges { band.min(MERGING_BAND) } else { band });
    // Each end of a row has less than a vector, and each of its elements needs a member.
    let wanted = wanted.max(if shape.guide.is_some() { 2 * shape.width } else { 1 });
    let members = shape.resident.unwrap_or_else(|| match shape.is_solo {
        true => Size::ONE,
        false => {
            wanted.next_power_of_two().min((Size::from(shape.bound) / band).last_power_of_two())
        }
    });
    // Teams that keep their rows do not end together, and a group's room is free only once all have.
    let size = if shape.resident.is_some() && shape.band.is_none() { GROUP / 2 } else { GROUP };
    (members, (Size::from(size.min(shape.bound)) / members / band).max(1) * band)
}

/// The batches in a part of a row, given the groups that one part of each row needs.
fn chain<'t>(
    draft: &Draft<'t>,
    blocks: Size<'t>,
    batches: Size<'t>,
    is_columnwise: bool,
) -> Size<'t> {
    let units = draft.context.machine.limits.compute_units;
    if blocks >= 8 * units {
        return CHAIN.into();
    }
    let wanted = units * if is_columnwise { COLUMN_GROUPS } else { ROW_GROUPS };
    // In a small pass, the launch of a merge takes as long as a few batches.
    (batches * blocks / wanted)
        .next_power_of_two()
        .max(if draft.is_small { 4 } else { 2 })
        .min(CHAIN)
}

fn partials<'t>(
    writer: &mut Writer<'_, 't>,
    parts: Option<&Parts<'t>>,
    is_columnwise: bool,
) -> Partials {
    let (draft, count) = (writer.draft, parts.map_or(Size::ONE, |parts| parts.1));
    let address = |number: usize| match parts {
        Some(parts) => writer.address(parts.0[number], Size::ZERO),
        None => writer.size(0),
    };
    let addresses = (0..draft.pass.team_reductions().count()).map(address).collect();
    let pitches = if is_columnwise { [Size::ONE, draft.rows()] } else { [count, Size::ONE] };
    Partials { addresses, pitches: pitches.map(|pitch| writer.size(pitch)) }
}

/// A team that keeps its row has no loads under way while it computes. Hints keep memory busy.
fn ahead<'t>(writer: &mut Writer<'_, 't>, shape: &Shape<'t>) -> Option<Ahead> {
    let draft = writer.draft;
    let is_one_line =
        draft.pass.loops[0].len() == 1 && shape.band.is_none() && shape.deal.depth() == 1;
    if !is_one_line || shape.resident.is_none() || shape.width == 1 || shape.depth < 4 {
        return None;
    }
    let mut arrays = draft.heavy();
    arrays
        .retain(|&array| !draft.pass.is_stored(array) && draft.has_lines(array, draft.pass.kept()));
    let bytes: usize = arrays.iter().map(|&array| draft.size(array)).sum();
    let elements = (draft.context.machine.limits.l2_bytes / AHEAD).checked_div(bytes)?;
    Some(Ahead { lines: writer.size(Size::from(elements) / draft.row_len()), arrays })
}
