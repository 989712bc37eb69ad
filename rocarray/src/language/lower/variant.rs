//! `Option`s and enums. Their parts are a tag, and then the fields of every variant.

use std::ops::Range;

use super::value::{Place, Value};
use super::{Flow, Lowering, Stop, refuse};
use crate::base::element::{Scalar, Type};
use crate::ir::{BinOp, Label, Space, Temp, layout};
use crate::language::reason;
use crate::language::tree::Expr;
use crate::runtime::Site;

/// The number of the variant of this name, and the names of its fields.
pub(super) fn find(ty: &Type, name: &str) -> Flow<(usize, Vec<&'static str>)> {
    let found = match (ty, name) {
        (Type::Option(_), "None") => Some((0, Vec::new())),
        (Type::Option(_), "Some") => Some((1, vec!["0"])),
        (Type::Enum(ty), _) => {
            (ty.variants.iter().enumerate()).find(|(_, variant)| variant.name == name).map(
                |(number, variant)| (number, variant.fields.iter().map(|field| field.0).collect()),
            )
        }
        _ => None,
    };
    found.map_or_else(|| refuse(format!("write the variant's own name, in place of `{name}`")), Ok)
}

/// Of an `Option` or a `Result`, the variant that `unwrap` and `?` go on with.
fn success(ty: &Type) -> usize {
    matches!(ty, Type::Option(_)).into()
}

impl Lowering {
    /// The value of one variant. Fields that belong to the others hold zeros.
    pub(super) fn variant(&mut self, ty: &Type, number: usize, fields: Vec<Value>) -> Flow {
        let (types, own, mut fields) =
            (ty.parts(), ty.variants().swap_remove(number), fields.into_iter());
        let tag = self.zero(&types[0]);
        let mut parts = vec![self.integer(tag, number as i128).into()];
        for (index, ty) in types.iter().enumerate().skip(1) {
            parts.push(match own.contains(&index).then(|| fields.next()).flatten() {
                Some(field) => self.coerce(Place::Value(field), ty)?,
                None => self.zero(ty).into(),
            });
        }
        Ok(Value::Parts(ty.clone(), parts.into()))
    }

    pub(super) fn tag(&mut self, place: &Place) -> Flow<Temp> {
        let place = match layout::is_encoded(&self.place_type(place)) {
            true => Place::Value(self.read(place)),
            false => place.clone(),
        };
        let tag = self.field(&place, 0).map(|tag| self.read(&tag))?;
        self.whole(&tag)
    }

    /// Whether a tag is that of this variant.
    pub(super) fn is_variant(&mut self, tag: Temp, number: usize) -> Temp {
        match (self.scalar(tag), number) {
            (Scalar::Bool, 0) => self.not(tag),
            (Scalar::Bool, _) => tag,
            _ => self.with(BinOp::Eq, tag, number as i128),
        }
    }

    /// Goes on with the indices of a variant's fields, or leaves by `otherwise`.
    pub(super) fn require_variant(
        &mut self,
        place: &Place,
        number: usize,
        otherwise: Option<Label>,
    ) -> Flow<Range<usize>> {
        if let Some(otherwise) = otherwise {
            let is_it = self.tag(place).map(|tag| self.is_variant(tag, number))?;
            self.require(is_it, otherwise)?;
        }
        Ok(self.place_type(place).variants().swap_remove(number))
    }

    /// What casts to an integer give, and what orders the variants.
    pub(super) fn discriminant(&mut self, value: &Value) -> Flow<Temp> {
        let tag = self.leaf_part(value, 0)?;
        let Type::Enum(ty) = self.type_of(value) else { return Ok(tag) };
        // This tells the prover what a tag can be.
        let last = self.integer(tag, ty.variants.len() as i128 - 1);
        let tag = self.call("min", &[tag, last]);
        let (number, first) = (self.cast(tag, Scalar::I64), ty.variants[0].discriminant);
        let mut discriminant = self.with(BinOp::Add, number, first.into());
        for (number, variant) in ty.variants.iter().enumerate() {
            if variant.discriminant != first.wrapping_add(number as i64) {
                let (is_it, own) = (
                    self.is_variant(tag, number),
                    self.integer(discriminant, variant.discriminant.into()),
                );
                discriminant = self.select(is_it, own, discriminant);
            }
        }
        Ok(discriminant)
    }

    /// `unwrap` of an `Option` or a `Result`, or `expect` with its text.
    pub(super) fn unwrap(&mut self, value: &Value, text: Option<&'static str>) -> Flow {
        let ty = self.type_of(value);
        let is_fine = self.leaf_part(value, 0).map(|tag| self.is_variant(tag, success(&ty)))?;
        if let Type::Option(_) = ty {
            self.check(is_fine, &[], move |_| text.unwrap_or(reason::UNWRAP_NONE).into());
        } else {
            let error = self.part(value, 2)?;
            let (operands, text) =
                self.recorded(vec![error], move |error| reason::unwrap_error(text, &error[0]))?;
            self.check(is_fine, &operands, move |leaves| text(leaves));
        }
        self.part(value, 1)
    }

    /// `value?`
    pub(super) fn or_return(&mut self, value: &'static Expr, site: &'static Site) -> Flow {
        let (value, function) = (self.expr(value)?, self.frame.labels[&0]);
        self.at(site);
        let (ty, Some(result)) = (self.type_of(&value), self.joins[function.0].ty.clone()) else {
            return Err(Stop::Diverged);
        };
        let failure = 1 - success(&ty);
        self.attempt(|this, fine| {
            let mut fields = Vec::new();
            for index in this.require_variant(&Place::Value(value.clone()), failure, Some(fine))? {
                let error = this.part(&value, index)?;
                fields.push(this.conversion(error, &result.part(index))?);
            }
            this.variant(&result, failure, fields).and_then(|early| this.leave(function, early))
        })?;
        self.part(&value, 1)
    }

    /// Notes a reference to a field of a variant. Another work-item may change the variant while it lives.
    pub(super) fn lend_payload(&mut self, place: &Place) {
        if let Place::Memory(address) = *place {
            let lent = match self.program.space(address) {
                Space::Shared => &mut self.lent_shared_payload,
                Space::Global | Space::Unknown => &mut self.lent_payload,
                Space::ReadOnly | Space::Private(_) | Space::Table => return,
            };
            lent.get_or_insert(self.builder.site);
        }
    }

    /// The CPU holds Rust's own enums, which a reference into a former variant could make invalid. That
    /// takes shared memory, or work-items that take turns.
    pub(super) fn check_payloads(&mut self) -> Flow<()> {
        let program = &self.program;
        let shares = self.shared.keys().any(|(_, ty)| ty.mentions(&Type::has_payload));
        let is_exposed = shares || (program.writes_payloads && (program.barriers || program.waves));
        let Some(site) = self.lent_shared_payload.or(self.lent_payload.filter(|_| is_exposed))
        else {
            return Ok(());
        };
        self.at(site);
        refuse(
            "another work-item of the group could change this variant while its field is borrowed; copy \
             the value out, match the copy, and store it back",
        )
    }
}
