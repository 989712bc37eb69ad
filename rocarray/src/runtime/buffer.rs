//! Memory that an array owns, with the work that has used it.

use std::any::Any;
use std::cell::Cell;
use std::mem::{ManuallyDrop, take};
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering, fence};

use parking_lot::Mutex;

use super::fault::Marks;
use super::free_list::Block;
use super::held::{self, Extent, Holds, Late};
use super::memory::ALIGNMENT;
use super::operation::Operation;
use super::uses::Uses;
use super::{Device, capture, thread};
use crate::driver::MemoryKind;
use crate::{Error, Result};

/// The queued work that uses a buffer, and the faults that mark it.
#[derive(Default)]
pub(super) struct History {
    pub uses: Uses,
    pub marks: Marks,
    /// Whether an operation is overwriting the whole buffer, so that its old marks are not passed
    /// on.
    pub is_being_replaced: bool,
    /// The error that kept held work from writing the buffer.
    pub lost: Option<Box<Error>>,
}

/// What graphs need to know of a buffer.
#[derive(Default)]
pub(super) struct InGraphs {
    /// Whether a graph has ever held the buffer. From then on, each operation on the buffer takes
    /// turns with replays.
    kept: AtomicBool,
    /// Whether the array that owned it has been dropped.
    dropped: AtomicBool,
    /// Whether a capture made it, and nothing has written it since.
    pub is_blank: AtomicBool,
    /// Whether another library has been given the memory.
    pub exported: AtomicBool,
    /// The number of the graph that used it last; 0 if anything else did.
    pub last_user: AtomicU64,
}

pub(super) enum Backing {
    Empty,
    Pooled(Block),
    /// The block of a buffer that a capture had [finished with](super::temporaries).
    Lent(Kept),
    Late(Late),
    /// Memory that lives until this is dropped.
    Owned(Box<dyn Any + Send + Sync>),
}

impl Backing {
    /// The buffer whose block this is, if a capture has lent it.
    pub fn lender(&self) -> Option<&Buffer> {
        match self {
            Self::Lent(lender) => Some(lender),
            Self::Late(late) => late.lender(),
            _ => None,
        }
    }
}

/// What the handles to a buffer share. [`Shared::if_last`] relies on there being no weak ones.
pub(super) struct Shared {
    /// No other buffer of this process has had this number.
    pub id: u64,
    pub history: Mutex<History>,
    pub in_graphs: InGraphs,
    pub holds: Holds,
    /// Whether [`History::lost`] has an error.
    pub is_lost: AtomicBool,
    pub kind: MemoryKind,
    device: Device,
    pub backing: Backing,
}

/// Bytes on one device. Dropping it is safe while work on it is queued.
pub(crate) struct Buffer {
    /// For a [late](Self::late) buffer, a number with [`Late::TAG`] that no other buffer has.
    pub(super) address: u64,
    len: usize,
    pub(super) shared: ManuallyDrop<Arc<Shared>>,
}

impl Buffer {
    /// Memory that holds whatever it last held. Its first use must be as a `write`.
    #[inline]
    pub fn new(device: &Device, bytes: usize) -> Result<Self> {
        if bytes == 0 {
            return Ok(Self::empty(device, MemoryKind::Device));
        }
        if capture::is_active()
            && let Some(reused) = capture::reuse(device, bytes)?
        {
            return Ok(reused);
        }
        let (pool, queue) = (device.pool(), thread::queue(device)?);
        held::note_allocation(bytes);
        let buffer = if let Some((address, shared)) = pool.take_recent(bytes, queue) {
            Self { address, len: bytes, shared: ManuallyDrop::new(shared) }
        } else {
            let (block, uses) = pool.allocate(bytes, queue).or_else(|error| {
                // Held work keeps the arrays that it reads alive.
                if held::queue_own_quietly(Extent::All) {
                    pool.allocate(bytes, queue)
                } else {
                    Err(error)
                }
            })?;
            Self::over(
                device,
                MemoryKind::Device,
                block.address,
                bytes,
                Backing::Pooled(block),
                uses,
            )
        };
        if capture::is_under_way() {
            capture::note_new(&buffer)?;
        }
        Ok(buffer)
    }

