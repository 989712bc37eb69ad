//! Layers of neural networks, and filters of signals and images.
//!
//! [`conv`](fn@conv), [`max_pool`], [`avg_pool`] and [`attention`](fn@attention) have PyTorch's order of axes.
//! [`convolve`] and [`correlate`] filter an array that has no batch or channels. Each gives a builder for the
//! options, whose `eval` or `eval_into` does the work.
//!
//! ```
//! # use rocarray::{nn, prelude::*};
//! let images = RocArray::<f32>::ones([2, 3, 8, 8])?;
//! let weights = RocArray::<f32>::ones([4, 3, 3, 3])?;
//! let features = nn::conv(&images, &weights).padding(1).eval()?;
//! let pooled = nn::max_pool(&features, [2, 2]).eval()?;
//! assert_eq!(pooled.shape(), [2, 4, 4, 4]);
//! assert_eq!(pooled.get([0, 0, 0, 0])?, 27.0);
//! # Ok::<(), rocarray::Error>(())
//! ```

mod attention;
mod conv;
mod direct;
mod element;
mod gather;
mod pool;
mod result;
mod tiled;
mod windows;

pub use attention::{Attention, attention};
pub use conv::{Conv, conv, convolve, correlate};
pub use element::NnElement;
pub use pool::{Pooling, avg_pool, max_pool};
