//! Which kernel shape a pass gets, and how its work is dealt out.

use crate::Limits;
use crate::array::dims::Dims;
use crate::array::plan::{Def, Program, Slot};

const GROUP: usize = 256;
/// The widest access to memory, in bytes.
const VECTOR: usize = 16;
/// The bytes of inputs that a work-item holds at most, so that nothing spills.
const REGISTERS: usize = 256;
/// The shared memory that a group uses at most.
const SHARED: usize = 36 << 10;
/// How many batches a work-item adds one after another at most. This bounds the rounding error.
const CHAIN: usize = 32;
/// A reduction is split until each compute unit has this many groups.
const GROUPS_PER_UNIT: usize = 32;
/// Positions and offsets below this fit an `i32`, with room for a group's reach past the end.
const SHORT: usize = (1 << 31) - (1 << 24);

/// Each shape is the header of its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Shape {
    Flat,
    /// With the tile's length on the last axis.
    Tiles(usize),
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
    /// The positions to walk: in a row, or in all if there are no rows.
    pub len: usize,
    /// How many work-items share a row.
    pub team: usize,
    /// A row is cut into `parts` of `span` positions.
    pub span: usize,
    pub parts: usize,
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
fn footprint<'p>(slots: impl Iterator<Item = &'p Slot<'p>>) -> usize {
    slots.map(|slot| slot.ty.size().max(4)).sum()
}

impl Schedule {
    /// `None` if no shape can do all of the program's reductions. This may reorder its axes.
    pub fn choose(program: &mut Program<'_>) -> Option<Self> {
        let mut reductions = program.reductions();
        let (first, several) = (reductions.next(), reductions.next().is_some());
        drop(reductions);
        let Some((_, reducer)) = first else {
            return Some(
                Self::tiles(program).unwrap_or_else(|| Self::new(program, Shape::Flat, 1)),
            );
        };
        if several || program.spreads() {
            return Self::resident(program);
        }
        let partial_bytes = reducer.acc_size;
        if !program.is_columnwise() || GROUP * partial_bytes > SHARED {
            return Some(Self { partial_bytes, ..Self::new(program, Shape::Rows, 4) });
        }
        let mut schedule = Self { partial_bytes, ..Self::new(program, Shape::Columns, 4) };
        while schedule.width > 1 && schedule.width * partial_bytes > 64 {
            schedule.width /= 2;
        }
        Some(schedule)
    }

    /// The widest vectors that the types allow, and up to `depth` of them.
    fn new(program: &Program<'_>, shape: Shape, depth: usize) -> Self {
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
        let along = schedule.along(program.axes.len(), program.kept);
        let is_even = |slot: &Slot| slot.buffer.is_none() || matches!(slot.strides[along], 0 | 1);
        let stores = matches!(shape, Shape::Flat) || program.spreads();
        schedule.vector =
            packs && slots.iter().all(is_even) && (!stores || program.slots[0].strides[along] == 1);

        let widest = program.values.iter().map(|value| value.ty.size()).max().unwrap_or(0);
        let bytes = footprint(slots.iter().skip(usize::from(stores))).max(widest);
        while schedule.count() > 1 && schedule.count() * bytes > REGISTERS {
            *(if schedule.depth > 1 { &mut schedule.depth } else { &mut schedule.width }) /= 2;
        }
        schedule
    }

