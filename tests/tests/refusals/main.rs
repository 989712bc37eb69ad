//! What must not compile, with the messages pinned. `TRYBUILD=overwrite` rewrites them.

#[test]
fn mistakes_are_compile_errors_that_say_what_to_write() {
    let cases = trybuild::TestCases::new();
    // With a program to run, trybuild builds all instead of checking them. Some errors need that.
    cases.pass("tests/refusals/accepted.rs");
    cases.compile_fail("tests/refusals/cases/*.rs");
}
