//! Where the elements of an array lie in its buffer.
//!
//! Memory safety rests on three invariants:
//! 1. The shape has passed [`checked_len`].
//! 2. Every index below the shape maps into the buffer, and an empty layout has offset 0.
//! 3. Different indices map to different elements, unless the layout came from
//!    [`Layout::broadcast`] or [`Layout::windows`]. Mutable views never call those.
//!
//! [`Layout::row_major`] establishes them, and every other method selects from, or renames, the
//! elements of the layout that it is given.

use super::axes::{Spelled, check_axes, check_axis, position};
use super::dims::{Dims, Strides, check_matrix, checked_len, fill_list, inferred};
use super::slice::{Selection, SliceItem};
use crate::launch::arrays::RawView;
use crate::runtime::Buffer;
use crate::{Error, Result};

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    pub offset: usize,
    pub shape: Dims,
    pub strides: Strides,
}

impl Clone for Layout {
    #[inline]
    fn clone(&self) -> Self {
        Self::new(self.offset, &self.shape, &self.strides)
    }
}

impl Layout {
    /// A copy of the parts of a layout.
    pub fn new(offset: usize, shape: &[usize], strides: &[isize]) -> Self {
        let mut layout = Self { offset, shape: Dims::new(), strides: Strides::new() };
        fill_list(&mut layout.shape, shape);
        fill_list(&mut layout.strides, strides);
        layout
    }

    /// The layout of a new array. `shape` must have passed [`checked_len`].
    #[inline]
    pub fn row_major(shape: Dims) -> Self {
        let mut strides = Strides::new();
        shape.iter().for_each(|_| strides.push(1));
        for axis in (1..shape.len()).rev() {
            strides[axis - 1] = strides[axis] * shape[axis].max(1) as isize;
        }
        Self { offset: 0, shape, strides }
    }

    #[inline]
    pub fn of(raw: RawView<'_>) -> Self {
        Self::new(raw.offset, raw.shape, raw.strides)
    }

