//! `numpy.linalg`'s solvers and factorisations, for single matrices and for stacks.
//!
//! Vectors are fixed only up to a phase, so Python checks them by their definitions. The tests in
//! `science` try the extremes of scale and condition.

use rocarray::linalg::{self, Field, MatrixNorm, Triangle};

use crate::harness::*;

const HELPERS: &str = r#"
la = np.linalg
def H(a): return a.conj().mT
def eye(a): return np.broadcast_to(np.eye(a.shape[-1]), a.shape[:-2] + (a.shape[-1],) * 2)
def is_small(error, scale=1.0, units=1):
    side, eps = max(error.shape[-2:] + (1,)), np.finfo(a.dtype).eps
    return np.abs(error) <= units * (8 + 2 * side) * eps * scale
def size(a): return np.abs(a).max((-2, -1), keepdims=True, initial=0)
def is_orthonormal(q): return is_small(H(wide(q)) @ q - np.eye(q.shape[-1]), units=1 + q.shape[-2] / 50)
"#;

/// Shapes of square matrices: alone, in stacks of every layout of work-items, and empty.
fn squares<T>() -> Vec<Vec<usize>> {
    let mut shapes =
        vec![vec![5, 5], vec![2, 3, 3, 3], vec![1, 64, 64], vec![0, 3, 3], vec![2, 0, 0]];
    if rocarray_tests::on_emulator() {
        // It is slow to compile kernels, so the narrowest and the widest type stand for all in stacks.
        shapes.retain(|shape| size_of::<T>() != 8 || shape.len() == 2);
    } else {
        shapes.extend([
            vec![3, 1, 1],
            vec![70, 2, 2],
            vec![9, 16, 16],
            vec![2, 35, 35],
            vec![2, 90, 90],
        ]);
    }
    if !rocarray_tests::on_emulator() && !Device::current().unwrap().is_cpu() {
        // Small teams, and workspaces that spill from shared memory.
        shapes.extend([vec![70_000, 3, 3], vec![8, 120, 120]]);
    }
    shapes
}

fn systems<T: Sample + Field<Real: Sample>>() -> Result<()> {
    let (mut inputs, np) = (Inputs::new(1), numpy!());
    np.run(HELPERS);
    for shape in squares::<T>() {
        let (rank, n) = (shape.len(), shape[shape.len() - 1]);
        let (noise, v) = (inputs.ordinary::<T>(&shape[..]), inputs.ordinary::<T>(n));
        let b = inputs.ordinary::<T>([&shape[..rank - 1], &[3]].concat());
        bind!(np, noise, b, v);
        // It is well conditioned, and needs pivoting.
        let a =
            np.array::<T>("a = np.roll(noise + 8 * len(v) * eye(noise), 1, -2).astype(v.dtype)\na");
        let strided = scattered(&a);
        np.near(linalg::solve(&strided.view(), &scattered(&b).view()), "la.solve(wide(a), b)", 20);
        np.near(linalg::solve(&a, &v), "la.solve(wide(a), v)", 20);
        np.near(linalg::inverse(&a), "la.inv(wide(a))", 20);

        let lu = linalg::lu(&a)?;
        let (l, u, rows) = (lu.l()?, lu.u()?, lu.rows());
        bind!(np, l, u, rows);
        np.near(lu.solve(&b), "la.solve(wide(a), b)", 20);
        np.holds("is_small(wide(l) @ u - np.take_along_axis(a, rows[..., None].astype(int), -2), size(a))");
        np.holds("(np.triu(l) == eye(l)) & (np.tril(u, -1) == 0) & (abs(l) < 1.5)");

        let [gram, lower] = np.arrays::<T, 2>(
            "g = wide(a) @ H(a)\ng = ((g + H(g)) / 2).astype(a.dtype)\ng, np.where(np.tri(len(v)), g, np.nan)",
        );
        let cholesky = linalg::cholesky(&lower)?;
        np.near(cholesky.l(), "la.cholesky(wide(g))", 20);
        np.near(cholesky.u(), "la.cholesky(wide(g), upper=True)", 20);
        np.near(cholesky.solve(&b), "la.solve(wide(g), b)", 40);
        np.near(
            linalg::solve_triangular(&lower, Triangle::Lower, &b),
            "la.solve(wide(np.tril(g)), b)",
            20,
        );
        np.near(
            linalg::solve_triangular(&gram, Triangle::Upper, &b),
            "la.solve(wide(np.triu(g)), b)",
            20,
        );

        let (parts, units) = (linalg::slogdet(&a)?, 8 + 4 * n as u32);
        np.near(parts.sign, "la.slogdet(wide(a)).sign", units);
        np.near(parts.log_abs, "la.slogdet(wide(a)).logabsdet", 20);
        let near_one = np.array::<T>("c = a / max(8 * len(v), 1)\nc");
        np.near(linalg::det(&near_one), "la.det(wide(c))", units);
    }
    Ok(())
}

