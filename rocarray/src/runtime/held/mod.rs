//! Work that a thread holds back inside [`fuse`](crate::fuse): the unsubmitted *tail* of a queue.
//!
//! Each buffer counts the tails that use it. Whoever is about to use a buffer first queues the tails
//! that clash with that use, on any thread, and in their author's name. Waits and events queue the
//! tails before them.
//!
//! A tail is locked before every other lock of the runtime. A thread that is queueing one looks at no
//! other: work is held only once the tails that clash with it have been queued.

mod late;
mod lineage;
mod slots;

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::panic::Location;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use smallvec::SmallVec;

use super::kernel::BLOCKING;
use super::operation::{self, Operation};
use super::queue::Queue;
use super::ranges::Ranges;
use super::{Buffer, Device, Work, capture, profile, thread};
use crate::{Error, Result};
pub(super) use late::Late;
pub(crate) use lineage::{Lineage, Sources};
pub(super) use slots::Holds;
pub(crate) use slots::{Slots, Use};

/// A tail is queued once it has made the program take this much more memory.
const MOST_EXTRA_BYTES: usize = 64 << 20;

/// Queues some held work, given its buffers in the order in which they were held.
pub(crate) type Call = Box<dyn Fn(&[&Buffer]) -> Result<()> + Send>;

/// The launch of a kernel, with the addresses of its buffers among its arguments.
pub(crate) struct Launch {
    pub call: Call,
    /// How many of its buffers it writes, which come first, and how many it has.
    pub targets: usize,
    pub buffers: usize,
    pub can_fail: bool,
    pub location: &'static Location<'static>,
}

/// The work in a tail.
pub(crate) trait Backlog: Send {
    /// Queues work, and leaves in `slots` only what the rest uses. After an error it goes on, and
    /// [loses](Buffer::lose) the buffers that stay unwritten.
    fn queue(&mut self, device: &Device, slots: &mut Slots, extent: Extent) -> Result<()>;

    /// As the `record` of [`Holder::hold`], for a launch.
    fn add_launch(&mut self, launch: Launch, slot: &mut dyn FnMut(usize) -> u32) -> bool;

    /// Follows the last work of a block, which has all been queued.
    fn end_block(&mut self);

    /// Whether any of it can fail or print. Such work keeps its order with all other work that can.
    fn can_fail(&self) -> bool;
}

/// How much of a tail is queued.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extent {
    All,
    /// The recording goes on, so its last work may stay to be joined with what follows.
    Part,
    /// The same, but all work on dropped arrays must be queued, which frees their memory.
    ForMemory,
    /// The host is about to read the buffer of this [id](Buffer::id). Work that nothing needs yet may stay.
    ForRead(u64),
}

struct Tail<W: ?Sized> {
    author: u64,
    /// `None` until it holds work.
    queue: Option<&'static Queue>,
    /// Whether its work goes to its author's capture, so that no other thread may queue it.
    is_recorded: bool,
    /// The last ticket of the work that another thread has queued, until the author knows of it.
    unnoted: Option<u64>,
    /// The first error that the author has not been given.
    error: Option<Error>,
    slots: Slots,
    work: W,
}

type AnyTail = Arc<Mutex<Tail<dyn Backlog>>>;

/// The tails of the open blocks that have held work.
static TAILS: Mutex<Vec<AnyTail>> = Mutex::new(Vec::new());

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Off,
    Holding,
    Queueing,
}

struct Own {
    mode: Cell<Mode>,
    /// Since the tail was last queued: the memory that only it keeps alive, and what the thread has taken
    /// from the pool.
    orphaned_bytes: Cell<usize>,
    allocated_bytes: Cell<usize>,
    /// The thread's entry in [`TAILS`].
    tail: RefCell<Option<AnyTail>>,
}

