//! The benchmarks: `cargo run --release --example bench -- [NAME..] [--json] [--quick] [--no-fuse] [--list]`.
//!
//! Each workload checks its results, and times rocarray beside its baseline in the same run.

mod algorithms;
mod applications;
mod arrays;
#[cfg(feature = "ndarray")]
mod arrays_cpu;
mod cold;
mod contractions;
mod cpu;
mod expressions;
#[cfg(feature = "fft")]
mod fourier;
mod halos;
mod harness;
mod iterators;
mod kernels;
mod long_blocks;
mod lowering;
mod models;
mod operations;
mod products;
mod programs;
mod random;
mod raw;
mod report;
mod runtime;
mod science;
mod selection;
mod service;
#[cfg(feature = "linalg")]
mod solvers;
mod sparse;
mod standard;
mod streaming;
mod sweep;
mod toolchain;

use std::process::ExitCode;

use harness::{Bench, Options, Workload};

const WORKLOADS: &[&[Workload]] = &[
    streaming::WORKLOADS, // checked kernels that memory bounds
    kernels::WORKLOADS,   // the example kernels
    applications::WORKLOADS,
    iterators::WORKLOADS,
    random::WORKLOADS,
    runtime::WORKLOADS,    // memory, launches and graphs
    halos::WORKLOADS,      // ordering by region, and copies of faces
    cpu::WORKLOADS,        // the CPU back end
    arrays::WORKLOADS,     // expressions and reductions
    operations::WORKLOADS, // everyday array operations
    programs::WORKLOADS,   // whole programs
    programs::FIRST_CALLS,
    programs::ON_CPU,
    models::WORKLOADS, // inference and training
    long_blocks::WORKLOADS,
    service::WORKLOADS,     // stalls on compiles
    expressions::WORKLOADS, // the cost of new expressions
    sweep::WORKLOADS,       // random expressions
    algorithms::WORKLOADS,  // scans, sorting and selection
    toolchain::WORKLOADS,   // the autotuner
    lowering::WORKLOADS,    // from Rust to C++
    science::WORKLOADS,     // the vendors' math libraries
    products::WORKLOADS,    // products in tiles
    #[cfg(feature = "ndarray")]
    arrays_cpu::WORKLOADS,
];

/// The rest of what NumPy and SciPy offer.
const NUMPY: &[&[Workload]] = &[
    standard::WORKLOADS,     // rearrangements and element-wise functions
    selection::WORKLOADS,    // ranks, sets, recurrences and several indices
    contractions::WORKLOADS, // `einsum` and its kin
    #[cfg(feature = "linalg")]
    solvers::WORKLOADS,
    #[cfg(feature = "fft")]
    fourier::WORKLOADS,
    sparse::WORKLOADS,
];

fn all() -> impl Iterator<Item = &'static Workload> {
    WORKLOADS.iter().chain(NUMPY).copied().flatten()
}

const USAGE: &str = "usage: bench [NAME..] [--json] [--quick] [--no-fuse] [--list]
  NAME       run only this workload, or one of these groups:
               operations    the everyday array operations
               numpy         the other operations of NumPy and SciPy
               programs      the 12 whole programs
               models        the workloads of inference and training
               blocks        the programs, the models, and the 3 operations of several statements
               applications  the 5 example applications
  --json     print one JSON document
  --quick    use small sizes: this checks the results, and its times mean nothing
  --no-fuse  run the blocks without `fuse`
  --list     print the workloads' names";

/// The workloads that a name on the command line stands for.
fn named(name: &str) -> Vec<&'static Workload> {
    match name {
        "operations" => operations::WORKLOADS.iter().collect(),
        "numpy" => NUMPY.iter().copied().flatten().collect(),
        "programs" => programs::WORKLOADS.iter().collect(),
        "models" => models::WORKLOADS.iter().collect(),
        "applications" => applications::WORKLOADS.iter().collect(),
        "blocks" => {
            ["programs", "models"].into_iter().chain(operations::BLOCKS).flat_map(named).collect()
        }
        _ => all().filter(|workload| workload.name == name).collect(),
    }
}

fn main() -> ExitCode {
    if let Some(ran) = runtime::run_as_child().or_else(cold::run_as_child) {
        return ran;
    }
    let all: Vec<&Workload> = all().collect();
    let (mut chosen, mut options) = (Vec::new(), Options { quick: false, json: false, fuse: true });
    for argument in std::env::args_os().skip(1) {
        match &*argument.to_string_lossy() {
            "--json" => options.json = true,
            "--quick" => options.quick = true,
            "--no-fuse" => options.fuse = false,
            "--list" => {
                all.iter().for_each(|w| report::line(format_args!("{:20} {}", w.name, w.about)));
                return ExitCode::SUCCESS;
            }
            "--help" | "-h" => {
                report::line(USAGE);
                return ExitCode::SUCCESS;
            }
            name => match &named(name)[..] {
                workloads @ [_, ..] => chosen.extend(workloads),
                [] => {
                    eprintln!("`{name}` is neither a workload nor an option\n{USAGE}");
                    return ExitCode::from(2);
                }
            },
        }
    }
    let Options { quick, json, .. } = options;
    let device = match rocarray::Device::current() {
        Ok(device) => device,
        Err(error) => {
            eprintln!("{error}");
            return ExitCode::FAILURE;
        }
    };
    if !json {
        report::heading(&device, quick);
    }
    let mut outcomes = Vec::new();
    for workload in if chosen.is_empty() { all } else { chosen } {
        let outcome = Bench::run(workload, &device, options);
        if !json {
            report::text(&outcome);
        }
        outcomes.push(outcome);
    }
    if json {
        report::json(&device, quick, &outcomes);
    }
    ExitCode::from(u8::from(outcomes.iter().any(|outcome| outcome.error.is_some())))
}
