//! Reductions, alone and inside expressions.

use crate::model::*;
use num_traits::AsPrimitive;
use rocarray::prelude::*;
use rocarray::{Operand, Ordered, Result};
use rocarray_tests::Random;

fn sum(xs: &[f64]) -> f64 {
    xs.iter().sum()
}

fn max(xs: &[f64]) -> f64 {
    xs[argmax(xs)]
}

fn argmax(xs: &[f64]) -> usize {
    let first_max = || (0..xs.len()).fold(0, |best, k| if xs[k] > xs[best] { k } else { best });
    xs.iter().position(|x| x.is_nan()).unwrap_or_else(first_max)
}

fn variance(xs: &[f64]) -> f64 {
    let mean = sum(xs) / xs.len() as f64;
    xs.iter().map(|x| (x - mean) * (x - mean)).sum::<f64>() / xs.len() as f64
}

#[derive(Clone, Copy, Debug)]
enum Kind {
    Sum,
    Min,
    ArgMax,
    Variance,
}

fn check<T>(random: &mut Random, kind: Kind, shape: &[usize], axes: &[usize], place: &Placement)
where
    T: Sample + Ordered + AsPrimitive<f64>,
{
    let mut host = Host::<T>::random(random, shape);
    // A few extremes, so that the answer is not always among the first elements.
    for _ in 0..3 {
        let position = random.below(host.data.len());
        host.data[position] = T::of(9);
    }
    let storage = place.storage(&host, T::of(99)).upload();
    let (x, host) = (place.view(&storage), Host::from_fn(shape, |k| host.data[k].as_()));
    let rounding = if size_of::<T::Mean>() == 2 { 1e-3 } else { 0.0 };
    let (got, expected, tolerance) = match kind {
        Kind::Sum => (x.cast::<T::Total>().sum_axis(axes).cast(), host.reduce(axes, sum), 0.0),
        Kind::Min => (
            x.min_axis(axes).cast(),
            host.reduce(axes, |xs| xs.iter().copied().fold(99.0, f64::min)),
            0.0,
        ),
        Kind::ArgMax => {
            (x.argmax_axis(axes).cast(), host.reduce(axes, |xs| argmax(xs) as f64), 0.0)
        }
        Kind::Variance => {
            (x.variance_axis(axes).cast(), host.reduce(axes, variance), rounding + 1e-5)
        }
    };
    assert_close(&Host::of(got), &expected, tolerance, (kind, shape, axes, place));
}

#[test]
fn every_length_near_a_boundary_reduces_aligned_and_not() {
    let random = &mut Random(1);
    for len in boundaries(32_768).chain([300_001]) {
        for place in [Placement::dense(1), Placement::shifted(1)] {
            check::<f32>(random, Kind::Sum, &[len], &[0], &place);
            check::<u8>(random, Kind::ArgMax, &[len], &[0], &place);
            check::<f64>(random, Kind::Variance, &[len], &[0], &place);
        }
    }
}

#[test]
fn rows_and_columns_of_every_proportion_reduce() {
    let random = &mut Random(2);
    let (dense, shifted) = (Placement::dense(2), Placement::shifted(2));
    for len in boundaries(8192).skip(1) {
        for (axis, other) in [(0, 3), (1, 3), (0, 40_000 / len), (1, 40_000 / len)] {
            let shape = if axis == 0 { [len, other] } else { [other, len] };
            match random.below(3) {
                0 => check::<f32>(random, Kind::Sum, &shape, &[axis], &dense),
                1 => check::<f32>(random, Kind::Sum, &shape, &[axis], &shifted),
                _ => check::<f16>(random, Kind::ArgMax, &shape, &[axis], &dense),
            }
        }
    }
    check::<f32>(random, Kind::Variance, &[2100, 136], &[0], &dense);
}

#[test]
fn random_shapes_strides_and_axes_match_the_host() {
    let random = &mut Random(3);
    for case in 0..cases(40) {
        let shape = random_shape(random, 10_000);
        let axes: Vec<_> = (0..shape.len()).rev().filter(|_| random.below(2) == 0).collect();
        let place = Placement::random(random, shape.len());
        let check = [check::<f32>, check::<i16>, check::<f64>, check::<u8>, check::<f16>][case % 5];
        check(
            random,
            [Kind::Sum, Kind::Min, Kind::ArgMax, Kind::Variance][case % 4],
            &shape,
            &axes,
            &place,
        );
    }
}

fn softmax<'a>(x: impl Operand<'a, f32>, axis: usize) -> Expr<'a, f32> {
    let x = x.into_expr();
    let e = (&x - x.max_axis(axis).insert_axis(axis)).exp();
    &e / e.sum_axis(axis).insert_axis(axis)
}

