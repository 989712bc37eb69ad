//! The values that a `roc_fn!` takes from the code around it.
//!
//! The macro lists them as nested pairs, `(a, (b, ()))`. They reach a device packed as a kernel's
//! arguments are, so that the function's code does not depend on them.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use crate::DeviceValue;
use crate::base::element::Packer;
use crate::cpu::support::{Mem, ReadOnly};

pub(super) const MOST_BYTES: usize = 256;

/// The bytes of the list of captured values.
#[derive(Clone, Copy)]
pub(super) struct Captures {
    bytes: [MaybeUninit<u8>; MOST_BYTES],
    pack: unsafe fn(&Self) -> Packer,
}

impl Captures {
    /// # Safety
    /// `C` has at most [`MOST_BYTES`].
    #[inline]
    pub unsafe fn new<C: DeviceValue>(values: C) -> Self {
        let mut bytes = [MaybeUninit::uninit(); MOST_BYTES];
        // SAFETY: the caller's promise.
        unsafe { bytes.as_mut_ptr().cast::<C>().write_unaligned(values) };
        // SAFETY: only `packed` calls this, with these bytes.
        Self { bytes, pack: |this| Packer::of(&unsafe { this.values::<C>() }) }
    }

    /// # Safety
    /// `C` is the type that `new` was given.
    #[inline]
    pub unsafe fn values<C: DeviceValue>(&self) -> C {
        // SAFETY: the caller's promise, and `C` is `Copy`.
        unsafe { self.bytes.as_ptr().cast::<C>().read_unaligned() }
    }

    pub fn packed(&self) -> Packer {
        // SAFETY: `new` made the function for these bytes.
        unsafe { (self.pack)(self) }
    }
}

/// The type of a place that a `roc_fn!` can copy a value from. `How` tells the `impl`s apart.
#[diagnostic::on_unimplemented(
    message = "a `roc_fn!` cannot capture a value of type `{Self}`",
    label = "not a device value, nor a `&` to one",
    note = "it can capture numbers, `bool`, tuples, fixed arrays, `Option`s and types marked `#[derive(DeviceStruct)]`",
    note = "pass a `RocArray` as an operand of `zip`, or write a `#[roc_kernel]` to index it"
)]
pub trait Capturable<How> {
    /// What is copied.
    type Value: DeviceValue;

    /// Makes the copy.
    fn copied(&self) -> Self::Value;
}

/// The place holds the value.
pub struct Directly;

/// The place holds a reference to the value.
pub struct ThroughReference;

#[diagnostic::do_not_recommend]
impl<T: DeviceValue> Capturable<Directly> for T {
    type Value = T;

    #[inline]
    fn copied(&self) -> T {
        *self
    }
}

#[diagnostic::do_not_recommend]
impl<T: DeviceValue> Capturable<ThroughReference> for &T {
    type Value = T;

    #[inline]
    fn copied(&self) -> T {
        **self
    }
}

/// No type has this. With a second `impl` for every type to rule out, rustc does not commit to the
/// first for a type that fails, which would add several errors about the macro's own code.
pub trait Impossible: DeviceValue {}

#[diagnostic::do_not_recommend]
impl<T: Impossible> Capturable<()> for T {
    type Value = T;

    fn copied(&self) -> T {
        *self
    }
}

/// The type of one captured value. It turns the copy back into what the closure's body named.
pub struct Capture<T, How>(PhantomData<fn() -> (T, How)>);

impl<T, How> Clone for Capture<T, How> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, How> Copy for Capture<T, How> {}

/// Copies a value out of `place`.
#[inline]
pub fn capture<How, P: Capturable<How> + ?Sized>(place: &P) -> (P::Value, Capture<P::Value, How>) {
    (place.copied(), Capture(PhantomData))
}

impl<T: DeviceValue, How: Manner> Capture<T, How> {
    /// What the closure as written gets.
    #[inline]
    pub fn on_host(self, copy: &T) -> How::OnHost<'_, T> {
        How::on_host(copy)
    }

    /// What the CPU's copy of it gets.
    #[inline(always)]
    pub fn on_cpu(self, copy: &T) -> How::OnCpu<'_, T> {
        How::on_cpu(copy)
    }
}

/// How a place holds a value.
#[allow(missing_docs, reason = "`Capture` has the same functions")]
pub trait Manner {
    type OnHost<'a, T: 'a>;
    type OnCpu<'a, T: 'a>;

    fn on_host<T: Copy>(copy: &T) -> Self::OnHost<'_, T>;
    fn on_cpu<T: Copy>(copy: &T) -> Self::OnCpu<'_, T>;
}

impl Manner for Directly {
    type OnHost<'a, T: 'a> = T;
    type OnCpu<'a, T: 'a> = T;

    #[inline]
    fn on_host<T: Copy>(copy: &T) -> T {
        *copy
    }

    #[inline(always)]
    fn on_cpu<T: Copy>(copy: &T) -> T {
        *copy
    }
}

impl Manner for ThroughReference {
    type OnHost<'a, T: 'a> = &'a T;
    type OnCpu<'a, T: 'a> = &'a Mem<T, ReadOnly>;

    #[inline]
    fn on_host<T: Copy>(copy: &T) -> &T {
        copy
    }

    #[inline(always)]
    fn on_cpu<T: Copy>(copy: &T) -> &Mem<T, ReadOnly> {
        Mem::from_ref(copy)
    }
}
