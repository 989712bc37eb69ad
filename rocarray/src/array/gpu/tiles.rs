//! When an element-wise pass stages tiles of transposed inputs in shared memory.

use super::schedule::{GROUP, Schedule, Shape, footprint};
use crate::array::dims::Dims;
use crate::array::plan::{Program, Slot};

/// The bytes of a staged tile.
const TILE_BYTES: usize = 16 << 10;
/// The most elements that a work-item takes of a tile.
const TILE_COUNT: usize = 32;
/// The bytes of inputs that a work-item holds at most.
const REGISTERS: usize = 320;

/// The bytes that memory writes at once.
pub(super) const SECTOR: usize = 32;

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
    let y = inputs(program).filter(|slot| slot.strides[x] != 0).find_map(|slot| {
        (0..x).min_by_key(|&axis| slot.spacing(axis)).filter(|&y| slot.spacing(y) < slot.spacing(x))
    })?;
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
