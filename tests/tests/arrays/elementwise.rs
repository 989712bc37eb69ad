//! Expressions without reductions.

use crate::model::*;
use num_traits::AsPrimitive;
use rocarray::prelude::*;
use rocarray::{Float, Integer, Number, Numeric, Operand, Result};
use rocarray_tests::{Random, on_emulator};
use std::fmt::Debug;
use std::ops::{Add, Mul};

/// Checks `out = out * x + y`, and that nothing outside `out` changes.
fn update<T>(random: &mut Random, shapes: [&[usize]; 3], places: [&Placement; 3])
where
    T: Sample + Number + Add<Output = T> + Mul<Output = T>,
{
    let hosts = shapes.map(|shape| Host::<T>::random(random, shape));
    let [mut out, x, y] = [0, 1, 2].map(|k| places[k].storage(&hosts[k], T::of(99)).upload());
    places[0].with_view_mut(&mut out, |mut out| {
        out.update(|out| out * places[1].view(&x) + places[2].view(&y)).unwrap();
    });
    let expected = hosts[0].zip(&hosts[1], T::mul).zip(&hosts[2], T::add);
    assert_same(
        &Host::of(out.into_expr()),
        &places[0].storage(&expected, T::of(99)),
        (shapes, places),
    );
}

#[test]
fn every_length_near_a_boundary_works_aligned_and_not() {
    let random = &mut Random(1);
    let (dense, shifted) = (&Placement::dense(1), &Placement::shifted(1));
    for len in boundaries(8192).chain([100_001]) {
        for places in [[dense; 3], [shifted, dense, dense], [dense, shifted, dense]] {
            update::<u8>(random, [&[len]; 3], places);
            update::<f16>(random, [&[len]; 3], places);
            update::<f32>(random, [&[len]; 3], places);
            update::<i64>(random, [&[len]; 3], places);
        }
    }
}

#[test]
fn transposed_operands_work_on_both_sides_of_a_tile() {
    let random = &mut Random(2);
    let (dense, transposed) = (&Placement::dense(2), &Placement::transposed(2));
    for shape in
        [[3, 1025], [4, 2048], [16, 257], [17, 16], [63, 65], [64, 128], [129, 127], [300, 15]]
    {
        update::<f32>(random, [&shape; 3], [dense, transposed, dense]);
        update::<f64>(random, [&shape; 3], [transposed, dense, dense]);
    }
    update::<f16>(random, [&[136, 200]; 3], [dense, transposed, dense]);
    update::<u8>(
        random,
        [&[66, 3, 70]; 3],
        [&Placement::dense(3), &Placement::transposed(3), &Placement::shifted(3)],
    );
}

#[test]
fn random_shapes_strides_and_broadcasts_match_the_host() {
    let random = &mut Random(3);
    for case in 0..cases(30) {
        let shape = random_shape(random, 5000);
        let [x, y] = [(); 2].map(|()| match random.below(2) {
            0 => shape.clone(),
            _ => shape[random.below(shape.len() + 1)..]
                .iter()
                .map(|&len| [1, len][random.below(2)])
                .collect(),
        });
        let shapes = [&shape[..], &x, &y];
        let places = shapes.map(|shape| Placement::random(random, shape.len()));
        let check =
            [update::<f32>, update::<i16>, update::<f64>, update::<u8>, update::<bf16>][case % 5];
        check(random, shapes, places.each_ref());
    }
}

/// One expression that gives `parts[k]` in row `k`, so that many operations share a kernel.
fn rows_of<'a, T: Element>(row: &'a RocArray<usize>, parts: &[Expr<'a, T>]) -> Host<T> {
    let rest = parts.iter().enumerate().skip(1);
    Host::of(rest.fold(parts[0].clone(), |others, (k, part)| select(row.eq(k), part, others)))
}

