//! Every pass, on programs that nest or branch more than rustc could compile from source.

use super::{Plan, Settings, Shape, kernel};
use crate::base::element::Described;
use crate::ir::{Barrier, BinOp, Builder, Id, Known, Op, Space, Temp, USIZE, with_stack};

const SIZE: usize = 10_000;

/// Builds a program from the global id and an array, and takes it to C++ on a small stack. Returns
/// how many of its checks are left.
fn checks_left(build: fn(&mut Builder, Temp, Temp)) -> usize {
    let passes = move || {
        let mut b = Builder::for_test();
        let (array, id) = (b.test_argument(USIZE.pointer(), Space::Global), b.test_id(Id::Global));
        build(&mut b, id, array);
        let mut program = b.finish();
        program.validate().unwrap();
        program.simplify();
        let program = program.with_barrier_checks();
        program.validate().unwrap();
        assert!(program.to_string().len() < 2000 * SIZE);

        let (indexing, items) = (program.indexing(), [4 * SIZE as u64, 1, 1]);
        let known = Known {
            arguments: Some(&[0]),
            items: Some(items),
            group_size: Some([64, 1, 1]),
            shared_len: None,
            wave_size: 64,
        };
        let facts = program.prove(&indexing, known);
        assert!(program.coarsening(&facts, &[0]).is_none());
        assert!(!program.overwrites(&[0], items, 0, 1 << 30));
        let shape = Shape {
            axes: None,
            size: known.group_size,
            bound: 64,
            wide: false,
            natural: true,
            fine_grained: false,
        };
        let plan = Plan { shape, aligned: true, facts, coarsening: None };
        let text = kernel("test", Settings::default(), &program, &indexing, &plan, false).text;
        assert!(text.len() < 4000 * SIZE);
        text.matches("{ site = ").count()
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(passes).unwrap().join().unwrap()
}

/// `if id == 0 { arm(0) } else if id == 1 { arm(1) } .. else { arm(depth) }`
fn else_ifs(b: &mut Builder, id: Temp, depth: usize, arm: impl Fn(&mut Builder, usize)) {
    let mut open = Vec::new();
    for n in 0..depth {
        let done = b.label();
        open.push((done, b.begin_block()));
        b.test_region(|b, skip| {
            let differs = b.with(BinOp::Ne, id, n as i128);
            b.break_to(skip, Some(differs));
            arm(b, n);
            b.break_to(done, None);
        });
    }
    arm(b, depth);
    for (done, outer) in open.into_iter().rev() {
        let body = b.end_block(outer);
        b.end_region(done, body);
    }
}

/// Checks that `value <= most`, which holds, and that `value < most`, which may not.
fn check_bound(b: &mut Builder, value: Temp, most: usize) {
    for op in [BinOp::Le, BinOp::Lt] {
        let holds = b.with(op, value, most as i128);
        b.test_check(holds);
    }
}

fn choose<const DEPTH: usize>(b: &mut Builder, id: Temp, array: Temp) {
    let chosen = b.variable(&USIZE);
    else_ifs(b, id, DEPTH, |b, n| {
        let value = b.usize(n);
        b.write_to(chosen, value);
    });
    let value = b.load(chosen);
    check_bound(b, value, DEPTH);
    (0..300).for_each(|_| b.write_to(array, value));
}

#[test]
fn regions_nest_ten_thousand_deep() {
    assert_eq!(checks_left(choose::<SIZE>), 1);
}

#[test]
fn the_deepest_program_without_a_stack_of_its_own_fits_a_small_one() {
    assert_eq!(checks_left(choose::<11>), 1);
}

#[test]
fn wave_operations_nest_ten_thousand_deep() {
    let left = checks_left(|b, id, array| {
        b.program.waves = true;
        let vote = |b: &mut Builder, _| {
            let lanes = b.define(USIZE, Op::ActiveMask);
            b.write_to(array, lanes);
        };
        else_ifs(b, id, SIZE, vote);
        vote(b, 0);
    });
    assert_eq!(left, 0);
}

#[test]
fn loops_nest_a_thousand_deep() {
    fn nest(b: &mut Builder, end: Temp, depth: usize) {
        match depth {
            0 => check_bound(b, end, 4 * SIZE - 1001),
            _ => _ = b.test_count(end, |b, counter| nest(b, counter, depth - 1)),
        }
    }
    assert_eq!(checks_left(|b, id, _| with_stack(1000, || nest(b, id, 1000))), 1);
}

#[test]
fn barriers_nest_ten_thousand_deep() {
    let left = checks_left(|b, id, _| {
        b.program.barriers = true;
        else_ifs(b, id, SIZE, |b, n| {
            if n % 100 == 0 {
                b.define(<()>::ty(), Op::Barrier(Barrier::Plain, None));
            }
        });
    });
    assert_eq!(left, SIZE / 100 + 1);
}

#[test]
fn ten_thousand_variables_change_between_early_returns() {
    let left = checks_left(|b, id, _| {
        let variables: Vec<_> = (0..SIZE).map(|_| b.variable(&USIZE)).collect();
        let zero = b.usize(0);
        variables.iter().for_each(|&variable| b.write_to(variable, zero));
        b.test_region(|b, end| {
            for (n, &variable) in variables.iter().enumerate() {
                let returns = b.with(BinOp::Eq, id, n as i128);
                b.break_to(end, Some(returns));
                let value = b.usize(n + 1);
                b.write_to(variable, value);
            }
        });
        for (n, &variable) in variables.iter().enumerate() {
            let value = b.load(variable);
            check_bound(b, value, n + 1);
        }
    });
    assert_eq!(left, SIZE);
}

#[test]
fn a_difference_between_lanes_passes_backwards_through_ten_thousand_variables() {
    let left = checks_left(|b, id, array| {
        b.program.waves = true;
        let variables: Vec<_> = (0..SIZE).map(|_| b.variable(&USIZE)).collect();
        let rounds = b.usize(SIZE);
        b.test_count(rounds, |b, _| {
            for pair in variables.windows(2) {
                let value = b.load(pair[1]);
                b.write_to(pair[0], value);
            }
            b.write_to(variables[SIZE - 1], id);
        });
        let first = b.load(variables[0]);
        b.write_to(array, first);
    });
    assert_eq!(left, 0);
}

#[test]
fn an_address_moves_ten_thousand_times() {
    let left = checks_left(|b, id, mut address| {
        for _ in 0..SIZE {
            address = b.offset(address, id);
            let value = b.load(address);
            check_bound(b, value, 5);
        }
    });
    assert_eq!(left, 2 * SIZE);
}
