//! Reads the table that `ROCARRAY_PROFILE` prints.

use std::panic::Location;
use std::path::Path;

use crate::{Child, Outcome};

/// One row of the table.
#[derive(Debug)]
pub struct Row {
    /// A file and a line, `(no line)` or `total`.
    pub name: String,
    /// How many calls the line made.
    pub calls: u64,
    /// In milliseconds.
    pub device: f64,
    /// In milliseconds.
    pub compile: f64,
    /// As printed, such as `4 KiB`.
    pub bytes: String,
    /// Whether it has the mark of a line that shares its work.
    pub is_shared: bool,
}

/// The profile of a child that has run some of one file's code.
pub struct Profile {
    /// What the child printed.
    pub outcome: Outcome,
    /// In the table's order.
    pub rows: Vec<Row>,
    /// The last row.
    pub total: Row,
    file: &'static str,
    source: String,
}

impl Row {
    fn parse(text: &str) -> Option<Self> {
        let cells = Vec::from_iter(text.split("  ").map(str::trim).filter(|cell| !cell.is_empty()));
        let [name, calls, device, compile, bytes, mark @ ..] = &cells[..] else { return None };
        let time = |cell: &str| match cell {
            "-" => Some(0.0),
            _ => cell.strip_suffix(" ms")?.parse().ok(),
        };
        Some(Self {
            name: name.to_string(),
            calls: calls.parse().ok()?,
            device: time(device)?,
            compile: time(compile)?,
            bytes: bytes.to_string(),
            is_shared: mark == ["*"],
        })
    }
}

impl Profile {
    /// Runs a child whose code is in the caller's file. Panics unless it ends with this exit code, and
    /// prints one table, which is sorted by time and names no other file.
    #[track_caller]
    pub fn of(child: Child, exit_code: i32) -> Self {
        let (outcome, file) = (child.env("ROCARRAY_PROFILE", "1").run(), Location::caller().file());
        let text = &outcome.stderr;
        assert_eq!(outcome.status.code(), Some(exit_code), "{}{text}", outcome.stdout);
        assert_eq!(text.matches("rocarray: profile of ").count(), 1, "{text}");
        let mut rows = Vec::from_iter(text.lines().filter_map(Row::parse));
        let total = rows.pop().expect("a row");
        assert!(total.name == "total" && rows.is_sorted_by(|a, b| a.device >= b.device), "{text}");
        let is_own = |row: &Row| row.name.starts_with(file) || row.name == "(no line)";
        assert!(rows.iter().all(is_own), "{text}");
        assert_eq!(total.calls, rows.iter().map(|row| row.calls).sum::<u64>(), "{text}");
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(file);
        let source = std::fs::read_to_string(path).expect("the test's source");
        Self { outcome, rows, total, file, source }
    }

    /// The row of the line that ends with the comment `tag`.
    #[track_caller]
    pub fn row(&self, tag: &str) -> &Row {
        let comment = format!(" // {tag}");
        let index = self.source.lines().position(|line| line.ends_with(&comment)).expect(tag);
        let name = format!("{}:{}", self.file, index + 1);
        let row = self.rows.iter().find(|row| row.name == name);
        row.unwrap_or_else(|| panic!("no row for `{tag}` at {name}\n{}", self.outcome.stderr))
    }

    /// Panics unless the table has one call, and some device time, for each line of these functions
    /// that ends with `?;`, and has nothing else.
    #[track_caller]
    pub fn assert_one_call_for_each_line(&self, functions: &[&str]) {
        let mut expected = Vec::new();
        for function in functions {
            let start = format!("fn {function}(");
            let lines = self.source.lines().zip(1..).skip_while(|own| !own.0.starts_with(&start));
            let calls = lines.take_while(|own| own.0 != "}").filter(|own| own.0.ends_with("?;"));
            expected.extend(calls.map(|(text, number)| (format!("{}:{number}", self.file), text)));
        }
        let is_right = |(name, _): &&(String, &str)| {
            self.rows.iter().any(|row| row.name == *name && row.calls == 1 && row.device > 0.0)
        };
        let (wrong, text) =
            (Vec::from_iter(expected.iter().filter(|own| !is_right(own))), &self.outcome.stderr);
        assert!(wrong.is_empty() && expected.len() == self.rows.len(), "{wrong:#?}\n{text}");
    }
}
