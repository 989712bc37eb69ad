//! The arithmetic of reductions. Those that guard against overflow are in the prelude's `reducers.h`.

use super::code::{Generator, array_of, type_of};
use super::point::Point;
use crate::base::element::{Scalar, Type};
use crate::base::operation::Operation;
use crate::fusion::graph::{Reduction, Ty};
use crate::fusion::pass::Def;
use crate::fusion::recipe::Recipe;
use crate::ir::{BOOL, BinOp, Op, Temp};

/// One reduction, for one row.
#[derive(Clone, Copy)]
pub(super) struct Reducer {
    /// Its value in the pass.
    pub id: usize,
    pub reduction: Reduction,
    /// Of its elements.
    ty: Ty,
    /// The running result of no elements.
    pub identity: Temp,
    /// The words that a user's operator has captured.
    captured: Option<Temp>,
}

impl Reducer {
    /// Whether combining two results takes much code.
    pub fn is_long(self) -> bool {
        use Reduction::*;
        matches!(self.reduction, Variance | FloatProduct | ExpSum | User(_))
    }
}

/// A running result or its variable, for each reduction of a sweep and each row.
pub(super) type Running = Vec<(Reducer, usize, Temp)>;

/// Some elements of a row, by rising position.
pub(super) struct Batch {
    pub vectors: Vec<Vec<Temp>>,
    /// Whether each vector is in the row. Those that are come first, and the others repeat an earlier
    /// position of the row unless `needs_masks`.
    pub exists: Vec<Temp>,
    pub needs_masks: bool,
    /// The position of each vector.
    pub starts: Vec<Temp>,
}

pub(super) fn running_type(reduction: Reduction, ty: Ty, recipe: &Recipe) -> Type {
    let position = Type::Scalar(if recipe.is_long { Scalar::I64 } else { Scalar::I32 });
    match (reduction.reals(ty), ty) {
        (Some(reals), Ty::Scalar(real) | Ty::Complex(real)) => array_of(Type::Scalar(real), reals),
        _ if reduction.gives_position() => Type::Tuple([type_of(ty), position].into()),
        _ => type_of(ty),
    }
}

/// The prelude's functions that fold, combine and finish a reduction.
fn functions(reduction: Reduction) -> Option<[&'static str; 3]> {
    macro_rules! of {
        ($name:literal) => {
            Some([concat!($name, "_fold"), concat!($name, "_combine"), concat!($name, "_finish")])
        };
    }
    match reduction {
        Reduction::FloatProduct => of!("product"),
        Reduction::Mean => of!("mean"),
        Reduction::Variance => of!("variance"),
        Reduction::Norm => of!("norm"),
        Reduction::ExpSum => of!("exp_sum"),
        _ => None,
    }
}

