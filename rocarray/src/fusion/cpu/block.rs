//! Computes a pass's values for a run of consecutive positions.

use super::stream::{Lens, Stream, copy};
use super::{Run, nan};
use crate::base::operation::Operation;
use crate::fusion::bindings::{BlockFn, Form};
use crate::fusion::graph::{MOST_OPERANDS, NanStep, Ty};
use crate::fusion::pass::{Affine, Def, Rule, Term};
use crate::runtime::FaultSink;
use smallvec::SmallVec;
use std::mem::MaybeUninit;
use std::ptr;

/// The bytes of intermediate values that a block aims for: half of a first-level cache.
const CACHE: usize = 16 << 10;
const LONGEST_BLOCK: usize = 4096;

/// Uninitialised memory that is aligned as a buffer is.
pub(super) struct Scratch(Vec<MaybeUninit<Aligned>>);

#[repr(align(256))]
struct Aligned {
    _bytes: [u8; 256],
}

impl Scratch {
    pub fn new(bytes: usize) -> Self {
        Self(Vec::with_capacity(bytes.div_ceil(size_of::<Aligned>())))
    }

    pub fn start(&mut self) -> *mut u8 {
        self.0.as_mut_ptr().cast()
    }
}

/// An index that is computed for each position.
struct Index {
    /// Its terms in the axes.
    counter: Stream,
    offset: i64,
    /// Those in derived variables, by their number among those.
    derived: Vec<(usize, i64)>,
}

/// How a value's block is made.
enum Step {
    Load(Stream),
    /// From an array whose index has derived variables.
    Pick(Stream, Index),
    Scalar(SmallVec<[u64; 2]>),
    /// One copy serves all positions.
    Captured(Vec<u64>),
    Index(Index),
    Within(Index, i64),
    /// From these values, where the last one holds if there is one.
    Apply(BlockFn, SmallVec<[usize; 4]>, Option<usize>),
    Select([usize; 3]),
    /// From these values, as for `Apply`.
    Nan(NanStep, Vec<(usize, Ty)>, Option<usize>),
}

/// The element-wise part of a pass. It holds addresses, and borrows nothing.
pub(super) struct Job {
    pub axes: Lens,
    /// The most positions to compute at a time.
    pub block: usize,
    output: Stream,
    /// Each derived variable, with its divisor or length.
    derived: Vec<(Rule<Term>, Index, i64)>,
    /// Each value, with its size.
    steps: Vec<(Step, usize)>,
}

impl Job {
    /// The job of computing value `root`, before which there is no reduction. Its positions run
    /// through the axes in `order`.
    pub fn new(run: &Run<'_>, root: usize, order: &[usize]) -> Self {
        let (pass, words) = (run.pass, run.words);
        let axes: Lens = order.iter().map(|&axis| pass.lens[axis].value(words) as usize).collect();
        let stream = |array: usize| {
            let (at, size) = (&pass.arrays[array].at, pass.arrays[array].ty.size());
            Stream::new(at.offset.value(words) as usize, size, at, words, order, &axes)
        };
        let index = |of: &Affine<Term>, offset: Term| {
            let derived = |&(variable, by): &(usize, Term)| {
                Some((variable.checked_sub(order.len())?, by.value(words)))
            };
            let (counter, derived) =
                (Stream::new(0, 8, of, words, order, &axes), of.terms.iter().filter_map(derived));
            Index { counter, offset: offset.value(words), derived: derived.collect() }
        };
        let whole = |of: &Affine<Term>| index(of, of.offset);
        let steps = pass.values[..=root].iter().zip(run.nodes).map(|(value, &node)| {
            let step = match (value.def, run.forms.of(node)) {
                (Def::Load(array), _) => match &pass.arrays[array].at {
                    at if at.terms.iter().all(|term| term.0 < order.len()) => {
                        Step::Load(stream(array))
                    }
                    at => Step::Pick(stream(array), index(at, Term::Known(0))),
                },
                (Def::Scalar(word), _) if value.ty.is_captured() => {
                    Step::Captured(words[word..][..value.ty.size() / 8].into())
                }
                (Def::Scalar(word), _) => {
                    Step::Scalar(words[word..][..value.ty.size().div_ceil(8)].into())
                }
                (Def::Index(number), _) => Step::Index(whole(&pass.indices[number].0)),
                (Def::Within(number), _) => Step::Within(
                    whole(&pass.indices[number].0),
                    pass.indices[number].1.value(words),
                ),
                (_, Some(Form::Block(function))) => {
                    Step::Apply(function, value.operands.clone(), value.when)
                }
                (Def::Apply(Operation::Select), None) => {
                    Step::Select(std::array::from_fn(|k| value.operands[k]))
                }
                (Def::Nan(step), _) => {
                    let operands = value.operands.iter().map(|&id| (id, pass.values[id].ty));
                    Step::Nan(step, operands.collect(), value.when)
                }
                _ => unreachable!("an operation has no loop for the CPU"),
            };
            (step, value.ty.own_size())
        });
        let steps: Vec<_> = steps.collect();
        let derived = pass.derived.iter().map(|derived| {
            let by = if let Rule::Quotient(by) = derived.rule { by.value } else { derived.len };
            (derived.rule, whole(&derived.of), by.value(words))
        });
        let is_direct = |step: &Step| matches!(step, Step::Load(stream) if stream.is_dense());
        let bytes: usize = steps.iter().filter(|step| !is_direct(&step.0)).map(|step| step.1).sum();
        let widest = steps.iter().map(|step| step.1).fold(1, usize::max);
        let block = (CACHE / bytes.max(widest)).next_power_of_two().clamp(16, LONGEST_BLOCK);
        let (output, derived) = (stream(pass.stores[0].0), derived.collect());
        Self { block: block.min(axes.iter().product()), axes, output, derived, steps }
    }

