//! Loops, most of which are sweeps of a stencil over the grids.

use super::super::program::{Change, Cut, Number, Operator, Read, Risk, Scope, Slot, Source};
use super::super::program::{Statement, Term, Unary, View};
use super::terms::along;
use super::{Generator, Scale};

/// The most statements in a loop's body.
const MOST_STATEMENTS: usize = 6;

/// The offsets that a stencil reads beside its centre, and how far they reach on each axis.
struct Stencil {
    reach: Vec<usize>,
    offsets: Vec<Vec<isize>>,
}

impl Stencil {
    /// The interior of a grid, moved by `offset`.
    fn moved(&self, shape: &[usize], offset: &[isize]) -> Vec<Cut> {
        let cut = |axis: usize| {
            let reach = self.reach[axis];
            Cut::range(reach.wrapping_add_signed(offset[axis]), shape[axis] - 2 * reach)
        };
        (0..shape.len()).map(cut).collect()
    }

    fn interior(&self, shape: &[usize]) -> Vec<Cut> {
        self.moved(shape, &vec![0; shape.len()])
    }

    /// `weight` times the centre, plus the neighbours, each of which `at` gives from its offset.
    fn sum(&self, weight: Term, at: impl Fn(&[isize]) -> Term) -> Term {
        let centre = at(&vec![0; self.reach.len()]).with(Operator::Mul, weight);
        self.offsets.iter().fold(centre, |sum, offset| sum.with(Operator::Add, at(offset)))
    }
}

/// `base + i`.
fn rising(base: i64) -> Number {
    Number { base, per_step: 1 }
}

impl Generator {
    pub(super) fn any_loop(&mut self) -> Statement {
        let outer = if self.one_in(10) { self.between(2, 4) } else { 1 };
        let mut count = self.iterations(outer);
        let kind = self.random.below(20);
        if kind < 2 {
            count = count.min(self.shape[0].max(2));
        }
        self.repeats = outer * count;
        let mut body = match kind {
            0 | 1 if count <= self.shape[0] => self.growing_slices(),
            0..4 => self.element_wise(),
            4..7 => (0..self.between(1, MOST_STATEMENTS)).map(|_| self.statement()).collect(),
            7 | 8 => self.staggered(),
            9..12 => self.whole_sweep(),
            _ => self.interior_sweep(),
        };
        while self.one_in(3) {
            let (extra, at) = (self.extra(count), self.pick(&[0, body.len(), body.len()]));
            if body.len() + extra.len() <= MOST_STATEMENTS {
                body.splice(at..at, extra);
            }
        }
        let mut statement = Statement::Scope(Scope::Loop(count), body);
        if outer > 1 {
            self.repeats = outer;
            statement = Statement::Scope(Scope::Loop(outer), vec![statement, self.statement()]);
        }
        self.repeats = 1;
        statement
    }

    /// From 2 to 300, and fewer for large grids.
    fn iterations(&mut self, outer: usize) -> usize {
        let (least, most) =
            self.pick(&[(2, 4), (2, 12), (2, 12), (5, 20), (5, 20), (13, 70), (60, 300)]);
        let elements: usize = self.shape.iter().product();
        let limit = if self.scale == Scale::Small { 20 } else { 400_000 / elements };
        (self.between(least, most).min(limit) / outer).max(2)
    }

    /// A star, a one-sided star, or the two ends of a diagonal.
    fn stencil(&mut self) -> Stencil {
        let (far, rank) = (self.pick(&[1, 1, 1, 1, 2]), self.shape.len());
        let reach: Vec<usize> = self.shape.iter().map(|len| far.min((len - 1) / 2)).collect();
        let corner = |sign: isize| reach.iter().map(|&reach| sign * reach as isize).collect();
        let arm = |axis: usize, distance: isize| {
            let on = |other| {
                if other == axis {
                    distance.clamp(-(reach[axis] as isize), reach[axis] as isize)
                } else {
                    0
                }
            };
            (0..rank).map(on).collect()
        };
        let offsets = match self.random.below(6) {
            0 => vec![corner(-1), corner(1)],
            1 => (0..rank).flat_map(|axis| [arm(axis, -1), arm(axis, -2)]).collect(),
            _ => (0..rank).flat_map(|axis| [arm(axis, -2), arm(axis, 2)]).collect(),
        };
        Stencil { reach, offsets }
    }

