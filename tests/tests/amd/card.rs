//! The emulated card catches what it claims to, so that a pass on it means something.

use std::collections::HashSet;

use rocarray::prelude::*;
use rocarray::source::Program;
use rocarray_tests::{Child, require};

use crate::check_saxpy;

/// Runs `body` as a kernel of HIP C++ over `out`, which has 1024 zeros, and gives them back.
fn run(body: &str, groups: usize) -> Vec<i32> {
    let source = format!("extern \"C\" __global__ void probe(volatile int* out) {{ {body} }}");
    let module = Program::new("probe.hip", &source).load().unwrap();
    let mut out = RocArray::<i32>::zeros(1024).unwrap();
    let call = module.kernel("probe").unwrap();
    // SAFETY: the argument fits the parameter. The card stops the kernels that leave the array.
    unsafe { call.call().arg(&mut out).launch(Grid::groups(groups).of(64)) }.unwrap();
    out.to_vec().unwrap()
}

fn dies(saying: &str, body: &str) {
    require!("emulator");
    let Some(child) = Child::of(|| drop(run(body, 1))) else { return };
    let outcome = child.run();
    assert!(outcome.status.code().is_none() && outcome.stderr.contains(saying), "{outcome:?}");
}

#[test]
fn an_access_to_unmapped_memory_is_fatal() {
    dies("stray write of 4 bytes", "out[1ull << 38] = 1;");
}

#[test]
fn an_access_past_shared_memory_is_fatal() {
    dies("of shared memory", "volatile __shared__ int tile[64]; out[0] = tile[out[1] + 4096];");
}

#[test]
fn an_access_past_scratch_memory_is_fatal() {
    dies("of scratch memory", "volatile int own[8] = {}; out[0] = own[out[1] + 4096];");
}

#[test]
fn an_unknown_instruction_is_fatal() {
    dies("unknown instruction in `v_lerp_u8", "asm volatile(\"v_lerp_u8 v0, v0, v0, v0\");");
}

#[test]
fn a_trap_is_fatal() {
    dies("a trap", "__builtin_trap();");
}

#[test]
fn the_seed_decides_a_race_between_groups() {
    require!("emulator");
    // One work-item of each group counts, with a plain load and store.
    let racy = "if (threadIdx.x == 0) for (int i = 0; i < 1000; ++i) out[0] = out[0] + 1;";
    let child = || Child::of(|| println!("total {}", run(racy, 8)[0]));
    if child().is_none() {
        return;
    }
    let totals = ["1", "2", "3", "3"].map(|seed| {
        let stdout = child().unwrap().env("AMD_CARD_SEED", seed).passes().stdout;
        stdout.split_once("total ").unwrap().1.lines().next().unwrap().parse::<i32>().unwrap()
    });
    assert!(totals.iter().all(|&total| total < 8000), "no update was lost: {totals:?}");
    assert_eq!((HashSet::from(totals).len(), totals[2]), (3, totals[3]), "{totals:?}");
}

#[test]
fn large_copies_use_a_copy_engine() {
    require!("emulator");
    let child = Child::of(|| {
        let host: Vec<u32> = (0..1 << 20).collect();
        assert_eq!(RocArray::from(&host).to_vec().unwrap(), host);
    });
    let Some(child) = child else { return };
    assert!(child.env("AMD_CARD_TRACE", "1").passes().stderr.contains("a copy of"));
}

#[test]
fn queues_run_beside_the_host() {
    require!("emulator");
    let child = Child::of(|| {
        check_saxpy().unwrap();
        let (x, mut y) = (RocArray::zeros(1003).unwrap(), RocArray::zeros(1003).unwrap());
        (0..4).for_each(|_| crate::saxpy(2.0, &x, &mut y).launch(1003).unwrap());
        let event = Event::record().unwrap();
        assert!(!event.is_reached().unwrap());
        event.synchronize().unwrap();
    });
    child.map(|child| child.env("AMD_CARD_DELAY_US", "300000").passes());
}
