//! Matrix products, convolutions, solvers, Fourier transforms and sparse matrices, on the current device.
//!
//! Solvers and transforms need `--features science`. Without it, the CPU multiplies with kernels.

mod attention;
mod convolution;
mod expressions;
#[cfg(feature = "science")]
mod fft;
#[cfg(feature = "science")]
mod libraries;
#[cfg(feature = "science")]
mod marks;
mod matmul;
#[cfg(feature = "science")]
mod matrices;
#[cfg(feature = "science")]
mod profile;
#[cfg(feature = "science")]
mod properties;
#[cfg(feature = "science")]
mod singular;
#[cfg(feature = "science")]
mod solve;
mod sparse;
mod sparse_solvers;
#[cfg(feature = "science")]
mod stacks;
mod support;
mod tiled;
