//! Measures device time, by events between the pieces of a queue's work.
//!
//! The events cut a stream's time into intervals, each of which is charged to some lines or to none.
//! So no moment counts twice, even where pieces nest or come from several threads.
//!
//! Nothing here waits before the exit: events are read once they have been reached, and then reused.

use std::cell::Cell;
use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::burst::{self, Position};
use super::scope::{self, Shares};
use super::{is_on, table};
use crate::runtime::queue::{PATIENCE, Queue};
use crate::{Result, driver};

/// The events that have been reached are read whenever this many more have been recorded.
const BATCH: u64 = 64;
/// The most events of a queue. The drivers hold fewer commands than this before they block the host.
const MOST_EVENTS: usize = 1 << 14;
/// A library that takes longer than this to queue one routine is loading its kernels.
const SLOW_TO_QUEUE: Duration = Duration::from_millis(1);

/// The end of an interval, and the lines that the interval is charged to.
struct Cut {
    event: driver::Event,
    shares: Option<Shares>,
    /// The part of the interval that has been charged as compile time.
    loading: Duration,
}

/// A queue's intervals.
#[derive(Default)]
pub(in crate::runtime) struct Timeline {
    /// Oldest first. The first one's interval has been charged.
    cuts: VecDeque<Cut>,
    spares: Vec<driver::Event>,
    /// The last cut on the CPU, where an interval is charged as it ends.
    last_on_cpu: Option<Instant>,
    /// For the next cut.
    loading: Duration,
    /// How many cuts have been made.
    count: u64,
    /// The pieces that have begun and not ended, innermost last, each with a number of its own.
    open: Vec<(u64, Shares)>,
    pieces: u64,
    /// Whether the driver has refused a cut, whose time is then missing.
    has_failed: bool,
}

thread_local! {
    /// The queue of the thread's innermost open piece.
    static TIMED: Cell<Option<&'static Queue>> = const { Cell::new(None) };
}

impl Timeline {
    fn position(&self, queue: &Queue) -> Position {
        (queue.index, self.count, queue.stream.as_ref().map_or(0, driver::Stream::waits))
    }

    /// Ends an interval, which belongs to the innermost open piece if there is one.
    fn cut(&mut self, queue: &Queue) {
        self.cut_for(queue, self.open.last().map(|piece| piece.1.clone()));
    }

    fn cut_for(&mut self, queue: &Queue, shares: Option<Shares>) {
        self.count += 1;
        if let Some(stream) = &queue.stream {
            if self.record(stream, shares).is_err() {
                self.has_failed = true;
                self.cuts.clear();
            }
        } else if let (Some(start), Some(shares)) =
            (self.last_on_cpu.replace(Instant::now()), shares)
        {
            charge(&shares, start.elapsed());
        }
    }

    fn record(&mut self, stream: &driver::Stream, shares: Option<Shares>) -> Result<()> {
        if self.count.is_multiple_of(BATCH) {
            self.read_reached()?;
        }
        let is_full = self.cuts.len() == MOST_EVENTS;
        let loading = std::mem::take(&mut self.loading);
        let Some(last) = self.cuts.back_mut().filter(|last| last.shares == shares || is_full)
        else {
            let event =
                self.spares.pop().map_or_else(|| driver::Event::new(stream.gpu, true), Ok)?;
            return stream
                .record(&event)
                .map(|()| self.cuts.push_back(Cut { event, shares, loading }));
        };
        // Recording the last event again makes its interval longer.
        if last.shares != shares {
            for (line, part) in shares.iter().flat_map(Shares::parts) {
                last.shares.get_or_insert_default().add(line, part);
            }
        }
        last.loading += loading;
        stream.record(&last.event)
    }

    /// Charges the intervals that have ended.
    fn read_reached(&mut self) -> Result<()> {
        while self.cuts.len() > 1 && self.cuts[1].event.is_reached()? {
            if let Some(shares) = self.cuts[1].shares.take() {
                let milliseconds = self.cuts[1].event.milliseconds_since(&self.cuts[0].event)?;
                let time = Duration::try_from_secs_f32(milliseconds / 1e3).unwrap_or_default();
                charge(&shares, time.saturating_sub(self.cuts[1].loading));
            }
            self.spares.extend(self.cuts.pop_front().map(|cut| cut.event));
        }
        Ok(())
    }
}

