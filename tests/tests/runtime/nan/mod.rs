//! `ROCARRAY_CHECK_NAN`. Each test runs in a process that has it set.

mod calls;
mod expressions;
mod kernels;

use rocarray::prelude::*;
use rocarray::{Fault, FaultKind, Result};
use rocarray_tests::Child;

const INF: f32 = f32::INFINITY;

#[track_caller]
fn checked(body: impl FnOnce()) {
    if let Some(child) = Child::of(body) {
        child.env("ROCARRAY_CHECK_NAN", "1").passes();
    }
}

/// The one fault of a call and of the work that it has queued.
#[track_caller]
fn only_fault<R>(result: Result<R>) -> Fault {
    let error = result.and_then(|_| synchronize()).expect_err("a NaN was made");
    let [fault] = error.faults() else { panic!("not one fault: {error}") };
    assert_eq!(fault.kind(), FaultKind::Nan, "{fault}");
    fault.clone()
}

/// Asserts that the one fault has this reason and work-item, and the line of this call.
#[track_caller]
fn fails<R>(result: Result<R>, reason: &str, item: usize) {
    let (fault, here) = (only_fault(result), std::panic::Location::caller());
    assert_eq!((fault.reason(), fault.global_id().x), (reason, item), "{fault}");
    assert_eq!((fault.file(), fault.line()), (here.file(), here.line()), "{fault}");
}

#[track_caller]
fn passes<R>(result: Result<R>) -> R {
    result.and_then(|value| synchronize().map(|()| value)).unwrap()
}
