//! What NumPy cannot judge about stacks of matrices: errors, their cost, and `fuse`.

use rocarray::linalg::{self, Triangle};
use rocarray::prelude::*;
use rocarray::{Error, Result};
use rocarray_tests::{Random, alone};

use crate::support::*;

/// A 2×3 stack of identities, with `odd` at `[1, 0]` and again at `[1, 2]`.
fn spoiled(odd: [[f32; 2]; 2]) -> Result<RocArray<f32>> {
    let mut stack = RocArray::eye(2)?.broadcast([2, 3, 2, 2])?.to_owned()?;
    stack.assign_at(s![1, ..;2], &RocArray::from(odd.as_flattened()).reshape([2, 2])?)?;
    Ok(stack)
}

#[test]
fn an_error_names_the_first_bad_matrix() -> Result<()> {
    let (singular, b) = (spoiled([[1.0, 0.0], [1.0, 0.0]])?, RocArray::ones(2)?);
    assert_eq!(
        message(linalg::solve(&singular, &b)),
        "`solve`: matrix [1, 0] of the stack is singular: pivot 1 is zero to working precision"
    );
    let solved = linalg::solve_triangular(&singular, Triangle::Lower, &b);
    assert!(matches!(solved, Err(Error::Singular { pivot: 1, matrix, .. }) if matrix == [1, 0]));
    assert_eq!(
        message(linalg::cholesky(&singular)),
        "`cholesky`: matrix [1, 0] of the stack is not positive definite, from its leading 2×2 block on"
    );
    let a = spoiled([[1.0, 0.0], [f32::NAN, 1.0]])?;
    let messages = [
        message(linalg::lu(&a)),
        message(linalg::solve_triangular(&a, Triangle::Lower, &b)),
        message(linalg::cholesky(&a)),
        message(linalg::qr(&a)),
        message(linalg::svd(&a)),
        message(linalg::eigvalsh(&a)),
        message(linalg::eigvals(&a)),
    ];
    let cause = "needs a finite matrix, but element [1, 0] is NaN, in matrix [1, 0] of the stack";
    assert!(messages.iter().all(|text| text.ends_with(cause)), "{messages:?}");
    assert_eq!(linalg::solve_triangular(&a, Triangle::Upper, &b)?.to_vec()?, [1.0; 12]);
    Ok(())
}

#[test]
fn wrong_arguments_are_named() -> Result<()> {
    let zeros = |shape: &[usize]| RocArray::<f32>::zeros(shape).unwrap();
    assert_eq!(
        message(linalg::solve(&zeros(&[5, 2, 2]), &zeros(&[5, 2]))),
        "`solve`: a matrix of shape [5, 2, 2] needs a vector or a matrix of 2 rows, not shape [5, 2]; \
         give a stack of vectors a last axis of length 1"
    );
    assert_eq!(
        message(linalg::lstsq(&zeros(&[5, 3, 2]), &zeros(&[4, 3, 1]), None)),
        "`lstsq`: the leading axes of shapes [5, 3, 2] and [4, 3, 1] do not broadcast"
    );
    assert_eq!(
        message(linalg::det(&zeros(&[2, 2, 3]))),
        "`det` needs a square matrix, but the shape is [2, 2, 3]"
    );
    assert_eq!(
        message(linalg::pinv(&zeros(&[2, 2]), Some(f64::NAN))),
        "`pinv`: `rtol` must be 0 or more, not NaN"
    );
    assert_eq!(
        message(linalg::matrix_power(&RocArray::<i32>::eye(2)?, -1)),
        "`matrix_power`: integers have no negative power; `cast` them first"
    );
    Ok(())
}

/// A matrix that the kernels leave to a library takes dozens of allocations of its own.
#[test]
fn ordinary_matrices_are_not_factored_one_by_one() {
    alone(|| {
        let (seed, count) = (&mut Random(41), 100);
        let noise = random::<f32>(seed, &[count, 5, 5]);
        let a = (&noise + RocArray::eye(5).unwrap() * 6.0).eval().unwrap();
        let units = RocArray::from(&[1e6f32, 1.0, 1e-3, 1.0, 1e4]);
        let scaled =
            (&a * units.insert_axis(1).unwrap() * units.reverse(0).unwrap()).eval().unwrap();
        let flat = random::<f32>(seed, &[count, 5, 1])
            .broadcast([count, 5, 5])
            .unwrap()
            .to_owned()
            .unwrap();
        let calls: [&dyn Fn() -> Result<()>; 8] = [
            &|| linalg::inverse(&noise).map(drop),
            &|| linalg::lu(&scaled)?.solve(&a).map(drop),
            &|| linalg::cholesky(&a)?.l().map(drop),
            &|| linalg::qr(&flat).map(drop),
            &|| linalg::svd(&flat).map(drop),
            &|| linalg::svd(&scaled).map(drop),
            &|| linalg::eigh(&flat).map(drop),
            &|| linalg::eigh(&noise).map(drop),
        ];
        let pool = Device::current().unwrap().pool();
        for (case, call) in calls.into_iter().enumerate() {
            let before = pool.stats().allocations;
            call().unwrap();
            let allocations = pool.stats().allocations - before;
            assert!(allocations < 20, "case {case} made {allocations} allocations");
        }
    });
}

#[test]
fn stacks_keep_their_place_in_a_block() -> Result<()> {
    let run = || {
        let mut a = spoiled([[4.0, 1.0], [1.0, 2.0]])?;
        a.update(|a| a * 2.0)?;
        let (inverse, volume) = (linalg::inverse(&(&a + 0.5))?, linalg::det(&a)?);
        a.update(|a| a + &inverse)?;
        (linalg::eigvalsh(&a)? * volume.insert_axis(2)?).eval()
    };
    assert_eq!(rocarray::fuse(run)?.to_vec()?, run()?.to_vec()?);
    Ok(())
}
