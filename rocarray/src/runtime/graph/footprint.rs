//! The regions of its buffers that a replay is confined to.

use std::collections::BTreeMap;

use crate::runtime::buffer::Kept;
use crate::runtime::capture::Step;
use crate::runtime::parts::{Parts, Place, regions_at};
use crate::runtime::region::Region;

pub(super) struct Footprint {
    /// The positions of the buffers that are written in part and also read. A replay lists them after
    /// its other reads.
    pub also_read: Vec<usize>,
    pub parts: Parts,
}

impl Footprint {
    /// `reads` and `writes` have each buffer of the steps once. The capture made the `results`.
    pub fn of(steps: &[Step], results: &[Kept], reads: &[Kept], writes: &[Kept]) -> Self {
        // By a buffer's id and whether it is written. `None` is the whole buffer.
        let mut regions = BTreeMap::<(u64, bool), Vec<Option<Region>>>::new();
        for step in steps {
            let read = (0..).map(Place::Read).zip(&step.reads);
            for (place, buffer) in read.chain((0..).map(Place::Write).zip(&step.writes)) {
                let own = regions.entry((buffer.id(), matches!(place, Place::Write(_))));
                own.or_default().extend(regions_at(&step.parts, place).map(Option::<&_>::copied));
            }
        }
        // A result may share its memory with another buffer, at any region.
        let replaced =
            steps.iter().flat_map(|step| step.overwritten.iter().map(|&at| &step.writes[at]));
        for buffer in replaced.chain(results) {
            regions.insert((buffer.id(), true), vec![None]);
        }
        let of = |buffer: &Kept, written| {
            regions.get(&(buffer.id(), written)).into_iter().flatten().copied()
        };
        let is_also_read = |&at: &usize| {
            of(&writes[at], true).all(|region| region.is_some())
                && of(&writes[at], false).count() > 0
        };
        let also_read: Vec<_> = (0..writes.len()).filter(is_also_read).collect();
        let mut parts = Parts::default();
        for (at, buffer) in reads.iter().chain(also_read.iter().map(|&at| &writes[at])).enumerate()
        {
            parts.confine(Place::Read(at), of(buffer, false));
        }
        for (at, buffer) in writes.iter().enumerate() {
            parts.confine(Place::Write(at), of(buffer, true));
        }
        Self { also_read, parts }
    }
}
