use rocarray::linalg::Field;
use rocarray::prelude::*;
use rocarray::sparse::CsrMatrix;
use rocarray_tests::Random;

use crate::support::*;

fn products<T: Sample + Field>() {
    let seed = &mut Random(31);
    for (rows, columns, entries) in
        [(1, 1, 1), (9, 4, 5), (40, 70, 600), (1, 90, 70), (5, 3, 0), (0, 3, 0), (3, 0, 0)]
    {
        let values = random::<T>(seed, &[entries]).to_vec().unwrap();
        let triplets: Vec<_> = values
            .into_iter()
            .map(|value| (seed.below(rows), seed.below(columns), value))
            .collect();
        let mut dense = Host::matrix(rows, columns, |_, _| C::ZERO);
        triplets.iter().for_each(|&(i, j, value)| dense.data[i * columns + j] += value.exact());
        let a = CsrMatrix::from_triplets([rows, columns], triplets).unwrap();

        for shape in [&[columns][..], &[columns, 1], &[columns, 5], &[columns, 0]] {
            let x = random::<T>(seed, shape);
            let expected = dense.times(&Host::of(x.view()));
            Host::of(a.matmul(&x).unwrap().view()).assert_near(&expected, T::EPSILON);
            let mut out = poisoned::<T>(&expected.shape);
            a.matmul_into(&x, &mut out).unwrap();
            Host::of(out.view()).assert_near(&expected, T::EPSILON);
        }
    }
}
for_types!(products);

fn example() -> CsrMatrix<f64> {
    CsrMatrix::from_triplets([2, 3], [(1, 1, 3.0), (0, 2, 2.0), (0, 0, 1.0)]).unwrap()
}

#[test]
fn views_serve_as_operands_and_results() {
    let (x, mut out) = (matrix(&[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]), matrix(&[[-1.0; 3]; 2]));
    example().matmul_into(&x.t(), &mut out.slice_mut(s![.., 1..]).unwrap()).unwrap();
    assert_eq!(out.to_vec().unwrap(), [-1.0, 7.0, 16.0, -1.0, 6.0, 15.0]);
    example()
        .matmul_into(&x.slice(s![0, ..;-1]).unwrap(), &mut out.slice_mut(s![.., 0]).unwrap())
        .unwrap();
    assert_eq!(out.to_vec().unwrap(), [5.0, 7.0, 16.0, 6.0, 6.0, 15.0]);
    example()
        .matmul_into(&x.slice(s![1]).unwrap(), &mut out.slice_mut(s![0, 1..]).unwrap())
        .unwrap();
    assert_eq!(out.to_vec().unwrap(), [5.0, 16.0, 15.0, 6.0, 6.0, 15.0]);
}

/// cuSPARSE 12 faults on a result that is not aligned to 16 bytes.
#[test]
fn a_result_may_start_at_any_element() {
    let a = CsrMatrix::from_triplets([64, 64], (0..64).map(|i| (i, i, 2.0f32))).unwrap();
    for (start, count) in (0..4usize).flat_map(|start| [(start, 1), (start, 4)]) {
        let (x, len) = (RocArray::<f32>::ones([64, count]).unwrap(), 64 * count);
        let mut whole = RocArray::<f32>::zeros(start + len).unwrap();
        let out = whole.slice_mut(s![start..]).unwrap();
        a.matmul_into(&x, &mut out.reshape([64, count]).unwrap()).unwrap();
        assert_eq!(whole.to_vec().unwrap(), [vec![0.0; start], vec![2.0; len]].concat());
    }
}

/// rocSPARSE's product with several columns multiplies row 0 by the zeros that pad each row.
#[test]
fn an_infinity_reaches_only_the_rows_that_use_it() {
    let identity = CsrMatrix::from_triplets([4, 4], (0..4).map(|i| (i, i, 1.0f32))).unwrap();
    for count in [1, 2, 8, 33] {
        let mut x: Vec<_> = (0..4 * count).map(|i| i as f32).collect();
        x[0] = f32::INFINITY;
        let dense = RocArray::from(&x[..]).reshape([4, count]).unwrap();
        assert_eq!(identity.matmul(&dense).unwrap().to_vec().unwrap(), x);
    }
}

#[test]
fn a_graph_can_hold_a_product() {
    let (a, mut x, mut y) = (example(), RocArray::zeros(3).unwrap(), poisoned::<f64>(&[2]));
    let graph = Graph::capture(|| a.matmul_into(&x, &mut y)).unwrap();
    x.copy_from_slice(&[1.0, 2.0, 3.0]).unwrap();
    graph.launch().unwrap();
    assert_eq!(y.to_vec().unwrap(), [7.0, 6.0]);
}

#[test]
fn entries_are_sorted_and_summed() {
    let a = CsrMatrix::from_parts([4, 3], &[0, 0, 3, 3, 4], &[2, 0, 2, 1], &[1.0, 2.0, 4.0, 0.0])
        .unwrap();
    assert_eq!(a.offsets().to_vec().unwrap(), [0, 0, 2, 2, 3]);
    assert_eq!(a.columns().to_vec().unwrap(), [0, 2, 1]);
    assert_eq!(a.values().to_vec().unwrap(), [2.0, 5.0, 0.0]);
}

#[test]
fn bad_indices_are_named() {
    let triplets = |shape, row, column| {
        message(CsrMatrix::from_triplets(shape, [(0, 0, 1.0), (row, column, 1.0)]))
    };
    assert_eq!(triplets([2, 3], 2, 0), "entry 1, at [2, 0], is out of bounds for shape [2, 3]");
    assert_eq!(
        triplets([2, 3], 0, 1 << 32),
        "entry 1, at [0, 4294967296], is out of bounds for shape [2, 3]"
    );
    assert!(
        triplets([usize::MAX, 1], 0, 0).starts_with("a sparse matrix's sides are below 2147483647")
    );

    let parts =
        |offsets, columns| message(CsrMatrix::from_parts([2, 3], offsets, columns, &[1.0, 1.0]));
    assert_eq!(parts(&[], &[0, 1]), "`from_parts`: 2 rows need 3 offsets, not 0");
    assert_eq!(parts(&[0, 1, 2], &[0]), "`from_parts`: there are 1 columns but 2 values");
    assert_eq!(
        parts(&[1, 2, 3], &[0, 1]),
        "`from_parts`: the offsets run from 1 to 3, not from 0 to 2"
    );
    assert_eq!(parts(&[0, 9, 2], &[0, 1]), "`from_parts`: row 1 starts at 9 but ends at 2");
    assert_eq!(parts(&[0, 1, 2], &[0, 3]), "entry 1, at [1, 3], is out of bounds for shape [2, 3]");
}

#[test]
fn wrong_shapes_are_named() {
    let zeros = |shape: &[usize]| RocArray::<f64>::zeros(shape).unwrap();
    for shape in [&[][..], &[2], &[3, 1, 1]] {
        assert!(
            message(example().matmul(&zeros(shape)))
                .ends_with("it needs a vector or a matrix of 3 rows")
        );
    }
    assert!(
        message(example().matmul_into(&zeros(&[3]), &mut zeros(&[3])))
            .contains("the product has shape [2]")
    );
    let elsewhere = example().to_device(&Device::cpu_wave64()).unwrap();
    assert!(matches!(elsewhere.matmul(&zeros(&[3])), Err(rocarray::Error::DeviceMismatch { .. })));
}
