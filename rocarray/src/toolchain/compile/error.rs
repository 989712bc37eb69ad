//! Sorts a compiler's log into the kind of failure that it reports.

use super::Job;
use crate::{CompileError, CompileErrorKind, Resource};

impl CompileError {
    fn new(job: &Job, kind: CompileErrorKind, message: String, log: String) -> Self {
        Self { kind, name: job.name.clone(), target: job.target.clone(), message, log }
    }

    pub(super) fn unsupported(job: &Job, reason: String) -> Self {
        Self::new(job, CompileErrorKind::UnsupportedTarget, reason, String::new())
    }

    pub(super) fn wrong_wave_size(job: &Job, size: usize) -> Self {
        let expected = job.target.wave_size();
        let message = format!(
            "the compiler's options chose waves of {size}, but rocarray's device code for this \
             target is written for waves of {expected}"
        );
        Self::new(job, CompileErrorKind::InvalidOption, message, String::new())
    }

    pub(super) fn crashed(job: &Job, status: &str, printed: String) -> Self {
        let message = format!("the compiler crashed ({status})");
        Self::new(job, CompileErrorKind::Internal, message, printed)
    }

    pub(super) fn from_log(job: &Job, log: String) -> Self {
        let (kind, message) = classify(&log, &job.name).unwrap_or_else(|| {
            (CompileErrorKind::Internal, "the compiler failed without naming an error".into())
        });
        Self::new(job, kind, message, log)
    }
}

/// The kind and text of the log's first error. `name` is the main file's.
fn classify(log: &str, name: &str) -> Option<(CompileErrorKind, String)> {
    // Older releases of clang do not indent the source that they quote, but do point at it.
    let points = |line: &str| line.contains('^') && line.chars().all(|c| " ^~".contains(c));
    let lines = log.lines().zip(log.lines().skip(1).chain([""]));
    let (place, message) =
        lines.filter(|(_, next)| !points(next)).find_map(|(line, _)| split_error(line))?;
    let message = message.trim().trim_start_matches("<unknown>:0:0: ");
    let mentions = |texts: &[&str]| texts.iter().any(|text| message.contains(text));
    let place = parse_place(place, name);
    let kind = if let Some(limit) = parse_limit(message) {
        limit
    } else if let Some((file, line)) = place {
        let message = format!("{file}:{line}: {message}");
        return Some((CompileErrorKind::Source { file, line: Some(line) }, message));
    } else if mentions(&["target ID", "gpu architecture", "--gpu-architecture"]) {
        CompileErrorKind::UnsupportedTarget
    } else if mentions(&["option", "unknown argument", "invalid value", "invalid integral value"]) {
        CompileErrorKind::InvalidOption
    } else if mentions(&["undefined", "Unresolved", "duplicate symbol", "Unknown symbol"]) {
        CompileErrorKind::Source { file: name.into(), line: None }
    } else {
        CompileErrorKind::Internal
    };
    Some((kind, message.into()))
}

/// Splits a line that reports an error into what precedes the word and what follows it.
fn split_error(line: &str) -> Option<(&str, &str)> {
    // This is quoted source.
    if line.starts_with(' ') {
        return None;
    }
    let (at, marker) = ["error:", "error #", "error   :", "fatal   :", "Error:", "warning"]
        .into_iter()
        .filter_map(|marker| {
            let mut matches = line.match_indices(marker);
            matches.find(|&(at, _)| at == 0 || line[..at].ends_with(' '))
        })
        .min()?;
    let place = line[..at].trim_end_matches("fatal ").trim_end_matches("catastrophic ");
    (marker != "warning").then(|| (place.trim_end_matches([':', ' ']), &line[at + marker.len()..]))
}

/// Reads clang's `file:line:column` or NVRTC's `file(line)`.
fn parse_place(place: &str, name: &str) -> Option<(String, u32)> {
    let (file, line) = match place.strip_suffix(')') {
        Some(place) => place.rsplit_once('(')?,
        None => place.rsplit_once(':')?.0.rsplit_once(':')?,
    };
    Some((source_name(file, name).into(), line.parse().ok().filter(|&line| line > 0)?))
}

/// The name that the user knows a file by. comgr compiles copies in a temporary folder, and ROCm 5
/// renames the main one.
pub(super) fn source_name<'a>(path: &'a str, main: &'a str) -> &'a str {
    let copied = path.split_once("comgr-").and_then(|(_, rest)| rest.splitn(3, ['/', '\\']).nth(2));
    match copied.unwrap_or(path) {
        "CompileSource" => main,
        name => name,
    }
}

fn parse_limit(message: &str) -> Option<CompileErrorKind> {
    // LLVM: "local memory (400000) exceeds limit (65536) in 'k'".
    // ptxas: "Entry function 'k' uses too much shared data (0x61a80 bytes, 0xc000 max)".
    // NVRTC: "Formal parameter space overflowed (40000 bytes required, max 32764 bytes allowed)".
    let marker = ["exceeds limit (", "uses too much ", "space overflowed ("];
    let at = marker.iter().find_map(|marker| message.find(marker))?;
    let subject = if message[at..].starts_with("uses") { &message[at..] } else { message };
    let (subject, figures) = subject.split_once('(')?;
    let mut numbers = figures.split(|c: char| !c.is_ascii_alphanumeric()).filter_map(|word| {
        word.strip_prefix("0x").map_or(word.parse(), |hex| u64::from_str_radix(hex, 16)).ok()
    });
    let resources = [
        ("local memory", Resource::SharedMemory),
        ("shared", Resource::SharedMemory),
        ("stack", Resource::Scratch),
        ("local data", Resource::Scratch),
        ("register", Resource::Registers),
        ("parameter", Resource::Arguments),
        ("constant", Resource::ConstantMemory),
    ];
    let named = resources.iter().find(|(word, _)| subject.contains(word));
    let resource = named.map_or(Resource::Other, |&(_, resource)| resource);
    Some(CompileErrorKind::Limit { resource, needed: numbers.next()?, limit: numbers.next()? })
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIMITS: [(&str, Resource, u64, u64); 3] = [
        (
            "error: <unknown>:0:0: stack frame size (400016) exceeds limit (131056) in function 'k'",
            Resource::Scratch,
            400_016,
            131_056,
        ),
        (
            "ptxas error   : Entry function 'k' uses too much shared data (0x61a80 bytes, 0xc000 max)",
            Resource::SharedMemory,
            400_000,
            49152,
        ),
        (
            "a.hip(1): Error: Formal parameter space overflowed (40000 bytes required, max 32764 bytes allowed) in function k",
            Resource::Arguments,
            40000,
            32764,
        ),
    ];

    #[test]
    fn each_compilers_limits_are_read() {
        for (log, resource, needed, limit) in LIMITS {
            assert_eq!(
                classify(log, "a.hip").unwrap().0,
                CompileErrorKind::Limit { resource, needed, limit }
            );
        }
    }

    #[test]
    fn a_damaged_log_gives_one_line_or_nothing() {
        let source =
            "/tmp/comgr-1/input/a.hip:3:9: error: expected ';'\n   3 | int x\n     |      ^";
        for log in LIMITS.map(|(log, ..)| log).into_iter().chain([source]) {
            crate::base::mutation::each_mutation(log.as_bytes(), |log| {
                let sorted = classify(&String::from_utf8_lossy(log), "a.hip");
                assert!(sorted.is_none_or(|(_, message)| !message.contains('\n')));
            });
        }
    }
}
