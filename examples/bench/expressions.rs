//! What new expressions cost the host: time by their size, and memory by their number.

use std::time::Instant;

use rayon::prelude::*;
use rocarray::Operand;
use rocarray::prelude::*;
use rocarray::random::Philox;

use crate::cold;
use crate::harness::{Bench, Goal, Result, Workload, host_memory, median, verify};

pub const WORKLOADS: &[Workload] = &[Workload {
    name: "expressions",
    about: "the time to plan ten times the size, and the memory after thousands of new ones",
    needs_gpu: false,
    run: expressions,
}];

/// One value of an expression. Numbers refer to earlier steps, and the last step is the result.
#[derive(Clone, Copy)]
enum Step {
    /// The row with this number of [`Table`].
    Row(usize),
    /// One of [`OPERATORS`] operators, and its operands.
    Binary(u64, usize, usize),
    /// The greatest element, which broadcasts.
    Max(usize),
}

const OPERATORS: u64 = 4;

/// Tiny inputs, so that running an expression takes next to no time.
struct Table(RocArray<i32>);

impl Table {
    fn row(number: usize) -> [i32; 4] {
        [1, 2, 3, 4].map(|k| (number as i32 * 4 + k).wrapping_mul(0x2545_f491) >> 8)
    }

    fn new(rows: usize) -> Result<Self> {
        let elements: Vec<_> = (0..rows).flat_map(Self::row).collect();
        Ok(Self(RocArray::from_slice(&elements)?.reshape([rows, 4])?))
    }

    /// The seconds to build, plan and run the steps, whose result is then checked.
    fn run(&self, steps: &[Step]) -> Result<f64> {
        let start = Instant::now();
        let mut values: Vec<Expr<i32>> = Vec::new();
        for &step in steps {
            values.push(match step {
                Step::Row(number) => self.0.slice(s![number])?.into_expr(),
                Step::Binary(0, x, y) => &values[x] + &values[y],
                Step::Binary(1, x, y) => &values[x] - &values[y],
                Step::Binary(2, x, y) => &values[x] * &values[y],
                Step::Binary(_, x, y) => &values[x] ^ &values[y],
                Step::Max(x) => values[x].max_all(),
            });
        }
        let result = values[steps.len() - 1].eval()?;
        let seconds = start.elapsed().as_secs_f64();

        let operators = [i32::wrapping_add, i32::wrapping_sub, i32::wrapping_mul, |x, y| x ^ y];
        let mut host: Vec<[i32; 4]> = Vec::new();
        for &step in steps {
            host.push(match step {
                Step::Row(number) => Self::row(number),
                Step::Binary(operator, x, y) => {
                    [0, 1, 2, 3].map(|k| operators[operator as usize](host[x][k], host[y][k]))
                }
                Step::Max(x) => [host[x].into_iter().fold(i32::MIN, i32::max); 4],
            });
        }
        verify(result.to_vec()? == host[steps.len() - 1], "an expression's value")?;
        Ok(seconds)
    }
}

/// How an expression grows.
#[derive(Clone, Copy)]
enum Growth {
    /// Each operator takes the last value and a new array.
    Chain,
    /// Each operator takes the last two values, so that each value is used twice.
    Shared,
    /// A balanced tree of arrays.
    Tree,
    /// Each link takes the last value and a reduction of it.
    NestedReductions,
    /// Each link takes the last value and a reduction of a new array.
    SiblingReductions,
}

