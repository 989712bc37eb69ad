//! Max and average pooling.

use std::fmt;

use super::windows::{Dims, Options, Padding, Windows};
use super::{NnElement, direct};
use crate::array::Watch;
use crate::linalg::Evaluated;
use crate::runtime::profile;
use crate::{ArrayLike, ArrayView, ArrayViewMut, AsArrayMut, Error, IntoDims, Result, RocArray};

/// The maximum of each window, as PyTorch's `max_pool1d` to `max_pool3d`.
///
/// The window has 1 to 3 axes, and covers the last axes of `x`. Up to two more can come before those,
/// for the batch and the channels. A window with a NaN gives NaN, and padding counts as minus infinity.
///
/// ```
/// # use rocarray::{nn, prelude::*};
/// let x = RocArray::from(&[-1.0f32, -5.0, 2.0, 0.0, 3.0]);
/// assert_eq!(nn::max_pool(&x, [2]).eval()?.to_vec()?, [-1.0, 2.0]);
/// assert_eq!(nn::max_pool(&x, [3]).stride(2).padding(1).eval()?.to_vec()?, [-1.0, 2.0, 3.0]);
/// # Ok::<(), rocarray::Error>(())
/// ```
pub fn max_pool<T: NnElement, const N: usize>(
    x: &impl ArrayLike<T>,
    window: [usize; N],
) -> Pooling<'_, T> {
    Pooling::new(x, &window, true)
}

/// The mean of each window, as PyTorch's `avg_pool1d` to `avg_pool3d`.
///
/// The axes are as for [`max_pool`]. Padding counts as zeros, so every sum is divided by the window's size.
///
/// ```
/// # use rocarray::{nn, prelude::*};
/// let image = RocArray::from(&[1.0f32, 2.0, 3.0, 6.0]).reshape([2, 2])?;
/// assert_eq!(nn::avg_pool(&image, [2, 2]).eval()?.to_vec()?, [3.0]);
/// # Ok::<(), rocarray::Error>(())
/// ```
pub fn avg_pool<T: NnElement, const N: usize>(
    x: &impl ArrayLike<T>,
    window: [usize; N],
) -> Pooling<'_, T> {
    Pooling::new(x, &window, false)
}

/// A pooling and its options, from [`max_pool`] or [`avg_pool`]. Each option takes one number for all
/// axes of the window, or one for each.
///
/// ```
/// # use rocarray::{nn, prelude::*};
/// let x = RocArray::from(&[1.0f32, 2.0, 3.0, 4.0]);
/// let mut out = RocArray::zeros(2)?;
/// nn::avg_pool(&x, [2]).stride(1).dilation(2).eval_into(&mut out)?;
/// assert_eq!(out.to_vec()?, [2.0, 3.0]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[derive(Clone)]
#[must_use = "nothing is computed before `eval` or `eval_into`"]
pub struct Pooling<'a, T: NnElement> {
    x: &'a dyn ArrayLike<T>,
    window: Dims,
    is_max: bool,
    options: Options,
}

impl<'a, T: NnElement> Pooling<'a, T> {
    fn new(x: &'a dyn ArrayLike<T>, window: &[usize], is_max: bool) -> Self {
        let options = Options { stride: window.into_dims(), ..Options::default() };
        Self { x, window: window.into_dims(), is_max, options }
    }

    /// The step from one window to the next. The default is the window's own size.
    pub fn stride(mut self, stride: impl IntoDims) -> Self {
        self.options.stride = stride.into_dims();
        self
    }

    /// Elements added at both ends of each axis: at most half of the window. The default is none.
    pub fn padding(mut self, padding: impl IntoDims) -> Self {
        self.options.padding = Padding::Each(padding.into_dims());
        self
    }

    /// The step between a window's elements. The default is 1.
    pub fn dilation(mut self, dilation: impl IntoDims) -> Self {
        self.options.dilation = dilation.into_dims();
        self
    }

    /// Computes the result as a new array.
    #[track_caller]
    pub fn eval(&self) -> Result<RocArray<T>> {
        let _call = profile::call();
        let (watch, x, windows) = self.prepare()?;
        let mut out = windows.new_result(&x.view())?;
        watch.gives(self.write(&x.view(), &windows, out.view_mut()).map(|()| out))
    }

    /// Writes the result into an array or a view of its shape, with any strides.
    #[track_caller]
    pub fn eval_into(&self, out: &mut impl AsArrayMut<T>) -> Result<()> {
        let _call = profile::call();
        let (watch, x, windows) = self.prepare()?;
        watch.wrote(self.write(&x.view(), &windows, ArrayViewMut::of(out)), out)
    }

    #[track_caller]
    fn prepare(&self) -> Result<(Watch, Evaluated<'a, T>, Windows)> {
        let name = if self.is_max { "max_pool" } else { "avg_pool" };
        let watch = Watch::begin(name);
        let (x, window) = (Evaluated::new(self.x, None)?, &self.window[..]);
        let shape = x.view().layout.shape;
        let leading = shape.len().checked_sub(window.len());
        let (Some(leading @ ..=2), 1..=3) = (leading, window.len()) else {
            return Err(Error::shape(format!(
                "`{name}`: the window {window:?} does not suit the input {shape:?}: a window has 1 \
                 to 3 axes, and the input has those and up to 2 more"
            )));
        };
        let windows = Windows::new(name, &self.options, [&shape, window, &shape[..leading]])?;
        if let Padding::Each(padding) = &self.options.padding
            && windows.axes.iter().any(|axis| axis.before > axis.taps / 2)
        {
            return Err(Error::invalid(format!(
                "`{name}`: the padding {padding:?} is more than half of the window {window:?}"
            )));
        }
        Ok((watch.reading([&x.view()])?, x, windows))
    }

    #[track_caller]
    fn write(
        &self,
        x: &ArrayView<'_, T>,
        windows: &Windows,
        out: ArrayViewMut<'_, T>,
    ) -> Result<()> {
        let Some((overwrite, mut out)) = windows.begin(&[x.buffer], out)? else { return Ok(()) };
        overwrite.end(match self.is_max {
            true => direct::pool::<T, true>(windows.axes, &windows.operand(x), &mut out),
            false => direct::pool::<T, false>(windows.axes, &windows.operand(x), &mut out),
        })
    }
}

impl<T: NnElement> fmt::Debug for Pooling<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut f = f.debug_struct("Pooling");
        f.field("window", &self.window).field("options", &self.options).finish_non_exhaustive()
    }
}
