//! Multiplies matrices by a kernel that is written in tiles, and compares with the library's product.

mod kernel;

use rocarray::prelude::*;
use rocarray::random::Rng;

fn main() -> rocarray::Result<()> {
    let [m, k, n] = [200, 100, 150];
    // Sums of small whole numbers are exact in any order.
    let matrix =
        |seed, shape| (4.0 * &Rng::new(seed).uniform::<f32>(shape)?).floor().cast::<f16>().eval();
    let (a, b, mut c) = (matrix(1, [m, k])?, matrix(2, [k, n])?, RocArray::zeros([m, n])?);
    kernel::multiply(&a, &b, &mut c)?;
    assert_eq!(c.to_vec()?, a.matmul(&b)?.to_vec()?);
    println!("the product of {m}×{k} and {k}×{n} is right on {}", c.device());
    Ok(())
}