    #[inline]
    pub fn over<'a>(&'a self, buffer: &'a Buffer) -> RawView<'a> {
        RawView { buffer, offset: self.offset, shape: &self.shape, strides: &self.strides }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// The position in the buffer of one element.
    pub fn position(&self, index: &[usize]) -> Result<usize> {
        let shape = &self.shape;
        if index.len() != shape.len() || index.iter().zip(shape).any(|(i, len)| i >= len) {
            let reason = format!("index {index:?} is out of bounds for shape {shape:?}");
            return Err(Error::shape(reason));
        }
        let steps = index.iter().zip(&self.strides).map(|(&i, stride)| i as isize * stride);
        Ok(self.offset.wrapping_add_signed(steps.sum()))
    }

    /// Inlined, so that the result is not copied through the `Result` of each caller in turn.
    #[inline]
    pub fn slice(&self, items: &[SliceItem]) -> Result<Self> {
        let mut sliced = Self { offset: self.offset, shape: Dims::new(), strides: Strides::new() };
        if self.slice_into(items, &mut sliced) { Ok(sliced) } else { Err(self.bad_slice(items)) }
    }

    /// Gives `sliced`, which starts at this offset with no axes, those that `items` select. Returns
    /// whether all of them fit.
    fn slice_into(&self, items: &[SliceItem], sliced: &mut Self) -> bool {
        let (mut items, mut is_empty) = (items.iter(), false);
        for (axis, &whole) in self.shape.iter().enumerate() {
            let stride = self.strides[axis];
            let (first, kept) = match items.next().map(|item| item.select(whole)) {
                None => (0, Some((whole, 1))),
                Some(Ok(Selection::Run { first, len, step })) => (first, Some((len, step))),
                Some(Ok(Selection::One(index))) => (index, None),
                Some(Err(_)) => return false,
            };
            // Only an empty run starts beyond the axis, where this could wrap.
            sliced.offset = sliced.offset.wrapping_add_signed(stride.wrapping_mul(first as isize));
            if let Some((len, step)) = kept {
                sliced.shape.push(len);
                sliced.strides.push(if len > 1 { stride * step } else { stride });
                is_empty |= len == 0;
            }
        }
        if is_empty {
            sliced.offset = 0;
        }
        items.next().is_none()
    }

    /// The error for the last of `items` that does not fit.
    #[cold]
    fn bad_slice(&self, items: &[SliceItem]) -> Error {
        let (shape, count) = (&self.shape, items.len());
        let mut axes = items.iter().zip(shape).enumerate().rev();
        let misfit = axes.find_map(|(axis, (item, &len))| Some((axis, item.select(len).err()?)));
        Error::shape(match misfit.filter(|_| count <= shape.len()) {
            Some((axis, why)) => format!("cannot slice axis {axis} of shape {shape:?}: {why}"),
            None => format!("cannot slice {count} axes of shape {shape:?}"),
        })
    }

    /// Keeps positions `first`, `first + step` and so on of `axis`. All `len` of them must exist.
    pub fn narrow(&mut self, axis: usize, first: usize, len: usize, step: isize) {
        self.shape[axis] = len;
        if self.shape.contains(&0) {
            self.offset = 0;
            return;
        }
        self.offset = self.offset.wrapping_add_signed(first as isize * self.strides[axis]);
        if len > 1 {
            self.strides[axis] *= step;
        }
    }

    #[inline]
    pub fn split_at(&self, axis: usize, index: usize) -> Result<(Self, Self)> {
        #[cold]
        fn beyond(axis: usize, index: usize, shape: &[usize]) -> Error {
            Error::shape(format!("cannot split axis {axis} of shape {shape:?} at {index}"))
        }
        let shape = &self.shape;
        let axis = check_axis("split_at", axis, shape)?;
        let rest = shape[axis].checked_sub(index).ok_or_else(|| beyond(axis, index, shape))?;
        let (mut before, mut after) = (self.clone(), self.clone());
        before.narrow(axis, 0, index, 1);
        after.narrow(axis, index, rest, 1);
        Ok((before, after))
    }

    pub fn reverse(&self, axis: usize) -> Result<Self> {
        let axis = check_axis("reverse", axis, &self.shape)?;
        let (mut reversed, len) = (self.clone(), self.shape[axis]);
        reversed.narrow(axis, len.saturating_sub(1), len, -1);
        Ok(reversed)
    }

    pub fn transpose(&self) -> Self {
        let mut transposed = self.clone();
        transposed.shape.reverse();
        transposed.strides.reverse();
        transposed
    }

    pub fn permute(&self, axes: &[usize]) -> Result<Self> {
        let shape = &self.shape;
        let axes = check_axes("permute", axes, shape)?;
        if axes.len() != shape.len() {
            let reason = format!("`permute`: {axes:?} does not name every axis of shape {shape:?}");
            return Err(Error::shape(reason));
        }
        Ok(Self {
            offset: self.offset,
            shape: axes.iter().map(|&axis| shape[axis]).collect(),
            strides: axes.iter().map(|&axis| self.strides[axis]).collect(),
        })
    }

    pub fn insert_axis(&self, axis: usize) -> Result<Self> {
        let (shape, given) = (&self.shape, Spelled(axis));
        let axis = position(axis, shape.len() + 1);
        if axis > shape.len() {
            return Err(Error::shape(format!("cannot insert axis {given:?} into shape {shape:?}")));
        }
        let mut wider = self.clone();
        wider.shape.insert(axis, 1);
        wider.strides.insert(axis, 0);
        Ok(wider)
    }

    /// Applies `item` to one axis.
    pub fn slice_axis(&self, operation: &str, axis: usize, item: SliceItem) -> Result<Self> {
        let mut items = vec![SliceItem::from(..); check_axis(operation, axis, &self.shape)?];
        items.push(item);
        self.slice(&items)
    }

    /// The later or the earlier of each pair of neighbours on `axis`.
    pub fn neighbours(&self, axis: usize, is_later: bool) -> Result<Self> {
        let (axis, mut pairs) = (check_axis("diff", axis, &self.shape)?, self.clone());
        pairs.narrow(axis, is_later.into(), self.shape[axis].saturating_sub(1), 1);
        Ok(pairs)
    }

    pub fn squeeze(&self, axes: &[usize]) -> Result<Self> {
        let (shape, mut rest) = (&self.shape, self.clone());
        let mut axes = check_axes("squeeze", axes, shape)?;
        axes.sort_unstable();
        for &axis in axes.iter().rev() {
            if rest.shape.remove(axis) != 1 {
                let reason =
                    format!("`squeeze`: axis {axis} of shape {shape:?} does not have length 1");
                return Err(Error::shape(reason));
            }
            rest.strides.remove(axis);
        }
        Ok(rest)
    }

    pub fn move_axis(&self, from: usize, to: usize) -> Result<Self> {
        let [from, to] = [from, to].map(|axis| check_axis("move_axis", axis, &self.shape));
        let mut axes: Dims = (0..self.shape.len()).collect();
        let moved = axes.remove(from?);
        axes.insert(to?, moved);
        self.permute(&axes)
    }

    /// The last two axes become one, of the elements `[i, i + offset]`.
    pub fn diagonal(&self, offset: isize) -> Result<Self> {
        let ([rows, columns], y) =
            (check_matrix("diagonal", &self.shape)?, self.shape.len().saturating_sub(2));
        let (row, column) = (offset.min(0).unsigned_abs(), offset.max(0).unsigned_abs());
        let (len, mut line) =
            (rows.saturating_sub(row).min(columns.saturating_sub(column)), self.clone());
        line.narrow(y, row, len, 1);
        line.narrow(y + 1, column, len, 1);
        line.shape.pop();
        let across = line.strides.remove(y + 1);
        line.strides[y] += if len > 1 { across } else { 0 };
        Ok(line)
    }

    /// Each run of `len` neighbours on `axis`, along a new last axis.
    pub fn windows(&self, axis: usize, len: usize, element_size: usize) -> Result<Self> {
        let (shape, mut windows) = (&self.shape, self.clone());
        let axis = check_axis("windows", axis, shape)?;
        if !(1..=shape[axis]).contains(&len) {
            let reason =
                format!("`windows`: axis {axis} of shape {shape:?} has none of length {len}");
            return Err(Error::shape(reason));
        }
        windows.shape[axis] -= len - 1;
        windows.shape.push(len);
        windows.strides.push(self.strides[axis]);
        checked_len(&windows.shape, element_size)?;
        Ok(windows)
    }

    pub fn broadcast(&self, shape: Dims, element_size: usize) -> Result<Self> {
        let len = checked_len(&shape, element_size)?;
        if !broadcasts_to(&self.shape, &shape) {
            let from = &self.shape;
            return Err(Error::shape(format!("cannot broadcast shape {from:?} to {shape:?}")));
        }
        let strides = self.strides_at_rank(shape.len());
        Ok(Self { offset: if len == 0 { 0 } else { self.offset }, shape, strides })
    }

    /// The strides that repeat this layout along its axes of length 1 and along new leading axes.
    pub fn strides_at_rank(&self, rank: usize) -> Strides {
        let mut strides = Strides::from_elem(0, rank - self.shape.len());
        let own = self.shape.iter().zip(&self.strides);
        strides.extend(own.map(|(&len, &stride)| if len == 1 { 0 } else { stride }));
        strides
    }

    pub fn reshape(&self, shape: Dims, element_size: usize) -> Result<Self> {
        let (from, old_len) = (&self.shape, self.len());
        let shape = inferred(shape, from)?;
        let fail = |why: &str| Error::shape(format!("cannot reshape {from:?} to {shape:?}: {why}"));
        let len = checked_len(&shape, element_size)?;
        if len != old_len {
            return Err(fail(&format!("they have {old_len} and {len} elements")));
        }
        if len == 0 {
            return Ok(Self::row_major(shape));
        }
        let strides = self.strides_for(&shape).ok_or_else(|| {
            fail("the view's elements are not evenly spaced; copy it with `to_owned` first")
        })?;
        Ok(Self { offset: self.offset, shape, strides })
    }

    /// The strides that visit the same elements, in the same order, under another shape.
    fn strides_for(&self, shape: &[usize]) -> Option<Strides> {
        let old = self.shape.iter().copied().zip(self.strides.iter().copied());
        let mut old = old.rev().filter(|&(len, _)| len != 1);
        let mut strides = Strides::from_elem(0, shape.len());
        // The evenly spaced run of old elements that the new axes are being cut from.
        let (mut run, mut step) = (1, 1);
        for (axis, &len) in shape.iter().enumerate().rev() {
            while run % len != 0 {
                let (old_len, old_stride) = old.next()?;
                if run == 1 {
                    step = old_stride;
                } else if step.checked_mul(run as isize) != Some(old_stride) {
                    return None;
                }
                run *= old_len;
            }
            strides[axis] = step;
            run /= len;
            if run > 1 {
                step *= len as isize;
            }
        }
        Some(strides)
    }
}

/// `from` without those of its leading axes of length 1 that make it longer than `to`. As in NumPy,
/// the source of an assignment may have such axes.
pub(crate) fn without_spare_axes<'s>(from: &'s [usize], to: &[usize]) -> &'s [usize] {
    let surplus = &from[..from.len().saturating_sub(to.len())];
    &from[surplus.iter().take_while(|&&len| len == 1).count()..]
}

/// Whether repeating an array of shape `from` can fill shape `to`.
pub(crate) fn broadcasts_to(from: &[usize], to: &[usize]) -> bool {
    let mut pairs = from.iter().rev().zip(to.iter().rev());
    from.len() <= to.len() && pairs.all(|(from, to)| from == to || *from == 1)
}
