//! Passes marks through launches that stand for several statements.
//!
//! A launch gives the marks of all that it reads to all that it writes. Its statements would have
//! marked each result only with what that result is computed from.

use smallvec::SmallVec;

use crate::runtime::fault::Marks;
use crate::runtime::{Buffer, capture, operation};

/// A set of a [`Lineage`]'s inputs, by their numbers.
#[derive(Clone, Default)]
pub(crate) struct Sources(SmallVec<[u64; 2]>);

impl Sources {
    pub fn only(input: usize) -> Self {
        let mut words = SmallVec::from_elem(0, input / 64 + 1);
        words[input / 64] = 1 << (input % 64);
        Self(words)
    }

    pub fn unite(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(word, more)| *word |= more);
    }

    fn members(&self) -> impl Iterator<Item = usize> {
        (0..64 * self.0.len()).filter(|at| self.0[at / 64] >> (at % 64) & 1 != 0)
    }
}

/// While this lives, the thread's launches pass no marks on.
pub(crate) struct Lineage {
    /// Those of each input, from before the launches.
    marks: Vec<Marks>,
    recorded: Option<capture::Trace>,
}

impl Lineage {
    /// `None` if no input has a mark, or can have one in a replay.
    pub fn begin<'b>(inputs: impl Iterator<Item = &'b Buffer> + Clone) -> Option<Self> {
        let is_marked = |input: &Buffer| {
            let marks = &mut input.shared.history.lock().marks;
            marks.settle_known();
            !marks.is_empty()
        };
        let recorded = capture::is_active().then(|| capture::Trace::begin(inputs.clone()));
        if recorded.is_none() && !inputs.clone().any(is_marked) {
            return None;
        }
        operation::stop_passing_marks(true);
        Some(Self {
            marks: inputs.map(|x| x.shared.history.lock().marks.clone()).collect(),
            recorded,
        })
    }

    /// Marks a buffer that the launches wrote. Unless they replaced all of it, it keeps its own marks.
    pub fn mark(&mut self, output: &Buffer, sources: &Sources, is_replaced: bool) {
        if let Some(trace) = &mut self.recorded {
            return trace.add(output, sources.members(), is_replaced);
        }
        let marks = &mut output.shared.history.lock().marks;
        if is_replaced {
            marks.clear();
        }
        sources.members().for_each(|input| marks.merge(&self.marks[input]));
    }
}

impl Drop for Lineage {
    fn drop(&mut self) {
        operation::stop_passing_marks(false);
    }
}
