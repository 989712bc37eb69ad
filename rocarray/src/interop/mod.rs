//! Arrays that come from, or go to, files, other libraries and other processes.
//!
//! | Cargo feature | Gives |
//! |---|---|
//! | `ndarray` | `RocArray::from_ndarray`, and `to_ndarray` on arrays and views |
//! | `npy` | `RocArray::load_npy`, and `save_npy` on arrays and views |
//! | `npz`, `safetensors` | `Archive` and `ArchiveWriter`, for files of several named arrays |
//! | `mtx` | `CsrMatrix::load_mtx` and `save_mtx` |
//! | `dlpack` | `RocArray::into_dlpack` and `ForeignArray` |
//! | `mpi` | `ArrayCommunicator`, and `RankGrid` for halos |
//!
//! [`ForeignCall`](crate::ForeignCall) gives raw pointers and streams, and needs no feature.

#[cfg(feature = "dlpack")]
mod dlpack;
#[cfg(any(feature = "npy", feature = "safetensors"))]
mod files;
#[cfg(feature = "mpi")]
mod messages;
#[cfg(feature = "mtx")]
mod mtx;
#[cfg(feature = "ndarray")]
mod nd;
#[cfg(any(feature = "dlpack", feature = "mpi", feature = "npy", feature = "safetensors"))]
mod number;
#[cfg(any(feature = "mtx", feature = "npy", feature = "safetensors"))]
pub(crate) mod replace;

#[cfg(any(feature = "npz", feature = "safetensors"))]
pub use files::archive::{Archive, ArchiveWriter, ArrayInfo};
#[cfg(feature = "ndarray")]
pub use ndarray;
#[cfg(feature = "dlpack")]
pub use {dlpack::ForeignArray, dlpark};
#[cfg(feature = "mpi")]
pub use {
    messages::{
        ArrayCommunicator, Cells, Fields, HaloExchange, RankGrid, RankGridBuilder, Reduction,
        Request,
    },
    mpi,
};
