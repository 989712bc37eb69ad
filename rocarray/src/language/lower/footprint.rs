//! Bounds the stack that the CPU's copy of a kernel needs.
//!
//! Stable Rust does not tell the size of a frame, and an overflow aborts the process. So the bound
//! allows for a build without optimisation, in which every expression has room of its own for
//! several copies of its value. Stack that is never touched costs only address space.

use crate::base::element::Type;
use crate::ir::{StackNeed, layout};
use crate::language::tree::Slot;

/// The handles, work-items and `Result`s around one expression.
const EXPRESSION_BYTES: usize = 512;
/// How often the code for one expression may copy its value.
const COPIES: usize = 8;
/// How often the library's loads and stores may copy a value, as they descend into its parts.
const LIBRARY_COPIES: usize = 32;

/// One call of a function or closure, with the calls that it makes.
#[derive(Default)]
pub(super) struct Footprint {
    own: StackNeed,
    /// The need of the callee that has the greatest.
    callee: StackNeed,
    /// The values of this call and of all below it, which inlining may put into one frame.
    inlined: usize,
}

impl Footprint {
    /// Counts an expression that gives a value of this type.
    pub fn evaluate(&mut self, ty: &Type) {
        self.add_value(layout::size(ty), EXPRESSION_BYTES);
    }

    /// Counts a function's variables and aggregates, even those in code that is never reached.
    pub fn declare(&mut self, slots: &[Slot]) {
        for slot in slots.iter().filter(|slot| matches!(slot, Slot::Type(_))) {
            let bytes = layout::size(slot.ty());
            self.own.likely = self.own.likely.saturating_add(bytes);
            self.add_value(bytes, 0);
        }
    }

    fn add_value(&mut self, bytes: usize, overhead: usize) {
        let room = bytes.saturating_mul(COPIES).saturating_add(overhead);
        self.own.most = self.own.most.saturating_add(room);
        self.inlined = self.inlined.saturating_add(bytes);
    }

    /// Ends a call, and goes on with the footprint of its caller.
    pub fn returned_to(&mut self, caller: Self) {
        let callee = std::mem::replace(self, caller);
        let need = callee.deepest();
        self.callee.most = self.callee.most.max(need.most);
        self.callee.likely = self.callee.likely.max(need.likely);
        self.inlined = self.inlined.saturating_add(callee.inlined);
    }

    fn deepest(&self) -> StackNeed {
        StackNeed {
            most: self.own.most.saturating_add(self.callee.most),
            likely: self.own.likely.saturating_add(self.callee.likely),
        }
    }

    /// The need of a whole kernel, whose largest value has this many bytes.
    pub fn need(&self, largest: usize) -> StackNeed {
        let need = self.deepest();
        let library = largest.saturating_mul(LIBRARY_COPIES);
        StackNeed { most: need.most.saturating_add(self.inlined).saturating_add(library), ..need }
    }
}
