//! `for` loops. Every iterator becomes a count, and a way to make the item at each position.

use std::rc::Rc;

use super::value::{Place, Range, Value};
use super::{Flow, Lowering, refuse};
use crate::base::element::Scalar;
use crate::ir::{BinOp, Op, Space, Stmt, Temp};
use crate::language::reason;
use crate::language::tree::{Adapter, Expr, Pattern};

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

    /// `into_iter`. A range stays one, for a loop to count over.
    pub(super) fn iterate(&mut self, source: Value) -> Flow {
        match source {
            Value::Range(_) => Ok(source),
            _ => self.sequence(source).map(Value::Sequence),
        }
    }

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

    pub(super) fn elements(&mut self, base: &Place) -> Flow<Sequence> {
        let (count, first) = (self.len(base)?, self.first(base)?);
        Ok(Sequence::new(count, move |this, position| Ok(this.offset(first, position).into())))
    }

    /// A range without its step. One that spans every `u64` loses an item that no loop gets to.
    fn numbers(&mut self, range: Range, backwards: bool) -> Flow<Sequence> {
        let Some(start) = range.start else { return refuse("this range has no start") };
        let scalar = self.scalar(start);
        let Some(end) = range.end else {
            // As in a release build of Rust, an open range wraps and never ends.
            return Ok(counting(self.usize(usize::MAX), start, BinOp::Add, scalar));
        };
        let inclusive = range.inclusive;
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
        Ok(counting(count, from, op, scalar))
    }

    fn stepped(&mut self, sequence: Sequence, step: Temp) -> Sequence {
        let count = self.call("div_ceil", &[sequence.count, step]);
        sequence.moved(count, BinOp::Mul, step)
    }

    /// `other` is the adapter's argument, or `()`.
    pub(super) fn adapter(&mut self, adapter: Adapter, source: Value, other: Value) -> Flow {
        if adapter == Adapter::StepBy {
            let step = self.whole(&other)?;
            let zero = self.with(BinOp::Eq, step, 0);
            self.fail_if(zero, reason::ZERO_STEP);
        }
        match (adapter, source) {
            (Adapter::StepBy, Value::Range(range @ Range { step: None, .. })) => {
                Ok(Value::Range(Range { step: Some(self.whole(&other)?), ..range }))
            }
            (Adapter::Rev, Value::Range(range @ Range { step: None, .. })) => {
                self.numbers(range, true).map(Value::Sequence)
            }
            (_, source) => {
                let source = self.sequence(source)?;
                self.adapt(adapter, source, other).map(Value::Sequence)
            }
        }
    }

    fn adapt(&mut self, adapter: Adapter, source: Sequence, other: Value) -> Flow<Sequence> {
        let count = source.count;
        Ok(match adapter {
            Adapter::Copied => copied(source),
            Adapter::Rev => source.moved(count, BinOp::Sub, self.with(BinOp::Sub, count, 1)),
            Adapter::StepBy => self.whole(&other).map(|step| self.stepped(source, step))?,
            Adapter::Take => self
                .whole(&other)
                .map(|most| Sequence { count: self.call("min", &[count, most]), ..source })?,
            Adapter::Skip => {
                let skipped = self.whole(&other)?;
                source.moved(self.call("saturating_sub", &[count, skipped]), BinOp::Add, skipped)
            }
            Adapter::Enumerate => Sequence::new(count, move |this, position| {
                (source.item)(this, position).map(|item| this.tuple(vec![position.into(), item]))
            }),
            Adapter::Zip => {
                let other = self.sequence(other)?;
                Sequence::new(self.call("min", &[count, other.count]), move |this, position| {
                    let pair = vec![(source.item)(this, position)?, (other.item)(this, position)?];
                    Ok(this.tuple(pair))
                })
            }
        })
    }

    pub(super) fn range_contains(&mut self, range: Range, value: Value) -> Flow {
        let value = self.follow(value)?;
        if self.type_of(&value).scalar().is_none() {
            return refuse("device code has ranges of numbers only; compare with `<` and `<=`");
        }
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

/// `count` numbers of the type `scalar`, which go up or down from `first`.
fn counting(count: Temp, first: Temp, op: BinOp, scalar: Scalar) -> Sequence {
    Sequence::new(count, move |this, position| {
        let position = this.cast(position, scalar);
        Ok(this.binary(op, first, position).into())
    })
}

fn copied(references: Sequence) -> Sequence {
    Sequence::new(references.count, move |this, position| {
        let reference = (references.item)(this, position)?;
        this.dereference(&Place::Value(reference)).map(|place| this.read(&place))
    })
}
