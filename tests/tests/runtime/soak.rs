//! Many threads mix every kind of operation, with faults and failed allocations, against a model.

use std::sync::Mutex;
use std::time::Instant;

use rocarray::Error;
use rocarray::prelude::*;
use rocarray_tests::{Random, alone};

use crate::support::*;

const THREADS: u32 = 16;
const LIMIT: usize = 256 * MIB;

/// An array, and the value that all its elements should have.
type Tracked = (RocArray<u32>, u32);

struct Worker<'a> {
    random: Random,
    /// Two of its own, and one that all threads use.
    streams: [&'a Stream; 3],
    arrays: Vec<Tracked>,
    /// Where threads leave arrays for each other, with work in flight.
    market: &'a Mutex<Vec<Tracked>>,
    /// What its failing kernels could write.
    victim: RocArray<u32>,
    pinned: PinnedArray<u32>,
    replayed: (Graph, Tracked),
    next_tag: u32,
    /// The reasons of its faults that have not arrived.
    due: Vec<String>,
    refusals: usize,
}

impl Worker<'_> {
    /// Ticks off the faults of a wait, and says whether there were none.
    fn collect<T>(&mut self, result: rocarray::Result<T>) -> Option<T> {
        let error = match result {
            Ok(value) => return Some(value),
            Err(error) => error,
        };
        for reason in reasons::<()>(Err(error)) {
            let place = self.due.iter().position(|due| *due == reason);
            self.due.remove(place.unwrap_or_else(|| panic!("`{reason}` is repeated or another's")));
        }
        None
    }

    /// Repeats a wait until it has reported all its faults.
    fn check(&mut self, (x, value): &Tracked) {
        let host = loop {
            if let Some(host) = self.collect(x.to_vec()) {
                break host;
            }
        };
        assert!(host.iter().all(|element| element == value), "a wrong result");
    }

    fn step(&mut self) {
        let (salt, len) = (self.random.bits() as u32, 64 << self.random.below(7));
        if self.arrays.len() < 4 {
            return self.arrays.push((array(len, salt), salt));
        }
        let (mut x, mut value) = self.arrays.swap_remove(self.random.below(self.arrays.len()));
        let len = x.len();
        match self.random.below(100) {
            0..35 => {
                mix(&mut x, salt).launch(len).unwrap();
                value = mixed(value, salt);
            }
            35..45 => {
                let mut next = RocArray::zeros(len).unwrap();
                copy(&x, &mut next).launch(len).unwrap();
                x = next;
            }
            45..53 => x = x.clone(),
            53..58 => {
                x.copy_from_slice(&vec![salt; len]).unwrap();
                value = salt;
            }
            58..66 => {
                let mut market = self.market.lock().unwrap();
                market.push((x, value));
                let place = self.random.below(market.len());
                (x, value) = market.swap_remove(place);
            }
            66..76 => return self.check(&(x, value)),
            76..80 => {
                self.pinned.copy_from(&x.slice(s![..64]).unwrap()).unwrap();
                loop {
                    let right = self.pinned.as_slice().map(|host| host == [value; 64]);
                    if let Some(right) = self.collect(right) {
                        break assert!(right, "a wrong pinned copy");
                    }
                }
            }
            80..83 => {
                let (graph, (_, value)) = &mut self.replayed;
                graph.launch().unwrap();
                *value = mixed(mixed(*value, 0), 1);
            }
            83..87 => {
                self.next_tag += 1;
                self.due.push(format!("tag {}", self.next_tag));
                fail(&mut self.victim, self.next_tag).launch(1 + salt as usize % 300).unwrap();
            }
            87..90 => {
                // The first never fits. The second does unless other threads hold as much.
                let bytes = if salt % 8 == 0 { LIMIT / 3 } else { LIMIT - 256 };
                // SAFETY: the array is never read.
                match unsafe { RocArray::<u8>::uninit(bytes) } {
                    Ok(_) => assert_eq!(bytes, LIMIT / 3),
                    Err(Error::OutOfMemory { .. }) => self.refusals += 1,
                    Err(other) => panic!("{other}"),
                }
            }
            90..94 => {
                let event = Event::record().unwrap();
                self.streams[self.random.below(3)].wait(&event).unwrap();
            }
            94..97 => {
                let waited = self.streams[self.random.below(3)].synchronize();
                self.collect(waited);
            }
            _ => self.drain(),
        }
        self.arrays.push((x, value));
    }

    fn drain(&mut self) {
        self.collect(synchronize());
        assert_eq!(self.due, [""; 0], "faults were lost");
    }
}

