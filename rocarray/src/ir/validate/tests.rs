use std::sync::Arc;

use super::Problem;
use crate::base::element::{Constant, Scalar, Type};
use crate::ir::{Atomic, BOOL, BinOp, Builder, Id, Label, Op, Space, Stmt, Temp, USIZE};

/// What a test's program starts with.
#[derive(Clone, Copy)]
struct Given {
    id: Temp,
    test: Temp,
    input: Temp,
    output: Temp,
}

fn start() -> (Builder, Given) {
    let mut b = Builder::for_test();
    let input = b.test_argument(USIZE.pointer(), Space::ReadOnly);
    let output = b.test_argument(USIZE.pointer(), Space::Global);
    let id = b.test_id(Id::Global);
    let test = b.with(BinOp::Lt, id, 4);
    (b, Given { id, test, input, output })
}

fn problem<T>(build: impl FnOnce(&mut Builder, Given) -> T) -> Option<Problem> {
    let (mut builder, given) = start();
    build(&mut builder, given);
    let program = builder.finish();
    assert!(!program.to_string().is_empty());
    program.validate().err().map(|invalid| invalid.problem)
}

fn is_undefined(problem: Option<Problem>) -> bool {
    matches!(problem, Some(Problem::Undefined(_)))
}

#[test]
fn a_definition_must_lie_on_every_path_to_its_use() {
    let around_a_break = |used: usize| {
        problem(|b, Given { id, test, output, .. }| {
            let values = b.test_region(|b, label| {
                let before = b.with(BinOp::Add, id, 1);
                b.break_to(label, Some(test));
                [before, b.with(BinOp::Add, id, 2)]
            });
            b.write_to(output, values[used]);
        })
    };
    assert_eq!(around_a_break(0), None);
    assert!(is_undefined(around_a_break(1)));
    assert!(is_undefined(problem(|b, Given { id, output, .. }| {
        let late = b.with(BinOp::Add, id, 1);
        b.block.insert(0, Stmt::Store { address: output, value: late });
    })));
}

#[test]
fn a_path_that_fails_needs_no_definition() {
    let let_else = |fails: bool| {
        problem(|b, Given { id, test, output, .. }| {
            let bound = b.test_region(|b, done| {
                let bound = b.test_region(|b, skip| {
                    b.break_to(skip, Some(test));
                    let bound = b.with(BinOp::Add, id, 1);
                    b.break_to(done, None);
                    bound
                });
                let holds = b.truth(!fails);
                b.test_check(holds);
                bound
            });
            b.write_to(output, bound);
        })
    };
    assert_eq!(let_else(true), None);
    assert!(is_undefined(let_else(false)));
}

#[test]
fn a_counted_loop_keeps_its_values_to_itself() {
    assert!(is_undefined(problem(|b, Given { id, output, .. }| {
        let counter = b.test_count(id, |_, _| {});
        b.write_to(output, counter);
    })));
    assert!(is_undefined(problem(|b, Given { id, output, .. }| {
        let mut inner = id;
        b.test_count(id, |b, counter| inner = b.with(BinOp::Add, counter, 1));
        b.write_to(output, inner);
    })));
}

#[test]
fn a_break_needs_an_open_region() {
    let closed = problem(|b, Given { test, .. }| {
        let label = b.test_region(|b, label| {
            b.break_to(label, Some(test));
            label
        });
        b.break_to(label, None);
    });
    let unknown = problem(|b, _| b.block.push(Stmt::Break { label: Label(9), when: None }));
    assert_eq!([closed, unknown], [Some(Problem::StrayBreak); 2]);
}

#[test]
fn every_name_has_one_definition() {
    let missing = [
        problem(|b, _| b.block.push(Stmt::Define(Temp(99)))),
        problem(|b, given| b.write_to(given.output, Temp(99))),
        problem(|b, given| b.block.push(Stmt::Print { report: 0, operands: vec![given.id] })),
    ];
    assert_eq!(missing, [Some(Problem::Missing); 3]);
    let twice = [
        problem(|b, given| b.block.push(Stmt::Define(given.test))),
        problem(|b, given| b.block.push(Stmt::Define(given.id))),
        problem(|b, _| {
            let label = b.label();
            b.block.extend([0, 1].map(|_| Stmt::Region(label, Vec::new())));
        }),
    ];
    assert_eq!(twice, [Some(Problem::Redefined); 3]);
}

