//! Each call into HIP fails in turn. That may cost the operation, but never gives a wrong result,
//! a panic, a hang or an abort.

use hip_sys::hip::Hip;
use rocarray::prelude::*;
use rocarray::{Error, Result};
use rocarray_tests::{Child, has, require};

use crate::{check_saxpy, saxpy};

/// A status that no caller has a use for.
const UNKNOWN: i32 = 999;
/// The first calls of each function that are made to fail, one in each run.
const CALLS: usize = 4;

fn on_other_streams() -> Result<()> {
    let (x, mut y) = (RocArray::from_slice(&[1.0; 64])?, RocArray::zeros(64)?);
    let (stream, start) = (Stream::new()?, Event::record()?);
    saxpy(2.0, &x, &mut y).on(&stream).launch(64)?;
    saxpy(3.0, &x, &mut y).launch(64)?;
    let end = Event::record()?;
    end.is_reached()?;
    end.synchronize()?;
    end.elapsed_since(&start)?;
    stream.is_idle()?;
    assert_eq!(y.to_vec()?, [5.0; 64]);
    Ok(())
}

fn replayed() -> Result<()> {
    let (x, mut y) = (RocArray::from_slice(&[1.0; 64])?, RocArray::zeros(64)?);
    let graph = Graph::capture(|| (0..3).try_for_each(|_| saxpy(1.0, &x, &mut y).launch(64)))?;
    graph.launch()?;
    assert_eq!(y.to_vec()?, [3.0; 64]);
    Ok(())
}

fn in_other_memory() -> Result<()> {
    let mut unified = RocArray::<f32>::unified(64)?;
    PinnedArray::from_slice(&[7.0; 64])?.copy_to(&mut unified)?;
    let mut registered = PinnedArray::register(&mut vec![0.0; 64])?;
    registered.copy_from(&unified)?;
    assert_eq!(registered.into_vec()?, [7.0; 64]);
    let current = Device::current()?;
    for other in Device::all().iter().filter(|other| other.backend() == current.backend()) {
        assert_eq!(RocArray::from_slice(&[8u8; 64])?.to_device(other)?.to_vec()?, [8; 64]);
    }
    current.free_memory()?;
    current.pool().trim();
    Ok(())
}

fn survive(function: &str) {
    if let Err(error) = Device::current() {
        return assert!(matches!(error, Error::NoDevice { .. }), "{error}");
    }
    let programs = [check_saxpy, on_other_streams, replayed, in_other_memory];
    for program in programs {
        if let Err(error) = program() {
            let named = matches!(&error, Error::Driver { call, code: UNKNOWN, .. } if function.starts_with(call));
            assert!(named, "{error}");
            program().expect("the same program works once HIP does");
        }
    }
}

#[test]
fn any_call_may_fail() {
    let injected = || std::env::var("AMD_CARD_FAIL").unwrap();
    let child =
        || Child::of(|| survive(injected().split(':').next().unwrap().trim_end_matches("R0600")));
    // A child may have no device, so it leaves before the check for one.
    if child().is_none() || !has("emulator") {
        return;
    }
    let mut never_called = Vec::new();
    // `hipGetErrorName` gives a text, so it has no way to fail.
    let functions = Hip::SIGNATURES.iter().map(|signature| signature.name);
    for function in functions.filter(|&name| name != "hipGetErrorName") {
        for skip in 0..CALLS {
            let child = child().unwrap();
            let outcome =
                child.env("AMD_CARD_FAIL", format!("{function}:{UNKNOWN}:{skip}")).passes();
            if !outcome.stderr.contains("AMD card: injected") {
                never_called.extend((skip == 0).then_some(function));
                break;
            }
        }
    }
    assert!(Hip::SIGNATURES.len() - never_called.len() >= 40, "not reached: {never_called:?}");
}

#[test]
fn an_allocation_is_tried_again_once_the_cache_is_released() {
    require!("emulator");
    let child = Child::of(|| {
        drop(RocArray::<u8>::zeros(40 << 20).unwrap());
        let kept = RocArray::<u8>::zeros(48 << 20).unwrap();
        let error = RocArray::<u8>::zeros(48 << 20).unwrap_err();
        assert!(
            matches!(error, Error::OutOfMemory { requested, .. } if requested == 48 << 20),
            "{error}"
        );
        drop(kept);
        check_saxpy().unwrap();
    });
    child.map(|child| child.env("AMD_CARD_MEMORY_MIB", "80").passes());
}
