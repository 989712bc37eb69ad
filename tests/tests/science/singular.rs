//! Which matrices the solvers refuse. `properties` has the badly scaled ones that they must not.

use rocarray::Error;
use rocarray::linalg::{self, Field};
use rocarray::prelude::*;
use rocarray_tests::{Random, on_emulator};

use crate::matrices::*;
use crate::support::*;

const KINDS: usize = 10;

/// A singular matrix. In single precision, kinds 0 and 1 are so only until they are rounded.
fn singular<T: Sample>(seed: &mut Random, n: usize, kind: usize) -> Host {
    let (whole, order) = (integers::<T>(seed, n, n, 9), shuffled(seed, n));
    let (reals, rank) = (noise::<T>(seed, n, n), 1 + seed.below(n - 1));
    let sum = |term: &dyn Fn(usize) -> C| (1..n).map(term).sum::<C>();
    let a = match kind {
        1 if !is_double::<T>() => {
            mixed::<T>(seed, Host::matrix(n, n, |i, j| f64::from(i == j && i > 0).into()))
        }
        0 | 1 => {
            let left = integers::<T>(seed, n, n - 1, 1 << 20).shifted(-40);
            left.times(&integers::<T>(seed, n - 1, n, 1 << 20))
        }
        2 => integers::<T>(seed, n, n - 1, 3).times(&integers::<T>(seed, n - 1, n, 3)),
        3 => integers::<T>(seed, n, rank, 3).times(&integers::<T>(seed, rank, n, 3)),
        4 => Host::matrix(n, n, |i, j| reals.at(i.max(1), j)),
        5 => Host::matrix(n, n, |i, j| reals.at(i, j.max(1))),
        // One row is a combination of two others, or of all.
        6 => Host::matrix(n, n, |i, j| match i {
            0 => whole.at(1, j) * 3.0 - whole.at(n - 1, j) * 7.0,
            _ => whole.at(i, j),
        }),
        7 => Host::matrix(n, n, |i, j| match i {
            0 => sum(&|k| whole.at(0, k) * whole.at(k, j)),
            _ => whole.at(i, j),
        }),
        // The Laplacian of a ring with weights: its rows add up to zero.
        8 => {
            let weight = |i: usize| whole.at(i % n, 0).re.abs() + 1.0;
            let link = |i: usize, j: usize| if (i + 1) % n == j { weight(i) } else { 0.0 };
            let own = |i: usize, j: usize| if i == j { weight(i) + weight(i + n - 1) } else { 0.0 };
            Host::matrix(n, n, |i, j| (own(i, j) - link(i, j) - link(j, i)).into())
        }
        // Skew-symmetric of odd side, beside a 1 if the side is even.
        _ => Host::matrix(n, n, |i, j| match n.is_multiple_of(2) && i.min(j) == 0 {
            true => f64::from(i == j).into(),
            false => whole.at(i, j) - whole.at(j, i),
        }),
    };
    Host::matrix(n, n, |i, j| a.at(order[i], j))
}

fn singular_matrices_are_refused<T: Sample + Field>() {
    let seed = &mut seeded(31);
    let sizes =
        if on_emulator() { [(3, 10), (7, 10), (50, 3)] } else { [(3, 200), (7, 100), (50, 40)] };
    for (n, case) in sizes.into_iter().flat_map(|(n, count)| (0..count).map(move |at| (n, at))) {
        let scaling = [Scaling::None, Scaling::None, Scaling::Tiny, Scaling::Mild, Scaling::Both];
        let (kind, scaling) = (case % KINDS, scaling[seed.below(5)]);
        let a = singular::<T>(seed, n, kind);
        let (a, call) = (scaling.make::<T>(seed, n, n).apply(&a), seed.below(3));
        for form in Form::all() {
            let a = form.upload::<T>(&a);
            let result = match call {
                0 => linalg::solve(&a, &RocArray::ones(n).unwrap()).map(drop),
                1 => linalg::inverse(&a).map(drop),
                _ => linalg::lu(&a).map(drop),
            };
            let refused = matches!(result, Err(Error::Singular { pivot, .. }) if pivot < n);
            assert!(refused, "case {case} of side {n}, {scaling:?} {form:?}: {result:?}");
        }
    }
}

