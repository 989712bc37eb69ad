//! Keeps a graph's replay out of the middle of an operation on the same arrays.
//!
//! The borrow checker keeps operations apart, but a replay borrows nothing. So an operation *claims*
//! each buffer that a graph keeps when it first uses it, and holds its claims to its end. A replay
//! claims all of its buffers at once. Operations never wait for each other, and a replay that has its
//! claim waits for no other, so there is no deadlock. Claims are granted in order of arrival.
//!
//! On a GPU a claim lasts while the work is submitted; the queues then keep that order.

use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::{Condvar, Mutex};

use super::fault::Marks;
use super::{Buffer, capture, held, thread};
use crate::{Error, Result};

/// A buffer's id, and whether it is written.
pub(super) type Access = (u64, bool);

enum Wanted {
    ByOperation(Access),
    /// Sorted by id.
    ByReplay(Arc<[Access]>),
}

struct Claim {
    thread: u64,
    wanted: Wanted,
    granted: bool,
}

/// In order of arrival.
static CLAIMS: Mutex<Vec<Claim>> = Mutex::new(Vec::new());
static RELEASED: Condvar = Condvar::new();

struct Current {
    /// How many operations, one inside the other, the thread is in.
    depth: Cell<usize>,
    has_claims: Cell<bool>,
    /// Whether its claims go before those that are waiting, even if it has none yet.
    is_urgent: Cell<bool>,
    is_replaying: Cell<bool>,
    has_marks: Cell<bool>,
    /// False while a [`Lineage`](held::Lineage) marks what the launches write.
    passes_marks: Cell<bool>,
    /// The marks of what the operation has read on the host.
    marks: RefCell<Marks>,
}

thread_local! {
    /// This owns no memory between operations, so it needs no destructor. That keeps it usable from
    /// the destructors of other thread-locals.
    static CURRENT: ManuallyDrop<Current> = const { ManuallyDrop::new(Current {
        depth: Cell::new(0),
        has_claims: Cell::new(false),
        is_urgent: Cell::new(false),
        is_replaying: Cell::new(false),
        has_marks: Cell::new(false),
        passes_marks: Cell::new(true),
        marks: RefCell::new(Marks::NONE),
    }) };
}

impl Wanted {
    fn conflicts_with(&self, other: &Self) -> bool {
        let clashes = |all: &[Access], &(id, write): &Access| {
            all.binary_search_by_key(&id, |access| access.0).is_ok_and(|at| write || all[at].1)
        };
        match (self, other) {
            (Self::ByOperation(_), Self::ByOperation(_)) => false,
            (Self::ByOperation(one), Self::ByReplay(all))
            | (Self::ByReplay(all), Self::ByOperation(one)) => clashes(all, one),
            (Self::ByReplay(some), Self::ByReplay(all)) => some.iter().any(|one| clashes(all, one)),
        }
    }
}

/// Waits until the claim is granted. Returns false for a replay's claim that could deadlock,
/// because the calling thread already holds claims.
fn claim(wanted: Wanted, has_claims: bool) -> bool {
    let (thread, mut claims) = (thread::id(), CLAIMS.lock());
    if let Wanted::ByOperation(access) = wanted {
        let is_same = |claim: &Claim| matches!(claim.wanted, Wanted::ByOperation(x) if x == access);
        if has_claims && claims.iter().any(|claim| claim.thread == thread && is_same(claim)) {
            return true;
        }
    }
    claims.push(Claim { thread, wanted, granted: false });
    loop {
        let own = claims.iter().rposition(|claim| claim.thread == thread).expect("it was listed");
        // A thread with claims goes first, since those in line may be waiting for it.
        let in_the_way = claims.iter().enumerate().filter(|&(at, other)| {
            (other.granted || (at < own && !has_claims))
                && other.wanted.conflicts_with(&claims[own].wanted)
        });
        let is_operation = |(_, other): (_, &Claim)| matches!(other.wanted, Wanted::ByOperation(_));
        match in_the_way.map(is_operation).max() {
            None => {
                claims[own].granted = true;
                return true;
            }
            Some(true) if has_claims => {
                claims.remove(own);
                RELEASED.notify_all();
                return false;
            }
            Some(_) => RELEASED.wait(&mut claims),
        }
    }
}

fn release(replay: bool) {
    let thread = thread::id();
    let ends = |claim: &Claim| matches!(claim.wanted, Wanted::ByReplay(_)) == replay;
    CLAIMS.lock().retain(|claim| claim.thread != thread || !ends(claim));
    RELEASED.notify_all();
}

/// While this lives, the calling thread's work is one operation. No replay comes between its
/// passes, and what it writes gets the marks of what it has read on the host.
///
/// Each public function that uses an array in more than one piece of work begins with one.
#[must_use = "the operation ends when this is dropped"]
pub(crate) struct Operation(PhantomData<*const ()>);