    /// Whether some array has its neighbours on the last axis far apart.
    pub fn is_strided(&self) -> bool {
        let inputs = self
            .steps
            .iter()
            .filter_map(|step| if let Step::Load(own) = &step.0 { Some(own) } else { None });
        inputs.chain([&self.output]).any(|stream| stream.step().unsigned_abs() > 4)
    }
}

impl Index {
    /// Makes `values` those at positions `start..start + len`, given the derived variables there.
    fn compute(&self, start: usize, len: usize, variables: &[Vec<i64>], values: &mut Vec<i64>) {
        values.resize(len, 0);
        // SAFETY: a counter reads nothing, and `values` has room for its `i64`s.
        unsafe { self.counter.gather(start, len, values.as_mut_ptr().cast()) };
        values.iter_mut().for_each(|value| *value += self.offset);
        for &(number, factor) in &self.derived {
            values
                .iter_mut()
                .zip(&variables[number])
                .for_each(|(value, own)| *value += own * factor);
        }
    }
}

/// One thread's room for a block of each value.
pub(super) struct Blocks<'j> {
    job: &'j Job,
    sink: &'j FaultSink,
    /// For each value, its room, and where its current block is.
    places: Vec<(*mut u8, *const u8)>,
    /// A block of each derived variable, and of one index.
    variables: Vec<Vec<i64>>,
    index: Vec<i64>,
    _scratch: Scratch,
}

impl<'j> Blocks<'j> {
    pub fn new(job: &'j Job, sink: &'j FaultSink) -> Self {
        let room = |size: usize| (size * job.block).next_multiple_of(size_of::<Aligned>());
        let mut scratch = Scratch::new(job.steps.iter().map(|step| room(step.1)).sum());
        let mut next = scratch.start();
        let places = job.steps.iter().map(|&(ref step, size)| {
            let own = next;
            next = own.wrapping_add(room(size));
            if let Step::Scalar(words) = step {
                // SAFETY: the scalar's words hold one element, and its room holds a block.
                unsafe { copy(words.as_ptr().cast(), 0, own, 1, job.block, size) };
            }
            (own, own.cast_const())
        });
        let variables = vec![Vec::new(); job.derived.len()];
        Self {
            job,
            sink,
            places: places.collect(),
            variables,
            index: Vec::new(),
            _scratch: scratch,
        }
    }

    fn derive(&mut self, start: usize, len: usize) {
        for (number, &(rule, ref of, by)) in self.job.derived.iter().enumerate() {
            let (earlier, later) = self.variables.split_at_mut(number);
            of.compute(start, len, earlier, &mut later[0]);
            let values = later[0].iter_mut();
            match rule {
                Rule::Quotient(_) => values.for_each(|value| *value /= by),
                Rule::Remainder(_) => values.for_each(|value| *value %= by),
                Rule::Wrap => values.for_each(|value| *value -= if *value < by { 0 } else { by }),
                Rule::Inside => values
                    .for_each(|value| *value = if (0..by).contains(value) { *value } else { 0 }),
            }
        }
    }