thread_local! {
    /// This owns nothing outside a block, so it needs no destructor.
    static OWN: ManuallyDrop<Own> = const {
        ManuallyDrop::new(Own {
            mode: Cell::new(Mode::Off),
            orphaned_bytes: Cell::new(0),
            allocated_bytes: Cell::new(0),
            tail: RefCell::new(None),
        })
    };
}

#[inline]
fn mode() -> Mode {
    OWN.with(|own| own.mode.get())
}

fn own_tail() -> Option<AnyTail> {
    OWN.with(|own| own.tail.borrow().clone()).filter(|_| mode() == Mode::Holding)
}

/// Restores the thread's mode when it is dropped.
struct Switch(Mode);

impl Switch {
    fn to(mode: Mode) -> Self {
        Self(OWN.with(|own| own.mode.replace(mode)))
    }
}

impl Drop for Switch {
    fn drop(&mut self) {
        OWN.with(|own| own.mode.set(self.0));
    }
}

/// Whether the calling thread holds its work on `device` back.
#[inline]
pub(crate) fn is_holding(device: &Device) -> bool {
    mode() == Mode::Holding
        && !device.is_cpu()
        && !capture::is_suspended()
        && !operation::has_read_marks()
}

/// One thread's tail. It keeps its memory from block to block.
pub(crate) struct Holder<W>(Arc<Mutex<Tail<W>>>);

impl<W: Backlog + 'static> Holder<W> {
    pub fn new(work: W) -> Self {
        let (author, slots) = (thread::id(), Slots::default());
        let tail = Tail {
            author,
            queue: None,
            is_recorded: false,
            unnoted: None,
            error: None,
            slots,
            work,
        };
        Self(Arc::new(Mutex::new(tail)))
    }

    /// Adds work that writes `buffers[0]` and reads the rest. `record` gets their slots, and says
    /// whether the tail is now long enough to queue. This gives false if the work cannot be held.
    #[inline]
    pub fn hold(
        &self,
        device: &Device,
        buffers: &[&Buffer],
        record: impl FnOnce(&mut W, &mut dyn FnMut(usize) -> u32) -> bool,
    ) -> Result<bool> {
        let (queue, is_recorded) = (thread::queue(device)?, capture::is_active());
        if buffers.iter().any(|buffer| buffer.is_lost()) {
            return Ok(false);
        }
        if is_recorded {
            buffers.iter().try_for_each(|buffer| capture::note_use(buffer))?;
        }
        let mut tail = self.0.lock();
        if tail.queue != Some(queue) {
            MutexGuard::unlocked(&mut tail, || self.turn_to_another_queue());
            tail.queue = Some(queue);
        }
        if tail.slots.meet_other_tails(buffers, 1) {
            let own: AnyTail = self.0.clone();
            MutexGuard::unlocked(&mut tail, || {
                let others = all_tails().into_iter().filter(|other| !Arc::ptr_eq(other, &own));
                others.for_each(|other| queue_if_clashing(&other, &buffers[1..], &buffers[..1]));
            });
        }
        tail.is_recorded = is_recorded;
        let Tail { slots, work, .. } = &mut *tail;
        let is_long =
            record(work, &mut |number| slots.add(buffers[number], number == 0, is_recorded));
        let tail: &mut Tail<dyn Backlog> = &mut *tail;
        tail.note_work(is_long);
        Ok(true)
    }

    #[cold]
    fn turn_to_another_queue(&self) {
        match own_tail() {
            Some(tail) => tail.lock().queue(Extent::All),
            None => {
                TAILS.lock().push(self.0.clone());
                OWN.with(|own| own.tail.replace(Some(self.0.clone())));
            }
        }
    }
}

