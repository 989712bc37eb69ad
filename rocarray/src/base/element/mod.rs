//! The types that arrays hold and that kernels compute with.

mod impls;
pub(crate) mod integers;
mod leaves;
mod on_cpu;
pub(crate) mod operators;
mod pack;
mod placement;
mod standard;
mod types;

use half::{bf16, f16};
use num_complex::Complex;
use std::mem::offset_of;
use std::sync::Arc;

pub use impls::Impls;
pub(crate) use integers::RANGE_ERRORS;
pub use integers::Width;
pub use leaves::{Leaves, Library, Referent, load_tag, store_tag};
pub use on_cpu::{Cpu, FromCpu, Native, OnCpu};
pub use operators::{EmptySlots, Kind, Operator, Operators};
pub use pack::{Packer, Unpacker};
pub use placement::Placement;
pub(crate) use placement::TagCode;
pub use types::{Bounds, Constant, EnumType, Field, Scalar, StructType, Type, Variant};

const _: () = assert!(size_of::<usize>() == 8, "rocarray needs a 64-bit target");

/// A type that can appear in device code, references included.
///
/// # Safety
/// `ty` and `constant` must describe `Self` truthfully.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be used in device code",
    label = "not a device type",
    note = "a struct or an enum of your own needs `#[derive(DeviceStruct)]`",
    note = "devices have no heap, and so no `Vec`, `String` or `Box`; use a slice or a fixed array"
)]
pub unsafe trait Described {
    /// The type as data.
    fn ty() -> Type;
    /// The value as data.
    fn constant(&self) -> Constant;
}

/// A value that a kernel can take as an argument, and that a type parameter of device code can stand
/// for: every [`Element`].
///
/// Implement it with `#[derive(Clone, Copy, DeviceStruct)]`.
///
/// ```
/// fn accepts<T: rocarray::DeviceValue>(_: T) {}
/// accepts((1.0f32, Some([1u8, 2])));
/// ```
///
/// # Safety
/// Only the derive may implement this trait.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be used in device code",
    label = "not a device type",
    note = "a struct or an enum of your own needs `#[derive(Clone, Copy, DeviceStruct)]`",
    note = "devices have no heap, and so no `Vec`, `String` or `Box`; use a slice or a fixed array"
)]
pub unsafe trait DeviceValue:
    Described
    + Leaves
    + Referent
    + OnCpu<__Cpu = Self>
    + FromCpu<__Native = Self>
    + Copy
    + Send
    + Sync
    + 'static
{
    /// `Some` for a number or `bool`, so that generic code can branch at compile time.
    #[doc(hidden)]
    const SCALAR: Option<Scalar> = None;

    /// Some valid value.
    #[doc(hidden)]
    const PLACEHOLDER: Self;

    /// Appends the value to a kernel's arguments.
    #[doc(hidden)]
    fn pack(&self, packer: &mut Packer);

    /// Reads what `pack` wrote.
    #[doc(hidden)]
    fn unpack(unpacker: &mut Unpacker<'_>) -> Self;
}

/// A type that arrays and shared memory hold: the integers, the floats, [`struct@f16`],
/// [`bf16`], `bool`, [`Complex`], and fixed arrays, tuples, `Option`s, `Result`s and
/// `#[derive(Clone, Copy, DeviceStruct)]` types of elements.
///
/// ```
/// fn bytes<T: rocarray::Element>(len: usize) -> usize {
///     len * size_of::<T>()
/// }
/// assert_eq!(bytes::<[f32; 3]>(10), 120);
/// ```
///
/// # Safety
/// Only the derive may implement this trait. Outside any `Option` or enum in it, every leaf of the
/// type is a scalar: it may be zero, or come from any other value.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be stored in device memory",
    label = "not an element type",
    note = "a struct or an enum of your own needs `#[derive(Clone, Copy, DeviceStruct)]`, and no references"
)]
pub unsafe trait Element: DeviceValue {
    /// Whether it is or holds a tuple, an `Option` or an enum, which a GPU lays out in its own way.
    #[doc(hidden)]
    const __IS_CONVERTED: bool;

    /// Writes the value over zeros, as a GPU holds it.
    #[doc(hidden)]
    fn __encode(&self, placement: &Placement, bytes: &mut [u8]);

    /// The value that a kernel would read from these bytes.
    #[doc(hidden)]
    fn __decode(placement: &Placement, bytes: &[u8]) -> Self;

    /// Whether Rust's layout is this one, and any bytes are valid in it.
    #[doc(hidden)]
    fn __is_verbatim(_: &Placement) -> bool {
        false
    }
}

