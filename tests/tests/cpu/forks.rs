//! What a forked child can do. It ends through `exit`, with all of its handlers.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Barrier;

use rocarray::prelude::*;
use rocarray::{Graph, Result};
use rocarray_tests::{alone, require};

use crate::workload::{self, bump};

/// Runs `body` in a forked child, which must end well.
#[track_caller]
fn in_child(body: impl FnOnce()) {
    // SAFETY: the test has its process to itself, and its other threads are at rest or in rocarray.
    let status = unsafe {
        let (child, mut status) = (libc::fork(), 0);
        if child == 0 {
            libc::alarm(120);
            std::process::exit(catch_unwind(AssertUnwindSafe(body)).is_err().into());
        }
        assert_eq!(libc::waitpid(child, &mut status, 0), child);
        status
    };
    assert_eq!(status, 0, "the child's status");
}

#[track_caller]
fn refused<T>(result: Result<T>, cause: &str) {
    let text = result.err().expect("an error").to_string();
    assert!(text.contains("this process was forked") && text.contains(cause), "{text}");
}

#[test]
fn the_cpu_works_in_a_child_and_a_grandchild() {
    alone(|| {
        let run = || workload::run().unwrap();
        run();
        let mut y = Device::cpu().scope(|| RocArray::<u32>::zeros(1000)).unwrap();
        in_child(|| {
            run();
            in_child(run);
            bump(&mut y).launch(1001).unwrap();
            assert_eq!(crate::fault().global_id().x, 1000);
        });
        assert_eq!(y.sum().unwrap(), 0);
    });
}

#[test]
fn a_child_of_a_parent_whose_other_thread_uses_rocarray_gets_errors() {
    let work = || {
        let mut y = Device::cpu().scope(|| RocArray::<u32>::zeros(1000))?;
        bump(&mut y).launch(1000).map(|()| y)
    };
    alone(|| {
        let (mut y, stream) = (work().unwrap(), Device::cpu().scope(Stream::new).unwrap());
        let (started, done) = (Barrier::new(2), std::sync::OnceLock::new());
        std::thread::scope(|scope| {
            scope.spawn(|| {
                work().unwrap();
                started.wait();
                while done.get().is_none() {
                    work().unwrap();
                }
            });
            started.wait();
            let outcome = catch_unwind(AssertUnwindSafe(|| {
                in_child(|| {
                    let cause = "while another thread was using rocarray";
                    refused(work(), cause);
                    refused(bump(&mut y).on(&stream).launch(1000), cause);
                    refused(y.to_vec(), cause);
                    refused(y.sum(), cause);
                    refused(synchronize(), cause);
                    drop((y, stream));
                });
            }));
            done.get_or_init(|| ());
            outcome.unwrap();
        });
    });
}

#[test]
fn a_child_gets_errors_from_a_gpu_and_can_use_the_cpu() {
    require!("gpu");
    alone(|| {
        let mut y = RocArray::<u32>::zeros(64).unwrap();
        let mut replayed = RocArray::<u32>::zeros(64).unwrap();
        let graph = Graph::capture(|| bump(&mut replayed).launch(64)).unwrap();
        let (pinned, stream) = (PinnedArray::<u32>::zeros(64).unwrap(), Stream::new().unwrap());
        graph.launch().unwrap();
        bump(&mut y).on(&stream).launch(64).unwrap();
        let event = stream.record().unwrap();
        assert_eq!(y.sum().unwrap(), 64);
        synchronize().unwrap();

        let mut owned = Some((y, replayed, graph, pinned, stream, event));
        in_child(|| {
            let (mut y, _, graph, pinned, stream, _event) = owned.take().unwrap();
            let cause = "had started";
            refused(bump(&mut y).launch(64), cause);
            refused(bump(&mut y).on(&stream).launch(64), cause);
            refused(RocArray::<u32>::zeros(64), cause);
            refused(PinnedArray::<u32>::zeros(64), cause);
            refused((&y + 1).eval(), cause);
            refused(y.to_vec(), cause);
            refused(pinned.as_slice(), cause);
            refused(graph.launch(), cause);
            refused(Stream::new(), cause);
            refused(stream.synchronize(), cause);
            refused(y.device().free_memory(), cause);
            std::thread::spawn(move || refused(y.to_vec(), cause)).join().unwrap();
            workload::run().unwrap();
        });
        let (mut y, ..) = owned.unwrap();
        bump(&mut y).launch(64).unwrap();
        in_child(|| refused(synchronize(), "had started"));
        assert_eq!(y.sum().unwrap(), 128);
    });
}
