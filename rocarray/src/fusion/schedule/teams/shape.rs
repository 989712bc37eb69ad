//! The choices about teams that are compiled into a kernel, and what they are made from.

use crate::fusion::pass::Def;
use crate::fusion::recipe::GROUP;
use crate::fusion::schedule::draft::{Draft, REGISTERS};
use crate::fusion::schedule::lanes::Deal;
use crate::fusion::size::Size;

/// The shared memory that a group's running results may take.
pub(super) const SHARED: usize = 32 << 10;
/// The most single elements in a batch. At wave size 64, a test of each takes two scalar registers.
pub(super) const SINGLES: usize = 16;
/// How many batches a work-item adds one after another at most. This bounds the rounding error.
pub(super) const CHAIN: usize = 32;
/// The bytes that a member loads of an array at a time, to cover memory's latency.
pub(super) const BATCH_BYTES: usize = 64;
/// The registers that a member may keep from sweep to sweep, in bytes.
const RESIDENT_BYTES: usize = 128;
/// The positions of nested loops that a batch unrolls into.
const UNROLLED: usize = 32;

/// The fields are those of [`Teams`](crate::fusion::recipe::Teams).
pub(super) struct Shape<'t> {
    pub deal: Deal<'t>,
    /// If teams lie across the rows, the lanes that should be neighbours in a group.
    pub band: Option<Size<'t>>,
    pub is_solo: bool,
    pub width: usize,
    pub depth: usize,
    pub guide: Option<(usize, usize)>,
    /// The size of a team that takes its row in one batch.
    pub resident: Option<Size<'t>>,
    pub bound: usize,
}

impl<'t> Shape<'t> {
    /// Teams that loop over single elements.
    pub fn new(deal: Deal<'t>, band: Option<Size<'t>>, depth: usize) -> Self {
        Self {
            deal,
            band,
            is_solo: false,
            width: 1,
            depth,
            guide: None,
            resident: None,
            bound: GROUP,
        }
    }
}

/// The most work-items in a group. At wave size 64, older cards would leave more of them too few
/// registers.
pub(super) fn largest_group(draft: &Draft<'_>) -> usize {
    if draft.context.machine.limits.wave_size == 64 { 512 } else { 1024 }
}

pub(super) struct Needs {
    /// Whether the rows are swept more than once.
    pub returns: bool,
    /// The running results of one row, in bytes.
    pub results: usize,
    /// The most cells in a batch.
    pub cells: usize,
}

impl Needs {
    pub fn of(draft: &Draft<'_>) -> Self {
        let (pass, sweeps) = (&draft.pass, draft.pass.sweeps());
        let (returns, needed) =
            (pass.spreads || sweeps.len() > 1, pass.needs(&sweeps.concat(), |_| false));
        let reduced =
            pass.values.iter().zip(needed).filter_map(|(value, is_needed)| match value.def {
                Def::Load(array) if is_needed && draft.is_in_row(array) => Some(array),
                _ => None,
            });
        let (held, all) = (draft.footprint(reduced), draft.footprint(draft.loads()));
        let cells = (REGISTERS / all.min(2 * held)).min(if returns {
            RESIDENT_BYTES / held
        } else {
            usize::MAX
        });
        let nested =
            draft.unrolled_loops().iter().map(|axes| draft.volume(axes.clone()).fix() as usize);
        let cells = cells.min(UNROLLED.checked_div(nested.sum()).unwrap_or(usize::MAX));
        let results =
            pass.team_reductions().map(|(reduction, ty)| reduction.running_bytes(ty)).sum();
        Self { returns, results, cells: draft.fallible_limit(cells).max(1) }
    }
}
