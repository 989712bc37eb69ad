//! Remembered winners: one small JSON file for each tuner, device, problem size and space, so that
//! processes need no lock to share a folder.

use std::fs;
use std::path::{Path, PathBuf};

use jzon::JsonValue;

use super::report::FORMAT_VERSION;
use super::{Config, Report, Space};
use crate::base::files::write_whole;
use crate::toolchain::wire::{Writer, hash};
use crate::{Error, Result};

/// A winner's file takes a few hundred bytes.
const MAX_FILE_BYTES: u64 = 1 << 16;

/// The file for the search that `report` heads.
pub(super) fn path(folder: &Path, report: &Report, space: &Space) -> PathBuf {
    let mut key = Writer::default();
    key.bytes(report.heading().dump());
    for (name, values) in space.parameters() {
        values.iter().fold(key.bytes(name).number(values.len()), |key, &value| key.number(value));
    }
    let stem = report.name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    folder.join(format!("{stem:.64}-{:016x}.json", hash(&key.0) as u64))
}

/// Stores the report's winner, if it has one, in place of any earlier winner.
pub(super) fn save(path: &Path, report: &Report) -> Result<()> {
    let Some(best) = report.best() else { return forget(path) };
    let mut json = report.heading();
    json["winner"] = best.to_json();
    write_whole(path, (json.pretty(2) + "\n").as_bytes()).map_err(|error| {
        // If the new winner cannot be written, remove the old one, which is out of date.
        let _ = forget(path);
        Error::file(path, error)
    })
}

pub(super) fn forget(path: &Path) -> Result<()> {
    fs::remove_file(path)
        .or_else(|error| if path.exists() { Err(Error::file(path, error)) } else { Ok(()) })
}

/// The winner in a file; `None` if there is no file.
pub(super) fn load(path: &Path, space: &Space) -> Result<Option<Config>> {
    let refuse = |reason: String| Error::file(path, reason);
    let Ok(facts) = fs::metadata(path) else { return Ok(None) };
    if !facts.is_file() || facts.len() > MAX_FILE_BYTES {
        return Err(refuse("it is not a tuning result".into()));
    }
    let text = fs::read_to_string(path).map_err(|error| refuse(error.to_string()))?;
    let json = jzon::parse(text.trim_start_matches('\u{feff}'));
    let json = json.map_err(|error| refuse(format!("it is not JSON ({error})")))?;
    if whole_number(&json["version"]) != Some(FORMAT_VERSION as usize) {
        let found = json["version"].dump();
        return Err(refuse(format!("its version is {found}, and only {FORMAT_VERSION} is read")));
    }
    let config = &json["winner"]["config"];
    let winner = space.find(|name| whole_number(&config[name]));
    winner.map(Some).ok_or_else(|| refuse(format!("its winner, {config}, is not in the space")))
}

fn whole_number(json: &JsonValue) -> Option<usize> {
    // A tool that rewrote the file may have turned 16 into 16.0.
    json.as_usize()
        .or_else(|| json.as_f64().filter(|n| n.fract() == 0.0 && *n >= 0.0).map(|n| n as usize))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Users keep these files, so neither their names nor their fields may change.
    #[test]
    fn a_file_of_version_1_is_found_and_read() {
        let text = r#"{
            "version": 1, "name": "my blur", "device": "MI100 (gfx908, 120 units)", "problem": [10],
            "winner": { "config": { "A": 2 }, "outcome": "timed", "nanoseconds": 1500 }
        }"#;
        let folder = rocarray_tests::TempDir::new();
        fs::write(folder.path().join("my_blur-6a007514246cbfe1.json"), text).unwrap();
        let (name, device) = ("my blur".into(), "MI100 (gfx908, 120 units)".into());
        let report = Report { name, device, problem: vec![10], candidates: Vec::new() };
        let space = Space::new().parameter("A", [1, 2]);
        let winner = load(&path(folder.path(), &report, &space), &space).unwrap();
        assert_eq!(winner.unwrap()["A"], 2);
    }
}
