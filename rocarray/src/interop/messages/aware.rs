//! Asks the MPI library whether it takes a GPU's addresses.

use std::env;
use std::ffi::c_int;

use crate::{Backend, Error, Result};

const OVERRIDE: &str = "ROCARRAY_MPI_GPU_AWARE";

/// The back ends whose memory MPI reaches.
pub(super) fn reachable() -> Result<Vec<Backend>> {
    let forced = match env::var_os(OVERRIDE).filter(|value| !value.is_empty()) {
        None => None,
        Some(value) if value == "0" || value == "1" => Some(value == "1"),
        Some(value) => return Err(Error::invalid(format!("{OVERRIDE} is {value:?}, not 0 or 1"))),
    };
    let hip =
        forced.unwrap_or_else(|| ask("MPIX_Query_rocm_support") || ask("MPIX_Query_hip_support"));
    let cuda = forced.unwrap_or_else(|| ask("MPIX_Query_cuda_support") && cuda_is_enabled());
    let answers = [(Backend::Cpu, true), (Backend::Hip, hip), (Backend::Cuda, cuda)];
    Ok(answers.into_iter().filter_map(|(backend, aware)| aware.then_some(backend)).collect())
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
