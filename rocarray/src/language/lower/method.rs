//! The methods that [`library`](crate::language::library) is written with, and those of views.

use super::value::{Place, Range, Value};
use super::{Flow, Lowering, refuse};
use crate::base::element::{Impls, Kind, Type};
use crate::ir::BinOp;
use crate::language::reason;
use crate::language::tree::{Adapter, BuiltIn, Expr, SliceMethod, ViewMethod};
use crate::runtime::Site;

const HIDDEN: &str =
    "this type has an inherent method of this name; put `#[roc_device]` on that `impl`";

/// Refuses the method of a derived trait if rustc calls an inherent one of its name.
fn unless_hidden(ty: &Type, derived: Impls) -> Flow<()> {
    let hidden = match ty {
        Type::Struct(ty) => ty.hidden,
        Type::Enum(ty) => ty.hidden,
        _ => Impls::NONE,
    };
    if hidden.has(derived) { refuse(HIDDEN) } else { Ok(()) }
}

impl SliceMethod {
    pub(super) fn may_write(self) -> bool {
        use SliceMethod::*;
        matches!(self, GetMut | GetUncheckedMut | Swap | Fill | SplitAtMut | AsMutSlice | IterMut)
    }
}

pub(super) fn unknown<T>(name: &str) -> Flow<T> {
    refuse(format!("`{name}` of this type is not available in device code"))
}

impl Lowering {
    pub(super) fn built_in_method(
        &mut self,
        method: BuiltIn,
        receiver: Place,
        args: &'static [Expr],
        result: &Type,
        site: &'static Site,
    ) -> Flow {
        self.at(site);
        if let BuiltIn::Adapter(_) | BuiltIn::Total(_) = method {
            let items = self
                .iterator_receiver(receiver, matches!(method, BuiltIn::Adapter(Adapter::ByRef)))?;
            let other = self.exprs(args)?.pop().unwrap_or_else(Value::unit);
            self.at(site);
            return match method {
                BuiltIn::Total(op) => self.total(op, &items, result),
                BuiltIn::Adapter(adapter) => {
                    self.adapter(adapter, items, other).map(Value::Iterator)
                }
                _ => unknown("this method"),
            };
        }
        let place = self.peel(receiver)?;
        // A receiver that is taken by value is read before the arguments are evaluated.
        let place = match method {
            BuiltIn::Slice(method) if method.may_write() => self.mutable(place)?,
            BuiltIn::Slice(method) if method != SliceMethod::Map => place,
            _ => Place::Value(self.read(&place)),
        };
        let mut args = self.exprs(args)?;
        self.at(site);
        if let BuiltIn::Slice(method) = method {
            return self.slice_method(method, &place, &args, result);
        }
        match (method, self.read(&place)) {
            (BuiltIn::Numeric(operation), number) => {
                args.insert(0, number);
                self.numeric(operation, args, result)
            }
            (BuiltIn::View(method), view) => self.view_method(method, &view),
            (BuiltIn::Is(number), value) => {
                self.leaf_part(&value, 0).map(|tag| self.is_variant(tag, number).into())
            }
            (BuiltIn::Unwrap, value) => self
                .unwrap(&value, if let [Value::Text(text)] = args[..] { Some(text) } else { None }),
            (BuiltIn::Extreme(is_max), value) => {
                unless_hidden(result, Impls::EXTREMES)?;
                self.extreme(is_max, [value, args.remove(0)], result)
            }
            (BuiltIn::RangeContains, range) => self.range_contains(&range, args.remove(0)),
            (BuiltIn::Order(is_total), value) => {
                unless_hidden(
                    &self.type_of(&value),
                    if is_total { Impls::TOTAL_ORDER } else { Impls::ORDER },
                )?;
                self.order(is_total, value, args.remove(0))
            }
            (BuiltIn::Clone, Value::Iterator(items)) if !items.can_clone() => refuse(
                "device code clones only the iterators that have no closure or `mut`; make another",
            ),
            (BuiltIn::Clone, value) => {
                match self.implementation(Kind::Clone, &[result], |_| true) {
                    Some(function) => self.run(function, vec![value]),
                    None => unless_hidden(result, Impls::CLONE).map(|()| value),
                }
            }
            _ => refuse("this method is not available in device code"),
        }
    }

