//! What each host thread has: its current device and streams, and the queues that it has used.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::queue::Queue;
use super::{Backend, Device, Priority};
use crate::Result;
use crate::base::fork::{self, Part};

#[derive(Clone, Copy, Default)]
struct Streams {
    /// The thread's own queue on a device.
    default: Option<&'static Queue>,
    /// The queue of the innermost `Stream::scope` on that device.
    scoped: Option<&'static Queue>,
}

/// Queues, each with the ticket of the last work that one thread gave it.
pub(super) type Submitted = SmallVec<[(&'static Queue, u64); 8]>;

struct Context {
    id: Cell<u64>,
    /// The thread whose held work this one is queueing, or 0.
    acts_for: Cell<u64>,
    /// The place of the held work that this thread is queueing.
    order: Cell<Option<u64>>,
    device: RefCell<Option<Device>>,
    /// By device index.
    streams: RefCell<Vec<Streams>>,
    /// The queue that the thread gave work last, and that work's ticket.
    latest: Cell<Option<(&'static Queue, u64)>>,
    /// The same for the other queues that it has used, by their index.
    earlier: RefCell<BTreeMap<usize, (&'static Queue, u64)>>,
    /// A bit for each back end for which the thread has registered a [`Farewell`].
    backends: Cell<u8>,
}

/// The threads that have submitted work and have not ended.
static LIVING: Mutex<BTreeSet<u64>> = Mutex::new(BTreeSet::new());

/// A thread-local whose destructor ends the thread's default streams on one back end.
struct Farewell(Backend);

thread_local! {
    /// It has no destructor, so the destructors of the user's thread-locals can still use it.
    static CONTEXT: ManuallyDrop<Context> = const { ManuallyDrop::new(Context {
        id: Cell::new(0),
        acts_for: Cell::new(0),
        order: Cell::new(None),
        device: RefCell::new(None),
        streams: RefCell::new(Vec::new()),
        latest: Cell::new(None),
        earlier: RefCell::new(BTreeMap::new()),
        backends: Cell::new(0),
    }) };
    // Each of these is first accessed after the thread's first call into that vendor's driver.
    // Destructors run in reverse order of first access, so ours runs while the driver's own
    // thread-locals are alive.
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

    /// Makes `queue` the latest, with a ticket of at least `ticket`.
    #[inline(never)]
    fn switch_to(&self, queue: &'static Queue, ticket: u64) {
        if self.backends.get() & bit(queue.device.backend()) == 0 {
            self.meet(queue);
        }
        let mut earlier = self.earlier.borrow_mut();
        let known = earlier.get(&queue.index).map_or(0, |&(_, ticket)| ticket);
        if let Some(last) = self.latest.replace(Some((queue, ticket.max(known)))) {
            earlier.insert(last.0.index, last);
        }
    }

    /// Registers the thread's [`Farewell`] for the queue's back end, at the thread's first work
    /// there.
    #[cold]
    fn meet(&self, queue: &'static Queue) {
        fork::note_thread();
        let backend = queue.device.backend();
        self.backends.set(self.backends.get() | bit(backend));
        LIVING.lock().insert(self.id());
        if let Some(stream) = &queue.stream {
            // If this fails, so does the work that follows.
            let _ = stream.gpu.bind();
        }
        let farewell = match backend {
            Backend::Hip => &HIP,
            Backend::Cuda => &CUDA,
            Backend::Cpu => &CPU,
        };
        if farewell.try_with(|_| {}).is_err() {
            leave_after_thread_locals();
        }
    }

    /// Gives the thread's default queues of one back end to `end`, and forgets its work there.
    fn leave(&self, backend: Backend, end: fn(&'static Queue)) {
        if Part::Runtime.is_lost() {
            return;
        }
        let ending = |queue: &Queue| queue.device.backend() == backend;
        let mut streams = self.streams.take();
        let own: Vec<_> =
            streams.iter_mut().filter_map(|s| s.default.take_if(|q| ending(q))).collect();
        if streams.iter().any(|streams| streams.default.is_some()) {
            self.streams.replace(streams);
        }
        own.into_iter().for_each(end);
        self.latest.set(self.latest.get().filter(|(queue, _)| !ending(queue)));
        // A map that is collected anew owns no memory if it is empty, so nothing leaks when the
        // thread ends.
        let rest = self.earlier.take().into_iter().filter(|(_, (queue, _))| !ending(queue));
        self.earlier.replace(rest.collect());
        self.backends.set(self.backends.get() & !bit(backend));
        if self.backends.get() == 0 {
            LIVING.lock().remove(&self.id());
        }
    }
}

fn bit(backend: Backend) -> u8 {
    1 << backend as u8
}

impl Drop for Farewell {
    fn drop(&mut self) {
        CONTEXT.with(|context| context.leave(self.0, Queue::end));
    }
}

/// Ends the work of a thread-local's destructor that runs after the thread's [`Farewell`].
///
/// The destructor of a POSIX key runs after those of thread-locals, and again if the key is set
/// again. The driver's own thread-locals are gone by then, so it calls no driver.
#[cfg(unix)]
fn leave_after_thread_locals() {
    extern "C" fn leave(_: *mut libc::c_void) {
        CONTEXT.with(|context| {
            context.leave(Backend::Cpu, Queue::end);
            context.leave(Backend::Hip, Queue::set_aside);
            context.leave(Backend::Cuda, Queue::set_aside);
        });
    }
    static KEY: std::sync::LazyLock<Option<libc::pthread_key_t>> = std::sync::LazyLock::new(|| {
        let mut key = 0;
        // SAFETY: `key` is writable, and the destructor ignores its argument.
        (unsafe { libc::pthread_key_create(&mut key, Some(leave)) } == 0).then_some(key)
    });
    if let Some(key) = *KEY {
        // SAFETY: the key is never deleted. Any value but null has its destructor run.
        unsafe { libc::pthread_setspecific(key, std::ptr::dangling()) };
    }
}

/// Windows has no callback after the destructors of thread-locals, so the queue stays taken.
#[cfg(not(unix))]
fn leave_after_thread_locals() {}

/// Whether the thread with this [`id`] has ended, or has never submitted work.
pub(super) fn has_ended(thread: u64) -> bool {
    !LIVING.lock().contains(&thread)
}

/// A number that no other thread has had.
#[inline]
pub(super) fn id() -> u64 {
    CONTEXT.with(|context| context.id())
}

/// A launch's place among those of all threads, which orders their faults.
#[inline]
pub(super) fn next_launch() -> u64 {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    CONTEXT
        .with(|context| context.order.get())
        .unwrap_or_else(|| COUNT.fetch_add(1, Ordering::Relaxed))
}

/// Runs `body`, whose launches all have the place `order`.
pub(super) fn with_order<R>(order: u64, body: impl FnOnce() -> R) -> R {
    let outer = CONTEXT.with(|context| context.order.replace(Some(order)));
    let result = body();
    CONTEXT.with(|context| context.order.set(outer));
    result
}

/// Runs `body`, whose work counts as that of the thread `author`.
pub(super) fn act_for<R>(author: u64, body: impl FnOnce() -> R) -> R {
    CONTEXT.with(|context| context.acts_for.set(author));
    let result = body();
    CONTEXT.with(|context| context.acts_for.set(0));
    result
}

/// The device of the innermost scope.
#[inline]
pub(super) fn device() -> Option<Device> {
    CONTEXT.with(|context| context.device.borrow().clone())
}

/// The queue that this thread's work on `device` goes to.
#[inline]
pub(super) fn queue(device: &Device) -> Result<&'static Queue> {
    if device.is_lost() {
        device.part().check()?;
    }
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

/// Notes that this thread gives `queue` the work numbered `ticket`. Returns the [`id`] of its author.
#[inline]
pub(super) fn note(queue: &'static Queue, ticket: u64) -> u64 {
    CONTEXT.with(|context| {
        match context.latest.get() {
            Some((latest, known)) if latest == queue => {
                context.latest.set(Some((queue, ticket.max(known))));
            }
            _ => context.switch_to(queue, ticket),
        }
        match context.acts_for.get() {
            0 => context.id(),
            author => author,
        }
    })
}

#[inline]
pub(super) fn submitted() -> Submitted {
    CONTEXT.with(|context| {
        let (mut all, latest) = (Submitted::new(), context.latest.get());
        let earlier = context.earlier.borrow();
        all.extend(
            earlier.values().copied().filter(|(queue, _)| latest.is_none_or(|l| l.0 != *queue)),
        );
        all.extend(latest);
        all
    })
}

/// Whether [`submitted`] lists `queue`.
pub(super) fn has_used(queue: &Queue) -> bool {
    CONTEXT.with(|context| {
        context.latest.get().is_some_and(|(latest, _)| latest == queue)
            || context.earlier.borrow().contains_key(&queue.index)
    })
}

/// Forgets all but the latest queue, after a wait for all of them. A thread that has once used many
/// streams then does not pay for them in each wait.
pub(super) fn forget_earlier_queues() {
    CONTEXT.with(|context| drop(context.earlier.take()));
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
