//! C++ types and constants. No name in them comes from the user.

use std::collections::HashMap;

use crate::base::element::{Scalar, Type};
use crate::ir::{BOOL, layout};

#[derive(Default)]
pub(super) struct Types {
    names: HashMap<Type, String>,
    /// The definitions of the structs, each after those that it needs.
    pub definitions: String,
}

/// The parts that take space, in the order of their addresses: index, offset and type.
pub(super) fn members(ty: &Type) -> Vec<(usize, usize, Type)> {
    let parts = layout::offsets(ty).into_iter().zip(ty.parts()).enumerate();
    let mut members: Vec<_> = parts.map(|(index, (offset, ty))| (index, offset, ty)).collect();
    members.retain(|(.., ty)| layout::size(ty) > 0);
    members.sort_by_key(|&(_, offset, _)| offset);
    members
}

pub(super) fn member_name(ty: &Type, index: usize) -> String {
    match ty {
        Type::Complex(_) => ["re", "im"][index].into(),
        Type::Array(..) => format!("v[{index}]"),
        _ => format!("m{index}"),
    }
}

impl Types {
    /// The type of a temporary.
    pub fn value(&mut self, ty: &Type) -> String {
        if *ty == BOOL { "bool".into() } else { self.stored(ty) }
    }

    /// The type in memory. A `bool` is a byte there, so that any bits read as a valid one.
    pub fn stored(&mut self, ty: &Type) -> String {
        match ty {
            Type::Scalar(Scalar::Bool) => "u8".into(),
            Type::Scalar(scalar) => scalar.name().into(),
            Type::Complex(scalar) => format!("roc::Complex<{}>", scalar.name()),
            Type::Enum(_) => "i64".into(),
            Type::Pointer(target) => self.stored(target) + "*",
            _ => self.names.get(ty).cloned().unwrap_or_else(|| self.define(ty)),
        }
    }

    fn define(&mut self, ty: &Type) -> String {
        let (size, align) = (layout::size(ty), layout::align(ty));
        let members = if matches!(ty, Type::Array(..)) { Vec::new() } else { members(ty) };
        let fields: String = match ty {
            Type::Array(element, len) if size > 0 => format!(" {} v[{len}];", self.stored(element)),
            _ => members
                .iter()
                .map(|(index, _, ty)| format!(" {} m{index};", self.stored(ty)))
                .collect(),
        };
        let name = format!("T{}", self.names.len());
        self.definitions += &format!("struct alignas({align}) {name} {{{fields} }};\n");
        if size > 0 {
            let offsets = members
                .iter()
                .map(|(index, offset, _)| format!(" && ROC_OFFSET({name}, m{index}) == {offset}"));
            let offsets: String = offsets.collect();
            self.definitions += &format!(
                "static_assert(sizeof({name}) == {size}{offsets}, \"the layout differs from Rust's\");\n"
            );
        }
        self.names.insert(ty.clone(), name.clone());
        name
    }

    pub fn constant(&mut self, ty: &Type, bits: u64) -> String {
        let name = self.value(ty);
        let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
        match ty {
            Type::Scalar(Scalar::Bool) => (bits != 0).to_string(),
            Type::Scalar(Scalar::F32) if single.is_normal() || bits == 0 => {
                format!("f32({single:e}f)")
            }
            Type::Scalar(Scalar::F64) if double.is_normal() || bits == 0 => {
                format!("f64({double:e})")
            }
            Type::Scalar(scalar) if scalar.is_float() => {
                format!("roc::bit_cast<{name}>(roc::Bits<{name}>({bits:#x}ull))")
            }
            Type::Scalar(_) | Type::Enum(_) if bits < 1 << 31 => format!("{name}({bits})"),
            Type::Scalar(_) | Type::Enum(_) => format!("{name}({bits:#x}ull)"),
            Type::Pointer(_) => format!("(({name})0)"),
            _ => format!("{name}{{}}"),
        }
    }
}
