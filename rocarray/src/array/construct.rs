//! The constructors that compute their elements.

use super::bytes::{Words, words_for, words_of};
use super::dims::{Dims, IntoDims, checked_bytes};
use super::expr::join::{check_fit, end_to_end, joined_shape};
use super::expr::lazy::{Expr, Operand};
use super::expr::methods::ArrayOps;
use super::expr::{arrange, node};
use super::layout::Layout;
use super::numeric::{Numeric, cast};
use super::owned::RocArray;
use super::view::{ArrayView, ArrayViewMut, Detached};
use crate::fusion::Ty;
use crate::ir::placement::Conversion;
use crate::launch::arrays::AsArray;
use crate::runtime::{Buffer, Operation, held, profile};
use crate::{Device, Element, Result};

impl<T: Element> RocArray<T> {
    /// An array of zeros, or of `false`. An `Option` is `None`, and an enum is its first variant.
    ///
    /// ```
    /// let m = rocarray::RocArray::<f32>::zeros([2, 2])?;
    /// assert_eq!(m.to_vec()?, [0.0; 4]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    pub fn zeros(shape: impl IntoDims) -> Result<Self> {
        let _call = profile::call();
        let (device, shape) = (Device::current()?, shape.into_dims());
        if held::is_holding(&device) {
            return Self::placeholders_on(&device, &shape);
        }
        Self::zeros_on(&device, &shape)
    }

    pub(crate) fn zeros_on(device: &Device, shape: &[usize]) -> Result<Self> {
        if Conversion::of::<T>().is_some_and(|own| own.is_tagged) {
            let words = words_of(&T::PLACEHOLDER);
            if device.is_cpu() || words_for(device, &words, size_of::<T>()).iter().any(|&x| x != 0)
            {
                return Self::placeholders_on(device, shape);
            }
        }
        let bytes = Self::bytes_on(device, shape)?;
        Ok(Self::from_parts(Buffer::zeroed(device, bytes)?, Dims::from_slice(shape)))
    }

    #[track_caller]
    fn placeholders_on(device: &Device, shape: &[usize]) -> Result<Self> {
        checked_bytes::<T>(shape)?;
        Expr::new(arrange::zero::<T>(shape)).eval_on(device)
    }

    /// An array with `value` everywhere.
    ///
    /// ```
    /// assert_eq!(rocarray::RocArray::full([1, 2], 7u8)?.to_vec()?, [7, 7]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    pub fn full(shape: impl IntoDims, value: T) -> Result<Self> {
        Expr::new(node::scalar(Ty::of::<T>(), words_of(&value), &shape.into_dims())).eval()
    }

    /// An array of ones, or of `true`.
    ///
    /// ```
    /// assert_eq!(rocarray::RocArray::<f32>::ones(2)?.to_vec()?, [1.0, 1.0]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    pub fn ones(shape: impl IntoDims) -> Result<Self>
    where
        T: Numeric,
    {
        Self::full(shape, cast(1u8))
    }

    /// Zeros with the shape, the element type and the device of an array, a view or an expression.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let x = RocArray::from(&[4, 5]);
    /// assert_eq!(RocArray::zeros_like(&x)?.to_vec()?, [0, 0]);
    /// assert_eq!(RocArray::ones_like(x.cast::<f32>())?.to_vec()?, [1.0, 1.0]);
    /// assert_eq!(RocArray::full_like(&x, 7)?.to_vec()?, [7, 7]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    pub fn zeros_like<'a>(model: impl Operand<'a, T>) -> Result<Self> {
        Self::like(&model.into_expr(), arrange::zero_words::<T>())
    }

    /// The same as [`zeros_like`](Self::zeros_like), with ones.
    #[track_caller]
    pub fn ones_like<'a>(model: impl Operand<'a, T>) -> Result<Self>
    where
        T: Numeric,
    {
        Self::full_like(model, cast(1u8))
    }

    /// The same as [`zeros_like`](Self::zeros_like), with `value` everywhere.
    #[track_caller]
    pub fn full_like<'a>(model: impl Operand<'a, T>, value: T) -> Result<Self> {
        Self::like(&model.into_expr(), words_of(&value))
    }

    #[track_caller]
    fn like(model: &Expr<'_, T>, value: Words) -> Result<Self> {
        let filled = Expr::new(node::scalar(Ty::of::<T>(), value, model.shape()?));
        match model.device()? {
            Some(device) => filled.eval_on(device),
            None => filled.eval(),
        }
    }

    /// The identity matrix of `n` rows.
    ///
    /// ```
    /// assert_eq!(rocarray::RocArray::<i32>::eye(2)?.to_vec()?, [1, 0, 0, 1]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    pub fn eye(n: usize) -> Result<Self>
    where
        T: Numeric,
    {
        Expr::<i64>::new(node::counter(&[n, n], &[1, -1])).eq(0).cast().eval()
    }

    /// Joins arrays or views end to end along `axis`. Their other axes must agree. To mix arrays and
    /// views, write `&[x.view(), y.t()]`, or use [`Expr::concatenate`], which takes expressions too.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let (x, y) = (RocArray::from(&[1, 2]), RocArray::from(&[3]));
    /// assert_eq!(RocArray::concatenate(0, &[&x, &y])?.to_vec()?, [1, 2, 3]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    pub fn concatenate(axis: usize, parts: &[impl AsArray<T>]) -> Result<Self> {
        let parts: Vec<_> = parts.iter().map(ArrayView::of).collect();
        Self::join("concatenate", axis, &parts)
    }

    /// Joins arrays or views of one shape along a new axis at position `axis`.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let (x, y) = (RocArray::from(&[1, 2]), RocArray::from(&[3, 4]));
    /// assert_eq!(RocArray::stack(1, &[&x, &y])?.to_vec()?, [1, 3, 2, 4]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    pub fn stack(axis: usize, parts: &[impl AsArray<T>]) -> Result<Self> {
        let parts: Vec<_> = parts.iter().map(ArrayView::of).collect();
        check_fit("stack", parts.iter().map(ArrayView::shape), None)?;
        Self::join(
            "stack",
            axis,
            &parts.iter().map(|part| part.insert_axis(axis)).collect::<Result<Vec<_>>>()?,
        )
    }

    #[track_caller]
    fn join(name: &str, axis: usize, parts: &[ArrayView<'_, T>]) -> Result<Self> {
        let _call = profile::call();
        let (axis, shape) = joined_shape(name, axis, parts.iter().map(ArrayView::shape))?;
        let device = parts[0].device();
        parts
            .iter()
            .try_for_each(|part| device.check_same(part.device(), format_args!("`{name}`")))?;
        if held::is_holding(device)
            && (2..=MOST_JOINED).contains(&parts.len())
            && parts.iter().all(|part| !part.is_empty())
        {
            checked_bytes::<T>(&shape)?;
            let whole = joined(axis, &Vec::from_iter(parts));
            return whole
                .eval_or(device, Some(&|buffers| write_parts_later(axis, parts, &shape, buffers)));
        }
        // SAFETY: the parts cover the array, and it is returned only once all are written.
        let whole = unsafe { Self::uninit_on(device, &shape) }?;
        write_parts(axis, parts, &whole.buffer, &whole.layout).map(|()| whole)
    }
}

