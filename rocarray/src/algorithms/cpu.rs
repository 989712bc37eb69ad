//! Runs an algorithm's tasks on all cores.

use std::marker::PhantomData;
use std::panic::Location;
use std::ptr::{self, NonNull};

use crate::fusion::in_parallel;
use crate::runtime::{Buffer, Geometry, Work, profile, run_owned_on_cpu};
use crate::{AsArray, Element, Result};

/// The elements of a contiguous array on the CPU. It borrows nothing, so a graph can keep it.
#[derive(Clone, Copy)]
pub(super) struct Memory<T> {
    address: usize,
    len: usize,
    element: PhantomData<T>,
}

impl<T: Element> Memory<T> {
    pub fn of(array: &impl AsArray<T>) -> Self {
        let raw = array.raw();
        assert!(raw.is_contiguous() && raw.buffer.device().is_cpu());
        Self { address: raw.address(size_of::<T>()) as usize, len: raw.len(), element: PhantomData }
    }

    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    fn first(self) -> *mut T {
        let empty = self.len * size_of::<T>() == 0;
        if empty {
            NonNull::dangling().as_ptr()
        } else {
            ptr::with_exposed_provenance_mut(self.address)
        }
    }

    /// # Safety
    /// The array must be alive and initialised, and nothing may write it during `'a`.
    pub unsafe fn read<'a>(self) -> &'a [T] {
        // SAFETY: the caller's promise.
        unsafe { std::slice::from_raw_parts(self.first(), self.len) }
    }

    /// # Safety
    /// The array must be alive, and no other thread may reach this element meanwhile.
    #[inline]
    pub unsafe fn write(self, index: usize, value: T) {
        assert!(index < self.len);
        // SAFETY: the element exists, and the caller holds it alone.
        unsafe { self.first().add(index).write(value) }
    }

    /// Writes from `start` on.
    ///
    /// # Safety
    /// As for [`write`](Self::write), for each of the elements.
    #[inline]
    pub unsafe fn write_all(self, start: usize, values: impl ExactSizeIterator<Item = T>) {
        let count = values.len();
        assert!(start <= self.len && count <= self.len - start);
        for (index, value) in (start..start + count).zip(values) {
            // SAFETY: the element exists, and the caller holds it alone.
            unsafe { self.first().add(index).write(value) }
        }
    }
}

/// One step of an algorithm on the CPU.
pub(super) struct Tasks<'a> {
    pub name: &'static str,
    pub count: usize,
    /// About how many elements each task handles.
    pub size: usize,
    pub reads: &'a [&'a Buffer],
    pub writes: &'a [&'a Buffer],
}

impl Tasks<'_> {
    /// Calls `task` once with each number below `count`. While it runs, now or in a graph's
    /// replay, the buffers are alive and nothing else writes what it reads or reaches what it writes.
    #[track_caller]
    pub fn run(self, task: impl Fn(usize) + Send + Sync + 'static) -> Result<()> {
        let Self { name, count, size, reads, writes } = self;
        let (location, geometry) = (Location::caller(), Geometry::Items([count as u64, 1, 1]));
        let work = Work {
            stream: None,
            reads,
            writes,
            parts: &[],
            location,
            geometry,
            longest: count as u64,
            refill: None,
        };
        profile::moved(|| reads.iter().chain(writes).map(|buffer| buffer.len()).sum());
        let all = move |_: &_| in_parallel(count, size.max(1), &|tasks| tasks.for_each(&task));
        run_owned_on_cpu(name, &work, Box::new(all))
    }
}
