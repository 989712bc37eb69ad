//! Runs the groups of a kernel that was compiled for the host.
//!
//! A group runs on one thread. A work-item that must wait for others keeps its fiber, and the next one
//! gets a new fiber. So a kernel without barriers or wave operations needs only one.

use std::ffi::c_void;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{io, ptr, thread};

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};
use parking_lot::Mutex;

use crate::driver::Dispatch;

/// Several times the most local memory that any GPU gives a work-item.
const STACK_BYTES: usize = 2 << 20;
/// Each thread can have a stack for each of 1024 work-items, and a process has only so many mappings.
const MOST_THREADS: usize = 8;
/// Fewer work-items than this are not worth a thread.
const SHARE: u64 = 1 << 14;

static STACKS: Mutex<Vec<DefaultStack>> = Mutex::new(Vec::new());

pub(super) type Entry = unsafe extern "C" fn(*mut Launch, *const Fiber);
type Fiber = Yielder<*const Meeting, Wait>;
type Waiter = (Coroutine<*const Meeting, Wait, ()>, Wait);

/// As in `host.h`.
#[repr(C)]
pub(super) struct Launch {
    arguments: *const c_void,
    shared: *mut Page,
    meet: unsafe extern "C" fn(*const Fiber, u32, u64, u32) -> *const Meeting,
    group: [u32; 3],
    count: [u32; 3],
    size: [u32; 3],
    next: u32,
}

/// As in `host.h`. `votes` has a bit for each lane whose word is not zero, or at a barrier their count.
#[repr(C)]
pub(super) struct Meeting {
    votes: u64,
    words: [u32; 64],
}

/// A work-item that waits for some `lanes` of its wave, or with none for its group.
#[derive(Clone, Copy)]
pub(super) struct Wait {
    rank: u32,
    lanes: u64,
    word: u32,
}

#[derive(Clone)]
#[repr(C, align(4096))]
struct Page([u8; 4096]);

/// # Safety
/// `fiber` must be that of the running coroutine.
unsafe extern "C" fn meet(fiber: *const Fiber, rank: u32, lanes: u64, word: u32) -> *const Meeting {
    // SAFETY: the caller vouches for the fiber.
    unsafe { &*fiber }.suspend(Wait { rank, lanes, word })
}

/// Runs a whole launch. Groups begin in order, since one may wait for the results of those before it.
///
/// # Safety
/// `entry` must come from `host.h`, and its kernel must be safe to run on the arguments at this address.
pub(super) unsafe fn run(
    entry: Entry,
    dispatch: &Dispatch,
    wave_size: usize,
    arguments: usize,
) -> io::Result<()> {
    let &Dispatch { groups: count, size, shared_bytes } = dispatch;
    let ([x, y, z], items) = (count.map(u64::from), size.iter().product::<u32>() as usize);
    let next = AtomicU64::new(0);
    let work = || {
        let mut shared = vec![Page([0; 4096]); (shared_bytes as usize).div_ceil(size_of::<Page>())];
        let mut group =
            Group { waiting: (0..items).map(|_| None).collect(), waiters: 0, stacks: Vec::new() };
        let numbers = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
        let ran = numbers.take_while(|&number| number < x * y * z).try_for_each(|number| {
            let mut launch = Launch {
                arguments: ptr::with_exposed_provenance(arguments),
                shared: shared.as_mut_ptr(),
                meet,
                group: [number % x, number / x % y, number / x / y].map(|id| id as u32),
                count,
                size,
                next: 0,
            };
            // SAFETY: the caller vouches for the kernel.
            unsafe { group.run(entry, &raw mut launch, wave_size) }
        });
        STACKS.lock().append(&mut group.stacks);
        ran
    };
    let cores = thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
    let helpers = ((x * y * z).saturating_mul(items as u64) / SHARE).min(cores as u64 - 1);
    thread::scope(|scope| {
        // Fewer threads only take longer.
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
        let helpers: Vec<_> = (0..helpers).filter_map(spawn).collect();
        let join =
            |helper: thread::ScopedJoinHandle<'_, _>| helper.join().expect("groups do not panic");
        helpers.into_iter().fold(work(), |ran, helper| ran.and(join(helper)))
    })
}

