//! Where neighbouring elements can move as one aligned vector.

use super::draft::{Draft, VECTOR};
use super::index::Index;
use crate::fusion::graph::Ty;
use crate::fusion::pass::{Access, Rule};
use crate::ir::layout::widest_access;

impl<'t> Draft<'t> {
    /// The most elements in a vector of each of these arrays, by their types alone.
    pub fn widest(&self, arrays: &[usize]) -> usize {
        let sizes = arrays.iter().map(|&array| self.size(array));
        let packs = sizes.clone().all(|size| size.is_power_of_two() && size <= VECTOR);
        if packs { VECTOR / sizes.max().unwrap_or(4) } else { 1 }
    }

    /// The heavy arrays that move along an axis, or if there are none the light ones.
    pub fn streams(&self, axis: usize) -> Vec<usize> {
        let mut streams = self.heavy();
        streams.retain(|&array| self.moves(array, axis));
        if streams.is_empty() {
            streams.extend(self.arrays().filter(|&array| self.moves(array, axis)));
        }
        streams
    }

    /// The widest aligned vectors along `axis`, up to `most`, that suit all of `arrays`.
    pub fn width(&self, arrays: &[usize], axis: usize, most: usize) -> usize {
        self.widest_that(arrays, most, |width| {
            self.pass.lens[axis] % width == 0
                && arrays.iter().all(|&array| self.vector(array, axis, width).is_some())
        })
    }

    /// The same, but if those have fewer than `least` bytes, it tries windows for the loads.
    pub fn width_or_windows(
        &self,
        arrays: &[usize],
        axis: usize,
        most: usize,
        least: usize,
    ) -> usize {
        let aligned = self.width(arrays, axis, most);
        if aligned * arrays.iter().map(|&array| self.size(array)).max().unwrap_or(least) >= least {
            return aligned;
        }
        let has_windows = |width: usize| {
            width >= 4
                && self.pass.lens[axis] % width == 0
                && arrays.iter().all(|&array| self.vector_or_window(array, axis, width).is_some())
        };
        self.widest_that(arrays, most, has_windows).max(aligned)
    }

    pub fn widest_that(
        &self,
        arrays: &[usize],
        most: usize,
        suits: impl Fn(usize) -> bool,
    ) -> usize {
        let most = if self.is_small { 1 } else { most.min(self.widest(arrays)) };
        (1..=most.max(1).ilog2()).rev().map(|log| 1 << log).find(|&width| suits(width)).unwrap_or(1)
    }

    /// Gives each array that has no access yet the one that `choose` finds for it.
    pub fn use_accesses(&mut self, choose: impl Fn(&Self, usize) -> Option<Access>) {
        for array in self.arrays() {
            if self.pass.arrays[array].access == Access::Single {
                self.pass.arrays[array].access = choose(self, array).unwrap_or(Access::Single);
            }
        }
    }

    /// Lets every array that can move vectors along `axis`.
    pub fn use_vectors(&mut self, axis: usize, width: usize) {
        if width > 1 {
            self.use_accesses(|draft, array| draft.vector_or_window(array, axis, width));
            self.share_windows(width);
        }
    }

    pub fn vector_or_window(&self, array: usize, axis: usize, width: usize) -> Option<Access> {
        self.vector(array, axis, width).or_else(|| self.window(array, axis, width))
    }

    /// A window reads only aligned vectors that hold some of the elements that it is for.
    pub fn window(&self, array: usize, axis: usize, width: usize) -> Option<Access> {
        let (stride, bytes) = (self.pass.arrays[array].at.factor(axis), width * self.size(array));
        let is_window = !self.pass.is_stored(array)
            && self.is_affine(array)
            && matches!(bytes, 4 | 8 | 16)
            && stride.abs() == 1
            && self.places[array].fills_vectors == 1;
        is_window.then(|| Access::Window { axis, is_reversed: stride < 0, before: 0, after: 0 })
    }

    pub fn vector(&self, array: usize, axis: usize, width: usize) -> Option<Access> {
        let (at, size) = (&self.pass.arrays[array].at, self.size(array));
        if !size.is_power_of_two() || !self.moves(array, axis) {
            return None;
        }
        let slope = self.slope(at, axis);
        let is_reversed = slope == -1;
        let first = self.phase(array) + if is_reversed { size } else { 0 };
        let is_vector = (is_reversed || slope == 1)
            && first % (width * size).min(VECTOR) == 0
            && self.keeps_runs(at, axis, width);
        is_vector.then_some(Access::Vector { axis, is_reversed })
    }

    /// Whether the variables leave an index as it is modulo `width` at the start of each vector, and
    /// none of them jumps inside one.
    fn keeps_runs(&self, index: &Index<'t>, axis: usize, width: usize) -> bool {
        index.terms.iter().all(|&(variable, factor)| {
            let derived = variable.checked_sub(self.pass.lens.len()).map(|n| &self.pass.derived[n]);
            let Some(derived) = derived.filter(|derived| self.depends(&derived.of, axis)) else {
                return variable == axis || factor % width == 0;
            };
            let (period, is_still) = match derived.rule {
                Rule::Quotient(by) => (by.value, true),
                _ => (derived.len, false),
            };
            self.slope(&derived.of, axis) == 1
                && derived.of.offset % width == 0
                && period % width == 0
                && self.keeps_runs(&derived.of, axis, width)
                && (!is_still || factor % width == 0)
        })
    }

    /// Whether an array's neighbours on `axis` lie side by side, each aligned to its size.
    pub fn has_lines(&self, array: usize, axis: usize) -> bool {
        let size = self.size(array);
        self.is_affine(array)
            && size.is_power_of_two()
            && self.pass.arrays[array].at.factor(axis) == 1
            && self.places[array].start % size.min(256) == 0
    }

    /// How an array moves the elements that are an aligned vector of `guide`.
    pub fn vector_beside(
        &self,
        array: usize,
        guide: usize,
        axis: usize,
        width: usize,
    ) -> Option<Access> {
        let mut apart = self.pass.arrays[array].at.clone();
        apart.add(&self.pass.arrays[guide].at, (-1).into());
        let first = |array| self.phase(array) / self.size(array);
        let is_in_phase = self.has_lines(array, axis)
            && (first(array) - first(guide)) % width == 0
            && apart.terms.iter().all(|term| term.1 % width == 0);
        if is_in_phase {
            Some(Access::Vector { axis, is_reversed: false })
        } else {
            self.window(array, axis, width)
        }
    }

    /// Chooses the accesses that the schedule has left open. Gives the width for each unrolled loop.
    pub fn settle_accesses(&mut self) -> Vec<usize> {
        let mut widths = vec![1; self.pass.loops.len()];
        for (number, width) in widths.iter_mut().enumerate().skip(self.has_team.into()) {
            let axis = self.pass.loops[number].end - 1;
            let open =
                self.loads().filter(|&array| self.pass.arrays[array].access == Access::Single);
            *width = open.map(|array| self.width(&[array], axis, VECTOR)).max().unwrap_or(1);
            self.use_vectors(axis, *width);
        }
        for array in self.arrays() {
            let (own, memory) = (&self.pass.arrays[array], self.places[array].memory);
            let is_compound = !matches!(own.ty, Ty::Scalar(_));
            let word = widest_access(own.ty.size());
            if own.access == Access::Single && is_compound && self.places[array].start % word == 0 {
                self.pass.arrays[array].access = Access::Whole;
            }
            let is_written =
                self.pass.stores.iter().any(|store| self.places[store.0].memory == memory);
            self.pass.arrays[array].is_read_only = !is_written;
        }
        widths
    }
}
