//! The headers that let one HIP source compile with hipRTC and NVRTC, neither of which has the
//! C library's or HIP's own include files.

use std::fs;
use std::path::PathBuf;

use super::{Job, Target};
use crate::toolchain::libraries::nvrtc::toolkit_file;

/// Included before a user's source.
const FIRST: &str = "rocarray_first.h";
/// The header by which a source kernel reports faults. The `source` module supplies its text.
pub(crate) const FAULT_HEADER_NAME: &str = "rocarray.h";

const COMMON: &str = include_str!("portable/common.h");
const NVIDIA: &str = include_str!("portable/nvidia.h");

/// The texts behind the supplied headers, each included as `rocarray_NAME.h`.
const PARTS: [(&str, &str); 7] = [
    ("algorithm", include_str!("portable/algorithm.h")),
    ("assert", include_str!("portable/assert.h")),
    ("floats", include_str!("portable/floats.h")),
    ("integers", include_str!("portable/integers.h")),
    ("library", include_str!("portable/library.h")),
    ("limits", include_str!("portable/limits.h")),
    ("math", include_str!("portable/math.h")),
];
/// The vendors' headers, whose device-side contents are present before the source starts.
const RUNTIME: [&str; 5] = [
    "hip/hip_runtime.h",
    "hip/hip_vector_types.h",
    "hip/device_functions.h",
    "hip/math_functions.h",
    "cuda_runtime.h",
];
/// The parts that those headers bring along, as they do with `hipcc`.
const RUNTIME_PARTS: [&str; 5] = ["assert", "floats", "integers", "library", "math"];
/// The standard headers, with the part that each stands for.
const STANDARD: [(&str, &str); 20] = [
    ("algorithm", "algorithm"),
    ("assert.h", "assert"),
    ("cassert", "assert"),
    ("float.h", "floats"),
    ("cfloat", "floats"),
    ("limits", "limits"),
    ("limits.h", "integers"),
    ("climits", "integers"),
    ("math.h", "math"),
    ("cmath", "math"),
    ("stddef.h", "library"),
    ("cstddef", "library"),
    ("stdint.h", "integers"),
    ("cstdint", "integers"),
    ("stdio.h", "library"),
    ("cstdio", "library"),
    ("stdlib.h", "library"),
    ("cstdlib", "library"),
    ("string.h", "library"),
    ("cstring", "library"),
];
/// hipRTC builds these in. On NVIDIA they lead to the toolkit's. Each has its text for AMD first.
const FORWARDED: [(&str, [&str; 2]); 2] = [
    ("hip/hip_fp16.h", ["", "#include <cuda_fp16.h>"]),
    ("hip/hip_cooperative_groups.h", [NO_OLD_GROUPS, "#include <cooperative_groups.h>"]),
];
/// Names the cause where a source uses cooperative groups and an old hipRTC has none.
const NO_OLD_GROUPS: &str = r#"
#if __clang_major__ < 17 && !defined(HIP_INCLUDE_HIP_AMD_DETAIL_HIP_COOPERATIVE_GROUPS_H)
#define cooperative_groups _Pragma("GCC error \"this hipRTC has no cooperative groups; use ROCm 6 or later\"") cooperative_groups
#endif"#;

/// The toolkit's headers that mark its folders, each with its depth in the folder to search.
const TOOLKIT_FILES: [(&str, usize); 2] =
    [("include/cuda_fp16.h", 1), ("include/cccl/cuda/version", 2)];

/// Whether a header comes from this crate or from the compiler.
pub(crate) fn is_supplied_header(name: &str) -> bool {
    let part = name.strip_prefix("rocarray_").and_then(|name| name.strip_suffix(".h"));
    [FIRST, FAULT_HEADER_NAME, "hiprtc_runtime.h"].contains(&name)
        || RUNTIME.contains(&name)
        || PARTS.iter().any(|(own, _)| Some(*own) == part)
        || is_standard_header(name)
        || is_forwarded_header(name)
}

