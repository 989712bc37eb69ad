//! Work that takes each of the ways in which the CPU back end uses several threads.

use rocarray::Result;
use rocarray::prelude::*;

const LEN: usize = 1 << 17;

#[roc_kernel]
pub fn bump(y: &mut [u32]) {
    y[global_id().x] += 1;
}

#[roc_kernel]
pub fn bump_in_step(y: &mut [u32]) {
    barrier();
    y[global_id().x] += 1;
}

/// Runs that work on the CPU, and checks its results.
pub fn run() -> Result<()> {
    Device::cpu().scope(|| {
        let mut y = RocArray::<u32>::zeros(LEN)?;
        bump(&mut y).launch(LEN / 8)?;
        bump_in_step(&mut y).launch(Grid::groups(16).of(8))?;
        assert_eq!((&y + 1).sum()?, (LEN + LEN / 8 + 128) as u64);
        assert_eq!(y.cumsum(0)?.get(LEN - 1)?, (LEN / 8 + 128) as u64);

        let large = vec![7u8; 3 << 20];
        assert!(RocArray::from_slice(&large)?.to_vec()? == large);
        assert!(RocArray::<u8>::zeros(large.len())?.to_vec()? == vec![0; large.len()]);
        #[cfg(feature = "science")]
        science()?;
        synchronize()
    })
}

#[cfg(feature = "science")]
fn science() -> Result<()> {
    use rocarray::{fft, linalg};
    let close = |found: f64, expected: f64| assert!((found - expected).abs() < 1e-6, "{found}");
    for side in [3, 72] {
        // The identity plus ones has the eigenvalues 1 and, once, `side + 1`.
        let values: Vec<f64> =
            (0..side * side).map(|i| 1.0 + f64::from(i % (side + 1) == 0)).collect();
        let (a, top) = (RocArray::from_slice(&values)?.reshape([side, side])?, side as f64 + 1.0);
        close(a.matmul(&a)?.sum()?, side as f64 * top * top);
        close(linalg::solve(&a, &a)?.sum()?, side as f64);
        close(linalg::cholesky(&a)?.l()?.get([0, 0])?, 2f64.sqrt());
        close(linalg::singular_values(&a)?.get(0)?, top);
        close(linalg::eigvalsh(&a)?.get(side - 1)?, top);
        linalg::qr(&a).and(linalg::svd(&a)).and(linalg::eigh(&a))?;
    }
    let batch = RocArray::<f64>::ones([64, 16, 16])?;
    close(batch.matmul(&batch)?.sum()?, 64.0 * 4096.0);
    close(fft::rfft(&RocArray::<f64>::ones([256, 256])?, [0, 1])?.get([0, 0])?.re, 65536.0);
    Ok(())
}
