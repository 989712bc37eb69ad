//! The methods of slices, arrays, views and `Option`.

use super::value::{Place, Range, Value};
use super::{Flow, Lowering, refuse};
use crate::base::element::Type;
use crate::base::operation::Operation;
use crate::ir::{BOOL, BinOp};
use crate::language::reason;
use crate::language::tree::Expr;
use crate::runtime::Site;

/// The methods that may change their receiver.
const MUTATING: [&str; 6] =
    ["get_mut", "get_unchecked_mut", "swap", "fill", "split_at_mut", "as_mut_slice"];

pub(super) fn unknown<T>(name: &str) -> Flow<T> {
    refuse(format!("`{name}` of this type is not available in device code"))
}

impl Lowering {
    /// A built-in called through a path, such as `f32::max(a, b)`.
    pub(super) fn built_in(
        &mut self,
        name: &'static str,
        args: &'static [Expr],
        slot: usize,
        site: &'static Site,
    ) -> Flow {
        let args = self.exprs(args)?;
        self.at(site);
        if let ("mem::swap", [a, b]) = (name, &args[..]) {
            let a = self.dereference(&Place::Value(a.clone()))?;
            return self.dereference(&Place::Value(b.clone())).and_then(|b| self.swap(&a, &b));
        }
        let Some(operation) = Operation::named(name) else { return unknown(name) };
        self.numeric(operation, args, &self.slot_type(slot))
    }

    pub(super) fn built_in_method(
        &mut self,
        name: &'static str,
        receiver: Place,
        args: &'static [Expr],
        result: &Type,
        site: &'static Site,
    ) -> Flow {
        if name == "clone" {
            return self.coerce(receiver, result);
        }
        let mut place = self.peel(receiver)?;
        let ty = self.place_type(&place);
        if MUTATING.contains(&name) {
            place = self.mutable(place)?;
        } else if name == "map"
            || !matches!(ty, Type::Array(..)) && !matches!(place, Place::Elements(_))
        {
            place = Place::Value(self.read(&place));
        }
        let mut args = self.exprs(args)?;
        self.at(site);
        match (ty, &place) {
            (Type::Array(..) | Type::Slice(_), _) => self.slice_method(name, &place, &args, result),
            (Type::Option(_), Place::Value(option)) => {
                self.option_method(name, option, &args, result)
            }
            (Type::View(..), Place::Value(view)) => self.view_method(name, view),
            _ => {
                args.insert(0, self.read(&place));
                let Some(operation) = Operation::named(name) else { return unknown(name) };
                self.numeric(operation, args, result)
            }
        }
    }

    pub(super) fn fill(&mut self, base: &Place, value: Value) -> Flow {
        let (bounds, first) = ([self.usize(0), self.len(base)?], self.first(base)?);
        self.count(bounds, None, |this, position| {
            let element = Place::Memory(this.offset(first, position));
            this.write(&element, value)
        })
    }

    fn slice_method(&mut self, name: &str, base: &Place, args: &[Value], result: &Type) -> Flow {
        let len = self.len(base)?;
        let get = |this: &mut Self, index: &Value| {
            this.index(base, index, false)
                .map(|found| this.option(found.inside, this.borrow(found.place)))
        };
        match (name, args) {
            ("len", []) => Ok(len.into()),
            ("is_empty", []) => Ok(self.with(BinOp::Eq, len, 0).into()),
            ("as_slice" | "as_mut_slice", []) => self.as_slice(base),
            ("get" | "get_mut", [index]) => get(self, index),
            ("first" | "last", []) => {
                let index =
                    if name == "first" { self.usize(0) } else { self.with(BinOp::Sub, len, 1) };
                get(self, &index.into())
            }
            ("get_unchecked" | "get_unchecked_mut", [index]) => {
                self.index(base, index, false).map(|found| self.borrow(found.place))
            }
            ("swap", [a, b]) => {
                let (a, b) = (self.index(base, a, true)?.place, self.index(base, b, true)?.place);
                self.swap(&a, &b)
            }
            ("fill", [value]) => self.fill(base, value.clone()),
            ("split_at" | "split_at_mut", [middle]) => {
                let middle = self.whole(middle)?;
                let beyond = self.binary(BinOp::Gt, middle, len);
                self.fail_if(beyond, reason::SPLIT);
                let halves = [(None, Some(middle)), (Some(middle), None)].map(|(start, end)| {
                    let range = Range { start, end, inclusive: false, step: None };
                    self.subslice(base, len, range, false).map(|half| self.borrow(half.place))
                });
                Ok(self.tuple(halves.into_iter().collect::<Flow<_>>()?))
            }
            ("contains", [wanted]) => self.region(Some(BOOL), |this, done| {
                let (bounds, first) = ([this.usize(0), len], this.first(base)?);
                this.count(bounds, None, |this, position| {
                    this.attempt(|this, next| {
                        let element = this.offset(first, position);
                        let equal = this.compare(BinOp::Eq, element.into(), wanted.clone())?;
                        this.require(equal, next)?;
                        this.leave(done, equal.into())
                    })
                })?;
                Ok(this.truth(false).into())
            }),
            ("map", [function]) => {
                let array = self.read(base);
                let parts = self
                    .parts(&array)?
                    .into_iter()
                    .map(|part| self.apply(function.clone(), vec![part]));
                parts.collect::<Flow<_>>().and_then(|parts| self.array(result.clone(), parts))
            }
            _ => unknown(name),
        }
    }

    fn view_method(&mut self, name: &str, view: &Value) -> Flow {
        let shape = self.part(view, 1)?;
        let mut len = self.usize(1);
        for axis in self.parts(&shape)? {
            len = self.whole(&axis).map(|axis| self.binary(BinOp::Mul, len, axis))?;
        }
        match name {
            "shape" => Ok(shape),
            "len" => Ok(len.into()),
            "is_empty" => Ok(self.with(BinOp::Eq, len, 0).into()),
            _ => unknown(name),
        }
    }

    fn option_method(&mut self, name: &str, option: &Value, args: &[Value], result: &Type) -> Flow {
        let (present, payload) = (self.leaf_part(option, 0)?, self.part(option, 1)?);
        match (name, args) {
            ("is_some", []) => return Ok(present.into()),
            ("is_none", []) => return Ok(self.not(present).into()),
            ("unwrap", []) | ("expect", [Value::Text(_)]) => {
                let text = if let [Value::Text(text)] = args { text } else { reason::UNWRAP_NONE };
                self.check(present, &[], move |_| text.into());
                return Ok(payload);
            }
            _ => {}
        }
        let some = |this: &mut Self, skip| {
            this.require(present, skip)?;
            let mapped = match (name, args) {
                ("unwrap_or" | "unwrap_or_else", _) => return Ok(payload),
                ("or", _) => payload,
                ("copied" | "cloned", _) => {
                    this.dereference(&Place::Value(payload)).map(|place| this.read(&place))?
                }
                ("map", [function]) => this.apply(function.clone(), vec![payload])?,
                ("and_then" | "map_or", [.., function]) => {
                    return this.apply(function.clone(), vec![payload]);
                }
                _ => return unknown(name),
            };
            Ok(this.option(present, mapped))
        };
        self.either(Some(result.clone()), some, |this| match (name, args) {
            ("unwrap_or" | "or" | "map_or", [fallback, ..]) => Ok(fallback.clone()),
            ("unwrap_or_else", [function]) => this.apply(function.clone(), Vec::new()),
            _ => Ok(this.zero(result).into()),
        })
    }
}
