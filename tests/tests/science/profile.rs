//! Each public function that does work is one call in the profile, at its caller's line.

use rocarray::linalg::{self, MatrixNorm, Triangle};
use rocarray::prelude::*;
use rocarray::random::Rng;
use rocarray::sparse::CsrMatrix;
use rocarray::{Result, f16, fft, fuse, nn};
use rocarray_tests::profile::Profile;
use rocarray_tests::{Child, on_emulator};

/// Enough for each call to take a time that shows in the table.
const LEN: usize = 1 << 14;
const SIDE: usize = 128;

fn arrays() -> Result<()> {
    let host = vec![1.0f32; LEN];
    let x = RocArray::from_slice(&host)?;
    let mut y = RocArray::<f32>::zeros(LEN)?;
    let mut m = RocArray::<f32>::eye(SIDE)?;
    RocArray::<f32>::from_bytes(&[0; 4 * LEN])?;
    RocArray::<f32>::ones(LEN)?;
    RocArray::zeros_like(&x)?;
    RocArray::arange(0, LEN, 1)?;
    RocArray::linspace(0.0, 1.0, LEN)?;
    RocArray::concatenate(0, &[&x, &y])?;
    RocArray::stack(0, &[&x, &y])?;
    y.assign_at(s![1..], x.at(s![..-1]))?;
    y.update_at(s![1..], |y| y.at(s![..-1]))?;
    m.t_mut().copy_from_slice(&host)?;
    m.t().copy_to_slice(&mut host.clone())?;
    m.t().to_vec()?;
    m.t().to_owned()?;
    m.t().to_device(&Device::cpu())?;
    (&x + &y).to_vec()?;
    x.sum()?;
    x.std()?;
    x.dot(&y)?;
    x.all_close(&y, 0.1, 0.1)?;
    x.reduce(0.0, roc_fn!(|a: f32, b: f32| a + b))?;
    let mut rng = Rng::new(1);
    rng.normal::<f32>(LEN)?;
    rng.integers(0..9u32, LEN)?;
    rng.fill_uniform(&mut m.t_mut())?;
    Ok(())
}

fn algorithms() -> Result<()> {
    let mut x = Rng::new(1).uniform::<f32>(LEN)?;
    let at = Rng::new(2).integers(0..SIDE as u32, LEN)?;
    let mut m = Rng::new(3).uniform::<f32>([SIDE, SIDE])?;
    x.cumsum(0)?;
    (&m * 2.0).cummax(0)?;
    x.accumulate(0, roc_fn!(|a: f32, b: f32| a + b))?;
    x.linear_recurrence(0, 0.5)?;
    let sorted = x.sorted()?;
    (&x * 2.0).argsort()?;
    x.sorted_by_key(&at)?;
    x.gather(&at)?;
    m.gather_axis(1, at.at(s![..9]))?;
    m.gather_nd([&at, &at])?;
    x.repeat_by(0, &at % 3)?;
    x.masked(x.gt(0.5))?;
    at.nonzero()?;
    m.nonzero_by_axis()?;
    at.unique()?;
    at.unique_counts()?;
    at.unique_inverse()?;
    at.unique_all()?;
    at.isin(&at / 2)?;
    sorted.searchsorted(&x)?;
    x.histogram(8, 0.0..=1.0)?;
    x.histogram_weighted(8, 0.0..=1.0, &x)?;
    m.sorted_descending(0)?;
    m.argsort_axis(1)?;
    m.top_k(1, 3)?;
    x.median()?;
    x.quantile(0.3)?;
    m.quantiles_axis(0, &[0.1, 0.9])?;
    x.scatter(&at, &sorted + 1.0)?;
    m.scatter_add_nd([&at, &at], 1.0)?;
    Ok(())
}

