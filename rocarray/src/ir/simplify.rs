//! Value numbering: replaces a temporary with an earlier one that has the same value.
//!
//! The C++ compiler does this too, but the prover needs it first. In `if i + 1 < n { x[i + 1] }`,
//! what the branch says about the first sum bears on the index only if both are one temporary.
//!
//! Integer arithmetic on constants is folded. A branch that constants decide is removed, and with it the code that nothing reaches.

use std::collections::{HashMap, HashSet};

use super::map::{Join, Map};
use super::range::Range;
use super::{Block, Label, Op, Program, Stmt, Temp, walk, with_stack};
use crate::base::element::{Scalar, Type};

/// What holds at every break to one open region.
#[derive(Clone, Default)]
struct Exit {
    /// The value of `Numbering::clock` at the first break. Later values are missing on that path.
    first: usize,
    contents: Option<Join<Temp>>,
}

/// One pass of value numbering.
struct Numbering<'a> {
    program: &'a mut Program,
    plain: Vec<bool>,
    /// The temporary that replaces each one.
    names: Vec<Temp>,
    /// Counts the distinct pure values so far.
    clock: usize,
    /// The pure values that are defined on every path to this point, each with its `clock`.
    available: Vec<(Temp, usize)>,
    /// The latest temporary of each value, and the position that it got in `available`.
    values: HashMap<(Op, Type), (Temp, usize)>,
    /// The value in each plain variable.
    contents: Map<Temp>,
    /// By label.
    exits: Vec<Exit>,
    /// The first temporary of each constant.
    constants: HashMap<(u64, Type), Temp>,
    /// Whether any path leads to this point.
    is_reached: bool,
}

impl Program {
    /// Forwards stores to loads, merges repeated computations and drops unused ones.
    pub fn simplify(&mut self) {
        // The first round can remove the last copy of a variable's address, which makes the variable
        // plain for the second.
        self.simplify_once();
        self.simplify_once();
    }

    pub(super) fn simplify_once(&mut self) {
        let (plain, depth) = (self.plain_variables(), self.depth);
        let mut body = std::mem::take(&mut self.body);
        let mut numbering = Numbering {
            plain,
            names: self.all().collect(),
            clock: 0,
            available: Vec::new(),
            values: HashMap::new(),
            contents: Map::new(self.temps.len()),
            exits: vec![Exit::default(); self.labels],
            constants: HashMap::new(),
            is_reached: true,
            program: self,
        };
        for temp in numbering.program.all() {
            if let Some(bits) = numbering.program.constant(temp) {
                numbering.make_constant(temp, bits);
            }
        }
        with_stack(depth, || numbering.block(&mut body));
        self.body = body;
        self.drop_unused();
    }

    /// The bits of an integer or a `bool`, if `known` has those of the operands that it depends on.
    pub(super) fn fold(&self, temp: Temp, known: impl Fn(Temp) -> Option<u64>) -> Option<u64> {
        let ty = self.discrete(temp)?;
        let number = |operand| Some(Range::of_bits(self.discrete(operand)?, known(operand)?).low);
        let result = match *self.op(temp) {
            Op::Not(a) if ty == Scalar::Bool => 1 - number(a)?,
            Op::Cast(a) if ty != Scalar::Bool => number(a)?,
            Op::Select(test, a, b) => number(if number(test)? == 1 { a } else { b })?,
            Op::Binary(op, a, b) => {
                let (left, right) = (Range::exactly(number(a)?), Range::exactly(number(b)?));
                Range::apply(op, left, right, self.discrete(a)?)?.single()?
            }
            Op::Call(name, ref operands) if operands.len() == 2 => {
                let (a, b) = (number(operands[0])?, number(operands[1])?);
                match name {
                    "min" => a.min(b),
                    "max" => a.max(b),
                    "saturating_add" => (a + b).min(ty.greatest()).max(ty.least()),
                    "saturating_sub" => (a - b).min(ty.greatest()).max(ty.least()),
                    _ => return None,
                }
            }
            _ => return None,
        };
        Some(result as u64 & (u64::MAX >> (64 - 8 * ty.size())))
    }

    /// Marks the variables whose address serves only to load and store them whole.
    pub fn plain_variables(&self) -> Vec<bool> {
        let mut plain: Vec<_> = self.temps.iter().map(|temp| temp.op == Op::Variable).collect();
        walk(&self.body, &mut |statement| match statement {
            Stmt::Define(temp) if !matches!(self.op(*temp), Op::Load(_)) => {
                self.op(*temp).operands().iter().for_each(|operand| plain[operand.0] = false);
            }
            Stmt::Store { value, .. } => plain[value.0] = false,
            Stmt::StoreWide { address, .. } => plain[address.0] = false,
            _ => {}
        });
        plain
    }
}