macro_rules! scalars {
    ($($t:ty => $scalar:ident, |$x:ident| $bits:expr, $value:expr;)*) => {$(
        // SAFETY: the table below pairs each type with the scalar of its size and meaning.
        unsafe impl Described for $t {
            fn ty() -> Type {
                Type::Scalar(Scalar::$scalar)
            }
            #[inline]
            fn constant(&self) -> Constant {
                let $x = *self;
                Constant::Bits(u64::from($bits))
            }
        }
        // SAFETY: a scalar is plain data.
        unsafe impl DeviceValue for $t {
            const SCALAR: Option<Scalar> = Some(Scalar::$scalar);
            // SAFETY: all zeros is a value of every scalar.
            const PLACEHOLDER: Self = unsafe { std::mem::zeroed() };
            #[inline]
            fn pack(&self, packer: &mut Packer) {
                let $x = *self;
                packer.leaf(u64::from($bits), size_of::<Self>());
            }
            #[inline]
            fn unpack(unpacker: &mut Unpacker<'_>) -> Self {
                let $x = unpacker.leaf(size_of::<Self>());
                $value
            }
        }
        // SAFETY: a scalar is its own single leaf.
        unsafe impl Element for $t {
            const __IS_CONVERTED: bool = false;
            #[inline]
            fn __encode(&self, _: &Placement, bytes: &mut [u8]) {
                let ($x, size) = (*self, size_of::<Self>());
                bytes[..size].copy_from_slice(&u64::from($bits).to_le_bytes()[..size]);
            }
            #[inline]
            fn __decode(_: &Placement, bytes: &[u8]) -> Self {
                let (mut word, size) = ([0; 8], size_of::<Self>());
                word[..size].copy_from_slice(&bytes[..size]);
                let $x = u64::from_le_bytes(word);
                $value
            }
            fn __is_verbatim(_: &Placement) -> bool {
                Scalar::$scalar != Scalar::Bool
            }
        }
    )*};
}

scalars! {
    bool => Bool, |x| x, x != 0;
    i8 => I8, |x| x as u8, x as i8;
    i16 => I16, |x| x as u16, x as i16;
    i32 => I32, |x| x as u32, x as i32;
    i64 => I64, |x| x as u64, x as i64;
    isize => I64, |x| x as u64, x as isize;
    u8 => U8, |x| x, x as u8;
    u16 => U16, |x| x, x as u16;
    u32 => U32, |x| x, x as u32;
    u64 => U64, |x| x, x;
    usize => U64, |x| x as u64, x as usize;
    f16 => F16, |x| x.to_bits(), f16::from_bits(x as u16);
    bf16 => Bf16, |x| x.to_bits(), bf16::from_bits(x as u16);
    f32 => F32, |x| x.to_bits(), f32::from_bits(x as u32);
    f64 => F64, |x| x.to_bits(), f64::from_bits(x);
}

macro_rules! complex {
    ($($t:ty => $scalar:ident),*) => {$(
        // SAFETY: `Complex` is `repr(C)`: the real part, then the imaginary one.
        unsafe impl Described for Complex<$t> {
            fn ty() -> Type {
                Type::Complex(Scalar::$scalar)
            }
            fn constant(&self) -> Constant {
                Constant::Parts(vec![self.re.constant(), self.im.constant()])
            }
        }
        // SAFETY: two floats are plain data.
        unsafe impl DeviceValue for Complex<$t> {
            const PLACEHOLDER: Self = Self::new(0.0, 0.0);
            #[inline]
            fn pack(&self, packer: &mut Packer) {
                [self.re, self.im].pack(packer);
            }
            #[inline]
            fn unpack(unpacker: &mut Unpacker<'_>) -> Self {
                Self::new(<$t>::unpack(unpacker), <$t>::unpack(unpacker))
            }
        }
        // SAFETY: both leaves are scalars.
        unsafe impl Element for Complex<$t> {
            const __IS_CONVERTED: bool = false;
            #[inline]
            fn __encode(&self, placement: &Placement, bytes: &mut [u8]) {
                (self.re, self.im).__encode(placement, bytes);
            }
            #[inline]
            fn __decode(placement: &Placement, bytes: &[u8]) -> Self {
                Self::new(placement.get(0, bytes), placement.get(1, bytes))
            }
            fn __is_verbatim(_: &Placement) -> bool {
                true
            }
        }
    )*};
}

complex!(f32 => F32, f64 => F64);

