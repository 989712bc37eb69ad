//! Queues the steps of a plan.

use std::panic::Location;
use std::sync::Arc;

use smallvec::SmallVec;

use super::bindings::Bindings;
use super::footprint::Footprint;
use super::graph::Graph;
use super::plan::{Argument, Memory, Step, Task, Temporary};
use super::recipe::Recipe;
use super::schedule::Style;
use super::size::Slot;
use super::stand_in::plan_to_run;
use super::statement::Statement;
use super::{cache, cpu};
use crate::launch::computed::{Computed, Epilogue};
use crate::runtime::{
    Buffer, Geometry, HEADER_WORDS, Kernel, Operation, Part, Parts, Place, Work, capture, profile,
};
use crate::toolchain::bundle::installed;
use crate::{Device, Result};

/// What a plan's names stand for in one run.
struct Values<'v, 'a> {
    numbers: &'v [i64],
    bindings: &'v Bindings<'a>,
    temporaries: &'v [Option<Buffer>],
    is_backwards: bool,
}

/// Which way a block's passes run through memory. Each starts where the last has ended, since that part
/// is still in the cache.
#[derive(Clone, Copy, Default)]
pub(super) struct Heading {
    /// Whether the last large pass ran forwards.
    was_forwards: bool,
}

impl Heading {
    /// Says whether the next large pass runs backwards, given whether it can.
    pub fn turn(&mut self, can_turn: bool) -> bool {
        let is_backwards = can_turn && self.was_forwards;
        self.was_forwards = !is_backwards;
        is_backwards
    }
}

impl<'v> Values<'v, '_> {
    #[inline(always)]
    fn buffer(&self, memory: Memory) -> Option<&'v Buffer> {
        match memory {
            Memory::Given(number) => Some(self.bindings.buffers[number]),
            Memory::Temporary(number) => self.temporaries[number].as_ref(),
            Memory::Reader => None,
        }
    }

    #[inline(always)]
    fn word(&self, argument: &Argument) -> u64 {
        match *argument {
            Argument::Size(slot) => self.numbers[slot as usize] as u64,
            Argument::Turn(slot) => {
                if self.is_backwards {
                    self.numbers[slot as usize] as u64
                } else {
                    0
                }
            }
            Argument::Scalar(word) => self.bindings.scalars[word],
            Argument::Address(memory, bytes) => self
                .buffer(memory)
                .map_or(0, Buffer::address)
                .wrapping_add_signed(self.numbers[bytes as usize]),
        }
    }
}

impl<'a> Statement<'a> {
    /// Queues the updates. Every element is written, even after a fault.
    ///
    /// # Safety
    /// Every array must lie inside its buffer, on the statement's device, and hold elements of its
    /// type. Every view must lie inside its operand, and each form must suit its node's types.
    /// Nothing but this statement may reach the elements of the targets, which must be distinct.
    #[inline]
    pub unsafe fn run(&self, location: &'static Location<'static>) -> Result<()> {
        let instance = plan_to_run(self.device, &self.graph, &self.sizes, location)?;
        // SAFETY: the caller vouches for the statement.
        unsafe { plan(&instance, &self.graph, self.device, &self.bindings, None, location) }
    }

    /// The value of the only update as code for a kernel that reads it, unless it can fail or needs
    /// passes of its own. The update's target must be a counter in row-major order.
    ///
    /// # Safety
    /// As for [`run`](Self::run).
    #[track_caller]
    pub unsafe fn computed(&self) -> Result<Option<Computed<'a>>> {
        let instance =
            cache::plan(self.device, &self.graph, &self.sizes, Style::Fitted, Location::caller())?;
        let inner = Inner::of(&instance, self.device)
            .inspect(|_| profile::moved(|| bytes(&instance, &self.bindings)));
        let (footprint, mut parts) =
            (Footprint { graph: &self.graph, sizes: &self.sizes }, Parts::default());
        for (number, &buffer) in self.buffers().iter().enumerate() {
            parts.confine(Place::Read(number), footprint.regions((number, buffer), false));
        }
        Ok(inner.map(|inner| Computed {
            formula: instance.compiled.embedded(self.device, inner.recipe).clone(),
            words: inner.words(&self.bindings),
            reads: self.bindings.buffers.clone(),
            parts,
            len: inner.positions(),
        }))
    }
}

