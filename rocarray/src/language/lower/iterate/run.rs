//! Writes the code that yields an iterator's items.
//!
//! To run through all of them, the loop of the source *pushes* each item through the adapters, which
//! gives the loops that one would write by hand. To take them one at a time, a *stepper* pulls them.

use std::rc::Rc;

use super::{Counted, Counter, Form, Iter, Next, Otherwise, Stage};
use crate::base::element::{Scalar, Type};
use crate::ir::{BinOp, Label, Op, Space, Stmt, Temp};
use crate::language::lower::value::{Place, Value};
use crate::language::lower::{Flow, Lowering, Stop, refuse};
use crate::language::tree::{Expr, Pattern};

type Sink<'a> = &'a mut dyn FnMut(&mut Lowering, Value) -> Flow<()>;

const NO_STEPS: &str = "device code runs `flat_map` and `flatten` only from start to end, without \
    barriers or wave operations; write nested `for` loops, or put it on the left of `zip`";

impl Iter {
    /// Whether pushing takes one iteration of one loop for each item.
    fn is_regular(&self) -> bool {
        match &*self.form {
            Form::Counted(_) | Form::Stepped(_) | Form::Started(..) => true,
            Form::Stage(source, stage) => stage.otherwise != Otherwise::Skip && source.is_regular(),
            Form::Zip(left, _) => left.is_regular(),
            Form::Chain(..) | Form::Flatten(_) => false,
        }
    }
}