impl Operation {
    #[inline]
    pub fn begin() -> Self {
        CURRENT.with(|current| current.depth.set(current.depth.get() + 1));
        Self(PhantomData)
    }

    /// Begins an operation that computes from `operands`.
    pub fn from_operands(operands: &[&Buffer]) -> Self {
        let operation = Self::begin();
        operands.iter().for_each(|operand| operation.note_operand(operand));
        operation
    }

    /// If `operand` is empty, counts it as read on the host. No queued work reads an empty array,
    /// but its length can be the result of a failed launch.
    pub fn note_operand(&self, operand: &Buffer) {
        if operand.len() == 0 {
            note_host_read(&operand.shared.history.lock().marks);
        }
    }

    /// Begins an operation. It queues the held work, and waits for the replays, that conflict with
    /// these uses.
    #[inline]
    pub fn on(reads: &[&Buffer], writes: &[&Buffer]) -> Self {
        let operation = Self::begin();
        let is_shared = |buffers: &[&Buffer]| {
            buffers.iter().any(|buffer| buffer.is_in_a_graph() | buffer.is_held())
        };
        if is_shared(reads) || is_shared(writes) {
            claim_buffers(reads, writes);
        }
        operation
    }

    /// Runs `body`, which queues held work, as no part of the thread's current operation.
    pub(super) fn apart<R>(body: impl FnOnce() -> R) -> R {
        let _whole = Self::begin();
        let outer = CURRENT.with(|current| {
            // A thread that waits for the held work may have claims, so this one must not wait in line.
            current.is_urgent.set(true);
            current.has_marks.take().then(|| current.marks.take())
        });
        let result = body();
        CURRENT.with(|current| current.is_urgent.set(false));
        outer.inspect(note_host_read);
        result
    }

    /// Adds the marks of what the operation has read on the host so far.
    #[inline]
    pub(super) fn add_marks_of_host_reads(&self, marks: &mut Marks) {
        CURRENT.with(|current| {
            if current.has_marks.get() {
                marks.merge(&current.marks.borrow());
            }
        });
    }
}

#[inline(never)]
fn claim_buffers(reads: &[&Buffer], writes: &[&Buffer]) {
    CURRENT.with(|current| {
        if current.is_replaying.get() {
            return;
        }
        held::before_use(reads, writes);
        for (buffers, write) in [(writes, true), (reads, false)] {
            for buffer in buffers.iter().filter(|buffer| buffer.is_in_a_graph()) {
                let goes_first = current.has_claims.get() || current.is_urgent.get();
                claim(Wanted::ByOperation((buffer.shared.id, write)), goes_first);
                current.has_claims.set(true);
                buffer.shared.in_graphs.last_user.store(0, Relaxed);
                if write && !capture::is_active() {
                    buffer.shared.in_graphs.is_blank.store(false, Relaxed);
                }
            }
        }
    });
}

impl Drop for Operation {
    #[inline]
    fn drop(&mut self) {
        CURRENT.with(|current| {
            current.depth.set(current.depth.get() - 1);
            if current.depth.get() == 0 && (current.has_claims.get() || current.has_marks.get()) {
                current.end();
            }
        });
    }
}

impl Current {
    #[inline(never)]
    fn end(&self) {
        if self.has_claims.take() {
            release(false);
        }
        if self.has_marks.take() {
            self.marks.take();
        }
    }
}

/// Notes that the current operation has read values with these marks on the host.
pub(super) fn note_host_read(marks: &Marks) {
    CURRENT.with(|current| {
        if current.depth.get() > 0 && !marks.is_empty() {
            current.marks.borrow_mut().merge(marks);
            current.has_marks.set(true);
        }
    });
}

/// Whether the thread is in an operation.
pub(super) fn is_under_way() -> bool {
    CURRENT.with(|current| current.depth.get() > 0)
}

/// Whether the current operation has read marked values on the host.
#[inline]
pub(super) fn has_read_marks() -> bool {
    CURRENT.with(|current| current.has_marks.get())
}

/// Whether the thread's work gives the marks of its buffers to what it writes.
#[inline]
pub(super) fn passes_marks() -> bool {
    CURRENT.with(|current| current.passes_marks.get())
}

pub(super) fn stop_passing_marks(stops: bool) {
    CURRENT.with(|current| current.passes_marks.set(!stops));
}

/// While this lives, the calling thread replays a graph, and has its buffers to itself.
pub(super) struct Turn(PhantomData<*const ()>);

impl Turn {
    pub fn take(accesses: &Arc<[Access]>) -> Result<Self> {
        CURRENT.with(|current| {
            if !claim(Wanted::ByReplay(accesses.clone()), current.has_claims.get()) {
                return Err(Error::invalid(
                    "cannot launch a graph inside a foreign call while one of the graph's arrays \
                     is in use; launch it after the call",
                ));
            }
            current.is_replaying.set(true);
            Ok(Self(PhantomData))
        })
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        CURRENT.with(|current| current.is_replaying.set(false));
        release(true);
    }
}
