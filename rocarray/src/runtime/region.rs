//! The bytes of a buffer that a view covers, and whether two such sets meet.

use smallvec::SmallVec;

use crate::base::overlap;

/// A box in an array of rank 5 has this many axes around its innermost run.
const MOST_AXES: usize = 4;
/// The aligned bytes that an atomic on a narrower element reads and writes.
const WORD: i64 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Axis {
    /// In bytes. It is positive, except in an unused axis.
    stride: i64,
    /// The highest index.
    last: i64,
}

impl Axis {
    const UNUSED: Self = Self { stride: 0, last: 0 };
}

/// A run of bytes that repeats along some axes. It has no element type and no order, so a view, its
/// transpose, its reverse and its bytes all have the same region.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Region {
    /// The offsets of the first byte, and of the one after the last.
    start: i64,
    end: i64,
    run: i64,
    /// By rising stride, with the unused ones last.
    axes: [Axis; MOST_AXES],
}

impl Region {
    const EMPTY: Self = Self { start: 0, end: 0, run: 0, axes: [Axis::UNUSED; MOST_AXES] };

    /// The region of a view whose elements have `size` bytes. Its offset, and the length and the
    /// stride of each axis, are in elements.
    pub fn of_view(size: usize, offset: i64, axes: impl Iterator<Item = (i64, i64)>) -> Self {
        let size = size as i64;
        let (mut start, mut moving) = (offset * size, SmallVec::<[Axis; 8]>::new());
        for (len, stride) in axes {
            if len == 0 {
                return Self::EMPTY;
            }
            if len > 1 && stride != 0 {
                start += stride.min(0) * size * (len - 1);
                moving.push(Axis { stride: stride.abs() * size, last: len - 1 });
            }
        }
        Self::new(start, size, &mut moving)
    }

    /// Joins the axes that continue each other. With too many left, the gaps of the innermost count
    /// as part of the region.
    fn new(start: i64, run: i64, axes: &mut [Axis]) -> Self {
        axes.sort_unstable();
        let (mut region, mut count) = (Self { start, end: start + run, run, ..Self::EMPTY }, 0);
        for &axis in axes.iter().filter(|axis| axis.last > 0) {
            region.end += axis.stride * axis.last;
            match region.axes[..count].last_mut() {
                None if axis.stride <= region.run => region.run += axis.stride * axis.last,
                Some(inner) if axis.stride == inner.stride * (inner.last + 1) => {
                    inner.last += axis.last * (inner.last + 1);
                }
                _ if count == MOST_AXES => {
                    let innermost = std::mem::replace(&mut region.axes[0], axis);
                    region.run += innermost.stride * innermost.last;
                    region.axes.rotate_left(1);
                }
                _ => (region.axes[count], count) = (axis, count + 1),
            }
        }
        region
    }

    fn axes(&self) -> impl Iterator<Item = Axis> {
        self.axes.into_iter().take_while(|axis| axis.last > 0)
    }

    /// Whether the two may share a byte. It is exact, unless their strides are so unlike that the
    /// search gives up.
    #[inline]
    pub fn meets(&self, other: &Self) -> bool {
        self.start.max(other.start) < self.end.min(other.end) && self.meets_between_gaps(other)
    }

    fn meets_between_gaps(&self, other: &Self) -> bool {
        let own = self.axes().map(|axis| [axis.stride, 0, axis.last]);
        let theirs = other.axes().map(|axis| [axis.stride, -axis.last, 0]);
        let bytes = [1, 1 - other.run, self.run - 1];
        overlap::can_sum_to(own.chain(theirs).chain([bytes]), other.start - self.start)
    }

    /// A region that includes both, and little more than their bounding box if they are boxes in one array.
    pub fn hull(&self, other: &Self) -> Self {
        let mut strides: SmallVec<[_; 2 * MOST_AXES]> =
            self.axes().chain(other.axes()).map(|axis| axis.stride).collect();
        // Two of one shape, as in a loop over lines, lie along an axis that neither may have.
        if (self.run, self.axes) == (other.run, other.axes) && self.start != other.start {
            strides.push((self.start - other.start).abs());
        }
        strides.sort_unstable();
        strides.dedup();
        // Each start is written as an index on every axis, outermost first, and a rest in bytes.
        let (both, mut rests) = ([self, other], [self.start, other.start]);
        let (mut start, mut axes) = (0, SmallVec::<[Axis; 2 * MOST_AXES]>::new());
        for &stride in strides.iter().rev() {
            let firsts = rests.map(|rest| rest.div_euclid(stride));
            let last = |side: usize| {
                let along = both[side].axes().filter(|axis| axis.stride == stride);
                firsts[side] + along.map(|axis| axis.last).sum::<i64>()
            };
            let first = firsts[0].min(firsts[1]);
            axes.push(Axis { stride, last: last(0).max(last(1)) - first });
            (start, rests) = (start + first * stride, rests.map(|rest| rest.rem_euclid(stride)));
        }
        let (first, end) =
            (rests[0].min(rests[1]), (rests[0] + self.run).max(rests[1] + other.run));
        Self::new(start + first, end - first, &mut axes)
    }

