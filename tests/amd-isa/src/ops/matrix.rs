//! The matrix instructions, `D = A B + C` on 16 by 16 results: CDNA's MFMA and RDNA's WMMA.
//!
//! Each sum adds its products to `C` in the order of `k`, and rounds after each. The hardware's order
//! is not documented, so only exact sums are sure to equal a card's.

use std::array::from_fn;

use half::f16;

use super::table::Operation;
use super::{Action, Table};
use crate::syntax::{Instruction, Operand, Place};
use crate::value::Value;
use crate::wave::Wave;
use crate::{Result, lanes};

/// The rows, and the columns, of a result.
const SIDE: usize = 16;

pub fn define(t: &mut Table) {
    t.special(
        "v_mfma_f32_16x16x16f16 v_mfma_f32_16x16x16_f16 v_wmma_f32_16x16x16_f16",
        product::<F16, 16>,
    );
    t.special(
        "v_mfma_f32_16x16x16bf16_1k v_mfma_f32_16x16x16_bf16 v_wmma_f32_16x16x16_bf16",
        product::<Bf16, 16>,
    );
    t.special("v_mfma_i32_16x16x16i8 v_wmma_i32_16x16x16_iu8", product::<Byte, 16>);
    t.special("v_mfma_i32_16x16x32_i8", product::<Byte, 32>);
    t.special("v_mfma_f32_16x16x4f32 v_mfma_f32_16x16x4_f32", product::<F32, 4>);
    t.special("v_mfma_f64_16x16x4f64 v_mfma_f64_16x16x4_f64", product::<F64, 4>);

    // The compiler makes this of a matrix product's multiply-adds, where there are no matrix cores.
    t.special("v_dot2_f32_f16 v_dot2c_f32_f16 v_dot2acc_f32_f16", |instruction| {
        let [_, a, b, _] = instruction.exactly()?;
        if [a, b].iter().any(|pair| matches!(pair.place, Place::Float(_)) || pair.negate) {
            return Err("a pair that is negated, or an inline constant".into());
        }
        let half = |pair: u32, shift: u32| F16::widen((pair >> shift).into(), false);
        let dot = move |a: u32, b: u32, c: f32| {
            half(a, 16).mul_add(half(b, 16), half(a, 0).mul_add(half(b, 0), c))
        };
        dot.on_vectors(instruction)
    });
}

/// The type of the elements of `A` and `B`.
trait Format: 'static {
    type Sum: Value;
    const BITS: usize;
    const IS_INTEGER: bool = Self::BITS == 8;

    /// The element in the low bits. `flag` negates a float, and makes an integer signed.
    fn widen(bits: u64, flag: bool) -> Self::Sum;
    fn multiply_add(a: Self::Sum, b: Self::Sum, c: Self::Sum) -> Self::Sum;
}

macro_rules! float_formats {
    ($($name:ident: $bits:literal, $sum:ty, $widen:expr;)*) => {$(
        struct $name;

        impl Format for $name {
            type Sum = $sum;
            const BITS: usize = $bits;

            fn widen(bits: u64, negate: bool) -> $sum {
                $widen(bits ^ u64::from(negate) << ($bits - 1))
            }

            fn multiply_add(a: $sum, b: $sum, c: $sum) -> $sum {
                a.mul_add(b, c)
            }
        }
    )*};
}
float_formats! {
    F16: 16, f32, |bits| f16::from_bits(bits as u16).to_f32();
    Bf16: 16, f32, |bits| f32::from_bits((bits as u32) << 16);
    F32: 32, f32, |bits| f32::from_bits(bits as u32);
    F64: 64, f64, f64::from_bits;
}

struct Byte;

impl Format for Byte {
    type Sum = i32;
    const BITS: usize = 8;

    fn widen(bits: u64, signed: bool) -> i32 {
        if signed { (bits as i8).into() } else { (bits as u8).into() }
    }

    fn multiply_add(a: i32, b: i32, c: i32) -> i32 {
        c.wrapping_add(a * b)
    }
}

/// Where a matrix's lines are: the columns of `A`, or the rows of `B`, `C` and `D`. A line lies across
/// 16 neighbouring lanes. Runs of lines are dealt to the `sets` sets of 16 lanes in turn.
#[derive(Clone, Copy)]
struct Layout {
    run: usize,
    sets: usize,
}

impl Layout {
    /// The first lane of a line, and its index among the elements that each lane holds.
    fn place(self, line: usize) -> (usize, usize) {
        let run = line / self.run;
        (run % self.sets * SIDE, run / self.sets * self.run + line % self.run)
    }
}

