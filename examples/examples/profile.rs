//! Compares the total of `ROCARRAY_PROFILE=1` with the time that events measure, on a GPU.
//!
//! Each workload runs in a process of its own, once with the profile and once without. Give a workload's
//! name to run just that one here, and so to see its table:
//!
//! ```sh
//! cargo run --release -p rocarray-examples --example profile
//! ROCARRAY_PROFILE=1 cargo run --release -p rocarray-examples --example profile fused_loop
//! ```

use std::error::Error;
use std::process::Command;
use std::time::{Duration, Instant};

use rocarray::prelude::*;
use rocarray::{Result, fuse};

/// How long each workload is repeated. The profile also counts its set-up, which is far shorter.
const DURATION: Duration = Duration::from_secs(1);

type Step = Box<dyn FnMut() -> Result<()>>;
type Workload = (&'static str, fn() -> Result<Step>);

const WORKLOADS: [Workload; 9] = [
    ("large_kernels", || kernels(1 << 26, 5)),
    ("tiny_kernels", || kernels(256, 100)),
    ("tiny_statements", tiny_statements),
    ("fused_loop", || fused_loop(4096)),
    ("small_fused_loop", || fused_loop(64)),
    ("products", products),
    ("sorts", sorts),
    ("transfers", transfers),
    ("replays", replays),
];

#[roc_kernel]
fn damp(x: &mut [f32], factor: f32) {
    x[global_id().x] *= factor;
}

/// Two lines take turns, so that each launch needs an event of its own.
fn kernels(len: usize, pairs: usize) -> Result<Step> {
    let mut x = RocArray::<f32>::ones(len)?;
    Ok(Box::new(move || {
        for _ in 0..pairs {
            damp(&mut x, 0.5).launch(len)?;
            damp(&mut x, 2.0).launch(len)?;
        }
        Ok(())
    }))
}

fn tiny_statements() -> Result<Step> {
    let mut x = RocArray::<f32>::ones(256)?;
    Ok(Box::new(move || (0..200).try_for_each(|_| x.update(|x| x * 0.5 + 1.0))))
}

fn fused_loop(side: usize) -> Result<Step> {
    let (mut a, mut b) = (RocArray::<f32>::eye(side)?, RocArray::<f32>::eye(side)?);
    Ok(Box::new(move || {
        fuse(|| {
            for _ in 0..100 {
                b.assign_at(s![1..-1], 0.5 * (a.at(s![..-2]) + a.at(s![2..])))?;
                a.assign_at(s![.., 1..-1], 0.5 * (b.at(s![.., ..-2]) + b.at(s![.., 2..])))?;
            }
            Ok(())
        })
    }))
}

fn products() -> Result<Step> {
    let a = RocArray::<f32>::eye(2048)?;
    Ok(Box::new(move || a.matmul(&a).map(drop)))
}

fn sorts() -> Result<Step> {
    let x = rocarray::random::Rng::new(1).uniform::<f32>(1 << 22)?;
    Ok(Box::new(move || x.sorted()?.cumsum(0).map(drop)))
}

fn transfers() -> Result<Step> {
    let (mut x, mut host) = (RocArray::<f32>::zeros(1 << 22)?, vec![0.0; 1 << 22]);
    Ok(Box::new(move || x.copy_from_slice(&host).and_then(|()| x.copy_to_slice(&mut host))))
}

fn replays() -> Result<Step> {
    let mut step = kernels(256, 10)?;
    let graph = Graph::capture(&mut step)?;
    Ok(Box::new(move || graph.launch()))
}

/// Prints the milliseconds between two events, and the number of steps between them.
fn measure(mut step: Step) -> Result<()> {
    step()?;
    rocarray::synchronize()?;
    let (start, clock, mut steps) = (Event::record()?, Instant::now(), 0);
    while clock.elapsed() < DURATION {
        step()?;
        steps += 1;
    }
    println!("{} {steps}", Event::record()?.elapsed_since(&start)?.as_secs_f64() * 1e3);
    Ok(())
}

/// Runs a workload in a child. Gives the milliseconds by events, the steps, and the profile's total if any.
fn run(name: &str, profile: &str) -> std::result::Result<(f64, f64, Option<f64>), Box<dyn Error>> {
    let mut child = Command::new(std::env::current_exe()?);
    let output = child.arg(name).env("ROCARRAY_PROFILE", profile).output()?;
    let (stdout, stderr) = (String::from_utf8(output.stdout)?, String::from_utf8(output.stderr)?);
    let (time, steps) = stdout.trim().split_once(' ').ok_or_else(|| stderr.clone())?;
    let total = stderr.lines().find_map(|line| line.trim().strip_prefix("total"));
    let total = total.and_then(|cells| cells.split_whitespace().nth(1)?.parse().ok());
    Ok((time.parse()?, steps.parse()?, total))
}

fn main() -> std::result::Result<(), Box<dyn Error>> {
    if let Some(name) = std::env::args().nth(1) {
        let known = WORKLOADS.iter().find(|workload| workload.0 == name);
        let (_, make) = known.ok_or_else(|| format!("there is no workload `{name}`"))?;
        return Ok(measure(make()?)?);
    }
    if Device::current()?.is_cpu() {
        return Err("the workloads are sized for a GPU, and there is none".into());
    }
    println!("workload          events, ms  profile, ms  ratio  slowdown");
    for (name, _) in WORKLOADS {
        let ((plain, plain_steps, _), (events, steps, total)) = (run(name, "0")?, run(name, "1")?);
        let total = total.ok_or("the child printed no profile")?;
        let (ratio, slowdown) = (total / events, (events / steps) / (plain / plain_steps));
        println!("{name:<16}  {events:>10.1}  {total:>11.1}  {ratio:>5.3}  {slowdown:>8.2}");
    }
    Ok(())
}
