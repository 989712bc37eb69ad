//! The methods of slices, arrays, views and `Option`.

use super::value::{Place, Range, Value};
use super::{Flow, Lowering, refuse};
use crate::base::element::Type;
use crate::ir::{BOOL, BinOp};
use crate::language::reason;
use crate::language::tree::{BuiltIn, Expr, OptionMethod, SliceMethod, ViewMethod};
use crate::runtime::Site;

const OWN_CLONE: &str = "this type has a `clone` of its own; put `#[roc_device]` on that `impl`";

impl SliceMethod {
    fn may_write(self) -> bool {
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
            (BuiltIn::Option(method), option) => self.option_method(method, &option, &args, result),
            (BuiltIn::View(method), view) => self.view_method(method, &view),
            (BuiltIn::Adapter(adapter), source) => {
                self.adapter(adapter, source, args.pop().unwrap_or_else(Value::unit))
            }
            (BuiltIn::RangeContains, Value::Range(range)) => {
                self.range_contains(range, args.remove(0))
            }
            (BuiltIn::Clone, value) => match result {
                Type::Struct(ty) if ty.hides_clone => refuse(OWN_CLONE),
                Type::Enum(ty) if ty.hides_clone => refuse(OWN_CLONE),
                _ => Ok(value),
            },
            _ => refuse("this method is not available in device code"),
        }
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
        let get = |this: &mut Self, index: &Value| {
            this.index(base, index, false)
                .map(|found| this.option(found.inside, this.borrow(found.place)))
        };
        match (method, args) {
            (Len, []) => Ok(len.into()),
            (IsEmpty, []) => Ok(self.with(BinOp::Eq, len, 0).into()),
            (AsSlice | AsMutSlice, []) => self.as_slice(base),
            (Get | GetMut, [index]) => get(self, index),
            (First | Last, []) => {
                let index =
                    if method == First { self.usize(0) } else { self.with(BinOp::Sub, len, 1) };
                get(self, &index.into())
            }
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
                    let range = Range { start, end, inclusive: false, step: None };
                    self.subslice(base, len, range, false).map(|half| self.borrow(half.place))
                });
                Ok(self.tuple(halves.into_iter().collect::<Flow<_>>()?))
            }
            (Contains, [wanted]) => self.region(Some(BOOL), |this, done| {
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
            (Map, [function]) => {
                let array = self.read(base);
                let parts = self
                    .parts(&array)?
                    .into_iter()
                    .map(|part| self.apply(function.clone(), vec![part]));
                parts.collect::<Flow<_>>().and_then(|parts| self.array(result.clone(), parts))
            }
            (Iter | IterMut, []) => self.elements(base).map(Value::Sequence),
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

    fn option_method(
        &mut self,
        method: OptionMethod,
        option: &Value,
        args: &[Value],
        result: &Type,
    ) -> Flow {
        use OptionMethod::*;
        let (present, payload) = (self.leaf_part(option, 0)?, self.part(option, 1)?);
        match (method, args) {
            (IsSome, []) => return Ok(present.into()),
            (IsNone, []) => return Ok(self.not(present).into()),
            (Unwrap, _) => {
                let text = if let [Value::Text(text)] = args { text } else { reason::UNWRAP_NONE };
                self.check(present, &[], move |_| text.into());
                return Ok(payload);
            }
            _ => {}
        }
        let some = |this: &mut Self, skip| {
            this.require(present, skip)?;
            let mapped = match (method, args) {
                (UnwrapOr | UnwrapOrElse, _) => return Ok(payload),
                (Or, _) => payload,
                (Copied, _) => {
                    this.dereference(&Place::Value(payload)).map(|place| this.read(&place))?
                }
                (Map, [function]) => this.apply(function.clone(), vec![payload])?,
                (AndThen | MapOr, [.., function]) => {
                    return this.apply(function.clone(), vec![payload]);
                }
                _ => return refuse("this method takes other arguments"),
            };
            Ok(this.option(present, mapped))
        };
        self.either(Some(result.clone()), some, |this| match (method, args) {
            (UnwrapOr | Or | MapOr, [fallback, ..]) => Ok(fallback.clone()),
            (UnwrapOrElse, [function]) => this.apply(function.clone(), Vec::new()),
            _ => Ok(this.zero(result).into()),
        })
    }
}
