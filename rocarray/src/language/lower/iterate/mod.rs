//! Iterators. They exist only while a kernel is lowered, and end as loops.
//!
//! Where the number of items is known in advance, an iterator is a count and a way to make the item at
//! each position, so that its loop is one that the prover understands. This file makes iterators of
//! values, `adapt` makes iterators of iterators, and `run` writes the code that yields their items.

mod adapt;
mod run;

use std::rc::Rc;

use super::value::{Place, Range, Value};
use super::{Flow, Lowering, refuse};
use crate::base::element::{Kind, Scalar, Type};
use crate::ir::{BinOp, Label, Temp};

/// Makes the item at a position.
type Item = Rc<dyn Fn(&mut Lowering, Temp) -> Flow>;
type Action<T> = Rc<dyn Fn(&mut Lowering) -> Flow<T>>;
/// Makes an item of an item, or leaves by the label to do what its stage's `otherwise` says.
type Step = Rc<dyn Fn(&mut Lowering, Value, Label) -> Flow>;
/// Gives the next item, or leaves by the label if there is none.
type Next = Rc<dyn Fn(&mut Lowering, Label) -> Flow>;

#[derive(Clone)]
pub(super) struct Iter {
    form: Rc<Form>,
    /// Makes the same items from the back.
    reverse: Option<Action<Iter>>,
    /// Whether it is `&mut` of an iterator.
    is_lent: bool,
}

enum Form {
    Counted(Counted),
    Stage(Iter, Stage),
    Chain(Iter, Iter),
    Flatten(Iter),
    Zip(Iter, Iter),
    /// Its state is in variables, so that several places can take items from it.
    Stepped(Next),
    /// A counted one in a `mut` variable, with the variable that holds its next position.
    Started(Counted, Temp),
}

#[derive(Clone)]
struct Counted {
    count: Temp,
    item: Item,
    /// Whether making an item runs none of the user's code, so that nobody can tell if it is skipped.
    is_pure: bool,
    /// What is left to run when an item is asked for after the last.
    end: Option<Action<()>>,
    /// The same loop with a counter of a range's own type, and the item for each of its values.
    direct: Option<(Counter, Item)>,
}

#[derive(Clone, Copy)]
struct Counter {
    bounds: [Temp; 2],
    step: Option<Temp>,
}

/// Makes at most one item of each item.
#[derive(Clone)]
struct Stage {
    step: Step,
    otherwise: Otherwise,
    /// A variable with the most items that are left.
    budget: Option<Temp>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Otherwise {
    Never,
    Skip,
    Stop,
}

impl Counted {
    fn pure(count: Temp, item: impl Fn(&mut Lowering, Temp) -> Flow + 'static) -> Self {
        Self { count, item: Rc::new(item), is_pure: true, end: None, direct: None }
    }

    /// `count` of these items, from the positions that `op` makes of `operand` and `0..count`.
    fn moved(self, count: Temp, op: BinOp, operand: Temp) -> Self {
        let item = self.item;
        let item = Rc::new(move |this: &mut Lowering, position| {
            let position = this.binary(op, operand, position);
            item(this, position)
        });
        Self { count, item, direct: None, ..self }
    }

    /// `count` numbers of the type `scalar`, which go up or down from `first`.
    fn numbers(count: Temp, first: Temp, op: BinOp, scalar: Scalar) -> Self {
        Self::pure(count, move |this, position| {
            let position = this.cast(position, scalar);
            Ok(this.binary(op, first, position).into())
        })
    }
}

impl Iter {
    fn new(form: Form) -> Self {
        Self { form: Rc::new(form), reverse: None, is_lent: false }
    }

    fn with_reverse(self, reverse: impl Fn(&mut Lowering) -> Flow<Self> + 'static) -> Self {
        Self { reverse: Some(Rc::new(reverse)), ..self }
    }

    fn counted(items: Counted) -> Self {
        let this = Self::new(Form::Counted(items.clone()));
        if !items.is_pure {
            return this;
        }
        this.with_reverse(move |this| {
            let last = this.with(BinOp::Sub, items.count, 1);
            Ok(Self::counted(items.clone().moved(items.count, BinOp::Sub, last)))
        })
    }

    fn as_counted(&self) -> Option<Counted> {
        if let Form::Counted(items) = &*self.form { Some(items.clone()) } else { None }
    }