#[test]
fn leading_axes_broadcast() -> Result<()> {
    let (mut inputs, np) = (Inputs::new(2), numpy!());
    let cases: [(&[usize], &[usize]); 6] = [
        (&[3, 3], &[2, 4, 3, 2]),
        (&[2, 1, 3, 3], &[4, 3, 5]),
        (&[1, 2, 3, 3], &[9, 1, 3, 2]),
        (&[3, 3, 3], &[3, 3]),
        (&[2, 3, 3], &[0, 1, 3, 1]),
        (&[2, 3, 3], &[3, 0]),
    ];
    for (a, b) in cases {
        let a = (inputs.ordinary::<f32>(a) + RocArray::eye(3)? * 20.0).eval()?;
        let b = inputs.ordinary::<f32>(b);
        bind!(np, a, b);
        np.near(linalg::solve(&a, &b), "np.linalg.solve(wide(a), b)", 20);
        np.near(linalg::lstsq(&a, &b, None)?.x, "np.linalg.solve(wide(a), b)", 40);
    }
    Ok(())
}

/// Kernels take the first three matrices, with refinement for one. The others are left to a library.
#[test]
fn awkward_matrices_share_a_stack() -> Result<()> {
    let np = numpy!();
    let [a, b] = np.arrays::<f32, 2>(
        "n, rng = 14, np.random.default_rng(3)
plain = rng.uniform(-1, 1, (n, n)) + 4 * np.eye(n)
rows = 2.0 ** rng.integers(-9, 9, (n, 1))
wilkinson = np.eye(n) - np.tri(n, k=-1)
wilkinson[:, -1] = 1
graded = np.triu(plain) * 2.0 ** (7 * np.arange(n))[::-1]
a = np.stack([plain, plain * 1e-30, plain * rows, wilkinson, graded]).astype('f')
x = rng.uniform(1, 2, (5, n, 1))
x[4, :, 0] /= 2.0 ** (7 * np.arange(n))[::-1]
a, (a @ x).astype('f')",
    );
    np.within(linalg::solve(&a, &b), "x", "100 * eps * abs(want)");
    let lu = linalg::lu(&a)?;
    np.within(lu.solve(&b), "x", "100 * eps * abs(want)");
    np.run("p, l, u = scipy.linalg.lu(wide(a), p_indices=True)");
    np.exact(lu.rows(), "np.argsort(p)");
    np.near(lu.l(), "l", 20);
    np.within(lu.u(), "u", "20 * eps * abs(u).max(-1, keepdims=True)");
    Ok(())
}

