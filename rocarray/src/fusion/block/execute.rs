//! Queues jobs: gives their results memory, launches them, and passes the marks on.

use std::cell::Cell;
use std::ops::Range;

use smallvec::SmallVec;

use super::jobs::{Job, Jobs, Task};
use super::lines::{Line, Member};
use super::memory::Memory;
use super::merge::Merged;
use crate::fusion::bindings::Bindings;
use crate::fusion::footprint::Footprint;
use crate::fusion::run::{self, Heading, Inner};
use crate::runtime::held::{Lineage, Sources};
use crate::runtime::{Buffer, Parts, Place, on_behalf_of, profile};
use crate::toolchain::bundle::{installed, recording};
use crate::{Error, Result};

/// A longer series is ordered as a use of whole buffers, which takes the host less time.
const MOST_CONFINED: usize = 64;

/// What a job does with a slot.
#[derive(Clone, Copy)]
struct Touch {
    slot: u32,
    /// Whether it needs the values or the marks that the slot had.
    is_input: bool,
    is_stored: bool,
    /// Whether some statement replaces all of it.
    is_replaced: bool,
}

pub(super) struct Executor<'e, 'p> {
    jobs: &'e Jobs<'p>,
    memory: Memory<'e>,
    heading: &'e Cell<Heading>,
    touches: Vec<Touch>,
    /// By slot, its place in `touches`, if that entry is the slot's.
    places: Vec<u32>,
    /// The first that any job has met.
    error: Option<Error>,
}

impl<'e, 'p> Executor<'e, 'p> {
    /// Queues `all`, which were taken from `jobs`.
    pub fn run(
        jobs: &'e Jobs<'p>,
        all: Vec<Job<'p>>,
        memory: Memory<'e>,
        heading: &'e Cell<Heading>,
    ) -> Result<()> {
        let mut executor = Self {
            jobs,
            memory,
            heading,
            touches: Vec::new(),
            places: vec![0; jobs.lives.len()],
            error: None,
        };
        for job in all {
            let _scope = profile::share(|| jobs.shares(&job.members));
            // The other tasks count their bytes as they do outside a block.
            if let Task::Loop(..) | Task::Series(..) = job.task {
                profile::moved(|| jobs.bytes(&job, executor.memory.slots()).iter().sum());
            }
            executor.job(job.members, job.task);
        }
        executor.error.map_or(Ok(()), Err)
    }

    fn job(&mut self, range: Range<usize>, mut task: Task<'p>) {
        let (jobs, members) = (self.jobs, &self.jobs.members[range.clone()]);
        self.list_touches(members);
        let prepared = self.prepare(&task);
        let is_missing = prepared.as_ref().is_err_and(installed::is_miss);
        if members.len() > 1 && recording::folder().is_some() {
            // Planning a statement puts its general kernels into the bundle, for the case below.
            members.iter().for_each(|member| drop(jobs.alone(member.line)));
        }
        if members.len() > 1
            && (is_missing || prepared.is_err() && !matches!(task, Task::Series(..)))
        {
            // One by one they may need less memory, or a kernel that compiles. Only those that depend on a
            // lost array then fail.
            for (number, member) in range.zip(members) {
                let alone = [Member { is_stored: true, ..*member }];
                let mut task = jobs.alone(member.line);
                self.list_touches(&alone);
                let result =
                    self.prepare(&task).and_then(|spares| self.queue(&alone, &mut task, &spares));
                self.finish(number + 1, result);
            }
            if is_missing && self.error.is_none() {
                let location = jobs.author(members).location;
                installed::note_stand_in(format_args!("the block around {location}"));
            }
            return;
        }
        let result = prepared.and_then(|spares| self.queue(members, &mut task, &spares));
        self.finish(range.end, result);
    }

    fn line(&self, member: &Member) -> &'p Line<'p> {
        &self.jobs.lines[member.line as usize]
    }

    fn list_touches(&mut self, members: &[Member]) {
        self.touches.clear();
        for member in members {
            let line = self.line(member);
            for (number, &slot) in line.slots.iter().enumerate().rev() {
                let place = &mut self.places[slot as usize];
                if self.touches.get(*place as usize).is_none_or(|touch| touch.slot != slot) {
                    *place = self.touches.len() as u32;
                    let is_input = number > 0 || !line.replaces;
                    self.touches.push(Touch {
                        slot,
                        is_input,
                        is_stored: false,
                        is_replaced: false,
                    });
                }
            }
            for &slot in line.targets() {
                let touch = &mut self.touches[self.places[slot as usize] as usize];
                touch.is_stored |= member.is_stored;
                touch.is_replaced |= line.replaces;
            }
        }
    }