/// Whether a supplied header is one of C's or C++'s, which a user's file may replace.
pub(super) fn is_standard_header(name: &str) -> bool {
    STANDARD.iter().any(|(header, _)| *header == name)
}

pub(super) fn is_forwarded_header(name: &str) -> bool {
    FORWARDED.iter().any(|(header, _)| *header == name)
}

fn include(part: &str) -> String {
    format!("#include <rocarray_{part}.h>\n")
}

/// Makes each one-line macro of a part give way to one that the user or the compiler has defined.
fn guard_macros(text: &str) -> String {
    let guarded = |line: &str| {
        let name = line.strip_prefix("#define ")?.split([' ', '(']).next()?;
        (!line.ends_with('\\')).then(|| format!("#ifndef {name}\n{line}\n#endif\n"))
    };
    text.lines().map(|line| guarded(line).unwrap_or_else(|| format!("{line}\n"))).collect()
}

/// A user's job with the supplied headers. A header of the user's wins over one of its name, whether
/// it is in the job or `is_on_disk`.
pub(super) fn complete(mut job: Job, is_on_disk: impl Fn(&str) -> bool) -> Job {
    let amd = job.target.is_amd();
    let defines: String =
        job.defines.iter().map(|(name, value)| format!("#define {name} {value}\n")).collect();
    // The fault header comes before the user's macros, which could rename anything in it.
    let has_faults = job.headers.iter().any(|(name, _)| name == FAULT_HEADER_NAME);
    let faults =
        if has_faults { format!("#include \"{FAULT_HEADER_NAME}\"\n") } else { String::new() };
    // So does the code behind `assert`, whose macro is then defined again in case NDEBUG is one.
    let assert = include("assert");
    let first =
        [COMMON, if amd { "" } else { NVIDIA }, &assert, &faults, &defines, &assert].concat();
    let mut supplied = vec![(FIRST.to_owned(), first)];
    supplied.extend(PARTS.map(|(part, text)| (format!("rocarray_{part}.h"), guard_macros(text))));
    supplied.extend(RUNTIME.map(|name| (name.into(), RUNTIME_PARTS.map(include).concat())));
    supplied.extend(STANDARD.map(|(name, part)| (name.into(), include(part))));
    supplied.extend(FORWARDED.map(|(name, texts)| (name.into(), texts[usize::from(!amd)].into())));
    supplied
        .retain(|(name, _)| !is_on_disk(name) && job.headers.iter().all(|(own, _)| own != name));
    job.headers.extend(supplied);
    // An empty text crashes hipRTC.
    job.headers
        .iter_mut()
        .map(|(_, text)| text)
        .chain([&mut job.text])
        .for_each(|text| text.push('\n'));
    job.text.insert_str(0, &format!("#include \"{FIRST}\"\n#line 1 \"{}\"\n", job.name));
    job
}

/// Each of [`TOOLKIT_FILES`] that NVIDIA's toolkit has. Finding them loads NVRTC.
fn toolkit_files(target: &Target) -> impl Iterator<Item = (PathBuf, usize)> {
    let files = TOOLKIT_FILES.into_iter().filter(|_| !target.is_amd());
    files.filter_map(|(file, depth)| Some((toolkit_file(target, file)?, depth)))
}

/// The job, with the toolkit's folders last in the search for headers.
pub(super) fn with_toolkit(job: &Job) -> Job {
    let mut complete = job.clone();
    for (file, depth) in toolkit_files(&job.target) {
        let folder = file.ancestors().nth(depth);
        complete
            .options
            .extend(folder.map(|folder| format!("--include-path={}", folder.display())));
    }
    complete
}

/// The contents of some headers that change with the toolkit's release.
pub(super) fn toolkit_texts(target: &Target) -> impl Iterator<Item = Vec<u8>> {
    toolkit_files(target).filter_map(|(file, _)| fs::read(file).ok())
}
