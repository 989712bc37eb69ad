//! Machines and ROCm releases other than the one that the suite runs on.

use std::thread;

use rocarray::prelude::*;
use rocarray::{Backend, Result};
use rocarray_tests::{Child, Random, require};

use crate::{check_saxpy, hip, saxpy};

/// Runs `body` on emulated cards with these settings, and gives what it wrote to standard error.
fn on(settings: &[(&str, &str)], body: impl FnOnce() -> Result<()>) -> Option<String> {
    let child = Child::of(|| body().unwrap())?.without("ROCARRAY_DEVICE");
    // Only here: with its settings, the child may have no usable card.
    require!("emulator");
    let set =
        |child: Child, (name, value): &(&str, &str)| child.env(&format!("AMD_CARD_{name}"), value);
    Some(settings.iter().fold(child, set).passes().stderr)
}

fn cards() -> Vec<Device> {
    Device::all().into_iter().filter(|device| device.backend() == Backend::Hip).collect()
}

#[test]
fn a_discrete_card_is_preferred_to_an_integrated_one() {
    on(&[("TARGETS", "gfx1151,gfx1100")], || {
        assert_eq!(Device::current()?.to_string(), "hip:1");
        check_saxpy()
    });
}

#[test]
fn rocm_without_a_card_is_quiet() {
    let stderr = on(&[("TARGETS", "")], || {
        assert_eq!(cards(), []);
        check_saxpy()
    });
    assert!(stderr.is_none_or(|text| !text.contains("rocarray:")));
}

#[test]
fn a_card_that_rocm_does_not_know_is_named() {
    let stderr = on(&[("TARGETS", "gfx1999")], || {
        assert_eq!(cards(), []);
        check_saxpy()
    });
    assert!(stderr.as_ref().is_none_or(|text| text.contains("gfx1999")), "{stderr:?}");
}

#[test]
fn graphs_work_with_rocm_5_which_refuses_nodes_from_modules() {
    require!("emulator", "rocm5");
    let child = Child::of(|| {
        let (x, mut y) = (RocArray::from(&[1.0; 8]), RocArray::zeros(8).unwrap());
        let graph =
            Graph::capture(|| (0..3).try_for_each(|_| saxpy(1.0, &x, &mut y).launch(8))).unwrap();
        graph.launch().and_then(|()| graph.launch()).unwrap();
        assert_eq!(y.to_vec().unwrap(), [6.0; 8]);
    });
    child.map(|child| child.env("ROCM_PATH", "/usr").env("AMD_CARD_TARGETS", "gfx90a").passes());
}

#[test]
fn a_launch_of_more_than_hip_takes_at_once_is_split() {
    let trace = on(&[("RUN_KERNELS", "0"), ("TRACE", "1")], || {
        let (x, mut y) = (RocArray::zeros(8)?, RocArray::zeros(8)?);
        saxpy(2.5, &x, &mut y).launch((1usize << 35) + 1)?;
        synchronize()
    });
    let Some(trace) = trace else { return };
    let width =
        |line: &str| line.split_once("a kernel of [")?.1.split(',').next()?.parse::<u64>().ok();
    // A packet counts its work-items in 32 bits.
    assert!(trace.lines().filter_map(width).sum::<u64>() > 1 << 35, "{trace}");
}

#[test]
fn foreign_code_may_change_the_current_device() {
    on(&[("TARGETS", "gfx90a,gfx1100")], || {
        let (hip, cards) = (hip(), cards());
        for (ours, theirs) in [(0, 1), (0, 1), (1, 0), (1, 0)] {
            // SAFETY: the call takes no pointer.
            assert_eq!(unsafe { (hip.hipSetDevice)(theirs) }, 0);
            cards[ours].scope(check_saxpy)?;
        }
        Ok(())
    });
}

#[test]
fn slow_streams_keep_the_order_of_an_array_s_uses() {
    on(&[("TARGETS", "gfx90a,gfx1100"), ("DELAY_US", "2000")], || {
        let mut y = RocArray::<f32>::zeros(64)?;
        for card in cards().iter().cycle().take(6) {
            let step = || {
                let (mut next, stream) = (y.to_device(card)?, Stream::new()?);
                // The pool may give the first temporary's memory to the second.
                saxpy(1.0, &RocArray::from(&[1.0; 64]), &mut next).on(&stream).launch(64)?;
                saxpy(1.0, &RocArray::from(&[100.0; 64]), &mut next).launch(64).map(|()| next)
            };
            y = thread::scope(|scope| scope.spawn(|| card.scope(step)).join().unwrap())?;
        }
        assert_eq!(y.to_vec()?, [606.0; 64]);
        Ok(())
    });
}

/// Only the first card has a large BAR, so the second can reach it but not the other way round.
#[test]
fn arrays_move_between_cards_with_one_way_peer_access() {
    on(&[("TARGETS", "gfx942,gfx1100")], || {
        let [large, small] = &cards()[..] else { panic!("two cards") };
        assert!(small.is_peer_of(large)? && !large.is_peer_of(small)?);
        let there = large.scope(|| RocArray::from_slice(&[3u32; 1000]))?.to_device(small)?;
        assert_eq!(there.to_device(large)?.to_vec()?, [3; 1000]);
        Ok(())
    });
}

#[test]
fn a_card_with_much_shared_memory_sorts_in_long_tiles() {
    on(&[("SHARED_KIB", "160")], || {
        assert_eq!(Device::current()?.limits().shared_bytes, 160 << 10);
        let random = &mut Random(5);
        let keys: Vec<_> = (0..3 * 8192 + 1).map(|_| random.bits() as u32).collect();
        let mut order: Vec<_> = (0..keys.len()).collect();
        order.sort_by_key(|&i| keys[i]);
        let on_card = RocArray::from(&keys);
        assert_eq!(on_card.argsort()?.to_vec()?, order);
        assert_eq!(on_card.sorted()?.to_vec()?, order.iter().map(|&i| keys[i]).collect::<Vec<_>>());
        Ok(())
    });
}
