//! Takes aggregates apart in variables, and puts them together in loads from read-only memory.
//!
//! A C++ compiler keeps a whole struct in memory if one array in it has a computed index, and the prover
//! follows only plain variables. So a variable whose parts are reached by name becomes one for each part.

use std::collections::{HashMap, HashSet};

use super::{Block, Op, Program, Space, Stmt, Temp, edit_blocks, layout, walk};
use crate::base::element::Type;

/// Each round takes one level of types apart.
const MAX_ROUNDS: usize = 6;
/// A longer array stays whole.
const MAX_ELEMENTS: usize = 4;
/// Variants share no room once they are apart. An enum stays whole if that adds more bytes than this.
const MAX_GROWTH: usize = 32;
/// The code generator has no wide loads for a larger value.
const MAX_MERGED_BYTES: usize = 64;

fn is_worth_splitting(ty: &Type) -> bool {
    match ty {
        Type::Scalar(_) | Type::Pointer(_) | Type::Complex(_) => false,
        _ if ty.is_wide() || layout::size(ty) == 0 => false,
        Type::Array(element, len) => *len <= MAX_ELEMENTS && element.scalar().is_some(),
        _ => ty.parts().iter().map(layout::size).sum::<usize>() <= layout::size(ty) + MAX_GROWTH,
    }
}

impl Program {
    /// Splits what variables it can in a simplified program, and leaves it simplified.
    pub fn split_variables(&mut self) {
        let mut rounds = 0;
        while rounds < MAX_ROUNDS && self.split_once() {
            self.simplify_once();
            rounds += 1;
        }
        if rounds > 0 {
            self.simplify_once();
        }
    }

    /// The variables in use whose address serves only to load and store them, and to name a part.
    fn separable(&self) -> Vec<Temp> {
        let (mut used, mut escapes) =
            (vec![false; self.temps.len()], vec![false; self.temps.len()]);
        let mut escape = |pointer: Temp| {
            escapes[pointer.0] = true;
            // The address of an array's element also leads to the others.
            if let Op::PartAddress(whole, _) = *self.op(pointer) {
                escapes[whole.0] |= matches!(self.target(whole), Type::Array(..));
            }
        };
        walk(&self.body, &mut |statement| match *statement {
            Stmt::Define(temp) => match *self.op(temp) {
                Op::Load(address) | Op::PartAddress(address, _) => used[address.0] = true,
                ref op => op.operands().into_iter().for_each(&mut escape),
            },
            Stmt::Store { value, .. } => escape(value),
            _ => self.inputs(statement).into_iter().for_each(&mut escape),
        });
        let is_free =
            |temp: &Temp| *self.op(*temp) == Op::Variable && used[temp.0] && !escapes[temp.0];
        self.all().filter(is_free).filter(|&temp| is_worth_splitting(self.target(temp))).collect()
    }

    /// Returns whether it found anything to split.
    fn split_once(&mut self) -> bool {
        let mut pieces = HashMap::<Temp, Vec<Temp>>::new();
        for whole in self.separable() {
            let parts = self.target(whole).parts();
            pieces.insert(
                whole,
                parts.iter().map(|ty| self.add(ty.pointer(), Op::Variable)).collect(),
            );
        }
        if pieces.is_empty() {
            return false;
        }
        let mut names: Vec<_> = self.all().collect();
        for (name, definition) in names.iter_mut().zip(&mut self.temps) {
            if let Op::PartAddress(whole, index) = definition.op
                && let Some(parts) = pieces.get(&whole)
            {
                *name = parts[index];
            }
            // Simplification finds the space again where it sees the pointer's base.
            if matches!(definition.space, Space::Private(whole) if pieces.contains_key(&whole))
                && definition.op != Op::Variable
            {
                definition.space = Space::Unknown;
            }
        }
        let mut body = std::mem::take(&mut self.body);
        edit_blocks(&mut body, |block| {
            for statement in std::mem::take(block) {
                self.split_statement(statement, &pieces, &names, block);
            }
        });
        self.body = body;
        true
    }

