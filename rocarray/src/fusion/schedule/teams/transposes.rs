//! Copies the arrays that a team would read against their order in memory.
//!
//! Such a read uses a small part of each sector. A tiled copy and a read in order cost less.

use super::columns::squares;
use super::shape::Needs;
use crate::fusion::pass::{Def, Pass, Value};
use crate::fusion::recipe::SECTOR;
use crate::fusion::schedule::draft::Draft;
use crate::fusion::schedule::index::Index;
use crate::fusion::schedule::tidy;

/// Points the draft at the copies, and gives the passes that make them.
pub(in crate::fusion::schedule) fn take<'t>(draft: &mut Draft<'t>) -> Vec<Draft<'t>> {
    if draft.is_small || squares(draft, &Needs::of(draft)).is_some() {
        return Vec::new();
    }
    let (kept, team) = (0..draft.pass.kept(), draft.pass.loops[0].clone());
    // The order in which work-items run through the axes, from the slowest.
    let order: Vec<_> = if draft.columns().is_some() {
        team.chain(kept).collect()
    } else {
        kept.chain(team).collect()
    };
    let (fastest, guide) = (order[order.len() - 1], draft.guide());
    let skips = |array: usize| {
        let (along, size) = (draft.spacing(array, fastest), draft.size(array));
        let nearest = || draft.spacing(array, draft.order(array)[0]);
        along * size >= 8 && along >= nearest() * 4 && nearest() * size < SECTOR
    };
    let is_scattered = |&array: &usize| {
        !draft.pass.is_stored(array)
            && draft.is_affine(array)
            && draft.unrolled(array) == 1
            && draft.pass.lens[fastest] >= 8
            && skips(array)
            && guide.is_some_and(|guide| !skips(guide))
    };
    let scattered: Vec<_> = draft.heavy().into_iter().filter(is_scattered).collect();
    let copies = scattered.into_iter().map(|array| copy(draft, array, &order)).collect();
    tidy::sort_and_join(draft);
    copies
}

fn copy<'t>(draft: &mut Draft<'t>, array: usize, order: &[usize]) -> Draft<'t> {
    let axes: Vec<_> = order.iter().copied().filter(|&axis| draft.moves(array, axis)).collect();
    let lens: Vec<_> = axes.iter().map(|&axis| draft.pass.lens[axis]).collect();
    let dense = |axes: &mut dyn Iterator<Item = usize>| {
        Index::row_major(&Vec::from_iter(axes.map(Index::variable)), &lens)
    };
    let (mut from, mut to) = (draft.pass.arrays[array].clone(), draft.pass.arrays[array].clone());
    from.at.terms = axes.iter().enumerate().map(|(own, &axis)| (own, to.at.factor(axis))).collect();
    to.at = dense(&mut (0..axes.len()));
    let spare = draft.context.temporary(lens.iter().copied().product(), draft.size(array));
    draft.pass.arrays[array].at = dense(&mut axes.iter().copied());
    let places = vec![std::mem::replace(&mut draft.places[array], spare), spare];
    let values =
        vec![Value { ty: from.ty, def: Def::Load(0), operands: Default::default(), when: None }];
    let pass =
        Pass { lens, arrays: vec![from, to], values, stores: vec![(1, 0)], ..Pass::default() };
    let mut copy =
        Draft { pass, places, leaders: vec![0, 1], nodes: Vec::new(), has_team: false, ..*draft };
    tidy::sort_and_join(&mut copy);
    copy
}
