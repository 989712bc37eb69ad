//! How an input is cut from its buffer.

use rocarray::SliceItem;
use rocarray::prelude::*;

use super::case::Dice;

const SECTOR: usize = 32;

/// One axis of the row-major array that a view is sliced from.
#[derive(Clone)]
struct Stored {
    /// The view's axis.
    axis: usize,
    /// The positions that the slice leaves out at each end.
    before: usize,
    after: usize,
    step: isize,
    /// Whether the view has one position here, which broadcasts.
    repeats: bool,
}

impl Stored {
    /// The positions from the view's first to its last.
    fn span(&self, shape: &[usize]) -> usize {
        if self.repeats { 1 } else { (shape[self.axis] - 1) * self.step.unsigned_abs() + 1 }
    }

    fn len(&self, shape: &[usize]) -> usize {
        self.before + self.span(shape) + self.after
    }
}

/// A permuted slice of a row-major array, which starts `offset` elements into a buffer.
#[derive(Clone)]
pub struct Placement {
    offset: usize,
    axes: Vec<Stored>,
}

impl Placement {
    pub fn random(dice: &mut Dice, rank: usize) -> Self {
        let whole = |axis| Stored { axis, before: 0, after: 0, step: 1, repeats: false };
        let mut axes: Vec<_> = (0..rank).map(whole).collect();
        if dice.percent(35) {
            (1..rank).for_each(|k| axes.swap(k, dice.below(k + 1)));
        }
        let (is_cut, is_stepped, is_reversed) =
            (dice.percent(25), dice.percent(20), dice.percent(15));
        for stored in &mut axes {
            if is_cut && dice.percent(60) {
                (stored.before, stored.after) =
                    (dice.pick(&[0, 1, 1, 2, 5]), dice.pick(&[0, 1, 1, 3]));
            }
            if is_stepped && dice.percent(50) {
                stored.step = dice.pick(&[2, 2, 2, 3, 4]);
            }
            if is_reversed && dice.percent(60) {
                stored.step = -stored.step;
            }
        }
        Self { offset: if dice.percent(15) { 1 + dice.below(100) } else { 0 }, axes }
    }

    /// Makes the view broadcast along `axis`.
    pub fn repeat(&mut self, axis: usize) {
        for stored in self.axes.iter_mut().filter(|stored| stored.axis == axis) {
            *stored = Stored { axis, before: 0, after: 0, step: 1, repeats: true };
        }
    }

    pub fn repeats(&self, axis: usize) -> bool {
        self.axes.iter().any(|stored| stored.axis == axis && stored.repeats)
    }

    /// The length that the buffer needs.
    pub fn end(&self, shape: &[usize]) -> usize {
        self.offset + self.axes.iter().map(|stored| stored.len(shape)).product::<usize>()
    }

    pub fn view<'a, T: Element>(
        &self,
        buffer: &'a RocArray<T>,
        shape: &[usize],
    ) -> rocarray::Result<ArrayView<'a, T>> {
        let lengths: Vec<_> = self.axes.iter().map(|stored| stored.len(shape)).collect();
        let item = |s: &Stored| SliceItem::stepped(s.before..s.before + s.span(shape), s.step);
        let mut order: Vec<_> = (0..shape.len()).collect();
        order.sort_by_key(|&k| self.axes[k].axis);
        let array = buffer.slice(s![self.offset..self.end(shape)])?.reshape(lengths)?;
        array.slice(self.axes.iter().map(item).collect::<Vec<_>>())?.permute(order)
    }

    /// The position in the buffer of the view's first element, and its strides.
    pub fn layout(&self, shape: &[usize]) -> (isize, Vec<isize>) {
        let (mut first, mut strides, mut pitch) = (self.offset, vec![0; shape.len()], 1);
        for stored in self.axes.iter().rev() {
            first +=
                pitch * (stored.before + if stored.step < 0 { stored.span(shape) - 1 } else { 0 });
            strides[stored.axis] = if stored.repeats { 0 } else { pitch as isize * stored.step };
            pitch *= stored.len(shape);
        }
        (first as isize, strides)
    }

    /// The bytes of the distinct sectors that the view touches, with elements of `size` bytes.
    pub fn sector_bytes(&self, shape: &[usize], size: usize) -> usize {
        // For the block of the axes so far: its sectors for each start within a sector, and the
        // distance from its first element to its last.
        let (mut sectors, mut reach) = ([1; SECTOR], 0);
        let (mut lowest, mut pitch) = (self.offset * size, size);
        for stored in self.axes.iter().rev() {
            let len = if stored.repeats { 1 } else { shape[stored.axis] };
            let stride = pitch * stored.step.unsigned_abs();
            sectors = std::array::from_fn(|start| {
                // A block adds its sectors, less one that it shares with the block before it.
                // Blocks that are `SECTOR` positions apart start alike, and so add the same.
                let added = |k: usize| {
                    let at = start + k * stride;
                    let shared = (at - stride + reach) / SECTOR == at / SECTOR;
                    (sectors[at % SECTOR] - usize::from(shared)) * (len - k).div_ceil(SECTOR)
                };
                sectors[start] + (1..len.min(SECTOR + 1)).map(added).sum::<usize>()
            });
            reach += (len - 1) * stride;
            lowest += pitch * stored.before;
            pitch *= stored.len(shape);
        }
        sectors[lowest % SECTOR] * SECTOR
    }
}