    /// The stencil over the interior of `from`, perhaps with a term from the grid `forcing`.
    fn swept(&mut self, stencil: &Stencil, from: Slot, forcing: Slot) -> Term {
        let (weight, shape) = (self.scalar(), self.shape.clone());
        let sum =
            stencil.sum(weight, |offset| Term::Load(from).slice(stencil.moved(&shape, offset)));
        match self.random.below(8) {
            0 | 1 => sum.with(Operator::Xor, Term::Load(forcing).slice(stencil.interior(&shape))),
            2 => sum.with(Operator::Div, Term::scalar(3)),
            _ => sum,
        }
    }

    /// Sets an outer layer of a grid, or copies another layer to it.
    fn boundary(&mut self, grid: Slot) -> Statement {
        let (axis, is_high) = (self.random.below(self.shape.len()), self.one_in(2));
        let (shape, len) = (self.shape.clone(), self.shape[axis]);
        let layer = |depth: usize| {
            along(&shape, axis, Cut::One(if is_high { len - 1 - depth } else { depth }.into()))
        };
        let value = match self.random.below(6) {
            _ if len < 2 => self.scalar(),
            0 | 1 => self.scalar(),
            2 => Term::Load(grid).slice(layer(1)),
            3 => Term::Load(grid).slice(layer(len - 2)),
            _ => {
                let change = Change::CopyAcross {
                    axis,
                    at: if is_high { len - 1 } else { 1 },
                    upwards: is_high,
                };
                return Statement::Change(grid, change, self.site(Risk::None));
            }
        };
        self.write(grid, layer(0), value)
    }

    /// Sweeps of the interior, in each of the ways to keep the old values, and boundary conditions.
    fn interior_sweep(&mut self) -> Vec<Statement> {
        let ([a, b, c], stencil) = (self.grids(), self.stencil());
        let (interior, spare) = (stencil.interior(&self.shape), self.hidden_slot(self.ty));
        let sweep = |this: &mut Self, from, to| {
            let term = this.swept(&stencil, from, c);
            this.write(to, interior.clone(), term)
        };
        let (mut body, written, rest) = match self.random.below(7) {
            0 | 1 => (vec![sweep(self, a, b)], b, vec![sweep(self, b, a)]),
            2 => (vec![sweep(self, a, b)], b, vec![Statement::Swap(a, b)]),
            3 => (vec![sweep(self, a, a)], a, vec![]),
            4 => {
                let copy = self.make(spare, Source::Clone(a));
                (vec![copy, sweep(self, spare, a)], a, vec![Statement::Drop(spare)])
            }
            5 => {
                let start = self.pick(&[Source::Clone(a), Source::Zeros(self.shape.clone())]);
                let body = vec![self.make(spare, start), sweep(self, a, spare)];
                (body, spare, vec![Statement::Move { to: a, from: spare }])
            }
            _ => {
                let change = Source::Eval(self.swept(&stencil, a, c));
                let sum =
                    Term::Load(a).slice(interior.clone()).with(Operator::Xor, Term::Load(spare));
                let body = vec![self.make(spare, change), self.write(a, interior.clone(), sum)];
                (
                    body,
                    a,
                    vec![self.pick(&[
                        Statement::Drop(spare),
                        Statement::Drop(spare),
                        Statement::Push(spare),
                    ])],
                )
            }
        };
        let boundaries = self.pick(&[0, 0, 1, 2, 4]).min(MOST_STATEMENTS - body.len() - rest.len());
        body.extend((0..boundaries).map(|_| self.boundary(written)));
        [body, rest].concat()
    }

    /// Sweeps of a whole grid, which is periodic or padded.
    fn whole_sweep(&mut self) -> Vec<Statement> {
        let ([a, b, _], stencil, is_periodic) = (self.grids(), self.stencil(), !self.one_in(4));
        let (weight, shape) = (self.scalar(), self.shape.clone());
        let sum = stencil.sum(weight, |offset| {
            let shifts = offset.iter().enumerate().filter(|(_, shift)| **shift != 0);
            shifts.fold(Term::Load(a), |term, (axis, &shift)| {
                if is_periodic {
                    return term.view(View::Roll { axis, shift });
                }
                let (before, after) = (shift.max(0) as usize, (-shift).max(0) as usize);
                let padded = term.view(View::Pad { axis, before, after });
                padded.slice(along(&shape, axis, Cut::range(after, shape[axis])))
            })
        });
        match self.random.below(3) {
            0 => vec![self.make(a, Source::Eval(sum))],
            1 => vec![self.write(a, Vec::new(), sum)],
            _ => vec![self.write(b, Vec::new(), sum), Statement::Swap(a, b)],
        }
    }

