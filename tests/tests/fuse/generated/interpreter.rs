//! Runs a program on the current device, with or without `fuse`.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::thread;

use rocarray::Result;
use rocarray::prelude::*;
use rocarray::random::Rng;
use rocarray_tests::Random;

use super::operations::Context;
use super::program::{Exit, Program, Read, Risk, Scope, Site, Slot, Statement, Type};
use super::trace::Trace;
use super::values::{Array, Int, typed};

struct Value {
    array: Array,
    /// Whether it stems from a statement that risks a bad index.
    is_doubtful: bool,
}

struct Machine {
    fused: bool,
    slots: BTreeMap<usize, Value>,
    list: Vec<Value>,
    rng: Rng,
    event: Option<Event>,
    trace: Trace,
}

/// The second stream, which is made before the block, and the iteration of the innermost loop.
#[derive(Clone, Copy)]
struct Place<'a> {
    stream: &'a Stream,
    iteration: usize,
}

/// Runs the program, and then reads every array that is left.
pub fn run(program: &Program, fused: bool) -> Trace {
    let mut random = Random(program.seed);
    let input = |(slot, shape): &(Slot, Vec<usize>)| {
        let array = match slot.ty {
            Type::I32 => input::<i32>(shape, &mut random),
            Type::I64 => input::<i64>(shape, &mut random),
            Type::U8 => input::<u8>(shape, &mut random),
        };
        (slot.index, Value { array, is_doubtful: false })
    };
    let mut machine = Machine {
        fused,
        slots: program.inputs.iter().map(input).collect(),
        list: Vec::new(),
        rng: Rng::new(program.seed),
        event: None,
        trace: Trace::default(),
    };
    let stream = Stream::new().unwrap();
    machine.block(&program.body, Place { stream: &stream, iteration: 0 });
    machine.finish()
}

fn input<T: Int>(shape: &[usize], random: &mut Random) -> Array {
    let values = (0..shape.iter().product()).map(|_| T::wrapping(random.below(200) as i64 - 100));
    T::wrap(RocArray::from(&values.collect::<Vec<_>>()).reshape(shape).unwrap())
}

fn read<T: Int>(x: &RocArray<T>, how: Read) -> Result<Vec<i64>> {
    let values = match how {
        Read::All | Read::Together => x.to_vec()?,
        Read::First => vec![x.get(vec![0; x.shape().len()])?],
        Read::Sum => return Ok(vec![x.cast::<i64>().sum()?]),
    };
    Ok(values.into_iter().map(|value| value.as_()).collect())
}

/// Runs `job` for each item on a new thread, all at once, on the current device.
fn on_threads<I: Send, R: Send, const N: usize>(
    items: [I; N],
    job: impl Fn(I) -> R + Sync,
) -> [R; N] {
    let (device, job) = (&Device::current().unwrap(), &job);
    thread::scope(|scope| {
        let threads = items.map(|item| scope.spawn(move || device.scope(|| job(item))));
        threads.map(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic)))
    })
}

impl Machine {
    fn block(&mut self, body: &[Statement], place: Place) {
        let fused = self.fused;
        let mut block = || match self.run(body, place) {
            Ok(()) | Err(Exit::Return) => Ok(()),
            Err(Exit::Error) => RocArray::<i32>::zeros(2)?.reshape(3).map(drop),
            // Unlike `panic!`, this prints nothing.
            Err(Exit::Panic) => resume_unwind(Box::new(Exit::Panic)),
        };
        let run = move || if fused { rocarray::fuse(block) } else { block() };
        match catch_unwind(AssertUnwindSafe(run)) {
            Ok(outcome) => self.trace.outcome("block", outcome),
            Err(panic) if panic.is::<Exit>() => self.trace.outcome("panic", Ok(())),
            Err(panic) => resume_unwind(panic),
        }
    }

    fn run(&mut self, body: &[Statement], place: Place) -> std::result::Result<(), Exit> {
        for statement in body {
            match *statement {
                Statement::Exit(exit, at) if at == place.iteration => return Err(exit),
                Statement::Scope(Scope::Loop(count), ref body) => (0..count)
                    .try_for_each(|iteration| self.run(body, Place { iteration, ..place }))?,
                Statement::Scope(Scope::Block, ref body) => self.block(body, place),
                Statement::Scope(Scope::Stream, ref body) => {
                    place.stream.scope(|| self.run(body, place))?
                }
                Statement::Scope(Scope::Thread, ref body) => {
                    let [left] = on_threads([&mut *self], |machine| machine.run(body, place));
                    left?
                }
                _ => {
                    if self.step(statement, place).is_none() {
                        self.trace.skipped += 1;
                    }
                }
            }
        }
        Ok(())
    }

