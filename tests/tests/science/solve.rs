//! Each factorisation is checked by its definition, since vectors' signs differ between back ends.

use rocarray::Error;
use rocarray::linalg::{self, Field, Triangle};
use rocarray::prelude::*;
use rocarray_tests::Random;

use crate::matrices::{host, is_double, shifted};
use crate::support::*;

/// On hardware, one size is large enough for the libraries' blocked algorithms.
fn sides() -> Vec<usize> {
    let hardware = !Device::current().unwrap().is_cpu() && !rocarray_tests::on_emulator();
    [1, 2, 19].into_iter().chain(hardware.then_some(150)).collect()
}

fn tolerance<T: Sample>(side: usize) -> f64 {
    20.0 * side as f64 * T::EPSILON
}

/// Fails unless `a x = b`, as nearly as a backward stable method makes it.
#[track_caller]
fn assert_solves<T: Sample>(a: &Host, x: &RocArray<T>, b: &Host) {
    let size = |m: &Host| m.data.iter().map(|z| z.norm()).fold(1.0, f64::max);
    a.times(&host(x)).assert_near(b, tolerance::<T>(a.shape[0]) * size(a) * size(&host(x)));
}

/// `a` on the device, with NaN in place of what `keep` refuses.
fn masked<T: Sample>(a: &Host, keep: impl Fn(usize, usize) -> bool) -> RocArray<T> {
    Host::matrix(
        a.shape[0],
        a.shape[1],
        |i, j| if keep(i, j) { a.at(i, j) } else { f64::NAN.into() },
    )
    .upload()
}

#[track_caller]
fn assert_zero_where(a: &Host, outside: impl Fn(usize, usize) -> bool) {
    assert!(
        indices(&a.shape).all(|at| !outside(at[0], at[1]) || a.at(at[0], at[1]) == C::ZERO),
        "{a:?}"
    );
}

fn diagonal<R: Sample>(values: &RocArray<R>) -> Host {
    let values = host(values).data;
    Host::matrix(values.len(), values.len(), |i, j| if i == j { values[i] } else { C::ZERO })
}

fn general_systems<T: Sample + Field>() {
    let seed = &mut Random(11);
    for n in sides() {
        let (stored, b, many) =
            (random::<T>(seed, &[n, n]), random::<T>(seed, &[n]), random::<T>(seed, &[3, n]));
        let (a, before) = (stored.t(), host(&stored));
        let exact = Host::of(a.clone());
        assert_solves(&exact, &linalg::solve(&a, &b).unwrap(), &host(&b));
        assert_solves(&exact, &linalg::inverse(&a).unwrap(), &Host::identity(n));

        let lu = linalg::lu(&a).unwrap();
        assert_solves(&exact, &lu.solve(&many.t()).unwrap(), &Host::of(many.t()));
        let (l, u, rows) =
            (host(&lu.l().unwrap()), host(&lu.u().unwrap()), lu.rows().to_vec().unwrap());
        l.times(&u)
            .assert_near(&Host::matrix(n, n, |i, j| exact.at(rows[i], j)), tolerance::<T>(n));
        assert_zero_where(&l, |i, j| i < j);
        assert_zero_where(&u, |i, j| i > j);
        assert!((0..n).all(|i| l.at(i, i) == C::ONE));
        host(&stored).assert_near(&before, 0.0);
    }
}

fn definite_and_triangular_systems<T: Sample + Field>() {
    let seed = &mut Random(12);
    for n in sides() {
        let (root, b) = (host(&random::<T>(seed, &[n, n + 30])), random::<T>(seed, &[n, 2]));
        let a = root.times(&root.adjoint());
        let cholesky = linalg::cholesky(&masked::<T>(&a, |i, j| i >= j)).unwrap();
        let l = host(&cholesky.l().unwrap());
        l.times(&l.adjoint()).assert_near(&a, tolerance::<T>(n));
        assert_zero_where(&l, |i, j| i < j);
        assert_solves(&a, &cholesky.solve(&b).unwrap(), &host(&b));

        for (triangle, t) in [(Triangle::Upper, l.adjoint()), (Triangle::Lower, l)] {
            let stored = masked::<T>(&t, |i, j| i == j || (i > j) == (triangle == Triangle::Lower));
            assert_solves(&t, &linalg::solve_triangular(&stored, triangle, &b).unwrap(), &host(&b));
        }
    }
}

