//! Every size, offset, constant and signature of `hip-sys`, against the vendors' own declarations.
//!
//! Each side is reduced to *facts*: lines of a name and a value. A signature's value is its shape,
//! which keeps each integer's width, each level of pointer and each struct's size.

mod bindings;
mod headers;
mod math;
mod shape;

use std::collections::BTreeMap;
use std::mem::offset_of;
use std::path::{Path, PathBuf};
use std::process::Command;

use hip_sys::{Library, Signature, comgr, cuda, hip, hiprtc, hsa, nvrtc};
use rocarray::system::Vendor;
use rocarray_tests::{alone, found, require};

type Facts = BTreeMap<String, String>;

/// What `hip-sys` declares for one library.
struct Api {
    functions: &'static [Signature],
    constants: &'static [(&'static str, i64)],
    structs: Vec<Layout>,
}

struct Layout {
    /// The vendor's name for the struct.
    name: &'static str,
    type_name: &'static str,
    size: usize,
    align: usize,
    fields: Vec<(&'static str, usize)>,
}

macro_rules! layouts {
    ($module:ident: $($name:ident { $($field:ident),* }),*) => {
        vec![$(Layout {
            name: stringify!($name),
            type_name: std::any::type_name::<$module::$name>(),
            size: size_of::<$module::$name>(),
            align: align_of::<$module::$name>(),
            fields: vec![$((stringify!($field), offset_of!($module::$name, $field))),*],
        }),*]
    };
}

fn hip_api() -> Api {
    let structs = layouts!(hip:
        dim3 { x, y, z },
        hipKernelNodeParams { blockDim, extra, func, gridDim, kernelParams, sharedMemBytes },
        hipDeviceProp_tR0000 { gcnArchName },
        hipDeviceProp_tR0600 { gcnArchName });
    Api { functions: hip::Hip::SIGNATURES, constants: hip::CONSTANTS, structs }
}

fn hiprtc_api() -> Api {
    Api { functions: hiprtc::Hiprtc::SIGNATURES, constants: hiprtc::CONSTANTS, structs: Vec::new() }
}

fn comgr_api() -> Api {
    let structs = layouts!(comgr:
        amd_comgr_data_t { handle },
        amd_comgr_metadata_node_t { handle },
        amd_comgr_disassembly_info_t { handle },
        amd_comgr_symbolizer_info_t { handle });
    Api { functions: comgr::Comgr::SIGNATURES, constants: comgr::CONSTANTS, structs }
}

fn hsa_api() -> Api {
    let structs = layouts!(hsa:
        hsa_agent_t { handle },
        hsa_isa_t { handle },
        hsa_cache_t { handle },
        hsa_amd_memory_pool_t { handle });
    Api { functions: hsa::Hsa::SIGNATURES, constants: hsa::CONSTANTS, structs }
}

fn cuda_api() -> Api {
    let structs = layouts!(cuda: CUDA_KERNEL_NODE_PARAMS_v1 {
        func, gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes,
        kernelParams, extra
    });
    Api { functions: cuda::Cuda::SIGNATURES, constants: cuda::CONSTANTS, structs }
}

fn nvrtc_api() -> Api {
    Api { functions: nvrtc::Nvrtc::SIGNATURES, constants: nvrtc::CONSTANTS, structs: Vec::new() }
}

/// Several APIs, less what one version does not declare.
struct Selection {
    functions: Vec<Signature>,
    constants: Vec<(&'static str, i64)>,
    structs: Vec<Layout>,
}

impl Selection {
    fn new(apis: impl IntoIterator<Item = Api>, absent: &[&str]) -> Self {
        let (mut functions, mut constants, mut structs) = (Vec::new(), Vec::new(), Vec::new());
        for api in apis {
            for function in api.functions {
                let lacking = absent.contains(&function.name);
                assert!(!(lacking && function.required), "{} must be optional", function.name);
                functions.extend((!lacking).then_some(*function));
            }
            constants.extend(api.constants.iter().filter(|(name, _)| !absent.contains(name)));
            structs.extend(api.structs.into_iter().filter(|layout| !absent.contains(&layout.name)));
        }
        Self { functions, constants, structs }
    }

    fn facts(&self) -> Facts {
        let mut facts = Facts::new();
        let size = |name: &str| self.structs.iter().find(|s| s.type_name == name).map(|s| s.size);
        for function in &self.functions {
            facts.insert(function.name.into(), shape::of((function.type_name)(), &size));
        }
        facts
            .extend(self.constants.iter().map(|(name, value)| ((*name).into(), value.to_string())));
        for Layout { name, size, align, fields, .. } in &self.structs {
            facts.insert((*name).into(), format!("{size}/{align}"));
            facts.extend(
                fields.iter().map(|(field, at)| (format!("{name}.{field}"), at.to_string())),
            );
        }
        facts
    }

