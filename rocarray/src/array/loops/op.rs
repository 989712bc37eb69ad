//! Operations and reductions as data.

use crate::Result;
use crate::base::operation::Operation;
use crate::fusion::{BlockFn, Form, Kind, Reduction};
use crate::launch::element_fn::ElementFn;

/// An operation on elements of known types.
#[derive(Clone, Copy)]
pub(crate) struct Op {
    /// What error messages call it.
    pub name: &'static str,
    pub kind: Kind,
    pub form: Form,
}

impl Op {
    #[inline]
    pub fn built_in(operation: Operation, cpu: BlockFn) -> Self {
        Self { name: operation.name(), kind: Kind::Apply(operation), form: Form::Block(cpu) }
    }

    pub fn of_user(name: &'static str, function: ElementFn) -> Result<Self> {
        Ok(Self { name, kind: Kind::Call(function.check()?), form: Form::Block(function.cpu) })
    }

    /// A reduction by a function that combines two elements into a third.
    pub fn reduction_by(name: &'static str, operator: ElementFn) -> Result<Self> {
        let kind = Kind::Reduce(Reduction::User(operator.check()?));
        Ok(Self { name, kind, form: Form::Block(operator.cpu) })
    }
}
