//! What `tests/numpy` cannot show of sparse solves: errors, changed values, threads, blocks and graphs.

use rocarray::linalg::Triangle::{Lower, Upper};
use rocarray::prelude::*;
use rocarray::sparse::CsrMatrix;
use rocarray::{Error, Result};
use rocarray_tests::require;

use crate::support::*;

fn sparse<const N: usize>(rows: &[[f64; N]]) -> CsrMatrix<f64> {
    let entries = rows.as_flattened().iter().enumerate().filter(|(_, value)| **value != 0.0);
    CsrMatrix::from_triplets([rows.len(), N], entries.map(|(at, &value)| (at / N, at % N, value)))
        .unwrap()
}

/// The second differences of `n` points. ILU(0) is exact for them.
fn tridiagonal(n: usize) -> Result<CsrMatrix<f64>> {
    let beside = (1..n).flat_map(|i| [(i, i - 1, -1.0), (i - 1, i, -1.0)]);
    CsrMatrix::from_triplets([n, n], beside.chain((0..n).map(|i| (i, i, 2.0))))
}

#[test]
fn a_zero_or_missing_pivot_names_its_row() -> Result<()> {
    let missing = sparse(&[[1.0, 0.0, 0.0], [2.0, 0.0, 3.0], [0.0; 3]]);
    assert_eq!(
        message(missing.triangular(Upper)),
        "`triangular`: the pivot of row 1 is zero or missing"
    );
    assert!(matches!(missing.ilu0(), Err(Error::ZeroPivot { row: 1, .. })));
    assert!(matches!(sparse(&[[0.0; 2]; 2]).ilu0(), Err(Error::ZeroPivot { row: 0, .. })));
    let cancels = sparse(&[[1.0, 2.0, 0.0], [2.0, 4.0, 1.0], [0.0, 1.0, 1.0]]);
    assert_eq!(message(cancels.ilu0()), "`ilu0`: the pivot of row 1 is zero or missing");

    // Elimination can fill a stored zero.
    let mut stored = sparse(&[[1.0, 1.0], [1.0, 1.0]]);
    stored.values_mut().set(3, 0.0)?;
    assert!(matches!(stored.triangular(Lower), Err(Error::ZeroPivot { row: 1, .. })));
    assert_eq!(stored.ilu0()?.factors().values().to_vec()?, [1.0, 1.0, 1.0, -1.0]);
    Ok(())
}

#[test]
fn a_unit_triangle_needs_no_entries() -> Result<()> {
    let (b, a) = (RocArray::from(&[1.0, 5.0, 2.0]), sparse(&[[0.0; 3], [2.0, 0.0, 3.0], [0.0; 3]]));
    assert_eq!(a.unit_triangular(Lower)?.solve(&b)?.to_vec()?, [1.0, 3.0, 2.0]);
    assert_eq!(a.unit_triangular(Upper)?.solve(&b)?.to_vec()?, [1.0, -1.0, 2.0]);
    assert_eq!(sparse(&[[0.0; 3]; 3]).unit_triangular(Lower)?.solve(&b)?.to_vec()?, b.to_vec()?);
    assert!(sparse::<0>(&[]).ilu0()?.solve(&RocArray::zeros(0)?)?.is_empty());
    Ok(())
}

#[test]
fn nan_spreads_only_from_what_is_read() -> Result<()> {
    let nan = f64::from_bits(u64::MAX);
    let a = sparse(&[[nan, nan, nan], [0.0, nan, nan], [0.0, 2.0, nan]]);
    let lower = a.unit_triangular(Lower)?;
    assert_eq!(lower.solve(&RocArray::from(&[1.0, 2.0, 5.0]))?.to_vec()?, [1.0, 2.0, 1.0]);
    let x = lower.solve(&RocArray::from(&[1.0, nan, 5.0]))?.to_vec()?;
    assert!(x[0] == 1.0 && x[1].is_nan() && x[2].is_nan(), "{x:?}");
    assert!(a.ilu0()?.solve(&RocArray::ones(3)?)?.get(0)?.is_nan());
    Ok(())
}

