use std::f64::consts::TAU;

use rocarray::fft::{Norm, fft, fft_in_place, fftfreq, fftshift, ifft, ifft_in_place, irfft, rfft};
use rocarray::linalg::RealField;
use rocarray::prelude::*;
use rocarray_tests::{Random, require};

use crate::support::*;

/// One axis of `x` replaced by `len` weighted sums of it.
fn along(x: &Host, axis: usize, len: usize, weight: impl Fn(usize, usize) -> C) -> Host {
    let mut shape = x.shape.clone();
    shape[axis] = len;
    let element = |mut index: Vec<usize>| {
        let k = index[axis];
        let term = |j| {
            index[axis] = j;
            x.data[flatten(&index, &x.shape)] * weight(j, k)
        };
        (0..x.shape[axis]).map(term).sum()
    };
    Host { data: indices(&shape).map(element).collect(), shape }
}

fn root(power: usize, n: usize) -> C {
    C::cis(TAU * (power % n) as f64 / n as f64)
}

fn forward(x: &Host, axes: &[usize]) -> Host {
    axes.iter().fold(x.clone(), |x, &axis| {
        along(&x, axis, x.shape[axis], |j, k| root(j * k, x.shape[axis]).conj())
    })
}

fn inverse(x: &Host, axes: &[usize]) -> Host {
    axes.iter().fold(x.clone(), |x, &axis| {
        let n = x.shape[axis];
        along(&x, axis, n, |j, k| root(j * k, n) / n as f64)
    })
}

/// NumPy's `irfftn`: each frequency that lacks its mirror image counts twice, and the real part is kept.
fn inverse_to_reals(x: &Host, axes: &[usize], n: usize) -> Host {
    let (last, others) = axes.split_last().unwrap();
    let weight = |j, k| root(j * k, n) * if j == 0 || 2 * j == n { 1.0 } else { 2.0 } / n as f64;
    let mut reals = along(&inverse(x, others), *last, n, weight);
    reals.data.iter_mut().for_each(|z| z.im = 0.0);
    reals
}

const CASES: [(&[usize], &[usize]); 14] = [
    (&[1], &[0]),
    (&[2], &[0]),
    (&[16], &[0]),
    (&[37], &[0]),
    (&[3, 10], &[1]),
    (&[10, 3], &[0]),
    (&[6, 5], &[0, 1]),
    (&[6, 5], &[1, 0]),
    (&[4, 1], &[0, 1]),
    (&[2, 6, 3], &[1]),
    (&[4, 6, 11], &[0, 1]),
    (&[3, 2, 4], &[2, 0]),
    (&[4, 3, 6], &[0, 1, 2]),
    (&[3, 2, 1, 4, 5], &[3, 0, 4]),
];

fn transforms<R: Sample + RealField>()
where
    Complex<R>: Sample,
{
    let (seed, tolerance) = (&mut Random(21), 20.0 * R::EPSILON);
    for (shape, axes) in CASES {
        let z = random::<Complex<R>>(seed, shape);
        let exact = Host::of(z.view());
        Host::of(fft(&z, axes).unwrap().view()).assert_near(&forward(&exact, axes), tolerance);
        Host::of(ifft(&z, axes).unwrap().view()).assert_near(&inverse(&exact, axes), tolerance);
        Host::of(z.view()).assert_near(&exact, 0.0);

        let (x, last) = (random::<R>(seed, shape), axes[axes.len() - 1]);
        let (exact, n, spectrum) = (Host::of(x.view()), shape[last], rfft(&x, axes).unwrap());
        let half = along(&forward(&exact, axes), last, n / 2 + 1, |j, k| f64::from(j == k).into());
        Host::of(spectrum.view()).assert_near(&half, tolerance);
        Host::of(x.view()).assert_near(&exact, 0.0);

        // No real array has this spectrum.
        let any = random::<Complex<R>>(seed, spectrum.shape());
        let before = Host::of(any.view());
        Host::of(irfft(&any, axes, n).unwrap().view())
            .assert_near(&inverse_to_reals(&before, axes, n), tolerance);
        Host::of(any.view()).assert_near(&before, 0.0);
    }
}
for_types!(transforms: single = f32, double = f64);

#[test]
fn views_are_transformed_as_their_copies_are() {
    let seed = &mut Random(22);
    let (z, x) = (random::<C>(seed, &[4, 7]), random::<f64>(seed, &[9]));
    for view in [z.t(), z.slice(s![1.., ..;-2]).unwrap(), z.slice(s![1..]).unwrap()] {
        let exact = Host::of(view.clone());
        for axis in 0..2 {
            Host::of(fft(&view, axis).unwrap().view())
                .assert_near(&forward(&exact, &[axis]), 1e-14);
            let n = 2 * view.shape()[axis] - 1;
            Host::of(irfft(&view, axis, n).unwrap().view())
                .assert_near(&inverse_to_reals(&exact, &[axis], n), 1e-14);
        }
    }
    // This one starts half way through a pair of reals.
    let odd = x.slice(s![1..]).unwrap();
    Host::of(irfft(&rfft(&odd, 0).unwrap(), 0, 8).unwrap().view())
        .assert_near(&Host::of(odd), 1e-14);
}