    /// Tiles, if an input runs along another axis than the output, or if inputs overlap.
    fn tiles(program: &mut Program<'_>) -> Option<Self> {
        let x = program.axes.len() - 1;
        if x == 0 || program.axes[x] < 16 {
            return None;
        }
        let inputs = || program.slots[1..].iter().filter(|slot| slot.buffer.is_some());
        let crossing = inputs().filter(|slot| slot.strides[x] != 0).find_map(|slot| {
            (0..x)
                .min_by_key(|&axis| slot.spacing(axis))
                .filter(|&y| slot.spacing(y) < slot.spacing(x))
        });
        let tiled = |program: &Program, tile_x, depth| Self {
            width: 1,
            depth,
            vector: false,
            ..Self::new(program, Shape::Tiles(tile_x), 1)
        };
        let bytes = footprint(inputs()).max(program.slots[0].ty.size());
        let most = (REGISTERS / bytes)
            .checked_ilog2()
            .filter(|&shift| shift >= 2)
            .map(|shift| 1 << shift)?;
        let Some(y) = crossing else {
            let overlaps = |a: &Slot, b: &Slot| {
                let rows = a.address.abs_diff(b.address) / a.ty.size().max(1) as u64;
                a.address < b.address
                    && a.strides == b.strides
                    && rows / 8 < a.strides[x - 1].unsigned_abs() as u64
            };
            let is_stencil = inputs().any(|a| inputs().any(|b| overlaps(a, b)));
            let is_large = program.axes[x] >= 2 * GROUP && program.axes[x - 1] >= 8;
            return (is_stencil && is_large).then(|| tiled(program, GROUP, most.min(8)));
        };
        let order: Dims = (0..x).filter(|&axis| axis != y).chain([y, x]).collect();
        program.reorder(&order);
        let tile_y = [4, 16].into_iter().find(|&len| program.axes[x - 1] <= len).unwrap_or(64);
        let mut depths = [16, 8, 4].into_iter().filter(|&depth| depth <= most);
        depths.find_map(|depth| {
            let (cells, tile_y) =
                (GROUP * depth, if depth == 16 { tile_y } else { tile_y.min(32) });
            let schedule = tiled(program, cells / tile_y, depth);
            let staged = program.slots.iter().filter(|slot| schedule.stages(slot));
            let bytes: usize = staged.map(|slot| slot.ty.size()).sum();
            (bytes * (cells + cells / tile_y) <= SHARED).then_some(schedule)
        })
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

    /// The axis that vectors lie along.
    pub(super) fn along(&self, rank: usize, kept: usize) -> usize {
        if self.shape == Shape::Columns { kept - 1 } else { rank - 1 }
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
        let along = self.along(rank, program.kept);
        let handles_tail = match self.shape {
            Shape::Flat => rank == 1,
            Shape::Rows => rank == program.kept + 1,
            _ => false,
        };
        let is_aligned = |slot: &Slot| {
            let mut others = slot.strides.iter().enumerate().filter(|&(axis, _)| axis != along);
            slot.buffer.is_none()
                || slot.strides[along] == 0
                || (slot.address as usize & (self.width * slot.ty.size() - 1) == 0
                    && others.all(|(_, &stride)| stride as usize & mask == 0))
        };
        self.vector
            && (handles_tail || program.axes[along] & mask == 0)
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
        let whole = Step { groups: 0, len, team: group, span: len, parts: 1, minor: 1, major: 1 };
        let team_for =
            |batch: usize, most: usize| len.div_ceil(batch).next_power_of_two().min(most);
        // Cuts the rows, given what a team takes at a time and the groups that one part needs.
        let cut = |batch: usize, groups: usize| {
            let (batches, wanted) = (len.div_ceil(batch), limits.compute_units * GROUPS_PER_UNIT);
            let is_enough = merging || 4 * groups >= wanted;
            let chain = if is_enough { CHAIN } else { (batches * groups / wanted).clamp(2, CHAIN) };
            let parts = batches.div_ceil(chain);
            (batches.div_ceil(parts) * batch, parts)
        };
        let merged = if self.partial_bytes <= 16 { 8 } else { 2 };
        match self.shape {
            Shape::Flat => Step { groups: rows.div_ceil(group * self.count()), len: rows, ..whole },
            Shape::Tiles(tile_x) => {
                let [.., y, x] = program.axes[..] else { unreachable!("tiles have two axes") };
                let (minor, major) =
                    (x.div_ceil(tile_x), y.div_ceil(group * self.count() / tile_x));
                Step { groups: rows / (x * y) * minor * major, minor, major, ..whole }
            }
            Shape::Resident => {
                let team = team_for(self.count(), group);
                Step { groups: rows.div_ceil(group / team), team, ..whole }
            }
            Shape::Rows => {
                let batch = if merging { merged } else { self.count() };
                let team = team_for(batch, group);
                let (span, parts) = cut(team * batch, rows.div_ceil(group / team));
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
                let batch = if merging { merged } else { self.depth };
                let lanes =
                    rows.div_ceil(self.width).next_power_of_two().min(if merging { 4 } else { 32 });
                let team = team_for(batch, group / lanes);
                let minor = rows.div_ceil(group / team * self.width);
                let (span, parts) = cut(team * batch, minor);
                Step { groups: minor * parts, team, span, parts, minor, ..whole }
            }
        }
    }
}