#[test]
fn wrong_shapes_and_devices_are_named() -> Result<()> {
    let (wide, ilu, b) = (sparse(&[[1.0, 2.0]]), tridiagonal(2)?.ilu0()?, RocArray::zeros(2)?);
    assert_eq!(message(wide.ilu0()), "`ilu0` needs a square matrix, but the shape is [1, 2]");
    assert!(message(wide.unit_triangular(Lower)).contains("needs a square matrix"));
    assert!(message(wide.matmul_sparse(&wide)).ends_with("the second needs 2 rows"));
    assert!(message(CsrMatrix::from_dense(&b)).ends_with("needs a matrix, but the shape is [2]"));
    assert!(message(ilu.solve(&RocArray::zeros(3)?)).ends_with("a matrix of 2 rows"));
    assert!(message(ilu.solve_into(&b, &mut RocArray::zeros([2, 1])?)).ends_with("has [2, 1]"));
    let other = Device::cpu_wave64();
    assert!(matches!(ilu.solve(&b.to_device(&other)?), Err(Error::DeviceMismatch { .. })));
    let elsewhere = ilu.factors().to_device(&other)?;
    assert!(matches!(wide.matmul_sparse(&elsewhere), Err(Error::DeviceMismatch { .. })));
    Ok(())
}

#[test]
fn new_values_reach_products_and_graphs_but_no_earlier_solver() -> Result<()> {
    let (mut a, x) = (sparse(&[[2.0, 0.0], [1.0, 4.0]]), RocArray::from(&[2.0, 5.0]));
    let (lower, mut y) = (a.triangular(Lower)?, RocArray::zeros(2)?);
    let graph = Graph::capture(|| a.to_device(a.device())?.matmul_into(&x, &mut y))?;
    a.values_mut().copy_from_slice(&[1.0, 0.0, -1.0])?;
    graph.launch()?;
    assert_eq!([y.to_vec()?, a.matmul(&x)?.to_vec()?], [[2.0, -5.0]; 2]);
    assert_eq!(lower.solve(&x)?.to_vec()?, [1.0, 1.0]);
    assert!(message(Graph::capture(|| lower.solve_into(&x, &mut y))).contains("`solve`"));
    assert!(message(Graph::capture(|| a.transpose().map(drop))).contains("`transpose`"));
    Ok(())
}

#[test]
fn a_graph_can_change_the_values() -> Result<()> {
    let (mut a, mut dense) = (sparse(&[[0.0, 1.0]]), poisoned::<f64>(&[1, 2]));
    let graph = Graph::capture(|| {
        a.values_mut().update(|values| values * 3.0)?;
        dense.assign(&a.to_device(a.device())?.to_dense()?)
    })?;
    (0..2).try_for_each(|_| graph.launch())?;
    assert_eq!(dense.to_vec()?, [0.0, 9.0]);
    Ok(())
}

#[test]
fn every_call_sees_the_statements_of_its_block() -> Result<()> {
    let mut a = sparse(&[[1.0, 0.0], [0.5, 1.0]]);
    let x = rocarray::fuse(|| {
        a.values_mut().update(|values| values * 2.0)?;
        let gram = CsrMatrix::from_dense(&a.to_dense()?)?.matmul_sparse(&a.transpose()?)?;
        gram.ilu0()?.solve(&(RocArray::from(&[3.0, 3.5]) * 2.0))
    })?;
    assert_eq!(x.to_vec()?, [1.0, 1.0]);
    Ok(())
}

#[test]
fn threads_share_one_analysis() -> Result<()> {
    let n = if rocarray_tests::on_emulator() { 20 } else { 2000 };
    let a = tridiagonal(n)?;
    let ilu = a.ilu0()?;
    let solve = |value: f64| {
        let b = a.matmul(&RocArray::from(vec![value; n]))?;
        let solutions: Vec<_> = (0..5).map(|_| ilu.solve(&b)).collect::<Result<_>>()?;
        solutions.iter().try_for_each(|x| {
            assert!(x.to_vec()?.iter().all(|x| (x - value).abs() < 1e-8));
            Ok(())
        })
    };
    std::thread::scope(|scope| {
        let other = scope.spawn(|| solve(1.0));
        solve(-3.0).and(other.join().unwrap())
    })
}

/// cuSPARSE's quickest algorithm fails here.
#[test]
fn a_product_may_have_over_two_to_the_31_terms() {
    require!("hardware");
    let n = 1300;
    let ones = CsrMatrix::from_dense(&RocArray::<f32>::ones([n, n]).unwrap()).unwrap();
    let product = ones.matmul_sparse(&ones).unwrap();
    assert!(product.values().to_vec().unwrap() == vec![n as f32; n * n]);
    assert!(product.columns().to_vec().unwrap() == ones.columns().to_vec().unwrap());
}