fn orthogonal_factors<T: Sample + Field<Real: Sample>>() {
    let seed = &mut Random(13);
    for (m, n) in sides().into_iter().flat_map(|n| [(n, n), (n + 4, n), (n, n + 4)]) {
        let (a, k, tolerance) = (random::<T>(seed, &[m, n]), m.min(n), tolerance::<T>(m.max(n)));
        let exact = host(&a);
        let assert_orthonormal =
            |q: &Host| q.adjoint().times(q).assert_near(&Host::identity(k), tolerance);

        let qr = linalg::qr(&a).unwrap();
        host(&qr.q).times(&host(&qr.r)).assert_near(&exact, tolerance);
        assert_orthonormal(&host(&qr.q));
        assert_zero_where(&host(&qr.r), |i, j| i > j);

        let svd = linalg::svd(&a).unwrap();
        host(&svd.u).times(&diagonal(&svd.s)).times(&host(&svd.vh)).assert_near(&exact, tolerance);
        assert_orthonormal(&host(&svd.u));
        assert_orthonormal(&host(&svd.vh).adjoint());
        assert!(host(&svd.s).data.is_sorted_by(|a, b| a.re >= b.re && b.re >= 0.0));
        host(&linalg::singular_values(&a).unwrap()).assert_near(&host(&svd.s), tolerance);
        host(&a).assert_near(&exact, 0.0);
    }
}

fn eigenvalues<T: Sample + Field<Real: Sample>>() {
    let seed = &mut Random(14);
    for n in sides() {
        let half = host(&random::<T>(seed, &[n, n]));
        let a = Host::matrix(n, n, |i, j| half.at(i, j) + half.at(j, i).conj());
        let stored = masked::<T>(&a, |i, j| i >= j);
        let eigen = linalg::eigh(&stored).unwrap();
        let (vectors, tolerance) = (host(&eigen.vectors), tolerance::<T>(n));
        a.times(&vectors).assert_near(&vectors.times(&diagonal(&eigen.values)), tolerance);
        vectors.adjoint().times(&vectors).assert_near(&Host::identity(n), tolerance);
        assert!(host(&eigen.values).data.is_sorted_by(|a, b| a.re <= b.re));
        host(&linalg::eigvalsh(&stored).unwrap()).assert_near(&host(&eigen.values), tolerance);
    }
}

for_types!(general_systems, definite_and_triangular_systems, orthogonal_factors, eigenvalues);

#[test]
fn nearly_parallel_columns_of_a_tall_matrix_are_all_kept() {
    let seed = &mut Random(15);
    let noise = host(&random::<f32>(seed, &[10_000, 3]));
    let exact = Host::matrix(10_000, 3, |i, j| noise.at(i, j) + 100.0);
    let a = exact.upload::<f32>();
    let qr = linalg::qr(&a).unwrap();
    host(&qr.q).times(&host(&qr.r)).assert_near(&exact, 1e-4);
    let wide = linalg::svd(&a.t()).unwrap();
    for s in [linalg::singular_values(&a).unwrap(), linalg::svd(&a).unwrap().s, wide.s] {
        // The noise is uniform in -1..1, so each of its columns has a norm near √(10000 / 3).
        let s = s.to_vec().unwrap();
        assert!((s[0] - 17320.0).abs() < 5.0 && (56.0..60.0).contains(&s[2]), "{s:?}");
    }
}

#[test]
fn singular_matrices_are_errors() {
    let b = RocArray::from(&[1.0, 2.0, 3.0]);
    let cases = [
        ([[0.0; 3]; 3], 0),
        ([[1.0, 2.0, 3.0], [2.0, 4.0, 1.0], [4.0, 8.0, 5.0]], 1),
        // Rounding leaves the last pivot of these near 1e-16, and not at zero.
        ([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0], [7.0, 8.0, 9.0]], 2),
        ([[0.1, 0.2, 0.3], [0.4, 0.5, 0.6], [0.7, 0.8, 0.9]], 2),
    ];
    for (rows, at) in cases {
        let a = matrix(&rows);
        assert_eq!(
            message(linalg::solve(&a, &b)),
            format!("`solve`: the matrix is singular: pivot {at} is zero to working precision")
        );
        assert!(matches!(linalg::inverse(&a), Err(Error::Singular { pivot, .. }) if pivot == at));
    }
    let triangle = matrix(&[[1.0, 0.0, 0.0], [1.0, 0.0, 0.0], [1.0, 1.0, 1.0]]);
    let solved = linalg::solve_triangular(&triangle, Triangle::Lower, &b);
    assert!(matches!(solved, Err(Error::Singular { pivot: 1, .. })));
}

