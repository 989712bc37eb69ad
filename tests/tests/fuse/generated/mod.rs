//! Seeded programs of many statements give the same integers and faults with and without `fuse`.
//!
//! `FUSE_SEEDS=a..b` chooses the seeds. `FUSE_SCALE=small` or `full` chooses the programs' sizes,
//! which are small only on an emulated card.

mod generator;
mod interpreter;
mod operations;
mod program;
mod shrink;
mod trace;
mod values;

use std::collections::BTreeSet;
use std::env;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use rocarray::Device;
use rocarray_tests::on_emulator;

use generator::{Scale, generate};
use interpreter::run;
use program::{Program, Scope, Statement};
use shrink::shrink;
use trace::Trace;

fn seeds() -> Range<u64> {
    let Ok(text) = env::var("FUSE_SEEDS") else {
        return match (Device::current().unwrap().is_cpu(), on_emulator()) {
            (true, _) if cfg!(debug_assertions) => 0..1000,
            (true, _) => 0..2000,
            (false, true) => 0..24,
            (false, false) => 0..200,
        };
    };
    let ends = text.split_once("..").and_then(|(a, b)| Some(a.parse().ok()?..b.parse().ok()?));
    ends.filter(|seeds| !seeds.is_empty()).expect("FUSE_SEEDS is a range, such as 0..2000")
}

fn scale() -> Scale {
    match env::var("FUSE_SCALE").as_deref() {
        Ok("small") => Scale::Small,
        Ok("full") => Scale::Full,
        Ok(other) => panic!("FUSE_SCALE is `{other}`, and not `small` or `full`"),
        Err(_) if on_emulator() && !Device::current().unwrap().is_cpu() => Scale::Small,
        Err(_) => Scale::Full,
    }
}

/// Compares the runs with and without `fuse`, and those with the CPU's if nothing fails.
fn check(program: &Program) -> Result<(), String> {
    let compare = || {
        let plain = run(program, false);
        run(program, true).compare(&plain).map_err(|error| format!("with `fuse`, {error}"))?;
        if plain.has_faults() || Device::current().unwrap().is_cpu() {
            return Ok(());
        }
        let on_cpu = Device::cpu().scope(|| run(program, false));
        plain.compare(&on_cpu).map_err(|error| format!("without `fuse`, against the CPU, {error}"))
    };
    catch_unwind(AssertUnwindSafe(compare)).unwrap_or_else(|_| {
        // The next program on this thread must not get this one's faults.
        let _ = rocarray::synchronize();
        Err("a panic".to_owned())
    })
}

