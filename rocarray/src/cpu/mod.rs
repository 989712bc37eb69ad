//! The CPU back end: what the macros' copy of a kernel calls, and what runs that copy.
//!
//! `docs/cpu.md` holds the soundness argument that the `SAFETY` comments here refer to.

mod adapters;
mod arguments;
mod check;
mod clock;
mod context;
mod cutoff;
mod elements;
mod fibers;
mod guard;
mod impls;
mod index;
mod intrinsics;
mod iterate;
mod mem;
mod methods;
mod nan;
mod operators;
mod ops;
mod patterns;
mod schedule;
mod shared;
mod stacks;
mod standard;
mod switch;
mod tiles;

pub use elements::{ElementCall, ElementCx, ElementEntry, Elements, element_call, element_entry};
pub(super) use elements::{conjure, reserve_stack};
pub use operators::Overload;
pub use schedule::{CpuLaunch, Entry};
pub use switch::with_cpu_checks;

/// What expansions know as `__c`.
pub mod support {
    /// The traits whose methods a copy of a body calls.
    pub mod in_scope {
        pub use crate::cpu::adapters::Extremes as _;
        pub use crate::cpu::context::Cx as _;
        pub use crate::cpu::mem::{Base as _, Constant as _};
        pub use crate::cpu::methods::{Receiver as _, through_traits::*};
        pub use crate::cpu::operators::{Generic as _, Overloaded as _};
        pub use crate::cpu::patterns::{NamesConstant as _, Peeled as _};
        pub use crate::cpu::standard::ThroughStandard as _;
        pub use crate::language::probe::{GenericOrder as _, PrimitiveOrder as _};
    }

    pub use Option::{None, Some};
    pub use Result::{Err, Ok};

    pub use super::arguments::Arguments;
    pub use super::context::{Cx, Depth, Outcome, Row, Stop, fail, print};
    pub use super::elements::ElementCx;
    pub use super::guard::{Guard, Operands, guarded};
    pub use super::impls::{equated, of_library, ordered};
    pub use super::index::{own_index, read, select};
    pub use super::intrinsics::NotGlobalId;
    pub use super::iterate::{Items, Iterable, iterate};
    pub use super::mem::{Access, Mem, ReadOnly, Writable, copy, load, store, touch};
    pub use super::methods::{Ignored, Sequence, Value};
    pub use super::nan::watched;
    pub use super::ops::{Order, Usual};
    pub use super::patterns::{Matched, Name, Rest, Whole, open, unmatched};
    pub use super::schedule::{ALWAYS_TRACED, CpuLaunch, run};
    pub use super::standard::{
        FromResidual, Try, convert, default, extreme, own_equality, own_order,
    };
    pub use crate::base::element::{Cpu, Leaves};
}
