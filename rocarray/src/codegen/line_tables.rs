//! The `#line` directives from which a compiler makes line tables that name Rust's lines.

use crate::ir::{Program, Stmt, walk};
use crate::runtime::Site;

/// Keeps what follows a function from counting as the next lines of its Rust file.
pub(super) const END: &str = "#line 1 \"generated.hip\"\n";

/// The source of a program's first statement that has one.
pub(super) fn first_site(program: &Program) -> Option<&'static Site> {
    let mut first = None;
    walk(&program.body, &mut |statement| {
        if let Stmt::Line(site) = statement {
            first.get_or_insert(*site);
        }
    });
    first
}

/// `text` with each of its lines attributed to `site`.
pub(super) fn attributed(text: &str, site: &Site) -> String {
    // Nothing in the name may end the string. Escapes would not do, since NVRTC drops them on the way
    // to its assembler.
    let file = site.file.replace('\\', "/").replace(|c: char| c == '"' || c.is_control(), "_");
    text.lines().map(|line| format!("#line {} \"{file}\"\n{line}\n", site.line)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_name_stays_inside_its_string() {
        let site = Site { file: "größe \"\n#error\0\\", line: 7, column: 1, text: "" };
        let directive = "#line 7 \"größe __#error_/\"";
        assert_eq!(attributed("a;\nb;\n", &site), format!("{directive}\na;\n{directive}\nb;\n"));
    }
}
