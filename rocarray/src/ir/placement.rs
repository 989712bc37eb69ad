//! What the host needs to know of a [`Layout`] to convert elements, worked out once for each type.

use std::any::{TypeId, type_name};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::layout::{Layout, Tag};
use crate::base::element::{Placement, TagCode, Type};
use crate::{Element, Error, Result};

/// How the elements of one type get to a GPU and back.
pub(crate) struct Conversion {
    pub placement: Placement,
    /// Whether a GPU's layout has Rust's size. If not, only the CPU holds arrays of the type.
    pub fits: bool,
    /// Whether the layouts agree and all bytes are valid, so that a copy converts.
    pub is_verbatim: bool,
    /// Whether it holds an `Option` or an enum, so that zeros may not be its placeholder.
    pub is_tagged: bool,
}

impl Conversion {
    /// `None` for a type that has the same layout everywhere.
    #[inline]
    pub fn of<T: Element>() -> Option<Arc<Self>> {
        if T::__IS_CONVERTED { Some(Self::cached(TypeId::of::<T>(), Self::new::<T>)) } else { None }
    }

    /// The same for a type that a GPU is to hold, which fails unless it [`fits`](Self::fits).
    #[inline]
    pub fn for_gpu<T: Element>() -> Result<Option<Arc<Self>>> {
        match Self::of::<T>() {
            Some(conversion) if !conversion.fits => {
                Err(misfit(&format!("`{}`", type_name::<T>()), size_of::<T>()))
            }
            conversion => Ok(conversion),
        }
    }

    fn cached(id: TypeId, new: fn() -> Self) -> Arc<Self> {
        thread_local!(static KNOWN: RefCell<BTreeMap<TypeId, Arc<Conversion>>> = RefCell::default());
        let new = || Arc::new(new());
        let known =
            KNOWN.try_with(|known| known.borrow_mut().entry(id).or_insert_with(new).clone());
        known.unwrap_or_else(|_| new())
    }

    fn new<T: Element>() -> Self {
        let ty = T::ty();
        let (layout, placement) = (Layout::of(&ty), placement(&ty, 0));
        Self {
            fits: layout.is_element && layout.size == size_of::<T>(),
            is_verbatim: T::__is_verbatim(&placement),
            is_tagged: ty.mentions(&Type::is_tagged),
            placement,
        }
    }
}

/// The error for a type whose layout on a GPU does not have Rust's `size`.
#[cold]
pub(crate) fn misfit(name: &str, size: usize) -> Error {
    Error::invalid(format!(
        "a GPU cannot hold {name} in an array: its layout there does not have Rust's size of {size} \
         bytes; use an enum of your own with `#[repr(u8)]` or `#[repr(u16)]` in place of the outer \
         `Option` or enum"
    ))
}

fn placement(ty: &Type, offset: usize) -> Placement {
    let (Layout { size, offsets, tag, .. }, variants) =
        (Layout::of(ty), ty.variants().len() as u32);
    let parts = match ty {
        Type::Array(element, _) => vec![placement(element, 0)],
        _ => ty.parts().iter().zip(offsets).map(|(part, at)| placement(part, at)).collect(),
    };
    let direct = TagCode { count: variants, unnumbered: variants, ..TagCode::default() };
    let tag = match tag {
        Tag::Absent => TagCode::default(),
        Tag::Direct(_) if matches!(ty, Type::Option(_)) => {
            TagCode { count: 1, otherwise: 1, ..direct }
        }
        Tag::Direct(size) => TagCode { is_wide: size == 2, ..direct },
        Tag::Niche { variant, niche } => TagCode {
            offset: niche.offset,
            is_wide: false,
            first: niche.first as u32,
            count: variants - 1,
            unnumbered: variant as u32,
            otherwise: variant as u32,
        },
    };
    Placement { offset, size, tag, parts }
}

#[cfg(test)]
mod tests {
    use std::cmp::Ordering;

    use super::Conversion;
    use crate::{DeviceStruct, Element};

    #[derive(Clone, Copy, DeviceStruct)]
    enum Tight {
        Small(u8),
        Full(u16, u8, bool),
        Empty,
    }

    #[derive(Clone, Copy, DeviceStruct)]
    #[repr(i32)]
    enum Sparse {
        Low = -5,
        High = 1 << 20,
    }

    fn conversion<T: Element>() -> (bool, bool) {
        Conversion::of::<T>().map(|own| (own.fits, own.is_verbatim)).unwrap()
    }

    #[test]
    fn layouts_have_the_size_that_rustc_gives() {
        macro_rules! fit {
            ($($t:ty),*) => {$(assert_eq!(conversion::<$t>(), (true, false), stringify!($t));)*};
        }
        fit!(Option<bool>, Option<Option<u32>>, Option<()>, Option<Ordering>, Option<[bool; 0]>);
        fit!(Tight, Option<Option<Tight>>, Result<Tight, u8>, Sparse, Option<Sparse>);
        fit!(Result<u64, u8>, Result<(), ()>, Result<bool, ()>, Result<(u32, bool), u16>);
        fit!((u8, u32, bool), Option<(u8, u64, bool)>, [(Option<u16>, u8); 3], Option<(u8, u32)>);
        assert!(conversion::<(u8, u32, u8)>().0 && conversion::<(u8, [u64; 0], u16)>().0);
    }

    #[test]
    fn a_tuple_of_like_numbers_is_copied_as_it_is() {
        assert_eq!(
            [conversion::<(f32, u32)>(), conversion::<[(f64, f64); 2]>()],
            [(true, true); 2]
        );
    }
}
