//! Inlines functions, methods and closures.

use std::rc::Rc;

use super::value::{Closure, Place, Value};
use super::{Flow, Frame, Lowering, refuse, variant};
use crate::base::element::{Kind, Type};
use crate::base::fault::Site;
use crate::language::tree::{self, Adapter, Body, BuiltIn, Call, Expr, Function, Pattern, Slot};
use crate::runtime::nan;

const HIDDEN_FUNCTION: &str = "this name leads to a function without `#[roc_device]`, which hides a \
    device function or a built-in one; mark that function, or call the other by its full path";
const HIDDEN_METHOD: &str = "device code cannot tell this generic method of a trait from an inherent \
    one of its name; call it as `Trait::method(receiver, ..)`";
const WRONG_INDEX: &str = "another method of this name takes `&mut self`, so device code cannot tell \
    `Index` from `IndexMut` here; write `(&x[i]).method()`";

impl Lowering {
    /// What `describe` gives. It runs once, however often its function is called.
    pub(super) fn function(&mut self, describe: fn() -> Function) -> Function {
        self.functions.entry(describe as usize).or_insert_with(describe).clone()
    }

    /// A call's slot and its function, if that is the one that rustc resolved the call to.
    fn callee(&mut self, slot: usize, site: &'static Site) -> Flow<(Call, Function)> {
        let Slot::Call(call) = self.frame.slots[slot].clone() else {
            return refuse("this is not a call");
        };
        let function = self.function(call.describe);
        let is_hidden = call.names.as_ref().is_some_and(|names| !names.agree_on(&function));
        if is_hidden || call.is_doubtful {
            self.at(site);
            return refuse(if is_hidden { HIDDEN_FUNCTION } else { HIDDEN_METHOD });
        }
        Ok((call, function))
    }

    pub(super) fn call_expr(
        &mut self,
        slot: usize,
        args: &'static [Expr],
        site: &'static Site,
    ) -> Flow {
        let (Call { result, evaluate, .. }, function) = self.callee(slot, site)?;
        let args = self.exprs(args)?;
        self.at(site);
        match (function, evaluate, &args[..]) {
            (Function::Rust(body, slots), ..) => self.inline(body, slots, args),
            (Function::Intrinsic(intrinsic), ..) => self.intrinsic(intrinsic, args, &result),
            (Function::BuiltIn(BuiltIn::Numeric(operation)), ..) => {
                self.numeric(operation, args, &result)
            }
            (Function::BuiltIn(BuiltIn::Constructor(name)), ..) if result.is_tagged() => {
                self.variant(&result, variant::find(&result, name)?.0, args)
            }
            (Function::BuiltIn(BuiltIn::Constructor(_)), ..) => {
                let fields = args.into_iter().zip(result.parts());
                let fields = fields.map(|(field, ty)| self.coerce(Place::Value(field), &ty));
                Ok(Value::Parts(result, fields.collect::<Flow<_>>()?))
            }
            (Function::BuiltIn(BuiltIn::Extreme(is_max)), _, [a, b]) => {
                self.extreme(is_max, [a.clone(), b.clone()], &result)
            }
            (Function::BuiltIn(BuiltIn::ArrayFromFn), _, [function]) => {
                self.array_from_fn(result, function)
            }
            (Function::BuiltIn(BuiltIn::IterFromFn), _, [function]) => {
                Ok(self.generated(function.clone()))
            }
            (Function::BuiltIn(BuiltIn::OnHost), Some(evaluate), _) => {
                match self.implementation(Kind::Default, &[&result], |_| true) {
                    Some(function) => self.run(function, Vec::new()),
                    None => self.constant(&result, &evaluate()),
                }
            }
            (Function::BuiltIn(BuiltIn::Layout(_, bytes)), ..) => Ok(self.usize(bytes).into()),
            (Function::BuiltIn(BuiltIn::Swap), _, [a, b]) => {
                let a = self.dereference(&Place::Value(a.clone()))?;
                self.dereference(&Place::Value(b.clone())).and_then(|b| self.swap(&a, &b))
            }
            _ => refuse("this function is not available in device code"),
        }
    }

