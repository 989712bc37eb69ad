//! A value from device code that formats as the Rust value would.

use std::fmt;

use half::{bf16, f16};
use num_complex::Complex;

use crate::base::element::{Constant, Described, RANGE_ERRORS, Scalar, Type, Variant};

/// An argument of `panic!`, `assert_eq!` or `println!`.
pub struct Operand {
    ty: Type,
    value: Constant,
}

impl Operand {
    /// Captures a host value.
    pub fn new<T: Described>(value: &T) -> Self {
        Self { ty: T::ty(), value: value.constant() }
    }

    /// Rebuilds a value from its leaves, in the order in which they are packed.
    pub(crate) fn from_leaves(ty: &Type, leaves: &mut dyn Iterator<Item = u64>) -> Self {
        let value = match ty {
            Type::Scalar(_) => Constant::Bits(leaves.next().unwrap_or(0)),
            Type::Option(_) | Type::Enum(_) => {
                let parts = ty.parts().into_iter().map(|part| Self::from_leaves(&part, leaves));
                let (parts, mut variants): (Vec<_>, _) = (parts.collect(), ty.variants());
                let variant = (parts[0].bits() as usize).min(variants.len() - 1);
                let fields = parts[variants.swap_remove(variant)].iter();
                Constant::Variant(variant, fields.map(|field| field.value.clone()).collect())
            }
            _ => Constant::Parts(
                ty.parts().iter().map(|part| Self::from_leaves(part, leaves).value).collect(),
            ),
        };
        Self { ty: ty.clone(), value }
    }

    fn parts(&self) -> Vec<Self> {
        let (types, values) = match (&self.ty, &self.value) {
            (_, Constant::Bits(_)) => return Vec::new(),
            (Type::Pointer(inner) | Type::Slice(inner), Constant::Parts(values)) => {
                (vec![Type::clone(inner); values.len()], values)
            }
            (ty, Constant::Parts(values)) => (ty.parts(), values),
            (ty, Constant::Variant(variant, values)) => {
                (ty.parts().split_off(ty.variants()[*variant].start), values)
            }
        };
        types.into_iter().zip(values).map(|(ty, value)| Self { ty, value: value.clone() }).collect()
    }

    fn bits(&self) -> u64 {
        match self.value {
            Constant::Bits(bits) => bits,
            Constant::Parts(_) => 0,
            Constant::Variant(variant, _) => variant as u64,
        }
    }

    /// Formats anything that is not a number as `#[derive(Debug)]` would.
    fn aggregate(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = self.parts();
        let tuple = |f: &mut fmt::Formatter<'_>, name| {
            let mut tuple = f.debug_tuple(name);
            parts.iter().fold(&mut tuple, |tuple, part| tuple.field(part)).finish()
        };
        let record = |f: &mut fmt::Formatter<'_>, name, fields: Vec<&str>| {
            let mut record = f.debug_struct(name);
            let fields = fields.iter().zip(&parts);
            fields.fold(&mut record, |record, (name, part)| record.field(name, part)).finish()
        };
        match &self.ty {
            Type::Enum(ty) => {
                let Variant { name, fields, .. } = &ty.variants[self.bits() as usize];
                match fields.first() {
                    None | Some(("0", _)) => tuple(f, name),
                    Some(_) => record(f, name, fields.iter().map(|field| field.0).collect()),
                }
            }
            Type::Range(_, bounds) => {
                let mut ends = parts.iter().map(|end| end as &dyn fmt::Debug);
                ends.by_ref().take(bounds.start.into()).try_for_each(|start| start.fmt(f))?;
                f.write_str(if bounds.inclusive { "..=" } else { ".." })?;
                ends.take(bounds.end.into()).try_for_each(|end| end.fmt(f))
            }
            Type::Tuple(_) if parts.is_empty() => f.pad("()"),
            Type::Tuple(_) => tuple(f, ""),
            Type::Option(_) => tuple(f, if parts.is_empty() { "None" } else { "Some" }),
            Type::Complex(_) => record(f, "Complex", vec!["re", "im"]),
            Type::Struct(ty) if ty.fields.first().is_some_and(|field| field.name == "0") => {
                tuple(f, ty.name)
            }
            Type::Struct(ty) => record(f, ty.name, ty.fields.iter().map(|f| f.name).collect()),
            _ => f.debug_list().entries(&parts).finish(),
        }
    }
}

macro_rules! formats {
    ($($format:ident: $($kind:ident)*;)*) => {$(
        impl fmt::$format for Operand {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let bits = self.bits();
                match (&self.ty, &self.parts()[..]) {
                    (Type::Pointer(_), [target]) => return fmt::$format::fmt(target, f),
                    (Type::Scalar(Scalar::Bool), _) => return fmt::Display::fmt(&(bits != 0), f),
                    (ty, [low, high]) if ty.is_wide() => {
                        let bits = u128::from(high.bits()) << 64 | u128::from(low.bits());
                        return match ty.width() {
                            Some(width) if width.is_signed => fmt::$format::fmt(&(bits as i128), f),
                            _ => fmt::$format::fmt(&bits, f),
                        };
                    }
                    _ => {}
                }
                formats!(@each self, bits, f, $format, I8 => bits as i8, I16 => bits as i16,
                    I32 => bits as i32, I64 => bits as i64, U8 => bits, U16 => bits, U32 => bits,
                    U64 => bits);
                $(formats!(@$kind self, bits, f, $format);)*
                self.aggregate(f)
            }
        }
    )*};
    (@each $this:ident, $bits:ident, $f:ident, $format:ident, $($scalar:ident => $value:expr),*) => {
        $(if $this.ty == Type::Scalar(Scalar::$scalar) {
            return fmt::$format::fmt(&$value, $f);
        })*
    };
    (@floats $this:ident, $bits:ident, $f:ident, $format:ident) => {
        formats!(@each $this, $bits, $f, $format, F16 => f16::from_bits($bits as u16),
            Bf16 => bf16::from_bits($bits as u16), F32 => f32::from_bits($bits as u32),
            F64 => f64::from_bits($bits));
    };
    (@error $this:ident, $bits:ident, $f:ident, $format:ident) => {
        if $this.ty == std::num::TryFromIntError::ty() {
            return fmt::$format::fmt(&RANGE_ERRORS[$bits as usize].0, $f);
        }
    };
    (@complex $this:ident, $bits:ident, $f:ident, $format:ident) => {
        if let (Type::Complex(scalar), [re, im]) = (&$this.ty, &$this.parts()[..]) {
            let parts = [re.bits(), im.bits()];
            return if *scalar == Scalar::F32 {
                let [re, im] = parts.map(|bits| f32::from_bits(bits as u32));
                fmt::$format::fmt(&Complex::new(re, im), $f)
            } else {
                let [re, im] = parts.map(f64::from_bits);
                fmt::$format::fmt(&Complex::new(re, im), $f)
            };
        }
    };
}

formats! {
    Debug: floats;
    Display: floats complex error;
    LowerExp: floats complex;
    UpperExp: floats complex;
    LowerHex: ;
    UpperHex: ;
    Octal: ;
    Binary: ;
}