    /// Fields that each change by the differences of another, on one side.
    fn staggered(&mut self) -> Vec<Statement> {
        let (grids, shape) = (self.grids(), self.shape.clone());
        let fields = self.between(2, 3);
        let mut body: Vec<_> = (0..self.between(0, 1)).map(|_| self.boundary(grids[0])).collect();
        for field in 0..fields {
            let (to, from) = (grids[field], grids[(field + 1) % fields]);
            let axis = self.random.below(shape.len());
            let side = |start| along(&shape, axis, Cut::range(start, shape[axis] - 1));
            let part = |slot, start| Term::Load(slot).slice(side(start));
            let difference = part(from, 1).with(Operator::Sub, part(from, 0));
            let change = difference.with(Operator::Mul, self.scalar());
            body.push(self.write(
                to,
                side(field % 2),
                part(to, field % 2).with(Operator::Add, change),
            ));
        }
        body
    }

    /// Steps in which each element depends only on the same element of the grids.
    fn element_wise(&mut self) -> Vec<Statement> {
        let (grids, shape) = (self.grids(), self.shape.clone());
        let step = |k: usize| {
            let slot = grids[k % grids.len()];
            let (term, risk) = self.form(Term::Load(slot), &shape);
            if self.one_in(3) {
                Statement::Make(slot, Source::Eval(term), self.site(risk))
            } else {
                Statement::Change(slot, Change::Write(Vec::new(), term), self.site(risk))
            }
        };
        (0..=grids[0].index).map(step).collect()
    }

    /// Slices whose bounds follow the iteration, which must stay below the first axis's length.
    fn growing_slices(&mut self) -> Vec<Statement> {
        let [a, b, _] = self.grids();
        let (total, change) = (self.hidden_slot(self.ty), self.hidden_slot(self.ty));
        let head = |step| vec![Cut::Range(0.into(), rising(0), step)];
        let (own, here) = (|step| Term::Load(a).slice(head(step)), vec![Cut::One(rising(0))]);
        if self.one_in(3) {
            let tail = vec![Cut::Range(rising(1), self.shape[0].into(), 1)];
            let pivot = Term::Load(a).slice(here).with(Operator::Mul, self.scalar());
            return vec![self.write(
                a,
                tail.clone(),
                Term::Load(a).slice(tail).with(Operator::Xor, pivot),
            )];
        }
        let dot = Term::Load(b).slice(head(-1)).with(Operator::Mul, own(1)).apply(Unary::Sum(None));
        let dot = dot.with(Operator::Add, Term::Load(b).slice(here.clone()));
        vec![
            self.make(total, Source::Eval(dot)),
            self.make(change, Source::Eval(own(-1).with(Operator::Mul, Term::Load(total)))),
            self.write(a, head(1), own(1).with(Operator::Add, Term::Load(change))),
            self.write(a, here, Term::Load(total)),
        ]
    }

    /// Statements that may join the body of any loop of `count` iterations.
    fn extra(&mut self, count: usize) -> Vec<Statement> {
        let ([a, b, _], spare) = (self.grids(), self.hidden_slot(self.ty));
        match self.random.below(8) {
            0 | 1 if self.may_fail => {
                // The divisor is zero in one iteration, or for bytes in every 256th.
                let divisor = Term::Scalar(rising(-(self.random.below(count) as i64)));
                let quotient = Term::Load(b)
                    .with(Operator::And, Term::scalar(127))
                    .with(Operator::Div, divisor);
                let change = Change::Write(Vec::new(), Term::Load(a).with(Operator::Add, quotient));
                vec![Statement::Change(a, change, self.site(Risk::Division))]
            }
            0..3 => {
                let sum = Source::Eval(Term::Load(a).apply(Unary::Sum(None)));
                let source = if count <= 20 && self.one_in(2) { Source::Clone(a) } else { sum };
                vec![self.make(spare, source), Statement::Push(spare)]
            }
            3 | 4 if count <= self.shape[0] => {
                let row =
                    Term::Load(a).slice(vec![Cut::One(self.random.below(self.shape[0]).into())]);
                vec![self.write(b, vec![Cut::One(rising(0))], row)]
            }
            5 if count <= 20 => vec![Statement::Read(a, self.pick(&[Read::First, Read::Sum]))],
            6 => vec![self.statement()],
            _ => vec![self.boundary(a)],
        }
    }
}
