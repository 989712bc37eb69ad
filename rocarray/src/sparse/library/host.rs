//! The CPU's routines, on one thread.

use std::ffi::{c_int, c_void};
use std::marker::PhantomData;
use std::ops::Range;
use std::slice;

use bytemuck::Zeroable;

use super::{Analysis, Csr, Finish, Library};
use crate::array::cast;
use crate::linalg::{Field, Triangle};
use crate::runtime::host_vec;
use crate::session::Session;
use crate::{Complex, Result};

pub(super) struct Host<T>(pub PhantomData<T>);

/// Where a matrix has its entries.
#[derive(Clone, Copy)]
struct Pattern<'a> {
    offsets: &'a [u32],
    columns: &'a [u32],
}

impl Pattern<'_> {
    fn rows(self) -> Range<usize> {
        0..self.offsets.len() - 1
    }

    fn entries(self, row: usize) -> Range<usize> {
        self.offsets[row] as usize..self.offsets[row + 1] as usize
    }

    fn column(self, entry: usize) -> usize {
        self.columns[entry] as usize
    }

    /// A row's entries before the diagonal, and those after it.
    fn around_diagonal(self, row: usize) -> [Range<usize>; 2] {
        let Range { start, end } = self.entries(row);
        let at =
            start + self.columns[start..end].partition_point(|&column| (column as usize) < row);
        [start..at, at + usize::from(at < end && self.column(at) == row)..end]
    }

    /// The entry among `entries`, which are of one row, that has the column of `other`.
    fn find(self, entries: &Range<usize>, other: usize) -> Option<usize> {
        Some(
            entries.start
                + self.columns[entries.clone()].binary_search(&self.columns[other]).ok()?,
        )
    }
}

impl Csr {
    /// # Safety
    /// The matrix must be valid and in the host's memory, and its indices must last for `'a`.
    unsafe fn pattern<'a>(self) -> Pattern<'a> {
        // SAFETY: the caller vouches for the memory.
        unsafe {
            Pattern {
                offsets: read(self.offsets.cast(), self.m + 1),
                columns: read(self.columns.cast(), self.entries),
            }
        }
    }
}

/// # Safety
/// `start` must lead to `len` valid `T`s that nothing writes during `'a`.
unsafe fn read<'a, T>(start: *mut c_void, len: c_int) -> &'a [T] {
    // SAFETY: the caller vouches for the memory.
    unsafe { slice::from_raw_parts(start.cast(), len as usize) }
}

/// # Safety
/// `start` must lead to room for `len` `T`s that nothing else uses during `'a`.
unsafe fn zeroed<'a, T: Zeroable>(start: *mut c_void, len: c_int) -> &'a mut [T] {
    // SAFETY: the caller vouches for the memory, and zeros are a `T`.
    unsafe {
        start.cast::<T>().write_bytes(0, len as usize);
        slice::from_raw_parts_mut(start.cast(), len as usize)
    }
}

/// `x / y`. A complex `y` is scaled first, since the square of its magnitude could leave the range.
fn divide<T: Field>(x: T, y: T) -> T {
    if !T::KIND.is_complex() {
        return x / y;
    }
    let [x, y] = [x, y].map(cast::<T, Complex<f64>>);
    let scale = y.re.abs().max(y.im.abs());
    cast(x.unscale(scale) / y.unscale(scale))
}

impl<T: Field> Library for Host<T> {
    unsafe fn transpose(&self, _: &Session<'_>, a: Csr, out: Csr) -> Result<()> {
        // SAFETY: the caller vouches for the arrays.
        let (pattern, values, offsets, rows, moved) = unsafe {
            (
                a.pattern(),
                read::<T>(a.values, a.entries),
                zeroed::<u32>(out.offsets.cast(), out.m + 1),
                zeroed::<u32>(out.columns.cast(), out.entries),
                zeroed::<T>(out.values, out.entries),
            )
        };
        // A counting sort. Each offset starts at the end of its column, and moves to the start.
        pattern.columns.iter().for_each(|&column| offsets[column as usize] += 1);
        (1..offsets.len()).for_each(|column| offsets[column] += offsets[column - 1]);
        for row in pattern.rows().rev() {
            for entry in pattern.entries(row) {
                let place = &mut offsets[pattern.column(entry)];
                *place -= 1;
                (rows[*place as usize], moved[*place as usize]) = (row as u32, values[entry]);
            }
        }
        Ok(())
    }

