//! Runs a group whose work-items wait for each other, each on a stack of its own.

use std::any::TypeId;
use std::cell::{Cell, RefCell};
use std::ptr;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};

use super::check::position;
use super::context::{Item, Outcome, Row, Stop};
use super::schedule::unflatten;
use super::stacks::Stacks;
use crate::base::element::DeviceValue;
use crate::ir::{DIFFERENT_BARRIERS, PARTIAL_GROUP, StackNeed};
use crate::runtime::Site;

/// Why a work-item is not running.
#[derive(Clone, Copy, Default)]
enum Wait {
    #[default]
    Ready,
    Barrier {
        vote: bool,
        site: Option<&'static Site>,
    },
    Ballot {
        vote: bool,
    },
    Shuffle {
        value: *const u8,
        result: *mut u8,
        ty: TypeId,
        size: usize,
        from: usize,
    },
    Done,
}

/// The reply to a work-item that waits at another barrier than its group. No count is as large.
const STRAY: u64 = u64::MAX;
/// The reply to a roll call in a group of which a work-item has failed.
const HAS_FAILED: u64 = STRAY - 1;

/// What a work-item shares with the scheduler.
#[derive(Default)]
pub struct Lane {
    yielder: Cell<Option<ptr::NonNull<Yielder<(), ()>>>>,
    wait: Cell<Wait>,
    /// The votes in favour: their count at a barrier, their mask at a ballot.
    reply: Cell<u64>,
    /// Whether it waits at a barrier that is meant for only those work-items that have not returned.
    excuses_returns: Cell<bool>,
    /// Whether it waits at a roll call, which orders no memory.
    calls_roll: Cell<bool>,
    has_failed: Cell<bool>,
    /// The number and the iteration of each loop and call around the latest call. Lanes with equal
    /// paths are at the same operation, and the least path is the earliest in program order.
    path: RefCell<Vec<(u32, u64)>>,
}

impl Lane {
    pub fn enter(&self, depth: u32, position: u32) {
        let mut path = self.path.borrow_mut();
        path.truncate(depth as usize);
        path.push((position, 0));
    }

    pub fn repeat(&self, depth: u32) {
        self.path.borrow_mut()[depth as usize - 1].1 += 1;
    }

    #[inline]
    fn suspend(&self, wait: Wait) -> u64 {
        self.wait.set(wait);
        if let Some(yielder) = self.yielder.get() {
            // SAFETY: a work-item reaches only its own lane, whose yielder lives as long as it does.
            unsafe { yielder.as_ref() }.suspend(());
        }
        self.reply.get()
    }

    /// Lets the others run, in case this work-item is waiting for one of them in a loop.
    pub fn pause(&self) {
        self.suspend(Wait::Ready);
    }

