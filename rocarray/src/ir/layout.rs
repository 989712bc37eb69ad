//! How the device lays values out. Element types lie as rustc has them; the rest follow C.

use crate::base::element::{Constant, Type};

pub(crate) fn align(ty: &Type) -> usize {
    match ty {
        Type::Scalar(scalar) | Type::Complex(scalar) => scalar.size(),
        Type::Enum(_) | Type::Pointer(_) => 8,
        Type::Array(element, _) => align(element),
        Type::Struct(record) if is_element(ty) => record.align,
        _ => ty.parts().iter().map(align).max().unwrap_or(1),
    }
}

pub(crate) fn size(ty: &Type) -> usize {
    match ty {
        Type::Scalar(scalar) => scalar.size(),
        Type::Enum(_) | Type::Pointer(_) => 8,
        Type::Array(element, len) => size(element) * len,
        Type::Struct(record) if is_element(ty) => record.size,
        _ => {
            let last = offsets(ty).into_iter().zip(ty.parts()).next_back();
            last.map_or(0, |(offset, part)| offset + size(&part)).next_multiple_of(align(ty))
        }
    }
}

/// Where each of [`Type::parts`] starts.
pub(crate) fn offsets(ty: &Type) -> Vec<usize> {
    if let (Type::Struct(record), true) = (ty, is_element(ty)) {
        return record.fields.iter().map(|field| field.offset).collect();
    }
    let mut end = 0usize;
    let place = |part: &Type| {
        let offset = end.next_multiple_of(align(part));
        end = offset + size(part);
        offset
    };
    ty.parts().iter().map(place).collect()
}

/// The widest load or store, up to 16 bytes, of which a whole number make up `size` bytes.
pub(crate) fn widest_access(size: usize) -> usize {
    1 << size.trailing_zeros().min(4)
}

fn is_element(ty: &Type) -> bool {
    match ty {
        Type::Scalar(_) | Type::Complex(_) => true,
        Type::Array(element, _) => is_element(element),
        Type::Struct(record) => record.fields.iter().all(|field| is_element(&field.ty)),
        _ => false,
    }
}

/// Writes a constant without references over zeroed bytes.
pub(crate) fn write(ty: &Type, value: &Constant, bytes: &mut [u8]) {
    match (ty, value) {
        (_, Constant::Bits(bits)) => {
            bytes[..size(ty)].copy_from_slice(&bits.to_le_bytes()[..size(ty)])
        }
        (Type::Option(payload), Constant::Parts(parts)) => {
            if let Some(value) = parts.first() {
                bytes[0] = 1;
                write(payload, value, &mut bytes[offsets(ty)[1]..]);
            }
        }
        (_, Constant::Parts(parts)) => {
            for ((ty, offset), value) in ty.parts().iter().zip(offsets(ty)).zip(parts) {
                write(ty, value, &mut bytes[offset..]);
            }
        }
    }
}
