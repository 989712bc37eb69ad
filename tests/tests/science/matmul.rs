use rocarray::linalg::{matmul_into, matmul_portable};
use rocarray::prelude::*;
use rocarray::sparse::CsrMatrix;
use rocarray_tests::{Random, require};

use crate::support::*;

/// The inputs' products and sums are exact in `f32`, so the only error is the result's rounding.
#[track_caller]
fn check<T: Sample>(a: ArrayView<'_, T>, b: ArrayView<'_, T>) {
    let expected = Host::of(a.clone()).times(&Host::of(b.clone()));
    Host::of(a.matmul(&b).unwrap().view()).assert_near(&expected, T::EPSILON);
    Host::of(matmul_portable(&a, &b).unwrap().view()).assert_near(&expected, T::EPSILON);
}

fn products<T: Sample>() {
    let seed = &mut Random(1);
    let shapes: [(&[usize], &[usize]); 5] = [
        (&[5, 7], &[7, 3]),
        (&[2, 67, 19], &[2, 19, 18]),
        (&[3, 130], &[130]),
        (&[6], &[6, 9]),
        (&[9], &[9]),
    ];
    for (a, b) in shapes {
        check(random::<T>(seed, a).view(), random(seed, b).view());
    }
}
for_types!(products: half = rocarray::f16, brain = rocarray::bf16, single = f32, double = f64,
    complex_single = rocarray::Complex<f32>, complex_double = rocarray::Complex<f64>);

#[test]
fn batches_broadcast() {
    let seed = &mut Random(2);
    let shapes: [(&[usize], &[usize]); 8] = [
        (&[4, 2, 3], &[3, 5]),
        (&[2, 3], &[4, 3, 5]),
        (&[2, 1, 2, 3], &[4, 3, 5]),
        (&[4, 2, 3], &[1, 1, 3, 5]),
        (&[4, 2, 3], &[3]),
        (&[3], &[2, 4, 3, 5]),
        (&[4, 1, 3], &[4, 3, 1]),
        (&[3, 1], &[1, 70]),
    ];
    for (a, b) in shapes {
        check(random::<f32>(seed, a).view(), random(seed, b).view());
    }
}

/// Each shape reaches another block or vector width of the kernel for small matrices.
fn small_products<T: Sample>() {
    let seed = &mut Random(7);
    for [m, k, n] in
        [[2, 2, 2], [3, 3, 3], [3, 4, 4], [13, 8, 12], [5, 4, 1], [1, 3, 2], [9, 3, 13]]
    {
        let count = 4100 / (m * n) + 1;
        check(random::<T>(seed, &[count, m, k]).view(), random(seed, &[count, k, n]).view());
    }
}
for_types!(small_products: small_half = rocarray::f16, small_complex_single = rocarray::Complex<f32>);

#[test]
fn many_small_matrices_may_be_shared_or_strided() {
    let seed = &mut Random(8);
    let (many, one) = (random::<f16>(seed, &[1100, 4, 4]), random::<f16>(seed, &[4, 4]));
    let vectors = random::<f16>(seed, &[1100, 4, 1]);
    check(many.view(), one.view());
    check(one.view(), many.view());
    check(one.view(), vectors.view());
    for _ in 0..if rocarray_tests::on_emulator() { 6 } else { 30 } {
        let [m, n, k] = [(); 3].map(|()| [2, 3, 4, 8][seed.below(4)]);
        let count = 4100 / (m * n) + 1;
        let cuts = [[count, m, k], [count, k, n], [count, m, n]].map(|shape| cut(seed, &shape));
        check_cuts::<f16>(seed, cuts, f16::EPSILON.into());
    }
}

/// Multiplies a few rows by a matrix that is stored in either order, and the mirror image of that.
fn check_skinny<T: Sample>(seed: &mut Random, [count, m, k, n]: [usize; 4]) {
    let (x, w) = (random::<T>(seed, &[count, m, k]), random::<T>(seed, &[count, k, n]));
    let expected = Host::of(x.view()).times(&Host::of(w.view()));
    let other_order = flipped(w.view()).to_owned().unwrap();
    for w in [w.view(), flipped(other_order.view())] {
        Host::of(x.matmul(&w).unwrap().view()).assert_near(&expected, T::EPSILON);
        let mirrored = flipped(w).matmul(&flipped(x.view())).unwrap();
        Host::of(flipped(mirrored.view())).assert_near(&expected, T::EPSILON);
    }
}

