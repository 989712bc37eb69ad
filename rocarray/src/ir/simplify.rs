//! Gives equal values one name, so that what a branch learns about one holds for the other.
//!
//! The C++ compiler does this too, but only after [`super::prove`] has had to work without it.

use std::collections::HashMap;

use super::{Block, Op, Program, Stmt, Temp, walk};
use crate::base::element::Type;

/// What holds on every path to a point.
#[derive(Clone)]
struct State {
    /// How many entries of `Numbering::available` are defined.
    defined: usize,
    /// The value in each plain variable.
    contents: HashMap<Temp, Temp>,
}

struct Numbering<'a> {
    program: &'a mut Program,
    plain: Vec<bool>,
    names: Vec<Temp>,
    available: Vec<Temp>,
    /// The latest temporary of each value, and its position in `available`.
    values: HashMap<(Op, Type), (Temp, usize)>,
    contents: HashMap<Temp, Temp>,
    /// What holds at the breaks to each open region.
    exits: HashMap<usize, State>,
}

impl Program {
    /// Forwards stores to loads, merges repeated computations and drops unused ones.
    pub fn simplify(&mut self) {
        // The first round can free a variable from the references that were kept to it.
        self.simplify_once();
        self.simplify_once();
    }

    fn simplify_once(&mut self) {
        let (plain, names) = (self.plain_variables(), self.all().collect());
        let mut body = std::mem::take(&mut self.body);
        let (values, contents, exits) = Default::default();
        Numbering { program: self, plain, names, available: Vec::new(), values, contents, exits }
            .block(&mut body);
        self.body = body;
        self.drop_unused();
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
        block.retain_mut(|statement| self.statement(statement));
    }

    /// Whether the statement is still needed.
    fn statement(&mut self, statement: &mut Stmt) -> bool {
        statement.uses().into_iter().for_each(|temp| *temp = self.names[temp.0]);
        let is_endless = matches!(statement, Stmt::Loop(_));
        match statement {
            Stmt::Progress(_) => return false,
            Stmt::Define(temp) => return self.define(*temp),
            Stmt::Store { address, value } if self.plain[address.0] => {
                self.contents.insert(*address, *value);
            }
            Stmt::Break { label, .. } => self.leave(label.0),
            Stmt::Region(label, body) => {
                self.block(body);
                let jumps =
                    matches!(body.last(), Some(Stmt::Break { when: None, .. } | Stmt::Loop(_)));
                if !jumps {
                    self.leave(label.0);
                }
                if let Some(State { defined, contents }) = self.exits.remove(&label.0) {
                    self.forget_after(defined);
                    self.contents = contents;
                }
            }
            Stmt::Loop(body) | Stmt::Count { body, .. } => {
                walk(body, &mut |statement| {
                    if let Stmt::Store { address, .. } = statement {
                        self.contents.remove(address);
                    }
                });
                let (defined, contents) = (self.available.len(), self.contents.clone());
                self.block(body);
                if is_endless {
                    body.extend(self.updates(body).into_iter().map(Stmt::Progress));
                }
                self.forget_after(defined);
                self.contents = contents;
            }
            _ => {}
        }
        true
    }

    fn define(&mut self, temp: Temp) -> bool {
        self.program.temps[temp.0].op.rename(|operand| *operand = self.names[operand.0]);
        match *self.program.op(temp) {
            Op::Offset(base, _) | Op::PartAddress(base, _) => {
                self.program.temps[temp.0].space = self.program.space(base);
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
                *self.contents.entry(variable).or_insert(temp)
            }
            _ if definition.op.is_pure() => {
                let fresh = (temp, self.available.len());
                let key = (definition.op.clone(), definition.ty.clone());
                let latest = self.values.entry(key).or_insert(fresh);
                if self.available.get(latest.1) != Some(&latest.0) {
                    *latest = fresh;
                    self.available.push(temp);
                }
                latest.0
            }
            _ => temp,
        };
        self.names[temp.0] = earlier;
        earlier == temp
    }

    /// At the end of a loop's body, the values that have replaced a variable's and come from it.
    fn updates(&self, body: &[Stmt]) -> Vec<Temp> {
        let (mut stores, mut defined) = (Vec::new(), Vec::new());
        walk(body, &mut |statement| match *statement {
            Stmt::Store { address, value } => stores.push((address, value)),
            Stmt::Define(temp) => defined.push(temp),
            _ => {}
        });
        let is_update = |&&(variable, value): &&(Temp, Temp)| {
            let Op::Binary(_, old, _) = *self.program.op(value) else { return false };
            self.contents.get(&variable) == Some(&value)
                && *self.program.op(old) == Op::Load(variable)
                && defined.contains(&old)
                && stores.iter().filter(|store| store.0 == variable).count() == 1
        };
        stores.iter().filter(is_update).map(|store| store.1).collect()
    }

    fn leave(&mut self, label: usize) {
        let defined = self.available.len();
        let exit = self.exits.entry(label);
        let exit = exit.or_insert_with(|| State { defined, contents: self.contents.clone() });
        exit.contents.retain(|variable, value| self.contents.get(variable) == Some(value));
    }

    fn forget_after(&mut self, defined: usize) {
        self.available.truncate(defined);
        self.exits.values_mut().for_each(|exit| exit.defined = exit.defined.min(defined));
    }
}
