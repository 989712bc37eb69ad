//! Whether two views meet, and whether a pass reads, at one position, an element that it writes at
//! another.
//!
//! Each is an equation in bounded integers. It is hard in general, but strides of real views have
//! so much structure that a search with pruning ends at once.

use std::cmp::Reverse;

use smallvec::SmallVec;

/// The steps after which a search gives up, and answers that the views may overlap.
const PATIENCE: u32 = 1 << 14;

/// An unknown in `low..=high`, and what it is multiplied by.
#[derive(Clone, Copy)]
struct Unknown {
    factor: i128,
    low: i128,
    high: i128,
    /// The axis on which it moves the read position away from the written one, and in which sense.
    moves: Option<(usize, i128)>,
}

/// `numbers` are the offset of what is read less that of what is written, and then three for each
/// axis: its length, the written stride and the read stride. The axes with a written stride make up
/// a position, and the read also runs over all the others.
pub(crate) fn reads_elsewhere(numbers: &[i64]) -> bool {
    let (gap, mut unknowns, mut any_differs) = (-i128::from(numbers[0]), Vec::new(), false);
    let axes = numbers[1..].as_chunks().0;
    for (axis, &[len, written, read]) in axes.iter().enumerate().filter(|(_, axis)| axis[0] > 1) {
        let (last, written, read) = (i128::from(len - 1), i128::from(written), i128::from(read));
        let mut add = |factor: i128, low: i128, high: i128, sense: i128| {
            let moves = (written != 0).then_some((axis, sense * factor.signum()));
            let (low, high) = if factor < 0 { (-high, -low) } else { (low, high) };
            unknowns.extend((factor != 0).then_some(Unknown {
                factor: factor.abs(),
                low,
                high,
                moves,
            }));
        };
        if written == read {
            add(read, -last, last, 1);
        } else {
            add(read, 0, last, 1);
            add(-written, 0, last, -1);
            any_differs |= read == 0;
        }
    }
    unknowns.sort_by_key(|unknown| Reverse(unknown.factor));
    let is_wanted = |apart: &[i128]| apart.iter().any(|&by| by != 0);
    // Whether they meet at all is quicker to find.
    has_solution(SmallVec::from_slice(&unknowns), gap)
        && (any_differs
            || Search { apart: vec![0; axes.len()], steps: 0, is_wanted }.finds(&unknowns, gap))
}

/// Whether some choice of unknowns may give the sum `total`. Each term is a positive factor, and the
/// least and the greatest value of its unknown.
pub(crate) fn can_sum_to(terms: impl Iterator<Item = [i64; 3]>, total: i64) -> bool {
    let unknown = |[factor, low, high]: [i128; 3]| Unknown { factor, low, high, moves: None };
    has_solution(terms.map(|term| unknown(term.map(i128::from))).collect(), total.into())
}

fn has_solution(mut unknowns: SmallVec<[Unknown; 9]>, total: i128) -> bool {
    unknowns.sort_unstable_by_key(|unknown| unknown.factor);
    // Two unknowns act as one if the range of the finer spans a step of the coarser.
    unknowns.dedup_by(|coarse, fine| {
        let ratio = coarse.factor / fine.factor;
        let joins = ratio * fine.factor == coarse.factor && ratio <= fine.high - fine.low + 1;
        if joins {
            (fine.low, fine.high) =
                (fine.low + ratio * coarse.low, fine.high + ratio * coarse.high);
        }
        joins
    });
    unknowns.reverse();
    unknowns.iter_mut().for_each(|unknown| unknown.moves = None);
    Search { apart: Vec::new(), steps: 0, is_wanted: |_| true }.finds(&unknowns, total)
}

struct Search {
    /// On each axis, the read position less the written one.
    apart: Vec<i128>,
    steps: u32,
    is_wanted: fn(&[i128]) -> bool,
}

impl Search {
    fn finds(&mut self, unknowns: &[Unknown], total: i128) -> bool {
        let Some((first, rest)) = unknowns.split_first() else {
            return total == 0 && (self.is_wanted)(&self.apart);
        };
        if total % unknowns.iter().fold(0, |divisor, unknown| gcd(divisor, unknown.factor)) != 0 {
            return false;
        }
        let least: i128 = rest.iter().map(|unknown| unknown.factor * unknown.low).sum();
        let most: i128 = rest.iter().map(|unknown| unknown.factor * unknown.high).sum();
        let low = first.low.max(-(most - total).div_euclid(first.factor));
        let high = first.high.min((total - least).div_euclid(first.factor));
        (low..=high).any(|value| {
            self.steps += 1;
            first.moves.inspect(|&(axis, sense)| self.apart[axis] += sense * value);
            let found = self.steps > PATIENCE || self.finds(rest, total - first.factor * value);
            first.moves.inspect(|&(axis, sense)| self.apart[axis] -= sense * value);
            found
        })
    }
}

fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a } else { gcd(b, a % b) }
}

#[cfg(test)]
mod tests {
    use super::reads_elsewhere;
    use rocarray_tests::Random;

    #[test]
    fn it_agrees_with_trying_every_pair_of_positions() {
        let (random, mut overlaps) = (&mut Random(7), 0);
        for _ in 0..4000 {
            let mut draw = |low: i64, count| low + random.below(count) as i64;
            let (gap, lens) = (draw(-12, 25), [draw(1, 4), draw(1, 4), draw(1, 3)]);
            let written = [draw(4, 5) * (2 * draw(0, 2) - 1), 2 * draw(0, 2) - 1, 0];
            let read = written.map(|own| if draw(0, 2) == 0 { own } else { draw(-6, 13) });
            let all = || {
                (0..lens.iter().product())
                    .map(|n: i64| [n % lens[0], n / lens[0] % lens[1], n / lens[0] / lens[1]])
            };
            let at =
                |p: [i64; 3], strides: [i64; 3]| (0..3).map(|k| p[k] * strides[k]).sum::<i64>();
            let expected = all()
                .any(|p| all().any(|q| p[..2] != q[..2] && at(p, written) == gap + at(q, read)));
            let axes = (0..3).flat_map(|k| [lens[k], written[k], read[k]]);
            let numbers: Vec<_> = [gap].into_iter().chain(axes).collect();
            assert_eq!(reads_elsewhere(&numbers), expected, "{numbers:?}");
            overlaps += usize::from(expected);
        }
        assert!((500..3500).contains(&overlaps), "{overlaps}");
    }

    #[test]
    fn large_interleaved_views_are_told_apart() {
        let (n, half) = (1 << 20, 1 << 19);
        // The left half of a matrix from a transposed part of its right half.
        assert!(!reads_elsewhere(&[half, half, n, 1, half, 1, n]));
        // Odd columns from even ones, and then from the columns after them.
        assert!(!reads_elsewhere(&[-1, n, n, n, half, 2, 2]));
        assert!(reads_elsewhere(&[2, n, n, n, half - 1, 2, 2]));
    }
}
