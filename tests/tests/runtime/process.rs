//! The start and the end of a process.

use std::cell::RefCell;
use std::sync::{Mutex, OnceLock};

use rocarray::prelude::*;
use rocarray_tests::{Child, alone};

use crate::support::*;

#[test]
#[cfg(target_os = "linux")]
fn using_the_cpu_loads_no_gpu_library() {
    alone(|| {
        Device::cpu().scope(|| {
            let mut x = array(1, 0);
            fill(&mut x, 1).launch(1).unwrap();
            assert_all(&x, 1);
        });
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        assert!(maps.contains("libc"));
        for library in ["libamdhip", "libhiprtc", "libhsa", "libamd_comgr", "libcuda", "libnvrtc"] {
            assert!(!maps.contains(library), "{library} is loaded");
        }
    });
}

/// Uses rocarray from a thread-local's destructor.
struct LastWords(RocArray<u32>);

impl Drop for LastWords {
    fn drop(&mut self) {
        fill(&mut self.0, 9).launch(4096).unwrap();
        assert_all(&self.0, 9);
    }
}

static KEPT: Mutex<Vec<RocArray<u32>>> = Mutex::new(Vec::new());
static STREAM: OnceLock<Stream> = OnceLock::new();

thread_local! {
    static EARLY: RefCell<Option<(LastWords, PinnedArray<u32>)>> = const { RefCell::new(None) };
    static LATE: RefCell<Option<(RocArray<u32>, Stream, Graph)>> = const { RefCell::new(None) };
}

/// Leaves work in flight, and arrays in a static and in thread-locals that end before and after
/// the runtime's own.
fn leave_things_behind() {
    EARLY.set(None);
    let (mut x, mut y) = (array(4096, 0), array(4096, 0));
    let graph =
        Graph::capture(|| (0..2).try_for_each(|salt| mix(&mut y, salt).launch(4096))).unwrap();
    let (pinned, stream) =
        (PinnedArray::zeros(4096).unwrap(), STREAM.get_or_init(|| Stream::new().unwrap()));
    pinned.copy_to(&mut y).unwrap();
    graph.launch().unwrap();
    (0..50).for_each(|salt| mix(&mut x, salt).on(stream).launch(4096).unwrap());
    KEPT.lock().unwrap().push(x);
    EARLY.set(Some((LastWords(array(4096, 0)), pinned)));
    LATE.set(Some((y, Stream::new().unwrap(), graph)));
}

#[test]
#[cfg(unix)]
fn a_thread_local_s_destructor_leaves_no_stream_behind() {
    alone(|| {
        for _ in 0..30 {
            elsewhere(|| {
                EARLY.set(None);
                EARLY.set(Some((LastWords(array(4096, 0)), PinnedArray::zeros(1).unwrap())));
            });
        }
        // Streams are numbered in the order in which the process first needed them.
        let next = format!("{:?}", Stream::new().unwrap());
        assert!(next.starts_with("Stream(0 "), "{next}");
    });
}

#[test]
fn returning_is_clean_with_work_in_flight_and_arrays_left_behind() {
    let Some(child) = Child::of(|| {
        elsewhere(leave_things_behind);
        leave_things_behind();
    }) else {
        return;
    };
    assert_eq!(child.passes().stderr, "");
}

#[test]
fn exiting_is_clean_with_work_in_flight_and_arrays_left_behind() {
    let Some(child) = Child::of(|| {
        leave_things_behind();
        std::process::exit(0);
    }) else {
        return;
    };
    assert_eq!(child.passes().stderr, "");
}
