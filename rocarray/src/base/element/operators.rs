//! The table of the operators that a `#[roc_device] impl` defines for a user's struct.
//!
//! Generic code knows its operands only by their types, so each struct carries this table. The CPU
//! back end makes its entries, which hide the types of the layers above this one.

use std::any::{Any, TypeId};
use std::fmt;
use std::hash::{Hash, Hasher};

use super::Type;

/// The row of each operator in a table, in the order of the macros' list.
#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    AddAssign,
    SubAssign,
    MulAssign,
    DivAssign,
    RemAssign,
    Neg,
}

/// Runs an operator for a work-item, and says whether it wrote its result.
pub(crate) type Run =
    unsafe fn(this: *mut u8, other: *const u8, result: *mut u8, item: *const ()) -> bool;

/// One `impl` of an operator.
#[derive(Clone, Copy)]
pub struct Operator {
    pub(crate) operands: fn() -> [Type; 2],
    /// Of both operands and the result.
    pub(crate) ids: fn() -> [Option<TypeId>; 3],
    /// Gives the `Function` of its method.
    pub(crate) describe: fn() -> Box<dyn Any>,
    /// Without tracing, and with it.
    pub(crate) run: [Run; 2],
}

/// A struct's operators: a row for each `Kind`, with an entry for each form that it can have.
/// Those are the struct with itself, with a number and with another struct, and a number with it.
#[derive(Clone, Copy)]
pub struct Operators(pub &'static [[Option<Operator>; 4]; Kind::Neg as usize + 1]);

impl Operators {
    pub(crate) const NONE: Self = Self(&[[None; 4]; Kind::Neg as usize + 1]);

    /// The entries that could apply to operands with these tables.
    pub(crate) const fn candidates(left: Self, right: Self, row: usize) -> [Option<Operator>; 4] {
        let ([itself, number, other, _], [.., reversed]) = (left.0[row], right.0[row]);
        [itself, number, other, reversed]
    }

    /// The operator for operands of these types, if there is one.
    pub(crate) fn find(kind: Kind, operands: &[Type; 2]) -> Option<Operator> {
        let [left, right] = operands.each_ref().map(|ty| match ty {
            Type::Struct(record) => record.operators,
            _ => Self::NONE,
        });
        let mut candidates = Self::candidates(left, right, kind as usize).into_iter().flatten();
        candidates.find(|operator| (operator.operands)() == *operands)
    }
}

// A table adds nothing to the identity that its struct's `TypeId` gives.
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
