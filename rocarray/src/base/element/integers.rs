//! `u128` and `i128`, which a device holds as a struct of two words, and the errors of `TryFrom`.

use std::any::TypeId;
use std::array::TryFromSliceError;
use std::convert::Infallible;
use std::num::TryFromIntError;
use std::sync::{Arc, LazyLock};

use super::leaves::integer_items;
use super::standard::enumeration;
use super::{Constant, Described, DeviceValue, Element, Field, Impls, Leaves, Library, Operators};
use super::{Packer, Placement, Referent, StructType, Type, Unpacker, Variant};

/// The size and sign of an integer type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Width {
    pub(crate) bits: u32,
    pub(crate) is_signed: bool,
}

impl Width {
    /// Whether it takes two words.
    #[inline(always)]
    pub(crate) const fn is_wide(self) -> bool {
        self.bits == 128
    }

    #[inline(always)]
    pub(crate) const fn least(self) -> i128 {
        if self.is_signed { -1 << (self.bits - 1) } else { 0 }
    }

    #[inline(always)]
    pub(crate) const fn greatest(self) -> u128 {
        u128::MAX >> (128 - self.bits + self.is_signed as u32)
    }
}

impl Type {
    /// `Some` for every integer type.
    pub(crate) fn width(&self) -> Option<Width> {
        let (bits, is_signed) = match self {
            Self::Scalar(ty) if ty.is_integer() => (8 * ty.size() as u32, ty.is_signed()),
            Self::Struct(ty) if ty.id == TypeId::of::<u128>() => (128, false),
            Self::Struct(ty) if ty.id == TypeId::of::<i128>() => (128, true),
            _ => return None,
        };
        Some(Width { bits, is_signed })
    }

    /// Whether this is `u128` or `i128`. Its parts are the low and the high word, each a `u64`.
    pub(crate) fn is_wide(&self) -> bool {
        self.width().is_some_and(Width::is_wide)
    }
}

fn record<T: 'static>(name: &'static str, fields: Vec<Field>) -> Type {
    Type::Struct(Arc::new(StructType {
        id: TypeId::of::<T>(),
        name,
        fields,
        size: size_of::<T>(),
        align: align_of::<T>(),
        operators: Operators::NONE,
        hidden: Impls::NONE,
    }))
}

macro_rules! wide {
    ($($t:ident)*) => {$(
        // SAFETY: the number is its two words. Every host of a GPU has the low one first.
        unsafe impl Described for $t {
            fn ty() -> Type {
                let word = |name, offset| Field { name, offset, size: 8, ty: u64::ty() };
                record::<Self>(stringify!($t), vec![word("low", 0), word("high", 8)])
            }

            fn constant(&self) -> Constant {
                [*self as u64, (*self >> 64) as u64].constant()
            }
        }

        // SAFETY: a number is plain data.
        unsafe impl DeviceValue for $t {
            const PLACEHOLDER: Self = 0;

            #[inline]
            fn pack(&self, packer: &mut Packer) {
                [*self as u64, (*self >> 64) as u64].pack(packer);
            }

            #[inline]
            fn unpack(unpacker: &mut Unpacker<'_>) -> Self {
                Self::from(u64::unpack(unpacker)) | Self::from(u64::unpack(unpacker)) << 64
            }
        }

        // SAFETY: any two words are a number.
        unsafe impl Element for $t {
            const __IS_CONVERTED: bool = false;

            #[inline]
            fn __encode(&self, _: &Placement, bytes: &mut [u8]) {
                bytes[..16].copy_from_slice(&self.to_le_bytes());
            }

            #[inline]
            fn __decode(_: &Placement, bytes: &[u8]) -> Self {
                Self::from_le_bytes(bytemuck::pod_read_unaligned(&bytes[..16]))
            }

            fn __is_verbatim(_: &Placement) -> bool {
                true
            }
        }

        // SAFETY: each word moves as a `u64` does.
        unsafe impl Leaves for $t {
            integer_items!();

            #[inline]
            unsafe fn __load(from: *const Self) -> Self {
                // SAFETY: the caller's promise covers both words, which are aligned.
                bytemuck::cast(unsafe { <[u64; 2]>::__load(from.cast()) })
            }

            #[inline]
            unsafe fn __store(to: *mut Self, value: Self) {
                // SAFETY: the caller's promise covers both words, which are aligned.
                unsafe { <[u64; 2]>::__store(to.cast(), bytemuck::cast(value)) }
            }
        }

        impl Referent for $t {}
        impl Library for $t {}
    )*};
}

wide!(u128 i128);

/// The errors for a number that is too large and too small, or one if this Rust has the same for both.
pub(crate) static RANGE_ERRORS: LazyLock<Vec<(TryFromIntError, String)>> = LazyLock::new(|| {
    let mut errors = Vec::from_iter([256, -1].into_iter().filter_map(|n| u8::try_from(n).err()));
    errors.dedup();
    errors.into_iter().map(|error| (error, format!("{error:?}"))).collect()
});

// SAFETY: it has a variant for each value. It is no `DeviceValue`, so its bytes never reach a device.
unsafe impl Described for TryFromIntError {
    fn ty() -> Type {
        let variants = RANGE_ERRORS.iter().zip(0..).map(|((_, name), discriminant)| Variant {
            name,
            discriminant,
            fields: Vec::new(),
        });
        enumeration::<Self>("TryFromIntError", variants.collect())
    }

    fn constant(&self) -> Constant {
        let number = RANGE_ERRORS.iter().position(|(error, _)| error == self);
        Constant::Variant(number.unwrap_or(0), Vec::new())
    }
}

/// The error for a slice that is not as long as the array that is wanted.
// SAFETY: it has no bytes, or this does not compile, and it has no invariant.
pub(crate) const WRONG_LENGTH: TryFromSliceError = unsafe { std::mem::transmute(()) };

// SAFETY: its one part has no bytes.
unsafe impl Described for TryFromSliceError {
    fn ty() -> Type {
        record::<Self>(
            "TryFromSliceError",
            vec![Field { name: "0", offset: 0, size: 0, ty: <()>::ty() }],
        )
    }

    fn constant(&self) -> Constant {
        Constant::Parts(vec![().constant()])
    }
}

// SAFETY: it has no parts.
unsafe impl Described for Infallible {
    fn ty() -> Type {
        record::<Self>("Infallible", Vec::new())
    }

    fn constant(&self) -> Constant {
        match *self {}
    }
}
