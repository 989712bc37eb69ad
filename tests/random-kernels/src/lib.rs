//! Runs random kernels on the current device, and compares each with its body run as plain Rust.
//!
//! The workspace builds this package without overflow checks, so that plain Rust wraps.
#![cfg(test)]

mod kernels;
mod lanes;
mod oracle;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rocarray::prelude::*;
use rocarray_tests::Random;

use kernels::{CASES, Case, Computing, INPUTS, Indexing, Waves};
use oracle::{Panic, agree};

type Verdict = Result<(), Box<dyn std::error::Error + Send + Sync>>;

const COMPUTING_ITEMS: usize = 192;
/// Group sizes for kernels with wave operations. Each divides the work-items, and 48 leaves a wave
/// partly empty.
const WAVE_GROUPS: [usize; 3] = [64, 192, 48];
/// A launch this large has its checks proved away where they can be.
const INDEXING_ITEMS: usize = (1 << 18) + 3;
const TABLE_LEN: u32 = 1 << 21;

/// What the comparisons covered.
#[derive(Debug, Default)]
struct Totals {
    work_items: AtomicUsize,
    results: AtomicUsize,
    faults: AtomicUsize,
}

fn integer(random: &mut Random) -> u64 {
    let (bits, width) = (random.bits(), 8 << random.below(4));
    match random.below(6) {
        0 => bits % 12,
        1 => (bits % 4).wrapping_neg(),
        2 => (1u64 << (width - 1)).wrapping_sub(bits % 3).wrapping_add(1),
        3 => bits >> random.below(64),
        _ => bits,
    }
}

fn float(random: &mut Random) -> f64 {
    let special = [0.0, 0.5, 2.5, f64::NAN, f64::INFINITY, f64::MAX, 5e-324, 1e-42, 65520.0];
    let magnitude = match random.below(4) {
        0 => special[random.below(special.len())],
        1 => integer(random) as f64,
        _ => random.bits() as f64 * 2f64.powi(random.below(24) as i32 - 72),
    };
    if random.below(2) == 0 { magnitude } else { -magnitude }
}

fn inputs(seed: u64) -> (Vec<u64>, Vec<f64>) {
    let (mut random, n) = (Random(seed), COMPUTING_ITEMS);
    let x = (0..(n + 1) * INPUTS).map(|_| integer(&mut random)).collect();
    (x, (0..n * INPUTS).map(|_| float(&mut random)).collect())
}

/// Compares the work-items for which Rust gives a result.
fn compare(results: &[u64], expected: &[Option<u64>], totals: &Totals) -> Verdict {
    for (i, (&result, &expected)) in results.iter().zip(expected).enumerate() {
        if let Some(expected) = expected.filter(|&expected| expected != result) {
            return Err(format!("work-item {i} gave {result}, and Rust {expected}").into());
        }
    }
    totals.results.fetch_add(expected.iter().flatten().count(), Relaxed);
    totals.work_items.fetch_add(expected.len(), Relaxed);
    Ok(())
}

fn check_computing(seed: u64, case: Computing, totals: &Totals) -> Verdict {
    let ((x, f), n) = (inputs(seed), COMPUTING_ITEMS);
    let mut expected = vec![0; n];
    let panics: Vec<_> =
        (0..n).map(|i| Panic::of(|| (case.body)(i, &x, &f, &mut expected)).err()).collect();
    let (x, f) = (RocArray::from(&x), RocArray::from(&f));
    let run = |active: &dyn Fn(usize) -> bool| {
        let active = RocArray::from(&(0..n).map(active).collect::<Vec<_>>());
        let mut out = RocArray::zeros(n)?;
        let launch = (case.kernel)(&active, &x, &f, &mut out);
        if seed % 4 == 1 { launch.launch(Grid::groups(n / 64).of(64)) } else { launch.launch(n) }?;
        out.to_vec()
    };

    // After a fault all results are unspecified, so the work-items that fail run apart.
    let expected: Vec<_> = (0..n).map(|i| panics[i].is_none().then_some(expected[i])).collect();
    compare(&run(&|i| panics[i].is_none())?, &expected, totals)?;
    let mut seen = Vec::new();
    for (i, panic) in panics.iter().enumerate() {
        if let Some(panic) = panic.as_ref().filter(|panic| !seen.contains(&panic.position)) {
            seen.push(panic.position);
            agree(run(&|item| item == i), |item| (item == i).then(|| panic.clone()))?;
            totals.faults.fetch_add(1, Relaxed);
        }
    }
    Ok(())
}

