//! The C++ `assert` in source kernels.

use std::thread;

use rocarray::prelude::*;
use rocarray::source::{Kernel, Program};
use rocarray_tests::require;

use crate::launches::launch;
use crate::targets;

const TEXT: &str = "#include \"at.h\"
__global__ void gather(int* out, int bad) {
    __shared__ int tile[96];
    int i = threadIdx.x;
    assert(bad != -2 || i < 90);
    tile[i] = i;
    __syncthreads();
    out[i] = at(tile, i == bad ? 1 << 28 : 95 - i);
}";
const AT: &str = "#include <cassert>
__device__ __attribute__((noinline)) int at(const int* tile, int i) {
    return assert(i < 96 && \"inside {}\"), tile[i];
}";

fn program() -> Program {
    Program::new("gather.hip", TEXT).header("at.h", AT).defines([("record", 1), ("File", 2)])
}

fn run(gather: &Kernel, bad: i32) -> rocarray::Result<Vec<i32>> {
    let mut out = RocArray::<i32>::zeros(96)?;
    launch(gather.call().arg(&mut out).arg(bad), 96)?;
    out.to_vec()
}

fn reversed() -> Vec<i32> {
    (0..96).rev().collect()
}

#[test]
fn ndebug_removes_the_check() {
    for target in targets() {
        let sites = |program: Program| {
            let code = program.compile(&target).unwrap();
            assert_eq!(code.kernels().unwrap().len(), 1);
            String::from_utf8_lossy(code.bytes()).contains("assertion failed: bad != -2")
        };
        assert!(sites(program()));
        assert!(!sites(program().define("NDEBUG", 1)) && !sites(program().option("-DNDEBUG")));
    }
}

#[test]
fn the_code_behind_assert_survives_a_users_options() {
    let text = "#include <hip/hip_runtime.h>\n__global__ void k(int n) { assert(n < record); }";
    let program = Program::new("k.hip", text).option("-Drecord=3").define("type", "int");
    let program = ["-Wall", "-Wextra"].into_iter().fold(program, |program, warnings| {
        program.option_for(rocarray::system::Vendor::Amd, warnings)
    });
    for target in targets() {
        let code = program.compile(&target).unwrap();
        assert!(!code.log().contains("rocarray_"), "{}", code.log());
    }
}

#[test]
fn a_false_assert_is_a_fault_and_the_device_goes_on() {
    require!("gpu");
    let gather = program().kernel("gather").unwrap();
    assert_eq!(run(&gather, -1).unwrap(), reversed());

    let error = run(&gather, 70).unwrap_err();
    let [fault] = error.faults() else { panic!("{error}") };
    assert_eq!((fault.kernel(), fault.file(), fault.line()), ("gather", "at.h", 3));
    assert_eq!(fault.reason(), "assertion failed: i < 96 && \"inside {}\"");
    assert_eq!((fault.global_id().x, fault.failed_items()), (70, 1));
    assert!(fault.launched_at().file().ends_with("assertions.rs"), "{error}");

    let error = run(&gather, -2).unwrap_err();
    let [fault] = error.faults() else { panic!("{error}") };
    assert_eq!((fault.file(), fault.line(), fault.failed_items()), ("gather.hip", 5, 6));
    assert_eq!(fault.expression(), "assert(bad != -2 || i < 90);");
    assert_eq!(run(&gather, -1).unwrap(), reversed());
}

#[test]
fn a_false_assert_marks_what_the_kernel_could_write() {
    require!("gpu");
    let gather = program().kernel("gather").unwrap();
    let (mut out, stream) = (RocArray::<i32>::zeros(96).unwrap(), Stream::new().unwrap());
    launch(gather.call().arg(&mut out).arg(3).on(&stream), 96).unwrap();
    let derived = (&out + 1).eval().unwrap();
    let elsewhere = || (run(&gather, -1).unwrap(), derived.to_vec().unwrap_err());
    let (good, error) = thread::scope(|scope| scope.spawn(elsewhere).join().unwrap());
    assert_eq!((good, error.faults()[0].line()), (reversed(), 3));
}

#[test]
fn each_thread_and_each_replay_gets_its_own_outcome() {
    require!("gpu");
    let gather = &program().kernel("gather").unwrap();
    let check = |bad: i32, outcome: rocarray::Result<Vec<i32>>| match outcome {
        Ok(values) => assert_eq!((bad, values), (-1, reversed())),
        Err(error) => {
            let items: Vec<_> = error.faults().iter().map(|f| f.global_id().x as i32).collect();
            assert_eq!(items, [bad], "{error}");
        }
    };
    thread::scope(|scope| {
        for bad in [-1, 7] {
            scope.spawn(move || (0..40).for_each(|_| check(bad, run(gather, bad))));
        }
        for bad in [-1, 80] {
            scope.spawn(move || {
                let mut out = RocArray::<i32>::zeros(96).unwrap();
                let graph = Graph::capture(|| launch(gather.call().arg(&mut out).arg(bad), 96));
                let graph = graph.unwrap();
                (0..40).for_each(|_| check(bad, graph.launch().and_then(|()| out.to_vec())));
            });
        }
    });
}
