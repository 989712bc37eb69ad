//! A future for the end of some work.
//!
//! One thread polls the events that tasks wait for, and ends when there are none. A driver's
//! callback would wake them sooner, but it holds up its stream and never runs after a fatal error.

use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::queue::pause;
use super::{Event, exit, wait};
use crate::{Error, Result};

/// A future that is ready when some work has ended. It runs on any executor.
///
/// Its error has every unreported fault of that work, and of the launches that the work's arrays
/// stem from, whichever thread launched them. Dropping it cancels nothing, and leaves the faults for
/// the next wait.
///
/// ```
/// # use rocarray::prelude::*;
/// async fn clear(stream: &Stream) -> rocarray::Result<RocArray<f32>> {
///     let x = stream.scope(|| RocArray::zeros(1000))?;
///     stream.completion().await?;
///     Ok(x)
/// }
/// # let stream = Stream::new()?;
/// # let mut context = std::task::Context::from_waker(std::task::Waker::noop());
/// # let mut task = std::pin::pin!(clear(&stream));
/// # while task.as_mut().poll(&mut context).is_pending() {}
/// # Ok::<(), rocarray::Error>(())
/// ```
#[must_use = "a future does nothing until it is awaited"]
pub struct Completion {
    watch: Result<Arc<Watch>>,
}

struct Watch {
    event: Event,
    /// Set while the watcher has this on its list.
    waker: Mutex<Option<Waker>>,
}

/// New work for the watcher's thread; `None` while there is no such thread.
static ARRIVALS: Mutex<Option<Vec<Weak<Watch>>>> = Mutex::new(None);

impl Completion {
    pub(super) fn new(event: Result<Event>) -> Self {
        let watch = event.map(|event| Arc::new(Watch { event, waker: Mutex::new(None) }));
        Self { watch }
    }
}

impl Future for Completion {
    type Output = Result<()>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        let watch = self.watch.as_ref().map_err(Error::clone)?;
        if watch.event.is_reached()? {
            return Poll::Ready(wait::awaited(&watch.event.covered));
        }
        let listed = watch.waker.lock().replace(context.waker().clone()).is_some();
        if !listed {
            enlist(Arc::downgrade(watch))?;
        }
        Poll::Pending
    }
}

fn enlist(watch: Weak<Watch>) -> Result<()> {
    let mut arrivals = ARRIVALS.lock();
    if arrivals.is_none() {
        let started =
            std::thread::Builder::new().name("rocarray-events".into()).spawn(watch_events);
        started.map_err(|error| {
            Error::invalid(format!("cannot start a thread to await a stream: {error}"))
        })?;
    }
    arrivals.get_or_insert_default().push(watch);
    Ok(())
}

fn watch_events() {
    /// How long the watcher's thread waits for another future before it ends.
    const LINGER: Duration = Duration::from_millis(20);
    let (mut watched, mut busy) = (Vec::new(), Instant::now());
    loop {
        let mut arrivals = ARRIVALS.lock();
        let new = arrivals.replace(Vec::new()).unwrap_or_default();
        if !new.is_empty() {
            busy = Instant::now();
        } else if watched.is_empty() && busy.elapsed() > LINGER {
            *arrivals = None;
            return;
        }
        drop(arrivals);
        let Some(running) = exit::postpone() else { return };
        watched.extend(new);
        watched.retain(|watch: &Weak<Watch>| {
            let Some(watch) = watch.upgrade() else { return false };
            if matches!(watch.event.is_reached(), Ok(false)) {
                return true;
            }
            let waker = watch.waker.lock().take();
            // One executor's panic must not leave every other task waiting.
            let _ = std::panic::catch_unwind(|| waker.map(Waker::wake));
            false
        });
        drop(running);
        pause(busy.elapsed(), Duration::MAX);
    }
}

impl fmt::Debug for Completion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Completion").field(&self.watch.as_ref().map(|watch| &watch.event)).finish()
    }
}
