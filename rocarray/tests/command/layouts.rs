//! The ways in which ROCm is laid out on disk, and a HIP that the process has loaded already.

use std::fs;

use rocarray::source::Program;
use rocarray::system::Vendor;
use rocarray::{Device, Reductions, Target};
use rocarray_tests::{Child, require};

use crate::machine::{Machine, fake};

/// A machine whose GPU works, once ROCm is put somewhere.
fn without_rocm() -> Machine {
    Machine::amd(100300).without("opt").var("FAKE_GPUS", "gfx1030")
}

#[track_caller]
fn assert_works_from(machine: &Machine, folders: &[&str]) {
    let amd = machine.info()["amd"].take();
    assert!(amd["problems"].is_empty() && amd["devices"][0]["id"] == "hip:0", "{amd}");
    assert!(amd["agents"].len() == 2 && amd["architectures"].contains("gfx1030"), "{amd}");
    assert_eq!(machine.chosen("amd"), folders);
}

#[test]
fn a_variable_may_name_the_folder_above_the_releases() {
    require!("cxx");
    let machine = without_rocm().rocm("usr/lib", "5.7.1").rocm("apps/rocm/core-10.1/lib", "7.16.0");
    let machine = machine.file("sys/module/amdgpu/version", "6.18.0\n");
    assert_works_from(&machine.folder_var("ROCM_PATH", "apps/rocm"), &["apps/rocm/core-10.1/lib"]);
}

#[test]
fn wheels_keep_the_math_libraries_in_a_package_of_their_own() {
    require!("cxx");
    let [core, math] = ["core", "libraries_gfx103X_all"]
        .map(|name| format!("python/site-packages/_rocm_sdk_{name}/lib"));
    let machine = without_rocm()
        .rocm(&core, "6.3.0")
        .library(&format!("{math}/librocblas"), "4.3")
        .library("usr/lib/librocblas", "4.3")
        .folder_var("ROCM_PATH", &core);
    assert_works_from(&machine, &[&core, &math]);
}

#[test]
fn spack_gives_each_library_a_folder() {
    require!("cxx");
    let machine = without_rocm()
        .library("spack/hip/lib/libhiprtc", "6.3.0")
        .library("spack/comgr/lib/libamd_comgr", "2.8")
        .library("spack/hsa/lib/libhsa-runtime64", "1.14.0")
        .library("spack/rocblas/lib/librocblas", "4.3")
        .library("loader/librocfft", "0.1")
        .folder_var("LD_LIBRARY_PATH", "loader");
    // Spack's run paths list every dependency, and grow long.
    let others = "/spack/another-package/lib:".repeat(200);
    let comgr = machine.path("spack/comgr/lib");
    let hip = fake(&[&format!("-Wl,-rpath,{others}{comgr}:$ORIGIN/../../hsa/lib")]);
    let loaded = ["spack/rocblas", "spack/hip"].map(|root| machine.path(root)).join(":");
    let machine =
        machine.file("spack/hip/lib/libamdhip64.so.6", hip).var("CMAKE_PREFIX_PATH", loaded);
    let folders =
        ["spack/hip/lib", "spack/comgr/lib", "spack/hsa/lib", "spack/rocblas/lib", "loader"];
    assert_works_from(&machine, &folders);
}

/// Debian's rocSPARSE needs `libamdhip64.so.5`, which would be a second HIP beside ROCm 6's.
#[test]
fn a_math_library_for_another_hip_is_passed_over() {
    require!("cxx");
    let debian = "/usr/lib/x86_64-linux-gnu/librocsparse.so.0";
    if !rocarray_tests::found("rocm5", fs::exists(debian).unwrap()) {
        return;
    }
    for (hip, expected) in [("5.2.3", "/usr/lib/x86_64-linux-gnu"), ("6.3.0", "usr/lib")] {
        let machine = Machine::bare()
            .rocm("opt/rocm/lib", hip)
            .library("usr/lib/librocsparse", "1.0")
            .link("loader/librocsparse.so.0", debian)
            .folder_var("LD_LIBRARY_PATH", "loader");
        assert_eq!(machine.chosen("amd"), ["opt/rocm/lib", expected]);
    }
}

