//! Integer arithmetic of the scalar unit. A `bool` is the condition code, SCC.

use half::f16;

use super::integer::{extract, leading_sign_bits, or_all_ones};
use super::{Table, infallible};
use crate::value::Value;
use crate::wave::{EXEC, M0};

/// A result, with the condition code that most instructions set.
fn nonzero<T: Value>(value: T) -> (T, bool) {
    (value, value.bits() != 0)
}

/// The instructions that exist for 32 and for 64 bits.
macro_rules! bitwise {
    ($t:ident, $u:ty, $i:ty) => {{
        const N: u32 = <$u>::BITS;
        let n = |names: &str| names.replace('#', &N.to_string());
        $t.scalar(&n("s_mov_b#"), |a: $u| a);
        $t.scalar(&n("s_cmov_b# s_cselect_b#"), |a: $u, b: $u, scc: bool| if scc { a } else { b });
        $t.scalar(&n("s_not_b#"), |a: $u| nonzero(!a));
        $t.scalar(&n("s_and_b#"), |a: $u, b: $u| nonzero(a & b));
        $t.scalar(&n("s_or_b#"), |a: $u, b: $u| nonzero(a | b));
        $t.scalar(&n("s_xor_b#"), |a: $u, b: $u| nonzero(a ^ b));
        $t.scalar(&n("s_nand_b#"), |a: $u, b: $u| nonzero(!(a & b)));
        $t.scalar(&n("s_nor_b#"), |a: $u, b: $u| nonzero(!(a | b)));
        $t.scalar(&n("s_xnor_b#"), |a: $u, b: $u| nonzero(!(a ^ b)));
        $t.scalar(&n("s_andn2_b# s_and_not1_b#"), |a: $u, b: $u| nonzero(a & !b));
        $t.scalar(&n("s_orn2_b# s_or_not1_b#"), |a: $u, b: $u| nonzero(a | !b));
        $t.scalar(&n("s_lshl_b#"), |a: $u, b: u32| nonzero(a.wrapping_shl(b)));
        $t.scalar(&n("s_lshr_b#"), |a: $u, b: u32| nonzero(a.wrapping_shr(b)));
        $t.scalar(&n("s_ashr_i#"), |a: $i, b: u32| nonzero(a.wrapping_shr(b)));
        $t.scalar(&n("s_brev_b#"), <$u>::reverse_bits);
        $t.scalar(&n("s_bcnt0_i32_b#"), |a: $u| nonzero(a.count_zeros()));
        $t.scalar(&n("s_bcnt1_i32_b#"), |a: $u| nonzero(a.count_ones()));
        $t.scalar(&n("s_ff0_i32_b#"), |a: $u| or_all_ones(a.trailing_ones(), N));
        $t.scalar(&n("s_ff1_i32_b# s_ctz_i32_b#"), |a: $u| or_all_ones(a.trailing_zeros(), N));
        $t.scalar(&n("s_flbit_i32_b# s_clz_i32_u#"), |a: $u| or_all_ones(a.leading_zeros(), N));
        $t.scalar(&n("s_bitset0_b#"), |bit: u32, old: $u| old & !(1 << (bit % N)));
        $t.scalar(&n("s_bitset1_b#"), |bit: u32, old: $u| old | 1 << (bit % N));
        $t.scalar(&n("s_bitcmp0_b#"), |a: $u, bit: u32| a.wrapping_shr(bit) & 1 == 0);
        $t.scalar(&n("s_bitcmp1_b#"), |a: $u, bit: u32| a.wrapping_shr(bit) & 1 == 1);
        $t.scalar(&n("s_bfm_b#"), |width: u32, at: u32| (!(<$u>::MAX << (width % N))) << (at % N));
        $t.scalar(&n("s_bfe_u#"), |a: $u, b: u32| nonzero(extract(a, b % N, b >> 16 & 127)));
        $t.scalar(&n("s_bfe_i#"), |a: $i, b: u32| nonzero(extract(a, b % N, b >> 16 & 127)));

        let with_exec: [(&str, fn($u, $u) -> $u); 6] = [
            ("and", |a, exec| a & exec),
            ("or", |a, exec| a | exec),
            ("xor", |a, exec| a ^ exec),
            ("andn1 and_not0", |a, exec| !a & exec),
            ("andn2 and_not1", |a, exec| a & !exec),
            ("orn2 or_not1", |a, exec| a | !exec),
        ];
        for (names, combine) in with_exec {
            for name in names.split(' ') {
                update_exec($t, &format!("s_{name}_saveexec_b{N}"), combine, |old, _| old);
                update_exec($t, &format!("s_{name}_wrexec_b{N}"), combine, |_, new| new);
            }
        }
    }};
}

