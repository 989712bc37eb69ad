//! Integer arithmetic of the vector unit. A `bool` is the lane's bit of a mask.

use num_traits::PrimInt;

use super::Table;
use crate::value::Value;

/// A count of bits, or all ones if it is the whole `width`: the bit that was sought is not there.
pub fn or_all_ones(count: u32, width: u32) -> u32 {
    if count == width { u32::MAX } else { count }
}

pub fn leading_sign_bits<T: PrimInt + Value>(value: T) -> u32 {
    or_all_ones(value.leading_zeros().max(value.leading_ones()), T::BITS)
}

/// A bit field, which is sign-extended if `T` is signed.
pub fn extract<T: PrimInt + Value>(value: T, offset: u32, width: u32) -> T {
    let unused = T::BITS.saturating_sub(width) as usize;
    if width == 0 { T::zero() } else { value >> (offset as usize) << unused >> unused }
}

pub fn define(t: &mut Table) {
    moves_and_logic(t);
    shifts_and_fields(t);
    sums(t);
    products(t);
    extremes::<u16>(t, "u16");
    extremes::<i16>(t, "i16");
    extremes::<u32>(t, "u32");
    extremes::<i32>(t, "i32");
}

fn moves_and_logic(t: &mut Table) {
    t.vector("v_mov_b16", |a: u16| a);
    t.vector("v_mov_b32 v_accvgpr_read_b32 v_accvgpr_write_b32 v_accvgpr_mov_b32", |a: u32| a);
    t.vector("v_mov_b64", |a: u64| a);
    logic::<u16>(t, "b16");
    logic::<u32>(t, "b32");
    t.vector("v_xnor_b32", |a: u32, b: u32| !(a ^ b));
    t.vector("v_or3_b32", |a: u32, b: u32, c: u32| a | b | c);
    t.vector("v_xor3_b32", |a: u32, b: u32, c: u32| a ^ b ^ c);
    t.vector("v_and_or_b32", |a: u32, b: u32, c: u32| a & b | c);
    t.vector("v_bfi_b32", |mask: u32, a: u32, b: u32| mask & a | !mask & b);
}

fn logic<T: PrimInt + Value>(t: &mut Table, ty: &str) {
    t.vector(&format!("v_cndmask_{ty}"), |a: T, b: T, second: bool| if second { b } else { a });
    t.vector(&format!("v_not_{ty}"), |a: T| !a);
    t.vector(&format!("v_and_{ty}"), |a: T, b: T| a & b);
    t.vector(&format!("v_or_{ty}"), |a: T, b: T| a | b);
    t.vector(&format!("v_xor_{ty}"), |a: T, b: T| a ^ b);
    t.vector(&format!("v_bitop3_{ty}"), |a: T, b: T, c: T, truth_table: u32| {
        let pick = |x: T, set: u32| if set != 0 { x } else { !x };
        let rows = (0..8).filter(|row| truth_table >> row & 1 != 0);
        rows.fold(T::zero(), |all, row| {
            all | pick(a, row & 4) & pick(b, row & 2) & pick(c, row & 1)
        })
    });
}

