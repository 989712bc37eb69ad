//! Asks the MPI library whether it takes a GPU's addresses.

use std::env;
use std::ffi::c_int;

use crate::Backend;
use crate::toolchain::switch::switch;

/// MPICH's `MPIX_GPU_SUPPORT_CUDA`.
const GPU_SUPPORT_CUDA: c_int = 0;
/// MPICH's `MPIX_GPU_SUPPORT_HIP`.
const GPU_SUPPORT_HIP: c_int = 2;

/// The back ends whose memory MPI reaches.
pub(super) fn reachable() -> Vec<Backend> {
    let forced = switch("ROCARRAY_MPI_GPU_AWARE");
    let hip = forced.unwrap_or_else(|| {
        ask("MPIX_Query_rocm_support") || ask("MPIX_Query_hip_support") || ask_cray(GPU_SUPPORT_HIP)
    });
    let cuda = forced.unwrap_or_else(|| {
        (ask("MPIX_Query_cuda_support") && cuda_is_enabled()) || ask_cray(GPU_SUPPORT_CUDA)
    });
    let answers = [(Backend::Cpu, true), (Backend::Hip, hip), (Backend::Cuda, cuda)];
    answers.into_iter().filter_map(|(backend, aware)| aware.then_some(backend)).collect()
}

/// Calls one of the extensions of Open MPI and MPICH, where it exists.
#[cfg(unix)]
fn ask(query: &str) -> bool {
    let process = libloading::os::unix::Library::this();
    // SAFETY: each query is `int f(void)`, and may be called once MPI has started.
    unsafe {
        process.get::<unsafe extern "C" fn() -> c_int>(query.as_bytes()).is_ok_and(|f| f() == 1)
    }
}

#[cfg(not(unix))]
fn ask(_: &str) -> bool {
    false
}

/// Asks Cray MPICH, which has only the general query and takes device memory only when the job turns
/// that on. No other library is asked this way: MPICH ends the job on a kind of GPU that it does not
/// know, and its later releases have the other queries.
#[cfg(unix)]
fn ask_cray(kind: c_int) -> bool {
    type Query = unsafe extern "C" fn(c_int, *mut c_int) -> c_int;
    let is_cray = || mpi::environment::library_version().is_ok_and(|it| it.contains("CRAY MPICH"));
    if env::var_os("MPICH_GPU_SUPPORT_ENABLED").is_none_or(|value| value != "1") || !is_cray() {
        return false;
    }
    let (process, mut supported) = (libloading::os::unix::Library::this(), 0);
    // SAFETY: that is the query's signature in `mpi.h`, and it may be called once MPI has started.
    let answered = unsafe {
        process.get::<Query>(b"MPIX_GPU_query_support").is_ok_and(|f| f(kind, &mut supported) == 0)
    };
    answered && supported != 0
}

#[cfg(not(unix))]
fn ask_cray(_: c_int) -> bool {
    false
}

/// Open MPI 4 answers for how it was built, even while its parameter `opal_cuda_support` is off, as
/// it is by default in conda-forge's build.
#[cfg(unix)]
fn cuda_is_enabled() -> bool {
    let process = libloading::os::unix::Library::this();
    // SAFETY: where the symbol exists it is a C `bool`, settled when MPI starts.
    unsafe { process.get::<*const u8>(b"opal_cuda_support").map_or(true, |flag| flag.read() != 0) }
}

#[cfg(not(unix))]
fn cuda_is_enabled() -> bool {
    false
}
