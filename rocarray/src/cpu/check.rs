//! The checking mode: finds data races and reads of unwritten shared memory.
//!
//! A checked launch runs its groups one after another on one thread. Each access to writable memory
//! gets a time, and is compared with earlier accesses to the same leaves.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use smallvec::SmallVec;

use super::clock::{Clock, Id, Moment};
use crate::base::element::{Element, Type};
use crate::ir::layout::size;
use crate::runtime::Site;

/// What an access does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
    /// An atomic read and write.
    Update,
}

impl Action {
    fn reads(self) -> bool {
        !matches!(self, Self::Write | Self::AtomicWrite)
    }

    fn writes(self) -> bool {
        !matches!(self, Self::Read | Self::AtomicRead)
    }

    fn is_plain(self) -> bool {
        matches!(self, Self::Read | Self::Write)
    }

    fn conflicts_with(self, other: Self) -> bool {
        (self.writes() || other.writes()) && (self.is_plain() || other.is_plain())
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::AtomicRead => "atomic read",
            Self::AtomicWrite => "atomic write",
            Self::Update => "atomic update",
        }
    }
}

/// Memory that the kernel may write.
pub struct Region {
    name: &'static str,
    addresses: Range<usize>,
    element: fn() -> Type,
    naming: Naming,
    is_shared: bool,
}

/// How a report names a place in a region.
#[derive(Clone, Copy)]
enum Naming {
    Indexed,
    Whole,
    /// The elements of a view, whose addresses do not give their indices.
    Strided,
}

impl Region {
    pub fn slice<T: Element>(name: &'static str, addresses: Range<usize>) -> Self {
        Self { name, addresses, element: T::ty, naming: Naming::Indexed, is_shared: false }
    }

    pub fn view<T: Element>(name: &'static str, addresses: Range<usize>) -> Self {
        Self { naming: Naming::Strided, ..Self::slice::<T>(name, addresses) }
    }

    pub fn shared<T: Element>(name: &'static str, addresses: Range<usize>, is_slice: bool) -> Self {
        let naming = if is_slice { Naming::Indexed } else { Naming::Whole };
        Self { naming, is_shared: true, ..Self::slice::<T>(name, addresses) }
    }

    fn describe(&self, element: &Type, address: usize) -> String {
        let (offset, size) = (address - self.addresses.start, size(element));
        let mut path = String::new();
        leaf(element, offset % size, &mut |step| path += &step());
        match self.naming {
            Naming::Indexed => format!("`{}[{}]{path}`", self.name, offset / size),
            Naming::Whole => format!("`{}{path}`", self.name),
            Naming::Strided => format!("an element of `{}`", self.name),
        }
    }
}

/// The size of the leaf at `offset`, or `None` for padding. `step` sees each index and field on the
/// way there.
fn leaf(element: &Type, offset: usize, step: &mut dyn FnMut(&dyn Fn() -> String)) -> Option<usize> {
    match element {
        Type::Complex(scalar) => {
            step(&|| if offset == 0 { ".re" } else { ".im" }.to_owned());
            Some(scalar.size())
        }
        Type::Array(inner, _) => {
            step(&|| format!("[{}]", offset / size(inner)));
            leaf(inner, offset % size(inner), step)
        }
        Type::Struct(record) => {
            let mut fields = record.fields.iter();
            let field = fields.find(|f| (f.offset..f.offset + size(&f.ty)).contains(&offset))?;
            step(&|| format!(".{}", field.name));
            leaf(&field.ty, offset - field.offset, step)
        }
        Type::Scalar(scalar) => Some(scalar.size()),
        // Where rustc puts the leaves of a tuple or an enum is unknown, so each byte counts as one.
        _ => Some(1),
    }
}

/// A site as a report gives it.
pub fn position(site: Option<&Site>) -> String {
    site.map_or_else(String::new, |Site { file, line, column, text }| {
        format!("{file}:{line}:{column}: {text}")
    })
}

