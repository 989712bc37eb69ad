//! Whether generated code carries the Rust file and line, for a vendor's profiler or debugger.

use std::fs;
use std::sync::LazyLock;

use crate::toolchain::bundle::installed;
use crate::toolchain::libraries::search::variable;
use crate::toolchain::libraries::{nvrtc, rocm};
use crate::toolchain::switch::switch;
use crate::{Backend, Device};

/// Variables that the tools set for the program that they start.
const TOOL_VARIABLES: [&str; 8] = [
    // rocprofv3, rocprof-compute and rocprof.
    "ROCP_TOOL_LIBRARIES",
    "ROCP_TOOL_LIB",
    // rocprof's tracing, and ROCm's debug agent.
    "HSA_TOOLS_LIB",
    // Nsight Compute, Nsight Systems and compute-sanitizer.
    "NV_COMPUTE_PROFILER_PERFWORKS_DIR",
    "NSYS_PROFILING_SESSION_ID",
    "NV_SANITIZER_INJECTION_PORT_BASE",
    // The libraries that CUDA and NVTX load for any other tool.
    "CUDA_INJECTION64_PATH",
    "NVTX_INJECTION64_PATH",
];

/// Whether kernels are compiled with line tables, and so are keyed on their files and lines.
pub(crate) fn wants_line_tables() -> bool {
    static WANTED: LazyLock<bool> = LazyLock::new(|| {
        switch("ROCARRAY_LINE_TABLES").unwrap_or_else(|| is_under_tool() && can_compile())
    });
    *WANTED
}

fn is_under_tool() -> bool {
    TOOL_VARIABLES.iter().any(|name| variable(name).is_some())
        // rocprofv2 only preloads its library.
        || variable("LD_PRELOAD").is_some_and(|list| list.to_string_lossy().contains("librocprof"))
        || tracer().is_some_and(|name| name.contains("gdb"))
}

/// If not, a bundle's kernels without lines are better than none.
fn can_compile() -> bool {
    let has_compiler = |device: Device| match device.backend() {
        Backend::Hip => rocm::hiprtc().is_ok(),
        Backend::Cuda => nvrtc::installed().is_ok(),
        Backend::Cpu => true,
    };
    !installed::is_any()
        || installed::allow_compiling().is_ok() && Device::current().is_ok_and(has_compiler)
}

/// The name of the program that traces this one. rocgdb and cuda-gdb show in no other way.
fn tracer() -> Option<String> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let id = status.lines().find_map(|line| line.strip_prefix("TracerPid:"))?;
    fs::read_to_string(format!("/proc/{}/comm", id.trim())).ok()
}