#[test]
fn badly_scaled_and_ill_conditioned_matrices_are_not_singular() {
    let scaled = matrix(&[[1e100, 1e100], [1e-100, 2e-100]]);
    let x = linalg::solve(&scaled, &RocArray::from(&[2e100, 3e-100])).unwrap();
    host(&x).assert_near(&host(&RocArray::from(&[1.0, 1.0])), 1e-14);
    assert!(linalg::cholesky(&matrix(&[[1e100, 0.0], [0.0, 1e-100]])).is_ok());
    // Its condition number is 1.6e13.
    let hilbert = Host::matrix(10, 10, |i, j| (1.0 / (i + j + 1) as f64).into());
    assert_solves(
        &hilbert,
        &linalg::inverse(&hilbert.upload::<f64>()).unwrap(),
        &Host::identity(10),
    );
}

#[test]
fn indefinite_matrices_have_no_cholesky_factor() {
    assert_eq!(
        message(linalg::cholesky(&matrix(&[[1.0, 2.0], [2.0, 1.0]]))),
        "`cholesky`: the matrix is not positive definite, from its leading 2×2 block on"
    );
    let cases = [
        ([[-1.0, 0.0], [0.0, 1.0]], 1),
        ([[0.0; 2]; 2], 1),
        ([[1.0; 2]; 2], 2),
        ([[2.0; 2]; 2], 2),
        ([[7.0; 2]; 2], 2),
    ];
    for (rows, size) in cases {
        let factored = linalg::cholesky(&matrix(&rows));
        assert!(
            matches!(factored, Err(Error::NotPositiveDefinite { order, .. }) if order == size),
            "{rows:?}: {factored:?}"
        );
    }
}

#[test]
fn matrices_of_low_rank_have_orthogonal_factors() {
    let s = linalg::singular_values(&matrix(&[[1.0; 3]; 3])).unwrap();
    host(&s).assert_near(&host(&RocArray::from(&[3.0, 0.0, 0.0])), 1e-14);
    for a in [
        matrix(&[[0.0; 3]; 4]),
        matrix(&[[0.0, 1.0, 1.0]; 4]),
        matrix(&[[1.0, 1.0, 1.0], [1.0, 1.0, 2.0], [1.0, 1.0, 4.0]]),
    ] {
        let (qr, svd) = (linalg::qr(&a).unwrap(), linalg::svd(&a).unwrap());
        host(&qr.q).times(&host(&qr.r)).assert_near(&host(&a), 1e-14);
        host(&qr.q).adjoint().times(&host(&qr.q)).assert_near(&Host::identity(3), 1e-14);
        host(&svd.u).times(&diagonal(&svd.s)).times(&host(&svd.vh)).assert_near(&host(&a), 1e-14);
    }
    assert_eq!(linalg::eigvalsh(&matrix(&[[0.0; 2]; 2])).unwrap().to_vec().unwrap(), [0.0; 2]);
}

#[test]
fn magnitudes_whose_squares_overflow_or_underflow_are_factored() {
    for unit in [1e-36f32, 1e-24, 1e24, 1e37] {
        let a = RocArray::from(&[3.0, 4.0, 4.0, -3.0].map(|x| x * unit)).reshape([2, 2]).unwrap();
        let r = linalg::qr(&a).unwrap().r.to_vec().unwrap();
        let found = [
            vec![r[0].abs(), r[3].abs()],
            linalg::svd(&a).unwrap().s.to_vec().unwrap(),
            linalg::eigh(&a).unwrap().values.to_vec().unwrap(),
        ];
        for (x, expected) in found.concat().into_iter().zip([5.0, 5.0, 5.0, 5.0, -5.0, 5.0]) {
            assert!((x / unit - expected).abs() < 1e-5, "{found:?} for a unit of {unit}");
        }
        let x = linalg::solve(&a, &RocArray::from(&[7.0 * unit, unit])).unwrap();
        host(&x).assert_near(&host(&RocArray::from(&[1.0f32, 1.0])), 1e-6);
    }
}

