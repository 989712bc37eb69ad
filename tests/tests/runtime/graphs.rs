//! Capture and replay.

use rocarray::prelude::*;
use rocarray_tests::{Child, alone, require};

use crate::support::*;

#[test]
fn a_replay_runs_launches_copies_and_fills_in_order() {
    let (mut x, mut out, stream) = (array(64, 1), None, Stream::new().unwrap());
    let graph = Graph::capture(|| {
        (0..5).try_for_each(|salt| mix(&mut x, salt).launch(64))?;
        let (mut cleared, mut constant) = (RocArray::zeros(64)?, array(64, 3));
        mix(&mut cleared, 8).on(&stream).launch(64)?;
        mix(&mut constant, 1).launch(64)?;
        out = Some([x.clone(), cleared, constant]);
        Ok(())
    });
    let (graph, out) = (graph.unwrap(), out.unwrap());
    assert_all(&x, 1);
    out.iter().for_each(|unwritten| assert_all(unwritten, 0));

    let mut expected = 1;
    for round in 0..4 {
        if round % 2 == 0 { graph.launch() } else { graph.launch_on(&stream) }.unwrap();
        expected = (0..5).fold(expected, mixed);
        out.iter().zip([expected, 8, mixed(3, 1)]).for_each(|(x, value)| assert_all(x, value));
        mix(&mut x, 77).launch(64).unwrap();
        expected = mixed(expected, 77);
    }
}

#[test]
fn expressions_and_reductions_replay_on_new_data() {
    let (mut x, mut result) = (RocArray::from(vec![1.0f32; 100_000]), None);
    let graph = Graph::capture(|| {
        x.update(|x| x * 2.0)?;
        result = Some((&x / x.sum_all()).eval()?.slice(s![..;2])?.sum_all().eval()?);
        Ok(())
    });
    let (graph, result) = (graph.unwrap(), result.unwrap());
    for (even, odd, share) in [(1.0, 1.0, 0.5), (1.0, 3.0, 0.25)] {
        x.copy_from_slice(&[even, odd].repeat(50_000)).unwrap();
        graph.launch().unwrap();
        assert!((result.item().unwrap() - share).abs() < 1e-5);
        assert_eq!(x.get(1).unwrap(), 2.0 * odd);
    }
}

#[test]
fn a_graph_keeps_its_arrays_until_it_and_its_replays_end() {
    alone(|| {
        let in_use = || Device::current().unwrap().pool().stats().in_use;
        let (source, mut target) = (array(64, 5), array(64, 0));
        let graph = Graph::capture(|| copy(&source, &mut target).launch(64)).unwrap();
        drop(source);
        let other = array(64, 9);
        assert_eq!(in_use(), 3 * 256);
        graph.launch().unwrap();
        drop(graph);
        assert_all(&target, 5);
        assert_all(&other, 9);
        assert_eq!(in_use(), 2 * 256);
    });
}

/// `x` after a step that makes two temporaries of its first `len` elements.
fn through_temporaries(x: &mut RocArray<u32>, len: usize) -> rocarray::Result<()> {
    let (mut first, mut second) = (RocArray::zeros(len)?, RocArray::zeros(len)?);
    copy(x, &mut first).launch(len)?;
    mix(&mut first, 1).launch(len)?;
    copy(&first, &mut second).launch(len)?;
    copy(&second, x).launch(len)
}

#[test]
fn a_capture_reuses_the_memory_of_its_temporaries() {
    alone(|| {
        const LEN: usize = 1024;
        let in_use = || Device::current().unwrap().pool().stats().in_use;
        let (mut x, mut kept) = (array(LEN, 1), None);
        let graph = Graph::capture(|| {
            (0..20).try_for_each(|_| through_temporaries(&mut x, LEN))?;
            let mut result = RocArray::zeros(LEN - 100)?;
            mix(&mut result, 5).launch(LEN - 100)?;
            kept = Some(result);
            (0..20).try_for_each(|_| through_temporaries(&mut x, LEN))
        });
        let (graph, mut kept) = (graph.unwrap(), kept.unwrap());
        assert_eq!(in_use(), 4 * 4 * LEN, "`x`, the result and two temporaries");
        assert_all(&kept, 0);
        for round in 1..3 {
            graph.launch().unwrap();
            assert_all(&x, vec![1; 40 * round].into_iter().fold(1, mixed));
            assert_all(&kept, 5);
            fill(&mut kept, 9).launch(LEN - 100).unwrap();
        }
        drop(graph);
        synchronize().unwrap();
        let other = array(LEN, 7);
        assert_all(&kept, 9);
        drop((kept, other));
        assert_eq!(in_use(), 4 * LEN);
    });
}

#[test]
fn temporaries_that_grow_are_reused_too() {
    alone(|| {
        let mut x = array(2000, 1);
        let lens = || (1000..=2000).step_by(20);
        let graph = Graph::capture(|| lens().try_for_each(|len| through_temporaries(&mut x, len)));
        let stats = x.device().pool().stats();
        // Without reuse, they would take 612 kB.
        assert!(stats.peak < 80_000, "{stats:?}");
        graph.unwrap().launch().unwrap();
        let expected = |at: usize| lens().filter(|&len| at < len).fold(1, |x, _| mixed(x, 1));
        assert_eq!(x.to_vec().unwrap(), Vec::from_iter((0..2000).map(expected)));
    });
}

