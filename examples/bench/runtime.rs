//! The runtime's own costs: allocation, copies, launches, start-up and graphs.

use std::process::ExitCode;

use rocarray::prelude::*;

use crate::harness::{Bench, Goal, Result, Workload, verify};
use crate::raw::{Raw, address};

pub const WORKLOADS: &[Workload] = &[
    Workload {
        name: "allocate",
        about: "a warm allocation against the driver's",
        needs_gpu: true,
        run: allocate,
    },
    Workload {
        name: "transfer",
        about: "pinned and pageable copies of 1 GiB",
        needs_gpu: true,
        run: transfer,
    },
];

pub fn run_as_child() -> Option<ExitCode> {
    None
}

fn allocate(bench: &mut Bench) -> Result {
    let (raw, pool) = (Raw::new()?, bench.device.pool());
    // With a neighbour alive, the driver too serves small requests from memory that it has.
    let _neighbour = RocArray::<u8>::zeros(256)?;
    for (name, bytes) in [("4 KiB", 4 << 10), ("1 MiB", 1 << 20), ("64 MiB", 64 << 20)] {
        let before = pool.stats();
        // SAFETY: the array is never read.
        let mut ours = || Ok(drop(std::hint::black_box(unsafe { RocArray::<u8>::uninit(bytes) }?)));
        let [ours] = bench.host_times(21, 1000, [&mut ours])?;
        let [theirs] = bench.host_times(21, 10, [&mut || raw.allocate_and_free(bytes)])?;
        let [zeros] =
            bench.host_times(21, 100, [&mut || Ok(drop(RocArray::<u8>::zeros(bytes)?))])?;
        let after = pool.stats();
        verify(after.in_use == before.in_use, "the pool got its memory back")?;
        verify(after.driver_allocations <= before.driver_allocations + 1, "the pool was warm")?;
        bench.ratio(
            &format!("allocate and free {name}"),
            ours,
            "driver",
            theirs,
            Goal::AtMost(0.05),
        );
        bench.ratio(&format!("zeros and free {name}"), zeros, "driver", theirs, Goal::None);
    }
    Ok(())
}

fn transfer(bench: &mut Bench) -> Result {
    let (raw, len) = (Raw::new()?, bench.size(1 << 28, 1 << 16));
    let (bytes, data) = (len * 4, (0..len as u32).collect::<Vec<_>>());
    let (source, mut target) = (PinnedArray::from_slice(&data)?, PinnedArray::zeros(len)?);
    let mut x = RocArray::<u32>::zeros(len)?;
    source.copy_to(&mut x)?;
    target.copy_from(&x)?;
    verify(target.as_slice()? == data, "a pinned round trip")?;

    let (device, from) = (address(&x), source.as_slice()?.as_ptr() as u64);
    let to = target.as_mut_slice()?.as_mut_ptr() as u64;
    // SAFETY: each range has `bytes` bytes, and the copy is waited for.
    let copy = |to, from| unsafe { raw.copy(to, from, bytes) }.and_then(|()| raw.synchronize());
    let goal = Goal::AtMost(1.0 / 0.95);
    let mut upload = || Ok(source.copy_to(&mut x).and_then(|()| synchronize())?);
    let [ours, theirs] = bench.host_times(7, 1, [&mut upload, &mut || copy(device, from)])?;
    bench.ratio("pinned upload", ours, "driver", theirs, goal);
    bench.figure("pinned upload rate", bytes as f64 / ours / 1e9, "GB/s", Goal::None);
    let mut download = || Ok(target.copy_from(&x).and_then(|()| synchronize())?);
    let [ours, theirs] = bench.host_times(7, 1, [&mut download, &mut || copy(to, device)])?;
    bench.ratio("pinned download", ours, "driver", theirs, goal);
    bench.figure("pinned download rate", bytes as f64 / ours / 1e9, "GB/s", Goal::None);

    // The driver's copy from pageable memory is the call that PyTorch makes.
    verify(RocArray::from(&data).to_vec()? == data, "a pageable round trip")?;
    let mut upload = || Ok(drop(RocArray::from(&data)));
    let [ours, theirs] =
        bench.host_times(5, 1, [&mut upload, &mut || copy(device, data.as_ptr() as u64)])?;
    bench.ratio("RocArray::from", ours, "driver, pageable", theirs, Goal::AtMost(1.0));
    bench.figure("RocArray::from rate", bytes as f64 / ours / 1e9, "GB/s", Goal::None);
    let mut host = vec![1u32; len];
    let to = host.as_mut_ptr() as u64;
    let [theirs] = bench.host_times(5, 1, [&mut || copy(to, device)])?;
    let [ours] = bench.host_times(5, 1, [&mut || Ok(x.copy_to_slice(&mut host)?)])?;
    bench.ratio("copy_to_slice", ours, "driver, pageable", theirs, Goal::None);
    Ok(())
}
