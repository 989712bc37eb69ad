//! Runs one group's work-items on the calling thread.
//!
//! A fiber runs work-items one after another until one of them has to meet others. Only then does
//! the next work-item need a fiber of its own, so a kernel with no barrier or wave operation uses
//! one fiber for each group.

use std::cell::Cell;
use std::collections::VecDeque;
use std::ptr;
use std::rc::Rc;
use std::sync::Mutex;

use corosensei::stack::{DefaultStack, Stack};
use corosensei::{Coroutine, CoroutineResult, Yielder};

use super::Geometry;
use crate::lock;

const STACK_BYTES: usize = 512 << 10;

/// Runs a kernel for one work-item, given its packed arguments.
pub type Entry = unsafe extern "C" fn(*mut Item, *const u8);

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u32)]
#[allow(dead_code, reason = "model.h makes the values")]
enum Meeting {
    Barrier,
    Ballot,
    Permute,
    BrokenAssumption,
}

/// What a work-item knows of itself. model.h sees the fields up to `meet`.
#[repr(C)]
pub struct Item {
    local: [u32; 3],
    group: [u32; 3],
    size: [u32; 3],
    count: [u32; 3],
    lane: u32,
    active: u64,
    stack: [u64; 2],
    meet: unsafe extern "C" fn(*mut Item, Meeting, u32, u32) -> u64,
    index: u32,
    yielder: *const Yielder<u64, Request>,
}

/// A work-item's wish to meet others.
#[derive(Clone, Copy)]
struct Request {
    index: u32,
    meeting: Meeting,
    active: u64,
    value: u32,
    source: u32,
}

type Fiber = Coroutine<u64, Request, (), DefaultStack>;

struct IdleStack(DefaultStack);
// SAFETY: an idle stack is a mapping that nothing points into.
unsafe impl Send for IdleStack {}
static IDLE_STACKS: Mutex<Vec<IdleStack>> = Mutex::new(Vec::new());

unsafe extern "C" fn meet(item: *mut Item, meeting: Meeting, value: u32, source: u32) -> u64 {
    // SAFETY: the kernel passes back the item that it was given, on the fiber that owns the item
    // and its yielder.
    unsafe {
        let request =
            Request { index: (*item).index, meeting, active: (*item).active, value, source };
        (*(*item).yielder).suspend(request)
    }
}

/// The work-items of one group, between their meetings.
pub struct Group<'a> {
    geometry: &'a Geometry,
    wave_size: u32,
    waiting: Vec<Option<(Request, Fiber)>>,
    ready: VecDeque<(u64, Fiber)>,
}

impl<'a> Group<'a> {
    pub fn new(geometry: &'a Geometry, wave_size: u32) -> Self {
        let waiting = (0..geometry.group_items()).map(|_| None).collect();
        Self { geometry, wave_size, waiting, ready: VecDeque::new() }
    }

    /// Runs group `id` to its end, or says why a device would hang or misbehave.
    ///
    /// # Safety
    /// `entry` must be safe to call with `arguments` for each work-item of the group.
    pub unsafe fn run(
        &mut self,
        id: [u32; 3],
        entry: Entry,
        arguments: &[u8],
    ) -> Result<(), String> {
        let started = Rc::new(Cell::new(0));
        let mut blocked = 0;
        while started.get() < self.geometry.group_items() {
            // SAFETY: the caller vouches for the entry, and no fiber resumes after this call.
            let fiber = unsafe { self.spawn(id, entry, arguments.as_ptr(), started.clone()) };
            blocked += usize::from(self.resume(fiber, 0));
        }
        while blocked > 0 {
            // Each wave runs as far ahead of the others as barriers allow.
            for first in (0..self.waiting.len()).step_by(self.wave_size as usize).rev() {
                while self.release_lanes(first)? {
                    self.run_ready();
                }
            }
            for (_, fiber) in self.waiting.iter_mut().filter_map(Option::take) {
                self.ready.push_back((0, fiber));
            }
            blocked = self.run_ready();
        }
        Ok(())
    }

