//! Reads the headers that a user's source includes, and hands them to the compiler from memory.
//!
//! Neither compiler says which files it has read. So each `#include` is pointed at a copy that the
//! job carries. The cache's key then covers the very text that is compiled, even if a file changes
//! meanwhile, and both vendors search in the same order and read the same encodings.
//!
//! Where that cannot be done, as for `#include MACRO`, the compiler reads the disk itself and the
//! result is not cached.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::directives::{Directive, directives};
use super::job::COMPILER_VARIABLES;
use super::{FAULT_HEADER_NAME, Job, portable, text};

/// A larger file is left to the compiler.
const MAX_FILE_BYTES: u64 = 256 << 20;

/// A user's job as the compiler gets it.
pub(super) struct Gathered {
    pub job: Job,
    /// The path and text of each file that was read.
    pub files: Vec<(String, String)>,
    /// The job as the cache knows it. `None` if the compiler may read more than the job's texts and the
    /// supplied headers.
    pub keyed: Option<Job>,
    /// Whether a supplied header leads to the vendor's toolkit.
    pub uses_toolkit: bool,
}

pub(super) fn gather(job: &Job) -> Gathered {
    let folders: Vec<_> = job.options.iter().filter_map(|option| folder_of(option)).collect();
    let (known, files) = Default::default();
    let mut search =
        Search { job, folders: &folders, known, files, is_closed: true, uses_toolkit: false };
    let appended = COMPILER_VARIABLES.map(|name| std::env::var(name).unwrap_or_default());
    let mut appended = appended.iter().flat_map(|options| options.split_whitespace());
    let is_plain = !appended.any(|option| folder_of(option).is_some() || may_read(option))
        && !job.options.iter().any(|option| may_read(option))
        && !job.defines.iter().any(|(_, value)| value.contains("__has_include"));
    if let Some(copied) = is_plain.then(|| search.copy_all()).flatten() {
        let job = portable::complete(copied, |_| false);
        let keyed = search.is_closed.then(|| search.without_paths(job.clone()));
        let files = search.files.into_iter().map(|(path, text)| (path.display().to_string(), text));
        return Gathered { job, files: files.collect(), keyed, uses_toolkit: search.uses_toolkit };
    }
    let is_on_disk = |name: &str| folders.iter().any(|folder| has_own(folder, name));
    let job = portable::complete(job.clone(), is_on_disk);
    Gathered { job, files: Vec::new(), keyed: None, uses_toolkit: false }
}

/// The folder that an option adds to the search for headers.
fn folder_of(option: &str) -> Option<&Path> {
    let folder = option.strip_prefix("-I").or_else(|| option.strip_prefix("--include-path="))?;
    (!folder.is_empty() && !folder.starts_with(['=', ' ', '"'])).then(|| Path::new(folder))
}

/// Whether an option may name a file, or change the search in a way that [`folder_of`] misses.
fn may_read(option: &str) -> bool {
    if option.starts_with("-D") || option.starts_with("--define-macro") {
        return option.contains("__has_include");
    }
    let hints = ["-I", "include", "-imacros", "-iquote", "-isys", "-idir", "bitcode", "pch"];
    folder_of(option).is_none()
        && (option.contains(['/', '\\', '.', '@']) || hints.iter().any(|h| option.contains(h)))
}

/// Whether a folder has a file that should be read for `name`. The vendor's and the system's own
/// copies of a supplied header are for host code, and do not count.
fn has_own(folder: &Path, name: &str) -> bool {
    let has = |name| folder.join(name).is_file();
    let is_a_library = || ["stdio.h", "stdlib.h"].map(has) == [true; 2] || has("iosfwd");
    has(name)
        && (!portable::is_supplied_header(name)
            || portable::is_standard_header(name) && !is_a_library())
}

/// The text that holds a directive.
#[derive(Clone, Copy)]
enum Includer<'a> {
    Main,
    Memory(&'a str),
    Disk(&'a Path),
}

struct Search<'a> {
    job: &'a Job,
    folders: &'a [&'a Path],
    /// The place in `files` of each real path, so that `#pragma once` sees one file.
    known: HashMap<PathBuf, usize>,
    files: Vec<(PathBuf, String)>,
    is_closed: bool,
    uses_toolkit: bool,
}

