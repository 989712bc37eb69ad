//! Follows values back to their sources: to drop the temporaries that nothing needs, and to find
//! those that the prover must track.

use std::collections::HashMap;

use smallvec::SmallVec;

use super::range::Range;
use super::{Op, Program, Space, Stmt, Temp, edit_blocks, walk};
use crate::base::element::Type;

/// The part of a program that computes indices, bounds and conditions.
pub(crate) struct Indexing {
    /// Its integers, `bool`s and plain variables of either, in the order of their definitions.
    pub temps: Vec<Temp>,
    /// Each temporary's position in `temps`.
    pub position: Vec<Option<usize>>,
    /// For each of `temps`, the positions of the pure ops that take it, in ascending order.
    pub(super) users: Vec<SmallVec<[usize; 2]>>,
    /// The result of [`Program::plain_variables`].
    pub plain: Vec<bool>,
    /// For each temporary, whether it is an integer that may come from writable memory. If the C++
    /// compiler loaded it again after its check, another work-item could have changed it by then.
    pub racy: Vec<bool>,
    /// For each temporary, whether a [`Stmt::Progress`] names it.
    pub updates: Vec<bool>,
    /// The ranges of those of `temps` that are read from a constant table.
    pub(super) tabled: HashMap<Temp, Range>,
}

impl Program {
    /// Marks `roots` and what they are computed from, through private variables too. The address of
    /// a load counts as one of its sources only if `through_addresses`.
    fn sources(&self, mut roots: Vec<Temp>, through_addresses: bool) -> Vec<bool> {
        let mut stored = HashMap::<Temp, Vec<Temp>>::new();
        walk(&self.body, &mut |statement| {
            if let Stmt::Store { address, value } | Stmt::StoreWide { address, value } = statement {
                match self.space(*address) {
                    Space::Private(variable) => stored.entry(variable).or_default().push(*value),
                    Space::Unknown => roots.push(*value),
                    _ => {}
                }
            }
        });
        let mut marked = vec![false; self.temps.len()];
        // A load through an unknown pointer may read any variable.
        let mut variables: Vec<_> = stored.keys().copied().collect();
        while let Some(temp) = roots.pop() {
            if std::mem::replace(&mut marked[temp.0], true) {
                continue;
            }
            match *self.op(temp) {
                Op::Variable => roots.extend(stored.remove(&temp).unwrap_or_default()),
                Op::Load(address) if !through_addresses => match self.space(address) {
                    Space::Private(variable) => roots.push(variable),
                    Space::Unknown => roots.append(&mut variables),
                    _ => {}
                },
                ref op => roots.extend(op.operands()),
            }
        }
        marked
    }

    /// For each temporary, whether any statement reads it.
    pub fn read_temps(&self) -> Vec<bool> {
        let mut is_read = vec![false; self.temps.len()];
        walk(&self.body, &mut |statement| {
            self.inputs(statement).into_iter().for_each(|temp| is_read[temp.0] = true)
        });
        is_read
    }

    /// Removes the definitions, and the stores to plain variables, on which no effect depends.
    pub(super) fn drop_unused(&mut self) {
        let (plain, mut roots) = (self.plain_variables(), Vec::new());
        walk(&self.body, &mut |statement| match *statement {
            Stmt::Store { address, .. } if plain[address.0] => {}
            Stmt::Define(temp) => roots.extend(self.op(temp).has_effect().then_some(temp)),
            _ => roots.extend(self.inputs(statement)),
        });
        let used = self.sources(roots, true);
        edit_blocks(&mut self.body, |block| {
            block.retain(|statement| match statement {
                Stmt::Define(temp) | Stmt::Store { address: temp, .. } => used[temp.0],
                _ => true,
            })
        });
    }

