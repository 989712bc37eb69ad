//! The one way in which rocarray spreads work over the host's cores.
//!
//! A rayon worker that waits in one of rayon's own calls runs other tasks meanwhile. Such a task
//! would see the waiting one's device, streams and faults, and could block on a lock that it holds.
//! So here the caller does the work itself, idle workers of its pool join in, and it waits, with a
//! plain sleep, only for those that did. It never depends on a worker being free.

use std::any::Any;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
// These locks keep all their state in themselves. Those of `parking_lot` share a table, which a
// pool's thread could hold at a fork.
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::base::fork;

/// How often a caller polls for its helpers' end before it sleeps.
const POLLS: usize = 64;
/// How many of rocarray's own pools, each of another size, are kept.
const KEPT_POOLS: usize = 4;

type Work<'a> = &'a (dyn Fn() + Sync);

/// Work that one thread offers to *helpers*: tasks that it has spawned on a pool.
#[derive(Default)]
struct Offer {
    state: Mutex<State>,
    /// Signalled when the last helper leaves the work.
    deserted: Condvar,
}

#[derive(Default)]
struct State {
    work: Option<Work<'static>>,
    /// How many more helpers may join the work.
    vacancies: usize,
    /// The helpers that have not started yet. They join whatever work is on offer when they do, so
    /// a thread in a busy pool does not pile tasks up.
    queued: usize,
    working: usize,
    panic: Option<Box<dyn Any + Send>>,
}

thread_local! {
    /// The thread's offer while it is not in use, and the [`fork::generation`] of its helpers.
    static IDLE_OFFER: Cell<Option<(usize, Arc<Offer>)>> = const { Cell::new(None) };
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Offer {
    /// Runs `own`, while up to `helpers` threads of `pool`, or of the current pool, run `work`.
    fn during<R>(
        self: &Arc<Self>,
        pool: Option<&ThreadPool>,
        helpers: usize,
        work: Work<'_>,
        own: impl FnOnce() -> R,
    ) -> R {
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            let mut state = lock(&self.state);
            // SAFETY: only helpers that `working` counts use the reference, and `withdraw` removes
            // it and waits for them before this function returns or unwinds.
            state.work = Some(unsafe { std::mem::transmute::<Work<'_>, Work<'static>>(work) });
            state.vacancies = helpers;
            let missing = helpers.saturating_sub(state.queued);
            state.queued += missing;
            drop(state);
            for _ in 0..missing {
                let offer = Arc::clone(self);
                match pool {
                    Some(pool) => pool.spawn(move || offer.help()),
                    None => rayon::spawn(move || offer.help()),
                }
            }
            own()
        }));
        match (outcome, self.withdraw()) {
            (Err(panic), _) | (_, Some(panic)) => resume_unwind(panic),
            (Ok(result), None) => result,
        }
    }

    fn help(&self) {
        let mut state = lock(&self.state);
        state.queued -= 1;
        let Some(work) = state.work.filter(|_| state.vacancies > 0) else { return };
        state.vacancies -= 1;
        state.working += 1;
        drop(state);
        let panic = catch_unwind(AssertUnwindSafe(work)).err();
        let mut state = lock(&self.state);
        state.panic = state.panic.take().or(panic);
        state.working -= 1;
        if state.working == 0 && state.work.is_none() {
            drop(state);
            self.deserted.notify_one();
        }
    }

    /// Stops more helpers from joining, and waits for those that have. Returns the payload if one
    /// of them panicked.
    fn withdraw(&self) -> Option<Box<dyn Any + Send>> {
        let (mut state, mut polls) = (lock(&self.state), 0);
        state.work = None;
        while state.working > 0 {
            polls += 1;
            state = if polls <= POLLS {
                drop(state);
                std::thread::yield_now();
                lock(&self.state)
            } else {
                self.deserted.wait(state).unwrap_or_else(PoisonError::into_inner)
            };
        }
        state.panic.take()
    }
}

