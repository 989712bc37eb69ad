//! Which temporaries matter: at all, and for deciding what memory a work-item touches.

use std::collections::HashMap;

use super::{Block, Op, Program, Space, Stmt, Temp, walk};

/// The part of a program that computes indices, bounds and conditions.
pub(crate) struct Indexing {
    /// The integers and truth values among it, operands first.
    pub temps: Vec<Temp>,
    /// Each temporary's position in `temps`.
    pub position: Vec<Option<usize>>,
    pub plain: Vec<bool>,
    /// Integers that another work-item could change between a check and an access, if the compiler
    /// were free to load them twice.
    pub racy: Vec<bool>,
    /// The temporaries that a [`Stmt::Progress`] names.
    pub updates: Vec<Temp>,
}

impl Program {
    /// Marks `roots` and what they are computed from, through private variables too.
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
        while let Some(temp) = roots.pop() {
            if std::mem::replace(&mut marked[temp.0], true) {
                continue;
            }
            match *self.op(temp) {
                Op::Variable => roots.extend(stored.remove(&temp).unwrap_or_default()),
                Op::Load(address) if !through_addresses => match self.space(address) {
                    Space::Private(variable) => roots.push(variable),
                    Space::Unknown => roots.extend(stored.keys()),
                    _ => {}
                },
                ref op => roots.extend(op.operands()),
            }
        }
        marked
    }

    pub(super) fn drop_unused(&mut self) {
        fn uses(program: &Program, block: &mut Block, plain: &[bool], roots: &mut Vec<Temp>) {
            for statement in block {
                match statement {
                    Stmt::Store { address, .. } if plain[address.0] => continue,
                    Stmt::Define(temp) if program.op(*temp).has_effect() => roots.push(*temp),
                    Stmt::Region(_, body) | Stmt::Loop(body) | Stmt::Count { body, .. } => {
                        uses(program, body, plain, roots);
                    }
                    _ => {}
                }
                roots.extend(statement.uses().into_iter().map(|temp| *temp));
            }
        }
        fn sweep(block: &mut Block, used: &[bool]) {
            block.retain_mut(|statement| match statement {
                Stmt::Define(temp) | Stmt::Store { address: temp, .. } => used[temp.0],
                Stmt::Region(_, body) | Stmt::Loop(body) | Stmt::Count { body, .. } => {
                    sweep(body, used);
                    true
                }
                _ => true,
            });
        }
        let (plain, mut roots) = (self.plain_variables(), Vec::new());
        let mut body = std::mem::take(&mut self.body);
        uses(self, &mut body, &plain, &mut roots);
        self.body = body;
        let used = self.sources(roots, true);
        sweep(&mut self.body, &used);
    }

    pub fn indexing(&self) -> Indexing {
        let (mut roots, mut updates) = (Vec::new(), Vec::new());
        walk(&self.body, &mut |statement| match *statement {
            Stmt::Progress(temp) => updates.push(temp),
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
        let temps: Vec<_> = self.all().filter(|temp| marked[temp.0]).filter(is_discrete).collect();
        let mut position = vec![None; self.temps.len()];
        temps.iter().enumerate().for_each(|(index, temp)| position[temp.0] = Some(index));
        let racy = self.all().map(|temp| marked[temp.0] && self.may_race(temp, &plain)).collect();
        Indexing { temps, position, plain, racy, updates }
    }

    /// Whether this is the first integer on a way from memory that others may write.
    fn may_race(&self, temp: Temp, plain: &[bool]) -> bool {
        self.discrete(temp).is_some_and(|scalar| scalar.is_integer())
            && match self.op(temp) {
                Op::Load(address) => {
                    !plain[address.0]
                        && !matches!(self.space(*address), Space::ReadOnly | Space::Table)
                }
                Op::Part(..) => true,
                Op::Cast(from) | Op::Reinterpret(from) => {
                    self.ty(*from).scalar().is_some_and(|scalar| scalar.is_float())
                }
                _ => false,
            }
    }
}
