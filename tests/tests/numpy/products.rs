//! Matrix products, `einsum` and its kin, norms of vectors, and covariances.

use crate::harness::*;
use rocarray::linalg::{self, Field, MatmulElement, einsum, tensordot};
use rocarray::{Floating, Measurable, Number};

/// Whole numbers make every sum exact, in whatever order it is taken.
fn matmul<T: Sample + MatmulElement>() {
    let (np, mut inputs) = (numpy!(), Inputs::new(1));
    let shapes: [[&[usize]; 2]; 7] = [
        [&[19, 21], &[21, 18]],
        [&[5], &[5]],
        [&[2, 1, 3, 4], &[5, 4, 1]],
        [&[4], &[2, 4, 3]],
        [&[3, 4], &[4]],
        [&[3, 0], &[0, 2]],
        [&[0, 3], &[3, 2]],
    ];
    for [left, right] in shapes {
        let (a, b) = (inputs.whole::<T>(left), inputs.whole::<T>(right));
        bind!(np, a, b);
        np.equal(a.matmul(&b), "np.matmul(a, b)");
    }
    let (a, b) = (inputs.ordinary::<T>([19, 21]), inputs.ordinary::<T>([21, 18]));
    bind!(np, a, b);
    np.near(scattered(&a).view().matmul(&b), "wide(a) @ wide(b)", 8);
    np.fails(a.matmul(&a), "a @ a");
}
for_types!(matmul: f16, f32, c64);

#[test]
fn products_spread_nan_and_infinity() {
    let np = numpy!();
    np.run("a = np.ones((20, 20)); a[1, 2], a[3, 4], a[5, :2] = np.nan, np.inf, (np.inf, -np.inf)");
    let [a, b] = np.arrays::<f32, 2>("b = np.triu(np.ones((20, 20))); a, b");
    np.equal(a.matmul(&b), "(a[:, :, None] * b).sum(1)");
    np.equal(einsum("ij,jk", (&a, &b)), "np.einsum('ij,jk', a, b)");
    np.equal(einsum("ij,k->i", (&a, b.at(s![0, ..0]))), "(a[..., None] * b[0, :0]).sum((1, 2))");
}

#[track_caller]
fn check_einsum<T: Sample + Number>(np: &Numpy, notation: &str, operands: Vec<RocArray<T>>) {
    bind!(np, operands);
    let code = format!("np.einsum({notation:?}, *operands)");
    np.equal(einsum(notation, Vec::from_iter(&operands)), &code);
}

#[test]
fn einsum_notation() {
    let (np, mut inputs) = (numpy!(), Inputs::new(2));
    let cases: &[(&str, &[&[usize]])] = &[
        ("", &[&[]]),
        ("ba", &[&[2, 3]]),
        ("aB", &[&[2, 3]]),
        ("ii", &[&[3, 3]]),
        ("iji->ji", &[&[3, 2, 3]]),
        ("i...i", &[&[3, 2, 3]]),
        ("i,j", &[&[2], &[3]]),
        (",ij->...ji", &[&[], &[2, 3]]),
        (" i j , j k -> k i ", &[&[2, 3], &[3, 4]]),
        ("...ij,...jk", &[&[2, 1, 2, 3], &[3, 3, 4]]),
        ("ij,jk", &[&[2, 1], &[3, 4]]),
        ("ij,jk", &[&[2, 0], &[0, 4]]),
        ("ij,jk", &[&[0, 3], &[3, 4]]),
        ("bqhd,bkhd->bhqk", &[&[2, 3, 2, 4], &[2, 5, 2, 4]]),
        ("bhqk,bkhd->bqhd", &[&[2, 2, 3, 5], &[2, 5, 2, 4]]),
        ("abk,kcd->acbd", &[&[2, 3, 4], &[4, 2, 3]]),
        ("i,ij,j", &[&[2], &[2, 3], &[3]]),
    ];
    for (notation, shapes) in cases {
        check_einsum(
            &np,
            notation,
            shapes.iter().map(|&shape| inputs.whole::<f32>(shape)).collect(),
        );
    }
}

