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
        // The next page may be another allocation's, which the host is free to unmap meanwhile.
        let (module, next) = (global.region(start, PAGE, false)?, start + PAGE as u64);
        if next < module.start + module.len {
            bytes.extend(global.read::<LONGEST>(next)?);
        }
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

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::{AddressSpace, Region};

    /// Neighbouring allocations of two pages each.
    struct Pairs(Vec<u8>);

    // SAFETY: every region lies within the vector, and none is writable.
    unsafe impl AddressSpace for Pairs {
        fn find(&self, address: u64) -> Option<Region> {
            let len = 2 * PAGE;
            let start = address as usize / len * len;
            let host = self.0.get(start..start + len)?.as_ptr() as usize;
            Some(Region { start: start as u64, len: len as u64, host, ..Region::default() })
        }
    }

    #[test]
    fn fetching_stays_within_the_code_s_allocation() {
        let (global, mut page) = (Global::new(Arc::new(Pairs(vec![0; 4 * PAGE]))), Page::default());
        for (start, fetched) in [(0, PAGE + LONGEST), (PAGE as u64, PAGE)] {
            page.refresh(&global, start).unwrap();
            assert_eq!(page.bytes.len(), fetched);
        }
    }
}
