//! Where the windows of a convolution or a pooling lie, and the result that they give.

use smallvec::SmallVec;

use super::NnElement;
use super::result::begin;
use crate::array::Layout;
use crate::runtime::{Buffer, Overwrite};
use crate::{ArrayView, ArrayViewMut, DeviceStruct, Element, Error, Result, RocArray, roc_device};

pub(super) type Dims = SmallVec<[usize; 4]>;

/// The options as given. Each list has one number, or one for each spatial axis.
#[derive(Clone, Debug)]
pub(super) struct Options {
    pub stride: Dims,
    pub dilation: Dims,
    pub padding: Padding,
}

#[derive(Clone, Debug)]
pub(super) enum Padding {
    /// So much at both ends.
    Each(Dims),
    /// What the last window needs for the length to be kept, divided by the stride. An odd one goes to the end.
    Same,
    /// One less than the window spans, in all. An odd one goes to the start.
    Centred,
}

impl Default for Options {
    fn default() -> Self {
        let all = |value| Dims::from_slice(&[value]);
        Self { stride: all(1), dilation: all(1), padding: Padding::Each(all(0)) }
    }
}

/// The windows along one spatial axis.
#[derive(Clone, Copy, DeviceStruct)]
pub(super) struct Axis {
    pub taps: usize,
    pub stride: usize,
    pub dilation: usize,
    /// The padding before the first element.
    pub before: usize,
}

#[roc_device]
impl Axis {
    /// The input's index for one tap of an output. In the padding it is negative, or past the end.
    pub fn input(self, output: usize, tap: usize) -> isize {
        let padded = output.wrapping_mul(self.stride).wrapping_add(tap * self.dilation);
        (padded as isize).wrapping_sub(self.before as isize)
    }
}

/// The windows along three spatial axes. The first ones have length 1 if the operands have fewer.
pub(super) struct Windows {
    name: &'static str,
    /// How many spatial axes the operands have.
    rank: usize,
    pub axes: [Axis; 3],
    /// The result's shape, as the caller sees it.
    shape: Dims,
}

impl Windows {
    /// Windows of shape `window` over the last axes of `input`, which has at least as many, for a
    /// result with the `leading` axes. Errors begin with `name`.
    pub fn new(
        name: &'static str,
        options: &Options,
        [input, window, leading]: [&[usize]; 3],
    ) -> Result<Self> {
        let rank = window.len();
        let each = |what: &str, given: &[usize], least: usize| match given.len() {
            _ if given.iter().any(|&value| value < least) => {
                Err(Error::invalid(format!("`{name}`: the {what} {given:?} has a zero")))
            }
            1 => Ok(Dims::from_elem(given[0], rank)),
            len if len == rank => Ok(Dims::from_slice(given)),
            _ => Err(Error::shape(format!(
                "`{name}`: the {what} {given:?} does not suit the window {window:?}: give one \
                 number, or one for each of its axes"
            ))),
        };
        each("window", window, 1)?;
        let stride = each("stride", &options.stride, 1)?;
        let dilation = each("dilation", &options.dilation, 1)?;
        let mut axes = [Axis { taps: 1, stride: 1, dilation: 1, before: 0 }; 3];
        let mut shape = Dims::from_slice(leading);
        for (i, &taps) in window.iter().enumerate() {
            let axis = input.len() - rank + i;
            let reach = (taps - 1) as u128 * dilation[i] as u128;
            let (before, total) = match &options.padding {
                Padding::Each(padding) => {
                    let padding = each("padding", padding, 0)?[i] as u128;
                    (padding, 2 * padding)
                }
                Padding::Same => {
                    let unused = input[axis].saturating_sub(1) % stride[i];
                    let total = reach.saturating_sub(unused as u128);
                    (total / 2, total)
                }
                Padding::Centred => (reach.div_ceil(2), reach),
            };
            let padded = input[axis] as u128 + total;
            let len = match options.padding {
                _ if padded > isize::MAX as u128 => {
                    return Err(Error::shape(format!(
                        "`{name}`: the length of axis {axis} of shape {input:?} overflows with its padding"
                    )));
                }
                Padding::Same | Padding::Centred => input[axis].div_ceil(stride[i]),
                _ if reach < padded => (padded - reach - 1) as usize / stride[i] + 1,
                _ => {
                    return Err(Error::shape(format!(
                        "`{name}`: the window {window:?} is larger than the input {input:?}: it \
                         spans {} on axis {axis}, which has {padded} with its padding",
                        reach + 1
                    )));
                }
            };
            // A step that is never taken can be of any size, so kernels must not compute with it.
            axes[3 - rank + i] = Axis {
                taps,
                stride: if len > 1 { stride[i] } else { 1 },
                dilation: if taps > 1 { dilation[i] } else { 1 },
                before: before as usize,
            };
            shape.push(len);
        }
        Ok(Self { name, rank, axes, shape })
    }

    /// `layout` with two leading axes and three spatial ones. It has no more of either.
    fn five_axes(&self, layout: &Layout) -> Layout {
        let (mut shape, mut strides) = ([1; 5], [0; 5]);
        let leading = layout.shape.len() - self.rank;
        for (i, to) in (2 - leading..2).chain(5 - self.rank..5).enumerate() {
            (shape[to], strides[to]) = (layout.shape[i], layout.strides[i]);
        }
        Layout::new(layout.offset, &shape, &strides)
    }

    /// The input or the weights, with five axes.
    pub fn operand<'a, T: Element>(&self, view: &ArrayView<'a, T>) -> ArrayView<'a, T> {
        ArrayView::new(view.buffer, self.five_axes(&view.layout))
    }

    /// An array beside `x` for the result. The caller must write it all, or drop it.
    pub fn new_result<T: NnElement>(&self, x: &ArrayView<'_, T>) -> Result<RocArray<T>> {
        // SAFETY: the kernels write every element, and the array is dropped unread after an error.
        unsafe { RocArray::uninit_on(x.device(), &self.shape) }
    }

    /// Begins to replace `out` by the result for `operands`, of which the input is the first. It gives
    /// `out` with five axes, or nothing if `out` is empty.
    pub fn begin<'a, T: Element>(
        &self,
        operands: &[&Buffer],
        out: ArrayViewMut<'a, T>,
    ) -> Result<Option<(Overwrite<'a>, ArrayViewMut<'a, T>)>> {
        let overwrite = begin(self.name, &self.shape, operands, &out)?;
        Ok(overwrite.map(|own| (own, ArrayViewMut::new(out.buffer, self.five_axes(&out.layout)))))
    }
}

/// The lengths of a layout with five axes.
pub(super) fn lengths(layout: &Layout) -> [usize; 5] {
    std::array::from_fn(|axis| layout.shape[axis])
}

/// Whether neighbouring channels are closer in memory than neighbouring positions, for five axes.
pub(super) fn is_channels_last(layout: &Layout) -> bool {
    let step = |axis: usize| {
        let moves = layout.shape[axis] > 1 && layout.strides[axis] != 0;
        if moves { layout.strides[axis].unsigned_abs() } else { usize::MAX }
    };
    (2..5).all(|axis| step(1) < step(axis))
}
