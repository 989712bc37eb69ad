//! The inputs' values, and the host's check of a result.
//!
//! A buffer repeats with a prime period. However long a reduction is, it then meets few distinct
//! combinations of inputs, and the host evaluates each once and weighs it by its count.

use rocarray::prelude::*;
use rocarray::random::Philox;

use super::case::{Case, Input};
use super::formula::{Binary, Reduction, Step, Unary};
use crate::arrays::Sample;
use crate::harness::{Result, verify};

const PERIOD: usize = 37;
const SAMPLES: usize = 12;

/// From 0.25 to 1.375, and exact in every type.
fn element(buffer: usize, position: usize) -> f64 {
    ((position % PERIOD * [17, 10, 29][buffer] + 5 * buffer) % PERIOD + 8) as f64 / 32.0
}

/// At least `len` elements of buffer `which`.
pub fn buffer<T: Sample>(which: usize, len: usize) -> Result<RocArray<T>> {
    let period: Vec<_> = (0..PERIOD).filter_map(|k| T::from(element(which, k))).collect();
    let (period, rows) = (RocArray::from_slice(&period)?, len.div_ceil(PERIOD));
    Ok(period.broadcast([rows, PERIOD])?.to_owned()?.reshape(rows * PERIOD)?)
}

/// A position in each input's buffer, modulo the period.
type Phases = [usize; 3];

fn advance(mut phases: Phases, inputs: &[Input], axis: usize, steps: usize) -> Phases {
    for (phase, input) in phases.iter_mut().zip(inputs) {
        let moved = *phase as isize + steps as isize * input.strides[axis];
        *phase = moved.rem_euclid(PERIOD as isize) as usize;
    }
    phases
}

/// The distinct phases of a reduction's terms, relative to its first term, each with its count.
fn terms(case: &Case, inputs: &[Input]) -> Vec<(Phases, f64)> {
    let mut terms = vec![([0; 3], 1.0)];
    for &axis in &case.reduced {
        let (len, mut counts) = (case.shape[axis], vec![0.0; PERIOD.pow(3)]);
        for k in 0..len.min(PERIOD) {
            let (shift, repeats) = (advance([0; 3], inputs, axis, k), (len - k).div_ceil(PERIOD));
            for (phases, count) in &terms {
                let digit = |input: usize| (phases[input] + shift[input]) % PERIOD;
                counts[(digit(0) * PERIOD + digit(1)) * PERIOD + digit(2)] +=
                    count * repeats as f64;
            }
        }
        let met = counts.into_iter().enumerate().filter(|&(_, count)| count > 0.0);
        let phases = |k: usize| [k / PERIOD / PERIOD, k / PERIOD % PERIOD, k % PERIOD];
        terms = met.map(|(k, count)| (phases(k), count)).collect();
    }
    terms
}

/// An exact value, and how far rounding can have moved the device's from it.
#[derive(Clone, Copy)]
struct Bounded {
    value: f64,
    error: f64,
}

fn unary(unary: Unary, x: Bounded) -> Bounded {
    let function = |x: f64| match unary {
        Unary::Abs => x.abs(),
        Unary::Exp => x.exp(),
        Unary::Sqrt => x.max(0.0).sqrt(),
        Unary::Square => x * x,
        Unary::Tanh => x.tanh(),
    };
    let value = function(x.value);
    let moved = |by: f64| (function(x.value + by) - value).abs();
    Bounded { value, error: moved(x.error).max(moved(-x.error)) }
}

fn binary(binary: Binary, x: Bounded, y: Bounded) -> Bounded {
    let (a, b) = (x.value, y.value);
    let (value, error) = match binary {
        Binary::Add => (a + b, x.error + y.error),
        Binary::Sub => (a - b, x.error + y.error),
        Binary::Mul => (a * b, x.error * b.abs() + y.error * (a.abs() + x.error)),
        // No divisor comes near zero, so rounding leaves it at least half of its size.
        Binary::Div => (a / b, 2.0 * (x.error + y.error * (a / b).abs()) / b.abs()),
        Binary::Maximum => (a.max(b), x.error.max(y.error)),
    };
    Bounded { value, error }
}

