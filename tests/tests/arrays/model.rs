//! Arrays on the host, and device copies of them in random layouts.

use num_traits::AsPrimitive;
use rocarray::prelude::*;
use rocarray::{Numeric, SliceItem};
use rocarray_tests::{Random, on_emulator};
use std::fmt::Debug;

/// Lengths on both sides of every vector, wave, block, tile and group.
pub fn boundaries(up_to: usize) -> impl Iterator<Item = usize> {
    let powers = (2..).map(|shift| 1 << shift).take_while(move |&power| power <= up_to);
    [1, 2].into_iter().chain(powers.flat_map(|power| [power - 1, power, power + 1]))
}

/// How many random cases to try. On a GPU most of them compile a kernel.
pub fn cases(on_the_emulator: usize) -> usize {
    match Device::current().unwrap().is_cpu() {
        true => 20 * on_the_emulator,
        false if on_emulator() => on_the_emulator,
        false => 3 * on_the_emulator,
    }
}

/// A shape of rank 0 to 4 with at most `most` elements.
pub fn random_shape(random: &mut Random, mut most: usize) -> Vec<usize> {
    let mut shape = Vec::new();
    for _ in 0..[0, 1, 2, 2, 2, 3, 3, 4][random.below(8)] {
        let lengths: Vec<_> = boundaries(most).filter(|&len| len <= most).collect();
        let len = lengths[random.below(lengths.len())];
        shape.insert(random.below(shape.len() + 1), len);
        most /= len;
    }
    shape
}

pub trait Sample: Numeric + Debug {
    fn of(x: i32) -> Self;
}

impl<T: Numeric + Debug> Sample for T
where
    i32: AsPrimitive<T>,
{
    fn of(x: i32) -> T {
        x.as_()
    }
}

/// For each position of `shape` in row-major order, the sum of its coordinates times `strides`.
pub fn offsets(shape: &[usize], strides: &[isize], first: isize) -> Vec<usize> {
    let mut offsets = vec![first];
    for (&len, &stride) in shape.iter().zip(strides) {
        let outer = std::mem::take(&mut offsets);
        for offset in outer {
            offsets.extend((0..len as isize).map(|index| offset + index * stride));
        }
    }
    offsets.into_iter().map(|offset| offset as usize).collect()
}

pub fn row_major(shape: &[usize]) -> Vec<isize> {
    (0..shape.len()).map(|axis| shape[axis + 1..].iter().product::<usize>() as isize).collect()
}

#[derive(Clone, Debug, PartialEq)]
pub struct Host<T> {
    pub shape: Vec<usize>,
    pub data: Vec<T>,
}

impl<T: Element> Host<T> {
    pub fn from_fn(shape: &[usize], element: impl FnMut(usize) -> T) -> Self {
        Self { shape: shape.to_vec(), data: (0..shape.iter().product()).map(element).collect() }
    }

    /// Integers from 0 to 7, so that most arithmetic on them is exact and there are many ties.
    pub fn random(random: &mut Random, shape: &[usize]) -> Self
    where
        T: Sample,
    {
        Self::from_fn(shape, |_| T::of(random.below(8) as i32))
    }

    pub fn of(expr: Expr<'_, T>) -> Self {
        let array = expr.eval().unwrap();
        Self { shape: array.shape().to_vec(), data: array.to_vec().unwrap() }
    }

    pub fn upload(&self) -> RocArray<T> {
        RocArray::from(&self.data).reshape(&self.shape).unwrap()
    }

    pub fn broadcast(&self, shape: &[usize]) -> Self {
        let mut strides = vec![0; shape.len() - self.shape.len()];
        strides.extend(
            row_major(&self.shape)
                .iter()
                .zip(&self.shape)
                .map(|(&s, &len)| if len == 1 { 0 } else { s }),
        );
        let offsets = offsets(shape, &strides, 0);
        Self::from_fn(shape, |position| self.data[offsets[position]])
    }

    pub fn zip<U: Element>(&self, other: &Self, function: impl Fn(T, T) -> U) -> Host<U> {
        let other = other.broadcast(&self.shape);
        Host::from_fn(&self.shape, |position| function(self.data[position], other.data[position]))
    }

    /// Calls `function` with the elements behind each result, in row-major order.
    pub fn reduce<U: Element>(&self, axes: &[usize], function: impl Fn(&[T]) -> U) -> Host<U> {
        let strides = row_major(&self.shape);
        let [(shape, outer), (_, inner)] = [false, true].map(|reduced| {
            let chosen = (0..strides.len()).filter(|axis| axes.contains(axis) == reduced);
            let (shape, strides): (Vec<_>, Vec<_>) =
                chosen.map(|k| (self.shape[k], strides[k])).unzip();
            (shape.clone(), offsets(&shape, &strides, 0))
        });
        let row =
            |first: usize| inner.iter().map(|offset| self.data[first + offset]).collect::<Vec<_>>();
        Host::from_fn(&shape, |position| function(&row(outer[position])))
    }

