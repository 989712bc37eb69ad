//! The parts of its buffers that a piece of work is confined to.

use std::cell::Cell;
use std::mem::take;
use std::ops::Deref;

use super::region::Region;
use super::{Buffer, Device, capture, queue};

/// Work with more regions in one buffer is taken to use their hull.
const MOST_REGIONS: usize = 32;
/// Work on fewer elements than this ends within some microseconds.
const BRIEF: u64 = 1 << 20;

/// A position in a piece of work's list of reads, or in its list of writes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Place {
    Read(usize),
    Write(usize),
}

/// A region of the buffer at some place.
#[derive(Clone, Copy)]
pub(crate) struct Part {
    pub(super) place: Place,
    pub(super) region: Region,
}

/// Sorted by place. Work uses the whole of a buffer whose place has no part.
///
/// A load may reach beyond its region, as an aligned vector does, if the extra bytes are ignored. A
/// store must not, even to put back what it found.
#[derive(Clone, Default)]
pub(crate) struct Parts(Vec<Part>);

thread_local! {
    /// The last list's memory, so that a warm launch on views allocates nothing.
    static SPARE: Cell<Vec<Part>> = const { Cell::new(Vec::new()) };
}

impl Parts {
    /// Whether to find the regions of array statements on so many elements. While the process has one
    /// stream, they could only save a later stream from a wait for brief work.
    #[inline]
    pub fn are_wanted(device: &Device, elements: u64) -> bool {
        !device.is_cpu() && (queue::are_several() || elements >= BRIEF || capture::is_active())
    }

    /// Those of work that reads one buffer and writes one, or does only one of the two.
    #[inline]
    pub(super) fn of_copy(read: Option<Region>, written: Option<Region>) -> Self {
        let mut parts = Self::default();
        read.inspect(|_| parts.confine(Place::Read(0), [read]));
        written.inspect(|_| parts.confine(Place::Write(0), [written]));
        parts
    }

    /// Confines a place to all the regions that the work uses there. `None` is the whole buffer.
    pub fn confine(&mut self, place: Place, regions: impl IntoIterator<Item = Option<Region>>) {
        let first = self.0.partition_point(|part| part.place <= place);
        let mut end = first;
        for region in regions {
            let Some(mut region) = region else { return drop(self.0.drain(first..end)) };
            if self.0[first..end].iter().any(|part| part.region == region) {
                continue;
            }
            if end - first == MOST_REGIONS {
                region = self.0.drain(first..end).fold(region, |all, part| all.hull(&part.region));
                end = first;
            }
            if self.0.capacity() == 0 {
                self.0 = SPARE.try_with(Cell::take).unwrap_or_default();
            }
            self.0.insert(end, Part { place, region });
            end += 1;
        }
    }

    /// Adds the parts of some reads that are appended to a list of `before` others.
    pub fn append_reads(&mut self, reads: &[Part], before: usize) {
        for own in reads.chunk_by(|a, b| a.place == b.place) {
            if let Place::Read(at) = own[0].place {
                self.confine(Place::Read(before + at), own.iter().map(|part| Some(part.region)));
            }
        }
    }

    /// Allows for atomics on 16-bit elements, which write the aligned word around them.
    pub fn allow_for_atomics(&mut self) {
        let written = self.0.iter_mut().filter(|part| matches!(part.place, Place::Write(_)));
        written.for_each(|part| part.region = part.region.in_words());
    }
}

/// The regions that sorted `parts` have at a place, or else one `None`.
pub(super) fn regions_at(parts: &[Part], place: Place) -> impl Iterator<Item = Option<&Region>> {
    let rest = &parts[parts.partition_point(|part| part.place < place)..];
    let own = &rest[..rest.partition_point(|part| part.place == place)];
    own.iter().map(|part| Some(&part.region)).chain(own.is_empty().then_some(None))
}

impl From<&[Part]> for Parts {
    fn from(parts: &[Part]) -> Self {
        Self(parts.to_vec())
    }
}

impl Deref for Parts {
    type Target = [Part];

    #[inline]
    fn deref(&self) -> &[Part] {
        &self.0
    }
}

impl Drop for Parts {
    #[inline]
    fn drop(&mut self) {
        if self.0.capacity() > 0 {
            self.0.clear();
            let _ = SPARE.try_with(|spare| spare.set(take(&mut self.0)));
        }
    }
}

impl Buffer {
    /// Whether a view of so many bytes is ordered as a region. On the CPU, work never overlaps.
    #[inline]
    pub fn is_used_in_part(&self, bytes: usize) -> bool {
        bytes != self.len() && !self.device().is_cpu()
    }

    /// The region of a range of bytes. `None` is the whole buffer.
    #[inline]
    pub fn region(&self, offset: usize, bytes: usize) -> Option<Region> {
        let axes = [(bytes as i64, 1)].into_iter();
        self.is_used_in_part(bytes).then(|| Region::of_view(1, offset as i64, axes))
    }
}
