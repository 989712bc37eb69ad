//! `rocarray cache`.

use std::io::Write;

use rocarray::cache;

use crate::{Outcome, text};

pub fn run(clear: bool, out: &mut dyn Write) -> Outcome {
    if clear {
        let before = cache::usage();
        cache::clear()?;
        writeln!(out, "removed {}", text::count(before.entries, "compiled kernel"))?;
    }
    Ok(writeln!(out, "{}", summary())?)
}

pub fn summary() -> String {
    let Some(folder) = cache::folder() else {
        return "no kernel cache: neither ROCARRAY_CACHE_DIR nor HOME is set".into();
    };
    let usage = cache::usage();
    format!(
        "{}: {}, {} of {}",
        folder.display(),
        text::count(usage.entries, "compiled kernel"),
        text::size(usage.bytes),
        text::size(usage.limit)
    )
}