fn flipped<T: Sample>(stack: ArrayView<'_, T>) -> ArrayView<'_, T> {
    stack.permute([0, 2, 1]).unwrap()
}

#[test]
fn a_few_rows_multiply_a_matrix_in_one_launch() {
    let seed = &mut Random(10);
    for shape in [[1, 1, 600, 36], [3, 1, 4, 200], [2, 1, 37, 19], [1, 3, 301, 5], [1, 1, 700, 1]] {
        check_skinny::<f32>(seed, shape);
    }
    check_skinny::<f64>(seed, [1, 1, 70, 22]);
    check_skinny::<f16>(seed, [1, 2, 72, 40]);
}

#[test]
fn a_few_rows_multiply_a_large_matrix_in_parts() {
    let (seed, device) = (&mut Random(11), Device::current().unwrap());
    // Whether a matrix counts as large depends on the device.
    let units = if device.is_cpu() { 1 } else { device.limits().compute_units };
    check_skinny::<f32>(seed, [1, 11, 4 + 720 * units, 72]);
    check_skinny::<f32>(seed, [1, 1, 3 + 12_000 * units, 5]);
}

#[test]
fn a_product_in_parts_has_the_same_bits_in_a_block_and_in_a_graph() {
    let (seed, device) = (&mut Random(13), Device::current().unwrap());
    let k = 3 + 12_000 * if device.is_cpu() { 1 } else { device.limits().compute_units };
    let x = (&random::<f32>(seed, &[k]) / 3.0).eval().unwrap();
    let w = random::<f32>(seed, &[k, 5]);
    let layer = || ((&x * 2.0).matmul(&w)? * 2.0).eval();
    let expected = layer().unwrap().to_vec().unwrap();
    assert_eq!(rocarray::fuse(layer).unwrap().to_vec().unwrap(), expected);
    let mut out = None;
    let graph = Graph::capture(|| layer().map(|result| out = Some(result))).unwrap();
    for _ in 0..2 {
        graph.launch().unwrap();
        assert_eq!(out.as_ref().unwrap().to_vec().unwrap(), expected);
    }
}

#[test]
fn skinny_products_take_views_and_keep_to_them() {
    let seed = &mut Random(12);
    for _ in 0..if rocarray_tests::on_emulator() { 20 } else { 100 } {
        let [count, m] = [3, 2].map(|bound| 1 + seed.below(bound));
        let [k, n] = [(); 2].map(|()| 32 + seed.below(30));
        let [m, n] = if seed.below(2) == 0 { [m, n] } else { [n, m] };
        let cuts = [[count, m, k], [count, k, n], [count, m, n]].map(|shape| cut(seed, &shape));
        check_cuts::<f32>(seed, cuts, 0.0);
    }
    // The rows of this batch share their matrix.
    check(random::<f32>(seed, &[2, 3, 1, 40]).view(), random(seed, &[40, 36]).view());
}

#[test]
fn an_infinity_in_the_last_term_of_a_skinny_product_is_no_nan() {
    let [mut x, mut w] = [[1, 37], [37, 21]].map(|shape| RocArray::<f32>::ones(shape).unwrap());
    w.set([36, 20], f32::INFINITY).unwrap();
    let expected = [&[37.0; 20][..], &[f32::INFINITY]].concat();
    assert_eq!(x.matmul(&w).unwrap().to_vec().unwrap(), expected);
    x.set([0, 36], f32::INFINITY).unwrap();
    assert_eq!(x.matmul(&w).unwrap().to_vec().unwrap(), [f32::INFINITY; 21]);
}

#[test]
fn a_batch_may_be_longer_than_a_grid_axis() {
    let seed = &mut Random(3);
    // The longer rows are left to BLAS.
    for k in [2, 65] {
        let (a, b) = (random::<f32>(seed, &[65540, 1, 1]), random::<f32>(seed, &[65540, 1, 1]));
        let (rows, columns) =
            (a.broadcast([65540, 1, k]).unwrap(), b.broadcast([65540, k, 1]).unwrap());
        let product = rows.to_owned().unwrap().matmul(&columns.to_owned().unwrap()).unwrap();
        assert_eq!(product.to_vec().unwrap(), (&a * &b * k as f32).to_vec().unwrap());
    }
}

#[test]
fn empty_products_succeed() {
    let zeros = |shape: &[usize]| RocArray::<f32>::zeros(shape).unwrap();
    assert_eq!(zeros(&[0, 3]).matmul(&zeros(&[3, 2])).unwrap().shape(), [0, 2]);
    assert_eq!(zeros(&[0, 2, 3]).matmul(&zeros(&[3, 2])).unwrap().shape(), [0, 2, 2]);
    for (a, b, c) in [
        (&[2, 0][..], &[0, 3][..], &[2, 3][..]),
        (&[2, 20, 0], &[0, 20], &[2, 20, 20]),
        (&[0], &[0], &[]),
    ] {
        let mut out = poisoned::<f32>(c);
        matmul_into(&zeros(a), &zeros(b), &mut out).unwrap();
        assert_eq!(out.to_vec().unwrap(), zeros(c).to_vec().unwrap());
    }
}

/// A way to cut a view from a larger array: that array's shape, its axes' order, and a slice of each.
type Cut = (Vec<usize>, Vec<usize>, Vec<rocarray::SliceItem>);

fn cut(seed: &mut Random, shape: &[usize]) -> Cut {
    let order = shuffled(seed, shape.len());
    let (mut whole, mut items) = (vec![0; shape.len()], Vec::new());
    for (&len, &axis) in shape.iter().zip(&order) {
        let (outer, [item]) = match seed.below(8) {
            0 => (2 * len, s![..;2]),
            1 => (len, s![..;-1]),
            2 | 3 => (len + 3, s![1..-2]),
            _ => (len, s![..]),
        };
        whole[axis] = outer;
        items.push(item);
    }
    (whole, order, items)
}

/// Multiplies random views with the first two cuts into a view with the third.
#[track_caller]
fn check_cuts<T: Sample>(seed: &mut Random, [a, b, c]: [Cut; 3], tolerance: f64) {
    let (left, right, mut whole) =
        (random::<T>(seed, &a.0), random::<T>(seed, &b.0), poisoned::<T>(&c.0));
    let left = left.permute(&a.1).unwrap().slice(&a.2).unwrap();
    let right = right.permute(&b.1).unwrap().slice(&b.2).unwrap();
    let mut out = whole.permute_mut(&c.1).unwrap().into_slice(&c.2).unwrap();
    matmul_into(&left, &right, &mut out).unwrap();
    let expected = Host::of(left).times(&Host::of(right));
    Host::of(out.view()).assert_near(&expected, tolerance);
    drop(out);
    let written = whole.to_vec().unwrap().into_iter().filter(|x| !x.exact().is_nan());
    assert_eq!(written.count(), expected.data.len(), "elements outside the view changed");
}

#[test]
fn any_strides_serve_as_operands_and_results() {
    let seed = &mut Random(4);
    for _ in 0..150 {
        let [count, m, n, k] = [3, 4, 4, 4].map(|bound| 1 + seed.below(bound));
        let [a_count, b_count] = [(); 2].map(|()| if seed.below(3) == 0 { 1 } else { count });
        let shapes = [[a_count, m, k], [b_count, k, n], [a_count.max(b_count), m, n]];
        let cuts = shapes.map(|shape| cut(seed, &shape));
        check_cuts::<f32>(seed, cuts, 0.0);
    }
}

#[test]
fn any_pattern_of_broadcast_axes_serves() {
    let seed = &mut Random(6);
    for case in 0..if rocarray_tests::on_emulator() { 24 } else { 200 } {
        // Many short axes take one launch of a kernel, and a few take calls in a loop.
        let (rank, most) = [(2, 5), (3, 5), (5, 2), (8, 1)][case % 4];
        let [m, n, k] = [3, 5, 3].map(|bound| 1 + seed.below(bound));
        let batch: Vec<_> = (0..rank).map(|_| (2 + seed.below(most), seed.below(3))).collect();
        let shape = |side: usize, matrix: [usize; 2]| -> Vec<_> {
            batch
                .iter()
                .map(|&(len, lacks)| if lacks == side { 1 } else { len })
                .chain(matrix)
                .collect()
        };
        let shapes = [shape(0, [m, k]), shape(1, [k, n]), shape(3, [m, n])];
        if case % 8 < 4 {
            check(random::<f32>(seed, &shapes[0]).view(), random(seed, &shapes[1]).view());
            continue;
        }
        // Only the last axes are cut, or the whole arrays would be huge.
        let cuts = shapes.map(|shape| {
            let (kept, rest) = shape.split_at(shape.len() - 4);
            let (whole, order, items) = cut(seed, rest);
            let order = (0..kept.len()).chain(order.iter().map(|axis| axis + kept.len()));
            let items = kept.iter().flat_map(|_| s![..]).chain(items);
            ([kept, &whole].concat(), Vec::from_iter(order), Vec::from_iter(items))
        });
        check_cuts::<f16>(seed, cuts, f16::EPSILON.into());
    }
}

#[test]
fn broadcast_operands_are_not_copied() {
    rocarray_tests::alone(|| {
        let pool = Device::current().unwrap().pool();
        // Repeating an operand would take 2 MiB or more.
        let shapes: [(&[usize], &[usize]); 5] = [
            (&[32, 1, 1, 512], &[32, 512, 1]),
            (&[6, 1, 6, 1, 1, 400], &[6, 1, 6, 400, 1]),
            (&[2, 64, 64], &[64, 1, 64, 1]),
            (&[32, 2, 2, 64], &[2, 64, 128]),
            (&[8, 2, 1, 300], &[2, 300, 128]),
        ];
        for (a, b) in shapes {
            let [a, b] = [a, b].map(|shape| RocArray::<f32>::ones(shape).unwrap());
            let c = a.matmul(&b).unwrap();
            assert!(
                c.to_vec().unwrap().iter().all(|&x| x == a.shape()[a.shape().len() - 1] as f32)
            );
            // BLAS borrows 1 MiB.
            assert!(pool.stats().peak < 3 << 19, "{:?}: {:?}", a.shape(), pool.stats());
        }

        // These views repeat a row, and a column.
        let (line, ones) =
            (RocArray::from(&Vec::from_iter((0..768).map(|i| i as f32))[..]), RocArray::ones(768));
        let (square, ones) = (line.broadcast([768, 768]).unwrap(), ones.unwrap());
        let sums = [767.0 * 384.0; 768];
        assert_eq!(square.matmul(&ones).unwrap().to_vec().unwrap(), sums);
        assert_eq!(ones.matmul(&square.t()).unwrap().to_vec().unwrap(), sums);
        let sparse = CsrMatrix::from_triplets([1, 768], [(0, 5, 1.0)]).unwrap();
        assert_eq!(sparse.matmul(&square).unwrap().to_vec().unwrap(), line.to_vec().unwrap());
        assert!(pool.stats().peak < 3 << 19, "{:?}", pool.stats());
    });
}

#[test]
fn halves_accumulate_in_single_precision() {
    // In `f16`, a running sum of ones stops at 2048.
    let ones = RocArray::from(vec![f16::ONE; 2 * 4096]).reshape([2, 4096]).unwrap();
    for product in [ones.matmul(&ones.t()), matmul_portable(&ones, &ones.t())] {
        assert_eq!(product.unwrap().to_vec().unwrap(), [f16::from_f32(4096.0); 4]);
    }
}

#[test]
fn transposed_views_are_not_copied() {
    rocarray_tests::alone(|| {
        // The matrices have 4 MiB, which is more than the result and any workspace.
        let a = RocArray::<C>::zeros([4, 256, 256]).unwrap();
        let x = RocArray::<C>::zeros([4, 256, 1]).unwrap();
        assert_eq!(a.permute([0, 2, 1]).unwrap().matmul(&x).unwrap().shape(), x.shape());
        let stats = a.device().pool().stats();
        assert!(stats.peak < 6 << 20, "{stats:?}");
    });
}

#[test]
fn products_follow_their_inputs_across_streams_and_threads() {
    let a = matrix(&[[1.0, 1.0], [0.0, 1.0]]);
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                let streams = [Stream::new().unwrap(), Stream::new().unwrap()];
                let step = |power: RocArray<f64>, turn: usize| {
                    streams[turn % 2].scope(|| power.matmul(&a)).unwrap()
                };
                assert_eq!((0..20).fold(a.clone(), step).to_vec().unwrap(), [1.0, 21.0, 0.0, 1.0]);
            });
        }
    });
}

