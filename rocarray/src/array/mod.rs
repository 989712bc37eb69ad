//! N-dimensional arrays on a device, their views, and lazy expressions over them.

mod dims;
mod foreign;
mod format;
mod host;
mod layout;
mod methods;
mod owned;
mod slice;
mod transfer;
mod view;

pub use dims::IntoDims;
pub use foreign::ForeignCall;
pub use host::PinnedArray;
pub use owned::RocArray;
pub use slice::{SliceIndex, SliceItem, SliceRange};
pub use view::{ArrayView, ArrayViewMut};
