//! Every factorisation's residual and orthogonality, for awkward shapes, ranks and scales.
//!
//! `SCIENCE_SEED` picks other matrices, and `SCIENCE_ONE_IN=1` tries every combination.

use rocarray::linalg::{self, Field, Triangle};
use rocarray::prelude::*;
use rocarray_tests::{Random, on_emulator};

use crate::matrices::*;
use crate::support::*;

/// Fails unless `got` is `expected`, to a few ε of its greatest element. `floor` allows for results
/// that were rounded to subnormal numbers.
#[track_caller]
fn assert_close<T: Sample>(what: &str, got: &Host, expected: &Host, floor: f64) {
    let side = expected.shape.iter().copied().max().unwrap_or(0).max(got.shape[0]) as f64;
    // The errors of a long sum of equal terms do not cancel.
    let bound =
        (10.0 + 2.0 * side.min(100.0) + side / 4.0) * (T::EPSILON * expected.greatest() + floor);
    let errors = got.data.iter().zip(&expected.data).map(|(got, wanted)| (got - wanted).norm());
    let worst = errors.max_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap_or(0.0);
    assert!(got.shape == expected.shape && worst <= bound, "{what}: off by {worst:e} > {bound:e}");
}

#[track_caller]
fn assert_orthonormal<T: Sample>(what: &str, q: &Host) {
    let floor = T::EPSILON * ((q.shape[0] as f64).sqrt() / 4.0).max(q.shape[0] as f64 / 40.0);
    assert_close::<T>(what, &q.adjoint().times(q), &Host::identity(q.shape[1]), floor);
}

/// The least positive number, over 2 to the power of `exponent`.
fn quantum<T: Sample>(exponent: i32) -> f64 {
    shifted(C::ONE, if is_double::<T>() { -1074 } else { -149 } - exponent).re
}

/// Calls `check` on matrices of these shapes. The emulator and large shapes get a sample of them.
fn for_matrices<T: Sample>(
    seed: &mut Random,
    shapes: &[[usize; 2]],
    mut check: impl FnMut(&str, Form, &Host, &Scales),
) {
    for &[m, n] in shapes {
        let one_in = if m * n > 2000 { 60 } else { 1 } * if on_emulator() { 12 } else { 2 };
        for (pattern, scaling) in PATTERNS.iter().flat_map(|p| SCALINGS.map(|s| (*p, s))) {
            if seed.below(one_in.min(effort())) == 0 {
                let (a, scales) = (pattern.make::<T>(seed, m, n), scaling.make::<T>(seed, m, n));
                for &form in Form::all() {
                    check(&format!("{m}×{n} {pattern:?} {scaling:?} {form:?}"), form, &a, &scales);
                }
            }
        }
    }
}

fn qr_and_svd<T: Sample + Field<Real: Sample>>() {
    let shapes = [[1, 1], [1, 5], [6, 1], [3, 3], [12, 12], [9, 14], [70, 5], [4, 90], [3000, 3]];
    let large = [[130, 130], [270, 40], [50, 64]];
    let shapes = [&shapes[..], if on_emulator() { &[] } else { &large }].concat();
    for_matrices::<T>(&mut seeded(21), &shapes, |name, form, a, scales| {
        let stored = form.upload::<T>(&scales.apply(a));
        let a = host(&stored);
        let (n, unit) = (a.shape[1], a.exponent());

        // QR keeps each column to its own scale.
        let qr = linalg::qr(&stored).unwrap();
        let (q, r) = (host(&qr.q), host(&qr.r));
        assert_orthonormal::<T>(&format!("q of {name}"), &q);
        assert!(indices(&r.shape).all(|at| at[0] <= at[1] || r.at(at[0], at[1]) == C::ZERO));
        for j in 0..n {
            let column = |x: &Host| Host::matrix(x.shape[0], 1, |i, _| x.at(i, j));
            let unit = column(&a).exponent();
            let (r, a) = (column(&r).shifted(-unit), column(&a).shifted(-unit));
            let floor = quantum::<T>(unit) + T::EPSILON * r.greatest() / 4.0;
            assert_close::<T>(&format!("qr of {name}"), &q.times(&r), &a, floor);
        }

        let (svd, a) = (linalg::svd(&stored).expect(name), a.shifted(-unit));
        let (u, s, vh) = (host(&svd.u), host(&svd.s).shifted(-unit), host(&svd.vh));
        assert_orthonormal::<T>(&format!("u of {name}"), &u);
        assert_orthonormal::<T>(&format!("v of {name}"), &vh.adjoint());
        // LAPACK's iteration stops at some tens of ε.
        let floor = quantum::<T>(unit) + T::EPSILON * (s.greatest() / 8.0 + 4.0);
        assert_close::<T>(&format!("svd of {name}"), &u.times_diagonal(&s).times(&vh), &a, floor);
        assert!(s.data.is_sorted_by(|a, b| a.re >= b.re && b.re >= 0.0), "{name}: {s:?}");
        let alone = host(&linalg::singular_values(&stored).expect(name)).shifted(-unit);
        assert_close::<T>(&format!("singular values of {name}"), &alone, &s, floor);
    });
}