// SAFETY: an array is its elements in order.
unsafe impl<T: Described, const N: usize> Described for [T; N] {
    fn ty() -> Type {
        Type::Array(Arc::new(T::ty()), N)
    }
    fn constant(&self) -> Constant {
        Constant::Parts(self.iter().map(T::constant).collect())
    }
}
// SAFETY: an array of plain data is plain data.
unsafe impl<T: DeviceValue, const N: usize> DeviceValue for [T; N] {
    const PLACEHOLDER: Self = [T::PLACEHOLDER; N];
    #[inline]
    fn pack(&self, packer: &mut Packer) {
        self.iter().for_each(|element| element.pack(packer));
    }
    #[inline]
    fn unpack(unpacker: &mut Unpacker<'_>) -> Self {
        std::array::from_fn(|_| T::unpack(unpacker))
    }
}
// SAFETY: its leaves are those of its elements.
unsafe impl<T: Element, const N: usize> Element for [T; N] {
    const __IS_CONVERTED: bool = T::__IS_CONVERTED;
    #[inline]
    fn __encode(&self, placement: &Placement, bytes: &mut [u8]) {
        let one = &placement.parts[0];
        for (index, element) in self.iter().enumerate() {
            element.__encode(one, &mut bytes[index * one.size..]);
        }
    }
    #[inline]
    fn __decode(placement: &Placement, bytes: &[u8]) -> Self {
        let one = &placement.parts[0];
        std::array::from_fn(|index| T::__decode(one, &bytes[index * one.size..]))
    }
    fn __is_verbatim(placement: &Placement) -> bool {
        placement.parts[0].size == size_of::<T>() && placement.is_verbatim::<T>(0, 0)
    }
}

/// Calls `$apply` with the type parameters and field numbers of each tuple that device code has, but
/// for the empty one.
macro_rules! for_tuples {
    ($apply:ident) => {
        $apply! {
            (A 0)
            (A 0, B 1)
            (A 0, B 1, C 2)
            (A 0, B 1, C 2, D 3)
            (A 0, B 1, C 2, D 3, E 4)
            (A 0, B 1, C 2, D 3, E 4, F 5)
            (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
            (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
        }
    };
}
pub(crate) use for_tuples;

macro_rules! tuples {
    ($(($($t:ident $i:tt),*))*) => {$(
        // SAFETY: a tuple is its parts.
        unsafe impl<$($t: Described),*> Described for ($($t,)*) {
            fn ty() -> Type {
                Type::Tuple(Arc::new([$($t::ty()),*]))
            }
            fn constant(&self) -> Constant {
                Constant::Parts(vec![$(self.$i.constant()),*])
            }
        }
        // SAFETY: a tuple of plain data is plain data.
        #[allow(unused_variables, clippy::unused_unit, reason = "the empty tuple is one of the cases")]
        unsafe impl<$($t: DeviceValue),*> DeviceValue for ($($t,)*) {
            const PLACEHOLDER: Self = ($($t::PLACEHOLDER,)*);
            #[inline]
            fn pack(&self, packer: &mut Packer) {
                $(self.$i.pack(packer);)*
            }
            #[inline]
            fn unpack(unpacker: &mut Unpacker<'_>) -> Self {
                ($($t::unpack(unpacker),)*)
            }
        }

        // SAFETY: its leaves are those of its parts.
        #[allow(unused_variables, clippy::unused_unit, reason = "the empty tuple is one of the cases")]
        unsafe impl<$($t: Element),*> Element for ($($t,)*) {
            const __IS_CONVERTED: bool = !<[usize]>::is_empty(&[$($i),*]);
            #[inline]
            fn __encode(&self, placement: &Placement, bytes: &mut [u8]) {
                $(placement.put($i, &self.$i, bytes);)*
            }
            #[inline]
            fn __decode(placement: &Placement, bytes: &[u8]) -> Self {
                ($(placement.get::<$t>($i, bytes),)*)
            }
            fn __is_verbatim(placement: &Placement) -> bool {
                true $(&& placement.is_verbatim::<$t>($i, offset_of!(Self, $i)))*
            }
        }
    )*};
}

tuples!(());
for_tuples!(tuples);

macro_rules! references {
    ($($thin:ty, $slice:ty;)*) => {$(
        // SAFETY: the device holds a reference as a pointer.
        unsafe impl<T: Described> Described for $thin {
            fn ty() -> Type {
                Type::Pointer(Arc::new(T::ty()))
            }
            fn constant(&self) -> Constant {
                Constant::Parts(vec![T::constant(self)])
            }
        }
        // SAFETY: the device holds a slice as a pointer and a length.
        unsafe impl<T: Described> Described for $slice {
            fn ty() -> Type {
                Type::Slice(Arc::new(T::ty()))
            }
            fn constant(&self) -> Constant {
                Constant::Parts(self.iter().map(T::constant).collect())
            }
        }
    )*};
}

references! {
    &T, &[T];
    &mut T, &mut [T];
}