/// The most parts in one expression.
const MOST_JOINED: usize = 8;

/// Writes the parts end to end along `axis`, into a new array.
#[track_caller]
fn write_parts<T: Element>(
    axis: usize,
    parts: &[ArrayView<'_, T>],
    buffer: &Buffer,
    whole: &Layout,
) -> Result<()> {
    let (_operation, mut start) = (Operation::begin(), 0);
    let filled: Vec<_> = parts.iter().filter(|part| !part.is_empty()).collect();
    let mut rest = &filled[..];
    while !rest.is_empty() {
        let together;
        (together, rest) = rest.split_at(written_together(axis, rest));
        let (mut layout, len) = (whole.clone(), together.iter().map(|p| p.shape()[axis]).sum());
        layout.narrow(axis, start, len, 1);
        let joined = joined(axis, together);
        ArrayViewMut::new(buffer, layout).assign(joined)?;
        start += len;
    }
    parts.iter().for_each(|part| buffer.inherit_emptiness(part.buffer));
    Ok(())
}

/// The same as the call of a held statement that has these buffers.
fn write_parts_later<T: Element>(
    axis: usize,
    parts: &[ArrayView<'_, T>],
    shape: &Dims,
    buffers: &[&Buffer],
) -> held::Call {
    let parts: Vec<_> = parts.iter().map(|part| Detached::new(part, buffers)).collect();
    let whole = Layout::row_major(shape.clone());
    Box::new(move |buffers| {
        let views = parts.iter().map(|part| part.view::<T>(buffers));
        write_parts(axis, &Vec::from_iter(views), buffers[0], &whole)
    })
}

/// How many of the first parts should share a pass. Alone, a narrow part would write only a piece of
/// each line of a GPU's cache.
fn written_together<T: Element>(axis: usize, parts: &[&ArrayView<'_, T>]) -> usize {
    let bytes =
        |part: &ArrayView<'_, T>| part.shape()[axis..].iter().product::<usize>() * size_of::<T>();
    let has_lines =
        !parts[0].device().is_cpu() && parts[0].shape()[..axis].iter().any(|&len| len > 1);
    let (mut count, mut width) = (1, bytes(parts[0]));
    while has_lines && count < parts.len().min(MOST_JOINED) && width.min(bytes(parts[count])) < 256
    {
        (count, width) = (count + 1, width + bytes(parts[count]));
    }
    count
}

#[track_caller]
fn joined<'a, T: Element>(axis: usize, parts: &[&ArrayView<'a, T>]) -> Expr<'a, T> {
    let parts = Vec::from_iter(parts.iter().map(|&part| Operand::<T>::into_expr(part)));
    Expr::new(end_to_end("concatenate", axis, &parts))
}