fn eigenvectors<T: Sample + Field<Real: Sample>>() {
    let sides = [1, 2, 3, 13, 30, 130].map(|side| [side; 2]);
    let sides = &sides[..if on_emulator() { 4 } else { 6 }];
    for_matrices::<T>(&mut seeded(22), sides, |name, form, a, scales| {
        let stored = form.upload::<T>(&scales.apply(a));
        let a = host(&stored).hermitian();
        let unit = a.exponent();
        let (eigen, a) = (linalg::eigh(&stored).expect(name), a.shifted(-unit));
        let (v, values) = (host(&eigen.vectors), host(&eigen.values).shifted(-unit));
        assert_orthonormal::<T>(&format!("eigenvectors of {name}"), &v);
        let floor = quantum::<T>(unit) + T::EPSILON * values.greatest() / 8.0;
        let again = v.times_diagonal(&values).times(&v.adjoint());
        assert_close::<T>(&format!("eigh of {name}"), &again, &a, floor);
        assert!(values.data.is_sorted_by(|a, b| a.re <= b.re), "{name}: {values:?}");
        let alone = host(&linalg::eigvalsh(&stored).expect(name)).shifted(-unit);
        assert_close::<T>(&format!("eigenvalues of {name}"), &alone, &values, floor);
    });
}

/// Each step of the reduction leaves a remainder ε times the last, until its square underflows.
#[test]
fn a_matrix_of_ones_has_orthogonal_eigenvectors() {
    let eigen = linalg::eigh(&RocArray::<f32>::ones([30, 30]).unwrap()).unwrap();
    assert_orthonormal::<f32>("eigenvectors", &host(&eigen.vectors));
    let values = Host::matrix(30, 1, |i, _| if i == 29 { 30.0 } else { 0.0 }.into());
    assert_close::<f32>(
        "eigenvalues",
        &host(&eigen.values.reshape([30, 1]).unwrap()),
        &values,
        0.0,
    );
}

/// Calls `check` on well conditioned matrices, each with a scaling.
fn for_systems<T: Sample>(
    seed: &mut Random,
    mut check: impl FnMut(&str, Form, Host, Scales, Host),
) {
    for n in [1, 2, 3, 8, 24] {
        for (kind, scaling) in REGULAR.iter().flat_map(|kind| SCALINGS.map(|s| (*kind, s))) {
            if seed.below(if on_emulator() { 16 } else { 2 }.min(effort())) == 0 {
                for &form in Form::all() {
                    let (a, scales) = (kind.make::<T>(seed, n), scaling.make::<T>(seed, n, n));
                    let name = format!("{n}×{n} {kind:?} {scaling:?} {form:?}");
                    check(&name, form, a, scales, noise::<T>(seed, n, 2));
                }
            }
        }
    }
}

/// Solves the scaled system, and checks the residual of the one that is not scaled. So every
/// equation and every unknown counts, however small it is.
#[track_caller]
fn assert_solves<T: Sample>(
    what: &str,
    (a, scales, x): (&Host, &Scales, &Host),
    solve: impl FnOnce(&RocArray<T>) -> rocarray::Result<RocArray<T>>,
) {
    let (n, b) = (a.shape[0], a.times(x));
    // Both sides stay in range if the solution has the mean of the scales that are left.
    let all = || scales.rows.iter().copied().chain(scales.columns.iter().map(|c| -c));
    let unit = (all().min().unwrap() + all().max().unwrap()) / 2;
    let scaled = Host::matrix(n, 2, |i, j| shifted(b.at(i, j), scales.rows[i] - unit));
    let got = host(&solve(&scaled.upload()).expect(what));
    let got = Host::matrix(n, 2, |i, j| shifted(got.at(i, j), scales.columns[i] + unit));
    assert_close::<T>(what, &a.times(&got), &b, 4.0 * T::EPSILON * a.greatest());
}

