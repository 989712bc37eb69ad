//! Branches, barriers, and the wave's hardware registers.

use std::sync::LazyLock;
use std::time::Instant;

use super::{Table, infallible};
use crate::memory::{PRIVATE_APERTURE, SHARED_APERTURE};
use crate::wave::{M0, State, VCC, Wave};

// The numbers of hardware registers.
const MODE: u32 = 1;
const SH_MEM_BASES: u32 = 15;
const FLAT_SCRATCH: [u32; 2] = [20, 21];
const SCHEDULING_MODE: u32 = 26;

/// Whether an instruction only concerns what is not modelled: timing, caches and denormal modes.
/// RDNA 4 splits a barrier into a signal and a wait, and here the wait does both.
pub fn has_no_effect(name: &str) -> bool {
    const PREFIXES: &str = "s_nop v_nop s_wait s_delay_alu s_clause s_setprio s_singleuse \
        s_inst_prefetch s_set_inst_prefetch s_prefetch s_dcache_ s_icache_inv s_gl1_inv buffer_gl \
        buffer_wb buffer_inv global_wb global_inv s_denorm_mode s_barrier_signal";
    name == "s_sendmsg" || PREFIXES.split_whitespace().any(|prefix| name.starts_with(prefix))
}

pub fn define(t: &mut Table) {
    branch(t, "s_branch", |_| true);
    branch(t, "s_cbranch_scc0", |wave| !wave.scc);
    branch(t, "s_cbranch_scc1", |wave| wave.scc);
    branch(t, "s_cbranch_vccz", |wave| wave.mask(VCC) == 0);
    branch(t, "s_cbranch_vccnz", |wave| wave.mask(VCC) != 0);
    branch(t, "s_cbranch_execz", |wave| wave.exec() == 0);
    branch(t, "s_cbranch_execnz", |wave| wave.exec() != 0);
    t.special("s_getpc_b64", |instruction| {
        let [to] = instruction.exactly()?;
        Ok(infallible(move |wave| wave.set_scalar(to.register(), wave.pc)))
    });
    t.special("s_setpc_b64", |instruction| {
        let [address] = instruction.exactly()?;
        Ok(infallible(move |wave| wave.pc = wave.scalar(&address)))
    });
    t.special("s_swappc_b64", |instruction| {
        let [link, address] = instruction.exactly()?;
        Ok(infallible(move |wave| {
            let address = wave.scalar(&address);
            let back = std::mem::replace(&mut wave.pc, address);
            wave.set_scalar(link.register(), back);
        }))
    });

    let stops = [
        ("s_endpgm", State::Ended),
        ("s_barrier s_barrier_wait", State::AtBarrier),
        ("s_sleep", State::Sleeping),
    ];
    for (names, state) in stops {
        t.special(names, move |_| Ok(infallible(move |wave| wave.state = state)));
    }
    t.special("s_trap s_sethalt", |_| Err("a trap".into()));

    t.special("s_memtime s_memrealtime s_sendmsg_rtn_b64", |instruction| {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        instruction.take("sendmsg(MSG_RTN_GET_REALTIME)");
        let [to] = instruction.exactly()?;
        Ok(infallible(move |wave| {
            wave.set_scalar(to.register(), START.elapsed().as_nanos() as u64 / 10)
        }))
    });
    t.special("s_getreg_b32", |instruction| {
        let [to, field] = instruction.exactly()?;
        Ok(Box::new(move |wave| {
            let (register, offset, width) = hardware_field(wave.scalar(&field));
            if register != SH_MEM_BASES {
                return Err("unknown hardware register".into());
            }
            let bases = SHARED_APERTURE >> 32 | PRIVATE_APERTURE >> 48;
            wave.set_scalar(to.register(), (bases >> offset & ((1 << width) - 1)) as u32);
            Ok(())
        }))
    });
    t.special("s_setreg_b32 s_setreg_imm32_b32", |instruction| {
        let [field, _] = instruction.exactly()?;
        Ok(Box::new(move |wave| match hardware_field(wave.scalar(&field)) {
            // The bits below these choose the rounding.
            (MODE, 4.., _) | (SCHEDULING_MODE, ..) => Ok(()),
            (register, ..) if FLAT_SCRATCH.contains(&register) => Ok(()),
            _ => Err("unknown hardware register".into()),
        }))
    });

    // GCN 5 and CDNA index vector registers through a mode, where RDNA has `v_movrel*`.
    t.special("s_set_gpr_idx_on", |instruction| {
        let [index] = instruction.exactly()?;
        let (list, _) = instruction.modifiers.pop().ok_or("no operand is indexed")?;
        let indexed = ["DST", "SRC0", "SRC1", "SRC2"].map(|name| usize::from(list.contains(name)));
        Ok(infallible(move |wave| {
            wave.scalars[M0] = wave.scalar::<u32>(&index) & 255;
            wave.indexing = indexed.map(|on| on * wave.scalars[M0] as usize);
        }))
    });
    t.special("s_set_gpr_idx_off", |_| Ok(infallible(|wave| wave.indexing = [0; 4])));
    for (name, position) in [("v_movreld_b32", 0), ("v_movrels_b32", 1)] {
        t.special(name, move |instruction| {
            instruction.name = "v_mov_b32".into();
            let copy = super::TABLE.build(instruction)?;
            Ok(Box::new(move |wave| {
                wave.indexing[position] = wave.scalars[M0] as usize;
                let result = copy(wave);
                wave.indexing[position] = 0;
                result
            }))
        });
    }
}

fn branch(t: &mut Table, name: &str, taken: fn(&Wave) -> bool) {
    t.special(name, move |instruction| {
        let [words] = instruction.exactly()?;
        Ok(infallible(move |wave| {
            if taken(wave) {
                wave.pc = wave.pc.wrapping_add_signed(4 * i64::from(wave.scalar::<i16>(&words)));
            }
        }))
    });
}

/// The register, first bit and width that the immediate of `s_getreg` or `s_setreg` names.
fn hardware_field(immediate: u32) -> (u32, u32, u32) {
    (immediate & 63, immediate >> 6 & 31, (immediate >> 11 & 31) + 1)
}