    /// Gustavson's algorithm: one pass counts each row's columns, and another sums its terms.
    unsafe fn product(
        &self,
        _: &Session<'_>,
        a: Csr,
        b: Csr,
        offsets: *mut c_int,
        finish: Finish<'_>,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the arrays.
        let (left, right, [x, y]) = unsafe {
            (a.pattern(), b.pattern(), [a, b].map(|it| read::<T>(it.values, it.entries)))
        };
        let terms = |row| {
            left.entries(row).flat_map(move |i| right.entries(left.column(i)).map(move |j| (i, j)))
        };
        // The first pass marks each column with the last row that had it, counted from 1.
        let (mut marks, mut count) = (host_vec::<u32>(b.n as usize)?, 0usize);
        marks.resize(b.n as usize, 0);
        // SAFETY: as above. The slice is not used after this loop.
        for (row, end) in (1..).zip(&mut unsafe { zeroed::<u32>(offsets.cast(), a.m + 1) }[1..]) {
            let is_new = |&(_, j): &_| std::mem::replace(&mut marks[right.column(j)], row) != row;
            count += terms(row as usize - 1).filter(is_new).count();
            *end = count as u32;
        }
        finish(count, &mut |c| {
            // SAFETY: `finish` vouches for the new arrays.
            let (columns, sums) = unsafe {
                (zeroed::<u32>(c.columns.cast(), c.entries), zeroed::<T>(c.values, c.entries))
            };
            // The second marks each column with its latest entry, counted from 1.
            marks.fill(0);
            let mut end = 0;
            for row in left.rows() {
                let start = end;
                terms(row).for_each(|(_, j)| {
                    if marks[right.column(j)] as usize <= start {
                        columns[end] = right.columns[j];
                        end += 1;
                        marks[right.column(j)] = end as u32;
                    }
                });
                columns[start..end].sort_unstable();
                (start..end).for_each(|entry| marks[columns[entry] as usize] = entry as u32 + 1);
                terms(row).for_each(|(i, j)| {
                    let sum = &mut sums[marks[right.column(j)] as usize - 1];
                    *sum = *sum + x[i] * y[j];
                });
            }
            Ok(())
        })
    }

    unsafe fn ilu0(&self, _: &Session<'_>, a: Csr) -> Result<()> {
        // SAFETY: the caller vouches for the arrays.
        let (pattern, values) = unsafe {
            (a.pattern(), slice::from_raw_parts_mut(a.values.cast::<T>(), a.entries as usize))
        };
        for row in pattern.rows() {
            let [before, after] = pattern.around_diagonal(row);
            for entry in before {
                let ([_, theirs], ours) =
                    (pattern.around_diagonal(pattern.column(entry)), entry + 1..after.end);
                let factor = divide(values[entry], values[theirs.start - 1]);
                values[entry] = factor;
                let subtract =
                    |(to, from): (usize, usize)| values[to] = values[to] - factor * values[from];
                // Walking the shorter row keeps one dense row from making the time quadratic.
                if ours.len() < theirs.len() {
                    ours.filter_map(|to| Some((to, pattern.find(&theirs, to)?))).for_each(subtract);
                } else {
                    theirs
                        .filter_map(|from| Some((pattern.find(&ours, from)?, from)))
                        .for_each(subtract);
                }
            }
        }
        Ok(())
    }

    unsafe fn analyse(
        &self,
        _: &Session<'_>,
        a: Csr,
        triangle: Triangle,
        is_unit: bool,
    ) -> Result<Box<dyn Analysis>> {
        Ok(Box::new(Substitution::<T> { a, triangle, is_unit, element: PhantomData }))
    }
}

struct Substitution<T> {
    a: Csr,
    triangle: Triangle,
    is_unit: bool,
    element: PhantomData<T>,
}

impl<T: Field> Analysis for Substitution<T> {
    unsafe fn solve(&mut self, _: &Session<'_>, b: *mut c_void, x: *mut c_void) -> Result<()> {
        let (a, is_lower) = (self.a, self.triangle == Triangle::Lower);
        // SAFETY: the caller vouches for the arrays.
        let (pattern, values, b, x) = unsafe {
            (a.pattern(), read::<T>(a.values, a.entries), read::<T>(b, a.m), zeroed::<T>(x, a.m))
        };
        for step in pattern.rows() {
            let row = if is_lower { step } else { x.len() - 1 - step };
            let [before, after] = pattern.around_diagonal(row);
            let (diagonal, known) = (before.end, if is_lower { before } else { after });
            let rest =
                known.fold(b[row], |rest, entry| rest - values[entry] * x[pattern.column(entry)]);
            x[row] = if self.is_unit { rest } else { divide(rest, values[diagonal]) };
        }
        Ok(())
    }
}
