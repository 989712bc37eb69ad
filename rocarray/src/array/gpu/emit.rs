//! Writes the C++ that depends on the expression, and puts it between the fixed headers.

use super::schedule::Shape;
use super::stencil::Window;
use super::tiles::SECTOR;
use super::{Access, Spec};
use crate::Result;
use crate::array::expr::op::{Function, Op, Ty, division_report};
use crate::array::plan::{Def, Value};
use crate::base::operation::Operation;
use crate::codegen::prelude;
use crate::launch::element_fn::{ElementFn, emit_element_fns};
use crate::runtime::{KernelInfo, Report};
use crate::toolchain::compile::Source;
use std::fmt::Write;

/// Appends a line of source.
macro_rules! put {
    ($emitter:expr, $($format:tt)*) => {{
        let line = format!($($format)*);
        let _ = writeln!($emitter.text, "{line}");
    }};
}

pub(super) fn emit(spec: &Spec) -> Result<(Source, KernelInfo)> {
    let (mut functions, mut reports) = (Vec::<ElementFn>::new(), Vec::new());
    for function in spec.values.iter().filter_map(Value::user) {
        if functions.iter().all(|known| known.key() != function.key()) {
            functions.push(function);
        }
    }
    let text = emit_element_fns(&functions, &mut reports)?;
    let mut emitter = Emitter { spec, functions, text, reports };
    emitter.declarations();
    let (shape, header) = match spec.schedule.shape {
        Shape::Flat => ("flat", include_str!("flat.h")),
        Shape::Tiles(_) => ("tiles", include_str!("tiles.h")),
        Shape::Stencil(_) => ("stencil", include_str!("stencil.h")),
        Shape::Rows => ("rows", include_str!("rows.h")),
        Shape::Columns => ("columns", include_str!("columns.h")),
        Shape::Resident => ("resident", include_str!("resident.h")),
    };
    match spec.schedule.shape {
        Shape::Flat | Shape::Tiles(_) | Shape::Stencil(_) => emitter.elementwise(header),
        Shape::Rows | Shape::Columns => emitter.streaming(header),
        Shape::Resident => emitter.resident(header),
    }
    let entry = format!("array_{}_{shape}", spec.name);
    put!(emitter, "static_assert(sizeof(Args) == {}, \"as packed\");", spec.argument_bytes());
    put!(emitter, "}}  // namespace fused\n");
    put!(emitter, "ROC_KERNEL({}) {entry}(fused::Args a) {{", spec.schedule.group);
    put!(emitter, "    u64 group = fused::group_index(a);");
    put!(emitter, "    if (group < a.groups) fused::pass(a, group);\n}}");
    let text = prelude::source(&emitter.text);
    let info = KernelInfo { name: spec.name.to_owned(), reports: emitter.reports };
    Ok((Source { text, entry, contract: true, fast_math: false }, info))
}

fn cpp(ty: Ty) -> String {
    match ty {
        Ty::Scalar(scalar) => scalar.name().to_owned(),
        Ty::Complex(part) => format!("roc::Complex<{}>", part.name()),
        Ty::Raw { size, align } => format!("Raw<{size}, {}>", align.min(16)),
    }
}

struct Emitter<'s> {
    spec: &'s Spec,
    /// The user's functions, by number.
    functions: Vec<ElementFn>,
    text: String,
    reports: Vec<Report>,
}

