//! Order between streams and threads, events, futures and time-outs.

use std::sync::mpsc::channel;
use std::time::{Duration, Instant};

use rocarray::prelude::*;
use rocarray::{Error, ForeignCall, Priority, synchronize_timeout};
use rocarray_tests::{Child, Random, alone, require};

use crate::support::*;

const MOMENT: Duration = Duration::from_millis(20);

#[test]
fn an_array_is_ordered_across_streams_of_any_priority() {
    let streams = [Priority::Low, Priority::Normal, Priority::High]
        .map(|p| Stream::with_priority(p).unwrap());
    let (mut random, mut x, mut expected) = (Random(1), array(2048, 1), 1);
    let mut snapshots = Vec::new();
    for salt in 0..300 {
        let stream = &streams[random.below(3)];
        if random.below(3) == 0 {
            snapshots.push((stream.scope(|| x.clone()), expected));
        } else {
            mix(&mut x, salt).on(stream).launch(2048).unwrap();
            expected = mixed(expected, salt);
        }
    }
    assert_all(&x, expected);
    snapshots.iter().for_each(|(snapshot, value)| assert_all(snapshot, *value));
}

#[test]
fn an_array_is_ordered_across_threads() {
    let ((to_worker, inbox), (outbox, from_worker)) = (channel::<RocArray<u32>>(), channel());
    let worker = std::thread::spawn(move || {
        for mut x in inbox {
            mix(&mut x, 1).launch(4096).unwrap();
            outbox.send(x).unwrap();
        }
    });
    let (mut x, mut expected) = (array(4096, 0), 0);
    for _ in 0..50 {
        mix(&mut x, 2).launch(4096).unwrap();
        to_worker.send(x).unwrap();
        (x, expected) = (from_worker.recv().unwrap(), mixed(mixed(expected, 2), 1));
    }
    assert_all(&x, expected);
    drop(to_worker);
    worker.join().unwrap();
}

/// HIP can miss its wake-up when it sleeps inside a copy that follows a wait for another stream.
/// The race is too narrow to provoke, so this reads HIP's log, which tells of each such sleep.
#[test]
fn hip_never_sleeps_in_a_copy_behind_another_stream() {
    require!("emulator");
    const LEN: usize = 1 << 15;
    let Some(child) = Child::of(|| {
        let (other, host) = (Stream::new().unwrap(), vec![7; LEN]);
        let mut unified = RocArray::<u32>::unified(LEN).unwrap();
        let mut pinned = PinnedArray::<u32>::zeros(LEN).unwrap();
        let behind = |x: &mut RocArray<u32>, value| fill(x, value).on(&other).launch(64).unwrap();
        behind(&mut unified, 0);
        eprintln!("the copies start");
        for x in [&mut array(LEN, 0), &mut unified] {
            behind(x, 1);
            assert_eq!(x.to_vec().unwrap()[63], 1);
            behind(x, 2);
            pinned.copy_from(&*x).unwrap();
            assert_eq!(pinned.as_slice().unwrap()[63], 2);
            behind(x, 3);
            assert_eq!(x.clone().to_vec().unwrap()[63], 3);
            behind(x, 4);
            x.slice_mut(s![..64]).unwrap().copy_from_slice(&host[..64]).unwrap();
            behind(x, 5);
            x.copy_from_slice(&host).unwrap();
            assert_all(x, 7);
        }
        eprintln!("the copies end");
    }) else {
        return;
    };
    let log = child.env("AMD_LOG_LEVEL", "4").env("AMD_CARD_DELAY_US", "5000").passes().stderr;
    let log = log.split("the copies ").nth(1).unwrap();
    assert!(log.contains("Host active wait"), "HIP does not log its waits:\n{log}");
    assert_eq!(log.matches("Host blocked wait").count(), 0);
}

#[test]
fn each_thread_has_its_own_stream_and_scopes_nest() {
    require!("gpu");
    let current = || ForeignCall::new("probe").run(|handle| handle as usize).unwrap();
    let (own, [outer, inner]) = (current(), [(); 2].map(|()| Stream::new().unwrap()));
    assert_ne!(elsewhere(current), own);
    outer.scope(|| {
        let first = current();
        let unwound = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            inner.scope(|| std::panic::resume_unwind(Box::new(current())))
        }));
        let second: usize = *unwound.map(|_: ()| ()).unwrap_err().downcast().unwrap();
        assert!(first != own && second != own && second != first);
        assert_eq!(current(), first);
    });
    assert_eq!(current(), own);
}

#[test]
fn a_busy_stream_holds_up_only_what_depends_on_it() {
    require!("gpu");
    alone(|| {
        let (mut gate, busy, free, behind) =
            (Gate::new(), warm_stream(), warm_stream(), warm_stream());
        let (shared, mut x, mut y) = (array(64, 3), array(64, 0), array(64, 0));
        gate.close(&busy);
        copy(&shared, &mut x).on(&busy).launch(64).unwrap();
        copy(&shared, &mut y).on(&free).launch(64).unwrap();
        free.scope(|| assert_all(&y, 3));

        let event = busy.record().unwrap();
        behind.wait(&event).unwrap();
        fill(&mut y, 4).on(&behind).launch(64).unwrap();
        assert!(behind.synchronize_timeout(MOMENT).is_err() && !event.is_reached().unwrap());
        gate.open();
        behind.synchronize().unwrap();
        assert!(event.is_reached().unwrap());
        assert_all(&x, 3);
    });
}