#[test]
fn a_fault_follows_the_values_and_not_the_memory_of_a_temporary() {
    let (mut spoilt, mut sound) = (array(4, 0), None);
    let graph = Graph::capture(|| {
        let mut temporary = RocArray::zeros(4)?;
        fail(&mut temporary, 3).launch(4)?;
        copy(&temporary, &mut spoilt).launch(4)?;
        drop(temporary);
        mix(sound.insert(RocArray::zeros(4)?), 2).launch(4)
    });
    graph.unwrap().launch().unwrap();
    elsewhere(|| {
        assert_all(sound.as_ref().unwrap(), 2);
        assert_eq!(reasons(spoilt.to_vec()), ["tag 3"]);
    });
    assert_eq!(reasons(synchronize()), ["tag 3"]);
}

#[test]
fn a_temporary_that_another_thread_wrote_is_not_reused() {
    let mut later = None;
    let graph = Graph::capture(|| {
        let mut temporary = RocArray::zeros(4)?;
        elsewhere(|| fill(&mut temporary, 7).launch(4))?;
        drop(temporary);
        mix(later.insert(RocArray::zeros(4)?), 2).launch(4)
    });
    assert_all(later.as_ref().unwrap(), 0);
    graph.unwrap().launch().unwrap();
    assert_all(&later.unwrap(), 2);
}

#[test]
fn a_fault_in_a_replay_names_its_kernel_and_goes_to_the_replaying_thread() {
    let (mut x, mut y) = (array(4, 0), array(4, 0));
    let graph = Graph::capture(|| {
        fill(&mut y, 1).launch(4)?;
        fail(&mut x, 7).launch(3)?;
        mix(&mut y, 2).launch(4)
    });
    let (graph, line) = (graph.unwrap(), line!() - 3);
    synchronize().unwrap();
    for _ in 0..2 {
        x.assign(0).unwrap();
        graph.launch().unwrap();
        elsewhere(|| {
            assert_all(&y, mixed(1, 2));
            assert_eq!(reasons(x.to_vec()), ["tag 7"]);
        });
        let error = synchronize().unwrap_err();
        let [fault] = error.faults() else { panic!("{error}") };
        assert_eq!(
            (fault.kernel(), fault.launched_at().line(), fault.failed_items()),
            ("fail", line, 3)
        );
        assert_eq!(elsewhere(|| reasons(graph.launch().and_then(|()| synchronize()))), ["tag 7"]);
        synchronize().unwrap();
    }
}

#[test]
fn threads_can_replay_one_graph_at_once() {
    let mut x = array(256, 0);
    let graph = Graph::capture(|| (0..2).try_for_each(|_| mix(&mut x, 1).launch(256))).unwrap();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                (0..10).try_for_each(|_| graph.launch()).and_then(|()| synchronize()).unwrap()
            });
        }
    });
    assert_all(&x, [1; 80].into_iter().fold(0, mixed));
}

#[test]
fn what_needs_results_is_refused_during_capture() {
    let (mut x, mut unified) = (array(1, 1), RocArray::unified(1).unwrap());
    let (pinned, inner) = (PinnedArray::zeros(1).unwrap(), Graph::capture(|| Ok(())).unwrap());
    let graph = Graph::capture(|| {
        assert_says(x.to_vec(), "cannot read an array while capturing a graph");
        assert_says(synchronize(), "cannot wait while capturing");
        assert_says(Event::record(), "cannot record an event");
        assert_says(inner.launch(), "cannot launch a graph");
        assert_says(Graph::capture(|| Ok(())), "cannot capture another graph");
        assert_says(pinned.copy_to(&mut x), "cannot copy a pinned array");
        assert_says(fill(&mut unified, 1).launch(1), "pinned or unified");
        elsewhere(|| assert_all(&x, 1));
        mix(&mut x, 1).launch(1)
    });
    graph.unwrap().launch().unwrap();
    assert_all(&x, mixed(1, 1));
}

#[test]
fn a_capture_that_fails_or_panics_leaves_nothing_behind() {
    let mut x = array(1, 1);
    assert!(Graph::capture(|| fill(&mut x, 2).launch(1).and_then(|()| synchronize())).is_err());
    let unwound = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        Graph::capture(|| {
            fill(&mut x, 3).launch(1).map(|()| std::panic::resume_unwind(Box::new(())))
        })
    }));
    assert!(unwound.is_err());
    Graph::capture(|| Ok(())).unwrap().launch().unwrap();
    assert_all(&x, 1);
}

/// Before HIP 6.3, a driver's graph shares each kernel's argument buffer with other threads.
#[test]
fn threads_that_replay_the_same_kernel_keep_their_own_arguments() {
    const ROUNDS: usize = 40;
    const STEPS: usize = 50;
    let replay = |salt| {
        let mut x = array(1, 0);
        let graph = Graph::capture(|| (0..STEPS).try_for_each(|_| mix(&mut x, salt).launch(1)));
        let graph = graph.unwrap();
        (0..ROUNDS).for_each(|_| graph.launch().unwrap());
        assert_all(&x, std::iter::repeat_n(salt, ROUNDS * STEPS).fold(0, mixed));
    };
    std::thread::scope(|scope| (1..=4).for_each(|salt| drop(scope.spawn(move || replay(salt)))));
}

#[test]
fn a_driver_without_graph_nodes_gets_the_launches_one_by_one() {
    require!("emulator");
    let Some(child) = Child::of(a_replay_runs_launches_copies_and_fills_in_order) else { return };
    child.env("AMD_CARD_FAIL", "hipGraphAddKernelNode:98:0:1000").passes();
}
