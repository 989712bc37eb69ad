//! The fixed part of the executable that holds the programs. It runs them on the current device and
//! reports. It needs neither cargo nor the sources, so it can be copied to another machine.

pub mod case;
mod workers;

use std::collections::BTreeMap;
use std::env;
use std::ops::Range;
use std::process::ExitCode;

use case::{Built, Case, Outcome, Verdict};

/// Reads `a..b`, which must hold at least one seed.
pub fn parse_range(text: &str) -> Option<Range<u64>> {
    let (start, end) = text.split_once("..")?;
    Some(start.parse().ok()?..end.parse().ok()?).filter(|range| !range.is_empty())
}

/// Runs all the cases, or those in the range that is the only argument.
pub fn main(cases: &[Case]) -> ExitCode {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let range = match arguments.as_slice() {
        [flag, seeds @ ..] if flag == workers::FLAG => {
            workers::work(cases.iter().filter(|case| seeds.contains(&case.seed.to_string())));
            return ExitCode::SUCCESS;
        }
        [] => Some(0..u64::MAX),
        [range] => parse_range(range),
        _ => None,
    };
    let is_chosen = |case: &&Case| range.as_ref().is_some_and(|range| range.contains(&case.seed));
    let chosen: Vec<_> = cases.iter().filter(is_chosen).collect();
    if chosen.is_empty() {
        let (first, count) = (cases[0].seed, cases.len() as u64);
        eprintln!("give no argument, or a range of seeds within {first}..{}", first + count);
        return ExitCode::FAILURE;
    }
    let device = rocarray::Device::current().expect("ROCARRAY_DEVICE names a usable device");
    let verdicts = workers::judge_all(&chosen);
    report(&device.to_string(), &chosen, &verdicts);
    let count = |outcome| verdicts.iter().filter(|verdict| verdict.0 == outcome).count();
    // Refusing everything would be safe too, so at most one program in ten may be refused by chance.
    let refuses_too_many = count(Outcome::RefusedWithoutHazard) > chosen.len().div_ceil(10);
    ExitCode::from(u8::from(count(Outcome::Failed) > 0 || refuses_too_many))
}

fn report(device: &str, cases: &[&Case], verdicts: &[Verdict]) {
    let mut failures = BTreeMap::new();
    for (case, (outcome, detail)) in cases.iter().zip(verdicts) {
        if !detail.is_empty() {
            println!("program {}: {detail}", case.seed);
            println!("    {} ({})", case.file, case.pieces.join("; "));
        }
        if *outcome == Outcome::Failed {
            *failures.entry(detail.split(':').next().unwrap_or_default()).or_insert(0) += 1;
        }
    }
    let row = |label: &str, count: usize| {
        println!("{count:6} {:5.1}%  {label}", 100.0 * count as f64 / cases.len() as f64);
    };
    let hazards = cases.iter().filter(|case| case.has_hazard).count();
    let compiled = cases.iter().filter(|case| matches!(case.built, Built::Both(..))).count();
    println!("{} programs on {device}: {hazards} have a hazard, {compiled} compiled", cases.len());
    let labels = [
        "equal to plain Rust",
        "refused at compile time",
        "refused by `launch`",
        "refused without a hazard",
        "failed",
    ];
    for (outcome, label) in Outcome::ALL.into_iter().zip(labels) {
        row(label, verdicts.iter().filter(|verdict| verdict.0 == outcome).count());
    }
    for (kind, count) in failures {
        row(&format!("  {kind}"), count);
    }
}