/// A plan whose only step runs inside another kernel.
pub(super) struct Inner<'i> {
    instance: &'i cache::Instance,
    step: &'i Step,
    recipe: &'i Arc<Recipe>,
}

impl<'i> Inner<'i> {
    pub fn of(instance: &'i cache::Instance, device: &Device) -> Option<Self> {
        let [step @ Step { task: Task::Formula(recipe), .. }] = &instance.compiled.plan.steps[..]
        else {
            return None;
        };
        // The rest of the room for arguments is the kernel's.
        let fits = 8 * recipe.words <= device.limits().argument_bytes / 2;
        fits.then_some(Self { instance, step, recipe })
    }

    pub fn positions(&self) -> usize {
        self.instance.numbers[self.step.positions as usize] as usize
    }

    fn values<'v, 'a>(&'v self, bindings: &'v Bindings<'a>) -> Values<'v, 'a> {
        Values { numbers: &self.instance.numbers, bindings, temporaries: &[], is_backwards: false }
    }

    fn words(&self, bindings: &Bindings<'_>) -> SmallVec<[u64; 16]> {
        let values = self.values(bindings);
        self.step.arguments.iter().map(|argument| values.word(argument)).collect()
    }

    /// The step of a graph that [is an epilogue](super::graph::Graph::is_epilogue).
    ///
    /// # Safety
    /// As for [`plan`], except that buffer 0 need have no memory.
    pub unsafe fn epilogue<'b>(
        &'b self,
        device: &Device,
        bindings: &'b Bindings<'_>,
    ) -> Epilogue<'b> {
        profile::moved(|| bytes(self.instance, bindings));
        let values = self.values(bindings);
        let buffers = |own: &[Memory]| own.iter().filter_map(|&one| values.buffer(one)).collect();
        Epilogue {
            consumer: &**self.instance.compiled.embedded(device, self.recipe),
            words: self.words(bindings),
            reads: buffers(&self.step.reads),
            writes: buffers(&self.step.writes),
            len: self.positions(),
        }
    }
}

/// Queues the steps of a plan.
///
/// # Safety
/// The plan, the graph and the bindings must be those of a statement that [`Statement::run`] could be called on.
#[inline]
pub(super) unsafe fn plan(
    instance: &cache::Instance,
    graph: &Graph,
    device: &Device,
    bindings: &Bindings<'_>,
    mut heading: Option<&mut Heading>,
    location: &'static Location<'static>,
) -> Result<()> {
    let (plan, numbers) = (&instance.compiled.plan, &instance.numbers[..]);
    let mut kernels = instance
        .compiled
        .kernels(device)
        .map_err(|error| installed::blame(error, location))?
        .iter();
    profile::moved(|| bytes(instance, bindings));
    let _whole = (plan.steps.len() > 1).then(Operation::begin);
    let mut temporaries = Vec::new();
    temporaries.resize_with(plan.temporaries.len(), || None);
    for (number, step) in plan.steps.iter().enumerate() {
        for own in step.writes.iter().filter_map(Memory::temporary) {
            let Temporary { len, element_bytes, .. } = plan.temporaries[own];
            let bytes = (numbers[len as usize] as usize).saturating_mul(element_bytes);
            temporaries[own] = Some(Buffer::new(device, bytes)?);
        }
        let is_backwards = match (&mut heading, &step.task) {
            (Some(heading), Task::Launch { recipe, grid: [groups, _], .. }) => {
                numbers[*groups as usize] as usize > 4 * device.limits().compute_units
                    && heading.turn(recipe.turn.is_some())
            }
            _ => false,
        };
        let values = Values { numbers, bindings, temporaries: &temporaries, is_backwards };
        let (footprint, mut parts) = (Footprint { graph, sizes: numbers }, Parts::default());
        if Parts::are_wanted(device, numbers[step.positions as usize] as u64)
            && footprint.has_parts(&bindings.buffers)
        {
            confine(&mut parts, step, footprint, &bindings.buffers);
        }
        // SAFETY: the caller vouches for the graph, and the plan's guards hold for its sizes.
        unsafe { queue(step, &values, &parts, kernels.next(), location) }?;
        for own in step.reads.iter().filter_map(Memory::temporary) {
            temporaries[own].take_if(|_| plan.temporaries[own].last_step == number);
        }
    }
    Ok(())
}

