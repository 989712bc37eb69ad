//! Searches a kernel's configurations for the fastest that gives the right answer.
//!
//! ```
//! use rocarray::prelude::*;
//! use rocarray::tune::{Space, Tuner};
//!
//! #[roc_kernel]
//! fn double(x: &mut [f32]) {
//!     let i = global_id().x;
//!     if i < x.len() {
//!         x[i] *= 2.0;
//!     }
//! }
//!
//! let mut x = RocArray::from(&[1.0f32; 1000]);
//! let space = Space::new().parameter("GROUP", [64, 256, 4096]);
//! # let folder = std::env::temp_dir().join(format!("rocarray-doc-{}", std::process::id()));
//! let tuner = Tuner::new("double", space).problem([1000]);
//! # let tuner = tuner.folder(&folder);
//! let report = tuner.search(
//!     &mut x,
//!     |trial, x| trial.launch(double(x), Grid::covering(1000).of(trial["GROUP"])),
//!     |x| if x.to_vec()? == [2.0; 1000] { Ok(()) } else { Err("not doubled".into()) },
//! )?;
//! println!("{report}");
//! assert!(report.best().unwrap().config["GROUP"] <= 256);
//! assert_eq!(x.to_vec()?, [1.0; 1000]);
//! # std::fs::remove_dir_all(folder).unwrap();
//! # Ok::<(), rocarray::Error>(())
//! ```

mod outputs;
mod progress;
mod report;
mod search;
mod space;
mod store;
mod strategy;
mod trial;
mod tuner;

pub use outputs::{Outputs, Verdict, close_to};
pub use report::{Candidate, Outcome, Report};
pub use space::{Config, Space};
pub use strategy::Budget;
pub use trial::Trial;
pub use tuner::Tuner;
