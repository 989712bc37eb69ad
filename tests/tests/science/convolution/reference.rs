//! Convolution and pooling by their definitions, on small integers, whose sums are exact.

use rocarray::nn::{self, NnElement};
use rocarray::prelude::*;
use rocarray::{Complex, Result};
use rocarray_tests::Random;

use crate::support::Sample;

/// How the arrays of a case lie in memory.
#[derive(Clone, Copy, Debug)]
pub enum Order {
    RowMajor,
    ChannelsLast,
    /// Every other element of the first two axes, with the last axis reversed.
    Scattered,
}

/// An input's length on one spatial axis, and then the window, stride, padding and dilation.
pub type Axis = [usize; 5];

#[derive(Clone, Copy, Debug)]
pub struct Case<'a> {
    pub batch: usize,
    pub groups: usize,
    /// The input's channels and the result's, in each group.
    pub channels: [usize; 2],
    pub axes: &'a [Axis],
    pub order: Order,
}

/// The values of an array in row-major order, and a larger array on the device that holds them.
struct Placed<T> {
    values: Vec<f64>,
    array: RocArray<T>,
    order: Order,
}

fn indices(shape: &[usize]) -> impl Iterator<Item = Vec<usize>> {
    (0..shape.iter().product()).map(move |mut rest: usize| {
        let mut index = vec![0; shape.len()];
        for (digit, len) in index.iter_mut().zip(shape).rev() {
            (*digit, rest) = (rest % len, rest / len);
        }
        index
    })
}

/// The view of a [`Placed`] array, by these methods.
macro_rules! view {
    ($placed:expr, $view:ident, $permute:ident, $slice:ident) => {{
        let last = $placed.array.shape().len() - 1;
        match ($placed.order, last) {
            (Order::RowMajor, _) => $placed.array.$view(),
            (Order::ChannelsLast, _) => {
                let axes: Vec<_> = [0, last].into_iter().chain(1..last).collect();
                $placed.array.$permute(axes).unwrap()
            }
            (Order::Scattered, 2) => $placed.array.$slice(s![..;2, 1..;2, ..;-1]).unwrap(),
            (Order::Scattered, 3) => $placed.array.$slice(s![..;2, 1..;2, .., ..;-1]).unwrap(),
            (Order::Scattered, _) => $placed.array.$slice(s![..;2, 1..;2, .., .., ..;-1]).unwrap(),
        }
    }};
}

fn element<T: Sample>(value: f64) -> T {
    T::of(Complex::from(value))
}

impl<T: Sample + NnElement> Placed<T> {
    /// The elements outside the view are NaN.
    fn new(shape: &[usize], order: Order, mut value: impl FnMut() -> f64) -> Result<Self> {
        let whole = match order {
            Order::RowMajor => shape.to_vec(),
            Order::ChannelsLast => [&shape[..1], &shape[2..], &shape[1..2]].concat(),
            Order::Scattered => [&[2 * shape[0], 2 * shape[1] + 1], &shape[2..]].concat(),
        };
        let values: Vec<f64> = (0..shape.iter().product()).map(|_: usize| value()).collect();
        let mut host = vec![element::<T>(f64::NAN); whole.iter().product()];
        let array = RocArray::from_slice(&host)?.reshape(&whole)?;
        let placed = Self { values, array, order };
        for (place, &value) in placed.places().into_iter().zip(&placed.values) {
            host[place] = element(value);
        }
        Ok(Self { array: RocArray::from_slice(&host)?.reshape(whole)?, ..placed })
    }

    fn view(&self) -> ArrayView<'_, T> {
        view!(self, view, permute, slice)
    }

    fn view_mut(&mut self) -> ArrayViewMut<'_, T> {
        view!(self, view_mut, permute_mut, slice_mut)
    }

    /// Where the view's elements are in the array. Copies through the view would each compile a kernel.
    fn places(&self) -> Vec<usize> {
        let (view, whole) = (self.view(), self.array.shape());
        let first = match self.order {
            Order::Scattered => self.array.strides()[1] + whole[whole.len() - 1] as isize - 1,
            _ => 0,
        };
        let offset = |index: Vec<usize>| -> isize {
            index.iter().zip(view.strides()).map(|(&i, stride)| i as isize * stride).sum()
        };
        indices(view.shape()).map(|index| (first + offset(index)) as usize).collect()
    }

    /// Fails unless the view holds `expected`, rounded, and nothing outside it was written.
    fn assert_holds(&self, expected: impl Iterator<Item = f64>, case: &Case<'_>) -> Result<()> {
        let mut whole = vec![f64::NAN; self.array.len()];
        for (place, value) in self.places().into_iter().zip(expected) {
            whole[place] = element::<T>(value).exact().re;
        }
        for (at, (found, wanted)) in self.array.to_vec()?.into_iter().zip(whole).enumerate() {
            let found = found.exact().re;
            let is_same = found == wanted || (found.is_nan() && wanted.is_nan());
            assert!(is_same, "element {at} is {found}, not {wanted}, for {case:?}");
        }
        Ok(())
    }
}

