//! When an element-wise pass works on tiles: for transposed inputs, and for stencils.

use super::schedule::{GROUP, Schedule, Shape, footprint};
use crate::array::dims::Dims;
use crate::array::plan::{Program, Slot};

/// The bytes of a staged tile.
const TILE_BYTES: usize = 16 << 10;
/// The most elements that a work-item takes of a staged tile, and of a stencil's.
const TILE_COUNT: usize = 32;
const STENCIL_COUNT: usize = 8;
/// The length of a stencil's tile on the last axis.
const STENCIL_X: usize = 256;
/// The bytes of inputs that a work-item holds at most.
const REGISTERS: usize = 320;
/// How far apart two views of a stencil lie at most, on each axis.
const REACH: isize = 4;

/// The bytes that memory writes at once.
pub(super) const SECTOR: usize = 32;

/// A slot's elements are those of the slot `from`, some positions along the last two axes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Shift {
    pub from: usize,
    pub dy: isize,
    pub dx: isize,
}

/// How slot `index` follows from the first input that is a nearby view of the same memory.
pub(super) fn shift(program: &Program<'_>, index: usize) -> Option<Shift> {
    let slot = &program.slots[index];
    let [.., pitch, 1] = slot.strides[..] else { return None };
    let size = slot.ty.size() as isize;
    if pitch <= 2 * REACH || size == 0 || slot.buffer.is_none() || program.is_output(slot) {
        return None;
    }
    (1..index).find_map(|from| {
        let other = &program.slots[from];
        let bytes = slot.address.wrapping_sub(other.address) as isize;
        let dy = (bytes / size).checked_add(REACH)?.div_euclid(pitch);
        let dx = (bytes / size + REACH).rem_euclid(pitch) - REACH;
        let is_alike = (other.ty, &other.strides) == (slot.ty, &slot.strides)
            && std::ptr::eq(other.buffer?, slot.buffer?);
        (is_alike && bytes % size == 0 && dy.abs() <= REACH && dx <= REACH).then_some(Shift {
            from,
            dy,
            dx,
        })
    })
}

/// How far apart tiles of `tile_x` elements start. See `Ownership` in `tiles.h`.
pub(super) fn span(output: &Slot<'_>, tile_x: usize) -> usize {
    let size = output.ty.size();
    let [ref outer @ .., 1] = output.strides[..] else { return tile_x };
    let starts = outer
        .iter()
        .fold(output.address as usize, |bits, &stride| bits | (stride.unsigned_abs() * size));
    let can_overlap = SECTOR.is_multiple_of(size)
        && (output.address as usize).is_multiple_of(size)
        && tile_x * size >= 4 * SECTOR;
    if can_overlap && !starts.is_multiple_of(SECTOR) { tile_x - SECTOR / size } else { tile_x }
}

fn inputs<'p>(program: &'p Program<'p>) -> impl Iterator<Item = &'p Slot<'p>> {
    program.slots[1..].iter().filter(|slot| slot.buffer.is_some())
}

/// The largest power of two that is at most `limit`, if that is at least 4.
fn count_within(limit: usize) -> Option<usize> {
    (limit >= 4).then(|| 1 << limit.ilog2())
}

/// Tiles, if they pay. This may reorder the program's axes.
pub(super) fn choose(program: &mut Program<'_>) -> Option<Schedule> {
    let x = program.axes.len() - 1;
    if x == 0 || program.axes[x] < 16 {
        return None;
    }
    let most = REGISTERS / footprint(inputs(program)).max(program.slots[0].ty.size());
    let crossing = inputs(program).filter(|slot| slot.strides[x] != 0).find_map(|slot| {
        (0..x).min_by_key(|&axis| slot.spacing(axis)).filter(|&y| slot.spacing(y) < slot.spacing(x))
    });
    let Some(y) = crossing else {
        let is_large = program.axes[x] >= 2 * GROUP && program.axes[x - 1] >= 8;
        let depth = count_within(most.min(STENCIL_COUNT)).filter(|_| is_large)?;
        (2..program.slots.len()).find_map(|index| shift(program, index))?;
        let shape = Shape::Tiles(STENCIL_X.min(GROUP * depth / 4));
        let base = Schedule::new(program, shape, 1);
        // An offset from a cursor spans a tile and a shift, which may be more than any one view does.
        let is_far = |slot: &Slot| slot.strides[x - 1].unsigned_abs() >= 1 << 24;
        let long_indices = base.long_indices || inputs(program).any(is_far);
        return Some(Schedule { width: 1, depth, vector: false, long_indices, ..base });
    };
    let order: Dims = (0..x).filter(|&axis| axis != y).chain([y, x]).collect();
    program.reorder(&order);
    let base = Schedule::new(program, Shape::Tiles(0), 1);
    let staged: usize =
        inputs(program).filter(|slot| base.stages(slot)).map(|slot| slot.ty.size()).sum();
    let count = count_within(most.min(TILE_COUNT).min(TILE_BYTES / GROUP / staged.max(1)))?;
    let square = 1 << (GROUP * count).ilog2().div_ceil(2);
    let tile_y = [4, 16].into_iter().find(|&len| program.axes[x - 1] <= len).unwrap_or(square);
    let width = base.width.min(count).min(tile_y);
    Some(Schedule {
        shape: Shape::Tiles(GROUP * count / tile_y),
        width,
        depth: count / width,
        ..base
    })
}