#[derive(Clone, Copy)]
struct Access {
    moment: Moment,
    site: Option<&'static Site>,
    action: Action,
}

/// The accesses to one leaf that a later one could still race with.
type History = SmallVec<[Access; 2]>;

/// The state of one checked launch.
#[derive(Default)]
pub struct Checker {
    items: [usize; 3],
    regions: Vec<(Region, Type)>,
    pub clock: Clock,
    global: HashMap<usize, History>,
    shared: HashMap<usize, History>,
    reported: HashSet<Id>,
    is_silent: bool,
}

impl Checker {
    pub fn new(items: [usize; 3]) -> Self {
        Self { items, ..Self::default() }
    }

    pub fn watch(&mut self, region: Region) {
        if !self.regions.iter().any(|(known, _)| known.addresses == region.addresses) {
            let element = (region.element)();
            self.regions.push((region, element));
        }
    }

    pub fn start_group(&mut self) {
        self.shared.clear();
        self.clock.start_group();
    }

    /// A work-item's id, with as many axes as the launch has.
    pub fn name(&self, [x, y, z]: Id) -> String {
        match self.items {
            [_, 1, 1] => x.to_string(),
            [_, _, 1] => format!("[{x}, {y}]"),
            _ => format!("[{x}, {y}, {z}]"),
        }
    }

    /// A work-item is reported once.
    pub fn is_first_finding(&mut self, item: Id) -> bool {
        !self.is_silent && self.reported.insert(item)
    }

    /// Reports nothing more: after a fault, a finding would likely be its effect, and hide it.
    pub fn fall_silent(&mut self) {
        self.is_silent = true;
    }

    /// Records an access, and says what is wrong with it.
    pub fn access(
        &mut self,
        item: Id,
        site: Option<&'static Site>,
        addresses: Range<usize>,
        action: Action,
    ) -> Option<String> {
        let found =
            self.regions.iter().find(|(region, _)| region.addresses.contains(&addresses.start));
        let (region, element) = found?;
        let access = Access { moment: self.clock.tick(item), site, action };
        if !action.is_plain() {
            self.clock.flag(item, action.reads(), action.writes());
        }
        let histories = if region.is_shared { &mut self.shared } else { &mut self.global };
        let (mut address, mut problem) = (addresses.start, None);
        while address < addresses.end {
            let offset = (address - region.addresses.start) % size(element);
            let Some(leaf_size) = leaf(element, offset, &mut |_| {}) else {
                address += 1;
                continue;
            };
            let history = histories.entry(address).or_default();
            let unwritten = region.is_shared
                && action.reads()
                && !history.iter().any(|earlier| earlier.action.writes());
            let rival = record(history, access, &self.clock);
            problem = problem.or((unwritten || rival.is_some()).then_some((address, rival)));
            address += leaf_size;
        }
        let (address, rival) = problem.filter(|_| !self.is_silent && self.reported.insert(item))?;
        let (noun, place) = (action.noun(), region.describe(element, address));
        Some(match rival {
            None => format!(
                "{noun} of unwritten shared memory: nothing in the group has written {place}"
            ),
            Some(Access { moment, site, action }) => format!(
                "data race: this {noun} of {place} conflicts with work-item {}'s {} at {}",
                self.name(moment.item),
                action.noun(),
                position(site)
            ),
        })
    }
}

/// Adds an access to a history. Gives an earlier one that it races with.
fn record(history: &mut History, access: Access, clock: &Clock) -> Option<Access> {
    let is_past = |earlier: &Access| clock.orders(earlier.moment, access.moment.item);
    let conflicts = |earlier: &&Access| earlier.action.conflicts_with(access.action);
    let rival = history.iter().filter(conflicts).find(|earlier| !is_past(earlier)).copied();
    // Two unordered accesses of a kind are enough: no work-item made both.
    history.retain(|earlier| earlier.action != access.action || !is_past(earlier));
    if history.iter().filter(|earlier| earlier.action == access.action).count() < 2 {
        history.push(access);
    }
    rival
}
