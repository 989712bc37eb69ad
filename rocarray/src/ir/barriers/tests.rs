//! The analysis against a simulation of a group, on random control flow.

use std::collections::HashMap;

use rocarray_tests::Random;

use crate::base::element::Described;
use crate::ir::{Barrier, BinOp, Builder, Id, Label, Op, Program, Stmt, Temp, USIZE};

const GROUP: u64 = 4;

struct Generator {
    random: Random,
    variables: Vec<Temp>,
    /// The values in scope.
    values: Vec<Temp>,
    labels: Vec<Label>,
}

impl Generator {
    fn value(&mut self, b: &mut Builder) -> Temp {
        match self.random.below(6) {
            0 => b.test_id(Id::Local),
            1 | 2 => b.load(self.variables[self.random.below(self.variables.len())]),
            3 => b.usize(self.random.below(3)),
            _ => self.values[self.random.below(self.values.len())],
        }
    }

    fn block(&mut self, b: &mut Builder, depth: usize) {
        for _ in 0..=self.random.below(4) {
            match self.random.below(if depth == 0 { 5 } else { 8 }) {
                0 => _ = b.define(<()>::ty(), Op::Barrier(Barrier::Plain, None)),
                1 => {
                    let value = self.value(b);
                    b.write_to(self.variables[self.random.below(self.variables.len())], value);
                }
                2..=4 => {
                    let (left, right) = (self.value(b), self.value(b));
                    let test = (self.random.below(5) > 0).then(|| b.binary(BinOp::Lt, left, right));
                    b.break_to(self.labels[self.random.below(self.labels.len())], test);
                }
                5 | 6 => self.region(b, depth - 1),
                _ => {
                    let end = self.value(b);
                    b.test_count(end, |b, counter| {
                        self.values.push(counter);
                        self.block(b, depth - 1);
                        self.values.pop();
                    });
                }
            }
        }
    }

    fn region(&mut self, b: &mut Builder, depth: usize) {
        b.test_region(|b, label| {
            self.labels.push(label);
            self.block(b, depth);
            self.labels.pop();
        });
    }
}

fn random_program(seed: u64) -> Program {
    let mut b = Builder::for_test();
    let (variables, two) = (vec![b.variable(&USIZE), b.variable(&USIZE)], b.usize(2));
    variables.iter().for_each(|&variable| b.write_to(variable, two));
    let mut generator =
        Generator { random: Random(seed), variables, values: vec![two], labels: Vec::new() };
    for _ in 0..2 {
        generator.region(&mut b, 3);
    }
    b.finish()
}

/// One work-item.
struct Item<'a> {
    program: &'a Program,
    id: u64,
    values: HashMap<Temp, u64>,
    iterations: Vec<u64>,
    /// Each barrier that it has reached, with the iterations of the loops around it.
    waits: Vec<(Temp, Vec<u64>)>,
}

impl Item<'_> {
    fn get(&self, temp: Temp) -> u64 {
        match *self.program.op(temp) {
            Op::Constant(bits) => bits,
            Op::Id(..) => self.id,
            _ => self.values[&temp],
        }
    }

    /// The error is the region to leave.
    fn run(&mut self, block: &[Stmt]) -> Result<(), Label> {
        for statement in block {
            match *statement {
                Stmt::Define(temp) => match *self.program.op(temp) {
                    Op::Load(variable) => _ = self.values.insert(temp, self.get(variable)),
                    Op::Binary(_, a, b) => {
                        _ = self.values.insert(temp, (self.get(a) < self.get(b)).into())
                    }
                    _ => self.waits.push((temp, self.iterations.clone())),
                },
                Stmt::Store { address, value } => _ = self.values.insert(address, self.get(value)),
                Stmt::Break { label, when } if when.is_none_or(|test| self.get(test) == 1) => {
                    return Err(label);
                }
                Stmt::Region(label, ref body) => {
                    self.run(body).or_else(|left| if left == label { Ok(()) } else { Err(left) })?
                }
                Stmt::Count { counter, end, ref body, .. } => {
                    for iteration in 0..self.get(end) {
                        self.values.insert(counter, iteration);
                        self.iterations.push(iteration);
                        let outcome = self.run(body);
                        self.iterations.pop();
                        outcome?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }
}

#[test]
fn work_items_first_disagree_only_at_doubtful_barriers() {
    let (mut disagreeing, mut cleared) = (0, 0);
    for seed in 0..20_000 {
        let program = random_program(seed);
        let doubtful = program.doubtful_barriers();
        let run = |id| {
            let (values, iterations, waits) = Default::default();
            let mut item = Item { program: &program, id, values, iterations, waits };
            item.run(&program.body).unwrap();
            item.waits
        };
        let items: Vec<_> = (0..GROUP).map(run).collect();
        for step in 0.. {
            let waits: Vec<_> = items.iter().filter_map(|waits| waits.get(step)).collect();
            let Some(&first) = waits.first() else { break };
            if waits.iter().any(|&wait| wait != first) {
                assert!(waits.iter().all(|wait| doubtful[wait.0.0]), "seed {seed}:\n{program}");
                disagreeing += 1;
                break;
            }
            cleared += usize::from(!doubtful[first.0.0]);
        }
    }
    assert!(disagreeing > 200 && cleared > 2000, "{disagreeing}, {cleared}");
}

#[test]
fn the_comparisons_leave_a_program_valid() {
    for seed in 0..1000 {
        let mut program = random_program(seed);
        program.barriers = true;
        program.simplify();
        program.with_barrier_checks().validate().unwrap();
    }
}