/// Each right side is a power of two times the same one, so its solution is that multiple too.
fn right_sides_at_the_ends_of_the_range_solve<T: Sample + Field>() {
    let (greatest, least) = if is_double::<T>() { (1023, -1074) } else { (127, -149) };
    let powers = [greatest, 0, least + 2];
    for (unit, columns) in [(64.0, 0..2), (1.0 / 512.0, 1..3)] {
        let a = Host::matrix(2, 2, |i, j| (unit * [[4.0, 3.0], [3.0, 4.0]][i][j]).into());
        let powers = &powers[columns];
        let b = Host::matrix(2, 2, |i, j| shifted([1.5, -1.5][i].into(), powers[j]));
        let (a, b) = (a.upload::<T>(), b.upload::<T>());
        let lower = linalg::solve_triangular(&a, Triangle::Lower, &b);
        let solutions = [
            (linalg::solve(&a, &b), [1.5, -1.5]),
            (linalg::lu(&a).unwrap().solve(&b), [1.5, -1.5]),
            (linalg::cholesky(&a).unwrap().solve(&b), [1.5, -1.5]),
            (lower, [0.375, -0.65625]),
        ];
        for (x, expected) in solutions {
            let x = host(&x.unwrap());
            let found = Host::matrix(2, 2, |i, j| shifted(x.at(i, j), -powers[j]) * unit);
            found.assert_near(&Host::matrix(2, 2, |i, _| expected[i].into()), tolerance::<T>(2));
        }
    }
}

for_types!(right_sides_at_the_ends_of_the_range_solve);

#[test]
fn a_capture_refuses_a_solver_by_its_name() {
    let a = RocArray::from(&[4.0, 2.0, 2.0, 5.0]).reshape([2, 2]).unwrap();
    let factor = linalg::cholesky(&a).unwrap();
    let refusals = [
        ("inverse", Graph::capture(|| linalg::inverse(&a).map(drop))),
        ("svd", Graph::capture(|| linalg::svd(&a).map(drop))),
        ("solve", Graph::capture(|| factor.solve(&a).map(drop))),
    ];
    for (name, refusal) in refusals {
        let error = refusal.unwrap_err().to_string();
        assert!(error.starts_with(&format!("cannot call `{name}` while capturing")), "{error}");
    }
}

/// Partial pivoting doubles the last column of Wilkinson's matrix at every step, though its
/// condition number is only about its side.
fn swelling_pivots_cost_no_digits<T: Sample + Field>() {
    let seed = &mut Random(17);
    for (n, scale) in [(9, 0), (14, 0), (30, -8), (40, 30), (60, 0), (140, 0)] {
        let wilkinson = |i: usize, j: usize| {
            let real = if i == j || j == n - 1 { 1.0 } else { -f64::from(j < i) };
            let phase =
                if size_of::<T>() > size_of::<T::Real>() { C::I.powu(j as u32) } else { C::ONE };
            phase * real * 2f64.powi(scale)
        };
        let exact = Host::matrix(n, n, wilkinson);
        let sines = Host::matrix(n, 2, |i, j| C::cis(0.7 * i as f64 + j as f64));
        let x = host(&sines.upload::<T>());
        let (a, b) = (exact.upload::<T>(), exact.times(&x).upload::<T>());
        host(&linalg::solve(&a, &b).unwrap()).assert_near(&x, tolerance::<T>(n));

        let lu = linalg::lu(&a).unwrap();
        host(&lu.solve(&b).unwrap()).assert_near(&x, tolerance::<T>(n));
        if n > 128 && !is_double::<T>() {
            assert!(message(lu.u()).contains("too large"));
        } else {
            let corner = host(&lu.u().unwrap()).at(n - 1, n - 1);
            assert_eq!(corner.norm(), 2f64.powi(n as i32 - 1 + scale));
        }

        // The last two columns both swell, and are the same.
        let last = host(&random::<T>(seed, &[n, 1]));
        let twice = |i, j| if j < n - 2 { exact.at(i, j) } else { last.at(i, 0) / 3.0 };
        let refused = linalg::solve(&Host::matrix(n, n, twice).upload::<T>(), &b);
        assert!(matches!(refused, Err(Error::Singular { .. })), "side {n}");
        // A small difference between them is enough.
        let gap = |i, j| if (i, j) == (n - 1, n - 1) { 1024.0 * T::EPSILON } else { 0.0 };
        let a = Host::matrix(n, n, |i, j| twice(i, j) + gap(i, j)).upload::<T>();
        assert_solves(&host(&a), &linalg::solve(&a, &x.upload::<T>()).unwrap(), &x);
    }
}

