//! Comparisons, conversions, `clone`, `default` and `?`: the user's `impl` if the type has one, and else
//! Rust's own.
#![allow(missing_docs, reason = "each method is the standard one of its name")]

use std::cmp::Ordering;
use std::mem::transmute_copy;

use super::context::{Cx, Outcome};
use super::impls::{
    assert_cloned, assert_defaulted, assert_equated, assert_ordered, assert_totally_ordered,
};
use super::mem::{Access, Mem, load, touch};
use super::operators::{find, try_run};
use super::patterns::Referred;
use crate::base::element::{Kind, Leaves, Operators, Referent};
use crate::ir::BinOp;

/// Calls a method that takes two references to one type.
#[inline(always)]
fn compare<const KIND: usize, L: Leaves, R: Leaves, O>(
    left: &L,
    right: &R,
    cx: impl Cx,
) -> Option<Outcome<O>> {
    if const { Operators::first::<1>(&[L::__OPERATORS], KIND)[0].is_none() } {
        return None;
    }
    touch(left, cx);
    touch(right, cx);
    // SAFETY: both are valid values.
    let ((left, own), (right, other)) = unsafe { (L::__follow(left), R::__follow(right)) };
    let entry = find::<KIND, L, ()>(|[.., result, owner]| {
        [result, owner, owner] == [typeid::of::<O>(), own, other]
    })?;
    // SAFETY: each trait that comes here takes two `&Self`, whose handles are the values' addresses.
    Some(unsafe { entry.call(&left, &right, cx) })
}

/// `==` or `!=`, if the user has implemented it.
#[inline(always)]
pub fn own_equality<L: Leaves, R: Leaves>(
    op: BinOp,
    left: &L,
    right: &R,
    cx: impl Cx,
) -> Outcome<Option<bool>> {
    const { assert_equated::<L>(Operators::have(&[L::__OPERATORS], Kind::PartialEq)) };
    let equal = compare::<{ Kind::PartialEq as usize }, _, _, bool>(left, right, cx).transpose()?;
    Ok(equal.map(|equal| equal == (op == BinOp::Eq)))
}

/// `<` or one of its kin, if the user has implemented it.
#[inline(always)]
pub fn own_order<L: Leaves, R: Leaves>(
    op: BinOp,
    left: &L,
    right: &R,
    cx: impl Cx,
) -> Outcome<Option<bool>> {
    let holds = |order: Ordering| match op {
        BinOp::Lt => order.is_lt(),
        BinOp::Le => order.is_le(),
        BinOp::Gt => order.is_gt(),
        _ => order.is_ge(),
    };
    Ok(own_partial_cmp(left, right, cx).transpose()?.map(|order| order.is_some_and(holds)))
}

#[inline(always)]
fn own_partial_cmp<L: Leaves, R: Leaves>(
    left: &L,
    right: &R,
    cx: impl Cx,
) -> Option<Outcome<Option<Ordering>>> {
    const { assert_ordered::<L>(Operators::have(&[L::__OPERATORS], Kind::PartialOrd)) };
    compare::<{ Kind::PartialOrd as usize }, _, _, _>(left, right, cx)
}

/// `max` if `is_max`, and else `min`, with the user's order if there is one.
#[inline(always)]
pub fn extreme<A: Leaves, B: Leaves, R>(
    is_max: bool,
    a: A,
    b: B,
    native: impl FnOnce(A, B) -> R,
    cx: impl Cx,
) -> Outcome<R> {
    const { assert_totally_ordered::<A>(Operators::have(&[A::__OPERATORS], Kind::Ord)) };
    let is_same = [typeid::of::<A>(), typeid::of::<B>()] == [typeid::of::<R>(); 2];
    Ok(match own_order(BinOp::Lt, &b, &a, cx)?.filter(|_| is_same) {
        // SAFETY: the three types are one, which has no destructor.
        Some(is_less) => unsafe {
            if is_less == is_max { transmute_copy(&a) } else { transmute_copy(&b) }
        },
        None => native(a, b),
    })
}

