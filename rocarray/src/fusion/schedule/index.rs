//! Arithmetic on indices, and the variables that they are in.

use smallvec::{SmallVec, smallvec};

use crate::fusion::pass::{Affine, Derived, Divisor, Rule};
use crate::fusion::size::Size;

pub(super) type Index<'t> = Affine<Size<'t>>;

impl<'t> Index<'t> {
    pub fn constant(offset: Size<'t>) -> Self {
        Self { offset, terms: SmallVec::new() }
    }

    pub fn variable(variable: usize) -> Self {
        Self { offset: Size::ZERO, terms: smallvec![(variable, Size::ONE)] }
    }

    /// `offset`, plus each index times its factor.
    pub fn combination(offset: Size<'t>, indices: &[Self], factors: &[Size<'t>]) -> Self {
        let mut sum = Self::constant(offset);
        indices.iter().zip(factors).for_each(|(index, &factor)| sum.add(index, factor));
        sum
    }

    /// The position of `at` in the row-major order of `shape`.
    pub fn row_major(at: &[Self], shape: &[Size<'t>]) -> Self {
        let (mut sum, mut stride) = (Self::constant(Size::ZERO), Size::ONE);
        for (index, &len) in at.iter().zip(shape).rev() {
            sum.add(index, stride);
            stride = stride * len;
        }
        sum
    }

    pub fn plus(&self, offset: Size<'t>) -> Self {
        Self { offset: self.offset + offset, terms: self.terms.clone() }
    }

    /// Adds `other` times `factor`.
    pub fn add(&mut self, other: &Self, factor: Size<'t>) {
        if factor == 0 {
            return;
        }
        self.offset = self.offset + other.offset * factor;
        for &(variable, own) in &other.terms {
            match self.terms.binary_search_by_key(&variable, |term| term.0) {
                Err(place) => self.terms.insert(place, (variable, own * factor)),
                Ok(place) => {
                    self.terms[place].1 = self.terms[place].1 + own * factor;
                    if self.terms[place].1 == 0 {
                        self.terms.remove(place);
                    }
                }
            }
        }
    }

    pub fn factor(&self, variable: usize) -> Size<'t> {
        self.terms.iter().find(|term| term.0 == variable).map_or(Size::ZERO, |term| term.1)
    }

    pub fn has(&self, variable: usize) -> bool {
        self.terms.iter().any(|term| term.0 == variable)
    }

    /// Removes a variable, and gives the factor that it had.
    pub fn take(&mut self, variable: usize) -> Size<'t> {
        let factor = self.factor(variable);
        self.terms.retain(|term| term.0 != variable);
        factor
    }

    pub fn substitute(&mut self, variable: usize, by: &Self) {
        if self.has(variable) {
            let factor = self.take(variable);
            self.add(by, factor);
        }
    }

    /// The variable that it is, if it is nothing more.
    pub fn as_variable(&self) -> Option<usize> {
        let [(variable, factor)] = self.terms[..] else { return None };
        (factor == 1 && self.offset == 0).then_some(variable)
    }
}

/// The variables of all of a graph's passes.
#[derive(Default)]
pub(super) struct Variables<'t> {
    pub lens: Vec<Size<'t>>,
    /// `None` for an axis.
    pub rules: Vec<Option<Derived<Size<'t>>>>,
    /// How many variables each one's formula has when it is written out.
    weights: Vec<usize>,
}

impl<'t> Variables<'t> {
    pub fn axis(&mut self, len: Size<'t>) -> usize {
        self.lens.push(len);
        self.rules.push(None);
        self.weights.push(1);
        self.lens.len() - 1
    }