/// Reduces `terms`, each `counts` times over. Accumulating moves a term by `drift` of its size.
fn reduce(reduction: Reduction, terms: &[Bounded], counts: &[f64], drift: f64) -> Bounded {
    let sum = |of: &dyn Fn(f64) -> f64| -> f64 {
        terms.iter().zip(counts).map(|(term, count)| of(term.value) * count).sum()
    };
    let values = terms.iter().map(|term| term.value);
    let worst = terms.iter().map(|term| term.error + drift * term.value.abs()).fold(0.0, f64::max);
    let (len, total) = (sum(&|_| 1.0), sum(&|x| x));
    let (value, error) = match reduction {
        Reduction::Sum => (total, worst * len),
        Reduction::Mean => (total / len, worst),
        Reduction::Max => (values.fold(f64::MIN, f64::max), worst),
        Reduction::Min => (values.fold(f64::MAX, f64::min), worst),
        Reduction::Norm => (sum(&|x| x * x).sqrt(), worst * len.sqrt()),
        Reduction::Variance => {
            let variance = sum(&|x| (x - total / len).powi(2)) / len;
            (variance, worst * (2.0 * variance.sqrt() + worst))
        }
    };
    Bounded { value, error }
}

/// The result at `position`, which has a coordinate for each axis of the case's shape.
/// There is none to expect if a step may overflow `T`.
fn expected<T: Sample>(
    case: &Case,
    inputs: &[Input],
    terms: &[(Phases, f64)],
    position: &[usize],
) -> Option<Bounded> {
    let (mut row, mut own) = ([0; 3], [0; 3]);
    for (phase, input) in row.iter_mut().zip(inputs) {
        *phase = input.first as usize % PERIOD;
    }
    for (axis, &steps) in position.iter().enumerate() {
        let phases = if case.reduced.contains(&axis) { &mut own } else { &mut row };
        *phases = advance(*phases, inputs, axis, steps);
    }
    // The position itself goes first. It is among the terms already, so here it counts for nothing.
    let (phases, counts): (Vec<_>, Vec<_>) = [(own, 0.0)].iter().chain(terms).copied().unzip();

    let epsilon = T::epsilon().as_();
    let accumulator = epsilon.min(f32::EPSILON.into());
    let (rounding, underflow) =
        (epsilon.max(4.0 * accumulator), T::min_positive_value().as_() * epsilon);
    // The host's own sums are not pairwise.
    let drift = 64.0 * accumulator + f64::EPSILON * terms.len() as f64;
    let exact = |value| Bounded { value, error: 0.0 };
    let mut values: Vec<Vec<Bounded>> = Vec::new();
    for &step in &case.formula.steps {
        let mut new: Vec<_> = match step {
            Step::Input(k) => {
                let read = |phases: &Phases| exact(element(inputs[k].buffer, row[k] + phases[k]));
                values.push(phases.iter().map(read).collect());
                continue;
            }
            Step::Scalar(value) => vec![exact(value); phases.len()],
            Step::Unary(op, x) => values[x].iter().map(|&x| unary(op, x)).collect(),
            Step::Binary(op, x, y) => {
                values[x].iter().zip(&values[y]).map(|(&x, &y)| binary(op, x, y)).collect()
            }
            Step::Reduce(op, x) => vec![reduce(op, &values[x], &counts, drift); phases.len()],
        };
        new.iter_mut().for_each(|x| x.error += rounding * x.value.abs() + underflow);
        if new.iter().any(|x| x.value.abs() + x.error > T::max_value().as_()) {
            return None;
        }
        values.push(new);
    }
    Some(values[values.len() - 1][0])
}

/// Checks the result's shape, its first and last elements, and some random ones.
pub fn check<T: Sample>(case: &Case, result: &RocArray<T>) -> Result {
    let shape: Vec<_> = case.result_axes().map(|axis| case.shape[axis]).collect();
    verify(result.shape() == shape, &format!("the shape is {:?}", result.shape()))?;
    let (inputs, mut random) = (case.inputs(), Philox::new(case.number, 0));
    let terms = terms(case, &inputs);
    for sample in 0..SAMPLES.min(result.len()) {
        let coordinate = |&len: &usize| match sample {
            0 => 0,
            1 => len - 1,
            _ => random.below(len as u64) as usize,
        };
        let position: Vec<_> = case.shape.iter().map(coordinate).collect();
        let index: Vec<_> = case.result_axes().map(|axis| position[axis]).collect();
        let got: f64 = result.get(&index)?.as_();
        let Some(Bounded { value, error }) = expected::<T>(case, &inputs, &terms, &position) else {
            continue;
        };
        let what = format!("element {index:?} is {got}, not {value} to within {error:.1e}");
        verify((got - value).abs() <= error, &what)?;
    }
    Ok(())
}
