//! The headers that let one HIP source compile with hipRTC and NVRTC, neither of which has the
//! C library's or HIP's own include files.

use super::Job;
use crate::libraries::nvrtc::toolkit_file;

/// Included before a user's source.
const FIRST: &str = "rocarray_first.h";
/// The header by which a source kernel reports faults. The `source` module supplies its text.
pub(crate) const FAULT_HEADER_NAME: &str = "rocarray.h";

const COMMON: &str = include_str!("portable/common.h");
const NVIDIA: &str = include_str!("portable/nvidia.h");

/// Headers whose device-side contents are present before the source starts.
const ALREADY_THERE: [&str; 21] = [
    "hip/hip_runtime.h",
    "hip/hip_vector_types.h",
    "hip/device_functions.h",
    "hip/math_functions.h",
    "cuda_runtime.h",
    "assert.h",
    "cassert",
    "float.h",
    "cfloat",
    "limits.h",
    "climits",
    "math.h",
    "cmath",
    "stddef.h",
    "cstddef",
    "stdint.h",
    "cstdint",
    "stdio.h",
    "cstdio",
    "stdlib.h",
    "cstdlib",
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

/// Whether a header comes from this crate or from the compiler.
pub(crate) fn is_supplied_header(name: &str) -> bool {
    [FIRST, FAULT_HEADER_NAME, "hiprtc_runtime.h"].contains(&name)
        || ALREADY_THERE.contains(&name)
        || FORWARDED.iter().any(|(header, _)| *header == name)
}

/// The text that the supplied headers add to a job, for its cache key.
pub(super) const TEXTS: [&str; 2] = [COMMON, NVIDIA];

/// A user's job with the supplied headers. A header of the user's wins over one of its name.
pub(super) fn complete(job: &Job) -> Job {
    let mut job = job.clone();
    let amd = job.target.is_amd();
    let defines: String =
        job.defines.iter().map(|(name, value)| format!("#define {name} {value}\n")).collect();
    // The fault header comes before the user's macros, which could rename anything in it.
    let has_faults = job.headers.iter().any(|(name, _)| name == FAULT_HEADER_NAME);
    let faults =
        if has_faults { format!("#include \"{FAULT_HEADER_NAME}\"\n") } else { String::new() };
    let first = [COMMON, if amd { "" } else { NVIDIA }, &faults, &defines].concat();
    let forwarded = FORWARDED.map(|(name, texts)| (name, texts[usize::from(!amd)]));
    for (name, text) in
        ALREADY_THERE.map(|name| (name, "")).into_iter().chain(forwarded).chain([(FIRST, &*first)])
    {
        if job.headers.iter().all(|(own, _)| own != name) {
            job.headers.push((name.into(), text.into()));
        }
    }
    // An empty text crashes hipRTC.
    job.headers
        .iter_mut()
        .map(|(_, text)| text)
        .chain([&mut job.text])
        .for_each(|text| text.push('\n'));
    job.text.insert_str(0, &format!("#include \"{FIRST}\"\n#line 1 \"{}\"\n", job.name));
    if !amd {
        let folders = ["include/cuda_fp16.h", "include/cccl/cuda/version"]
            .map(|file| toolkit_file(&job.target, file));
        for (file, depth) in folders.iter().zip([1, 2]) {
            let folder = file.as_ref().and_then(|file| file.ancestors().nth(depth));
            job.options.extend(folder.map(|folder| format!("--include-path={}", folder.display())));
        }
    }
    job
}
