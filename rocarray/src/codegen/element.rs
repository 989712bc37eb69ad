//! The functions that a program invokes.

use super::Emitter;
use crate::ir::{Known, Op, Program, layout};

/// Defines `function_K` for the `K`th of the program's functions.
pub(super) fn functions(program: &Program, line_tables: bool) -> String {
    let (mut text, mut first_report) = (String::new(), program.reports.len());
    for (number, function) in program.functions.iter().enumerate() {
        text +=
            &element_function(&format!("function_{number}"), function, first_report, line_tables);
        first_report += function.reports.len();
    }
    text
}

/// Defines `R NAME(roc::Header, u64 item, A, B, ..)` and the types `NAME_arg0` and so on. The
/// function reports a failure itself, numbering its sites from `first_report`, and then gives zeros,
/// with the first variant for each `Option` and enum.
fn element_function(
    name: &str,
    program: &Program,
    first_report: usize,
    line_tables: bool,
) -> String {
    let indexing = program.indexing();
    let known =
        Known { arguments: None, items: None, group_size: None, shared_len: None, wave_size: 64 };
    let facts = program.prove(&indexing, known);
    let mut emitter =
        Emitter { first_report, line_tables, ..Emitter::new(program, &indexing, &facts, false) };
    emitter.bind(|_, op| if let Op::Argument(leaf) = op { Some(format!("a{leaf}")) } else { None });
    emitter.declare();
    emitter.whole_body();

    let (last, temps) =
        (program.arguments.len() - 1, || program.arguments.iter().map(|argument| argument.temp));
    let [mut aliases, mut params, mut args, mut tags] = [const { String::new() }; 4];
    for (leaf, temp) in temps().enumerate() {
        let (ty, stored) = (program.target(temp), emitter.types.stored(program.target(temp)));
        let value = emitter.types.value(ty);
        if leaf == last {
            let mut bytes = vec![0; layout::size(ty)];
            layout::write_placeholder(ty, &mut bytes);
            for (at, byte) in bytes.into_iter().enumerate().filter(|&(_, byte)| byte != 0) {
                tags += &format!(" ((u8*)&result)[{at}] = {byte};");
            }
            aliases +=
                &format!("typedef {value} {name}_result;\ntypedef {stored} {name}_stored;\n");
        } else {
            aliases += &format!("typedef {value} {name}_arg{leaf};\n");
            params += &format!(", {name}_arg{leaf} a{leaf}");
            args += &format!(", a{leaf}");
        }
    }
    emitter.globals += &aliases;
    let params = format!("roc::Header header, u64 item{params}");
    let kind = if emitter.site.is_some() { "ROC_RUST_FN" } else { "ROC_FN" };
    let text =
        emitter.finish(&format!("{kind} void run({params}, {name}_stored* a{last})"), "item");
    format!(
        "namespace {name}_parts {{\n{text}}}\nusing {name}_parts::{name}_result;\n{usings}\
         ROC_FN {name}_result {name}({params}) {{\n    {name}_parts::{name}_stored result{{}};{tags}\n    \
         {name}_parts::run(header, item{args}, &result);\n    return result;\n}}\n",
        usings = (0..last)
            .map(|leaf| format!("using {name}_parts::{name}_arg{leaf};\n"))
            .collect::<String>(),
    )
}