/// A pool that runs none of the program's tasks, and is as large as the current one. `None` if the
/// system refuses its threads.
fn own_pool() -> Option<Arc<ThreadPool>> {
    /// The pools' [`fork::generation`], and the pools, with the last used at the end.
    static POOLS: Mutex<(usize, Vec<Arc<ThreadPool>>)> = Mutex::new((0, Vec::new()));
    let (size, mut kept) = (threads(), lock(&POOLS));
    if kept.0 != fork::generation() {
        // Dropping a pool signals its threads, which exist only in the parent process. So leak it.
        std::mem::forget(std::mem::replace(&mut *kept, (fork::generation(), Vec::new())));
    }
    let pools = &mut kept.1;
    let pool = match pools.iter().position(|pool| pool.current_num_threads() == size) {
        Some(place) => pools.remove(place),
        None => {
            let builder = ThreadPoolBuilder::new().num_threads(size);
            Arc::new(builder.thread_name(|index| format!("rocarray-{index}")).build().ok()?)
        }
    };
    if pools.len() == KEPT_POOLS {
        pools.remove(0);
    }
    pools.push(pool.clone());
    Some(pool)
}

/// The most threads that work of the calling thread may use, itself included.
pub(crate) fn threads() -> usize {
    rayon::current_num_threads()
}

/// Calls `work` on this thread, and on as many of `threads - 1` others as become free in time. One
/// call must be able to do all of the work.
pub(crate) fn together(threads: usize, work: Work<'_>) {
    if threads <= 1 {
        return work();
    }
    let generation = fork::generation();
    let pool = match generation {
        0 => None,
        // The program's pools may have been made before the fork, and have no threads here.
        _ => match own_pool() {
            None => return work(),
            pool => pool,
        },
    };
    let idle = IDLE_OFFER.try_with(Cell::take).ok().flatten();
    let offer = idle.filter(|idle| idle.0 == generation).unwrap_or_default().1;
    offer.during(pool.as_deref(), threads - 1, work, work);
    let _ = IDLE_OFFER.try_with(|idle| idle.set(Some((generation, offer))));
}

/// Calls `task` once with each number below `count`, in any order and on any of the [`threads`].
pub(crate) fn for_each(count: usize, task: &(dyn Fn(usize) + Sync)) {
    if count <= 1 {
        return (0..count).for_each(task);
    }
    // Tasks that run at the same time come from different parts of the range, so that their threads
    // do not contend for the first touch of one page.
    let (parts, next) = (threads().min(count), AtomicUsize::new(0));
    let part_len = count.div_ceil(parts);
    together(parts, &|| {
        let turns = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
        let indices = turns
            .take_while(|turn| turn / parts < part_len)
            .map(|turn| turn % parts * part_len + turn / parts);
        indices.filter(|&index| index < count).for_each(task);
    });
}

/// Calls `task` with each of `pieces`, in any order and on any of the [`threads`].
#[cfg(feature = "fft")]
pub(crate) fn for_each_of<P: Send>(pieces: impl Iterator<Item = P>, task: impl Fn(P) + Sync) {
    let pieces: Vec<_> = pieces.map(|piece| Mutex::new(Some(piece))).collect();
    for_each(pieces.len(), &|index| lock(&pieces[index]).take().into_iter().for_each(&task));
}

/// Runs `body`, which calls a library that uses rayon by itself, on one of rocarray's own pools.
/// This thread sleeps meanwhile. `body` must not call rocarray, as it runs on another thread.
#[cfg(feature = "linalg")]
pub(crate) fn apart<R: Send>(body: impl FnOnce() -> R + Send) -> R {
    let Some(pool) = own_pool() else { return body() };
    let (sender, receiver) = std::sync::mpsc::sync_channel(1);
    let job = Mutex::new(Some((body, sender)));
    let work = || {
        if let Some((body, sender)) = lock(&job).take() {
            let _ = sender.send(body());
        }
    };
    let wait = || {
        let polled = (0..POLLS).find_map(|_| {
            std::thread::yield_now();
            receiver.try_recv().ok()
        });
        polled.or_else(|| receiver.recv().ok())
    };
    let result = Arc::<Offer>::default().during(Some(&pool), 1, &work, wait);
    result.expect("only a panic leaves no result, and `during` passes that on")
}
