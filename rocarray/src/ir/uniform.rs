//! Finds the values that are equal in all lanes that compute them together.
//!
//! A branch on such a value keeps a wave whole, so it needs no vote to keep track of the lanes.

use std::collections::HashSet;

use super::{Id, Op, Program, Stmt, Temp, walk};

struct Search<'a> {
    program: &'a Program,
    plain: Vec<bool>,
    varies: Vec<bool>,
    /// The regions and loops that lanes may leave at different times.
    split: HashSet<*const Stmt>,
    changed: bool,
    open: Vec<&'a Stmt>,
    /// The regions and loops that enclose every use of each variable.
    scopes: Vec<Option<Vec<&'a Stmt>>>,
}

/// Where the lanes of a wave may differ.
pub(crate) struct Divergence {
    /// For each temporary.
    pub varies: Vec<bool>,
    /// For each label, whether only some of the lanes in its region may break to it.
    pub splits: Vec<bool>,
}

impl Program {
    pub fn divergence(&self) -> Divergence {
        let differs = |temp: Temp| match self.op(temp) {
            Op::Id(id, _) => matches!(id, Id::Global | Id::Local),
            op => *op == Op::Lane,
        };
        let mut search = Search {
            program: self,
            plain: self.plain_variables(),
            varies: self.all().map(differs).collect(),
            split: HashSet::new(),
            changed: true,
            open: Vec::new(),
            scopes: vec![None; self.temps.len()],
        };
        // The first pass settles the scopes.
        search.block(&self.body);
        while std::mem::take(&mut search.changed) {
            search.block(&self.body);
        }
        let mut splits = vec![false; self.labels];
        walk(&self.body, &mut |statement| {
            if let Stmt::Region(label, _) = statement {
                splits[label.0] = search.is_split(statement);
            }
        });
        Divergence { varies: search.varies, splits }
    }
}

impl<'a> Search<'a> {
    fn mark(&mut self, temp: Temp, varies: bool) {
        self.changed |= varies && !self.varies[temp.0];
        self.varies[temp.0] |= varies;
    }

    fn is_split(&self, statement: &Stmt) -> bool {
        self.split.contains(&std::ptr::from_ref(statement))
    }

    fn set_split(&mut self, statement: &Stmt) {
        self.changed |= self.split.insert(statement);
    }

    /// Whether lanes may take a value from here with them at different iterations.
    fn in_split_loop(&self) -> bool {
        self.open.iter().any(|outer| outer.is_loop() && self.is_split(outer))
    }

    /// Notes a use of a variable, and gives the depth of its scope.
    fn scope(&mut self, variable: Temp) -> usize {
        let scope = self.scopes[variable.0].get_or_insert_with(|| self.open.clone());
        let shared =
            scope.iter().zip(&self.open).take_while(|(a, b)| std::ptr::eq(**a, **b)).count();
        scope.truncate(shared);
        shared
    }

    fn block(&mut self, block: &'a [Stmt]) {
        for statement in block {
            self.statement(statement);
            self.open.push(statement);
            self.block(statement.body());
            self.open.pop();
        }
    }

    fn statement(&mut self, statement: &'a Stmt) {
        match *statement {
            Stmt::Define(temp) => {
                let varies = match *self.program.op(temp) {
                    Op::ActiveMask | Op::Ballot(_) => false,
                    Op::Load(variable) if self.plain[variable.0] => {
                        self.scope(variable);
                        self.varies[variable.0]
                    }
                    ref op => {
                        !op.is_pure() || op.operands().iter().any(|operand| self.varies[operand.0])
                    }
                };
                self.mark(temp, varies || self.in_split_loop());
            }
            Stmt::Store { address, value } if self.plain[address.0] => {
                let depth = self.scope(address);
                let by_some = self.open[depth..].iter().any(|inner| self.is_split(inner));
                self.mark(address, by_some || self.varies[value.0]);
            }
            Stmt::Break { label, when } => {
                let is_target =
                    |outer: &&Stmt| matches!(outer, Stmt::Region(own, _) if *own == label);
                let Some(depth) = self.open.iter().position(is_target) else { return };
                let crossed = self.open[depth + 1..].to_vec();
                if when.is_some_and(|test| self.varies[test.0])
                    || crossed.iter().any(|s| self.is_split(s))
                {
                    self.set_split(self.open[depth]);
                    crossed
                        .into_iter()
                        .filter(|inner| inner.is_loop())
                        .for_each(|inner| self.set_split(inner));
                }
            }
            Stmt::Count { counter, start, end, step, .. } => {
                if [start, end].into_iter().chain(step).any(|bound| self.varies[bound.0]) {
                    self.set_split(statement);
                }
                self.mark(counter, self.is_split(statement) || self.in_split_loop());
            }
            _ => {}
        }
    }
}
