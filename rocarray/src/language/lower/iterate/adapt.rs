//! The adapters that `core`'s others are written with.
//!
//! Each runs the user's closures for the very items that Rust's would, even those that it drops.

use std::rc::Rc;

use super::{Action, Counted, Counter, Form, Item, Iter, Otherwise, Stage};
use crate::ir::{BinOp, Label, Temp};
use crate::language::lower::value::{Place, Value};
use crate::language::lower::{Flow, Lowering, refuse};
use crate::language::reason;
use crate::language::tree::Adapter;

fn staged(
    source: &Iter,
    otherwise: Otherwise,
    step: impl Fn(&mut Lowering, Value, Label) -> Flow + 'static,
) -> Iter {
    Iter::new(Form::Stage(source.clone(), Stage { step: Rc::new(step), otherwise, budget: None }))
}

impl Iter {
    /// Gives an iterator that is made from `source` a reverse, which `adapt` makes from the source's.
    fn reversed_from(
        self,
        source: &Self,
        adapt: impl Fn(&mut Lowering, Self) -> Flow<Self> + 'static,
    ) -> Self {
        let source = source.clone();
        self.with_reverse(move |this| this.rev(&source).and_then(|back| adapt(this, back)))
    }
}

impl Counted {
    fn finish(&self, this: &mut Lowering) -> Flow<()> {
        self.end.as_ref().map_or(Ok(()), |end| end(this))
    }

    /// Makes the items in `from..to`, and drops them.
    fn discard(&self, this: &mut Lowering, [from, to]: [Temp; 2]) -> Flow<()> {
        this.count([from, to], None, |this, position| (self.item)(this, position).map(drop))
            .map(drop)
    }

    /// `count` of these items, from `first` on and `step` apart.
    fn selected(self, this: &mut Lowering, count: Temp, [first, step]: [Option<Temp>; 2]) -> Self {
        let zero = this.usize(0);
        let index = move |this: &mut Lowering, position| {
            let position = step.map_or(position, |step| this.binary(BinOp::Mul, step, position));
            first.map_or(position, |first| this.binary(BinOp::Add, first, position))
        };
        if self.is_pure {
            return Self::pure(count, move |this, position| {
                let index = index(this, position);
                (self.item)(this, index)
            });
        }
        // The first item that has not been made when this many have been yielded.
        let unmade = move |this: &mut Lowering, yielded| {
            let (is_first, last) =
                (this.with(BinOp::Eq, yielded, 0), this.with(BinOp::Sub, yielded, 1));
            let last = index(this, last);
            let next = this.with(BinOp::Add, last, 1);
            this.select(is_first, zero, next)
        };
        let source = self.clone();
        let item: Item = Rc::new(move |this, position| {
            let gap = [unmade(this, position), index(this, position)];
            source.discard(this, gap)?;
            (source.item)(this, gap[1])
        });
        let end: Action<()> = Rc::new(move |this| {
            let rest = [unmade(this, count), self.count];
            self.discard(this, rest).and_then(|()| self.finish(this))
        });
        Self { count, item, is_pure: false, end: Some(end), direct: None }
    }
}

impl Lowering {
    /// `other` is the adapter's argument, or `()`.
    pub(in crate::language::lower) fn adapter(
        &mut self,
        adapter: Adapter,
        source: Iter,
        other: Value,
    ) -> Flow<Iter> {
        Ok(match adapter {
            Adapter::ByRef => source,
            Adapter::Map | Adapter::Project => map(&source, other, adapter == Adapter::Project),
            Adapter::Filter => tested(&source, other, Otherwise::Skip),
            Adapter::TakeWhile => tested(&source, other, Otherwise::Stop),
            Adapter::Flatten => flatten(source, false),
            Adapter::Chain => chain(source, self.iterate(other)?),
            Adapter::Zip => self.iterate(other).map(|other| self.zip(source, other))?,
            Adapter::Rev => self.rev(&source)?,
            Adapter::Enumerate => self.enumerate(&source),
            Adapter::Take => self.whole(&other).map(|most| self.take(&source, most))?,
            Adapter::Skip => self.whole(&other).map(|count| self.skip(&source, count))?,
            Adapter::StepBy => {
                let step = self.whole(&other)?;
                let is_zero = self.with(BinOp::Eq, step, 0);
                self.fail_if(is_zero, reason::ZERO_STEP);
                self.step_by(&source, step)
            }
        })
    }