#[test]
fn determinants_neither_fail_nor_overflow_on_the_way() -> Result<()> {
    let np = numpy!();
    // A library takes the larger size.
    for side in [4, 170] {
        np.set("n", side);
        let mut a = np.array::<f32>(
            "def among_ones(block): return scipy.linalg.block_diag(block, np.eye(n - len(block)))
a = np.stack([among_ones(block) for block in [
    np.zeros((2, 2)), [[1, 2, 3], [4, 5, 7], [1, 2, 3]], [[0, 1], [1, 0]],
    np.diag([1e30, -1e30, 1e-30, 1e-25]), np.diag([1e30, -1e30]), np.diag([1e-30, 1e-30]),
    [[1e30, 1e-30], [1e20, -1e-30]], [[1e-42, 0], [0, 1e38]],
]]).astype('f')
a",
        );
        np.within(linalg::det(&a), "np.linalg.det(wide(a))", "8 * eps * abs(want)");
        let parts = linalg::slogdet(&a)?;
        np.equal(parts.sign, "np.linalg.slogdet(wide(a)).sign");
        np.within(
            parts.log_abs,
            "np.linalg.slogdet(wide(a)).logabsdet",
            "8 * eps * (1 + abs(want))",
        );
        a.set([2, 0, 1], f32::NAN)?;
        np.exact(linalg::det(&a.slice(s![2])?), "np.nan");
    }
    Ok(())
}

fn orthogonal_factors<T: Sample + Field<Real: Sample>>() -> Result<()> {
    let (mut inputs, np) = (Inputs::new(4), numpy!());
    np.run(HELPERS);
    let mut shapes = squares::<T>();
    shapes.retain(|shape| !rocarray_tests::on_emulator() || shape[1] < 30);
    shapes.extend([vec![6, 3], vec![2, 37, 4], vec![3, 2, 5], vec![2, 3, 0], vec![0, 2]]);
    for shape in shapes {
        let a = inputs.ordinary::<T>(&shape[..]);
        let strided = scattered(&a);
        bind!(np, a);
        for (qr, mode) in
            [(linalg::qr(&strided.view())?, "reduced"), (linalg::qr_complete(&a)?, "complete")]
        {
            let (q, r) = (qr.q, qr.r);
            bind!(np, q, r, mode);
            np.holds("[q.shape, r.shape] == [x.shape for x in la.qr(a, mode)]");
            np.holds("is_small(wide(q) @ r - a, size(a), 2)");
            np.holds("is_orthonormal(q).all() and (np.tril(r, -1) == 0).all()");
        }
        for (svd, full) in [(linalg::svd(&strided.view())?, false), (linalg::svd_full(&a)?, true)] {
            let (u, s, vh) = (svd.u, svd.s, svd.vh);
            bind!(np, u, s, vh, full);
            np.holds("[u.shape, s.shape, vh.shape] == [x.shape for x in la.svd(a, bool(full))]");
            np.run("k = s.shape[-1]");
            np.holds(
                "is_small(wide(u[..., :k]) * s[..., None, :] @ vh[..., :k, :] - a, size(a), 4)",
            );
            np.holds("is_orthonormal(u).all() and is_orthonormal(H(vh)).all()");
        }
        let units = 20 + shape[shape.len() - 1] as u32;
        np.near(linalg::singular_values(&a), "la.svdvals(wide(a))", units);
        if shape[shape.len() - 2] == shape[shape.len() - 1] {
            let linalg::Eigh { values, vectors, .. } = linalg::eigh(&strided.view())?;
            bind!(np, values, vectors);
            np.near(&values, "la.eigvalsh(wide(a))", units);
            np.near(linalg::eigvalsh(&a), "la.eigvalsh(wide(a))", units);
            np.run("h = np.tril(a, -1) + H(np.tril(a, -1)) + eye(a) * a.real");
            np.holds("is_small(h @ vectors - vectors * values[..., None, :], size(a), 4)");
            np.holds("is_orthonormal(vectors)");
        }
    }
    Ok(())
}

