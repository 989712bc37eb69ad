//! Each line's figures, and the table of them.

use std::collections::{BTreeMap, HashMap};

use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::scope::{Line, Shares};
use crate::base::text::Bytes;
use crate::toolchain::libraries::search::variable;

/// Where launchers put a process's rank. Slurm's is last, since `mpirun` inherits it from the job.
const RANKS: [&str; 6] = [
    "OMPI_COMM_WORLD_RANK",
    "PMIX_RANK",
    "PMI_RANK",
    "PALS_RANKID",
    "FLUX_TASK_RANK",
    "SLURM_PROCID",
];

const HEADINGS: [&str; 6] = ["line", "calls", "device time", "compile time", "bytes moved", ""];
const NO_LINE: &str = "(no line)";

#[derive(Clone, Copy, Default)]
pub(super) struct Row {
    calls: u64,
    pub device_seconds: f64,
    pub compile_seconds: f64,
    pub bytes: f64,
    /// Whether some of it is an estimated part of work that was done for several lines.
    is_shared: bool,
}

static ROWS: Mutex<FxHashMap<Line, Row>> = Mutex::new(HashMap::with_hasher(FxBuildHasher));

pub(super) fn count_call(line: Line) {
    ROWS.lock().entry(line).or_default().calls += 1;
}

/// Calls `add` with the row of each line, and the line's fraction of the work.
pub(super) fn charge(shares: &Shares, add: impl Fn(&mut Row, f64)) {
    let (mut rows, parts) = (ROWS.lock(), shares.parts());
    let is_shared = parts.len() > 1;
    for (line, part) in parts {
        let row = rows.entry(line).or_default();
        row.is_shared |= is_shared;
        add(row, part);
    }
}

impl Row {
    fn add(&mut self, other: &Self) {
        self.calls += other.calls;
        self.device_seconds += other.device_seconds;
        self.compile_seconds += other.compile_seconds;
        self.bytes += other.bytes;
    }

    fn cells(&self, name: &str) -> [String; 6] {
        let time = |seconds: f64| format!("{:.3} ms", seconds * 1e3);
        let unless_zero = |value: f64, text: String| if value == 0.0 { "-".into() } else { text };
        [
            name.into(),
            self.calls.to_string(),
            time(self.device_seconds),
            unless_zero(self.compile_seconds, time(self.compile_seconds)),
            unless_zero(self.bytes, Bytes(self.bytes.round() as usize).to_string()),
            if self.is_shared { "*" } else { "" }.into(),
        ]
    }
}

/// The table, with its title and notes. `is_complete` says whether all work could be timed.
pub(super) fn text(is_complete: bool) -> String {
    let (mut named, mut total) = (BTreeMap::<_, Row>::new(), Row::default());
    for (line, row) in ROWS.lock().iter() {
        let own = named.entry(line.is_users().then_some((line.file, line.number))).or_default();
        own.add(row);
        own.is_shared |= row.is_shared;
        total.add(row);
    }
    let mut rows = Vec::from_iter(&named);
    rows.sort_by(|a, b| b.1.device_seconds.total_cmp(&a.1.device_seconds));
    let mut cells = vec![HEADINGS.map(String::from)];
    cells.extend(rows.into_iter().map(|(line, row)| match line {
        Some((file, number)) => row.cells(&format!("{file}:{number}")),
        None => row.cells(NO_LINE),
    }));
    cells.push(total.cells("total"));

    let notes = [
        (
            named.values().any(|row| row.is_shared),
            "* shares work with other lines, so its part of the times and bytes is an estimate",
        ),
        (
            named.contains_key(&None),
            "(no line) has the calls that the standard library made, as when it prints an array",
        ),
        (!is_complete, "some work had not ended or could not be timed, and its time is missing"),
    ];
    let notes = notes.into_iter().filter(|note| note.0).map(|note| note.1.into());
    Vec::from_iter([title()].into_iter().chain(aligned(&cells)).chain(notes)).join("\n  ")
}

fn title() -> String {
    let rank = RANKS.into_iter().find_map(|name| variable(name)?.to_str()?.parse::<u64>().ok());
    let rank = rank.map_or_else(String::new, |rank| format!("rank {rank}, "));
    format!("profile of {rank}process {}", std::process::id())
}

/// The first column is aligned to the left, and the others to the right.
fn aligned(rows: &[[String; 6]]) -> impl Iterator<Item = String> {
    let widths: [usize; 6] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0)
    });
    rows.iter().map(move |row| {
        let cells = row.iter().zip(widths).enumerate().map(|(column, (cell, width))| {
            if column == 0 { format!("{cell:<width$}") } else { format!("{cell:>width$}") }
        });
        Vec::from_iter(cells).join("  ").trim_end().into()
    })
}
