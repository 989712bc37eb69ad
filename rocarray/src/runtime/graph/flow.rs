//! Which of a graph's results stem from which of its inputs and launches.
//!
//! This is worked out once, so that a replay passes marks on without going through its steps.

use std::collections::{BTreeMap, BTreeSet};

use crate::runtime::Buffer;
use crate::runtime::buffer::Kept;
use crate::runtime::capture::{Action, Recording, Step};
use crate::runtime::fault::{Marks, Outcome};
use crate::{Error, Result};

/// A buffer that a replay writes, and that is used afterwards.
struct Output {
    buffer: Kept,
    /// The indices in [`Flow::inputs`] of the buffers whose values from before the replay affect
    /// this output.
    inputs: Vec<usize>,
    /// The classes of the launches whose results affect this output. [`Flow`] defines a class.
    classes: Vec<usize>,
    /// Whether the buffer's values from before the replay affect no output.
    is_replaced: bool,
}

/// Launches that can fail form a *class* if they reach the same outputs. One [`Outcome`] serves a
/// class, so a loop of a thousand launches needs only a few.
#[derive(Default)]
pub(super) struct Flow {
    inputs: Vec<Kept>,
    outputs: Vec<Output>,
    pub class_of_slot: Vec<usize>,
    pub class_count: usize,
}

/// A bit set of indices in [`Flow::outputs`].
type Reach = Vec<u64>;

fn unite(reach: &mut Reach, other: &[u64]) {
    reach.resize(reach.len().max(other.len()), 0);
    reach.iter_mut().zip(other).for_each(|(word, more)| *word |= more);
}

fn members(reach: &[u64]) -> impl Iterator<Item = usize> {
    (0..64 * reach.len()).filter(|at| reach[at / 64] >> (at % 64) & 1 != 0)
}

fn id(buffer: &Buffer) -> u64 {
    buffer.shared.id
}

impl Flow {
    /// `slots` holds the indices of the steps that can fail, in order. `results` are the buffers
    /// that the capture allocated.
    pub fn of(steps: &[Step], slots: &[usize], results: &[Kept]) -> Result<Self> {
        let mut flow = Self { class_of_slot: vec![0; slots.len()], ..Self::default() };
        // The walk goes from the last step to the first. For each buffer, this holds the outputs
        // that its value at the current step affects.
        let mut reaches = BTreeMap::<u64, (&Kept, Reach)>::new();
        for (at, buffer) in lasting_writes(steps, results).enumerate() {
            let mut reach = vec![0; at / 64 + 1];
            reach[at / 64] = 1 << (at % 64);
            reaches.insert(id(buffer), (buffer, reach));
            let (buffer, inputs, classes) = (buffer.keep()?, Vec::new(), Vec::new());
            flow.outputs.push(Output { buffer, inputs, classes, is_replaced: false });
        }
        let mut classes = BTreeMap::<Reach, usize>::new();
        for (place, step) in steps.iter().enumerate().rev() {
            let mut reach = Reach::new();
            if let Some(lineage) = &step.lineage {
                let own =
                    |(result, _): &(Kept, _)| reaches.remove(&id(result)).map(|entry| entry.1);
                for (own, (_, sources)) in
                    Vec::from_iter(lineage.iter().map(own)).iter().zip(lineage)
                {
                    for (own, source) in
                        own.iter().flat_map(|own| sources.iter().map(move |x| (own, x)))
                    {
                        unite(
                            &mut reaches.entry(id(source)).or_insert((source, Reach::new())).1,
                            own,
                        );
                    }
                }
            } else {
                for (_, own) in step.writes.iter().filter_map(|buffer| reaches.get(&id(buffer))) {
                    unite(&mut reach, own);
                }
                for buffer in step.reads.iter().chain(&step.writes) {
                    unite(
                        &mut reaches.entry(id(buffer)).or_insert((buffer, Reach::new())).1,
                        &reach,
                    );
                }
                for &at in &step.overwritten {
                    reaches.remove(&id(&step.writes[at]));
                }
            }
            if let Ok(slot) = slots.binary_search(&place) {
                let next = classes.len();
                flow.class_of_slot[slot] = *classes.entry(reach).or_insert(next);
            }
        }
        for (reach, &class) in &classes {
            members(reach).for_each(|at| flow.outputs[at].classes.push(class));
        }
        for (buffer, reach) in reaches.values().filter(|(_, reach)| !reach.is_empty()) {
            members(reach).for_each(|at| flow.outputs[at].inputs.push(flow.inputs.len()));
            flow.inputs.push(buffer.keep()?);
        }
        for output in &mut flow.outputs {
            output.is_replaced = !reaches.contains_key(&id(&output.buffer));
        }
        Ok(Self { class_count: classes.len(), ..flow })
    }

