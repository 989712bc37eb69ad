//! Tells a thread that feeds its stream without a break from one that leaves it idle.
//!
//! In a *burst* of work, each piece's end is the next one's start. That halves the events, and it
//! counts the time for which the device awaits each launch, as a pair of events around the burst would.

use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// A thread whose own code runs for this long between two calls has ended its burst.
const PAUSE: Duration = Duration::from_micros(50);
/// The same inside a call, and between the calls of a block. The time there is mostly rocarray's own.
const PAUSE_INSIDE: Duration = Duration::from_millis(1);
/// The same while it plans and queues a block, which can have a thousand statements.
const PAUSE_IN_PLANNING: Duration = Duration::from_millis(20);

/// A queue's index, its count of cuts and its count of waits for other streams. While this stays the
/// same, the queue has been given nothing that takes time.
pub(super) type Position = (usize, u64, u64);

/// The compiles that have ended. Each ends every burst, since any thread may have waited for it.
static COMPILES: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Copy)]
struct Burst {
    /// Where its last piece ended.
    end: Position,
    compiles: u64,
    last_active: Instant,
}

thread_local! {
    static BURST: Cell<Option<Burst>> = const { Cell::new(None) };
    static LONGEST_PAUSE: Cell<Duration> = const { Cell::new(PAUSE) };
}

pub(super) fn note_piece(end: Position) {
    BURST.set(Some(Burst { end, compiles: COMPILES.load(Relaxed), last_active: Instant::now() }));
}

pub(super) fn note_compile() {
    COMPILES.fetch_add(1, Relaxed);
}

pub(super) fn note_activity() {
    prolong(LONGEST_PAUSE.get());
}

/// Prolongs the thread's burst, or ends it if the thread has paused.
fn prolong(longest_pause: Duration) {
    if let Some(burst) = BURST.get() {
        let now = Instant::now();
        let goes_on =
            now - burst.last_active < longest_pause && burst.compiles == COMPILES.load(Relaxed);
        BURST.set(goes_on.then_some(Burst { last_active: now, ..burst }));
    }
}

/// Whether a piece that begins at `position` belongs to the thread's burst.
pub(super) fn goes_on_at(position: Position) -> bool {
    prolong(LONGEST_PAUSE.get().max(PAUSE_INSIDE));
    BURST.get().is_some_and(|burst| burst.end == position)
}

/// While this lives, the thread's burst outlasts longer pauses. It holds the limit to go back to.
#[must_use = "the limit is restored when this is dropped"]
pub(crate) struct Lenience(Duration);

impl Lenience {
    fn up_to(pause: Duration) -> Self {
        note_activity();
        Self(LONGEST_PAUSE.replace(pause))
    }
}

/// Begins a block.
pub(crate) fn holding() -> Lenience {
    Lenience::up_to(PAUSE_INSIDE)
}

/// Begins to plan and queue a block's work.
pub(crate) fn planning() -> Lenience {
    Lenience::up_to(PAUSE_IN_PLANNING)
}

impl Drop for Lenience {
    fn drop(&mut self) {
        note_activity();
        LONGEST_PAUSE.set(self.0);
    }
}
