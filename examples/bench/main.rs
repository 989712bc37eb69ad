//! The benchmarks: `cargo run --release --example bench -- [NAME..] [--json] [--quick] [--list]`.
//!
//! Each workload checks its results, and times rocarray beside its baseline in the same run.

mod algorithms;
mod arrays;
#[cfg(feature = "ndarray")]
mod arrays_cpu;
mod cold;
mod cpu;
mod expressions;
mod harness;
mod kernels;
mod lowering;
mod operations;
mod random;
mod raw;
mod report;
mod runtime;
mod science;
mod service;
mod streaming;
mod sweep;
mod toolchain;

use std::process::ExitCode;

use harness::{Bench, Workload};

const WORKLOADS: &[&[Workload]] = &[
    streaming::WORKLOADS, // checked kernels that memory bounds
    kernels::WORKLOADS,   // the example kernels
    random::WORKLOADS,
    runtime::WORKLOADS,     // memory, launches and graphs
    cpu::WORKLOADS,         // the CPU back end
    arrays::WORKLOADS,      // expressions and reductions
    operations::WORKLOADS,  // everyday array operations
    service::WORKLOADS,     // stalls on compiles
    expressions::WORKLOADS, // the cost of new expressions
    sweep::WORKLOADS,       // random expressions
    algorithms::WORKLOADS,  // scans, sorting and selection
    toolchain::WORKLOADS,   // the autotuner
    lowering::WORKLOADS,    // from Rust to C++
    science::WORKLOADS,     // the vendors' math libraries
    #[cfg(feature = "ndarray")]
    arrays_cpu::WORKLOADS,
];

const USAGE: &str = "usage: bench [NAME..] [--json] [--quick] [--list]
  NAME     run only this workload; `operations` names the 18 everyday array operations
  --json   print one JSON document
  --quick  use small sizes: this checks the results, and its times mean nothing
  --list   print the workloads' names";

fn main() -> ExitCode {
    if let Some(ran) = runtime::run_as_child().or_else(cold::run_as_child) {
        return ran;
    }
    let all: Vec<&Workload> = WORKLOADS.iter().copied().flatten().collect();
    let (mut chosen, mut json, mut quick) = (Vec::new(), false, false);
    for argument in std::env::args_os().skip(1) {
        match &*argument.to_string_lossy() {
            "--json" => json = true,
            "--quick" => quick = true,
            "--list" => {
                all.iter().for_each(|w| report::line(format_args!("{:16} {}", w.name, w.about)));
                return ExitCode::SUCCESS;
            }
            "--help" | "-h" => {
                report::line(USAGE);
                return ExitCode::SUCCESS;
            }
            "operations" => chosen.extend(operations::WORKLOADS),
            name => match all.iter().find(|workload| workload.name == name) {
                Some(&workload) => chosen.push(workload),
                None => {
                    eprintln!("`{name}` is neither a workload nor an option\n{USAGE}");
                    return ExitCode::from(2);
                }
            },
        }
    }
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
        let outcome = Bench::run(workload, &device, quick, json);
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