/// An expression with `size` operators, each of which `operator` chooses.
fn grow(growth: Growth, size: usize, mut operator: impl FnMut() -> u64) -> Vec<Step> {
    let mut steps = match growth {
        Growth::Tree => (0..=size).map(Step::Row).collect(),
        Growth::Shared => vec![Step::Row(0), Step::Row(1)],
        _ => vec![Step::Row(0)],
    };
    for k in 0..size {
        let last = steps.len() - 1;
        let (x, y, new): (_, _, &[Step]) = match growth {
            Growth::Chain => (last, last + 1, &[Step::Row(k + 1)]),
            Growth::Shared => (last, last - 1, &[]),
            Growth::Tree => (2 * k, 2 * k + 1, &[]),
            Growth::NestedReductions => (last, last + 1, &[Step::Max(last)]),
            Growth::SiblingReductions => (last, last + 2, &[Step::Row(k + 1), Step::Max(last + 1)]),
        };
        steps.extend(new);
        steps.push(Step::Binary(operator(), x, y));
    }
    steps
}

fn expressions(bench: &mut Bench) -> Result {
    // The CPU compiles nothing, which leaves the time to build and plan.
    Device::cpu().scope(|| sizes(bench))?;

    let [early, late, host_before, host_after, free_before, free_after] =
        cold::measure(bench, "expressions")?;
    let growth = format!("from {early} to {late} new ones");
    if host_before.is_finite() {
        bench.figure(&format!("host memory after {early} new ones"), host_before, "MB", Goal::None);
        bench.figure(
            &format!("  growth {growth}"),
            host_after - host_before,
            "MB",
            Goal::AtMost(16.0),
        );
    }
    if !bench.device.is_cpu() {
        // The goal allows for one page of 2 MiB.
        bench.figure(&format!("free on the device after {early}"), free_before, "MB", Goal::None);
        bench.figure(
            &format!("  loss {growth}"),
            free_before - free_after,
            "MB",
            Goal::AtMost(2.1),
        );
    }
    Ok(())
}

fn sizes(bench: &mut Bench) -> Result {
    let (table, mut random) = (Table::new(2001)?, Philox::new(1, 0));
    for (name, growth, size) in [
        ("chain", Growth::Chain, 45),
        ("shared values", Growth::Shared, 45),
        ("tree", Growth::Tree, 200),
        ("nested reductions", Growth::NestedReductions, 15),
        ("sibling reductions", Growth::SiblingReductions, 30),
    ] {
        // Random operators make each expression new, so that no plan is found in a cache.
        let (size, mut samples) = (bench.size(size, 3), [Vec::new(), Vec::new()]);
        for _ in 0..bench.size(15, 1) {
            for (size, samples) in [size, 10 * size].into_iter().zip(&mut samples) {
                samples.push(table.run(&grow(growth, size, || random.below(OPERATORS)))?);
            }
        }
        let [small, large] = samples.map(median);
        let name = format!("{name} of {} operators", 10 * size);
        bench.ratio(&name, large, "a tenth of the size", small, Goal::AtMost(15.0));
    }
    Ok(())
}

/// Runs ever-new expressions from several threads. Gives two counts of them, then the resident host
/// memory at each count, then the device's free memory at each, in MB.
pub fn measure_memory(quick: bool) -> Result<[f64; 6]> {
    let device = Device::current()?;
    // The cache holds 512 plans, so it is full well before the first count.
    let [early, late]: [u64; 2] = match (quick, device.is_cpu()) {
        (true, _) => [1, 2],
        (false, false) => [1024, 2560],
        (false, true) => [1024, 50_000],
    };
    let table = Table::new(9)?;
    synchronize()?;
    let after = |numbers: std::ops::Range<u64>| -> Result<[f64; 2]> {
        numbers.into_par_iter().try_for_each(|number| {
            let mut digits = (0..).map(|place| number / OPERATORS.pow(place) % OPERATORS);
            let steps = grow(Growth::Chain, 8, || digits.next().unwrap_or(0));
            device.scope(|| table.run(&steps).map(drop).map_err(|error| error.to_string()))
        })?;
        device.wait_idle()?;
        Ok([host_memory("VmRSS"), device.free_memory()? as f64 / 1e6])
    };
    let ([host_before, free_before], [host_after, free_after]) =
        (after(0..early)?, after(early..late)?);
    Ok([early as f64, late as f64, host_before, host_after, free_before, free_after])
}
