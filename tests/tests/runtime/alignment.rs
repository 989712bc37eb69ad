//! Structs with `repr(align)`.

use rocarray::prelude::*;
use rocarray::{ForeignCall, Target};

use crate::support::*;

#[derive(Clone, Copy, DeviceStruct)]
#[repr(C, align(256))]
struct Line {
    value: u32,
}

#[derive(Clone, Copy, DeviceStruct)]
#[repr(C, align(512))]
struct Sector {
    value: u32,
}

const REFUSAL: &str = "aligned to 512 bytes, but arrays are aligned to 256";

#[test]
fn arrays_are_aligned_to_256_bytes() {
    for len in 0..4 {
        let _before = RocArray::<u8>::zeros(1).unwrap();
        let pooled = RocArray::<Line>::zeros(len).unwrap();
        assert_eq!(ForeignCall::new("address").read(&pooled).addr() % 256, 0);
        assert!(PinnedArray::<Line>::zeros(len).unwrap().as_slice().unwrap().as_ptr().is_aligned());
        assert!(RocArray::<Line>::unified(len).unwrap().as_slice().unwrap().as_ptr().is_aligned());
    }
}

#[test]
fn an_element_that_needs_more_is_refused() {
    for len in [0, 1] {
        assert_says(RocArray::<Sector>::zeros(len), REFUSAL);
        assert_says(RocArray::<[Sector; 0]>::zeros(len), REFUSAL);
        assert_says(RocArray::<Sector>::unified(len), REFUSAL);
        assert_says(RocArray::full(len, Sector { value: 1 }), REFUSAL);
        assert_says(RocArray::from_slice(&vec![Sector { value: 1 }; len]), REFUSAL);
        assert_says(PinnedArray::<Sector>::zeros(len), REFUSAL);
    }
    let mut own = vec![Sector { value: 1 }];
    // SAFETY: the vector holds one element, and outlives the call.
    let foreign = unsafe { RocArray::from_raw_parts(&Device::cpu(), own.as_mut_ptr(), 1, ()) };
    assert_says(foreign, REFUSAL);
    // A vector's own memory is aligned as its elements need.
    assert!(PinnedArray::register(&mut own).unwrap().as_slice().unwrap().as_ptr().is_aligned());

    let x = array(3, 1);
    let wrapped = x.map(roc_fn!(|value: u32| -> Sector { Sector { value } }));
    assert_says(wrapped.map(roc_fn!(|sector: Sector| -> u32 { sector.value })).eval(), REFUSAL);
}

#[roc_kernel]
fn rotate(base: Sector, out: &mut [u32]) {
    let (bytes, sectors, one) =
        (shared_slice::<u8>(), shared_slice::<Sector>(), shared::<Sector>());
    let (i, next) = (local_id().x, (local_id().x + 1) % 3);
    let mut locals = [base; 2];
    locals[i % 2].value += i as u32;
    (bytes[i], sectors[i]) = (10, locals[i % 2]);
    if i == 0 {
        *one = base;
    }
    barrier();
    out[i] = sectors[next].value + bytes[next] as u32 + one.value;
}

#[test]
fn arguments_locals_and_shared_memory_take_any_alignment() {
    let (mut out, base, grid) = (array(3, 0), Sector { value: 100 }, Grid::groups(1).of(3));
    rotate(base, &mut out).shared_len(3).launch(grid).unwrap();
    assert_eq!(out.to_vec().unwrap(), [211, 212, 210]);

    for (compiler, target) in [("hiprtc", "gfx942"), ("nvrtc", "sm_90")] {
        if rocarray_tests::has(compiler) {
            let launch = rotate(base, &mut out).shared_len(3);
            let code = launch.compile(grid, &Target::new(target).unwrap()).unwrap();
            assert!(code.source().unwrap().contains("ROC_DYNAMIC_SHARED(dynamic, 512)"));
        }
    }
}