impl Generator<'_> {
    /// `row` must have the identity of a user's reduction, and what its operator has captured.
    pub fn reducer(&mut self, id: usize, row: &Point) -> Reducer {
        let value = &self.pass.values[id];
        let Def::Reduce(reduction, _) = value.def else { unreachable!("not a reduction") };
        let ty = self.pass.values[value.operands[0]].ty;
        let (element, running) = (type_of(ty), running_type(reduction, ty, self.recipe));
        let zero = self.ir.zero(&element);
        let one = |g: &mut Self, ty: Type| {
            let one = g.int(1);
            g.op(ty, Op::Element(Operation::Cast, vec![one]))
        };
        let extreme = |g: &mut Self, name| g.op(element.clone(), Op::Call(name, vec![zero]));
        let mut identity = match reduction {
            Reduction::User(_) => row.value(value.operands[1]),
            Reduction::Product => one(self, element),
            Reduction::Min | Reduction::ArgMin => extreme(self, "greatest_of_type"),
            Reduction::Max | Reduction::ArgMax => extreme(self, "least_of_type"),
            Reduction::FloatProduct | Reduction::ExpSum => {
                let real = running.part(0);
                let mut parts = vec![self.ir.zero(&real); running.parts().len()];
                parts[0] = match reduction {
                    Reduction::ExpSum => extreme(self, "least_of_type"),
                    _ => one(self, real),
                };
                self.build(parts)
            }
            _ => self.ir.zero(&running),
        };
        if reduction.gives_position() {
            let nowhere = self.nowhere();
            identity = self.op(running, Op::Build(vec![identity, nowhere]));
        }
        let captured = self.pass.captured(value).map(|operand| row.value(operand));
        Reducer { id, reduction, ty, identity, captured }
    }

    fn nowhere(&mut self) -> Temp {
        self.int(self.index.greatest() as i64)
    }

    /// Combines two elements, for a reduction whose running result is one or is built on one.
    fn operator(&mut self, reducer: Reducer, x: Temp, y: Temp) -> Temp {
        let op = match reducer.reduction {
            Reduction::Min | Reduction::ArgMin => Op::Call("least", vec![x, y]),
            Reduction::Max | Reduction::ArgMax => Op::Call("greatest", vec![x, y]),
            Reduction::Product => Op::Element(Operation::Mul, vec![x, y]),
            Reduction::User(function) => {
                let function = self.functions[&(Def::Call(function), reducer.ty)];
                let item = self.ir.usize(0);
                let call =
                    self.invocation(function, item, [x, y].into_iter().chain(reducer.captured));
                return self.ir.define(self.ty(x), call);
            }
            _ => Op::Element(Operation::Add, vec![x, y]),
        };
        self.op(self.ty(x), op)
    }

    /// Combines neighbours, then neighbouring pairs, and so on.
    pub fn tree(
        &mut self,
        items: &[Temp],
        combine: &dyn Fn(&mut Self, Temp, Temp) -> Temp,
    ) -> Temp {
        if let [only] = *items {
            return only;
        }
        let (low, high) = items.split_at(items.len() / 2);
        let (low, high) = (self.tree(low, combine), self.tree(high, combine));
        combine(self, low, high)
    }

    /// Whether `x` is the extreme `best` of some elements that it is among.
    fn reaches(&mut self, x: Temp, best: Temp) -> Temp {
        let is_equal = self.binary(BinOp::Eq, x, best);
        if !self.ir.scalar(x).is_float() {
            return is_equal;
        }
        let is_nan = self.binary(BinOp::Ne, x, x);
        self.op(BOOL, Op::Binary(BinOp::BitOr, is_equal, is_nan))
    }

    pub fn fold(&mut self, reducer: Reducer, batch: &Batch) -> Temp {
        let (reduction, width) = (reducer.reduction, batch.vectors[0].len());
        if let Some([fold, ..]) = functions(reduction) {
            let mut count = self.int(0);
            for (number, &exists) in batch.exists.iter().enumerate() {
                let so_far = self.int(number as i64 + 1);
                count = self.select(exists, so_far, count);
            }
            let (zero, all) =
                (self.ir.zero(&type_of(reducer.ty)), self.build(batch.vectors.concat()));
            let vector = self.ir.zero(&array_of(type_of(reducer.ty), width));
            return self.op(
                self.ty(reducer.identity),
                Op::Call(fold, vec![zero, reducer.identity, all, vector, count]),
            );
        }
        let identity = if reduction.gives_position() {
            self.part(reducer.identity, 0)
        } else {
            reducer.identity
        };
        let operator = move |g: &mut Self, x, y| g.operator(reducer, x, y);
        let (mut vectors, mut totals) = (batch.vectors.clone(), Vec::new());
        for (vector, &exists) in vectors.iter_mut().zip(&batch.exists) {
            // An extreme is the same if an element counts twice. A user's operator may see no dead cell.
            let is_each =
                matches!(reduction, Reduction::User(_)) || (reduction.picks() && batch.needs_masks);
            vector
                .iter_mut()
                .filter(|_| is_each)
                .for_each(|x| *x = self.select(exists, *x, identity));
            let total = self.tree(vector, &operator);
            totals.push(if is_each || reduction.picks() {
                total
            } else {
                self.select(exists, total, identity)
            });
        }
        let best = self.tree(&totals, &operator);
        if !reduction.gives_position() {
            return best;
        }
        let mut cell = self.int(0);
        for (number, &x) in vectors.concat().iter().enumerate().rev() {
            let (is_best, own) = (self.reaches(x, best), self.int(number as i64));
            cell = self.select(is_best, own, cell);
        }
        let ((vector, lane), nowhere) = (self.divide_by(cell, width), self.nowhere());
        let mut start = batch.starts[0];
        for (number, &own) in batch.starts.iter().enumerate().skip(1) {
            let is_own = self.with(BinOp::Eq, vector, number as i64);
            start = self.select(is_own, own, start);
        }
        let position = self.add(start, lane);
        let position = self.select(batch.exists[0], position, nowhere);
        self.op(self.ty(reducer.identity), Op::Build(vec![best, position]))
    }

    /// The running result of two disjoint sets of elements.
    pub fn combine(&mut self, reducer: Reducer, x: Temp, y: Temp) -> Temp {
        if let Some([_, combine, _]) = functions(reducer.reduction) {
            let zero = self.ir.zero(&type_of(reducer.ty));
            return self.op(self.ty(x), Op::Call(combine, vec![zero, x, y]));
        }
        if !reducer.reduction.gives_position() {
            return self.operator(reducer, x, y);
        }
        let values = [x, y].map(|side| self.part(side, 0));
        let (best, nowhere) = (self.operator(reducer, values[0], values[1]), self.nowhere());
        let positions = [(x, values[0]), (y, values[1])].map(|(side, value)| {
            let (is_best, position) = (self.reaches(value, best), self.part(side, 1));
            self.select(is_best, position, nowhere)
        });
        let first = self.op(self.ty(nowhere), Op::Call("min", positions.into()));
        self.op(self.ty(x), Op::Build(vec![best, first]))
    }

    pub fn finish(&mut self, reducer: Reducer, running: Temp) -> Temp {
        let value = &self.pass.values[reducer.id];
        if let (Some([.., finish]), Def::Reduce(_, over)) =
            (functions(reducer.reduction), value.def)
        {
            let mut count = self.int(1);
            for axis in self.pass.loops[over].clone() {
                let len = self.term(self.pass.lens[axis]);
                count = self.mul(count, len);
            }
            let zero = self.ir.zero(&type_of(reducer.ty));
            return self.op(type_of(value.ty), Op::Call(finish, vec![zero, running, count]));
        }
        if !reducer.reduction.gives_position() {
            return running;
        }
        let position = self.part(running, 1);
        self.cast(position, Scalar::U64)
    }
}