fn products() -> Result<()> {
    let a = RocArray::<f32>::eye(SIDE)?;
    let mut c = RocArray::<f32>::ones([SIDE, SIDE])?;
    let half = RocArray::<f16>::eye(SIDE)?;
    a.matmul(&(&a + 1.0))?;
    linalg::matmul_into(&a, &a, &mut c)?;
    linalg::matmul_portable(&a, &a)?;
    linalg::matmul_wide(&half, &half)?;
    linalg::gemm(2.0, &half, &half, 1.0, &mut c)?;
    linalg::einsum("ij,jk,kl->il", (&a, &a, &c))?;
    linalg::tensordot(&a, &c, [0], [1])?;
    linalg::cov(&c, 1)?;
    linalg::corrcoef(&a)?;
    linalg::matrix_power(&a, 5)?;
    nn::attention(&a, &a, &c).eval()?;
    nn::correlate(&a, &c.at(s![..3, ..3])).eval()?;
    nn::max_pool(&a, [2, 2]).eval()?;
    Ok(())
}

fn solvers() -> Result<()> {
    let a = RocArray::<f64>::eye(16)?;
    linalg::solve(&a, &a)?;
    linalg::inverse(&a)?;
    linalg::solve_triangular(&a, Triangle::Lower, &a)?;
    let lu = linalg::lu(&a)?;
    lu.l()?;
    lu.solve(&a)?;
    let cholesky = linalg::cholesky(&a)?;
    cholesky.u()?;
    cholesky.solve(&a)?;
    linalg::det(&a)?;
    linalg::slogdet(&a)?;
    linalg::qr(&a)?;
    linalg::svd(&a)?;
    linalg::eigh(&a)?;
    linalg::eig(&a)?;
    linalg::pinv(&a, None)?;
    linalg::lstsq(&a, &a, None)?;
    linalg::matrix_rank(&a, None)?;
    linalg::matrix_norm(&a, MatrixNorm::One)?;
    Ok(())
}

fn transforms() -> Result<()> {
    let x = RocArray::<f32>::eye(SIDE)?;
    let mut z = fft::rfft(&x, [0, 1])?;
    fft::irfft(&z, [0, 1], SIDE)?;
    fft::fft(&z, 0)?;
    fft::ifft_in_place(&mut z, [0, 1])?;
    fft::hfft(&z, 1, SIDE)?;
    fft::ihfft(&x, 0)?;
    Ok(())
}

fn sparse() -> Result<()> {
    let a = CsrMatrix::from_triplets([SIDE; 2], (0..SIDE).map(|i| (i, i, 2.0f64)))?;
    let x = RocArray::ones(SIDE)?;
    let dense = a.to_dense()?;
    CsrMatrix::from_dense(&dense)?;
    a.to_device(&Device::cpu())?;
    a.matmul(&x)?;
    a.transpose()?;
    a.matmul_sparse(&a)?;
    let lower = a.triangular(Triangle::Lower)?;
    lower.solve(&x)?;
    let ilu = a.ilu0()?;
    ilu.solve(&x)?;
    Ok(())
}

/// Calls that a block holds back. Each result is used, so that none of them is dropped.
fn held() -> Result<RocArray<f32>> {
    let a = RocArray::<f32>::zeros([SIDE, SIDE])?;
    let b = Rng::new(1).normal::<f32>([SIDE, SIDE])?;
    let mut c = a.matmul(&b)?;
    let sums = c.cumsum(1)?;
    linalg::gemm(2.0, &sums, &b, 1.0, &mut c)?;
    let both = RocArray::concatenate(0, &[&c, &b])?;
    let line = both.sum_axis(0).eval()?;
    let at = RocArray::arange(0, SIDE, 1)?;
    let picked = line.gather(&at)?;
    Ok(picked)
}

#[test]
fn each_function_is_one_call_at_its_callers_line() {
    let Some(mut child) = Child::of(|| {
        let all = [arrays, algorithms, products, solvers, transforms, sparse];
        all.iter().for_each(|calls| calls().unwrap());
        fuse(held).unwrap();
    }) else {
        return;
    };
    // Compiling and emulating so many kernels would take minutes.
    if on_emulator() {
        child = child.env("ROCARRAY_DEVICE", "cpu");
    }
    let all = ["arrays", "algorithms", "products", "solvers", "transforms", "sparse", "held"];
    Profile::of(child, 0).assert_one_call_for_each_line(&all);
}
