//! Keeps the lineage of fused statements in a recording.

use super::with_recording;
use crate::runtime::Buffer;
use crate::runtime::buffer::Kept;

/// Says which inputs each result of some steps stems from, in place of those steps' own lists.
pub(in crate::runtime) struct Trace {
    first_step: usize,
    inputs: Vec<Kept>,
    results: Vec<(Kept, Vec<Kept>)>,
}

impl Trace {
    pub fn begin<'b>(inputs: impl Iterator<Item = &'b Buffer>) -> Self {
        let first_step = with_recording(|recording| recording.steps.len());
        Self { first_step, inputs: inputs.map(Buffer::share).collect(), results: Vec::new() }
    }

    pub fn add(&mut self, result: &Buffer, inputs: impl Iterator<Item = usize>, is_replaced: bool) {
        let own = (!is_replaced).then(|| result.share());
        let sources = inputs.map(|input| self.inputs[input].share()).chain(own).collect();
        self.results.push((result.share(), sources));
    }
}

impl Drop for Trace {
    fn drop(&mut self) {
        let mut results = std::mem::take(&mut self.results);
        with_recording(|recording| {
            let handles =
                results.iter().flat_map(|(result, sources)| sources.iter().chain([result]));
            handles.for_each(|handle| recording.temporaries.count(handle));
            for step in recording.steps[self.first_step..].iter_mut().rev() {
                step.lineage = Some(std::mem::take(&mut results));
            }
        });
    }
}
