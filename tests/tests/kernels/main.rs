//! Kernels written in Rust, on the current device.
#![allow(clippy::manual_is_multiple_of, reason = "`%` is under test too")]

mod atomics;
mod barriers;
mod borrowing;
mod collectives;
mod comparisons;
mod enums;
mod faults;
mod functions;
mod groups;
mod growth;
mod integers;
mod iterators;
mod language;
mod large;
mod launch;
mod library;
mod limits;
mod macros;
mod meaning;
mod names;
mod optimised;
mod reals;
mod standard_traits;
mod tiles;
mod types;
mod waves;
mod wide;

use rocarray::{Fault, Result, synchronize};

/// Runs a device function on each input, in a kernel and on the host, and compares the results.
/// `same` compares one pair, where `==` will not do.
macro_rules! agrees {
    ($function:path, $input:ty => $output:ty, $inputs:expr $(, $same:expr)?) => {{
        #[roc_kernel]
        fn apply(inputs: &[$input], outputs: &mut [$output]) {
            let i = global_id().x;
            outputs[i] = $function(inputs[i]);
        }
        let inputs: Vec<$input> = $inputs.into_iter().collect();
        let mut outputs = RocArray::zeros(inputs.len()).unwrap();
        apply(&RocArray::from(&inputs), &mut outputs).launch(inputs.len()).unwrap();
        assert!(!inputs.is_empty());
        for (input, found) in inputs.into_iter().zip(outputs.to_vec().unwrap()) {
            let expected = $function(input);
            let same: &[fn(&$output, &$output) -> bool] = &[$($same,)? |a, b| a == b];
            assert!(same[0](&found, &expected), "for {input:?}\n   found {found:?}\nexpected {expected:?}");
        }
    }};
}
pub(crate) use agrees;

/// The one fault of the launches so far.
#[track_caller]
fn fault(launched: Result<()>) -> Fault {
    launched.unwrap();
    let error = synchronize().expect_err("the kernel must fail");
    assert_eq!(error.faults().len(), 1, "{error}");
    error.faults()[0].clone()
}

/// Every ordered pair of the values.
fn pairs<T: Copy>(values: &[T]) -> Vec<[T; 2]> {
    values.iter().flat_map(|&a| values.iter().map(move |&b| [a, b])).collect()
}
