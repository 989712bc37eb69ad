//! The products that run in tiles: `matmul_portable`, `matmul_wide`, `matmul_tf32` and `gemm`.

use rocarray::linalg::{Factor, gemm, matmul_portable, matmul_tf32, matmul_wide};
use rocarray::prelude::*;
use rocarray_tests::{Child, Random, require};

use crate::support::*;

fn flipped<T: Element>(stack: ArrayView<'_, T>) -> ArrayView<'_, T> {
    stack.permute([0, 2, 1]).unwrap()
}

/// The same elements, stored by columns.
fn by_columns<T: Element>(stack: &RocArray<T>) -> RocArray<T> {
    flipped(stack.view()).to_owned().unwrap()
}

/// The inputs' products and sums are exact in `f32`, so the only error is the result's rounding.
#[track_caller]
fn check<T: Sample>(a: ArrayView<'_, T>, b: ArrayView<'_, T>) {
    let exact = Host::of(a.clone()).times(&Host::of(b.clone()));
    Host::of(matmul_portable(&a, &b).unwrap().view())
        .assert_near(&Host::of(exact.upload::<T>().view()), 0.0);
}

#[test]
fn operands_may_have_either_order_and_any_strides() {
    let seed = &mut Random(1);
    for [count, m, k, n] in [[1, 72, 136, 80], [2, 67, 35, 18]] {
        let (a, b) = (random::<f16>(seed, &[count, m, k]), random::<f16>(seed, &[count, k, n]));
        let (a_columns, b_columns) = (by_columns(&a), by_columns(&b));
        check(a.view(), b.view());
        check(a.view(), flipped(b_columns.view()));
        check(flipped(a_columns.view()), b.view());
        check(flipped(a_columns.view()), flipped(b_columns.view()));
        check(a.slice(s![.., ..;-1, 1..;2]).unwrap(), b.slice(s![..1, 1..;2, 1..]).unwrap());
        check(a.slice(s![.., ..1]).unwrap().broadcast([count, 17, k]).unwrap(), b.view());
    }
}

#[test]
fn long_sums_of_few_results_are_cut_into_parts() {
    let seed = &mut Random(2);
    check(random::<f32>(seed, &[2, 17, 1100]).view(), random(seed, &[2, 1100, 19]).view());
}

/// On gfx942, so many compute units make eight chiplets, which 12 tiles do not fill evenly.
#[test]
fn each_tile_has_one_group_on_a_card_of_chiplets() {
    require!("emulator");
    let body = || {
        let seed = &mut Random(7);
        check(random::<f16>(seed, &[1, 200, 16]).view(), random(seed, &[1, 16, 150]).view());
    };
    if let Some(child) = Child::of(body) {
        child.env("AMD_CARD_COMPUTE_UNITS", "304").passes();
    }
}

/// Multiplies random bits, and compares with sums that wrap.
fn integers<T: Factor<Accumulator: std::fmt::Debug>>(
    [m, k, n]: [usize; 3],
    of: fn(u64) -> T,
    widen: fn(T) -> i64,
    wrap: fn(i64) -> T::Accumulator,
) {
    let seed = &mut Random(3);
    let [a, b] = [m * k, k * n].map(|len| Vec::from_iter((0..len).map(|_| of(seed.bits()))));
    let term = |at: usize, p| widen(a[at / n * k + p]).wrapping_mul(widen(b[p * n + at % n]));
    let sum = |at| wrap((0..k).fold(0, |sum: i64, p| sum.wrapping_add(term(at, p))));
    let [left, right] = [(&a, [m, k]), (&b, [k, n])]
        .map(|(host, shape)| RocArray::from_slice(host).unwrap().reshape(shape).unwrap());
    let product = matmul_wide(&left, &right).unwrap();
    assert_eq!(product.shape(), [m, n]);
    assert_eq!(product.to_vec().unwrap(), Vec::from_iter((0..m * n).map(sum)));
}

#[test]
fn integers_wrap() {
    for sides in [[33, 80, 48], [17, 67, 21], [3, 5, 2], [20, 0, 20]] {
        integers(sides, |bits| bits as i8, i64::from, |sum| sum as i32);
    }
    integers([33, 20, 18], |bits| bits as i32, i64::from, |sum| sum as i32);
    integers([33, 20, 18], |bits| bits as i64, |x| x, |sum| sum);
}

#[test]
fn halves_give_sums_that_are_not_rounded() {
    let seed = &mut Random(4);
    let (a, b) = (random::<f16>(seed, &[2, 35, 70]), random::<f16>(seed, &[70, 24]));
    let exact = Host::of(a.view()).times(&Host::of(b.view()));
    Host::of(matmul_wide(&a, &b).unwrap().view()).assert_near(&exact, 0.0);
}

#[test]
fn gemm_scales_and_adds_and_does_not_read_what_it_multiplies_by_zero() {
    let seed = &mut Random(5);
    let (a, b) = (random::<f16>(seed, &[35, 40]), random::<f16>(seed, &[40, 24]));
    let product = Host::of(a.view()).times(&Host::of(b.view()));
    let times = |factor: f64| Host::matrix(35, 24, |i, j| product.data[24 * i + j] * factor);
    let mut whole = poisoned::<f32>(&[35, 32]);
    let mut c = whole.slice_mut(s![.., 4..28]).unwrap();
    gemm(2.0, &a, &b, 0.0, &mut c).unwrap();
    Host::of(c.view()).assert_near(&times(2.0), 0.0);
    gemm(0.5, &a, &b, -2.0, &mut c).unwrap();
    Host::of(c.view()).assert_near(&times(-3.5), 0.0);
    assert_eq!(whole.to_vec().unwrap().iter().filter(|x| x.is_nan()).count(), 35 * 8);
    assert_eq!(
        message(gemm(1.0, &a, &b, 0.0, &mut whole)),
        "`gemm`: the product has shape [35, 24] but `c` has [35, 32]"
    );
}

#[test]
fn only_tf32_rounds_the_factors() {
    let fine = 1.0 + 1.0 / 4096.0;
    let (a, b) =
        (RocArray::full([32, 32], fine).unwrap(), RocArray::<f32>::ones([32, 32]).unwrap());
    assert_eq!(matmul_portable(&a, &b).unwrap().to_vec().unwrap(), [32.0 * fine; 1024]);
    let rounded = matmul_tf32(&a, &b).unwrap().to_vec().unwrap();
    assert!(rounded == [32.0; 1024] || rounded == [32.0 * fine; 1024], "{rounded:?}");
}

/// These reach the larger tiles, and the copies of operands whose lines are not aligned. BLAS is exact too.
fn large<T: Sample>() {
    require!("hardware");
    let seed = &mut Random(6);
    for [count, m, k, n] in
        [[1, 4096, 1024, 4096], [1, 4001, 999, 4003], [3, 1200, 72, 1100], [1, 4104, 4104, 4097]]
    {
        let (a, b) = (random::<T>(seed, &[count, m, k]), random::<T>(seed, &[1, k, n]));
        let (a_columns, b_columns) = (by_columns(&a), by_columns(&b));
        let expected = a.matmul(&b).unwrap();
        for left in [a.view(), flipped(a_columns.view())] {
            for right in [b.view(), flipped(b_columns.view())] {
                let product = matmul_portable(&left, &right).unwrap();
                assert!(product.eq(&expected).all().unwrap(), "{m} × {k} × {n}");
            }
        }
    }
}
for_types!(large: half = rocarray::f16, single = f32, double = f64);
