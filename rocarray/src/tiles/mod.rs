//! Matrices that a whole group holds, and their products on the matrix cores. All of this is device code.
//!
//! A [`Tile`] is in registers, and a [`SharedTile`] in shared memory. Every work-item of a group makes
//! the same calls, and handles its own share of the elements. Which share that is stays hidden.
//!
//! ```
//! use rocarray::prelude::*;
//! use rocarray::tiles::{SharedTile, Tile};
//!
//! #[roc_kernel]
//! fn square(a: View<f32, 2>, out: ViewMut<f32, 2>) {
//!     let terms = shared::<SharedTile<f32, 32, 32>>();
//!     terms.load(a, [0, 0]);
//!     barrier();
//!     let mut sums = Tile::<f32, 32, 32>::splat(0.0);
//!     sums.add_product(terms, terms);
//!     sums.store(&mut out, [0, 0]);
//! }
//!
//! let a = RocArray::from(&[1.0, 2.0, 3.0, 4.0]).reshape([2, 2])?;
//! let mut out = RocArray::zeros([2, 2])?;
//! square(&a, &mut out).launch(Grid::groups(1).of(64))?;
//! assert_eq!(out.to_vec()?, [7.0, 10.0, 15.0, 22.0]);
//! # Ok::<(), rocarray::Error>(())
//! ```

mod choice;
mod elements;
mod layout;
mod lines;
mod product;
mod shared;
mod stages;
mod tile;

pub(crate) use choice::{Choice, Shape, widens};
pub use elements::{Entry, SumOf};
pub use lines::{PerColumn, PerRow};
pub use shared::SharedTile;
pub use stages::pipeline;
pub use tile::Tile;
