//! How a GPU lays values out.
//!
//! An element has the size that rustc gives it, and a struct of elements has rustc's offsets. Rust
//! does not say how it lays out tuples and enums, so a GPU has its own way to fill the same room.
//! Types that no array can hold follow C.

use std::cmp::Reverse;
use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use crate::base::element::{Constant, EnumType, Scalar, StructType, Type};

/// How an `Option` or an enum says which variant it holds. Any bytes mean some variant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tag {
    /// There is at most one variant.
    Absent,
    /// Its first bytes, this many, hold the variant's number. For an `Option` every other value
    /// means `Some`, and for an enum the first variant.
    Direct(usize),
    /// The fields of `variant` fill the room, but leave the byte of `niche` some spare values. Those
    /// number the other variants, in order.
    Niche { variant: usize, niche: Niche },
}

/// A byte, and the least of the values that it never has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Niche {
    pub offset: usize,
    pub first: usize,
}

/// The layout of one type.
#[derive(Clone)]
pub(crate) struct Layout {
    pub size: usize,
    pub align: usize,
    /// Of each of [`Type::parts`], except for an array. Those of different variants may overlap.
    pub offsets: Vec<usize>,
    pub tag: Tag,
    /// Whether the type is an element that has found room in rustc's size.
    pub is_element: bool,
    niches: SmallVec<[Niche; 1]>,
}

pub(crate) fn align(ty: &Type) -> usize {
    Layout::of(ty).align
}

pub(crate) fn size(ty: &Type) -> usize {
    ty.scalar().map_or_else(|| Layout::of(ty).size, Scalar::size)
}

/// The offset of each of [`Type::parts`].
pub(crate) fn offsets(ty: &Type) -> Vec<usize> {
    match ty {
        Type::Array(element, len) => {
            let stride = size(element);
            (0..*len).map(|index| index * stride).collect()
        }
        _ => Layout::of(ty).offsets,
    }
}

/// The widest access, up to 16 bytes, that tiles a value of this size.
pub(crate) fn widest_access(size: usize) -> usize {
    1 << size.trailing_zeros().min(4)
}

/// Whether a type's tag is no part that has an address: it must be encoded and decoded.
pub(crate) fn is_encoded(ty: &Type) -> bool {
    match ty {
        Type::Option(_) => Layout::of(ty).tag != Tag::Direct(1),
        _ => matches!(ty, Type::Enum(_)),
    }
}

/// Puts each part at the lowest offset that is free and aligned, the most aligned first.
fn first_fit(parts: &[Layout], reserved: Range<usize>) -> Vec<usize> {
    let mut order: Vec<_> = (0..parts.len()).filter(|&index| parts[index].size > 0).collect();
    order.sort_by_key(|&index| Reverse(parts[index].align));
    let (mut offsets, mut taken) = (vec![0; parts.len()], vec![reserved]);
    for index in order {
        let (Layout { size, align, .. }, mut at) = (&parts[index], 0);
        while let Some(other) = taken.iter().find(|other| other.start < at + size && at < other.end)
        {
            at = other.end.next_multiple_of(*align);
        }
        offsets[index] = at;
        taken.push(at..at + size);
    }
    offsets
}

impl Layout {
    pub fn of(ty: &Type) -> Self {
        let parts = || ty.parts().iter().map(Self::of).collect::<Vec<_>>();
        match ty {
            Type::Scalar(Scalar::Bool) => Self::tag_of(2),
            Type::Scalar(scalar) => Self::leaf(scalar.size(), true),
            Type::Pointer(_) => Self::leaf(8, false),
            Type::Array(element, len) => {
                let mut one = Self::of(element);
                one.niches.retain(|_| *len > 0);
                Self { size: one.size * len, offsets: Vec::new(), tag: Tag::Absent, ..one }
            }
            Type::Complex(_) => Self::in_order(&parts()),
            Type::Tuple(_) => Self::tuple(&parts()),
            Type::Struct(record) => Self::record(record, &parts()),
            Type::Option(_) => Self::option(&parts()),
            Type::Enum(enumeration) => Self::enumeration(enumeration, &ty.variants(), &parts()),
            Type::Slice(_) | Type::View(..) | Type::Range(..) => {
                Self { is_element: false, ..Self::in_order(&parts()) }
            }
        }
    }

    fn leaf(size: usize, is_element: bool) -> Self {
        let (offsets, niches) = Default::default();
        Self { size, align: size.max(1), offsets, tag: Tag::Absent, is_element, niches }
    }

    /// A number below `count`.
    fn tag_of(count: usize) -> Self {
        match count {
            ..=1 => Self::leaf(0, true),
            2..=256 => {
                Self { niches: smallvec![Niche { offset: 0, first: count }], ..Self::leaf(1, true) }
            }
            _ => Self::leaf(2, true),
        }
    }

    fn placed(parts: &[Self], offsets: Vec<usize>) -> Self {
        let placed = || parts.iter().zip(offsets.iter().copied());
        let align = parts.iter().map(|part| part.align).max().unwrap_or(1);
        let end = placed().map(|(part, offset)| offset + part.size).max().unwrap_or(0);
        let niches = placed().flat_map(|(part, at)| {
            part.niches.iter().map(move |&niche| Niche { offset: at + niche.offset, ..niche })
        });
        let (niches, is_element) = (niches.collect(), parts.iter().all(|part| part.is_element));
        Self {
            size: end.next_multiple_of(align),
            align,
            offsets,
            tag: Tag::Absent,
            is_element,
            niches,
        }
    }

