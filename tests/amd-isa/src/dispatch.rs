//! Runs the groups of a dispatch, interleaved as a seed decides.

use std::cell::RefCell;
use std::collections::hash_map::{Entry, HashMap};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use fastrand::Rng;

use crate::code::Code;
use crate::disassembler::Disassembler;
use crate::kernel::{Dispatch, Kernel};
use crate::memory::{AddressSpace, Global};
use crate::wave::{State, UNWRITTEN, Wave};
use crate::{Result, Target};

/// The work-items, and the groups, that a compute unit holds at one time.
const ITEMS_PER_UNIT: u32 = 2048;
const GROUPS_PER_UNIT: u32 = 8;

/// Waves are boxed because they are large, and move between lists at every turn.
type Waves = Vec<Box<Wave>>;

/// A group that has started and not yet ended.
struct Group {
    index: [u32; 3],
    /// The most instructions that one of its waves runs in a turn. Groups differ in it by up to
    /// 64 times, so that some fall far behind those that started after them.
    pace: u32,
    /// Its waves that have not ended. Only these count at a barrier.
    live: usize,
    at_barrier: Waves,
}

/// The compute units of a card, as one queue uses them.
pub struct Processor {
    target: Target,
    units: u32,
    llvm: PathBuf,
    space: Arc<dyn AddressSpace>,
    random: Rng,
    /// By wave size.
    code: HashMap<usize, Code>,
    spare_waves: Waves,
}

impl Processor {
    /// `llvm` is a shared library of LLVM that knows the target.
    pub fn new(
        target: Target,
        units: u32,
        llvm: PathBuf,
        space: Arc<dyn AddressSpace>,
        seed: u64,
    ) -> Self {
        let random = Rng::with_seed(seed);
        Self { target, units, llvm, space, random, code: HashMap::new(), spare_waves: Vec::new() }
    }

    /// Runs a dispatch to its end, or to its first error.
    pub fn run(&mut self, dispatch: Dispatch) -> Result {
        let global = Rc::new(Global::new(self.space.clone()));
        let kernel = Kernel::read(self.target, dispatch, &global)?;
        let code = match self.code.entry(kernel.lanes) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let disassembler = Disassembler::new(&self.llvm, self.target, kernel.lanes)?;
                entry.insert(Code::new(self.target, disassembler))
            }
        };
        code.start_dispatch();

        let per_unit =
            (ITEMS_PER_UNIT / dispatch.group.iter().product::<u32>()).min(GROUPS_PER_UNIT);
        let mut free_slots: Vec<_> = (0..(self.units * per_unit) as usize).collect();
        let mut slots: Vec<Option<Group>> = free_slots.iter().map(|_| None).collect();
        let mut unstarted = kernel.groups();
        // Each wave that can run, with the slot of its group.
        let mut ready: Vec<(usize, Box<Wave>)> = Vec::new();
        loop {
            while let Some((&slot, index)) =
                free_slots.last().and_then(|slot| Some((slot, unstarted.next()?)))
            {
                free_slots.pop();
                // The compiler may widen a load as far as the alignment of an array allows.
                let shared = vec![UNWRITTEN; dispatch.shared_bytes.next_multiple_of(16) as usize];
                let (shared, waves) = (Rc::new(RefCell::new(shared)), kernel.waves_in(index));
                for number in 0..waves {
                    let new = || Box::new(Wave::new(kernel.lanes, global.clone()));
                    let mut wave = self.spare_waves.pop().unwrap_or_else(new);
                    (wave.shared, wave.global) = (shared.clone(), global.clone());
                    kernel.start(&mut wave, index, number);
                    ready.push((slot, wave));
                }
                let pace = 1 << self.random.u32(4..=10);
                slots[slot] =
                    Some(Group { index, pace, live: waves as usize, at_barrier: Vec::new() });
            }
            if ready.is_empty() {
                return Ok(());
            }

            let (slot, mut wave) = ready.swap_remove(self.random.usize(..ready.len()));
            let group = slots[slot].as_mut().expect("a wave's group is resident");
            code.run(&mut wave, self.random.u32(1..=group.pace))
                .map_err(|error| format!("{error}, in group {:?}", group.index))?;
            match std::mem::replace(&mut wave.state, State::Running) {
                State::Running | State::Sleeping => ready.push((slot, wave)),
                State::AtBarrier => group.at_barrier.push(wave),
                State::Ended => {
                    group.live -= 1;
                    self.spare_waves.push(wave);
                }
            }
            if group.live == 0 {
                free_slots.push(slot);
            } else if group.at_barrier.len() == group.live {
                ready.extend(group.at_barrier.drain(..).map(|wave| (slot, wave)));
            }
        }
    }
}