    /// Notes, before a replay is ordered, that nothing reads the old values of some outputs.
    pub fn note_replaced(&self) {
        for output in self.outputs.iter().filter(|output| output.is_replaced) {
            output.buffer.shared.history.lock().is_being_replaced = true;
        }
    }

    /// Gives the outputs the marks of the replay numbered `ticket`, which has an outcome for each
    /// class. `scratch` keeps its memory from one replay to the next.
    pub fn mark_outputs(&self, outcomes: &[Outcome], ticket: u64, scratch: &mut Vec<Marks>) {
        if scratch.len() < self.inputs.len() {
            scratch.resize(self.inputs.len(), Marks::NONE);
        }
        for (copy, input) in scratch.iter_mut().zip(&self.inputs) {
            copy.merge(&input.shared.history.lock().marks);
        }
        for Output { buffer, inputs, classes, .. } in &self.outputs {
            let marks = &mut buffer.shared.history.lock().marks;
            marks.clear();
            inputs.iter().for_each(|&input| marks.merge(&scratch[input]));
            classes.iter().for_each(|&class| marks.add_outcome(&outcomes[class], ticket));
        }
        scratch.iter_mut().take(self.inputs.len()).for_each(Marks::clear);
    }
}

/// The buffers that the steps write, except the `results` that the capture allocated and dropped
/// again.
fn lasting_writes<'a>(
    steps: &'a [Step],
    results: &[Kept],
) -> impl Iterator<Item = &'a Kept> + use<'a> {
    let all = steps.iter().flat_map(|step| &step.writes);
    let mut written: BTreeMap<_, _> = all.map(|buffer| (id(buffer), buffer)).collect();
    for temporary in results.iter().filter(|buffer| buffer.is_dropped()) {
        written.remove(&id(temporary));
    }
    written.into_values()
}

/// Fails if the capture used an array's earlier values and dropped it, while an array that it made
/// lives on. The caller then means the new one to take the old one's place, which no replay can do.
pub(super) fn check_advances(recording: &Recording) -> Result<()> {
    if recording.made().all(Kept::is_dropped) {
        return Ok(());
    }
    // The buffers that hold nothing from before the capture, at this point of the walk.
    let mut fresh: BTreeSet<_> = recording.made().map(|buffer| id(buffer)).collect();
    for step in &recording.steps {
        fresh.extend(step.overwritten.iter().map(|&at| id(&step.writes[at])));
        let is_replaced =
            |buffer: &Kept| buffer.is_dropped() && buffer.len() > 0 && !fresh.contains(&id(buffer));
        if !step.reads.iter().chain(&step.writes).any(is_replaced) {
            continue;
        }
        let place = match &step.action {
            Action::Gpu(launched, _) | Action::Cpu(launched, _) => {
                format!(" at {}", launched.location)
            }
            Action::Foreign(location, _) => format!(" at {location}"),
            _ => String::new(),
        };
        return Err(Error::invalid(format!(
            "this graph would not advance: the capture uses an array{place} and then replaces it, \
             and each replay would use the old one again. Change the array in place: write \
             `x.update(|x| x + 1)?` or `x.assign(&next)?`, not `x = (&x + 1).eval()?`. If the old \
             array is meant as a constant, keep it alive until `Graph::capture` returns"
        )));
    }
    Ok(())
}