    pub fn indexing(&self) -> Indexing {
        let (mut roots, mut updates) = (Vec::new(), vec![false; self.temps.len()]);
        walk(&self.body, &mut |statement| match *statement {
            Stmt::Progress(temp) => updates[temp.0] = true,
            Stmt::Check { holds: temp, .. } | Stmt::Break { when: Some(temp), .. } => {
                roots.push(temp)
            }
            Stmt::Count { counter, start, end, step, .. } => {
                roots.extend([counter, start, end].into_iter().chain(step));
            }
            Stmt::Define(temp) => {
                if let Op::Offset(_, index) = self.op(temp) {
                    roots.push(*index);
                }
            }
            _ => {}
        });
        let (marked, plain) = (self.sources(roots, false), self.plain_variables());
        let is_discrete = |temp: &Temp| {
            let ty = if plain[temp.0] { self.target(*temp) } else { self.ty(*temp) };
            ty.scalar().is_some_and(|scalar| !scalar.is_float())
        };
        let mut temps = self.in_order();
        temps.retain(|temp| marked[temp.0] && is_discrete(temp));
        let mut position = vec![None; self.temps.len()];
        temps.iter().enumerate().for_each(|(index, temp)| position[temp.0] = Some(index));
        let mut users = vec![SmallVec::new(); temps.len()];
        for (user, &temp) in temps.iter().enumerate().filter(|&(_, &t)| self.op(t).is_pure()) {
            let operands = self.op(temp).operands().into_iter().filter_map(|x| position[x.0]);
            operands.for_each(|operand| users[operand].push(user));
        }
        let racy = self.all().map(|temp| marked[temp.0] && self.may_race(temp, &plain)).collect();
        Indexing { tabled: self.tabled(&temps), temps, position, users, plain, racy, updates }
    }

    /// The address from which a temporary was loaded, alone or as a part of something.
    fn origin(&self, mut temp: Temp) -> Option<Temp> {
        while let Op::Part(whole, _) = *self.op(temp) {
            temp = whole;
        }
        if let Op::Load(address) = *self.op(temp) { Some(address) } else { None }
    }

    /// For each of `temps` that is read from a table, the range of the table's numbers of its type.
    fn tabled(&self, temps: &[Temp]) -> HashMap<Temp, Range> {
        let (mut tables, mut ranges) = (HashMap::new(), HashMap::new());
        for temp in self.in_order().into_iter().filter(|&temp| self.space(temp) == Space::Table) {
            let table = match *self.op(temp) {
                // The bytes of one variant can be read as those of another.
                Op::Table(_) => (!self.target(temp).mentions(&Type::is_tagged)).then_some(temp),
                Op::Offset(base, _) | Op::PartAddress(base, _) => tables.get(&base).copied(),
                _ => None,
            };
            tables.extend(table.map(|table| (temp, table)));
        }
        let range = |&temp: &Temp| {
            let (table, scalar) = (*tables.get(&self.origin(temp)?)?, self.discrete(temp)?);
            let Op::Table(constant) = self.op(table) else { return None };
            let known = ranges.entry((table, scalar));
            Some((
                temp,
                (*known.or_insert_with(|| Range::of_all(scalar, self.target(table), constant)))?,
            ))
        };
        temps.iter().filter_map(range).collect()
    }

    /// Whether this is where data from writable memory may first become an integer: in a load, in
    /// taking a part of an aggregate, in counting the bits of a `u128`, or in converting a float.
    fn may_race(&self, temp: Temp, plain: &[bool]) -> bool {
        let is_fixed = |address| matches!(self.space(address), Space::ReadOnly | Space::Table);
        self.discrete(temp).is_some_and(|scalar| scalar.is_integer())
            && match self.op(temp) {
                Op::Load(address) => !plain[address.0] && !is_fixed(*address),
                Op::Part(..) => self.origin(temp).is_none_or(|from| !is_fixed(from)),
                Op::Call(_, operands) => operands.iter().any(|&operand| self.ty(operand).is_wide()),
                Op::Cast(from) | Op::Reinterpret(from) => {
                    self.ty(*from).scalar().is_some_and(|scalar| scalar.is_float())
                }
                _ => false,
            }
    }
}
