//! Headers from disk, and the supplied ones.

use std::fs;

use rocarray::source::Program;
use rocarray::{CompileErrorKind, Target, cache};
use rocarray_tests::{Child, TempDir, require};

use crate::cache::with_empty_cache;
use crate::{target, targets};

const BOUNDED: &str = "\n__global__ void __launch_bounds__(N) k() {}\n";

#[track_caller]
fn bound(program: &Program, target: &Target) -> usize {
    let code = program.compile(target).unwrap_or_else(|error| panic!("{program:?}: {error}"));
    code.kernel("k").unwrap().max_group_size
}

fn write(folder: &TempDir, name: &str, bytes: impl AsRef<[u8]>) {
    let path = folder.path().join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
}

#[test]
fn an_edit_is_seen_however_the_header_is_included() {
    let cases = [
        ("n.h", "/* two\n lines */ #include \"n.h\""),
        ("n.h", "#/**/include/* \"math.h\" */<n.h>"),
        ("n.h", "#\\\ninc\\\nlude \"n\\\n.h\""),
        ("n.h", "\x0c%:include \"n.h\""),
        ("n.h", "#import \"n.h\""),
        ("n.h", "#define H \"n.h\"\n#include H // after <cmath>"),
        ("n.h", "#include \"FOLDER/n.h\""),
        ("math.h", "#include \"math.h\""),
        ("limits.h", "#include <limits.h>"),
        ("float.h", "#define H \"float.h\"\n#include H"),
    ];
    for target in targets() {
        // `#import` is Clang's.
        for (file, line) in cases.iter().filter(|c| target.is_amd() || !c.1.contains("import")) {
            let folder = TempDir::new();
            let line = line.replace("FOLDER", folder.path().to_str().unwrap());
            let program = Program::new("k.hip", line + BOUNDED).include_dir(folder.path());
            for size in [64, 128] {
                write(&folder, file, format!("#define N {size}\n"));
                assert_eq!(bound(&program, &target), size, "{program:?}");
            }
        }
    }
}

#[test]
fn the_cache_follows_the_files_that_the_search_finds() {
    let body = || {
        for target in targets() {
            cache::clear().unwrap();
            let (first, second) = (TempDir::new(), TempDir::new());
            write(&second, "sub/a.h", "#pragma once\n#include \"../n.h\"\nstruct Once {};");
            write(&second, "n.h", "#pragma once\n#include \"sub/a.h\"\n#define N 64");
            let text = format!("#include \"sub/a.h\"\n#include <sub/../sub/a.h>{BOUNDED}");
            let program =
                Program::new("k.hip", text).include_dir(first.path()).include_dir(second.path());
            let code = program.compile(&target).unwrap();
            assert_eq!(program.compile(&target).unwrap().bytes(), code.bytes());
            assert_eq!((bound(&program, &target), cache::usage().entries), (64, 1));
            write(&first, "sub/a.h", "#define N 32");
            assert_eq!((bound(&program, &target), cache::usage().entries), (32, 2));

            let text = "#if __has_include(\"m.h\")\n#define N 96\n#else\n#define N 32\n#endif";
            let asking = Program::new("k.hip", [text, BOUNDED].concat()).include_dir(first.path());
            assert_eq!(bound(&asking, &target), 32);
            write(&first, "m.h", "");
            assert_eq!(bound(&asking, &target), 96);
        }
    };
    with_empty_cache(body, |child, _| child);
}

#[test]
fn a_header_called_math_h_lives_beside_the_standard_one() {
    let folder = TempDir::new();
    write(&folder, "math.h", "#include <math.h>\nconstexpr int N = 32 * FP_ZERO;");
    write(&folder, "k.hip", format!("#include <math.h>\n#include \"math.h\"{BOUNDED}"));
    write(&folder, "libc/stdio.h", "#error for the host");
    write(&folder, "libc/stdlib.h", "#error for the host");
    for target in targets() {
        assert_eq!(bound(&Program::from_file(folder.path().join("k.hip")).unwrap(), &target), 64);
        let program =
            Program::new("k.hip", format!("#include <stdio.h>\n#include \"a/b.h\"{BOUNDED}"))
                .include_dir(folder.path().join("libc"))
                .header("a/b.h", "#include \"math.h\"")
                .header("a/math.h", "#define N 96");
        assert_eq!(bound(&program, &target), 96);
    }
}

