//! Random numbers from Philox4x32-10, for arrays ([`Rng`]) and inside kernels ([`Philox`]).
//!
//! One seed gives the same integers and uniform floats on every back end and under every launch
//! geometry. The other distributions go through each back end's `ln` and its kin, whose last bits
//! differ. None of this is fit for cryptography.

mod arrays;
mod kernels;
mod poisson;
mod state;
mod stream;

pub use arrays::{Rng, SampleFloat, SampleInteger};
pub use stream::{Philox, philox};