    pub(super) fn method(
        &mut self,
        receiver: &'static Expr,
        args: &'static [Expr],
        slot: usize,
        site: &'static Site,
    ) -> Flow {
        let (call, function) = self.callee(slot, site)?;
        self.used_index_mut = false;
        let place = self.place(receiver)?;
        let changes_receiver = match function {
            Function::Rust(body, _) => body.changes_receiver,
            Function::BuiltIn(BuiltIn::Slice(method)) => method.may_write(),
            Function::BuiltIn(BuiltIn::Adapter(Adapter::ByRef)) => true,
            _ => false,
        };
        if self.used_index_mut && !changes_receiver {
            self.at(site);
            return refuse(WRONG_INDEX);
        }
        let (body, slots) = match function {
            Function::Rust(body, slots) => (body, slots),
            Function::BuiltIn(method) => {
                return self.built_in_method(method, place, args, &call.result, site);
            }
            Function::Intrinsic(_) => return refuse("this function is not a method"),
        };
        // The CPU passes a copy of the receiver, even to a method that borrows it.
        let this = if body.library == Some("iter") {
            self.at(site);
            Value::Iterator(self.iterator_receiver(place, changes_receiver)?)
        } else {
            let place = self.peel(place)?;
            self.footprint.evaluate(&self.place_type(&place));
            let place = if changes_receiver { self.mutable(place)? } else { place };
            self.coerce(place, &receiver_type(body, &slots))?
        };
        let mut all = vec![this];
        all.extend(self.exprs(args)?);
        self.at(site);
        self.inline(body, slots, all)
    }

    /// Inlines the method of a user's `impl` of a standard trait.
    pub(super) fn run(&mut self, function: Function, args: Vec<Value>) -> Flow {
        let Function::Rust(body, slots) = function else { return refuse("this is not a method") };
        let site = self.site;
        let value = self.inline(body, slots, args)?;
        self.at(site);
        Ok(value)
    }

    pub(super) fn inline(
        &mut self,
        body: &'static Body,
        slots: Rc<[Slot]>,
        args: Vec<Value>,
    ) -> Flow {
        let outer = std::mem::take(&mut self.footprint);
        self.footprint.declare(&slots);
        let (caller, called_at) =
            (body.tracks_caller.then_some(self.site), Some(self.users_site()));
        let frame = Frame { caller, called_at, ..Frame::new(slots) };
        let value = self.enter(frame, body.params, args, &body.expr, body.result);
        self.footprint.returned_to(outer);
        value
    }

    pub(super) fn closure(&mut self, code: &'static tree::Closure) -> Flow {
        let Frame { caller, called_at, .. } = self.frame;
        let mut frame = Frame { caller, called_at, ..Frame::new(self.frame.slots.clone()) };
        let captured =
            code.captures.iter().filter_map(|n| Some((*n, self.frame.locals.get(n)?.clone())));
        frame.locals.extend(captured);
        self.own_state(Closure { code, frame })
    }

    /// A closure that shares no variable which it owns. A `move` closure gets copies when it is
    /// made, and again whenever it is copied itself.
    pub(super) fn own_state(&mut self, mut closure: Closure) -> Flow {
        for local in closure.code.captures.iter().filter(|_| closure.code.moves) {
            let Some(place) = closure.frame.locals.get_mut(local) else { continue };
            *place = match &*place {
                Place::Memory(_) => {
                    let value = self.read(place);
                    self.mutable(Place::Value(value))?
                }
                _ => Place::Value(self.copy(place)?),
            };
        }
        Ok(Value::Closure(Rc::new(closure)))
    }

    /// The value in a place, as a use by value takes it.
    pub(super) fn copy(&mut self, place: &Place) -> Flow {
        match self.read(place) {
            Value::Closure(closure) => self.own_state(Closure::clone(&closure)),
            value => Ok(value),
        }
    }

    pub(super) fn apply(&mut self, callee: Value, args: Vec<Value>) -> Flow {
        match self.follow(callee)? {
            Value::Closure(closure) => {
                // A closure shares the slots of the function around it, which has declared them.
                let (outer, Closure { code, frame }) =
                    (std::mem::take(&mut self.footprint), &*closure);
                let value = self.enter(frame.clone(), code.params, args, &code.body, code.result);
                self.footprint.returned_to(outer);
                value
            }
            Value::Function(body, slots, captured) => {
                // A `roc_fn!` has one copy for the CPU, and that wraps on overflow.
                let checks = std::mem::take(&mut self.overflow_checks);
                let checks_nan = nan::checks_code_in(body.site.file);
                let outer = std::mem::replace(&mut self.program.checks_nan, checks_nan);
                let value = self.inline(body, slots, [args, captured].concat());
                (self.overflow_checks, self.program.checks_nan) = (checks, outer);
                value
            }
            _ => refuse("only a closure written in device code can be called as a value"),
        }
    }

    fn enter(
        &mut self,
        frame: Frame,
        params: &'static [Pattern],
        args: Vec<Value>,
        body: &'static Expr,
        result: usize,
    ) -> Flow {
        let caller = std::mem::replace(&mut self.frame, frame);
        let mut pairs = params.iter().zip(args);
        let bound = pairs.try_for_each(|(param, arg)| self.pattern(param, Place::Value(arg), None));
        let value = bound.and_then(|()| self.labelled(0, body, Some(self.slot_type(result))));
        self.frame = caller;
        value
    }
}

/// The type of a method's `self`.
fn receiver_type(body: &Body, slots: &[Slot]) -> Type {
    slots[body.param_types[0].expect("`self` is no closure")].ty().clone()
}
