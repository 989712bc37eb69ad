// This `Default` is not device code, and gives a new value at each call. Calling it once on the host
// would give every work-item the same one.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rocarray::prelude::*;

static NEXT: AtomicU32 = AtomicU32::new(0);

#[derive(Clone, Copy, DeviceStruct)]
struct Seed(u32);

impl Default for Seed {
    fn default() -> Seed {
        Seed(NEXT.fetch_add(1, Relaxed))
    }
}

#[roc_kernel]
fn sow(y: &mut [u32]) {
    y[global_id().x] = Seed::default().0;
}

fn main() -> rocarray::Result<()> {
    sow(&mut RocArray::zeros(3)?).launch(3)
}
