//! Finds a capture that leaves its arrays in each other's variables, as `mem::swap` does.
//!
//! A move runs no code. So the capture notes where each array was at its first use, and afterwards
//! asks the system what is there. A pointer could not be used for that, since the place may be gone.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use crate::runtime::buffer::Kept;
use crate::runtime::capture::Recording;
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
    let homes = |all: &mut dyn Iterator<Item = &Kept>| {
        all.filter(|buffer| !buffer.is_dropped()).map(home).collect::<BTreeMap<_, _>>()
    };
    let written = homes(&mut steps().flat_map(|step| &step.writes));
    let used = homes(&mut steps().flat_map(|step| step.reads.iter().chain(&step.writes)));
    let Some(Ok(mut memory)) = (used.len() > 1).then(|| File::open("/proc/self/mem")) else {
        return Ok(());
    };
    let mut occupant = |home: usize| {
        let mut word = [0; 8];
        let read =
            memory.seek(SeekFrom::Start(home as u64)).and_then(|_| memory.read_exact(&mut word));
        read.ok().map(|()| u64::from_ne_bytes(word))
    };
    for (&own, home) in &used {
        if let Some(other) = home.and_then(&mut occupant).filter(|&other| other != own)
            && written
                .get(&other)
                .is_some_and(|theirs| theirs.and_then(&mut occupant) != Some(other))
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
