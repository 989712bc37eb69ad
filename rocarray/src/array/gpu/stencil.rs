//! When an element-wise pass is a stencil, and which of its views share their loads.

use super::schedule::{GROUP, Schedule, Shape};
use crate::array::plan::{Program, Slot};

/// The vectors in a line of a tile.
const LANES: usize = 32;
/// The lines that a work-item takes, one after another.
const DEPTH: usize = 4;
/// How far apart two views of a stencil lie at most, on each axis.
const REACH: isize = 4;

/// A slot's elements are those of the slot `from`, `dx` positions along the last axis. The other
/// views that follow from it reach `before` positions further back and `after` further on.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Window {
    pub from: usize,
    pub dx: isize,
    pub before: isize,
    pub after: isize,
    /// Whether it is the view that fetches its array ahead.
    pub fetches: bool,
}

/// How many lines and positions `slot` lies on from `other`, if they are nearby views of one array.
fn distance(program: &Program<'_>, other: &Slot<'_>, slot: &Slot<'_>) -> Option<(isize, isize)> {
    let [.., pitch, 1] = slot.strides[..] else { return None };
    let size = slot.ty.size() as isize;
    if pitch <= 2 * REACH || size == 0 || program.is_output(slot) {
        return None;
    }
    let bytes = slot.address.wrapping_sub(other.address) as isize;
    let reached = (bytes / size).checked_add(REACH)?;
    let (dy, dx) = (reached.div_euclid(pitch), reached.rem_euclid(pitch) - REACH);
    let is_alike = (other.ty, &other.strides) == (slot.ty, &slot.strides)
        && std::ptr::eq(other.buffer?, slot.buffer?);
    (is_alike && bytes % size == 0 && dy.abs() <= REACH && dx <= REACH).then_some((dy, dx))
}

/// Whether no earlier input is a nearby view of the same array.
pub(super) fn is_first(program: &Program<'_>, index: usize) -> bool {
    let slot = &program.slots[index];
    program.slots[1..index].iter().all(|other| distance(program, other, slot).is_none())
}

pub(super) fn window(program: &Program<'_>, index: usize) -> Window {
    // The first input that is on the same lines as this one.
    let leader = |index: usize| {
        let beside = |from| match distance(program, &program.slots[from], &program.slots[index]) {
            Some((0, dx)) => Some((from, dx)),
            _ => None,
        };
        (1..index).find_map(beside).unwrap_or((index, 0))
    };
    let (from, dx) = leader(index);
    let mut window = Window { from, dx, before: 0, after: 0, fetches: is_first(program, index) };
    for (_, other) in (1..program.slots.len()).map(leader).filter(|other| other.0 == from) {
        (window.before, window.after) =
            (window.before.max(dx - other), window.after.max(other - dx));
    }
    window
}

/// The stencil shape, if it pays.
pub(super) fn choose(program: &Program<'_>) -> Option<Schedule> {
    let [.., y, x] = program.axes[..] else { return None };
    if x < 2 * GROUP || y < 8 || (1..program.slots.len()).all(|index| is_first(program, index)) {
        return None;
    }
    let base = Schedule::new(program, Shape::Stencil(0), 1);
    let shape = Shape::Stencil(LANES * base.width);
    base.vector.then_some(Schedule { shape, depth: DEPTH, ..base })
}