    /// Whether a copy of it has a state of its own.
    pub fn can_clone(&self) -> bool {
        self.as_counted().is_some_and(|items| items.is_pure)
    }
}

impl Lowering {
    /// `into_iter`.
    pub(super) fn iterate(&mut self, source: Value) -> Flow<Iter> {
        let ty = self.type_of(&source);
        let is_reference = matches!(ty, Type::Pointer(_) | Type::Slice(_));
        let place = self.peel(Place::Value(source))?;
        self.iterate_place(place, is_reference)
    }

    /// The receiver of an iterator's method. `borrows` says whether that takes `&mut self`.
    pub(super) fn iterator_receiver(&mut self, receiver: Place, borrows: bool) -> Flow<Iter> {
        let is_reference = matches!(self.place_type(&receiver), Type::Pointer(_));
        let place = self.peel(receiver)?;
        let is_lent = matches!(&place, Place::Value(Value::Iterator(items)) if items.is_lent);
        if is_reference && !borrows && !is_lent {
            return refuse("to adapt an iterator through a `&mut`, call `by_ref()` on it first");
        }
        self.iterate_place(place, borrows)
    }

    fn iterate_place(&mut self, place: Place, is_lent: bool) -> Flow<Iter> {
        let items = match (&place, self.place_type(&place)) {
            (Place::Value(Value::Iterator(items)), _) => match &*items.form {
                Form::Started(..) if is_lent => Iter::new(Form::Stepped(self.stepper(items)?)),
                Form::Started(items, next) => {
                    let next = self.load(*next);
                    let left = self.call("saturating_sub", &[items.count, next]);
                    Iter::counted(items.clone().moved(left, BinOp::Add, next))
                }
                _ => items.clone(),
            },
            // Its length may not fit a counter.
            (_, Type::Range(item, _)) if item.is_wide() && !is_lent => {
                let copy = Place::Value(self.read(&place));
                self.mutable(copy).map(Self::range_in_place)?
            }
            (Place::Memory(_), Type::Range(..)) if is_lent => Self::range_in_place(place),
            (_, Type::Range(..)) => {
                let range = self.read(&place);
                self.numbers(&range)?
            }
            (_, Type::Struct(_) | Type::Enum(_)) => self.own_iterator(place, is_lent)?,
            (_, Type::Option(_)) if !is_lent => {
                let option = self.read(&place);
                let (present, payload) = (self.leaf_part(&option, 0)?, self.part(&option, 1)?);
                let count = self.cast(present, Scalar::U64);
                Iter::counted(Counted::pure(count, move |_, _| Ok(payload.clone())))
            }
            _ if is_lent => self.elements(&place)?,
            _ => {
                let array = Place::Value(self.read(&place));
                let (count, first) = (self.len(&array)?, self.first(&array)?);
                Iter::counted(Counted::pure(count, move |this, position| {
                    let element = this.offset(first, position);
                    Ok(this.load(element).into())
                }))
            }
        };
        Ok(Iter { is_lent: is_lent || items.is_lent, ..items })
    }

    /// References to the elements of an array or a slice.
    pub(super) fn elements(&mut self, base: &Place) -> Flow<Iter> {
        let (count, first) = (self.len(base)?, self.first(base)?);
        Ok(Iter::counted(Counted::pure(count, move |this, at| Ok(this.offset(first, at).into()))))
    }

    /// A range that spans every `u64` loses an item that no loop gets to.
    fn numbers(&mut self, range: &Value) -> Flow<Iter> {
        let Range { start: Some(start), end, inclusive } = self.bounds(range)? else {
            return refuse("this range has no start");
        };
        if self.is_wide(start) {
            return refuse("put this range of 128-bit integers in a `mut` variable");
        }
        let scalar = self.scalar(start);
        let Some(end) = end else {
            // As in a release build of Rust, an open range wraps and never ends.
            let endless = Counted::numbers(self.usize(usize::MAX), start, BinOp::Add, scalar);
            return Ok(Iter::counted(endless));
        };
        let any = self.has_next(range, [start, end], inclusive)?;
        let [low, high] = [start, end].map(|bound| self.cast(bound, Scalar::U64));
        let (mut count, zero, one) =
            (self.binary(BinOp::Sub, high, low), self.usize(0), self.usize(1));
        if inclusive {
            count = self.call("saturating_add", &[count, one]);
        }
        let count = self.select(any, count, zero);
        let item: Item = Rc::new(|_, counter| Ok(counter.into()));
        let direct = (!inclusive).then_some((Counter { bounds: [start, end], step: None }, item));
        let forwards = Counted { direct, ..Counted::numbers(count, start, BinOp::Add, scalar) };
        Ok(Iter::counted(forwards).with_reverse(move |this| {
            let last = this.with(BinOp::Sub, end, (!inclusive).into());
            Ok(Iter::counted(Counted::numbers(count, last, BinOp::Sub, scalar)))
        }))
    }

