//! The parameters through which a `roc_fn!` gets the values that it has captured.

use std::rc::Rc;

use super::value::Value;
use super::{Flow, Lowering, Packing, refuse};
use crate::base::element::Type;
use crate::language::tree::{Body, Slot};

impl Lowering {
    /// An argument for each parameter after the first `arity`. Together they take whole words.
    pub(super) fn captured(
        &mut self,
        (body, slots): (&Body, &[Slot]),
        arity: usize,
        packing: &mut Packing<'_>,
    ) -> Flow<Vec<Value>> {
        let (before, first) = (packing.offset, self.program.arguments.len());
        packing.offset = before.next_multiple_of(8);
        let mut values = Vec::new();
        for &slot in body.param_types[arity..].iter().flatten() {
            let (ty, is_borrowed) = match slots[slot].ty() {
                Type::Pointer(target) => (&**target, true),
                ty => (ty, false),
            };
            if ty.mentions(&|ty| matches!(ty, Type::Pointer(_))) {
                return refuse("a `roc_fn!` cannot capture a value that holds a reference");
            }
            let value = self.argument(ty, packing);
            values.push(if is_borrowed { Value::Reference(Rc::new(value)) } else { value });
        }
        let leaves = &mut self.program.arguments[first..];
        leaves.iter_mut().for_each(|leaf| leaf.is_captured = true);
        packing.offset =
            if leaves.is_empty() { before } else { packing.offset.next_multiple_of(8) };
        Ok(values)
    }
}