for_types!(swelling_pivots_cost_no_digits);

#[test]
fn elements_that_are_not_finite_are_named() {
    let a = matrix(&[[1.0, 2.0], [f64::INFINITY, 1.0]]);
    let wide = matrix(&[[1.0, 2.0, f64::NAN], [0.0, 1.0, 1.0]]);
    assert_eq!(
        message(linalg::svd(&wide)),
        "`svd` needs a finite matrix, but element [0, 2] is NaN"
    );
    let b = RocArray::from(&[1.0, 1.0]);
    let messages = [
        message(linalg::solve(&a, &b)),
        message(linalg::solve_triangular(&a, Triangle::Lower, &b)),
        message(linalg::cholesky(&a)),
        message(linalg::qr(&a)),
        message(linalg::eigh(&a)),
    ];
    assert!(messages.iter().all(|text| text.ends_with("element [1, 0] is inf")), "{messages:?}");
}

#[test]
fn empty_matrices_succeed() {
    let zeros = |shape: &[usize]| RocArray::<f64>::zeros(shape).unwrap();
    assert_eq!(linalg::solve(&zeros(&[0, 0]), &zeros(&[0, 2])).unwrap().shape(), [0, 2]);
    assert_eq!(linalg::solve(&matrix(&[[2.0]]), &zeros(&[1, 0])).unwrap().shape(), [1, 0]);
    assert_eq!(linalg::inverse(&zeros(&[0, 0])).unwrap().shape(), [0, 0]);
    assert_eq!(linalg::cholesky(&zeros(&[0, 0])).unwrap().l().unwrap().shape(), [0, 0]);
    assert_eq!(linalg::eigh(&zeros(&[0, 0])).unwrap().values.shape(), [0]);
    for [m, n] in [[3, 0], [0, 3]] {
        let (qr, svd) =
            (linalg::qr(&zeros(&[m, n])).unwrap(), linalg::svd(&zeros(&[m, n])).unwrap());
        assert_eq!(
            [qr.q.shape(), qr.r.shape(), svd.u.shape(), svd.vh.shape()],
            [[m, 0], [0, n], [m, 0], [0, n]]
        );
    }
}

#[test]
fn an_eigenproblem_too_large_for_cusolver_names_the_greatest_side() {
    let device = Device::current().unwrap();
    let suits = device.backend() == rocarray::Backend::Cuda && device.total_memory() > 20 << 30;
    if !rocarray_tests::found("large-nvidia", suits) {
        return;
    }
    rocarray_tests::alone(|| {
        let zero = RocArray::<f32>::zeros([]).unwrap();
        let error = message(linalg::eigh(&zero.broadcast([46_340, 46_340]).unwrap()));
        let (problem, most) = error.rsplit_once(' ').unwrap();
        assert!(problem.contains("[46340, 46340] is too large for cuSOLVER"), "{error}");
        assert!((20_000..32_768).contains(&most.parse().unwrap()), "{error}");
    });
}

#[test]
fn wrong_shapes_are_named() {
    let zeros = |shape: &[usize]| RocArray::<f64>::zeros(shape).unwrap();
    assert_eq!(message(linalg::qr(&zeros(&[4]))), "`qr` needs a matrix, but the shape is [4]");
    assert_eq!(
        message(linalg::inverse(&zeros(&[2, 3]))),
        "`inverse` needs a square matrix, but the shape is [2, 3]"
    );
    assert_eq!(
        message(linalg::solve(&zeros(&[2, 2]), &zeros(&[3]))),
        "`solve`: a matrix of shape [2, 2] needs a vector or a matrix of 2 rows, not shape [3]"
    );
    let one = zeros(&[]);
    let huge = one.broadcast([1 << 16, 1 << 16]).unwrap();
    assert_eq!(
        message(linalg::lu(&huge)),
        "`lu` takes at most 2147483647 elements, not [65536, 65536]"
    );
    let elsewhere = zeros(&[2]).to_device(&Device::cpu_wave64()).unwrap();
    assert!(matches!(
        linalg::solve(&zeros(&[2, 2]), &elsewhere),
        Err(Error::DeviceMismatch { .. })
    ));
}
