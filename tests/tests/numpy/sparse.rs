//! `rocarray::sparse` against `scipy.sparse`.

use rocarray::linalg::{Field, Triangle};
use rocarray::sparse::CsrMatrix;

use crate::harness::*;

const HELPERS: &str = "
from scipy import sparse

def parts(a):
    a = sparse.csr_array(a).sorted_indices()
    return np.array(a.shape), a.indptr, a.indices, a.data

def ones(a):
    return sparse.csr_array((np.ones(a.nnz), a.indices, a.indptr), a.shape)
";

pub fn scipy() -> Option<Numpy> {
    Numpy::new().inspect(|np| np.run(HELPERS))
}

/// As `parts` in Python.
pub fn parts<T: Sample + Field>(a: &CsrMatrix<T>) -> impl Value {
    (a.shape(), a.offsets(), a.columns(), a.values())
}

/// The matrix of these triplets, which Python gets as `name`.
fn matrix<T: Sample + Field>(
    np: &Numpy,
    name: &str,
    shape: [usize; 2],
    triplets: Vec<(usize, usize, T)>,
) -> Result<CsrMatrix<T>> {
    let (i, j, v): (Vec<_>, Vec<_>, Vec<_>) = triplets.iter().copied().collect();
    bind!(np, i, j, v, shape);
    np.run(&format!("{name} = sparse.coo_array((v, (i.astype(int), j.astype(int))), tuple(shape.tolist())).tocsr()"));
    CsrMatrix::from_triplets(shape, triplets)
}

/// Small whole numbers at random positions, which repeat and cancel.
fn triplets<T: Sample>(
    inputs: &mut Inputs,
    [m, n]: [usize; 2],
    count: usize,
) -> Vec<(usize, usize, T)> {
    let values = inputs.whole::<T>(count).to_vec().unwrap();
    values.into_iter().map(|value| (inputs.0.below(m), inputs.0.below(n), value)).collect()
}

/// A square matrix whose diagonal outweighs the rest of its row. Its first row and column are full.
fn dominant<T: Sample + Field>(np: &Numpy, inputs: &mut Inputs, n: usize) -> Result<CsrMatrix<T>> {
    let mut entries = triplets(inputs, [n, n], 4 * n);
    let small = T::from_parts(1.0 / n as f64, 0.0);
    entries.extend(
        (0..n).flat_map(|i| [(i, i, T::from_parts(60.0, 9.0)), (0, i, small), (i, 0, small)]),
    );
    matrix(np, "a", [n, n], entries)
}

fn transposes_and_products<T: Sample + Field>() -> Result<()> {
    let (Some(np), mut inputs) = (scipy(), Inputs::new(1)) else { return Ok(()) };
    let cases = [
        [1, 1, 1, 1],
        [9, 4, 7, 6],
        [30, 70, 20, 400],
        [1, 90, 1, 70],
        [40, 40, 40, 2],
        [5, 3, 2, 0],
        [0, 3, 2, 0],
        [3, 0, 2, 0],
    ];
    for [m, k, n, count] in cases {
        let a = matrix::<T>(&np, "a", [m, k], triplets(&mut inputs, [m, k], count))?;
        let b = matrix::<T>(&np, "b", [k, n], triplets(&mut inputs, [k, n], count))?;
        np.equal(parts(&a), "parts(a)");
        np.equal(parts(&a.transpose()?), "parts(a.T)");
        np.equal(parts(&a.adjoint()?), "parts(a.conj().T)");
        np.equal(a.to_dense(), "a.toarray()");

        // SciPy drops the entries whose terms cancel.
        let product = a.matmul_sparse(&b)?;
        np.equal((product.offsets(), product.columns()), "parts(ones(a) @ ones(b))[1:3]");
        np.equal(product.to_dense(), "(a @ b).toarray()");
        let x = inputs.whole::<T>(n);
        bind!(np, x);
        np.equal(product.matmul(&x), "a @ (b @ x)");
        np.equal(a.matmul(&b.to_dense()?), "a @ b.toarray()");
    }
    Ok(())
}
for_types!(transposes_and_products: f32, f64, c32, c64);

