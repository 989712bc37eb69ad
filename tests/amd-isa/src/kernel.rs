//! A kernel's descriptor, and the registers with which its waves start.
//!
//! LLVM's "User Guide for AMDGPU Backend" defines both, under "Kernel Descriptor" and "Initial
//! Kernel Execution State".

use crate::memory::Global;
use crate::wave::{EXEC, State, TTMP, UNWRITTEN, Wave, join};
use crate::{Result, Target};

const MAX_GROUP_SIZE: u32 = 1024;

/// What a dispatch packet asks for.
#[derive(Clone, Copy, Debug)]
pub struct Dispatch {
    /// The work-items along each axis.
    pub grid: [u32; 3],
    /// The work-items of a whole group along each axis.
    pub group: [u32; 3],
    /// The scratch memory of a work-item.
    pub private_bytes: u32,
    /// The shared memory of a group.
    pub shared_bytes: u32,
    /// The address of the kernel's descriptor.
    pub descriptor: u64,
    /// The address of its arguments.
    pub arguments: u64,
    /// The address of the packet itself.
    pub packet: u64,
    /// The address of the queue's structure.
    pub queue: u64,
    /// The packet's index in the queue.
    pub id: u64,
}

pub struct Kernel {
    target: Target,
    dispatch: Dispatch,
    pub lanes: usize,
    entry: u64,
    /// `COMPUTE_PGM_RSRC2`, which says which indices the kernel wants.
    resources: u32,
    /// The scalar registers that are the same for every wave.
    user_registers: Vec<u32>,
}

impl Kernel {
    pub fn read(target: Target, dispatch: Dispatch, global: &Global) -> Result<Self> {
        let word = |offset| global.read_word(dispatch.descriptor + offset);
        let items: u64 = dispatch.group.iter().map(|&n| u64::from(n)).product();
        if !(1..=MAX_GROUP_SIZE.into()).contains(&items) || dispatch.shared_bytes < word(0)? {
            return Err(format!("a malformed packet: {dispatch:?}").into());
        }
        let mut entry = dispatch.descriptor.wrapping_add(join(word(16)?, word(20)?));
        let (properties, preload) = (word(56)? & 0xffff, word(56)? >> 16);
        let pair = |value: u64| vec![value as u32, (value >> 32) as u32];
        // Each lane's scratch starts at zero here, so its descriptor and its base are zero too.
        let offered = [
            vec![0; 4],
            pair(dispatch.packet),
            pair(dispatch.queue),
            pair(dispatch.arguments),
            pair(dispatch.id),
            pair(0),
            vec![dispatch.private_bytes],
        ];
        let wanted = offered.into_iter().enumerate().filter(|(bit, _)| properties >> bit & 1 != 0);
        let mut user_registers: Vec<_> = wanted.flat_map(|(_, words)| words).collect();
        let (preloaded, first) = (u64::from(preload & 127), u64::from(preload >> 7));
        for index in first..first + preloaded {
            user_registers.push(global.read_word(dispatch.arguments + 4 * index)?);
        }
        // Firmware that preloads arguments skips the 256 bytes of code that would load them.
        entry += if preloaded > 0 { 256 } else { 0 };
        let resources = word(52)?;
        user_registers.resize(resources as usize >> 1 & 31, 0);
        let lanes = if target.is_rdna() && properties >> 10 & 1 != 0 { 32 } else { 64 };
        Ok(Self { target, dispatch, lanes, entry, resources, user_registers })
    }

    /// The index of every group, with `x` changing fastest.
    pub fn groups(&self) -> impl Iterator<Item = [u32; 3]> + use<> {
        let [x, y, z] = [0, 1, 2].map(|i| self.dispatch.grid[i].div_ceil(self.dispatch.group[i]));
        (0..z).flat_map(move |k| (0..y).flat_map(move |j| (0..x).map(move |i| [i, j, k])))
    }

    /// The size of a group, which is smaller at the far edges of the grid.
    fn size(&self, group: [u32; 3]) -> [u32; 3] {
        let Dispatch { grid, group: whole, .. } = self.dispatch;
        [0, 1, 2].map(|i| whole[i].min(grid[i] - group[i] * whole[i]))
    }

    pub fn waves_in(&self, group: [u32; 3]) -> u32 {
        self.size(group).iter().product::<u32>().div_ceil(self.lanes as u32)
    }

    /// Makes `wave` the one of that `index` in a group. Other registers keep their stale values.
    pub fn start(&self, wave: &mut Wave, group: [u32; 3], index: u32) {
        (wave.lanes, wave.pc, wave.state) = (self.lanes, self.entry, State::Running);
        wave.scratch.clear();
        wave.scratch.resize(self.dispatch.private_bytes as usize * self.lanes, UNWRITTEN);

        wave.scalars.fill(u32::from_ne_bytes([UNWRITTEN; 4]));
        let mut system = [(7, group[0]), (8, group[1]), (9, group[2]), (10, index << 20), (0, 0)];
        if self.target.major >= 12 {
            let trap_temporaries = [group[1] & 0xffff | group[2] << 16, index << 25, group[0]];
            wave.scalars[TTMP + 7..][..3].copy_from_slice(&trap_temporaries);
            system = [(0, 0); 5];
        }
        let system = system.iter().filter(|(bit, _)| self.resources >> bit & 1 != 0);
        let values = self.user_registers.iter().chain(system.map(|(_, value)| value));
        wave.scalars.iter_mut().zip(values).for_each(|(register, value)| *register = *value);

        let ([width, height, depth], first) = (self.size(group), index * self.lanes as u32);
        let count = (width * height * depth - first).min(self.lanes as u32);
        wave.set_scalar(EXEC, u64::MAX >> (64 - count));
        let axes = 1 + (self.resources as usize >> 11 & 3);
        let mut id = [first % width, first / width % height, first / width / height];
        for lane in 0..count as usize {
            if self.target.packs_local_ids() {
                wave.row_mut(0)[lane] = (0..axes).map(|axis| id[axis] << (10 * axis)).sum();
            } else {
                (0..axes).for_each(|axis| wave.row_mut(axis)[lane] = id[axis]);
            }
            id = match id {
                [x, y, z] if x + 1 < width => [x + 1, y, z],
                [_, y, z] if y + 1 < height => [0, y + 1, z],
                [_, _, z] => [0, 0, z + 1],
            };
        }
    }
}
