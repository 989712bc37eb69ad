//! Mistakes in shapes and devices, and faults inside operations.

use rocarray::prelude::*;
use rocarray::{Error, Operand, Result};
use rocarray_tests::has;

#[track_caller]
fn fails<T>(result: Result<T>, message: &str) {
    match result {
        Err(error @ Error::Shape { .. }) => assert_eq!(error.to_string(), message),
        Err(error) => panic!("not a shape error: {error}"),
        Ok(_) => panic!("no error"),
    }
}

/// For a mistake in an expression, which must name the line of this call.
#[track_caller]
fn fails_here<T>(result: Result<T>, message: &str) {
    let text = result.as_ref().err().map(Error::to_string).unwrap_or_default();
    let (line, column) = (std::panic::Location::caller().line(), text.rsplit(':').next().unwrap());
    fails(result, &format!("{message}\n  at {}:{line}:{column}", file!()));
}

#[test]
fn a_shape_error_names_both_shapes_and_changes_nothing() -> Result<()> {
    let (mut m, v) =
        (RocArray::from(&[1, 2, 3, 4, 5, 6]).reshape([2, 3])?, RocArray::from(&[1, 2]));
    fails_here(((&m + &v) * 2).abs().sum(), "`add`: shapes [2, 3] and [2] do not broadcast");
    fails_here(m.assign(&v), "cannot assign shape [2] to shape [2, 3]");
    let message = "cannot assign shape [2, 1, 3] to shape [2, 3]";
    fails_here(m.update(|m| m.into_expr().insert_axis(1)), message);
    fails_here(m.dot(&v), "`dot`: shapes [2, 3] and [2] differ");
    fails_here(m.sum_axis(2).eval(), "`sum_axis`: axis 2 is out of range for shape [2, 3]");
    fails_here(m.mean_axis([1, 1]).eval(), "`mean_axis`: axis 1 is repeated in [1, 1]");
    fails_here(m.abs().insert_axis(3).eval(), "cannot insert axis 3 into shape [2, 3]");
    fails(m.abs().item(), "`item` needs exactly one element, but the shape is [2, 3]");
    fails(m.get([2, 0]), "index [2, 0] is out of bounds for shape [2, 3]");
    fails(m.slice(s![.., 1..4]), "cannot slice axis 1 of shape [2, 3]: index 4 is out of bounds");
    fails(m.view().reshape(4), "cannot reshape [2, 3] to [4]: they have 6 and 4 elements");
    fails(
        RocArray::concatenate(0, &[&m, &v]),
        "`concatenate`: shapes [2, 3] and [2] do not fit together",
    );
    fails(
        RocArray::stack(0, &[m.view(), m.t()]),
        "`stack`: shapes [2, 3] and [3, 2] do not fit together",
    );
    fails(RocArray::stack(0, &[m.view()][..0]), "`stack` needs at least one array");
    assert_eq!(m.to_vec()?, [1, 2, 3, 4, 5, 6]);
    Ok(())
}

#[test]
fn a_size_that_overflows_is_an_error() -> Result<()> {
    let shape = [2, 2, 5, 5581, 8681, 49477, 384773];
    let message = format!("the size of shape {shape:?} overflows");
    fails(RocArray::<u8>::zeros(shape), &message);
    fails(RocArray::<u8>::ones(shape), &message);
    let one = RocArray::from(&[1u8]);
    fails(one.broadcast(shape), &message);
    let square = "the size of shape [4294967296, 4294967296] overflows";
    fails_here((one.broadcast([1 << 32, 1])? + one.broadcast(1 << 32)?).sum(), square);
    fails(RocArray::<u8>::eye(1 << 32), square);
    fails(RocArray::arange(0, u64::MAX, 1), "the size of shape [18446744073709551615] overflows");
    Ok(())
}

#[test]
#[should_panic(expected = "`add`: shapes [2] and [3] do not broadcast")]
fn compound_assignment_panics_on_an_error() {
    let mut y = RocArray::from(&[1, 2]);
    y += &RocArray::from(&[1, 2, 3]);
}

#[test]
fn an_endless_expression_is_an_error_and_no_stack_overflow() -> Result<()> {
    let x = RocArray::from(&[1i32]);
    let chain = |len| (0..len).fold(x.into_expr(), |e, _| -e);
    assert_eq!(chain(500).item()?, 1);
    assert!(chain(100_000).eval().unwrap_err().to_string().contains("split it with `eval`"));
    // As a tree, this has 2^30 leaves.
    assert_eq!((0..30).fold(x.into_expr(), |e, _| &e + &e).item()?, 1 << 30);
    Ok(())
}

#[test]
fn arrays_of_two_devices_do_not_mix() -> Result<()> {
    if !has("gpu") {
        return Ok(());
    }
    let x = RocArray::from(&[1, 2]);
    let mut y = x.to_device(&Device::cpu())?;
    for error in [(&x + &y).eval().err(), y.assign(&x).err(), RocArray::stack(0, &[&x, &y]).err()] {
        assert!(matches!(error, Some(Error::DeviceMismatch { .. })), "{error:?}");
    }
    assert!((&y * 2).eval()?.device().is_cpu());
    Ok(())
}

#[test]
fn a_division_by_zero_names_the_operation_the_values_and_the_line() -> Result<()> {
    let mut divisors = vec![1; 3000];
    divisors[2500] = 0;
    let (x, y) = (RocArray::from(&[-7; 3000]), RocArray::from(&divisors));
    let (error, line) = ((&x / &y + 1).to_vec().unwrap_err(), line!());
    let [fault] = error.faults() else { panic!("{error}") };
    assert_eq!((fault.kernel(), fault.reason()), ("div", "attempt to divide by zero: -7 / 0"));
    assert_eq!((fault.file(), fault.line()), (file!(), line));
    assert!(error.to_string().contains("in work-item 2500"), "{error}");

    let reason = |error: Error| error.faults()[0].reason().to_owned();
    let by_zero = "attempt to calculate the remainder with a divisor of zero: -7 % 0";
    assert_eq!(reason((&x % &y).sum().unwrap_err()), by_zero);
    let least = RocArray::from(&[i8::MIN]);
    assert_eq!(
        reason((&least / -1).item().unwrap_err()),
        "attempt to divide with overflow: -128 / -1"
    );
    assert_eq!((&x / &y.maximum(1) + 1).to_vec()?, [-6; 3000]);
    Ok(())
}

#[test]
fn no_division_runs_on_positions_that_do_not_exist() -> Result<()> {
    let m = RocArray::from(&[2i64; 21 * 19]).reshape([21, 19])?;
    assert_eq!((4 / m.t()).to_vec()?, [2; 21 * 19]);
    assert_eq!((4 / &m).sum_axis(0).to_vec()?, [42; 19]);
    assert_eq!((76 / (4 / &m).sum_axis(1)).to_vec()?, [2; 21]);
    assert_eq!((76 / m.sum_axis(1).insert_axis(1) / &m).to_vec()?, [1; 21 * 19]);
    Ok(())
}