    pub fn zeroed(device: &Device, bytes: usize) -> Result<Self> {
        let buffer = Self::new(device, bytes)?;
        // SAFETY: the buffer is new, so nothing else refers to it.
        unsafe { buffer.zero(0, bytes) }.map(|()| buffer)
    }

    /// A buffer over memory that `owner` keeps alive. The owner is dropped once the buffer is, and
    /// all work on it has ended.
    ///
    /// # Safety
    /// The range must be initialised memory of `device` that nothing else uses unordered.
    pub unsafe fn foreign(
        device: &Device,
        address: u64,
        len: usize,
        owner: Box<dyn Any + Send + Sync>,
    ) -> Self {
        let backing = Backing::Owned(owner);
        let buffer = Self::over(device, MemoryKind::Device, address, len, backing, Uses::default());
        capture::note_constant(&buffer);
        buffer
    }

    pub(super) fn empty(device: &Device, kind: MemoryKind) -> Self {
        let empty = Self::over(device, kind, ALIGNMENT as u64, 0, Backing::Empty, Uses::default());
        // No work will write it, yet its length may stem from a failed launch.
        Operation::begin().add_marks_of_host_reads(&mut empty.shared.history.lock().marks);
        empty
    }

    #[inline]
    pub(super) fn over(
        device: &Device,
        kind: MemoryKind,
        address: u64,
        len: usize,
        backing: Backing,
        uses: Uses,
    ) -> Self {
        let history =
            Mutex::new(History { uses, marks: Marks::NONE, is_being_replaced: false, lost: None });
        let (holds, is_lost) = Default::default();
        let (id, in_graphs, device) = (new_id(), InGraphs::default(), device.clone());
        let shared = Shared { id, history, in_graphs, holds, is_lost, kind, device, backing };
        Self { address, len, shared: ManuallyDrop::new(Arc::new(shared)) }
    }

    /// Another handle to the same memory, for a graph.
    pub(super) fn keep(&self) -> Result<Kept> {
        if self.shared.kind != MemoryKind::Device {
            return Err(Error::invalid(
                "a graph cannot use a pinned or unified array: the host could be using it during a replay",
            ));
        }
        self.shared.in_graphs.kept.store(true, Ordering::Relaxed);
        Ok(self.share())
    }

    /// Another handle to the same memory.
    #[inline]
    pub(super) fn share(&self) -> Kept {
        Kept(ManuallyDrop::new(Self { shared: self.shared.clone(), ..*self }))
    }

    /// Whether some thread holds work on the buffer back.
    #[inline]
    pub(super) fn is_held(&self) -> bool {
        self.shared.holds.any()
    }

    /// Whether its memory is the pool's, so that nothing but its handles can reach it.
    #[inline]
    pub(super) fn is_pooled(&self) -> bool {
        matches!(self.shared.backing, Backing::Pooled(_) | Backing::Lent(_) | Backing::Late(_))
    }

    /// The host address of this handle's [`address`](Self::address) field. It locates the variable
    /// that holds the array, so a capture can tell whether the array was moved or swapped.
    pub(super) fn home(&self) -> usize {
        (&raw const self.address).expose_provenance()
    }

    /// Whether a graph has ever held the buffer. This can miss a graph that another thread is
    /// capturing at this moment. That is harmless: both threads then borrow the array, so both only
    /// read it.
    #[inline]
    pub(super) fn is_in_a_graph(&self) -> bool {
        self.shared.in_graphs.kept.load(Ordering::Relaxed)
    }