/// rocFFT gives the real plan the complex one's twiddle table, if it is asked for both axes at once.
#[test]
fn a_real_transform_is_right_beside_a_complex_plan_of_half_its_length() {
    let seed = &mut Random(23);
    let (z, x) = (random::<C>(seed, &[32, 32]), random::<f64>(seed, &[32, 64]));
    ifft(&fft(&z, [0, 1]).unwrap(), [0, 1]).unwrap();
    let (exact, spectrum) = (Host::of(x.view()), rfft(&x, [0, 1]).unwrap());
    let half = along(&forward(&exact, &[0, 1]), 1, 33, |j, k| f64::from(j == k).into());
    Host::of(spectrum.view()).assert_near(&half, 1e-14);
    Host::of(irfft(&spectrum, [0, 1], 64).unwrap().view()).assert_near(&exact, 1e-14);
}

/// rocFFT faults on this shape, if the batch is left innermost.
#[test]
fn a_leading_axis_may_have_a_large_prime_length() {
    let waves = Host::matrix(4099, 3, |i, j| root(i * (j + 5), 4099));
    let peaks = Host::matrix(4099, 3, |i, j| C::from(if i == j + 5 { 4099.0 } else { 0.0 }));
    Host::of(fft(&waves.upload::<C>(), 0).unwrap().view()).assert_near(&peaks, 1e-13);
}

#[test]
fn more_plans_than_are_kept_serve_several_threads() {
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                let transform = |n| fft(&RocArray::from(vec![C::ONE; n]), 0).unwrap();
                let spectra: Vec<_> = (2..38).map(transform).collect();
                assert!(
                    spectra.iter().all(|x| (x.get(0).unwrap() - x.len() as f64).norm() < 1e-12)
                );
            });
        }
    });
}

#[test]
fn large_transforms_find_a_plane_wave() {
    require!("hardware");
    for [rows, columns] in [[1, 1 << 22], [1, 100_003], [1536, 2048]] {
        let wave = Host::matrix(rows, columns, |i, j| root(3 * i, rows) * root(1001 * j, columns));
        let spectrum = Host::of(fft(&wave.upload::<C>(), [0, 1]).unwrap().view());
        let peak =
            |i, j| C::from(if (i, j) == (3 % rows, 1001) { (rows * columns) as f64 } else { 0.0 });
        spectrum.assert_near(&Host::matrix(rows, columns, peak), 1e-13);
    }
}

#[test]
fn a_transform_in_place_makes_no_second_array() {
    rocarray_tests::alone(|| {
        let mut z = RocArray::from(vec![C::ONE; 1 << 14]).reshape([16, 32, 32]).unwrap();
        let pool = z.device().pool();
        let before = pool.stats().peak;
        (0..3).for_each(|axis| fft_in_place(&mut z, axis).unwrap());
        ifft_in_place(&mut z.slice_mut(s![.., 0, ..;-1]).unwrap(), 0).unwrap();
        assert!(pool.stats().peak - before <= z.len() * size_of::<C>() / 4, "{:?}", pool.stats());
        assert!((z.get([15, 0, 0]).unwrap() - 1024.0).norm() < 1e-9);
    });
}

#[test]
fn a_transform_in_place_keeps_its_turn_in_a_block() {
    let mut z = RocArray::from(vec![C::ONE; 4]);
    let shifted = rocarray::fuse(|| {
        let before = (&z + &z).eval()?;
        z.update(|z| z * C::from(3.0))?;
        fft_in_place(&mut z, (0, Norm::Ortho))?;
        (fftshift(&z, 0) + &before).eval()
    });
    let expected = Host { shape: vec![4], data: [2.0, 2.0, 8.0, 2.0].map(C::from).into() };
    Host::of(shifted.unwrap().view()).assert_near(&expected, 1e-14);
    assert!(message(Graph::capture(|| fft_in_place(&mut z, 0))).contains("`fft_in_place`"));
}

#[test]
fn empty_arrays_succeed() {
    let z = RocArray::<C>::zeros([0, 3]).unwrap();
    assert_eq!(fft(&z, 1).unwrap().shape(), [0, 3]);
    assert_eq!(ifft(&z, [0, 1]).unwrap().shape(), [0, 3]);
    assert_eq!(irfft(&z, [0, 1], 4).unwrap().shape(), [0, 4]);
    assert_eq!(rfft(&RocArray::<f64>::zeros([0, 4]).unwrap(), 1).unwrap().shape(), [0, 3]);
}

#[test]
fn wrong_axes_and_lengths_are_named() {
    let z = RocArray::<C>::zeros([2, 3]).unwrap();
    assert_eq!(message(fft(&z, 2)), "`fft`: axis 2 is out of range for shape [2, 3]");
    assert!(message(fftshift(&z, 2).eval()).starts_with("`fftshift`: axis 2 is out of range"));
    assert!(message(fftfreq(0, 1.0).eval()).contains(file!()));
    assert_eq!(message(ifft(&z, [1, 1])), "`ifft`: axis 1 is repeated in [1, 1]");
    assert_eq!(message(irfft(&z, [], 4)), "`irfft` needs at least one axis");
    assert_eq!(
        message(irfft(&z, 1, 6)),
        "`irfft`: a length of 6 needs 4 frequencies, and axis 1 of shape [2, 3] has 3"
    );
    assert!(
        message(irfft(&z.slice(s![..1]).unwrap(), 0, 0)).contains("a length of 0 cannot be made")
    );
    assert_eq!(message(rfft(&RocArray::<f64>::zeros(0).unwrap(), 0)), "`rfft`: axis 0 is empty");
}
