//! What each host thread has: its current device and streams, and the queues that it has used.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicU64, Ordering};

use smallvec::SmallVec;

use super::fault::ledger;
use super::queue::Queue;
use super::{Backend, Device, Priority};
use crate::Result;

#[derive(Clone, Copy, Default)]
struct Streams {
    /// The thread's own queue on a device.
    default: Option<&'static Queue>,
    /// That of the innermost `Stream::scope` on it.
    scoped: Option<&'static Queue>,
}

/// Queues, each with the ticket of the last work that one thread gave it.
pub(super) type Submitted = SmallVec<[(&'static Queue, u64); 8]>;

struct Context {
    id: Cell<u64>,
    launches: Cell<u64>,
    device: RefCell<Option<Device>>,
    /// By device index.
    streams: RefCell<Vec<Streams>>,
    submitted: RefCell<Vec<(&'static Queue, u64)>>,
}

/// Ends the thread's use of one back end.
struct Farewell(Backend);

thread_local! {
    /// It has no destructor, so the destructors of the user's thread-locals can still use it.
    static CONTEXT: ManuallyDrop<Context> = const { ManuallyDrop::new(Context {
        id: Cell::new(0),
        launches: Cell::new(0),
        device: RefCell::new(None),
        streams: RefCell::new(Vec::new()),
        submitted: RefCell::new(Vec::new()),
    }) };
    // Each is first touched after the thread's first call into that vendor's driver. Destructors
    // run in reverse, so it runs while the driver's own thread-locals are alive.
    static HIP: Farewell = const { Farewell(Backend::Hip) };
    static CUDA: Farewell = const { Farewell(Backend::Cuda) };
    static CPU: Farewell = const { Farewell(Backend::Cpu) };
}

impl Context {
    fn streams<R>(&self, device: &Device, change: impl FnOnce(&mut Streams) -> R) -> R {
        let mut all = self.streams.borrow_mut();
        if all.len() <= device.index() {
            all.resize(device.index() + 1, Streams::default());
        }
        change(&mut all[device.index()])
    }

    #[inline]
    fn id(&self) -> u64 {
        static COUNT: AtomicU64 = AtomicU64::new(1);
        if self.id.get() == 0 {
            self.id.set(COUNT.fetch_add(1, Ordering::Relaxed));
        }
        self.id.get()
    }

    #[cold]
    fn meet(&self, queue: &'static Queue) {
        self.submitted.borrow_mut().push((queue, 0));
        ledger::thread_started(self.id());
        if let Some(stream) = &queue.stream {
            // If this fails, so does the work that follows.
            let _ = stream.gpu.bind();
        }
        let farewell = match queue.device.backend() {
            Backend::Hip => &HIP,
            Backend::Cuda => &CUDA,
            Backend::Cpu => &CPU,
        };
        // It is gone only while the thread is ending, and the queue then stays with the thread.
        let _ = farewell.try_with(|_| {});
    }
}

impl Drop for Farewell {
    fn drop(&mut self) {
        CONTEXT.with(|context| {
            let ending = |queue: &&'static Queue| queue.device.backend() == self.0;
            let mut streams = context.streams.take();
            let own: Vec<_> =
                streams.iter_mut().filter_map(|s| s.default.take_if(|q| ending(q))).collect();
            if streams.iter().any(|streams| streams.default.is_some()) {
                context.streams.replace(streams);
            }
            own.into_iter().for_each(Queue::end);
            let rest: Vec<_> =
                context.submitted.take().into_iter().filter(|(q, _)| !ending(q)).collect();
            if rest.is_empty() {
                ledger::thread_ended(context.id());
            }
            context.submitted.replace(rest);
        });
    }
}

/// A number that no other thread has had.
#[inline]
pub(super) fn id() -> u64 {
    CONTEXT.with(|context| context.id())
}

/// Counts a launch of this thread.
#[inline]
pub(super) fn next_launch() -> u64 {
    CONTEXT.with(|context| context.launches.replace(context.launches.get() + 1))
}

/// The device of the innermost scope.
#[inline]
pub(super) fn device() -> Option<Device> {
    CONTEXT.with(|context| context.device.borrow().clone())
}

/// The queue that this thread's work on `device` goes to.
#[inline]
pub(super) fn queue(device: &Device) -> Result<&'static Queue> {
    let known = CONTEXT.with(|context| {
        context.streams.borrow().get(device.index()).and_then(|s| s.scoped.or(s.default))
    });
    known.map_or_else(|| first_queue(device), Ok)
}

#[cold]
fn first_queue(device: &Device) -> Result<&'static Queue> {
    let queue = Queue::lease(device, Priority::Normal)?;
    CONTEXT.with(|context| context.streams(device, |streams| streams.default = Some(queue)));
    note(queue, 0);
    Ok(queue)
}

/// Notes that this thread gives `queue` the work numbered `ticket`. Returns the thread's [`id`].
#[inline]
pub(super) fn note(queue: &'static Queue, ticket: u64) -> u64 {
    CONTEXT.with(|context| {
        loop {
            if let Some(entry) =
                context.submitted.borrow_mut().iter_mut().find(|(q, _)| *q == queue)
            {
                entry.1 = entry.1.max(ticket);
                return context.id();
            }
            context.meet(queue);
        }
    })
}

#[inline]
pub(super) fn submitted() -> Submitted {
    CONTEXT.with(|context| Submitted::from_slice(&context.submitted.borrow()))
}

/// Sets the thread's current device, and perhaps its stream there, until it is dropped.
pub(super) struct Scope {
    device: Option<Device>,
    stream: Option<(Device, Option<&'static Queue>)>,
}

impl Scope {
    pub fn enter(device: &Device, queue: Option<&'static Queue>) -> Self {
        CONTEXT.with(|context| Self {
            device: context.device.replace(Some(device.clone())),
            stream: queue.map(|queue| {
                (device.clone(), context.streams(device, |streams| streams.scoped.replace(queue)))
            }),
        })
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        CONTEXT.with(|context| {
            context.device.replace(self.device.take());
            if let Some((device, outer)) = &self.stream {
                context.streams(device, |streams| streams.scoped = *outer);
            }
        });
    }
}
