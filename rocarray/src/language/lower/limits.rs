//! Bounds the time and the stack that lowering takes.

use std::collections::HashMap;

use super::{Flow, Lowering, refuse};
use crate::language::tree::{Body, Call, Function, Slot};

/// The most expressions in a kernel, once every call is inlined.
const MAX_SIZE: usize = 2_000_000;
/// How deeply expressions and calls may nest.
const MAX_DEPTH: usize = 4096;
/// Enough for [`MAX_DEPTH`] in a build without optimisation. Only touched pages cost memory.
pub(super) const STACK_BYTES: usize = 128 << 20;

/// How far lowering has got.
#[derive(Default)]
pub(super) struct Progress {
    size: usize,
    depth: usize,
}

fn too_large<T>() -> Flow<T> {
    refuse(format!(
        "with every call inlined, it has over {MAX_SIZE} expressions; repeat code with a loop, or \
         split the kernel"
    ))
}

fn too_deep<T>() -> Flow<T> {
    refuse(format!(
        "expressions and calls nest over {MAX_DEPTH} deep; device code cannot recurse, so write a loop"
    ))
}

impl Lowering {
    /// Runs `lower` for one expression, unless that goes past a limit.
    pub(super) fn within_limits(&mut self, lower: impl FnOnce(&mut Self) -> Flow) -> Flow {
        self.progress.size += 1;
        if self.progress.size > MAX_SIZE {
            return too_large();
        }
        if self.progress.depth == MAX_DEPTH {
            return too_deep();
        }
        self.progress.depth += 1;
        let value = lower(self);
        self.progress.depth -= 1;
        value
    }

    /// Refuses a kernel whose calls alone take it past the limit, without inlining them.
    pub(super) fn check_size(&mut self, body: &Body, slots: &[Slot]) -> Flow<()> {
        let size = self.inlined_size(body, slots, &mut HashMap::new(), 0);
        if size > MAX_SIZE { too_large() } else { Ok(()) }
    }

    fn inlined_size(
        &mut self,
        body: &Body,
        slots: &[Slot],
        known: &mut HashMap<usize, usize>,
        depth: usize,
    ) -> usize {
        slots.iter().fold(body.size, |total, slot| {
            let (&Slot::Call(Call { describe, .. }) | &Slot::Overload(Some(describe))) = slot
            else {
                return total;
            };
            let key = describe as usize;
            // A recursive call finds the 0, and lowering refuses it by its depth.
            if depth < MAX_DEPTH
                && !known.contains_key(&key)
                && let Function::Rust(body, slots) = self.function(describe)
            {
                known.insert(key, 0);
                let size = self.inlined_size(body, &slots, known, depth + 1);
                known.insert(key, size);
            }
            total.saturating_add(known.get(&key).copied().unwrap_or(0))
        })
    }
}
