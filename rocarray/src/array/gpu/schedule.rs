//! Which kernel shape a pass gets, and how its work is dealt out.

use super::tiles::SECTOR;
use super::{stencil, tiles};
use crate::Limits;
use crate::array::plan::{Def, Program, Slot, Value};

pub(super) const GROUP: usize = 256;
/// The widest access to memory, in bytes.
const VECTOR: usize = 16;
/// The bytes of inputs that a work-item holds at most, so that nothing spills.
const REGISTERS: usize = 256;
/// The most elements in a row's batch where more would spill. At wave size 64, a test of each takes
/// two scalar registers. In a row of several axes with long indices, each has a 64-bit offset.
const SHORT_BATCH: usize = 16;
/// The largest partial result that a group can keep one of for each work-item in shared memory.
const LARGEST_CELL: usize = 128;
/// How many batches a work-item adds one after another at most. This bounds the rounding error.
const CHAIN: usize = 32;
/// A reduction is split until each compute unit has this many groups. More of them end more evenly,
/// but leave more to merge: a whole band of columns for each group.
const ROW_GROUPS: usize = 64;
const COLUMN_GROUPS: usize = 16;
/// What is fetched ahead fills one in this many parts of the level 2 cache: enough to cover
/// memory's latency, and little enough to stay cached.
const STENCIL_AHEAD: usize = 8;
const RESIDENT_AHEAD: usize = 14;
/// Positions and offsets below this fit an `i32`, with room for a group's reach past the end.
const SHORT: usize = (1 << 31) - (1 << 24);

/// Each shape is the header of its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Shape {
    Flat,
    /// With the tile's length on the last axis.
    Tiles(usize),
    /// Likewise.
    Stencil(usize),
    Rows,
    Columns,
    Resident,
}

/// The choices that are compiled into a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Schedule {
    pub(super) shape: Shape,
    pub(super) group: usize,
    /// A work-item holds `depth` vectors of `width` elements.
    pub(super) width: usize,
    pub(super) depth: usize,
    /// Whether the strides allow vector accesses. Each launch says whether the addresses do.
    pub(super) vector: bool,
    pub(super) long_indices: bool,
    /// The size of a partial result, or more.
    pub(super) partial_bytes: usize,
}

/// The choices that are arguments of one launch.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub groups: usize,
    /// The positions to walk: in a row, or in all if there are no rows. For a stencil, its lines.
    pub len: usize,
    /// How many work-items share a row.
    pub team: usize,
    /// A row is cut into `parts` of `span` positions. Tiles start `span` positions apart.
    pub span: usize,
    pub parts: usize,
    /// How many lines ahead a group fetches into the cache.
    pub ahead: usize,
    /// What the kernel divides its group's number by, first and second.
    pub minor: usize,
    pub major: usize,
}

/// The slots that are accessed at every position.
fn streamed<'p>(program: &'p Program<'p>, shape: Shape) -> &'p [Slot<'p>] {
    if !matches!(shape, Shape::Rows | Shape::Columns) {
        return &program.slots[usize::from(shape == Shape::Resident && !program.spreads())..];
    }
    let before = program.values.iter().take_while(|value| !matches!(value.def, Def::Reduce(_)));
    &program.slots[1..=before.filter(|value| matches!(value.def, Def::Load(_))).count()]
}

/// The registers that one element of each of `slots` takes, in bytes.
pub(super) fn footprint<'p>(slots: impl Iterator<Item = &'p Slot<'p>>) -> usize {
    slots.map(|slot| slot.ty.size().max(4)).sum()
}

impl Schedule {
    /// `None` if no shape can do all of the program's reductions. This may reorder its axes.
    pub fn choose(program: &mut Program<'_>, wave_size: usize) -> Option<Self> {
        let mut reductions = program.reductions();
        let (first, several) = (reductions.next(), reductions.next().is_some());
        drop(reductions);
        let Some((_, reducer)) = first else {
            let tiled = tiles::choose(program).or_else(|| stencil::choose(program));
            return Some(tiled.unwrap_or_else(|| Self::new(program, Shape::Flat, 1)));
        };
        if several || program.spreads() {
            return Self::resident(program);
        }
        // Each element that can fail keeps its position alive, so a batch of those is shorter.
        let depth = if program.values.iter().any(Value::can_fail) { 1 } else { 4 };
        let partial_bytes = reducer.acc_size;
        if !program.is_columnwise() || partial_bytes > LARGEST_CELL {
            let mut schedule = Self { partial_bytes, ..Self::new(program, Shape::Rows, depth) };
            let has_long_offsets = schedule.long_indices && program.kept + 1 < program.axes.len();
            if wave_size == 64 || has_long_offsets {
                schedule.depth = schedule.depth.min(SHORT_BATCH / schedule.width);
            }
            return Some(schedule);
        }
        let mut schedule = Self { partial_bytes, ..Self::new(program, Shape::Columns, depth) };
        while schedule.width > 1 && schedule.width * partial_bytes > 64 {
            schedule.width /= 2;
        }
        Some(schedule)
    }

