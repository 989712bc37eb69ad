//! Streams. Each is a thread that works through a queue, so nothing is done when its call returns.

use std::ffi::{c_int, c_uint};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Condvar, Mutex, OnceLock};
use std::thread;
use std::time::Instant;

use hip_sys::hip::{Hip, hipStream_t, hipStreamNonBlocking};

use crate::handles::Handles;
use crate::settings::settings;
use crate::status::*;
use crate::{device, fatal, lock};

static STREAMS: Handles<Stream> = Handles::new("stream");
/// The end of the work of each stream that has any, destroyed streams included, with its device.
static BUSY: Mutex<Vec<(usize, Tail)>> = Mutex::new(Vec::new());

type Work = (Box<dyn FnOnce() + Send>, Arc<Marker>);
type Tail = Arc<Mutex<Option<Arc<Marker>>>>;

/// A point in a stream.
#[derive(Default)]
pub struct Marker {
    reached: OnceLock<Instant>,
    sleepers: (Mutex<()>, Condvar),
}

impl Marker {
    pub fn reached(&self) -> Result<Instant> {
        self.reached.get().copied().ok_or(hipErrorNotReady)
    }

    pub fn wait(&self) {
        let (mutex, changed) = &self.sleepers;
        drop(changed.wait_while(lock(mutex), |()| self.reached.get().is_none()));
    }

    fn reach(&self) {
        let _held = lock(&self.sleepers.0);
        self.reached.get_or_init(Instant::now);
        self.sleepers.1.notify_all();
    }
}

pub struct Stream {
    pub device: usize,
    queue: Sender<Work>,
    tail: Tail,
}

impl Stream {
    fn new() -> Self {
        let (queue, waiting) = channel::<Work>();
        let tail = Tail::default();
        lock(&BUSY).push((device::current(), tail.clone()));
        let own = tail.clone();
        thread::spawn(move || {
            for (work, marker) in waiting {
                thread::sleep(settings().delay);
                work();
                marker.reach();
            }
            lock(&BUSY).retain(|(_, tail)| !Arc::ptr_eq(tail, &own));
        });
        Self { device: device::current(), queue, tail }
    }

    pub fn get(handle: hipStream_t) -> Result<Arc<Self>> {
        if handle.is_null() {
            fatal("the null stream is not modelled, since it would serialise rocarray's streams");
        }
        STREAMS.get(handle)
    }

    /// Queues work, and gives the point after it.
    pub fn submit(&self, work: impl FnOnce() + Send + 'static) -> Arc<Marker> {
        let marker = Arc::new(Marker::default());
        let mut tail = lock(&self.tail);
        self.queue.send((Box::new(work), marker.clone())).expect("a stream's thread outlives it");
        tail.insert(marker).clone()
    }

    fn tail(&self) -> Option<Arc<Marker>> {
        lock(&self.tail).clone()
    }
}

/// Waits for all work submitted so far to one device, or to all.
pub fn drain(device: Option<usize>) {
    let busy = lock(&BUSY).clone();
    let streams = busy.iter().filter(|(owner, _)| device.is_none_or(|device| device == *owner));
    let tails: Vec<_> = streams.filter_map(|(_, tail)| lock(tail).clone()).collect();
    tails.iter().for_each(|marker| marker.wait());
}

export! { Hip;
    fn hipDeviceGetStreamPriorityRange(least: *mut c_int, greatest: *mut c_int) {
        give(least, 1).and(give(greatest, -1))
    }

    fn hipDeviceSynchronize() {
        drain(Some(device::current()));
        Ok(())
    }

    fn hipStreamCreateWithPriority(stream: *mut hipStream_t, flags: c_uint, _priority: c_int) {
        require(flags & !hipStreamNonBlocking == 0, hipErrorInvalidValue)?;
        give(stream, STREAMS.insert(Stream::new()))
    }

    fn hipStreamDestroy(stream: hipStream_t) {
        STREAMS.remove(stream).map(drop)
    }

    fn hipStreamQuery(stream: hipStream_t) {
        Stream::get(stream)?.tail().map_or(Ok(()), |marker| marker.reached().map(drop))
    }

    fn hipStreamSynchronize(stream: hipStream_t) {
        Stream::get(stream)?.tail().inspect(|marker| marker.wait());
        Ok(())
    }
}
