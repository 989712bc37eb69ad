//! Machines and ROCm releases that the stand-in can pretend to be.

use std::thread;

use rocarray::prelude::*;
use rocarray::{Backend, Result};
use rocarray_tests::{Child, Random, require};

use crate::{check_saxpy, hip, saxpy};

/// Runs `body` on a stand-in with these settings, and gives what it wrote to standard error.
fn on(settings: &[(&str, &str)], body: impl FnOnce() -> Result<()>) -> Option<String> {
    let child = Child::of(|| body().unwrap())?.without("ROCARRAY_DEVICE");
    // Only here: with its settings, the child may have no usable card.
    require!("emulator");
    let set = |child: Child, (name, value): &(&str, &str)| {
        child.env(&format!("HIP_STANDIN_{name}"), value)
    };
    Some(settings.iter().fold(child, set).passes().stderr)
}

fn cards() -> Vec<Device> {
    Device::all().into_iter().filter(|device| device.backend() == Backend::Hip).collect()
}

#[test]
fn a_discrete_card_is_preferred_to_an_integrated_one() {
    on(&[("DEVICES", "gfx1151,gfx1100")], || {
        assert_eq!(Device::current()?.to_string(), "hip:1");
        check_saxpy()
    });
}

#[test]
fn rocm_without_a_card_is_quiet() {
    let stderr = on(&[("DEVICES", "")], || {
        assert_eq!(cards(), []);
        check_saxpy()
    });
    assert!(stderr.is_none_or(|text| !text.contains("rocarray:")));
}

#[test]
fn a_card_that_the_compiler_does_not_know_is_an_error() {
    on(&[("DEVICES", "gfx1999")], || {
        let error = cards()[0].scope(check_saxpy).unwrap_err().to_string();
        assert!(
            error.contains("does not support gfx1999") && error.contains("it supports"),
            "{error}"
        );
        Ok(())
    });
}

#[test]
fn graphs_work_where_hip_refuses_nodes_from_modules() {
    on(&[("VERSION", "50221153")], || {
        let (x, mut y) = (RocArray::from(&[1.0; 8]), RocArray::zeros(8)?);
        let graph = Graph::capture(|| (0..3).try_for_each(|_| saxpy(1.0, &x, &mut y).launch(8)))?;
        graph.launch().and_then(|()| graph.launch())?;
        assert_eq!(y.to_vec()?, [6.0; 8]);
        Ok(())
    });
}

#[test]
fn foreign_code_may_change_the_current_device() {
    on(&[("DEVICES", "gfx90a:sramecc+:xnack-,gfx1100")], || {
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
    on(&[("DEVICES", "gfx90a:sramecc+:xnack-,gfx1100"), ("DELAY_US", "2000")], || {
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