    /// Appends what `statement` becomes. `names` leads from the address of a part to its variable.
    fn split_statement(
        &mut self,
        mut statement: Stmt,
        pieces: &HashMap<Temp, Vec<Temp>>,
        names: &[Temp],
        block: &mut Block,
    ) {
        statement.uses().into_iter().for_each(|temp| *temp = names[temp.0]);
        match statement {
            Stmt::Define(temp) if names[temp.0] != temp => return,
            Stmt::Define(temp) => {
                self.temps[temp.0].op.rename(|operand| *operand = names[operand.0]);
                if let Op::Load(whole) = self.op(temp)
                    && let Some(parts) = pieces.get(whole)
                {
                    let load = |&part: &Temp| {
                        self.append(self.target(part).clone(), Op::Load(part), block)
                    };
                    self.temps[temp.0].op = Op::Build(parts.iter().map(load).collect());
                }
            }
            Stmt::Store { address, value } if pieces.contains_key(&address) => {
                for (index, &address) in pieces[&address].iter().enumerate() {
                    let op =
                        self.constant(value).map_or(Op::Part(value, index), |_| Op::Constant(0));
                    let value = self.append(self.target(address).clone(), op, block);
                    block.push(Stmt::Store { address, value });
                }
                return;
            }
            _ => {}
        }
        block.push(statement);
    }

    /// Where a run of definitions loads every part of a small read-only value, as a pattern does, loads it
    /// whole. That takes fewer and wider accesses.
    pub fn merge_loads(&mut self) {
        let (mut body, mut has_merged) = (std::mem::take(&mut self.body), false);
        edit_blocks(&mut body, |block| {
            // For each address in the current run, the first position that loads a part, and all loads.
            let (mut open, mut complete) = (HashMap::<Temp, (usize, Vec<_>)>::new(), Vec::new());
            for (position, statement) in block.iter().enumerate() {
                match *statement {
                    Stmt::Define(temp) => {
                        let Some((whole, index)) = self.read_only_part(temp) else { continue };
                        let (_, loads) = open.entry(whole).or_insert((position, Vec::new()));
                        loads.push((temp, index));
                        let parts = HashSet::<usize>::from_iter(loads.iter().map(|load| load.1));
                        if parts.len() < loads.len() {
                            loads.pop();
                        } else if parts.len() == self.target(whole).parts().len() {
                            complete.extend(open.remove_entry(&whole));
                        }
                    }
                    Stmt::Line(_) => {}
                    _ if open.is_empty() => {}
                    _ => open = HashMap::new(),
                }
            }
            let mut firsts = HashMap::new();
            for (whole, (position, loads)) in complete {
                let value = self.add(self.target(whole).clone(), Op::Load(whole));
                loads
                    .iter()
                    .for_each(|&(load, index)| self.temps[load.0].op = Op::Part(value, index));
                firsts.insert(position, value);
                has_merged = true;
            }
            for (position, statement) in std::mem::take(block).into_iter().enumerate() {
                block.extend(firsts.get(&position).copied().map(Stmt::Define));
                block.push(statement);
            }
        });
        self.body = body;
        if has_merged {
            self.drop_unused();
        }
    }

    /// If this loads a part of a read-only value that wider accesses can load: its address, and which part.
    fn read_only_part(&self, temp: Temp) -> Option<(Temp, usize)> {
        let Op::Load(address) = *self.op(temp) else { return None };
        let Op::PartAddress(whole, index) = *self.op(address) else { return None };
        let ty = self.target(whole);
        let widens = || {
            let size = layout::size(ty);
            (1..=MAX_MERGED_BYTES).contains(&size)
                && layout::widest_access(size) > layout::align(ty)
        };
        (self.space(whole) == Space::ReadOnly && !ty.is_tagged() && widens())
            .then_some((whole, index))
    }
}