fn einsum_of_each_type<T: Sample + Number>() {
    let mut inputs = Inputs::new(3);
    let (a, b) = (inputs.extreme::<T>([3, 20]), inputs.extreme::<T>([20, 4]));
    let np = numpy!(a, b);
    if T::DTYPE.contains("int") {
        np.exact(einsum("ij,jk->ki", (&a, &b)), "np.einsum('ij,jk->ki', a, b)");
        np.exact(einsum("ij,ij->i", (&a, &a)), "np.einsum('ij,ij->i', a, a)");
        return;
    }
    let (a, b) = (inputs.ordinary::<T>([3, 20]), inputs.ordinary::<T>([20, 4]));
    bind!(np, a, b);
    np.near(einsum("ij,jk->ki", (&a, &b)), "(wide(a) @ wide(b)).T", 4);
    np.near(einsum("ij,ij->i", (&a, &a)), "(wide(a) ** 2).sum(1)", 4);
}
for_types!(einsum_of_each_type: u8, i64, bf16, c32);

/// Seeded notations with diagonals, broadcasts and views, and with more operands than are searched.
#[test]
fn einsum_at_random() {
    let (np, mut inputs) = (numpy!(), Inputs::new(4));
    // Nearly every case needs new kernels.
    let cases = if Device::current().unwrap().is_cpu() { 600 } else { 3 };
    for case in 0..cases {
        let (letters, random) = (['a', 'b', 'c', 'D', 'e', 'f'], &mut inputs.0);
        let lens = letters.map(|_| [2, 3, 4, 2, 3, 4, 1, (case % 20).min(2)][random.below(8)]);
        let count = if case % 10 == 9 { 12 } else { 1 + random.below(4) };
        let terms: Vec<Vec<usize>> =
            (0..count).map(|_| (0..random.below(5)).map(|_| random.below(6)).collect()).collect();
        let spelled = |indices: &Vec<usize>| String::from_iter(indices.iter().map(|&i| letters[i]));
        let mut output = Vec::new();
        for index in (0..6).filter(|index| terms.concat().contains(index)) {
            if random.below(3) > 0 {
                output.insert(random.below(output.len() + 1), index);
            }
        }
        let notation =
            Vec::from_iter(terms.iter().map(spelled)).join(",") + "->" + &spelled(&output);
        let operands = Vec::from_iter(terms.iter().map(|indices| {
            let broadcast = inputs.0.below(20);
            let lens =
                indices.iter().map(|&index| if index == broadcast { 1 } else { lens[index] });
            inputs.whole::<f64>(Vec::from_iter(lens))
        }));
        let memory = Vec::from_iter(operands.iter().map(scattered));
        let views = Vec::from_iter(memory.iter().map(Scattered::view));
        check_einsum(&np, &notation, operands);
        let code = format!("np.einsum({notation:?}, *operands)");
        np.equal(rocarray::fuse(|| einsum(&notation, views)), &code);
    }
}

/// The products are too large to become statements, and the second writes through a permuted view.
#[test]
fn einsum_in_blocks_and_graphs() -> Result<()> {
    let x = Inputs::new(11).whole::<f32>([2, 24, 2, 24]);
    let np = numpy!(x);
    let block = || {
        let scores = einsum("bqhd,bkhd->bhqk", (&x, &x))?.maximum(0.0).eval()?;
        (einsum("bhqk,bkhd->bqhd", (&scores, &x))? + 1.0).eval()
    };
    np.run("scores = np.maximum(np.einsum('bqhd,bkhd->bhqk', x, x), 0)");
    np.run("mixed = np.einsum('bhqk,bkhd->bqhd', scores, x) + 1");
    np.equal(rocarray::fuse(block), "mixed");
    let mut replayed = RocArray::zeros_like(&x)?;
    Graph::capture(|| replayed.assign(&block()?))?.launch()?;
    np.equal(&replayed, "mixed");
    Ok(())
}

#[test]
fn einsum_passes_a_fault_on() -> Result<()> {
    let spoilt = RocArray::<f32>::ones([2, 3])?.gather(&RocArray::from(&[0, 2]))?;
    let product = einsum("ij,kj->ki", (&spoilt, &spoilt))?;
    let read = std::thread::spawn(move || product.to_vec()).join().unwrap();
    assert!(read.unwrap_err().to_string().contains("out of bounds") && synchronize().is_err());
    Ok(())
}

