//! The scaling of Olschowka and Neumaier, which sparse solvers know as MC64.
//!
//! The Hungarian method matches rows to columns so that the product of the matched elements is
//! greatest. Its dual variables scale those elements to 1, and no other above that.

use super::scaling::Exponents;

/// How many passes over the matrix the search may cost. The exponents are valid after each column,
/// so a search that is cut short still improves them.
const PASSES: usize = 64;

/// Scales the column-major square matrix whose elements have `exponents`, with `i16::MIN` for zero.
/// It moves at most `most` further from `start` than it must. Gives `None` if every diagonal has
/// a zero.
pub(super) fn scaling(exponents: &[i16], start: &Exponents, most: i32) -> Option<Exponents> {
    let side = start.rows.len();
    let entries = |j: usize| column(exponents, side, j);
    let mut rows = start.rows.clone();
    let mut columns = (0..side)
        .map(|j| entries(j).map(|(i, exponent)| exponent - rows[i]).max())
        .collect::<Option<Vec<_>>>()?;
    let (mut column_of, mut row_of) = (vec![None::<usize>; side], vec![0; side]);
    let mut visits = 0;
    for first in 0..side {
        if visits > PASSES * side.max(256) {
            break;
        }
        // Dijkstra's search for the nearest unmatched row. An element's length is how far it is
        // below 1, and a matched row leads on to its column.
        let (mut distance, mut from) = (vec![i32::MAX; side], vec![first; side]);
        let (mut settled, mut j, mut reach) = (vec![false; side], first, 0);
        let mut last = loop {
            visits += 1;
            for (i, exponent) in entries(j) {
                let through = reach + rows[i] + columns[j] - exponent;
                if through < distance[i] {
                    (distance[i], from[i]) = (through, j);
                }
            }
            let open = (0..side).filter(|&i| !settled[i] && distance[i] != i32::MAX);
            let nearest = open.min_by_key(|&i| (distance[i], column_of[i].is_some()))?;
            reach = distance[nearest];
            let Some(next) = column_of[nearest] else { break nearest };
            (settled[nearest], j) = (true, next);
        };
        columns[first] -= reach;
        for i in (0..side).filter(|&i| settled[i]) {
            rows[i] += reach - distance[i];
            columns[column_of[i]?] -= reach - distance[i];
        }
        loop {
            let j = from[last];
            column_of[last] = Some(j);
            last = std::mem::replace(&mut row_of[j], last);
            if j == first {
                break;
            }
        }
    }
    let mut found = Exponents { rows, columns };
    if let Some(column_of) = column_of.into_iter().collect::<Option<Vec<_>>>() {
        _ = [2, 1]
            .into_iter()
            .any(|margin| break_ties(exponents, &column_of, margin, most, &mut found));
    }
    Some(found)
}

/// The rows and exponents of the elements of column `j` that are not zero.
fn column(exponents: &[i16], side: usize, j: usize) -> impl Iterator<Item = (usize, i32)> {
    let column = exponents[j * side..][..side].iter().enumerate();
    column.filter(|&(_, &exponent)| exponent != i16::MIN).map(|(i, &e)| (i, i32::from(e)))
}

/// Tries to bring every unmatched element `margin` below the matched ones, by Bellman and Ford's
/// relaxation. Gives whether moves of at most `most` achieved that.
///
/// The Hungarian method leaves chains of elements that tie with the matched ones. Pivots taken along
/// such a chain mix unknowns whose scales are far apart, and the smaller ones lose their digits.
fn break_ties(
    exponents: &[i16],
    column_of: &[usize],
    margin: i32,
    most: i32,
    scaling: &mut Exponents,
) -> bool {
    // A move is added to a row's exponent and taken from that of its matched column.
    let (side, mut moves) = (column_of.len(), vec![0; column_of.len()]);
    for pass in 0..PASSES / 2 {
        let mut settled = true;
        for j in (0..side).map(|j| if pass % 2 == 0 { j } else { side - 1 - j }) {
            for (i, exponent) in column(exponents, side, j).filter(|&(i, _)| column_of[i] != j) {
                let needed = exponent - scaling.rows[i] - scaling.columns[j] + moves[j] + margin;
                if needed > most {
                    return false;
                } else if needed > moves[column_of[i]] {
                    (moves[column_of[i]], settled) = (needed, false);
                }
            }
        }
        if settled {
            scaling.rows.iter_mut().zip(column_of).for_each(|(row, &j)| *row += moves[j]);
            scaling.columns.iter_mut().zip(moves).for_each(|(column, by)| *column -= by);
            return true;
        }
    }
    false
}