    /// Begins an operation that writes `bytes` different bytes of the buffer and reads none of them.
    /// If those are all, and the operation succeeds, the buffer loses its old marks.
    #[inline]
    pub fn overwrite(&self, bytes: usize) -> Overwrite<'_> {
        let whole = Operation::on(&[], &[self]);
        let replaced = if bytes != self.len {
            None
        } else if capture::is_active() {
            capture::note_overwrite(self, true);
            Some(Marks::NONE)
        } else {
            let history = &mut *self.shared.history.lock();
            history.is_being_replaced = true;
            let old = if history.marks.is_empty() { Marks::NONE } else { take(&mut history.marks) };
            if self.len == 0 {
                // The buffer is empty, so no queued work will mark it. It gets the operation's
                // marks here.
                whole.add_marks_of_host_reads(&mut history.marks);
            }
            Some(old)
        };
        Overwrite { buffer: self, replaced, _whole: whole }
    }

    /// Marks this buffer as computed from `source`, by no work that the runtime sees.
    pub fn inherit_marks(&self, source: &Self) {
        let _whole = Operation::on(&[source], &[self]);
        let marks = source.shared.history.lock().marks.clone();
        self.shared.history.lock().marks.merge(&marks);
    }

    /// Notes that work which had nothing to do would have read `source` and written this buffer.
    /// That an array is empty can itself stem from a failed launch.
    #[cold]
    pub fn inherit_emptiness(&self, source: &Self) {
        if source.len == 0 && !source.shared.history.lock().marks.is_empty() {
            self.inherit_marks(source);
        }
    }

    /// The first byte, which is a multiple of 256 in any array. On the CPU, a host address with exposed provenance.
    #[inline]
    pub fn address(&self) -> u64 {
        if self.address < Late::TAG { self.address } else { self.late_address() }
    }

    /// The address modulo 256, which a late buffer knows before it has one.
    #[inline]
    pub fn phase(&self) -> u64 {
        if self.address < Late::TAG { self.address % ALIGNMENT as u64 } else { 0 }
    }

    /// A number that no other buffer of this process has had.
    #[inline]
    pub fn id(&self) -> u64 {
        self.shared.id
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether each aligned 16 bytes that hold a byte of it are all its own, if only as padding.
    #[inline]
    pub fn fills_vectors(&self) -> bool {
        self.phase().is_multiple_of(16) && (self.len.is_multiple_of(16) || self.is_pooled())
    }

    #[inline]
    pub fn device(&self) -> &Device {
        &self.shared.device
    }

    /// Whether this may be what HIP calls fine-grained memory, which is coherent with the host while
    /// a kernel runs. Pooled and unified memory is not; another library's memory may be.
    #[inline]
    pub fn may_be_fine_grained(&self) -> bool {
        matches!(self.shared.backing, Backing::Owned(_))
            && self.shared.kind != MemoryKind::Unified
            && self.device().backend() == crate::Backend::Hip
    }

    /// The address of a range of the buffer.
    pub(super) fn range(&self, offset: usize, bytes: usize) -> u64 {
        assert!(offset <= self.len && bytes <= self.len - offset, "a copy leaves its buffer");
        self.address() + offset as u64
    }
}

/// An operation that overwrites a buffer. Unless it ends well, the buffer keeps its old marks.
#[must_use = "dropping this gives the marks back"]
pub(crate) struct Overwrite<'a> {
    buffer: &'a Buffer,
    replaced: Option<Marks>,
    _whole: Operation,
}

impl Overwrite<'_> {
    /// Passes on the result of queueing the writes.
    #[inline]
    pub fn end(mut self, result: Result<()>) -> Result<()> {
        if self.replaced.is_some() && result.is_ok() {
            self.replaced = None;
        }
        result
    }
}

impl Drop for Overwrite<'_> {
    #[inline]
    fn drop(&mut self) {
        match &self.replaced {
            Some(_) if capture::is_active() => capture::note_overwrite(self.buffer, false),
            Some(marks) => {
                let history = &mut *self.buffer.shared.history.lock();
                history.is_being_replaced = false;
                history.marks.merge(marks);
            }
            None => {}
        }
    }
}

/// A handle to a buffer that is not its array's: a graph's, or that of held work.
pub(super) struct Kept(ManuallyDrop<Buffer>);

