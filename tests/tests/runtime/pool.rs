//! How much the pool holds, and how often it calls the driver, under many patterns of allocation.

use rocarray::PoolStats;
use rocarray::prelude::*;
use rocarray_tests::{Random, alone, on_emulator, require};

use crate::support::*;

fn bytes(len: usize) -> RocArray<u8> {
    // SAFETY: the array is never read.
    unsafe { RocArray::uninit(len) }.unwrap()
}

#[track_caller]
fn assert_modest(times: usize) {
    let PoolStats { reserved, peak, .. } = pool().stats();
    assert!(reserved <= (times * peak).max(32 * MIB), "{reserved} bytes for a peak of {peak}");
}

/// Asserts that `pass` stops taking memory from the driver within `warm_up` calls.
#[track_caller]
fn assert_settles(warm_up: usize, mut pass: impl FnMut()) {
    (0..warm_up).for_each(|_| pass());
    let before = pool().stats().driver_allocations;
    (0..3).for_each(|_| pass());
    assert_eq!(pool().stats().driver_allocations, before);
}

#[test]
fn an_array_that_grows_leaves_little_behind() {
    alone(|| {
        assert_settles(5, || {
            let mut _live = bytes(0);
            for step in 1..=if on_emulator() { 16 } else { 40 } {
                _live = bytes(step * 2 * MIB);
                assert_modest(3);
            }
        });
    });
}

#[test]
fn a_survivor_does_not_pin_a_large_segment() {
    alone(|| {
        pool().set_limit(64 * MIB);
        for size in [1, MIB, MIB + 1, 2 * MIB, 5 * MIB, 14 * MIB] {
            drop(bytes(50 * MIB));
            let _in_a_free_segment = bytes(size);
            drop(bytes(50 * MIB));
            pool().trim();
        }
        pool().trim();
        drop(bytes(50 * MIB));
        let (most, _beside_a_live_array) = (bytes(40 * MIB), bytes(6 * MIB));
        drop(most);
        assert_eq!(pool().trim(), 50 * MIB);
    });
}

#[test]
fn the_rest_of_a_segment_serves_when_memory_runs_out() {
    alone(|| {
        pool().set_limit(16 * MIB);
        drop(bytes(16 * MIB));
        drop([9, 4, 2, 1].map(|size| bytes(size * MIB)));
        drop(bytes(16 * MIB));
        assert_eq!(pool().stats().driver_allocations, 1);
    });
}

#[test]
fn a_loop_settles_whatever_was_cached_before() {
    alone(|| {
        for phases in [&[(1, 24), (3, 8), (12, 2), (24, 1)][..], &[(2, 5), (1, 7), (3, 3), (1, 20)]]
        {
            assert_settles(2, || {
                for &(count, size) in phases {
                    drop((0..count).map(|_| bytes(size * MIB)).collect::<Vec<_>>());
                    assert_modest(4);
                }
            });
        }
    });
}

/// Replaces arrays at random, in phases that each have a range of sizes and a number of live bytes.
fn churn(seed: u64, streams: &[Stream]) {
    let (mut random, mut live) = (Random(seed), Vec::<RocArray<u8>>::new());
    let mut survivors = Vec::new();
    for _ in 0..if on_emulator() { 6 } else { 60 } {
        let (mut size, room) = (1 << (12 + random.below(12)), (4 + random.below(20)) * MIB);
        let (pattern, is_queue) = (random.below(4), random.below(2) == 0);
        for _ in 0..60 {
            size = match pattern {
                0 => size + size / 16,
                1 => size - size / 16,
                _ => size,
            }
            .min(room);
            let size = if pattern == 2 { 1 + random.below(size) } else { size };
            while live.iter().map(RocArray::len).sum::<usize>() + size > room {
                live.remove(if is_queue { 0 } else { random.below(live.len()) });
            }
            live.push(streams[random.below(streams.len())].scope(|| bytes(size)));
            assert_modest(4);
        }
        survivors.push(bytes(1 + random.below(MIB / 16)));
    }
}

#[test]
fn the_pool_stays_near_its_peak_under_random_patterns() {
    alone(|| {
        let streams = [(); 5].map(|()| Stream::new().unwrap());
        (0..4).for_each(|seed| churn(seed, &streams[..1 + seed as usize % 2 * 4]));
        pool().trim();
        assert_eq!(pool().stats().reserved, 0);
    });
}

#[test]
fn threads_that_allocate_at_once_stay_near_the_peak() {
    alone(|| {
        let work = |seed| {
            let mut random = Random(seed);
            (1..=12).for_each(|step| drop(bytes(step * MIB + random.below(MIB))));
        };
        std::thread::scope(|scope| (0..8).for_each(|seed| drop(scope.spawn(move || work(seed)))));
        assert_modest(4);
    });
}

#[test]
fn many_streams_share_segments() {
    alone(|| {
        let count = if on_emulator() { 40 } else { 500 };
        let streams: Vec<_> = (0..count).map(|_| Stream::new().unwrap()).collect();
        let keep = |stream: &Stream| {
            stream.scope(|| (RocArray::<u8>::zeros(1000).unwrap(), array(64, 7)).1)
        };
        let kept: Vec<_> = streams.iter().map(keep).collect();
        assert_eq!(pool().stats().reserved, 2 * MIB);
        kept.iter().for_each(|x| assert_all(x, 7));
    });
}

#[test]
fn busy_streams_wait_for_each_other_only_when_the_pool_is_large() {
    require!("gpu");
    alone(|| {
        let (mut gate, mut seed) = (Gate::new(), array(64, 5));
        let streams = [(); 8].map(|()| warm_stream());
        let mut results = [(); 8].map(|()| array(64, 0));
        synchronize().unwrap();
        gate.close(&streams[0]);
        fill(&mut seed, 1).on(&streams[0]).launch(64).unwrap();
        for (salt, (stream, result)) in (0..).zip(streams.iter().zip(&mut results)) {
            stream.scope(|| {
                // SAFETY: only the elements that `copy` writes are read.
                let mut scratch = unsafe { RocArray::<u32>::uninit(2 * MIB) }.unwrap();
                copy(&seed, &mut scratch).launch(64).unwrap();
                mix(&mut scratch, salt).launch(64).unwrap();
                copy(&scratch, result).launch(64).unwrap();
            });
            assert_modest(4);
        }
        assert_eq!(pool().stats().reserved, 2 * MIB + 3 * 8 * MIB);
        gate.open();
        (0..).zip(&results).for_each(|(salt, result)| assert_all(result, mixed(1, salt)));
    });
}
