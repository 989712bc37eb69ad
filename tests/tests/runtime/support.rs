//! Kernels and tools that the tests share.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{Sender, channel};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use rocarray::prelude::*;
use rocarray::{Error, Result};

pub const MIB: usize = 1 << 20;
pub const NONE: [&str; 0] = [];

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

/// As [`mix`], for any view of three axes. Its launch has one work-item.
#[roc_kernel]
pub fn mix_view(x: ViewMut<u32, 3>, salt: u32) {
    let [planes, rows, columns] = x.shape();
    for at in 0..planes * rows * columns {
        let index = [at / columns / rows, at / columns % rows, at % columns];
        x[index] = x[index] * 31 + salt;
    }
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

#[track_caller]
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
    while atomic_load(&flag[0]) == 0 && left > 0 {
        left -= 1;
    }
}

/// Holds a GPU's stream up until it is opened, so that a test does not depend on timing.
///
/// The host opens it by a store to pinned memory. A copy or a kernel could queue behind the gate,
/// since streams share the GPU's few copy engines and hardware queues.
///
/// Loading a kernel or freeing memory may wait for the whole device, so a test with a gate runs
/// alone and warms up first.
pub struct Gate {
    pub inside: RocArray<u32>,
    outside: &'static AtomicU32,
}

impl Gate {
    #[track_caller]
    pub fn new() -> Self {
        let pinned = Box::leak(Box::new(PinnedArray::<u32>::zeros(128).unwrap()));
        let start = pinned.as_mut_slice().unwrap().as_mut_ptr();
        let flag = start.wrapping_add(start.align_offset(256));
        // SAFETY: the word is in pinned memory that is never freed, which the device reaches at the
        // same address. Both sides only access it atomically.
        let mut gate = unsafe {
            let inside = RocArray::from_raw_parts(&Device::current().unwrap(), flag, 1, ());
            Self { inside: inside.unwrap(), outside: AtomicU32::from_ptr(flag) }
        };
        wait_at_gate(&mut gate.inside, 0).launch(1).unwrap();
        synchronize().unwrap();
        gate
    }

    /// Queues a kernel that runs until `open`, or for about a minute.
    #[track_caller]
    pub fn close(&mut self, stream: &Stream) {
        self.set(false);
        wait_at_gate(&mut self.inside, 1 << 26).on(stream).launch(1).unwrap();
    }

    pub fn open(&mut self) {
        self.set(true);
    }

    pub fn set(&mut self, is_open: bool) {
        self.outside.store(is_open.into(), SeqCst);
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

pub fn pool() -> rocarray::Pool {
    Device::current().unwrap().pool()
}

struct Signal(Sender<()>);

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        let _ = self.0.send(());
    }
}

/// Polls again only when woken, and calls `pending` each time that the future is not ready.
pub fn block_on<F: IntoFuture>(future: F, mut pending: impl FnMut()) -> F::Output {
    let (sender, woken) = channel();
    let (waker, mut future) = (Waker::from(Arc::new(Signal(sender))), pin!(future.into_future()));
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return output;
        }
        pending();
        woken.recv_timeout(Duration::from_secs(120)).expect("a wake-up");
    }
}
