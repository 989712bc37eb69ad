//! What a source kernel can be given.

use smallvec::SmallVec;

use super::Faults;
use crate::array::check_shared_layout;
use crate::base::element::{Constant, Type};
use crate::launch::arrays::RawView;
use crate::{ArrayView, ArrayViewMut, AsArray, Element, Error, RocArray};

/// An argument of a source kernel.
///
/// | Rust | C++ |
/// |---|---|
/// | `&array` or `&view` | `const T*` to the first element |
/// | `&mut array` or `&mut view` | `T*` to the first element |
/// | A number, `bool`, `Complex` or `[T; N]` | The same, or a struct such as `float4` |
/// | A `#[repr(C)]` struct that derives `DeviceStruct` | The same struct |
/// | [`Faults`] | `rocarray::Faults` |
///
/// The [module's example](super) passes three of them.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed to a source kernel",
    note = "pass `&array`, `&mut array`, a number, a `DeviceStruct` or `source::Faults`"
)]
pub trait IntoArgument<'a> {
    #[doc(hidden)]
    fn into_argument(self) -> Argument<'a>;
}

/// An argument without its type. Only this crate can name it, which seals [`IntoArgument`].
pub struct Argument<'a>(pub(super) Passed<'a>);

pub(super) enum Passed<'a> {
    Array {
        view: RawView<'a>,
        element_size: usize,
        writable: bool,
    },
    Value(SmallVec<[u8; 16]>),
    Faults,
    /// A value that C++ has no type for.
    Refused(Error),
}

impl<'a> IntoArgument<'a> for Faults {
    fn into_argument(self) -> Argument<'a> {
        Argument(Passed::Faults)
    }
}

impl<'a, T: Element> IntoArgument<'a> for T {
    fn into_argument(self) -> Argument<'a> {
        if let Err(error) = check_shared_layout::<T>("a C++ parameter") {
            return Argument(Passed::Refused(error));
        }
        let mut bytes = SmallVec::from_elem(0, size_of::<T>());
        lay_out(&T::ty(), &self.constant(), &mut bytes);
        Argument(Passed::Value(bytes))
    }
}

/// Writes an element to the start of `bytes` as it lies in memory, and gives its size. It goes leaf
/// by leaf, because padding may not be read.
fn lay_out(ty: &Type, value: &Constant, bytes: &mut [u8]) -> usize {
    match (ty, value) {
        (Type::Scalar(scalar), Constant::Bits(bits)) => {
            bytes[..scalar.size()].copy_from_slice(&bits.to_le_bytes()[..scalar.size()]);
            scalar.size()
        }
        (Type::Struct(ty), Constant::Parts(parts)) => {
            for (field, part) in ty.fields.iter().zip(parts) {
                lay_out(&field.ty, part, &mut bytes[field.offset..]);
            }
            ty.size
        }
        (_, Constant::Parts(parts)) => {
            let parts = ty.parts().into_iter().zip(parts);
            parts.fold(0, |offset, (ty, part)| offset + lay_out(&ty, part, &mut bytes[offset..]))
        }
        _ => unreachable!("{ty:?} is not an element type"),
    }
}

macro_rules! arrays {
    ($($reference:ty => $writable:literal),*) => {$(
        impl<'a, T: Element> IntoArgument<'a> for $reference {
            fn into_argument(self) -> Argument<'a> {
                let view = AsArray::<T>::raw(&*self);
                Argument(Passed::Array { view, element_size: size_of::<T>(), writable: $writable })
            }
        }
    )*};
}

arrays! {
    &'a RocArray<T> => false,
    &'a ArrayView<'_, T> => false,
    &'a ArrayViewMut<'_, T> => false,
    &'a mut RocArray<T> => true,
    &'a mut ArrayViewMut<'_, T> => true
}