fn least_squares<T: Sample + Field<Real: Sample>>() -> Result<()> {
    let (mut inputs, np) = (Inputs::new(5), numpy!());
    np.run(HELPERS);
    for [m, n] in [[9, 4], [4, 9]] {
        let (noise, b) = (inputs.whole::<T>([4, m, n]), inputs.ordinary::<T>([m, 2]));
        bind!(np, noise, b);
        // Of full rank, of rank 2 and 1, and zeros.
        let a = np.array::<T>(
            "a = np.stack([noise[0], noise[1, :, :2] @ noise[2, :2], 0 * noise[0] + 1, 0 * noise[0]])
cutoff = 9 * np.finfo(a.dtype).eps
fits = [la.lstsq(wide(one), b, cutoff) for one in a]
x, rank, s = (np.stack([fit[part] for fit in fits]) for part in (0, 2, 3))
a",
        );
        let fit = linalg::lstsq(&a, &b, None)?;
        np.near((fit.x, fit.s), "x, s", 100);
        np.near(fit.residuals, "(abs(b - a @ x) ** 2).sum(-2)", 100);
        np.exact((fit.rank, linalg::matrix_rank(&a, None)), "rank, rank");
        np.near(linalg::pinv(&a, None), "la.pinv(wide(a), rtol=cutoff)", 100);
        np.near(linalg::pinv(&a, Some(0.6)), "la.pinv(wide(a), rtol=0.6)", 200);
        np.exact(linalg::matrix_rank(&a, Some(0.6)), "la.matrix_rank(wide(a), rtol=0.6)");

        let fit = linalg::lstsq(&a.slice(s![1])?, &b.slice(s![.., 0])?, None)?;
        np.near(fit.x, "x[1, :, 0]", 100);
        np.near(fit.residuals, "(abs(b - a[1] @ x[1])[:, 0] ** 2).sum()", 100);
        np.exact(fit.rank, "rank[1]");
    }
    for shape in [[0, 3], [3, 0]] {
        let (a, b) = (inputs.ordinary::<T>(shape), inputs.ordinary::<T>(shape[0]));
        bind!(np, a, b);
        let fit = linalg::lstsq(&a, &b, None)?;
        np.equal((fit.x, fit.rank), "la.lstsq(a, b)[::2]");
        np.equal(linalg::pinv(&a, None), "la.pinv(a)");
    }
    Ok(())
}

fn norms_and_powers<T: Sample + Field<Real: Sample>>() -> Result<()> {
    use MatrixNorm::*;
    let (mut inputs, np) = (Inputs::new(6), numpy!());
    np.run(HELPERS);
    let orders = [Frobenius, Nuclear, One, MinusOne, Two, MinusTwo, Infinity, MinusInfinity];
    let spellings = ["'fro'", "'nuc'", "1", "-1", "2", "-2", "np.inf", "-np.inf"];
    let noise = inputs.ordinary::<T>([2, 3, 5]);
    bind!(np, noise);
    // The squares of the second matrix overflow in single precision.
    let a = np.array::<T>("a = (noise * [[[1]], [[1e30]]]).astype(noise.dtype)\na");
    for (order, spelling) in orders.into_iter().zip(spellings) {
        let norms = linalg::matrix_norm(&scattered(&a).view(), order);
        np.within(norms, &format!("la.matrix_norm(wide(a), ord={spelling})"), "30 * eps * want");
    }
    let a = np.array::<T>("a = (noise[..., :3] / 12 + np.eye(3)).astype(noise.dtype)\na");
    for power in [0, 1, 2, 11, -1, -6] {
        np.near(linalg::matrix_power(&a, power), &format!("la.matrix_power(wide(a), {power})"), 60);
    }
    Ok(())
}

#[test]
fn powers_of_integers_wrap() {
    let a = Inputs::new(7).whole::<i32>([2, 3, 3]);
    let np = numpy!(a);
    np.exact(linalg::matrix_power(&a, 45), "np.linalg.matrix_power(a, 45)");
    np.exact(linalg::matrix_power(&a, 0), "np.linalg.matrix_power(a, 0)");
}

