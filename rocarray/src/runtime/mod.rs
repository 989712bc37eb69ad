//! Devices, streams, memory, launches and faults, the same on every back end.
//!
//! All work goes through [`queue::Queue::submit`]. That gives it a *ticket*, which is its sequence
//! number in the queue, and orders it after other queues' work on the same memory. It also records
//! the use in each [`Buffer`], and passes on the marks of failed launches. A wait on the host goes
//! through [`wait`], which returns the faults of the work that it waited for.
//!
//! `docs/architecture.md` has a glossary.

mod buffer;
mod caller;
pub(crate) mod capture;
mod completion;
mod copy;
mod cpu;
mod device;
pub(crate) mod discovery;
mod event;
mod exit;
mod fault;
mod foreign;
mod free_list;
mod graph;
mod headroom;
pub(crate) mod held;
mod host;
mod journal;
mod kernel;
mod limits;
mod line_tables;
mod local_memory;
mod memory;
mod modules;
mod operation;
mod order;
pub(crate) mod parallel;
mod parts;
mod pool;
pub(crate) mod profile;
mod queue;
mod ranges;
mod region;
mod relay;
mod snapshot;
mod stream;
mod temporaries;
mod thread;
mod transfer;
mod uses;
mod wait;

pub use crate::base::device::{Backend, Device, Limits};
pub use crate::base::fault::Site;
pub(crate) use crate::base::fault::{Geometry, KernelInfo, Report, fnv};
pub(crate) use crate::base::text::{Bytes, warn};
pub(crate) use crate::toolchain::switch::is_set;
pub(crate) use buffer::{Buffer, Overwrite};
pub(crate) use caller::on_behalf_of;
pub use completion::Completion;
pub use cpu::FaultSink;
pub(crate) use cpu::run_owned_on_cpu;
pub use event::Event;
pub(crate) use fault::{FAULT_HEADER, HEADER_WORDS, Refill, nan};
#[cfg(feature = "mpi")]
pub(crate) use foreign::checkpoint;
pub(crate) use foreign::{call_foreign, call_foreign_on_parts, prepare_foreign, record_foreign};
pub use graph::Graph;
pub(crate) use kernel::{Arguments, Kernel, LoadedCode, Work};
pub(crate) use limits::check_limit;
pub(crate) use line_tables::wants_line_tables;
pub(crate) use memory::{check_alignment, host_free_bytes, host_vec};
pub(crate) use operation::Operation;
pub(crate) use parts::{Part, Parts, Place};
pub use pool::{Pool, PoolStats};
pub use ranges::range;
pub(crate) use region::Region;
pub(crate) use relay::{RELAY_BYTES, with_relay};
pub use stream::{Priority, Stream};
pub(crate) use wait::Reporting;
pub use wait::{synchronize, synchronize_timeout};