    pub fn insert_axis(mut self, axis: usize) -> Self {
        self.shape.insert(axis, 1);
        self
    }
}

/// Panics at the first difference. NaN equals NaN.
#[track_caller]
pub fn assert_same<T: PartialEq + Debug>(got: &Host<T>, expected: &Host<T>, case: impl Debug) {
    assert_eq!(got.shape, expected.shape, "{case:?}");
    for (position, (x, y)) in got.data.iter().zip(&expected.data).enumerate() {
        assert!(x == y || (x.ne(x) && y.ne(y)), "{x:?}, not {y:?}, at {position} of {case:?}");
    }
}

/// Panics unless each element is within `tolerance`, relative to its size or to 1.
#[track_caller]
pub fn assert_close(got: &Host<f64>, expected: &Host<f64>, tolerance: f64, case: impl Debug) {
    let snapped =
        got.zip(expected, |x, y| if (x - y).abs() <= tolerance * y.abs().max(1.0) { y } else { x });
    assert_same(&snapped, expected, case);
}

/// Where a view's elements lie in a larger array.
#[derive(Clone, Debug)]
pub struct Placement {
    /// For each axis of the storage, the view's axis, the padding before and after, and the step.
    axes: Vec<(usize, usize, usize, isize)>,
}

impl Placement {
    pub fn dense(rank: usize) -> Self {
        Self { axes: (0..rank).map(|axis| (axis, 0, 0, 1)).collect() }
    }

    /// Each line starts one element in, so that no vector is aligned.
    pub fn shifted(rank: usize) -> Self {
        let mut placement = Self::dense(rank);
        placement.axes[rank - 1].1 = 1;
        placement
    }

    pub fn transposed(rank: usize) -> Self {
        Self { axes: Self::dense(rank).axes.into_iter().rev().collect() }
    }

    pub fn random(random: &mut Random, rank: usize) -> Self {
        let mut axes = Self::dense(rank).axes;
        let (pads, steps, permutes) =
            (random.below(2) == 0, random.below(3) == 0, random.below(2) == 0);
        for index in 0..rank {
            if pads {
                (axes[index].1, axes[index].2) =
                    ([0, 1, 4][random.below(3)], [0, 0, 3][random.below(3)]);
            }
            if steps {
                axes[index].3 = [1, -1, 2, -2][random.below(4)];
            }
            if permutes {
                axes.swap(index, random.below(index + 1));
            }
        }
        Self { axes }
    }

    /// The larger array, with `filler` wherever the view is not.
    pub fn storage<T: Element>(&self, host: &Host<T>, filler: T) -> Host<T> {
        let extent = |axis: usize, step: isize| (host.shape[axis] - 1) * step.unsigned_abs() + 1;
        let shape: Vec<_> = self
            .axes
            .iter()
            .map(|&(k, before, after, step)| before + extent(k, step) + after)
            .collect();
        let (mut strides, mut first) = (vec![0; shape.len()], 0);
        for (&(axis, before, _, step), stride) in self.axes.iter().zip(row_major(&shape)) {
            strides[axis] = stride * step;
            first += stride * (before + if step < 0 { extent(axis, step) - 1 } else { 0 }) as isize;
        }
        let mut storage = Host { data: vec![filler; shape.iter().product()], shape };
        for (offset, &element) in offsets(&host.shape, &strides, first).into_iter().zip(&host.data)
        {
            storage.data[offset] = element;
        }
        storage
    }

    pub fn selection(&self, shape: &[usize]) -> (Vec<SliceItem>, Vec<usize>) {
        let items = self.axes.iter().zip(shape);
        let items = items
            .map(|(&(_, before, after, step), len)| SliceItem::stepped(before..len - after, step));
        let order =
            (0..shape.len()).filter_map(|axis| self.axes.iter().position(|entry| entry.0 == axis));
        (items.collect(), order.collect())
    }

    pub fn view<'a, T: Element>(&self, storage: &'a RocArray<T>) -> ArrayView<'a, T> {
        let (items, order) = self.selection(storage.shape());
        storage.slice(items).unwrap().permute(order).unwrap()
    }

    pub fn with_view_mut<T: Element>(
        &self,
        storage: &mut RocArray<T>,
        body: impl FnOnce(ArrayViewMut<'_, T>),
    ) {
        let (items, order) = self.selection(storage.shape());
        body(storage.slice_mut(items).unwrap().permute_mut(order).unwrap());
    }
}
