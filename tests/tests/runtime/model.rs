//! Random work, with failing launches, against a model of who may and who must get each fault.
//!
//! The work is one task that moves to a random thread for each step. Each failing launch has a tag,
//! which the range around it carries into its fault.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;

use rocarray::prelude::*;
use rocarray::sparse::CsrMatrix;
use rocarray::{Error, Result, range};
use rocarray_tests::{Random, alone, on_emulator};

use crate::support::*;

const LEN: usize = 4;
const ARRAYS: usize = 8;
/// The graphs keep the first arrays, so these are never replaced.
const IN_GRAPHS: usize = 3;

type Tags = BTreeSet<u32>;

/// What the model knows of an array. All its elements are equal.
#[derive(Clone, Default)]
struct Value {
    element: u32,
    /// The failed launches that it stems from.
    marks: Tags,
    /// Those that could write this very array.
    writers: Tags,
}

struct Failed {
    thread: usize,
    /// The number of its stream, unless that was the thread's own.
    stream: Option<usize>,
    /// Whether any call has returned it.
    seen: bool,
    /// Whether it has gone to its own thread or to a future, so that only marks can bring it again.
    reported: bool,
}

#[derive(Default)]
struct Knowledge {
    told: Tags,
    /// The launches that could write an array that the thread has used.
    exposed: Tags,
    has_ended: bool,
}

struct World {
    random: Random,
    arrays: Vec<RocArray<u32>>,
    values: Vec<Value>,
    pinned: (PinnedArray<u32>, Value),
    /// Each with a number that no other has had.
    streams: Vec<(usize, Arc<Stream>)>,
    /// The first is clean. The second fails between two steps.
    graphs: [Graph; 2],
    failed: BTreeMap<u32, Failed>,
    threads: Vec<Knowledge>,
    /// Where the step runs.
    thread: usize,
    stream: Option<usize>,
    /// How many reads were good, were refused for a mark, and were allowed in spite of one.
    reads: [usize; 3],
}

fn tags<T>(result: &Result<T>) -> Tags {
    match result {
        Ok(_) => Tags::new(),
        Err(Error::Faults(faults)) => {
            faults.iter().map(|f| f.ranges()[0].parse().unwrap()).collect()
        }
        Err(other) => panic!("not a fault: {other}"),
    }
}

impl World {
    fn new(seed: u64) -> Self {
        let mut arrays: Vec<_> = (0..ARRAYS).map(|_| array(LEN, 0)).collect();
        let [a, b, c, ..] = &mut arrays[..] else { unreachable!() };
        let clean = Graph::capture(|| b.assign(&*a));
        let failing = Graph::capture(|| {
            c.assign(&*b)?;
            fail(b, 0).launch(1)?;
            a.assign(&b.clone())
        });
        Self {
            random: Random(seed),
            arrays,
            values: vec![Value::default(); ARRAYS],
            pinned: (PinnedArray::zeros(LEN).unwrap(), Value::default()),
            streams: (0..3).map(|number| (number, Stream::new().unwrap().into())).collect(),
            graphs: [clean.unwrap(), failing.unwrap()],
            failed: BTreeMap::new(),
            threads: Vec::new(),
            thread: 0,
            stream: None,
            reads: [0; 3],
        }
    }

    /// Notes that the thread uses an array, and gives what a copy of it would be.
    fn used(&mut self, at: usize) -> Value {
        let Value { element, marks, writers } = self.values[at].clone();
        self.threads[self.thread].exposed.extend(writers);
        Value { element, marks, writers: Tags::new() }
    }

    fn overwrite(&mut self, at: usize, value: Value) {
        self.used(at);
        let writers = std::mem::take(&mut self.values[at].writers);
        self.values[at] = Value { writers, ..value };
    }

    /// Enters a launch that fails to write an array, and gives the name of its range.
    fn fail(&mut self, at: usize) -> String {
        let (tag, Self { thread, stream, .. }) = (self.failed.len() as u32, &*self);
        let failed = Failed { thread: *thread, stream: *stream, seen: false, reported: false };
        self.failed.insert(tag, failed);
        self.used(at);
        self.values[at].marks.insert(tag);
        self.values[at].writers.insert(tag);
        tag.to_string()
    }

