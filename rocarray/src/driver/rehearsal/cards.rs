//! The card that stands for each architecture in a rehearsal.

use crate::driver::{Limits, Properties};
use crate::{Error, Result, Target};

/// An architecture, a card's name, and its figures: the compute units, the work-items for each, and in KiB
/// the shared memory for a group and the level 2 cache.
type Card = (&'static str, &'static str, [usize; 4]);

/// The card of each architecture that clusters have most of. Only the shared memory has to be that of the
/// real card, which takes the rest from the bundle when it plans its work.
const CARDS: &[Card] = &[
    ("gfx906", "MI50", [60, 2560, 64, 4 << 10]),
    ("gfx908", "MI100", [120, 2560, 64, 8 << 10]),
    ("gfx90a", "MI250X", [110, 2048, 64, 8 << 10]),
    ("gfx942", "MI300X", [304, 2048, 64, 4 << 10]),
    ("gfx950", "MI355X", [256, 2048, 160, 4 << 10]),
    ("sm_70", "V100", [80, 2048, 96, 6 << 10]),
    ("sm_75", "T4", [40, 1024, 64, 4 << 10]),
    ("sm_80", "A100", [108, 2048, 163, 40 << 10]),
    ("sm_86", "A40", [84, 1536, 99, 6 << 10]),
    ("sm_89", "L40", [142, 1536, 99, 96 << 10]),
    ("sm_90", "H100", [132, 2048, 227, 50 << 10]),
    ("sm_100", "B200", [148, 2048, 227, 126 << 10]),
    ("sm_103", "B300", [148, 2048, 227, 126 << 10]),
    ("sm_120", "RTX PRO 6000", [188, 1536, 99, 128 << 10]),
];

/// For AMD's other architectures.
const RADEON: Card = ("", "Radeon RX 7900 XTX", [48, 2048, 64, 6 << 10]);

/// No allocation fails before the host's memory does.
const MEMORY_BYTES: usize = 1 << 40;

pub(super) fn describe(target: Target, ordinal: usize) -> Result<Properties> {
    let known = CARDS.iter().find(|card| card.0 == target.architecture()).copied();
    let radeon = (target.is_amd() && !target.is_generic()).then_some(RADEON);
    let Some((_, name, [compute_units, items_per_unit, shared, l2])) = known.or(radeon) else {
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
        name: format!("rehearsed {name}"),
        target: Some(target),
        pci_address: None,
        integrated: false,
        memory_bytes: MEMORY_BYTES,
        limits,
    })
}
