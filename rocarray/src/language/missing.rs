//! What stands in for the twin of a function that devices lack. Each use is an error with true advice.
//!
//! Nothing implements these traits: they exist for their messages. The stand-ins give a result of no known
//! type, so that rustc says nothing about what is done with it. They are written out, since rustc would
//! quote a macro that made them.

use std::marker::PhantomData;

use super::probe::never;

macro_rules! messages {
    ($($name:ident: $message:literal, $label:literal, $($note:literal),+;)*) => {$(
        #[doc = $message]
        #[diagnostic::on_unimplemented(message = $message, label = $label, $(note = $note),+)]
        pub trait $name {}
    )*};
}

messages! {
    MarkedFunction: "device code can only call device functions",
        "this function is not marked `#[roc_device]`",
        "if it is your own, put `#[roc_device]` on it; if not, call it on the host and pass its result";
    DeviceFunctionOfStd: "device code does not have this function of the standard library",
        "not available on a device",
        "call it on the host and pass its result, or write it as a `#[roc_device]` function";
    DeviceGenerator: "device code cannot use the `rand` crate",
        "not available on a device",
        "`rocarray::random` has a generator for kernels, and functions that fill arrays";
    MarkedMethod: "device code cannot call this method of `{Self}`",
        "neither built in nor marked `#[roc_device]`",
        "if it is your own, put `#[roc_device]` on its `impl`, and on its trait if it has one",
        "if not, write it out with a loop or with other methods";
    DeviceMethodOfStd: "device code does not have this method of `{Self}`",
        "not available on a device",
        "write it out with a loop or with other methods";
    NoAllocation: "device code cannot allocate",
        "this method needs a heap",
        "fill a fixed array, as `std::array::from_fn` does, or write to a `&mut [T]` parameter";
}

/// Stands for the type that holds the twins of a free function.
pub struct Function<T>(PhantomData<T>);

impl<T> Function<T> {
    /// Lets the check for recursion pass, so that there is one error.
    pub const DEVICE_CODE_CANNOT_RECURSE_SO_WRITE_A_LOOP: () = ();

    /// Calling this is an error.
    pub fn marked_roc_device<R>() -> R
    where
        T: MarkedFunction,
    {
        never()
    }
}

/// Stands for the type that holds the twins of a function of `std`.
pub struct FunctionOfStd<T>(PhantomData<T>);

impl<T> FunctionOfStd<T> {
    /// Lets the check for recursion pass, so that there is one error.
    pub const DEVICE_CODE_CANNOT_RECURSE_SO_WRITE_A_LOOP: () = ();

    /// Calling this is an error.
    pub fn marked_roc_device<R>() -> R
    where
        T: DeviceFunctionOfStd,
    {
        never()
    }
}

/// Stands for the type that holds the twins of a function of `rand`.
pub struct FunctionOfRand<T>(PhantomData<T>);

impl<T> FunctionOfRand<T> {
    /// Lets the check for recursion pass, so that there is one error.
    pub const DEVICE_CODE_CANNOT_RECURSE_SO_WRITE_A_LOOP: () = ();

    /// Calling this is an error.
    pub fn marked_roc_device<R>() -> R
    where
        T: DeviceGenerator,
    {
        never()
    }
}

/// Stands for what the twin of a method of `T` finds.
pub struct Method<T: ?Sized>(PhantomData<T>);

impl<T: ?Sized> Method<T> {
    /// Calling this is an error.
    pub fn in_device_code<R>(self) -> R
    where
        T: MarkedMethod,
    {
        never()
    }
}

/// Stands for what the twin of a method of `std` finds.
pub struct MethodOfStd<T: ?Sized>(PhantomData<T>);

impl<T: ?Sized> MethodOfStd<T> {
    /// Calling this is an error.
    pub fn in_device_code<R>(self) -> R
    where
        T: DeviceMethodOfStd,
    {
        never()
    }
}

/// Stands for what the twin of a method that allocates finds.
pub struct AllocatingMethod<T: ?Sized>(PhantomData<T>);

impl<T: ?Sized> AllocatingMethod<T> {
    /// Calling this is an error.
    pub fn in_device_code<R>(self) -> R
    where
        T: NoAllocation,
    {
        never()
    }
}

/// Stands for the describer of an associated function. It is no `Describer`, which has the message.
#[derive(Clone, Copy)]
pub struct Associated;
