//! A queue of a copy engine, whose packets HSA's `sdma_registers.h` defines.

use std::sync::atomic::Ordering::SeqCst;

use super::Queue;
use crate::driver::events;
use crate::{card_clock, fatal};

const NOP: u8 = 0;
const COPY: u8 = 1;
const FENCE: u8 = 5;
const TRAP: u8 = 6;
const POLL: u8 = 8;
const ATOMIC: u8 = 10;
const FILL: u8 = 11;
const TIMESTAMP: u8 = 13;
const CACHE_CONTROL: u8 = 17;

/// The sub-operation of a copy of one run of bytes.
const LINEAR: u8 = 0;
/// The top bits of the header of an atomic that adds 64 bits.
const ADD_64: u32 = 47;

pub fn serve(queue: &Queue) -> Option<()> {
    let ring = &queue.ring;
    let (read, written) = (queue.long(ring.read_index), queue.long(ring.write_index));
    loop {
        // The indices count bytes, and no packet straddles the end of the ring.
        let index = read.load(SeqCst);
        queue.wait_until(|| written.load(SeqCst) > index)?;
        let word = |i: u64| queue.word(ring.start + index % ring.bytes + 4 * i).load(SeqCst);
        let long = |i| u64::from(word(i)) | u64::from(word(i + 1)) << 32;
        let header = word(0);
        let words = match (header as u8, (header >> 8) as u8) {
            (NOP, _) => 1 + (header >> 16 & 0x3fff),
            (COPY, LINEAR) => {
                let len = u64::from(word(1) & 0x3fff_ffff) + 1;
                queue.begin(format_args!("a copy of {len} bytes"));
                copy(queue, long(5), long(3), len);
                7
            }
            (FILL, _) => {
                let (start, len, value) = (long(1), u64::from(word(4) & 0x3f_ffff) + 1, word(3));
                (start..start + len).step_by(4).for_each(|at| queue.word(at).store(value, SeqCst));
                5
            }
            (FENCE, _) => {
                queue.word(long(1)).store(word(3), SeqCst);
                4
            }
            (TRAP, _) => {
                events::set(word(1) & 0xfff_ffff);
                2
            }
            (POLL, _) => {
                // Without the top bit, the packet polls a register, to flush the host's writes.
                if header >> 31 != 0 {
                    let (polled, wanted, mask) = (queue.word(long(1)), word(3), word(4));
                    queue.wait_until(|| polled.load(SeqCst) & mask == wanted)?;
                }
                6
            }
            (ATOMIC, _) if header >> 25 == ADD_64 => {
                queue.long(long(1)).fetch_add(long(3), SeqCst);
                8
            }
            (TIMESTAMP, _) => {
                queue.long(long(1)).store(card_clock(), SeqCst);
                3
            }
            (CACHE_CONTROL, _) => 5,
            _ => fatal(format!("unknown packet {header:#010x} for a copy engine")),
        };
        read.store(index + 4 * u64::from(words), SeqCst);
    }
}

fn copy(queue: &Queue, to: u64, from: u64, len: u64) {
    let mut done = 0;
    while done < len {
        let [(to, room), (from, left)] = [to, from].map(|start| queue.translate(start + done));
        let count = (len - done).min(room).min(left);
        // SAFETY: both runs are mapped for at least `count` bytes.
        unsafe { to.copy_from(from, count as usize) };
        done += count;
    }
}