#[test]
fn a_header_may_be_saved_in_any_way_and_errors_name_it() {
    let text = "\u{feff}// größe\r\n#include \"inner.h\"\r\n";
    let utf16 = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
    for target in targets() {
        let folder = TempDir::new();
        let program = Program::new("k.hip", format!("#include \"a/n.h\"{BOUNDED}"))
            .include_dir(folder.path());
        write(&folder, "a/inner.h", "\u{feff}// old line ends\r#define N 64\r");
        for bytes in [text.as_bytes().to_vec(), Vec::clone(&utf16)] {
            write(&folder, "a/n.h", bytes);
            assert_eq!(bound(&program, &target), 64);
        }
        write(&folder, "a/inner.h", "\u{feff}\nint x = ;");
        let error = crate::compile_errors::failure(program, &target);
        let CompileErrorKind::Source { file, line: Some(2), .. } = error.kind() else {
            panic!("{error}")
        };
        assert_eq!(folder.path().join("a/inner.h").to_str().unwrap(), file);
    }
}

const STANDARD: &str = "
#include <algorithm>
#include <cassert>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <math.h>
#include <hip/hip_runtime.h>
#include <hip/hip_fp16.h>
template <class T> using Limits = std::numeric_limits<T>;
struct Pair { char a; double b; };
static_assert(UINT8_MAX == 255 && INT16_MIN == -32768 && UINT64_C(1) << 40 > UINT32_MAX, \"\");
static_assert(Limits<int>::min() == INT_MIN && Limits<long>::max() == LONG_MAX, \"\");
static_assert(Limits<uint64_t>::max() == UINT64_MAX && Limits<int8_t>::lowest() == SCHAR_MIN, \"\");
static_assert(Limits<float>::lowest() == -FLT_MAX && Limits<double>::max_digits10 == 17, \"\");
static_assert(Limits<float>::infinity() == HUGE_VALF && HUGE_VAL > DBL_MAX, \"\");
static_assert(offsetof(Pair, b) == 8 && std::clamp(7, 1, 5) == 5, \"\");
__device__ constexpr int half_of(int n) { assert(n % 2 == 0); return n / 2; }
static_assert(half_of(6) == 3, \"\");
__global__ void k(double* out, float x, int n) {
    static_assert(sizeof(std::sqrt(x)) == 4 && sizeof(std::sqrt(n)) == 8, \"\");
    static_assert(sizeof(std::pow(x, 2.0)) == 8 && sizeof(std::abs(x)) == 4, \"\");
    using namespace std;
    double all[] = {
        std::sqrt(x), std::sqrt(n), double(std::isnan(x)), double(std::isnan(NAN * x)),
        double(std::isinf(HUGE_VALF * x)), double(std::isfinite(n)), std::abs(-x), double(std::abs(-n)),
        std::fmax(x, 5), std::floor(std::pow(x, 2.0) + 0.5), std::ldexp(x, 2), std::max(x, 1.0f),
        double(std::fpclassify(x) == FP_NORMAL), double(std::signbit(-x)), double(std::lround(x)),
        sqrt(x), double(min(n, 2)), std::fma(x, x, x), std::copysignf(x, -1),
    };
    for (int i = 0; i < 19; ++i) out[i] = all[i];
}";

#[test]
fn the_standard_headers_serve_both_vendors() {
    let program = Program::new("k.hip", STANDARD).defines([("N", 1), ("T2", 2), ("M_PI_2", 3)]);
    for target in targets() {
        assert_eq!(program.compile(&target).unwrap().log(), "");
    }
    require!("gpu");
    let (kernel, mut out) =
        (program.kernel("k").unwrap(), rocarray::RocArray::<f64>::zeros(19).unwrap());
    crate::launches::launch(kernel.call().arg(&mut out).arg(4.0f32).arg(9), 1).unwrap();
    let expected = [2, 3, 0, 1, 1, 1, 4, 9, 5, 16, 16, 4, 1, 1, 4, 2, 2, 20, -4];
    assert_eq!(out.to_vec().unwrap(), expected.map(f64::from));
}

#[test]
fn headers_work_with_rocm_5() {
    require!("rocm5");
    let body = || {
        let folder = TempDir::new();
        write(
            &folder,
            "math.h",
            format!("\u{feff}{STANDARD}\n__global__ void j(int n) {{ assert(n); }}"),
        );
        let program = Program::new("k.hip", "#include \"math.h\"").include_dir(folder.path());
        assert_eq!(program.compile(&target("gfx90a")).unwrap().kernels().unwrap().len(), 2);
    };
    Child::of(body).map(|child| child.env("ROCM_PATH", "/usr").without("LD_LIBRARY_PATH").passes());
}