    /// Checks the faults of a blocking call, which reads an array with these marks, or none.
    fn receive(&mut self, got: &Tags, marks: &Tags) {
        let own = &self.threads[self.thread];
        let untold: Tags = marks.difference(&own.told).copied().collect();
        assert!(untold.is_subset(got), "a value from {untold:?} was read with only {got:?}");
        for tag in got {
            let failed = self.failed.get_mut(tag).unwrap();
            let is_own = failed.thread == self.thread;
            let is_orphan = self.threads[failed.thread].has_ended && failed.stream.is_some();
            let is_due = !failed.reported && (is_own || is_orphan || own.exposed.contains(tag));
            assert!(is_due || untold.contains(tag), "fault {tag} is not this call's");
            failed.seen = true;
            failed.reported |= is_own;
        }
    }

    fn read(&mut self, result: Result<Vec<u32>>, value: &Value) {
        let got = tags(&result);
        self.receive(&got, &value.marks);
        if !value.marks.is_empty() {
            self.threads[self.thread].told.extend(&got);
            self.reads[1 + usize::from(got.is_empty())] += 1;
        }
        if let Ok(elements) = result {
            assert_eq!(elements, [value.element; LEN]);
            self.reads[0] += 1;
        }
    }

    /// Checks that a wait or a future got each fault that it `covers` and that nobody has seen.
    fn assert_none_lost(&self, got: &Tags, covers: impl Fn(&Failed) -> bool) {
        for (tag, failed) in &self.failed {
            assert!(failed.seen || !covers(failed) || got.contains(tag), "fault {tag} was lost");
        }
    }

    fn wait(&mut self, result: Result<()>, covers: impl Fn(&Failed) -> bool) {
        let got = tags(&result);
        self.assert_none_lost(&got, |failed| failed.thread == self.thread && covers(failed));
        self.receive(&got, &Tags::new());
        self.threads[self.thread].told.extend(got);
    }

    /// An equal array, by one of many ways.
    fn derive(&mut self, from: usize) -> Result<RocArray<u32>> {
        let x = &self.arrays[from];
        let floats = || x.cast::<f32>().eval();
        match self.random.below(8) {
            0 => Ok(x.clone()),
            1 => (x + 1 - 1).eval(),
            2 => x.to_device(&Device::cpu())?.to_device(x.device()),
            3 => x.sorted(),
            4 => (x * 0 + x.max_all()).eval(),
            5 => {
                let mut y = array(LEN, 0);
                copy(x, &mut y).launch(LEN).map(|()| y)
            }
            6 => RocArray::full([LEN, LEN], 0.25)?.matmul(&floats()?)?.cast().eval(),
            _ => {
                let identity = CsrMatrix::from_triplets([LEN, LEN], (0..LEN).map(|i| (i, i, 1.0)))?;
                identity.matmul(&floats()?)?.cast().eval()
            }
        }
    }

    fn work(&mut self) -> Result<()> {
        let (at, from) = (self.random.below(ARRAYS), self.random.below(ARRAYS));
        let element = self.random.below(1000) as u32;
        let kind = self.random.below(100);
        let Self { thread, stream, .. } = self;
        println!("thread {thread}, stream {stream:?}: step of kind {kind}, arrays {at} and {from}");
        match kind {
            0..5 => range(&self.fail(at), || fail(&mut self.arrays[at], 0).launch(1))?,
            5..25 => {
                let (result, value) = (self.derive(from)?, self.used(from));
                if at < IN_GRAPHS || element.is_multiple_of(2) {
                    self.arrays[at].assign(&result)?;
                } else {
                    (self.arrays[at], self.values[at]) = (result, Value::default());
                }
                self.overwrite(at, value);
            }
            25..40 => {
                self.arrays[at].copy_from_slice(&[element; LEN])?;
                self.overwrite(at, Value { element, ..Value::default() });
            }
            40..44 => {
                let same = self.used(at).element;
                self.arrays[at].slice_mut(s![1..])?.assign(same)?;
            }
            44..48 => {
                self.pinned.0.copy_from(&self.arrays[from])?;
                self.pinned.1 = self.used(from);
            }
            48..51 => {
                self.pinned.0.copy_to(&mut self.arrays[at])?;
                self.overwrite(at, self.pinned.1.clone());
            }
            51..54 => {
                self.read(self.pinned.0.as_slice().map(<[_]>::to_vec), &self.pinned.1.clone())
            }
            54..58 => {
                self.graphs[0].launch()?;
                let value = self.used(0);
                self.overwrite(1, value);
            }
            58..60 => {
                let before = self.used(1);
                range(&self.fail(1), || self.graphs[1].launch())?;
                let after = self.used(1);
                self.overwrite(2, before);
                self.overwrite(0, after);
            }
            60..64 => {
                let is_bad = !self.used(at).marks.is_subset(&self.threads[self.thread].told);
                assert_eq!(self.arrays[at].to_string().contains("failed"), is_bad);
            }
            64..68 => self.streams[from % 3].1.wait(&Event::record()?)?,
            68..72 => self.wait(synchronize(), |_| true),
            72..76 => {
                let (number, waited) =
                    (self.streams[at % 3].0, self.streams[at % 3].1.synchronize());
                self.wait(waited, |failed| failed.stream == Some(number));
            }
            76..80 => {
                let (number, stream) = &self.streams[at % 3];
                let got = tags(&block_on(stream.completion(), || {}));
                self.assert_none_lost(&got, |failed| failed.stream == Some(*number));
                for tag in got {
                    let failed = self.failed.get_mut(&tag).unwrap();
                    assert!(!failed.reported, "fault {tag} was reported twice");
                    (failed.seen, failed.reported) = (true, true);
                }
            }
            _ => {
                let value = self.used(at);
                self.read(self.arrays[at].to_vec(), &value);
            }
        }
        Ok(())
    }