/// Holds a launch back if it must follow the thread's tail, and only then asks for its `call`. Queueing the
/// tail now would store the temporaries that are still in scope.
#[inline]
pub(super) fn hold_launch(
    work: &Work<'_>,
    queue: &'static Queue,
    can_fail: bool,
    call: impl FnOnce() -> Call,
) -> bool {
    let Some(tail) = (mode() == Mode::Holding).then(own_tail).flatten() else { return false };
    let mut tail = tail.lock();
    if !((can_fail && tail.work.can_fail()) || tail.slots.clash_with(work.reads, work.writes)) {
        return false;
    }
    let (buffers, targets) = (
        SmallVec::<[_; 8]>::from_iter(work.writes.iter().chain(work.reads).copied()),
        work.writes.len(),
    );
    let is_plain =
        is_holding(&queue.device) && !capture::is_active() && work.refill.is_none() && targets > 0;
    // A replay must not come between the launches of one operation.
    let is_free = !buffers.iter().any(|own| own.is_lost() || own.is_in_a_graph());
    if !is_plain
        || !is_free
        || tail.queue != Some(queue)
        || tail.slots.meet_other_tails(&buffers, targets)
    {
        tail.queue(Extent::All);
        return false;
    }
    let launch =
        Launch { call: call(), targets, buffers: buffers.len(), can_fail, location: work.location };
    let Tail { slots, work, .. } = &mut *tail;
    let is_long =
        work.add_launch(launch, &mut |number| slots.add(buffers[number], number < targets, false));
    tail.note_work(is_long);
    true
}

impl Tail<dyn Backlog> {
    /// Follows each addition to the author's tail.
    #[inline]
    fn note_work(&mut self, is_long: bool) {
        let is_heavy = OWN
            .with(|own| own.orphaned_bytes.get().min(own.allocated_bytes.get()) > MOST_EXTRA_BYTES);
        if is_long || is_heavy {
            self.queue(if is_long { Extent::Part } else { Extent::ForMemory });
        }
    }

    fn queue(&mut self, extent: Extent) {
        let Some(queue) = self.queue else { return };
        let is_own = self.author == thread::id();
        if !self.slots.is_empty() && (is_own || !self.is_recorded) {
            let _mode = Switch::to(Mode::Queueing);
            let _stream = thread::Scope::enter(&queue.device, Some(queue));
            let (slots, work) = (&mut self.slots, &mut self.work);
            let mut run = || Operation::apart(|| work.queue(&queue.device, slots, extent));
            let result = match is_own {
                true => run(),
                false => capture::outside(|| thread::act_for(self.author, run)),
            };
            self.error = self.error.take().or(result.err());
            self.unnoted = if is_own { self.unnoted } else { Some(queue.submitted()) };
        }
        if is_own {
            self.unnoted.take().inspect(|&ticket| _ = thread::note(queue, ticket));
            OWN.with(|own| {
                own.orphaned_bytes.set(0);
                own.allocated_bytes.set(0);
            });
        }
    }
}

