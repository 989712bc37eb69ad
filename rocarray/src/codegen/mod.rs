//! Writes a [`Program`] as C++.
//!
//! Temporaries are declared at the top of the function, so that `goto` may pass them. The text is
//! the key of the compiled code, so it names no file or line unless line tables are wanted.

mod element;
mod flow;
mod kernel;
mod line_tables;
mod lockstep;
mod loops;
pub(crate) mod prelude;
mod shared;
#[cfg(test)]
mod tests;
mod types;
mod value;

pub(crate) use kernel::{Plan, Settings, Shape, kernel};
pub(crate) use shared::SharedLayout;

use crate::ir::{
    Divergence, Facts, Id, Indexing, MAX_INDENT, Op, Program, Temp, Turnout, layout, walk,
};
use crate::runtime::Site;
use flow::{Scopes, Twin};
use types::Types;

/// Comes once in a translation unit, before any function that this module writes.
pub(crate) const SUPPORT: &str = include_str!("support.h");

struct Emitter<'a> {
    program: &'a Program,
    indexing: &'a Indexing,
    facts: &'a Facts,
    /// Only for a program with wave operations.
    divergence: Option<Divergence>,
    /// The result of [`value::widely_aligned`].
    widely_aligned: Vec<bool>,
    /// The result of [`value::short_variables`].
    short_variables: Vec<bool>,
    /// The result of [`Program::read_temps`].
    is_read: Vec<bool>,
    /// For a program with tiles, the result of [`Program::turnouts`].
    turnouts: Vec<Turnout>,
    /// Whether to map the code to Rust's lines with `#line`.
    line_tables: bool,
    /// The number of the program's first report, in a unit that holds several programs.
    first_report: usize,

    types: Types,
    /// The text between the types and the function: the arguments' struct and constant tables.
    globals: String,
    declarations: String,
    body: String,
    indent: usize,
    site: Option<&'static Site>,
    scopes: Scopes,
    twin: Twin,
    /// How many loops enclose the statement that is being written.
    loops: usize,
    /// How many more checks in loops may report a fault in place on every device.
    own_exits: usize,
    /// Which of a thread's work-items is being written, while several run in lockstep.
    lane: Option<usize>,
    /// The most operands that a check records; 0 if nothing can fail.
    fault_operands: usize,
    /// Whether a check may record values that differ between the lanes of a wave.
    lanes_have_operands: bool,
}

impl<'a> Emitter<'a> {
    /// `natural` is as in [`Shape`].
    fn new(program: &'a Program, indexing: &'a Indexing, facts: &'a Facts, natural: bool) -> Self {
        let divergence = program.waves.then(|| program.divergence());
        Self {
            program,
            indexing,
            facts,
            widely_aligned: value::widely_aligned(program, natural),
            short_variables: value::short_variables(program, indexing, facts),
            is_read: program.read_temps(),
            turnouts: if program.has_tiles { program.turnouts(&facts.proved) } else { Vec::new() },
            line_tables: false,
            first_report: 0,
            types: Types::default(),
            globals: String::new(),
            declarations: String::new(),
            body: String::new(),
            indent: 1,
            site: line_tables::first_site(program),
            scopes: Scopes::of(program, divergence.as_ref()),
            twin: Twin::default(),
            loops: 0,
            own_exits: 0,
            divergence,
            lane: None,
            fault_operands: 0,
            lanes_have_operands: true,
        }
    }

    fn line(&mut self, text: String) {
        let text = format!("{:1$}{text}\n", "", 4 * self.indent.min(MAX_INDENT));
        self.body += &match self.site.filter(|_| self.line_tables) {
            Some(site) => line_tables::attributed(&text, site),
            None => text,
        };
    }

    fn site(&mut self, site: &'static Site) {
        self.site = Some(site);
    }

    fn nested(&mut self, opening: &str, write: impl FnOnce(&mut Self)) {
        self.line(opening.into());
        self.indented(write);
        self.line("}".into());
    }

    fn indented(&mut self, write: impl FnOnce(&mut Self)) {
        self.indent += 1;
        write(self);
        self.indent -= 1;
    }

    /// Whether each work-item of a thread has its own copy.
    fn is_per_item(&self, temp: Temp) -> bool {
        let op = self.program.op(temp);
        !op.is_given() || matches!(op, Op::Variable | Op::Id(Id::Global, 0))
    }

    /// Declares the temporaries and variables of one work-item.
    fn declare(&mut self) {
        let program = self.program;
        let mut temps: Vec<_> = program
            .all()
            .filter(|&temp| program.op(temp).is_given() && self.is_per_item(temp))
            .collect();
        walk(&program.body, &mut |statement| temps.extend(statement.defined()));
        // A work-item that is switched off still computes, so its values must be defined.
        let value = if self.lane.is_some() { "{}" } else { "" };
        for temp in temps {
            let is_variable = *program.op(temp) == Op::Variable;
            let ty = if self.short_variables[temp.0] {
                "u32".into()
            } else if is_variable {
                self.types.stored(program.target(temp))
            } else {
                self.types.value(program.ty(temp))
            };
            self.declarations += &format!("    {ty} {}{value};\n", self.identifier(temp));
        }
    }

    /// Gives each constant table, and each temporary for which `given` has a text, its value.
    fn bind(&mut self, mut given: impl FnMut(Temp, &Op) -> Option<String>) {
        let program = self.program;
        for temp in program.all() {
            let value = match program.op(temp) {
                Op::Table(table) => {
                    let ty = program.target(temp);
                    let mut bytes = vec![0; layout::size(ty).max(1)];
                    layout::write(ty, table, &mut bytes);
                    let (n, align, len) = (temp.0, layout::align(ty), bytes.len());
                    self.globals +=
                        &format!("struct alignas({align}) Table{n} {{ u8 bytes[{len}]; }};\n");
                    let bytes = format!("{bytes:?}").replace(['[', ']'], "");
                    self.globals += &format!("ROC_TABLE Table{n} table{n} = {{{{{bytes}}}}};\n");
                    Some(format!("&table{n}"))
                }
                op => given(temp, op),
            };
            if let Some(value) = value {
                let ty = self.types.value(program.ty(temp));
                self.declarations += &format!("    {ty} t{} = ({ty})({value});\n", temp.0);
            }
        }
    }

    /// The function's text under the signature `head`, with the exit for failed checks. `item` is
    /// the C++ expression for the linear id that a fault reports.
    fn finish(self, head: &str, item: &str) -> String {
        let Self { types, globals, mut declarations, body, lanes_have_operands, .. } = self;
        let (operands, mut exit) = (self.fault_operands, "");
        if operands > 0 {
            declarations += &format!("    u32 site;\n    u64 operand[{operands}] = {{}};\n");
            let report = format!("roc::fault(header, site, {item}, operand)");
            declarations += &format!("#undef ROC_REPORT\n#define ROC_REPORT {report}\n");
            let fail = if lanes_have_operands { "ROC_FAIL_WITH_OPERANDS" } else { "goto fault" };
            declarations += &format!("#undef ROC_FAIL\n#define ROC_FAIL {fail}\n");
            exit = "    return;\nfault:\n    ROC_REPORT;\n";
        }
        let (mut start, mut end) = (format!("{head} {{\n{declarations}"), format!("{exit}}}\n"));
        if let Some(first) = line_tables::first_site(self.program).filter(|_| self.line_tables) {
            start = line_tables::attributed(&start, first);
            end = line_tables::attributed(&end, first) + line_tables::END;
        }
        format!("{}{globals}\n{start}{body}{end}", types.definitions)
    }
}
