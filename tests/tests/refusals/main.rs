//! What must not compile, with the messages pinned. `TRYBUILD=overwrite` rewrites them.

#[test]
fn mistakes_are_compile_errors_that_say_what_to_write() {
    let cases = trybuild::TestCases::new();
    // With a program to run, trybuild builds all instead of checking them. Some errors need that.
    cases.pass("tests/refusals/accepted.rs");
    cases.compile_fail("tests/refusals/cases/*.rs");
}

/// A message must make sense without a look at what the macros expand to.
#[test]
fn no_message_shows_an_internal_name() {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut errors = 0;
    for entry in std::fs::read_dir("tests/refusals/cases").unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_none_or(|extension| extension != "stderr") {
            continue;
        }
        for line in std::fs::read_to_string(&path).unwrap().lines() {
            errors += usize::from(line.starts_with("error"));
            let is_internal = |word: &str| {
                word.to_lowercase().starts_with("__roc")
                    || ["__p", "__c", "__cx", "Seen", "Mem"].contains(&word)
            };
            let shows_one = line.split(|c| !is_word(c)).any(is_internal);
            assert!(!shows_one && !line.contains("recursion limit"), "{}: {line}", path.display());
        }
    }
    assert!(errors >= 30, "only {errors} messages are pinned");
}