    /// As C lays out a struct.
    fn in_order(parts: &[Self]) -> Self {
        let mut end = 0usize;
        let place = |part: &Self| {
            let offset = end.next_multiple_of(part.align);
            end = offset + part.size;
            offset
        };
        Self::placed(parts, parts.iter().map(place).collect())
    }

    fn tuple(parts: &[Self]) -> Self {
        let plain = Self::in_order(parts);
        let least = parts.iter().map(|part| part.size).sum::<usize>().next_multiple_of(plain.align);
        match plain.is_element && plain.size > least {
            true => Self::placed(parts, first_fit(parts, 0..0)),
            false => plain,
        }
    }

    fn record(record: &StructType, parts: &[Self]) -> Self {
        let fits = |(part, field): (&Self, &crate::base::element::Field)| {
            part.is_element && part.size == field.size
        };
        if !parts.iter().zip(&record.fields).all(fits) {
            return Self { is_element: false, ..Self::in_order(parts) };
        }
        let offsets = record.fields.iter().map(|field| field.offset).collect();
        Self { size: record.size, align: record.align, ..Self::placed(parts, offsets) }
    }

    /// The niche that is left once `variants` have been numbered in it, if they fit.
    fn using(niche: Niche, variants: usize) -> Option<SmallVec<[Niche; 1]>> {
        let first = niche.first + variants - 1;
        (first <= 256).then(|| smallvec![Niche { first, ..niche }])
    }

    fn option(parts: &[Self]) -> Self {
        let payload = &parts[1];
        let roomiest = payload.niches.iter().min_by_key(|niche| niche.first);
        if let Some(&niche) = roomiest.filter(|_| payload.is_element)
            && let Some(niches) = Self::using(niche, 2)
        {
            let (offsets, tag) = (vec![niche.offset, 0], Tag::Niche { variant: 1, niche });
            return Self { offsets, tag, niches, ..payload.clone() };
        }
        Self { tag: Tag::Direct(1), niches: parts[0].niches.clone(), ..Self::in_order(parts) }
    }

    fn enumeration(ty: &EnumType, variants: &[Range<usize>], parts: &[Self]) -> Self {
        let number = Self::tag_of(variants.len());
        let tag = if number.size == 0 { Tag::Absent } else { Tag::Direct(number.size) };
        let parts = [std::slice::from_ref(&number), &parts[1..]].concat();
        let around = |reserved: Range<usize>, exempt: Option<usize>| {
            let mut offsets = vec![reserved.start];
            for (variant, fields) in variants.iter().enumerate() {
                let reserved = if exempt == Some(variant) { 0..0 } else { reserved.clone() };
                offsets.extend(first_fit(&parts[fields.clone()], reserved));
            }
            let all = Self::placed(&parts, offsets);
            (all.is_element && all.size <= ty.size && all.align <= ty.align).then_some(Self {
                size: ty.size,
                align: ty.align,
                ..all
            })
        };
        let in_niche = |(variant, fields): (usize, &Range<usize>)| {
            let fields = &parts[fields.clone()];
            Self::placed(fields, first_fit(fields, 0..0)).niches.into_iter().find_map(|niche| {
                let niches = Self::using(niche, variants.len())?;
                let all = around(niche.offset..niche.offset + 1, Some(variant))?;
                Some(Self { tag: Tag::Niche { variant, niche }, niches, ..all })
            })
        };
        around(0..number.size, None)
            .map(|all| Self { tag, niches: number.niches.clone(), ..all })
            .or_else(|| variants.iter().enumerate().find_map(in_niche))
            .unwrap_or_else(|| Self { tag, is_element: false, ..Self::in_order(&parts) })
    }
}

impl Tag {
    /// The offset, the size and the value of the number that stands for a variant, if one does.
    pub fn of_variant(self, wanted: usize) -> Option<(usize, usize, usize)> {
        match self {
            Self::Direct(size) => Some((0, size, wanted)),
            Self::Niche { variant, niche } if variant != wanted => {
                Some((niche.offset, 1, niche.first + wanted - usize::from(wanted > variant)))
            }
            _ => None,
        }
    }
}

/// Writes the bytes of a type's placeholder over zeros: the first variant, with zeros for numbers.
pub(crate) fn write_placeholder(ty: &Type, bytes: &mut [u8]) {
    if !ty.mentions(&Type::is_tagged) || matches!(ty, Type::Pointer(_)) {
        return;
    }
    if let Some((offset, size, number)) = Layout::of(ty).tag.of_variant(0) {
        bytes[offset..][..size].copy_from_slice(&number.to_le_bytes()[..size]);
    }
    let (types, offsets) = (ty.parts(), offsets(ty));
    for part in ty.variants().into_iter().next().unwrap_or(0..types.len()) {
        write_placeholder(&types[part], &mut bytes[offsets[part]..]);
    }
}

/// Writes a value's bytes over zeros.
pub(crate) fn write(ty: &Type, value: &Constant, bytes: &mut [u8]) {
    let (values, parts) = match value {
        Constant::Bits(bits) => {
            return bytes[..size(ty)].copy_from_slice(&bits.to_le_bytes()[..size(ty)]);
        }
        Constant::Parts(values) => (values, 0..values.len()),
        Constant::Variant(variant, values) => {
            if let Some((offset, size, number)) = Layout::of(ty).tag.of_variant(*variant) {
                bytes[offset..][..size].copy_from_slice(&number.to_le_bytes()[..size]);
            }
            (values, ty.variants().swap_remove(*variant))
        }
    };
    let (types, offsets) = (ty.parts(), offsets(ty));
    for (part, value) in parts.zip(values) {
        write(&types[part], value, &mut bytes[offsets[part]..]);
    }
}