fn eigenvalues<T: Sample + Field>() -> Result<()>
where
    Complex<T::Real>: Sample + Field,
{
    let (mut inputs, np) = (Inputs::new(8), numpy!());
    np.run(HELPERS);
    np.run(
        "def distances(ours, theirs):
    apart = abs(ours[..., None] - theirs[..., None, :])
    return np.maximum(apart.min(-1, initial=np.inf), apart.min(-2, initial=np.inf))[..., None]",
    );
    for side in [0, 1, 2, 6, 40] {
        let noise = inputs.ordinary::<T>([side, side]);
        bind!(np, noise);
        // Dense, tiny, badly balanced, defective, with repeated values, and a permutation.
        let a = np.array::<T>(
            "n = len(noise)
d, i = 2.0 ** np.linspace(-40, 40, n).round(), np.eye(n)
turns = np.kron(i, [[0, -1], [1, 0]])[:n, :n]
a = np.stack([noise, noise * 1e-30, noise * d / d[:, None], i + np.eye(n, k=-1), i, 0 * i, 0 * i + 1, np.roll(i, 1, 0), turns])
a = a.astype(noise.dtype)
scale = size(a[[0, 1, 0, 3, 4, 5, 6, 7, 8]])
a",
        );
        let (linalg::Eig { values, vectors, .. }, alone) = (linalg::eig(&a)?, linalg::eigvals(&a)?);
        bind!(np, values, vectors, alone);
        np.holds("is_small(distances(values, la.eigvals(wide(a))), scale, 20)");
        np.holds("is_small(distances(alone, la.eigvals(wide(a))), scale, 20)");
        np.holds("is_small(wide(a) @ vectors - vectors * values[:, None], size(a), 4)");
        np.holds("is_small(la.norm(wide(vectors), axis=-2, keepdims=True) - 1)");
    }
    Ok(())
}

#[test]
fn small_integer_matrices_have_eigenvectors_even_if_defective() -> Result<()> {
    let np = numpy!();
    np.run(HELPERS);
    let every_pair = "np.indices((7,) * 4).reshape(4, -1).T.reshape(-1, 2, 2) - 3.0";
    let critically_damped = "np.array([[[0, 1], [-w * w, -2 * w]] for w in range(-20, 21)], float)";
    let triples = "np.random.default_rng(1).integers(-2, 3, (5000, 3, 3)) * 1.0";
    for stack in [every_pair, critically_damped, triples] {
        let linalg::Eig { values, vectors, .. } =
            linalg::eig(&np.array::<f64>(&format!("a = {stack}; a")))?;
        bind!(np, values, vectors);
        np.holds("is_small(a @ vectors - vectors * values[:, None], size(a), 16)");
        np.holds("is_small(la.norm(vectors, axis=-2, keepdims=True) - 1)");
    }
    Ok(())
}

#[test]
fn singular_values_may_overflow_on_the_way_to_a_fit() -> Result<()> {
    let np = numpy!();
    let [a, b] = np.arrays::<f32, 2>(
        "la, a = np.linalg, np.random.default_rng(1).uniform(1, 3, (2, 100, 2)).astype('f4')
a[0] *= 1e38
b = a[..., :1] / 2
a, b",
    );
    let fit = linalg::lstsq(&a, &b, None)?;
    np.near(fit.x, "la.pinv(wide(a)) @ b", 100);
    np.exact((fit.rank, linalg::matrix_rank(&a, None)), "[2, 2], [2, 2]");
    np.near(fit.s.at(s![1]), "la.svdvals(wide(a[1]))", 100);
    np.within(
        linalg::pinv(&a.slice(s![0])?, None),
        "la.pinv(wide(a[0]))",
        "1e-4 * abs(want).max()",
    );
    Ok(())
}

fn one_bound_serves_the_solvers<T: Sample + rocarray::DeviceFloat>() -> Result<()>
where
    Complex<T>: Sample,
{
    let a = RocArray::from([2.0, 0.0, 1.0, 2.0].map(T::of)).reshape([2, 2])?;
    let np = numpy!(a);
    np.near(linalg::solve(&a, &a.t()), "np.linalg.solve(a, a.T)", 4);
    np.near(linalg::eigvals(&a), "np.linalg.eigvals(a) + 0j", 4);
    Ok(())
}

for_types!(one_bound_serves_the_solvers: f32, f64);
for_types!(systems: f32, f64, c32, c64);
for_types!(orthogonal_factors: f32, f64, c32, c64);
for_types!(least_squares: f32, f64, c32, c64);
for_types!(norms_and_powers: f32, f64, c32, c64);
for_types!(eigenvalues: f32, f64, c32, c64);
