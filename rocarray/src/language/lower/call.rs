//! Inlines functions, methods and closures.

use std::rc::Rc;

use super::value::{Closure, Place, Value};
use super::{Flow, Frame, Lowering, refuse};
use crate::language::tree::{Body, Expr, Function, Pattern, Slot};
use crate::runtime::Site;

/// Only recursion nests calls deeper. The macros refuse all of it that they can see.
const MAX_DEPTH: usize = 40;

impl Lowering {
    fn callee(&self, slot: usize) -> Function {
        match self.frame.slots[slot] {
            Slot::Call(_, describe) => describe(),
            _ => Function::BuiltIn,
        }
    }

    pub(super) fn call_expr(
        &mut self,
        slot: usize,
        args: &'static [Expr],
        site: &'static Site,
    ) -> Flow {
        let args = self.exprs(args)?;
        self.at(site);
        match self.callee(slot) {
            Function::Rust(body, slots) => {
                self.inline(body, slots.into(), args.into_iter().map(Place::Value).collect())
            }
            Function::Intrinsic(name) => self.intrinsic(name, args, &self.slot_type(slot)),
            Function::BuiltIn => refuse("this function is not available in device code"),
        }
    }

    pub(super) fn method(
        &mut self,
        name: &'static str,
        receiver: &'static Expr,
        args: &'static [Expr],
        slot: usize,
        site: &'static Site,
    ) -> Flow {
        let place = self.place(receiver)?;
        let Function::Rust(body, slots) = self.callee(slot) else {
            return self.built_in_method(name, place, args, &self.slot_type(slot), site);
        };
        let (ty, mut place) = (slots[body.param_types[0]].ty(), self.peel(place)?);
        // The CPU passes a copy of the receiver, even to a method that borrows it.
        self.footprint.evaluate(&self.place_type(&place));
        if body.changes_receiver {
            place = self.mutable(place)?;
        }
        let mut all = vec![self.coerce(place, ty)?];
        all.extend(self.exprs(args)?);
        self.at(site);
        self.inline(body, slots.into(), all.into_iter().map(Place::Value).collect())
    }

    pub(super) fn inline(
        &mut self,
        body: &'static Body,
        slots: Rc<[Slot]>,
        args: Vec<Place>,
    ) -> Flow {
        self.enter(Frame::new(slots), body.params, args, &body.expr, body.result)
    }

    pub(super) fn closure(
        &mut self,
        params: &'static [Pattern],
        body: &'static Expr,
        result: usize,
        moves: bool,
    ) -> Flow {
        let mut frame = self.frame.clone();
        if moves {
            let mut locals: Vec<_> = frame.locals.iter_mut().collect();
            locals.sort_by_key(|(local, _)| **local);
            for (_, place) in
                locals.into_iter().filter(|(_, place)| matches!(place, Place::Memory(_)))
            {
                let copy = Place::Value(self.read(place));
                *place = self.mutable(copy)?;
            }
        }
        Ok(Value::Closure(Rc::new(Closure { params, body, result, frame })))
    }

    pub(super) fn apply(&mut self, closure: Value, args: Vec<Value>) -> Flow {
        let Value::Closure(closure) = self.follow(closure)? else {
            return refuse("only a closure written in device code can be called as a value");
        };
        let Closure { params, body, result, frame } = &*closure;
        self.enter(
            frame.clone(),
            params,
            args.into_iter().map(Place::Value).collect(),
            body,
            *result,
        )
    }

    fn enter(
        &mut self,
        frame: Frame,
        params: &'static [Pattern],
        args: Vec<Place>,
        body: &'static Expr,
        result: usize,
    ) -> Flow {
        if self.depth == MAX_DEPTH {
            return refuse(format!(
                "calls nest {MAX_DEPTH} deep, and device code cannot recurse; write a loop"
            ));
        }
        // A closure shares the slots of the function around it, which has declared them.
        let is_function = frame.locals.is_empty();
        let caller = std::mem::replace(&mut self.frame, frame);
        let outer = std::mem::take(&mut self.footprint);
        if is_function {
            self.footprint.declare(&self.frame.slots);
        }
        self.depth += 1;
        let bound =
            params.iter().zip(args).try_for_each(|(param, arg)| self.pattern(param, arg, None));
        let value = bound.and_then(|()| self.labelled(0, body, Some(self.slot_type(result))));
        self.depth -= 1;
        let callee = std::mem::replace(&mut self.footprint, outer);
        self.footprint.call(&callee);
        self.frame = caller;
        value
    }
}
