//! The statements that a thread holds back.

use std::cell::Cell;
use std::ops::Range;
use std::panic::Location;

use super::form::Forms;
use super::view::View;
use crate::Result;
use crate::fusion::graph::{Kind, Ty};
use crate::fusion::run::Heading;
use crate::fusion::statement::Statement;
use crate::launch::computed::Epilogue;
use crate::runtime::held::{Call, Launch, Origin, Slots, Use};
use crate::runtime::{Buffer, profile};

/// A long recording is queued in parts. The first are short, so that the device starts soon.
const FIRST_PART: usize = 128;
const LONGEST_PART: usize = 1024;
/// A part also ends once its statements have this many sizes.
const MOST_SIZES: usize = 1 << 18;

/// What a statement does with the marks of its target.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Write {
    /// They stay.
    Update,
    /// They go, if it writes all of the buffer.
    Replace,
}

pub(super) struct Held {
    /// `None` for a call.
    pub form: Option<u32>,
    /// Its parts of the program's lists. The slots that it writes come first.
    pub sizes: Range<u32>,
    pub scalars: Range<u32>,
    pub slots: Range<u32>,
    /// How many it writes. Only a kernel has several.
    pub targets: u32,
    /// Whether it is a kernel, which runs even if nothing uses its results.
    pub is_kernel: bool,
    pub location: &'static Location<'static>,
    /// Whether it writes all of its buffer, in row-major order.
    pub is_whole: bool,
    /// Whether it needs neither the values nor the marks that its buffer had.
    pub replaces: bool,
    /// Present if it can fail or print.
    pub origin: Option<Box<Origin>>,
    /// What does its work if it is joined with no other statement.
    pub alone: Option<Call>,
    /// Present for a call that can run the statements after it on its results.
    pub producer: Option<Box<Producer>>,
}

/// Launches the kernels of a [`Producer`], given the call's buffers. It must not touch the first.
pub(crate) type Produce = Box<dyn Fn(&[&Buffer], &Epilogue<'_>) -> Result<()> + Send>;

/// Another way to make a call that fills its buffer: by kernels that hand each element to an epilogue,
/// exactly once, and store none.
pub(crate) struct Producer {
    pub ty: Ty,
    /// How much longer they take than the call, as the bytes that memory could move in that time.
    /// `None` if the call runs the same kernels.
    pub surcharge: Option<f64>,
    pub launch: Produce,
}

#[derive(Default)]
pub(super) struct Program {
    pub forms: Forms,
    pub statements: Vec<Held>,
    pub sizes: Vec<i64>,
    pub scalars: Vec<u64>,
    pub slots: Vec<u32>,
    pub can_fail: bool,
    pub heading: Cell<Heading>,
    /// The statements that have been added since all were queued, and their count at the last part.
    added: usize,
    queued: usize,
}

fn append<T>(list: &mut Vec<T>, items: impl Iterator<Item = T>) -> Range<u32> {
    let start = list.len() as u32;
    list.extend(items);
    start..list.len() as u32
}

#[inline]
pub(super) fn part<'l, T>(list: &'l [T], range: &Range<u32>) -> &'l [T] {
    &list[range.start as usize..range.end as usize]
}

impl Program {
    /// Gives whether a part should be queued now.
    #[inline]
    pub fn add(
        &mut self,
        statement: Option<&Statement<'_>>,
        buffers: &[&Buffer],
        slot: &mut dyn FnMut(usize) -> u32,
        write: Write,
        (alone, producer): (Option<Call>, Option<Box<Producer>>),
        location: &'static Location<'static>,
    ) -> bool {
        let slots = append(&mut self.slots, (0..buffers.len()).map(slot));
        let (is_whole, replaces) = (write == Write::Replace, write == Write::Replace);
        let mut held = Held {
            form: None,
            sizes: 0..0,
            scalars: 0..0,
            slots,
            targets: 1,
            is_kernel: false,
            location,
            is_whole,
            replaces,
            origin: None,
            alone,
            producer,
        };
        if let Some(Statement { graph, sizes, bindings, .. }) = statement {
            let number = self.forms.number(graph, location);
            let (form, target) = (&self.forms.all[number as usize], &graph.nodes[0]);
            let view = View::new(sizes, target.rank as usize, target.ty.size());
            let is_all = view.len() * view.element_bytes == buffers[0].len() as i64;
            held.is_whole = is_all && view.is_dense();
            held.replaces &= is_all && !form.reads_target;
            if form.can_fail || form.has_risky_divisor(&bindings.scalars) {
                (held.origin, self.can_fail) = (Some(Box::new(Origin::here())), true);
            }
            held.form = Some(number);
            held.sizes = append(&mut self.sizes, sizes.iter().copied());
            held.scalars = append(&mut self.scalars, bindings.scalars.iter().copied());
        }
        self.push(held)
    }

