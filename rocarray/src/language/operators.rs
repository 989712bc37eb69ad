//! The operators that a `#[roc_device] impl` defines for a user's struct.
//!
//! Generic code knows its operands only by their types, so each struct carries a table of them.

use std::any::TypeId;
use std::mem::MaybeUninit;

use crate::base::element::{DeviceValue, Leaves, Type, decided_by_type_id};
use crate::cpu::support::{Cx, Mem, Outcome};
use crate::cpu::{Item, Mode};
use crate::language::tree::Function;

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

/// One `impl` of the operator in row `KIND`. A unary operator's `Rhs` is `()`.
pub trait DeviceOperator<const KIND: usize, Rhs>: DeviceValue {
    /// What the operator's method returns.
    type Output: DeviceValue;

    /// The method, for a GPU.
    fn describe() -> Function;

    /// The method, for the CPU.
    fn run(this: &Mem<Self>, other: Rhs, cx: impl Cx) -> Outcome<Self::Output>;
}

type Run = unsafe fn(this: *mut u8, other: *const u8, result: *mut u8, Item<'_>) -> Outcome<()>;

/// A [`DeviceOperator`] without its types.
#[derive(Clone, Copy)]
pub struct Operator {
    operands: fn() -> [Type; 2],
    /// Of both operands and the result.
    ids: fn() -> [Option<TypeId>; 3],
    describe: fn() -> Function,
    /// Without tracing, and with it.
    run: [Run; 2],
}

impl Operator {
    /// An entry of a table.
    pub const fn of<const KIND: usize, L: DeviceOperator<KIND, R>, R: DeviceValue>() -> Option<Self>
    {
        Some(Self {
            operands: || [L::ty(), R::ty()],
            ids: ids::<L, R, L::Output>,
            describe: L::describe,
            run: [run::<KIND, L, R, false>, run::<KIND, L, R, true>],
        })
    }
}

#[inline(always)]
fn ids<L: Leaves, R: Leaves, O: Leaves>() -> [Option<TypeId>; 3] {
    [L::__id(), R::__id(), O::__id()]
}

/// # Safety
/// The pointers are to the caller's own values of the operator's types.
#[inline]
unsafe fn run<const KIND: usize, L: DeviceOperator<KIND, R>, R: DeviceValue, const TRACED: bool>(
    this: *mut u8,
    other: *const u8,
    result: *mut u8,
    item: Item<'_>,
) -> Outcome<()> {
    // SAFETY: the caller's promise.
    unsafe {
        let (this, other) = (Mem::from_ptr(this.cast::<L>()), other.cast::<R>().read());
        result.cast::<L::Output>().write(L::run(this, other, Mode::<TRACED, false>(item))?);
    }
    Ok(())
}

/// A struct's operators: a row for each `Kind`, with an entry for each form that it can have.
/// Those are the struct with itself, with a number and with another struct, and a number with it.
#[derive(Clone, Copy)]
pub struct Operators(pub &'static [[Option<Operator>; 4]; Kind::Neg as usize + 1]);

impl Operators {
    pub(crate) const NONE: Self = Self(&[[None; 4]; Kind::Neg as usize + 1]);

    /// The entries that could apply to operands with these tables.
    const fn candidates(left: Self, right: Self, row: usize) -> [Option<Operator>; 4] {
        let ([itself, number, other, _], [.., reversed]) = (left.0[row], right.0[row]);
        [itself, number, other, reversed]
    }

    /// The operator for operands of these types, if there is one.
    pub(crate) fn describe(kind: Kind, operands: [Type; 2]) -> Option<Function> {
        let [left, right] = operands.each_ref().map(|ty| match ty {
            Type::Struct(record) => record.operators,
            _ => Self::NONE,
        });
        let mut candidates = Self::candidates(left, right, kind as usize).into_iter().flatten();
        candidates
            .find(|operator| (operator.operands)() == operands)
            .map(|found| (found.describe)())
    }

    /// Whether [`run`](Self::run) can find anything.
    pub(crate) const fn may_apply<L: Leaves, R: Leaves>(kind: Kind) -> bool {
        let candidates = Self::candidates(L::__OPERATORS, R::__OPERATORS, kind as usize);
        !matches!(candidates, [None, None, None, None])
    }

    /// Runs the CPU's copy of the operator in row `KIND`, if there is one.
    #[inline(always)]
    pub(crate) fn run<const KIND: usize, L: Leaves, R: Leaves, O: Leaves, C: Cx>(
        this: &mut L,
        other: &R,
        cx: C,
    ) -> Option<Outcome<O>> {
        let wanted = ids::<L, R, O>();
        let fits = |entry: Option<Operator>| entry.filter(|operator| (operator.ids)() == wanted);
        let [a, b, c, d] = const { Self::candidates(L::__OPERATORS, R::__OPERATORS, KIND) };
        let operator =
            fits(a).or(fits(b)).or(fits(c)).or(fits(d)).filter(|_| !wanted.contains(&None))?;
        let (run, mut result) = (operator.run[usize::from(C::TRACED)], MaybeUninit::<O>::uninit());
        let (this, other) = (std::ptr::from_mut(this).cast(), std::ptr::from_ref(other).cast());
        // SAFETY: the types are the operator's, and it writes the result unless it faults.
        Some(unsafe {
            run(this, other, result.as_mut_ptr().cast(), cx.item()).map(|()| result.assume_init())
        })
    }
}

decided_by_type_id!(Operators);
