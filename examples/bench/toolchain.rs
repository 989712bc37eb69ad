//! The autotuner.

use std::time::Instant;

use rocarray::tune::{Budget, Outcome, Report, Space, Tuner};

use crate::harness::{Bench, Goal, Result, Workload, verify};

#[path = "../tune_matmul/search.rs"]
mod matmul;

pub const WORKLOADS: &[Workload] = &[Workload {
    name: "tune",
    about: "the winner of a matmul's tiles against 16x16",
    needs_gpu: true,
    run: tune,
}];

fn best_seconds(report: &Report) -> Result<f64> {
    let best = report.best().and_then(|best| best.outcome.time());
    Ok(best.ok_or("every candidate was skipped")?.as_secs_f64())
}

fn tune(bench: &mut Bench) -> Result {
    let n = bench.size(4096, 128);
    let few = Space::new()
        .parameter("TILE", [16, 128])
        .parameter("WORK", [1, 8])
        .parameter("DEPTH", [16, 128]);
    let few = few.constraint(|c| c["TILE"] == 16 * c["WORK"] && c["DEPTH"] == c["TILE"]);
    let tuner = Tuner::new("matmul", bench.size(matmul::space(), few)).progress(false);

    let start = Instant::now();
    let report = matmul::tune(tuner.clone(), n)?;
    let seconds = start.elapsed().as_secs_f64();
    let skipped = report.candidates.iter().filter(|candidate| candidate.outcome.time().is_none());
    let over_limit = |outcome: &Outcome| matches!(outcome, Outcome::OverLimit(_));
    verify(
        skipped.clone().all(|candidate| over_limit(&candidate.outcome)),
        "every tile that fits",
    )?;
    verify(skipped.clone().count() > 0, "the largest tiles were skipped")?;
    let plain =
        report.candidates.iter().find(|c| c.config.to_string() == "TILE=16 WORK=1 DEPTH=16");
    let plain = plain.and_then(|plain| plain.outcome.time()).ok_or("the 16x16 tile did not run")?;

    let best = best_seconds(&report)?;
    let name = format!("winner ({}), n = {n}", report.candidates[0].config);
    bench.ratio(&name, best, "16x16", plain.as_secs_f64(), Goal::AtMost(1.0 / 1.5));
    bench.figure("candidates", report.candidates.len() as f64, "", Goal::None);
    bench.figure("over a limit", skipped.count() as f64, "", Goal::None);
    bench.figure("whole search", seconds, "s", Goal::None);
    let budgeted = matmul::tune(tuner.budget(Budget::Candidates(12)), n)?;
    bench.ratio(
        "winner of 12 candidates",
        best_seconds(&budgeted)?,
        "exhaustive",
        best,
        Goal::None,
    );
    Ok(())
}
