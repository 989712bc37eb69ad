//! Runs the user's `impl`s of standard traits: through [`Overload`] where a body's types say which it
//! is, and else through the operands' tables.

use std::any::TypeId;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::{ops, ptr};

use super::context::{Cx, Item, Mode, Outcome, Stop};
use super::mem::{Mem, Writable};
use super::ops::Usual;
use crate::base::element::{Cpu, Described, FromCpu, Leaves, Native, OnCpu, Operator, Operators};
use crate::language::overload::{Describes, Number, Operands};
use crate::language::probe::never;

/// The CPU's twin of a user's `impl` of the standard trait `KIND`. Its parameters are those of [`Describes`].
pub trait Overload<const KIND: usize, L: OnCpu, R: OnCpu, Key = ()>:
    Describes<KIND, L, R, Key>
{
    /// What the method returns.
    type __Result: OnCpu;

    /// The method.
    fn __roc_run(left: Cpu<L>, right: Cpu<R>, cx: impl Cx) -> Outcome<Cpu<Self::__Result>>;
}

impl Operator {
    /// An entry of a table.
    pub const fn of<const KIND: usize, S, L, R, Key>() -> Option<Self>
    where
        S: Overload<KIND, L, R, Key, __Result: Described> + OnCpu,
        L: Described + OnCpu,
        R: Described + OnCpu,
    {
        Some(Self {
            kind: KIND,
            types: || [L::ty(), R::ty(), S::__Result::ty()],
            ids: ids::<Cpu<L>, Cpu<R>, Cpu<S::__Result>, Cpu<S>>,
            describe: || Box::new(S::roc_device_description()),
            run: [run::<KIND, S, L, R, Key, false>, run::<KIND, S, L, R, Key, true>],
        })
    }

    /// # Safety
    /// The arguments and the result have the types of `ids`, and the arguments are never used again.
    #[inline(always)]
    pub(super) unsafe fn call<L, R, O, C: Cx>(&self, left: &L, right: &R, cx: C) -> Outcome<O> {
        let (run, mut result, item) =
            (self.run[usize::from(C::TRACED || C::NAN)], MaybeUninit::<O>::uninit(), cx.item());
        let (left, right) = (ptr::from_ref(left).cast(), ptr::from_ref(right).cast());
        // SAFETY: the caller's promise, and `run` says whether it has written the result.
        unsafe {
            let is_written = run(left, right, result.as_mut_ptr().cast(), (&raw const item).cast());
            if is_written { Ok(result.assume_init()) } else { Err(Stop) }
        }
    }
}

#[inline(always)]
fn ids<L, R, O, S>() -> [TypeId; 4] {
    [typeid::of::<L>(), typeid::of::<R>(), typeid::of::<O>(), typeid::of::<S>()]
}

/// # Safety
/// The pointers are to the caller's own values of the method's types, and to its [`Item`].
#[inline]
unsafe fn run<
    const KIND: usize,
    S: Overload<KIND, L, R, Key>,
    L: OnCpu,
    R: OnCpu,
    Key,
    const TRACED: bool,