#[test]
fn einsum_of_hundreds_of_operands() {
    let x = [1i64, -1, 3];
    let np = numpy!(x);
    np.exact(einsum(&(["i"; 600].join(",") + "->i"), [&RocArray::from(x); 600]), "x ** 600");
}

#[test]
fn einsum_names_each_mistake() {
    let (a, b) = (RocArray::<f32>::ones([2, 3]).unwrap(), RocArray::<f32>::ones([3, 4]).unwrap());
    let np = numpy!(a, b);
    for (notation, cause) in [
        ("ij", "the number of operands is 2, but the notation has 1"),
        ("ijk,kl", "`ijk` does not have one index for each axis of shape [2, 3]"),
        ("i,kl", "`i` does not have one index"),
        ("ij,ik", "`i` has the lengths 2 and 3"),
        ("ii,jk", "`ii` takes a diagonal of unequal axes"),
        ("...i,...j", "the lengths 2 and 3 under `...` do not broadcast"),
        ("...j,jk->k", "the result lacks the operands' `...`"),
        ("ij,jk->iz", "the result has `z`, which no operand has"),
        ("ij,jk->ii", "the result has `i` more than once"),
        ("ij,jk→ik", "'→' is not an index"),
        ("ij,jk->i->k", "'-' is not an index"),
        ("i1,1k", "'1' is not an index"),
        ("..j,jk", "`..j` has a `.` that is not part of its only `...`"),
    ] {
        let result = einsum(notation, (&a, &b));
        np.fails(&result, &format!("np.einsum({notation:?}, a, b)"));
        let message = result.unwrap_err().to_string();
        assert!(message.contains(cause) && message.contains(file!()), "{message}");
    }
}

#[test]
fn tensordot_pairs_axes() {
    let mut inputs = Inputs::new(5);
    let (a, b) = (inputs.whole::<i32>([3, 4, 5]), inputs.whole::<i32>([4, 5, 3]));
    let np = numpy!(a, b);
    np.exact(tensordot(&a, &b, [LAST - 1, LAST], [0, 1]), "np.tensordot(a, b)");
    np.exact(tensordot(scattered(&a).view(), &b * 2, 0, LAST), "np.tensordot(a, b * 2, (0, -1))");
    np.exact(tensordot(&a, &b, [], []), "np.tensordot(a, b, 0)");
    np.exact(tensordot(&a, &b, [2, 0, 1], [1, 2, 0]), "np.tensordot(a, b, ([2, 0, 1], [1, 2, 0]))");
    np.fails(tensordot(a.at(s![..1]), &b, 0, 0), "np.tensordot(a[:1], b, (0, 0))");
    np.fails(tensordot(&a, &b, [1, 2], 0), "np.tensordot(a, b, ([1, 2], [0]))");
    np.fails(tensordot(&a, &b, 3, 0), "np.tensordot(a, b, (3, 0))");
}

fn products_of_vectors<T: Sample + Number<Sum: Sample> + Measurable>() {
    let mut inputs = Inputs::new(6);
    let (a, b) = (inputs.whole::<T>([3, 5, 3]), inputs.whole::<T>([3, 1]));
    let np = numpy!(a, b);
    np.equal(linalg::vecdot(&a, b.t(), LAST), "np.vecdot(a, b.T)");
    np.equal(linalg::cross(&a, &b, 0), "np.linalg.cross(a, b, axis=0)");
    np.equal(linalg::outer(a.t(), &b), "np.outer(a.T, b)");
    np.equal(linalg::trace(&a, -1), "np.linalg.trace(a, offset=-1)");
}
for_types!(products_of_vectors: i16, c32);

