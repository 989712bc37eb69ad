//! Makes and runs the entries of a struct's table of operators.

use std::any::TypeId;
use std::mem::MaybeUninit;
use std::ptr;

use super::context::{Cx, Item, Mode, Outcome, Stop};
use super::mem::{Mem, Writable};
use crate::base::element::operators::Kind;
use crate::base::element::{DeviceValue, Leaves, Operator, Operators};
use crate::language::tree::Function;

/// One `impl` of the operator in row `KIND`. A unary operator's `Rhs` is `()`.
pub trait DeviceOperator<const KIND: usize, Rhs>: DeviceValue {
    /// What the operator's method returns.
    type Output: DeviceValue;

    /// The method, for a GPU.
    fn describe() -> Function;

    /// The method, for the CPU.
    fn run(this: &Mem<Self, Writable>, other: Rhs, cx: impl Cx) -> Outcome<Self::Output>;
}

impl Operator {
    /// An entry of a table.
    pub const fn of<const KIND: usize, L: DeviceOperator<KIND, R>, R: DeviceValue>() -> Option<Self>
    {
        Some(Self {
            operands: || [L::ty(), R::ty()],
            ids: ids::<L, R, L::Output>,
            describe: || Box::new(L::describe()),
            run: [run::<KIND, L, R, false>, run::<KIND, L, R, true>],
        })
    }
}

#[inline(always)]
fn ids<L: Leaves, R: Leaves, O: Leaves>() -> [Option<TypeId>; 3] {
    [L::__id(), R::__id(), O::__id()]
}

/// # Safety
/// The pointers are to the caller's own values of the operator's types, and to its [`Item`].
#[inline]
unsafe fn run<const KIND: usize, L: DeviceOperator<KIND, R>, R: DeviceValue, const TRACED: bool>(
    this: *mut u8,
    other: *const u8,
    result: *mut u8,
    item: *const (),
) -> bool {
    // SAFETY: the caller's promise.
    unsafe {
        let (this, other) = (Mem::from_ptr(this.cast::<L>()), other.cast::<R>().read());
        let outcome = L::run(this, other, Mode::<TRACED, false>(*item.cast::<Item<'_>>()));
        outcome.map(|value| result.cast::<L::Output>().write(value)).is_ok()
    }
}

impl Operators {
    /// Whether [`run`](Self::run) can find anything.
    pub(super) const fn may_apply<L: Leaves, R: Leaves>(kind: Kind) -> bool {
        let candidates = Self::candidates(L::__OPERATORS, R::__OPERATORS, kind as usize);
        !matches!(candidates, [None, None, None, None])
    }

    /// Runs the CPU's copy of the operator in row `KIND`, if there is one.
    #[inline(always)]
    pub(super) fn run<const KIND: usize, L: Leaves, R: Leaves, O: Leaves, C: Cx>(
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
        let (this, other, item) =
            (ptr::from_mut(this).cast(), ptr::from_ref(other).cast(), cx.item());
        // SAFETY: the types are the operator's, and it says whether it has written the result.
        Some(unsafe {
            let is_written = run(this, other, result.as_mut_ptr().cast(), (&raw const item).cast());
            if is_written { Ok(result.assume_init()) } else { Err(Stop) }
        })
    }
}
