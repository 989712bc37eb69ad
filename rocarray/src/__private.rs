//! What the macros expand to, and what the `rocarray` command calls. Not part of the API: any release may change it.

pub use Option::{None, Some};
pub use rocarray_macros::{
    operations, resume_macros, roc_device, roc_fn, roc_kernel, slice_position,
};
pub use {num_traits, typeid};

pub use crate::base::element::{
    Constant, Described, EnumType, Field, Impls, StructType, Type, Variant,
};
pub use crate::base::element::{
    Described as __AnyValue, EmptySlots, FromCpu, Kind, OnCpu, load_tag, store_tag,
};
pub use crate::base::element::{DeviceValue, Element, Leaves, Library, Referent};
pub use crate::base::element::{Operator, Operators, Packer, Placement, Scalar, Unpacker};
pub use crate::base::fault::Site;
pub use crate::base::operation::Operation;
pub use crate::cpu::{Entry, Overload, support as cpu};
pub use crate::language::iterators::{DeviceIterable, DeviceIterator};
pub use crate::language::overload::{Describes, Operands, indexing};
pub use crate::language::{Operand, from_std, gate::*, lookup::*, missing, probe::*, tree::*};
pub use crate::launch::arrays::{AsArray, AsArrayMut};
pub use crate::launch::captures::capture;
pub use crate::launch::definition::{Definition, Options, launch_bound};
pub use crate::launch::element_fn::{RocFn, host_form};
pub use crate::launch::parameter::{OnlySlicesViewsAndValuesComeFromTheHost, Parameter};
pub use crate::launch::{Launch, begin_launch};
pub use crate::runtime::FaultSink;
pub use crate::toolchain::bundle::{is_bundle, recording::make_bundle};

/// The traits whose methods a describing copy calls.
pub mod in_scope {
    pub use crate::language::iterators::Extremes as _;
    pub use crate::language::lookup::{Receiver as _, Unnamed as _};
    pub use crate::language::methods::{ThroughClone as _, ThroughOrder as _, through_traits::*};
    pub use crate::language::overload::{Generic as _, Lacking as _, Overloaded as _};
    pub use crate::language::probe::{GenericOrder as _, PrimitiveOrder as _, Settled as _};
}

/// The macros that device code may call.
pub mod standard_macros {
    pub use std::{assert, assert_eq, assert_ne, debug_assert, debug_assert_eq, debug_assert_ne};
    pub use std::{cfg, matches, panic, print, println, todo, unimplemented, unreachable};
}
