//! The types that each op and statement takes and gives.

use crate::base::element::Type;
use crate::ir::{Atomic, BOOL, Barrier, BinOp, Op, Program, Stmt, Temp, USIZE, layout};

fn is_integer(ty: &Type) -> bool {
    ty.scalar().is_some_and(|scalar| scalar.is_integer())
}

/// Whether the device holds the type as one number.
fn is_number(ty: &Type) -> bool {
    ty.scalar().is_some()
}

fn pointee(ty: &Type) -> Option<&Type> {
    match ty {
        Type::Pointer(target) => Some(target),
        _ => None,
    }
}

fn element(ty: &Type) -> Option<&Type> {
    match ty {
        Type::Array(element, _) => Some(element),
        _ => None,
    }
}

/// Whether `whole` has a part of type `part` at `index`. Even an empty array has a first element.
fn has_part(whole: &Type, index: usize, part: &Type) -> bool {
    match whole {
        Type::Array(element, len) => index < (*len).max(1) && **element == *part,
        _ => whole.parts().get(index) == Some(part),
    }
}

impl Program {
    pub(super) fn is_well_typed(&self, statement: &Stmt) -> bool {
        let ty = |temp| self.ty(temp);
        let are_numbers = |temps: &[Temp]| temps.iter().all(|&temp| is_number(ty(temp)));
        match *statement {
            Stmt::Define(temp) => self.gives(self.op(temp), ty(temp)),
            Stmt::Store { address, value } => pointee(ty(address)) == Some(ty(value)),
            Stmt::StoreWide { address, value } => {
                pointee(ty(address)).is_some_and(|target| element(ty(value)) == Some(target))
            }
            Stmt::Check { holds, ref operands, .. } => *ty(holds) == BOOL && are_numbers(operands),
            Stmt::Print { ref operands, .. } => are_numbers(operands),
            Stmt::Break { when, .. } => when.is_none_or(|test| *ty(test) == BOOL),
            Stmt::Count { counter, start, end, step, .. } => {
                is_integer(ty(counter))
                    && [ty(start), ty(end)] == [ty(counter); 2]
                    && step.is_none_or(|step| *ty(step) == USIZE)
            }
            Stmt::Region(..) | Stmt::Loop(_) | Stmt::Progress(_) | Stmt::Line(_) => true,
        }
    }

    /// Whether the operands of `op` suit it, and make its result a `result`.
    fn gives(&self, op: &Op, result: &Type) -> bool {
        let ty = |temp| self.ty(temp);
        match *op {
            Op::Binary(op, a, b) => binary_gives(op, ty(a), ty(b), result),
            Op::Not(a) => ty(a) == result && self.discrete(a).is_some(),
            Op::Negate(a) => {
                ty(a) == result && matches!(result, Type::Scalar(_) | Type::Complex(_))
            }
            Op::Cast(a) => is_number(ty(a)) && is_number(result),
            Op::Reinterpret(a) => layout::size(ty(a)) == layout::size(result),
            Op::Select(test, a, b) => *ty(test) == BOOL && [ty(a), ty(b)] == [result; 2],
            Op::Build(ref parts) => parts.iter().map(|&part| ty(part)).eq(&result.parts()),
            Op::Part(whole, index) => has_part(ty(whole), index, result),
            Op::Offset(base, index) => {
                pointee(result).is_some() && ty(base) == result && is_integer(ty(index))
            }
            Op::PartAddress(base, index) => {
                pointee(ty(base)).zip(pointee(result)).is_some_and(|(whole, part)| {
                    has_part(whole, index, part) && (index > 0 || !layout::is_encoded(whole))
                })
            }
            Op::Load(address) => pointee(ty(address)) == Some(result),
            Op::LoadWide(address) => {
                pointee(ty(address)).is_some_and(|target| element(result) == Some(target))
            }
            Op::Aligned(address) => pointee(ty(address)).and(pointee(result)).is_some(),
            Op::Invoke(number, ref operands) => (self.functions.get(number))
                .is_some_and(|function| function.arguments.len() == operands.len()),
            Op::Prefetch(address) => pointee(ty(address)).is_some(),
            Op::Atomic(kind, ref operands) => self.atomic_gives(kind, operands, result),
            Op::Barrier(kind, vote) => vote.map(ty) == (kind != Barrier::Plain).then_some(&BOOL),
            Op::Ballot(vote) => *ty(vote) == BOOL && *result == USIZE,
            Op::Shuffle(_, value, reach) => ty(value) == result && *ty(reach) == USIZE,
            // The C++ compiler checks the operands of a function of the prelude.
            _ => true,
        }
    }

    fn atomic_gives(&self, kind: Atomic, operands: &[Temp], result: &Type) -> bool {
        let Some((&address, values)) = operands.split_first() else { return false };
        let Some(target @ Type::Scalar(_)) = pointee(self.ty(address)) else { return false };
        let count = match kind {
            Atomic::Load => 0,
            Atomic::CompareExchange => 2,
            _ => 1,
        };
        values.len() == count
            && values.iter().all(|&value| self.ty(value) == target)
            && (kind == Atomic::Store || result == target)
    }
}

fn binary_gives(op: BinOp, a: &Type, b: &Type, result: &Type) -> bool {
    match (op, result) {
        _ if op.negated().is_some() => a == b && is_number(a) && *result == BOOL,
        (BinOp::Shl | BinOp::Shr, _) => is_integer(a) && is_integer(b) && a == result,
        // One side may be real.
        (_, &Type::Complex(scalar)) => {
            [a, b].contains(&result)
                && [a, b].iter().all(|&side| side == result || side.scalar() == Some(scalar))
        }
        _ => result.scalar().is_some() && [a, b] == [result; 2],
    }
}
