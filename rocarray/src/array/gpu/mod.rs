//! Runs a pass on a GPU.
//!
//! [`schedule`] picks one of six kernel shapes, each a header in this folder. [`emit`] writes the
//! part that depends on the expression. Addresses, lengths, strides and scalars are arguments.

mod emit;
mod recent;
mod schedule;
mod stencil;
mod tiles;

pub(super) use recent::Fingerprint;
pub(super) use schedule::Schedule;

use super::expr::op::Ty;
use super::plan::{Program, Value, work};
use crate::runtime::{Buffer, HEADER_WORDS, Kernel};
use crate::{Device, Result};
use parking_lot::RwLock;
use schedule::{Shape, Step};
use smallvec::SmallVec;
use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};
use std::panic::Location;
use std::sync::Arc;

/// All that a kernel's source depends on.
#[derive(PartialEq, Eq, Hash)]
struct Spec {
    name: &'static str,
    schedule: Schedule,
    rank: usize,
    kept: usize,
    scalar_words: usize,
    slots: Vec<Access>,
    values: Vec<Value>,
}

/// What a kernel knows of a slot at compile time. See `Array` in `access.h`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Access {
    ty: Ty,
    source: Source,
    still: u64,
    unit: Option<usize>,
    staged: bool,
    window: Option<stencil::Window>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Source {
    ReadOnly,
    Ordinary,
    Counted,
}

impl Spec {
    /// Takes the values out of `program`.
    fn take(program: &mut Program<'_>, schedule: Schedule) -> Self {
        let is_stencil = matches!(schedule.shape, Shape::Stencil(_));
        let slots = program.slots.iter().enumerate().map(|(index, slot)| {
            let (strides, staged) = (&slot.strides[..], schedule.stages(slot));
            let along = schedule.along(strides.len(), program.kept, staged);
            Access {
                ty: slot.ty,
                source: match slot.buffer {
                    None => Source::Counted,
                    Some(_) if is_stencil || program.is_output(slot) => Source::Ordinary,
                    Some(_) => Source::ReadOnly,
                },
                still: strides
                    .iter()
                    .rev()
                    .fold(0, |mask, &stride| mask << 1 | u64::from(stride == 0)),
                unit: if strides[along] == 1 {
                    Some(along)
                } else {
                    strides.iter().rposition(|&stride| stride == 1)
                },
                staged,
                window: (is_stencil && index > 0).then(|| stencil::window(program, index)),
            }
        });
        Self {
            name: program.name(),
            schedule,
            rank: program.axes.len(),
            kept: program.kept,
            scalar_words: program.scalars.len().max(1),
            slots: slots.collect(),
            values: std::mem::take(&mut program.values),
        }
    }

    /// The size of `Args`. The kernel's source asserts it.
    fn argument_bytes(&self) -> usize {
        let (divisors, slots) = (3 * (2 + self.rank), self.slots.len() * (1 + self.rank));
        8 * (HEADER_WORDS + 10 + divisors + slots + self.scalar_words)
    }

    fn kernel(self, device: &Device) -> Result<Arc<Kernel>> {
        type Kernels = HashMap<(usize, Spec), Arc<Kernel>, BuildHasherDefault<WordHasher>>;
        static KERNELS: RwLock<Kernels> =
            RwLock::new(HashMap::with_hasher(BuildHasherDefault::new()));
        let key = (device.index(), self);
        if let Some(kernel) = KERNELS.read().get(&key) {
            return Ok(kernel.clone());
        }
        device.check_launch(key.1.name, [1; 3], [1; 3], 0, key.1.argument_bytes())?;
        let (source, info) = emit::emit(&key.1)?;
        let kernel = device.load(&source, info)?;
        Ok(KERNELS.write().entry(key).or_insert(kernel).clone())
    }
}

/// A key is many small words and is hashed on every launch, where the default hasher would show.
#[derive(Default)]
struct WordHasher(u64);

impl Hasher for WordHasher {
    fn write(&mut self, bytes: &[u8]) {
        for chunk in bytes.chunks(8) {
            self.write_u64(chunk.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)));
        }
    }

    #[inline]
    fn write_u64(&mut self, word: u64) {
        self.0 = self.0.wrapping_add(word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }

    #[inline]
    fn write_usize(&mut self, word: usize) {
        self.write_u64(word as u64);
    }

    fn finish(&self) -> u64 {
        self.0.rotate_left(26)
    }
}

