//! The NAS Parallel Benchmark CG, class S: inverse iteration finds an eigenvalue of a random sparse
//! matrix, with 25 steps of conjugate gradients for each solve.

mod cg;

use rocarray::prelude::*;
use rocarray::sparse::CsrMatrix;

const SIDE: usize = 1400;
const ENTRIES_PER_VECTOR: usize = 7;
const ITERATIONS: usize = 15;
const SHIFT: f64 = 10.0;
const RECIPROCAL_CONDITION: f64 = 0.1;
const PUBLISHED_ZETA: f64 = 8.597_177_507_864_8;

/// The benchmark's generator: `x ← 5¹³ x mod 2⁴⁶`.
struct Generator(u64);

impl Generator {
    fn uniform(&mut self) -> f64 {
        self.0 = self.0.wrapping_mul(5u64.pow(13)) % (1 << 46);
        self.0 as f64 / (1u64 << 46) as f64
    }

    /// A sparse random vector whose element `own` is one half.
    fn vector(&mut self, own: usize) -> Vec<(usize, f64)> {
        let mut entries = Vec::new();
        while entries.len() < ENTRIES_PER_VECTOR {
            let value = self.uniform();
            let at = (self.uniform() * SIDE.next_power_of_two() as f64) as usize;
            if at < SIDE && entries.iter().all(|&(taken, _)| taken != at) {
                entries.push((at, value));
            }
        }
        entries.retain(|&(at, _)| at != own);
        entries.push((own, 0.5));
        entries
    }
}

/// A weighted sum of the vectors' outer products, with a shifted diagonal.
fn matrix() -> rocarray::Result<CsrMatrix<f64>> {
    let (mut generator, mut triplets) = (Generator(314_159_265), Vec::new());
    generator.uniform();
    for own in 0..SIDE {
        let (vector, weight) =
            (generator.vector(own), RECIPROCAL_CONDITION.powf(own as f64 / SIDE as f64));
        for &(row, left) in &vector {
            triplets
                .extend(vector.iter().map(|&(column, right)| (row, column, weight * left * right)));
        }
        triplets.push((own, own, RECIPROCAL_CONDITION - SHIFT));
    }
    CsrMatrix::from_triplets([SIDE, SIDE], triplets)
}

fn main() -> rocarray::Result<()> {
    let (a, mut x, mut zeta) = (matrix()?, RocArray::<f64>::ones(SIDE)?, 0.0);
    println!("{a:?}\niteration   steps   residual              zeta");
    for iteration in 1..=ITERATIONS {
        let cg::Solution { x: z, steps } = cg::solve(&a, &x, 0.0, 25)?;
        let residual = (&x - &a.matmul(&z)?).norm()?;
        zeta = SHIFT + 1.0 / x.dot(&z)?;
        x.assign(&z / z.norm_all())?;
        println!("{iteration:9}   {steps:5}   {residual:8.2e}   {zeta:.13}");
    }
    let error = ((zeta - PUBLISHED_ZETA) / PUBLISHED_ZETA).abs();
    assert!(error <= 1e-10, "zeta should be {PUBLISHED_ZETA}");
    println!("verified: the relative error is {error:.1e}");
    Ok(())
}

#[test]
fn verifies() {
    main().unwrap();
}

#[test]
fn the_solver_takes_either_precision() -> rocarray::Result<()> {
    fn check<T: rocarray::DeviceFloat>() -> rocarray::Result<()> {
        let entries = [(0, 0, 4.0), (0, 1, 1.0), (1, 0, 1.0), (1, 1, 3.0)];
        let a = CsrMatrix::from_triplets([2, 2], entries.map(|(i, j, v)| (i, j, T::of(v))))?;
        let solution = cg::solve(&a, &RocArray::from([6.0, 7.0].map(T::of)), T::of(1e-6), 9)?;
        assert!(solution.x.all_close(&RocArray::from([1.0, 2.0].map(T::of)), 1e-5, 0.0)?);
        Ok(())
    }
    check::<f32>().and(check::<f64>())
}
