//! A seeded sweep of random expressions that memory bounds, each against the rate of a copy.
//!
//! `SWEEP_SEED=7` chooses the seed, and `SWEEP_CASES=0..20,113` the cases. A case depends only on
//! the seed and its number. Its line has:
//! - its number, and its [least bytes](Case::least_bytes) over its time as a share of a copy's rate;
//! - its time, its least bytes, and the time of its first call, which ran beside those of others;
//! - its type, expression and shape, and the axes that its reductions run over;
//! - each input's strides and first position in elements. A stride of 0 is a broadcast.

mod case;
mod formula;
mod model;
mod placement;

use std::time::Instant;

use rayon::prelude::*;
use rocarray::prelude::*;

use crate::arrays::Sample;
use crate::harness::{Bench, Goal, Job, Result, Workload, median};
use case::{Case, Type};

pub const WORKLOADS: &[Workload] = &[Workload {
    name: "sweep",
    about: "300 random expressions against a copy; see SWEEP_SEED and SWEEP_CASES=0..20,113",
    needs_gpu: false,
    run: sweep,
}];

fn sweep(bench: &mut Bench) -> Result {
    if bench.skip_full_size_on_cpu() {
        return Ok(());
    }
    let seed = match std::env::var("SWEEP_SEED") {
        Ok(text) => text.parse().map_err(|_| format!("SWEEP_SEED is `{text}`, not a number"))?,
        Err(_) => 1,
    };
    let numbers = match std::env::var("SWEEP_CASES") {
        Ok(text) => parse_cases(&text)
            .ok_or_else(|| format!("SWEEP_CASES is `{text}`, not a list such as 0..20,113"))?,
        Err(_) if bench.device.is_cpu() => (0..300).collect(),
        Err(_) => (0..bench.size(300, 4)).collect(),
    };
    let buffer_bytes = bench.size(1 << 30, 1 << 17);
    let cases: Vec<_> = numbers.iter().map(|&n| Case::new(seed, n, buffer_bytes)).collect();

    let source = RocArray::<u8>::zeros(buffer_bytes / 4)?;
    let copy = seconds(bench, &mut || Ok(source.view().to_owned().map(drop)?))?;
    let copy_rate = 2.0 * source.len() as f64 / copy;
    drop(source);

    let mut run = Run { bench, buffer_bytes, copy_rate, shares: Vec::new(), failed: Vec::new() };
    run.cases::<f32>(&cases, Type::F32)?;
    run.cases::<f16>(&cases, Type::F16)?;
    run.cases::<bf16>(&cases, Type::Bf16)?;
    run.cases::<f64>(&cases, Type::F64)?;
    let Run { shares, failed, .. } = run;

    let fast = shares.iter().filter(|&&share| share >= 0.8).count() as f64 / cases.len() as f64;
    bench.figure("a copy's rate", copy_rate / 1e9, "GB/s", Goal::None);
    bench.figure(&format!("cases of seed {seed}"), cases.len() as f64, "", Goal::None);
    bench.figure("cases that reach 80% of a copy's rate", 100.0 * fast, "%", Goal::AtLeast(90.0));
    if let Some(worst) = shares.iter().copied().reduce(f64::min) {
        bench.figure("median share of a copy's rate", 100.0 * median(shares), "%", Goal::None);
        bench.figure("worst share of a copy's rate", 100.0 * worst, "%", Goal::None);
    }
    if failed.is_empty() { Ok(()) } else { Err(format!("cases {failed:?} failed").into()) }
}

fn parse_cases(text: &str) -> Option<Vec<u64>> {
    let mut numbers = Vec::new();
    for item in text.split(',').map(str::trim) {
        match item.split_once("..") {
            Some((start, end)) => numbers.extend(start.parse::<u64>().ok()?..end.parse().ok()?),
            None => numbers.push(item.parse().ok()?),
        }
    }
    (!numbers.is_empty()).then_some(numbers)
}

/// Seconds a call on the device's clock: the median of three batches. An untimed call leads each
/// batch, so that the device is busy while the host prepares the first timed one.
fn seconds(bench: &Bench, job: Job) -> Result<f64> {
    let (batches, calls) = bench.size((3, 4), (1, 1));
    let batch = |_| {
        job()?;
        let start = Event::record()?;
        (0..calls).try_for_each(|_| job())?;
        Ok(Event::record()?.elapsed_since(&start)?.as_secs_f64() / f64::from(calls))
    };
    Ok(median((0..batches).map(batch).collect::<Result<_>>()?))
}

struct Run<'b> {
    bench: &'b Bench,
    buffer_bytes: usize,
    /// The bytes that a copy reads and writes in a second.
    copy_rate: f64,
    /// Each timed case's rate over a copy's.
    shares: Vec<f64>,
    /// The numbers of the cases that gave an error or a wrong result.
    failed: Vec<u64>,
}

impl Run<'_> {
    /// Compiles and checks the cases of one type side by side, then times them one at a time.
    fn cases<T: Sample>(&mut self, cases: &[Case], ty: Type) -> Result {
        let cases: Vec<_> = cases.iter().filter(|case| case.ty == ty).collect();
        if cases.is_empty() {
            return Ok(());
        }
        let buffer = |which| model::buffer::<T>(which, self.buffer_bytes / size_of::<T>());
        let (buffers, device) = ([buffer(0)?, buffer(1)?, buffer(2)?], &self.bench.device);
        synchronize()?;

        let first_call = |case: &Case| -> Result<f64> {
            let start = Instant::now();
            let result = case.expression(&buffers)?.eval()?;
            synchronize()?;
            let seconds = start.elapsed().as_secs_f64();
            model::check(case, &result)?;
            Ok(seconds)
        };
        // Each thread holds a result, and perhaps temporaries.
        let room = device.free_memory()? / self.buffer_bytes;
        let threads = room.clamp(1, rayon::current_num_threads());
        let firsts: Vec<_> =
            rayon::ThreadPoolBuilder::new().num_threads(threads).build()?.install(|| {
                let cases = cases.par_iter().with_max_len(1);
                cases
                    .map(|case| device.scope(|| first_call(case).map_err(|e| e.to_string())))
                    .collect()
            });

        for (case, first) in cases.into_iter().zip(firsts) {
            let (number, bytes) = (case.number, case.least_bytes() as f64);
            let first = match first {
                Ok(seconds) => seconds * 1e3,
                Err(error) => {
                    self.bench.note(format_args!("{number:3} FAILED {case}: {error}"));
                    self.failed.push(number);
                    continue;
                }
            };
            let took =
                seconds(self.bench, &mut || Ok(case.expression(&buffers)?.eval().map(drop)?))?;
            let share = bytes / took / self.copy_rate;
            let (percent, micros, megabytes) = (100.0 * share, took * 1e6, bytes / 1e6);
            self.bench.note(format_args!(
                "{number:3} {percent:3.0}% {micros:5.0}us {megabytes:3.0}MB {first:4.0}ms {case}"
            ));
            self.shares.push(share);
        }
        drop(buffers);
        device.pool().trim();
        Ok(())
    }
}