fn lu_and_inverse<T: Sample + Field>() {
    for_systems::<T>(&mut seeded(23), |name, form, a, mut scales, x| {
        let (stored, n) = (form.upload::<T>(&scales.apply(&a)), a.shape[0]);
        let whole = host(&stored);
        // Rows within 2¹⁰ of each other are pivoted as they are, as in LAPACK. Their residuals are
        // then small beside the greatest row, and not each beside its own.
        let sizes = (0..n).map(|i| Host::matrix(1, n, |_, j| whole.at(i, j)).exponent());
        if sizes.clone().max().unwrap() - sizes.min().unwrap() <= 11 {
            scales.rows = vec![*scales.rows.iter().max().unwrap(); n];
        }
        let a = scales.undo(&whole);
        assert_solves(&format!("solve of {name}"), (&a, &scales, &x), |b| {
            linalg::solve(&stored, b)
        });
        let lu = linalg::lu(&stored).expect(name);
        assert_solves(&format!("lu of {name}"), (&a, &scales, &x), |b| lu.solve(b));

        // No type holds the ratio of rows that are further apart than its range.
        let spread = scales.rows.iter().max().unwrap() - scales.rows.iter().min().unwrap();
        let l = lu.l();
        if l.is_err() && spread > if is_double::<T>() { 1023 } else { 127 } {
            assert!(message(l).contains("elements too large for their type"));
        } else {
            let rows = lu.rows().to_vec().unwrap();
            let (l, unit) = (host(&l.expect(name)), whole.exponent());
            let product = l.times(&host(&lu.u().unwrap()).shifted(-unit));
            let permuted = Host::matrix(n, n, |i, j| whole.at(rows[i], j)).shifted(-unit);
            assert_close::<T>(&format!("l u of {name}"), &product, &permuted, quantum::<T>(unit));
            // A complex pivot is chosen by the sum of its parts.
            assert!(l.greatest() < 1.5, "l of {name} reaches {:e}", l.greatest());
        }

        if scales.has_inverse_in_range::<T>() {
            let inverse = scales.apply(&host(&linalg::inverse(&stored).expect(name)).adjoint());
            let product = a.times(&inverse.adjoint());
            let floor = T::EPSILON * a.greatest() * inverse.greatest().max(1.0);
            assert_close::<T>(&format!("inverse of {name}"), &product, &Host::identity(n), floor);
        }
    });
}

fn cholesky_and_triangles<T: Sample + Field>() {
    for_systems::<T>(&mut seeded(24), |name, form, root, scales, x| {
        let (n, gram) = (root.shape[0], root.times(&root.adjoint()));
        let gram = gram.shifted(-gram.exponent());
        for triangle in [Triangle::Lower, Triangle::Upper] {
            let keeps = |i, j| i == j || (i > j) == (triangle == Triangle::Lower);
            let a = Host::matrix(n, n, |i, j| if keeps(i, j) { gram.at(i, j) } else { C::ZERO });
            let stored = form.upload::<T>(&scales.apply(&a));
            let (what, a) = (format!("{triangle:?} of {name}"), scales.undo(&host(&stored)));
            assert_solves(&what, (&a, &scales, &x), |b| {
                linalg::solve_triangular(&stored, triangle, b)
            });
        }

        let rows: Vec<_> =
            scales.rows.iter().zip(&scales.columns).map(|(r, c)| (r + c) / 2).collect();
        let scales = Scales { columns: rows.clone(), rows };
        let stored = form.upload::<T>(&scales.apply(&gram));
        let (a, factor) =
            (scales.undo(&host(&stored).hermitian()), linalg::cholesky(&stored).expect(name));
        assert_solves(&format!("cholesky of {name}"), (&a, &scales, &x), |b| factor.solve(b));
        let l = host(&factor.l().unwrap());
        let l = Host::matrix(n, n, |i, j| shifted(l.at(i, j), -scales.rows[i]));
        assert_close::<T>(&format!("l lᴴ of {name}"), &l.times(&l.adjoint()), &a, 0.0);
    });
}

fn elements_that_are_not_finite<T: Sample + Field>() {
    let seed = &mut seeded(25);
    for bad in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
        let (mut a, i, b) = (noise::<T>(seed, 5, 5), seed.below(5), random::<T>(seed, &[5]));
        let j = seed.below(i + 1);
        a.data[5 * i + j] = if T::of(C::I).exact() == C::I { C::new(1.0, bad) } else { bad.into() };
        let a = a.upload::<T>();
        let messages = [
            message(linalg::solve(&a, &b)),
            message(linalg::solve_triangular(&a, Triangle::Lower, &b)),
            message(linalg::inverse(&a)),
            message(linalg::lu(&a)),
            message(linalg::cholesky(&a)),
            message(linalg::qr(&a.slice(s![.., ..=j]).unwrap())),
            message(linalg::svd(&a.slice(s![..=i]).unwrap())),
            message(linalg::singular_values(&a)),
            message(linalg::eigh(&a)),
            message(linalg::eigvalsh(&a)),
        ];
        let place = format!("needs a finite matrix, but element [{i}, {j}] is");
        assert!(messages.iter().all(|text| text.contains(&place)), "{messages:?}");
    }
}

for_types!(
    qr_and_svd,
    eigenvectors,
    lu_and_inverse,
    cholesky_and_triangles,
    elements_that_are_not_finite
);
