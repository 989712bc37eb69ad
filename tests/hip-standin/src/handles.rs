//! Opaque handles. None is ever reused, so a stale one is always caught.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use crate::status::{Result, hipErrorInvalidHandle, require};
use crate::{fatal, lock};

pub struct Handles<T> {
    kind: &'static str,
    live: Mutex<BTreeMap<usize, Arc<T>>>,
}

impl<T> Handles<T> {
    pub const fn new(kind: &'static str) -> Self {
        Self { kind, live: Mutex::new(BTreeMap::new()) }
    }

    pub fn insert<H>(&self, value: impl Into<Arc<T>>) -> *mut H {
        static NEXT: AtomicUsize = AtomicUsize::new(0x1000);
        let handle = NEXT.fetch_add(16, Ordering::Relaxed);
        lock(&self.live).insert(handle, value.into());
        handle as *mut H
    }

    pub fn get<H>(&self, handle: *mut H) -> Result<Arc<T>> {
        self.found(handle, lock(&self.live).get(&handle.addr()).cloned())
    }

    pub fn remove<H>(&self, handle: *mut H) -> Result<Arc<T>> {
        self.found(handle, lock(&self.live).remove(&handle.addr()))
    }

    fn found<H>(&self, handle: *mut H, value: Option<Arc<T>>) -> Result<Arc<T>> {
        require(!handle.is_null(), hipErrorInvalidHandle)?;
        Ok(value.unwrap_or_else(|| fatal(format!("the {} {handle:?} does not exist", self.kind))))
    }
}