    /// Runs a statement that has no body. Gives `None` if it is skipped.
    fn step(&mut self, statement: &Statement, Place { stream, iteration }: Place) -> Option<()> {
        match *statement {
            Statement::Make(slot, ref source, site) => {
                let is_doubtful = self.doubt(&source.sources(), site)?;
                let array = |slot: Slot| &self.slots[&slot.index].array;
                let context = Context { array: &array, iteration, line: site.line };
                let made = match slot.ty {
                    Type::I32 => context.make::<i32>(source, &mut self.rng),
                    Type::I64 => context.make::<i64>(source, &mut self.rng),
                    Type::U8 => context.make::<u8>(source, &mut self.rng),
                };
                self.trace.ran += 1;
                match made {
                    Ok(array) => drop(self.slots.insert(slot.index, Value { array, is_doubtful })),
                    Err(error) => self.trace.outcome(&format!("{statement:?}"), Err(error)),
                }
            }
            Statement::Change(slot, ref change, site) => {
                let is_doubtful = self.doubt(&[change.sources(), vec![slot]].concat(), site)?;
                let mut target = self.slots.remove(&slot.index)?.array;
                let array = |slot: Slot| &self.slots[&slot.index].array;
                let context = Context { array: &array, iteration, line: site.line };
                if let Err(error) = context.change(slot, &mut target, change) {
                    self.trace.outcome(&format!("{statement:?}"), Err(error));
                }
                self.trace.ran += 1;
                self.slots.insert(slot.index, Value { array: target, is_doubtful });
            }
            Statement::Swap(a, b) => {
                let values = [b, a].map(|slot| self.slots.remove(&slot.index));
                let pairs = [a.index, b.index].into_iter().zip(values);
                self.slots.extend(pairs.filter_map(|(index, value)| Some((index, value?))));
            }
            Statement::Move { to, from } => {
                let value = self.slots.remove(&from.index)?;
                self.slots.insert(to.index, value);
            }
            Statement::Drop(slot) => drop(self.slots.remove(&slot.index)),
            Statement::Push(slot) => self.list.push(self.slots.remove(&slot.index)?),
            Statement::Read(slot, how) => {
                let value = self.slots.get(&slot.index)?;
                let read = |()| typed!(&value.array, x => read(x, how));
                let reads = match how {
                    Read::Together => on_threads([(); 2], read).into(),
                    _ => vec![read(())],
                };
                for values in reads {
                    self.trace.read(format!("{statement:?}"), values, value.is_doubtful);
                }
            }
            Statement::Synchronize => self.trace.outcome("synchronize", synchronize()),
            Statement::RecordEvent => self.event = Some(Event::record().unwrap()),
            Statement::AwaitEvent => {
                self.trace.outcome("event", self.event.as_ref()?.synchronize())
            }
            Statement::FollowEvent => stream.wait(self.event.as_ref()?).unwrap(),
            Statement::Exit(..) | Statement::Scope(..) => {}
        }
        Some(())
    }

    /// Whether the result of a statement on these slots is doubtful. Gives `None` if one is empty, or
    /// if the statement's own faults could depend on unspecified values.
    fn doubt(&self, slots: &[Slot], site: Site) -> Option<bool> {
        let mut is_doubtful = false;
        for slot in slots {
            is_doubtful |= self.slots.get(&slot.index)?.is_doubtful;
        }
        (!is_doubtful || site.risk == Risk::None).then_some(is_doubtful || site.risk == Risk::Index)
    }

    fn finish(mut self) -> Trace {
        self.trace.outcome("the last synchronize", synchronize());
        let has_faults = self.trace.has_faults();
        let slots = self.slots.iter().map(|(index, value)| (format!("a{index}"), value));
        let list = self.list.iter().enumerate().map(|(i, value)| (format!("list[{i}]"), value));
        for (number, (name, value)) in slots.chain(list).enumerate() {
            let read = || typed!(&value.array, x => read(x, Read::All));
            // A new thread has been told of no fault, so its first read shows the array's marks.
            if has_faults && number < 20 {
                let [marks] = on_threads([()], |()| read().map(drop));
                self.trace.outcome(&format!("the marks of {name}"), marks);
            }
            // If another thread had the fault, the first read here gets it too.
            let values = read().or_else(|_| read());
            self.trace.read(format!("{name} at the end"), values, value.is_doubtful);
        }
        self.trace.finish()
    }
}