fn shifts_and_fields(t: &mut Table) {
    t.vector("v_lshlrev_b16", |n: u16, a: u16| a.wrapping_shl(n.into()));
    t.vector("v_lshrrev_b16", |n: u16, a: u16| a.wrapping_shr(n.into()));
    t.vector("v_ashrrev_i16", |n: u16, a: i16| a.wrapping_shr(n.into()));
    t.vector("v_lshlrev_b32", |n: u32, a: u32| a.wrapping_shl(n));
    t.vector("v_lshrrev_b32", |n: u32, a: u32| a.wrapping_shr(n));
    t.vector("v_ashrrev_i32", |n: u32, a: i32| a.wrapping_shr(n));
    t.vector("v_lshlrev_b64", |n: u32, a: u64| a.wrapping_shl(n));
    t.vector("v_lshrrev_b64", |n: u32, a: u64| a.wrapping_shr(n));
    t.vector("v_ashrrev_i64", |n: u32, a: i64| a.wrapping_shr(n));
    t.vector("v_lshl_or_b32", |a: u32, n: u32, c: u32| a.wrapping_shl(n) | c);
    t.vector("v_lshl_add_u32", |a: u32, n: u32, c: u32| a.wrapping_shl(n).wrapping_add(c));
    t.vector("v_lshl_add_u64", |a: u64, n: u32, c: u64| (a << (n & 7)).wrapping_add(c));
    t.vector("v_add_lshl_u32", |a: u32, b: u32, n: u32| a.wrapping_add(b).wrapping_shl(n));

    let both = |high: u32, low: u32| crate::wave::join(low, high);
    t.vector("v_alignbit_b32", move |a: u32, b: u32, n: u32| (both(a, b) >> (n & 31)) as u32);
    t.vector("v_alignbyte_b32", move |a: u32, b: u32, n: u32| (both(a, b) >> (8 * (n & 3))) as u32);
    t.vector("v_perm_b32", move |a: u32, b: u32, selectors: u32| {
        let bytes = both(a, b).to_le_bytes();
        u32::from_le_bytes(selectors.to_le_bytes().map(|selector| match usize::from(selector) {
            byte @ 0..8 => bytes[byte],
            sign @ 8..12 => (bytes[2 * (sign - 8) + 1] as i8 >> 7) as u8,
            12 => 0,
            _ => 0xff,
        }))
    });
    t.vector("v_bfe_u32", |a: u32, offset: u32, width: u32| extract(a, offset & 31, width & 31));
    t.vector("v_bfe_i32", |a: i32, offset: u32, width: u32| extract(a, offset & 31, width & 31));
    t.vector("v_bfm_b32", |width: u32, offset: u32| !(u32::MAX << (width & 31)) << (offset & 31));
    t.vector("v_bfrev_b32", u32::reverse_bits);
    t.vector("v_bcnt_u32_b32", |a: u32, b: u32| a.count_ones().wrapping_add(b));
    t.vector("v_ffbh_u32 v_clz_i32_u32", |a: u32| or_all_ones(a.leading_zeros(), 32));
    t.vector("v_ffbl_b32 v_ctz_i32_b32", |a: u32| or_all_ones(a.trailing_zeros(), 32));
    t.vector("v_ffbh_i32 v_cls_i32", leading_sign_bits::<i32>);
    for (name, shift) in [("v_mbcnt_lo_u32_b32", 0), ("v_mbcnt_hi_u32_b32", 32)] {
        t.vector(name, move |mask: u32, b: u32, lane: u32| {
            let below = (!(u64::MAX << (lane & 63)) >> shift) as u32;
            (mask & below).count_ones().wrapping_add(b)
        });
    }
}

fn sums(t: &mut Table) {
    t.vector("v_add_u16 v_add_nc_u16 v_add_i16 v_add_nc_i16", u16::wrapping_add);
    t.vector("v_sub_u16 v_sub_nc_u16 v_sub_i16 v_sub_nc_i16", u16::wrapping_sub);
    t.vector("v_subrev_u16", |a: u16, b: u16| b.wrapping_sub(a));
    t.vector("v_add_u32 v_add_nc_u32 v_add_i32 v_add_nc_i32", u32::wrapping_add);
    t.vector("v_sub_u32 v_sub_nc_u32 v_sub_i32 v_sub_nc_i32", u32::wrapping_sub);
    t.vector("v_subrev_u32 v_subrev_nc_u32", |a: u32, b: u32| b.wrapping_sub(a));
    t.vector("v_add_u16+clamp v_add_nc_u16+clamp", u16::saturating_add);
    t.vector("v_sub_u16+clamp v_sub_nc_u16+clamp", u16::saturating_sub);
    t.vector("v_add_i16+clamp v_add_nc_i16+clamp", i16::saturating_add);
    t.vector("v_sub_i16+clamp v_sub_nc_i16+clamp", i16::saturating_sub);
    t.vector("v_add_u32+clamp v_add_nc_u32+clamp", u32::saturating_add);
    t.vector("v_sub_u32+clamp v_sub_nc_u32+clamp", u32::saturating_sub);
    t.vector("v_add_i32+clamp v_add_nc_i32+clamp", i32::saturating_add);
    t.vector("v_sub_i32+clamp v_sub_nc_i32+clamp", i32::saturating_sub);
    t.vector("v_subrev_u32+clamp v_subrev_nc_u32+clamp", |a: u32, b: u32| b.saturating_sub(a));
    t.vector("v_add3_u32", |a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_add(c));
    t.vector("v_xad_u32", |a: u32, b: u32, c: u32| (a ^ b).wrapping_add(c));
    t.vector("v_sad_u32", |a: u32, b: u32, c: u32| a.abs_diff(b).wrapping_add(c));
    t.vector("v_sad_u16", |a: u32, b: u32, c: u32| fold_fields(a, b, c, 16, u32::abs_diff));
    t.vector("v_sad_u8", |a: u32, b: u32, c: u32| fold_fields(a, b, c, 8, u32::abs_diff));

    let carrying = |sum: u64| (sum as u32, sum >> 32 != 0);
    let borrowing =
        move |a: u32, b: u32, c: bool| carrying(a.bits().wrapping_sub(b.bits() + c.bits()));
    t.vector("v_add_co_u32", u32::overflowing_add);
    t.vector("v_sub_co_u32", u32::overflowing_sub);
    t.vector("v_subrev_co_u32", |a: u32, b: u32| b.overflowing_sub(a));
    t.vector("v_addc_co_u32 v_add_co_ci_u32", move |a: u32, b: u32, c: bool| {
        carrying(a.bits() + b.bits() + c.bits())
    });
    t.vector("v_subb_co_u32 v_sub_co_ci_u32", borrowing);
    t.vector("v_subbrev_co_u32 v_subrev_co_ci_u32", move |a: u32, b: u32, c: bool| {
        borrowing(b, a, c)
    });
}

