//! A program as text, for snapshots and error messages. It copes with an invalid one.

use std::fmt::{self, Display, Formatter};

use super::outline::Outline;
use super::{Label, Op, Program, Space, Stmt, Temp};
use crate::base::element::{Scalar, Type};

/// Deeper statements get no more indentation, so that the text grows linearly.
pub(crate) const MAX_INDENT: usize = 16;

impl Display for Temp {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "t{}", self.0)
    }
}

impl Display for Label {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "'l{}", self.0)
    }
}

/// First the arguments, ids and storage that the program uses, then its statements.
impl Display for Program {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (outline, mut used) = (Outline::of(self), vec![false; self.temps.len()]);
        let exists = |statement: &&Stmt| statement.defined().is_none_or(|t| t.0 < self.temps.len());
        for statement in outline.entries.iter().map(|entry| entry.statement).filter(exists) {
            for temp in self.inputs(statement) {
                used.get_mut(temp.0).into_iter().for_each(|used| *used = true);
            }
        }
        for temp in self.all().filter(|&temp| used[temp.0] && self.op(temp).is_given()) {
            if self.constant(temp).is_none() {
                writeln!(f, "{}", Shown(self, &Stmt::Define(temp)))?;
            }
        }
        let indent = |depth: usize| 4 * depth.min(MAX_INDENT);
        let mut ends = Vec::new();
        for (position, entry) in outline.entries.iter().enumerate() {
            write!(f, "{:2$}{}", "", Shown(self, entry.statement), indent(entry.depth))?;
            if entry.statement.is_loop() || matches!(entry.statement, Stmt::Region(..)) {
                ends.push(entry.end);
                f.write_str(" {")?;
            }
            writeln!(f)?;
            while ends.pop_if(|end| *end == position + 1).is_some() {
                writeln!(f, "{:1$}}}", "", indent(ends.len()))?;
            }
        }
        Ok(())
    }
}

/// One statement, without its body.
pub(super) struct Shown<'a>(pub &'a Program, pub &'a Stmt);

impl Display for Shown<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self(program, statement) = *self;
        let (name, list) = (|temp| program.operand(temp), |temps| program.list(temps));
        match *statement {
            Stmt::Define(temp) if temp.0 >= program.temps.len() => write!(f, "{temp} = ?"),
            Stmt::Define(temp) => {
                write!(f, "{temp}: {} = {}", type_name(program.ty(temp)), program.formula(temp))
            }
            Stmt::Store { address, value } => write!(f, "*{} = {}", name(address), name(value)),
            Stmt::StoreWide { address, value } => {
                write!(f, "store_wide({}, {})", name(address), name(value))
            }
            Stmt::Check { holds, report, ref operands } => {
                write!(f, "check {} else report{report}({})", name(holds), list(operands))
            }
            Stmt::Print { report, ref operands } => {
                write!(f, "print report{report}({})", list(operands))
            }
            Stmt::Region(label, _) => write!(f, "{label}:"),
            Stmt::Break { label, when: None } => write!(f, "break {label}"),
            Stmt::Break { label, when: Some(test) } => write!(f, "break {label} if {}", name(test)),
            Stmt::Loop(_) => f.write_str("loop"),
            Stmt::Count { counter, start, end, step, unroll, .. } => {
                write!(f, "for {counter} in {}..{}", name(start), name(end))?;
                step.iter().try_for_each(|&step| write!(f, " step {}", name(step)))?;
                unroll.iter().try_for_each(|count| write!(f, " unroll {count}"))
            }
            Stmt::Progress(temp) => write!(f, "progress {temp}"),
            Stmt::Line(site) => write!(f, "// {}:{}", site.file, site.line),
        }
    }
}