impl Lowering {
    /// A loop over `start..end`.
    pub(in crate::language::lower) fn count(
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

    pub(in crate::language::lower) fn for_loop(
        &mut self,
        pattern: &'static Pattern,
        source: &'static Expr,
        body: &'static Expr,
        unroll: Option<u32>,
    ) -> Flow {
        let items = self.expr(source).and_then(|source| self.iterate(source))?;
        self.each(&items, unroll, &mut |this, item| {
            this.pattern(pattern, Place::Value(item), None)?;
            this.expr(body).map(drop)
        })?;
        Ok(Value::unit())
    }

    /// `sum` or `product`, which start as `std`'s and the `half` crate's do.
    pub(in crate::language::lower) fn total(&mut self, op: BinOp, items: &Iter, ty: &Type) -> Flow {
        let is_half = matches!(ty, Type::Scalar(Scalar::F16 | Scalar::Bf16));
        let running = if is_half { Type::Scalar(Scalar::F32) } else { ty.clone() };
        let (site, start) = (self.site, self.usize((op == BinOp::Mul).into()));
        let mut start = self.convert(start, &running).and_then(|start| self.whole(&start))?;
        if op == BinOp::Add && ty.scalar().is_some_and(Scalar::is_float) {
            start = self.define(running.clone(), Op::Negate(start));
        }
        let total = self.state(start);
        self.each(items, None, &mut |this, item| {
            this.at(site);
            let item = this.follow(item).and_then(|item| this.whole(&item))?;
            let (old, item) = (this.load(total), this.convert(item, &running)?);
            this.arithmetic(op, old.into(), item).and_then(|new| this.store(total, &new))
        })?;
        let total = self.load(total);
        self.convert(total, ty)
    }

    fn each(&mut self, items: &Iter, unroll: Option<u32>, sink: Sink<'_>) -> Flow<()> {
        let (block, result) = self.detached(|this| this.push(items, unroll, sink));
        // Work-items meet by the iterations of Rust's loop, and that has one for each item.
        let meets = |op: &Op| op.is_wave() || matches!(op, Op::Barrier(..));
        if items.is_regular() || !self.program.defines(&block, meets) {
            self.block.extend(block);
            return result;
        }
        let next = self.stepper(items)?;
        self.pull_all(&next, sink)
    }

    fn pull_all(&mut self, next: &Next, sink: Sink<'_>) -> Flow<()> {
        self.attempt(|this, done| {
            this.forever(|this| next(this, done).and_then(|item| sink(this, item)))
        })
    }

    fn push(&mut self, items: &Iter, unroll: Option<u32>, sink: Sink<'_>) -> Flow<()> {
        match &*items.form {
            Form::Counted(Counted { count, item, end, direct, .. }) => {
                let (Counter { bounds, step }, item) = direct.clone().unwrap_or_else(|| {
                    (Counter { bounds: [self.usize(0), *count], step: None }, item.clone())
                });
                self.count(bounds, step, |this, at| {
                    item(this, at).and_then(|item| sink(this, item))
                })?;
                if let Some(Stmt::Count { unroll: hint, .. }) = self.block.last_mut() {
                    *hint = unroll;
                }
                end.as_ref().map_or(Ok(()), |end| end(self))
            }
            Form::Stage(source, Stage { step, otherwise, budget }) => self.attempt(|this, stop| {
                this.require_budget(*budget, stop)?;
                this.push(source, unroll, &mut |this, item| {
                    this.attempt(|this, skip| {
                        let fails = if *otherwise == Otherwise::Skip { skip } else { stop };
                        step(this, item, fails).and_then(|item| sink(this, item))?;
                        budget.map(|budget| this.advance(budget, BinOp::Sub));
                        this.require_budget(*budget, stop)
                    })
                })
            }),
            Form::Chain(first, second) => {
                self.push(first, unroll, sink).and_then(|()| self.push(second, unroll, sink))
            }
            Form::Flatten(outer) => self.push(outer, unroll, &mut |this, inner| {
                this.iterate(inner).and_then(|inner| this.push(&inner, None, sink))
            }),
            Form::Zip(left, right) => {
                let right = self.stepper(right)?;
                self.attempt(|this, done| {
                    this.push(left, unroll, &mut |this, first| {
                        let pair =
                            right(this, done).map(|second| this.tuple(vec![first, second]))?;
                        sink(this, pair)
                    })
                })
            }
            Form::Stepped(_) | Form::Started(..) => {
                self.stepper(items).and_then(|next| self.pull_all(&next, sink))
            }
        }
    }

    fn require_budget(&mut self, budget: Option<Temp>, none: Label) -> Flow<()> {
        let Some(budget) = budget else { return Ok(()) };
        let left = self.load(budget);
        let any = self.with(BinOp::Ne, left, 0);
        self.require(any, none)
    }

    /// Sets up the variables that hold an iterator's state.
    pub(super) fn stepper(&mut self, items: &Iter) -> Flow<Next> {
        Ok(match &*items.form {
            Form::Stepped(next) => next.clone(),
            Form::Counted(items) => counted_stepper(items.clone(), self.state_from(0)),
            Form::Started(items, next) => counted_stepper(items.clone(), *next),
            Form::Stage(source, stage) => {
                self.stepper(source).map(|next| self.stage_stepper(next, stage))?
            }
            Form::Flatten(_) => return refuse(NO_STEPS),
            Form::Zip(left, right) => {
                let (left, right) = (self.stepper(left)?, self.stepper(right)?);
                Rc::new(move |this, none| {
                    let pair = vec![left(this, none)?, right(this, none)?];
                    Ok(this.tuple(pair))
                })
            }
            Form::Chain(first, second) => {
                let (first, second, open) =
                    (self.stepper(first)?, self.stepper(second)?, self.state_from(1));
                Rc::new(move |this, none| {
                    this.joined(|this, found| {
                        this.attempt(|this, ended| {
                            this.require_budget(Some(open), ended)?;
                            first(this, ended).and_then(|item| this.leave(found, item))
                        })?;
                        this.close(open);
                        second(this, none)
                    })
                })
            }
        })
    }

    fn close(&mut self, budget: Temp) {
        let zero = self.usize(0);
        self.write_to(budget, zero);
    }

    fn stage_stepper(&mut self, source: Next, stage: &Stage) -> Next {
        let Stage { step, otherwise, budget } = stage.clone();
        let open = (otherwise == Otherwise::Stop).then(|| self.state_from(1));
        Rc::new(move |this, none| {
            this.require_budget(budget.or(open), none)?;
            budget.map(|budget| this.advance(budget, BinOp::Sub));
            if otherwise == Otherwise::Never {
                return source(this, none).and_then(|item| step(this, item, none));
            }
            this.joined(|this, found| {
                let once = |this: &mut Self| {
                    this.attempt(|this, fails| {
                        let item = source(this, none).and_then(|item| step(this, item, fails))?;
                        this.leave(found, item)
                    })
                };
                let Some(open) = open else { return this.forever(once) };
                once(this)?;
                this.close(open);
                this.leave(none, Value::unit())
            })
        })
    }

    /// A loop that only a `break` leaves.
    pub(in crate::language::lower) fn forever<T>(
        &mut self,
        build: impl FnOnce(&mut Self) -> Flow<()>,
    ) -> Flow<T> {
        let body = self.loop_body(build)?;
        match body.last() {
            // It never repeats, as in `next`.
            Some(Stmt::Break { when: None, .. }) => self.block.extend(body),
            _ => self.block.push(Stmt::Loop(body)),
        }
        Err(Stop::Diverged)
    }
}

/// `next` is the variable with the next position. It passes the count once `end` has run.
fn counted_stepper(items: Counted, next: Temp) -> Next {
    Rc::new(move |this, none| {
        let position = this.load(next);
        if let Some(end) = &items.end {
            let is_at_end = this.binary(BinOp::Eq, position, items.count);
            this.when(is_at_end, |this| {
                this.advance(next, BinOp::Add);
                end(this)
            })?;
        }
        let any = this.binary(BinOp::Lt, position, items.count);
        this.require(any, none)?;
        let after = this.with(BinOp::Add, position, 1);
        this.write_to(next, after);
        (items.item)(this, position)
    })
}
