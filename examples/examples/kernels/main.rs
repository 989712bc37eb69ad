//! Four classic GPU kernels, each checked against plain Rust.

mod histogram;
mod matmul;
mod nbody;
mod reduction;

use rocarray::prelude::*;

fn main() -> rocarray::Result<()> {
    let n = 64;
    let (a, b) = (matmul::matrix(n, 1), matmul::matrix(n, 2));
    let mut c = RocArray::zeros([n, n])?;
    matmul::run(n, &RocArray::from(&a), &RocArray::from(&b), &mut c)?;
    report("tiled matmul", matmul::is_right(n, &a, &b, &c.to_vec()?));

    let bodies = nbody::cloud(512);
    let mut pull = RocArray::zeros(bodies.len())?;
    nbody::run(&RocArray::from(&bodies), &mut pull)?;
    report("n-body", nbody::is_right(&bodies, &pull.to_vec()?));

    let bytes = histogram::bytes(100_000);
    let mut bins = RocArray::zeros(histogram::BINS)?;
    histogram::run(&RocArray::from(&bytes), &mut bins, 8)?;
    report("histogram", histogram::is_right(&bytes, &bins.to_vec()?));

    let numbers = reduction::numbers(100_000);
    let mut total = RocArray::zeros(1)?;
    reduction::run(&RocArray::from(&numbers), &mut total, 8)?;
    report("wave reduction", reduction::is_right(&numbers, total.item()?));
    Ok(())
}

fn report(name: &str, right: bool) {
    assert!(right, "{name} gave a wrong result");
    println!("{name}: right");
}
