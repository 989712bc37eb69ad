//! How many groups of a kernel a compute unit holds, worked out without a device.

use std::fmt;

use super::KernelResources;
use crate::Target;

/// How full a kernel keeps one compute unit. On RDNA the unit is a work-group processor, and on
/// NVIDIA a multiprocessor. Each has four SIMDs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Occupancy {
    /// The groups that run on a unit at once. Zero if one does not fit.
    pub groups: usize,
    /// The waves of those groups.
    pub waves: usize,
    /// The most waves that a unit holds.
    pub max_waves: usize,
    /// What keeps another group out.
    pub limit: OccupancyLimit,
}

/// What bounds an [`Occupancy`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OccupancyLimit {
    /// The unit's slots for waves or groups.
    Slots,
    /// Registers for each work-item.
    VectorRegisters,
    /// Registers for each wave.
    ScalarRegisters,
    /// Shared memory.
    SharedMemory,
}

const SIMDS: usize = 4;

/// One compute unit, from LLVM's AMDGPU back end and NVIDIA's `cuda_occupancy.h`.
struct Unit {
    waves_per_simd: usize,
    groups: usize,
    /// Vector registers for each lane of a SIMD, and the step that they are handed out in.
    registers: (usize, usize),
    /// Bytes of shared memory, and their step.
    shared: (usize, usize),
    /// Bytes of shared memory that the system adds to each group.
    reserved: usize,
}

impl Unit {
    fn amd(target: &Target, wave_size: usize, group_waves: usize) -> Option<Self> {
        let name = target.architecture();
        let among = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
        let (waves_per_simd, (count, step)) = match target.generation() {
            9 if among(&["gfx90a", "gfx94", "gfx95", "gfx9-4"]) => (8, (512, 8)),
            7..=9 => (10, (256, 4)),
            10 if among(&["gfx101", "gfx10-1"]) => (20, (1024, 8)),
            _ if among(&["gfx1100", "gfx1101", "gfx1151", "gfx120"]) => (16, (1536, 24)),
            10 | 11 => (16, (1024, 16)),
            _ => return None,
        };
        let rdna = target.generation() >= 10;
        let halves = if rdna { wave_size / 32 } else { 1 }.max(1);
        let shared = match name {
            "gfx950" => (160 << 10, 1280),
            _ if rdna => (128 << 10, 512),
            _ => (64 << 10, 512),
        };
        // A group of one wave needs none of the unit's barriers.
        let groups = if group_waves == 1 { usize::MAX } else { 16 << usize::from(rdna) };
        Some(Self {
            waves_per_simd,
            groups,
            registers: (count / halves, step / halves),
            shared,
            reserved: 0,
        })
    }

    fn nvidia(target: &Target) -> Option<Self> {
        let (waves_per_simd, groups, kib) = match target.architecture().trim_end_matches(['a', 'f'])
        {
            "sm_70" | "sm_72" => (16, 32, 96),
            "sm_75" => (8, 16, 64),
            "sm_80" => (16, 32, 164),
            "sm_86" => (12, 16, 100),
            "sm_87" => (12, 16, 164),
            "sm_89" | "sm_120" | "sm_121" => (12, 24, 100),
            "sm_90" | "sm_100" | "sm_103" => (16, 32, 228),
            _ => return None,
        };
        let (step, reserved) = if target.generation() < 8 { (256, 0) } else { (128, 1024) };
        Some(Self {
            waves_per_simd,
            groups,
            registers: (512, 8),
            shared: (kib << 10, step),
            reserved,
        })
    }
}

impl KernelResources {
    /// The kernel's occupancy in groups of `group_size` work-items, with `shared_bytes` of shared
    /// memory on top of its own. `None` for an architecture whose figures are not known.
    pub fn occupancy(
        &self,
        target: &Target,
        group_size: usize,
        shared_bytes: usize,
    ) -> Option<Occupancy> {
        let group_waves = group_size.max(1).div_ceil(self.wave_size.max(1));
        let unit = if target.is_amd() {
            Unit::amd(target, self.wave_size, group_waves)
        } else {
            Unit::nvidia(target)
        }?;
        let fitting = |need: usize, (total, step): (usize, usize)| {
            (total / step).checked_div(need.div_ceil(step)).unwrap_or(usize::MAX)
        };
        let groups_of = |waves_per_simd: usize| waves_per_simd.saturating_mul(SIMDS) / group_waves;
        let scalar_waves = match self.scalar_registers {
            _ if !target.is_amd() || target.generation() >= 10 => usize::MAX,
            ..=80 => 10,
            81..=88 => 9,
            89..=100 => 8,
            _ => 7,
        };
        let shared = self.shared_bytes.saturating_add(shared_bytes).saturating_add(unit.reserved);
        let bounds = [
            (groups_of(unit.waves_per_simd).min(unit.groups), OccupancyLimit::Slots),
            (
                groups_of(fitting(self.vector_registers, unit.registers)),
                OccupancyLimit::VectorRegisters,
            ),
            (groups_of(scalar_waves), OccupancyLimit::ScalarRegisters),
            (fitting(shared, unit.shared), OccupancyLimit::SharedMemory),
        ];
        let (groups, limit) = bounds.into_iter().min_by_key(|&(groups, _)| groups)?;
        Some(Occupancy {
            groups,
            waves: groups * group_waves,
            max_waves: unit.waves_per_simd * SIMDS,
            limit,
        })
    }
}

impl fmt::Display for Occupancy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} waves", self.waves, self.max_waves)?;
        f.write_str(match self.limit {
            OccupancyLimit::Slots => "",
            OccupancyLimit::VectorRegisters => ", limited by vector registers",
            OccupancyLimit::ScalarRegisters => ", limited by scalar registers",
            OccupancyLimit::SharedMemory => ", limited by shared memory",
        })
    }
}
