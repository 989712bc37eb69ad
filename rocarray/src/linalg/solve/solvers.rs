//! A stack of square matrices, factored so that it can solve.

use std::fmt;

use super::batched::{Effort, Packed, Structure};
use super::solver::Solver;
use super::stack::{Batch, Stack, check_size, put, reshaped, right_sides};
use crate::linalg::{Evaluated, Field};
use crate::runtime::{Operation, capture};
use crate::{ArrayView, Element, Result, RocArray, s};

pub(super) struct Solvers<T> {
    pub batch: Batch,
    pub sides: [usize; 2],
    together: Option<Together<T>>,
    /// The matrices that a library has factored, by index. These overrule the kernel.
    alone: Vec<(usize, Solver<T>)>,
}

/// What a kernel has made of all the matrices.
struct Together<T> {
    scaled: Packed<T>,
    /// The LU factors of the matrices as they were given, if they are wanted.
    plain: Option<Packed<T>>,
    verdicts: RocArray<u32>,
    /// The matrices, if some solutions are refined against them.
    matrices: Option<RocArray<T>>,
}

impl<T: Field> Solvers<T> {
    /// If it `shows_lu`, [`factors`](Self::factors) can give those of partial pivoting.
    #[track_caller]
    pub fn of(a: &Stack<'_, T>, structure: Structure, shows_lu: bool) -> Result<Self> {
        let (sides, batch, matrices) = ([a.square_side()?; 2], a.batch.clone(), a.view());
        let (mut together, mut alone) = (None, Vec::new());
        if let Some(mut verdicts) = a.verdicts(Effort::Direct)? {
            let scaled = Packed::new(structure, true, &matrices, &mut verdicts)?;
            let plain = shows_lu.then(|| Packed::new(structure, false, &matrices, &mut verdicts));
            together =
                Some(Together { scaled, plain: plain.transpose()?, verdicts, matrices: None });
        }
        let greatest = a.finish(together.as_ref().map(|all| &all.verdicts), |index, matrix| {
            let mut solver = Solver::of(batch.operation, structure, matrix)?;
            if shows_lu {
                solver.keep_plain_factors(matrix)?;
            }
            alone.push((index, solver));
            Ok(())
        })?;
        if let Some(together) = together.as_mut().filter(|_| greatest > 0) {
            together.matrices = Some(matrices.to_owned()?);
        }
        Ok(Self { batch, sides, together, alone })
    }

    /// A stack with one factor of each matrix, whose shape is `each`.
    #[track_caller]
    pub fn factors<U: Element>(
        &self,
        each: &[usize],
        of_all: impl FnOnce(&Packed<T>) -> Result<RocArray<U>>,
        of_one: impl Fn(&Solver<T>) -> Result<RocArray<U>>,
    ) -> Result<RocArray<U>> {
        let _whole = Operation::begin();
        let of_all = |all: &Together<T>| of_all(all.plain.as_ref().unwrap_or(&all.scaled));
        self.batch.shaped(self.collect(each, of_all, |_, one| of_one(one))?)
    }

    /// Results of shape `each`, along one leading axis.
    #[track_caller]
    fn collect<U: Element>(
        &self,
        each: &[usize],
        of_all: impl FnOnce(&Together<T>) -> Result<RocArray<U>>,
        of_one: impl Fn(usize, &Solver<T>) -> Result<RocArray<U>>,
    ) -> Result<RocArray<U>> {
        let of_one =
            |index, one| of_one(index, one).map_err(|error| self.batch.blame(index, error));
        if let (1, [(_, only)]) = (self.batch.count(), &self.alone[..]) {
            return of_one(0, only)?.reshape([&[1], each].concat());
        }
        let together = self.together.as_ref().filter(|_| !each.contains(&0));
        let mut all = together.map_or_else(|| self.batch.zeros(each), of_all)?;
        for (index, one) in &self.alone {
            put(&mut all, *index, &of_one(*index, one)?)?;
        }
        Ok(all)
    }

    #[track_caller]
    pub fn solve(&self, operation: &str, b: &ArrayView<'_, T>) -> Result<RocArray<T>> {
        capture::need_results(format_args!("call `{operation}`"))?;
        let _whole = Operation::from_operands(&[b.buffer]);
        let (sides, axes) = right_sides(operation, &self.batch, self.sides, b)?;
        let (rank, side) = (axes.len(), self.sides[0]);
        let shape = [&axes, &sides.shape()[sides.shape().len() - 2..]].concat();

        // The axes along which a matrix is shared join the columns, so each is used once.
        let spare = rank - self.batch.axes.len();
        let is_shared = |&axis: &usize| axis < spare || self.batch.axes[axis - spare] == 1;
        let (shared, own): (Vec<_>, Vec<_>) = (0..rank).partition(is_shared);
        let order = [&own[..], &[rank], &shared, &[rank + 1]].concat();
        let moved = sides.broadcast(&shape[..])?.permute(&order[..])?;
        let (moved_shape, width) =
            (moved.shape().to_vec(), moved.shape()[own.len() + 1..].iter().product());
        check_size(operation, [side, width])?;
        let columns = reshaped(Evaluated::Borrowed(moved), &[self.batch.count(), side, width])?;
        let columns = columns.view();

        let mut x = self.collect(
            &[side, width],
            |all| all.scaled.solve(&all.verdicts, all.matrices.as_ref(), &columns),
            |index, one| one.solve(&columns.slice(s![index])?),
        )?;
        if width != shape[rank + 1] {
            let mut back = vec![0; order.len()];
            order.iter().enumerate().for_each(|(place, &axis)| back[axis] = place);
            x = x.reshape(moved_shape)?.permute(back)?.to_owned()?;
        }
        x.reshape(&shape[..rank + b.shape().len().min(2)])
    }
}

impl<T> fmt::Display for Solvers<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} on {}", self.batch.with(&self.sides), self.batch.device)
    }
}
