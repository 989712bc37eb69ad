//! Stacks for work-items, sized for their kernel, so that no local array overflows a thread's.

use std::cell::Cell;
use std::io;

use corosensei::stack::{DefaultStack, Stack};
use parking_lot::Mutex;

use crate::ir::StackNeed;
use crate::runtime::{Bytes, host_free_bytes};

/// Each stack takes two of a process's mappings, of which Linux allows 65,530 by default.
pub const MAX_STACKS: usize = 16384;
/// Code that needs no more than this runs on its thread's own stack, as any other function would.
const ORDINARY_BYTES: usize = 24 << 10;
/// The smallest stack. It is address space only: a page costs memory once it is touched.
const LEAST_BYTES: usize = 1 << 20;
/// Room for what a kernel calls outside itself: formatting, the checking mode and panics.
const MARGIN_BYTES: usize = 256 << 10;
/// Up to this much memory for all stacks, it is not worth asking the system what is free.
const MODEST_BYTES: usize = 256 << 20;

static SPARE: Mutex<Vec<DefaultStack>> = Mutex::new(Vec::new());

thread_local! {
    /// The stack on which this thread last ran work-items without fibers.
    static OWN: Cell<Option<DefaultStack>> = const { Cell::new(None) };
}

impl StackNeed {
    fn bytes(self) -> usize {
        self.most.saturating_add(MARGIN_BYTES).clamp(LEAST_BYTES, isize::MAX as usize)
    }

    fn fits(self, stack: &DefaultStack) -> bool {
        // The limit includes the guard page, which the margin covers.
        stack.base().get() - stack.limit().get() >= self.bytes()
    }

    /// Whether a stack holds so little memory after this use that it is kept for the next.
    fn is_light(self) -> bool {
        self.likely <= LEAST_BYTES
    }

    fn allocate(self) -> io::Result<DefaultStack> {
        let stack = DefaultStack::new(self.bytes())?;
        // A huge page would cost 2 MiB at the first touch, for each of thousands of stacks.
        #[cfg(target_os = "linux")]
        if self.bytes() > LEAST_BYTES {
            let (start, len) = (stack.limit().get(), stack.base().get() - stack.limit().get());
            // SAFETY: the range is the stack's own mapping, and this advice changes no content.
            unsafe { libc::madvise(start as *mut _, len, libc::MADV_NOHUGEPAGE) };
        }
        Ok(stack)
    }

    fn refusal(self, count: usize, error: &io::Error) -> String {
        let (each, all) = (Bytes(self.bytes()), Bytes(self.bytes().saturating_mul(count)));
        format!(
            "cannot reserve {all} of stack for local variables, {each} for each work-item, within \
             the system's limits: {error}"
        )
    }

    /// How many of `threads` threads can each hold the stacks of `count` work-items in memory.
    pub(super) fn threads(self, threads: usize, count: usize) -> Result<usize, String> {
        let each = self.likely.saturating_mul(count);
        if each.saturating_mul(threads) <= MODEST_BYTES {
            return Ok(threads);
        }
        // Half is left for the copies that a build without optimisation makes.
        match host_free_bytes() / 2 {
            limit if each <= limit => Ok(threads.min(limit / each)),
            limit => Err(format!(
                "a group's local variables need about {}, {} for each work-item, but the limit is \
                 {}, half of the free memory",
                Bytes(each),
                Bytes(self.likely),
                Bytes(limit)
            )),
        }
    }

    /// Runs `body` on a stack that meets the need.
    #[inline]
    pub(crate) fn run(self, body: &mut dyn FnMut()) -> Result<(), String> {
        if self.most <= ORDINARY_BYTES {
            body();
            return Ok(());
        }
        self.run_on_own_stack(body).map_err(|error| self.refusal(1, &error))
    }

    fn run_on_own_stack(self, body: &mut dyn FnMut()) -> io::Result<()> {
        let kept = OWN.try_with(Cell::take).ok().flatten().filter(|stack| self.fits(stack));
        let mut stack = kept.map_or_else(|| self.allocate(), Ok)?;
        corosensei::on_stack(&mut stack, body);
        let _ = OWN.try_with(|own| own.set(Some(stack)));
        Ok(())
    }
}

/// The stacks of one thread's fibers.
pub struct Stacks {
    need: StackNeed,
    pub free: Vec<DefaultStack>,
}

impl Stacks {
    /// `count` stacks that meet the need.
    pub fn new(need: StackNeed, count: usize) -> Result<Self, String> {
        let mut spare = SPARE.lock();
        let keep = spare.len().saturating_sub(count);
        let mut free: Vec<_> = spare.drain(keep..).collect();
        drop(spare);
        free.retain(|stack| need.fits(stack));
        while free.len() < count {
            free.push(need.allocate().map_err(|error| need.refusal(count, &error))?);
        }
        Ok(Self { need, free })
    }
}

impl Drop for Stacks {
    fn drop(&mut self) {
        if self.need.is_light() {
            let mut spare = SPARE.lock();
            let room = MAX_STACKS.saturating_sub(spare.len());
            spare.extend(self.free.drain(..).take(room));
        }
    }
}
