//! Single instructions, against values that do not come from this crate's reading of the guides.

mod guides;
mod ieee;
mod matrix;

use std::rc::Rc;
use std::sync::Arc;

use crate::memory::Global;
use crate::wave::{EXEC, Wave};
use crate::{AddressSpace, Region, Result, ops};

struct Unmapped;

// SAFETY: it has no regions.
unsafe impl AddressSpace for Unmapped {
    fn find(&self, _: u64) -> Option<Region> {
        None
    }
}

fn wave(lanes: usize, exec: u64) -> Wave {
    let mut wave = Wave::new(lanes, Rc::new(Global::new(Arc::new(Unmapped))));
    wave.set_scalar(EXEC, exec);
    wave
}

/// Lines of assembly, for RDNA 4 at wave size 32 and for CDNA 3 at 64.
fn program(lanes: usize, text: &str) -> Result<impl Fn(&mut Wave) -> Result + use<>> {
    let target = if lanes == 32 { "gfx1201" } else { "gfx942" }.parse()?;
    let actions =
        text.lines().map(|line| ops::build(line.trim(), target)).collect::<Result<Vec<_>>>()?;
    Ok(move |wave: &mut Wave| actions.iter().try_for_each(|action| action(wave)))
}

fn run(wave: &mut Wave, text: &str) {
    program(wave.lanes, text)
        .and_then(|program| program(wave))
        .unwrap_or_else(|error| panic!("{text}: {error}"));
}

#[test]
fn what_is_not_understood_is_an_error() {
    let error = |text| {
        program(64, text).and_then(|program| program(&mut wave(64, 1))).unwrap_err().to_string()
    };
    assert_eq!(error("v_lerp_u8 v0, v1, v2, v3"), "unknown instruction");
    assert_eq!(error("global_load_lds_dword v0, off"), "unknown instruction");
    assert_eq!(error("v_mul_lo_u32 v0, v1, v2 clamp"), "unknown operand or modifier `clamp`");
    assert_eq!(error("ds_read_b32 v0, v1 gds"), "unknown operand or modifier `gds`");
    assert_eq!(error("s_setreg_imm32_b32 2049, 3"), "unknown hardware register");
    assert!(error("global_load_dword v0, v[2:3], off").starts_with("stray read of 4 bytes"));
}
