//! Matrix products, solvers, Fourier transforms and sparse matrices, on the current device.

mod fft;
mod libraries;
mod matmul;
mod solve;
mod sparse;
mod support;
