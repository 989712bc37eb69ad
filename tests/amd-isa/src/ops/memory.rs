//! Loads and stores. Their names are regular, so they are read word by word and have no table.

use std::array::from_fn;

use super::{Action, atomic, unknown};
use crate::Result;
use crate::memory::{PRIVATE_APERTURE, SHARED_APERTURE};
use crate::syntax::{Field, Instruction, Operand, Place};
use crate::wave::{NULL, Wave, lanes_of};

/// Modifiers that only concern caches, or that repeat what the operands show.
const IGNORED: [&str; 9] = ["glc", "slc", "dlc", "sc0", "sc1", "nt", "th", "scope", "offen"];

#[derive(Clone, Copy, PartialEq)]
pub enum Space {
    Global,
    /// The address says whether it is global, shared or scratch memory.
    Flat,
    Shared,
    Scratch,
    /// Scratch memory through a buffer descriptor, whose scalar offset counts for the whole wave.
    Buffer,
}

/// The parts of each lane's address.
#[derive(Clone, Copy)]
pub struct Address {
    pub space: Space,
    vector: Operand,
    scalar: Operand,
    offset: i64,
}

impl Address {
    /// The sum of the parts, for every lane.
    #[inline(always)]
    pub fn of_lanes(&self, wave: &Wave) -> [u64; 64] {
        let has_base = !matches!(self.scalar.place, Place::Off | Place::Scalar(NULL));
        let base = (self.offset as u64).wrapping_add(match self.space {
            Space::Global => wave.scalar(&self.scalar),
            Space::Buffer => u64::from(wave.scalar::<u32>(&self.scalar)) / wave.lanes as u64,
            _ => wave.scalar::<u32>(&self.scalar).into(),
        });
        let Place::Vector(register) = self.vector.place else { return [base; 64] };
        let row = wave.row(register);
        match self.space {
            Space::Global | Space::Flat if !has_base => {
                from_fn(|lane| wave.pair(register, lane).wrapping_add(base))
            }
            Space::Global => from_fn(|lane| base.wrapping_add(row[lane].into())),
            _ => from_fn(|lane| row[lane].wrapping_add(base as u32).into()),
        }
    }

    /// Where a lane's `len` bytes at `address` are in this process, until the wave next changes
    /// the size of a memory.
    #[inline(always)]
    pub fn locate(
        &self,
        wave: &mut Wave,
        lane: usize,
        address: u64,
        len: usize,
        write: bool,
    ) -> Result<*mut u8> {
        let (aperture, offset) = (address >> 32 << 32, address as u32 as usize);
        let within = |memory: &mut [u8], name| -> Result<_> {
            let size = memory.len();
            let stray =
                || format!("stray access of {len} bytes at {offset} in {size} of {name} memory");
            Ok(memory.get_mut(offset..offset + len).ok_or_else(stray)?.as_mut_ptr())
        };
        match (self.space, aperture) {
            (Space::Shared, _) | (Space::Flat, SHARED_APERTURE) => {
                within(&mut wave.shared.borrow_mut(), "shared")
            }
            (Space::Scratch | Space::Buffer, _) | (Space::Flat, PRIVATE_APERTURE) => {
                let size = wave.scratch.len() / wave.lanes;
                within(&mut wave.scratch[lane * size..][..size], "scratch")
            }
            _ => wave.global.translate(address, len, write),
        }
    }
}

/// The size of an access, and how a narrow one fills its register.
#[derive(Clone, Copy)]
struct Width {
    bytes: usize,
    signed: bool,
    /// The half of the register that takes part, for the `d16` forms.
    half: Option<Field>,
}

impl Width {
    fn of(words: &[&str]) -> Result<Self> {
        let size = |word: &&str| {
            Some(match *word {
                "byte" | "ubyte" | "b8" | "u8" => (1, false),
                "sbyte" | "i8" => (1, true),
                "short" | "ushort" | "b16" | "u16" => (2, false),
                "sshort" | "i16" => (2, true),
                "dword" => (4, false),
                _ => match word.strip_prefix("dwordx") {
                    Some(count) => (4 * count.parse::<usize>().ok()?, false),
                    None => (word.strip_prefix('b')?.parse::<usize>().ok()? / 8, false),
                },
            })
        };
        let understood =
            words.iter().all(|word| size(word).is_some() || ["d16", "hi"].contains(word));
        let Some((bytes, signed)) = words.iter().find_map(size).filter(|_| understood) else {
            return unknown();
        };
        let half = if words.contains(&"hi") { Field::HIGH } else { Field::LOW };
        Ok(Self { bytes, signed, half: words.contains(&"d16").then_some(half) })
    }

    fn extend(self, word: u32) -> u32 {
        let unused = 32 - 8 * self.bytes.min(4) as u32;
        if self.signed { ((word << unused) as i32 >> unused) as u32 } else { word }
    }
}