#[test]
fn random_programs_do_the_same_with_and_without_fuse() {
    let (seeds, scale, failures) = (Mutex::new(seeds()), scale(), Mutex::new(Vec::new()));
    let next = || seeds.lock().unwrap().next().filter(|_| failures.lock().unwrap().len() < 20);
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                while let Some(seed) = next() {
                    if let Err(error) = check(&generate(seed, scale)) {
                        failures.lock().unwrap().push((seed, error));
                    }
                }
            });
        }
    });
    let mut failures = failures.into_inner().unwrap();
    failures.sort();
    // Each step of shrinking may compile kernels, so it has a time limit.
    let deadline = Instant::now() + Duration::from_secs(20);
    let describe = |(seed, error): &(u64, String)| {
        let mut error = error.clone();
        let program = shrink(generate(*seed, scale), |program| {
            Instant::now() < deadline && check(program).map_err(|new| error = new).is_err()
        });
        format!("seed {seed}, scale {scale:?}: {error}\n{program}")
    };
    let reports: Vec<_> = thread::scope(|scope| {
        let first = failures.iter().take(4);
        let threads: Vec<_> = first.map(|failure| scope.spawn(|| describe(failure))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    let seeds: Vec<_> = failures.iter().map(|(seed, _)| seed).collect();
    assert!(failures.is_empty(), "these seeds fail: {seeds:?}\n\n{}", reports.join("\n"));
}

/// How many of the programs have `text` in their listing.
fn having(programs: &[Program], text: &str) -> usize {
    programs.iter().filter(|program| program.to_string().contains(text)).count()
}

#[test]
fn the_generator_makes_every_kind_of_statement() {
    let programs: Vec<_> = (0..2000).map(|seed| generate(seed, Scale::Full)).collect();
    let kinds = "I64 U8 Transpose Reshape InsertAxis Roll Pad ;2 ;-1 Div Rem Choose Scramble LookUp \
        Sum(Some Sum(None Max(Some Differences Clone Zeros Random Concatenate Stack Gather Cumsum \
        CopyAcross ScatterAdd Kernel Upload SetFirst Swap Move Drop Push Read Together Synchronize \
        AwaitEvent FollowEvent Exit(Return Exit(Error Exit(Panic Block: Thread: Stream: i) i)]";
    for kind in kinds.split_whitespace() {
        assert!(having(&programs, kind) >= 25, "{} have {kind}", having(&programs, kind));
    }
    assert!(having(&programs, "Loop") >= 1000);

    let count = |has: &dyn Fn(&Program) -> bool| programs.iter().filter(|p| has(p)).count();
    let is_long = |s: &Statement| matches!(s, Statement::Scope(Scope::Loop(100..), _));
    assert!(count(&|program| program.body.iter().any(is_long)) >= 40);
    assert!(
        count(&|program| program.inputs[0].1.iter().filter(|&&len| len > 100).count() > 1) >= 60
    );
    assert!(count(&|program| program.inputs[0].1.iter().product::<usize>() > 20_000) >= 40);
}

#[test]
fn the_programs_run_their_statements_and_some_fail() {
    let on_cpu = |seed| {
        let scale = if seed % 10 == 0 { Scale::Full } else { Scale::Small };
        Device::cpu().scope(|| run(&generate(seed, scale), false))
    };
    let traces: Vec<Trace> = (0..500).map(on_cpu).collect();
    let faulty = traces.iter().filter(|trace| trace.has_faults()).count();
    assert!((60..250).contains(&faulty), "{faulty} programs have faults");
    let kernels: BTreeSet<_> = traces.iter().flat_map(Trace::failed_kernels).collect();
    assert!(kernels.len() >= 4, "only these fail: {kernels:?}");
    assert!(!traces.iter().any(Trace::has_refusals), "a statement is invalid");
    let total = |count: fn(&Trace) -> usize| traces.iter().map(count).sum::<usize>();
    let (ran, skipped) = (total(|trace| trace.ran), total(|trace| trace.skipped));
    assert!(20 * skipped < ran, "{ran} statements ran, and {skipped} were skipped");
    let (varied, dull): (Vec<_>, Vec<_>) =
        traces.iter().flat_map(Trace::variety).partition(|&is| is);
    assert!(varied.len() > 4 * dull.len(), "{} of the arrays are nearly constant", dull.len());
}

#[test]
fn a_difference_is_found_and_shrunk_to_its_statement() {
    let on_cpu = |program: &Program| Device::cpu().scope(|| run(program, false));
    let changes_an_input = |program: &Program| {
        let mut changes = program.clone();
        changes.body.retain(|statement| matches!(statement, Statement::Change(..)));
        on_cpu(&changes).compare(&on_cpu(&Program { body: Vec::new(), ..changes })).is_err()
    };
    let programs = (0..100).map(|seed| generate(seed, Scale::Small));
    let shrunk: Vec<_> =
        programs.filter(changes_an_input).map(|p| shrink(p, changes_an_input)).collect();
    assert!(shrunk.len() >= 10 && shrunk.iter().all(|program| program.body.len() == 1));
}

#[test]
fn a_fault_on_another_line_is_a_difference() {
    let on_cpu = |program: &Program| Device::cpu().scope(|| run(program, false));
    let mut noticed = 0;
    for seed in 0..200 {
        let program = generate(seed, Scale::Small);
        let mut moved = program.clone();
        for statement in &mut moved.body {
            if let Statement::Make(.., site) | Statement::Change(.., site) = statement {
                site.line = (site.line + 1) % operations::LINES;
            }
        }
        let trace = on_cpu(&program);
        let differs = on_cpu(&moved).compare(&trace).is_err();
        assert!(trace.has_faults() || !differs, "seed {seed}");
        noticed += usize::from(differs);
    }
    assert!(noticed >= 5, "{noticed}");
}
