//! Arrays, views, expressions and reductions, against plain Rust, on the current device.

mod construct;
mod elementwise;
mod errors;
mod extremes;
mod functions;
mod fusion;
mod large;
mod model;
mod reductions;
mod stencils;
mod table;
mod views;