fn check_softmax(random: &mut Random, shape: &[usize], axis: usize, place: &Placement) {
    let host = Host::<f32>::random(random, shape);
    let mut storage = place.storage(&host, 99.0).upload();
    place.with_view_mut(&mut storage, |mut x| x.update(|x| softmax(x, axis)).unwrap());
    let host = Host::from_fn(shape, |k| f64::from(host.data[k]));
    let e = host.zip(&host.reduce(&[axis], max).insert_axis(axis), |x, max| (x - max).exp());
    let len = shape[axis] as f64;
    let expected = e.zip(&e.reduce(&[axis], sum).insert_axis(axis), |e, sum| e / sum * len);
    let got = storage.to_vec().unwrap();
    let expected = place.storage(&expected, 99.0 * len);
    assert_close(
        &Host::from_fn(storage.shape(), |k| f64::from(got[k]) * len),
        &expected,
        2e-6,
        (shape, axis, place),
    );
}

#[test]
fn rows_of_two_byte_elements_are_held_in_order() {
    let random = &mut Random(12);
    for len in [2, 7, 8, 24, 1001, 4096, 4104, 16_383, 16_384] {
        for place in [Placement::dense(2), Placement::shifted(2)] {
            let host = Host::<f16>::random(random, &[3, len]);
            let storage = place.storage(&host, f16::MAX).upload();
            let x = place.view(&storage);
            let highest = host.reduce(&[1], |row| row.iter().copied().fold(f16::MIN, f16::max));
            let expected = host.zip(&highest.insert_axis(1), |x, highest| x - highest);
            assert_same(&Host::of(&x - x.max_axis(1).insert_axis(1)), &expected, (len, &place));
        }
    }
}

#[test]
fn softmax_in_place_is_right_for_rows_of_every_length() {
    let random = &mut Random(4);
    for len in boundaries(32_768).skip(1) {
        let place = [Placement::dense, Placement::shifted][usize::from(random.below(4) == 0)](2);
        check_softmax(random, &[2 + 3000 / len, len], 1, &place);
    }
    check_softmax(random, &[70, 50], 0, &Placement::dense(2));
    check_softmax(random, &[70, 50], 0, &Placement::transposed(2));
    check_softmax(random, &[5000], 0, &Placement::dense(1));
    for _ in 0..cases(3) {
        let (shape, axis) = ([(); 3].map(|()| 1 + random.below(12)), random.below(3));
        let place = Placement::random(random, 3);
        check_softmax(random, &shape, axis, &place);
    }
}

#[test]
fn reductions_nest_and_mix_with_other_shapes() -> Result<()> {
    let random = &mut Random(5);
    let [m, v] = [&[33, 33][..], &[33]].map(|shape| Host::<f64>::random(random, shape));
    let (x, y) = (m.upload(), v.upload());
    let [down, across] = [0, 1].map(|axis| m.reduce(&[axis], sum));
    let same = |got, expected: Host<f64>| {
        assert_same(&Host::of(got), &expected, std::panic::Location::caller())
    };
    same(x.sum_axis(0) - x.sum_axis(1), down.zip(&across, |a, b| a - b));
    same(x.sum_axis(1) * &y + 1.0, across.zip(&v, |a, b| a * b + 1.0));
    same(x.sum_axis(1).max_all(), across.reduce(&[0], max));
    same((&x * &y).sum_axis(1), m.zip(&v, |a, b| a * b).reduce(&[1], sum));
    let centred = m.zip(&m.reduce(&[1], max).insert_axis(1), |a, b| a - b);
    same((&x - x.max_axis(1).insert_axis(1)).sum_axis(1), centred.reduce(&[1], sum));
    same((&x - x.max_axis(1).insert_axis(1)).sum_axis(0), centred.reduce(&[0], sum));
    let mut out = RocArray::zeros([33, 33])?;
    out.assign(x.sum_axis(1).insert_axis(1))?;
    same(out.into_expr(), across.clone().insert_axis(1).broadcast(&[33, 33]));
    Ok(())
}

#[test]
fn positions_are_right_when_a_row_has_several_reductions() {
    let random = &mut Random(9);
    for len in [5, 100, 4096, 5001] {
        let host = Host::from_fn(&[3, len], |_| random.below(1000) as f64);
        let x = host.upload();
        let got = x.argmax_axis(1).cast::<f64>() * 1e4 + x.max_axis(1);
        assert_same(
            &Host::of(got),
            &host.reduce(&[1], |xs| argmax(xs) as f64 * 1e4 + max(xs)),
            len,
        );
    }
}

#[test]
fn an_update_sees_old_values_that_other_rows_overwrite() -> Result<()> {
    let m = Host::<f64>::random(&mut Random(6), &[300, 300]);
    for axis in [0, 1] {
        let mut x = m.upload();
        x.update(|x| x - x.sum_axis(axis).insert_axis(1 - axis))?;
        let expected = m.zip(&m.reduce(&[axis], sum).insert_axis(1 - axis), |a, b| a - b);
        assert_same(&Host::of(x.into_expr()), &expected, axis);
    }
    let v = Host::<f64>::random(&mut Random(7), &[300]);
    let (x, mut y) = (m.upload(), v.upload());
    y.update(|y| (&x * y).sum_axis(1))?;
    assert_same(&Host::of(y.into_expr()), &m.zip(&v, |a, b| a * b).reduce(&[1], sum), "product");
    Ok(())
}

