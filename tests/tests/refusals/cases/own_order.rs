// Written comparisons are refused wherever they hide: inside an `Option`, in generic code, on an enum.

use std::cmp::Ordering;

use rocarray::prelude::*;

#[derive(Clone, Copy, PartialEq, DeviceStruct)]
struct Reversed(f32);

impl PartialOrd for Reversed {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        other.0.partial_cmp(&self.0)
    }
}

#[derive(Clone, Copy, DeviceStruct)]
#[cfg_attr(any(), derive(PartialEq))]
enum Alike {
    This,
    That,
}

impl PartialEq for Alike {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

#[roc_device]
fn less<T: DeviceValue + PartialOrd>(a: T, b: T) -> bool {
    a < b
}

#[roc_kernel]
fn compare(x: Alike, y: &mut [bool]) {
    y[0] = less(Some(Reversed(1.0)), Some(Reversed(2.0)));
    y[1] = (x, 0u8) == (Alike::This, 0);
}

fn main() -> rocarray::Result<()> {
    compare(Alike::That, &mut RocArray::zeros(2)?).launch(1)
}