impl Program {
    /// A constant's value, or any other temporary's name.
    fn operand(&self, temp: Temp) -> String {
        let Some((&Op::Constant(bits), ty)) = self.temps.get(temp.0).map(|t| (&t.op, &t.ty)) else {
            return temp.to_string();
        };
        match ty.scalar() {
            Some(Scalar::Bool) => (bits != 0).to_string(),
            Some(Scalar::F32) => format!("{:?}f32", f32::from_bits(bits as u32)),
            Some(Scalar::F64) => format!("{:?}f64", f64::from_bits(bits)),
            Some(scalar) if scalar.is_integer() && i128::from(bits) <= scalar.greatest() => {
                format!("{bits}{}", scalar.name())
            }
            _ => format!("bits<{}>({bits:#x})", type_name(ty)),
        }
    }

    fn list(&self, temps: &[Temp]) -> String {
        temps.iter().map(|&temp| self.operand(temp)).collect::<Vec<_>>().join(", ")
    }

    /// The right side of a definition.
    fn formula(&self, temp: Temp) -> String {
        let (op, name) = (self.op(temp), |temp| self.operand(temp));
        let function = match *op {
            Op::Constant(_) => return name(temp),
            Op::Argument(leaf) if self.space(temp) == Space::ReadOnly => {
                return format!("argument {leaf}, read-only");
            }
            Op::Argument(leaf) => return format!("argument {leaf}"),
            Op::Id(id, axis) => return format!("id {id:?} {axis}"),
            Op::Binary(op, a, b) => return format!("{} {} {}", name(a), op.symbol(), name(b)),
            Op::Part(whole, index) => return format!("{}.{index}", name(whole)),
            Op::Offset(base, index) => return format!("&{}[{}]", name(base), name(index)),
            Op::PartAddress(base, index) => return format!("&{}.{index}", name(base)),
            Op::Load(address) => return format!("*{}", name(address)),
            Op::Lane => "lane",
            Op::WaveSize => "wave_size",
            Op::SharedLen => "shared_len",
            Op::Variable => "variable",
            Op::Shared(false) => "shared",
            Op::Shared(true) => "shared_slice",
            Op::Table(_) => "table",
            Op::Not(_) => "not",
            Op::Negate(_) => "negate",
            Op::Cast(_) => "cast",
            Op::Reinterpret(_) => "reinterpret",
            Op::Select(..) => "select",
            Op::Call(function, _) => function,
            Op::Element(operation, _) => operation.name(),
            Op::Invoke(number, ref all) => return format!("function{number}({})", self.list(all)),
            Op::Aligned(_) => "aligned",
            Op::Build(_) => "build",
            Op::LoadWide(_) => "load_wide",
            Op::Prefetch(_) => "prefetch",
            Op::Counter => "counter",
            Op::Atomic(kind, _) => kind.name(),
            Op::Barrier(kind, _) => kind.name(),
            Op::Fence(scope) => scope.name(),
            Op::ActiveMask => "active_mask",
            Op::Ballot(_) => "ballot",
            Op::Shuffle(kind, ..) => kind.name(),
            Op::Tile(kind, ref sizes, ref all) => {
                return format!("{}{sizes:?}({})", kind.name(), self.list(all));
            }
        };
        format!("{function}({})", self.list(&op.operands()))
    }
}

fn type_name(ty: &Type) -> String {
    match ty {
        Type::Scalar(scalar) => scalar.name().into(),
        Type::Complex(scalar) => format!("Complex<{}>", scalar.name()),
        Type::Array(element, len) => format!("[{}; {len}]", type_name(element)),
        Type::Tuple(parts) => {
            format!("({})", parts.iter().map(type_name).collect::<Vec<_>>().join(", "))
        }
        Type::Struct(record) => record.name.into(),
        Type::Enum(variants) => variants.name.into(),
        Type::Range(item, _) => format!("Range<{}>", type_name(item)),
        Type::Option(payload) => format!("Option<{}>", type_name(payload)),
        Type::Pointer(target) => format!("*{}", type_name(target)),
        Type::Slice(element) => format!("&[{}]", type_name(element)),
        Type::View(element, rank) => format!("View<{}, {rank}>", type_name(element)),
    }
}