/// Checks each named expression in `x` and `y` against its closure, on every pair of `values`.
macro_rules! table {
    ($values:expr, $compare:expr, |$x:ident, $y:ident| $($expr:expr => $host:expr),* $(,)?) => {{
        let (values, names) = ($values, [$(stringify!($expr)),*]);
        let xs: Vec<_> = values.iter().flat_map(|&x| values.iter().map(move |_| x)).collect();
        let ys: Vec<_> = values.iter().flat_map(|_| values.iter().copied()).collect();
        let row = RocArray::from((0..names.len()).collect::<Vec<_>>()).reshape([names.len(), 1]).unwrap();
        let ($x, $y) = (&RocArray::from(&xs), &RocArray::from(&ys));
        let got = rows_of(&row, &[$($expr),*]);
        for (k, (&$x, &$y)) in xs.iter().zip(&ys).enumerate() {
            for (index, expected) in [$($host),*].into_iter().enumerate() {
                let got = got.data[index * xs.len() + k];
                assert!($compare(got, expected), "{} is {got:?}, not {expected:?}, for {:?}", names[index], ($x, $y));
            }
        }
    }};
}

fn equal<T: PartialEq>(x: T, y: T) -> bool {
    x == y || (x.ne(&x) && y.ne(&y))
}

#[test]
fn integer_operators_are_those_of_a_release_build() {
    macro_rules! check {
        ($($t:ty),*) => {$({
            fn is_integer<T: Integer>() {}
            is_integer::<$t>();
            let values = [<$t>::MIN, <$t>::MIN + 1, -7i8 as $t, 0, 1, 2, 7, 33, 65, 100, <$t>::MAX];
            table!(values, equal, |x, y|
                x + y => x.wrapping_add(y), x - y => x.wrapping_sub(y), x * y => x.wrapping_mul(y),
                100 - x => (100 as $t).wrapping_sub(x), -x => x.wrapping_neg(),
                x / select(y.eq(0), 3, y) => x / if y == 0 { 3 } else { y },
                x % select(y.eq(0), 3, y) => x % if y == 0 { 3 } else { y },
                x & y => x & y, x | y => x | y, x ^ y => x ^ y, !x => !x,
                x << y => x.wrapping_shl(y as u32), x >> y => x.wrapping_shr(y as u32),
                x.abs() => (x as i128).unsigned_abs() as $t, x.minimum(y) => x.min(y), x.maximum(y) => x.max(y),
                x.clamp(2, 33) => x.clamp(2, 33), x.lt(y).cast() => <$t>::from(x < y),
            );
        })*};
    }
    check!(i8, u8, i16, u16, i32, u32, i64, u64);
}

#[test]
fn comparisons_and_logic_follow_ieee() {
    table!([f32::NAN, f32::NEG_INFINITY, -1.0, -0.0, 0.0, 1e-40, f32::INFINITY], equal, |x, y|
        x.eq(y) => x == y, x.ne(y) => x != y, x.lt(y) => x < y, x.le(y) => x <= y, x.gt(y) => x > y,
        x.ge(y) => x >= y, x.is_nan() => x.is_nan(), x.is_finite() => x.is_finite(),
        x.is_infinite() => x.is_infinite(), x.lt(y) & y.gt(0.0) => x < y && y > 0.0,
        x.lt(y) | !y.gt(0.0) => x < y || y <= 0.0 || y.is_nan(), true ^ x.eq(y) => x != y,
    );
}

fn float_functions<T: Float + num_traits::Float + Debug>()
where
    f64: AsPrimitive<T>,
{
    let values =
        [f64::NAN, f64::NEG_INFINITY, -9.5, -0.75, 0.0, 1e-3, 0.5, 1.0, 2.5, f64::INFINITY]
            .map(f64::as_);
    let nan_or = |x: T, y: T, other: T| if x.is_nan() || y.is_nan() { T::nan() } else { other };
    table!(values, equal, |x, y|
        x + y => x + y, x - y => x - y, x * y => x * y, x / y => x / y, x % y => x % y, -x => -x,
        x.abs() => x.abs(), x.sqrt() => x.sqrt(), x.recip() => x.recip(), x.floor() => x.floor(),
        x.ceil() => x.ceil(), x.round() => x.round(), x.trunc() => x.trunc(), x.fract() => x.fract(),
        x.signum() => x.signum(), x.mul_add(y, x) => x.mul_add(y, x),
        x.minimum(y) => nan_or(x, y, x.min(y)), x.maximum(y) => nan_or(x, y, x.max(y)),
    );
    let close = |x: T, y: T| equal(x, y) || (x - y).abs() <= y.abs() * T::epsilon() * 4.0.as_();
    table!(values, close, |x, y|
        x.exp() => x.exp(), x.exp2() => x.exp2(), x.exp_m1() => x.exp_m1(), x.ln() => x.ln(),
        x.ln_1p() => x.ln_1p(), x.log2() => x.log2(), x.log10() => x.log10(), x.cbrt() => x.cbrt(),
        x.sin() => x.sin(), x.cos() => x.cos(), x.tan() => x.tan(), x.asin() => x.asin(),
        x.acos() => x.acos(), x.atan() => x.atan(), x.sinh() => x.sinh(), x.cosh() => x.cosh(),
        x.tanh() => x.tanh(), x.asinh() => x.asinh(), x.atanh() => x.atanh(), x.powi(-3) => x.powi(-3),
        x.powf(y) => x.powf(y), x.atan2(y) => x.atan2(y), x.hypot(y) => x.hypot(y),
    );
}