#[test]
fn results_have_the_documented_types() -> Result<()> {
    let bytes = RocArray::from(&[200u8, 100, 0, 3]);
    assert_eq!(
        (bytes.sum()?, bytes.slice(s![..2])?.product()?, bytes.mean()?),
        (303u64, 20_000u64, 75.75f64)
    );
    assert_eq!(
        (bytes.dot(&bytes)?, bytes.count()?, bytes.any()?, bytes.all()?),
        (50_009u64, 3usize, true, false)
    );
    assert_eq!(RocArray::from(&[i32::MIN, -1]).sum()?, i64::from(i32::MIN) - 1);
    let flags = RocArray::from(&[true, false, true]);
    assert_eq!((flags.sum()?, flags.argmin()?, flags.max()?), (2u64, 1, true));
    let halves = RocArray::from(&[300.0, 400.0].map(f16::from_f32));
    assert_eq!((halves.sum()?, halves.norm()?), (700f32, 500f32));
    assert_eq!(halves.norm_axis(0).item()?, f16::from_f32(500.0));
    let z = RocArray::from(&[Complex::new(1.0f32, 2.0), Complex::new(3.0, -1.0)]);
    assert_eq!((z.sum()?, z.product()?), (Complex::new(4.0, 1.0), Complex::new(5.0, 5.0)));
    Ok(())
}

#[test]
fn nan_wins_and_ties_go_to_the_first() -> Result<()> {
    let nan = RocArray::from(&[f32::NAN]);
    assert!(nan.min()?.is_nan() && nan.max()?.is_nan());
    for (len, at) in [(3, 1), (5000, 4097), (200_000, 150_001)] {
        let mut host = vec![f32::NEG_INFINITY; len];
        assert_eq!((RocArray::from(&host).argmax()?, RocArray::from(&host).argmin()?), (0, 0));
        (host[at], host[len - 1]) = (f32::NAN, f32::NAN);
        let x = RocArray::from(&host);
        assert!(x.min()?.is_nan() && x.max()?.is_nan());
        assert_eq!((x.argmin()?, x.argmax()?), (at, at));
    }
    assert_eq!(RocArray::from(&[-0.0f32, 0.0]).argmax()?, 0);
    Ok(())
}

#[test]
fn empty_reductions_give_identities_or_errors() -> Result<()> {
    let x = RocArray::<f32>::zeros([0, 5])?;
    assert_eq!(x.sum_axis(0).to_vec()?, [0.0; 5]);
    assert_eq!(x.sum_axis(1).eval()?.shape(), [0]);
    assert_eq!(x.max_axis(1).eval()?.shape(), [0]);
    assert_eq!(
        (x.sum()?, x.product()?, x.norm()?, x.any()?, x.all()?, x.count()?),
        (0.0, 1.0, 0.0, false, true, 0)
    );
    let empty = "`min` has no value: axis 0 of shape [0, 5] is empty";
    let (error, line) = (x.min().unwrap_err().to_string(), line!());
    assert_eq!(error, format!("{empty}\n  at {}:{line}:28", file!()));
    assert!(
        x.max().is_err()
            && x.mean().is_err()
            && x.argmax().is_err()
            && x.variance_axis(0).eval().is_err()
    );
    Ok(())
}

#[test]
fn long_sums_keep_their_accuracy() -> Result<()> {
    let one = RocArray::from(&[1.0f32]);
    assert_eq!(one.broadcast(1 << 25)?.sum()?, 33_554_432.0);
    assert_eq!(RocArray::<f16>::ones(100_000)?.mean()?, 1.0);
    // Added one after another, these would be off by 1% and by 0.1%.
    let (tenths, exact) = (RocArray::full([1 << 16, 16], 0.1f32)?, f64::from(0.1f32) * 65_536.0);
    assert!((f64::from(tenths.sum()?) / (16.0 * exact) - 1.0).abs() < 1e-6);
    assert!(
        tenths.sum_axis(0).to_vec()?.iter().all(|&sum| (f64::from(sum) / exact - 1.0).abs() < 1e-6)
    );
    // The mean of the squares less the square of the mean would have no right digit.
    let offset = Host::from_fn(&[100_000], |k| 1e4 + (k % 2) as f32).upload();
    assert!((offset.variance()? - 0.25).abs() < 1e-3);
    Ok(())
}

#[test]
fn every_run_gives_the_same_bits() -> Result<()> {
    let random = &mut Random(8);
    let x = Host::from_fn(&[1500, 200], |_| random.bits() as i32 as f32 / 7.0).upload();
    let run = || Ok::<_, rocarray::Error>((x.sum()?, x.sum_axis(0).to_vec()?));
    let first = run()?;
    for _ in 0..4 {
        assert_eq!(run()?, first);
    }
    Ok(())
}
