//! The card that stands for each architecture in a rehearsal.

use crate::driver::{Limits, Properties};
use crate::{Error, Result, Target};

/// An architecture, and the card that clusters have most of: its compute units, the work-items for each,
/// its shared memory for a group and its level 2 cache in KiB. Only the shared memory has to be that of
/// the real card, which takes the other figures from the bundle when it plans its work.
const CARDS: &[(&str, [usize; 4])] = &[
    ("gfx906", [60, 2560, 64, 4 << 10]),     // MI50
    ("gfx908", [120, 2560, 64, 8 << 10]),    // MI100
    ("gfx90a", [110, 2048, 64, 8 << 10]),    // One half of an MI250X
    ("gfx942", [304, 2048, 64, 4 << 10]),    // MI300X
    ("gfx950", [256, 2048, 160, 4 << 10]),   // MI355X
    ("sm_70", [80, 2048, 96, 6 << 10]),      // V100
    ("sm_75", [40, 1024, 64, 4 << 10]),      // T4
    ("sm_80", [108, 2048, 163, 40 << 10]),   // A100
    ("sm_86", [84, 1536, 99, 6 << 10]),      // A40
    ("sm_89", [142, 1536, 99, 96 << 10]),    // L40
    ("sm_90", [132, 2048, 227, 50 << 10]),   // H100
    ("sm_100", [148, 2048, 227, 126 << 10]), // B200
    ("sm_103", [148, 2048, 227, 126 << 10]), // B300
    ("sm_120", [188, 1536, 99, 128 << 10]),  // RTX PRO 6000
];

/// For AMD's other architectures: a Radeon RX 7900 XTX.
const RADEON: [usize; 4] = [48, 2048, 64, 6 << 10];

/// No allocation fails before the host's memory does.
const MEMORY_BYTES: usize = 1 << 40;

pub(super) fn describe(target: Target, ordinal: usize) -> Result<Properties> {
    let known = CARDS.iter().find(|card| card.0 == target.architecture()).map(|card| card.1);
    let radeon = (target.is_amd() && !target.is_generic()).then_some(RADEON);
    let Some([compute_units, items_per_unit, shared, l2]) = known.or(radeon) else {
        let names: Vec<_> = CARDS.iter().map(|card| card.0).collect();
        return Err(Error::invalid(format!(
            "no card is known for {target}; name one's own architecture, such as {}",
            names.join(", ")
        )));
    };
    let is_amd = target.is_amd();
    let limits = Limits {
        group_size: 1024,
        group_dims: [1024, 1024, if is_amd { 1024 } else { 64 }],
        grid_dims: [i32::MAX as usize, 65535, 65535],
        items_per_axis: if is_amd { u32::MAX.into() } else { u64::MAX },
        shared_bytes: shared << 10,
        argument_bytes: 4096,
        compute_units,
        items_per_unit,
        wave_size: target.wave_size(),
        l2_bytes: l2 << 10,
    };
    Ok(Properties {
        id: format!("{}:{ordinal}", if is_amd { "hip" } else { "cuda" }),
        ordinal: ordinal as _,
        name: format!("rehearsal of {target}"),
        target: Some(target),
        pci_address: None,
        integrated: false,
        memory_bytes: MEMORY_BYTES,
        limits,
    })
}
