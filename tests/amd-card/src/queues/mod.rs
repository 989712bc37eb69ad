//! The queues of the cards. Each is a thread that polls its ring, and runs one packet at a time.

mod aql;
mod sdma;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use amd_isa::AddressSpace;
use parking_lot::Mutex;

use crate::driver::memory::PageTables;
use crate::fatal;
use crate::settings::settings;

/// A ring of packets. The addresses are the card's.
pub struct Ring {
    pub card: usize,
    pub start: u64,
    pub bytes: u64,
    pub write_index: u64,
    pub read_index: u64,
}

struct Queue {
    id: u32,
    ring: Ring,
    stop: AtomicBool,
}

type Running = (Arc<Queue>, JoinHandle<()>);

static QUEUES: Mutex<BTreeMap<u32, Running>> = Mutex::new(BTreeMap::new());

/// Starts a queue of kernels, or else of a copy engine, and gives its id.
pub fn create(ring: Ring, is_aql: bool) -> u32 {
    let mut queues = QUEUES.lock();
    let id = (0..).find(|id| !queues.contains_key(id)).expect("there are few queues");
    let queue = Arc::new(Queue { id, ring, stop: AtomicBool::new(false) });
    let (serve, own) = (if is_aql { aql::serve } else { sdma::serve }, queue.clone());
    let thread = thread::Builder::new().name(format!("amd-queue-{id}")).spawn(move || {
        if std::panic::catch_unwind(|| serve(&own)).is_err() {
            fatal("a queue panicked");
        }
    });
    queues.insert(id, (queue, thread.unwrap_or_else(|error| fatal(error))));
    id
}

pub fn destroy(id: u32) -> Option<()> {
    let (queue, thread) = QUEUES.lock().remove(&id)?;
    queue.stop.store(true, SeqCst);
    thread.join().ok()
}

impl Queue {
    /// The host's pointer for an address of the card, and how many bytes from there are mapped.
    fn translate(&self, address: u64) -> (*mut u8, u64) {
        let Some(region) = PageTables(self.ring.card).find(address) else {
            fatal(format!("stray access at {address:#x} by a packet of queue {}", self.id))
        };
        let offset = address - region.start;
        ((region.host + offset as usize) as *mut u8, region.len - offset)
    }

    fn word(&self, address: u64) -> &AtomicU32 {
        assert!(address.is_multiple_of(4));
        // SAFETY: the word is aligned and mapped, and HSA keeps it so while a packet refers to it.
        unsafe { AtomicU32::from_ptr(self.translate(address).0.cast()) }
    }

    fn long(&self, address: u64) -> &AtomicU64 {
        assert!(address.is_multiple_of(8));
        // SAFETY: as for `word`.
        unsafe { AtomicU64::from_ptr(self.translate(address).0.cast()) }
    }

    /// Polls until `ready` holds, ever less often. Gives `None` if the queue is destroyed first.
    fn wait_until(&self, ready: impl Fn() -> bool) -> Option<()> {
        let (start, mut polls) = (Instant::now(), 0);
        while !ready() {
            if self.stop.load(SeqCst) {
                return None;
            }
            polls += 1;
            match polls {
                ..4 => thread::yield_now(),
                _ => thread::sleep((start.elapsed() / 8).min(Duration::from_millis(2))),
            }
        }
        Some(())
    }

    /// Traces a kernel or a copy, and rests before it if the queues are to be slow.
    fn begin(&self, work: std::fmt::Arguments) {
        if settings().trace {
            eprintln!("AMD card {}, queue {}: {work}", self.ring.card, self.id);
        }
        thread::sleep(settings().delay);
    }
}
