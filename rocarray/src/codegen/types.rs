//! C++ types and constants. No name in them comes from the user.

use std::collections::HashMap;

use crate::base::element::{Scalar, Type};
use crate::ir::layout::{Layout, Niche, Tag};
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
        _ if layout::is_encoded(ty) => format!("m{index}.v"),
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
            _ if ty.is_wide() => {
                format!("roc::wide::Int<{}>", ty.width().is_some_and(|width| width.is_signed))
            }
            Type::Pointer(target) => self.stored(target) + "*",
            _ => self.names.get(ty).cloned().unwrap_or_else(|| {
                let name =
                    if layout::is_encoded(ty) { self.define_union(ty) } else { self.define(ty) };
                self.names.insert(ty.clone(), name.clone());
                name
            }),
        }
    }

    /// An enum is a union with a member for each field. Its `variant` decodes the tag, and its `make`
    /// takes the variant's number and the fields of every variant.
    fn define_union(&mut self, ty: &Type) -> String {
        let (Layout { size, align, offsets, tag, .. }, variants) = (Layout::of(ty), ty.variants());
        let member = |index, offset, ty: &str| {
            let padding = if offset > 0 { format!(" u8 before[{offset}];") } else { String::new() };
            format!("  struct {{{padding} {ty} v; }} m{index};\n")
        };
        let number = if tag == Tag::Direct(2) { "u16" } else { "u8" };
        let (mut members, mut params) = (member(0, offsets[0], number), String::new());
        let (parts, mut cases) = (ty.parts(), String::new());
        for (variant, fields) in variants.iter().enumerate() {
            let mut stores = String::new();
            for index in fields.clone() {
                params += &format!(", {} a{index}", self.value(&parts[index]));
                if layout::size(&parts[index]) > 0 {
                    members += &member(index, offsets[index], &self.stored(&parts[index]));
                    stores += &format!(" x.m{index}.v = a{index};");
                }
            }
            if !stores.is_empty() {
                cases += &format!("    if (variant == {variant}) {{{stores} }}\n");
            }
        }
        let count = variants.len();
        let (decode, encode) = match tag {
            Tag::Absent => ("0".into(), String::new()),
            Tag::Direct(_) => (format!("m0.v < {count} ? m0.v : 0"), "x.m0.v = variant;".into()),
            Tag::Niche { variant, niche: Niche { first, .. } } => {
                let other = format!("u32(m0.v - {first})");
                (
                    format!(
                        "{other} < {} ? {other} + (int({other}) >= {variant}) : {variant}",
                        count - 1
                    ),
                    format!(
                        "if (variant != {variant}) x.m0.v = {first} + variant - (variant > {variant});"
                    ),
                )
            }
        };
        let (name, word) = (format!("T{}", self.names.len()), align.min(8));
        self.definitions += &format!(
            "union alignas({align}) {name} {{\n  u{} words[{}];\n{members}  \
             ROC_FN u32 variant() const {{ return {decode}; }}\n  \
             static ROC_FN {name} make(u32 variant{params}) {{\n    {name} x{{}};\n{cases}    \
             {encode}\n    return x;\n  }}\n}};\n",
            8 * word,
            size.max(word) / word,
        );
        name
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
            Type::Scalar(_) if bits < 1 << 31 => format!("{name}({bits})"),
            Type::Scalar(_) => format!("{name}({bits:#x}ull)"),
            Type::Pointer(_) => format!("(({name})0)"),
            _ => format!("{name}{{}}"),
        }
    }
}