    /// The widest vectors that the types allow, and up to `depth` of them.
    pub(super) fn new(program: &Program<'_>, shape: Shape, depth: usize) -> Self {
        let slots = streamed(program, shape);
        let sizes = slots.iter().filter(|slot| slot.buffer.is_some()).map(|slot| slot.ty.size());
        let packs = sizes.clone().all(|size| size.is_power_of_two() && size <= VECTOR);
        let width = if packs { VECTOR / sizes.max().unwrap_or(4) } else { 1 };
        let reach = |slot: &Slot| -> usize {
            let steps = slot.strides.iter().zip(&program.axes);
            steps.map(|(stride, len)| stride.unsigned_abs() * (len - 1)).sum()
        };
        let longest =
            program.slots.iter().map(reach).fold(program.rows().max(program.row_len()), usize::max);
        let long_indices = longest >= SHORT || program.rows() * (program.row_len() >> 6) >= SHORT;
        let mut schedule = Self {
            shape,
            group: GROUP,
            width,
            depth,
            vector: false,
            long_indices,
            partial_bytes: 0,
        };
        let step = |slot: &Slot| slot.strides[schedule.along_of(program, slot)];
        let is_even = |slot: &Slot| slot.buffer.is_none() || matches!(step(slot), 0 | 1);
        let stores =
            matches!(shape, Shape::Flat | Shape::Tiles(_) | Shape::Stencil(_)) || program.spreads();
        schedule.vector =
            packs && slots.iter().all(is_even) && (!stores || step(&program.slots[0]) == 1);

        let widest = program.values.iter().map(|value| value.ty.size()).max().unwrap_or(0);
        let bytes = footprint(slots.iter().skip(usize::from(stores))).max(widest);
        while schedule.count() > 1 && schedule.count() * bytes > REGISTERS {
            *(if schedule.depth > 1 { &mut schedule.depth } else { &mut schedule.width }) /= 2;
        }
        schedule
    }

    /// The smallest group that holds a row in its registers.
    fn resident(program: &Program<'_>) -> Option<Self> {
        // A whole array is never resident, or its kernel would depend on its length.
        if program.kept == 0 || program.kept + 1 != program.axes.len() || program.is_columnwise() {
            return None;
        }
        let inputs = program.slots[1..].iter().filter(|slot| slot.strides[program.kept] != 0);
        let widest = program.values.iter().map(|value| value.ty.size()).max()?;
        let bytes = footprint(inputs).max(widest);
        let base = Self::new(program, Shape::Resident, 1);
        let sizes = [(256, 16), (256, 32), (512, 32), (1024, 32)];
        let (group, count) =
            sizes.into_iter().find(|&(group, count)| group * count >= program.row_len())?;
        let budget = if group == 1024 { 128 } else { 384 };
        (count * bytes <= budget).then_some(Self { group, depth: count / base.width, ..base })
    }

    /// The elements that a work-item holds.
    pub(super) fn count(&self) -> usize {
        self.width * self.depth
    }

    /// The partial results that a work-item loads at a time.
    pub(super) fn merged(&self) -> usize {
        1 << (64 / self.partial_bytes.clamp(8, 32)).ilog2()
    }

    /// The axis that a slot's vectors lie along.
    pub(super) fn along(&self, rank: usize, kept: usize, staged: bool) -> usize {
        if self.shape == Shape::Columns { kept - 1 } else { rank - 1 - usize::from(staged) }
    }

    fn along_of(&self, program: &Program<'_>, slot: &Slot<'_>) -> usize {
        self.along(slot.strides.len(), program.kept, self.stages(slot))
    }

    /// Whether `slot` passes through shared memory.
    pub(super) fn stages(&self, slot: &Slot<'_>) -> bool {
        let x = slot.strides.len() - 1;
        matches!(self.shape, Shape::Tiles(_))
            && slot.buffer.is_some()
            && slot.strides[x] != 0
            && slot.spacing(x - 1) < slot.spacing(x)
    }

