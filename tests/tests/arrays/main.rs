//! Arrays, views, expressions and reductions, against plain Rust, on the current device.

mod captures;
mod construct;
mod contract;
mod converted;
mod elementwise;
mod errors;
mod extremes;
mod functions;
mod fusion;
mod generic;
mod large;
mod model;
mod model_views;
mod random_trees;
mod reductions;
mod reinterpret;
mod schedules;
mod stencils;
mod table;
mod tree;
mod views;
