//! Positions in a pass, and the indices at them.

use super::code::Generator;
use crate::base::element::Scalar;
use crate::fusion::pass::{Affine, Axes, Derived, Rule, Term};
use crate::fusion::recipe::{Schedule, Teams};
use crate::ir::{BinOp, Temp};

/// A position on one axis: `base + plus + lane`. The constants stay apart, so that neighbours are
/// seen to share a base.
#[derive(Clone, Copy)]
pub(super) struct Coordinate {
    pub base: Temp,
    pub plus: i64,
    /// Its place in a vector of `width` neighbours, which starts at `base + plus`.
    pub lane: usize,
    pub width: usize,
    /// In a box, what `base` is from the box's corner.
    pub local: Option<Temp>,
}

impl Coordinate {
    pub fn at(base: Temp) -> Self {
        Self { base, plus: 0, lane: 0, width: 1, local: None }
    }
}

/// A cell, or the row that some cells are in.
#[derive(Clone)]
pub(super) struct Point {
    /// By axis. The axes of a loop are open outside it.
    pub at: Vec<Option<Coordinate>>,
    pub is_live: Temp,
    /// By value, those that have been computed.
    pub values: Vec<Option<Temp>>,
}

impl Point {
    pub fn bound_axes(&self) -> Axes {
        self.at.iter().enumerate().fold(0, |set, (axis, at)| set | Axes::from(at.is_some()) << axis)
    }

    pub fn on(&self, axis: usize) -> Coordinate {
        self.at[axis].expect("a value is computed inside its loops")
    }

    /// The point at the start of each loop that this one is outside.
    pub fn at_start(&self, zero: Temp) -> Self {
        let at = self.at.iter().map(|at| at.or(Some(Coordinate::at(zero)))).collect();
        Self { at, is_live: self.is_live, values: Vec::new() }
    }

    pub fn value(&self, id: usize) -> Temp {
        self.values[id].expect("a value is computed before its use")
    }

    /// A point for each lane of the vector that starts here on `axis`.
    pub fn vector(self, axis: usize, width: usize) -> impl Iterator<Item = Self> {
        (0..width).map(move |lane| {
            let mut point = self.clone();
            point.at[axis] = Some(Coordinate { lane, width, ..self.on(axis) });
            point
        })
    }

    /// The same place, but at the start of its vector on `axis`.
    pub fn at_first_lane(&self, axis: usize) -> Self {
        let mut at = self.at.clone();
        at[axis] = Some(Coordinate { lane: 0, ..self.on(axis) });
        Self { at, is_live: self.is_live, values: Vec::new() }
    }
}

impl Generator<'_> {
    /// The live point at these coordinates of the first axes.
    pub fn point(&mut self, coordinates: &[Temp]) -> Point {
        let mut at: Vec<_> = coordinates.iter().map(|&base| Some(Coordinate::at(base))).collect();
        at.resize(self.pass.lens.len(), None);
        Point { at, is_live: self.ir.truth(true), values: vec![None; self.pass.values.len()] }
    }

    pub fn coordinate(&mut self, point: &Point, axis: usize) -> Temp {
        let Coordinate { base, plus, lane, .. } = point.on(axis);
        self.plus(base, plus + lane as i64)
    }

    /// The terms of an index at a point moved by `shift`, as a temporary and a constant.
    pub fn terms(&mut self, index: &Affine<Term>, point: &Point, shift: &[i8]) -> (Temp, i64) {
        let (mut sum, mut moved, mut constant) = (self.int(0), self.int(0), 0);
        // What differs from cell to cell comes last, so that the rest is shared.
        let (late, early): (Vec<_>, Vec<_>) =
            index.terms.iter().partition(|term| self.is_stepped(term.0));
        let kept = early.partition_point(|term: &(usize, Term)| term.0 < self.pass.kept());
        for &(variable, factor) in early[..kept].iter().chain(&late).chain(&early[kept..]) {
            let (base, mut plus) = match variable.checked_sub(self.pass.lens.len()) {
                Some(number) => (self.derived(&self.pass.derived[number], point), 0),
                None => {
                    let Coordinate { base, plus, lane, .. } = point.on(variable);
                    (base, plus + lane as i64 + shift.get(variable).map_or(0, |&by| by.into()))
                }
            };
            match factor {
                Term::Known(factor) => plus *= factor,
                Term::Argument(_) => {
                    let (steps, factor) = (self.int(std::mem::take(&mut plus)), self.term(factor));
                    moved = self.mul_add(steps, factor, moved);
                }
            }
            let factor = self.term(factor);
            (sum, constant) = (self.mul_add(base, factor, sum), constant + plus);
        }
        (self.add(sum, moved), constant)
    }

    fn is_stepped(&self, axis: usize) -> bool {
        match &self.recipe.schedule {
            Schedule::Map(lanes) | Schedule::Teams(Teams { lanes, .. }) => {
                lanes.steps.iter().any(|steps| steps.axis == axis)
            }
            _ => false,
        }
    }

    pub fn index_at(&mut self, index: &Affine<Term>, point: &Point) -> Temp {
        let ((sum, constant), offset) = (self.terms(index, point, &[]), self.term(index.offset));
        let sum = self.add(sum, offset);
        self.plus(sum, constant)
    }

    fn derived(&mut self, Derived { rule, of, len }: &Derived<Term>, point: &Point) -> Temp {
        let (of, len) = (self.index_at(of, point), self.term(*len));
        let otherwise = match *rule {
            Rule::Quotient(by) => return self.divide(of, by).0,
            Rule::Remainder(by) => return self.divide(of, by).1,
            Rule::Wrap => self.binary(BinOp::Sub, of, len),
            Rule::Inside => self.int(0),
        };
        let is_inside = self.within(of, len);
        self.select(is_inside, of, otherwise)
    }

    /// The row-major number of a point among `axes`, in 64 bits.
    pub fn number(&mut self, point: &Point, axes: impl Iterator<Item = usize>) -> Temp {
        let mut number = self.ir.usize(0);
        for (count, axis) in axes.enumerate() {
            let (len, own) = (self.word(self.pass.lens[axis]), self.coordinate(point, axis));
            let (own, outer) = (self.cast(own, Scalar::U64), number);
            number = own;
            if count > 0 {
                let outer = self.binary(BinOp::Mul, outer, len);
                number = self.binary(BinOp::Add, outer, own);
            }
        }
        number
    }
}
