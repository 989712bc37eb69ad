//! Single statements.

use super::super::program::{Change, Cut, Operator, Read, Risk, Shape, Slot, Source, Statement};
use super::super::program::{Term, Type, View};
use super::{GRIDS, Generator};

/// No statement makes an array much longer than this.
const MOST_ELEMENTS: usize = 100_000;

fn len(shape: &[usize]) -> usize {
    shape.iter().product()
}

impl Generator {
    /// Any statement that queues work or moves an array.
    pub(super) fn statement(&mut self) -> Statement {
        loop {
            let statement = match self.random.below(40) {
                0..11 => Some(self.evaluation()),
                11..22 => Some(self.assignment()),
                22..25 => Some(self.construction()),
                25..27 => self.join(),
                27..30 => self.gather(),
                30..32 => self.scatter(),
                32 => self.cumsum(),
                33..36 => Some(self.kernel()),
                36 => self.copy_across(),
                _ => self.ownership(),
            };
            if let Some(statement) = statement {
                return statement;
            }
        }
    }

    /// Reads, writes or waits by the host.
    pub(super) fn host_statements(&mut self) -> Vec<Statement> {
        let (slot, site) = (self.array().0, self.site(Risk::None));
        vec![match self.random.below(12) {
            0..5 => Statement::Read(slot, self.pick(&[Read::All, Read::First, Read::Sum])),
            5 => Statement::Read(slot, Read::Together),
            6 => Statement::Synchronize,
            7 => Statement::Change(slot, Change::Upload, site),
            8 => Statement::Change(slot, Change::SetFirst(self.between(0, 9).into()), site),
            _ => {
                let wait = self.pick(&[Statement::AwaitEvent, Statement::FollowEvent]);
                return vec![Statement::RecordEvent, self.statement(), wait];
            }
        }]
    }

    /// Binds the new array to a new slot, or sometimes to one of the same type and shape.
    fn bind(&mut self, ty: Type, shape: Shape, source: Source, risk: Risk) -> Statement {
        let (old, old_shape) = self.array();
        let rebinds = old.ty == ty && old_shape == shape && self.one_in(2);
        let slot = if rebinds { old } else { self.slot(ty, shape) };
        Statement::Make(slot, source, self.site(risk))
    }

    fn evaluation(&mut self) -> Statement {
        let (slot, shape) = self.array();
        let x = Term::Load(slot);
        let ((term, shape), risk) = match self.random.below(10) {
            0 if !shape.is_empty() => ((self.centred(x, shape.len()), shape), Risk::None),
            0..5 => {
                let (term, risk) = self.form(x, &shape);
                ((term, shape), risk)
            }
            5 | 6 => (self.viewed(x, shape), Risk::None),
            7 => {
                let (term, shape) = self.viewed(x, shape);
                ((term.with(Operator::Add, self.operand(&shape)), shape), Risk::None)
            }
            _ if self.takes_risk() => {
                let divisor = x.clone().with(Operator::And, Term::scalar(7));
                (self.viewed(x.with(Operator::Div, divisor), shape), Risk::Division)
            }
            _ => {
                let product = x.with(Operator::Mul, self.operand(&shape));
                (self.viewed(product, shape), Risk::None)
            }
        };
        self.bind(self.ty, shape, Source::Eval(term), risk)
    }

    /// An assignment or an update, of an array or a slice, which may overlap what it reads.
    fn assignment(&mut self) -> Statement {
        let target @ (slot, _) = &self.array();
        let whole = (Vec::new(), target.1.clone());
        let (cuts, shape) = if self.one_in(3) { whole } else { self.region(&target.1) };
        let own = Term::Load(*slot);
        let own = if cuts.is_empty() { own } else { own.slice(cuts.clone()) };
        let x = match self.random.below(8) {
            0 => self.scalar(),
            1 | 2 => self.operand(&shape),
            3 | 4 => self.fitted(target, &shape).unwrap_or(own),
            5 if !shape.is_empty() => {
                own.view(View::Roll { axis: self.random.below(shape.len()), shift: 1 })
            }
            _ => {
                let (term, risk) = self.form(own, &shape);
                return Statement::Change(*slot, Change::Write(cuts, term), self.site(risk));
            }
        };
        let (term, risk) = if self.one_in(2) { (x, Risk::None) } else { self.form(x, &shape) };
        Statement::Change(*slot, Change::Write(cuts, term), self.site(risk))
    }

    fn construction(&mut self) -> Statement {
        let (slot, shape) = self.array();
        let sources =
            [Source::Clone(slot), Source::Zeros(shape.clone()), Source::Random(shape.clone())];
        let source = self.pick(&sources);
        self.bind(slot.ty, shape, source, Risk::None)
    }