#[test]
fn float_functions_match_std() {
    float_functions::<f32>();
    float_functions::<f64>();
    float_functions::<f16>();
    table!([-2.5f64, 0.5, 1.0, 1.5], |x: f64, y: f64| equal(x, y) || (x - y).abs() < 1e-15, |x, y|
        x.round_ties_even() => x.round_ties_even(), x.copysign(y) => x.copysign(y),
        x.acosh() => x.acosh(), (x * 0.0 + 1.0).erf() => 0.842_700_792_949_714_9,
    );
}

/// On a real GPU this tries every pair of values, since its `f16` has instructions of its own.
#[test]
fn f16_arithmetic_is_f32_arithmetic_rounded_once() -> Result<()> {
    let step = if Device::current()?.is_cpu() || on_emulator() { 251 } else { 1 };
    let values: Vec<_> = (0..=u16::MAX).step_by(step).map(f16::from_bits).collect();
    let y = &RocArray::from(&values);
    let x = &y.insert_axis(1)?;
    let (wide_x, wide_y) = (&x.cast::<f32>(), &y.cast::<f32>());
    let pairs = [
        (x + y, wide_x + wide_y),
        (x - y, wide_x - wide_y),
        (x * y, wide_x * wide_y),
        (x / y, wide_x / wide_y),
    ];
    let differ =
        roc_fn!(|x: f16, y: f16| x.to_bits() != y.to_bits() && !(x.is_nan() && y.is_nan()));
    let wrong = pairs.map(|(got, wide)| got.zip(wide.cast::<f16>(), differ));
    assert_eq!((&wrong[0] | &wrong[1] | &wrong[2] | &wrong[3]).count()?, 0);
    for (x, got) in values.iter().zip(y.exp().to_vec()?) {
        let expected = f16::from_f32(x.to_f32().exp());
        assert!(
            equal(got, expected) || got.to_bits().abs_diff(expected.to_bits()) == 1,
            "exp({x}) is {got}"
        );
    }
    Ok(())
}

#[test]
fn casts_are_those_of_as() {
    macro_rules! check {
        ($values:expr, $($t:ty),*) => {
            table!($values, equal, |x, y| y.cast::<bool>().cast::<f64>() => f64::from(y as f64 != 0.0),
                $(x.cast::<$t>().cast::<f64>() => AsPrimitive::<f64>::as_(AsPrimitive::<$t>::as_(x))),*)
        };
    }
    check!(
        [f32::NAN, -1e20, -129.5, -0.0, 0.9, 255.5, 65520.0, 3e9, 1e20],
        i8,
        u8,
        i16,
        i32,
        u32,
        i64,
        u64,
        f16,
        bf16,
        f64
    );
    check!(
        [i64::MIN, -129, -1, 0, 256, 16_777_217, i64::MAX],
        i8,
        u8,
        u16,
        i32,
        u64,
        f16,
        bf16,
        f32
    );
}

#[test]
fn complex_arithmetic_is_that_of_num_complex() {
    let values = [Complex::new(1.0f64, 2.0), Complex::new(-0.5, 0.25), Complex::new(0.0, 4.0)];
    let real = |x: f64| Complex::new(x, 0.0);
    table!(values, |x: Complex<f64>, y: Complex<f64>| (x - y).norm() < 1e-14, |x, y|
        x + y => x + y, x - y => x - y, x * y => x * y, x / y => x / y, -x => -x,
        Complex::new(0.0, 1.0) * x.conj() => Complex::new(0.0, 1.0) * x.conj(),
        x.re().cast() => real(x.re), x.im().cast() => real(x.im), x.norm_sqr().cast() => real(x.norm_sqr()),
        x.cast::<Complex<f32>>().cast() => x, x.eq(y).cast() => real(f64::from(x == y)),
        x.cast::<bool>().cast() => real(1.0),
    );
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceStruct)]
struct Padded {
    flag: bool,
    weight: f64,
    ids: [u16; 3],
}