fn charge(shares: &Shares, time: Duration) {
    table::charge(shares, |row, part| row.device_seconds += part * time.as_secs_f64());
}

/// A piece of work that is being queued, or is running on the CPU.
#[must_use = "the piece ends when this is dropped"]
pub(crate) struct Timed(Option<Piece>);

struct Piece {
    queue: &'static Queue,
    number: u64,
    outer: Option<&'static Queue>,
}

/// Charges what `queue` is given while the result lives to the current call. The queue must already
/// have been told to wait for whatever that work follows.
#[inline]
pub(in crate::runtime) fn time(queue: &'static Queue) -> Timed {
    Timed(is_on().then(|| Piece::begin(queue)))
}

/// As [`time`], for work that the host does in the device's place.
#[cfg(feature = "linalg")]
pub(crate) fn time_on_host(device: &crate::Device) -> Result<Timed> {
    crate::runtime::thread::queue(device).map(time)
}

impl Piece {
    #[cold]
    fn begin(queue: &'static Queue) -> Self {
        let timeline = &mut *queue.timeline.lock();
        if !burst::goes_on_at(timeline.position(queue)) || !timeline.open.is_empty() {
            timeline.cut(queue);
        }
        timeline.pieces += 1;
        timeline.open.push((timeline.pieces, scope::shares()));
        Self { queue, number: timeline.pieces, outer: TIMED.replace(Some(queue)) }
    }

    #[cold]
    fn end(&self) {
        // A foreign call may have forked.
        if is_on() {
            let timeline = &mut *self.queue.timeline.lock();
            timeline.cut(self.queue);
            timeline.open.retain(|piece| piece.0 != self.number);
            TIMED.set(self.outer);
            burst::note_piece(timeline.position(self.queue));
        }
    }
}

impl Drop for Timed {
    #[inline]
    fn drop(&mut self) {
        if let Some(piece) = &self.0 {
            piece.end();
        }
    }
}

/// While this lives, the thread is in a library's routine that queues its work and never waits for it.
/// The first use of each of a library's kernels loads it. If the device stands idle meanwhile, that is
/// compile time.
#[must_use = "the routine ends when this is dropped"]
pub(crate) struct Queueing(Option<(&'static Queue, Instant)>);

pub(crate) fn queueing() -> Queueing {
    Queueing(TIMED.get().map(|queue| (queue, Instant::now())))
}

impl Drop for Queueing {
    fn drop(&mut self) {
        let Some((queue, start)) = self.0 else { return };
        let (time, timeline) = (start.elapsed(), &mut *queue.timeline.lock());
        // The driver also holds up a host that is far ahead of the device.
        let was_idle = |cut: &Cut| cut.event.is_reached().unwrap_or(false);
        if time > SLOW_TO_QUEUE && timeline.cuts.back().is_some_and(was_idle) {
            timeline.loading += time;
            super::charge_compile(time);
        }
    }
}

/// Stops charging the thread's open piece, if it has one, until [`resume`].
pub(super) fn interrupt() {
    TIMED.get().inspect(|queue| queue.timeline.lock().cut(queue));
}

pub(super) fn resume() {
    TIMED.get().inspect(|queue| queue.timeline.lock().cut_for(queue, None));
}

/// Waits a while for the queue's work, and charges it. Returns whether all of its time is now known.
pub(super) fn finish(queue: &Queue) -> bool {
    let lock = || queue.timeline.try_lock_for(PATIENCE);
    if lock().is_some_and(|timeline| timeline.cuts.len() <= 1 && !timeline.has_failed) {
        return true;
    }
    if queue.device.is_lost() {
        return false;
    }
    let has_ended = queue.finish_patiently();
    lock().is_some_and(|mut timeline| {
        // The last event can lie just behind work that was already known to have ended.
        let last = timeline.cuts.back().filter(|_| has_ended && timeline.open.is_empty());
        let start = Instant::now();
        while last.is_some_and(|cut| matches!(cut.event.is_reached(), Ok(false)))
            && start.elapsed() < PATIENCE
        {
            std::thread::yield_now();
        }
        timeline.read_reached().is_ok() && timeline.cuts.len() <= 1 && !timeline.has_failed
    })
}
