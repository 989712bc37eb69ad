//! Code of which `cache_keys.rs` has a copy.

use rocarray::prelude::*;
use rocarray::{Launch, Result, fuse};

#[derive(Clone, Copy, DeviceStruct)]
pub struct Shift {
    by: usize,
}

#[roc_kernel]
pub fn shifted<T: Element>(_tag: T, shift: Shift, x: &mut [f32]) {
    x[global_id().x + shift.by] = 1.0;
}

pub fn launch(by: usize, x: &mut RocArray<f32>) -> Launch<'_> {
    shifted(Shift { by }, Shift { by }, x)
}

pub fn statements(x: &mut RocArray<f32>) -> Result<()> {
    x.update(|x| x.map(roc_fn!(|x: f32| x * x)))?;
    fuse(|| (0..8).try_for_each(|_| x.update(|x| x + 1.0)))
}
