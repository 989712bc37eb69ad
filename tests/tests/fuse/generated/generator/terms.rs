//! Expressions.

use super::super::program::{Cut, Number, Operator, Risk, Shape, Slot, Term, Unary, View};
use super::Generator;

/// Cuts that select all of `shape`, but for `cut` on one axis.
pub fn along(shape: &[usize], axis: usize, cut: Cut) -> Vec<Cut> {
    shape[..axis].iter().map(|&len| Cut::range(0, len)).chain([cut]).collect()
}

impl Generator {
    /// A small odd number, or in a loop sometimes one that changes with the iteration.
    pub(super) fn scalar(&mut self) -> Term {
        let per_step = if self.repeats > 1 { self.pick(&[0, 0, 2, -2]) } else { 0 };
        Term::Scalar(Number { base: self.pick(&[3, 5, 7, 11]), per_step })
    }

    /// `len` of the positions of an axis, perhaps backwards or with a step.
    fn run_of(&mut self, axis_len: usize, len: usize) -> Cut {
        let step = if 2 * len <= axis_len + 1 { self.pick(&[1, 1, 2]) } else { 1 };
        let span = (len - 1) * step + 1;
        let start = self.between(0, axis_len - span);
        let sign = if self.one_in(6) { -1 } else { 1 };
        Cut::Range(start.into(), (start + span).into(), sign * step as i64)
    }

    /// A slice of `shape` that is not empty, and the slice's own shape.
    pub(super) fn region(&mut self, shape: &[usize]) -> (Vec<Cut>, Shape) {
        let (mut cuts, mut selected) = (Vec::new(), Vec::new());
        for &axis_len in shape {
            let len = match self.random.below(6) {
                0 => {
                    cuts.push(Cut::One(self.random.below(axis_len).into()));
                    continue;
                }
                1 | 2 => axis_len,
                3 | 4 => axis_len.saturating_sub(self.between(1, 2)).max(1),
                _ => self.between(1, axis_len),
            };
            cuts.push(self.run_of(axis_len, len));
            selected.push(len);
        }
        (cuts, selected)
    }

    /// `term` under any view or reduction, with the shape of the result.
    pub(super) fn viewed(&mut self, term: Term, mut shape: Shape) -> (Term, Shape) {
        if shape.is_empty() {
            return (term, shape);
        }
        let axis = self.random.below(shape.len());
        let term = match self.random.below(10) {
            0..3 => {
                let (cuts, selected) = self.region(&shape);
                return (term.slice(cuts), selected);
            }
            3 => {
                shape.reverse();
                term.view(View::Transpose)
            }
            4 => {
                shape = vec![shape[axis], shape.iter().product::<usize>() / shape[axis]];
                term.view(View::Reshape(shape.clone()))
            }
            5 => term.view(View::Roll { axis, shift: self.pick(&[1, -1, 2, -5]) }),
            6 => {
                let (before, after) = (self.between(0, 2), self.between(1, 2));
                shape[axis] += before + after;
                term.view(View::Pad { axis, before, after })
            }
            7 if shape[0] > 1 => {
                shape[0] -= 1;
                term.apply(Unary::Differences)
            }
            7 | 8 => {
                shape.remove(axis);
                term.apply(self.pick(&[Unary::Sum(Some(axis)), Unary::Max(Some(axis))]))
            }
            _ => {
                shape.clear();
                term.apply(self.pick(&[Unary::Sum(None), Unary::Sum(None), Unary::Max(None)]))
            }
        };
        (term, shape)
    }

    /// A view of an array that broadcasts to `shape`, if there is a simple one.
    pub(super) fn fitted(&mut self, (slot, own): &(Slot, Shape), shape: &[usize]) -> Option<Term> {
        let term = Term::Load(*slot);
        if shape.ends_with(own) {
            return Some(term);
        }
        // Leading axes that `shape` lacks get one position.
        let extra = own.len().saturating_sub(shape.len());
        let wanted = &shape[shape.len() + extra - own.len()..];
        if own[extra..].iter().zip(wanted).any(|(own, wanted)| own < wanted) {
            return own.iter().rev().eq(shape).then(|| term.view(View::Transpose));
        }
        let cut = |(axis, &len): (usize, &usize)| match axis.checked_sub(extra) {
            None => Cut::One(self.random.below(len).into()),
            Some(axis) => self.run_of(len, wanted[axis]),
        };
        Some(term.slice(own.iter().enumerate().map(cut).collect()))
    }

    /// An array that broadcasts to `shape`, or failing that a scalar.
    pub(super) fn operand(&mut self, shape: &[usize]) -> Term {
        let mut attempt = |_| {
            let array = self.array();
            self.fitted(&array, shape)
        };
        (0..4).find_map(&mut attempt).unwrap_or_else(|| self.scalar())
    }

    /// An element-wise form of `x`, which broadcasts to `shape` as `x` does.
    pub(super) fn form(&mut self, x: Term, shape: &[usize]) -> (Term, Risk) {
        use Operator::*;
        if self.one_in(2) && self.takes_risk() {
            return match self.random.below(6) {
                0 => (x.apply(Unary::LookUp), Risk::Index),
                1 => (x.with(Div, Term::scalar(self.random.below(2))), Risk::Division),
                _ => {
                    let mask = Term::scalar(self.pick(&[3, 15, 63]));
                    let divisor = self.operand(shape).with(And, mask);
                    (x.with(self.pick(&[Div, Div, Rem]), divisor), Risk::Division)
                }
            };
        }
        let term = match self.random.below(12) {
            0..3 => x.with(Add, self.operand(shape)),
            3..6 => x.with(Mul, self.scalar()).with(Xor, self.operand(shape)),
            6 | 7 => x.with(Sub, self.scalar()),
            8 => x.with(Choose, self.operand(shape)),
            9 => x.apply(Unary::Scramble),
            10 => x.with(Div, Term::scalar(3)),
            _ => x.with(Max, self.operand(shape)),
        };
        (term, Risk::None)
    }

    /// `x` with its own sum or maximum along an axis broadcast back, as in a softmax.
    pub(super) fn centred(&mut self, x: Term, rank: usize) -> Term {
        let axis = self.random.below(rank);
        let reduction = self.pick(&[Unary::Sum(Some(axis)), Unary::Max(Some(axis))]);
        x.clone().with(Operator::Sub, x.apply(reduction).view(View::InsertAxis(axis)))
    }

    /// Indices below `len` from the values of `x`, or with a risk some that are up to twice that.
    pub(super) fn indices(&mut self, x: Term, len: usize) -> (Term, Risk) {
        let (bits, risk) = if self.takes_risk() { (1, Risk::Index) } else { (0, Risk::None) };
        (x.with(Operator::And, Term::scalar((1 << (len.ilog2() + bits)) - 1)), risk)
    }
}
