//! The steps of a sort on the CPU.

use num_traits::AsPrimitive;
use parking_lot::Mutex;

use super::digits::{DIGITS, digit, digit_of_pass, may_skip, widened};
use super::{Pass, Rows, Sorted, Value, chunk_of};
use crate::algorithms::cpu::{Memory, Tasks};
use crate::algorithms::input::Flat;
use crate::algorithms::primitive::{Bits, Primitive, ordinal};
use crate::{Result, RocArray};

/// The longest row that is sorted by comparisons.
pub(super) const LONGEST: usize = 256;
pub(super) const CHUNK: usize = 1 << 16;

/// The memory of a step that moves keys and values.
#[derive(Clone, Copy)]
struct Mover<K, V, W> {
    keys: Memory<K>,
    values: Memory<V>,
    sorted_keys: Memory<K>,
    sorted_values: Memory<W>,
}

impl<K: Primitive, V: Value + AsPrimitive<W>, W: Value> Mover<K, V, W>
where
    usize: AsPrimitive<V>,
{
    fn new(rows: Rows<'_, K, V>, out: &Sorted<K, W>) -> Self {
        let (keys, values) = (Memory::of(&rows.keys), Memory::of(&rows.values));
        Self {
            keys,
            values,
            sorted_keys: Memory::of(&out.keys),
            sorted_values: Memory::of(&out.values),
        }
    }

    /// # Safety
    /// The arrays must be held as [`Tasks::run`] holds them, and no other task may write to `to`.
    #[inline]
    unsafe fn carry(self, row_start: usize, from: usize, to: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            if !self.sorted_keys.is_empty() {
                self.sorted_keys.write(to, self.keys.read()[from]);
            }
            if !self.sorted_values.is_empty() {
                let value =
                    self.values.read().get(from).copied().unwrap_or((from - row_start).as_());
                self.sorted_values.write(to, value.as_());
            }
        }
    }
}

#[track_caller]
pub(super) fn sort_short<K, V, W>(rows: Rows<'_, K, V>, out: &mut Sorted<K, W>) -> Result<()>
where
    K: Primitive,
    V: Value + AsPrimitive<W>,
    W: Value,
    usize: AsPrimitive<V>,
{
    let (mover, len) = (Mover::new(rows, out), rows.len);
    let (reads, writes) =
        (&[rows.keys.stored().buffer, rows.values.buffer], &[&out.keys.buffer, &out.values.buffer]);
    Tasks { name: "sort", count: rows.keys.len() / len, size: 8 * len, reads, writes }.run(
        move |row| {
            // SAFETY: `run` holds the array.
            let keys = unsafe { &mover.keys.read()[row * len..][..len] };
            let order = &mut [(K::Bits::ONES, 0u8); LONGEST][..len];
            for (position, (entry, &key)) in order.iter_mut().zip(keys).enumerate() {
                *entry = (ordinal(key), position as u8);
            }
            order.sort_unstable();
            for (to, &(_, from)) in (row * len..).zip(&*order) {
                // SAFETY: `run` holds the arrays, and the row is this task's.
                unsafe { mover.carry(row * len, row * len + usize::from(from), to) };
            }
        },
    )
}

/// `known` holds the keys' extremes, or else `found` gets them. Either may be empty.
#[track_caller]
pub(super) fn count<K: Primitive>(
    keys: Flat<'_, K>,
    pass: Pass,
    known: &RocArray<u64>,
    found: &mut RocArray<u64>,
    counts: &mut RocArray<u32>,
) -> Result<()> {
    let (count, size) = (counts.len() / DIGITS, pass.len.min(CHUNK));
    let tasks = Tasks {
        name: "count_digits",
        count,
        size,
        reads: &[keys.buffer, &known.buffer],
        writes: &[&counts.buffer, &found.buffer],
    };
    let (keys, counts) = (Memory::of(&keys), Memory::of(counts));
    let (known, finds, found) =
        (Memory::of(known), !found.is_empty(), Mutex::new(Memory::of(found)));
    tasks.run(move |task| {
        let (chunk, mut own) = (chunk_of(task, pass), [0; DIGITS]);
        // SAFETY: `run` holds both.
        let (keys, known) = unsafe { (&keys.read()[chunk.start..chunk.end], known.read()) };
        let Some(which) = digit_of_pass::<K>(pass.shift, known) else { return };
        for &key in keys {
            own[digit(key, which)] += 1;
        }
        if may_skip::<K>() && finds {
            let (extremes, found) = (keys.iter().copied().fold([0; 2], widened), found.lock());
            for (side, extreme) in extremes.into_iter().enumerate() {
                // SAFETY: `run` holds the array, and the lock keeps the other tasks from it.
                unsafe { found.write(side, extreme.max(found.read()[side])) };
            }
        }
        for (digit, count) in own.into_iter().enumerate() {
            // SAFETY: `run` holds the array, and each chunk has slots of its own.
            unsafe { counts.write(chunk.slot + digit * pass.chunks, count) };
        }
    })
}

#[track_caller]
pub(super) fn distribute<K, V, W>(
    rows: Rows<'_, K, V>,
    pass: Pass,
    extremes: &RocArray<u64>,
    ends: &RocArray<u64>,
    out: &mut Sorted<K, W>,
) -> Result<()>
where
    K: Primitive,
    V: Value + AsPrimitive<W>,
    W: Value,
    usize: AsPrimitive<V>,
{
    let tasks = Tasks {
        name: "distribute",
        count: ends.len() / DIGITS,
        size: pass.len.min(CHUNK),
        reads: &[rows.keys.stored().buffer, rows.values.buffer, &extremes.buffer, &ends.buffer],
        writes: &[&out.keys.buffer, &out.values.buffer],
    };
    let (mover, extremes, ends) = (Mover::new(rows, out), Memory::of(extremes), Memory::of(ends));
    tasks.run(move |task| {
        // SAFETY: `run` holds the array.
        let Some(which) = digit_of_pass::<K>(pass.shift, unsafe { extremes.read() }) else {
            return;
        };
        // SAFETY: `run` holds both.
        let (chunk, keys, ends) = unsafe { (chunk_of(task, pass), mover.keys.read(), ends.read()) };
        let mut next: [usize; DIGITS] = std::array::from_fn(|digit| {
            (chunk.slot + digit * pass.chunks).checked_sub(1).map_or(0, |slot| ends[slot] as usize)
        });
        for (from, &key) in (chunk.start..).zip(&keys[chunk.start..chunk.end]) {
            let to = &mut next[digit(key, which)];
            // SAFETY: `run` holds the arrays, and the counts of these same keys set this many
            // places aside for this chunk and digit.
            unsafe { mover.carry(chunk.row_start, from, *to) };
            *to += 1;
        }
    })
}