/// Integers up to 4 in magnitude. With `rare` values, one in 64 is one of those.
fn noise(seed: u64, rare: &[f64]) -> impl FnMut() -> f64 {
    let mut random = Random(seed);
    move || match random.below(64) {
        0 if !rare.is_empty() => rare[random.below(rare.len())],
        _ => random.below(9) as f64 - 4.0,
    }
}

impl Case<'_> {
    fn each(&self, field: usize) -> Vec<usize> {
        self.axes.iter().map(|axis| axis[field]).collect()
    }

    fn result(&self) -> Vec<usize> {
        let len = |&[len, window, stride, padding, dilation]: &Axis| {
            (len + 2 * padding - (window - 1) * dilation - 1) / stride + 1
        };
        self.axes.iter().map(len).collect()
    }

    /// For each position of the result, where its taps are in one channel of the input.
    fn windows(&self) -> Vec<Vec<Option<usize>>> {
        let place = |at: &[usize], tap: Vec<usize>| {
            self.axes.iter().enumerate().try_fold(0, |place, (i, axis)| {
                let &[len, _, stride, padding, dilation] = axis;
                let index = (at[i] * stride + tap[i] * dilation).checked_sub(padding)?;
                (index < len).then_some(place * len + index)
            })
        };
        let (result, window) = (self.result(), self.each(1));
        indices(&result).map(|at| indices(&window).map(|tap| place(&at, tap)).collect()).collect()
    }

    fn array<T: Sample + NnElement>(
        &self,
        leading: [usize; 2],
        spatial: Vec<usize>,
        value: impl FnMut() -> f64,
    ) -> Result<Placed<T>> {
        Placed::new(&[&leading, &spatial[..]].concat(), self.order, value)
    }

    /// Checks the convolution, with a bias. The operands also hold the `rare` values.
    pub fn check_conv<T: Sample + NnElement>(&self, rare: &[f64]) -> Result<()> {
        let (Self { batch, groups, channels: [inputs, outputs], .. }, nan) = (*self, || f64::NAN);
        let x = self.array::<T>([batch, groups * inputs], self.each(0), noise(1, rare))?;
        let weights = self.array::<T>([groups * outputs, inputs], self.each(1), noise(2, rare))?;
        let mut out = self.array::<T>([batch, groups * outputs], self.result(), nan)?;
        let bias: Vec<_> = (0..groups * outputs).map(|i| element::<T>((i % 7) as f64)).collect();
        nn::conv(&x.view(), &weights.view())
            .stride(self.each(2))
            .padding(self.each(3))
            .dilation(self.each(4))
            .groups(groups)
            .bias(&RocArray::from_slice(&bias)?)
            .eval_into(&mut out.view_mut())?;
        let (windows, size) = (self.windows(), self.each(0).iter().product::<usize>());
        let sum = |index: Vec<usize>| {
            let (sample, channel, window) = (index[0], index[1], &windows[index[2]]);
            let mut sum = (channel % 7) as f64;
            for input in 0..inputs {
                let x =
                    &x.values[((sample * groups + channel / outputs) * inputs + input) * size..];
                let weights = &weights.values[(channel * inputs + input) * window.len()..];
                for (place, weight) in window.iter().zip(weights) {
                    sum += place.map_or(0.0, |place| x[place]) * weight;
                }
            }
            sum
        };
        out.assert_holds(indices(&[batch, groups * outputs, windows.len()]).map(sum), self)
    }

    /// Checks both poolings of `groups` channels, with `N` spatial axes.
    pub fn check_pools<T: Sample + NnElement, const N: usize>(&self, rare: &[f64]) -> Result<()> {
        let (leading, window) = ([self.batch, self.groups], self.each(1).try_into().unwrap());
        let x = self.array::<T>(leading, self.each(0), noise(3, rare))?;
        let (windows, size) = (self.windows(), self.each(0).iter().product::<usize>());
        let view = x.view();
        let poolings = [nn::max_pool::<T, N>(&view, window), nn::avg_pool(&view, window)];
        for (pooling, is_max) in poolings.into_iter().zip([true, false]) {
            let mut out = self.array::<T>(leading, self.result(), || f64::NAN)?;
            let pooling = pooling.stride(self.each(2)).padding(self.each(3));
            pooling.dilation(self.each(4)).eval_into(&mut out.view_mut())?;
            let pool = |index: Vec<usize>| {
                let window = &windows[index[1]];
                let values = window.iter().flatten().map(|place| x.values[index[0] * size + place]);
                let max = |a: f64, b: f64| if a > b || a.is_nan() { a } else { b };
                match is_max {
                    true => values.fold(f64::NEG_INFINITY, max),
                    false => values.sum::<f64>() / window.len() as f64,
                }
            };
            out.assert_holds(indices(&[self.batch * self.groups, windows.len()]).map(pool), self)?;
        }
        Ok(())
    }
}
