//! One random case: a type, a shape, a formula, and where its inputs lie.

use std::fmt;

use rocarray::Operand;
use rocarray::prelude::*;
use rocarray::random::Philox;

use super::formula::{Form, Formula};
use super::placement::Placement;
use crate::arrays::Sample;
use crate::harness::Result;

/// Random choices.
pub struct Dice(pub Philox);

impl Dice {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0.below(bound as u64) as usize
    }

    pub fn percent(&mut self, chance: usize) -> bool {
        self.below(100) < chance
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// An axis length of at most `most`: tiny, a power of two, round or odd.
    fn length(&mut self, most: usize) -> usize {
        let any = (most as f64).powf(0.2 + 0.8 * self.0.uniform_f64()) as usize;
        let len = match self.below(10) {
            0..3 => self.pick(&[1, 2, 2, 3, 3, 3, 4, 4, 5, 6, 7, 8]),
            3..6 => 1 << any.ilog2(),
            6..8 => any - any % 10usize.pow(any.ilog10()),
            _ => any | 1,
        };
        len.min(most)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    F16,
    Bf16,
    F32,
    F64,
}

impl Type {
    fn size(self) -> usize {
        match self {
            Self::F16 | Self::Bf16 => 2,
            Self::F32 => 4,
            Self::F64 => 8,
        }
    }
}

pub struct Case {
    pub number: u64,
    pub ty: Type,
    /// The shape that the inputs broadcast to.
    pub shape: Vec<usize>,
    /// The axes of every reduction in the formula, in rising order.
    pub reduced: Vec<usize>,
    pub formula: Formula,
    /// One placement for each input. With `shifted`, one for the array that they are all cut from.
    placements: Vec<Placement>,
    /// The axis along which input `k` starts `k` positions in, as in a finite difference.
    shifted: Option<usize>,
}

/// An input's buffer, and its elements' positions there.
pub struct Input {
    pub buffer: usize,
    pub first: isize,
    pub strides: Vec<isize>,
}

impl Case {
    /// A case whose inputs each fit in `buffer_bytes`, and which moves a quarter to a half of that.
    pub fn new(seed: u64, number: u64, buffer_bytes: usize) -> Self {
        use Type::*;
        let dice = &mut Dice(Philox::new(seed, number));
        let ty = dice.pick(&[F32, F32, F32, F32, F16, F16, Bf16, Bf16, F64, F64]);
        let rank = dice.pick(&[1, 2, 2, 2, 3, 3, 3, 4, 4, 5]);
        let formula = Formula::random(dice);
        loop {
            let mut case = Self::draft(dice, number, ty, rank, formula.clone(), buffer_bytes);
            if case.fit(dice, buffer_bytes) {
                // A long sum overflows an `f16`, so its users take means.
                if ty == F16 && case.reduced_len() > 2048 {
                    case.formula.average();
                }
                return case;
            }
        }
    }

    /// A case with one axis of length 0, for [`fit`](Self::fit) to choose.
    fn draft(
        dice: &mut Dice,
        number: u64,
        ty: Type,
        rank: usize,
        formula: Formula,
        buffer_bytes: usize,
    ) -> Self {
        let (mut shape, mut room) = (vec![0], buffer_bytes / 16 / ty.size());
        for _ in 1..rank {
            let len = dice.length(room.min(1 << 17));
            shape.insert(dice.below(shape.len() + 1), len);
            room /= len;
        }
        let reduced = match (formula.form, dice.below(10)) {
            (Form::Map, _) => Vec::new(),
            (_, 0..3) => vec![rank - 1],
            (_, 3..6) => vec![dice.below(rank)],
            _ => {
                let chosen = 1 + dice.below((1 << rank) - 1);
                (0..rank).filter(|axis| chosen >> axis & 1 == 1).collect()
            }
        };
        let shifted = (formula.inputs > 1 && dice.percent(12)).then(|| dice.below(rank));
        let mut placements = vec![Placement::random(dice, rank)];
        for _ in 1..if shifted.is_some() { 1 } else { formula.inputs } {
            let mut placement = if dice.percent(40) {
                placements[0].clone()
            } else {
                Placement::random(dice, rank)
            };
            if dice.percent(40) {
                let chosen = 1 + dice.below((1 << rank) - 1);
                (0..rank).filter(|axis| chosen >> axis & 1 == 1).for_each(|k| placement.repeat(k));
            }
            placements.push(placement);
        }
        // As in an outer product, no input need have the whole shape.
        if formula.form == Form::Map && placements.len() > 1 && dice.percent(15) {
            let axis = dice.below(rank);
            if !placements[1].repeats(axis) {
                placements[0].repeat(axis);
            }
        }
        Self { number, ty, shape, reduced, formula, placements, shifted }
    }

    /// Sets the open axis so that the case moves the right bytes, and says whether that worked.
    fn fit(&mut self, dice: &mut Dice, buffer_bytes: usize) -> bool {
        let Some(open) = self.shape.iter().position(|&len| len == 0) else { return false };
        let wanted = buffer_bytes / 4..=buffer_bytes / 2;
        let target = wanted.start() + dice.below(*wanted.start());
        self.shape[open] = 64;
        for _ in 0..4 {
            self.shape[open] = (self.shape[open] * target / self.least_bytes()).max(1);
        }
        let len = self.shape[open];
        self.shape[open] = dice.pick(&[len, len | 1, len.next_multiple_of(64), 1 << len.ilog2()]);
        let stored = self.stored_shape();
        wanted.contains(&self.least_bytes())
            && (self.reduced.is_empty() || self.reduced_len() > 1)
            && self.placements.iter().all(|p| p.end(&stored) * self.ty.size() <= buffer_bytes)
    }

    fn reduced_len(&self) -> usize {
        self.reduced.iter().map(|&axis| self.shape[axis]).product()
    }

    /// The shape of the placements.
    fn stored_shape(&self) -> Vec<usize> {
        let mut shape = self.shape.clone();
        if let Some(axis) = self.shifted {
            shape[axis] += self.formula.inputs - 1;
        }
        shape
    }

    /// The axes that the result has.
    pub fn result_axes(&self) -> impl Iterator<Item = usize> {
        let is_kept =
            |axis: &usize| self.formula.form != Form::Reduce || !self.reduced.contains(axis);
        (0..self.shape.len()).filter(is_kept)
    }

    /// The least bytes that the case can move: each distinct input element is read once, and each
    /// output element is written once. Memory is read in sectors of 32 bytes, so a step or a slice
    /// that skips elements still counts the whole of each sector that it touches.
    pub fn least_bytes(&self) -> usize {
        let (shape, size) = (self.stored_shape(), self.ty.size());
        let read: usize = self.placements.iter().map(|p| p.sector_bytes(&shape, size)).sum();
        read + size * self.result_axes().map(|axis| self.shape[axis]).product::<usize>()
    }

    pub fn inputs(&self) -> Vec<Input> {
        let input = |k: usize| {
            let buffer = if self.shifted.is_some() { 0 } else { k };
            let (first, strides) = self.placements[buffer].layout(&self.stored_shape());
            let shift = self.shifted.map_or(0, |axis| k as isize * strides[axis]);
            Input { buffer, first: first + shift, strides }
        };
        (0..self.formula.inputs).map(input).collect()
    }

    pub fn expression<'a, T: Sample>(&self, buffers: &'a [RocArray<T>; 3]) -> Result<Expr<'a, T>> {
        let view = |k: usize| self.placements[k].view(&buffers[k], &self.stored_shape());
        let input = |k: usize| match self.shifted {
            None => view(k),
            Some(axis) => {
                let mut items = vec![(..).into(); self.shape.len()];
                items[axis] = (k..k + self.shape[axis]).into();
                view(0)?.slice(items)
            }
        };
        let inputs = (0..self.formula.inputs).map(|k| Ok(input(k)?.into_expr()));
        Ok(self.formula.expression(&inputs.collect::<Result<Vec<_>>>()?, &self.reduced))
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tight = |list: &dyn fmt::Debug| format!("{list:?}").replace(' ', "").to_lowercase();
        write!(f, "{} {} {}", tight(&self.ty), self.formula, tight(&self.shape))?;
        if !self.reduced.is_empty() {
            write!(f, " over {}", tight(&self.reduced))?;
        }
        for (input, name) in self.inputs().iter().zip('a'..) {
            let shared = if self.shifted.is_some() && name != 'a' { "=a" } else { "" };
            write!(f, " {name}{shared}{}", tight(&input.strides))?;
            if input.first != 0 {
                write!(f, "+{}", input.first)?;
            }
        }
        Ok(())
    }
}