/// When a wait ends, HIP 5.2 forgets the work that other threads queued during it.
#[test]
fn work_that_is_queued_during_another_thread_s_wait_is_not_overlooked() {
    require!("gpu");
    alone(|| {
        let (mut first, mut second, stream) = (Gate::new(), Gate::new(), warm_stream());
        first.close(&stream);
        // Without an event at its end, HIP 5.2 keeps the stream locked throughout the wait.
        stream.record().unwrap();
        std::thread::scope(|scope| {
            scope.spawn(|| stream.synchronize().unwrap());
            std::thread::sleep(MOMENT);
            second.close(&stream);
            first.open();
            std::thread::sleep(MOMENT);
            let idle = stream.is_idle().unwrap();
            let waiting = scope.spawn(|| stream.synchronize().unwrap());
            std::thread::sleep(MOMENT);
            let returned = waiting.is_finished();
            second.open();
            assert_eq!((idle, returned), (false, false));
        });
    });
}

#[test]
fn a_wait_that_times_out_names_the_running_kernel() {
    require!("gpu");
    alone(|| {
        let (mut gate, stream, mut x) = (Gate::new(), warm_stream(), array(64, 0));
        gate.close(&stream);
        let start = Instant::now();
        let error = stream.synchronize_timeout(MOMENT).unwrap_err();
        assert!(start.elapsed() >= MOMENT && matches!(error, Error::Timeout { .. }));
        assert_says::<()>(
            Err(error),
            "did not end within 20ms: the running kernel is `wait_at_gate`, launched at ",
        );
        fill(&mut x, 1).on(&stream).launch(64).unwrap();
        assert_says(synchronize_timeout(Duration::ZERO), "is one of\n  `wait_at_gate`");
        gate.open();
        synchronize_timeout(Duration::MAX).unwrap();
        assert_all(&x, 1);
    });
}

#[test]
fn a_wait_with_a_time_out_reports_faults() {
    let (stream, mut x) = (Stream::new().unwrap(), array(1, 0));
    fail(&mut x, 1).on(&stream).launch(1).unwrap();
    assert_eq!(reasons(stream.synchronize_timeout(Duration::MAX)), ["tag 1"]);
    fail(&mut x, 2).launch(1).unwrap();
    assert_eq!(reasons(synchronize_timeout(Duration::MAX)), ["tag 2"]);
}

#[test]
fn events_measure_the_time_between_them() {
    let began = Instant::now();
    let start = Event::record().unwrap();
    start.synchronize().unwrap();
    std::thread::sleep(MOMENT);
    let end = Event::record().unwrap();
    let time = end.elapsed_since(&start).unwrap();
    assert!(time >= MOMENT / 2 && time <= 2 * began.elapsed(), "{time:?}");
    assert_eq!(start.elapsed_since(&end).unwrap(), Duration::ZERO);
    assert_says(
        Device::cpu_wave64()
            .scope(Event::record)
            .unwrap()
            .elapsed_since(&Device::cpu().scope(Event::record).unwrap()),
        "share no clock",
    );
}

#[test]
fn a_future_carries_its_thread_s_faults_to_wherever_it_is_polled() {
    let (stream, mut x) = (Stream::new().unwrap(), array(1, 0));
    fail(&mut x, 1).on(&stream).launch(1).unwrap();
    drop(stream.completion());
    let completion = stream.completion();
    assert_eq!(elsewhere(|| reasons(block_on(completion, || {}))), ["tag 1"]);
    block_on(stream.record().unwrap(), || {}).unwrap();
    synchronize().unwrap();
}

#[test]
fn a_future_is_woken_when_the_work_ends() {
    require!("gpu");
    alone(|| {
        let (mut gate, stream) = (Gate::new(), warm_stream());
        for _ in 0..3 {
            gate.close(&stream);
            let mut polls = 0;
            let open = || {
                polls += 1;
                gate.open();
            };
            block_on(stream.completion(), open).unwrap();
            assert!(polls == 1 && stream.is_idle().unwrap());
            // Long enough for the watching thread to end, so that the next future starts another.
            std::thread::sleep(2 * MOMENT);
        }
    });
}

#[test]
fn handles_can_be_shared_between_threads() {
    fn shared<T: Send + Sync + 'static>(value: T) -> T {
        elsewhere(move || value)
    }
    let stream = shared(Stream::new().unwrap());
    shared(stream.record().unwrap()).synchronize().unwrap();
    shared(Graph::capture(|| Ok(())).unwrap()).launch_on(&stream).unwrap();
    assert_eq!(shared(PinnedArray::<u8>::zeros(3).unwrap()).len(), 3);
    assert!(shared("nothing".parse::<Device>()).is_err());
}

#[test]
fn hundreds_of_streams_take_turns_on_one_array() {
    let streams: Vec<_> = (0..200).map(|_| Stream::new().unwrap()).collect();
    let (mut x, mut copies) = (array(4, 0), Vec::new());
    for (salt, stream) in streams.iter().enumerate() {
        mix(&mut x, salt as u32).on(stream).launch(4).unwrap();
    }
    copies.extend(streams.iter().map(|stream| stream.scope(|| x.clone())));
    fill(&mut x, 1).launch(4).unwrap();
    copies.iter().for_each(|copy| assert_all(copy, (0..200).fold(0, mixed)));
    assert_all(&x, 1);
}
