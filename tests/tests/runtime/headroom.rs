//! What the driver allocates for itself, on a card that the pool has filled.

use rocarray::prelude::*;
use rocarray::{Error, ForeignCall};
use rocarray_tests::{Child, require};

use crate::support::*;

/// The least headroom, which is that of a card as small as the one here.
const HEADROOM: usize = 16 * MIB;

/// Runs `body` on a small Instinct card, where HIP keeps kernels' arguments in device memory.
fn on_a_small_card(body: impl FnOnce()) -> Option<Child> {
    let child = Child::of(body)?.env("AMD_CARD_TARGETS", "gfx942").env("ROCARRAY_DEVICE", "hip:0");
    Some(child.env("AMD_CARD_MEMORY_MIB", "128").env("AMD_CARD_LARGE_BAR", "1"))
}

fn device() -> Device {
    Device::current().unwrap()
}

fn free() -> usize {
    device().free_memory().unwrap()
}

/// Arrays that hold all that the pool can get.
fn take_the_card() -> Vec<RocArray<u8>> {
    let mut held = Vec::new();
    for bytes in [16 * MIB, 2 * MIB, 64 << 10] {
        // SAFETY: the arrays are never read.
        held.extend(std::iter::from_fn(|| unsafe { RocArray::uninit(bytes) }.ok()));
    }
    held
}

fn two_mixes(x: &mut RocArray<u32>) -> Graph {
    Graph::capture(|| (0..2).try_for_each(|salt| mix(x, salt).launch(64))).unwrap()
}

#[test]
fn a_full_cache_makes_way_for_streams_threads_graphs_and_kernels() {
    require!("emulator");
    let Some(child) = on_a_small_card(|| {
        let (mut x, mut expected) = (array(64, 0), 0);
        let (mut streams, mut graphs) = (Vec::new(), Vec::new());
        // Together these need several times the headroom.
        for _ in 0..16 {
            drop(take_the_card());
            streams.push(Stream::new().unwrap());
            mix(&mut x, 2).on(streams.last().unwrap()).launch(64).unwrap();
            elsewhere(|| mix(&mut x, 3).launch(64)).unwrap();
            graphs.push(two_mixes(&mut x));
            graphs.last().unwrap().launch().unwrap();
            expected = [2, 3, 0, 1].into_iter().fold(expected, mixed);
        }
        assert_all(&x, expected);
    }) else {
        return;
    };
    child.passes();
}

#[test]
fn live_arrays_leave_headroom_and_its_end_is_an_error() {
    require!("emulator");
    let Some(child) = on_a_small_card(|| {
        let (mut x, held) = (array(64, 0), take_the_card());
        // The driver rounds the last, small segments up.
        assert!(free().abs_diff(HEADROOM) <= 2 * MIB, "{} bytes are free", free());
        // These are more than the card can hold, so the later ones launch their kernels one by one.
        let graphs: Vec<_> = (0..24).map(|_| two_mixes(&mut x)).collect();
        graphs.iter().for_each(|graph| graph.launch().unwrap());
        assert_all(&x, [0, 1].repeat(24).into_iter().fold(0, mixed));

        let mut streams = Vec::new();
        let refusal = (0..64).find_map(|_| Stream::new().map(|new| streams.push(new)).err());
        assert!(matches!(refusal, Some(Error::OutOfMemory { .. })), "{refusal:?}");
        assert!(!streams.is_empty());

        // A library may load its kernels at any call, so it gets the headroom back from the cache.
        drop(held);
        let seen = ForeignCall::new("library").run(|_| free()).unwrap();
        assert!(seen >= HEADROOM, "{seen} bytes were free");
        Stream::new().unwrap();
    }) else {
        return;
    };
    child.passes();
}

#[test]
fn a_full_cache_makes_way_for_a_library_s_handle() {
    require!("emulator");
    let Some(child) = on_a_small_card(|| {
        let a = RocArray::from(&[4.0f64, 2.0, 2.0, 5.0]).reshape([2, 2]).unwrap();
        for first in [true, false] {
            drop(take_the_card());
            assert_eq!(a.matmul(&a).unwrap().to_vec().unwrap(), [20.0, 18.0, 18.0, 29.0]);
            // Only the first call makes a handle, and later ones leave the cache alone.
            assert_eq!(free() > 4 * HEADROOM, first);
        }
    }) else {
        return;
    };
    // The rocBLAS that the tests use has kernels only for the suite's own targets.
    child.env("AMD_CARD_TARGETS", std::env::var("AMD_CARD_TARGETS").unwrap()).passes();
}

#[test]
fn a_launch_that_lacks_memory_is_repeated_without_the_cache() {
    require!("emulator");
    for call in ["hipModuleLaunchKernel", "hipGraphLaunch"] {
        let Some(child) = Child::of(|| {
            let mut x = array(64, 0);
            let graph = two_mixes(&mut x);
            drop(array(MIB, 0));
            mix(&mut x, 2).launch(64).unwrap();
            graph.launch().unwrap();
            assert_all(&x, [2, 0, 1].into_iter().fold(0, mixed));
            assert!(device().pool().stats().cached < 4 * MIB);
        }) else {
            return;
        };
        let stderr = child.env("AMD_CARD_FAIL", format!("{call}:2")).passes().stderr;
        assert!(stderr.contains("AMD card: injected"), "{stderr}");
    }
}