#[test]
fn a_graph_can_hold_a_product() {
    let (mut a, mut out) = (matrix(&[[1.0, 2.0], [3.0, 4.0]]), poisoned::<f64>(&[2, 2]));
    let graph = Graph::capture(|| matmul_into(&a, &a, &mut out)).unwrap();
    a.set([0, 0], 0.0).unwrap();
    graph.launch().unwrap();
    assert_eq!(out.to_vec().unwrap(), [6.0, 8.0, 12.0, 22.0]);
}

#[test]
fn a_graph_gives_the_bits_of_eager_products_on_any_stream() {
    let seed = &mut Random(9);
    // Thirds round, so another order of summation would show.
    let thirds = |x: RocArray<f32>| x.to_vec().unwrap().iter().map(|x| x / 3.0).collect::<Vec<_>>();
    let mut a = RocArray::<f32>::zeros([20, 300]).unwrap();
    let b = random::<f32>(seed, &[300, 20]);
    let chain = |a: &RocArray<f32>| a.matmul(&b)?.matmul(a)?.matmul(&b);
    let mut out = None;
    let graph = Graph::capture(|| chain(&a).map(|result| out = Some(result))).unwrap();
    for stream in [Stream::new().unwrap(), Stream::new().unwrap()] {
        a.copy_from_slice(&thirds(random(seed, &[20, 300]))).unwrap();
        graph.launch_on(&stream).unwrap();
        assert_eq!(out.as_ref().unwrap().to_vec().unwrap(), chain(&a).unwrap().to_vec().unwrap());
    }
}

