//! A queue of the command processor, whose packets `hsa.h` and `hsa_ext_amd.h` define.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use amd_isa::{Dispatch, Processor};

use super::Queue;
use crate::driver::events;
use crate::driver::memory::PageTables;
use crate::hooks::shared_memory;
use crate::settings::{self, settings};
use crate::{card_clock, fatal};

const PACKET_BYTES: u64 = 64;

// The types of packets.
const VENDOR: u8 = 0;
const INVALID: u8 = 1;
const KERNEL_DISPATCH: u8 = 2;
const BARRIER_AND: u8 = 3;
// The formats of AMD's own packets. HSA uses the first only to flush caches.
const PM4_COMMANDS: u8 = 1;
const BARRIER_VALUE: u8 = 2;

// Offsets in `amd_queue_t`.
const QUEUE_SIZE: u64 = 24;
const QUEUE_WRITE_INDEX: u64 = 56;
// Offsets in `amd_signal_t`.
const SIGNAL_VALUE: u64 = 8;
const SIGNAL_MAILBOX: u64 = 16;
const SIGNAL_EVENT: u64 = 24;
const SIGNAL_START: u64 = 32;
const SIGNAL_END: u64 = 40;

pub fn serve(queue: &Queue) -> Option<()> {
    let (ring, card) = (&queue.ring, &settings().cards[queue.ring.card]);
    let (pages, seed) = (Arc::new(PageTables(ring.card)), settings().seed);
    let mut processor =
        Processor::new(card.target, card.compute_units, settings::llvm(), pages, seed);
    let structure = ring.write_index - QUEUE_WRITE_INDEX;
    let (read, written) = (queue.long(ring.read_index), queue.long(ring.write_index));
    loop {
        let index = read.load(SeqCst);
        queue.wait_until(|| written.load(SeqCst) > index)?;
        let slots = u64::from(queue.word(structure + QUEUE_SIZE).load(SeqCst));
        let address = ring.start + index % slots * PACKET_BYTES;
        let header = queue.word(address);
        queue.wait_until(|| header.load(SeqCst) as u8 != INVALID)?;

        let packet: [u64; 8] =
            std::array::from_fn(|i| queue.long(address + 8 * i as u64).load(SeqCst));
        let value = |signal| queue.long(signal + SIGNAL_VALUE).load(SeqCst) as i64;
        let mut started = card_clock();
        match (packet[0] as u8, (packet[0] >> 16) as u8) {
            (KERNEL_DISPATCH, _) => {
                let mut dispatch = Dispatch {
                    packet: address,
                    queue: structure,
                    id: index,
                    ..dispatch_of(packet)
                };
                let Dispatch { grid, group, shared_bytes, .. } = dispatch;
                queue.begin(format_args!("a kernel of {grid:?} in groups of {group:?}"));
                started = card_clock();
                if shared_memory::is_hidden_from_hip() {
                    dispatch.shared_bytes = card.shared_kib << 10;
                }
                if shared_bytes > card.shared_kib << 10 {
                    fatal(format!("a group asks for {shared_bytes} bytes of shared memory"));
                } else if settings().run_kernels
                    && let Err(error) = processor.run(dispatch)
                {
                    fatal(format!("{error}, on {} with AMD_CARD_SEED={seed}", card.target));
                }
            }
            (BARRIER_AND, _) => {
                for &signal in packet[1..6].iter().filter(|&&signal| signal != 0) {
                    queue.wait_until(|| value(signal) == 0)?;
                }
            }
            (VENDOR, BARRIER_VALUE) => {
                let [_, signal, wanted, mask, condition, ..] = packet;
                queue.wait_until(|| {
                    signal == 0
                        || holds(condition as u32, value(signal) & mask as i64, wanted as i64)
                })?;
            }
            (VENDOR, PM4_COMMANDS) => {}
            _ => fatal(format!("unknown packet {:#010x}", packet[0] as u32)),
        }
        header.store(INVALID.into(), SeqCst);
        read.store(index + 1, SeqCst);
        complete(queue, packet[7], started);
    }
}

fn dispatch_of(packet: [u64; 8]) -> Dispatch {
    let word = |i: usize| (packet[i / 2] >> (32 * (i % 2))) as u32;
    Dispatch {
        group: [word(1) & 0xffff, word(1) >> 16, word(2) & 0xffff],
        grid: [word(3), word(4), word(5)],
        private_bytes: word(6),
        shared_bytes: word(7),
        descriptor: packet[4],
        arguments: packet[5],
        packet: 0,
        queue: 0,
        id: 0,
    }
}

/// Whether a signal's value meets an `hsa_signal_condition_t`.
fn holds(condition: u32, value: i64, wanted: i64) -> bool {
    [value == wanted, value != wanted, value < wanted, value >= wanted][condition as usize]
}

/// Stamps a packet's completion signal with the times, lowers it, and raises its interrupt.
fn complete(queue: &Queue, signal: u64, started: u64) {
    if signal == 0 {
        return;
    }
    queue.long(signal + SIGNAL_START).store(started, SeqCst);
    queue.long(signal + SIGNAL_END).store(card_clock(), SeqCst);
    // The host may destroy the signal as soon as it is lowered.
    let has_event = queue.long(signal + SIGNAL_MAILBOX).load(SeqCst) != 0;
    let event = queue.word(signal + SIGNAL_EVENT).load(SeqCst);
    queue.long(signal + SIGNAL_VALUE).fetch_sub(1, SeqCst);
    if has_event {
        events::set(event);
    }
}
