//! The work-item, as the last argument of every call in a kernel.

use std::ops::Range;

use super::arguments::Arguments;
use super::check::Action;
use super::fibers::Lane;
use super::schedule::Worker;
use crate::base::element::Described;
use crate::base::fault::Category;
use crate::base::fault::is_users;
use crate::language::Operand;
use crate::runtime::Site;

/// The work-item ends, since it has reported a fault, or cannot go on without one that has.
pub struct Stop;

/// What everything that can fault returns.
pub type Outcome<T> = Result<T, Stop>;

/// How many loops and calls enclose the call of a closure.
#[derive(Clone, Copy)]
pub struct Depth(u32);

/// Work-items of one group that differ only in `x`, and run one after another.
pub struct Row<'a> {
    pub(super) worker: &'a Worker<'a>,
    pub(super) group: [usize; 3],
    /// The global id of the group's first work-item.
    pub(super) origin: [usize; 3],
    /// The local id of the row's first work-item.
    pub(super) first: [usize; 3],
    pub(super) len: usize,
    /// The fiber that runs the row, in a kernel whose work-items wait for each other.
    pub(super) lane: Option<&'a Lane>,
}

impl Row<'_> {
    /// The kernel's arguments.
    #[inline]
    pub fn arguments(&self) -> Arguments<'_> {
        Arguments::new(self.worker)
    }

    /// The first global `x`.
    #[inline]
    pub fn start(&self) -> usize {
        self.origin[0] + self.first[0]
    }

    /// The global `x` past the last.
    #[inline]
    pub fn end(&self) -> usize {
        self.start() + self.len
    }

    /// The work-item whose global id has this `x`.
    #[inline(always)]
    pub fn item<const TRACED: bool, const PLAIN: bool>(&self, x: usize) -> Mode<'_, TRACED, PLAIN> {
        Mode(Item { row: self, x, depth: 0, position: 0, site: None, users_site: None })
    }
}

/// One work-item at one point of the source.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    pub(super) row: &'a Row<'a>,
    x: usize,
    /// How many loops and calls enclose this point.
    depth: u32,
    /// The number of the innermost one within its function.
    pub(super) position: u32,
    pub(super) site: Option<&'static Site>,
    /// Under the check for NaN, the last site outside the library's device functions.
    users_site: Option<&'static Site>,
}

impl Item<'_> {
    #[inline(always)]
    pub(super) fn local(self) -> [usize; 3] {
        [self.x - self.row.origin[0], self.row.first[1], self.row.first[2]]
    }

    #[inline(always)]
    pub(super) fn global(self) -> [usize; 3] {
        let Row { origin, first, .. } = self.row;
        [self.x, origin[1] + first[1], origin[2] + first[2]]
    }

    /// The position in the group, with `x` varying fastest.
    #[inline]
    pub(super) fn rank(self) -> usize {
        let ([x, y, z], size) = (self.local(), self.row.worker.size);
        x + size[0] * (y + size[1] * z)
    }

    #[cold]
    #[inline(never)]
    pub(super) fn fault(self, out_of_bounds: bool, reason: &dyn Fn() -> String) -> Stop {
        self.row.worker.fault(self.site, self.global(), out_of_bounds, reason);
        self.stop()
    }

    #[cold]
    pub(super) fn nan_fault(self, reason: &dyn Fn() -> String) -> Stop {
        let (sink, item) = (self.row.worker.launch.sink, self.global().map(|id| id as u64));
        sink.report(item, Category::Nan, &|| (self.users_site.copied(), reason()));
        self.stop()
    }

    fn stop(self) -> Stop {
        if let Some(checker) = &self.row.worker.checker {
            checker.borrow_mut().fall_silent();
        }
        self.row.lane.inspect(|lane| lane.note_failure());
        Stop
    }

    #[cold]
    #[inline(never)]
    pub(super) fn fault_with(self, reason: &'static str) -> Stop {
        self.fault(false, &|| reason.to_owned())
    }

    /// Tells the checker about an access.
    pub(super) fn observe(self, addresses: Range<usize>, action: Action) {
        let Some(checker) = &self.row.worker.checker else { return };
        let finding = checker.borrow_mut().access(self.global(), self.site, addresses, action);
        if let Some(finding) = finding {
            self.row.worker.fault(self.site, self.global(), false, &|| finding.clone());
        }
    }
}