/// `from` or `into`. Lowering has refused any conversion that is neither the user's nor a plain one.
#[inline(always)]
pub fn convert<S: Leaves, T: Leaves>(
    source: S,
    native: impl FnOnce(S) -> T,
    cx: impl Cx,
) -> Outcome<T> {
    try_run::<{ Kind::From as usize }, S, T, _, _, _>(&source, &(), cx)
        .unwrap_or_else(|| Ok(native(source)))
}

#[inline(always)]
pub fn default<T: Leaves>(native: impl FnOnce() -> T, cx: impl Cx) -> Outcome<T> {
    const { assert_defaulted::<T>(Operators::have(&[T::__OPERATORS], Kind::Default)) };
    try_run::<{ Kind::Default as usize }, T, (), _, _, _>(&(), &(), cx)
        .unwrap_or_else(|| Ok(native()))
}

/// The methods of the standard traits.
pub trait ThroughStandard: Leaves {
    #[inline]
    fn __roc_call_clone(&mut self, this: &Mem<Self, impl Access>, cx: impl Cx) -> Outcome<Self> {
        const { assert_cloned::<Self>(Operators::have(&[Self::__OPERATORS], Kind::Clone)) };
        let own =
            try_run::<{ Kind::Clone as usize }, Self, (), _, _, _>(&Mem::read_only(this), &(), cx);
        own.unwrap_or_else(|| Ok(load(this, cx)))
    }

    #[inline]
    fn __roc_call_partial_cmp(
        &mut self,
        this: &Mem<Self, impl Access>,
        other: impl Referred<Self>,
        cx: impl Cx,
    ) -> Outcome<Option<Ordering>>
    where
        Self: PartialOrd,
    {
        let (this, other) = (load(this, cx), other.referred(cx));
        own_partial_cmp(&this, &other, cx).unwrap_or_else(|| Ok(this.partial_cmp(&other)))
    }

    #[inline]
    fn __roc_call_cmp(
        &mut self,
        this: &Mem<Self, impl Access>,
        other: impl Referred<Self>,
        cx: impl Cx,
    ) -> Outcome<Ordering>
    where
        Self: PartialOrd,
    {
        const { assert_totally_ordered::<Self>(Operators::have(&[Self::__OPERATORS], Kind::Ord)) };
        let (this, other) = (load(this, cx), other.referred(cx));
        let own = compare::<{ Kind::Ord as usize }, _, _, _>(&this, &other, cx);
        own.unwrap_or_else(|| Ok(this.partial_cmp(&other).unwrap_or(Ordering::Equal)))
    }
}

impl<T: Leaves + Referent> ThroughStandard for T {}

/// What `?` applies to.
#[diagnostic::on_unimplemented(message = "device code has `?` on `Option` and `Result` only")]
pub trait Try {
    type Output;
    type Residual;

    fn branch(self) -> Result<Self::Output, Self::Residual>;
}

/// What a function with `?` returns.
#[diagnostic::on_unimplemented(message = "this `?` does not suit what its function returns")]
pub trait FromResidual<R>: Sized {
    fn from_residual(residual: R, cx: impl Cx) -> Outcome<Self>;
}

impl<T> Try for Option<T> {
    type Output = T;
    type Residual = ();

    #[inline(always)]
    fn branch(self) -> Result<T, ()> {
        self.ok_or(())
    }
}

impl<T> FromResidual<()> for Option<T> {
    #[inline(always)]
    fn from_residual((): (), _: impl Cx) -> Outcome<Self> {
        Ok(None)
    }
}

impl<T, E> Try for Result<T, E> {
    type Output = T;
    type Residual = (E,);

    #[inline(always)]
    fn branch(self) -> Result<T, (E,)> {
        self.map_err(|error| (error,))
    }
}

impl<T, E: Leaves, F: Leaves + From<E>> FromResidual<(E,)> for Result<T, F> {
    #[inline(always)]
    fn from_residual((error,): (E,), cx: impl Cx) -> Outcome<Self> {
        convert(error, F::from, cx).map(Err)
    }
}
