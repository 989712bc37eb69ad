//! Points in a stream: for ordering, timing and waiting.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::fault::Prefixes;
use super::queue::Queue;
use super::{Completion, Device, Stream, capture, thread, wait};
use crate::{Error, Result, driver};

/// The point that a stream had been filled to. It is reached when all work before it has ended.
///
/// ```
/// # use rocarray::prelude::*;
/// let start = Event::record()?;
/// let x = RocArray::<f32>::zeros(1 << 20)?;
/// let time = Event::record()?.elapsed_since(&start)?;
/// println!("the device took {time:?}");
/// # Ok::<(), rocarray::Error>(())
/// ```
#[derive(Clone)]
pub struct Event {
    queue: &'static Queue,
    lease: u64,
    ticket: u64,
    /// The stream's work before the event, and the work before the events that it waited for.
    pub(super) covered: Prefixes,
    point: Point,
}

#[derive(Clone)]
enum Point {
    Gpu(Arc<driver::Event>),
    Cpu(Instant),
}

impl Event {
    /// Marks the end of the work so far on the calling thread's current stream.
    pub fn record() -> Result<Self> {
        Self::on(thread::queue(&Device::current()?)?)
    }

    fn on(queue: &'static Queue) -> Result<Self> {
        capture::need_results("record an event")?;
        queue.catch_up();
        let (ticket, point) = match &queue.stream {
            None => (queue.submitted(), Point::Cpu(Instant::now())),
            Some(stream) => {
                let event = driver::Event::new(stream.gpu, true).map_err(|e| queue.explain(e))?;
                let submitted = queue.submit(&[], &[], |state, entry| {
                    state.last_event = entry.ticket;
                    stream.record(&event)
                });
                (submitted?.ticket, Point::Gpu(Arc::new(event)))
            }
        };
        let mut covered = queue.upstream.lock().awaited.clone();
        covered.add(queue, ticket);
        Ok(Self { queue, lease: queue.lease.load(Relaxed), ticket, covered, point })
    }

    /// The device of the event's stream.
    pub fn device(&self) -> &Device {
        &self.queue.device
    }

    /// Whether the work before the event has ended. This neither waits nor reports faults.
    pub fn is_reached(&self) -> Result<bool> {
        if let Point::Gpu(event) = &self.point
            && !event.is_reached().map_err(|error| self.queue.explain(error))?
        {
            return Ok(false);
        }
        self.queue.mark_completed(self.ticket);
        Ok(true)
    }

    fn reach(&self) -> Result<()> {
        if let Point::Gpu(event) = &self.point {
            event.synchronize().map_err(|error| self.queue.explain(error))?;
        }
        self.queue.mark_completed(self.ticket);
        Ok(())
    }

    /// Waits for the work before the event.
    ///
    /// ```
    /// let event = rocarray::Event::record()?;
    /// event.synchronize()?;
    /// assert!(event.is_reached()?);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Faults`] with the calling thread's launches that failed before it.
    pub fn synchronize(&self) -> Result<()> {
        self.wait(true)
    }

    fn wait(&self, acknowledge: bool) -> Result<()> {
        capture::need_results("wait")?;
        self.reach()?;
        wait::passed(self.queue, self.ticket, acknowledge)
    }

    /// Waits for both events, and gives the device's time between them; zero if `start` is the later.
    ///
    /// # Errors
    /// If the events are of two devices, or as [`synchronize`](Self::synchronize).
    pub fn elapsed_since(&self, start: &Self) -> Result<Duration> {
        if self.device() != start.device() {
            let (first, second) = (start.device(), self.device());
            return Err(Error::invalid(format!(
                "{first} and {second} share no clock to time events by"
            )));
        }
        start.reach()?;
        self.wait(false)?;
        Ok(match (&start.point, &self.point) {
            (Point::Gpu(start), Point::Gpu(end)) => {
                let seconds = f64::from(end.milliseconds_since(start)?) / 1e3;
                Duration::try_from_secs_f64(seconds).unwrap_or_default()
            }
            (Point::Cpu(start), Point::Cpu(end)) => end.saturating_duration_since(*start),
            _ => unreachable!("one device has one kind of event"),
        })
    }
}

impl Stream {
    /// Marks the end of the stream's work so far.
    pub fn record(&self) -> Result<Event> {
        Event::on(self.queue)
    }

    /// Holds the stream's later work back until `event` is reached. The host waits only if the event
    /// is of another vendor's GPU. Arrays need no such call: they are ordered automatically.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let (first, second) = (Stream::new()?, Stream::new()?);
    /// second.wait(&first.record()?)?;
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    pub fn wait(&self, event: &Event) -> Result<()> {
        capture::need_results("wait for an event")?;
        self.queue.catch_up();
        let submitted = self.queue.submit(&[], &[], |state, _| {
            self.queue.add_awaited(&event.covered);
            if self.queue == event.queue {
                return Ok(());
            }
            self.queue.add_source(event.queue, event.lease, event.ticket, false);
            match (&self.queue.stream, &event.point) {
                (Some(own), Point::Gpu(point))
                    if self.device().backend() == event.device().backend() =>
                {
                    own.wait_for(point).map(|()| state.behind.note(event.queue, event.ticket))
                }
                _ => event.reach(),
            }
        });
        submitted.map(drop)
    }

    /// A future that is ready when the stream's work so far has ended. [`Completion`] has an example.
    pub fn completion(&self) -> Completion {
        Completion::new(self.record())
    }
}

impl IntoFuture for Event {
    type Output = Result<()>;
    type IntoFuture = Completion;

    fn into_future(self) -> Completion {
        Completion::new(Ok(self))
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Event({} in stream {} on {})", self.ticket, self.queue.index, self.device())
    }
}