    /// Computes the last value at positions `start..start + len`, and returns where it is. That is
    /// `preferred` if the last operation can write there.
    ///
    /// # Safety
    /// The positions must exist, `len` must be at most a block, and nothing may write the inputs
    /// there. `preferred` must be writable, and overlap no input unless it starts where that does.
    pub unsafe fn compute(
        &mut self,
        start: usize,
        len: usize,
        preferred: Option<*mut u8>,
    ) -> *const u8 {
        self.derive(start, len);
        let last = self.places.len() - 1;
        for (number, &(ref step, size)) in self.job.steps.iter().enumerate() {
            let (mut out, block) = (self.places[number].0, |value: usize| self.places[value].1);
            if let Step::Pick(_, index) | Step::Index(index) | Step::Within(index, _) = step {
                index.compute(start, len, &self.variables, &mut self.index);
            }
            // SAFETY: the caller vouches for the positions. Each value's room holds a block of its
            // type, and each operand's block has been made. `out` is none of those.
            unsafe {
                match step {
                    Step::Scalar(_) => {}
                    Step::Captured(words) => out = words.as_ptr().cast_mut().cast(),
                    Step::Load(stream) => match stream.side_by_side(start, len) {
                        Some(elements) => out = elements,
                        None => stream.gather(start, len, out),
                    },
                    Step::Pick(stream, _) => stream.pick(&self.index, out),
                    Step::Index(_) => {
                        out.cast::<i64>().copy_from_nonoverlapping(self.index.as_ptr(), len)
                    }
                    Step::Within(_, bound) => {
                        let holds = self.index.iter().map(|index| (0..*bound).contains(index));
                        holds.enumerate().for_each(|(k, holds)| out.add(k).write(holds.into()));
                    }
                    &Step::Select([test, first, second]) => {
                        runs(block(test), len, |holds, at, count| {
                            let from = block(if holds { first } else { second }).add(at * size);
                            out.add(at * size).copy_from_nonoverlapping(from, count * size);
                        })
                    }
                    Step::Nan(step, operands, when) => {
                        let operand =
                            |&(id, ty): &(usize, Ty)| nan::Operand { ty, start: block(id) };
                        let operands: SmallVec<[_; MOST_OPERANDS]> =
                            operands.iter().map(operand).collect();
                        out = nan::run(*step, &operands, when.map(block), out, len, self.sink);
                    }
                    Step::Apply(function, operands, when) => {
                        let is_free = |out: &*mut u8| {
                            number == last && operands.iter().all(|&k| block(k) != *out)
                        };
                        out = preferred.filter(is_free).unwrap_or(out);
                        let apply = |holds: bool, at: usize, count: usize| {
                            if !holds {
                                return out.add(at * size).write_bytes(0, count * size);
                            }
                            let mut inputs = [ptr::null(); MOST_OPERANDS];
                            for (input, &operand) in inputs.iter_mut().zip(operands) {
                                *input = block(operand).add(at * self.job.steps[operand].1);
                            }
                            let first_item = (start + at) as u64;
                            function(
                                &inputs[..operands.len()],
                                out.add(at * size),
                                count,
                                first_item,
                                self.sink,
                            );
                        };
                        match *when {
                            Some(test) => runs(block(test), len, apply),
                            None => apply(true, 0, len),
                        }
                    }
                }
            }
            self.places[number].1 = out;
        }
        self.places[last].1
    }

    /// Computes the output at positions `start..start + len`.
    ///
    /// # Safety
    /// As for [`compute`](Self::compute). Nothing else may reach the output at these positions, and
    /// the job must read it only where it writes it.
    pub unsafe fn write(&mut self, start: usize, len: usize) {
        let output = &self.job.output;
        let direct = output.side_by_side(start, len);
        // SAFETY: the caller vouches for the positions. An input shares an element with the output
        // only at the same position, so if both lie side by side they are the same or apart.
        unsafe {
            let result = self.compute(start, len, direct);
            if direct != Some(result.cast_mut()) {
                output.scatter(start, len, result);
            }
        }
    }
}

/// Calls `visit` with the value, the start and the length of each run of equal `bool`s.
///
/// # Safety
/// `tests` must point to `len` bytes.
unsafe fn runs(tests: *const u8, len: usize, visit: impl Fn(bool, usize, usize)) {
    let mut start = 0;
    // SAFETY: the caller vouches for the bytes.
    for run in unsafe { std::slice::from_raw_parts(tests, len) }.chunk_by(u8::eq) {
        visit(run[0] != 0, start, run.len());
        start += run.len();
    }
}