impl Numbering<'_> {
    fn block(&mut self, block: &mut Block) {
        block.retain_mut(|statement| self.is_reached && self.statement(statement));
    }

    fn make_constant(&mut self, temp: Temp, bits: u64) {
        self.program.temps[temp.0].op = Op::Constant(bits);
        let key = (bits, self.program.ty(temp).clone());
        self.names[temp.0] = *self.constants.entry(key).or_insert(temp);
    }

    /// Whether the statement is still needed.
    fn statement(&mut self, statement: &mut Stmt) -> bool {
        statement.uses().into_iter().for_each(|temp| *temp = self.names[temp.0]);
        let is_endless = matches!(statement, Stmt::Loop(_));
        match statement {
            Stmt::Progress(_) => return false,
            Stmt::Define(temp) => return self.define(*temp),
            Stmt::Store { address, value } if self.plain[address.0] => {
                self.contents.set(address.0, Some(*value));
            }
            Stmt::Check { holds, .. } => self.is_reached = self.program.constant(*holds) != Some(0),
            Stmt::Break { label, when } => {
                match when.and_then(|test| self.program.constant(test)) {
                    Some(0) => return false,
                    Some(_) => *when = None,
                    None => {}
                }
                self.leave(*label);
                self.is_reached = when.is_some();
            }
            Stmt::Region(label, body) => {
                self.block(body);
                if self.is_reached {
                    self.leave(*label);
                }
                if let Exit { first, contents: Some(join) } =
                    std::mem::take(&mut self.exits[label.0])
                {
                    self.forget_since(first);
                    (self.contents, self.is_reached) = (join.finish(), true);
                }
            }
            Stmt::Loop(body) | Stmt::Count { body, .. } => {
                walk(body, &mut |statement| {
                    if let Stmt::Store { address, .. } = statement {
                        self.contents.set(address.0, None);
                    }
                });
                let (start, contents) = (self.clock, self.contents.clone());
                self.block(body);
                if is_endless && self.is_reached {
                    body.extend(self.updates(body).into_iter().map(Stmt::Progress));
                }
                self.forget_since(start);
                (self.contents, self.is_reached) = (contents, !is_endless);
            }
            _ => {}
        }
        true
    }

    fn define(&mut self, temp: Temp) -> bool {
        self.program.temps[temp.0].op.rename(|operand| *operand = self.names[operand.0]);
        if let Some(bits) = self.program.fold(temp, |operand| self.program.constant(operand)) {
            self.make_constant(temp, bits);
            return false;
        }
        match *self.program.op(temp) {
            Op::Offset(base, _) | Op::PartAddress(base, _) => {
                self.program.temps[temp.0].space = self.program.space(base);
            }
            Op::Not(inner) => {
                if let Op::Not(original) = *self.program.op(inner) {
                    self.names[temp.0] = original;
                    return false;
                }
            }
            Op::Part(whole, index) => {
                if let Op::Build(parts) = self.program.op(whole) {
                    self.names[temp.0] = parts[index];
                    return false;
                }
            }
            _ => {}
        }
        let definition = &self.program.temps[temp.0];
        let earlier = match definition.op {
            Op::Load(variable) if self.plain[variable.0] => {
                let held = self.contents.get(variable.0).unwrap_or(temp);
                self.contents.set(variable.0, Some(held));
                held
            }
            _ if definition.op.is_pure() => {
                let fresh = (temp, self.available.len());
                let key = (definition.op.clone(), definition.ty.clone());
                let latest = self.values.entry(key).or_insert(fresh);
                if self.available.get(latest.1).is_none_or(|entry| entry.0 != latest.0) {
                    *latest = fresh;
                    self.available.push((temp, self.clock));
                    self.clock += 1;
                }
                latest.0
            }
            _ => temp,
        };
        self.names[temp.0] = earlier;
        earlier == temp
    }

    /// At the end of a loop's body, each value `old op x` that is the only one stored to the
    /// variable from which `old` was loaded in the same iteration.
    fn updates(&self, body: &[Stmt]) -> Vec<Temp> {
        let (mut stores, mut defined) = (Vec::new(), HashSet::new());
        let mut store_counts = HashMap::<Temp, usize>::new();
        walk(body, &mut |statement| match *statement {
            Stmt::Store { address, value } => {
                stores.push((address, value));
                *store_counts.entry(address).or_default() += 1;
            }
            Stmt::Define(temp) => _ = defined.insert(temp),
            _ => {}
        });
        let is_update = |&&(variable, value): &&(Temp, Temp)| {
            let Op::Binary(_, old, _) = *self.program.op(value) else { return false };
            self.contents.get(variable.0) == Some(value)
                && *self.program.op(old) == Op::Load(variable)
                && defined.contains(&old)
                && store_counts[&variable] == 1
        };
        stores.iter().filter(is_update).map(|store| store.1).collect()
    }

    fn leave(&mut self, label: Label) {
        let exit = &mut self.exits[label.0];
        if exit.contents.is_none() {
            exit.first = self.clock;
        }
        Join::add(&mut exit.contents, self.contents.clone(), |a, b| (a == b).then_some(a));
    }

    fn forget_since(&mut self, clock: usize) {
        while self.available.pop_if(|entry| entry.1 >= clock).is_some() {}
    }
}
