//! A stable sort for lists whose speed does not matter.
//!
//! The standard sort is compiled again for each type and closure, which shows in the crate's build
//! time. Every caller of this one shares one copy.

use std::cmp::Ordering;

pub(crate) trait ColdSort<T> {
    fn cold_sort_by(&mut self, compare: impl Fn(&T, &T) -> Ordering);

    fn cold_sort_by_key<K: Ord>(&mut self, key: impl Fn(&T) -> K) {
        self.cold_sort_by(|a, b| key(a).cmp(&key(b)));
    }
}

impl<T> ColdSort<T> for [T] {
    fn cold_sort_by(&mut self, compare: impl Fn(&T, &T) -> Ordering) {
        for (a, b) in swaps(self.len(), &|a, b| compare(&self[a], &self[b])) {
            self.swap(a, b);
        }
    }
}

/// The swaps that sort `len` elements, given a comparison of two positions.
fn swaps(len: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<(usize, usize)> {
    let mut sources: Vec<_> = (0..len).collect();
    sources.sort_by(|&a, &b| compare(a, b));
    let mut swaps = Vec::new();
    for start in 0..len {
        // Carries the element at `start` round its cycle, and marks each place that is then right.
        let mut place = start;
        loop {
            let source = std::mem::replace(&mut sources[place], place);
            if source == start {
                break;
            }
            swaps.push((place, source));
            place = source;
        }
    }
    swaps
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_the_standard_sort_on_every_short_list() {
        for len in 0..=6 {
            for code in 0..4u32.pow(len) {
                let mut ours: Vec<_> = (0..len).map(|at| (code >> (2 * at) & 3, at)).collect();
                let mut standard = ours.clone();
                ours.cold_sort_by_key(|&(key, _)| key);
                standard.sort_by_key(|&(key, _)| key);
                assert_eq!(ours, standard);
            }
        }
    }
}