#[test]
fn the_products_of_a_graph_share_a_workspace() {
    rocarray_tests::alone(|| {
        let (a, mut out) = (RocArray::<f64>::ones([20, 20]).unwrap(), poisoned(&[20, 20]));
        let graph = Graph::capture(|| (0..10).try_for_each(|_| matmul_into(&a, &a, &mut out)));
        graph.unwrap().launch().unwrap();
        assert_eq!(out.to_vec().unwrap(), [20.0; 400]);
        let stats = a.device().pool().stats();
        assert!(stats.peak < 2 << 20, "{stats:?}");
    });
}

#[test]
fn an_error_about_a_launch_names_the_line_of_the_product() {
    let mut a = matrix(&[[1.0, 2.0], [3.0, 4.0]]);
    let line = line!() + 1;
    let error = Graph::capture(|| a.matmul(&a).map(|square| a = square)).err().unwrap();
    assert!(error.to_string().contains(&format!("{}:{line}:", file!())), "{error}");
}

#[test]
fn wrong_shapes_are_named() {
    let zeros = |shape: &[usize]| RocArray::<f32>::zeros(shape).unwrap();
    let refusal = |a, b| message(zeros(a).matmul(&zeros(b)));
    assert_eq!(
        refusal(&[2, 3], &[4, 5]),
        "cannot `matmul` shapes [2, 3] and [4, 5]: the inner lengths 3 and 4 differ"
    );
    assert_eq!(
        refusal(&[], &[4]),
        "cannot `matmul` shapes [] and [4]: each needs at least one axis"
    );
    assert!(refusal(&[2, 1, 1], &[3, 1, 1]).ends_with("their leading axes do not broadcast"));
    assert!(refusal(&[1 << 40, 0], &[0, 1 << 40]).contains("overflows"));
    assert_eq!(
        message(matmul_into(&zeros(&[2, 3]), &zeros(&[3]), &mut zeros(&[2, 1]))),
        "`matmul_into`: the product has shape [2] but `out` has [2, 1]"
    );
    let elsewhere = zeros(&[2]).to_device(&Device::cpu_wave64()).unwrap();
    assert!(matches!(zeros(&[2]).matmul(&elsewhere), Err(rocarray::Error::DeviceMismatch { .. })));
}

#[test]
fn large_products_agree_with_the_portable_kernels() {
    require!("hardware");
    let seed = &mut Random(5);
    let (a, b) = (random::<f32>(seed, &[1031, 1500]), random::<f32>(seed, &[777, 1500]));
    assert_eq!(
        a.matmul(&b.t()).unwrap().to_vec().unwrap(),
        matmul_portable(&a, &b.t()).unwrap().to_vec().unwrap()
    );
}