    unsafe fn spawn(
        &self,
        group: [u32; 3],
        entry: Entry,
        arguments: *const u8,
        started: Rc<Cell<u32>>,
    ) -> Fiber {
        let idle = lock(&IDLE_STACKS).pop().map(|idle| idle.0);
        let memory =
            idle.unwrap_or_else(|| DefaultStack::new(STACK_BYTES).expect("a fiber's stack"));
        let stack = [memory.limit().get() as u64, memory.base().get() as u64];
        let Geometry { groups: count, size, .. } = *self.geometry;
        let (items, wave_size) = (self.geometry.group_items(), self.wave_size);
        Coroutine::with_stack(memory, move |yielder: &Yielder<u64, Request>, _| {
            let yielder = ptr::from_ref(yielder);
            let mut item = Item {
                local: [0; 3],
                group,
                size,
                count,
                lane: 0,
                active: 0,
                stack,
                meet,
                index: 0,
                yielder,
            };
            while started.get() < items {
                let index = started.replace(started.get() + 1);
                item.index = index;
                item.lane = index & (wave_size - 1);
                item.local = if index < size[0] {
                    [index, 0, 0]
                } else {
                    [index % size[0], index / size[0] % size[1], index / (size[0] * size[1])]
                };
                // SAFETY: the caller of `run` vouches for this.
                unsafe { entry(&mut item, arguments) };
            }
        })
    }

    /// Runs a fiber until it waits, which gives `true`, or ends.
    fn resume(&mut self, mut fiber: Fiber, result: u64) -> bool {
        match fiber.resume(result) {
            CoroutineResult::Yield(request) => {
                self.waiting[request.index as usize] = Some((request, fiber));
                true
            }
            CoroutineResult::Return(()) => {
                lock(&IDLE_STACKS).push(IdleStack(fiber.into_stack()));
                false
            }
        }
    }

    fn run_ready(&mut self) -> usize {
        let mut blocked = 0;
        while let Some((result, fiber)) = self.ready.pop_front() {
            blocked += usize::from(self.resume(fiber, result));
        }
        blocked
    }

    /// Completes one wave operation in the wave that starts at work-item `first`. Gives `false`
    /// when every lane has ended or is at a barrier.
    fn release_lanes(&mut self, first: usize) -> Result<bool, String> {
        let end = self.waiting.len().min(first + self.wave_size as usize);
        let wave = &mut self.waiting[first..end];
        let request = |lane: usize| wave[lane].as_ref().map(|(request, _)| *request);
        let (mut live, mut calling) = (0, 0);
        for (lane, request) in (0..wave.len()).filter_map(|lane| Some((lane, request(lane)?))) {
            live |= 1 << lane;
            match request.meeting {
                Meeting::Barrier => {}
                Meeting::Ballot | Meeting::Permute => calling |= 1 << lane,
                Meeting::BrokenAssumption => {
                    let Request { index, value: line, .. } = request;
                    return Err(format!(
                        "the assumption on line {line} is false in work-item {index}"
                    ));
                }
            }
        }
        let operation =
            |lane| request(lane).map(|request| (request.meeting, request.active & live));
        let complete = lanes(calling).find_map(|lane| {
            let (_, members) = operation(lane)?;
            let agreed = lanes(members).all(|other| operation(other) == operation(lane));
            (agreed && members >> lane & 1 == 1).then_some(members)
        });
        let Some(members) = complete else {
            let Some(lane) = lanes(calling).next() else { return Ok(false) };
            let named = operation(lane).map_or(0, |(_, members)| members);
            return Err(format!(
                "lane {lane} names the lanes {named:#x} in a wave operation that they do not all make"
            ));
        };

        // A lane that takes no part reads as 0, as it does with `ds_bpermute`.
        let (mut values, mut votes) = ([0; 64], 0);
        for lane in lanes(members) {
            values[lane] = request(lane).map_or(0, |request| request.value);
            votes |= u64::from(values[lane] != 0) << lane;
        }
        for (request, fiber) in lanes(members).filter_map(|lane| wave[lane].take()) {
            let moved = values[(request.source & (self.wave_size - 1)) as usize];
            let result = if request.meeting == Meeting::Ballot { votes } else { moved.into() };
            self.ready.push_back((result, fiber));
        }
        Ok(true)
    }
}

impl Drop for Group<'_> {
    fn drop(&mut self) {
        for (_, mut fiber) in self.waiting.iter_mut().filter_map(Option::take) {
            // SAFETY: kernel code holds nothing that needs dropping, and cannot be unwound.
            unsafe { fiber.force_reset() };
        }
    }
}

fn lanes(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}