    #[track_caller]
    fn assert_matches(&self, theirs: &Facts) {
        let differs = |(name, ours): (String, String)| {
            let theirs = theirs.get(&name);
            (theirs != Some(&ours)).then(|| format!("{name}: ours is {ours}, theirs {theirs:?}"))
        };
        let differences: Vec<_> = self.facts().into_iter().filter_map(differs).collect();
        assert!(differences.is_empty(), "{}", differences.join("\n"));
    }
}

/// Builds a program that prints facts, and runs it.
fn run_probe(compiler: &mut Command, folder: &Path) -> Facts {
    let program = folder.join("probe");
    let built = compiler.arg("-o").arg(&program).output().unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    let printed = String::from_utf8(Command::new(program).output().unwrap().stdout).unwrap();
    let pairs = printed.lines().map(|line| line.split_once(' ').unwrap());
    pairs.map(|(name, value)| (name.into(), value.into())).collect()
}

fn library_path(vendor: Vendor, name: &str) -> PathBuf {
    vendor.libraries().into_iter().find(|file| file.name == name).unwrap().path
}

/// The include folder of the installation that holds this library, if it has this header.
fn include_folder(library: &Path, header: &str) -> Option<PathBuf> {
    let mut folders = library.ancestors().skip(1).take(3).map(|root| root.join("include"));
    folders.find(|folder| folder.join(header).exists())
}

#[test]
fn rocm_5_headers_agree() {
    require!("rocm5", "cxx");
    if !found("rocm5", Path::new("/usr/include/hip/hip_runtime_api.h").exists()) {
        return;
    }
    let absent = [
        "hipGetDevicePropertiesR0600",
        "hipDeviceProp_tR0600",
        "HSA_AMD_AGENT_INFO_MEMORY_PROPERTIES",
        "HSA_AMD_MEMORY_PROPERTY_AGENT_IS_APU",
    ];
    let ours = Selection::new([hip_api(), hiprtc_api(), comgr_api(), hsa_api()], &absent);
    let preamble = "#define __HIP_PLATFORM_AMD__\n#define __HIP_DISABLE_CPP_FUNCTIONS__\n\
        #include <hip/hip_runtime_api.h>\n#include <hip/hiprtc.h>\n#include <amd_comgr.h>\n\
        #include <hsa/hsa_ext_amd.h>\ntypedef hipDeviceProp_t hipDeviceProp_tR0000;\n";
    ours.assert_matches(&headers::facts(&ours, Path::new("/usr/include"), preamble));
}

/// conda-forge's ROCm 6 has these two libraries' headers, and none of HIP's.
#[test]
fn rocm_6_headers_of_comgr_and_hsa_agree() {
    require!("hiprtc", "cxx");
    let folder = include_folder(&library_path(Vendor::Amd, "comgr"), "amd_comgr/amd_comgr.h");
    if !found("rocm6", folder.is_some()) {
        return;
    }
    let ours = Selection::new([comgr_api(), hsa_api()], &[]);
    let preamble = "#include <amd_comgr/amd_comgr.h>\n#include <hsa/hsa_ext_amd.h>\n";
    ours.assert_matches(&headers::facts(&ours, &folder.unwrap(), preamble));
}

#[test]
fn hip_6_and_7_declarations_agree() {
    let Some(folder) = bindings::folder() else { return };
    let absent = ["hipGetDeviceProperties", "hipDeviceProp_tR0000"];
    let ours = Selection::new([hip_api(), hiprtc_api()], &absent);
    // The build numbers of HIP in ROCm 6.3.3, 6.4.3 and 7.0, and the newest that the crate has.
    for build in [42134, 43484, 51831, 60850] {
        ours.assert_matches(&bindings::facts(&ours, &folder.join(format!("bindings_{build}.rs"))));
    }
}

#[test]
fn cuda_headers_agree() {
    require!("nvrtc", "cxx");
    let folder = include_folder(&library_path(Vendor::Nvidia, "NVRTC"), "cuda.h");
    if !found("nvrtc", folder.is_some()) {
        return;
    }
    let ours = Selection::new([cuda_api(), nvrtc_api()], &[]);
    // The macro makes the header declare each function under its exported name.
    let preamble = "#define __CUDA_API_VERSION_INTERNAL\n#include <cuda.h>\n#include <nvrtc.h>\n";
    ours.assert_matches(&headers::facts(&ours, &folder.unwrap(), preamble));
}

#[track_caller]
fn assert_resolves(path: &Path, api: Api, absent: &[&str]) {
    // SAFETY: this is a vendor's library, and none of its functions is called.
    let missing = unsafe {
        let library = Library::open(path).unwrap();
        let names = api.functions.iter().map(|function| function.name);
        names.filter(|name| library.function::<extern "C" fn()>(name).is_none()).collect::<Vec<_>>()
    };
    assert_eq!(missing, absent, "in {}", path.display());
}

#[test]
fn every_symbol_resolves_in_rocm_5() {
    require!("rocm5");
    alone(|| {
        let path = |name| Path::new("/usr/lib/x86_64-linux-gnu").join(name);
        assert_resolves(&path("libhsa-runtime64.so.1"), hsa_api(), &[]);
        assert_resolves(&path("libamd_comgr.so.2"), comgr_api(), &[]);
        assert_resolves(&path("libamdhip64.so.5"), hip_api(), &["hipGetDevicePropertiesR0600"]);
        assert_resolves(&path("libamdhip64.so.5"), hiprtc_api(), &[]);
    });
}

#[test]
fn every_symbol_resolves_in_rocm_6() {
    require!("hiprtc");
    let comgr = library_path(Vendor::Amd, "comgr");
    let beside = |name| comgr.with_file_name(name);
    if !found("rocm6", beside("libamdhip64.so.6").exists()) {
        return;
    }
    alone(|| {
        assert_resolves(&beside("libhsa-runtime64.so.1"), hsa_api(), &[]);
        assert_resolves(&comgr, comgr_api(), &[]);
        assert_resolves(&beside("libamdhip64.so.6"), hip_api(), &[]);
        assert_resolves(&beside("libhiprtc.so.6"), hiprtc_api(), &[]);
    });
}

#[test]
fn every_symbol_resolves_in_nvrtc() {
    require!("nvrtc");
    assert_resolves(&library_path(Vendor::Nvidia, "NVRTC"), nvrtc_api(), &[]);
}