    pub fn derive(&mut self, rule: Rule<Size<'t>>, of: Index<'t>, len: Size<'t>) -> Index<'t> {
        let variable = self.axis(len);
        self.weights[variable] += self.weight([&of]);
        self.rules[variable] = Some(Derived { rule, of, len });
        Index::variable(variable)
    }

    /// How many variables some indices have when they are written out in axes.
    pub fn weight<'i>(&self, indices: impl IntoIterator<Item = &'i Index<'t>>) -> usize
    where
        't: 'i,
    {
        indices.into_iter().flat_map(|index| &index.terms).map(|term| self.weights[term.0]).sum()
    }

    pub fn lens_of(&self, variables: &[usize]) -> Vec<Size<'t>> {
        variables.iter().map(|&variable| self.lens[variable]).collect()
    }

    pub fn volume(&self, variables: &[usize]) -> Size<'t> {
        variables.iter().map(|&variable| self.lens[variable]).product()
    }

    /// The variables that `indices` depend on, directly or not, in rising order.
    pub fn behind<'i>(&self, indices: impl IntoIterator<Item = &'i Index<'t>>) -> Vec<usize>
    where
        't: 'i,
    {
        let mut found = std::collections::BTreeSet::new();
        let mut pending: Vec<_> =
            indices.into_iter().flat_map(|index| &index.terms).map(|term| term.0).collect();
        while let Some(variable) = pending.pop() {
            if let (true, Some(derived)) = (found.insert(variable), &self.rules[variable]) {
                pending.extend(derived.of.terms.iter().map(|term| term.0));
            }
        }
        found.into_iter().collect()
    }

    /// The least and the greatest value of an index, or bounds on them.
    pub fn range(&self, index: &Index<'t>) -> (Size<'t>, Size<'t>) {
        let ends = index.terms.iter().map(|&(variable, factor)| factor * (self.lens[variable] - 1));
        let (low, high) = (ends.clone().map(|end| end.min(0)), ends.map(|end| end.max(0)));
        (index.offset + low.sum::<Size>(), index.offset + high.sum::<Size>())
    }

    /// The position in shape `to` that has the place of `at` in the row-major order of shape `from`.
    pub fn reshape(
        &mut self,
        at: &[Index<'t>],
        from: &[Size<'t>],
        to: &[Size<'t>],
    ) -> Vec<Index<'t>> {
        let mut moved = vec![Index::constant(Size::ZERO); to.len()];
        let mut targets = (0..to.len()).filter(|&axis| to[axis] != 1);
        let mut next = 0;
        // The fewest axes on either side that hold the same elements are converted together.
        while let Some(first) = targets.next() {
            let (start, mut group, mut have, mut want) = (next, vec![first], Size::ONE, to[first]);
            while have != want {
                if have < want {
                    (have, next) = (have * from[next], next + 1);
                } else {
                    group.extend(targets.next().inspect(|&axis| want = want * to[axis]));
                }
            }
            let mut rest = Index::row_major(&at[start..next], &from[start..next]);
            for &axis in group[1..].iter().rev() {
                let by = Divisor::new(to[axis]);
                want = want / to[axis];
                let quotient = self.derive(Rule::Quotient(by), rest.clone(), want);
                moved[axis] = self.derive(Rule::Remainder(by), rest, to[axis]);
                rest = quotient;
            }
            moved[first] = rest;
        }
        moved
    }

    /// If `variable` is a remainder, what it is of and its divisor. Its quotient is the variable before.
    pub fn remainder(&self, variable: usize) -> Option<(&Index<'t>, Size<'t>)> {
        let derived = self.rules[variable].as_ref()?;
        matches!(derived.rule, Rule::Remainder(_)).then_some((&derived.of, derived.len))
    }

    /// Undoes each division whose quotient and remainder the index only puts together again, as a
    /// contiguous array does under a reshape.
    pub fn rejoin(&self, mut index: Index<'t>) -> Index<'t> {
        let mut below = usize::MAX;
        while let Some(&(variable, factor)) = index.terms.iter().rfind(|term| term.0 < below) {
            below = variable;
            if let Some((of, by)) = self.remainder(variable)
                && index.factor(variable - 1) == factor * by
            {
                index.take(variable - 1);
                index.substitute(variable, of);
            }
        }
        index
    }
}
