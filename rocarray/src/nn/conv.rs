//! Convolution and correlation: the options, the rules for shapes, and the choice of a kernel.

use std::fmt;

use super::windows::{Axis, Options, Padding, Windows};
use super::{NnElement, direct, tiled};
use crate::array::{Layout, Watch};
use crate::linalg::{Evaluated, matmul_into};
use crate::runtime::profile;
use crate::{ArrayLike, ArrayView, ArrayViewMut, AsArrayMut, Error, IntoDims, Result, RocArray};

/// A convolutional layer, as PyTorch's `conv1d` to `conv3d`. Like those, it does not reverse the weights.
///
/// `x` is `[batch, channels, spatial..]`, or lacks the batch axis. `weights` is
/// `[outputs, channels / groups, spatial..]`, with 1 to 3 spatial axes.
///
/// ```
/// # use rocarray::{nn, prelude::*};
/// let x = RocArray::from(&[1.0f32, 2.0, 3.0, 10.0, 20.0, 30.0]).reshape([1, 2, 3])?;
/// let weights = RocArray::from(&[1.0, 0.0, 0.0, 1.0]).reshape([1, 2, 2])?;
/// let bias = RocArray::from(&[0.5]);
/// assert_eq!(nn::conv(&x, &weights).bias(&bias).eval()?.to_vec()?, [21.5, 32.5]);
/// # Ok::<(), rocarray::Error>(())
/// ```
pub fn conv<'a, T: NnElement>(
    x: &'a impl ArrayLike<T>,
    weights: &'a impl ArrayLike<T>,
) -> Conv<'a, T> {
    Conv::new(Kind::Conv, x, weights)
}

/// Slides `filter` over a signal, an image or a volume that has the same number of axes, as SciPy's
/// `correlate` does in its mode `valid`.
///
/// ```
/// # use rocarray::{nn, prelude::*};
/// let (signal, filter) = (RocArray::from(&[1.0, 4.0, 9.0]), RocArray::from(&[-1.0, 1.0]));
/// assert_eq!(nn::correlate(&signal, &filter).eval()?.to_vec()?, [3.0, 5.0]);
/// # Ok::<(), rocarray::Error>(())
/// ```
pub fn correlate<'a, T: NnElement>(
    x: &'a impl ArrayLike<T>,
    filter: &'a impl ArrayLike<T>,
) -> Conv<'a, T> {
    Conv::new(Kind::Correlate, x, filter)
}

/// [`correlate`] with the filter reversed along every axis, as SciPy's `convolve`.
///
/// ```
/// # use rocarray::{nn, prelude::*};
/// // (1 + 2x)(3 + x), with the padding of SciPy's mode `full`.
/// let (p, q) = (RocArray::from(&[1.0, 2.0]), RocArray::from(&[3.0, 1.0]));
/// assert_eq!(nn::convolve(&p, &q).padding(q.len() - 1).eval()?.to_vec()?, [3.0, 7.0, 2.0]);
/// # Ok::<(), rocarray::Error>(())
/// ```
pub fn convolve<'a, T: NnElement>(
    x: &'a impl ArrayLike<T>,
    filter: &'a impl ArrayLike<T>,
) -> Conv<'a, T> {
    Conv::new(Kind::Convolve, x, filter)
}

/// A convolution and its options, from [`conv`], [`correlate`] or [`convolve`]. The stride, the padding
/// and the dilation each take one number for all spatial axes, or one for each.
///
/// To keep channels last, pass permuted views of the operands and of the result.
///
/// ```
/// # use rocarray::{nn, prelude::*};
/// let x = RocArray::<f32>::ones([1, 8, 8, 3])?; // batch, height, width, channels
/// let weights = RocArray::<f32>::ones([3, 3, 3, 2])?; // height, width, channels, outputs
/// let mut y = RocArray::zeros([1, 4, 4, 2])?;
/// nn::conv(&x.permute([0, 3, 1, 2])?, &weights.permute([3, 2, 0, 1])?)
///     .stride(2)
///     .padding(1)
///     .eval_into(&mut y.permute_mut([0, 3, 1, 2])?)?;
/// assert_eq!(y.get([0, 1, 1, 0])?, 27.0);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[derive(Clone)]
#[must_use = "nothing is computed before `eval` or `eval_into`"]
pub struct Conv<'a, T: NnElement> {
    kind: Kind,
    x: &'a dyn ArrayLike<T>,
    weights: &'a dyn ArrayLike<T>,
    bias: Option<&'a dyn ArrayLike<T>>,
    groups: usize,
    options: Options,
}