pub fn define(t: &mut Table) {
    bitwise!(t, u32, i32);
    bitwise!(t, u64, i64);

    let carrying = |sum: u64| (sum as u32, sum >> 32 != 0);
    t.scalar("s_add_u32 s_add_co_u32", u32::overflowing_add);
    t.scalar("s_sub_u32 s_sub_co_u32", u32::overflowing_sub);
    t.scalar("s_add_i32 s_add_co_i32", i32::overflowing_add);
    t.scalar("s_sub_i32 s_sub_co_i32", i32::overflowing_sub);
    t.scalar("s_addc_u32 s_add_co_ci_u32", move |a: u32, b: u32, c: bool| {
        carrying(a.bits() + b.bits() + c.bits())
    });
    t.scalar("s_subb_u32 s_sub_co_ci_u32", move |a: u32, b: u32, c: bool| {
        carrying(a.bits().wrapping_sub(b.bits() + c.bits()))
    });
    for shift in 1..=4 {
        t.scalar(&format!("s_lshl{shift}_add_u32"), move |a: u32, b: u32| {
            carrying((a.bits() << shift) + b.bits())
        });
    }
    t.scalar("s_add_nc_u64", u64::wrapping_add);
    t.scalar("s_sub_nc_u64", u64::wrapping_sub);
    t.scalar("s_mul_u64", u64::wrapping_mul);
    t.scalar("s_mul_i32", i32::wrapping_mul);
    t.scalar("s_mul_hi_u32", |a: u32, b: u32| ((a.bits() * b.bits()) >> 32) as u32);
    t.scalar("s_mul_hi_i32", |a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as i32);
    t.scalar("s_abs_i32", |a: i32| nonzero(a.wrapping_abs()));
    t.scalar("s_absdiff_i32", |a: i32, b: i32| nonzero(a.wrapping_sub(b).wrapping_abs()));
    t.scalar("s_min_u32", |a: u32, b: u32| (a.min(b), a < b));
    t.scalar("s_min_i32", |a: i32, b: i32| (a.min(b), a < b));
    t.scalar("s_max_u32", |a: u32, b: u32| (a.max(b), a >= b));
    t.scalar("s_max_i32", |a: i32, b: i32| (a.max(b), a >= b));
    t.scalar("s_flbit_i32 s_cls_i32", leading_sign_bits::<i32>);
    t.scalar("s_flbit_i32_i64 s_cls_i32_i64", leading_sign_bits::<i64>);
    t.scalar("s_sext_i32_i8", |a: u32| i32::from(a as i8));
    t.scalar("s_sext_i32_i16 s_movk_i32", |a: i16| i32::from(a));
    t.scalar("s_cmovk_i32", |a: i16, old: i32, scc: bool| if scc { a.into() } else { old });
    t.scalar("s_addk_i32 s_addk_co_i32", |a: i16, old: i32| old.overflowing_add(a.into()));
    t.scalar("s_mulk_i32", |a: i16, old: i32| old.wrapping_mul(a.into()));
    t.scalar("s_pack_ll_b32_b16", |a: u32, b: u32| a & 0xffff | b << 16);
    t.scalar("s_pack_lh_b32_b16", |a: u32, b: u32| a & 0xffff | b & !0xffff);
    t.scalar("s_pack_hl_b32_b16", |a: u32, b: u32| a >> 16 | b << 16);
    t.scalar("s_pack_hh_b32_b16", |a: u32, b: u32| a >> 16 | b & !0xffff);
    t.scalar("s_cvt_hi_f32_f16", |a: u32| f16::from_bits((a >> 16) as u16).to_f32());

    // M0 is added to the number of the source or of the destination.
    for (name, on_source) in [("s_movrels_b32", 1), ("s_movreld_b32", 0)] {
        t.special(name, move |instruction| {
            let [to, from] = instruction.exactly()?;
            Ok(infallible(move |wave| {
                let index = wave.scalars[M0] as usize;
                wave.scalars[to.register() + index * (1 - on_source)] = match on_source {
                    1 => wave.scalars[from.register() + index],
                    _ => wave.scalar(&from),
                };
            }))
        });
    }
}

/// An instruction that combines its source with `EXEC`, and saves the old or the new `EXEC`.
fn update_exec<T: Value>(t: &mut Table, name: &str, combine: fn(T, T) -> T, saved: fn(T, T) -> T) {
    t.special(name, move |instruction| {
        let [to, source] = instruction.exactly()?;
        let exec = crate::syntax::Place::Scalar(EXEC).into();
        Ok(infallible(move |wave| {
            let old = wave.scalar(&exec);
            let new = combine(wave.scalar(&source), old);
            wave.set_scalar(to.register(), saved(old, new));
            wave.set_scalar(EXEC, new);
            wave.scc = new.bits() != 0;
        }))
    });
}
