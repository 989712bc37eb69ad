//! The kinds of compile error, from the real compilers' logs.

use rocarray::source::Program;
use rocarray::{CompileError, CompileErrorKind as Kind, Error, Resource, Target};
use rocarray_tests::require;

use crate::{SCALE, target, targets};

#[track_caller]
pub fn failure(program: Program, target: &Target) -> CompileError {
    match program.compile(target) {
        Err(Error::Compile(error)) => *error,
        other => panic!("expected a compile error, not {other:?}"),
    }
}

#[track_caller]
pub fn assert_limit_and_source_errors(target: &Target) {
    let text = "__global__ void k(float* x) {\n    __shared__ float tile[100000];\n    \
                tile[threadIdx.x] = x[0]; __syncthreads(); x[1] = tile[int(x[2])];\n}";
    let error = failure(Program::new("big.hip", text), target);
    let Kind::Limit { resource: Resource::SharedMemory, needed: 400_000, limit, .. } =
        *error.kind()
    else {
        panic!("{error}")
    };
    assert_eq!(limit, if target.is_amd() { 65536 } else { 49152 });

    // The warning and the quoted line both hold the word that marks an error.
    let text = "#warning error: not this one\n#include \"inner.h\"\n";
    let inner = "\n__global__ void k(int* x) { *x = missing; /* error: nor this */ }\n";
    let error = failure(Program::new("outer.hip", text).header("inner.h", inner), target);
    assert!(
        matches!(error.kind(), Kind::Source { file, line: Some(2), .. } if file == "inner.h"),
        "{error}"
    );
    assert!(error.message().contains("missing") && error.log().contains("not this one"), "{error}");

    let error = failure(Program::new("main.hip", "\n\nint x = ;").define("A", 1), target);
    assert!(
        matches!(error.kind(), Kind::Source { file, line: Some(3), .. } if file == "main.hip"),
        "{error}"
    );
}

#[test]
fn limits_have_both_numbers_and_source_errors_their_line() {
    targets().iter().for_each(assert_limit_and_source_errors);
}

#[test]
fn other_limits_name_their_resource() {
    let stack =
        "__global__ void k(int* x) { volatile int own[100000]; own[x[0]] = 1; x[1] = own[x[2]]; }";
    let arguments =
        "struct Big { int a[10000]; }; __global__ void k(Big b, int* x) { *x = b.a[*x]; }";
    let constant = "__constant__ int table[100000]; __global__ void k(int* x) { *x = table[*x]; }";
    for target in targets() {
        let on_amd = [(stack, Resource::Scratch, 400_000)];
        let on_nvidia = [
            (arguments, Resource::Arguments, 40_000),
            (constant, Resource::ConstantMemory, 400_000),
        ];
        for &(text, expected, least) in if target.is_amd() { &on_amd[..] } else { &on_nvidia } {
            let error = failure(Program::new("k.hip", text), &target);
            let Kind::Limit { resource, needed, limit, .. } = *error.kind() else {
                panic!("{error}")
            };
            assert!(resource == expected && needed >= least && limit < least, "{error}");
        }
    }
}

#[test]
fn an_unknown_target_is_refused_before_the_compiler_can_abort() {
    for known in targets() {
        let unknown: &[_] =
            if known.is_amd() { &["gfx9999", "gfx1030:xnack+"] } else { &["sm_10"] };
        for name in unknown {
            let error = failure(Program::new("scale.hip", SCALE), &target(name));
            assert_eq!(*error.kind(), Kind::UnsupportedTarget, "{error}");
        }
    }
    assert!(Target::new("gfx90a --help").unwrap_err().to_string().contains("is not a GPU target"));
}

#[test]
fn an_unknown_option_is_its_own_kind() {
    for target in targets() {
        let error = failure(Program::new("scale.hip", SCALE).option("--no-such-option"), &target);
        assert_eq!(*error.kind(), Kind::InvalidOption, "{error}");
    }
}

#[test]
fn a_missing_template_is_a_source_error() {
    for target in targets() {
        let error = failure(Program::new("scale.hip", SCALE).instantiate("absent<1>"), &target);
        assert!(
            matches!(error.kind(), Kind::Source { .. }) && error.message().contains("absent"),
            "{error}"
        );
    }
}

#[test]
fn device_side_new_works_or_is_a_source_error() {
    let text = "__global__ void k(int** x) { x[0] = new int(3); delete x[1]; }";
    for target in targets() {
        match Program::new("new.hip", text).compile(&target) {
            Ok(code) => assert_eq!(code.kernel("k").unwrap().arguments.len(), 1),
            Err(Error::Compile(error)) => {
                assert!(matches!(error.kind(), Kind::Source { .. }), "{error}");
                assert!(error.message().contains("operator new"), "{error}");
            }
            Err(other) => panic!("{other}"),
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_compiler_crash_is_an_internal_failure() {
    require!("hiprtc");
    let error =
        failure(Program::new("crash.hip", "#pragma clang __debug crash\n"), &target("gfx90a"));
    assert_eq!(*error.kind(), Kind::Internal, "{error}");
    assert!(error.message().starts_with("the compiler crashed (signal"), "{error}");
    crate::scale_for("gfx90a").kernel("scale").unwrap();
}