fn products(t: &mut Table) {
    let u24 = |a: u32| u64::from(a & 0xff_ffff);
    let i24 = |a: i32| i64::from(a << 8 >> 8);
    t.vector("v_mul_lo_u16", u16::wrapping_mul);
    t.vector("v_mul_lo_u32", u32::wrapping_mul);
    t.vector("v_mul_hi_u32", |a: u32, b: u32| ((a.bits() * b.bits()) >> 32) as u32);
    t.vector("v_mul_hi_i32", |a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as i32);
    t.vector("v_mul_u32_u24", move |a: u32, b: u32| (u24(a) * u24(b)) as u32);
    t.vector("v_mul_i32_i24", move |a: i32, b: i32| (i24(a) * i24(b)) as i32);
    t.vector("v_mul_hi_u32_u24", move |a: u32, b: u32| ((u24(a) * u24(b)) >> 32) as u32);
    t.vector("v_mul_hi_i32_i24", move |a: i32, b: i32| ((i24(a) * i24(b)) >> 32) as i32);
    t.vector("v_mad_u32_u24", move |a: u32, b: u32, c: u32| (u24(a) * u24(b) + c.bits()) as u32);
    t.vector("v_mad_i32_i24", move |a: i32, b: i32, c: i32| {
        (i24(a) * i24(b) + i64::from(c)) as i32
    });
    t.vector("v_mad_u16 v_mad_i16 v_mad_legacy_u16 v_mad_legacy_i16", |a: u16, b: u16, c: u16| {
        a.wrapping_mul(b).wrapping_add(c)
    });
    t.vector("v_mad_u32_u16", |a: u16, b: u16, c: u32| {
        (u32::from(a) * u32::from(b)).wrapping_add(c)
    });
    t.vector("v_mad_i32_i16", |a: i16, b: i16, c: i32| {
        (i32::from(a) * i32::from(b)).wrapping_add(c)
    });
    t.vector("v_mad_u64_u32 v_mad_co_u64_u32", |a: u32, b: u32, c: u64| {
        (a.bits() * b.bits()).overflowing_add(c)
    });
    t.vector("v_mad_i64_i32 v_mad_co_i64_i32", |a: i32, b: i32, c: i64| {
        // The flag is bit 64 of the 65-bit sum.
        let sum = i128::from(i64::from(a) * i64::from(b)) + i128::from(c);
        (sum as i64, sum < 0)
    });
    t.vector("v_dot4_u32_u8", |a: u32, b: u32, c: u32| fold_fields(a, b, c, 8, u32::wrapping_mul));
    t.vector("v_dot4_i32_i8 v_dot4c_i32_i8", |a: u32, b: u32, c: u32| {
        fold_fields(a, b, c, 8, |a, b| (i32::from(a as i8) * i32::from(b as i8)) as u32)
    });
    t.special("v_dot4_i32_iu8", |instruction| {
        instruction.name = match instruction.take_list("neg_lo").as_deref() {
            Some([1, 1, 0]) => "v_dot4_i32_i8".into(),
            _ => return Err("only signed factors are known".into()),
        };
        super::TABLE.build(instruction)
    });
    t.vector("v_dot2_u32_u16", |a: u32, b: u32, c: u32| {
        fold_fields(a, b, c, 16, u32::wrapping_mul)
    });
}

/// Adds to `sum` what `combine` gives for each pair of unsigned fields of `a` and `b`.
fn fold_fields(a: u32, b: u32, sum: u32, width: u32, combine: fn(u32, u32) -> u32) -> u32 {
    let term = |i| combine(extract(a, i * width, width), extract(b, i * width, width));
    (0..32 / width).map(term).fold(sum, u32::wrapping_add)
}

fn extremes<T: Value + Ord>(t: &mut Table, ty: &str) {
    t.vector(&format!("v_min_{ty}"), T::min);
    t.vector(&format!("v_max_{ty}"), T::max);
    t.vector(&format!("v_min3_{ty}"), |a: T, b: T, c: T| a.min(b).min(c));
    t.vector(&format!("v_max3_{ty}"), |a: T, b: T, c: T| a.max(b).max(c));
    t.vector(&format!("v_med3_{ty}"), |a: T, b: T, c: T| a.min(b).max(a.max(b).min(c)));
    t.vector(&format!("v_minmax_{ty}"), |a: T, b: T, c: T| a.min(b).max(c));
    t.vector(&format!("v_maxmin_{ty}"), |a: T, b: T, c: T| a.max(b).min(c));
}