    fn step(&mut self) {
        let place = self.random.below(5);
        let stream = self.streams.get(place).cloned();
        self.stream = stream.as_ref().map(|(number, _)| *number);
        match stream {
            Some((_, stream)) => stream.scope(|| self.work()),
            None => self.work(),
        }
        .unwrap();
    }

    /// Replaces a stream. Its faults are printed, and no wait has to get them any more.
    fn end_stream(&mut self, place: usize) {
        let number = self.streams.iter().map(|(number, _)| number + 1).max().unwrap();
        let (old, _) =
            std::mem::replace(&mut self.streams[place], (number, Stream::new().unwrap().into()));
        self.failed.values_mut().for_each(|failed| failed.seen |= failed.stream == Some(old));
    }
}

/// A thread that takes the world, does one step, and gives it back.
struct Worker {
    number: usize,
    give: Sender<Box<World>>,
    take: Receiver<Box<World>>,
    thread: JoinHandle<()>,
}

impl Worker {
    fn start(world: &mut World) -> Self {
        let ((give, given), (done, take)) = (channel::<Box<World>>(), channel());
        let thread = std::thread::spawn(move || {
            for mut world in given {
                world.step();
                done.send(world).unwrap();
            }
        });
        world.threads.push(Knowledge::default());
        Self { number: world.threads.len() - 1, give, take, thread }
    }

    fn end(self, world: &mut World) {
        drop(self.give);
        self.thread.join().unwrap();
        world.threads[self.number].has_ended = true;
    }
}

fn run(seed: u64, steps: usize) -> [usize; 3] {
    let mut world = Box::new(World::new(seed));
    let mut workers: Vec<_> = (0..3).map(|_| Worker::start(&mut world)).collect();
    for step in 0..steps {
        let place = world.random.below(3);
        match world.random.below(100) {
            0 => world.end_stream(place),
            1 => std::mem::replace(&mut workers[place], Worker::start(&mut world)).end(&mut world),
            _ => {
                world.thread = workers[place].number;
                workers[place].give.send(world).unwrap();
                let back = workers[place].take.recv();
                world = back.unwrap_or_else(|_| panic!("seed {seed} failed at step {step}"));
            }
        }
    }
    workers.into_iter().for_each(|worker| worker.end(&mut world));
    world.reads
}

#[test]
fn no_wrong_value_reads_as_good_and_no_good_value_gets_another_s_fault() {
    alone(|| {
        let seeds = if on_emulator() { 12 } else { 100 };
        let add = |sum: [usize; 3], seed| {
            let reads = run(seed, 500);
            [0, 1, 2].map(|kind| sum[kind] + reads[kind])
        };
        let reads = (0..seeds).fold([0; 3], add);
        assert!(reads.iter().all(|&count| count > 5 * seeds as usize), "{reads:?}");
    });
}
