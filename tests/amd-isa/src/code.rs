//! The instruction cache, and the loop that runs a wave from it.

use std::collections::HashMap;

use crate::disassembler::Disassembler;
use crate::memory::Global;
use crate::ops::{self, Action};
use crate::wave::{State, Wave};
use crate::{Result, Target};

const PAGE: usize = 4096;
/// The longest instruction, which may start on one page and end on the next.
const LONGEST: usize = 16;
/// Beyond this many pages, the cache starts afresh.
const MAX_PAGES: usize = 256;

struct Decoded {
    action: Action,
    size: u64,
    text: String,
}

#[derive(Default)]
struct Page {
    /// The code from which `slots` were decoded.
    bytes: Vec<u8>,
    /// The instruction at each multiple of four bytes, once it has been reached.
    slots: Vec<Option<Decoded>>,
    /// The last dispatch during which `bytes` were compared with memory.
    checked: u64,
}

impl Page {
    /// Forgets the instructions if another module now lies at this address.
    fn refresh(&mut self, global: &Global, start: u64) -> Result {
        let mut bytes = global.read::<PAGE>(start)?.to_vec();
        bytes.extend(global.read::<LONGEST>(start + PAGE as u64).iter().flatten());
        if bytes != self.bytes {
            self.bytes = bytes;
            self.slots = (0..PAGE / 4).map(|_| None).collect();
        }
        Ok(())
    }
}

/// The code that has run at one wave size.
pub struct Code {
    target: Target,
    disassembler: Disassembler,
    pages: HashMap<u64, Page>,
    dispatch: u64,
}

impl Code {
    pub fn new(target: Target, disassembler: Disassembler) -> Self {
        Self { target, disassembler, pages: HashMap::new(), dispatch: 0 }
    }

    pub fn start_dispatch(&mut self) {
        self.dispatch += 1;
        if self.pages.len() > MAX_PAGES {
            self.pages.clear();
        }
    }

    /// Runs at most `budget` instructions, and fewer if the wave stops.
    pub fn run(&mut self, wave: &mut Wave, mut budget: u32) -> Result {
        while budget > 0 && wave.state == State::Running {
            let start = wave.pc & !(PAGE as u64 - 1);
            let page = self.pages.entry(start).or_default();
            if page.checked != self.dispatch {
                page.refresh(&wave.global, start)?;
                page.checked = self.dispatch;
            }
            while budget > 0 && wave.state == State::Running {
                let offset = wave.pc.wrapping_sub(start) as usize;
                let Some(slot) = page.slots.get_mut(offset / 4) else { break };
                let Decoded { action, size, text } = match slot {
                    Some(decoded) => decoded,
                    None => {
                        let (text, size) = self.disassembler.decode(&page.bytes[offset..])?;
                        let action = ops::build(&text, self.target)
                            .map_err(|error| format!("{error} in `{text}`"))?;
                        slot.insert(Decoded { action, size: size as u64, text })
                    }
                };
                wave.pc += *size;
                action(wave).map_err(|error| format!("{error} in `{text}`"))?;
                budget -= 1;
            }
        }
        Ok(())
    }
}
