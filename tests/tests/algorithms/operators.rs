//! What NumPy cannot check of users' operators and functions: other element types, and faults.

use rocarray::Result;
use rocarray::prelude::*;

use crate::samples::{assert_same, by_speed, upload};

/// The rows from `start` to `end` of one lane.
#[derive(Clone, Copy, Debug, PartialEq, DeviceStruct)]
struct Span {
    lane: u32,
    start: u32,
    end: u32,
}

#[test]
fn an_operator_gets_only_neighbouring_runs_in_order() -> Result<()> {
    let join = roc_fn!(|a: Span, b: Span| {
        assert!(a.lane == b.lane && a.end == b.start);
        Span { lane: a.lane, start: a.start, end: b.end }
    });
    let long = by_speed(70_001, 5_000_001);
    let shapes = [[1, 1, 1], [9, 3, 1], [3, 131, 1], [1, long, 1], [2, 1500, 3], [2, 300, 70]];
    for shape @ [outer, len, inner] in shapes {
        let span = |i: usize| {
            let (lane, row) = (i / (len * inner) * inner + i % inner, (i / inner % len) as u32);
            Span { lane: lane as u32, start: row, end: row + 1 }
        };
        let spans = Vec::from_iter((0..outer * len * inner).map(span));
        let expected = Vec::from_iter(spans.iter().map(|&span| Span { start: 0, ..span }));
        assert_same(&upload(&spans, &shape)?.accumulate(1, join)?.to_vec()?, &expected, shape);
    }
    Ok(())
}

#[test]
fn tuples_scan_with_a_captured_value() -> Result<()> {
    let limit = 9;
    let within_segments = roc_fn!(|a: (bool, u64), b: (bool, u64)| {
        if b.0 { b } else { (a.0, (a.1 + b.1).min(limit)) }
    });
    let host = Vec::from_iter((0..3000).map(|i| (i % 17 == 5, i % 3)));
    let mut expected = host.clone();
    (1..host.len()).for_each(|i| expected[i] = within_segments.call((expected[i - 1], host[i])));
    assert_same(&RocArray::from(&host).accumulate(LAST, within_segments)?.to_vec()?, &expected, ());
    Ok(())
}

#[test]
fn a_failing_operator_names_its_line_and_that_of_the_scan() -> Result<()> {
    let (sum, own) = (roc_fn!(|a: u8, b: u8| a.checked_add(b).unwrap()), line!());
    let (sums, line) = (RocArray::<u8>::full(40, 10)?.accumulate(0, sum)?, line!());
    let error = sums.to_vec().unwrap_err();
    assert_eq!((error.faults()[0].file(), error.faults()[0].line()), (file!(), own), "{error}");
    assert!(error.to_string().contains(&format!("launched at {}:{line}", file!())), "{error}");
    Ok(())
}

#[test]
fn a_function_can_be_part_of_an_operand() -> Result<()> {
    let (x, shift) = (RocArray::from(&[2u32, 0, 1]), 1);
    assert_eq!(x.map(roc_fn!(|x: u32| x << shift)).cumsum(0)?.to_vec()?, [4, 4, 6]);
    let mut tagged = RocArray::<Option<u32>>::zeros(3)?;
    tagged.scatter(&x, x.map(roc_fn!(|x: u32| x.checked_sub(1))))?;
    assert_eq!(tagged.to_vec()?, [None, Some(0), Some(1)]);

    let (sums, line) = (x.map(roc_fn!(|x: u32| 6 / x)).cumsum(0)?, line!());
    assert_eq!(sums.to_vec().unwrap_err().faults()[0].line(), line);
    Ok(())
}