impl Kept {
    /// Whether the array that owned the buffer has been dropped.
    pub fn is_dropped(&self) -> bool {
        self.shared.in_graphs.dropped.load(Ordering::Relaxed)
    }
}

impl Deref for Kept {
    type Target = Buffer;

    fn deref(&self) -> &Buffer {
        &self.0
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        // SAFETY: the buffer is not used or dropped after this.
        Shared::release(unsafe { ManuallyDrop::take(&mut self.0.shared) });
    }
}

/// Each thread takes numbers in batches, so that threads which allocate share no counter.
#[inline]
fn new_id() -> u64 {
    const BATCH: u64 = 1 << 10;
    static TAKEN: AtomicU64 = AtomicU64::new(0);
    thread_local!(static NEXT: Cell<u64> = const { Cell::new(0) });
    if NEXT.get().is_multiple_of(BATCH) {
        NEXT.set(TAKEN.fetch_add(BATCH, Ordering::Relaxed));
    }
    NEXT.replace(NEXT.get() + 1)
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if self.is_in_a_graph() || self.is_held() {
            self.shared.in_graphs.dropped.store(true, Ordering::Relaxed);
        }
        if self.is_held() {
            held::note_drop(self);
        }
        // SAFETY: the field is not used again.
        Shared::release(unsafe { ManuallyDrop::take(&mut self.shared) });
    }
}

impl Shared {
    /// Drops a handle. The last one returns the block to the pool together with this struct, reset,
    /// so that the next buffer need not allocate one.
    #[inline(always)]
    fn release(mut self: Arc<Self>) {
        if self.device.is_lost() {
            return std::mem::forget(self);
        }
        if let Some(own) = Self::if_last(&mut self)
            && let Some(block) = own.block()
        {
            (own.id, own.in_graphs) = (new_id(), InGraphs::default());
            own.backing = Backing::Pooled(block);
            let history = own.history.get_mut();
            if take(own.is_lost.get_mut()) {
                history.lost = None;
            }
            history.uses.retire();
            history.marks.clear();
            history.is_being_replaced = false;
            own.device.pool().keep_recent(block, self);
        }
    }

    /// The memory, if it is the pool's.
    #[inline(always)]
    pub fn block(&self) -> Option<Block> {
        match &self.backing {
            Backing::Pooled(block) => Some(*block),
            Backing::Late(late) => late.block(),
            Backing::Empty | Backing::Lent(_) | Backing::Owned(_) => None,
        }
    }

    /// `Arc::get_mut`, without the compare-and-swap by which that shuts out weak handles.
    #[inline(always)]
    fn if_last(handle: &mut Arc<Self>) -> Option<&mut Self> {
        (Arc::strong_count(handle) == 1).then(|| {
            fence(Ordering::Acquire);
            // SAFETY: nothing makes a weak handle to a buffer, so this is the only handle, and it
            // stays borrowed. The fence follows the releases by which the others were dropped.
            unsafe { &mut *Arc::as_ptr(handle).cast_mut() }
        })
    }

    /// Takes apart a struct that the pool has cached, without returning its block to the pool a
    /// second time.
    pub fn into_block(self: Arc<Self>) -> (Block, Uses) {
        let mut own = Arc::into_inner(self).expect("the pool has the only handle");
        let block = own.block().expect("the pool keeps only its own blocks");
        own.backing = Backing::Empty;
        (block, take(&mut own.history.get_mut().uses))
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        if let Some(lender) = self.backing.lender() {
            lender.shared.history.lock().uses.absorb(&self.history.get_mut().uses);
        }
        let block = self.block();
        let uses = &mut self.history.get_mut().uses;
        match (std::mem::replace(&mut self.backing, Backing::Empty), block) {
            (Backing::Owned(owner), _) => uses.outlast(owner),
            (_, None) => {}
            // Two threads dropped the last two handles at once, so neither saw itself as the last.
            (_, Some(block)) => {
                uses.retire();
                self.device.pool().release(block, take(uses));
            }
        }
    }
}
