//! Instructions that move values between lanes. What they read from an inactive lane differs, and
//! that is where a compiler that moves one across a branch changes a result.

use std::array::from_fn;

use super::{Action, Table, infallible};
use crate::Result;
use crate::syntax::{Field, Instruction, Place};
use crate::wave::{TEMPORARY, Wave, has_lane, join, lanes_of};

/// Where DPP leaves the operand that it has fetched. A 64-bit one takes the next register too.
const FETCHED: usize = TEMPORARY + 4;

pub fn define(t: &mut Table) {
    t.special("v_readfirstlane_b32", |instruction| {
        let [to, from] = instruction.exactly()?;
        Ok(infallible(move |wave| {
            let lane = lanes_of(wave.exec()).next().unwrap_or(0);
            let value =
                if from.is_vector() { wave.row(from.register())[lane] } else { wave.scalar(&from) };
            wave.set_scalar(to.register(), value);
        }))
    });
    t.special("v_readlane_b32", |instruction| {
        let [to, from, lane] = instruction.exactly()?;
        Ok(infallible(move |wave| {
            let lane = wave.scalar::<u32>(&lane) as usize % wave.lanes;
            wave.set_scalar(to.register(), wave.row(from.register())[lane]);
        }))
    });
    t.special("v_writelane_b32", |instruction| {
        let [to, value, lane] = instruction.exactly()?;
        Ok(infallible(move |wave| {
            let lane = wave.scalar::<u32>(&lane) as usize % wave.lanes;
            wave.row_mut(to.register())[lane] = wave.scalar(&value);
        }))
    });
    for (name, width) in [("v_swap_b32", 32), ("v_swap_b16", 16)] {
        t.special(name, move |instruction| {
            let place =
                |at: &crate::syntax::Operand| (at.register(), at.field.unwrap_or(Field::LOW).shift);
            let [(a, a_shift), (b, b_shift)] = instruction.exactly()?.each_ref().map(place);
            Ok(infallible(move |wave| {
                for lane in lanes_of(wave.exec()) {
                    let differing = (wave.row(a)[lane] >> a_shift ^ wave.row(b)[lane] >> b_shift)
                        & u32::MAX >> (32 - width);
                    wave.row_mut(a)[lane] ^= differing << a_shift;
                    wave.row_mut(b)[lane] ^= differing << b_shift;
                }
            }))
        });
    }
    row_permutes(t);
    shared_unit_permutes(t);
}

fn row_permutes(t: &mut Table) {
    for (name, other_row) in [("v_permlane16_b32", 0), ("v_permlanex16_b32", 16)] {
        t.special(name, move |instruction| {
            let [to, from, low, high] = instruction.exactly()?;
            let options = instruction.take_list("op_sel").unwrap_or(vec![0; 2]);
            let (fetch_inactive, zero_if_invalid) = (options[0] == 1, options[1] == 1);
            Ok(infallible(move |wave| {
                let (values, exec) = (*wave.row(from.register()), wave.exec());
                let selectors = join(wave.scalar(&low), wave.scalar(&high));
                for lane in lanes_of(exec) {
                    let source =
                        (lane & !15 ^ other_row) | (selectors >> (4 * (lane & 15))) as usize & 15;
                    if fetch_inactive || has_lane(exec, source) {
                        wave.row_mut(to.register())[lane] = values[source];
                    } else if zero_if_invalid {
                        wave.row_mut(to.register())[lane] = 0;
                    }
                }
            }))
        });
    }
    // The odd rows of the first register change places with the even rows of the second.
    for (name, row) in [("v_permlane16_swap_b32", 16), ("v_permlane32_swap_b32", 32)] {
        t.special(name, move |instruction| {
            let [a, b] = instruction.exactly()?.map(|operand| operand.register());
            Ok(infallible(move |wave| {
                let (old_a, old_b) = (*wave.row(a), *wave.row(b));
                for lane in lanes_of(wave.exec()) {
                    let (to, from) = if lane & row != 0 { (a, &old_b) } else { (b, &old_a) };
                    wave.row_mut(to)[lane] = from[lane ^ row];
                }
            }))
        });
    }
}

/// These go through the shared-memory unit, and read zero from an inactive lane.
fn shared_unit_permutes(t: &mut Table) {
    for (name, pulls) in [("ds_bpermute_b32", true), ("ds_permute_b32", false)] {
        t.special(name, move |instruction| {
            let [to, addresses, from] = instruction.exactly()?.map(|operand| operand.register());
            let offset = instruction.take_number("offset").unwrap_or(0) as usize;
            // RDNA treats a wave of 64 as two of 32.
            let reach = if instruction.target.is_rdna() { 31 } else { 63 };
            Ok(infallible(move |wave| {
                let addresses = *wave.row(addresses);
                let other =
                    |lane: usize| lane & !reach | (addresses[lane] as usize + offset) >> 2 & reach;
                if pulls {
                    return pull(wave, to, from, other);
                }
                let mut pushed = [0; 64];
                lanes_of(wave.exec()).for_each(|lane| pushed[other(lane)] = wave.row(from)[lane]);
                lanes_of(wave.exec()).for_each(|lane| wave.row_mut(to)[lane] = pushed[lane]);
            }))
        });
    }
    t.special("ds_swizzle_b32", |instruction| {
        let [to, from] = instruction.exactly()?.map(|operand| operand.register());
        let pattern = instruction.take_number("offset").unwrap_or(0) as usize;
        let [and, or, xor] = [0, 5, 10].map(|shift| pattern >> shift & 31);
        let sources: [usize; 64] = match pattern >> 14 {
            0 | 1 => from_fn(|lane| lane & 32 | (lane & and | or) ^ xor),
            2 => from_fn(|lane| lane & !3 | pattern >> (2 * (lane & 3)) & 3),
            _ => return Err("unknown swizzle mode".into()),
        };
        Ok(infallible(move |wave| pull(wave, to, from, |lane| sources[lane])))
    });
}