/// Runs `block` while the calling thread holds its work back, and then queues that work. An inner
/// block leaves its work to the outer one.
pub(crate) fn scope<R>(block: impl FnOnce() -> Result<R>) -> Result<R> {
    /// Ends the block, even during a panic.
    struct End(#[expect(dead_code, reason = "it acts when dropped")] Switch);
    impl Drop for End {
        fn drop(&mut self) {
            let _ = queue_own(Extent::All);
            if let Some(tail) = OWN.with(|own| own.tail.take()) {
                let mut own = tail.lock();
                own.queue = None;
                own.work.end_block();
                drop(own);
                TAILS.lock().retain(|other| !Arc::ptr_eq(other, &tail));
            }
        }
    }
    // A NaN must be found even in a result that is dropped, and never in the halo of a tile.
    if mode() != Mode::Off || *BLOCKING || super::nan::is_on() {
        return block();
    }
    let _holding = profile::holding();
    let _end = End(Switch::to(Mode::Holding));
    OWN.with(|own| own.allocated_bytes.set(0));
    let result = block();
    let queued = queue_own(Extent::All);
    result.and_then(|value| queued.map(|()| value))
}

/// As [`scope`], but its work is queued at its end even inside another block.
pub(crate) fn scope_apart(block: impl FnOnce() -> Result<()>) -> Result<()> {
    struct End;
    impl Drop for End {
        fn drop(&mut self) {
            queue_own_quietly(Extent::All);
        }
    }
    scope(|| {
        let _end = End;
        let result = block();
        result.and(queue_own(Extent::All))
    })
}

/// Queues the calling thread's tail, and gives the first error that its work has met.
#[inline]
pub(crate) fn queue_own(extent: Extent) -> Result<()> {
    let Some(tail) = (mode() == Mode::Holding).then(own_tail).flatten() else { return Ok(()) };
    let mut tail = tail.lock();
    tail.queue(extent);
    tail.error.take().map_or(Ok(()), Err)
}

/// As [`queue_own`], but keeps an error for later. Gives whether there was any work.
#[inline]
pub(super) fn queue_own_quietly(extent: Extent) -> bool {
    let Some(tail) = (mode() == Mode::Holding).then(own_tail).flatten() else { return false };
    let mut tail = tail.lock();
    let had_work = !tail.slots.is_empty();
    tail.queue(extent);
    had_work
}

fn all_tails() -> Vec<AnyTail> {
    if mode() == Mode::Queueing { Vec::new() } else { TAILS.lock().clone() }
}

/// Queues every thread's tails of the queues that are `wanted`, on a GPU.
pub(super) fn queue_tails_of(device: &Device, wanted: impl Fn(&Queue) -> bool) {
    if device.is_cpu() || device.is_lost() {
        return;
    }
    for tail in all_tails() {
        let mut tail = tail.lock();
        if tail.queue.is_some_and(|queue| queue.device == *device && wanted(queue)) {
            tail.queue(Extent::All);
        }
    }
}

impl Queue {
    /// Queues the work that any thread holds back for this queue.
    pub(in crate::runtime) fn catch_up(&self) {
        queue_tails_of(&self.device, |queue| queue == self);
    }
}

/// Queues the held work that must come before work on these buffers.
#[inline(never)]
pub(super) fn before_use(reads: &[&Buffer], writes: &[&Buffer]) {
    if mode() == Mode::Queueing {
        return;
    }
    if let Some(tail) = own_tail() {
        let mut tail = tail.lock();
        if tail.slots.clash_with(reads, writes) {
            tail.queue(Extent::All);
        }
    }
    let is_unsettled = |buffer: &&Buffer| buffer.shared.holds.has_writers();
    if reads.iter().any(is_unsettled) || writes.iter().any(|buffer| buffer.is_held()) {
        all_tails().iter().for_each(|tail| queue_if_clashing(tail, reads, writes));
    }
}

fn queue_if_clashing(tail: &AnyTail, reads: &[&Buffer], writes: &[&Buffer]) {
    let mut tail = tail.lock();
    if tail.slots.clash_with(reads, writes) && tail.queue.is_some_and(|q| !q.device.is_lost()) {
        tail.queue(Extent::All);
    }
}

#[inline]
pub(super) fn note_allocation(bytes: usize) {
    OWN.with(|own| own.allocated_bytes.set(own.allocated_bytes.get().saturating_add(bytes)));
}

/// Notes that an array is being dropped while a tail uses it.
#[cold]
pub(super) fn note_drop(buffer: &Buffer) {
    if !buffer.is_pooled() {
        // Its owner expects to have the memory back, with the work on it done.
        before_use(&[], &[buffer]);
    } else if buffer.has_memory() {
        OWN.with(|own| {
            own.orphaned_bytes.set(own.orphaned_bytes.get().saturating_add(buffer.len()))
        });
    }
}

/// What a fault must say of the moment at which its work was held.
pub(crate) struct Origin {
    order: u64,
    ranges: Ranges,
}

impl Origin {
    pub fn here() -> Self {
        Self { order: thread::next_launch(), ranges: Ranges::current() }
    }

    /// Runs `body`, whose launches count as made at that moment.
    pub fn scope<R>(&self, body: impl FnOnce() -> R) -> R {
        thread::with_order(self.order, || self.ranges.clone().scope(body))
    }
}
