//! Random numbers, and arrays that come from or go to files, other libraries and other processes.
//!
//! All but the first need this crate's features `interop` or `mpi`.

#[cfg(feature = "interop")]
mod archives;
#[cfg(feature = "interop")]
mod dlpack;
#[cfg(feature = "mpi")]
mod messages;
#[cfg(feature = "interop")]
mod mtx;
#[cfg(feature = "interop")]
mod nd;
#[cfg(feature = "interop")]
mod npy;
#[cfg(feature = "interop")]
mod profile;
mod random;
#[cfg(feature = "interop")]
mod records;
#[cfg(feature = "interop")]
mod vectors;

/// Says which tests this build leaves out, or fails if `ROCARRAY_REQUIRE` demands them.
#[test]
fn optional_features() {
    rocarray_tests::found("interop", cfg!(feature = "interop"));
    rocarray_tests::found("mpi", cfg!(feature = "mpi"));
}