    fn has_next(&mut self, range: &Value, [start, end]: [Temp; 2], inclusive: bool) -> Flow<Temp> {
        if !inclusive {
            return Ok(self.binary(BinOp::Lt, start, end));
        }
        let (ordered, exhausted) = (self.binary(BinOp::Le, start, end), self.leaf_part(range, 2)?);
        let is_fresh = self.not(exhausted);
        Ok(self.binary(BinOp::BitAnd, is_fresh, ordered))
    }

    /// Takes its items out of the range in a variable.
    fn range_in_place(place: Place) -> Iter {
        let (forwards, backwards) =
            (Self::range_end(place.clone(), false), Self::range_end(place, true));
        forwards.with_reverse(move |_| Ok(backwards.clone()))
    }

    /// The same from its start, or from its end if `is_back`.
    fn range_end(place: Place, is_back: bool) -> Iter {
        Iter::new(Form::Stepped(Rc::new(move |this, none| {
            let range = this.read(&place);
            let Range { start: Some(start), end, inclusive } = this.bounds(&range)? else {
                return refuse("this range has no start");
            };
            let old = end.filter(|_| is_back).unwrap_or(start);
            let mut next = this.with(if is_back { BinOp::Sub } else { BinOp::Add }, old, 1);
            if let Some(end) = end {
                this.has_next(&range, [start, end], inclusive)
                    .and_then(|any| this.require(any, none))?;
                if inclusive {
                    let (is_last, flag) =
                        (this.binary(BinOp::Eq, start, end), this.field(&place, 2)?);
                    this.write(&flag, is_last.into())?;
                    next = this.select(is_last, old, next);
                }
            }
            this.field(&place, is_back.into()).and_then(|field| this.write(&field, next.into()))?;
            Ok(if is_back && !inclusive { next } else { old }.into())
        })))
    }

    /// A user's type with an `impl Iterator`.
    fn own_iterator(&mut self, place: Place, is_lent: bool) -> Flow<Iter> {
        let ty = self.place_type(&place);
        let Some(next) = self.implementation(Kind::Iterator, &[&ty], |_| true) else {
            return refuse(
                "put `#[roc_device]` on this type's `impl Iterator`, and declare any bounds of that \
                 `impl` on the type too",
            );
        };
        let place = if is_lent { place } else { Place::Value(self.read(&place)) };
        let state = self.mutable(place).map(|state| self.borrow(state))?;
        Ok(Iter::new(Form::Stepped(Rc::new(move |this, none| {
            let item = this.run(next.clone(), vec![state.clone()])?;
            this.payload_or(&item, none)
        }))))
    }

    /// `iter::from_fn`.
    pub(super) fn generated(&mut self, function: Value) -> Value {
        Value::Iterator(Iter::new(Form::Stepped(Rc::new(move |this, none| {
            let item = this.apply(function.clone(), Vec::new())?;
            this.payload_or(&item, none)
        }))))
    }

    fn payload_or(&mut self, option: &Value, none: Label) -> Flow {
        self.leaf_part(option, 0).and_then(|present| self.require(present, none))?;
        self.part(option, 1)
    }

    /// The iterator as a `mut` variable holds it.
    pub(super) fn started(&mut self, items: &Iter) -> Flow<Iter> {
        let form = match &*items.form {
            Form::Started(..) | Form::Stepped(_) => return Ok(items.clone()),
            Form::Counted(items) => Form::Started(items.clone(), self.state_from(0)),
            _ => Form::Stepped(self.stepper(items)?),
        };
        Ok(Iter { is_lent: items.is_lent, ..Iter::new(form) })
    }

    /// A variable that starts with this value.
    fn state(&mut self, value: Temp) -> Temp {
        let variable = self.variable(&self.program.ty(value).clone());
        self.write_to(variable, value);
        variable
    }

    fn state_from(&mut self, number: usize) -> Temp {
        let number = self.usize(number);
        self.state(number)
    }

    /// Adds to a variable, and gives what it held.
    fn advance(&mut self, variable: Temp, op: BinOp) -> Temp {
        let old = self.load(variable);
        let new = self.with(op, old, 1);
        self.write_to(variable, new);
        old
    }
}
