//! What the spelling of an expression suggests about its type.
//!
//! Most operands are plainly numbers, and their copies need no search for an overload, which would slow
//! the build. A wrong hint leaves an overload to be found in its type's table, or refused.

use syn::{GenericArgument, PathArguments, Type};

use super::Desugarer;
use crate::ast::{Expr, Hint, Leaf, Pattern};

/// The hint of a number or a `bool`.
pub const NUMBER: Hint = Hint { leaf: Leaf::Number, depth: 0, borrows: false };

impl Hint {
    pub fn is_number(self) -> bool {
        self.depth == 0 && self.leaf == Leaf::Number
    }

    /// Whether its type could lead rustc to an overload that no table has.
    pub fn is_open(self) -> bool {
        self.depth > 0 || self.leaf == Leaf::Unknown
    }

    fn nested(self) -> Self {
        Self { depth: self.depth + 1, ..self }
    }
}

impl Desugarer<'_> {
    pub(super) fn type_hint(&self, ty: &Type) -> Hint {
        let path = match ty {
            Type::Reference(reference) => {
                return Hint { borrows: true, ..self.type_hint(&reference.elem) };
            }
            Type::Slice(slice) => return self.type_hint(&slice.elem).nested(),
            Type::Array(array) => return self.type_hint(&array.elem).nested(),
            Type::Path(path) => &path.path,
            _ => return Hint::default(),
        };
        let Some(last) = path.segments.last() else { return Hint::default() };
        let (name, mut arguments) = match &last.arguments {
            PathArguments::AngleBracketed(list) => {
                (last.ident.to_string(), Vec::from_iter(&list.args))
            }
            _ => (last.ident.to_string(), Vec::new()),
        };
        let borrows = matches!(arguments.first(), Some(GenericArgument::Lifetime(_)));
        match (&*name, arguments.pop(), arguments.pop()) {
            ("View" | "ViewMut", _, Some(GenericArgument::Type(element))) => {
                Hint { borrows: true, ..self.type_hint(element).nested() }
            }
            _ if self.type_params.contains(&last.ident) => Hint { leaf: Leaf::Generic, ..NUMBER },
            _ if name == "Complex" || crate::built_in::class_of(&name).is_some() => NUMBER,
            _ => Hint { borrows, ..Hint::default() },
        }
    }

    pub(super) fn hint(&self, expr: &Expr) -> Hint {
        match expr {
            Expr::Literal(_) | Expr::Compare(..) => NUMBER,
            Expr::Cast(_, ty) => self.type_hint(ty),
            Expr::Local(variable, _) => self.variables[*variable].hint,
            Expr::Unary(.., hint) | Expr::Binary(.., hint) => *hint,
            Expr::Deref(inner, _) => Hint { borrows: false, ..self.hint(inner) },
            Expr::Borrow(inner, ..) => Hint { borrows: true, ..self.hint(inner) },
            Expr::Repeat(part, ..) => self.hint(part).nested(),
            Expr::Array(parts, _) => {
                parts.first().map_or_else(Hint::default, |part| self.hint(part)).nested()
            }
            Expr::Index(base, index, ..) => match (self.hint(base), &**index) {
                (Hint { depth: 0, .. }, _) => Hint::default(),
                (whole, Expr::Range(..)) => whole,
                (whole, _) => Hint { depth: whole.depth - 1, borrows: false, ..whole },
            },
            Expr::Field(base, ..) => match &**base {
                Expr::Call(call)
                    if call.path.path.get_ident().is_some_and(crate::built_in::is_in_prelude) =>
                {
                    NUMBER
                }
                _ => Hint::default(),
            },
            Expr::Method(call) if call.name == "len" => NUMBER,
            Expr::Method(call) if crate::built_in::keeps_type(&call.name) => {
                Some(self.hint(&call.receiver)).filter(|hint| !hint.is_open()).unwrap_or_default()
            }
            _ => Hint::default(),
        }
    }

    /// The hint of an operator's result.
    pub(super) fn combined(&self, operands: &[&Expr]) -> Hint {
        let leaf = |operand: &&Expr| {
            Some(self.hint(operand)).filter(|hint| !hint.is_open()).map(|hint| hint.leaf)
        };
        Hint { leaf: operands.iter().map(leaf).min().flatten().unwrap_or_default(), ..NUMBER }
    }

    /// Gives a pattern that is one variable the hint of its type, or else this one.
    pub(super) fn suggest(&mut self, pattern: &Pattern, hint: Hint) {
        if let (Pattern::Bind { variable, by_ref: None, .. }, ty) = pattern.split() {
            self.variables[*variable].hint = ty.map_or(hint, |ty| self.type_hint(ty));
        }
    }

    /// The hint of a `for` loop's items.
    pub(super) fn item_hint(&self, source: &Expr) -> Hint {
        match source {
            Expr::Range(..) => NUMBER,
            Expr::Method(call) if call.name == "step_by" || call.name == "rev" => {
                self.item_hint(&call.receiver)
            }
            _ => Hint::default(),
        }
    }
}
