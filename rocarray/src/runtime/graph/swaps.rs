//! Finds a capture that leaves its arrays in each other's variables, as `mem::swap` does.
//!
//! A move runs no code. So the capture notes where each array was at its first use, and this compares
//! what those places held before the capture with what they hold after it.

use std::collections::{BTreeMap, BTreeSet};

use crate::runtime::buffer::Kept;
use crate::runtime::capture::Recording;
use crate::runtime::snapshot::Memory;
use crate::{Error, Result};

/// Fails if another array has taken the place of one that the graph uses. Only Linux can tell.
#[inline(never)]
pub(super) fn check(recording: &Recording) -> Result<()> {
    let lives = |buffer: &&Kept| !buffer.is_dropped() && buffer.len() > 0;
    // The `Buffer::home` of each live buffer, keyed by the buffer's address.
    // A buffer that the capture allocated has no home that outlasts the capture.
    let made: BTreeSet<_> = recording.made().map(|buffer| buffer.shared.id).collect();
    let home = |buffer: &Kept| {
        let id = buffer.shared.id;
        (buffer.address, recording.homes[&id].filter(|_| !made.contains(&id)))
    };
    let steps = || recording.steps.iter();
    let changed = steps().flat_map(|step| &step.writes).chain(recording.made());
    let changed: BTreeSet<_> = changed.filter(lives).map(|buffer| buffer.address).collect();
    let used = steps().flat_map(|step| step.reads.iter().chain(&step.writes));
    let mut homes: BTreeMap<_, _> = used.filter(lives).map(home).collect();
    // A swap may have come before the first use.
    for place in homes.values().flatten().copied().collect::<Vec<_>>() {
        let earlier = recording.before.word(place).and_then(|address| homes.get_mut(&address));
        if let Some(Some(home)) = earlier {
            *home = place;
        }
    }
    let Some(mut memory) = (!homes.is_empty()).then(Memory::open).flatten() else { return Ok(()) };
    let mut occupant = |home: Option<usize>| memory.word(home?);
    for (&own, &home) in &homes {
        let Some(other) = occupant(home).filter(|&other| other != own && other != 0) else {
            continue;
        };
        let has_moved_in = changed.contains(&other)
            && occupant(homes.get(&other).copied().flatten()) != Some(other);
        // This also finds a swap with an array that the capture never uses.
        let mut places = recording.before.places_of(other);
        if has_moved_in || places.any(|place| occupant(Some(place)) == Some(own)) {
            return Err(Error::invalid(
                "this graph would not advance: the capture put one array in the place of another, \
                 and a replay cannot. Capture steps until each array is back in its own \
                 variable, as in `step(&x, &mut y)` and then `step(&y, &mut x)`, or copy with \
                 `x.assign(&y)?`",
            ));
        }
    }
    Ok(())
}
