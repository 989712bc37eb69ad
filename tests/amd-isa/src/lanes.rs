//! Reading and writing an operand for 32 lanes at once, with its modifiers.

use std::array::from_fn;

use crate::syntax::{Field, Operand, Place, Rest};
use crate::value::Value;
use crate::wave::{Half, Wave, join};

/// What a vector instruction writes to, and how.
#[derive(Clone, Copy)]
pub struct Destination {
    pub operand: Operand,
    /// The output modifier.
    pub factor: f32,
    pub clamp: bool,
}

/// Reads the operand in `position`, where the destination is 0. A `bool` comes from a lane mask.
#[inline(never)]
pub fn read<T: Value>(wave: &Wave, operand: &Operand, position: usize, half: usize) -> Half<T> {
    if T::BITS == 1 {
        let bits = wave.uniform::<u64>(operand) >> (32 * half);
        return from_fn(|lane| T::from_bits((bits as u32 >> lane).into()));
    }
    let Place::Vector(register) = operand.place else {
        return [modify(wave.uniform::<T>(operand), operand); 32];
    };
    let register = register + wave.indexing.get(position).unwrap_or(&0);
    let low = &wave.vectors[register][half];
    let high = if T::BITS == 64 { &wave.vectors[register + 1][half] } else { low };
    if operand.field.is_none() && !operand.negate && !operand.absolute {
        from_fn(|lane| T::from_bits(join(low[lane], high[lane])))
    } else {
        from_fn(|lane| modify(join(low[lane], high[lane]), operand))
    }
}

#[inline(always)]
fn modify<T: Value>(mut bits: u64, operand: &Operand) -> T {
    if let Some(Field { shift, width }) = operand.field {
        let top = (bits as u32) << (32 - shift - width);
        let extended = (top as i32 >> (32 - width)) as u32;
        bits = if operand.sign_extend { extended } else { top >> (32 - width) }.into();
    }
    let sign = 1 << (T::BITS - 1);
    let (cleared, flipped) = (sign * u64::from(operand.absolute), sign * u64::from(operand.negate));
    T::from_bits(bits & !cleared ^ flipped)
}

/// Writes the lanes in `active` of a vector register.
#[inline(never)]
pub fn write<T: Value>(
    wave: &mut Wave,
    to: &Destination,
    half: usize,
    active: u32,
    values: &Half<T>,
) {
    if to.clamp || to.factor != 1.0 {
        let finished = values.map(|value| value.finish(to.factor, to.clamp));
        return write(
            wave,
            &Destination { factor: 1.0, clamp: false, ..*to },
            half,
            active,
            &finished,
        );
    }
    let register = to.operand.register() + wave.indexing[0];
    let (row, words): (_, Half<u32>) =
        (&mut wave.vectors[register][half], from_fn(|lane| values[lane].bits() as u32));
    // A 16-bit result is a field too, whose neighbour is kept or cleared.
    match to.operand.field.or((T::BITS == 16).then_some(Field::LOW)) {
        None => blend(row, active, words),
        Some(Field { shift, width }) => {
            let field = ((1 << width) - 1) << shift;
            let merged = from_fn(|lane| match to.operand.rest {
                Rest::Keep => words[lane] << shift & field | row[lane] & !field,
                Rest::Clear => words[lane] << shift & field,
                Rest::SignExtend => {
                    (((words[lane] << (32 - width)) as i32 >> (32 - width)) as u32) << shift
                }
            });
            blend(row, active, merged);
        }
    }
    if T::BITS == 64 {
        let high = from_fn(|lane| (values[lane].bits() >> 32) as u32);
        blend(&mut wave.vectors[register + 1][half], active, high);
    }
}

#[inline(always)]
fn blend(row: &mut Half<u32>, active: u32, words: Half<u32>) {
    *row = match active {
        u32::MAX => words,
        _ => from_fn(|lane| {
            let taken = (active >> lane & 1).wrapping_neg();
            words[lane] & taken | row[lane] & !taken
        }),
    };
}

/// The mask of the lanes that hold `true`.
#[inline(never)]
pub fn to_mask<T: Value>(values: &Half<T>) -> u32 {
    // The product gathers the lowest bits of eight bytes in its top byte.
    let gather =
        |bytes| (u64::from_le_bytes(bytes).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
    u32::from_le_bytes(from_fn(|byte| gather(from_fn(|bit| values[8 * byte + bit].bits() as u8))))
}
