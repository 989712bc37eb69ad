//! Finds the keys of a few ranks in long rows on a GPU, by radix select.
//!
//! Each pass settles one more byte of their ordinals, from the highest down. It counts the next digit
//! of the keys that share the bytes found so far, and takes the digit in which the rank falls. So the
//! keys are read once for each byte, and never moved.

use num_traits::AsPrimitive;

use super::LONGEST_SORTED;
use crate::Result;
use crate::algorithms::GROUP;
use crate::algorithms::input::Flat;
use crate::algorithms::primitive::{Bits, Primitive, from_ordinal, ordinal};
use crate::algorithms::sort::{DIGIT_BITS, DIGITS};
use crate::prelude::*;

/// The loads that a work-item has under way at once.
const BATCH: usize = 8;
/// Each key is compared with every target, and each target takes 1 KiB of shared memory.
const MOST_TARGETS: usize = 32;
/// The bounds of a group's keys. Its counts have 32 bits, and it ends with an atomic for each.
const CHUNKS: (usize, usize) = (1 << 13, 1 << 30);

/// What is known of one key that is wanted from one row.
#[derive(Clone, Copy, DeviceStruct)]
struct Target {
    /// The bytes of its ordinal that have been found. The others are zeros.
    prefix: u64,
    /// Its rank among the keys that have this prefix.
    rank: u64,
}

#[derive(Clone, Copy, DeviceStruct)]
struct Pass {
    /// The keys in a row.
    len: usize,
    /// The keys of one group.
    chunk: usize,
    /// The targets in a row.
    targets: usize,
    /// The bits below its digit.
    shift: usize,
}

/// Whether this is quicker than sorting rows of `len`, for so many targets in each.
pub(super) fn suits(device: &Device, len: usize, targets: usize) -> bool {
    !device.is_cpu() && targets <= MOST_TARGETS && len > LONGEST_SORTED.max(4 * DIGITS * targets)
}

/// Targets with one prefix share the counts of the first of them.
#[roc_kernel(__gpu_only)]
fn count_matches<K: Primitive>(keys: &[K], pass: Pass, targets: &[Target], counts: &mut [u64]) {
    let (own, item, chunks) = (shared_slice::<u32>(), local_id().x, pass.len.div_ceil(pass.chunk));
    let (row, place) = (group_id().x / chunks, group_id().x % chunks);
    let start = row * pass.len + place * pass.chunk;
    let chunk = &keys[start..start + pass.chunk.min(pass.len - place * pass.chunk)];
    let targets = &targets[row * pass.targets..(row + 1) * pass.targets];
    let known = <K::Bits>::truncated(u64::MAX << pass.shift << DIGIT_BITS);
    for slot in (item..own.len()).step_by(GROUP) {
        own[slot] = 0;
    }
    barrier();
    for at in (item..chunk.len()).step_by(BATCH * GROUP) {
        let (rest, mut read) = (&chunk[at..], [K::PLACEHOLDER; BATCH]);
        for i in 0..BATCH {
            if i * GROUP < rest.len() {
                read[i] = rest[i * GROUP];
            }
        }
        let (numbers, mut matches) =
            (read.map(|key: K| ordinal(key)), [MOST_TARGETS as u32; BATCH]);
        for target in (0..targets.len()).rev() {
            let prefix = <K::Bits>::truncated(targets[target].prefix);
            for i in 0..BATCH {
                matches[i] = if numbers[i] & known == prefix { target as u32 } else { matches[i] };
            }
        }
        for i in 0..BATCH {
            let low: u32 = (numbers[i] >> pass.shift).as_();
            let slot = (matches[i] * DIGITS as u32 + low % DIGITS as u32) as usize;
            if (slot < own.len()) & (i * GROUP < rest.len()) {
                atomic_add(&mut own[slot], 1);
            }
        }
    }
    barrier();
    for slot in (item..own.len()).step_by(GROUP) {
        if own[slot] != 0 {
            atomic_add(&mut counts[row * own.len() + slot], own[slot] as u64);
        }
    }
}

/// There is a group for each target, and in it a work-item for each digit.
#[roc_kernel(__gpu_only)]
#[inline]
fn choose_digits(targets: &[Target], pass: Pass, counts: &[u64], next: &mut [Target]) {
    let (number, digit) = (group_id().x, local_id().x);
    let (Target { prefix, rank }, mut first) = (targets[number], number);
    for other in (number - number % pass.targets..number).rev() {
        first = if targets[other].prefix == prefix { other } else { first };
    }
    let count = counts[first * DIGITS + digit];
    let below = group_prefix_sum(count) - count;
    if (below <= rank) & (rank < below + count) {
        next[number] = Target { prefix: prefix | (digit as u64) << pass.shift, rank: rank - below };
    }
}

/// For each row of `len` keys, a row with the keys of these `ranks`, which are below `len`. A zero
/// loses its sign, and a NaN its payload.
#[track_caller]
pub(super) fn keys_of_ranks<K: Primitive>(
    keys: Flat<'_, K>,
    len: usize,
    ranks: &[usize],
) -> Result<RocArray<K>> {
    let (device, shape) = (keys.device(), [keys.len / len, ranks.len()]);
    let wanted = Vec::from_iter(ranks.iter().map(|&rank| Target { prefix: 0, rank: rank as u64 }));
    let mut targets = RocArray::from_slice_on(device, &wanted)?.broadcast(shape)?.to_owned()?;
    let even = keys.len.div_ceil(16 * device.planning_limits().compute_units);
    let chunk = even.clamp(CHUNKS.0, CHUNKS.1).next_multiple_of(BATCH * GROUP);
    for byte in (0..size_of::<K>()).rev() {
        let pass = Pass { len, chunk, targets: ranks.len(), shift: byte * DIGIT_BITS };
        let mut counts = RocArray::zeros_on(device, &[targets.len(), DIGITS])?;
        count_matches(&keys, pass, &targets, &mut counts)
            .shared_len(ranks.len() * DIGITS)
            .launch(Grid::groups(shape[0] * len.div_ceil(chunk)).of(GROUP))?;
        // SAFETY: a rank is below the sum of its counts, so one work-item of each group writes.
        let mut next = unsafe { RocArray::uninit_on(device, &shape) }?;
        choose_digits(&targets, pass, &counts, &mut next)
            .launch(Grid::groups(targets.len()).of(DIGITS))?;
        targets = next;
    }
    targets.map(roc_fn!(|target: Target| -> K { key_of::<K>(target) })).eval()
}

#[roc_device]
fn key_of<K: Primitive>(target: Target) -> K {
    from_ordinal(<K::Bits>::truncated(target.prefix))
}
