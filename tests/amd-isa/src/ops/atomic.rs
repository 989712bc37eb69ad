//! Atomic operations on global and shared memory.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};

use super::float::{max_number, min_number};
use super::memory::{Address, Space};
use super::{Action, unknown};
use crate::Result;
use crate::syntax::{Instruction, Operand};
use crate::value::Value;
use crate::wave::{Wave, lanes_of};

/// Gives the new bits from the old ones, the operand, and the value to compare with.
type Update = Box<dyn Fn(u64, u64, u64) -> u64>;

fn typed<T: Value>(update: fn(T, T) -> T) -> Update {
    Box::new(move |old, operand, _| update(T::from_bits(old), T::from_bits(operand)).bits())
}

/// `words` are those of the name after the memory's, and `data` the operands but the address.
pub fn build(
    instruction: &Instruction,
    words: &[&str],
    address: Address,
    has_result: bool,
    data: &[Operand],
) -> Result<Action> {
    let operation = words[usize::from(words[0] == "atomic")];
    let has = |any: &[&str]| words.iter().any(|word| any.contains(word));
    let is_wide = has(&["x2", "b64", "u64", "i64", "f64"]);
    let is_float = has(&["f32", "f64", "fmin", "fmax"]);
    let is_signed = has(&["i32", "i64", "smin", "smax"]);
    let by_width = |narrow, wide| if is_wide { wide } else { narrow };
    let update = match operation {
        "add" if is_float => by_width(typed::<f32>(|a, b| a + b), typed::<f64>(|a, b| a + b)),
        "min" | "fmin" if is_float => by_width(typed::<f32>(min_number), typed::<f64>(min_number)),
        "max" | "fmax" if is_float => by_width(typed::<f32>(max_number), typed::<f64>(max_number)),
        _ if is_float => return unknown(),
        "min" | "smin" if is_signed => by_width(typed(i32::min), typed(i64::min)),
        "max" | "smax" if is_signed => by_width(typed(i32::max), typed(i64::max)),
        "min" | "umin" => typed(u64::min),
        "max" | "umax" => typed(u64::max),
        "add" => typed(u64::wrapping_add),
        "sub" => typed(u64::wrapping_sub),
        "and" => typed::<u64>(|a, b| a & b),
        "or" => typed::<u64>(|a, b| a | b),
        "xor" => typed::<u64>(|a, b| a ^ b),
        "inc" => typed::<u64>(|old, limit| if old >= limit { 0 } else { old + 1 }),
        "dec" => typed::<u64>(|old, limit| if old == 0 || old > limit { limit } else { old - 1 }),
        "swap" | "wrxchg" | "storexchg" => typed::<u64>(|_, new| new),
        "cmpswap" | "cmpstore" | "cmpst" => {
            Box::new(|old, new, expected| if old == expected { new } else { old })
        }
        _ => return unknown(),
    };

    let registers: Vec<_> = data.iter().map(Operand::register).collect();
    let result = has_result.then_some(registers[0]);
    let (operand, expected) = match (operation, &registers[usize::from(has_result)..]) {
        ("cmpswap", &[pair]) => (pair, pair + if is_wide { 2 } else { 1 }),
        ("cmpstore", &[new, expected]) | ("cmpst", &[expected, new]) => (new, expected),
        (_, &[operand]) => (operand, operand),
        _ => return unknown(),
    };
    let len = if is_wide { 8 } else { 4 };
    let needs_coarse_grain = is_float
        && address.space != Space::Shared
        && !instruction.target.has_fine_grained_float_atomics();
    Ok(Box::new(move |wave| {
        let addresses = address.of_lanes(wave);
        for lane in lanes_of(wave.exec()) {
            let get = |wave: &Wave, at| {
                if is_wide { wave.pair(at, lane) } else { wave.row(at)[lane].into() }
            };
            let (operand, expected, at) =
                (get(wave, operand), get(wave, expected), addresses[lane]);
            let place = address.locate(wave, lane, at, len, true)?;
            if !place.addr().is_multiple_of(len) {
                return Err(format!("misaligned atomic at {at:#x}").into());
            } else if needs_coarse_grain
                && wave.global.region(at, len, true).is_ok_and(|region| region.fine_grained)
            {
                return Err("a floating-point atomic that fine-grained memory would lose".into());
            }
            let update = |old| update(old, operand, expected);
            // SAFETY: `locate` found `len` writable bytes, and they are aligned.
            let old = unsafe {
                match is_wide {
                    true => AtomicU64::from_ptr(place.cast())
                        .fetch_update(SeqCst, SeqCst, |old| Some(update(old)))
                        .ok(),
                    false => AtomicU32::from_ptr(place.cast())
                        .fetch_update(SeqCst, SeqCst, |old| Some(update(old.into()) as u32))
                        .ok()
                        .map(u64::from),
                }
            };
            if let Some((result, old)) = result.zip(old) {
                (0..len / 4)
                    .for_each(|i| wave.row_mut(result + i)[lane] = (old >> (32 * i)) as u32);
            }
        }
        Ok(())
    }))
}