/// `A` or `B`.
struct Factor<const K: usize> {
    /// For each line, its register, first lane and first bit, and the flag of [`Format::widen`].
    lines: [(usize, usize, usize, bool); K],
    /// Whether the upper half of the wave must repeat the lower, as on RDNA 3.
    is_repeated: bool,
}

impl<const K: usize> Factor<K> {
    /// `flags` are for the elements in the low half of a register, and in the high half.
    fn new<F: Format>(operand: Operand, layout: Layout, flags: [bool; 2]) -> Result<Self> {
        if !operand.is_vector() || operand.negate || operand.absolute {
            return Err("a factor that is not plain vector registers".into());
        }
        let lines = from_fn(|k| {
            let (lane, index) = layout.place(k);
            let (register, bit) = (index * F::BITS / 32, index * F::BITS % 32);
            (operand.register() + register, lane, bit, flags[bit / 16])
        });
        Ok(Self { lines, is_repeated: layout.sets == 1 })
    }

    #[inline(always)]
    fn read<F: Format>(&self, wave: &Wave) -> Result<[[F::Sum; SIDE]; K]> {
        let mut lines = [[F::Sum::default(); SIDE]; K];
        for (line, &(register, lane, bit, flag)) in lines.iter_mut().zip(&self.lines) {
            let words = &wave.row(register)[lane..][..SIDE];
            if self.is_repeated && bit == 0 && *words != wave.row(register)[SIDE..][..SIDE] {
                return Err(format!("lanes 16 to 31 of v{register} differ from 0 to 15").into());
            }
            *line = from_fn(|i| match F::BITS {
                64 => F::widen(wave.pair(register, lane + i), flag),
                _ => F::widen((words[i] >> bit).into(), flag),
            });
        }
        Ok(lines)
    }
}

fn product<F: Format, const K: usize>(instruction: &mut Instruction) -> Result<Action> {
    let (target, [d, a, b, mut c]) = (instruction.target, instruction.exactly()?);
    let (factors, sums) = match target.major {
        9 => ((K / 4, 4), (if F::BITS == 64 { 1 } else { 4 }, 4)),
        11 => ((K, 1), (1, 2)),
        12 => ((64 / F::BITS, 2), (8, 2)),
        _ => return Err(format!("the matrix layouts of {target} are not known").into()),
    };
    let [factors, sums] = [factors, sums].map(|(run, sets)| Layout { run, sets });

    // MFMA has neither of these modifiers, and its integers are always signed.
    let signed = F::IS_INTEGER && !target.is_rdna();
    let mut flags = |name| match instruction.take_list(name) {
        Some(list) => from_fn(|i| list.get(i) == Some(&1)),
        None => [signed, signed, false],
    };
    let low: [bool; 3] = flags("neg_lo");
    let high = if F::IS_INTEGER { low } else { flags("neg_hi") };
    if F::IS_INTEGER && low[2] {
        return Err("an integer sum cannot be negated".into());
    }
    (c.negate, c.absolute) = (c.negate || low[2], c.absolute || high[2]);
    let a = Factor::<K>::new::<F>(a, factors, [low[0], high[0]])?;
    let b = Factor::<K>::new::<F>(b, factors, [low[1], high[1]])?;

    let (lanes, words) = (sums.sets * SIDE, F::Sum::BITS as usize / 32);
    let rows: [_; SIDE] = from_fn(|i| sums.place(i));
    Ok(Box::new(move |wave| {
        if wave.lanes != lanes {
            return Err(format!("only its layout for waves of {lanes} is known").into());
        } else if wave.exec().count_ones() as usize != lanes {
            return Err(format!("it needs every lane, but EXEC is {:#x}", wave.exec()).into());
        }
        let (a, b) = (a.read::<F>(wave)?, b.read::<F>(wave)?);
        // `D` may overlap any source, so all are read before it is written.
        let mut sums: [[F::Sum; SIDE]; SIDE] = from_fn(|i| {
            let (lane, index) = rows[i];
            let half = lanes::read(wave, &c.advanced(index * words), 3, lane / 32);
            from_fn(|j| half[lane % 32 + j])
        });
        for (a, b) in a.iter().zip(&b) {
            for (row, a) in sums.iter_mut().zip(a) {
                *row = from_fn(|j| F::multiply_add(*a, b[j], row[j]));
            }
        }
        for (row, (lane, index)) in sums.iter().zip(rows) {
            for word in 0..words {
                let bits: [u32; SIDE] = from_fn(|j| (row[j].bits() >> (32 * word)) as u32);
                let to = wave.row_mut(d.register() + index * words + word);
                to[lane..][..SIDE].copy_from_slice(&bits);
            }
        }
        Ok(())
    }))
}
