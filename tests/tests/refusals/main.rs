//! What must not compile, with the messages pinned. `TRYBUILD=overwrite` rewrites them.

#[test]
fn mistakes_are_compile_errors_that_say_what_to_write() {
    trybuild::TestCases::new().compile_fail("tests/refusals/cases/*.rs");
}