fn solves<T: Sample + Field>() -> Result<()> {
    let (Some(np), mut inputs) = (scipy(), Inputs::new(2)) else { return Ok(()) };
    for n in [1, 7, 70] {
        let (a, b) = (dominant::<T>(&np, &mut inputs, n)?, inputs.ordinary::<T>(n));
        bind!(np, b);
        for (triangle, part) in [(Triangle::Lower, "tril"), (Triangle::Upper, "triu")] {
            np.set("lower", triangle == Triangle::Lower);
            np.run(&format!("t = sparse.{part}(a, format='csr').astype(wide(b).dtype)"));
            np.near(
                a.triangular(triangle)?.solve(&b),
                "sparse.linalg.spsolve_triangular(t, wide(b), lower)",
                16,
            );
            let code = "sparse.linalg.spsolve_triangular(t, wide(b), lower, unit_diagonal=True)";
            np.near(a.unit_triangular(triangle)?.solve(&b), code, 64);
        }

        // SciPy has no ILU(0). The factors are the only ones with this pattern and this product.
        let ilu = a.ilu0()?;
        np.exact((ilu.factors().offsets(), ilu.factors().columns()), "a.indptr, a.indices");
        np.set("f", ilu.factors().to_dense());
        np.run("lu = (np.tril(wide(f), -1) + np.eye(len(f))) @ np.triu(wide(f))");
        np.near(a.to_dense(), "lu * ones(a).toarray()", 8);
        np.near(ilu.solve(&b), "np.linalg.solve(lu, b)", 16);
    }
    Ok(())
}
for_types!(solves: f32, f64, c32, c64);

#[test]
fn right_sides_of_any_layout() -> Result<()> {
    let (Some(np), mut inputs) = (scipy(), Inputs::new(3)) else { return Ok(()) };
    let lower = dominant::<f32>(&np, &mut inputs, 9)?.triangular(Triangle::Lower)?;
    let (b, mut out) = (inputs.ordinary::<f32>([9, 3]), RocArray::<f32>::zeros([3, 9])?);
    bind!(np, b);
    np.run("x = scipy.linalg.solve_triangular(wide(a.toarray()), wide(b), lower=True)");
    np.near(lower.solve(&scattered(&b).view()), "x", 16);
    np.near(lower.solve(&b.slice(s![.., ..0])?), "x[:, :0]", 0);
    // The columns of both are contiguous, and not aligned.
    lower.solve_into(&b.t().to_owned()?.t(), &mut out.t_mut())?;
    np.near(&out, "x.T", 16);
    Ok(())
}

#[test]
fn extreme_values_move_unchanged() -> Result<()> {
    let (Some(np), mut inputs) = (scipy(), Inputs::new(4)) else { return Ok(()) };
    for shape in [[9, 14], [1, 1], [0, 3], [3, 0]] {
        let x = inputs.extreme::<f64>(shape);
        bind!(np, x);
        let a = CsrMatrix::from_dense(&x)?;
        np.exact(parts(&a), "parts(x)");
        np.exact(parts(&a.transpose()?), "parts(x.T)");
        np.equal(a.to_dense(), "x");
    }
    let z = inputs.whole::<c32>([12, 5]);
    bind!(np, z);
    np.exact(parts(&CsrMatrix::from_dense(&scattered(&z).view())?), "parts(z)");
    Ok(())
}

#[test]
fn a_product_keeps_infinities_to_their_entries_and_may_be_wide() -> Result<()> {
    let Some(np) = scipy() else { return Ok(()) };
    // The result has more than 2³¹ positions.
    let n = 50_000;
    let a = matrix(&np, "a", [n, 2], vec![(0, 0, f64::INFINITY), (7, 1, 1e-200), (n - 1, 1, 3.0)])?;
    let b = matrix(&np, "b", [2, n], vec![(0, 5, f64::NAN), (0, 6, -1.0), (1, n - 1, 1e200)])?;
    np.exact(parts(&a.matmul_sparse(&b)?), "parts(a @ b)");
    Ok(())
}
