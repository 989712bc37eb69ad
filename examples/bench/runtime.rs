//! The runtime's own costs: allocation, copies, launches, start-up and graphs.

use std::hint::black_box;
use std::process::{Command, ExitCode};
use std::time::Instant;

use rocarray::prelude::*;

use crate::harness::{Bench, Goal, Result, Workload, median, verify};
use crate::raw::{Raw, address};

pub const WORKLOADS: &[Workload] = &[
    Workload {
        name: "launch",
        about: "a warm launch against the driver's",
        needs_gpu: true,
        run: launch,
    },
    Workload {
        name: "graph",
        about: "a replay of 100 small kernels against launching them",
        needs_gpu: true,
        run: graph,
    },
    Workload {
        name: "streams",
        about: "2000 streams that use one array, against 200",
        needs_gpu: false,
        run: streams,
    },
    Workload { name: "start", about: "a new process's first launch", needs_gpu: true, run: start },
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

#[roc_kernel]
fn add_one(x: &[u32], y: &mut [u32]) {
    let i = global_id().x;
    y[i] = x[i] + 1;
}

const ADD_ONE: &str = r#"extern "C" __global__ void add_one(const unsigned* x, unsigned* y) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] = x[i] + 1;
}"#;

/// A small kernel's arrays.
fn operands() -> Result<(RocArray<u32>, RocArray<u32>)> {
    Ok((RocArray::from_slice(&[1; 256])?, RocArray::zeros(256)?))
}

fn launch(bench: &mut Bench) -> Result {
    let (raw, (x, mut y), (_, z)) = (Raw::new()?, operands()?, operands()?);
    let (cpp, arguments) = (raw.kernel(ADD_ONE, "add_one")?, [address(&x), address(&z)]);
    // SAFETY: both arrays have 256 elements.
    let mut theirs = || unsafe { cpp.launch([1; 3], [256, 1, 1], arguments) };
    let mut ours = || Ok(add_one(&x, &mut y).launch(256)?);
    // A batch is far shorter than the driver's queue, so the host never waits for the device.
    let [a, b] = bench.host_times(301, 200, [&mut ours, &mut theirs])?;
    bench.ratio("warm launch", a, "driver", b, Goal::AtMost(1.15));
    let mut ours = || ours().and_then(|()| Ok(synchronize()?));
    let [a, b] = bench.host_times(
        301,
        100,
        [&mut ours, &mut || theirs().and_then(|()| raw.synchronize())],
    )?;
    bench.ratio("launch and synchronize", a, "driver", b, Goal::AtMost(1.15));
    verify(y.to_vec()? == [2; 256] && z.to_vec()? == [2; 256], "add_one")
}

fn graph(bench: &mut Bench) -> Result {
    let chain = |x: &mut RocArray<u32>, y: &mut RocArray<u32>| {
        (0..50).try_for_each(|_| {
            add_one(&*x, &mut *y).launch(256).and_then(|()| add_one(&*y, &mut *x).launch(256))
        })
    };
    let ((mut x, mut y), (mut u, mut v)) = (operands()?, operands()?);
    let graph = Graph::capture(|| chain(&mut x, &mut y))?;
    let mut replay = || Ok(graph.launch().and_then(|()| synchronize())?);
    let [a, b] = bench.host_times(
        51,
        10,
        [&mut replay, &mut || Ok(chain(&mut u, &mut v).and_then(|()| synchronize())?)],
    )?;
    bench.ratio("100 kernels, to their end", a, "launches", b, Goal::None);
    bench.figure("speed-up of a replay", b / a, "x", Goal::AtLeast(2.0));
    let [a, b] = bench.host_times(
        101,
        1,
        [&mut || Ok(graph.launch()?), &mut || Ok(chain(&mut u, &mut v)?)],
    )?;
    bench.ratio("100 kernels, host's time", a, "launches", b, Goal::None);
    verify(x.get(0)? > 400 && x.to_vec()? == u.to_vec()?, "the graph and the launches agree")
}

