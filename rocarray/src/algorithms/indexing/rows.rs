//! Large gathers on a GPU, where each work-item has several loads under way.
//!
//! Rows are copied in *units*: the widest words that their length and alignment allow. A group
//! takes a stretch of the result, so its accesses are as close together as the rows permit.

use super::position::Position;
use super::split;
use crate::algorithms::GROUP;
use crate::algorithms::input::Line;
use crate::array::Layout;
use crate::prelude::*;
use crate::{AsArray, Result};

/// A smaller gather ends within the time of its launch, whichever kernel it uses. This many bytes
/// also fill a group in any unit.
const FEWEST: usize = 1 << 16;
/// The same for single elements, where the simple kernel has no division to make.
const FEWEST_SINGLE: usize = 1 << 20;
/// The bytes in the widest unit.
const WIDEST: usize = 16;

/// A position in the result, or a distance between two.
#[derive(Clone, Copy, DeviceStruct)]
struct Cursor {
    /// Where the lane starts in the source, in units.
    lane: u32,
    /// The row's position among the indices.
    place: u32,
    column: u32,
}

/// How the rows of a source are copied.
#[derive(Clone, Copy, DeviceStruct)]
pub(super) struct Rows {
    /// The bytes in a unit.
    unit: usize,
    /// The units from the source's first to its last.
    span: usize,
    /// The rows in a lane of the source.
    len: usize,
    /// The rows in a lane of the result.
    count: u32,
    /// The units in a row.
    width: u32,
    /// The units from one lane of the source to the next, and from one row to the next.
    lane_step: u32,
    row_step: u32,
}

impl Rows {
    /// The way to take `count` rows from each lane of `x`, unless the simple kernel serves as well.
    /// The axes of `x` are lanes, rows and columns.
    pub fn of<T: Element>(x: &ArrayView<'_, T>, count: usize) -> Option<Self> {
        let ([lanes, len, columns], size) = ([0, 1, 2].map(|axis| x.shape()[axis]), size_of::<T>());
        let fewest = if lanes * columns == 1 { FEWEST_SINGLE } else { FEWEST };
        if x.device().is_cpu() || len * size == 0 || lanes * count * columns < fewest {
            return None;
        }
        // Where nearly every element misses the cache, more loads at once only slow the memory down.
        if columns < 4 && len * columns * size > x.device().planning_limits().l2_bytes / 2 {
            return None;
        }
        let step = |axis: usize| match x.shape()[axis] {
            1 => Some(0),
            _ => usize::try_from(x.strides()[axis]).ok().map(|stride| stride * size),
        };
        let (lane_step, row_step, width) = (step(0)?, step(1)?, columns * size);
        let starts = x.raw().address(size) as usize | (x.layout.offset * size);
        let unit = 1 << (lane_step | row_step | width | starts | WIDEST).trailing_zeros();
        let span = ((lanes - 1) * lane_step + (len - 1) * row_step + width) / unit;
        let [lane_step, row_step, width] = [lane_step, row_step, width].map(|n| (n / unit) as u32);
        // The kernel adds positions in 32 bits.
        let fits = span.max(count).max(len) < 1 << 31 && (columns == 1 || x.strides()[2] == 1);
        fits.then_some(Self { unit, span, len, count: count as u32, width, lane_step, row_step })
    }