    fn rev(&mut self, source: &Iter) -> Flow<Iter> {
        let Some(reverse) = &source.reverse else {
            return refuse(
                "device code cannot reverse this iterator; call `rev` before storing it",
            );
        };
        let forwards = source.clone();
        Ok(reverse(self)?.with_reverse(move |_| Ok(forwards.clone())))
    }

    fn enumerate(&mut self, source: &Iter) -> Iter {
        let Some(items) = source.as_counted() else {
            let next = self.state_from(0);
            return staged(source, Otherwise::Never, move |this, item, _| {
                let position = this.advance(next, BinOp::Add);
                Ok(this.tuple(vec![position.into(), item]))
            });
        };
        let (count, inner) = (items.count, items.item);
        let item: Item = Rc::new(move |this, position| {
            inner(this, position).map(|item| this.tuple(vec![position.into(), item]))
        });
        Iter::counted(Counted { item, direct: None, ..items }).reversed_from(
            source,
            move |this, back| {
                let positions =
                    this.rev(&Iter::counted(Counted::pure(count, |_, at| Ok(at.into()))))?;
                Ok(this.zip(positions, back))
            },
        )
    }

    fn take(&mut self, source: &Iter, most: Temp) -> Iter {
        let Some(items) = source.as_counted() else {
            let (step, budget) =
                (Rc::new(|_: &mut Self, item, _| Ok(item)), Some(self.state(most)));
            let stage = Stage { step, otherwise: Otherwise::Never, budget };
            return Iter::new(Form::Stage(source.clone(), stage));
        };
        let (len, count) = (items.count, self.call("min", &[items.count, most]));
        let end = items.end.map(|end| -> Action<()> {
            Rc::new(move |this| {
                let runs_out = this.binary(BinOp::Lt, len, most);
                this.when(runs_out, |this| end(this))
            })
        });
        let taken = Iter::counted(Counted { count, end, direct: None, ..items });
        taken.reversed_from(source, move |this, back| {
            let surplus = this.binary(BinOp::Sub, len, count);
            let rest = this.skip(&back, surplus);
            Ok(this.take(&rest, count))
        })
    }

    fn skip(&mut self, source: &Iter, skipped: Temp) -> Iter {
        let Some(items) = source.as_counted() else {
            return self.by_position(source, move |this, at| this.binary(BinOp::Ge, at, skipped));
        };
        let count = self.call("saturating_sub", &[items.count, skipped]);
        Iter::counted(items.selected(self, count, [Some(skipped), None]))
            .reversed_from(source, move |this, back| Ok(this.take(&back, count)))
    }

    fn step_by(&mut self, source: &Iter, step: Temp) -> Iter {
        let Some(items) = source.as_counted() else {
            return self.by_position(source, move |this, position| {
                let rest = this.binary(BinOp::Rem, position, step);
                this.with(BinOp::Eq, rest, 0)
            });
        };
        let direct =
            items.direct.clone().filter(|(counter, _)| items.is_pure && counter.step.is_none());
        let direct = direct.map(|(counter, item)| (Counter { step: Some(step), ..counter }, item));
        let (len, count) = (items.count, self.call("div_ceil", &[items.count, step]));
        let stepped =
            Iter::counted(Counted { direct, ..items.selected(self, count, [None, Some(step)]) });
        stepped.reversed_from(source, move |this, back| {
            let last = this.with(BinOp::Sub, len, 1);
            let surplus = this.binary(BinOp::Rem, last, step);
            let rest = this.skip(&back, surplus);
            Ok(this.step_by(&rest, step))
        })
    }