    /// Returns the number of votes in favour, or the reason why the work-item must fail.
    // A return from a call is mispredicted after the switch of stacks.
    #[inline(always)]
    pub fn barrier(&self, vote: bool, site: Option<&'static Site>) -> Result<u64, &'static str> {
        match self.suspend(Wait::Barrier { vote, site }) {
            STRAY => Err(DIFFERENT_BARRIERS),
            votes => Ok(votes),
        }
    }

    /// A barrier at which the checking mode does not miss the work-items that have returned.
    #[inline(always)]
    pub fn meet(&self, site: Option<&'static Site>) -> Result<(), &'static str> {
        self.excuses_returns.set(true);
        let outcome = self.barrier(false, site);
        self.excuses_returns.set(false);
        outcome.map(drop)
    }

    /// Goes on only if the whole group gets here. If one is missing because it has failed, its fault is
    /// the only one.
    pub fn roll_call(&self, item: Item<'_>) -> Outcome<()> {
        self.calls_roll.set(true);
        let outcome = self.barrier(true, item.site);
        self.calls_roll.set(false);
        match outcome.map_err(|reason| item.fault_with(reason))? {
            HAS_FAILED => Err(Stop),
            here if here as usize == item.row.worker.size.iter().product::<usize>() => Ok(()),
            _ => Err(item.fault_with(PARTIAL_GROUP)),
        }
    }

    pub fn note_failure(&self) {
        self.has_failed.set(true);
    }

    pub fn ballot(&self, vote: bool) -> u64 {
        self.suspend(Wait::Ballot { vote })
    }

    pub fn shuffle<T: DeviceValue>(&self, value: T, from: usize) -> T {
        let mut result = value;
        self.suspend(Wait::Shuffle {
            value: (&raw const value).cast(),
            result: (&raw mut result).cast(),
            ty: TypeId::of::<T>(),
            size: size_of::<T>(),
            from,
        });
        result
    }

    /// Whether both wait at one barrier, in the same call and iteration. It needs the traced form.
    fn waits_with(&self, other: &Self) -> bool {
        match (self.wait.get(), other.wait.get()) {
            (Wait::Barrier { site: Some(own), .. }, Wait::Barrier { site: Some(theirs), .. }) => {
                (ptr::eq(own, theirs) || own == theirs) && self.path == other.path
            }
            _ => self.path == other.path,
        }
    }

    fn is_ready(&self) -> bool {
        matches!(self.wait.get(), Wait::Ready)
    }
}

/// One thread's stacks and lanes.
pub struct Fibers {
    stacks: Stacks,
    lanes: Vec<Lane>,
}

type Fiber = Coroutine<(), (), (), DefaultStack>;

impl Fibers {
    /// Fibers for groups of `count` work-items, or why there are none.
    pub fn new(need: StackNeed, count: usize) -> Result<Self, String> {
        let lanes = std::iter::repeat_with(Lane::default).take(count).collect();
        Ok(Self { stacks: Stacks::new(need, count)?, lanes })
    }

    /// Runs the whole group of `group`, which is its first row.
    pub fn run_group(&mut self, group: &Row<'_>) {
        let worker = group.worker;
        let start = |(rank, (lane, stack)): (usize, (&Lane, DefaultStack))| {
            lane.wait.set(Wait::Ready);
            lane.has_failed.set(false);
            lane.path.borrow_mut().clear();
            let body = move |yielder: &Yielder<(), ()>, ()| {
                lane.yielder.set(Some(yielder.into()));
                let first = unflatten(rank, worker.size);
                worker.run_row(&Row { first, len: 1, lane: Some(lane), ..*group });
            };
            // SAFETY: the fiber ends, or is dropped, before this function returns.
            unsafe { Fiber::with_stack_unchecked(stack, body) }
        };
        let mut fibers: Vec<_> =
            self.lanes.iter().zip(self.stacks.free.drain(..)).enumerate().map(start).collect();
        loop {
            let mut busy = false;
            let waves = self
                .lanes
                .chunks(worker.launch.wave_size)
                .zip(fibers.chunks_mut(worker.launch.wave_size));
            for (lanes, fibers) in waves {
                busy |= run_wave(lanes, fibers);
            }
            if !busy && !release_barrier(&self.lanes, group) {
                break;
            }
        }
        self.stacks.free.extend(fibers.into_iter().map(Fiber::into_stack));
    }
}

/// Runs a wave until each lane is at a barrier or done, or until one pauses, which gives true.
fn run_wave(lanes: &[Lane], fibers: &mut [Fiber]) -> bool {
    loop {
        let (mut paused, mut earliest) = (false, None::<&Lane>);
        for (lane, fiber) in lanes.iter().zip(&mut *fibers) {
            if lane.is_ready() && fiber.resume(()) == CoroutineResult::Return(()) {
                lane.wait.set(Wait::Done);
            }
            match lane.wait.get() {
                Wait::Ready => paused = true,
                Wait::Ballot { .. } | Wait::Shuffle { .. }
                    if earliest.is_none_or(|other| lane.path < other.path) =>
                {
                    earliest = Some(lane);
                }
                _ => {}
            }
        }
        match earliest {
            Some(earliest) if !paused => release_wave(lanes, earliest),
            _ => return paused,
        }
    }
}

/// Completes the operation at which `earliest` waits, for all lanes that wait at it.
fn release_wave(lanes: &[Lane], earliest: &Lane) {
    let (mut votes, mut active) = (0, 0u64);
    for (id, lane) in lanes.iter().enumerate() {
        let wait = lane.wait.get();
        if matches!(wait, Wait::Ballot { .. } | Wait::Shuffle { .. }) && lane.path == earliest.path
        {
            active |= 1 << id;
            votes |= u64::from(matches!(wait, Wait::Ballot { vote: true })) << id;
        }
    }
    let member = |id: usize| lanes.get(id).filter(|_| active >> id & 1 == 1);
    for lane in (0..lanes.len()).filter_map(member) {
        if let Wait::Shuffle { result, ty, size, from, .. } = lane.wait.get()
            && let Some(Wait::Shuffle { value, ty: sent, .. }) = member(from).map(|l| l.wait.get())
            && sent == ty
        {
            // SAFETY: both are variables of one type in suspended calls of `Lane::shuffle`, and a
            // `value` is never a `result`.
            unsafe { ptr::copy_nonoverlapping(value, result, size) }
        }
    }
    for lane in (0..lanes.len()).filter_map(member) {
        lane.reply.set(votes);
        lane.wait.set(Wait::Ready);
    }
}

/// Lets the lanes that wait at a barrier go on. Gives false if there are none.
fn release_barrier(lanes: &[Lane], group: &Row<'_>) -> bool {
    // The checking mode compares the barriers itself, and says more.
    if group.worker.launch.compares_barriers && group.worker.checker.is_none() && fail_strays(lanes)
    {
        return true;
    }
    let (mut votes, mut waiting, mut has_failed) = (0, false, false);
    for lane in lanes {
        has_failed |= lane.has_failed.get();
        if let Wait::Barrier { vote, .. } = lane.wait.get() {
            votes += u64::from(vote);
            waiting = true;
        }
    }
    let is_whole_roll_call =
        || lanes.iter().all(|lane| lane.calls_roll.get() && lane.path == lanes[0].path);
    if let Some(checker) = group.worker.checker.as_ref().filter(|_| !is_whole_roll_call()) {
        checker.borrow_mut().clock.barrier();
        check_barrier(lanes, group);
    }
    for lane in lanes.iter().filter(|lane| matches!(lane.wait.get(), Wait::Barrier { .. })) {
        lane.reply.set(if has_failed && lane.calls_roll.get() { HAS_FAILED } else { votes });
        lane.wait.set(Wait::Ready);
    }
    waiting
}

/// Wakes the lanes that wait at another barrier than the first one does, so that they fail. Gives
/// false if there are none.
fn fail_strays(lanes: &[Lane]) -> bool {
    let mut waiting = lanes.iter().filter(|lane| matches!(lane.wait.get(), Wait::Barrier { .. }));
    let Some(first) = waiting.next() else { return false };
    let mut any = false;
    for stray in waiting.filter(|lane| !lane.waits_with(first)) {
        stray.reply.set(STRAY);
        stray.wait.set(Wait::Ready);
        any = true;
    }
    any
}

/// Reports a barrier that a work-item has missed.
fn check_barrier(lanes: &[Lane], group: &Row<'_>) -> Option<()> {
    let site = |lane: &Lane| match lane.wait.get() {
        Wait::Barrier { site, .. } => site,
        _ => None,
    };
    let first = lanes.iter().position(|lane| site(lane).is_some())?;
    let is_here = |lane: &Lane| site(lane).is_some() && lane.path == lanes[first].path;
    let is_excused = |lane: &Lane| site(lane).is_none() && lanes[first].excuses_returns.get();
    let stray = lanes.iter().position(|lane| !is_here(lane) && !is_excused(lane))?;
    let worker = group.worker;
    let global = |rank| {
        let local = unflatten(rank, worker.size);
        std::array::from_fn(|axis| group.origin[axis] + local[axis])
    };
    let mut checker = worker.checker.as_ref()?.borrow_mut();
    let elsewhere = match site(&lanes[stray]) {
        None => "has returned".to_owned(),
        here if here == site(&lanes[first]) => "reaches it in another call or iteration".to_owned(),
        other => format!("waits at {}", position(other)),
    };
    let reason = format!(
        "only {} of the group's {} work-items reach this barrier: work-item {} {elsewhere}",
        lanes.iter().filter(|lane| is_here(lane)).count(),
        lanes.len(),
        checker.name(global(stray)),
    );
    if checker.is_first_finding(global(first)) {
        worker.fault(site(&lanes[first]), global(first), false, &|| reason.clone());
    }
    Some(())
}
