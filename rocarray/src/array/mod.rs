//! N-dimensional arrays on a device, their views, and lazy expressions over them.
//!
//! This is the typed front: [`fusion`](crate::fusion) compiles and runs what it records.

mod digits;
mod dims;
mod rounding;

mod axes;

pub(crate) mod slice;

mod convert;

mod bytes;
mod complex_functions;
mod layout;
mod numeric;

mod loops;
mod owned;
mod view;

mod expr;
mod transfer;
mod watch;

mod copy;

mod methods;

mod assign;
mod construct;
mod format;
mod host;
mod reinterpret;
mod spacing;

mod foreign;

pub use axes::{Axes, LAST, Reduced, keepdims};
pub(crate) use axes::{check_axes, check_axis};
#[cfg(feature = "source")]
pub(crate) use convert::check_shared_layout;
#[cfg(feature = "mpi")]
pub(crate) use convert::{decode, encode};
#[cfg(any(feature = "dlpack", feature = "npy", feature = "safetensors"))]
pub(crate) use dims::checked_len;
pub use dims::{INFER, IntoDims, broadcast_shapes};
pub(crate) use dims::{broadcast, check_matrix};
pub use expr::join::Operands;
pub use expr::lazy::{Expr, Old, Operand};
pub use expr::methods::{ArrayOps, ComplexOps, select};
pub(crate) use expr::node::here;
pub(crate) use expr::record::{Alone, hold_gather};
pub use expr::reduce::Reductions;
pub use foreign::ForeignCall;
pub use host::PinnedArray;
pub(crate) use layout::Layout;
pub use numeric::{Bitwise, Float, Floating, Integer, Measurable, Number, Numeric, Ordered};
pub(crate) use numeric::{cast, sealed::Part};
pub use owned::RocArray;
#[cfg(feature = "dlpack")]
pub(crate) use transfer::to_vec;
pub(crate) use view::Detached;
pub use view::{ArrayView, ArrayViewMut};
pub(crate) use watch::Watch;
