//! Kernel parameters whose type's name may hide arrays: structs that hold slices or views, and aliases.

use super::Launch;
use super::arrays::{AsArray, AsArrayMut};
use crate::base::element::{Cpu, DeviceValue, Element, OnCpu};
use crate::cpu::support::Arguments;
use crate::language::intrinsics::{View, ViewMut};

/// The type of a kernel's parameter.
///
/// # Safety
/// `pack` and `unpack` follow the type's parts, and `WRITES` says whether any array in it is writable.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take `{Self}`",
    label = "not a slice, a view or a device type",
    note = "a struct or an enum of your own needs `#[derive(Clone, Copy, DeviceStruct)]`, or only \
            `DeviceStruct` if it holds slices or views"
)]
pub unsafe trait Parameter: OnCpu {
    /// What the host passes.
    type Argument<'launch>;
    /// Whether a kernel may write an array through it.
    const WRITES: bool;

    /// # Safety
    /// The kernel's next parameter has this type.
    unsafe fn pack<'launch>(
        argument: Self::Argument<'launch>,
        name: &str,
        launch: &mut Launch<'launch>,
    );

    /// # Safety
    /// That of [`Arguments`].
    unsafe fn unpack(from: &mut Arguments<'_>, name: &'static str) -> Cpu<Self>;
}

/// The argument for a struct that holds some other reference. rustc quotes its name.
pub enum OnlySlicesViewsAndValuesComeFromTheHost {}

// SAFETY: a value packs itself, and holds no array.
#[diagnostic::do_not_recommend]
unsafe impl<T: DeviceValue> Parameter for T {
    type Argument<'launch> = T;
    const WRITES: bool = false;

    #[inline]
    unsafe fn pack(argument: T, _: &str, launch: &mut Launch<'_>) {
        // SAFETY: the caller's promise.
        unsafe { launch.__value(&argument) }
    }

    #[inline]
    unsafe fn unpack(from: &mut Arguments<'_>, _: &'static str) -> T {
        // SAFETY: the caller's promise.
        unsafe { from.value() }
    }
}

macro_rules! arrays {
    ($([$($rank:ident)?] $ty:ty, $argument:ty, $writes:literal, |$from:ident, $name:pat_param| $read:expr;)*) => {$(
        // SAFETY: these are the calls that the macro writes for a parameter of this type.
        #[diagnostic::do_not_recommend]
        unsafe impl<T: Element $(, const $rank: usize)?> Parameter for $ty {
            type Argument<'launch> = $argument;
            const WRITES: bool = $writes;

            #[inline]
            unsafe fn pack<'launch>(argument: Self::Argument<'launch>, name: &str, launch: &mut Launch<'launch>) {
                // SAFETY: the caller's promise.
                unsafe { launch.__array::<T>(name, argument, None$(.or(Some($rank)))?, $writes) }
            }

            #[inline]
            unsafe fn unpack($from: &mut Arguments<'_>, $name: &'static str) -> Cpu<Self> {
                // SAFETY: the caller's promise.
                unsafe { $read }
            }
        }
    )*};
}

arrays! {
    [] &[T], &'launch dyn AsArray<T>, false, |from, _| from.slice();
    [] &mut [T], &'launch mut dyn AsArrayMut<T>, true, |from, name| from.slice_mut(name);
    [N] View<'_, T, N>, &'launch dyn AsArray<T>, false, |from, _| from.view();
    [N] ViewMut<'_, T, N>, &'launch mut dyn AsArrayMut<T>, true, |from, name| from.view_mut(name);
}
