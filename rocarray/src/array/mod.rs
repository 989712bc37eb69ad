//! N-dimensional arrays on a device, their views, and lazy expressions over them.
//!
//! [`expr`] builds a graph, [`plan`] cuts it into passes over memory, and [`gpu`] or [`cpu`] runs
//! each pass.

mod assign;
mod construct;
mod cpu;
mod digits;
mod dims;
mod expr;
mod foreign;
mod format;
mod gpu;
mod host;
mod layout;
mod methods;
mod numeric;
mod owned;
mod plan;
mod rounding;
mod slice;
mod spacing;
mod transfer;
mod view;

pub(crate) use cpu::in_parallel;
pub use dims::IntoDims;
#[cfg(feature = "fft")]
pub(crate) use dims::check_axes;
pub(crate) use dims::check_axis;
#[cfg(any(feature = "dlpack", feature = "npy"))]
pub(crate) use dims::checked_len;
pub use expr::{ArrayOps, ComplexOps, Expr, Old, Operand, Reductions, select};
pub use foreign::ForeignCall;
pub use host::PinnedArray;
pub(crate) use layout::Layout;
pub(crate) use numeric::cast;
pub use numeric::{Bitwise, Float, Integer, Number, Numeric, Ordered};
pub use owned::RocArray;
pub use slice::{SliceIndex, SliceItem, SliceRange};
#[cfg(feature = "dlpack")]
pub(crate) use transfer::to_vec;
pub use view::{ArrayView, ArrayViewMut};