impl Search<'_> {
    /// The job with a copy of each file; `None` if only the compiler can find them all.
    fn copy_all(&mut self) -> Option<Job> {
        let mut job = self.job.clone();
        job.text = self.redirect(&job.text, Includer::Main)?;
        for (name, text) in job.headers.iter_mut().filter(|(name, _)| name != FAULT_HEADER_NAME) {
            *text = text::line_directive(name) + &self.redirect(text, Includer::Memory(name))?;
        }
        let mut next = 0;
        while let Some((path, text)) = self.files.get(next).cloned() {
            let text = self.redirect(&text, Includer::Disk(&path))?;
            job.headers
                .push((copy_name(next), text::line_directive(&path.to_string_lossy()) + &text));
            next += 1;
        }
        Some(job)
    }

    /// A job with copies of the files, less what it says of their folders if that cannot matter. A
    /// file's own name stays, since its faults are numbered by it.
    fn without_paths(&self, mut job: Job) -> Job {
        // A folder could hold other versions of the toolkit's headers.
        job.options.retain(|option| self.uses_toolkit || folder_of(option).is_none());
        if self.job.is_keyed_on_paths || self.may_use_paths() {
            return job;
        }
        for (number, (path, _)) in self.files.iter().enumerate() {
            let [whole, short] = [path.as_os_str(), path.file_name().unwrap_or_default()]
                .map(|name| text::line_directive(&name.to_string_lossy()));
            if let Some((_, text)) = job.headers.iter_mut().find(|own| own.0 == copy_name(number)) {
                *text = text.replacen(&whole, &short, 1);
            }
        }
        job
    }

    /// Whether the user's own code can learn the path of a file.
    fn may_use_paths(&self) -> bool {
        let Job { text, headers, defines, options, .. } = self.job;
        let named = headers.iter().chain(defines).filter(|(name, _)| name != FAULT_HEADER_NAME);
        let texts = named.map(|own| &own.1).chain(self.files.iter().map(|own| &own.1));
        let words = ["__FILE__", "__builtin_FILE", "__builtin_source_location"];
        texts.chain(options).chain([text]).any(|text| words.iter().any(|word| text.contains(word)))
    }

    /// The text with each directive pointed at the header in memory that it means.
    fn redirect(&mut self, text: &str, includer: Includer) -> Option<String> {
        let (mut redirected, mut copied) = (String::new(), 0);
        let raw_string = text.find("R\"").unwrap_or(usize::MAX);
        for directive in directives(text) {
            let Directive::Named { name, quoted, span } = directive else { return None };
            let found = self.find(&name, quoted, includer)?;
            if found != name {
                // What looks like a directive may be part of a raw string, which must not change.
                if span.start > raw_string || found.contains('>') {
                    return None;
                }
                redirected += text.get(copied..span.start)?;
                redirected += &"\\\n".repeat(text[span.clone()].matches('\n').count());
                redirected += &format!("<{found}>");
                copied = span.end;
            }
        }
        Some(redirected + &text[copied..])
    }

    /// The name to give the compiler for a header; `None` if its file cannot be read as text.
    fn find(&mut self, name: &str, quoted: bool, includer: Includer) -> Option<String> {
        let in_memory = |name: &str| self.job.headers.iter().any(|(own, _)| own == name);
        let mut own_path = None;
        match includer {
            Includer::Disk(path) => {
                let beside = path.with_file_name("").join(name);
                if quoted && beside.is_file() {
                    return self.read(beside);
                }
                own_path = Some(path);
            }
            Includer::Memory(own) if quoted => {
                if let Some(beside) = beside_in_memory(own, name).filter(|name| in_memory(name)) {
                    return Some(beside);
                }
            }
            Includer::Memory(_) | Includer::Main => {}
        }
        if let Some(own) = beside_in_memory("", name).filter(|name| in_memory(name)) {
            return Some(own);
        }
        // `<math.h>` refers neither to the including file itself, nor to a file that is only beside
        // the source.
        let wants_supplied = !quoted && portable::is_supplied_header(name);
        let skipped = usize::from(wants_supplied && self.job.is_from_file);
        let mut folders = self.folders.iter().skip(skipped);
        let is_itself = |folder: &Path| wants_supplied && own_path == Some(&folder.join(name));
        if let Some(folder) = folders.find(|folder| has_own(folder, name) && !is_itself(folder)) {
            return self.read(folder.join(name));
        }
        if Path::new(name).is_absolute() && Path::new(name).is_file() {
            return self.read(name.into());
        }
        self.is_closed &= portable::is_supplied_header(name);
        self.uses_toolkit |= portable::is_forwarded_header(name);
        Some(name.into())
    }

    fn read(&mut self, path: PathBuf) -> Option<String> {
        let real = fs::canonicalize(&path).ok()?;
        if !self.known.contains_key(&real) {
            fs::metadata(&real).ok().filter(|facts| facts.len() <= MAX_FILE_BYTES)?;
            let text = text::clean(&text::decode(&fs::read(&real).ok()?));
            if text.contains('\0') {
                return None;
            }
            self.known.insert(real.clone(), self.files.len());
            self.files.push((path, text));
        }
        Some(copy_name(self.known[&real]))
    }
}

fn copy_name(number: usize) -> String {
    format!("rocarray_file_{number}.h")
}

/// The name that `#include "name"` resolves to inside the in-memory header `own`; `None` if the
/// path leads out of the headers' folder.
fn beside_in_memory(own: &str, name: &str) -> Option<String> {
    let mut parts: Vec<_> = own.split('/').collect();
    parts.pop();
    for part in name.split('/') {
        match part {
            "." => {}
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}
