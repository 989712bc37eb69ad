//! The C++ expression for each op.

use std::collections::HashMap;

use super::Emitter;
use super::types::{member_name, members};
use crate::base::element::Type;
use crate::base::operation::Operation;
use crate::ir::{
    Atomic, BOOL, BinOp, Facts, Indexing, Op, Program, Space, Stmt, Temp, USIZE, Width, layout,
    walk,
};

/// A larger value is copied as the compiler sees fit.
const MAX_VECTOR_BYTES: usize = 64;

/// For each address, whether it is a multiple of the widest access that tiles its target. `natural`
/// says so for the kernel's arrays.
pub(super) fn widely_aligned(program: &Program, natural: bool) -> Vec<bool> {
    let widest = |address| layout::widest_access(layout::size(program.target(address)));
    let mut aligned = vec![false; program.temps.len()];
    for address in program.in_order() {
        aligned[address.0] = match *program.op(address) {
            Op::Argument(_) => natural,
            Op::Shared(_) | Op::Aligned(_) => true,
            Op::Offset(base, _) => aligned[base.0],
            Op::PartAddress(base, index) if aligned[base.0] => {
                let whole = program.target(base);
                let tiles = matches!(whole, Type::Array(..))
                    || layout::offsets(whole)[index].is_multiple_of(widest(address));
                tiles && widest(base) >= widest(address)
            }
            _ => false,
        };
    }
    aligned
}

/// Whether an integer is known to lie in `0..2^32`.
fn is_short(program: &Program, facts: &Facts, temp: Temp) -> bool {
    match *program.op(temp) {
        Op::Constant(bits) => bits >> 32 == 0,
        Op::Cast(from) => {
            program.discrete(from).is_some_and(|ty| !ty.is_signed() && ty.size() <= 4)
        }
        _ => facts.widths[temp.0] != Width::Full,
    }
}

/// For each temporary, whether it is a plain variable of a 64-bit integer that only gets values in
/// `0..2^32`, and so needs one register.
pub(super) fn short_variables(program: &Program, indexing: &Indexing, facts: &Facts) -> Vec<bool> {
    let is_long =
        |temp| program.target(temp).scalar().is_some_and(|ty| ty.is_integer() && ty.size() == 8);
    let mut short: Vec<_> =
        program.all().map(|temp| indexing.plain[temp.0] && is_long(temp)).collect();
    let (mut copies, mut long) = (HashMap::<Temp, Vec<Temp>>::new(), Vec::new());
    walk(&program.body, &mut |statement| match *statement {
        Stmt::Store { address, value } if short[address.0] => match *program.op(value) {
            _ if is_short(program, facts, value) => {}
            Op::Load(from) if short[from.0] => copies.entry(from).or_default().push(address),
            _ => long.push(address),
        },
        _ => {}
    });
    while let Some(variable) = long.pop() {
        short[variable.0] = false;
        long.extend(copies.remove(&variable).unwrap_or_default());
    }
    short
}

