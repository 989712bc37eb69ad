//! What this machine has, and what is wrong with it. `rocarray info` and `rocarray doctor` print it.
//!
//! ```
//! use rocarray::system::Vendor;
//!
//! for library in Vendor::Amd.libraries() {
//!     println!("{} {} at {}", library.name, library.version, library.path.display());
//! }
//! for diagnosis in Vendor::Amd.diagnose() {
//!     println!("{}: {}", diagnosis.problem, diagnosis.remedy);
//! }
//! ```

mod agents;
mod vendor;

pub use crate::base::diagnosis::{Cause, Diagnosis};
pub use crate::base::target::Vendor;
pub use agents::{Access, Agent, AgentKind, Cache, Granularity, MemoryPool, Segment, agents};
pub use vendor::{LibraryFile, compiler};
