//! Which of the user's lines a thread is working for.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::panic::Location;

use smallvec::SmallVec;

use super::{burst, is_on, table};

type Caller = &'static Location<'static>;

/// A line of source, whatever the column.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Line {
    pub number: u32,
    pub file: &'static str,
}

impl Line {
    pub fn of(caller: Caller) -> Self {
        Self { number: caller.line(), file: caller.file() }
    }

    /// Whether it lies outside rocarray and the standard library.
    pub fn is_users(self) -> bool {
        crate::base::fault::is_users(self.file)
    }
}

/// The lines that some work is done for. Each has a weight, in proportion to which it is charged.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Shares(SmallVec<[(Line, f64); 1]>);

impl Shares {
    /// The weights must not all be zero.
    pub fn of(lines: impl IntoIterator<Item = (Caller, f64)>) -> Self {
        let mut shares = Self::default();
        lines.into_iter().for_each(|(caller, weight)| shares.add(Line::of(caller), weight));
        shares
    }

    pub(super) fn add(&mut self, line: Line, weight: f64) {
        match self.0.iter_mut().find(|known| known.0 == line) {
            Some(known) => known.1 += weight,
            None => self.0.push((line, weight)),
        }
    }

    /// Each line with its fraction of the whole.
    pub(super) fn parts(&self) -> impl ExactSizeIterator<Item = (Line, f64)> {
        let total: f64 = self.0.iter().map(|share| share.1).sum();
        self.0.iter().map(move |&(line, weight)| (line, weight / total))
    }
}

enum Purpose {
    Call(Caller),
    /// Work that was held back, whose calls were counted when they were made.
    Held(Shares),
}

thread_local! {
    /// This is `None` between calls, so it needs no destructor. That keeps it usable from the
    /// destructors of other thread-locals.
    static CURRENT: ManuallyDrop<RefCell<Option<Purpose>>> =
        const { ManuallyDrop::new(RefCell::new(None)) };
}

/// While this lives, the thread's work is charged to certain lines. It holds the purpose to go back
/// to, unless it has changed nothing.
#[must_use = "the scope ends when this is dropped"]
pub(crate) struct Scope(Option<Box<Option<Purpose>>>);

impl Scope {
    fn enter(purpose: Purpose) -> Self {
        Self(Some(Box::new(CURRENT.with(|current| current.replace(Some(purpose))))))
    }

    #[cold]
    fn of_call(caller: Caller) -> Self {
        let line = Line::of(caller);
        let is_new = CURRENT.with(|current| match *current.borrow() {
            None => true,
            // The user's closures can run inside a call.
            Some(Purpose::Call(outer)) => outer != caller && line.is_users(),
            Some(Purpose::Held(_)) => false,
        });
        if !is_new {
            return Self(None);
        }
        burst::note_activity();
        table::count_call(line);
        Self::enter(Purpose::Call(caller))
    }

    #[cold]
    fn leave(&mut self) {
        CURRENT.with(|current| current.replace(self.0.take().and_then(|outer| *outer)));
    }
}

impl Drop for Scope {
    #[inline]
    fn drop(&mut self) {
        if self.0.is_some() {
            self.leave();
        }
    }
}

/// Begins a call of the public API, which must be `#[track_caller]`. The calls that rocarray makes
/// inside it are parts of it, whether or not they pass the caller on.
#[inline]
#[track_caller]
pub(crate) fn call() -> Scope {
    if is_on() { Scope::of_call(Location::caller()) } else { Scope(None) }
}

/// Begins work that was held back for these lines, on any thread.
#[inline]
pub(crate) fn share(shares: impl FnOnce() -> Shares) -> Scope {
    if is_on() { Scope::enter(Purpose::Held(shares())) } else { Scope(None) }
}

/// The line to keep with work that is held back at `own`, which can be a line of rocarray.
#[inline]
pub(crate) fn line_or(own: Caller) -> Caller {
    let of_call = || {
        CURRENT.with(|current| match *current.borrow() {
            Some(Purpose::Call(caller)) => caller,
            _ => own,
        })
    };
    if is_on() { of_call() } else { own }
}

pub(super) fn is_open() -> bool {
    CURRENT.with(|current| current.borrow().is_some())
}

/// The lines that the thread is working for. Outside any call, that is a line of rocarray.
pub(super) fn shares() -> Shares {
    CURRENT.with(|current| match &*current.borrow() {
        Some(Purpose::Held(shares)) => shares.clone(),
        &Some(Purpose::Call(caller)) => Shares::of([(caller, 1.0)]),
        None => Shares::of([(Location::caller(), 1.0)]),
    })
}
