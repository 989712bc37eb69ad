//! What a workload is, and how it times things.

use std::fmt::Display;
use std::time::Instant;

use rocarray::{Device, Event, synchronize};

pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Something that is timed.
pub type Job<'a> = &'a mut dyn FnMut() -> Result;

pub struct Workload {
    pub name: &'static str,
    pub about: &'static str,
    /// Whether it is skipped on the CPU.
    pub needs_gpu: bool,
    pub run: fn(&mut Bench) -> Result,
}

/// What a figure should be.
#[derive(Clone, Copy)]
pub enum Goal {
    AtMost(f64),
    AtLeast(f64),
    None,
}

pub struct Figure {
    pub name: String,
    pub value: f64,
    pub unit: &'static str,
    pub goal: Goal,
    /// For a ratio, the two times in seconds, each after its name.
    pub parts: Vec<(String, f64)>,
}

impl Figure {
    /// Whether the goal is met, if there is one. Ratios have a margin of 2% for noise.
    pub fn is_met(&self) -> Option<bool> {
        let margin = if self.parts.is_empty() { 1.0 } else { 1.02 };
        match self.goal {
            Goal::AtMost(most) => Some(self.value <= most * margin),
            Goal::AtLeast(least) => Some(self.value * margin >= least),
            Goal::None => None,
        }
    }
}

pub struct Outcome {
    pub name: &'static str,
    pub skipped: bool,
    pub error: Option<String>,
    pub figures: Vec<Figure>,
}

/// The command line's flags.
#[derive(Clone, Copy)]
pub struct Options {
    pub quick: bool,
    pub json: bool,
    /// Whether the workloads that are blocks of several statements run in `fuse`.
    pub fuse: bool,
}

pub struct Bench {
    pub device: Device,
    pub options: Options,
    skipped: bool,
    figures: Vec<Figure>,
}

/// Fails the workload unless its result is right.
pub fn verify(right: bool, what: &str) -> Result {
    if right { Ok(()) } else { Err(format!("wrong result: {what}").into()) }
}

/// Fails the workload unless a checksum is within a relative `tolerance` of what it should be.
pub fn verify_close(checksum: f64, expected: f64, tolerance: f64) -> Result {
    let is_close = (checksum - expected).abs() <= tolerance * expected.abs();
    verify(is_close, &format!("the checksum is {checksum}, not {expected}"))
}

/// Runs `block`, in `fuse` if `fused`.
pub fn fuse_if<R>(fused: bool, block: impl FnOnce() -> rocarray::Result<R>) -> rocarray::Result<R> {
    if fused { rocarray::fuse(block) } else { block() }
}

/// A field of `/proc/self/status` in MB, such as `VmRSS`, or NaN where there is no such file.
pub fn host_memory(field: &str) -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let line = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
    let kibibytes = line.and_then(|line| line.split_whitespace().next()?.parse::<f64>().ok());
    kibibytes.map_or(f64::NAN, |kibibytes| kibibytes * 1024.0 / 1e6)
}

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

impl Bench {
    pub fn run(workload: &Workload, device: &Device, options: Options) -> Outcome {
        let skipped = workload.needs_gpu && device.is_cpu();
        let mut bench = Self { device: device.clone(), options, skipped, figures: Vec::new() };
        let ran = if skipped { Ok(()) } else { (workload.run)(&mut bench) };
        let error = ran.and(synchronize().map_err(Into::into)).err().map(|error| error.to_string());
        device.pool().trim();
        if options.quick {
            bench.figures.iter_mut().for_each(|figure| figure.goal = Goal::None);
        }
        Outcome { name: workload.name, skipped: bench.skipped, error, figures: bench.figures }
    }

    /// For a workload whose sizes suit only a GPU: whether it must return now, as skipped.
    pub fn skip_full_size_on_cpu(&mut self) -> bool {
        self.skipped = self.device.is_cpu() && !self.options.quick;
        self.skipped
    }

    /// Prints a line at once: to standard error under `--json`, and else to standard output.
    pub fn note(&self, text: impl Display) {
        if self.options.json { eprintln!("{text}") } else { crate::report::line(text) }
    }

    /// `full`, or `small` under `--quick`.
    pub fn size<T>(&self, full: T, small: T) -> T {
        if self.options.quick { small } else { full }
    }

    /// The median of each job's samples. After a round that warms up, the jobs take turns for
    /// `rounds` rounds, so that drift in the clocks touches all alike.
    pub fn medians<const N: usize>(
        &self,
        rounds: usize,
        jobs: [Job; N],
        mut sample: impl FnMut(Job) -> Result<f64>,
    ) -> Result<[f64; N]> {
        let mut samples = [const { Vec::new() }; N];
        for _ in 0..=self.size(rounds, 1) {
            for (index, samples) in samples.iter_mut().enumerate() {
                samples.push(sample(&mut *jobs[index])?);
            }
        }
        Ok(samples.map(|mut samples| median(samples.split_off(1))))
    }

    /// Seconds a call on the device's clock: the median of 11 batches of `calls` calls.
    pub fn device_times<const N: usize>(&self, calls: usize, jobs: [Job; N]) -> Result<[f64; N]> {
        let calls = self.size(calls, 1);
        self.medians(11, jobs, |job| {
            let start = Event::record()?;
            (0..calls).try_for_each(|_| job())?;
            Ok(Event::record()?.elapsed_since(&start)?.as_secs_f64() / calls as f64)
        })
    }

    /// Seconds a call on the host's clock: the median of `rounds` batches of `calls` calls. The
    /// stream is idle when a batch starts, and a job that does not wait is not waited for.
    pub fn host_times<const N: usize>(
        &self,
        rounds: usize,
        calls: usize,
        jobs: [Job; N],
    ) -> Result<[f64; N]> {
        let calls = self.size(calls, calls.min(2));
        self.medians(rounds, jobs, |job| {
            Event::record()?.synchronize()?;
            let start = Instant::now();
            (0..calls).try_for_each(|_| job())?;
            Ok(start.elapsed().as_secs_f64() / calls as f64)
        })
    }

    /// Reports rocarray's time over a baseline's, both in seconds.
    pub fn ratio(&mut self, name: &str, ours: f64, baseline: &str, theirs: f64, goal: Goal) {
        let parts = vec![("rocarray".to_owned(), ours), (baseline.to_owned(), theirs)];
        self.figures.push(Figure {
            name: name.to_owned(),
            value: ours / theirs,
            unit: "x",
            goal,
            parts,
        });
    }

    /// Reports a figure that stands alone.
    pub fn figure(&mut self, name: &str, value: f64, unit: &'static str, goal: Goal) {
        self.figures.push(Figure { name: name.to_owned(), value, unit, goal, parts: Vec::new() });
    }
}
