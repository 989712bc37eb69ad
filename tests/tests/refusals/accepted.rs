// Derived impls need nothing more.

use rocarray::prelude::*;

#[derive(Clone, Copy, Default, PartialEq, DeviceStruct)]
struct Degrees(u32);

#[roc_kernel]
fn is_zero(y: &mut [u32]) {
    y[0] = (Degrees(y[0]) == Degrees::default()) as u32;
}

fn main() -> rocarray::Result<()> {
    let mut y = RocArray::from(&[0]);
    is_zero(&mut y).launch(1)?;
    assert_eq!(y.item()?, 1);
    Ok(())
}
