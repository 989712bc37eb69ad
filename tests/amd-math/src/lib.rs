//! Stand-ins for rocBLAS, rocSOLVER, rocFFT and rocSPARSE, for tests on an emulated AMD card.
//!
//! They are textbook algorithms in `Complex<f64>` on the host, behind the rules of the real headers.
//! They use the HIP runtime that the process has loaded. A call copies its operands from the device
//! on its stream, computes, and copies the results back on that stream. So it sees only what was
//! ordered before it, but unlike a real call it has ended when it returns.
//!
//! They take the worst that the headers allow: every workspace is demanded and then overwritten, and
//! so is every input that the real library may overwrite.
//!
//! # Refused calls
//!
//! A refusal prints its reason on standard error, and gives the library's status for an internal
//! error. Besides misuse, such as an array or a stream of another device, these are refused because
//! some supported release of the real library gets them wrong:
//!
//! | Call | What the real library does |
//! |---|---|
//! | A workspace query for a matrix product | Runs the product, where hipBLASLt serves it |
//! | A matrix product with no workspace | Does without its split-K kernels, or allocates |
//! | A rocBLAS handle that keeps a workspace between calls | May write to memory that was released |
//! | `syevd` without vectors | Iterates on one GPU thread |
//! | A real transform over several axes | May take a complex plan's twiddle table |
//! | A batch of transforms that is interleaved | Faults, if a length has a large prime factor |
//! | `csrmm` | Spreads an infinity in row 0 of the dense side to every row |
//! | Any call on a sparse matrix with no entries | May leave the result unwritten |
//! | `csrsv` with a zero or missing pivot | Divides by one, or by what shared memory held |
//! | `csrilu0` with a missing pivot | Reads the entry before the row, which may be outside the arrays |
//!
//! # Installing
//!
//! One file serves as all four libraries, and `tests/amd-card/run` installs it. That takes:
//!
//! - Links to it named `librocblas.so.0`, `librocsolver.so.0`, `librocfft.so.0` and
//!   `librocsparse.so.0`, on `LD_LIBRARY_PATH`. rocSOLVER uses rocBLAS's handles, so those two must
//!   both be stand-ins or both be real.
//! - An empty `rocblas/library/TensileLibrary_lazy_PROCESSOR.dat` for each card, beside the file
//!   itself and not beside the link. rocarray calls no rocBLAS that lacks kernels for the GPU.
//!
//! # Injecting failures
//!
//! `AMD_MATH_FAIL` is a comma-separated list of `function:status[:skip]`. Each entry makes one call
//! of the function give that status, after `skip` calls have gone through.

#![cfg(target_os = "linux")]
#![allow(non_upper_case_globals, reason = "patterns name the headers' constants")]

#[macro_use]
mod export;

mod blas;
mod dense;
mod fft;
mod handles;
mod hip;
mod matrix;
mod solver;
mod sparse;
mod sparse_algebra;
mod status;

use std::sync::{Mutex, MutexGuard};

/// The type that all arithmetic is done in.
type C = num_complex::Complex<f64>;
/// A matrix on the host, as its columns.
type Columns = Vec<Vec<C>>;

/// A panic cannot leave an exported function, so no lock is ever found poisoned.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap()
}
