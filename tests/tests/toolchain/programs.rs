//! What a `Program` accepts, with each vendor's real compiler.

use std::fs;

use rocarray::Error;
use rocarray::inspect::ArgumentKind;
use rocarray::source::Program;
use rocarray::system::Vendor;
use rocarray_tests::{Child, TempDir, found, require};

use crate::{SCALE, target, targets};

#[test]
fn macros_headers_and_templates_reach_the_compiler() {
    let text = "#include \"sub/size.h\"\n#include \"empty.h\"\n\
        namespace my { template <class T, int N> __global__ void reduce(T* x) {\n\
            __shared__ T part[N * SCALE * FROM_HEADER * FROM_OPTION];\n\
            part[threadIdx.x] = x[threadIdx.x]; __syncthreads(); x[0] = part[int(x[1])]; } }";
    let program = Program::new("dir/my reduce.hip", text)
        .header("sub/size.h", "#define FROM_HEADER 3")
        .header("empty.h", "")
        .define("SCALE", 1)
        .define("SCALE", "(1 + 1)")
        .option_for(Vendor::Amd, "-DFROM_OPTION=5")
        .option_for(Vendor::Nvidia, "--define-macro=FROM_OPTION=5")
        .instantiate("my::reduce<float, 256>")
        .instantiate("my::reduce<double, 1 << 4>");
    for target in targets() {
        let code = program.compile(&target).unwrap();
        assert_eq!(code.kernel("my::reduce<float,256>").unwrap().shared_bytes, 4 * 256 * 30);
        // ROCm 5 does not say what an expression came to.
        let is_old = target.is_amd() && Vendor::Amd.libraries()[0].version.starts_with("5.");
        let name = if is_old { "my::reduce<double, 16>" } else { "my::reduce<double, 1 << 4>" };
        let small = code.kernel(name).unwrap();
        assert_eq!(small.shared_bytes, 8 * 16 * 30);
        assert_eq!(small.readable_name(), "void my::reduce<double, 16>(double*)");
    }
}

#[test]
fn a_name_that_fits_no_kernel_or_two_lists_the_choices() {
    let text = "__global__ void f(int* x) {} __global__ void f(char c, double d) {}";
    for target in targets() {
        let code = Program::new("f.hip", text).compile(&target).unwrap();
        let twice = code.kernel("f").unwrap_err().to_string();
        assert!(twice.starts_with("`f` names more than one kernel: "), "{twice}");
        let missing = code.kernel("g").unwrap_err().to_string();
        assert!(missing.contains("f(int*)") && missing.contains("f(char, double)"), "{missing}");
        let arguments = &code.kernel("f(char, double)").unwrap().arguments;
        assert_eq!(
            arguments.iter().map(|a| (a.offset, a.size)).collect::<Vec<_>>(),
            [(0, 1), (8, 8)]
        );
        let kind = code.kernel("_Z1fPi").unwrap().arguments[0].kind;
        assert_eq!(
            kind,
            if target.is_amd() { ArgumentKind::Pointer } else { ArgumentKind::Unknown }
        );
    }
}

const ORDINARY_HIP: &str = "
#include <hip/hip_runtime.h>
#include <hip/hip_fp16.h>
#include <cfloat>
#include <cmath>
#include <stdint.h>
__global__ void __launch_bounds__(128) mix(float4* v, __half* h, std::uint8_t* bytes, uint64_t* mask) {
    HIP_DYNAMIC_SHARED(float, part)
    const uint i = hipBlockIdx_x * hipBlockDim_x + hipThreadIdx_x;
    float4 sum = 2.0f * v[i] + v[i + 1];
    sum -= -sum / 3.0f;
    part[__lane_id()] = __shfl_down(sum.x, 1) + __shfl_xor(sum.y, 2, 16) + __half2float(h[i]);
    mask[i] = __ballot(part[i] < FLT_MAX) + __popcll(__ballot(__any(bytes[i] > UCHAR_MAX / 2)));
    v[i] = make_float4(INFINITY, float(M_PI), fminf(sum.z, warpSize), 0);
}";

#[test]
fn ordinary_hip_compiles_for_both_vendors() {
    for target in targets() {
        let code = Program::new("mix.hip", ORDINARY_HIP).compile(&target).unwrap();
        assert_eq!(code.kernel("mix").unwrap().max_group_size, 128);
    }
}

#[test]
fn the_fault_header_compiles_for_both_vendors_without_scratch() {
    let text = "#include <rocarray.h>\n__global__ void k(rocarray::Faults f, float* x, int n) {\n\
        ROC_ASSERT(f, n > 0); if (x[n] < 0) return ROC_FAULT(f, \"{} at {}\", x[n], n); x[0] = 1; }";
    for target in targets() {
        let code = Program::new("k.hip", text).compile(&target).unwrap();
        let kernel = code.kernel("k").unwrap();
        assert_eq!((kernel.scratch_bytes, kernel.arguments[0].size), (0, 24));
        assert!(
            !kernel.hidden_arguments.iter().any(|name| name.contains("hostcall")),
            "{kernel:?}"
        );
        let sites = code.bytes().split(|&byte| byte == 0).map(String::from_utf8_lossy);
        assert_eq!(
            sites.filter(|text| text.contains("rocarray site 1\x1fk.hip\x1f3\x1f")).count(),
            2
        );
    }
}

