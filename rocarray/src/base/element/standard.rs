//! The enums and ranges of `core` as types of device code.

use std::cmp::{Ordering, Reverse};
use std::ops::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};
use std::sync::Arc;

use super::{Bounds, Constant, Described, DeviceValue, Element, EnumType, Impls, Operators};
use super::{Field, Packer, Placement, StructType, Type, Unpacker, Variant};

pub(super) fn enumeration<T>(name: &'static str, variants: Vec<Variant>) -> Type {
    Type::Enum(Arc::new(EnumType {
        id: typeid::of::<T>(),
        name,
        variants,
        size: size_of::<T>(),
        align: align_of::<T>(),
        operators: Operators::NONE,
        hidden: Impls::NONE,
    }))
}

// SAFETY: this lists the variants and their fields.
unsafe impl<T: Described> Described for Option<T> {
    fn ty() -> Type {
        Type::Option(Arc::new(T::ty()))
    }

    fn constant(&self) -> Constant {
        Constant::variant(self.is_some().into(), self.iter().map(T::constant).collect())
    }
}

// SAFETY: an `Option` of plain data is plain data.
unsafe impl<T: DeviceValue> DeviceValue for Option<T> {
    const PLACEHOLDER: Self = None;

    #[inline]
    fn pack(&self, packer: &mut Packer) {
        (self.is_some(), self.unwrap_or(T::PLACEHOLDER)).pack(packer);
    }

    #[inline]
    fn unpack(unpacker: &mut Unpacker<'_>) -> Self {
        bool::unpack(unpacker).then_some(T::unpack(unpacker))
    }
}

// SAFETY: its payload is an element.
unsafe impl<T: Element> Element for Option<T> {
    const __IS_CONVERTED: bool = true;

    #[inline]
    fn __encode(&self, placement: &Placement, bytes: &mut [u8]) {
        placement.put_variant(self.is_some().into(), bytes);
        if let Some(value) = self {
            placement.put(1, value, bytes);
        }
    }

    #[inline]
    fn __decode(placement: &Placement, bytes: &[u8]) -> Self {
        (placement.variant(bytes) == 1).then(|| placement.get(1, bytes))
    }
}

// SAFETY: this lists the variants and their fields.
unsafe impl<T: Described, E: Described> Described for Result<T, E> {
    fn ty() -> Type {
        let variant =
            |name, discriminant, ty| Variant { name, discriminant, fields: vec![("0", ty)] };
        enumeration::<Self>("Result", vec![variant("Ok", 0, T::ty()), variant("Err", 1, E::ty())])
    }

    fn constant(&self) -> Constant {
        match self {
            Ok(value) => Constant::variant(0, vec![value.constant()]),
            Err(error) => Constant::variant(1, vec![error.constant()]),
        }
    }
}

// SAFETY: a `Result` of plain data is plain data.
unsafe impl<T: DeviceValue, E: DeviceValue> DeviceValue for Result<T, E> {
    const PLACEHOLDER: Self = Ok(T::PLACEHOLDER);

    #[inline]
    fn pack(&self, packer: &mut Packer) {
        let (value, error) = (self.unwrap_or(T::PLACEHOLDER), self.err().unwrap_or(E::PLACEHOLDER));
        (u32::from(self.is_err()), value, error).pack(packer);
    }

    #[inline]
    fn unpack(unpacker: &mut Unpacker<'_>) -> Self {
        let (variant, value, error): (u32, T, E) = DeviceValue::unpack(unpacker);
        if variant == 1 { Err(error) } else { Ok(value) }
    }
}

// SAFETY: its payloads are elements.
unsafe impl<T: Element, E: Element> Element for Result<T, E> {
    const __IS_CONVERTED: bool = true;

    #[inline]
    fn __encode(&self, placement: &Placement, bytes: &mut [u8]) {
        placement.put_variant(self.is_err().into(), bytes);
        match self {
            Ok(value) => placement.put(1, value, bytes),
            Err(error) => placement.put(2, error, bytes),
        }
    }

    #[inline]
    fn __decode(placement: &Placement, bytes: &[u8]) -> Self {
        match placement.variant(bytes) {
            0 => Ok(placement.get(1, bytes)),
            _ => Err(placement.get(2, bytes)),
        }
    }
}

// SAFETY: this lists the variants.
unsafe impl Described for Ordering {
    fn ty() -> Type {
        let variant = |(name, discriminant)| Variant { name, discriminant, fields: Vec::new() };
        let variants = [("Less", -1), ("Equal", 0), ("Greater", 1)].map(variant);
        enumeration::<Self>("Ordering", variants.into())
    }

    fn constant(&self) -> Constant {
        Constant::variant((*self as i32 + 1) as u32, Vec::new())
    }
}

// SAFETY: it is plain data.
unsafe impl DeviceValue for Ordering {
    const PLACEHOLDER: Self = Self::Less;

    #[inline]
    fn pack(&self, packer: &mut Packer) {
        (*self as i32 + 1).pack(packer);
    }

    #[inline]
    fn unpack(unpacker: &mut Unpacker<'_>) -> Self {
        u32::unpack(unpacker).cmp(&1)
    }
}

// SAFETY: it has no fields.
unsafe impl Element for Ordering {
    const __IS_CONVERTED: bool = true;

    #[inline]
    fn __encode(&self, placement: &Placement, bytes: &mut [u8]) {
        placement.put_variant((*self as i32 + 1) as u32, bytes);
    }

    #[inline]
    fn __decode(placement: &Placement, bytes: &[u8]) -> Self {
        placement.variant(bytes).cmp(&1)
    }
}

// SAFETY: it is a transparent struct.
unsafe impl<T: Described> Described for Reverse<T> {
    fn ty() -> Type {
        Type::Struct(Arc::new(StructType {
            id: typeid::of::<Self>(),
            name: StructType::REVERSE,
            fields: vec![Field { name: "0", offset: 0, size: size_of::<T>(), ty: T::ty() }],
            size: size_of::<Self>(),
            align: align_of::<Self>(),
            operators: Operators::NONE,
            hidden: Impls::NONE,
        }))
    }

    fn constant(&self) -> Constant {
        Constant::Parts(vec![self.0.constant()])
    }
}

macro_rules! ranges {
    ($($range:ident: $start:literal $end:literal $inclusive:literal, |$r:ident| $parts:expr;)*) => {$(
        // SAFETY: these are the parts of `Type::Range`.
        unsafe impl<T: Described> Described for $range<T> {
            fn ty() -> Type {
                Type::Range(Arc::new(T::ty()), Bounds { start: $start, end: $end, inclusive: $inclusive })
            }

            fn constant(&self) -> Constant {
                let $r = self;
                Constant::Parts($parts.into())
            }
        }
    )*};
}

ranges! {
    Range: true true false, |r| [r.start.constant(), r.end.constant()];
    // Only iteration exhausts a range, and a constant cannot iterate.
    RangeInclusive: true true true, |r| [r.start().constant(), r.end().constant(), false.constant()];
    RangeFrom: true false false, |r| [r.start.constant()];
    RangeTo: false true false, |r| [r.end.constant()];
    RangeToInclusive: false true true, |r| [r.end.constant()];
}

// SAFETY: it has no parts.
unsafe impl Described for RangeFull {
    fn ty() -> Type {
        Type::Range(Arc::new(usize::ty()), Bounds { start: false, end: false, inclusive: false })
    }

    fn constant(&self) -> Constant {
        Constant::Parts(Vec::new())
    }
}
