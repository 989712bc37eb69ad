//! Pinned, registered and unified memory, and other libraries' memory and calls.

use std::sync::Arc;
use std::time::Duration;

use rocarray::ForeignCall;
use rocarray::prelude::*;
use rocarray_tests::{alone, require};

use crate::support::*;

#[test]
fn pinned_copies_are_ordered_with_kernels_on_other_streams() {
    let [up, down] = [(); 2].map(|()| Stream::new().unwrap());
    let (mut source, mut target) =
        (PinnedArray::zeros(4096).unwrap(), PinnedArray::zeros(4096).unwrap());
    assert_eq!(source.as_slice().unwrap(), [0; 4096]);
    let mut x = array(4096, 0);
    for round in 0..40 {
        source.as_mut_slice().unwrap().fill(round);
        up.scope(|| source.copy_to(&mut x)).unwrap();
        mix(&mut x, 1).launch(4096).unwrap();
        down.scope(|| target.copy_from(&x)).unwrap();
        if round % 3 == 0 {
            assert_eq!(target.as_slice().unwrap(), [mixed(round, 1); 4096]);
        }
    }
}

#[test]
fn a_pinned_copy_returns_at_once_and_keeps_its_memory() {
    require!("gpu");
    alone(|| {
        let (mut gate, stream) = (Gate::new(), warm_stream());
        let [mut x, mut y] = [(); 2].map(|()| array(1 << 16, 0));
        let forgotten = PinnedArray::from_slice(&vec![1; 1 << 16]).unwrap();
        let dropped = PinnedArray::register(&mut vec![2; 1 << 16]).unwrap();
        gate.close(&stream);
        stream.scope(|| forgotten.copy_to(&mut x).and(dropped.copy_to(&mut y))).unwrap();
        assert!(!stream.is_idle().unwrap());
        std::mem::forget(forgotten);
        std::thread::scope(|scope| {
            let dropping = scope.spawn(move || drop(dropped));
            std::thread::sleep(Duration::from_millis(30));
            assert!(!dropping.is_finished(), "the memory was freed under the copy");
            gate.open();
        });
        assert_all(&x, 1);
        assert_all(&y, 2);
    });
}

#[test]
fn a_wait_for_a_pinned_copy_does_not_cover_later_kernels() {
    require!("gpu");
    alone(|| {
        let (mut gate, stream) = (Gate::new(), warm_stream());
        let (x, mut host) = (array(64, 4), PinnedArray::zeros(64).unwrap());
        stream.scope(|| host.copy_from(&x)).unwrap();
        gate.close(&stream);
        assert_eq!(host.as_slice().unwrap(), [4; 64]);
        assert!(!stream.is_idle().unwrap());
        gate.open();
    });
}

#[test]
fn registered_memory_comes_back_as_the_same_vector() {
    // Small vectors share pages.
    let mut vectors = [3, 5, 100_000, 0].map(|len| vec![1u32; len]);
    let starts = vectors.each_ref().map(|vector| vector.as_ptr());
    let pinned = vectors.each_mut().map(|vector| PinnedArray::register(vector).unwrap());
    assert!(vectors.iter().all(Vec::is_empty));
    for (mut pinned, start) in pinned.into_iter().zip(starts) {
        let len = pinned.len();
        pinned.copy_from(&array(len, 9)).unwrap();
        let back = pinned.into_vec().unwrap();
        assert!(back.as_ptr() == start && back == vec![9; len]);
    }
    assert_eq!(PinnedArray::from_slice(&[1, 2]).unwrap().into_vec().unwrap(), [1, 2]);
}

#[test]
fn a_pinned_copy_checks_its_length() {
    let (host, mut x) = (PinnedArray::from_slice(&[1, 2]).unwrap(), array(4, 0));
    assert_says(host.copy_to(&mut x), "shape [4] has 4 elements but the pinned array has 2");
    host.copy_to(&mut x.slice_mut(s![1..3]).unwrap()).unwrap();
    assert_eq!(x.to_vec().unwrap(), [0, 1, 2, 0]);
}

