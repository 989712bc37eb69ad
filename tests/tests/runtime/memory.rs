//! The pool, and copies to and from pageable memory.

use rocarray::Error;
use rocarray::prelude::*;
use rocarray_tests::{Child, Random, TempDir, alone, require};

use crate::support::*;

fn bytes(len: usize) -> rocarray::Result<RocArray<u8>> {
    RocArray::zeros(len)
}

#[test]
fn the_cache_is_released_before_the_limit_is_reported() {
    alone(|| {
        pool().set_limit(64 * MIB);
        drop(bytes(32 * MIB).unwrap());
        let kept = bytes(48 * MIB).unwrap();
        let error = bytes(32 * MIB).unwrap_err();
        let Error::OutOfMemory { requested, in_use, cached, limit, .. } = error else {
            panic!("{error}")
        };
        assert_eq!((requested, in_use, cached, limit), (32 * MIB, 48 * MIB, 0, Some(64 * MIB)));
        assert_says(bytes(32 * MIB), "32 MiB requested, 48 MiB in use, 0 B cached, ");
        assert_says(bytes(32 * MIB), " free; the pool's limit is 64 MiB");
        drop((kept, bytes(16 * MIB).unwrap()));
        drop(bytes(64 * MIB).unwrap());

        pool().set_limit(1024);
        assert_eq!(pool().stats().reserved, 0);
        let _exactly = bytes(1024).unwrap();
        assert!(bytes(1).is_err());
        pool().set_limit(usize::MAX);
        assert_eq!(pool().stats().limit, None);
        bytes(65 * MIB).unwrap();
    });
}

#[test]
fn an_absurd_request_fails_with_the_figures_and_the_device_goes_on() {
    assert_says(bytes(1 << 50), "1 PiB requested, ");
    for len in [1 << 50, isize::MAX as usize] {
        assert!(matches!(bytes(len), Err(Error::OutOfMemory { free: 1.., .. })));
        assert!(matches!(RocArray::<u8>::unified(len), Err(Error::OutOfMemory { .. })));
        assert!(matches!(PinnedArray::<u8>::zeros(len), Err(Error::OutOfMemory { .. })));
    }
    assert_eq!(bytes(1024).unwrap().to_vec().unwrap(), [0; 1024]);
}

#[test]
fn the_cache_is_released_when_the_driver_runs_out() {
    require!("emulator");
    let Some(child) = Child::of(|| {
        drop(bytes(60 * MIB).unwrap());
        elsewhere(|| drop(bytes(30 * MIB).unwrap()));
        assert_eq!(pool().stats().cached, 90 * MIB);
        let _most = bytes(90 * MIB).unwrap();
        let error = bytes(40 * MIB).unwrap_err();
        let Error::OutOfMemory { requested, in_use, cached, free, .. } = error else {
            panic!("{error}")
        };
        assert_eq!((requested, in_use, cached), (40 * MIB, 90 * MIB, 0));
        assert_eq!(free, Device::current().unwrap().free_memory().unwrap());
    }) else {
        return;
    };
    child.env("AMD_CARD_MEMORY_MIB", "128").passes();
}

#[test]
fn host_memory_that_the_system_lacks_is_refused() {
    let Some(child) = Child::of(|| {
        assert_eq!(Device::cpu().total_memory(), 100 * MIB);
        assert_says(bytes(41 * MIB), "41 MiB requested, 0 B in use, 0 B cached, 40 MiB free");
        let _within_the_container = [bytes(40 * MIB).unwrap(), bytes(40 * MIB).unwrap()];
        assert_says(bytes(40 * MIB), "80 MiB in use");
        assert_says(bytes(1).unwrap().broadcast(41 * MIB).unwrap().to_vec(), "41 MiB requested");
    }) else {
        return;
    };
    let root = TempDir::new();
    let meminfo = "MemTotal: 8000000 kB\nMemAvailable: 30720 kB\nSwapFree: 10240 kB\n";
    for (folder, file, text) in
        [("proc", "meminfo", meminfo), ("sys/fs/cgroup", "memory.max", "104857600\n")]
    {
        std::fs::create_dir_all(root.path().join(folder)).unwrap();
        std::fs::write(root.path().join(folder).join(file), text).unwrap();
    }
    child.env("ROCARRAY_DEVICE", "cpu").env("ROCARRAY_SYSROOT", root.path()).passes();
}