/// An [`Item`] whose type says what the launch needs. `NAN` is for a `roc_fn!`, which is never traced.
#[derive(Clone, Copy)]
pub struct Mode<'a, const TRACED: bool, const PLAIN: bool, const NAN: bool = false>(
    pub(crate) Item<'a>,
);

/// A work-item. Code for one that is not traced holds no trace of the checking mode, of the checks
/// for overflow and NaN, or of the bookkeeping for wave operations.
pub trait Cx: Copy {
    /// Whether the launch may need any of those.
    const TRACED: bool;

    /// Whether no other thread touches what this work-item writes, or writes what it reads.
    const PLAIN: bool;
    /// Whether it checks for NaN without being traced.
    const NAN: bool;

    /// The work-item's state.
    fn item(&self) -> Item<'_>;

    /// The same work-item at another place in the source.
    fn at(self, site: &'static Site) -> Self;

    /// The work-item inside the loop or call that has this number in its function.
    fn enter(self, position: u32) -> Self;

    /// The work-item inside a closure that was called at `depth`.
    fn resume(self, depth: Depth) -> Self;

    /// Starts an iteration of the innermost loop. It is always true.
    #[inline(always)]
    fn repeat(self) -> bool {
        if Self::TRACED {
            let Item { row, depth, .. } = self.item();
            if let Some(lane) = row.lane {
                lane.repeat(depth);
            }
        }
        true
    }

    /// What a closure needs to know about its caller.
    #[inline(always)]
    fn depth(self) -> Depth {
        Depth(self.item().depth)
    }

    /// Whether integer overflow is a fault.
    #[inline(always)]
    fn checks_overflow(self) -> bool {
        Self::TRACED && self.item().row.worker.launch.overflow_checks
    }

    /// Whether making a NaN is a fault.
    #[inline(always)]
    fn checks_nan(self) -> bool {
        Self::NAN || (Self::TRACED && self.item().row.worker.launch.checks_nan)
    }

    /// Whether the checking mode is on.
    #[inline(always)]
    fn is_checked(self) -> bool {
        Self::TRACED && self.item().row.worker.checker.is_some()
    }
}

impl<const TRACED: bool, const PLAIN: bool, const NAN: bool> Cx for Mode<'_, TRACED, PLAIN, NAN> {
    const TRACED: bool = TRACED;
    const PLAIN: bool = PLAIN;
    const NAN: bool = NAN;

    #[inline(always)]
    fn item(&self) -> Item<'_> {
        self.0
    }

    #[inline]
    fn at(mut self, site: &'static Site) -> Self {
        self.0.site = Some(site);
        if self.checks_nan() && is_users(site.file) {
            self.0.users_site = Some(site);
        }
        self
    }

    #[inline]
    fn enter(mut self, position: u32) -> Self {
        self.0.position = position;
        if TRACED && let Some(lane) = self.0.row.lane {
            lane.enter(self.0.depth, position);
            self.0.depth += 1;
        }
        self
    }

    #[inline]
    fn resume(mut self, depth: Depth) -> Self {
        self.0.depth = depth.0;
        self
    }
}

/// A value in a message.
pub trait Captured {
    /// The value, ready to format.
    fn operand(&self) -> Operand;
}

impl<T: Described> Captured for T {
    fn operand(&self) -> Operand {
        Operand::new(self)
    }
}

type Formatter = fn(&[Operand]) -> String;

fn render(operands: &[&dyn Captured], format: Formatter) -> String {
    format(&operands.iter().map(|value| value.operand()).collect::<Vec<_>>())
}

/// `panic!`.
#[inline]
pub fn fail<T>(operands: &[&dyn Captured], format: Formatter, cx: impl Cx) -> Outcome<T> {
    Err(cx.item().fault(false, &|| render(operands, format)))
}

/// `print!`.
pub fn print(operands: &[&dyn Captured], format: Formatter, cx: impl Cx) {
    cx.item().row.worker.launch.sink.print(render(operands, format));
}
