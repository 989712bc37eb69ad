//! Numbers that remember how they were computed from a graph's sizes.
//!
//! The scheduler is ordinary code on [`Size`]s. Their arithmetic goes onto a [`Tape`], and so does
//! the outcome of each comparison. Replaying the tape on other sizes either fails a comparison, or
//! gives every number of the plan that the scheduler would make for them. So a plan never depends
//! on which sizes came first.

use std::cell::RefCell;
use std::cmp::Ordering;
use std::collections::HashMap;
use std::ops::{Add, Div, Mul, Neg, Rem, Sub};

use smallvec::SmallVec;

use super::hash::Words;
use crate::base::overlap::reads_elsewhere;

/// The position of a number among the graph's sizes and the results that follow them.
pub(super) type Slot = u32;

/// Each is defined for all operands.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Function {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Min,
    Max,
    /// The second operand shifted left by the first's logarithm, rounded up.
    Raise,
    /// The logarithm of the first operand, rounded up.
    Log,
    /// See [`Divisor`](super::pass::Divisor).
    Magic,
}

impl Function {
    #[inline(always)]
    fn of(self, a: i64, b: i64) -> i64 {
        let power = || (a.max(1) as u64).next_power_of_two();
        match self {
            Self::Add => a.saturating_add(b),
            Self::Sub => a.saturating_sub(b),
            Self::Mul => a.saturating_mul(b),
            Self::Div => a.checked_div_euclid(b).unwrap_or(0),
            Self::Rem => a.checked_rem_euclid(b).unwrap_or(0),
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            Self::Raise => b.saturating_mul(power().try_into().unwrap_or(i64::MAX)),
            Self::Log => power().ilog2().into(),
            Self::Magic if a.count_ones() == 1 => 0,
            Self::Magic => {
                let value = a.max(1) as u64;
                ((u128::from(power() - value) << 64) / u128::from(value)) as i64
            }
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Entry {
    Constant(i64),
    Apply(Function, Slot, Slot),
    Equal(Slot, Slot, bool),
    Less(Slot, Slot, bool),
    ReadsElsewhere(Box<[Slot]>, bool),
}

/// A finished tape.
pub(super) struct Guards {
    /// The numbers that follow the sizes, with the constants filled in.
    results: Vec<i64>,
    /// Each function with its operands and its slot. They come before the comparisons, so that no loop
    /// has to tell the two apart.
    functions: Vec<(Function, [Slot; 3])>,
    /// Each pair of slots, and the orders that they may be in: a bit for each of less, equal and greater.
    comparisons: Vec<([Slot; 2], u8)>,
    overlaps: Vec<(Box<[Slot]>, bool)>,
}

impl Guards {
    /// The number in each slot, if every comparison comes out as it did.
    pub fn check(&self, sizes: &[i64]) -> Option<Vec<i64>> {
        let mut numbers = [sizes, &self.results].concat();
        self.hold(&mut numbers).then_some(numbers)
    }

    /// The same for the numbers that [`check`](Self::check) has given, with other sizes at their start.
    pub fn hold(&self, numbers: &mut [i64]) -> bool {
        for &(function, [a, b, to]) in &self.functions {
            numbers[to as usize] = function.of(numbers[a as usize], numbers[b as usize]);
        }
        let at = |slot: &Slot| numbers[*slot as usize];
        let is_allowed =
            |([a, b], orders): &([Slot; 2], u8)| orders >> (at(a).cmp(&at(b)) as i8 + 1) & 1 != 0;
        let is_same = |(slots, outcome): &(Box<[Slot]>, bool)| {
            reads_elsewhere(&slots.iter().map(at).collect::<SmallVec<[_; 16]>>()) == *outcome
        };
        self.comparisons.iter().all(is_allowed) && self.overlaps.iter().all(is_same)
    }
}

pub(super) struct Tape<'s> {
    sizes: &'s [i64],
    /// Each entry once, with its slot.
    entries: RefCell<HashMap<Entry, Slot, Words>>,
}

impl<'s> Tape<'s> {
    pub fn new(sizes: &'s [i64]) -> Self {
        Self {
            sizes,
            entries: RefCell::new(HashMap::with_capacity_and_hasher(4 * sizes.len(), Words)),
        }
    }

    /// One of the graph's sizes.
    pub fn size(&self, position: usize) -> Size<'_> {
        Size { value: self.sizes[position], origin: Some((self, position as Slot)) }
    }

    pub fn slot(&self, size: Size<'_>) -> Slot {
        size.origin.map_or_else(|| self.record(Entry::Constant(size.value)), |origin| origin.1)
    }

    /// See [`reads_elsewhere`].
    pub fn reads_elsewhere(&self, sizes: &[Size<'_>]) -> bool {
        let outcome = reads_elsewhere(&sizes.iter().map(|size| size.value).collect::<Vec<_>>());
        self.record(Entry::ReadsElsewhere(sizes.iter().map(|&s| self.slot(s)).collect(), outcome));
        outcome
    }

    pub fn finish(&self) -> Guards {
        let mut entries = Vec::from_iter(self.entries.take());
        entries.sort_unstable_by_key(|entry| entry.1);
        let (functions, comparisons, overlaps) = Default::default();
        let mut guards =
            Guards { results: vec![0; entries.len()], functions, comparisons, overlaps };
        for (entry, slot) in entries {
            let orders = |own: u8, outcome: bool| if outcome { own } else { !own };
            match entry {
                Entry::Constant(number) => {
                    guards.results[slot as usize - self.sizes.len()] = number
                }
                Entry::Apply(function, a, b) => guards.functions.push((function, [a, b, slot])),
                Entry::Equal(a, b, outcome) => {
                    guards.comparisons.push(([a, b], orders(0b010, outcome)))
                }
                Entry::Less(a, b, outcome) => {
                    guards.comparisons.push(([a, b], orders(0b001, outcome)))
                }
                Entry::ReadsElsewhere(slots, outcome) => guards.overlaps.push((slots, outcome)),
            }
        }
        guards
    }

    fn record(&self, entry: Entry) -> Slot {
        let mut entries = self.entries.borrow_mut();
        let next = (self.sizes.len() + entries.len()) as Slot;
        *entries.entry(entry).or_insert(next)
    }
}

/// A length, stride, offset or count. Arithmetic saturates, and division rounds down.
#[derive(Clone, Copy)]
pub(super) struct Size<'t> {
    value: i64,
    /// `None` for a constant.
    origin: Option<(&'t Tape<'t>, Slot)>,
}

impl<'t> Size<'t> {
    pub const ZERO: Self = Self { value: 0, origin: None };
    pub const ONE: Self = Self { value: 1, origin: None };