fn check_waves(seed: u64, case: Waves, totals: &Totals) -> Verdict {
    let ((x, f), n) = (inputs(seed), COMPUTING_ITEMS);
    let (size, group) = (Device::current()?.limits().wave_size, WAVE_GROUPS[seed as usize % 3]);
    let (mut expected, mut out) = (Vec::new(), vec![0; n]);
    while expected.len() < n {
        let first = expected.len();
        expected.extend(lanes::run(size, size.min(group - first % group), |lane| {
            out[first + lane] = 0;
            (case.body)(first + lane, &x, &f, &mut out);
            out[first + lane]
        }));
    }
    let expected: Vec<_> = expected.into_iter().map(Some).collect();
    let (x, f, mut out) = (RocArray::from(&x), RocArray::from(&f), RocArray::zeros(n)?);
    (case.kernel)(&x, &f, &mut out).launch(Grid::groups(n / group).of(group))?;
    compare(&out.to_vec()?, &expected, totals)
        .map_err(|error| format!("in waves of {size}, {error}").into())
}

/// Each element of the table is its own index, so the results say how long the table must be. The
/// kernel must pass with just that length, and fail with one less.
fn check_indexing(
    case: Indexing,
    table: &[u32],
    on_device: &RocArray<u32>,
    totals: &Totals,
) -> Verdict {
    let n = INDEXING_ITEMS;
    let mut out = RocArray::zeros(n)?;
    let mut lengths = vec![table.len()];
    while let Some(len) = lengths.pop() {
        let rust = |i| (case.body)(i, n, &table[..len]);
        let expected = Panic::of(|| (0..n).map(rust).collect::<Vec<_>>());
        (case.kernel)(n, &on_device.slice(s![..len])?, &mut out).launch(n)?;
        let Ok(expected) = expected else {
            agree(out.to_vec(), |item| Panic::of(|| rust(item)).err())?;
            totals.faults.fetch_add(1, Relaxed);
            continue;
        };
        if out.to_vec()? != expected {
            return Err(format!("the results differ with a table of {len}").into());
        }
        let largest = expected.into_iter().max().unwrap_or(0) as usize;
        if len == table.len() && largest + 1 < len {
            lengths.extend([largest, largest + 1]);
        }
    }
    Ok(())
}

#[test]
fn kernels_agree_with_rust() -> rocarray::Result<()> {
    let (device, totals) = (Device::current()?, Totals::default());
    let table: Vec<_> = (0..TABLE_LEN).collect();
    let on_device = RocArray::from_slice(&table)?;
    // A thread that waits for a launch on the CPU must not take up another case, whose faults would
    // mix with its own. So cases get threads that rayon does not own.
    let next = AtomicUsize::new(0);
    let work = || {
        let cases = std::iter::from_fn(|| CASES.get(next.fetch_add(1, Relaxed)));
        let failures = cases.filter_map(|&(seed, case)| {
            let verdict = match case {
                Case::Computing(case) => check_computing(seed, case, &totals),
                Case::Waves(case) if device.is_cpu() => check_waves(seed, case, &totals)
                    .and_then(|()| Device::cpu_wave64().scope(|| check_waves(seed, case, &totals))),
                Case::Waves(case) => check_waves(seed, case, &totals),
                Case::Indexing(case) => check_indexing(case, &table, &on_device, &totals),
            };
            verdict.err().map(|error| format!("kernel {seed}: {error}"))
        });
        failures.collect::<Vec<_>>()
    };
    let failures: Vec<_> = std::thread::scope(|scope| {
        let count = std::thread::available_parallelism().map_or(1, usize::from);
        let threads: Vec<_> = (0..count).map(|_| scope.spawn(work)).collect();
        threads.into_iter().flat_map(|thread| thread.join().expect("a case panicked")).collect()
    });
    println!(
        "{} of {} kernels agree on {device}: {totals:?}",
        CASES.len() - failures.len(),
        CASES.len()
    );
    assert!(failures.is_empty(), "{}\nThe source is in {}", failures.join("\n"), kernels::SOURCE);
    let (results, work_items) = (totals.results.into_inner(), totals.work_items.into_inner());
    assert!(CASES.len() < 16 || 2 * results > work_items, "most work-items should give a result");
    Ok(())
}
