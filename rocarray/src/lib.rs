//! GPU arrays and checked Rust kernels for AMD, NVIDIA and the CPU.

// The macros name this crate by its public path, in its own kernels too.
extern crate self as rocarray;

mod array;
mod compile;
mod driver;
mod element;
mod error;
pub mod inspect;
mod kernel;
mod libraries;
pub mod prelude;
mod runtime;
pub mod source;
pub mod system;

pub use array::{ArrayView, ArrayViewMut, IntoDims, RocArray, SliceIndex, SliceItem, SliceRange};
pub use compile::{CodeObject, CompileError, CompileErrorKind, Resource, Target, cache};
pub use element::{DeviceValue, Element};
pub use error::{Error, Result};
pub use half::{bf16, f16};
pub use kernel::arrays::{AsArray, AsArrayMut};
pub use kernel::cpu::with_cpu_checks;
pub use kernel::intrinsics::{Atomic, Dim3, Real, View, ViewMut};
pub use num_complex::Complex;
pub use runtime::{Backend, Device, Fault, Limits, Pool, PoolStats, Priority, Stream};
pub use runtime::{Completion, Event, Graph, range, synchronize, synchronize_timeout};
pub use array::{ForeignCall, PinnedArray};
/// A struct whose fields are all [`Element`]s is one too. Any other is a [`DeviceValue`]: a kernel
/// can take it as an argument, but no array can hold it.
///
/// ```
/// # use rocarray::prelude::*;
/// #[derive(Clone, Copy, DeviceStruct)]
/// struct Particle {
///     position: [f32; 3],
///     mass: f32,
/// }
/// fn accepts<T: Element>(_: T) {}
/// accepts(Particle { position: [0.0; 3], mass: 1.0 });
/// ```
pub use rocarray_macros::DeviceStruct;

/// Functions and types for use inside kernels. The prelude holds them all.
pub mod device {
    pub use crate::kernel::intrinsics::*;
}

/// What the macros expand to. Not part of the API: any release may change it.
#[doc(hidden)]
pub mod __private {
    pub use crate::runtime::{FaultSink, Site};
    pub use crate::element::{Leaves, Packer, Referent, Unpacker};
    pub use crate::element::{Constant, Described, EnumType, Field, Scalar, StructType, Type};
    pub use crate::kernel::{Operand, cpu::support as cpu, probe::*, tree::*};
}
