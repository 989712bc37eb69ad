//! Finds the views of one array that lie a few positions apart, so that they can share their loads.

use smallvec::SmallVec;

use super::draft::Draft;
use crate::fusion::pass::Access;

/// How far a view lies from the first of its stencil at most, on each axis. One that is further
/// starts a stencil of its own.
const REACH: i64 = 16;

pub(super) fn find(draft: &mut Draft<'_>) {
    if draft.is_small {
        return;
    }
    let mut leaders = Vec::new();
    for array in Vec::from_iter(draft.loads().filter(|&array| draft.is_affine(array))) {
        let near = |&leader: &usize| Some((leader, distance(draft, leader, array)?));
        match leaders.iter().rev().take(REACH as usize).find_map(near) {
            Some((leader, shift)) => {
                (draft.leaders[array], draft.pass.arrays[array].shift) = (leader, shift)
            }
            None => leaders.push(array),
        }
    }
}

/// How far `array` lies on from `leader` on each axis, if they are nearby views of one array.
fn distance(draft: &Draft<'_>, leader: usize, array: usize) -> Option<SmallVec<[i8; 8]>> {
    let [first, own] = [leader, array].map(|array| &draft.pass.arrays[array]);
    let is_alike = draft.places[leader].memory == draft.places[array].memory && first.ty == own.ty;
    if !is_alike || first.at.terms != own.at.terms {
        return None;
    }
    let shared = draft.unrolled_loops().first().map_or(draft.pass.lens.len(), |axes| axes.start);
    let (mut rest, mut steps) = (own.at.offset - first.at.offset, Vec::new());
    for axis in draft.order(array).into_iter().rev().filter(|&axis| axis < shared) {
        let stride = own.at.factor(axis);
        let nearest = (rest + stride.abs() / 2) / stride;
        if nearest.abs() > REACH {
            return None;
        }
        rest = rest - nearest * stride;
        steps.push((axis, nearest));
    }
    let mut shift = SmallVec::from_elem(0, shared);
    (rest == 0).then(|| {
        steps.into_iter().for_each(|(axis, by)| shift[axis] = by.fix() as i8);
        shift
    })
}

impl Draft<'_> {
    pub fn shift(&self, array: usize, axis: usize) -> i64 {
        self.pass.arrays[array].shift.get(axis).map_or(0, |&by| by.into())
    }

    /// How far the other views on an array's line of its stencil lie before it and after it.
    fn line(&self, array: usize, axis: usize) -> [usize; 2] {
        let on_line = |&other: &usize| {
            let mut others = (0..self.pass.lens.len()).filter(|&own| own != axis);
            self.leaders[other] == self.leaders[array]
                && others.all(|k| self.shift(other, k) == self.shift(array, k))
        };
        let apart = self
            .arrays()
            .filter(on_line)
            .map(|other| self.shift(other, axis) - self.shift(array, axis));
        let (low, high) = apart.fold((0, 0), |(low, high), own| (own.min(low), own.max(high)));
        [-low as usize, high as usize]
    }

    /// Gives the views on one line the same window, which holds the vectors of them all.
    pub fn share_windows(&mut self, width: usize) {
        for array in self.arrays() {
            let (Access::Vector { axis, .. } | Access::Window { axis, .. }) =
                self.pass.arrays[array].access
            else {
                continue;
            };
            let [low, high] = self.line(array, axis);
            let is_aligned = matches!(self.pass.arrays[array].access, Access::Vector { .. });
            if low + high > 0
                && !(is_aligned && low.is_multiple_of(width) && high.is_multiple_of(width))
                && let Some(Access::Window { is_reversed, .. }) = self.window(array, axis, width)
            {
                let (before, after) = if is_reversed { (high, low) } else { (low, high) };
                self.pass.arrays[array].access =
                    Access::Window { axis, is_reversed, before, after };
            }
        }
    }

    /// Whether some views of a stencil lie apart on this axis.
    pub fn reaches(&self, axis: usize) -> bool {
        self.loads().any(|array| self.shift(array, axis) != 0)
    }
}
