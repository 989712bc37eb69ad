//! The CPU back end: what the macros' copy of a kernel calls, and what runs that copy.
//!
//! `docs/cpu.md` holds the soundness argument that the `SAFETY` comments here refer to.

mod arguments;
mod check;
mod clock;
mod context;
mod cutoff;
mod elements;
mod fibers;
mod guard;
mod index;
mod intrinsics;
mod mem;
mod methods;
mod ops;
mod patterns;
mod schedule;
mod shared;
mod stacks;
mod switch;

pub use context::{Item, Mode};
pub(super) use elements::reserve_stack;
pub use elements::{ElementCx, ElementEntry, Elements, element_entry};
pub use schedule::{CpuLaunch, Entry};
pub use switch::with_cpu_checks;

/// What expansions know as `__c`.
pub mod support {
    pub use Option::{None, Some};
    pub use Result::{Err, Ok};

    pub use super::arguments::duplicate;
    pub use super::context::{Cx, Depth, Outcome, Row, Stop, fail, print};
    pub use super::elements::ElementCx;
    pub use super::guard::{Guard, Operands, guarded};
    pub use super::index::{index, own_index, read};
    pub use super::mem::{Base, Constant, Mem, load, peek, store, swap, touch};
    pub use super::methods::{Subject, copied, count_from, step_by};
    pub use super::ops::*;
    pub use super::patterns::{Whole, open, unmatched};
    pub use super::schedule::{ALWAYS_TRACED, CpuLaunch, run};
    pub use crate::base::element::Leaves;
}
