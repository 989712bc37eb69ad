//! Checks, panics and printing. The device records numbers, and the host makes the text.

use std::sync::Arc;

use super::value::Value;
use super::{Flow, Lowering, Stop, refuse};
use crate::base::element::Type;
use crate::base::fault::Category;
use crate::ir::{self, Stmt, Temp};
use crate::language::Operand;
use crate::language::tree::Message;

/// The most numbers that one record holds.
const MAX_OPERANDS: usize = 16;

impl Lowering {
    /// Registers a text of `operands`. Gives its number, and the operands that are not constant.
    fn register(
        &mut self,
        operands: &[Temp],
        category: Category,
        text: impl Fn(&[u64]) -> String + Send + Sync + 'static,
    ) -> (usize, Vec<Temp>) {
        let known: Vec<_> =
            operands.iter().map(|&operand| self.program.constant(operand)).collect();
        let text = Arc::new(move |recorded: &[u64]| {
            let mut recorded = recorded.iter().copied();
            text(
                &known
                    .iter()
                    .map(|known| known.or_else(|| recorded.next()).unwrap_or(0))
                    .collect::<Vec<_>>(),
            )
        });
        let site = Some(*self.site);
        self.program.reports.push(ir::Message { site, category, text });
        let recorded =
            operands.iter().copied().filter(|&operand| self.program.constant(operand).is_none());
        (self.program.reports.len() - 1, recorded.collect())
    }

    pub(super) fn check_as(
        &mut self,
        holds: Temp,
        operands: &[Temp],
        category: Category,
        text: impl Fn(&[u64]) -> String + Send + Sync + 'static,
    ) {
        if self.program.constant(holds) != Some(1) {
            let (report, operands) = self.register(operands, category, text);
            self.block.push(Stmt::Check { holds, report, operands });
        }
    }

    pub(super) fn check_bounds(
        &mut self,
        inside: Temp,
        operands: &[Temp],
        text: impl Fn(&[u64]) -> String + Send + Sync + 'static,
    ) {
        self.check_as(inside, operands, Category::OutOfBounds, text);
    }

    pub(super) fn check(
        &mut self,
        holds: Temp,
        operands: &[Temp],
        text: impl Fn(&[u64]) -> String + Send + Sync + 'static,
    ) {
        self.check_as(holds, operands, Category::Other, text);
    }

    pub(super) fn fail_if(&mut self, fails: Temp, reason: &'static str) {
        let holds = self.not(fails);
        self.check(holds, &[], move |_| reason.into());
    }

    /// Evaluates the operands of a message.
    fn operands(&mut self, message: &'static Message) -> Flow<(Vec<Temp>, ir::Text)> {
        let values = self.exprs(message.operands)?;
        self.at(&message.site);
        self.recorded(values, message.format)
    }

    /// The numbers that the device records of some values, and what makes text of them.
    pub(super) fn recorded(
        &mut self,
        values: Vec<Value>,
        format: impl Fn(&[Operand]) -> String + Send + Sync + 'static,
    ) -> Flow<(Vec<Temp>, ir::Text)> {
        let (mut leaves, mut types) = (Vec::new(), Vec::<Type>::new());
        for value in values {
            let value = self.follow(value)?;
            types.push(self.type_of(&value));
            self.leaves(&value, &mut leaves)?;
        }
        if leaves.len() > MAX_OPERANDS {
            return refuse(format!(
                "a message holds at most {MAX_OPERANDS} numbers, and this has {}",
                leaves.len()
            ));
        }
        Ok((
            leaves,
            Arc::new(move |leaves: &[u64]| {
                let leaves = &mut leaves.iter().copied();
                format(&types.iter().map(|ty| Operand::from_leaves(ty, leaves)).collect::<Vec<_>>())
            }),
        ))
    }

    pub(super) fn panic<T>(&mut self, message: &'static Message) -> Flow<T> {
        let ((operands, text), never) = (self.operands(message)?, self.truth(false));
        self.check(never, &operands, move |leaves| text(leaves));
        Err(Stop::Diverged)
    }

    pub(super) fn print(&mut self, message: &'static Message) -> Flow {
        let (operands, text) = self.operands(message)?;
        let (report, operands) =
            self.register(&operands, Category::Other, move |leaves| text(leaves));
        self.block.push(Stmt::Print { report, operands });
        Ok(Value::unit())
    }
}
