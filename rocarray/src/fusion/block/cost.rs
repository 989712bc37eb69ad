//! What work costs, as the bytes that memory could move in the same time.

use crate::Limits;
use crate::base::operation::{Cpp, Operation};
use crate::fusion::graph::{Kind, Node, Reduction, Ty};

/// What a compute unit moves in a cycle, when all of them read memory.
pub(super) const BYTES_PER_CYCLE: f64 = 14.0;
/// The simple 32-bit operations that it does in a cycle.
pub(super) const OPERATIONS_PER_CYCLE: f64 = 128.0;
/// What a launch takes on the host, and at least on the device.
pub(super) const LAUNCH_CYCLES: f64 = 5000.0;
pub(super) const OPERATION: f64 = BYTES_PER_CYCLE / OPERATIONS_PER_CYCLE;

pub(super) fn launch(limits: &Limits) -> f64 {
    LAUNCH_CYCLES * BYTES_PER_CYCLE * limits.compute_units as f64
}

/// The simple operations that one element of a node takes. For a reduction, that is one of its
/// operand.
pub(super) fn weight(node: &Node) -> f64 {
    let operations = match node.kind {
        Kind::Scalar(_) | Kind::View => 0,
        Kind::Apply(Operation::Div | Operation::Rem) => 10,
        Kind::Apply(operation) if is_from_library(operation) => 20,
        Kind::Call(function) => return function.traits().weight as f64,
        Kind::Reduce(_) | Kind::Roll(_) | Kind::Overlay(_) | Kind::Band => 2,
        Kind::Gather { .. } => 40,
        _ => 1,
    };
    let words = node.ty.size().div_ceil(4);
    (operations * if matches!(node.ty, Ty::Complex(_)) { 2 * words } else { words }) as f64
}

/// How much code a node is for the device's compiler, where a simple one is 1.
pub(super) fn code(node: &Node) -> usize {
    match node.kind {
        Kind::Call(function) | Kind::Reduce(Reduction::User(function)) => {
            1 + function.traits().code / 2
        }
        Kind::Apply(operation) if is_from_library(operation) => 2 * node.ty.size(),
        _ => 1,
    }
}

fn is_from_library(operation: Operation) -> bool {
    let is_one_instruction =
        matches!(operation, Operation::Floor | Operation::Ceil | Operation::Trunc);
    matches!(operation.float(), Some(Cpp::Library(_))) && !is_one_instruction
}
