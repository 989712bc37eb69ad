//! `for` loops. Every iterator becomes a count, and a way to make the item at each position.

use std::rc::Rc;

use super::value::{Place, Range, Value};
use super::{Flow, Lowering, refuse};
use crate::base::element::Scalar;
use crate::ir::{BinOp, Op, Space, Stmt, Temp};
use crate::language::reason;
use crate::language::tree::{Expr, Pattern};
use crate::runtime::Site;

type Item = dyn Fn(&mut Lowering, Temp) -> Flow;

#[derive(Clone)]
pub(super) struct Sequence {
    count: Temp,
    item: Rc<Item>,
}

impl Sequence {
    fn new(count: Temp, item: impl Fn(&mut Lowering, Temp) -> Flow + 'static) -> Self {
        Self { count, item: Rc::new(item) }
    }

    /// `count` of these items, from the positions that `op` makes of `0..count` and `operand`.
    fn moved(self, count: Temp, op: BinOp, operand: Temp) -> Self {
        Self::new(count, move |this, position| {
            let position = this.binary(op, operand, position);
            (self.item)(this, position)
        })
    }
}

impl Lowering {
    /// A loop over `start..end`.
    pub(super) fn count(
        &mut self,
        [start, end]: [Temp; 2],
        step: Option<Temp>,
        build: impl FnOnce(&mut Self, Temp) -> Flow<()>,
    ) -> Flow {
        let counter = self.temp(self.program.ty(start).clone(), Op::Counter, Space::Unknown);
        let body = self.loop_body(|this| build(this, counter))?;
        self.block.push(Stmt::Count { counter, start, end, step, body, unroll: None });
        Ok(Value::unit())
    }

    pub(super) fn for_loop(
        &mut self,
        pattern: &'static Pattern,
        source: &'static Expr,
        body: &'static Expr,
        unroll: Option<u32>,
    ) -> Flow {
        let iterate = |this: &mut Self, item| {
            this.pattern(pattern, Place::Value(item), None)?;
            this.expr(body).map(drop)
        };
        let value = match self.expr(source)? {
            Value::Range(Range { start: Some(start), end: Some(end), inclusive: false, step }) => {
                self.count([start, end], step, |this, counter| iterate(this, counter.into()))
            }
            source => {
                let (Sequence { count, item }, zero) = (self.sequence(source)?, self.usize(0));
                self.count([zero, count], None, |this, position| {
                    item(this, position).and_then(|item| iterate(this, item))
                })
            }
        };
        if let Some(Stmt::Count { unroll: hint, .. }) = self.block.last_mut() {
            *hint = unroll;
        }
        value
    }

    /// What `into_iter` makes of a value.
    fn sequence(&mut self, source: Value) -> Flow<Sequence> {
        match source {
            Value::Sequence(sequence) => Ok(sequence),
            Value::Range(range) => {
                let numbers = self.numbers(range, false)?;
                Ok(range.step.map_or(numbers.clone(), |step| self.stepped(numbers, step)))
            }
            _ => {
                let by_value =
                    matches!(self.type_of(&source), crate::base::element::Type::Array(..));
                let place = self.peel(Place::Value(source))?;
                let elements = self.elements(&place)?;
                Ok(if by_value { copied(elements) } else { elements })
            }
        }
    }

    fn elements(&mut self, base: &Place) -> Flow<Sequence> {
        let (count, first) = (self.len(base)?, self.first(base)?);
        Ok(Sequence::new(count, move |this, position| Ok(this.offset(first, position).into())))
    }

    /// A range without its step. One that spans every `u64` loses an item that no loop gets to.
    fn numbers(&mut self, range: Range, backwards: bool) -> Flow<Sequence> {
        let Some(start) = range.start else { return refuse("this range has no start") };
        let scalar = self.scalar(start);
        let (end, inclusive) = match range.end {
            Some(end) => (end, range.inclusive),
            None => (self.integer(start, scalar.greatest()), true),
        };
        let any = self.binary(if inclusive { BinOp::Le } else { BinOp::Lt }, start, end);
        let [low, high] = [start, end].map(|bound| self.cast(bound, Scalar::U64));
        let (mut count, zero, one) =
            (self.binary(BinOp::Sub, high, low), self.usize(0), self.usize(1));
        if inclusive {
            count = self.call("saturating_add", &[count, one]);
        }
        let count = self.select(any, count, zero);
        let (from, op) = if backwards {
            (self.with(BinOp::Sub, end, (!inclusive).into()), BinOp::Sub)
        } else {
            (start, BinOp::Add)
        };
        Ok(Sequence::new(count, move |this, position| {
            let position = this.cast(position, scalar);
            Ok(this.binary(op, from, position).into())
        }))
    }

