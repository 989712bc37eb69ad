//! The table of the standard traits that `#[roc_device] impl`s define for a user's type.
//!
//! Generic code knows its operands only by their types, so each type carries this table. The CPU
//! back end makes its entries, which hide the types of the layers above this one.

use std::any::{Any, TypeId};
use std::fmt;
use std::hash::{Hash, Hasher};

use super::Type;

/// A standard trait that device code can implement.
#[derive(Clone, Copy)]
#[allow(missing_docs, reason = "each variant is the trait of its name")]
pub enum Kind {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    BitAnd,
    BitOr,
    BitXor,
    Shl,
    Shr,
    AddAssign,
    SubAssign,
    MulAssign,
    DivAssign,
    RemAssign,
    BitAndAssign,
    BitOrAssign,
    BitXorAssign,
    ShlAssign,
    ShrAssign,
    Neg,
    Not,
    PartialEq,
    PartialOrd,
    Ord,
    Clone,
    Default,
    /// `Into` too.
    From,
    Index,
    IndexMut,
    Iterator,
}

/// Runs the CPU's copy of the method on its two arguments, for a work-item. Returns whether it wrote
/// the result.
pub(crate) type Run =
    unsafe fn(left: *const u8, right: *const u8, result: *mut u8, item: *const ()) -> bool;

/// One `impl`. Its method has two parameters here, with `()` for any that it lacks.
#[derive(Clone, Copy)]
pub struct Operator {
    pub(crate) kind: usize,
    /// Of both parameters and the result.
    pub(crate) types: fn() -> [Type; 3],
    /// The same as the CPU holds them, and then the type that has the `impl`.
    pub(crate) ids: fn() -> [TypeId; 4],
    /// Gives the `Function` of its method.
    pub(crate) describe: fn() -> Box<dyn Any>,
    /// Without tracing, and with it.
    pub(crate) run: [Run; 2],
}

/// A type's `impl`s, in no order and with gaps.
#[derive(Clone, Copy)]
pub struct Operators(pub &'static [Option<Operator>]);

rocarray_macros::empty_slots!();

impl Operators {
    /// The table of a built-in type.
    pub const NONE: Self = Self(&[]);

    /// The entries of one kind.
    pub(crate) fn of_kind(self, kind: usize) -> impl Iterator<Item = &'static Operator> {
        self.0.iter().flatten().filter(move |operator| operator.kind == kind)
    }

    /// The first `N` entries of one kind in some tables.
    pub(crate) const fn first<const N: usize>(
        mut tables: &[Self],
        kind: usize,
    ) -> [Option<&'static Operator>; N] {
        let (mut found, mut count) = ([None; N], 0);
        while let [Self(table), later @ ..] = tables {
            let mut entries = *table;
            while let [entry, rest @ ..] = entries {
                if let Some(operator) = entry
                    && operator.kind == kind
                    && count < N
                {
                    found[count] = Some(operator);
                    count += 1;
                }
                entries = rest;
            }
            tables = later;
        }
        found
    }

    /// Whether any of some tables has an entry of this kind.
    pub(crate) const fn have(tables: &[Self], kind: Kind) -> bool {
        Self::first::<1>(tables, kind as usize)[0].is_some()
    }
}

// A table adds nothing to the identity that its type's `TypeId` gives.
impl PartialEq for Operators {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Operators {}

impl Hash for Operators {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl fmt::Debug for Operators {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Operators").finish_non_exhaustive()
    }
}
