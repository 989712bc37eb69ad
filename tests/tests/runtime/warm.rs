//! A warm launch takes nothing from the heap.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use rocarray::prelude::*;
use rocarray_tests::require;

use crate::support::*;

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: the system's allocator does all the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are passed on.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static HEAP: Counting = Counting;

#[test]
fn warm_launches_and_clean_waits_do_not_allocate() {
    require!("gpu");
    let (stream, mut x, mut y) = (Stream::new().unwrap(), array(64, 1), array(64, 0));
    let mut round = |launches| {
        let before = ALLOCATIONS.get();
        for _ in 0..launches {
            copy(&x, &mut y).launch(64).unwrap();
            mix(&mut x, 1).on(&stream).launch(Grid::groups(1).of(64)).unwrap();
        }
        synchronize().unwrap();
        ALLOCATIONS.get() - before
    };
    round(3);
    round(1100);
    assert_eq!(round(1) + round(1100), 0);
    let before = ALLOCATIONS.get();
    assert_all(&y, [1; 2203].into_iter().fold(1, mixed));
    assert!(ALLOCATIONS.get() > before, "the counter works");
}

#[test]
fn warm_launches_on_views_do_not_allocate() {
    require!("gpu");
    let (streams, mut x) = ([(); 2].map(|()| Stream::new().unwrap()), array(400, 1));
    let mut round = || {
        let before = ALLOCATIONS.get();
        for at in 0..400 {
            let one = &mut x.slice_mut(s![at..=at]).unwrap();
            fill(one, 2).on(&streams[at / 200]).launch(1).unwrap();
        }
        synchronize().unwrap();
        ALLOCATIONS.get() - before
    };
    (0..6).for_each(|_| _ = round());
    assert_eq!(round(), 0);
}
