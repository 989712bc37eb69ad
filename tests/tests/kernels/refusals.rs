//! What must not compile, with the messages pinned. `TRYBUILD=overwrite` rewrites them.

use rocarray::Device;

#[test]
fn mistakes_are_compile_errors_that_say_what_to_write() {
    // The device plays no part, and a machine that only runs the test programs has no compiler.
    if Device::current().unwrap().is_cpu() {
        trybuild::TestCases::new().compile_fail("tests/kernels/refused/*.rs");
    }
}