pub fn build(instruction: &mut Instruction) -> Result<Action> {
    instruction.modifiers.retain(|(name, _)| !IGNORED.contains(&name.as_str()));
    let name = instruction.name.clone();
    let words: Vec<_> = name.split('_').collect();
    let offset = instruction.take_number("offset").unwrap_or(0);
    let (space, operation, rest) = match words[..] {
        ["s", "load", ref rest @ ..] => return scalar_load(instruction, offset, Width::of(rest)?),
        ["ds", operation, ref rest @ ..] => (Space::Shared, operation, rest),
        ["global", operation, ref rest @ ..] => (Space::Global, operation, rest),
        ["flat", operation, ref rest @ ..] => (Space::Flat, operation, rest),
        ["scratch", operation, ref rest @ ..] => (Space::Scratch, operation, rest),
        ["buffer", operation @ ("load" | "store"), ref rest @ ..] => {
            (Space::Buffer, operation, rest)
        }
        _ => return unknown(),
    };

    // Take the address out of the operands, which leaves the data registers.
    let mut data = instruction.operands.clone();
    let scalar = match space {
        Space::Shared | Space::Flat => Place::Off.into(),
        _ => data.pop().ok_or("no address")?,
    };
    let is_load = operation.starts_with("load") || operation.starts_with("read");
    let is_store = operation == "store" || operation.starts_with("write");
    let has_result = match space {
        Space::Buffer => data.pop().is_some(),
        Space::Shared => is_load || rest.contains(&"rtn"),
        _ => is_load || data.len() == 3,
    };
    if data.len() < 2 {
        return unknown();
    }
    let address = Address { space, vector: data.remove(usize::from(has_result)), scalar, offset };
    if !is_load && !is_store {
        return atomic::build(instruction, &words[1..], address, has_result, &data);
    }

    // The two-address forms of shared memory count their offsets in elements, or in 64 of them.
    let is_pair = operation.contains('2') || rest.contains(&"2addr");
    let width = Width::of(if is_pair { &rest[rest.len() - 1..] } else { rest })?;
    if !is_pair {
        return transfer(address, data[0], width, is_store);
    }
    let stride = width.bytes as i64
        * if name.contains("st64") || name.contains("stride64") { 64 } else { 1 };
    let [first, second] = ["offset0", "offset1"].map(|name| Address {
        offset: stride * instruction.take_number(name).unwrap_or(0),
        ..address
    });
    let other =
        if is_store { data[1] } else { Place::Vector(data[0].register() + width.bytes / 4).into() };
    let mut parts =
        [transfer(first, data[0], width, is_store)?, transfer(second, other, width, is_store)?];
    // A load that overwrites the address register comes last.
    if is_load && address.vector.register() < other.register() {
        parts.reverse();
    }
    Ok(Box::new(move |wave| parts.iter().try_for_each(|part| part(wave))))
}

fn transfer(address: Address, data: Operand, mut width: Width, is_store: bool) -> Result<Action> {
    width.half = data.field.or(width.half);
    let build = match width.bytes {
        1 => transfer_of::<1>,
        2 => transfer_of::<2>,
        4 => transfer_of::<4>,
        8 => transfer_of::<8>,
        12 => transfer_of::<12>,
        16 => transfer_of::<16>,
        _ => return unknown(),
    };
    Ok(build(address, data.register(), width, is_store))
}

fn transfer_of<const N: usize>(
    address: Address,
    data: usize,
    width: Width,
    is_store: bool,
) -> Action {
    let shift = width.half.map_or(0, |half| half.shift);
    if is_store {
        return Box::new(move |wave| {
            let addresses = address.of_lanes(wave);
            for lane in lanes_of(wave.exec()) {
                let mut words = [0; 4];
                (0..N.div_ceil(4)).for_each(|i| words[i] = wave.row(data + i)[lane] >> shift);
                let to = address.locate(wave, lane, addresses[lane], N, true)?;
                // SAFETY: `locate` found `N` writable bytes, and `words` has at least as many.
                unsafe { to.copy_from_nonoverlapping(words.as_ptr().cast(), N) };
            }
            Ok(())
        });
    }
    let written = width.half.map_or(u32::MAX, |_| 0xffff << shift);
    Box::new(move |wave| {
        let addresses = address.of_lanes(wave);
        for lane in lanes_of(wave.exec()) {
            let (from, mut words) =
                (address.locate(wave, lane, addresses[lane], N, false)?, [0u32; 4]);
            // SAFETY: `locate` found `N` readable bytes, and `words` has room for them.
            unsafe { from.copy_to_nonoverlapping(words.as_mut_ptr().cast(), N) };
            if N < 4 {
                words[0] =
                    width.extend(words[0]) << shift & written | wave.row(data)[lane] & !written;
            }
            (0..N.div_ceil(4)).for_each(|i| wave.row_mut(data + i)[lane] = words[i]);
        }
        Ok(())
    })
}

fn scalar_load(instruction: &Instruction, offset: i64, width: Width) -> Result<Action> {
    let [to, base, index] = instruction.exactly()?;
    Ok(Box::new(move |wave| {
        let index =
            if let Place::Integer(n) = index.place { n } else { wave.scalar::<u32>(&index).into() };
        let address = wave.scalar::<u64>(&base).wrapping_add_signed(offset + index);
        // The hardware would drop the low bits, and load something else.
        if !address.is_multiple_of(width.bytes.min(4) as u64) {
            return Err(format!("misaligned scalar load at {address:#x}").into());
        }
        let (from, mut words) = (wave.global.translate(address, width.bytes, false)?, [0u32; 16]);
        // SAFETY: the bytes were translated, and the widest load fills `words`.
        unsafe { from.copy_to_nonoverlapping(words.as_mut_ptr().cast(), width.bytes.min(64)) };
        for (i, word) in words[..width.bytes.div_ceil(4)].iter().enumerate() {
            wave.set_scalar(to.register() + i, width.extend(*word));
        }
        Ok(())
    }))
}