/// The function that made a [`Conv`].
#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Conv,
    Correlate,
    Convolve,
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::Conv => "conv",
            Self::Correlate => "correlate",
            Self::Convolve => "convolve",
        }
    }
}

/// Operands in device memory, whose shapes suit each other.
struct Operands<'a, T> {
    x: Evaluated<'a, T>,
    weights: Evaluated<'a, T>,
    bias: Option<Evaluated<'a, T>>,
    windows: Windows,
}

impl<'a, T: NnElement> Conv<'a, T> {
    fn new(kind: Kind, x: &'a dyn ArrayLike<T>, weights: &'a dyn ArrayLike<T>) -> Self {
        Self { kind, x, weights, bias: None, groups: 1, options: Options::default() }
    }

    /// The step from one window to the next. The default is 1.
    pub fn stride(mut self, stride: impl IntoDims) -> Self {
        self.options.stride = stride.into_dims();
        self
    }

    /// Zeros added at both ends of each spatial axis. The default is none.
    pub fn padding(mut self, padding: impl IntoDims) -> Self {
        self.options.padding = Padding::Each(padding.into_dims());
        self
    }

    /// Pads so that each spatial axis keeps its length, divided by the stride and rounded up.
    ///
    /// [`conv`] adds as few zeros as that takes, and an odd one at the end, as `SAME` does in JAX and PyTorch's
    /// `same` at stride 1. [`correlate`] and [`convolve`] give every stride-th element of SciPy's mode `same`.
    pub fn same_padding(mut self) -> Self {
        self.options.padding =
            if self.kind == Kind::Conv { Padding::Same } else { Padding::Centred };
        self
    }

    /// The step between a window's elements. The default is 1.
    pub fn dilation(mut self, dilation: impl IntoDims) -> Self {
        self.options.dilation = dilation.into_dims();
        self
    }

    /// Splits the input's channels and the result's into so many groups, each with a convolution of its
    /// own. The default is 1, and one group for each channel is a depthwise convolution.
    pub fn groups(mut self, groups: usize) -> Self {
        self.groups = groups;
        self
    }

    /// Adds a value to each channel of the result. `bias` has one axis.
    pub fn bias(mut self, bias: &'a impl ArrayLike<T>) -> Self {
        self.bias = Some(bias);
        self
    }

    /// Computes the result as a new array.
    #[track_caller]
    pub fn eval(&self) -> Result<RocArray<T>> {
        let _call = profile::call();
        let (watch, operands) = self.prepare()?;
        let mut out = operands.windows.new_result(&operands.x.view())?;
        watch.gives(self.write(&operands, out.view_mut()).map(|()| out))
    }

    /// Writes the result into an array or a view of its shape, with any strides.
    #[track_caller]
    pub fn eval_into(&self, out: &mut impl AsArrayMut<T>) -> Result<()> {
        let _call = profile::call();
        let (watch, operands) = self.prepare()?;
        watch.wrote(self.write(&operands, ArrayViewMut::of(out)), out)
    }

    #[track_caller]
    fn prepare(&self) -> Result<(Watch, Operands<'a, T>)> {
        let mut watch = Watch::begin(self.kind.name());
        let (x, weights) = Evaluated::pair(self.x, self.weights)?;
        let bias = match self.bias {
            Some(bias) => Some(Evaluated::new(bias, Some(x.view().device()))?),
            None => None,
        };
        let shape = |operand: &Evaluated<'_, T>| operand.view().layout.shape;
        let windows =
            self.windows(&shape(&x), &shape(&weights), bias.as_ref().map(shape).as_deref())?;
        for operand in [&x, &weights].into_iter().chain(&bias) {
            watch = watch.reading([&operand.view()])?;
        }
        Ok((watch, Operands { x, weights, bias, windows }))
    }

