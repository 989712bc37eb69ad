//! Walks the table of operations, so that a new row is tested without being listed here.

use rocarray::__private::{Operation, operations};
use rocarray::Result;
use rocarray::prelude::*;

/// Some are outside the domain of some functions, where every back end must give NaN.
const POINTS: [f32; 5] = [-0.75, 0.25, 0.625, 1.5, 2.75];

/// Calls an operation as Rust code does, with `$x` for each of its operands.
macro_rules! call {
    (free $name:ident 1 $x:ident) => {
        $name($x)
    };
    (method $name:ident 1 $x:ident) => {
        $x.$name()
    };
    (method $name:ident 2 $x:ident) => {
        $x.$name($x)
    };
    (method $name:ident 3 $x:ident) => {
        $x.$name($x, $x)
    };
}

#[track_caller]
fn assert_close(name: &str, x: f32, got: f64, expected: f64, tolerance: f64) {
    let is_close = (got - expected).abs() <= tolerance * expected.abs();
    assert!(is_close || got.is_nan() && expected.is_nan(), "{name}({x}) is {got}, not {expected}");
}

#[test]
fn every_row_has_a_form_for_each_back_end() {
    use Operation::*;
    // The lowering builds these from other operations.
    let conversions = [New, From, Into, As, FromF32, FromF64, ToF32, ToF64, ToBits, FromBits];
    let others =
        [IsZero, IsOne, ThenSome, Clamp, SinCos, Pow, CastSigned, CastUnsigned, IsMultipleOf];
    let bytes = [ToLeBytes, FromLeBytes, ToBeBytes, FromBeBytes, ToNeBytes, FromNeBytes];
    let written_out = [&conversions[..], &[TryFrom, TryInto], &bytes, &others].concat();
    macro_rules! rows {
        ($($variant:ident $name:ident $value:tt)*) => { [$(Operation::$variant),*].as_slice() };
    }
    let loops = [operations!(rows, element), operations!(rows, block)].concat();
    let functions = operations!(rows, function);
    let check = |operation: Operation, kind: &str, classes: &[&str]| {
        let name = operation.name();
        if kind == "array" {
            assert!(operation.array_cpp().is_some(), "`{name}` has no C++ form");
            assert!(loops.contains(&operation), "`{name}` has no CPU form");
        } else if !written_out.contains(&operation) {
            let of_floats = operation.float().is_some();
            let of_integers = operation.integer().is_some() || operation.overflow().is_some();
            let has_any = of_floats || of_integers || operation.complex().is_some();
            assert!(has_any, "`{name}` has no C++ form");
            assert!(of_floats || !classes.contains(&"Float"), "`{name}` has none for floats");
            let is_integral = classes.contains(&"Signed") || classes.contains(&"Unsigned");
            assert!(of_integers || !is_integral, "`{name}` has none for integers");
        }
        assert!(kind != "free" || functions.contains(&operation), "`{name}` has no CPU form");
    };
    macro_rules! each {
        ($(
            $variant:ident $name:ident: $kind:ident $receiver:ident, inherent [$($class:ident)*],
            traits $traits:tt, guard $guard:tt $columns:tt
        )*) => {
            $(check($variant, stringify!($kind), &[$(stringify!($class)),*]);)*
        };
    }
    operations!(each);
}

/// Those written out in a header have all sorts of signatures, and tests in the kernels' suite.
#[test]
fn kernels_compute_each_math_function_as_the_host_does() -> Result<()> {
    let points = RocArray::from(&POINTS);
    macro_rules! one {
        ($name:ident (Header) $($rest:tt)*) => {};
        ($name:ident $form:tt free 1) => {
            one!(@run $name free 1, |x: f32| [$name(x) as f64, $name(x as f64)])
        };
        ($name:ident $form:tt method 1) => {
            one!(@run $name method 1, |x: f32| [x.$name() as f64, (x as f64).$name()])
        };
        ($name:ident $form:tt method 2) => {
            one!(@run $name method 2, |x: f32| [x.$name(x) as f64, (x as f64).$name(x as f64)])
        };
        (@run $name:ident $kind:ident $count:tt, $($closure:tt)*) => {
            let results = points.map(roc_fn!($($closure)*)).to_vec()?;
            for (x, [single, double]) in POINTS.into_iter().zip(results) {
                let wide = f64::from(x);
                let expected = call!($kind $name $count wide);
                assert_close(stringify!($name), x, single, expected, 1e-5);
                assert_close(stringify!($name), x, double, expected, 1e-13);
            }
        };
    }
    macro_rules! each {
        ($($variant:ident $name:ident $form:tt ($kind:ident) ($count:tt))*) => {
            $(one!($name $form $kind $count);)*
        };
    }
    operations!(each, float, kind, operands);
    Ok(())
}

#[test]
fn arrays_compute_each_math_function_as_the_host_does() -> Result<()> {
    let points = &RocArray::from(&POINTS);
    macro_rules! each {
        ($($variant:ident $name:ident $method:tt ($kind:ident) ($count:tt))*) => {$(
            let results = call!(method $name $count points).to_vec()?;
            for (x, got) in POINTS.into_iter().zip(results) {
                let wide = f64::from(x);
                let expected = call!($kind $name $count wide);
                assert_close(stringify!($name), x, got.into(), expected, 1e-5);
            }
        )*};
    }
    operations!(each, math_method, kind, operands);
    operations!(each, floating_method, kind, operands);
    Ok(())
}