/// What one run of a plan reads and writes.
#[cold]
fn bytes(instance: &cache::Instance, bindings: &Bindings<'_>) -> usize {
    let given: SmallVec<[_; 8]> = bindings.buffers.iter().map(|buffer| buffer.len()).collect();
    instance.compiled.plan.bytes(&instance.numbers, &given).iter().sum()
}

/// Confines a step to the views that its graph has of the given buffers.
#[inline(never)]
fn confine(parts: &mut Parts, step: &Step, footprint: Footprint<'_>, buffers: &[&Buffer]) {
    for (memories, written) in [(&step.reads, false), (&step.writes, true)] {
        for (at, &memory) in memories.iter().enumerate() {
            if let Memory::Given(number) = memory {
                let place = if written { Place::Write(at) } else { Place::Read(at) };
                parts.confine(place, footprint.regions((number, buffers[number]), written));
            }
        }
    }
}

/// Words that a kernel reads from device memory.
pub(super) fn table(device: &Device, words: &[u64]) -> Result<Buffer> {
    // A graph keeps it as a constant.
    capture::suspend(|| {
        let table = Buffer::new(device, size_of_val(words))?;
        // SAFETY: the buffer is new, and as long as the words.
        unsafe { table.upload(0, words.as_ptr().cast(), size_of_val(words)) }.map(|()| table)
    })
}

/// Queues so many groups of such a size, of a kernel that is no plan's.
///
/// # Safety
/// `words` must be its arguments, with which it writes only `writes`, and reads only those and `reads`.
/// It must keep to `parts`.
pub(super) unsafe fn launch(
    kernel: &Arc<Kernel>,
    [groups, size]: [u32; 2],
    words: &[u64],
    [reads, writes]: [&[&Buffer]; 2],
    parts: &[Part],
    location: &'static Location<'static>,
) -> Result<()> {
    let longest = u64::from(groups) * u64::from(size);
    let geometry = Geometry::Items([longest, 1, 1]);
    let work =
        Work { stream: None, reads, writes, parts, location, geometry, longest, refill: None };
    let mut all = [&[0; HEADER_WORDS], words, &[0]].concat();
    // SAFETY: the caller vouches for the launch.
    unsafe { kernel.launch(&work, [groups, 1, 1], [size, 1, 1], 0, &mut all) }
}

/// # Safety
/// The step must be of a plan whose guards hold for a sound statement, and `kernel` that of its recipe.
#[inline]
unsafe fn queue(
    step: &Step,
    values: &Values<'_, '_>,
    parts: &[Part],
    kernel: Option<&Arc<Kernel>>,
    location: &'static Location<'static>,
) -> Result<()> {
    let mut buffers = SmallVec::<[_; 8]>::new();
    for memories in [&step.reads, &step.writes] {
        for &memory in memories {
            buffers.push(values.buffer(memory).expect("a temporary is made before its first use"));
        }
    }
    let (reads, writes) = buffers.split_at(step.reads.len());
    let longest = values.numbers[step.positions as usize] as u64;
    let geometry = Geometry::Items([longest, 1, 1]);
    let work =
        Work { stream: None, reads, writes, parts, location, geometry, longest, refill: None };
    let (count, mut few, mut many) = (HEADER_WORDS + step.arguments.len() + 1, [0; 32], Vec::new());
    let all = few.get_mut(..count).unwrap_or_else(|| {
        many.resize(count, 0);
        &mut many
    });
    let words = &mut all[HEADER_WORDS..];
    for (number, argument) in step.arguments.iter().enumerate() {
        words[number] = values.word(argument);
    }
    match (&step.task, kernel) {
        (&Task::Launch { grid: [x, y], group_size, .. }, Some(kernel)) => {
            let count = |slot: Slot| values.numbers[slot as usize].try_into().unwrap_or(u32::MAX);
            // SAFETY: these are the recipe's words. Its kernel reaches only positions of its pass,
            // which lie in the views that the caller vouches for, or in temporaries of their size.
            unsafe {
                kernel.launch(&work, [count(x), count(y), 1], [count(group_size), 1, 1], 0, all)
            }
        }
        (&Task::Blocks { ref pass, ref nodes, is_columnwise }, _) => {
            let run = cpu::Run { pass, words, nodes, forms: &values.bindings.forms, is_columnwise };
            // SAFETY: as above. The plan has moved every other read of the output to a temporary.
            unsafe { cpu::run(&run, &work) }
        }
        _ => unreachable!("only a counter as the target gives a formula"),
    }
}