    fn stepped(&mut self, sequence: Sequence, step: Temp) -> Sequence {
        let count = self.call("div_ceil", &[sequence.count, step]);
        sequence.moved(count, BinOp::Mul, step)
    }

    pub(super) fn adapter(
        &mut self,
        name: &str,
        args: &'static [Expr],
        site: &'static Site,
    ) -> Flow {
        if matches!(name, "iter" | "iter_mut") {
            let base = self.peeled(&args[0])?;
            let base = if name == "iter" { base } else { self.mutable(base)? };
            self.at(site);
            return self.elements(&base).map(Value::Sequence);
        }
        let mut args = self.exprs(args)?.into_iter();
        self.at(site);
        let (source, other) =
            (args.next().unwrap_or_else(Value::unit), args.next().unwrap_or_else(Value::unit));
        if name == "step_by" {
            let step = self.whole(&other)?;
            let zero = self.with(BinOp::Eq, step, 0);
            self.fail_if(zero, reason::ZERO_STEP);
        }
        match (name, source) {
            ("contains", Value::Range(range)) => self.range_contains(range, other),
            ("step_by", Value::Range(range @ Range { step: None, .. })) => {
                Ok(Value::Range(Range { step: Some(self.whole(&other)?), ..range }))
            }
            ("rev", Value::Range(range @ Range { step: None, .. })) => {
                self.numbers(range, true).map(Value::Sequence)
            }
            (_, source) => self
                .sequence(source)
                .and_then(|source| self.adapt(name, source, other))
                .map(Value::Sequence),
        }
    }

    fn adapt(&mut self, name: &str, source: Sequence, other: Value) -> Flow<Sequence> {
        let count = source.count;
        Ok(match name {
            "into_iter" => source,
            "copied" | "cloned" => copied(source),
            "rev" => source.moved(count, BinOp::Sub, self.with(BinOp::Sub, count, 1)),
            "step_by" => self.whole(&other).map(|step| self.stepped(source, step))?,
            "take" => self
                .whole(&other)
                .map(|most| Sequence { count: self.call("min", &[count, most]), ..source })?,
            "skip" => {
                let skipped = self.whole(&other)?;
                source.moved(self.call("saturating_sub", &[count, skipped]), BinOp::Add, skipped)
            }
            "enumerate" => Sequence::new(count, move |this, position| {
                (source.item)(this, position).map(|item| this.tuple(vec![position.into(), item]))
            }),
            "zip" => {
                let other = self.sequence(other)?;
                Sequence::new(self.call("min", &[count, other.count]), move |this, position| {
                    let pair = vec![(source.item)(this, position)?, (other.item)(this, position)?];
                    Ok(this.tuple(pair))
                })
            }
            _ => {
                return refuse(format!(
                    "`{name}` of an iterator is not available in device code; write a `for` loop"
                ));
            }
        })
    }

    fn range_contains(&mut self, range: Range, value: Value) -> Flow {
        let value = self.follow(value)?;
        let (value, mut inside) = (self.whole(&value)?, self.truth(true));
        for (op, bound) in [
            (BinOp::Ge, range.start),
            (if range.inclusive { BinOp::Le } else { BinOp::Lt }, range.end),
        ] {
            if let Some(bound) = bound {
                let test = self.binary(op, value, bound);
                inside = self.binary(BinOp::BitAnd, inside, test);
            }
        }
        Ok(inside.into())
    }
}

fn copied(references: Sequence) -> Sequence {
    Sequence::new(references.count, move |this, position| {
        let reference = (references.item)(this, position)?;
        this.dereference(&Place::Value(reference)).map(|place| this.read(&place))
    })
}
