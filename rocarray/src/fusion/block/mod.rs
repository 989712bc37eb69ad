//! Compiles the statements of a [`fuse`] block together.
//!
//! | Stage | Gives |
//! |---|---|
//! | [`program`] | The held statements: each a [`form`], with its sizes, scalars and buffers |
//! | [`lines`] | Those whose results are used, and who uses them |
//! | [`loops`] | Repeated statements that one kernel runs for several steps |
//! | [`groups`] | The other statements in groups, each of which [`merge`] makes one graph of |
//! | [`series`] | Runs of small groups that one launch executes |
//! | [`epilogue`] | Groups that run inside the product before them |
//! | [`jobs`] | All of those in order, with their kernels. [`execute`] queues them |

mod cost;
mod form;
mod view;

mod program;

mod lines;

mod groups;
mod loops;
mod memory;
mod merge;
mod postpone;
mod series;

mod epilogue;

mod jobs;
mod shares;

mod execute;
mod explain;

mod flush;

use std::panic::Location;

use super::statement::Statement;
use crate::runtime::held::{self, Call, Extent, Holder};
use crate::runtime::{Buffer, capture};
use crate::{Graph, Result};
use program::Program;
pub(crate) use program::{Producer, Write};

thread_local! {
    static HOLDER: Holder<Program> = Holder::new(Program::default());
}

/// Runs `block` once, and compiles its array statements as one program.
///
/// The device's work is held back, and queued when the block ends. Statements then share their passes
/// over memory, an array that is dropped inside the block need never exist, and a loop of statements
/// runs many steps in each launch.
///
/// ```
/// # use rocarray::prelude::*;
/// let mut u = RocArray::from(&[8.0f64, 0.0, 0.0, 0.0, 8.0]);
/// let total = rocarray::fuse(|| {
///     for _ in 0..100 {
///         u.update_at(s![1..-1], |u| 0.5 * (u.at(s![..-2]) + u.at(s![2..])))?;
///     }
///     u.sum_all().eval()
/// })?;
/// assert!(total.item()? > 39.99);
/// # Ok::<(), rocarray::Error>(())
/// ```
///
/// The block may hold any code. Removing `fuse` changes only speed, memory, the rounding of reductions
/// and products, and when a lack of memory or a failed compile is reported. A read by the host, a wait,
/// an early return and a panic each queue what was held. Blocks nest. On the CPU, statements run as
/// they come.
///
/// # Errors
/// That of `block`, or else a lack of memory or a failed compile that no call inside has returned. An
/// array that such an error leaves unwritten has lost its values, and every read of it returns the error.
pub fn fuse<R>(block: impl FnOnce() -> Result<R>) -> Result<R> {
    held::scope(block)
}

impl Graph {
    /// Runs `body`, and records the work that it submits on this thread in place of running it.
    ///
    /// Its array statements are compiled together, as under [`fuse`]. The work may name any streams of
    /// one device, and is replayed in order on one. An array that `body` makes holds zeros until the
    /// first replay. If the capture fails, or the graph is dropped before that, reading it is an error.
    /// The memory of an array that `body` makes and drops serves the arrays that it makes later.
    ///
    /// # Errors
    /// That of `body`. Inside it, whatever needs results is an error: waits, events and reads from
    /// the host. So are pinned and unified arrays, which the host could be using during a replay.
    ///
    /// Using an array and then replacing it, as in `x = (&x + 1).eval()?`, is an error too, since
    /// every replay would start from the old `x`. Write `x.update(|x| x + 1)?`. On Linux, so is
    /// leaving two arrays swapped.
    #[track_caller]
    pub fn capture(body: impl FnOnce() -> Result<()>) -> Result<Self> {
        if !capture::is_active() {
            held::queue_own(Extent::All)?;
        }
        Self::record(move || held::scope_apart(body))
    }
}

impl Statement<'_> {
    /// Holds the statement back, or gives false if it must run now. If it is joined with no other,
    /// `alone` does its work.
    ///
    /// # Safety
    /// As for [`run`](Self::run), with one update, whose target is the first node. The thread must
    /// [be holding](held::is_holding) its work.
    #[inline]
    pub unsafe fn hold(
        &self,
        write: Write,
        alone: Option<Call>,
        location: &'static Location<'static>,
    ) -> Result<bool> {
        let buffers = &self.bindings.buffers;
        let hold = |holder: &Holder<Program>| {
            holder.hold(self.device, buffers, |program, slot| {
                program.add(Some(self), buffers, slot, write, (alone, None), location)
            })
        };
        HOLDER.try_with(hold).unwrap_or(Ok(false))
    }
}

/// Holds back a call that writes `bytes` of `buffers[0]` and reads the others. It gives false if the
/// call must be made now. The call must not fail on the device, nor wait for it.
pub(crate) fn hold_call(
    buffers: &[&Buffer],
    bytes: usize,
    call: Call,
    producer: Option<Producer>,
    location: &'static Location<'static>,
) -> Result<bool> {
    let write = if bytes == buffers[0].len() { Write::Replace } else { Write::Update };
    let producer = producer.filter(|_| write == Write::Replace).map(Box::new);
    let hold = |holder: &Holder<Program>| {
        holder.hold(buffers[0].device(), buffers, |program, slot| {
            program.add(None, buffers, slot, write, (Some(call), producer), location)
        })
    };
    HOLDER.try_with(hold).unwrap_or(Ok(false))
}