/// Gives the faults and the failed allocations of one thread.
fn work(seed: u32, steps: usize, common: &Stream, market: &Mutex<Vec<Tracked>>) -> (usize, usize) {
    let (own, mut x) = ([(); 2].map(|()| Stream::new().unwrap()), array(64, 0));
    let graph =
        Graph::capture(|| (0..2).try_for_each(|salt| mix(&mut x, salt).launch(64))).unwrap();
    let mut worker = Worker {
        random: Random(seed.into()),
        streams: [&own[0], &own[1], common],
        arrays: Vec::new(),
        market,
        victim: array(1, 0),
        pinned: PinnedArray::zeros(64).unwrap(),
        replayed: (graph, (x, 0)),
        next_tag: seed << 20,
        due: Vec::new(),
        refusals: 0,
    };
    for _ in 0..steps {
        match worker.streams.get(worker.random.below(5)) {
            Some(&stream) => stream.scope(|| worker.step()),
            None => worker.step(),
        }
    }
    worker.drain();
    worker.arrays.iter().chain([&worker.replayed.1]).for_each(|(x, value)| assert_all(x, *value));
    ((worker.next_tag - (seed << 20)) as usize, worker.refusals)
}

/// The process's resident bytes, where the system tells.
fn resident() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kib =
        status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next());
    kib.map_or(0, |kib| kib.parse::<usize>().unwrap() << 10)
}

/// Gives the resident bytes after each of four rounds.
fn soak(operations: usize) -> [usize; 4] {
    let (device, start) = (Device::current().unwrap(), Instant::now());
    device.pool().set_limit(LIMIT);
    let common = Stream::new().unwrap();
    [0, 1, 2, 3].map(|round| {
        let market = Mutex::new((0..8).map(|value| (array(64, value), value)).collect());
        let (faults, refusals) = std::thread::scope(|scope| {
            let (common, market, steps) = (&common, &market, operations / 4 / THREADS as usize);
            let spawn =
                |thread| scope.spawn(move || work(round * THREADS + thread, steps, common, market));
            let threads: Vec<_> = (0..THREADS).map(spawn).collect();
            let counts = threads.into_iter().map(|thread| thread.join().unwrap());
            counts.fold((0, 0), |sum, counts| (sum.0 + counts.0, sum.1 + counts.1))
        });
        assert!(faults > 0 && refusals > 0);
        market.into_inner().unwrap().iter().for_each(|(x, value)| assert_all(x, *value));
        common.synchronize().unwrap();
        device.pool().trim();
        assert_eq!(device.pool().stats().reserved, 0);
        let (resident, free) = (resident(), device.free_memory().unwrap());
        println!(
            "{:?}: {faults} faults, {refusals} refusals, {} KiB resident, {} KiB free on {device}",
            start.elapsed(),
            resident >> 10,
            free >> 10
        );
        resident
    })
}

#[test]
fn a_short_soak_is_right() {
    alone(|| _ = soak(16_000));
}

#[test]
#[ignore = "takes minutes without a GPU; run it by itself"]
fn a_million_operations_are_right_and_leak_nothing() {
    let [_, warm, _, last] = soak(1_000_000);
    assert!(last <= warm + 16 * MIB, "resident memory grew from {warm} to {last} bytes");
}
