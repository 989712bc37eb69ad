//! Kernels and tools that the tests share.

use rocarray::prelude::*;
use rocarray::{Error, ForeignCall, Result};

pub const MIB: usize = 1 << 20;

#[roc_kernel]
pub fn fill(out: &mut [u32], value: u32) {
    out[global_id().x] = value;
}

/// Two of these give different results in different orders.
#[roc_kernel]
pub fn mix(x: &mut [u32], salt: u32) {
    let i = global_id().x;
    x[i] = x[i] * 31 + salt;
}

pub fn mixed(x: u32, salt: u32) -> u32 {
    x.wrapping_mul(31).wrapping_add(salt)
}

#[roc_kernel]
pub fn copy(from: &[u32], to: &mut [u32]) {
    let i = global_id().x;
    to[i] = from[i];
}

/// Fails in every work-item, with a reason that tells launches apart.
#[roc_kernel]
pub fn fail(out: &mut [u32], tag: u32) {
    if out.len() < 1 << 40 {
        panic!("tag {}", tag);
    }
    out[0] = tag;
}

pub fn array(len: usize, value: u32) -> RocArray<u32> {
    RocArray::from(vec![value; len])
}

#[track_caller]
pub fn assert_all(array: &RocArray<u32>, value: u32) {
    let wrong = array.to_vec().unwrap().into_iter().enumerate().find(|&(_, x)| x != value);
    assert_eq!(wrong, None, "expected {value} everywhere");
}

/// The reasons of the faults that a wait reported.
#[track_caller]
pub fn reasons<T>(result: Result<T>) -> Vec<String> {
    match result {
        Ok(_) => Vec::new(),
        Err(Error::Faults(faults)) => faults.iter().map(|f| f.reason().to_owned()).collect(),
        Err(other) => panic!("not a fault: {other}"),
    }
}

#[track_caller]
pub fn assert_says<T>(result: Result<T>, words: &str) {
    let text = result.map(drop).expect_err("an error").to_string();
    assert!(text.contains(words), "`{words}` is not in: {text}");
}

/// Runs `body` on a new thread, to the end of its thread-locals.
pub fn elsewhere<R: Send>(body: impl FnOnce() -> R + Send) -> R {
    std::thread::scope(|scope| scope.spawn(body).join().unwrap())
}

#[roc_kernel]
fn wait_at_gate(flag: &mut [u32], patience: u64) {
    let mut left = patience;
    while atomic_add(&mut flag[0], 0) == 0 && left > 0 {
        left -= 1;
    }
}

/// Holds a GPU's stream up until it is opened, so that a test does not depend on timing.
///
/// Loading a kernel or freeing memory may wait for the whole device, so a test with a gate runs
/// alone and warms up first.
pub struct Gate {
    inside: RocArray<u32>,
    outside: RocArray<u32>,
    opener: Stream,
}

impl Gate {
    pub fn new() -> Self {
        let (mut inside, opener) = (array(1, 0), Stream::new().unwrap());
        let start = ForeignCall::new("gate").write(&mut inside);
        // SAFETY: `inside` lives as long, and one kernel reads it atomically while a copy sets it.
        let outside = unsafe { RocArray::from_raw_parts(inside.device(), start, 1, ()) }.unwrap();
        let mut gate = Self { inside, outside, opener };
        wait_at_gate(&mut gate.inside, 0).launch(1).unwrap();
        synchronize().unwrap();
        gate.open();
        gate
    }

    /// Queues a kernel that runs until `open`, or for some tens of seconds.
    pub fn close(&mut self, stream: &Stream) {
        self.set(0);
        let patience = if rocarray_tests::on_emulator() { 1 << 33 } else { 1 << 26 };
        wait_at_gate(&mut self.inside, patience).on(stream).launch(1).unwrap();
    }

    pub fn open(&mut self) {
        self.set(1);
    }

    fn set(&mut self, value: u32) {
        self.opener.scope(|| self.outside.copy_from_slice(&[value])).unwrap();
        self.opener.synchronize().unwrap();
    }
}

/// A stream that has launched and copied before, and so allocates nothing more.
pub fn warm_stream() -> Stream {
    let stream = Stream::new().unwrap();
    stream.scope(|| {
        let (mut x, mut y) = (array(64, 0), array(64, 0));
        fill(&mut x, 1).launch(64).unwrap();
        mix(&mut x, 1).launch(64).unwrap();
        copy(&x, &mut y).launch(64).unwrap();
        fail(&mut x, 0).launch(1).unwrap();
    });
    assert_eq!(reasons(stream.synchronize()), ["tag 0"]);
    stream
}