    /// Checks the operands' shapes.
    fn windows(&self, x: &[usize], weights: &[usize], bias: Option<&[usize]>) -> Result<Windows> {
        let (name, what) =
            (self.kind.name(), if self.kind == Kind::Conv { "weights" } else { "filter" });
        let fail = |why: &str| {
            Err(Error::shape(format!(
                "`{name}` of the input {x:?} and the {what} {weights:?}: {why}"
            )))
        };
        let (mut leading, channels, outputs, inputs, window) = match (self.kind, weights) {
            (Kind::Conv, &[outputs, inputs, ref window @ ..])
                if (1..=3).contains(&window.len()) =>
            {
                match x[..x.len().saturating_sub(window.len())] {
                    [channels] => (vec![], channels, outputs, inputs, window),
                    [batch, channels] => (vec![batch], channels, outputs, inputs, window),
                    _ => return fail("the input needs as many axes as the weights, or one fewer"),
                }
            }
            (Kind::Conv, _) => {
                return fail(
                    "weights are [outputs, channels / groups] and 1 to 3 spatial axes; \
                     `correlate` and `convolve` take a filter without channels",
                );
            }
            _ if x.len() == weights.len() && (1..=3).contains(&x.len()) => {
                (vec![], 1, 1, 1, weights)
            }
            _ => return fail("both need the same number of axes, from 1 to 3"),
        };
        let groups = self.groups;
        if groups == 0 || outputs % groups != 0 {
            return fail(&format!("{outputs} output channels do not make {groups} equal groups"));
        }
        if inputs.checked_mul(groups) != Some(channels) {
            return fail(&format!(
                "the input has {channels} channels, but the weights take {inputs} in each of {groups} groups"
            ));
        }
        if let Some(bias) = bias.filter(|bias| *bias != [outputs]) {
            return fail(&format!("the bias has shape {bias:?}, and not [{outputs}]"));
        }
        leading.extend((self.kind == Kind::Conv).then_some(outputs));
        Windows::new(name, &self.options, [x, window, &leading])
    }

    #[track_caller]
    fn write(&self, operands: &Operands<'_, T>, out: ArrayViewMut<'_, T>) -> Result<()> {
        let Operands { x, weights, bias, windows } = operands;
        let (x, mut weights) = (windows.operand(&x.view()), windows.operand(&weights.view()));
        if self.kind == Kind::Convolve {
            weights = weights.reverse(2)?.reverse(3)?.reverse(4)?;
        }
        let none = || ArrayView::new(weights.buffer, Layout::new(0, &[0], &[1]));
        let bias = bias.as_ref().map_or_else(none, Evaluated::view);
        let read = [x.buffer, weights.buffer, bias.buffer];
        let Some((overwrite, mut out)) = windows.begin(&read, out)? else { return Ok(()) };
        let (axes, groups) = (windows.axes, self.groups);
        let layouts = [&weights.layout, &x.layout, &out.layout];
        if let Some([a, b, c]) =
            as_product(axes, layouts).filter(|_| groups == 1 && bias.is_empty())
        {
            let (a, b) = (ArrayView::<T>::new(weights.buffer, a), ArrayView::new(x.buffer, b));
            return overwrite.end(matmul_into(&a, &b, &mut ArrayViewMut::new(out.buffer, c)));
        }
        let operands = [&x, &weights, &bias];
        let suits_tiles =
            !x.device().is_cpu() && !x.is_empty() && out.shape()[1] / groups > direct::CHANNELS;
        let by_tiles =
            if suits_tiles { tiled::convolve(axes, groups, operands, &mut out) } else { Ok(false) };
        overwrite.end(match by_tiles {
            Ok(false) => direct::convolve(axes, groups, operands, &mut out),
            done => done.map(drop),
        })
    }
}

/// The weights, the input and the result as matrices, if each window is one position and they have such views.
fn as_product(axes: [Axis; 3], [weights, x, out]: [&Layout; 3]) -> Option<[Layout; 3]> {
    if axes.iter().any(|axis| axis.taps > 1 || axis.before > 0) || x.shape[2..] != out.shape[2..] {
        return None;
    }
    let stack = |own: &Layout| {
        own.reshape([own.shape[0], own.shape[1], own.shape[2..].iter().product()][..].into(), 1)
            .ok()
    };
    Some([weights.reshape(weights.shape[..2].into(), 1).ok()?, stack(x)?, stack(out)?])
}

impl<T: NnElement> fmt::Debug for Conv<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut f = f.debug_struct("Conv");
        f.field("groups", &self.groups).field("options", &self.options).finish_non_exhaustive()
    }
}
