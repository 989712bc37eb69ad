//! The harness itself: what agrees passes, and each kind of difference is reported.

use crate::harness::*;

fn values_survive_the_round_trip<T: Sample>() {
    let x = Inputs::new(1).extreme::<T>([2, 3, 20]);
    let np = numpy!(x);
    np.exact(&x, "x");
    let [first, nothing] = np.arrays::<T, 2>("x[0].T, x[:0]");
    np.exact((first, nothing), "y = x[0]\ny.T, x[:0]");
}
for_types!(values_survive_the_round_trip: bool, i8, u64, usize, f16, bf16, f32, f64, c32, c64);

#[test]
fn a_scattered_view_has_the_same_elements() {
    let x = Inputs::new(2).ordinary::<f32>([2, 3, 4]);
    let np = numpy!(x);
    assert_eq!(scattered(&x).view().strides(), [-2, -8, -48]);
    np.exact(scattered(&x).view(), "x");
}

#[test]
fn each_rule_accepts_only_what_it_says() {
    let np = numpy!();
    let passes = |case: &dyn Fn()| {
        case();
        np.take_failures().is_empty()
    };
    let (next, infinity) = (1f32.next_up(), f32::INFINITY);
    assert!(passes(&|| np.exact([0.1, f32::NAN, infinity], "[0.1, np.nan, np.inf]")));
    assert!(passes(&|| np.exact(bf16::from_f32(0.1), "0.1")));
    assert!(passes(&|| np.exact(f16::INFINITY, "65520.0")));
    assert!(passes(&|| np.equal(-0f32, "0.0")));
    assert!(passes(&|| np.ulps(next, "1.0", 1)));
    assert!(passes(&|| np.near([1f32, 1e-7], "[1.0, 0.0]", 1)));
    assert!(passes(&|| np.fails(RocArray::from(&[1]).reshape(2), "np.ones(1).reshape(2)")));

    assert!(!passes(&|| np.exact(-0f32, "0.0")));
    assert!(!passes(&|| np.exact(next, "1.0")));
    assert!(!passes(&|| np.exact(c32::new(1.0, 0.0), "complex(1, -0.0)")));
    assert!(!passes(&|| np.exact(u64::MAX, "-1")));
    assert!(!passes(&|| np.exact(1, "1.0")));
    assert!(!passes(&|| np.exact([1], "1")));
    assert!(!passes(&|| np.exact((1, 2), "1, 2, 3")));
    assert!(!passes(&|| np.exact(1, "misspelt")));
    assert!(!passes(&|| np.ulps(next.next_up(), "1.0", 1)));
    assert!(!passes(&|| np.ulps(f32::NAN, "1.0", 1000)));
    assert!(!passes(&|| np.near([infinity, 2.0], "[np.inf, 1.0]", 1000)));
    assert!(!passes(&|| np.within(-infinity, "np.inf", "np.inf")));
    assert!(!passes(&|| np.holds("np.arange(2) > 0")));
    assert!(!passes(&|| np.fails(1, "np.ones(1).reshape(2)")));
    assert!(!passes(&|| np.fails(RocArray::from(&[1]).reshape(2), "1")));
}

#[test]
fn a_report_has_the_code_the_position_the_inputs_and_both_values() {
    let x = [3, 4];
    let np = numpy!(x);
    np.exact([9, 15], "x * x");
    let report = np.take_failures().concat();
    for part in ["oracle.rs", "`x * x`", "at [1] we give 15, and NumPy 16", "x there = 4"] {
        assert!(report.contains(part), "{report}");
    }
}

#[test]
fn a_failed_case_fails_the_test() {
    let np = numpy!();
    np.exact(1, "2");
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| drop(np))).is_err());
}
