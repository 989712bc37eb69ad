//! The calls that make and change arrays. Each kind of statement has source lines of its own, and
//! those that fuse with each other have several, so that a fault's line tells them apart.

use rocarray::prelude::*;
use rocarray::random::Rng;
use rocarray::{Atomic, Operand, Result};

use super::program::{Change, Slot, Source, Term};
use super::values::{AnyExpr, Array, Int, build, items, typed};

/// How many lines each of `eval`, `assign_at` and `update_at` has.
pub const LINES: usize = 3;

/// What a statement runs in.
pub struct Context<'a> {
    pub array: &'a dyn Fn(Slot) -> &'a Array,
    pub iteration: usize,
    pub line: usize,
}

#[roc_kernel]
fn copy_most<T: Element>(shift: usize, x: &[T], y: &mut [T]) {
    let i = global_id().x;
    if i % 3 != 1 {
        y[i] = x[i + shift];
    }
}

impl<'a> Context<'a> {
    fn expr<T: Int>(&self, term: &Term) -> Expr<'a, T> {
        build(term, self.iteration, &|slot| (self.array)(slot).expr())
    }

    fn typed<T: Int>(&self, slot: Slot) -> &'a RocArray<T> {
        T::unwrap((self.array)(slot))
    }

    pub fn make<T: Int>(&self, source: &Source, rng: &mut Rng) -> Result<Array> {
        let all = |slots: &[Slot]| slots.iter().map(|&slot| self.typed(slot)).collect::<Vec<_>>();
        let array: Result<RocArray<T>> = match source {
            Source::Eval(term) => match self.line {
                0 => self.expr(term).eval(),
                1 => self.expr(term).eval(),
                _ => self.expr(term).eval(),
            },
            Source::Clone(from) => Ok(self.typed(*from).clone()),
            Source::Zeros(shape) => RocArray::zeros(&shape[..]),
            Source::Random(shape) => T::random(rng, shape),
            Source::Concatenate(axis, parts) => RocArray::concatenate(*axis, &all(parts)),
            Source::Stack(axis, parts) => RocArray::stack(*axis, &all(parts)),
            Source::Gather { from, axis, indices } => {
                let (from, indices) = (self.typed(*from), self.expr::<i32>(indices));
                if *axis == 0 { from.gather(indices) } else { from.gather_axis(*axis, indices) }
            }
            Source::Cumsum(term, axis) => {
                return self.expr::<i32>(term).cumsum(*axis).map(Array::I64);
            }
        };
        array.map(T::wrap)
    }

    /// Changes `array`, which has been taken out of `slot`.
    pub fn change(&self, slot: Slot, array: &mut Array, change: &Change) -> Result<()> {
        match (array, change) {
            (Array::I32(x), Change::ScatterAdd { indices, values }) => {
                self.scatter(x, indices, values)
            }
            (Array::I64(x), Change::ScatterAdd { indices, values }) => {
                self.scatter(x, indices, values)
            }
            (array, _) => typed!(array, x => self.change_typed(slot, x, change)),
        }
    }

    fn scatter<T: Int + Atomic>(
        &self,
        x: &mut RocArray<T>,
        indices: &Term,
        values: &Term,
    ) -> Result<()> {
        x.scatter_add(self.expr::<i32>(indices), self.expr::<T>(values))
    }

    fn change_typed<T: Int>(&self, slot: Slot, x: &mut RocArray<T>, change: &Change) -> Result<()> {
        match *change {
            Change::Write(ref cuts, ref term) if term.sources().contains(&slot) => {
                let items = items(cuts, self.iteration);
                match self.line {
                    _ if cuts.is_empty() => x.update(|old| self.with_old(term, slot, old)),
                    0 => x.update_at(items, |old| self.with_old(term, slot, old)),
                    1 => x.update_at(items, |old| self.with_old(term, slot, old)),
                    _ => x.update_at(items, |old| self.with_old(term, slot, old)),
                }
            }
            Change::Write(ref cuts, ref term) => {
                let (items, value) = (items(cuts, self.iteration), self.expr::<T>(term));
                match self.line {
                    _ if cuts.is_empty() => x.assign(value),
                    0 => x.assign_at(items, value),
                    1 => x.assign_at(items, value),
                    _ => x.slice_mut(items)?.assign(value),
                }
            }
            Change::CopyAcross { axis, at, upwards } => {
                let layer = |item| [vec![s![..][0]; axis], vec![item]].concat();
                let (last, first) = (layer(s![-1..][0]), layer(s![..1][0]));
                let (mut low, mut high) = x.split_at_mut(axis, at)?;
                if upwards {
                    high.assign_at(first, low.slice(last)?)
                } else {
                    low.assign_at(last, high.slice(first)?)
                }
            }
            Change::ScatterAdd { .. } => panic!("bytes have no atomic sum"),
            Change::Kernel { from, shift } => {
                let len = x.len();
                copy_most(shift, self.typed::<T>(from), x).launch(len)
            }
            Change::Upload => {
                let values = (0..x.len()).map(|i| T::wrapping((i * 7 + self.iteration) as i64));
                x.copy_from_slice(&values.collect::<Vec<_>>())
            }
            Change::SetFirst(value) => {
                x.set(vec![0; x.shape().len()], T::wrapping(value.at(self.iteration)))
            }
        }
    }

    /// The expression of an update, which reads `old` in place of the array in `slot`.
    fn with_old<'e, T: Int>(&self, term: &Term, slot: Slot, old: impl Operand<'e, T>) -> Expr<'e, T>
    where
        'a: 'e,
    {
        let old = T::erase(old.into_expr());
        let load = |from| -> AnyExpr<'e> {
            if from == slot { old.clone() } else { (self.array)(from).expr() }
        };
        build(term, self.iteration, &load)
    }
}
