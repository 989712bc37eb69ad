//! What a plain twin imports in place of rocarray's prelude.
//!
//! It has the same names, so that both copies of a program resolve alike. The functions that
//! programs call are replaced, so that a twin runs no code of rocarray's.

use std::cell::Cell;

pub use rocarray::prelude::*;

thread_local! {
    static ITEM: Cell<usize> = const { Cell::new(0) };
}

pub struct WorkItem {
    pub x: usize,
}

pub fn global_id() -> WorkItem {
    WorkItem { x: ITEM.get() }
}

/// Programs only ask for the value at zero, which is exact on every device.
pub fn erf(x: f32) -> f32 {
    assert_eq!(x, 0.0);
    x
}

/// Runs `kernel` as one work-item for each input.
pub fn for_each_item(input: &[u32], mut kernel: impl FnMut()) {
    for item in 0..input.len() {
        ITEM.set(item);
        kernel();
    }
}