#[test]
fn operand_types_must_agree() {
    let found = [
        problem(|b, given| b.binary(BinOp::Add, given.id, given.test)),
        problem(|b, given| b.write_to(given.output, given.test)),
        problem(|b, given| b.write_to(given.id, given.id)),
        problem(|b, given| b.test_check(given.id)),
        problem(|b, given| b.select(given.test, given.id, given.test)),
        problem(|b, given| b.define(BOOL, Op::Load(given.input))),
        problem(|b, given| b.define(USIZE, Op::Part(given.id, 0))),
        problem(|b, given| b.offset(given.output, given.test)),
        problem(|b, given| b.define(USIZE, Op::Atomic(Atomic::Add, vec![given.output]))),
        problem(|b, given| b.define(Type::Complex(Scalar::F32), Op::Build(vec![given.id; 2]))),
    ];
    assert_eq!(found, [Some(Problem::Types); 10]);
}

#[test]
fn nothing_writes_to_read_only_memory() {
    type Route = fn(&mut Builder, Temp, Given) -> Temp;
    let routes: [Route; 5] = [
        |_, pointer, _| pointer,
        |b, pointer, given| b.offset(pointer, given.id),
        |b, pointer, given| b.select(given.test, given.output, pointer),
        |b, pointer, _| {
            let variable = b.variable(&USIZE.pointer());
            b.write_to(variable, pointer);
            b.load(variable)
        },
        |b, pointer, given| {
            let array = b.variable(&Type::Array(Arc::new(USIZE.pointer()), 2));
            let [first, second] =
                [0, 1].map(|at| b.define(USIZE.pointer().pointer(), Op::PartAddress(array, at)));
            b.write_to(second, pointer);
            let chosen = b.offset(first, given.id);
            b.load(chosen)
        },
    ];
    type Source = fn(&mut Builder, Given) -> Temp;
    let sources: [(Source, _); 3] = [
        (|_, given| given.output, None),
        (|_, given| given.input, Some(Problem::ReadOnly)),
        (
            |b, _| b.define(USIZE.pointer(), Op::Table(Arc::new(Constant::Bits(1)))),
            Some(Problem::ReadOnly),
        ),
    ];
    for (route, (source, expected)) in routes.into_iter().flat_map(|r| sources.map(|s| (r, s))) {
        let with = |access: fn(&mut Builder, Temp, Temp)| {
            problem(|b, given| {
                let pointer = source(b, given);
                let address = route(b, pointer, given);
                access(b, address, given.id)
            })
        };
        assert_eq!(with(Builder::write_to), expected);
        assert_eq!(
            with(|b, p, x| _ = b.define(USIZE, Op::Atomic(Atomic::Add, vec![p, x]))),
            expected
        );
        assert_eq!(with(|b, p, _| _ = b.define(USIZE, Op::Atomic(Atomic::Load, vec![p]))), None);
    }
}

#[test]
fn a_value_may_hold_both_kinds_of_pointer() {
    let through_field = |index| {
        problem(|b, Given { id, input, output, .. }| {
            let ty = Type::Tuple(Arc::new([USIZE.pointer(), USIZE.pointer()]));
            let (pair, variable) =
                (b.define(ty.clone(), Op::Build(vec![input, output])), b.variable(&ty));
            b.write_to(variable, pair);
            let pair = b.load(variable);
            let address = b.define(USIZE.pointer(), Op::Part(pair, index));
            b.write_to(address, id);
        })
    };
    assert_eq!([0, 1].map(through_field), [Some(Problem::ReadOnly), None]);
}

#[test]
fn the_error_names_the_statement_and_its_source() {
    let (mut builder, Given { id, input, .. }) = start();
    builder.write_to(input, id);
    assert_eq!(
        builder.finish().validate().unwrap_err().to_string(),
        "it writes to a constant, or to an array that it may only read, in `*t0 = t2`\n  \
         at kernel.rs:7:5: x[i]"
    );
}
