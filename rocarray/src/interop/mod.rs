//! Arrays that come from, or go to, files, other libraries and other processes.
//!
//! | Cargo feature | Gives |
//! |---|---|
//! | `ndarray` | `RocArray::from_ndarray`, and `to_ndarray` on arrays and views |
//! | `npy` | `RocArray::load_npy`, and `save_npy` on arrays and views |
//! | `dlpack` | `RocArray::into_dlpack` and `ForeignArray` |
//! | `mpi` | `ArrayCommunicator` |
//!
//! [`ForeignCall`](crate::ForeignCall) gives raw pointers and streams, and needs no feature.

#[cfg(feature = "dlpack")]
mod dlpack;
#[cfg(feature = "mpi")]
mod messages;
#[cfg(feature = "ndarray")]
mod nd;
#[cfg(feature = "npy")]
mod npy;
#[cfg(any(feature = "dlpack", feature = "mpi", feature = "npy"))]
mod number;
#[cfg(feature = "npy")]
pub(crate) mod replace;

#[cfg(feature = "ndarray")]
pub use ndarray;
#[cfg(feature = "dlpack")]
pub use {dlpack::ForeignArray, dlpark};
#[cfg(feature = "mpi")]
pub use {
    messages::{ArrayCommunicator, Reduction},
    mpi,
};