fn streams(bench: &mut Bench) -> Result {
    let few = bench.size(200, 2);
    let all = (0..10 * few).map(|_| Stream::new()).collect::<rocarray::Result<Vec<_>>>()?;
    let write = |streams: &[Stream]| {
        let (mut x, mut y) = operands()?;
        for stream in streams {
            add_one(&x, &mut y).on(stream).launch(256)?;
            std::mem::swap(&mut x, &mut y);
        }
        synchronize()?;
        verify(x.get(0)? as usize == 1 + streams.len(), "the streams took turns")
    };
    let read = |streams: &[Stream]| {
        let (mut x, _) = operands()?;
        let copies: Vec<_> = streams.iter().map(|stream| stream.scope(|| x.clone())).collect();
        x.assign(0)?;
        synchronize()?;
        verify(copies[streams.len() - 1].get(0)? == 1, "the write came after the reads")
    };
    type Job<'a> = &'a dyn Fn(&[Stream]) -> Result;
    for (name, job) in [("written", &write as Job), ("read", &read)] {
        let [a, b] = bench.host_times(9, 1, [&mut || job(&all), &mut || job(&all[..few])])?;
        bench.ratio(
            &format!("an array {name} by each stream"),
            a,
            "a tenth",
            b,
            Goal::AtMost(15.0),
        );
    }
    Ok(())
}

/// Makes this program time its own start, and print the seconds.
const CHILD: &str = "ROCARRAY_BENCH_START";

pub fn run_as_child() -> Option<ExitCode> {
    std::env::var_os(CHILD)?;
    Some(time_start().map_or_else(
        |error| {
            eprintln!("{error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    ))
}

fn time_start() -> Result {
    let start = Instant::now();
    let (x, mut y) = operands()?;
    synchronize()?;
    let started = start.elapsed();
    add_one(&x, &mut y).launch(256)?;
    synchronize()?;
    println!("{} {}", started.as_secs_f64(), (start.elapsed() - started).as_secs_f64());
    verify(y.to_vec()? == [2; 256], "add_one")
}

fn start(bench: &mut Bench) -> Result {
    let (mut starts, mut launches) = (Vec::new(), Vec::new());
    // The first process fills the cache.
    for _ in 0..=bench.size(5, 1) {
        let output = Command::new(std::env::current_exe()?).env(CHILD, "1").output()?;
        verify(output.status.success(), &String::from_utf8_lossy(&output.stderr))?;
        let text = String::from_utf8(output.stdout)?;
        let (start, launch) = text.trim().split_once(' ').ok_or("the child printed no times")?;
        starts.push(start.parse::<f64>()? * 1e3);
        launches.push(launch.parse::<f64>()? * 1e3);
    }
    bench.figure("device start and first arrays", median(starts.split_off(1)), "ms", Goal::None);
    bench.figure(
        "first launch, warm cache",
        median(launches.split_off(1)),
        "ms",
        Goal::AtMost(5.0),
    );
    Ok(())
}

fn allocate(bench: &mut Bench) -> Result {
    let (raw, pool) = (Raw::new()?, bench.device.pool());
    // With a neighbour alive, the driver too serves small requests from memory that it has.
    let _neighbour = RocArray::<u8>::zeros(256)?;
    for (name, bytes) in [("4 KiB", 4 << 10), ("1 MiB", 1 << 20), ("64 MiB", 64 << 20)] {
        let before = pool.stats();
        // SAFETY: the array is never read.
        let mut ours = || Ok(unsafe { RocArray::<u8>::uninit(bytes) }.map(black_box).map(drop)?);
        let [ours] = bench.host_times(21, 1000, [&mut ours])?;
        let [theirs] = bench.host_times(21, 10, [&mut || raw.allocate_and_free(bytes)])?;
        let [zeros] =
            bench.host_times(21, 100, [&mut || Ok(RocArray::<u8>::zeros(bytes).map(drop)?)])?;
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
    let mut upload = || Ok(RocArray::from_slice(&data).map(drop)?);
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
