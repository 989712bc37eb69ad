//! Resources, occupancy and disassembly, with no GPU.

use rocarray::inspect::OccupancyLimit;
use rocarray::prelude::*;
use rocarray::source::Program;
use rocarray_tests::{Child, TempDir, require};

use crate::{target, targets};

#[test]
fn instructions_stand_beside_their_source_lines() {
    let text = "#include \"twice.h\"\n__global__ void k(float* x, int n) {\n    \
                for (int i = threadIdx.x; x[i] < n; i += 64)\n        x[i] = twice(sqrtf(x[i]));\n}";
    let twice = "__device__ inline float twice(float x) {\n    return x * 2.5f;\n}";
    for target in targets() {
        let code = Program::new("k.hip", text).header("twice.h", twice).compile(&target).unwrap();
        let listing = code.disassemble("k").unwrap();
        let line_of = |part: &str| {
            let instruction = listing.instructions.iter().find(|i| i.text.contains(part));
            let source = instruction
                .and_then(|i| i.source.as_ref())
                .unwrap_or_else(|| panic!("{part}: {listing}"));
            format!("{}:{} {}", source.file, source.line, source.text)
        };
        let [store, root, product] = if target.is_amd() {
            ["global_store", "v_sqrt", "0x40200000"]
        } else {
            ["STG", "MUFU", "2.5"]
        };
        assert_eq!(line_of(store), "k.hip:4 x[i] = twice(sqrtf(x[i]));", "{listing}");
        assert_eq!(line_of(root), "k.hip:4 x[i] = twice(sqrtf(x[i]));", "{listing}");
        assert_eq!(line_of(product), "twice.h:2 return x * 2.5f;");

        let branches: Vec<_> =
            listing.instructions.iter().filter_map(|i| i.text.split_once("-> ")).collect();
        assert!(!branches.is_empty(), "{listing}");
        for (_, to) in branches {
            let to = u64::from_str_radix(to, 16).unwrap();
            assert!(listing.instructions.iter().any(|i| i.offset == to), "{listing}");
        }
    }
}

#[test]
fn cached_code_names_its_files_alike_from_any_working_folder() {
    let body = || {
        let folder = TempDir::new();
        for target in targets() {
            let listing =
                || crate::scale_for(&target.to_string()).disassemble("scale").unwrap().to_string();
            std::env::set_current_dir(folder.path()).unwrap();
            let first = listing();
            std::env::set_current_dir(std::env::temp_dir()).unwrap();
            assert!(
                listing() == first && first.contains("; scale.hip:3  if (i < len)"),
                "{}",
                listing()
            );
        }
    };
    let cache = TempDir::new();
    Child::of(body).map(|child| child.env("ROCARRAY_CACHE_DIR", cache.path()).passes());
}

#[test]
fn scratch_and_shared_memory_are_counted() {
    let text = "__global__ void k(int* x) { __shared__ int s[300]; volatile int own[100];\n\
                own[x[0]] = 1; s[x[1]] = own[x[2]]; __syncthreads(); x[3] = s[x[4]]; }";
    for target in targets() {
        let code = Program::new("k.hip", text).compile(&target).unwrap();
        let kernel = code.kernel("k").unwrap();
        assert_eq!((kernel.shared_bytes, kernel.wave_size), (1200, target.wave_size()));
        assert!(
            (400..500).contains(&kernel.scratch_bytes) && kernel.vector_registers > 0,
            "{kernel:?}"
        );
    }
}

/// LLVM works out occupancy too, and says so in a remark.
#[test]
fn occupancy_agrees_with_amds_compiler() {
    require!("hiprtc");
    let mut text = String::new();
    for registers in [20, 50, 70, 100, 130, 250] {
        let name = format!("r{registers}");
        text += &format!(
            "extern \"C\" __global__ __launch_bounds__(256) void {name}() {{ asm volatile(\"\" ::: \"v{registers}\"); }}\n"
        );
    }
    text += "extern \"C\" __global__ __launch_bounds__(256) void tile(int* x) {\n\
             __shared__ int s[5000]; s[x[0]] = 1; __syncthreads(); x[1] = s[x[2]]; }";
    let program = Program::new("k.hip", text).option("-Rpass-analysis=kernel-resource-usage");
    let known = rocarray::system::Vendor::Amd.architectures().unwrap();
    if !rocarray_tests::found("rocm6", known.iter().any(|name| name == "gfx1201")) {
        return;
    }
    for name in ["gfx906", "gfx90a", "gfx1010", "gfx1030", "gfx1100", "gfx1102", "gfx1201"] {
        let code = program.compile(&target(name)).unwrap();
        for kernel in code.kernels().unwrap() {
            let remarks =
                code.log().split_once(&format!("Function Name: {} ", kernel.name)).unwrap().1;
            let per_simd =
                remarks.split_once("[waves/SIMD]: ").unwrap().1.split(' ').next().unwrap();
            let ours = kernel.occupancy(code.target(), 256, 0).unwrap();
            // The remark does not round down to whole groups.
            let groups = 4 * per_simd.parse::<usize>().unwrap() / (256 / kernel.wave_size);
            assert_eq!(ours.groups, groups, "{name} {kernel:?}");
        }
        let limit = |name, extra| {
            code.kernel(name).unwrap().occupancy(code.target(), 256, extra).unwrap().limit
        };
        assert_eq!(limit("r20", 0), OccupancyLimit::Slots);
        assert_eq!(limit("r250", 0), OccupancyLimit::VectorRegisters);
        assert_eq!(limit("r20", 40_000), OccupancyLimit::SharedMemory);
    }
}

#[roc_kernel]
fn halve(x: &mut [f32]) {
    let i = global_id().x;
    x[i] *= 0.375;
}

#[test]
fn a_rust_kernels_instructions_stand_beside_its_rust() {
    let mut x = Device::cpu().scope(|| RocArray::<f32>::zeros(100)).unwrap();
    for target in targets() {
        let code = halve(&mut x).compile(Grid::covering(100).of(64), &target).unwrap();
        let kernel = code.kernel("halve").unwrap();
        assert!(code.source().unwrap().contains(&kernel.name) && kernel.scratch_bytes == 0);
        let listing = code.disassemble(&kernel.name).unwrap();
        let constant = if target.is_amd() { "0x3ec00000" } else { "0.375" };
        let product = listing.instructions.iter().find(|i| i.text.contains(constant));
        let source = product.and_then(|i| i.source.as_ref()).unwrap_or_else(|| panic!("{listing}"));
        assert_eq!(source.file, file!(), "{listing}");
        // The file is there unless the test was copied to another machine.
        if std::path::Path::new(env!("CARGO_MANIFEST_DIR")).exists() {
            assert_eq!(source.text, "x[i] *= 0.375;", "{listing}");
        }
    }
}
