//! The stand-in catches what it claims to, so that a pass on it means something.

use std::ffi::c_void;
use std::process::Command;
use std::{fs, ptr};

use hip_sys::hip::*;
use rocarray::prelude::*;
use rocarray::source::Program;
use rocarray_tests::{Child, TempDir, require};

use crate::{hip, saxpy};

const FILL: &str = "extern \"C\" __global__ void __launch_bounds__(128) fill(int* out) {
    out[blockIdx.x * blockDim.x + threadIdx.x] = 7;
}";

/// A kernel, a stream and one page of memory on device 0, made without rocarray's runtime.
struct Raw {
    hip: Hip,
    function: hipFunction_t,
    stream: hipStream_t,
    memory: *mut c_void,
}

impl Raw {
    fn new() -> Self {
        let code = Program::new("fill.hip", FILL)
            .compile(Device::current().unwrap().target().unwrap())
            .unwrap();
        let (hip, [mut module, mut function, mut stream, mut memory]) =
            (hip(), [ptr::null_mut(); 4]);
        // SAFETY: the image is a whole code object, and the other pointers are to locals.
        let statuses = unsafe {
            [
                (hip.hipModuleLoadData)(&mut module, code.bytes().as_ptr().cast()),
                (hip.hipModuleGetFunction)(&mut function, module, c"fill".as_ptr()),
                (hip.hipStreamCreateWithPriority)(&mut stream, hipStreamNonBlocking, 0),
                (hip.hipMalloc)(&mut memory, 4096),
            ]
        };
        assert_eq!(statuses, [hipSuccess; 4]);
        Self { hip, function, stream, memory }
    }

    fn launch(&mut self, groups: u32, size: u32, shared_bytes: u32) -> hipError_t {
        let (mut list, none) = ([(&raw mut self.memory).cast()], ptr::null_mut());
        // SAFETY: the list holds the kernel's parameter. The stand-in stops a launch that overruns it.
        unsafe {
            (self.hip.hipModuleLaunchKernel)(
                self.function,
                groups,
                1,
                1,
                size,
                1,
                1,
                shared_bytes,
                self.stream,
                list.as_mut_ptr(),
                none,
            )
        }
    }

    fn call(&self, function: unsafe extern "C" fn(hipStream_t) -> hipError_t) -> hipError_t {
        // SAFETY: the stand-in checks the handle.
        unsafe { function(self.stream) }
    }
}

fn dies(saying: &str, body: impl FnOnce(Raw)) {
    require!("emulator");
    let Some(child) = Child::of(|| body(Raw::new())) else { return };
    let outcome = child.run();
    assert!(outcome.status.code().is_none() && outcome.stderr.contains(saying), "{outcome:?}");
}

#[test]
fn it_refuses_what_rocm_refuses() {
    require!("emulator");
    let mut raw = Raw::new();
    let [invalid_configuration, launch_failure] = [9, 719];
    assert_eq!(raw.launch(0, 64, 0), hipErrorInvalidValue);
    assert_eq!(raw.launch(1, 64, (64 << 10) + 1), hipErrorInvalidValue);
    assert_eq!(raw.launch(1 << 26, 64, 0), invalid_configuration);
    assert_eq!(raw.launch(1, 256, 0), launch_failure);
    // SAFETY: the call takes no pointer.
    assert_eq!(unsafe { (raw.hip.hipSetDevice)(1) }, hipSuccess);
    assert_eq!(raw.launch(1, 64, 0), hipErrorInvalidDevice);
}

#[test]
fn its_streams_are_asynchronous() {
    require!("emulator");
    let child = Child::of(|| {
        let mut raw = Raw::new();
        // SAFETY: the stand-in's device memory is host memory.
        let last = |raw: &Raw| unsafe { raw.memory.cast::<i32>().add(1023).read_volatile() };
        assert_eq!(raw.launch(8, 128, 0), hipSuccess);
        assert_eq!(raw.call(raw.hip.hipStreamQuery), hipErrorNotReady);
        assert_eq!(raw.call(raw.hip.hipStreamSynchronize), hipSuccess);
        assert_eq!(last(&raw), 7);
    });
    child.map(|child| child.env("HIP_STANDIN_DELAY_US", "2000000").passes());
}

#[test]
fn an_access_past_an_allocation_is_fatal() {
    dies("`fill` used a bad or misaligned address", |mut raw| {
        raw.launch(9, 128, 0);
        raw.call(raw.hip.hipStreamSynchronize);
    });
}

#[test]
fn a_destroyed_handle_is_fatal() {
    dies("does not exist", |mut raw| {
        raw.call(raw.hip.hipStreamDestroy);
        raw.launch(1, 64, 0);
    });
}

/// An executor that runs nothing, and prints what it was given.
const PRINTER: &str = r#"
#include <cstdio>
struct Launch {
    const char* code; unsigned long code_bytes; const char *target, *kernel;
    const float* arguments; unsigned long argument_bytes; unsigned groups[3], size[3], shared_bytes;
};
extern "C" int hip_standin_execute(const Launch* l) {
    bool has_a = false;
    for (unsigned long i = 0; i < l->argument_bytes / 4; ++i) has_a |= l->arguments[i] == 2.5f;
    printf("launch %.3s %s %s %d %llu\n", l->code + 1, l->target, l->kernel, has_a, 1ull * l->groups[0] * l->size[0]);
    return fflush(stdout);
}"#;

#[test]
fn launches_reach_an_outside_executor() {
    require!("emulator", "cxx");
    let child = Child::of(|| {
        let (x, mut y) = (RocArray::zeros(8).unwrap(), RocArray::zeros(8).unwrap());
        saxpy(2.5, &x, &mut y).launch((1usize << 35) + 1).unwrap();
        synchronize().unwrap();
    });
    let (Some(child), folder) = (child, TempDir::new()) else { return };
    let [source, library] = ["printer.cpp", "printer.so"].map(|name| folder.path().join(name));
    fs::write(&source, PRINTER).unwrap();
    let mut compile = Command::new("g++");
    assert!(
        compile
            .args(["-shared", "-fPIC", "-o"])
            .args([&library, &source])
            .status()
            .unwrap()
            .success()
    );
    let stdout = child.env("HIP_STANDIN_EXECUTOR", library).passes().stdout;
    let expected =
        format!("launch ELF {} saxpy_kernel 1 ", Device::current().unwrap().target().unwrap());
    let sizes = stdout.lines().filter_map(|line| line.split_once(&expected)?.1.parse::<u64>().ok());
    // The stand-in, like ROCm, refuses a dispatch of 2^32 work-items, so this took several.
    assert!(sizes.sum::<u64>() > 1 << 35, "{stdout}");
}