struct Group {
    /// By rank.
    waiting: Vec<Option<Waiter>>,
    waiters: usize,
    stacks: Vec<DefaultStack>,
}

impl Group {
    /// # Safety
    /// As for [`run`], and `launch` must be valid, with as many work-items as this has places.
    unsafe fn run(
        &mut self,
        entry: Entry,
        launch: *mut Launch,
        wave_size: usize,
    ) -> io::Result<()> {
        // SAFETY: the caller vouches for `launch`, and no fiber is running.
        while (unsafe { (*launch).next } as usize) < self.waiting.len() {
            let spare = self.stacks.pop().or_else(|| STACKS.lock().pop());
            let stack =
                spare.map_or_else(|| DefaultStack::new(STACK_BYTES), Ok).inspect_err(|_| {
                    // Dropping a waiting fiber would unwind through C++.
                    self.waiting.iter_mut().for_each(|waiter| std::mem::forget(waiter.take()));
                })?;
            // SAFETY: the caller vouches for the kernel, and every fiber ends before this returns.
            let body = move |fiber: &Fiber, _| unsafe { entry(launch, fiber) };
            self.resume(Coroutine::with_stack(stack, body), ptr::null());
        }
        while self.waiters > 0 {
            // Lanes that can never come must not hold up the others.
            if !self.release_waves(wave_size, false) && !self.release_waves(wave_size, true) {
                self.release_barrier();
            }
        }
        Ok(())
    }

    fn resume(&mut self, mut fiber: Coroutine<*const Meeting, Wait, ()>, meeting: *const Meeting) {
        match fiber.resume(meeting) {
            CoroutineResult::Yield(wait) => {
                self.waiting[wait.rank as usize] = Some((fiber, wait));
                self.waiters += 1;
            }
            CoroutineResult::Return(()) => self.stacks.push(fiber.into_stack()),
        }
    }

    fn release(&mut self, ranks: impl Iterator<Item = usize>, meeting: &Meeting) {
        for rank in ranks {
            if let Some((fiber, _)) = self.waiting[rank].take() {
                self.waiters -= 1;
                self.resume(fiber, meeting);
            }
        }
    }

    /// Lets the lanes go on that wait for each other and have all come, or even if not. Says whether there
    /// were any.
    fn release_waves(&mut self, wave_size: usize, is_forced: bool) -> bool {
        let mut has_released = false;
        for first in (0..self.waiting.len()).step_by(wave_size) {
            let mut meeting = Meeting { votes: 0, words: [0; 64] };
            // The lanes that have not ended, and each set that is waited for, with those that wait for it.
            let (mut alive, mut sets) = (0, Vec::<(u64, u64)>::new());
            for (lane, waiter) in self.waiting[first..].iter().take(wave_size).enumerate() {
                let Some((_, Wait { lanes, word, .. })) = *waiter else { continue };
                alive |= 1 << lane;
                meeting.words[lane] = word;
                meeting.votes |= u64::from(word != 0) << lane;
                match sets.iter_mut().find(|set| set.0 == lanes) {
                    Some(set) => set.1 |= 1 << lane,
                    None => sets.push((lanes, 1 << lane)),
                }
            }
            let votes = meeting.votes;
            for (lanes, present) in sets {
                if lanes != 0 && (is_forced || lanes & alive & !present == 0) {
                    meeting.votes = votes & present;
                    let own = (0..wave_size).filter(|lane| present >> lane & 1 != 0);
                    self.release(own.map(|lane| first + lane), &meeting);
                    has_released = true;
                }
            }
        }
        has_released
    }

    fn release_barrier(&mut self) {
        let votes = self.waiting.iter().flatten().filter(|(_, wait)| wait.word != 0).count() as u64;
        self.release(0..self.waiting.len(), &Meeting { votes, words: [0; 64] });
    }
}