    /// Does all that can fail for want of memory or of a kernel. It gives a loop's spare buffers.
    fn prepare(&mut self, task: &Task<'p>) -> Result<Vec<Vec<Buffer>>> {
        self.touches
            .iter()
            .filter(|touch| touch.is_input)
            .try_for_each(|touch| self.memory.check(touch.slot))?;
        match task {
            Task::Failed(error) => return Err(error.clone()),
            Task::Graph(_, instance) => instance.compiled.kernels(self.jobs.device).map(drop)?,
            Task::Loop(_, kernel) | Task::Series(_, kernel) => {
                self.jobs.loaded(*kernel).map(drop)?
            }
            Task::Call | Task::Product(..) | Task::Zero | Task::Copy => {}
        }
        self.touches
            .iter()
            .filter(|touch| touch.is_stored)
            .try_for_each(|touch| self.memory.provide(touch.slot))?;
        if let Task::Loop(found, _) = task { found.spares(&self.memory) } else { Ok(Vec::new()) }
    }

    fn queue(&self, members: &[Member], task: &mut Task<'p>, spares: &[Vec<Buffer>]) -> Result<()> {
        let buffer = |touch: &Touch| self.memory.buffer(touch.slot);
        let replaced =
            self.touches.iter().filter(|touch| touch.is_stored && !touch.is_input).map(buffer);
        let overwrites: SmallVec<[_; 4]> = replaced.map(|own| own.overwrite(own.len())).collect();
        let author = self.jobs.author(members);
        let inputs = self.touches.iter().filter(|touch| touch.is_input).map(buffer);
        // A job that can fail has one result, which all that it reads goes into.
        let lineage =
            (members.len() > 1 && !author.can_fail()).then(|| Lineage::begin(inputs)).flatten();
        let author = if let Task::Product(..) = task { self.line(&members[0]) } else { author };
        let result = match &author.origin {
            Some(origin) => origin.scope(|| self.launch(author, members, task, spares)),
            None => self.launch(author, members, task, spares),
        };
        lineage.into_iter().for_each(|lineage| self.mark(members, lineage));
        overwrites.into_iter().fold(result, |result, overwrite| overwrite.end(result))
    }

    fn launch(
        &self,
        line: &Line<'_>,
        members: &[Member],
        task: &mut Task<'p>,
        spares: &[Vec<Buffer>],
    ) -> Result<()> {
        let mut heading = self.heading.get();
        let result = self.launch_heading(line, members, task, spares, &mut heading);
        self.heading.set(heading);
        result
    }