const GROUPS: &str = "#include <hip/hip_cooperative_groups.h>\n\
    __global__ void k(int* x) { cooperative_groups::this_thread_block().sync(); *x = __all(*x); }";
const NO_GROUPS: &str = "this hipRTC has no cooperative groups";

#[test]
fn cooperative_groups_compile_beside_the_supplied_names() {
    for target in targets() {
        let compiled = Program::new("groups.hip", GROUPS).compile(&target);
        // An old hipRTC has none built in, and NVRTC may be installed without the toolkit's headers.
        let is_missing = |error: &Error| match target.is_amd() {
            true => error.to_string().contains(NO_GROUPS),
            false => error.to_string().contains("open source file \"cooperative_groups.h\""),
        };
        let need = if target.is_amd() { "rocm6" } else { "nvrtc" };
        if found(need, !compiled.as_ref().is_err_and(is_missing)) {
            compiled.unwrap().kernel("k").unwrap();
        }
    }
}

#[test]
fn ordinary_hip_compiles_with_rocm_5() {
    require!("rocm5");
    let body = || {
        assert!(Vendor::Amd.libraries()[0].version.starts_with("5."));
        let text = format!(
            "#include \"rocarray.h\"\n{ORDINARY_HIP}\ntemplate <int N> __global__ void t(int* x) {{ *x = N; }}"
        );
        let program = Program::new("mix.hip", text).instantiate("t<3>");
        let code = program.compile(&target("gfx90a")).unwrap();
        assert_eq!(code.kernel("t<3>").unwrap().readable_name(), "void t<3>(int*)");
        let listing = code.disassemble("mix").unwrap().to_string();
        assert!(
            listing.contains("; mix.hip:11  float4 sum = 2.0f * v[i] + v[i + 1];"),
            "{listing}"
        );
        // Later releases of ROCm 5 have cooperative groups.
        if Vendor::Amd.libraries()[0].version.starts_with("5.2.") {
            let groups = Program::new("groups.hip", GROUPS).compile(&target("gfx90a")).unwrap_err();
            assert!(groups.to_string().contains(NO_GROUPS), "{groups}");
        }
        crate::compile_errors::assert_limit_and_source_errors(&target("gfx90a"));
    };
    Child::of(body).map(|child| child.env("ROCM_PATH", "/usr").without("LD_LIBRARY_PATH").passes());
}

#[test]
fn marks_line_ends_and_foreign_comments_change_nothing() {
    let folder = TempDir::new();
    let commented = |comment: &[u8]| [SCALE.trim_end().as_bytes(), b" // ", comment].concat();
    let utf16 = format!("\u{feff}{SCALE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants: [Vec<u8>; 5] = [
        format!("\u{feff}{}", SCALE.replace('\n', "\r\n")).into(),
        SCALE.replace('\n', "\r").into(),
        commented("größe × 2, 大小".as_bytes()),
        commented(b"gr\xf6\xdfe"),
        utf16,
    ];
    for target in targets() {
        let instructions = |program: Program| {
            let listing = program.compile(&target).unwrap().disassemble("scale").unwrap();
            let each = listing.instructions.into_iter();
            each.map(|i| (i.text, i.source.map(|source| source.line))).collect::<Vec<_>>()
        };
        let clean = instructions(Program::new("scale.hip", SCALE));
        for bytes in &variants {
            let path = folder.path().join("scale.hip");
            fs::write(&path, bytes).unwrap();
            assert_eq!(instructions(Program::from_file(&path).unwrap()), clean);
        }
    }
}

#[test]
fn an_edit_to_an_included_file_is_seen() {
    let folder = TempDir::new();
    let path = folder.path().join("main.hip");
    fs::write(&path, "#include \"bound.h\"\n__global__ void __launch_bounds__(BOUND) k() {}")
        .unwrap();
    for target in targets() {
        for bound in [64, 128] {
            fs::write(folder.path().join("bound.h"), format!("#define BOUND {bound}\n")).unwrap();
            let code = Program::from_file(&path).unwrap().compile(&target).unwrap();
            assert_eq!(code.kernel("k").unwrap().max_group_size, bound);
        }
    }
}

#[test]
fn text_that_would_leave_its_place_is_refused() {
    let plain = || Program::new("a.hip", SCALE);
    let cases = [
        (Program::new("../a.hip", SCALE), "cannot name a source file"),
        (plain().header("/a.h", ""), "cannot name a source file"),
        (plain().header("", ""), "cannot name a source file"),
        (plain().define("A B", 1), "cannot name a macro"),
        (plain().define("A", "1\n#error"), "must be one line"),
        (plain().define("A", "1 \\"), "must be one line"),
        (plain().instantiate("scale; int x"), "is not the name of a kernel"),
        (Program::new("a.hip", "int a;\0"), "holds a NUL byte"),
    ];
    for (program, expected) in cases {
        let error = program.compile(&target("gfx90a")).unwrap_err();
        assert!(
            matches!(error, Error::Invalid { .. }) && error.to_string().contains(expected),
            "{error}"
        );
    }
    assert!(
        Program::from_file("no such file.hip")
            .unwrap_err()
            .to_string()
            .starts_with("no such file.hip: ")
    );
}