impl Emitter<'_> {
    fn declarations(&mut self) {
        let Spec { schedule, rank, kept, scalar_words, ref slots, ref values, .. } = *self.spec;
        let tile_x =
            if let Shape::Tiles(len) | Shape::Stencil(len) = schedule.shape { len } else { 0 };
        put!(self, "namespace fused {{\n");
        put!(self, "typedef {} Index;", if schedule.long_indices { "i64" } else { "i32" });
        for (name, value) in [
            ("RANK", rank),
            ("KEPT", kept),
            ("SLOTS", slots.len()),
            ("SCALARS", scalar_words),
            ("GROUP", schedule.group),
            ("GROUP_SHIFT", schedule.group.ilog2() as usize),
            ("WIDTH", schedule.width),
            ("DEPTH", schedule.depth),
            ("TILE_X", tile_x),
            ("SECTOR", SECTOR),
            ("MERGED", schedule.merged()),
        ] {
            put!(self, "constexpr int {name} = {value};");
        }
        let (fallible, stencil) =
            (values.iter().any(Value::can_fail), matches!(schedule.shape, Shape::Stencil(_)));
        put!(
            self,
            "constexpr bool VECTOR = {}, FALLIBLE = {fallible}, STENCIL = {stencil};\n",
            schedule.vector
        );
        self.text += concat!(
            include_str!("access.h"),
            include_str!("numerics.h"),
            include_str!("operators.h")
        );
        self.text += &prelude::math::real_functions("op", Operation::array_cpp);
        for (index, access) in slots.iter().enumerate() {
            let Access { ty, source, still, unit, staged, window } = *access;
            let name = if index == 0 { "Output".to_owned() } else { format!("Input{index}") };
            let (ty, unit) = (cpp(ty), unit.map_or(-1, |axis| axis as isize));
            let along = schedule.along(rank, kept, staged);
            let Window { from, dx, before, after, .. } =
                window.unwrap_or(Window { from: index, ..Window::default() });
            put!(
                self,
                "typedef Array<{ty}, {from}, {source:?}, {still}ull, {unit}, {along}, {dx}, {before}, {after}> {name};"
            );
        }
        if kept < rank {
            self.text += concat!(
                include_str!("reducers.h"),
                include_str!("moments.h"),
                include_str!("product.h")
            );
        }
        for (index, value) in values.iter().enumerate() {
            let Def::Reduce(reducer) = value.def else { continue };
            let (template, ty) = (reducer.reduction.cpp(), cpp(values[value.operand(0)].ty));
            let Some(operator) = reducer.user else {
                put!(self, "typedef {template}<{ty}> Reducer{index};");
                continue;
            };
            let identity = self.compute(value.operand(1), &|_| String::new(), |_| String::new());
            let combined = self.call(operator, value.ty, "0", &["x".into(), "y".into()]);
            put!(self, "struct Reducer{index} : {template}<Reducer{index}, {ty}> {{");
            put!(self, "    static ROC_FN Acc identity(const Args& a) {{ return {identity}; }}");
            put!(
                self,
                "    static ROC_FN Acc combine(const Args& a, Acc x, Acc y) {{ return {combined}; }}\n}};"
            );
        }
    }

    /// A call of a user's function, whose own types have the same bytes as those of this kernel.
    fn call(&self, function: ElementFn, ty: Ty, item: &str, operands: &[String]) -> String {
        let number =
            self.functions.iter().take_while(|known| known.key() != function.key()).count();
        let arguments = operands
            .iter()
            .enumerate()
            .map(|(k, x)| format!(", roc::bit_cast<user_{number}_arg{k}>({x})"));
        format!(
            "roc::bit_cast<{}>(user_{number}(a.header, {item}{}))",
            cpp(ty),
            arguments.collect::<String>()
        )
    }

    /// The values that `root` needs, itself included, in order. A reduction needs nothing.
    fn needs(&self, root: usize) -> Vec<usize> {
        let mut needed = vec![false; root + 1];
        needed[root] = true;
        for (index, value) in self.spec.values[..=root].iter().enumerate().rev() {
            if needed[index] && matches!(value.def, Def::Apply(_)) {
                value.operands.iter().for_each(|&operand| needed[operand as usize] = true);
            }
        }
        (0..=root).filter(|&index| needed[index]).collect()
    }

    /// A C++ expression for a value, given how to name its operands and how to load from a slot.
    fn compute(
        &mut self,
        index: usize,
        name: &dyn Fn(usize) -> String,
        load: fn(usize) -> String,
    ) -> String {
        let Value { ty, def, ref operands } = self.spec.values[index];
        let operands: Vec<String> =
            operands.iter().map(|&operand| name(operand as usize)).collect();
        if let Def::Apply(Op { function: Function::User { function, .. }, .. }) = def {
            return self.call(function, ty, "item", &operands);
        }
        let operands = operands.join(", ");
        match def {
            Def::Load(slot) => load(slot),
            Def::Scalar(word) => format!("scalar<{}, {word}>(a)", cpp(ty)),
            Def::Reduce(_) => "reduced".to_owned(),
            Def::Apply(op) if op.is(Operation::Cast) => {
                format!("op::cast<{}>({operands})", cpp(ty))
            }
            Def::Apply(op) if op.is_checked_division(ty) => {
                let text = move |words: &[u64]| {
                    division_report(op.is(Operation::Rem), ty, words[0], words[1])
                };
                self.reports.push(Report {
                    site: None,
                    out_of_bounds: false,
                    text: Box::new(text),
                });
                let (site, name) = (self.reports.len() - 1, op.name());
                format!(
                    "op::divisible(a.header, {site}, item, {operands}) ? op::{name}({operands}) : 0"
                )
            }
            Def::Apply(op) => format!("op::{}({operands})", op.name()),
        }
    }

    /// Defines a function that computes `root`.
    fn function(&mut self, signature: &str, root: usize, load: fn(usize) -> String) {
        put!(self, "ROC_FN {} {signature} {{", cpp(self.spec.values[root].ty));
        for index in self.needs(root) {
            let value = self.compute(index, &|operand| format!("v{operand}"), load);
            put!(self, "    const {} v{index} = {value};", cpp(self.spec.values[index].ty));
        }
        put!(self, "    return v{root};\n}}\n");
    }

    /// Defines `Inputs`, and the function `element` that computes `root` from them.
    fn element(&mut self, root: usize) {
        type Test = fn(&Access) -> bool;
        let lists: [(&str, Test); 3] = [
            ("ROC_DIRECT", |slot| !slot.staged),
            ("ROC_STAGED", |slot| slot.staged),
            ("ROC_AHEAD", |slot| slot.window.is_some_and(|window| window.fetches)),
        ];
        for (list, belongs) in lists {
            let entries = self.needs(root).into_iter().filter_map(|index| {
                match self.spec.values[index].def {
                    Def::Load(slot) if belongs(&self.spec.slots[slot]) => {
                        Some(format!(" F(Input{slot}, x{slot})"))
                    }
                    _ => None,
                }
            });
            put!(self, "#define {list}(F){}", entries.collect::<String>());
        }
        self.text += include_str!("inputs.h");
        self.function("element(const Args& a, const Inputs& in, u64 item)", root, |slot| {
            format!("in.x{slot}")
        });
    }

    fn elementwise(&mut self, shape: &str) {
        self.element(self.spec.values.len() - 1);
        self.text += shape;
    }

    fn streaming(&mut self, shape: &str) {
        let values = &self.spec.values;
        let index = values.iter().position(|value| matches!(value.def, Def::Reduce(_)));
        let index = index.expect("this shape has one reduction");
        self.element(values[index].operand(0));
        put!(self, "typedef Reducer{index} Reducer;");
        let reduced = cpp(values[index].ty);
        let signature =
            format!("epilogue(const Args& a, const Place& place, {reduced} reduced, u64 item)");
        self.function(&signature, values.len() - 1, |slot| {
            format!("Input{slot}::get(a, Input{slot}::cursor(a, place))")
        });
        self.text += shape;
    }

    /// A value that varies along the row is an array of this work-item's elements.
    fn resident(&mut self, shape: &str) {
        let Spec { rank, ref slots, ref values, .. } = *self.spec;
        let moves = |slot: usize| slots[slot].still >> (rank - 1) == 0;
        let mut varies = Vec::with_capacity(values.len());
        for value in values {
            varies.push(match value.def {
                Def::Load(slot) => moves(slot),
                Def::Apply(_) => value.operands.iter().any(|&operand| varies[operand as usize]),
                Def::Scalar(_) | Def::Reduce(_) => false,
            });
        }
        self.text += shape;
        put!(self, "ROC_FN void pass(const Args& a, Index group) {{");
        put!(self, "    const Row row(a, group);\n    const u64 item = row.index;");
        let mut defined = vec![false; values.len()];
        for (index, value) in values.iter().enumerate() {
            if let Def::Reduce(_) = value.def {
                self.stage(value.operand(0), Some(&format!("of{index}")), &varies, &mut defined);
                let ty = cpp(value.ty);
                put!(
                    self,
                    "    const {ty} v{index} = row.reduce<Reducer{index}, {index}>(a, of{index});"
                );
                defined[index] = true;
            }
        }
        let root = values.len() - 1;
        self.stage(root, moves(0).then_some("out"), &varies, &mut defined);
        if moves(0) {
            put!(self, "    row.store<Output>(a, out);\n}}");
        } else {
            put!(
                self,
                "    if (row.exists && row.member == 0) *Output::cursor(a, row.start) = v{root};\n}}"
            );
        }
    }

    /// Defines what `root` needs and lacks, and copies it to the new array `into`.
    fn stage(&mut self, root: usize, into: Option<&str>, varies: &[bool], defined: &mut [bool]) {
        let name = |index: usize| format!("v{index}{}", if varies[index] { "[e]" } else { "" });
        let mut body = String::new();
        for index in self.needs(root) {
            if std::mem::replace(&mut defined[index], true) {
                continue;
            }
            let value = &self.spec.values[index];
            let computed = self.compute(index, &name, |slot| format!("row.get<Input{slot}>(a)"));
            put!(
                self,
                "    {} v{index}{} = {{}};",
                cpp(value.ty),
                if varies[index] { "[COUNT]" } else { "" }
            );
            match value.def {
                Def::Load(slot) if varies[index] => {
                    put!(self, "    row.load<Input{slot}>(a, v{index});")
                }
                _ if varies[index] => body += &format!("        v{index}[e] = {computed};\n"),
                _ if value.can_fail() => put!(self, "    if (row.exists) v{index} = {computed};"),
                _ => put!(self, "    v{index} = {computed};"),
            }
        }
        let Some(into) = into else { return };
        put!(self, "    {} {into}[COUNT] = {{}};", cpp(self.spec.values[root].ty));
        put!(self, "    ROC_EACH(e, COUNT) if (!FALLIBLE || e < row.live) {{");
        put!(self, "        const u64 item = row.index * a.len + row.position(e);");
        put!(self, "{body}        {into}[e] = {};\n    }}", name(root));
    }
}