fn pull(wave: &mut Wave, to: usize, from: usize, source: impl Fn(usize) -> usize) {
    let (values, exec) = (*wave.row(from), wave.exec());
    for lane in lanes_of(exec) {
        let source = source(lane);
        wave.row_mut(to)[lane] = if has_lane(exec, source) { values[source] } else { 0 };
    }
}

/// Takes the DPP pattern of an instruction: for each lane, the lane whose operand it gets, or
/// `None` beyond the edge of a row of 16.
fn take_pattern(instruction: &mut Instruction) -> Option<[Option<usize>; 64]> {
    for (name, size) in [("quad_perm", 4), ("dpp8", 8)] {
        if let Some(list) = instruction.take_list(name) {
            return Some(from_fn(|lane| Some(lane - lane % size + list[lane % size])));
        }
    }
    for (name, flipped) in [("row_mirror", 15), ("row_half_mirror", 7)] {
        if instruction.take_flag(name) {
            return Some(from_fn(|lane| Some(lane ^ flipped)));
        }
    }
    type Rule = fn(usize, usize) -> Option<usize>;
    let rules: [(&str, Rule); 11] = [
        ("row_shl", |lane, n| (lane % 16 + n < 16).then_some(lane + n)),
        ("row_shr", |lane, n| (lane % 16 >= n).then(|| lane - n)),
        ("row_ror", |lane, n| Some(lane & !15 | ((lane + 16 - n) % 16))),
        ("row_share", |lane, n| Some(lane & !15 | n)),
        ("row_newbcast", |lane, n| Some(lane & !15 | n)),
        ("row_xmask", |lane, n| Some(lane ^ n)),
        ("row_bcast", |lane, n| (lane & !n).checked_sub(1)),
        ("wave_shl", |lane, _| (lane < 63).then_some(lane + 1)),
        ("wave_shr", |lane, _| lane.checked_sub(1)),
        ("wave_rol", |lane, _| Some((lane + 1) % 64)),
        ("wave_ror", |lane, _| Some((lane + 63) % 64)),
    ];
    let (rule, n) =
        rules.into_iter().find_map(|(name, rule)| Some((rule, instruction.take_number(name)?)))?;
    Some(from_fn(|lane| rule(lane, n as usize)))
}

/// Builds an instruction with `plain`. If it has a DPP pattern, the operand at `position` comes
/// from other lanes.
pub fn with_dpp(
    instruction: &mut Instruction,
    position: usize,
    plain: impl FnOnce(&mut Instruction) -> Result<Action>,
) -> Result<Action> {
    let is_dpp8 = instruction.has("dpp8");
    let Some(sources) = take_pattern(instruction) else { return plain(instruction) };
    let [rows, banks] =
        ["row_mask", "bank_mask"].map(|mask| instruction.take_number(mask).unwrap_or(15));
    let enabled = (0..64).filter(|lane| rows >> (lane / 16) & banks >> (lane / 4 % 4) & 1 != 0);
    let enabled = enabled.fold(0u64, |mask, lane| mask | 1 << lane);
    // LLVM has printed this bit both as `bound_ctrl:0` and as `bound_ctrl:1`.
    let zero_if_invalid = instruction.take_flag("bound_ctrl") || is_dpp8;
    let fetch_inactive = instruction.take_number("fi") == Some(1);
    let from = instruction.operands[position].register();
    instruction.operands[position].place = Place::Vector(FETCHED);
    let (words, action) =
        (if instruction.name.ends_with("64") { 2 } else { 1 }, plain(instruction)?);
    Ok(Box::new(move |wave| {
        let readable = if fetch_inactive { u64::MAX } else { wave.exec() };
        wave.disabled = !enabled;
        for lane in lanes_of(wave.exec()) {
            let source = sources[lane].filter(|&source| has_lane(readable, source));
            wave.disabled |= u64::from(source.is_none() && !zero_if_invalid) << lane;
            for word in 0..words {
                wave.row_mut(FETCHED + word)[lane] =
                    source.map_or(0, |source| wave.row(from + word)[source]);
            }
        }
        let result = action(wave);
        wave.disabled = 0;
        result
    }))
}