    /// The items whose positions pass a test.
    fn by_position(
        &mut self,
        source: &Iter,
        keeps: impl Fn(&mut Self, Temp) -> Temp + 'static,
    ) -> Iter {
        let next = self.state_from(0);
        staged(source, Otherwise::Skip, move |this, item, skip| {
            let position = this.advance(next, BinOp::Add);
            let is_kept = keeps(this, position);
            this.require(is_kept, skip).map(|()| item)
        })
    }

    fn zip(&mut self, first: Iter, second: Iter) -> Iter {
        let (Some(left), Some(right)) = (first.as_counted(), second.as_counted()) else {
            return Iter::new(Form::Zip(first, second));
        };
        let (lens, is_pure) = ([left.count, right.count], left.is_pure && right.is_pure);
        let (count, items) = (self.call("min", &lens), [left.item.clone(), right.item.clone()]);
        let item: Item = Rc::new(move |this, position| {
            let pair = vec![items[0](this, position)?, items[1](this, position)?];
            Ok(this.tuple(pair))
        });
        // Rust may or may not make one more item on the left before the right turns out to have none.
        let end: Action<()> = Rc::new(move |this| {
            let is_longer = this.binary(BinOp::Lt, count, left.count);
            this.when(is_longer, |this| right.finish(this))?;
            let ran_out = this.not(is_longer);
            this.when(ran_out, |this| left.finish(this))
        });
        let pairs = Iter::counted(Counted {
            count,
            item,
            is_pure,
            end: (!is_pure).then_some(end),
            direct: None,
        });
        if is_pure {
            return pairs;
        }
        pairs.with_reverse(move |this| {
            let mut trimmed = |side: &Iter, len| {
                let (back, surplus) = (this.rev(side)?, this.binary(BinOp::Sub, len, count));
                Ok(this.skip(&back, surplus))
            };
            let (first, second) = (trimmed(&first, lens[0])?, trimmed(&second, lens[1])?);
            Ok(this.zip(first, second))
        })
    }
}

/// `is_pure` says that `function` is the library's, and has no effects.
fn map(source: &Iter, function: Value, is_pure: bool) -> Iter {
    let after = |inner: Item| -> Item {
        let function = function.clone();
        Rc::new(move |this, at| {
            inner(this, at).and_then(|item| this.apply(function.clone(), vec![item]))
        })
    };
    let mapped = match source.as_counted() {
        Some(items) => Iter::counted(Counted {
            item: after(items.item),
            direct: items.direct.map(|(counter, item)| (counter, after(item))),
            is_pure: is_pure && items.is_pure,
            ..items
        }),
        None => {
            let function = function.clone();
            staged(source, Otherwise::Never, move |this, item, _| {
                this.apply(function.clone(), vec![item])
            })
        }
    };
    mapped.reversed_from(source, move |_, back| Ok(map(&back, function.clone(), is_pure)))
}

fn tested(source: &Iter, test: Value, otherwise: Otherwise) -> Iter {
    let function = test.clone();
    let kept = staged(source, otherwise, move |this, item, fails| {
        let verdict =
            this.apply(function.clone(), vec![this.borrow(Place::Value(item.clone()))])?;
        this.whole(&verdict).and_then(|passes| this.require(passes, fails)).map(|()| item)
    });
    kept.reversed_from(source, move |_, back| Ok(tested(&back, test.clone(), otherwise)))
}

fn chain(first: Iter, second: Iter) -> Iter {
    Iter::new(Form::Chain(first.clone(), second.clone()))
        .with_reverse(move |this| Ok(chain(this.rev(&second)?, this.rev(&first)?)))
}

fn flatten(source: Iter, backwards: bool) -> Iter {
    let inner = staged(&source, Otherwise::Never, move |this, item, _| {
        let items = this.iterate(item)?;
        if backwards { this.rev(&items) } else { Ok(items) }.map(Value::Iterator)
    });
    Iter::new(Form::Flatten(inner))
        .reversed_from(&source, move |_, back| Ok(flatten(back, !backwards)))
}