>(
    left: *const u8,
    right: *const u8,
    result: *mut u8,
    item: *const (),
) -> bool {
    // SAFETY: the caller's promise.
    unsafe {
        let (left, right) = (left.cast::<Cpu<L>>().read(), right.cast::<Cpu<R>>().read());
        let outcome = S::__roc_run(left, right, Mode::<TRACED, false>(*item.cast::<Item<'_>>()));
        outcome.map(|value| result.cast::<Cpu<S::__Result>>().write(value)).is_ok()
    }
}

/// The entry of the trait `KIND` that `fits`, in the tables of `A` and `B`.
#[inline(always)]
pub(super) fn find<const KIND: usize, A: Leaves, B: Leaves>(
    fits: impl Fn([TypeId; 4]) -> bool,
) -> Option<&'static Operator> {
    // An optimised build settles the search among the first few when it compiles.
    let [a, b, c, d, more] = const { Operators::first(&[A::__OPERATORS, B::__OPERATORS], KIND) };
    let fitting = |entry: Option<&'static Operator>| entry.filter(|entry| fits((entry.ids)()));
    fitting(a).or_else(|| fitting(b)).or_else(|| fitting(c)).or_else(|| fitting(d)).or_else(|| {
        let mut all =
            more.map(|_| A::__OPERATORS.of_kind(KIND).chain(B::__OPERATORS.of_kind(KIND)))?;
        all.find(|entry| fits((entry.ids)()))
    })
}

/// Runs the user's `impl` of the trait `KIND` for these arguments, if the tables of `A` and `B` have one.
/// Lifetimes cannot tell two `impl`s apart, so it is the one that rustc chose.
#[inline(always)]
pub(super) fn try_run<const KIND: usize, A: Leaves, B: Leaves, L: Leaves, R: Leaves, O>(
    left: &L,
    right: &R,
    cx: impl Cx,
) -> Option<Outcome<O>> {
    let entry = find::<KIND, A, B>(|own| own[..3] == ids::<L, R, O, ()>()[..3])?;
    // SAFETY: those are the entry's types. No value of device code has a destructor.
    Some(unsafe { entry.call(left, right, cx) })
}

impl<T: Number, A> Number for Mem<T, A> {}

impl<const KIND: usize, const ASSIGNS: bool, L: Number, R: Number> Operands<KIND, ASSIGNS, L, R> {
    /// Numbers have no overload.
    #[inline(always)]
    pub fn __roc_route(self) -> Usual {
        Usual
    }
}

/// Runs the `impl` of `KIND` that the operands' types lead to.
#[derive(Clone, Copy)]
pub struct Direct<const KIND: usize, O>(PhantomData<O>);

/// Operands with an overload.
pub trait Overloaded {
    /// What runs it.
    type Route;

    /// That value.
    fn __roc_route(self) -> Self::Route;
}

type Output<const KIND: usize, L, R> =
    Cpu<<Native<L> as Overload<KIND, Native<L>, Native<R>>>::__Result>;

impl<const KIND: usize, L: FromCpu<__Native: OnCpu>, R: FromCpu<__Native: OnCpu>> Overloaded
    for Operands<KIND, false, L, R>
where
    Native<L>: Overload<KIND, Native<L>, Native<R>>,
{
    type Route = Direct<KIND, Output<KIND, L, R>>;

    #[inline(always)]
    fn __roc_route(self) -> Self::Route {
        Direct(PhantomData)
    }
}

impl<
    'a,
    const KIND: usize,
    L: FromCpu<__Native: OnCpu<__Cpu: 'a> + 'a>,
    R: FromCpu<__Native: OnCpu>,
> Overloaded for Operands<KIND, true, L, R>
where
    Native<L>: Overload<KIND, &'a mut Native<L>, Native<R>>,
{
    type Route = Direct<KIND, ()>;

    #[inline(always)]
    fn __roc_route(self) -> Self::Route {
        Direct(PhantomData)
    }
}

/// Any other operands.
pub trait Generic {
    /// Their tables may have an overload.
    #[inline(always)]
    fn __roc_route(&self) -> Usual {
        Usual
    }
}

impl<const KIND: usize, const ASSIGNS: bool, L, R> Generic for Operands<KIND, ASSIGNS, L, R> {}

/// An operand for the native operator in a dead branch, which gives an `O`.
pub struct StandIn<O>(PhantomData<O>);

impl<const KIND: usize, O> Direct<KIND, O> {
    /// The operands of the native operator, which handles and twins may lack.
    pub fn stand_ins<L, R>(self, _: L, _: R) -> (StandIn<O>, ()) {
        never()
    }

    #[inline(always)]
    fn binary<L, R>(self, left: L, right: R, cx: impl Cx) -> Outcome<O>
    where
        L: FromCpu<
            __Native: OnCpu<__Cpu = L>
                          + Overload<KIND, Native<L>, Native<R>, __Result: OnCpu<__Cpu = O>>,
        >,
        R: FromCpu<__Native: OnCpu<__Cpu = R>>,
    {
        Native::<L>::__roc_run(left, right, cx)
    }
}

macro_rules! operators {
    ($($op:ident $name:ident, $assign_op:ident $assign:ident;)*) => {$(
        impl<O> ops::$op<()> for StandIn<O> {
            type Output = O;

            fn $name(self, (): ()) -> O {
                never()
            }
        }

        impl<O> ops::$assign_op<()> for StandIn<O> {
            fn $assign(&mut self, (): ()) {}
        }

        #[allow(missing_docs, clippy::should_implement_trait, reason = "each is the operator of its name")]
        impl<const KIND: usize, O> Direct<KIND, O> {
            #[inline(always)]
            pub fn $name<L, R>(self, left: L, right: R, cx: impl Cx) -> Outcome<O>
            where
                L: FromCpu<__Native: OnCpu<__Cpu = L> + Overload<KIND, Native<L>, Native<R>, __Result: OnCpu<__Cpu = O>>>,
                R: FromCpu<__Native: OnCpu<__Cpu = R>>,
            {
                self.binary(left, right, cx)
            }

            #[inline(always)]
            pub fn $assign<'a, L, R>(self, left: L, right: R, cx: impl Cx) -> Outcome<L>
            where
                L: Leaves + FromCpu<__Native: OnCpu<__Cpu = L> + Overload<KIND, &'a mut Native<L>, Native<R>> + 'a> + 'a,
                R: FromCpu<__Native: OnCpu<__Cpu = R>>,
            {
                let cell = Mem::new(left);
                // SAFETY: the method returns nothing, and can keep its `&mut self` nowhere.
                let this: &Mem<L, Writable> = unsafe { Mem::from_ptr(Mem::as_ptr(&cell)) };
                Native::<L>::__roc_run(this, right, cx).map(|_| Mem::into_inner(cell))
            }
        }
    )*};
}

operators! {
    Add add, AddAssign add_assign;
    Sub sub, SubAssign sub_assign;
    Mul mul, MulAssign mul_assign;
    Div div, DivAssign div_assign;
    Rem rem, RemAssign rem_assign;
    BitAnd bitand, BitAndAssign bitand_assign;
    BitOr bitor, BitOrAssign bitor_assign;
    BitXor bitxor, BitXorAssign bitxor_assign;
    Shl shl, ShlAssign shl_assign;
    Shr shr, ShrAssign shr_assign;
}

macro_rules! unary_operators {
    ($($op:ident $name:ident)*) => {$(
        impl<O> ops::$op for StandIn<O> {
            type Output = O;

            fn $name(self) -> O {
                never()
            }
        }

        #[allow(missing_docs, clippy::should_implement_trait, reason = "each is the operator of its name")]
        impl<const KIND: usize, O> Direct<KIND, O> {
            #[inline(always)]
            pub fn $name<L>(self, operand: L, cx: impl Cx) -> Outcome<O>
            where
                L: FromCpu<__Native: OnCpu<__Cpu = L> + Overload<KIND, Native<L>, (), __Result: OnCpu<__Cpu = O>>>,
            {
                self.binary(operand, (), cx)
            }
        }
    )*};
}

unary_operators!(Neg neg Not not);
