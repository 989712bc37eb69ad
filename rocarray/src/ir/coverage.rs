//! Finds the arrays that a launch overwrites: it reads none of their elements, and stores to all of
//! them unless a work-item fails.
//!
//! This knows the common kernel, in which each work-item stores at a sum of multiples of its global
//! id, as in `out[i]`, `out[y * width + x]` or `view[[y, x]]`. For any other, the answer is no.

use super::{BinOp, Id, Op, Program, Space, Stmt, Temp, layout, walk, with_stack};

/// `constant + Σ steps[axis] × global_id()[axis]`
#[derive(Clone, Copy)]
struct Affine {
    constant: u64,
    steps: [u64; 3],
}

impl Affine {
    fn constant(constant: u64) -> Self {
        Self { constant, steps: [0; 3] }
    }

    fn as_constant(self) -> Option<u64> {
        (self.steps == [0; 3]).then_some(self.constant)
    }

    fn plus(mut self, other: Self) -> Option<Self> {
        self.constant = self.constant.checked_add(other.constant)?;
        for (own, more) in self.steps.iter_mut().zip(other.steps) {
            *own = own.checked_add(more)?;
        }
        Some(self)
    }

    fn times(mut self, factor: u64) -> Option<Self> {
        for term in self.steps.iter_mut().chain([&mut self.constant]) {
            *term = term.checked_mul(factor)?;
        }
        Some(self)
    }

    fn greatest(self, items: [u64; 3]) -> Option<u64> {
        let add =
            |sum: u64, axis: usize| sum.checked_add(self.steps[axis].checked_mul(items[axis] - 1)?);
        (0..3).try_fold(self.constant, add)
    }

    /// The greatest `n` for which the work-items are known to produce every value in `0..n`.
    fn reach(self, items: [u64; 3]) -> u64 {
        let mut axes = [0, 1, 2].map(|axis| (self.steps[axis], items[axis]));
        axes.sort_unstable();
        let extend = |reach: u64, (step, count): (u64, u64)| {
            if step <= reach { reach.saturating_add(step * (count - 1)) } else { reach }
        };
        if self.constant == 0 { axes.into_iter().fold(1, extend) } else { 0 }
    }
}

struct Coverage<'a> {
    program: &'a Program,
    /// The form of each temporary that has one.
    forms: Vec<Option<Affine>>,
    /// How many work-items along each axis are considered. Those that a guard such as `if i < len`
    /// excludes are not: the others must cover the array without them.
    items: [u64; 3],
    /// The array in question, and its number of elements.
    array: (Temp, u64),
    /// By label, whether every work-item that has left the region so far has stored.
    exits: Vec<bool>,
}

impl Program {
    /// Whether a launch overwrites the `bytes` from `address`. `leaves` holds the value of each
    /// argument, and no count in `items` is 0.
    pub fn overwrites(&self, leaves: &[u64], items: [u64; 3], address: u64, bytes: usize) -> bool {
        let starts_there = |&(argument, leaf): &(Temp, &u64)| {
            self.space(argument) == Space::Global && *leaf == address
        };
        let mut arguments = self.arguments.iter().map(|argument| argument.temp).zip(leaves);
        let Some((array, _)) = arguments.find(starts_there) else { return false };
        let Some(len) = bytes.checked_div(layout::size(self.target(array))) else { return false };
        let (forms, exits) = (self.affine_forms(leaves, items), vec![true; self.labels]);
        let mut coverage =
            Coverage { program: self, forms, items, array: (array, len as u64), exits };
        walk(&self.body, &mut |statement| {
            if let Stmt::Break { when: Some(when), .. } = *statement {
                coverage.apply_guard(when);
            }
        });
        !self.may_read(array) && with_stack(self.depth, || coverage.stores(&self.body, false))
    }

    /// Whether any load or atomic may access `array`.
    fn may_read(&self, array: Temp) -> bool {
        // For each pointer, the one that it is an offset or a part of.
        let mut roots: Vec<_> = self.all().collect();
        for temp in self.in_order() {
            if let Op::Offset(base, _) | Op::PartAddress(base, _) = *self.op(temp) {
                roots[temp.0] = roots[base.0];
            }
        }
        let may_point_into = |pointer: Temp| {
            let root = roots[pointer.0];
            let is_known = matches!(self.op(root), Op::Argument(_))
                || !matches!(self.space(root), Space::Global | Space::Unknown);
            root == array || !is_known
        };
        super::contains(&self.body, &|statement| match *statement {
            Stmt::Define(temp) => match self.op(temp) {
                Op::Load(from) | Op::LoadWide(from) => may_point_into(*from),
                Op::Atomic(_, operands) => may_point_into(operands[0]),
                _ => false,
            },
            _ => false,
        })
    }