#[test]
fn products_of_vectors_at_the_edges() {
    let mut inputs = Inputs::new(7);
    let (a, b) = (inputs.extreme::<f64>([40, 3]), inputs.whole::<f64>(3));
    let np = numpy!(a, b);
    np.exact(linalg::outer(&a, &b), "np.outer(a, b)");
    np.exact(linalg::matrix_transpose(a.insert_axis(0).unwrap()), "np.matrix_transpose(a[None])");
    np.equal(linalg::vecdot(a.at(s![..0]), b.at(s![..0]), 0), "np.vecdot(a[:0], b[:0], axis=0)");
    np.equal(linalg::trace(&a, 3), "np.linalg.trace(a, offset=3)");
    np.fails(linalg::vecdot(&a, b.at(s![..1]), LAST), "np.vecdot(a, b[:1])");
    np.fails(linalg::vecdot(&a, &b, 1), "np.vecdot(a, b, axis=1)");
    np.fails(linalg::cross(&a, &a, 0), "np.linalg.cross(a, a, axis=0)");
    np.fails(linalg::trace(&b, 0), "np.linalg.trace(b)");
    np.fails(linalg::matrix_transpose(&b), "np.matrix_transpose(b)");
}

const ORDERS: [f64; 10] =
    [0.0, 1.0, 2.0, 2.5, 6.0, 0.5, -1.0, -0.25, f64::INFINITY, f64::NEG_INFINITY];

/// NumPy's powers overflow where ours must not, so it computes in `float64`.
fn vector_norms<T: Sample + Floating<Part: Sample>>() {
    let x = Inputs::new(8).extreme::<T>([200, 2]);
    let np = numpy!(x);
    for order in ORDERS {
        bind!(np, order);
        let ours = linalg::vector_norm_axis(&x, order, LAST);
        np.within(
            ours,
            "np.linalg.vector_norm(wide(x), axis=-1, ord=order)",
            "24 * (eps * want + tiny)",
        );
    }
}
for_types!(vector_norms: f32);

#[test]
fn vector_norms_along_any_axes() {
    let mut inputs = Inputs::new(9);
    let (z, x) = (inputs.ordinary::<c64>([3, 4, 50]), inputs.ordinary::<f64>(9));
    let (h, none) = (inputs.between::<f16>(900, 100.0..900.0), inputs.ordinary::<f32>([2, 0]));
    let np = numpy!(z, x, h, none);
    let ours = linalg::vector_norm_axis(&z, 2.5, keepdims([0, LAST]));
    np.ulps(ours, "np.linalg.vector_norm(z, axis=(0, 2), keepdims=True, ord=2.5)", 8);
    np.ulps(linalg::vector_norm(&x * 1e300, 7), "np.linalg.vector_norm(x, ord=7) * 1e300", 8);
    np.ulps(linalg::vector_norm(&h, 3), "np.linalg.vector_norm(wide(h), ord=3)", 1);
    for order in &ORDERS[..9] {
        bind!(np, order);
        let ours = linalg::vector_norm_axis(&none, *order, 1);
        np.exact(ours, "np.linalg.vector_norm(none, axis=1, ord=order)");
    }
    np.fails(linalg::vector_norm(&none, ORDERS[9]), "np.linalg.vector_norm(none, ord=-np.inf)");
    np.fails(linalg::vector_norm_axis(&x, 3, 1), "np.linalg.vector_norm(x, axis=1, ord=3)");
    assert!(linalg::vector_norm(&x, f64::NAN).eval().is_err());
}

fn covariances<T: Sample + Field>() {
    let x = Inputs::new(10).between::<T>([2, 4, 30], 100.0..110.0);
    let np = numpy!(x);
    np.near(linalg::cov(&x, 1), "[np.cov(matrix) for matrix in x]", 16);
    np.near(linalg::corrcoef(&x), "[np.corrcoef(matrix) for matrix in x]", 16);
    assert!(linalg::cov(&x, 30).unwrap_err().to_string().contains("more than 30 observations"));
}
for_types!(covariances: f32, c64);

#[test]
fn covariances_at_the_edges() {
    let np = numpy!();
    let x =
        np.array::<f32>("x = np.array([[1, 2, 4], [5, 5, 5], [3, np.nan, 1], [-3, -6, -12]]); x");
    np.near(linalg::cov(x.at(s![0]), 0), "np.cov(x[0], ddof=0)", 4);
    np.near(linalg::cov(x.t(), 1), "np.cov(x, rowvar=False)", 4);
    for scale in [1.0, 2f32.powi(100), 2f32.powi(-100)] {
        let ours = linalg::corrcoef(&x * scale);
        np.near(&ours, "np.corrcoef(x)", 4);
        bind!(np, ours);
        np.holds("np.nanmax(abs(ours)) <= 1");
    }
}
