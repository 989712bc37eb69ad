//! Tells a thread that feeds its stream without a break from one that leaves it idle.
//!
//! In a *burst* of work, each piece's end is the next one's start. That halves the events, and it
//! counts the time for which the device awaits each launch, as a pair of events around the burst would.

use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// A thread that neither begins a call nor queues work for this long has ended its burst.
const PAUSE: Duration = Duration::from_micros(50);
/// The same while it plans and queues a block, which can have a thousand statements.
const PAUSE_IN_BLOCK: Duration = Duration::from_millis(20);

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

/// Ends the thread's burst if it has paused, and otherwise prolongs it.
pub(super) fn note_activity() {
    if let Some(burst) = BURST.get() {
        let now = Instant::now();
        let goes_on = now - burst.last_active < LONGEST_PAUSE.get()
            && burst.compiles == COMPILES.load(Relaxed);
        BURST.set(goes_on.then_some(Burst { last_active: now, ..burst }));
    }
}

/// Whether a piece that begins at `position` belongs to the thread's burst.
pub(super) fn goes_on_at(position: Position) -> bool {
    note_activity();
    BURST.get().is_some_and(|burst| burst.end == position)
}

/// While this lives, the thread plans and queues a block. It holds the longest pause to go back to.
#[must_use = "the planning ends when this is dropped"]
pub(crate) struct Planning(Duration);

pub(crate) fn planning() -> Planning {
    note_activity();
    Planning(LONGEST_PAUSE.replace(PAUSE_IN_BLOCK))
}

impl Drop for Planning {
    fn drop(&mut self) {
        note_activity();
        LONGEST_PAUSE.set(self.0);
    }
}