fn semidefinite_matrices_have_no_cholesky_factor<T: Sample + Field>() {
    let seed = &mut seeded(32);
    for case in 0..if on_emulator() { 6 } else { 60 } {
        let n = [3, 7, 30][case % 3];
        let root = if case % 2 == 0 {
            integers::<T>(seed, n, n - 1, 3)
        } else {
            noise::<T>(seed, n, n - 1)
        };
        for form in Form::all() {
            let result = linalg::cholesky(&form.upload::<T>(&root.times(&root.adjoint())));
            let refused = matches!(result, Err(Error::NotPositiveDefinite { .. }));
            assert!(refused, "case {case}, {form:?}: {result:?}");
        }
    }
}

/// With a condition number of 1/(30 ε), a solution still has a digit or two.
fn ill_conditioned_matrices_solve<T: Sample + Field>() {
    let seed = &mut seeded(33);
    for case in 0..if on_emulator() { 6 } else { 36 } {
        let (n, least) = ([2, 9, 40][case % 3], 30.0 * T::EPSILON);
        let value = |i: usize| match case % 2 {
            0 => least.powf(i as f64 / (n - 1) as f64),
            _ => [least, 1.0][i.min(1)],
        };
        let diagonal =
            |power| Host::matrix(n, n, |i, j| (f64::from(i == j) * value(i).powf(power)).into());
        let (general, root) = (mixed::<T>(seed, diagonal(1.0)), mixed::<T>(seed, diagonal(0.5)));
        let scaling = [Scaling::None, Scaling::Mild, Scaling::Both][case / 6 % 3];
        let a = scaling.make::<T>(seed, n, n).apply(&general);
        for form in Form::all() {
            assert!(linalg::lu(&form.upload::<T>(&a)).is_ok(), "case {case}, {form:?}");
            let gram = form.upload::<T>(&root.times(&root.adjoint()));
            assert!(linalg::cholesky(&gram).is_ok(), "case {case}, {form:?}");
        }
    }
}

for_types!(
    singular_matrices_are_refused,
    semidefinite_matrices_have_no_cholesky_factor,
    ill_conditioned_matrices_solve
);

#[test]
fn no_pivot_need_look_small() {
    let a = matrix(&[[3.0, 1.0, 1.0], [-6.0, -3.0, 0.0], [-2.0, -1.0, 0.0]]);
    let solved = linalg::solve(&a, &RocArray::from(&[1.0, 2.0, 3.0]));
    assert!(matches!(solved, Err(Error::Singular { pivot: 2, .. })), "{solved:?}");
}

/// The inverse of this triangle has elements of 2^n, but scaling would make it nearly the identity.
#[test]
fn a_huge_inverse_neither_is_singular_nor_hides_a_singular_block() {
    let (seed, n) = (&mut seeded(34), if on_emulator() { 70 } else { 90 });
    let triangle = |i: usize, j: usize| C::from(f64::from(i == j) - f64::from(i < j));
    let (a, ones) = (Host::matrix(n, n, triangle), Host::matrix(n, 1, |_, _| C::ONE));
    let x = linalg::solve(&a.upload::<f64>(), &a.times(&ones).upload()).unwrap();
    host(&x).assert_near(&ones, 0.0);
    for _ in 0..if on_emulator() { 1 } else { 6 } {
        let block = singular::<f64>(seed, 20, 2);
        let both = Host::matrix(n + 20, n + 20, |i, j| match (i < n, j < n) {
            (true, true) => triangle(i, j),
            (false, false) => block.at(i - n, j - n),
            _ => C::ZERO,
        });
        assert!(matches!(linalg::lu(&both.upload::<f64>()), Err(Error::Singular { .. })));
    }
}

/// At this size in `f32`, the factors' own rounding is far above ε.
#[test]
fn large_matrices_in_single_precision_get_the_right_verdict() {
    rocarray_tests::require!("hardware");
    let seed = &mut seeded(35);
    for n in [700, 2000] {
        assert!(linalg::lu(&noise::<f32>(seed, n, n).upload::<f32>()).is_ok());
        for kind in [5, 7, 8, 9] {
            let result = linalg::lu(&singular::<f32>(seed, n, kind).upload::<f32>());
            assert!(
                matches!(result, Err(Error::Singular { .. })),
                "{kind} of side {n}: {result:?}"
            );
        }
    }
}