    /// A temporary has a form only if it neither wraps nor is negative in any work-item.
    fn affine_forms(&self, leaves: &[u64], items: [u64; 3]) -> Vec<Option<Affine>> {
        let mut forms: Vec<Option<Affine>> = vec![None; self.temps.len()];
        for temp in self.in_order() {
            let of = |temp: Temp| forms[temp.0];
            let scaled = |a, b| of(a)?.times(of(b)?.as_constant()?);
            let form = match *self.op(temp) {
                Op::Constant(bits) => Some(Affine::constant(bits)),
                Op::Argument(leaf) => Some(Affine::constant(leaves[leaf])),
                Op::Id(Id::Global, axis) => {
                    Some(Affine { constant: 0, steps: [0, 1, 2].map(|at| u64::from(at == axis)) })
                }
                Op::Cast(a) => of(a),
                Op::Binary(BinOp::Add, a, b) => of(a).zip(of(b)).and_then(|(a, b)| a.plus(b)),
                Op::Binary(BinOp::Mul, a, b) => scaled(a, b).or_else(|| scaled(b, a)),
                _ => None,
            };
            let bits = self.discrete(temp).map(|scalar| 8 * scalar.size() - 1);
            let fits = |form: &Affine| {
                form.greatest(items).zip(bits).is_some_and(|(most, bits)| most >> bits == 0)
            };
            forms[temp.0] = form.filter(fits);
        }
        forms
    }
}

impl Coverage<'_> {
    /// Writes a condition as `(a < b) == holds`, and returns `a`, `b` and `holds`.
    fn comparison(&self, condition: Temp) -> Option<(Affine, Affine, bool)> {
        let (condition, is_negated) = match *self.program.op(condition) {
            Op::Not(inner) => (inner, true),
            _ => (condition, false),
        };
        let less = |a: Temp, b: Temp, holds: bool| {
            Some((self.forms[a.0]?, self.forms[b.0]?, holds != is_negated))
        };
        match *self.program.op(condition) {
            Op::Binary(BinOp::Lt, a, b) => less(a, b, true),
            Op::Binary(BinOp::Gt, a, b) => less(b, a, true),
            Op::Binary(BinOp::Ge, a, b) => less(a, b, false),
            Op::Binary(BinOp::Le, a, b) => less(b, a, false),
            _ => None,
        }
    }

    /// Leaves out the work-items at or above a constant with which `condition` compares an id.
    fn apply_guard(&mut self, condition: Temp) {
        let Some((id, bound, _)) = self.comparison(condition) else { return };
        let is_id = |axis: &usize| id.steps == [0, 1, 2].map(|at| u64::from(at == *axis));
        if let (Some(axis), 0, Some(bound @ 1..)) =
            ((0..3).find(is_id), id.constant, bound.as_constant())
        {
            self.items[axis] = self.items[axis].min(bound);
        }
    }

    /// The condition's value, if it is known to be the same in all work-items that are considered.
    fn truth(&self, condition: Temp) -> Option<bool> {
        let (a, b, holds) = self.comparison(condition)?;
        (a.greatest(self.items)? < b.constant).then_some(holds)
    }

    /// Whether every work-item that reaches the end of `block` has stored to its element, which is
    /// also true if none gets there. `stored` says the same of the block's start.
    fn stores(&mut self, block: &[Stmt], mut stored: bool) -> bool {
        for statement in block {
            match *statement {
                Stmt::Store { address, .. } => stored |= self.covers(address),
                Stmt::Break { label, when } => {
                    let leaves = when.map_or(Some(true), |when| self.truth(when));
                    self.exits[label.0] &= stored || leaves == Some(false);
                    stored |= leaves == Some(true);
                }
                Stmt::Region(label, ref body) => {
                    stored = self.stores(body, stored) && self.exits[label.0];
                }
                // A loop may not run at all, but it may leave the regions around it.
                Stmt::Loop(ref body) | Stmt::Count { ref body, .. } => {
                    _ = self.stores(body, stored)
                }
                _ => {}
            }
        }
        stored
    }

    /// Whether `address` takes every element of the array as the ids vary.
    fn covers(&self, address: Temp) -> bool {
        let (array, len) = self.array;
        matches!(*self.program.op(address), Op::Offset(base, index)
            if base == array && self.forms[index.0].is_some_and(|at| at.reach(self.items) >= len))
    }
}
