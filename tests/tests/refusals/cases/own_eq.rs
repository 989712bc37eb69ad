// This `PartialEq` is not device code. It agrees with the derived one on all small values, so trying
// samples cannot tell the two apart.

use rocarray::prelude::*;

#[derive(Clone, Copy, DeviceStruct)]
struct Degrees(u32);

impl PartialEq for Degrees {
    fn eq(&self, other: &Self) -> bool {
        self.0 % 360 == other.0 % 360
    }
}

#[roc_kernel]
fn is_ten_degrees(y: &mut [u32]) {
    y[0] = (Degrees(y[0]) == Degrees(10)) as u32;
}

fn main() -> rocarray::Result<()> {
    is_ten_degrees(&mut RocArray::from(&[370])).launch(1)
}
