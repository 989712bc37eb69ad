//! Finds a capture that leaves its arrays in each other's variables, as `mem::swap` does.
//!
//! A move runs no code. So the capture notes where each array was at its first use, and this compares
//! what those places held before the capture with what they hold after it.

use std::collections::{BTreeMap, BTreeSet};

use crate::runtime::buffer::Kept;
use crate::runtime::capture::Recording;
use crate::runtime::snapshot::Memory;
use crate::{Error, Result};

/// Fails if an array that the graph writes has taken the place of another of its arrays. Only Linux
/// can tell.
#[inline(never)]
pub(super) fn check(recording: &Recording) -> Result<()> {
    // By address, the home of each buffer that lives on. One that the capture made had no lasting one.
    let made = recording.made();
    let home = |buffer: &Kept| {
        let id = buffer.shared.id;
        (buffer.address(), recording.homes[&id].filter(|_| !made.contains(&id)))
    };
    let steps = || recording.steps.iter();
    let written = steps().flat_map(|step| &step.writes).filter(|buffer| !buffer.is_dropped());
    let written: BTreeSet<_> = written.map(|buffer| buffer.address()).collect();
    let used = steps().flat_map(|step| step.reads.iter().chain(&step.writes));
    let mut homes: BTreeMap<_, _> = used.filter(|buffer| !buffer.is_dropped()).map(home).collect();
    // A swap may have come before the first use.
    for place in homes.values().flatten().copied().collect::<Vec<_>>() {
        let earlier = recording.before.word(place).and_then(|address| homes.get_mut(&address));
        if let Some(Some(home)) = earlier {
            *home = place;
        }
    }
    let Some(mut memory) = (homes.len() > 1).then(Memory::open).flatten() else { return Ok(()) };
    let mut occupant = |home: Option<usize>| memory.word(home?);
    for (&own, &home) in &homes {
        if let Some(other) = occupant(home).filter(|&other| other != own)
            && written.contains(&other)
            && occupant(homes[&other]) != Some(other)
        {
            return Err(Error::invalid(
                "this graph would not advance: the capture swapped its arrays, and a replay cannot. \
                 Capture steps until each array is back in its own variable, as in \
                 `step(&x, &mut y)` and then `step(&y, &mut x)`, or copy with `x.assign(&y)?`",
            ));
        }
    }
    Ok(())
}