#[test]
fn structs_and_fixed_arrays_can_be_moved_and_selected() -> Result<()> {
    let make =
        |k: usize| Padded { flag: k.is_multiple_of(3), weight: k as f64, ids: [1, k as u16, 3] };
    let m = Host::from_fn(&[20, 30], make).upload();
    let keep = Host::from_fn(&[20], |k| k % 2 == 0).upload();
    let expected =
        Host::from_fn(&[30, 20], |k| make(if k % 2 == 0 { k % 20 * 30 + k / 20 } else { 7 }));
    assert_same(&Host::of(select(&keep, m.t(), make(7))), &expected, "structs");
    let pairs = Host::from_fn(&[2000], |k| [k as u16, 9]);
    assert_eq!(pairs.upload().into_expr().to_vec()?, pairs.data);
    Ok(())
}

#[test]
fn compound_assignment_updates_arrays_and_views() -> Result<()> {
    let (mut y, x) = (RocArray::from(&[10, 20, 30, 40]), RocArray::from(&[1, 2, 3, 4]));
    y += &x;
    y *= 2;
    let (mut front, back) = y.split_at_mut(0, 2)?;
    front -= &back / 2;
    assert_eq!(y.to_vec()?, [-11, 0, 66, 88]);
    Ok(())
}

#[test]
fn an_assignment_drops_spare_leading_axes() -> Result<()> {
    let row = RocArray::from(&[1i64, 2, 3, 4]).reshape([1, 4])?;
    let mut y = RocArray::zeros(4)?;
    y.assign(&row)?;
    assert_eq!((y.shape(), y.to_vec()?), (&[4][..], vec![1, 2, 3, 4]));
    y.update(|y| y * &row - row.max_axis(1).insert_axis(1))?;
    assert_eq!(y.to_vec()?, [-3, 0, 5, 12]);
    y.slice_mut(s![0])?.assign(row.sum_axis(1))?;
    assert_eq!(y.to_vec()?, [10, 0, 5, 12]);
    let mut m = RocArray::zeros([2, 4])?;
    m.assign(row.insert_axis(0)?.insert_axis(0)?)?;
    assert_eq!(m.to_vec()?, [1, 2, 3, 4, 1, 2, 3, 4]);
    y.assign(m.insert_axis(0)?.sum_axis(1))?;
    assert_eq!(y.to_vec()?, [2, 4, 6, 8]);
    let error = y.assign(row.t()).unwrap_err();
    assert_eq!(error.to_string().lines().next(), Some("cannot assign shape [4, 1] to shape [4]"));
    Ok(())
}

#[test]
fn a_reversed_view_adds_to_one_that_starts_at_element_one() -> Result<()> {
    let x = RocArray::arange(0.0f32, 1001.0, 1.0)?;
    let sum = x.slice(s![..-1])?.reverse(0)? * 2.0 + x.slice(s![1..])?;
    assert_eq!(
        sum.to_vec()?,
        (0..1000).map(|i| (2 * (999 - i) + i + 1) as f32).collect::<Vec<_>>()
    );
    Ok(())
}

#[test]
fn a_matrix_plus_its_transpose_replaces_it_through_eval() -> Result<()> {
    let mut m = RocArray::arange(0, 10_000, 1)?.reshape([100, 100])?;
    m = (&m + m.t()).eval()?;
    assert_eq!(m.to_vec()?, (0..10_000).map(|k| 101 * (k / 100 + k % 100)).collect::<Vec<_>>());
    Ok(())
}

#[test]
fn a_wide_expression_of_many_arrays_works() -> Result<()> {
    fn total<T: Numeric + Number>(parts: &[RocArray<T>]) -> Expr<'_, T> {
        parts[1..].iter().fold(parts[0].into_expr(), |sum, part| sum + part)
    }
    let parts: Vec<_> = (0..70).map(|k| RocArray::from(vec![k; 700])).collect();
    assert_eq!(total(&parts).to_vec()?, vec![69 * 35; 700]);
    Ok(())
}
