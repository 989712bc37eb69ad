//! The math libraries' tables, against the headers that `g++` finds in the vendor's installation
//! or through `CPLUS_INCLUDE_PATH`.

use std::path::{Path, PathBuf};
use std::process::Command;

use hip_sys::math::*;
use rocarray::system::Vendor;
use rocarray_tests::{found, require};

use super::{Api, Layout, Selection, headers, library_path};

/// A vendor's names for the two complex types, and how many of their parts each is aligned to.
type Complexes = ([&'static str; 2], usize);

/// Hides the overloads that cuBLAS adds for C++.
const CUBLAS_AS_C: &str = r#"
#include <cuComplex.h>
#include <cuda_bf16.h>
#pragma push_macro("__cplusplus")
#undef __cplusplus
#include <cublas_v2.h>
#pragma pop_macro("__cplusplus")
"#;

#[track_caller]
fn assert_agrees(
    need: &str,
    include: &Path,
    header: &str,
    complexes: Option<Complexes>,
    apis: Vec<Api>,
) {
    let mut probe = Command::new("g++");
    probe.args(["-E", "-D__HIP_PLATFORM_AMD__", "-xc++", "/dev/null", "-include", header, "-I"]);
    if !found(need, probe.arg(include).output().unwrap().status.success()) {
        return;
    }
    let mut ours = Selection::new(apis, &[]);
    if let Some(([single, double], parts)) = complexes {
        ours.structs = vec![complex::<f32>(single, parts), complex::<f64>(double, parts)];
    }
    let before = if header == "cublas_v2.h" { CUBLAS_AS_C } else { "" };
    let preamble = format!("#define __HIP_PLATFORM_AMD__\n{before}#include <{header}>\n");
    ours.assert_matches(&headers::facts(&ours, include, &preamble));
}

fn complex<R>(name: &'static str, parts: usize) -> Layout {
    let (type_name, size) = (std::any::type_name::<Complex<R>>(), size_of::<Complex<R>>());
    Layout { name, type_name, size, align: parts * size_of::<R>(), fields: Vec::new() }
}

macro_rules! apis {
    ($module:ident: $($table:ident),*) => {
        vec![$(Api { functions: $module::$table::SIGNATURES, constants: $module::CONSTANTS, structs: Vec::new() }),*]
    };
}

fn include_beside(vendor: Vendor, library: &str) -> PathBuf {
    library_path(vendor, library).with_file_name("../include")
}

#[test]
fn amd_headers_agree() {
    require!("hiprtc", "cxx");
    let include = include_beside(Vendor::Amd, "comgr");
    let blas = Some((["rocblas_float_complex", "rocblas_double_complex"], 1));
    let sparse = Some((["rocsparse_float_complex", "rocsparse_double_complex"], 1));
    assert_agrees(
        "rocm-math",
        &include,
        "rocblas/rocblas.h",
        blas,
        apis!(rocblas: Rocblas, RocblasFamilies),
    );
    assert_agrees(
        "rocm-math",
        &include,
        "rocsolver/rocsolver.h",
        blas,
        apis!(rocsolver: Rocsolver),
    );
    assert_agrees("rocm-math", &include, "rocfft/rocfft.h", None, apis!(rocfft: Rocfft));
    assert_agrees(
        "rocm-math",
        &include,
        "rocsparse/rocsparse.h",
        sparse,
        apis!(rocsparse: Rocsparse, RocsparseFamilies, RocsparseAlgebra),
    );
}

#[test]
fn nvidia_headers_agree() {
    require!("nvrtc", "cxx");
    let include = include_beside(Vendor::Nvidia, "NVRTC");
    let complexes = Some((["cuComplex", "cuDoubleComplex"], 2));
    assert_agrees(
        "cuda-math",
        &include,
        "cublas_v2.h",
        complexes,
        apis!(cublas: Cublas, CublasFamilies),
    );
    assert_agrees(
        "cuda-math",
        &include,
        "cusolverDn.h",
        complexes,
        apis!(cusolver: Cusolver, CusolverFamilies),
    );
    assert_agrees("cuda-math", &include, "cufftXt.h", None, apis!(cufft: Cufft));
    assert_agrees(
        "cuda-math",
        &include,
        "cusparse.h",
        complexes,
        apis!(cusparse: Cusparse, CusparseProducts, CusparseIlu, CusparseIluFamilies),
    );
}