impl Emitter<'_> {
    /// The identifier of a temporary or variable, in the current lane if there are several.
    pub(super) fn identifier(&self, temp: Temp) -> String {
        let op = self.program.op(temp);
        let letter = if *op == Op::Variable { 'v' } else { 't' };
        match self.lane.filter(|_| self.is_per_item(temp)) {
            Some(lane) => format!("{letter}{}_{lane}", temp.0),
            None => format!("{letter}{}", temp.0),
        }
    }

    pub(super) fn name(&mut self, temp: Temp) -> String {
        match *self.program.op(temp) {
            Op::Constant(bits) => self.types.constant(self.program.ty(temp), bits),
            Op::Variable => format!("(&{})", self.identifier(temp)),
            _ => self.identifier(temp),
        }
    }

    /// The word that a failed check records for a value.
    pub(super) fn operand(&mut self, temp: Temp, is_in_loop: bool) -> String {
        let (program, name) = (self.program, self.name(temp));
        let widens =
            is_in_loop && *program.ty(temp) == USIZE && is_short(program, self.facts, temp);
        format!("roc::{}({name})", if widens { "widen_here" } else { "to_operand" })
    }

    pub(super) fn list(&mut self, temps: &[Temp]) -> String {
        temps.iter().map(|&temp| self.name(temp)).collect::<Vec<_>>().join(", ")
    }

    fn pointee(&mut self, address: Temp) -> String {
        if *self.program.op(address) == Op::Variable {
            self.identifier(address)
        } else {
            format!("*{}", self.name(address))
        }
    }

    pub(super) fn expression(&mut self, temp: Temp) -> String {
        let (program, ty) = (self.program, self.program.ty(temp));
        let name = self.types.value(ty);
        let text = match program.op(temp) {
            Op::Barrier(kind, vote) => {
                format!("roc::{}({})", kind.name(), self.list(vote.as_slice()))
            }
            Op::Tile(kind, sizes, operands) => {
                let sizes = if sizes.is_empty() { String::new() } else { format!("{sizes:?}") };
                let (sizes, operands) =
                    (sizes.replace('[', "<").replace(']', ">"), self.list(operands));
                let call = format!("roc::tile::{}{sizes}({operands})", kind.name());
                if matches!(ty, Type::Array(..)) {
                    format!("roc::bit_cast<{name}>({call})")
                } else {
                    call
                }
            }
            Op::Prefetch(address) => format!("roc::prefetch({})", self.name(*address)),
            Op::Fence(scope) => format!("roc::{}()", scope.name()),
            Op::Atomic(kind, operands) => self.atomic(temp, *kind, operands),
            Op::Invoke(number, operands) => self.invoke(*number, operands, ty),
            _ if layout::size(ty) == 0 => format!("{name}{{}}"),
            Op::Binary(op, a, b) => self.binary(temp, *op, *a, *b),
            Op::Not(a) if *ty == BOOL => format!("!{}", self.name(*a)),
            Op::Not(a) => format!("{name}(~{})", self.name(*a)),
            Op::Negate(a) => format!("-{}", self.name(*a)),
            Op::Cast(a) => format!("roc::cast<{name}>({})", self.name(*a)),
            Op::Reinterpret(a) => format!("roc::bit_cast<{name}>({})", self.name(*a)),
            Op::Select(test, a, b) => {
                format!("{} ? {} : {}", self.name(*test), self.name(*a), self.name(*b))
            }
            Op::Call(function, all) if all.first().is_some_and(|&x| program.ty(x).is_wide()) => {
                format!("roc::wide::{function}({})", self.list(all))
            }
            Op::Call(function, operands) => format!("roc::{function}({})", self.list(operands)),
            Op::Element(Operation::Cast, x) => format!("op::cast<{name}>({})", self.list(x)),
            Op::Element(operation, all) => format!("op::{}({})", operation.name(), self.list(all)),
            Op::Aligned(address) => format!("({name}){}", self.name(*address)),
            Op::Build(parts) if matches!(ty, Type::Array(..)) => {
                format!("{name}{{{{{}}}}}", self.list(parts))
            }
            Op::Build(parts) if layout::is_encoded(ty) => {
                format!("{name}::make({})", self.list(parts))
            }
            Op::Part(whole, 0) if layout::is_encoded(program.ty(*whole)) => {
                format!("{}.variant()", self.name(*whole))
            }
            Op::Build(parts) => {
                let parts: Vec<_> =
                    members(ty).into_iter().map(|(index, ..)| parts[index]).collect();
                format!("{name}{{{}}}", self.list(&parts))
            }
            Op::Part(whole, index) => {
                format!("{}.{}", self.name(*whole), member_name(program.ty(*whole), *index))
            }
            Op::Offset(base, _) | Op::PartAddress(base, _)
                if layout::size(program.target(temp)) == 0
                    || layout::size(program.target(*base)) == 0 =>
            {
                format!("({name}){}", self.name(*base))
            }
            Op::Offset(base, index) => format!("{} + {}", self.name(*base), self.name(*index)),
            Op::PartAddress(base, index) => {
                format!("&{}->{}", self.name(*base), member_name(program.target(*base), *index))
            }
            Op::Load(address) => self.load(*address),
            Op::LoadWide(address) => self.load_wide(*address, ty),
            Op::ActiveMask => "mask".into(),
            Op::Ballot(vote) => format!("roc::ballot(mask, {})", self.name(*vote)),
            Op::Shuffle(kind, value, reach) => {
                format!("roc::{}(mask, {})", kind.name(), self.list(&[*value, *reach]))
            }
            _ => self.name(temp),
        };
        self.pinned(temp, text)
    }

    /// The function's own types have the same bytes as those of the caller.
    fn invoke(&mut self, number: usize, operands: &[Temp], result: &Type) -> String {
        let mut call = format!("function_{number}(header, {}", self.name(operands[0]));
        for (k, &operand) in operands[1..].iter().enumerate() {
            call += &format!(", roc::bit_cast<function_{number}_arg{k}>({})", self.name(operand));
        }
        match layout::size(result) {
            0 => call + ")",
            _ => format!("roc::bit_cast<{}>({call}))", self.types.value(result)),
        }
    }

    /// Keeps the compiler from loading an index a second time, after it has been checked.
    pub(super) fn pinned(&mut self, temp: Temp, text: String) -> String {
        let name = self.types.value(self.program.ty(temp));
        if self.indexing.racy[temp.0] {
            format!("{name}(roc::opaque(roc::to_operand({name}({text}))))")
        } else {
            text
        }
    }

    fn binary(&mut self, temp: Temp, op: BinOp, left: Temp, right: Temp) -> String {
        use BinOp::*;
        let (a, b, symbol) = (self.name(left), self.name(right), op.symbol());
        let name = self.types.value(self.program.ty(temp));
        let integer = self.program.discrete(left).filter(|scalar| scalar.is_integer());
        let (width, size) = (self.facts.widths[temp.0], integer.map_or(0, |scalar| scalar.size()));
        let signed = width == Width::Narrow && size >= 4;
        let narrow = signed || (width == Width::Unsigned && size == 8);
        let wrapping = |function| format!("roc::wrapping_{function}({a}, {b})");
        match op {
            // Signed arithmetic promises the compiler that nothing wraps. In lockstep that may be
            // false, since a work-item that is switched off still computes.
            Add | Sub | Mul | Eq | Ne | Lt | Le | Gt | Ge if signed && self.lane.is_none() => {
                format!("{name}(i32({a}) {symbol} i32({b}))")
            }
            Shl | Shr if narrow => format!("{name}(u32({a}) {symbol} u32({b}) % 32)"),
            Div | Rem if integer.is_some() => {
                let function = if op == Div { "quotient" } else { "remainder" };
                let width = if narrow { "u32" } else { &name };
                format!("{name}(ROC_DIVIDE({width}, {function}, {a}, {symbol}, {b}))")
            }
            _ if narrow => format!("{name}(u32({a}) {symbol} u32({b}))"),
            Add if integer.is_some() => wrapping("add"),
            Sub if integer.is_some() => wrapping("sub"),
            Mul if integer.is_some() => wrapping("mul"),
            Shl => wrapping("shl"),
            Shr => wrapping("shr"),
            Rem => format!("roc::rem({a}, {b})"),
            _ => format!("{a} {symbol} {b}"),
        }
    }

    fn atomic(&mut self, old: Temp, kind: Atomic, operands: &[Temp]) -> String {
        let function = kind.name();
        let (list, address) = (self.list(operands), self.name(operands[0]));
        let (alone, atomic) =
            (format!("roc::alone::{function}({list})"), format!("roc::{function}({list})"));
        let adds_float = matches!(kind, Atomic::Add | Atomic::Sub)
            && self.program.ty(old).scalar().is_some_and(|own| own.is_float());
        match self.program.space(operands[0]) {
            Space::Global if adds_float && !self.is_read[old.0] => {
                format!("roc::{function}<false>({list})")
            }
            Space::Global | Space::Shared => atomic,
            Space::Unknown => format!("roc::is_private({address}) ? {alone} : {atomic}"),
            Space::Private(_) | Space::ReadOnly | Space::Table => alone,
        }
    }

    /// Whether to move the target of `address` in wider words than its own alignment allows.
    fn moves_as_vector(&self, address: Temp) -> bool {
        let (ty, size) = (self.program.target(address), layout::size(self.program.target(address)));
        size <= MAX_VECTOR_BYTES
            && layout::widest_access(size) > layout::align(ty)
            && self.widely_aligned[address.0]
    }

    pub(super) fn load_vector(&mut self, address: Temp, len: usize) -> String {
        let function = if self.program.space(address) == Space::ReadOnly { "read" } else { "load" };
        format!("roc::{function}_vector<{len}>({})", self.name(address))
    }

    fn load(&mut self, address: Temp) -> String {
        if self.moves_as_vector(address) {
            self.load_vector(address, 1) + ".v[0]"
        } else if self.program.space(address) == Space::ReadOnly
            && layout::size(self.program.target(address)) <= MAX_VECTOR_BYTES
        {
            format!("roc::read({})", self.name(address))
        } else {
            self.pointee(address)
        }
    }

    pub(super) fn store(&mut self, address: Temp, value: Temp) -> String {
        let value = self.name(value);
        if layout::size(self.program.target(address)) == 0 {
            ";".into()
        } else if self.moves_as_vector(address) {
            format!("roc::store_vector<1>({}, {{{{{value}}}}});", self.name(address))
        } else {
            format!("{} = {value};", self.pointee(address))
        }
    }

    /// Two C++ expressions for a wide access of type `ty` at `address`: the test that it is aligned
    /// for a vector instruction, if its memory has those, and the array itself as an lvalue.
    fn wide(&mut self, address: Temp, ty: &Type) -> (Option<String>, String) {
        let (len, pointer) = (ty.parts().len(), self.name(address));
        let far =
            matches!(self.program.space(address), Space::ReadOnly | Space::Global | Space::Shared);
        // With base and offset apart, compilers see that neighbouring accesses share one test.
        let place = match *self.program.op(address) {
            Op::Offset(base, index) => self.list(&[base, index]),
            _ => format!("{pointer}, 0"),
        };
        (
            far.then(|| format!("roc::is_vector<{len}>({place})")),
            format!("*({}*){pointer}", self.types.stored(ty)),
        )
    }

    fn load_wide(&mut self, address: Temp, ty: &Type) -> String {
        let ((test, array), name) = (self.wide(address, ty), self.types.value(ty));
        let vector = self.load_vector(address, ty.parts().len());
        test.map_or(array.clone(), |test| {
            format!("{test} ? roc::bit_cast<{name}>({vector}) : {array}")
        })
    }

    pub(super) fn store_wide(&mut self, address: Temp, value: Temp) -> String {
        let ty = self.program.ty(value);
        let ((test, array), len, element) =
            (self.wide(address, ty), ty.parts().len(), self.types.stored(&ty.part(0)));
        let (pointer, value) = (self.name(address), self.name(value));
        let vector = format!(
            "roc::store_vector({pointer}, roc::bit_cast<roc::Vector<{element}, {len}>>({value}))"
        );
        let parts = format!("{array} = {value};");
        let Some(test) = test else { return parts };
        format!("if ({test}) {vector}; else {{ {parts} roc::keep_apart(); }}")
    }
}