    fn range_contains(&mut self, range: &Value, value: Value) -> Flow {
        let (value, Range { start, end, inclusive }) = (self.follow(value)?, self.bounds(range)?);
        let ty = self.type_of(&value);
        if ty.scalar().is_none() && !ty.is_wide() {
            return refuse("device code has ranges of numbers only; compare with `<` and `<=`");
        }
        let (value, mut inside) = (self.whole(&value)?, self.truth(true));
        if start.is_some() && inclusive {
            inside = self.leaf_part(range, 2).map(|exhausted| self.not(exhausted))?;
        }
        for (op, bound) in
            [(BinOp::Ge, start), (if inclusive { BinOp::Le } else { BinOp::Lt }, end)]
        {
            if let Some(bound) = bound {
                let test = self.binary(op, value, bound);
                inside = self.binary(BinOp::BitAnd, inside, test);
            }
        }
        Ok(inside.into())
    }

    pub(super) fn fill(&mut self, base: &Place, value: Value) -> Flow {
        let (bounds, first) = ([self.usize(0), self.len(base)?], self.first(base)?);
        self.count(bounds, None, |this, position| {
            let element = Place::Memory(this.offset(first, position));
            this.write(&element, value)
        })
    }

    fn slice_method(
        &mut self,
        method: SliceMethod,
        base: &Place,
        args: &[Value],
        result: &Type,
    ) -> Flow {
        use SliceMethod::*;
        let len = self.len(base)?;
        match (method, args) {
            (Len, []) => Ok(len.into()),
            (IsEmpty, []) => Ok(self.with(BinOp::Eq, len, 0).into()),
            (AsSlice | AsMutSlice, []) => self.as_slice(base),
            (Get | GetMut, [index]) => self
                .index(base, index, false)
                .map(|found| self.option(found.inside, self.borrow(found.place))),
            (GetUnchecked | GetUncheckedMut, [index]) => {
                self.index(base, index, false).map(|found| self.borrow(found.place))
            }
            (Swap, [a, b]) => {
                let (a, b) = (self.index(base, a, true)?.place, self.index(base, b, true)?.place);
                self.swap(&a, &b)
            }
            (Fill, [value]) => self.fill(base, value.clone()),
            (SplitAt | SplitAtMut, [middle]) => {
                let middle = self.whole(middle)?;
                let beyond = self.binary(BinOp::Gt, middle, len);
                self.fail_if(beyond, reason::SPLIT);
                let halves = [(None, Some(middle)), (Some(middle), None)].map(|(start, end)| {
                    let range = Range { start, end, inclusive: false };
                    self.subslice(base, len, range, false).map(|half| self.borrow(half.place))
                });
                Ok(self.tuple(halves.into_iter().collect::<Flow<_>>()?))
            }
            (Map, [function]) => {
                let array = self.read(base);
                let parts = self
                    .parts(&array)?
                    .into_iter()
                    .map(|part| self.apply(function.clone(), vec![part]));
                parts.collect::<Flow<_>>().and_then(|parts| self.array(result.clone(), parts))
            }
            (Iter | IterMut, []) => self.elements(base).map(Value::Iterator),
            _ => refuse("this method takes other arguments"),
        }
    }

    fn view_method(&mut self, method: ViewMethod, view: &Value) -> Flow {
        let shape = self.part(view, 1)?;
        let mut len = self.usize(1);
        for axis in self.parts(&shape)? {
            len = self.whole(&axis).map(|axis| self.binary(BinOp::Mul, len, axis))?;
        }
        match method {
            ViewMethod::Shape => Ok(shape),
            ViewMethod::Len => Ok(len.into()),
            ViewMethod::IsEmpty => Ok(self.with(BinOp::Eq, len, 0).into()),
        }
    }
}
