//! A thread that waits for the CPU back end runs no other task, and needs no free worker.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Barrier, Mutex, RwLock};

use rayon::{ThreadPool, ThreadPoolBuilder};
use rocarray::prelude::*;
use rocarray_tests::alone;

use crate::workload::{self, bump};

fn pool(threads: usize) -> ThreadPool {
    ThreadPoolBuilder::new().num_threads(threads).build().unwrap()
}

/// Runs `body` while `count` workers of the current pool are blocked on a lock that it holds.
fn with_blocked_workers(count: usize, body: impl FnOnce()) {
    let shared = Arc::new((RwLock::new(()), Barrier::new(count + 1)));
    let _held = shared.0.write();
    for shared in std::iter::repeat_n(&shared, count).cloned() {
        rayon::spawn(move || {
            shared.1.wait();
            drop(shared.0.read());
        });
    }
    shared.1.wait();
    body();
}

#[test]
fn a_waiting_worker_runs_no_other_task() {
    thread_local!(static INSIDE: Cell<bool> = const { Cell::new(false) });
    static INTRUDED: AtomicBool = AtomicBool::new(false);
    alone(|| {
        pool(3).install(|| {
            with_blocked_workers(2, || {
                // Only this worker is free to take the task, and any wait in rayon would.
                rayon::spawn(|| INTRUDED.store(INSIDE.get(), Ordering::Relaxed));
                rayon::spawn_broadcast(|_| _ = INTRUDED.fetch_or(INSIDE.get(), Ordering::Relaxed));
                INSIDE.set(true);
                workload::run().unwrap();
                INSIDE.set(false);
                assert!(!INTRUDED.load(Ordering::Relaxed));
            });
        });
    });
}

#[test]
fn work_ends_while_the_whole_global_pool_is_blocked() {
    alone(|| {
        ThreadPoolBuilder::new().num_threads(3).build_global().unwrap();
        with_blocked_workers(3, || workload::run().unwrap());
    });
}

#[test]
fn every_worker_of_a_pool_can_be_inside_a_call() {
    pool(3).broadcast(|_| workload::run().unwrap());
}

#[test]
fn tasks_of_one_pool_keep_their_own_faults_devices_and_locks() {
    const LEN: usize = 1 << 10;
    let (pool, lock) = (pool(4), Mutex::new(()));
    let task = |number: usize| {
        let device = [Device::cpu(), Device::cpu_wave64()][number / 2 % 2].clone();
        let _held = number.is_multiple_of(3).then(|| lock.lock());
        device.scope(|| {
            for extra in [number % 2, 0] {
                let mut y = RocArray::<u32>::zeros(LEN).unwrap();
                bump(&mut y).launch(LEN + extra).unwrap();
                assert_eq!(*y.device(), device);
            }
        });
        assert_eq!(synchronize().is_err(), number % 2 == 1);
    };
    alone(|| {
        std::thread::scope(|scope| {
            for first in 0..6 {
                let (pool, task) = (&pool, &task);
                scope.spawn(move || (first..first + 60).for_each(|n| pool.install(|| task(n))));
            }
        });
    });
}

/// Each work-item waits up to `patience` polls for `wanted` of them to be running at once.
#[roc_kernel]
fn gather(wanted: u32, patience: u64, counts: &mut [u32]) {
    let running = atomic_add(&mut counts[0], 1) + 1;
    atomic_max(&mut counts[1], running);
    let mut polls = 0;
    while polls < patience && atomic_load(&counts[1]) < wanted {
        polls += 1;
    }
    atomic_sub(&mut counts[0], 1);
}

#[test]
fn install_chooses_the_number_of_threads() {
    let most_at_once = |threads: usize, wanted: usize, patience| {
        pool(threads).install(|| {
            let mut counts = Device::cpu().scope(|| RocArray::zeros(2)).unwrap();
            gather(wanted as u32, patience, &mut counts).launch(64).unwrap();
            counts.get(1).unwrap() as usize
        })
    };
    alone(|| {
        for threads in [1, 2, 5] {
            assert_eq!(most_at_once(threads, threads, u64::MAX), threads);
            assert!(most_at_once(threads, threads + 1, 2000) <= threads);
        }
    });
}