#[test]
fn small_blocks_are_split_merged_and_trimmed() {
    alone(|| {
        drop([bytes(MIB).unwrap(), bytes(MIB).unwrap()]);
        let mut parts: Vec<_> = (0..16).map(|_| bytes(MIB / 8).unwrap()).collect();
        parts.swap(3, 12);
        parts.swap(0, 7);
        let last = parts.pop();
        drop(parts);
        assert_eq!(pool().trim(), 0, "a live array pins its segment");
        drop(last);
        drop([bytes(MIB).unwrap(), bytes(MIB).unwrap()]);
        let stats = pool().stats();
        assert_eq!((stats.allocations, stats.driver_allocations), (20, 1));
        assert_eq!((stats.in_use, stats.cached, stats.peak), (0, 2 * MIB, 2 * MIB));
        assert_eq!(pool().trim(), 2 * MIB);
        assert_eq!(pool().stats().reserved, 0);
    });
}

#[test]
fn threads_that_come_and_go_reuse_memory() {
    alone(|| {
        (0..20).for_each(|value| elsewhere(|| assert_all(&array(MIB, value), value)));
        let stream = Stream::new().unwrap();
        drop(stream.scope(|| array(MIB, 0)));
        drop(array(MIB, 0));
        assert_eq!(pool().stats().driver_allocations, 1);
    });
}

#[test]
fn live_arrays_never_share_memory() {
    alone(|| {
        let (mut random, mut live) = (Random(5), Vec::new());
        let streams = [(); 3].map(|()| Stream::new().unwrap());
        pool().set_limit(24 * MIB);
        for tag in 0..1500 {
            if random.below(2) == 0 && !live.is_empty() {
                let (x, tag) = live.swap_remove(random.below(live.len()));
                assert_all(&x, tag);
                continue;
            }
            let scale = 1 << random.below(20);
            let len = 1 + random.below(scale);
            match streams[random.below(3)].scope(|| RocArray::from_slice(&vec![tag; len])) {
                Ok(x) => live.push((x, tag)),
                Err(error) => assert!(matches!(error, Error::OutOfMemory { .. }), "{error}"),
            }
            let held: usize = live.iter().map(|(x, _)| (x.len() * 4).next_multiple_of(256)).sum();
            assert_eq!(pool().stats().in_use, held);
            assert!(pool().stats().reserved <= 24 * MIB);
        }
        live.drain(..).for_each(|(x, tag)| assert_all(&x, tag));
        pool().trim();
        assert_eq!(pool().stats().reserved, 0);
    });
}

#[test]
fn a_reader_on_another_stream_sees_a_dropped_array_whole() {
    require!("gpu");
    alone(|| {
        let (mut gate, reader, writer) = (Gate::new(), warm_stream(), warm_stream());
        let (old, mut seen) = (writer.scope(|| array(64, 1)), array(64, 0));
        let place = rocarray::ForeignCall::new("place").read(&old);
        gate.close(&reader);
        copy(&old, &mut seen).on(&reader).launch(64).unwrap();
        drop(old);
        let mut new = writer.scope(|| RocArray::zeros(64)).unwrap();
        fill(&mut new, 2).on(&writer).launch(64).unwrap();
        assert_eq!(rocarray::ForeignCall::new("place").read(&new), place, "the memory is reused");
        assert!(writer.synchronize_timeout(std::time::Duration::from_millis(20)).is_err());
        gate.open();
        assert_all(&seen, 1);
        assert_all(&new, 2);
    });
}

#[test]
fn without_the_pool_each_array_is_an_allocation() {
    let Some(child) = Child::of(|| {
        (0..3).for_each(|value| assert_all(&array(64, value), value));
        assert_eq!((pool().stats().driver_allocations, pool().stats().reserved), (3, 256));
    }) else {
        return;
    };
    child.env("ROCARRAY_NO_POOL", "1").passes();
}

#[test]
fn copies_are_whole_at_every_threshold() {
    let mut data = vec![0; 41 * MIB];
    data[..4093].iter_mut().enumerate().for_each(|(i, byte)| *byte = (i * 7 + i / 256) as u8);
    for doubled in (0..).map(|step| 4093 << step).take_while(|&done| done < 41 * MIB) {
        data.copy_within(..doubled.min(41 * MIB - doubled), doubled);
    }
    let small = [0, 1, 64 << 10, (64 << 10) + 1, MIB, MIB + 1, 2 * MIB + 1];
    for len in small.into_iter().chain([16 * MIB - 1, 16 * MIB, 41 * MIB - 3]) {
        let part = &data[3..][..len];
        assert!(RocArray::from(part).to_vec().unwrap() == part, "{len} bytes");
    }
}

#[test]
fn host_memory_is_free_again_when_an_upload_returns() {
    let mut host = vec![0; 3000];
    let upload = |value| {
        host.fill(value);
        (RocArray::from(&host), value)
    };
    let arrays: Vec<_> = (0..100).map(upload).collect();
    arrays.iter().for_each(|(x, value)| assert_all(x, *value));
}