#[test]
fn reading_host_memory_reports_the_faults_behind_it() {
    let (mut x, mut host) = (array(1, 0), PinnedArray::zeros(1).unwrap());
    fail(&mut x, 1).launch(1).unwrap();
    host.copy_from(&x).unwrap();
    assert_eq!(reasons(host.as_slice()), ["tag 1"]);

    let mut unified = RocArray::unified(1).unwrap();
    fail(&mut unified, 2).launch(1).unwrap();
    assert_eq!(elsewhere(|| reasons(unified.as_slice())), ["tag 2"]);
    assert_eq!(reasons(unified.as_slice()), ["tag 2"]);
    assert_eq!(unified.as_slice().unwrap(), [0]);
}

#[test]
fn the_host_and_kernels_take_turns_on_a_unified_array() {
    let (stream, mut x) = (Stream::new().unwrap(), RocArray::<u32>::unified([8, 512]).unwrap());
    let mut expected = 0;
    for round in 0..10 {
        mix(&mut x, round).on(&stream).launch(4096).unwrap();
        x.as_mut_slice().unwrap().iter_mut().for_each(|value| *value ^= 5);
        expected = mixed(expected, round) ^ 5;
    }
    assert_eq!(x.as_slice().unwrap(), [expected; 4096]);
    assert_all(&x, expected);
    assert_eq!(RocArray::<u32>::unified(0).unwrap().as_slice().unwrap(), [0u32; 0]);
    assert_says(array(1, 0).as_slice(), "RocArray::unified");
}

#[test]
fn a_foreign_call_gets_its_arrays_stream_and_device() {
    let (stream, mut x) = (Stream::new().unwrap(), array(8, 0));
    let handle = |stream| ForeignCall::new("probe").on(stream).run(|handle| handle).unwrap();
    assert_eq!(handle(&stream).is_null(), stream.device().is_cpu());
    assert_eq!(
        stream.scope(|| ForeignCall::new("probe").run(|handle| handle)).unwrap(),
        handle(&stream)
    );

    let whole = ForeignCall::new("probe").read(&x);
    assert_eq!(ForeignCall::new("probe").read(&x.slice(s![3..]).unwrap()), whole.wrapping_add(3));

    // The call is ordered after the failed kernel, and so a wait for it covers that kernel.
    fail(&mut x, 1).launch(1).unwrap();
    let mut call = ForeignCall::new("probe").on(&stream);
    call.write(&mut x);
    call.run(drop).unwrap();
    assert_eq!(reasons(stream.synchronize()), ["tag 1"]);
}

#[test]
fn foreign_memory_is_checked_and_outlives_its_uses() {
    let mut lender = RocArray::from(&[1u8, 0, 0, 0, 2, 0, 0, 0]);
    let (device, start) = (lender.device().clone(), ForeignCall::new("lend").write(&mut lender));
    synchronize().unwrap();
    let (lender, mut seen) = (Arc::new(lender), array(2, 0));
    // SAFETY: the lender holds these 8 bytes, its upload has ended, and nothing writes them.
    unsafe {
        assert_says(
            RocArray::from_raw_parts(&device, start.wrapping_add(4), 4, ()),
            "multiple of 256",
        );
        assert_says(
            RocArray::from_raw_parts(&device, start.cast::<bool>(), 8, ()),
            "element 4 has the byte 2",
        );
        let words =
            RocArray::from_raw_parts(&device, start.cast::<u32>(), 2, lender.clone()).unwrap();
        copy(&words, &mut seen).launch(2).unwrap();
        assert_eq!(Arc::strong_count(&lender), 2);
    }
    assert_eq!(Arc::strong_count(&lender), 1);
    assert_eq!(seen.to_vec().unwrap(), [1, 2]);
}
