//! Views and joins of host arrays, each as a copy.

use crate::model::{Host, offsets, row_major};
use rocarray::{Element, SliceItem};
use rocarray_tests::Random;

/// What a slice takes from one axis.
#[derive(Clone, Copy, Debug)]
pub enum Pick {
    One(usize),
    /// `len` positions from `low` up, taken backwards if `step` is negative.
    Run {
        low: usize,
        len: usize,
        step: isize,
    },
}

impl Pick {
    pub fn all(len: usize) -> Self {
        Self::Run { low: 0, len, step: 1 }
    }

    /// `len` positions of an axis of length `of`, with any start and step that fit.
    pub fn run(random: &mut Random, len: usize, of: usize) -> Self {
        let step: isize = [1, 1, 1, 1, -1, 2, -2, 3][random.below(8)];
        let span =
            |step: isize| (len * step.unsigned_abs() + 1).saturating_sub(step.unsigned_abs());
        let step = if span(step) <= of { step } else { step.signum() };
        Self::Run { low: random.below(of - span(step) + 1), len, step }
    }

    /// Most often nearly all of the axis, so that large arrays stay large.
    pub fn random(random: &mut Random, of: usize) -> Self {
        let len = match random.below(32) {
            0..3 if of > 0 => return Self::One(random.below(of)),
            3 => 0,
            4 => of.min(1),
            5..12 => of.div_ceil(2),
            12..22 => of.saturating_sub(1 + random.below(3)).max(of.min(1)),
            _ => return Self::all(of),
        };
        Self::run(random, len, of)
    }

    /// The item for an axis of length `of`. Odd positions are spelled from the end.
    fn item(self, of: usize) -> SliceItem {
        let spell = |at: usize| at as isize - if at % 2 == 1 && at < of { of as isize } else { 0 };
        match self {
            Self::One(at) => spell(at).into(),
            Self::Run { low, len, step } => {
                let end = if len == 0 { low } else { low + (len - 1) * step.unsigned_abs() + 1 };
                SliceItem::stepped(spell(low)..spell(end), step)
            }
        }
    }
}

pub fn items(picks: &[Pick], shape: &[usize]) -> Vec<SliceItem> {
    picks.iter().zip(shape).map(|(pick, &of)| pick.item(of)).collect()
}

/// The shape that `picks` select from `shape`, and the row-major position of each element.
pub fn selection(picks: &[Pick], shape: &[usize]) -> (Vec<usize>, Vec<usize>) {
    let (mut lengths, mut strides, mut first) = (Vec::new(), Vec::new(), 0);
    for (&pick, stride) in picks.iter().zip(row_major(shape)) {
        match pick {
            Pick::One(at) => first += at as isize * stride,
            Pick::Run { low, len, step } => {
                first += (low as isize - step.min(0) * (len as isize - 1)) * stride;
                lengths.push(len);
                strides.push(stride * step);
            }
        }
    }
    let positions = offsets(&lengths, &strides, first);
    (lengths, positions)
}

impl<T: Element> Host<T> {
    fn take(&self, shape: Vec<usize>, positions: &[usize]) -> Self {
        Self { shape, data: positions.iter().map(|&position| self.data[position]).collect() }
    }

    fn strided(&self, shape: Vec<usize>, strides: &[isize], first: isize) -> Self {
        let positions = offsets(&shape, strides, first);
        self.take(shape, &positions)
    }

    pub fn slice(&self, picks: &[Pick]) -> Self {
        let (shape, positions) = selection(picks, &self.shape);
        self.take(shape, &positions)
    }

    pub fn slice_axis(&self, axis: usize, pick: Pick) -> Self {
        let mut picks: Vec<_> = self.shape.iter().map(|&len| Pick::all(len)).collect();
        picks[axis] = pick;
        self.slice(&picks)
    }

    pub fn permute(&self, axes: &[usize]) -> Self {
        let strides = row_major(&self.shape);
        let (shape, strides): (_, Vec<_>) =
            axes.iter().map(|&k| (self.shape[k], strides[k])).unzip();
        self.strided(shape, &strides, 0)
    }

    pub fn reshape(&self, shape: &[usize]) -> Self {
        Self { shape: shape.to_vec(), data: self.data.clone() }
    }

    pub fn diagonal(&self, offset: isize) -> Self {
        let [outer @ .., rows, columns] = &self.shape[..] else { panic!("no matrices") };
        let (row, column) = ((-offset).max(0) as usize, offset.max(0) as usize);
        let len = rows.saturating_sub(row).min(columns.saturating_sub(column));
        let mut strides = row_major(&self.shape);
        strides.pop();
        strides[outer.len()] += 1;
        self.strided([outer, &[len]].concat(), &strides, (row * columns + column) as isize)
    }

    /// Keeps the elements whose column less their row passes `keep`, and puts `zero` elsewhere.
    pub fn band(&self, zero: T, keep: impl Fn(isize) -> bool) -> Self {
        let [.., rows, columns] = self.shape[..] else { panic!("no matrices") };
        let is_kept = |k: usize| keep((k % columns) as isize - (k / columns % rows) as isize);
        Self::from_fn(&self.shape, |k| if is_kept(k) { self.data[k] } else { zero })
    }

    pub fn windows(&self, axis: usize, len: usize) -> Self {
        let (mut shape, mut strides) = (self.shape.clone(), row_major(&self.shape));
        shape[axis] -= len - 1;
        shape.push(len);
        strides.push(strides[axis]);
        self.strided(shape, &strides, 0)
    }

    pub fn roll(&self, axis: usize, shift: isize) -> Self {
        let len = self.shape[axis];
        let wrapped = shift.rem_euclid(len.max(1) as isize) as usize;
        let part = |low, len| self.slice_axis(axis, Pick::Run { low, len, step: 1 });
        Self::concatenate(axis, &[part(len - wrapped, wrapped), part(0, len - wrapped)])
    }

    pub fn pad(&self, axis: usize, before: usize, after: usize, value: T) -> Self {
        let border = |len| {
            let mut shape = self.shape.clone();
            shape[axis] = len;
            Self::from_fn(&shape, |_| value)
        };
        Self::concatenate(axis, &[border(before), self.clone(), border(after)])
    }

    pub fn concatenate(axis: usize, parts: &[Self]) -> Self {
        let (mut shape, mut data) = (parts[0].shape.clone(), Vec::new());
        shape[axis] = parts.iter().map(|part| part.shape[axis]).sum();
        let blocks: usize = shape[..axis].iter().product();
        for block in 0..blocks {
            for part in parts {
                let len = part.data.len() / blocks;
                data.extend_from_slice(&part.data[block * len..][..len]);
            }
        }
        Self { shape, data }
    }
}
