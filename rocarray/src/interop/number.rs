//! The element types that other libraries have names for.

use std::fmt;

use crate::base::element::Scalar;

/// A `bool`, or a real or complex number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Number {
    pub part: Scalar,
    pub complex: bool,
}

impl Number {
    /// `T`, unless it is a struct or an array, which `library` then has no name for.
    #[cfg(any(feature = "dlpack", feature = "mpi"))]
    pub fn of<T: crate::Element>(library: &str) -> crate::Result<Self> {
        use crate::base::element::Type;
        match T::ty() {
            Type::Scalar(part) => Ok(Self { part, complex: false }),
            Type::Complex(part) => Ok(Self { part, complex: true }),
            _ => Err(crate::Error::invalid(format!(
                "{library} takes arrays of numbers and `bool`, not of `{}`",
                std::any::type_name::<T>()
            ))),
        }
    }

    /// Every such type.
    #[cfg(any(feature = "dlpack", feature = "npy", feature = "safetensors"))]
    pub fn all() -> impl Iterator<Item = Self> {
        use Scalar::*;
        let real = [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, Bf16, F32, F64];
        let complex = [F32, F64].map(|part| Self { part, complex: true });
        real.map(|part| Self { part, complex: false }).into_iter().chain(complex)
    }

    #[cfg(any(feature = "dlpack", feature = "npy", feature = "safetensors"))]
    pub fn size(self) -> usize {
        self.part.size() << u8::from(self.complex)
    }

    /// The type's name in Rust.
    pub fn name(self) -> String {
        let part = self.part.name();
        if self.complex { format!("Complex<{part}>") } else { part.into() }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", self.name())
    }
}
