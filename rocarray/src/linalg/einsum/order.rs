//! Chooses which two operands of a sum of products to join next.

use std::iter::successors;

/// A set of indices, one to a bit.
pub(super) type Set = u128;

/// Up to this many operands, every order is priced. That takes 3ⁿ steps.
const MOST_SEARCHED: usize = 8;

/// About how many terms a GPU sums in the time that it takes to write one element and read it again.
const TERMS_PER_ELEMENT: f64 = 32.0;

pub(super) fn set_of(indices: &[usize]) -> Set {
    indices.iter().fold(0, |set, index| set | 1 << index)
}

/// The number of elements that the indices span.
pub(super) fn size(set: Set, lens: &[usize]) -> f64 {
    let rests = successors(Some(set), |rest| Some(rest & rest.wrapping_sub(1)));
    rests
        .take_while(|&rest| rest != 0)
        .map(|rest| lens[rest.trailing_zeros() as usize] as f64)
        .product()
}

/// The positions of the pair, in ascending order. There must be two operands or more.
pub(super) fn next_pair(operands: &[Set], output: Set, lens: &[usize]) -> [usize; 2] {
    match operands.len() {
        2 => [0, 1],
        ..=MOST_SEARCHED => first_of_cheapest(operands, output, lens),
        count => pairs(count)
            .find(|&[a, b]| operands[a] == operands[b])
            .unwrap_or_else(|| most_shrinking(operands, output, lens)),
    }
}

/// Each two positions below `count`, in ascending order.
pub(super) fn pairs(count: usize) -> impl Iterator<Item = [usize; 2]> {
    (0..count).flat_map(|b| (0..b).map(move |a| [a, b]))
}

/// A first step of the cheapest order, by dynamic programming over groups of operands.
fn first_of_cheapest(operands: &[Set], output: Set, lens: &[usize]) -> [usize; 2] {
    let all = (1usize << operands.len()) - 1;
    let mut indices = vec![0; all + 1];
    for group in 1..=all {
        indices[group] = indices[group & (group - 1)] | operands[group.trailing_zeros() as usize];
    }
    // The product of a group keeps the indices that the result or another operand has.
    let kept = |group: usize| indices[group] & (output | indices[all ^ group]);
    // For each group, the least cost of its product, and the first step towards that.
    let mut best = vec![(0.0, None); all + 1];
    for group in (1..=all).filter(|group| !group.is_power_of_two()) {
        let written = TERMS_PER_ELEMENT * size(kept(group), lens);
        let parts = successors(Some(group), |part| Some(part.wrapping_sub(1) & group)).skip(1);
        let splits = parts.map(|part| [group ^ part, part]).take_while(|[a, b]| a < b);
        let priced = splits.map(|[a, b]| {
            let cost = best[a].0 + best[b].0 + size(kept(a) | kept(b), lens) + written;
            let pair = [a, b].map(|operand| operand.trailing_zeros() as usize);
            (cost, best[a].1.or(best[b].1).or(Some(pair)))
        });
        best[group] = priced.min_by(|a, b| a.0.total_cmp(&b.0)).expect("a group has a split");
    }
    best[all].1.expect("two operands take a step")
}

/// The pair whose product saves the most elements, among those that share an index if any do.
fn most_shrinking(operands: &[Set], output: Set, lens: &[usize]) -> [usize; 2] {
    // The indices that occur so often, where the result counts as an operand.
    let (mut once, mut twice, mut thrice) = (output, 0, 0);
    for &set in operands {
        (once, twice, thrice) = (once | set, twice | (once & set), thrice | (twice & set));
    }
    let priced = pairs(operands.len()).map(|pair| {
        let [a, b] = pair.map(|operand| operands[operand]);
        let kept = ((a ^ b) & twice) | (a & b & thrice);
        (a & b == 0, size(kept, lens) - size(a, lens) - size(b, lens), pair)
    });
    priced.min_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1))).expect("there is a pair").2
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first step for a chain of matrices with these sides.
    fn first_of_chain(sides: &[usize]) -> [usize; 2] {
        let matrices: Vec<_> = (1..sides.len()).map(|side| set_of(&[side - 1, side])).collect();
        next_pair(&matrices, set_of(&[0, sides.len() - 1]), sides)
    }

    #[test]
    fn a_chain_starts_at_its_thin_end() {
        assert_eq!(first_of_chain(&[2, 900, 900, 900, 900]), [0, 1]);
        assert_eq!(first_of_chain(&[900, 900, 900, 900, 2]), [2, 3]);
        assert_eq!(first_of_chain(&[900, 2, 900, 2, 900]), [1, 2]);
    }

    #[test]
    fn a_long_chain_loses_its_longest_side_first() {
        assert_eq!(first_of_chain(&[9, 9, 9, 9, 9, 9, 9, 900, 9, 9, 9, 9]), [6, 7]);
    }
}
