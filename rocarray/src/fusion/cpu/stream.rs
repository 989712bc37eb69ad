//! Moves the elements of an array, by their positions in a pass.

use std::ptr;

use smallvec::SmallVec;

use crate::fusion::pass::{Affine, Term};

pub(super) type Lens = SmallVec<[usize; 4]>;

/// An array in a space of positions.
pub(super) struct Stream {
    /// 0 for a counter.
    address: usize,
    size: usize,
    axes: Lens,
    strides: SmallVec<[isize; 4]>,
}

impl Stream {
    /// The terms of `index` in the axes of `order`, whose lengths are `lens`. It joins the axes that it
    /// runs through evenly, whatever the other arrays do.
    pub fn new(
        address: usize,
        size: usize,
        index: &Affine<Term>,
        words: &[u64],
        order: &[usize],
        lens: &[usize],
    ) -> Self {
        let mut stream = Self { address, size, axes: [1][..].into(), strides: [1][..].into() };
        for (&len, &axis) in lens.iter().zip(order).rev().filter(|(len, _)| **len > 1) {
            let term = index.terms.iter().find(|term| term.0 == axis);
            let stride = term.map_or(0, |term| term.1.value(words) as isize);
            if stream.strides[0].checked_mul(stream.axes[0] as isize) == Some(stride) {
                stream.axes[0] *= len;
            } else if stream.axes[0] == 1 {
                (stream.axes[0], stream.strides[0]) = (len, stride);
            } else {
                stream.axes.insert(0, len);
                stream.strides.insert(0, stride);
            }
        }
        stream
    }

    pub fn step(&self) -> isize {
        self.strides[self.strides.len() - 1]
    }

    pub fn is_dense(&self) -> bool {
        self.address != 0 && *self.strides == [1]
    }

    fn at(&self, offset: isize) -> *mut u8 {
        ptr::with_exposed_provenance_mut(
            self.address.wrapping_add_signed(offset * self.size as isize),
        )
    }

    /// The offset of a position, and how many positions from there on are evenly spaced.
    #[inline]
    fn locate(&self, mut position: usize) -> (isize, usize) {
        let (last, mut offset, mut left) = (self.axes.len() - 1, 0, None);
        for axis in (1..=last).rev() {
            let index = position % self.axes[axis];
            left.get_or_insert(self.axes[axis] - index);
            offset += index as isize * self.strides[axis];
            position /= self.axes[axis];
        }
        (offset + position as isize * self.strides[0], left.unwrap_or(usize::MAX))
    }

    /// Where positions `start..start + len` are, if they lie side by side.
    #[inline]
    pub fn side_by_side(&self, start: usize, len: usize) -> Option<*mut u8> {
        let (offset, left) = self.locate(start);
        (self.address != 0 && self.step() == 1 && left >= len).then(|| self.at(offset))
    }

    /// Calls `run` for each evenly spaced part of the positions, with the count of those before it,
    /// its offset and its length.
    fn runs(&self, start: usize, len: usize, mut run: impl FnMut(usize, isize, usize)) {
        let mut done = 0;
        while done < len {
            let (offset, left) = self.locate(start + done);
            run(done, offset, left.min(len - done));
            done += left.min(len - done);
        }
    }

    /// # Safety
    /// The positions must exist and be readable, and `to` must have aligned room for them.
    pub unsafe fn gather(&self, start: usize, len: usize, to: *mut u8) {
        let (size, step) = (self.size, self.step());
        // SAFETY: the caller vouches for both sides, and a counter's elements are `i64`s.
        self.runs(start, len, |done, offset, len| unsafe {
            if self.address == 0 {
                (0..len).for_each(|i| {
                    to.cast::<i64>().add(done + i).write((offset + i as isize * step) as i64)
                });
            } else {
                copy(self.at(offset), step, to.add(done * size), 1, len, size);
            }
        });
    }

    /// Reads the elements at some offsets.
    ///
    /// # Safety
    /// Those must be readable, and `to` must have room for them elsewhere.
    pub unsafe fn pick(&self, offsets: &[i64], to: *mut u8) {
        let each = |size: usize| {
            for (index, &offset) in offsets.iter().enumerate() {
                // SAFETY: the caller vouches for both sides.
                unsafe {
                    ptr::copy_nonoverlapping(self.at(offset as isize), to.add(index * size), size)
                };
            }
        };
        // A constant size makes each copy one instruction.
        match self.size {
            4 => each(4),
            8 => each(8),
            size => each(size),
        }
    }

    /// # Safety
    /// The positions must exist and be ours alone, and `from` must hold their elements. It
    /// may share one with the array only at the same position.
    pub unsafe fn scatter(&self, start: usize, len: usize, from: *const u8) {
        // SAFETY: the caller vouches for both sides.
        self.runs(start, len, |done, offset, len| unsafe {
            copy(from.add(done * self.size), 1, self.at(offset), self.step(), len, self.size);
        });
    }
}

/// Copies `len` elements of `size` bytes, with steps that count elements.
///
/// # Safety
/// All those elements must be valid to read and to write. One that is on both sides must have the
/// same number on each.
pub(super) unsafe fn copy(
    from: *const u8,
    from_step: isize,
    to: *mut u8,
    to_step: isize,
    len: usize,
    size: usize,
) {
    #[inline(always)]
    unsafe fn each(
        from: *const u8,
        from_step: isize,
        to: *mut u8,
        to_step: isize,
        len: usize,
        size: usize,
    ) {
        for i in 0..len as isize {
            let bytes = i * size as isize;
            // SAFETY: the caller vouches for element `i` on both sides.
            unsafe { ptr::copy(from.offset(bytes * from_step), to.offset(bytes * to_step), size) };
        }
    }
    // SAFETY: each arm copies the same elements. A constant size makes each copy one instruction.
    unsafe {
        match (size, from_step, to_step) {
            (_, 1, 1) => ptr::copy(from, to, len * size),
            (_, 0, 1) if len > 16 => {
                each(from, 0, to, 1, 1, size);
                let mut done = 1;
                while done < len {
                    ptr::copy_nonoverlapping(to, to.add(done * size), done.min(len - done) * size);
                    done *= 2;
                }
            }
            (1, ..) => each(from, from_step, to, to_step, len, 1),
            (2, ..) => each(from, from_step, to, to_step, len, 2),
            (4, ..) => each(from, from_step, to, to_step, len, 4),
            (8, ..) => each(from, from_step, to, to_step, len, 8),
            _ => each(from, from_step, to, to_step, len, size),
        }
    }
}
