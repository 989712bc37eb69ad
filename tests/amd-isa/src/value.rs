//! The types as which an instruction reads and writes its operands.

use half::f16;

/// A number in a register, or with `bool`, one bit of a lane mask or the scalar condition code.
pub trait Value: Copy + Default + PartialOrd + 'static {
    const BITS: u32;
    const KIND: Kind;

    /// Takes the low `BITS` bits.
    fn from_bits(bits: u64) -> Self;
    /// The bits, extended with zeros.
    fn bits(self) -> u64;

    /// Applies the output modifiers, which only floats have: a factor, then a clamp to `0..=1`.
    fn finish(self, _factor: f32, _clamp: bool) -> Self {
        self
    }
}

#[derive(PartialEq)]
pub enum Kind {
    Unsigned,
    Signed,
    Float,
}

impl Value for bool {
    const BITS: u32 = 1;
    const KIND: Kind = Kind::Unsigned;

    fn from_bits(bits: u64) -> Self {
        bits & 1 != 0
    }

    fn bits(self) -> u64 {
        self.into()
    }
}

macro_rules! integers {
    ($($ty:ty: $kind:ident $raw:ty),*) => {$(
        impl Value for $ty {
            const BITS: u32 = <$ty>::BITS;
            const KIND: Kind = Kind::$kind;

            fn from_bits(bits: u64) -> Self {
                bits as Self
            }

            fn bits(self) -> u64 {
                (self as $raw).into()
            }
        }
    )*};
}
integers!(u16: Unsigned u16, i16: Signed u16, u32: Unsigned u32, i32: Signed u32);
integers!(u64: Unsigned u64, i64: Signed u64);

/// One of the three IEEE formats.
pub trait Float: Value + num_traits::Float {
    /// The stored bits of the mantissa.
    const MANTISSA_BITS: u32;
    const MAX_EXPONENT: i32 = (1 << (Self::BITS - 1 - Self::MANTISSA_BITS)) - 1;
    const BIAS: i32 = Self::MAX_EXPONENT / 2;
    const QUIET_BIT: u64 = 1 << (Self::MANTISSA_BITS - 1);

    fn widen(self) -> f64;
    /// Rounds once, to the nearest value and ties to even.
    fn round_from(wide: f64) -> Self;

    /// `self * b + c`, rounded once.
    fn fma(self, b: Self, c: Self) -> Self {
        self.mul_add(b, c)
    }

    /// The exponent field, with its bias.
    fn exponent(self) -> i32 {
        (self.bits() >> Self::MANTISSA_BITS) as i32 & Self::MAX_EXPONENT
    }

    fn is_signalling(self) -> bool {
        self.is_nan() && self.bits() & Self::QUIET_BIT == 0
    }

    fn quiet(self) -> Self {
        Self::from_bits(self.bits() | Self::QUIET_BIT)
    }
}

macro_rules! floats {
    ($($ty:ty: $raw:ty),*) => {$(
        impl Value for $ty {
            const BITS: u32 = <$raw>::BITS;
            const KIND: Kind = Kind::Float;

            fn from_bits(bits: u64) -> Self {
                <$ty>::from_bits(bits as $raw)
            }

            fn bits(self) -> u64 {
                self.to_bits().into()
            }

            fn finish(self, factor: f32, clamp: bool) -> Self {
                let scaled = self.widen() * f64::from(factor);
                // A clamp turns NaN into zero.
                let clamped = if scaled > 0.0 { scaled.min(1.0) } else { 0.0 };
                Self::round_from(if clamp { clamped } else { scaled })
            }
        }
    )*};
}
floats!(f16: u16, f32: u32, f64: u64);

impl Float for f16 {
    const MANTISSA_BITS: u32 = 10;

    fn widen(self) -> f64 {
        self.to_f64()
    }

    fn round_from(wide: f64) -> Self {
        // The step to `f32` rounds to odd, so that it cannot change the result of the second step.
        const DROPPED: u64 = (1 << 29) - 1;
        let sticky = u64::from(wide.to_bits() & DROPPED != 0) << 29;
        f16::from_f32(f64::from_bits(wide.to_bits() & !DROPPED | sticky) as f32)
    }

    fn fma(self, b: Self, c: Self) -> Self {
        Self::round_from(self.widen() * b.widen() + c.widen())
    }
}

impl Float for f32 {
    const MANTISSA_BITS: u32 = 23;

    fn widen(self) -> f64 {
        self.into()
    }

    fn round_from(wide: f64) -> Self {
        wide as f32
    }
}

impl Float for f64 {
    const MANTISSA_BITS: u32 = 52;

    fn widen(self) -> f64 {
        self
    }

    fn round_from(wide: f64) -> Self {
        wide
    }
}
