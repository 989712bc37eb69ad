//! The checks of `ROCARRAY_CHECK_NAN`. They are made here, before any pass drops an unused value, so
//! that a GPU reports what the CPU does.

use super::Lowering;
use crate::base::fault::Category;
use crate::base::fault::is_users;
use crate::base::operation::Operation;
use crate::ir::{BinOp, Temp};
use crate::runtime::{Site, nan};

impl Lowering {
    /// The current site or, inside a device function of the library, the user's call of that.
    pub(super) fn users_site(&self) -> &'static Site {
        self.frame.called_at.filter(|_| !is_users(self.site.file)).unwrap_or(self.site)
    }

    /// Gives `result`, after a check that the operation has not made a NaN from numbers.
    pub(super) fn watched(&mut self, name: &'static str, result: Temp, operands: &[Temp]) -> Temp {
        if self.program.checks_nan && self.may_be_nan(result) {
            let formats: Vec<_> = operands.iter().filter_map(|&x| self.format(x)).collect();
            let (holds, words) =
                (self.makes_no_nan(result, operands), self.words_of_numbers(operands));
            let users = self.users_site();
            let own = std::mem::replace(&mut self.site, users);
            let text = move |words: &[u64]| nan::recorded_reason(name, &formats, words);
            self.check_as(holds, &words, Category::Nan, text);
            self.site = own;
        }
        result
    }

    /// The same for `result`, which is `a op b`.
    pub(super) fn watched_operator(&mut self, op: BinOp, result: Temp, [a, b]: [Temp; 2]) -> Temp {
        let operation = match op {
            BinOp::Add => Operation::Add,
            BinOp::Sub => Operation::Sub,
            BinOp::Mul => Operation::Mul,
            BinOp::Div => Operation::Div,
            BinOp::Rem => Operation::Rem,
            _ => return result,
        };
        self.watched(operation.name(), result, &[a, b])
    }

    /// The same for the value that an atomic `old op value` has left in memory.
    pub(super) fn watch_atomic(&mut self, op: BinOp, old: Temp, value: Temp) {
        if self.program.checks_nan && self.may_be_nan(old) {
            let new = self.binary(op, old, value);
            self.watched_operator(op, new, [old, value]);
        }
    }
}