    /// A region that includes each aligned word that has a byte of this one.
    pub fn in_words(&self) -> Self {
        let (before, after) = match self.axes().all(|axis| axis.stride % WORD == 0) {
            true => (self.start.rem_euclid(WORD), (-self.end).rem_euclid(WORD)),
            false => (WORD - 1, WORD - 1),
        };
        Self::new(self.start - before, before + self.run + after, &mut { self.axes })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use rocarray_tests::Random;

    use super::{Region, WORD};

    /// The sums of `offset` and a multiple of each stride.
    fn sums(offset: i64, axes: impl Iterator<Item = (i64, i64)>) -> BTreeSet<i64> {
        axes.fold([offset].into(), |sums, (len, stride)| {
            sums.iter().flat_map(|sum| (0..len).map(move |index| sum + index * stride)).collect()
        })
    }

    fn bytes(region: &Region) -> BTreeSet<i64> {
        let axes = region.axes().map(|axis| (axis.last + 1, axis.stride));
        sums(region.start, axes.chain([(region.run, 1)]))
    }

    /// The region of a view with any strides, and the view's bytes.
    fn draw(random: &mut Random, rank: usize) -> (Region, BTreeSet<i64>) {
        let mut below = |count| random.below(count) as i64;
        let (size, offset) = (1 + below(4), 200 + below(20));
        let axes: Vec<_> = (0..rank).map(|_| (below(12).div_euclid(3), below(41) - 20)).collect();
        let in_bytes = axes.iter().map(|&(len, stride)| (len, stride * size));
        let expected = sums(offset * size, in_bytes.chain([(size, 1)]));
        (Region::of_view(size as usize, offset, axes.into_iter()), expected)
    }

    #[test]
    fn regions_agree_with_sets_of_bytes() {
        let (random, mut meetings) = (&mut Random(3), 0);
        for round in 0..6000 {
            let [(a, of_a), (b, of_b)] = [round % 5, round % 3].map(|rank| draw(random, rank));
            assert_eq!(bytes(&a), of_a, "{a:?}");
            assert_eq!(a.meets(&b), !of_a.is_disjoint(&of_b), "{a:?} {b:?}");
            let by = random.below(90) as i64;
            for other in [b, Region { start: a.start + by, end: a.end + by, ..a }] {
                let both = &of_a | &bytes(&other);
                assert!(bytes(&a.hull(&other)).is_superset(&both), "{a:?} {other:?}");
            }
            let words = of_a.iter().flat_map(|byte| (0..WORD).map(move |n| byte / WORD * WORD + n));
            assert!(bytes(&a.in_words()).is_superset(&words.collect()), "{a:?}");
            meetings += usize::from(a.meets(&b));
        }
        assert!(meetings > 50, "{meetings}");
    }

    #[test]
    fn a_view_of_too_many_axes_loses_no_byte() {
        let axes = || (1..8).map(|axis| (2, 4i64.pow(axis)));
        let region = Region::of_view(1, 0, axes());
        assert!(bytes(&region).is_superset(&sums(0, axes())));
        assert!(!region.meets(&Region::of_view(1, 2 * 4i64.pow(6), axes())));
    }

    #[test]
    fn the_faces_of_a_large_array_are_apart_from_its_interior() {
        const SIDE: i64 = 1500;
        let strides = [SIDE.pow(3), SIDE.pow(2), SIDE, 1];
        let boxed = |ranges: [(i64, i64); 4]| {
            let offset = ranges.iter().zip(strides).map(|(range, by)| range.0 * by).sum();
            Region::of_view(8, offset, ranges.iter().zip(strides).map(|(range, by)| (range.1, by)))
        };
        let interior = boxed([(1, SIDE - 2); 4]);
        for axis in 0..4 {
            let plane =
                |at| boxed([0, 1, 2, 3].map(|own| if own == axis { (at, 1) } else { (0, SIDE) }));
            let meets = [0, 1, SIDE - 2, SIDE - 1].map(|at| plane(at).meets(&interior));
            assert_eq!(meets, [false, true, true, false], "axis {axis}");
            assert!(!plane(0).hull(&plane(2)).meets(&plane(3)), "axis {axis}");
        }
    }
}