    /// The number itself. The plan then holds for no other.
    pub fn fix(self) -> i64 {
        self.compare(self.value.into(), true, Entry::Equal);
        self.value
    }

    pub fn min(self, other: impl Into<Self>) -> Self {
        self.apply(Function::Min, other.into())
    }

    pub fn max(self, other: impl Into<Self>) -> Self {
        self.apply(Function::Max, other.into())
    }

    pub fn abs(self) -> Self {
        self.max(-self)
    }

    pub fn div_ceil(self, by: impl Into<Self>) -> Self {
        -(-self / by.into())
    }

    pub fn next_multiple_of(self, by: impl Into<Self> + Copy) -> Self {
        self.div_ceil(by) * by
    }

    pub fn next_power_of_two(self) -> Self {
        self.apply(Function::Raise, Self::ONE)
    }

    /// The greatest power of two that is at most this number, or else 1.
    pub fn last_power_of_two(self) -> Self {
        (self / 2 + 1).next_power_of_two()
    }

    pub fn log2_ceil(self) -> Self {
        self.apply(Function::Log, self)
    }

    pub fn magic(self) -> Self {
        self.apply(Function::Magic, self)
    }

    fn is_constant(self, value: i64) -> bool {
        self.origin.is_none() && self.value == value
    }

    fn apply(self, function: Function, other: Self) -> Self {
        match function {
            Function::Add | Function::Sub if other.is_constant(0) => return self,
            Function::Mul | Function::Div if other.is_constant(1) => return self,
            Function::Mul if self.is_constant(0) || other.is_constant(0) => return Self::ZERO,
            Function::Add if self.is_constant(0) => return other,
            Function::Mul if self.is_constant(1) => return other,
            _ => {}
        }
        let origin = self.origin.or(other.origin).map(|(tape, _)| {
            (tape, tape.record(Entry::Apply(function, tape.slot(self), tape.slot(other))))
        });
        Self { value: function.of(self.value, other.value), origin }
    }

    fn compare(self, other: Self, outcome: bool, entry: fn(Slot, Slot, bool) -> Entry) -> bool {
        if let Some((tape, _)) = self.origin.or(other.origin) {
            let (a, b) = (tape.slot(self), tape.slot(other));
            if a != b {
                tape.record(entry(a, b, outcome));
            }
        }
        outcome
    }

    fn is_below(self, other: Self) -> bool {
        self.compare(other, self.value < other.value, Entry::Less)
    }
}

macro_rules! constants {
    ($($t:ty)*) => {$(
        impl From<$t> for Size<'_> {
            fn from(value: $t) -> Self {
                Self { value: value as i64, origin: None }
            }
        }
    )*};
}
constants!(i32 i64 usize);

macro_rules! operators {
    ($($operator:ident $method:ident)*) => {$(
        impl<'t, R: Into<Size<'t>>> $operator<R> for Size<'t> {
            type Output = Self;
            fn $method(self, other: R) -> Self {
                self.apply(Function::$operator, other.into())
            }
        }
    )*};
}
operators!(Add add Sub sub Mul mul Div div Rem rem);

impl Neg for Size<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        Self::ZERO - self
    }
}

impl std::iter::Sum for Size<'_> {
    fn sum<I: Iterator<Item = Self>>(sizes: I) -> Self {
        sizes.fold(Self::ZERO, Add::add)
    }
}

impl std::iter::Product for Size<'_> {
    fn product<I: Iterator<Item = Self>>(sizes: I) -> Self {
        sizes.fold(Self::ONE, Mul::mul)
    }
}

impl<'t, R: Into<Size<'t>> + Copy> PartialEq<R> for Size<'t> {
    fn eq(&self, &other: &R) -> bool {
        let other = other.into();
        self.compare(other, self.value == other.value, Entry::Equal)
    }
}

/// Each operator records only what it asked, so that a plan holds for as many sizes as it can.
impl<'t, R: Into<Size<'t>> + Copy> PartialOrd<R> for Size<'t> {
    fn partial_cmp(&self, other: &R) -> Option<Ordering> {
        Some((self > other).cmp(&(self < other)))
    }

    fn lt(&self, &other: &R) -> bool {
        self.is_below(other.into())
    }

    fn gt(&self, &other: &R) -> bool {
        other.into().is_below(*self)
    }

    fn le(&self, other: &R) -> bool {
        !self.gt(other)
    }

    fn ge(&self, other: &R) -> bool {
        !self.lt(other)
    }
}

/// Sorts by rising key, and keeps the order of equals.
pub(super) fn sort_by_size<'t, T>(items: &mut [T], key: impl Fn(&T) -> Size<'t>) {
    for end in 1..items.len() {
        let own = key(&items[end]);
        let later = items[..end].iter().rev().take_while(|item| key(item) > own).count();
        items[end - later..=end].rotate_right(1);
    }
}
