//! Arrays in files. Each format reads and writes its own headers. The rest is shared:
//!
//! | Module | Job |
//! |---|---|
//! | [`dtype`] | Describes an element's bytes, in a file or in memory |
//! | [`mapping`] | Matches two such descriptions, and converts elements between them |
//! | [`stream`] | Moves the elements between a file and a device, a piece at a time |

mod dtype;
mod mapping;
mod stream;

#[cfg(any(feature = "npz", feature = "safetensors"))]
pub(super) mod archive;
#[cfg(feature = "npy")]
mod npy;
#[cfg(feature = "npz")]
mod npz;
#[cfg(feature = "safetensors")]
mod safetensors;
