//! The counted pointer to a node.
//!
//! It differs from `Rc` in that a thread keeps the memory of dropped nodes for its next ones. The
//! allocator's own cache holds only a few, so freeing was the largest cost of a small statement.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::Deref;
use std::ptr::NonNull;

use super::Node;

/// The most vacant slots that a thread keeps.
const KEPT: usize = 256;

/// A leaked box.
type Place = NonNull<Slot<'static>>;

struct Slot<'a> {
    /// How many [`Owner`]s point here. No program lives to overflow it.
    owners: Cell<u64>,
    /// While the slot is vacant, the next one that is.
    next: Option<Place>,
    node: Node<'a>,
}

/// A list of slots whose nodes are blank.
struct Vacant {
    first: Cell<Option<Place>>,
    /// How many more it may take.
    room: Cell<usize>,
}

thread_local! {
    /// It has no destructor, so that reaching it takes no test.
    static VACANT: Vacant = const { Vacant { first: Cell::new(None), room: Cell::new(KEPT) } };
    static SWEEPER: Sweeper = const { Sweeper };
}

impl Vacant {
    #[inline(always)]
    fn pop(&self) -> Option<Place> {
        let slot = self.first.get()?;
        // SAFETY: the list owns its slots.
        self.first.set(unsafe { slot.as_ref().next });
        self.room.set(self.room.get() + 1);
        Some(slot)
    }
}

/// Frees the vacant slots when its thread ends, and leaves no room for more.
struct Sweeper;

impl Drop for Sweeper {
    fn drop(&mut self) {
        let _ = VACANT.try_with(|vacant| {
            while let Some(slot) = vacant.pop() {
                // SAFETY: the slot is a leaked box, and no longer in the list.
                drop(unsafe { Box::from_raw(slot.as_ptr()) });
            }
            vacant.room.set(0);
        });
    }
}

/// Its destructor is that of a field without `'a`, so an expression borrows its arrays only until its
/// last use.
#[derive(Clone)]
pub(crate) struct Shared<'a>(Owner, PhantomData<&'a ()>);

/// Keeps a boxed slot alive. The slot's real lifetime is that of the [`Shared`] around this.
struct Owner(Place);

impl<'a> Shared<'a> {
    /// A [`Node::blank`], to be filled in where it stays. Moving a node just after its fields are
    /// written stalls the processor for longer than all else that makes one.
    #[inline(always)]
    pub fn blank() -> Self {
        let vacant = VACANT.try_with(Vacant::pop).ok().flatten();
        let owner = Owner(match vacant {
            Some(slot) => slot,
            None => allocate(),
        });
        owner.owners().set(1);
        Self(owner, PhantomData)
    }

    /// The node, which must not be shared yet.
    #[inline(always)]
    pub fn unique(&mut self) -> &mut Node<'a> {
        assert!(self.0.owners().get() == 1, "a new node is not shared");
        // SAFETY: this is the slot's only owner, and it is borrowed exclusively.
        unsafe { &mut self.0.0.cast::<Slot<'a>>().as_mut().node }
    }
}

impl<'a> Deref for Shared<'a> {
    type Target = Node<'a>;

    #[inline(always)]
    fn deref(&self) -> &Node<'a> {
        // SAFETY: the slot lives while it has an owner, and what the node borrows outlives `'a`.
        unsafe { &self.0.0.cast::<Slot<'a>>().as_ref().node }
    }
}

impl Owner {
    #[inline(always)]
    fn owners(&self) -> &Cell<u64> {
        // SAFETY: the slot lives while it has an owner. This makes no reference to its node.
        unsafe { &(*self.0.as_ptr()).owners }
    }
}

impl Clone for Owner {
    #[inline(always)]
    fn clone(&self) -> Self {
        self.owners().set(self.owners().get() + 1);
        Self(self.0)
    }
}

impl Drop for Owner {
    #[inline(always)]
    fn drop(&mut self) {
        let others = self.owners().get() - 1;
        self.owners().set(others);
        if others == 0 {
            // SAFETY: this was the last owner.
            unsafe { release(self.0) }
        }
    }
}

#[cold]
fn allocate() -> Place {
    // The first use schedules the sweep. This fails only after it, when nothing is kept.
    let _ = SWEEPER.try_with(|_| ());
    Box::leak(Box::new(Slot { owners: Cell::new(0), next: None, node: Node::blank() })).into()
}

/// Clears the node, and keeps or frees its slot.
///
/// # Safety
/// Nothing else may use the slot, now or later.
#[inline(never)]
unsafe fn release(mut slot: Place) {
    // SAFETY: the slot is ours alone. What its node borrowed may be gone, but `clear` follows no borrow.
    unsafe { slot.as_mut() }.node.clear();
    let is_kept = VACANT.try_with(|vacant| {
        let Some(room) = vacant.room.get().checked_sub(1) else { return false };
        vacant.room.set(room);
        // SAFETY: as above.
        unsafe { slot.as_mut() }.next = vacant.first.replace(Some(slot));
        true
    });
    if !matches!(is_kept, Ok(true)) {
        // SAFETY: the slot is a leaked box, and ours alone.
        drop(unsafe { Box::from_raw(slot.as_ptr()) });
    }
}