    /// As [`add`](Self::add).
    pub fn add_kernel(&mut self, launch: Launch, slot: &mut dyn FnMut(usize) -> u32) -> bool {
        self.can_fail |= launch.can_fail;
        let slots = append(&mut self.slots, (0..launch.buffers).map(slot));
        self.push(Held {
            form: None,
            sizes: 0..0,
            scalars: 0..0,
            slots,
            targets: launch.targets as u32,
            is_kernel: true,
            location: launch.location,
            is_whole: false,
            replaces: false,
            origin: launch.can_fail.then(|| Box::new(Origin::here())),
            alone: Some(launch.call),
            producer: None,
        })
    }

    #[inline]
    fn push(&mut self, mut held: Held) -> bool {
        held.location = profile::line_or(held.location);
        self.statements.push(held);
        self.added += 1;
        self.added - self.queued >= (self.queued / 2).clamp(FIRST_PART, LONGEST_PART)
            || self.sizes.len() > MOST_SIZES
    }

    /// Whether a part should leave no statement held.
    pub fn is_bulky(&self) -> bool {
        self.sizes.len() > MOST_SIZES || self.forms.is_full()
    }

    /// Forgets all statements but those of these numbers, which rise.
    pub fn keep(&mut self, numbers: &[u32], slots: &mut Slots) {
        if numbers.is_empty() {
            slots.clear();
            self.statements.clear();
            self.sizes.clear();
            self.scalars.clear();
            self.slots.clear();
        } else {
            self.compact(numbers, slots);
        }
        self.can_fail = self.statements.iter().any(|held| held.origin.is_some());
        self.queued = self.added;
    }

    /// Starts counting parts again, now that the recording has been queued to its end.
    pub fn restart(&mut self) {
        (self.added, self.queued) = (0, 0);
        if self.forms.is_full() && self.statements.is_empty() {
            self.forms = Forms::default();
        }
    }

    fn compact(&mut self, numbers: &[u32], slots: &mut Slots) {
        fn move_down<T: Copy>(list: &mut [T], end: &mut u32, range: &mut Range<u32>) {
            list.copy_within(range.start as usize..range.end as usize, *end as usize);
            *range = *end..*end + range.len() as u32;
            *end = range.end;
        }
        let (mut wanted, mut next) = (numbers.iter().peekable(), 0);
        self.statements.retain(|_| {
            next += 1;
            wanted.next_if_eq(&&(next - 1)).is_some()
        });
        let (mut ends, mut uses) = ([0; 3], vec![Use::None; slots.len()]);
        for held in &mut self.statements {
            move_down(&mut self.sizes, &mut ends[0], &mut held.sizes);
            move_down(&mut self.scalars, &mut ends[1], &mut held.scalars);
            move_down(&mut self.slots, &mut ends[2], &mut held.slots);
            for (number, &slot) in part(&self.slots, &held.slots).iter().enumerate() {
                let own = if number < held.targets as usize { Use::Written } else { Use::Read };
                uses[slot as usize] = uses[slot as usize].max(own);
            }
        }
        self.sizes.truncate(ends[0] as usize);
        self.scalars.truncate(ends[1] as usize);
        self.slots.truncate(ends[2] as usize);
        let moved = slots.keep(&uses);
        self.slots.iter_mut().for_each(|slot| *slot = moved[*slot as usize]);
    }

    /// Makes a statement that has run once ready to run again. Its faults have been reported, and
    /// mark its target.
    pub fn repeat_silently(&mut self, number: u32) {
        let held = &mut self.statements[number as usize];
        if let (Some(form), Some(_)) = (&mut held.form, held.origin.take()) {
            let mut graph = self.forms.all[*form as usize].recorded.clone();
            for node in &mut graph.nodes {
                if let Kind::Gather { is_checked, .. } = &mut node.kind {
                    *is_checked = false;
                }
            }
            held.alone = None;
            (*form, held.replaces) = (self.forms.number(&graph, held.location), false);
        }
    }
}
