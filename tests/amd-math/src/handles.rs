//! Opaque handles. None is ever reused, so a stale one is always caught.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use crate::lock;
use crate::status::{Failure, Result, refusal};

pub struct Handles<T> {
    kind: &'static str,
    live: Mutex<BTreeMap<usize, Arc<T>>>,
}

impl<T> Handles<T> {
    pub const fn new(kind: &'static str) -> Self {
        Self { kind, live: Mutex::new(BTreeMap::new()) }
    }

    pub fn insert(&self, value: T) -> *mut c_void {
        static NEXT: AtomicUsize = AtomicUsize::new(0x1000);
        let handle = NEXT.fetch_add(16, Ordering::Relaxed);
        lock(&self.live).insert(handle, Arc::new(value));
        std::ptr::without_provenance_mut(handle)
    }

    pub fn get(&self, handle: *mut c_void) -> Result<Arc<T>> {
        lock(&self.live).get(&handle.addr()).cloned().ok_or_else(|| self.stale(handle))
    }

    pub fn remove(&self, handle: *mut c_void) -> Result<Arc<T>> {
        lock(&self.live).remove(&handle.addr()).ok_or_else(|| self.stale(handle))
    }

    fn stale(&self, handle: *mut c_void) -> Failure {
        refusal(format!("the {} {handle:?} does not exist", self.kind))
    }
}