    /// Fills `out` with the rows that `indices` names.
    ///
    /// # Safety
    /// This must have been made of `x` and the number of `indices`, and `out` must have that many
    /// rows for each lane.
    #[track_caller]
    pub unsafe fn copy<T: Element, I: Position>(
        self,
        x: &ArrayView<'_, T>,
        indices: Line<'_, I>,
        out: &mut ArrayViewMut<'_, T>,
    ) -> Result<()> {
        let line = |offset, len| Layout { offset, ..Layout::row_major([len][..].into()) };
        // This line holds the elements between the view's too. None of those reaches the result.
        let source = line(x.layout.offset * size_of::<T>() / self.unit, self.span);
        let result = line(0, out.len() * size_of::<T>() / self.unit);
        let step = cursor_at(GROUP, self);
        macro_rules! in_units {
            ($($unit:ty, $batch:literal;)*) => {$(
                if const { size_of::<$unit>() >= align_of::<T>() || size_of::<$unit>() == WIDEST }
                    && self.unit == size_of::<$unit>()
                {
                    let groups = Grid::groups(result.len().div_ceil($batch * GROUP)).of(GROUP);
                    let x = ArrayView::<$unit>::new(x.buffer, source);
                    let out = &mut ArrayViewMut::<$unit>::new(out.buffer, result);
                    return gather::<$unit, I, $batch>(&x, self, step, &indices, out).launch(groups);
                }
            )*};
        }
        in_units!(u8, 8; u16, 8; u32, 8; u64, 4; [u32; 4], 4;);
        unreachable!("elements are aligned, so a unit is no narrower than their alignment")
    }
}

/// The position of unit `flat` of the result.
#[roc_device]
#[inline]
fn cursor_at(flat: usize, rows: Rows) -> Cursor {
    let ((row, column), count) = (split(flat, rows.width as usize), rows.count as usize);
    let (lane, place) = if row < count { (0, row) } else { split(row, count) };
    Cursor { lane: lane as u32 * rows.lane_step, place: place as u32, column: column as u32 }
}

/// `at` moved on by `step`, with no division.
#[roc_device]
fn advanced(at: Cursor, step: Cursor, rows: Rows) -> Cursor {
    let (mut lane, mut place) = (at.lane + step.lane, at.place + step.place);
    let mut column = at.column + step.column;
    if column >= rows.width {
        (place, column) = (place + 1, column - rows.width);
    }
    if place >= rows.count {
        (lane, place) = (lane + rows.lane_step, place - rows.count);
    }
    Cursor { lane, place, column }
}

/// Each work-item copies `BATCH` units that lie `GROUP` apart, which is `step`. The result is new
/// memory, and must hold values even where an index is bad. So the first row stands in for such
/// a row, and the work-item fails afterwards.
#[roc_kernel(__built_in, __gpu_only)]
fn gather<U: Element, I: Position, const BATCH: usize>(
    x: &[U],
    rows: Rows,
    step: Cursor,
    indices: &[I],
    out: &mut [U],
) {
    // The last group overlaps the one before it, so that every unit exists.
    let first = (group_id().x * BATCH * GROUP).min(out.len() - BATCH * GROUP) + local_id().x;
    let (own, mut at) = (&mut out[first..first + (BATCH - 1) * GROUP + 1], cursor_at(first, rows));
    let (mut found, mut starts) = ([I::PLACEHOLDER; BATCH], [0u32; BATCH]);
    for i in 0..BATCH {
        // SAFETY: a cursor's place is below `rows.count`, which is the number of indices.
        found[i] = unsafe { *indices.get_unchecked(at.place as usize) };
        (starts[i], at) = (at.lane + at.column, advanced(at, step, rows));
    }
    let (mut units, mut any_bad) = ([U::PLACEHOLDER; BATCH], false);
    for i in 0..BATCH {
        let position = I::row(found[i]);
        let row = if position < rows.len { position as u32 } else { 0 };
        // SAFETY: the source has the lane and the column of each unit of the result, and this row.
        units[i] = unsafe { *x.get_unchecked((starts[i] + row * rows.row_step) as usize) };
        any_bad |= position >= rows.len;
    }
    for i in 0..BATCH {
        own[i * GROUP] = units[i];
    }
    if any_bad && size_of::<I>() <= 8 {
        let mut bad = found[0];
        for i in 1..BATCH {
            bad = if I::row(bad) < rows.len { found[i] } else { bad };
        }
        I::checked(bad, rows.len);
    } else if any_bad {
        // Points are read again, since keeping them whole would take many registers.
        #[unroll(1)]
        for i in 0..BATCH {
            I::checked(indices[cursor_at(first + i * GROUP, rows).place as usize], rows.len);
        }
    }
}
