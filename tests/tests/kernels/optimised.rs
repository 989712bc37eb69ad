//! Kernels whose code the passes rearrange: they keep their results and their faults, and lose checks.

use rocarray::Target;
use rocarray::prelude::*;

use crate::fault;

/// The places in a kernel's C++ that can fail.
fn checks(source: &str) -> usize {
    source.matches("{ site = ").count()
}

#[derive(DeviceStruct)]
struct Stack {
    items: [u32; 8],
    len: usize,
}

#[roc_device]
impl Stack {
    fn push(&mut self, item: u32) {
        self.items[self.len] = item;
        self.len += 1;
    }

    fn pop(&mut self) -> Option<u32> {
        self.len = self.len.checked_sub(1)?;
        Some(self.items[self.len])
    }
}

#[test]
fn a_stack_checks_only_the_push_that_can_overflow() {
    const SHRINK: [(u32, usize); 2] = [(1, 1), (2, 0)];

    /// Counts the calls of a naive Fibonacci function that end at 0 and at 1.
    #[roc_kernel]
    fn leaves(orders: &[u32], out: &mut [[u32; 2]]) {
        let (mut stack, mut counts) = (Stack { items: [0; 8], len: 0 }, [0; 2]);
        stack.push(orders[global_id().x]);
        while let Some(order) = stack.pop() {
            if order < 2 {
                counts[SHRINK[1 - order as usize].1] += 1;
            } else {
                stack.push(order - SHRINK[1].0);
                stack.push(order - SHRINK[0].0);
            }
        }
        out[global_id().x] = counts;
    }

    let (orders, mut out) = (RocArray::from(&[0, 1, 5, 8]), RocArray::zeros(4).unwrap());
    let source = leaves(&orders, &mut out).source(4, &Target::new("gfx942").unwrap()).unwrap();
    assert_eq!(checks(&source), 1, "{source}");
    leaves(&orders, &mut out).launch(4).unwrap();
    assert_eq!(out.to_vec().unwrap(), [[1, 0], [0, 1], [3, 5], [13, 21]]);

    let overflow = fault(leaves(&RocArray::from(&[3, 3, 9, 3]), &mut out).launch(4));
    assert_eq!(overflow.reason(), "index out of bounds: the len is 8 but the index is 8");
    assert_eq!((overflow.global_id().x, overflow.failed_items()), (2, 1));
}

#[test]
fn a_range_from_memory_fails_at_the_iteration_that_rust_would() {
    #[roc_kernel]
    fn nearest(spans: &[[u32; 2]], points: &[[f32; 2]], out: &mut [Option<usize>]) {
        let [start, end] = spans[global_id().x];
        let distances = (start as usize..end as usize).map(|at| {
            let Some(&[x, y]) = (at != 4).then(|| &points[at]) else { return (at, 100.0) };
            (at, x * x + y * y)
        });
        out[global_id().x] = distances.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(at, _)| at);

        let mut sum = 0.0;
        for at in end as usize..2 * end as usize {
            if at % 2 == 0 {
                sum += points[at / 2][0] + points[at][1];
            }
        }
        assert!(sum >= 0.0);
    }

    let points = RocArray::from(&[[3.0, 0.0], [1.0, 1.0], [1.0, 1.0], [0.0, 5.0], [0.0, 0.0]]);
    let mut out = RocArray::zeros(4).unwrap();
    // The loop over `3..6` passes the end of the points, but reads none there.
    nearest(&RocArray::from(&[[0, 3], [2, 2], [2, 3], [u32::MAX, 0]]), &points, &mut out)
        .launch(4)
        .unwrap();
    assert_eq!(out.to_vec().unwrap(), [Some(1), None, Some(2), None]);

    for (span, index) in [([1, 7], 5), ([0, 4], 6), ([u32::MAX - 1, u32::MAX], u32::MAX - 1)] {
        let spans = RocArray::from(&[[0, 1], span, [0, 2], [1, 2]]);
        let outside = fault(nearest(&spans, &points, &mut out).launch(4));
        let expected = format!("index out of bounds: the len is 5 but the index is {index}");
        assert_eq!((outside.reason(), outside.global_id().x), (&*expected, 1));
    }
}
