//! Copies of any views between devices, and to and from pinned memory.

use rocarray::prelude::*;
use rocarray::{Error, Result, fuse};
use rocarray_tests::{Child, alone, require};

use crate::support::*;

fn counting(shape: [usize; 2]) -> RocArray<u32> {
    RocArray::from(Vec::from_iter(0..(shape[0] * shape[1]) as u32)).reshape(shape).unwrap()
}

/// Copies views of each kind, in order with the kernels around them and with no new array.
fn exchange_views(from: &Device, to: &Device) -> Result<()> {
    let (mut x, mut y) = (from.scope(|| counting([3, 3])), to.scope(|| counting([3, 3])));
    let allocations = || [from, to, &Device::cpu()].map(|device| device.pool().stats().allocations);
    let before = allocations();
    mix(&mut x, 0).launch(9)?;
    y.slice_mut(s![0])?.copy_from(&x.slice(s![2])?)?;
    y.slice_mut(s![1])?.copy_from(&x.slice(s![..;-1, 1])?)?;
    y.slice_mut(s![1.., 0])?.copy_from(&x.slice(s![0, 1..])?)?;
    fuse(|| y.slice_mut(s![1.., 2])?.copy_from(&x.slice(s![1.., 2])?))?;
    fill(&mut x, 0).launch(9)?;
    assert_eq!(allocations(), before);
    assert_eq!(y.to_vec()?, [186, 217, 248, 31, 124, 155, 62, 7, 248], "{from} to {to}");

    fail(&mut x, 1).launch(1)?;
    y.slice_mut(s![.., 0])?.copy_from(&x.slice(s![.., 1])?)?;
    assert_eq!(elsewhere(|| reasons(y.to_vec())), ["tag 1"]);
    assert_eq!(reasons(synchronize()), ["tag 1"]);
    // Neither the old values nor the last copy's relays leave a mark.
    x.copy_from_slice(&[4; 9])?;
    y.t_mut().copy_from(&x.slice(s![.., 0])?)?;
    elsewhere(|| assert_all(&y, 4));
    Ok(())
}

#[test]
fn views_are_copied_between_any_two_devices() {
    alone(|| {
        let devices = [Device::current().unwrap(), Device::cpu_wave64()];
        for (from, to) in devices.iter().flat_map(|from| devices.iter().map(move |to| (from, to))) {
            exchange_views(from, to).unwrap();
        }
    });
}

#[test]
fn views_are_copied_between_gpus_with_and_without_peer_access() {
    require!("emulator");
    for is_peer in ["1", "0"] {
        let Some(child) = Child::of(|| {
            let [first, second] = ["hip:0", "hip:1"].map(|name| name.parse::<Device>().unwrap());
            let has_large_bar = std::env::var("AMD_CARD_LARGE_BAR").unwrap() == "1";
            assert_eq!(second.is_peer_of(&first).unwrap(), has_large_bar);
            exchange_views(&first, &second).unwrap();
            // More than a relay holds.
            let long = first.scope(|| counting([9, MIB / 4]));
            assert_eq!(long.to_device(&second).unwrap().to_vec().unwrap(), long.to_vec().unwrap());
        }) else {
            return;
        };
        let target = Device::current().unwrap().target().unwrap().to_string();
        let target = target.split(':').next().unwrap();
        let child = child.env("AMD_CARD_TARGETS", format!("{target},{target}"));
        child.env("ROCARRAY_DEVICE", "hip:0").env("AMD_CARD_LARGE_BAR", is_peer).passes();
    }
}

#[test]
fn a_view_that_is_larger_than_a_relay_goes_in_pieces() {
    // The emulated card would take too long over the kernels.
    let device =
        if rocarray_tests::on_emulator() { Device::cpu() } else { Device::current().unwrap() };
    let long = 2 * MIB + 3;
    let x = device.scope(|| counting([2, long]));
    let mut y = Device::cpu_wave64().scope(|| RocArray::zeros([2, long])).unwrap();
    y.slice_mut(s![..;-1]).unwrap().copy_from(&x.reverse(1).unwrap()).unwrap();
    let backwards = || (0..2 * long as u32).rev();
    assert!(y.to_vec().unwrap().into_iter().eq(backwards()));
    let mut host = PinnedArray::zeros(2 * long).unwrap();
    host.copy_from(&x.slice(s![..;-1, ..;-1]).unwrap()).unwrap();
    assert!(host.as_slice().unwrap().iter().copied().eq(backwards()));
}

#[test]
fn elements_are_converted_between_the_host_and_a_gpu() {
    let values = [Some((1u8, 2u32)), None, Some((3, 4)), None];
    let mut there = Device::cpu_wave64().scope(|| RocArray::from(&values));
    let mut here = RocArray::from(&[None; 4]);
    here.copy_from(&there).unwrap();
    assert_eq!(here.to_vec().unwrap(), values);
    there.slice_mut(s![..;-1]).unwrap().copy_from(&here).unwrap();
    assert!(there.to_vec().unwrap().into_iter().rev().eq(values));
}

#[test]
fn a_copy_that_cannot_be_made_says_why_and_changes_nothing() {
    let (mut here, there) = (array(3, 1), Device::cpu_wave64().scope(|| array(2, 2)));
    assert_says(here.copy_from(&there), "shape [2] to [3]");
    let captured = Graph::capture(|| here.slice_mut(s![..;2])?.copy_from(&there));
    assert!(matches!(captured, Err(Error::DeviceMismatch { .. })), "{captured:?}");
    here.slice_mut(s![..0]).unwrap().copy_from(&there.slice(s![..0]).unwrap()).unwrap();
    assert_all(&here, 1);
}

#[test]
fn a_strided_pinned_copy_returns_at_once_and_takes_nothing_from_the_pool() {
    require!("gpu");
    alone(|| {
        let (mut gate, stream, mut x) = (Gate::new(), warm_stream(), counting([3, 3]));
        let mut hosts =
            [PinnedArray::zeros(3), PinnedArray::register(&mut vec![0; 3])].map(Result::unwrap);
        let mut swap_columns = |x: &mut RocArray<u32>| {
            hosts[0].copy_from(&x.slice(s![.., 0])?)?;
            hosts[1].copy_from(&x.slice(s![.., 2])?)?;
            hosts[0].copy_to(&mut x.slice_mut(s![.., 2])?)?;
            hosts[1].copy_to(&mut x.slice_mut(s![..;-1, 0])?)
        };
        let before = pool().stats().allocations;
        stream.scope(|| swap_columns(&mut x)).and(synchronize()).unwrap();
        gate.close(&stream);
        stream.scope(|| swap_columns(&mut x)).unwrap();
        assert!(!stream.is_idle().unwrap());
        gate.open();
        assert_eq!(pool().stats().allocations, before);
        assert_eq!(x.to_vec().unwrap(), [6, 1, 8, 3, 4, 5, 0, 7, 2]);
    });
}