    /// Whether every vector of this launch starts at a multiple of its size, and lies within a line.
    pub(super) fn is_aligned(&self, program: &Program<'_>) -> bool {
        let (rank, mask) = (program.axes.len(), self.width - 1);
        let handles_tail = match self.shape {
            Shape::Flat => rank == 1,
            Shape::Rows => rank == program.kept + 1,
            Shape::Tiles(_) => true,
            // It finds its own vectors, given elements that are aligned to their size.
            Shape::Stencil(_) => {
                return program
                    .slots
                    .iter()
                    .all(|s| (s.address as usize).is_multiple_of(s.ty.size()));
            }
            Shape::Columns | Shape::Resident => false,
        };
        let is_aligned = |slot: &Slot| {
            let along = self.along_of(program, slot);
            let mut others = slot.strides.iter().enumerate().filter(|&(axis, _)| axis != along);
            slot.buffer.is_none()
                || slot.strides[along] == 0
                || (slot.address as usize & (self.width * slot.ty.size() - 1) == 0
                    && others.all(|(_, &stride)| stride as usize & mask == 0))
        };
        self.vector
            && (handles_tail || program.axes[self.along(rank, program.kept, false)] & mask == 0)
            && streamed(program, self.shape).iter().all(is_aligned)
    }

    /// Deals out rows of `len` positions, which are partial results if `merging`.
    pub(super) fn step(
        &self,
        program: &Program<'_>,
        len: usize,
        merging: bool,
        limits: &Limits,
    ) -> Step {
        let (rows, group) = (program.rows(), self.group);
        let whole =
            Step { groups: 0, len, team: group, span: len, parts: 1, ahead: 0, minor: 1, major: 1 };
        let team_for =
            |batch: usize, most: usize| len.div_ceil(batch).next_power_of_two().min(most);
        // Cuts the rows, given what a team takes at a time and the groups that one part needs.
        let cut = |batch: usize, groups: usize, per_unit: usize| {
            let (batches, units) = (len.div_ceil(batch), limits.compute_units);
            let chain = match merging || groups >= 8 * units {
                true => CHAIN,
                false => {
                    (batches * groups / (units * per_unit)).next_power_of_two().clamp(2, CHAIN)
                }
            };
            let parts = batches.div_ceil(chain);
            (batches.div_ceil(parts) * batch, parts)
        };
        let (merged, line) = (self.merged(), program.axes[program.axes.len() - 1]);
        let tiled = |tile_x: usize, span: usize, lead: usize| {
            let [.., y, x] = program.axes[..] else { unreachable!("tiles have two axes") };
            let (minor, major) =
                ((lead + x).div_ceil(span), y.div_ceil(group * self.count() / tile_x));
            Step { groups: rows / (x * y) * minor * major, span, minor, major, ..whole }
        };
        let lines_in = |share: usize| {
            let fetched =
                (1..program.slots.len()).filter(|&index| stencil::is_first(program, index));
            let bytes: usize = fetched.map(|index| program.slots[index].ty.size()).sum();
            limits.l2_bytes / share / bytes.max(1) / line.max(1)
        };
        match self.shape {
            Shape::Flat => Step { groups: rows.div_ceil(group * self.count()), len: rows, ..whole },
            Shape::Tiles(tile_x) => tiled(tile_x, tiles::span(&program.slots[0], tile_x), 0),
            Shape::Stencil(tile_x) => {
                // The first tile may start most of a sector before its line.
                let step = tiled(tile_x, tile_x, SECTOR / program.slots[0].ty.size() - 1);
                Step { len: rows / line, ahead: lines_in(STENCIL_AHEAD), ..step }
            }
            Shape::Resident => {
                let team = if self.count() > 16 { group } else { team_for(self.count(), group) };
                Step {
                    groups: rows.div_ceil(group / team),
                    team,
                    ahead: lines_in(RESIDENT_AHEAD),
                    ..whole
                }
            }
            Shape::Rows => {
                let batch = if merging { merged } else { self.count() };
                let team = team_for(batch, group);
                let (span, parts) = cut(team * batch, rows.div_ceil(group / team), ROW_GROUPS);
                Step {
                    groups: (rows * parts).div_ceil(group / team),
                    team,
                    span,
                    parts,
                    minor: parts,
                    ..whole
                }
            }
            Shape::Columns => {
                let (batch, width) = if merging { (merged, 1) } else { (self.depth, self.width) };
                let lanes =
                    rows.div_ceil(width).next_power_of_two().min(if merging { 8 } else { 32 });
                let team = team_for(batch, group / lanes);
                let minor = rows.div_ceil(group / team * width);
                let (span, parts) = cut(team * batch, minor, COLUMN_GROUPS);
                Step { groups: minor * parts, team, span, parts, minor, ..whole }
            }
        }
    }
}