    fn launch_heading(
        &self,
        line: &Line<'_>,
        members: &[Member],
        task: &mut Task<'p>,
        spares: &[Vec<Buffer>],
        heading: &mut Heading,
    ) -> Result<()> {
        let memory = &self.memory;
        if matches!(task, Task::Call | Task::Product(..) | Task::Zero | Task::Copy)
            && memory.buffer(line.target()).len() > memory.device.planning_limits().l2_bytes / 8
        {
            heading.turn(false);
        }
        let buffers = |slots: &[u32]| {
            slots.iter().map(|&slot| memory.buffer(slot)).collect::<SmallVec<[_; 8]>>()
        };
        let bindings = |merged: &Merged<'_>| Bindings {
            buffers: buffers(&merged.slots),
            scalars: SmallVec::from_slice(&merged.scalars),
            ..Bindings::default()
        };
        let bytes = |id| {
            let view = line.view(id);
            (
                (view.offset * view.element_bytes) as usize,
                (view.len() * view.element_bytes) as usize,
            )
        };
        match task {
            Task::Call => {
                let call = line.alone.as_ref().expect("it has a call");
                on_behalf_of(line.location, || call(&buffers(line.slots)))
            }
            // SAFETY: the statement's views are these runs of bytes, and it has its target to itself.
            Task::Zero => unsafe { memory.buffer(line.target()).zero(bytes(0).0, bytes(0).1) },
            // SAFETY: as above. The two are different buffers.
            Task::Copy => unsafe {
                memory.buffer(line.target()).write_from(
                    bytes(0).0,
                    memory.buffer(line.slots[1]),
                    bytes(1).0,
                    bytes(0).1,
                )
            },
            Task::Graph(merged, instance) => {
                let bindings = bindings(merged);
                // SAFETY: each statement was sound, and merging only replaces a read by the values that
                // it would have found. A slot's memory is as long as the buffer that it stands for.
                unsafe {
                    run::plan(
                        instance,
                        &merged.graph,
                        memory.device,
                        &bindings,
                        Some(heading),
                        line.location,
                    )
                }
            }
            Task::Product(merged, instance) => {
                let producer = line.producer.as_ref().expect("it has a producer");
                let inner = Inner::of(instance, memory.device).expect("it is one step");
                let bindings = bindings(merged);
                // SAFETY: as above.
                let epilogue = unsafe { inner.epilogue(memory.device, &bindings) };
                on_behalf_of(line.location, || (producer.launch)(&buffers(line.slots), &epilogue))
            }
            Task::Loop(found, kernel) => {
                found.launch(&self.jobs.loaded(*kernel)?.0, memory, spares, heading)
            }
            Task::Series(series, kernel) => {
                let is_confined =
                    members.len() <= MOST_CONFINED && Parts::are_wanted(memory.device, 0);
                let (mut reads, mut writes, mut parts) = (Vec::new(), Vec::new(), Parts::default());
                for &Touch { slot, is_input, is_stored, .. } in &self.touches {
                    let mut add = |list: &mut Vec<_>, place: fn(usize) -> Place| {
                        if is_confined {
                            self.confine(&mut parts, place(list.len()), slot, members);
                        }
                        list.push(memory.buffer(slot));
                    };
                    if is_input && (is_confined || !is_stored) {
                        add(&mut reads, Place::Read);
                    }
                    if is_stored {
                        add(&mut writes, Place::Write);
                    }
                }
                let (kernel, numbers) = self.jobs.loaded(*kernel)?;
                series.launch((kernel, numbers), memory, [&reads, &writes], &parts, line.location)
            }
            Task::Failed(error) => Err(error.clone()),
        }
    }

    /// Confines the place of a slot to the views that some statements have of it.
    fn confine(&self, parts: &mut Parts, place: Place, slot: u32, members: &[Member]) {
        let (buffer, written) = (self.memory.buffer(slot), matches!(place, Place::Write(_)));
        let regions = members.iter().map(|member| self.line(member)).flat_map(|line| {
            let footprint = Footprint { graph: &line.form().graph, sizes: line.sizes };
            let numbers = (0..line.slots.len()).filter(move |&number| line.slots[number] == slot);
            numbers.flat_map(move |number| footprint.regions((number, buffer), written))
        });
        parts.confine(place, regions);
    }

    /// Gives each result the marks that the statements would have given it one by one.
    #[cold]
    fn mark(&self, members: &[Member], mut lineage: Lineage) {
        let mut inputs = 0..;
        let first = |touch: &Touch| {
            touch.is_input.then(|| inputs.next().map(Sources::only)).flatten().unwrap_or_default()
        };
        let mut sources: Vec<_> = self.touches.iter().map(first).collect();
        for line in members.iter().map(|member| self.line(member)) {
            let mut own = Sources::default();
            line.inputs()
                .iter()
                .for_each(|&slot| own.unite(&sources[self.places[slot as usize] as usize]));
            sources[self.places[line.target() as usize] as usize] = own;
        }
        for (touch, sources) in self.touches.iter().zip(&sources).filter(|own| own.0.is_stored) {
            lineage.mark(self.memory.buffer(touch.slot), sources, touch.is_replaced);
        }
    }

    /// Ends the job whose members end at `end`.
    fn finish(&mut self, end: usize, result: Result<()>) {
        let last = || self.line(&self.jobs.members[end - 1]).location;
        let result = result.map_err(|error| installed::blame(error, last()));
        for touch in &self.touches {
            if let (Err(error), true) = (&result, touch.is_stored) {
                self.memory.lose(touch.slot, error);
            } else if self.jobs.lives[touch.slot as usize].end <= end {
                self.memory.release(touch.slot);
            }
        }
        self.error = self.error.take().or(result.err());
    }
}
