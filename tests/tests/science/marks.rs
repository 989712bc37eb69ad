//! Faults and graphs beside the solvers and transforms.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use rocarray::prelude::*;
use rocarray::sparse::CsrMatrix;
use rocarray::{Result, fft, linalg};

type Operation = fn(&RocArray<f64>) -> Result<RocArray<f64>>;

const OPERATIONS: &[(&str, Operation)] = &[
    ("matmul", |a| a.matmul(&a.t())),
    ("solve", |a| linalg::solve(a, a)),
    ("inverse", |a| linalg::inverse(a)),
    ("solve_triangular", |a| linalg::solve_triangular(a, linalg::Triangle::Lower, a)),
    ("lu", |a| linalg::lu(a)?.u()),
    ("lu's rows", |a| linalg::lu(a)?.rows().cast().eval()),
    ("cholesky", |a| linalg::cholesky(a)?.l()),
    ("a factor's solve", |a| linalg::cholesky(a)?.solve(&RocArray::ones(2)?)),
    ("qr", |a| Ok(linalg::qr(a)?.q)),
    ("svd", |a| Ok(linalg::svd(a)?.vh)),
    ("singular_values", |a| linalg::singular_values(a)),
    ("eigh", |a| Ok(linalg::eigh(a)?.vectors)),
    ("a stack's solve", |a| linalg::solve(&a.insert_axis(0)?, a)),
    ("a stack's svd", |a| Ok(linalg::svd(&a.insert_axis(0)?)?.u)),
    ("det", |a| linalg::det(a)),
    ("lstsq", |a| Ok(linalg::lstsq(a, a, None)?.x)),
    ("eigvals", |a| linalg::eigvals(a)?.re().eval()),
    ("transforms", |a| fft::irfft(&fft::rfft(a, [0, 1])?, [0, 1], 2)),
    ("transforms in place", |a| {
        let mut z = fft::ihfft(a, 0)?;
        fft::ifft_in_place(&mut z, [0, 1])?;
        fft::hfft(&z, 0, 2)
    }),
    ("a sparse product", |a| {
        let a = CsrMatrix::from_dense(a)?;
        a.transpose()?.matmul_sparse(&a)?.to_dense()
    }),
    ("ilu0", |a| {
        let mut sparse = CsrMatrix::from_parts([2, 2], &[0, 2, 4], &[0, 1, 0, 1], &[0.0; 4])?;
        sparse.values_mut().assign(a.view().reshape(4)?)?;
        sparse.ilu0()?.solve(&RocArray::ones(2)?)
    }),
];

fn matrix() -> Result<RocArray<f64>> {
    RocArray::from(&[4.0, 1.0, 1.0, 3.0]).reshape([2, 2])
}

/// [`matrix`], marked with a fault that this thread has been told of.
fn spoiled() -> Result<RocArray<f64>> {
    #[roc_kernel]
    fn overrun(a: &mut [f64]) {
        a[4] = 0.0;
    }
    let mut a = matrix()?;
    overrun(&mut a).launch(1)?;
    assert_eq!(synchronize().unwrap_err().faults().len(), 1);
    Ok(a)
}

/// Fails unless a new thread gets a fault from each result for `bad`, and from none for `good`.
#[track_caller]
fn assert_marks_pass(operations: &[(&str, Operation)], [good, bad]: [&RocArray<f64>; 2]) {
    let loses_it = |(name, operation): &&(&str, Operation)| {
        let results = [good, bad].map(|a| operation(a).expect(name));
        let faults = || results.map(|x| x.to_vec().map_or_else(|e| e.faults().len(), |_| 0));
        thread::spawn(faults).join().unwrap() != [0, 1]
    };
    let lost: Vec<_> = operations.iter().filter(loses_it).map(|(name, _)| name).collect();
    assert!(lost.is_empty(), "{lost:?}");
}

#[test]
fn a_mark_passes_through_every_library() -> Result<()> {
    assert_marks_pass(OPERATIONS, [&matrix()?, &spoiled()?]);
    Ok(())
}

#[test]
fn an_empty_selection_passes_its_mark_through_every_library() -> Result<()> {
    fn rows(none: &RocArray<f64>) -> Result<RocArray<f64>> {
        none.clone().reshape([0, 2])
    }
    let operations: &[(&str, Operation)] = &[
        ("a matrix", |a| linalg::solve(a, &RocArray::ones(0)?)),
        ("a right side", |b| linalg::solve(&RocArray::ones([0, 0])?, b)),
        ("a triangle", |a| {
            linalg::solve_triangular(a, linalg::Triangle::Upper, &RocArray::ones(0)?)
        }),
        ("inverse", |a| linalg::inverse(a)),
        ("lu", |a| linalg::lu(a)?.u()),
        ("lu's rows", |a| linalg::lu(a)?.rows().cast().eval()),
        ("cholesky", |a| linalg::cholesky(a)?.l()),
        ("a factor's solve", |a| linalg::cholesky(a)?.solve(&RocArray::ones(0)?)),
        ("qr", |a| Ok(linalg::qr(&rows(a)?)?.r)),
        ("svd", |a| Ok(linalg::svd(&rows(a)?)?.vh)),
        ("singular_values", |a| linalg::singular_values(&rows(a)?)),
        ("eigvalsh", |a| linalg::eigvalsh(a)),
        ("det", |a| linalg::det(a)),
        ("matrix_norm", |a| linalg::matrix_norm(a, linalg::MatrixNorm::Two)),
        ("an empty stack", |a| Ok(linalg::qr(&a.view().reshape([0, 2, 2])?)?.q)),
        ("real transforms", |a| fft::irfft(&fft::rfft(&rows(a)?, 1)?, 1, 2)),
        ("fft", |a| fft::irfft(&fft::fft(&fft::rfft(&rows(a)?, 1)?, 1)?, 1, 2)),
    ];
    let none = |a: RocArray<f64>| a.masked(a.gt(9.0))?.reshape([0, 0]);
    assert_marks_pass(operations, [&none(matrix()?)?, &none(spoiled()?)?]);
    Ok(())
}

#[test]
fn a_library_sees_one_value_while_another_thread_replays() -> Result<()> {
    let mut a = matrix()?;
    let states = [a.clone(), RocArray::from(&[9.0, -2.0, -2.0, 7.0]).reshape([2, 2])?];
    let sum = (&states[0] + &states[1]).eval()?;
    let graph = Graph::capture(|| a.update(|a| &sum - a))?;
    for (name, operation) in OPERATIONS {
        let run = |a| operation(a).and_then(|result| result.to_vec());
        let (allowed, stop) = ([run(&states[0])?, run(&states[1])?], AtomicBool::new(false));
        let results = thread::scope(|scope| {
            scope.spawn(|| {
                while !stop.load(Relaxed) {
                    graph.launch().and_then(|()| synchronize()).unwrap();
                }
            });
            let results: Result<Vec<_>> = (0..5).map(|_| run(&a)).collect();
            stop.store(true, Relaxed);
            results
        })?;
        assert!(results.iter().all(|result| allowed.contains(result)), "{name}");
    }
    Ok(())
}
