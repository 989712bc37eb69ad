//! Chooses the statements that stay held when the host reads an array.
//!
//! A named temporary is often still in scope at a read, and is dropped unused soon after. Its statement is
//! computed inside those that use it, and stays held in case anything else does. That is done only where
//! computing it again costs no more than storing and loading it.

use super::cost::OPERATION;
use super::groups;
use super::lines::Line;
use super::program::Program;
use crate::runtime::held::Slots;

/// The numbers of the statements, which rise. `read` is the id of the buffer that the host reads.
pub(super) fn choose(program: &Program, slots: &Slots, read: u64) -> Vec<u32> {
    #[derive(Clone, Copy, Default)]
    struct Later {
        is_written: bool,
        is_read: bool,
        /// Whether a call reads it, which needs it in memory.
        is_passed: bool,
    }
    let (count, mut later, mut chosen) =
        (program.statements.len(), vec![Later::default(); slots.len()], Vec::new());
    for line in (0..count).rev().map(|number| Line::new(program, number)) {
        let (target, own) = (slots.buffer(line.target()), later[line.target() as usize]);
        let stays = |&slot: &u32| {
            !later[slot as usize].is_written
                && (slots.buffer(slot).has_memory() || !slots.is_abandoned(slot))
        };
        let is_new = line.replaces && !target.has_memory() && !slots.is_abandoned(line.target());
        let may_wait =
            is_new && target.id() != read && own.is_read && !own.is_written && !own.is_passed;
        if may_wait && line.inputs().iter().all(stays) && is_cheap(program, &line, slots) {
            chosen.push(line.number);
        }
        line.targets().iter().for_each(|&slot| later[slot as usize].is_written = true);
        for &slot in line.inputs() {
            later[slot as usize].is_read = true;
            later[slot as usize].is_passed |= line.form.is_none();
        }
    }
    chosen.reverse();
    chosen
}

/// One that spreads little memory over much always is. So is one that reads up to twice what it writes, if
/// the last statement only reduces it.
fn is_cheap(program: &Program, line: &Line<'_>, slots: &Slots) -> bool {
    let Some(form) = line.form.filter(|form| form.reductions.is_empty()) else { return false };
    let read: f64 = form.arrays.iter().map(|array| line.view(array.0).bytes()).sum();
    let (operations, written) = (line.volume(0) * form.weight * OPERATION, line.written().bytes());
    let is_reduced = || {
        let last = Line::new(program, program.statements.len() - 1);
        let is_new = last.replaces
            && !slots.buffer(last.target()).has_memory()
            && !slots.is_abandoned(last.target());
        last.number == line.number + 1
            && is_new
            && last.form.is_some_and(|form| !form.reductions.is_empty())
            && groups::is_inlined(*line, last)
    };
    (!line.can_fail() && read + operations / 2.0 <= written / 2.0)
        || (read <= 2.0 * written && operations <= 2.0 * written && is_reduced())
}
