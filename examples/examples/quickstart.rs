//! Computes on the best device at hand, checks the result, then shows a fault report and carries on.

use rocarray::prelude::*;

#[roc_kernel]
fn saxpy(a: f32, x: &[f32], y: &mut [f32]) {
    let i = global_id().x;
    y[i] += a * x[i];
}

fn main() -> rocarray::Result<()> {
    println!("running on {:?}\n", Device::current()?);
    let x = RocArray::from(&vec![1.0f32; 1000]);
    let mut y = RocArray::<f32>::zeros(1000)?;
    saxpy(2.0, &x, &mut y).launch(1000)?;
    assert_eq!(y.to_vec()?, [2.0; 1000]);
    println!("saxpy gave the right 1000 values\n");

    // A classic mistake: this asks for 1024 groups, not for 1024 work-items.
    saxpy(2.0, &x, &mut y).launch(Grid::groups(1024).of(256))?;
    let error = synchronize().expect_err("most of those work-items are out of bounds");
    println!("{error}\n");

    let mut z = RocArray::<f32>::zeros(1000)?;
    saxpy(3.0, &x, &mut z).launch(Grid::groups(4).of(250))?;
    assert_eq!(z.to_vec()?, [3.0; 1000]);
    println!("the device still works");
    Ok(())
}