/// Queues the pass. `fingerprint` is that of the assignment, if this is its only pass.
///
/// # Safety
/// Every slot must lie inside its buffer. Nothing else may reach the output, and the program must
/// read it only where it writes it. `schedule` must have been chosen for `program`.
pub(super) unsafe fn run(
    mut program: Program<'_>,
    schedule: Schedule,
    fingerprint: Option<&Fingerprint<'_>>,
    location: &'static Location<'static>,
) -> Result<()> {
    let aligned = schedule.is_aligned(&program);
    let spec = Spec::take(&mut program, schedule);
    let argument_bytes = spec.argument_bytes();
    let (output, inputs) = (program.output(), program.inputs());
    let (device, kernel) = (output.device(), spec.kernel(output.device())?);
    let (mut len, mut earlier) = (program.row_len(), None::<Buffer>);
    loop {
        let step = schedule.step(&program, len, earlier.is_some(), device.limits());
        let bytes = (program.rows() * step.parts).saturating_mul(schedule.partial_bytes);
        let partials = (step.parts > 1).then(|| Buffer::new(device, bytes)).transpose()?;
        let reads: SmallVec<[_; 8]> = inputs.iter().copied().chain(&earlier).collect();
        let writes = [partials.as_ref().unwrap_or(output)];
        let addresses =
            [&earlier, &partials].map(|buffer| buffer.as_ref().map_or(0, Buffer::address));

        // AMD counts the work-items along an axis in 32 bits, so a large grid has several lines.
        let lines = step.groups.div_ceil(1 << 21);
        let grid =
            [step.groups.div_ceil(lines), lines, 1].map(|n| n.try_into().unwrap_or(u32::MAX));
        let mut args = pack(&program, schedule, &step, grid[0], aligned, addresses);
        assert_eq!(size_of_val(&args[..]), argument_bytes, "the kernel takes other arguments");
        let work = work(program.positions(), &reads, &writes, location);
        // SAFETY: `pack` wrote the kernel's `Args`. The kernel reads and writes only positions below
        // the program's axes, for which the caller vouches, and `rows * parts` partial results.
        unsafe { kernel.launch(&work, grid, [schedule.group as u32, 1, 1], 0, &mut args) }?;
        drop(reads);
        if partials.is_none() {
            if let (Some(fingerprint), None) = (fingerprint, &earlier) {
                let group = schedule.group as u32;
                fingerprint.remember(&program, recent::Launch { kernel, grid, group, args: &args });
            }
            return Ok(());
        }
        (len, earlier) = (step.parts, partials);
    }
}

/// Writes the `Args` of `access.h`.
fn pack(
    program: &Program<'_>,
    schedule: Schedule,
    step: &Step,
    grid_width: u32,
    aligned: bool,
    partials: [u64; 2],
) -> SmallVec<[u64; 64]> {
    let mut args = SmallVec::from_elem(0, HEADER_WORDS);
    let Step { groups, len, team, span, ahead, minor, major, .. } = *step;
    let (grid_width, aligned, shift) = (grid_width as usize, aligned.into(), team.ilog2() as usize);
    args.extend_from_slice(
        &[groups, grid_width, aligned, program.rows(), len, shift, span, ahead].map(|n| n as u64),
    );
    args.extend_from_slice(&partials);
    for &value in [minor, major].iter().chain(&program.axes) {
        args.extend_from_slice(&divisor(value as u64, schedule.long_indices));
    }
    for slot in &program.slots {
        args.push(slot.address);
        args.extend(slot.strides.iter().map(|&stride| stride as u64));
    }
    args.extend_from_slice(if program.scalars.is_empty() { &[0] } else { &program.scalars });
    args
}

/// A `Divisor`: `n / value` is `(mul_high(n, magic) + n) >> shift`, where `n` leaves the top bit of
/// its word clear. This is the method of Granlund and Montgomery.
fn divisor(value: u64, long: bool) -> [u64; 3] {
    let power = value.next_power_of_two();
    let magic = match power - value {
        0 => 0,
        excess if long => ((u128::from(excess) << 64) / u128::from(value)) as u64,
        excess => (excess << 32) / value,
    };
    [value, magic + 1, power.ilog2().into()]
}

#[cfg(test)]
mod tests {
    use super::divisor;

    #[test]
    fn divisors_are_exact_next_to_multiples_up_to_the_top_of_their_range() {
        for bits in [32, 64] {
            let top = (1u128 << (bits - 1)) - 1;
            let near_powers =
                (2..bits - 1).flat_map(|k| [(1 << k) - 1, 1 << k, (1 << k) + 1, 3 << (k - 1)]);
            for value in (1..200).chain(near_powers) {
                let [_, magic, shift] = divisor(value as u64, bits == 64).map(u128::from);
                let last = top / value * value;
                for n in [0, value - 1, value, last - 1, last, top] {
                    assert_eq!((((n * magic) >> bits) + n) >> shift, n / value, "{n} / {value}");
                }
            }
        }
    }
}
