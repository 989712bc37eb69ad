//! The C++ that every generated kernel starts with.
//!
//! One thin header for each vendor gives `roc::hw`. The shared headers build Rust's methods on
//! it, one function for each method, under the method's name. They include nothing, and being
//! templates, they cost a compile little unless the kernel uses them.

mod math;
pub(super) mod tiles;

use crate::base::operation::Operation;
use crate::driver::rehearsal::HOST_BRANCH;
use crate::runtime::FAULT_HEADER;

/// What follows the prelude in a kernel that computes array expressions.
pub(super) fn arrays() -> String {
    [
        include_str!("arrays/numerics.h"),
        include_str!("arrays/operators.h"),
        &math::real_functions("op", Operation::array_cpp),
        include_str!("arrays/reducers.h"),
    ]
    .concat()
}

/// A whole translation unit: the prelude, the fault reporting code, then `body`.
pub(crate) fn source(body: &str) -> String {
    [
        include_str!("types.h"),
        &math::library_lists(),
        "#ifdef __CUDACC_RTC__\n",
        include_str!("nvidia.h"),
        HOST_BRANCH,
        "#else\n",
        include_str!("amd.h"),
        "#endif\n",
        include_str!("old_llvm.h"),
        include_str!("cast.h"),
        include_str!("division.h"),
        include_str!("integer.h"),
        if body.contains("roc::wide::") { include_str!("wide.h") } else { "" },
        &math::real_functions("roc", Operation::float),
        include_str!("float.h"),
        include_str!("complex.h"),
        &math::complex_functions(),
        include_str!("memory.h"),
        include_str!("atomic.h"),
        include_str!("wave.h"),
        FAULT_HEADER,
        "\n",
        body,
    ]
    .concat()
}
