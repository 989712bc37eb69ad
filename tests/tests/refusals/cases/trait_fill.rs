// Rust calls the trait's `fill`, which is not device code. The slice's own `fill` would write
// through a shared reference.

use rocarray::prelude::*;

trait Fill {
    fn fill(&self, _: u32) {}
}

impl Fill for [u32] {}

#[roc_kernel]
fn overwrite(x: &[u32]) {
    x.fill(9);
}

fn main() -> rocarray::Result<()> {
    overwrite(&RocArray::from(&[0, 0])).launch(1)
}