    fn join(&mut self) -> Option<Statement> {
        let (slot, mut shape) = self.array();
        let alike = self.live.iter().filter(|(other, own)| other.ty == slot.ty && *own == shape);
        let alike: Vec<Slot> = alike.map(|(slot, _)| *slot).collect();
        let mut parts = vec![slot];
        parts.extend((0..self.between(1, 2)).map(|_| self.pick(&alike)));
        let axis = self.between(0, shape.len());
        let source = if axis < shape.len() && (shape.len() > 2 || self.one_in(2)) {
            shape[axis] *= parts.len();
            Source::Concatenate(axis, parts)
        } else {
            shape.insert(axis, parts.len());
            Source::Stack(axis, parts)
        };
        let fits = len(&shape) <= MOST_ELEMENTS && shape.len() <= 3;
        fits.then(|| self.bind(slot.ty, shape, source, Risk::None))
    }

    /// One line of an array, along its last axis, and the line's length.
    fn line(&mut self, (slot, shape): (Slot, Shape)) -> Option<(Term, usize)> {
        let (&last, leading) = shape.split_last()?;
        let cuts = leading.iter().map(|&len| Cut::One(self.random.below(len).into()));
        Some((Term::Load(slot).slice(cuts.collect()), last))
    }

    fn gather(&mut self) -> Option<Statement> {
        let ((from, mut shape), positions) = (self.array(), self.array());
        let (line, count) = self.line(positions)?;
        let axis = if self.one_in(3) { shape.len().checked_sub(1)? } else { 0 };
        let (indices, risk) = self.indices(line, *shape.get(axis)?);
        shape[axis] = count;
        let source = Source::Gather { from, axis, indices };
        (len(&shape) <= MOST_ELEMENTS).then(|| self.bind(from.ty, shape, source, risk))
    }

    fn scatter(&mut self) -> Option<Statement> {
        let ((slot, mut shape), positions) = (self.array(), self.array());
        let (line, count) = self.line(positions)?;
        let (indices, risk) = self.indices(line, *shape.first()?);
        shape[0] = count;
        let change = Change::ScatterAdd { indices, values: self.operand(&shape) };
        let is_valid = slot.ty != Type::U8 && !change.sources().contains(&slot);
        (is_valid && len(&shape) <= MOST_ELEMENTS)
            .then(|| Statement::Change(slot, change, self.site(risk)))
    }

    fn cumsum(&mut self) -> Option<Statement> {
        let (slot, shape) = self.array();
        let axis = self.pick(&[0, shape.len().checked_sub(1)?]);
        let term = Term::Load(slot);
        let term = if self.one_in(2) { term.with(Operator::Sub, self.scalar()) } else { term };
        Some(self.bind(Type::I64, shape, Source::Cumsum(term, axis), Risk::None))
    }

    fn kernel(&mut self) -> Statement {
        let [grid, other, _] = self.grids();
        let (slot, shape) = self.array();
        let is_like_a_grid = slot.ty == self.ty && shape == self.shape && slot != grid;
        let mut pair = [grid, if is_like_a_grid { slot } else { other }];
        pair.rotate_left(self.random.below(2));
        let (shift, risk) =
            if self.takes_risk() { (self.between(1, 4), Risk::Index) } else { (0, Risk::None) };
        Statement::Change(pair[0], Change::Kernel { from: pair[1], shift }, self.site(risk))
    }

    fn copy_across(&mut self) -> Option<Statement> {
        let (slot, shape) = self.array();
        let axis = shape.iter().rposition(|&len| len > 1)?;
        let (at, upwards) = (self.between(1, shape[axis] - 1), self.one_in(2));
        Some(Statement::Change(
            slot,
            Change::CopyAcross { axis, at, upwards },
            self.site(Risk::None),
        ))
    }

    /// A swap of two grids, or outside loops the end of another array's slot.
    fn ownership(&mut self) -> Option<Statement> {
        let [a, b, _] = self.grids();
        if self.one_in(3) {
            return Some(Statement::Swap(a, b));
        }
        if self.repeats > 1 || self.live.len() == GRIDS {
            return None;
        }
        let index = self.between(GRIDS, self.live.len() - 1);
        let (slot, shape) = self.live.remove(index);
        Some(match self.random.below(3) {
            _ if slot.ty == self.ty && shape == self.shape => Statement::Move { to: a, from: slot },
            0 => Statement::Push(slot),
            _ => Statement::Drop(slot),
        })
    }
}