#[test]
fn a_compiler_beside_a_link_to_hip_wins_over_hips_own() {
    require!("cxx");
    let machine = without_rocm()
        .rocm("real", "6.3.0")
        .link("mixed/libamdhip64.so.6", "real/libamdhip64.so.6")
        .library("mixed/libhiprtc", "6.9.0")
        .library("mixed/libamd_comgr", "3.0")
        .folder_var("ROCM_PATH", "mixed");
    assert_works_from(&machine, &["real", "mixed", "real"]);
    assert_works_from(
        &machine.folder_var("LD_PRELOAD", "real/libamdhip64.so.6"),
        &["real", "mixed", "real"],
    );
}

#[test]
fn wsl_has_an_hsa_of_its_own() {
    require!("cxx");
    let machine = Machine::wsl().library("opt/rocm/lib/libhsa-runtime64", "1.2");
    let machine = machine.var("FAKE_GPUS", "gfx1030");
    assert_works_from(&machine, &["opt/rocm/lib"]);
    let amd = machine.info()["amd"].take();
    assert!(amd["hardware"] == true && amd["libraries"][3]["version"] == "1.2", "{amd}");
}

#[test]
fn a_loaded_hip_is_adopted() {
    require!("cxx");
    // PyTorch's wheels hold copies whose names have no version.
    let parts = [("amdhip64", 7), ("hiprtc", 7), ("amd_comgr", 3), ("hsa-runtime64", 1)];
    let machine = parts.iter().fold(Machine::amd(100300), |machine, (name, major)| {
        let library = fake(&[&format!("-Wl,-soname,lib{name}.so.{major}")]);
        machine.file(&format!("torch/lib/lib{name}.so"), library)
    });
    let loaded =
        ["hsa-runtime64", "amdhip64"].map(|name| machine.path(&format!("torch/lib/lib{name}.so")));
    let machine = machine.var("LD_PRELOAD", loaded.join(" ")).var("FAKE_GPUS", "gfx1030");
    assert_works_from(&machine, &["torch/lib"]);
    assert!(machine.info()["amd"]["libraries"][0]["version"] == "7");
}

#[test]
fn hard_links_to_one_file_are_one_release() {
    require!("cxx");
    let machine = without_rocm()
        .rocm("opt/rocm/lib", "6.3.0")
        .hard_link("twin/libhsa-runtime64.so.1", "opt/rocm/lib/libhsa-runtime64.so.1.14.0")
        .folder_var("LD_PRELOAD", "twin/libhsa-runtime64.so.1");
    assert_works_from(&machine, &["opt/rocm/lib"]);
}

/// The real HIP, loaded by the program itself while the search leads to another release. C++ source
/// compiles in a child process, which has not loaded it.
#[test]
fn an_adopted_hip_compiles_and_runs() {
    let body = || {
        let path = std::env::var_os("LOADED_HIP").unwrap();
        // SAFETY: this is the HIP runtime that the other tests use.
        unsafe { hip_sys::Library::open(&path) }.unwrap();
        let hip = Vendor::Amd.libraries().swap_remove(0);
        assert_eq!(hip.path, path);
        let major = hip.version.split('.').next().unwrap();
        let text =
            format!("static_assert(HIP_VERSION_MAJOR == {major}, \"\"); __global__ void k() {{}}");
        Program::new("k.hip", text).compile(&Target::new("gfx90a").unwrap()).unwrap();
        let values = rocarray::RocArray::from_slice(&[1u32, 2, 3]).unwrap();
        assert_eq!(values.sum().unwrap(), 6, "on {}", Device::current().unwrap());
    };
    let Some(child) = Child::of(body) else { return };
    require!("hiprtc", "rocm5");
    let hip = Vendor::Amd.libraries().swap_remove(0).path;
    child.env("LOADED_HIP", hip).env("ROCM_PATH", "/usr").env("ROCARRAY_CACHE_LIMIT", "0").passes();
}
