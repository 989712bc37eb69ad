//! `rocarray cache`.

use std::io::Write;

use rocarray::cache;

use crate::{Options, Outcome, text};

pub fn run(mut options: Options, out: &mut dyn Write) -> Outcome {
    let clear = options.flag("clear");
    options.finish()?;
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
